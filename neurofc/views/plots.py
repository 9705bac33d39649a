"""A report's figures. Each function draws one kind, from the report's JSON."""

import base64
import importlib
import io
import warnings
from itertools import cycle

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backend_bases import get_registered_canvas_class
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure as Canvas
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import EngFormatter, LogFormatter, NullFormatter, PercentFormatter

from neurofc.views.blocks import Figure, Json, energy
from neurofc.views.online import NAMES

INK, MUTED, ACCENT = "#1c2530", "#9aa6b2", "#d1495b"
PALETTE = (
    *("#4477aa", "#ee6677", "#228833", "#ccbb44", "#66ccee", "#aa3377", "#ee8833"),
    *("#332288", "#44aa99", "#996633", "#bb99dd", "#99bb55", "#555555"),
)
WIDTH, DPI = 9.5, 120
STYLE = {
    "font.size": 9,
    "text.parse_math": False,  # names are users' text
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "neurofc",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
    "axes.titlelocation": "left",
    "axes.titlesize": 9,
    "legend.frameon": False,
}


def draw(figure: Figure) -> str:
    """As a data URL."""
    return f"data:image/svg+xml;base64,{base64.b64encode(image(figure, 'svg')).decode()}"


def image(figure: Figure, form: str) -> bytes:
    """As svg or png."""
    file, unstamped = io.BytesIO(), dict.fromkeys(("Date", "Creator", "Type", "Format"))
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph")  # the browser draws the text
        canvas = Canvas((WIDTH, 3), dpi=72 if form == "svg" else DPI, layout=(layout := ConstrainedLayoutEngine()))
        get_registered_canvas_class(form)(canvas)
        module, _, function = figure.kind.rpartition(".")
        getattr(importlib.import_module(f"neurofc.views.{module or 'plots'}"), function)(canvas, figure.data)
        layout.execute(canvas)  # left to `savefig`, this would draw everything twice
        canvas.set_layout_engine(None)
        canvas.savefig(file, format=form, dpi=DPI, metadata=unstamped)
    return file.getvalue()


def colours(result: Json) -> dict[str, str]:
    return dict(zip((node["node"] for node in result["nodes"]), cycle(PALETTE)))


def shortened(name: str) -> str:
    printable = "".join(c if c.isprintable() else " " for c in name)
    return printable if len(printable) <= 48 else printable[:47] + "\N{HORIZONTAL ELLIPSIS}"


def forecasts(canvas: Canvas, example: Json) -> None:
    channels = example["channels"]
    columns, rows = min(len(channels), 2), -(-len(channels) // 2)
    canvas.set_figheight(0.4 + 1.9 * rows)
    for index, channel in enumerate(channels, 1):
        axes = canvas.add_subplot(rows, columns, index)
        past, truth = (np.array(channel[key], float) for key in ("past", "truth"))
        ahead = np.arange(1, len(truth) + 1)
        marker = "." if len(truth) < 8 else None
        axes.plot(np.arange(1 - len(past), 1), past, color=MUTED, lw=1, label="look-back")
        axes.plot(ahead, truth, color=INK, lw=1, marker=marker, label="truth")
        axes.plot(ahead, channel["forecast"], color=ACCENT, lw=1.6, marker=marker, label="integer forecast")
        axes.set(title=shortened(channel["name"]), xlabel="steps ahead" if index > len(channels) - columns else None)
    canvas.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=3)


def stream(canvas: Canvas, recent: Json) -> None:
    canvas.set_figheight(4.6)
    series, errors = canvas.subplots(2, sharex=True, height_ratios=(3, 2))
    at, truth = recent["observation"], np.array(recent["observed"], float)
    series.plot(at, truth, color=INK, lw=1, label="observed")
    series.plot(
        at, np.array(recent["clursnn"], float), color=ACCENT, lw=1, label=f"forecast, {recent['horizon']} ahead"
    )
    for name, colour in {"persistence": MUTED, "rls": PALETTE[0], "clursnn": ACCENT}.items():
        squared = pd.Series(np.square(np.array(recent[name], float) - truth))
        errors.plot(at, squared.rolling(30, min_periods=10).mean() ** 0.5, color=colour, lw=1, label=NAMES[name])
    if any(np.nanmax(line.get_ydata(), initial=0) > 0 for line in errors.lines):
        errors.set_yscale("log")
        errors.yaxis.set_major_formatter("{x:g}")  # the usual one writes maths, which is not parsed here
        errors.yaxis.set_minor_formatter(LogFormatter())
    series.set(title=shortened(recent["column"]))
    errors.set(title="RMSE of the last 30", xlabel="observation")
    for axes in (series, errors):
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0)


def energies(canvas: Canvas, result: Json) -> None:
    joules, nodes = result["energy_uj"], result["nodes"]
    methods = {
        "formula_45nm_uj": "formula, 45 nm",
        "events_45nm_uj": "counted, 45 nm",
        "chip_dynamic_uj": "chip, dynamic",
    }
    methods = {key: label for key, label in methods.items() if key in nodes[0]}
    totals = {label: sum(node[key] for node in nodes) for key, label in methods.items()}
    amounts, shares = canvas.subplots(1, 2, width_ratios=(2, 3))
    bars = totals | {"chip, static": joules["chip_static"], "host": joules["host"], "input, output": joules["io"]}
    drawn = amounts.barh(list(bars), list(bars.values()), color=[MUTED if "45" in label else INK for label in bars])
    amounts.bar_label(drawn, [energy(uj).replace("u", "\N{MICRO SIGN}") for uj in bars.values()], padding=3)
    amounts.set(xticks=[], xlim=(0, 1.3 * max(bars.values()) or 1), title="Energy")
    amounts.spines.bottom.set_visible(False)
    left = np.zeros(len(methods))
    for node, colour in zip(nodes, colours(result).values(), strict=True):
        share = np.array([node[key] / (totals[label] or 1) for key, label in methods.items()])
        shares.barh(list(totals), share, left=left, color=colour, label=node["node"] if share.max() >= 0.01 else None)
        left += share
    shares.set(xlim=(0, 1), title="Share of each node")
    shares.xaxis.set_major_formatter(PercentFormatter(1))
    for axes in (amounts, shares):
        axes.invert_yaxis()
    if left.any():
        canvas.legend(loc="outside right center", ncols=1 + len(nodes) // 15)


def raster(canvas: Canvas, result: Json) -> None:
    rasters, colour = result["raster"], colours(result)
    rates = {node["node"]: node["firing_rate"] for node in result["nodes"]}
    canvas.set_figheight(min(0.9 + 0.55 * len(rasters), 12))
    spikes, firing = canvas.subplots(1, 2, sharey=True, width_ratios=(5, 1))
    for row, one in enumerate(rasters):
        sent = np.array([list(map(int, neuron)) for neuron in one["neurons"]])
        box = one["start"], one["start"] + sent.shape[1], row + 0.44, row - 0.44
        inks = ListedColormap(["#eef1f4", colour[one["node"]]])
        spikes.imshow(sent, inks, vmin=0, vmax=1, extent=box, aspect="auto", interpolation="none")
    names, end = [one["node"] for one in rasters], max(one["start"] + len(one["neurons"][0]) for one in rasters)
    spikes.set(xlim=(0, end), ylim=(len(names) - 0.5, -0.5), yticks=range(len(names)), yticklabels=names, xlabel="step")
    spikes.locator_params("x", integer=True)
    drawn = firing.barh(range(len(names)), [rates[name] for name in names], 0.5, color=[colour[n] for n in names])
    firing.bar_label(drawn, fmt="{:.0%}", padding=3)
    firing.set(xlim=(0, 1.4), xticks=[], xlabel="firing, when at work")
    firing.spines.bottom.set_visible(False)


def trade(canvas: Canvas, options: list[Json]) -> None:
    canvas.set_figheight(2.6)
    cores, chosen = [option["cores"] for option in options], [option["chosen"] for option in options].index(True)
    panels = {
        "Latency": ("s", ["latency_us"]),
        "Energy, dynamic and static": ("J", ["chip_dynamic_uj", "chip_static_uj"]),
    }
    for axes, (title, (unit, keys)) in zip(canvas.subplots(1, 2), panels.items(), strict=True):
        values = [sum(option[key] for key in keys) * 1e-6 for option in options]
        axes.plot(cores, values, "o-", color=INK, lw=1, ms=4)
        axes.plot(cores[chosen], values[chosen], "o", color=ACCENT, ms=9, label="chosen")
        axes.set_xscale("log", base=2)
        axes.set(title=title, xlabel="cores", ylim=(0, 1.1 * max(values) or 1))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.yaxis.set_major_formatter(EngFormatter(unit))
    axes.legend()


def mask(canvas: Canvas, study: Json) -> None:
    canvas.set_figheight(4.4)
    picture, savings = canvas.subplots(1, 2)
    side, tile = len(study["picture"]), study["tile"]
    kept = np.unpackbits(np.array([list(bytes.fromhex(row)) for row in study["picture"]], np.uint8), 1, side)
    starts, tile_of = np.arange(0, side, tile), np.arange(side) // tile
    live = np.maximum.reduceat(np.maximum.reduceat(kept, starts), starts, axis=1)[tile_of][:, tile_of]
    picture.imshow(kept + live, ListedColormap(["white", "#cfe0f2", INK]), vmin=0, vmax=2, interpolation="none")
    which = f"the first {side} of {study['channels']:,} channels" if side < study["channels"] else "channel"
    picture.set(title=f"Kept pairs, dark, in live tiles of {tile}, blue", xlabel=which)
    picture.spines[:].set_visible(True)
    sizes = [str(row["tile"]) for row in study["by_tile"]]
    for key, colour in (("tiles_skipped", INK), ("operations_saved", ACCENT)):
        for suffix, style, order in (("", "o-", ""), ("_unordered", ".:", ", unordered")):
            shares = [row[key + suffix] for row in study["by_tile"]]
            savings.plot(sizes, shares, style, color=colour, lw=1.2, ms=4, label=key.replace("_", " ") + order)
    savings.set(title="Savings", xlabel="channels to a side of a tile", ylim=(-0.02, 1.02))
    savings.yaxis.set_major_formatter(PercentFormatter(1))
    savings.legend()


def rivals(canvas: Canvas, reports: list[Json]) -> None:
    canvas.set_figheight(3.4)
    axes, colour = canvas.subplots(), dict(zip(dict.fromkeys(one["task"] for one in reports), cycle(PALETTE)))
    for index, one in enumerate(reports, 1):
        if one["metrics"]:
            point = (one["energy_uj"]["chip_dynamic"] + one["energy_uj"]["chip_static"]) * 1e-6, one["metrics"]["mse"]
            axes.plot(*point, "o", color=colour[one["task"]], ms=8)
            axes.annotate(f"{index}. {shortened(one['net'])}", point, (7, 3), textcoords="offset points")
    axes.set(xscale="log", xlabel="estimated energy a window; one colour for each task", ylabel="MSE")
    axes.margins(0.2)
    _in_joules(axes)


def _in_joules(axes: Axes) -> None:
    low, high = axes.get_xlim()
    axes.xaxis.set_major_formatter(EngFormatter("J"))
    axes.xaxis.set_minor_formatter(EngFormatter("J") if high < 12 * low else NullFormatter())


def frontier(canvas: Canvas, search: Json) -> None:
    canvas.set_figheight(3.4)
    axes, trials = canvas.subplots(), sorted(search["trials"], key=lambda trial: trial["energy_uj"])

    def points(flag: str) -> tuple[list[float], list[float]]:
        flagged = [trial for trial in trials if trial[flag]]
        return [trial["energy_uj"] * 1e-6 for trial in flagged], [trial["mse"] for trial in flagged]

    axes.plot(*points("settings"), "o", color=MUTED, ms=4, label="tried")
    axes.step(*points("frontier"), "o-", where="post", color=INK, lw=1, ms=4, label="frontier")
    axes.plot(*points("chosen"), "o", color=ACCENT, ms=9, label="chosen")
    axes.axvline(search["budget_uj"] * 1e-6, color=ACCENT, lw=1, ls="--", label="budget")
    axes.set(xscale="log", xlabel="estimated energy a window, at 45 nm", ylabel="validation MSE")
    if (least := min(trial["mse"] for trial in trials)) and axes.get_ylim()[1] > 2 * least:
        axes.set_ylim(0.95 * least, 2 * least)  # or the leanest trial would flatten all the others
    _in_joules(axes)
    canvas.legend(loc="outside upper right", ncols=4)
