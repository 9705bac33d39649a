"""The view of a suite's results."""

from collections import Counter, defaultdict
from statistics import fmean

from neurofc.views.blocks import Figure, Heading, Json, Table, Verdict, View, duration, energy, number, table
from neurofc.views.results import BASELINES
from neurofc.words import many

ENERGIES = {
    "formula_45nm": "formula",
    "formula_45nm_with_head": "formula, with head",
    "events_45nm": "counted",
    "events_45nm_with_head": "counted, with head",
    "chip_dynamic": "chip, dynamic",
    "chip_static": "chip, static",
}
PLOTTED = "events_45nm_with_head"
PLACE = "data", "model", "horizons"


def summary(result: Json) -> View:
    """Each data set's means over its horizons, in tables that are narrow enough for a terminal."""
    good = bool(result["rows"]) and not result["failed"] and not result["unfinished"]
    shown, one_model = tables(result), len({row["model"] for row in result["means"]}) == 1
    narrow = [_without(shown[name], ["model"] * one_model) for name in ("accuracy", "baselines") if name in shown]
    if "cost" in shown:
        cost = _without(shown["cost"], ["model"] * one_model + ["horizons", *list(ENERGIES.values())[:3]])
        narrow.append(cost._replace(title="Estimates for a window: counted events at 45 nm, and loihi2"))
    missing = [shown["missing"]] if "missing" in shown else []
    return [f"The {result['suite']} suite", Verdict(good, _verdict(result), []), *narrow, *missing]


def _without(block: Table, names: list[str]) -> Table:
    kept = [index for index, name in enumerate(block.header) if name not in names]
    header, *rows = ([row[index] for index in kept] for row in (block.header, *block.rows))
    return table(block.title, header, rows, sum(index < block.labels for index in kept))


def suite(result: Json) -> View:
    shown, panels = tables(result), _panels(result)
    label = next(iter(result["scores"].values()))
    caption = f"{label} against the estimated energy of a window: counted events at 45 nm, with the head"
    parts = {
        "Accuracy": [result["protocol"], *map(shown.get, ("accuracy", "baselines", "published"))],
        "Cores, latency and energy": [shown["cost"], Figure("suite_plots.against_energy", caption, (label, panels))]
        if panels
        else [],
        "By horizon": [shown.get(f"{name}-by-horizon") for name in ("accuracy", "baselines", "cost", "published")],
        "Without a result": [shown.get("missing")],
        "How it was made": [
            table("Commands", ["command"], ([command] for command in result["commands"])),
            ", ".join(f"{name} {version}" for name, version in result["versions"].items()),
        ],
    }
    one_horizon = len(result["rows"]) == len(result["means"])
    view = summary(result)[:2]
    for heading, blocks in parts.items():
        if any(blocks) and not (one_horizon and heading == "By horizon"):
            view += [Heading(heading), *filter(None, blocks)]
    return view


def tables(result: Json) -> dict[str, Table]:
    """By name, those that have rows."""
    kinds = {"accuracy": _accuracy, "baselines": _baselines, "published": _published, "cost": _cost}
    measured = {key for row in result["rows"] for key, value in row["metrics"].items() if value is not None}
    scores = {key: label for key, label in result["scores"].items() if key in measured}
    found = {name: make(result["means"], scores) for name, make in kinds.items()}
    for name, make in kinds.items():
        found[f"{name}-by-horizon"] = make(result["rows"], scores)._replace(folded=name != "accuracy")
    return {name: block for name, block in (found | {"missing": _missing(result)}).items() if block.rows}


def _place(row: Json) -> list[str]:
    return [row["dataset"], row["model"], ", ".join(map(str, row["horizons"]))]


def _scores(metrics: Json | None, scores: Json, places: int = 4) -> str:
    return " / ".join(_score(metrics[key], places) for key in scores if key in metrics) if metrics else "-"


def _score(value: float | None, places: int = 4, beside: float | None = None) -> str:
    """With fewer places where it, or the mean that it stands beside, is large."""
    size = abs(beside or value or 0)
    return number(value, f",.{places if size < 10 else 1 if size < 1000 else 0}f")


def _whose(figure: Json) -> str:
    paper, _, number = figure["source"].partition(", ")
    return figure["source"] if figure["model"] == paper else f"{figure['model']}, in {paper}'s {number}"


def _accuracy(rows: list[Json], scores: Json) -> Table:
    def line(row: Json) -> list[str]:
        seeds = f"{len(row['seeds'])}" + ", not at each horizon" * (
            row["cells"] < len(row["seeds"]) * len(row["horizons"])
        )
        ours = (
            " \N{PLUS-MINUS SIGN} ".join([_score(mean), *[_score(spread, beside=mean)] * (spread is not None)])
            for mean, spread in ((row["metrics"].get(key), row["deviation"][key]) for key in scores)
        )
        theirs = next(iter(row["published"]), None)
        beside = [_scores(theirs, scores, 3), _whose(theirs) if theirs else "-"]
        return [*_place(row), seeds, *ours, *beside * cited]

    cited = any(row["published"] for row in rows)
    header = [*PLACE, "seeds", *scores.values(), *["published", "whose"] * cited]
    return table("Mean over the horizons and seeds, and standard deviation between seeds", header, map(line, rows), 3)


def _baseline(name: str) -> str:
    return BASELINES.get(name, name.replace("_", " "))


def _baselines(rows: list[Json], scores: Json) -> Table:
    def line(row: Json) -> list[str]:
        cells = [*_place(row)]
        for name in names:
            entry = row["baselines"].get(name) or {}
            cells += [_scores(entry, scores), *[energy(entry.get("energy_uj"))] * priced]
        return cells

    names = list(dict.fromkeys(name for row in rows for name in row["baselines"]))
    priced = any("energy_uj" in (entry or {}) for row in rows for entry in row["baselines"].values())
    header = [*PLACE, *(label for name in names for label in (_baseline(name), *["energy"] * priced))]
    title = f"Baselines: {' / '.join(scores.values())}" + ", and estimated energy at 45 nm" * priced
    shared = defaultdict(list)  # models that have the same baselines share a row
    for data, model, *rest in map(line, rows if names else []):
        shared[data, *rest].append(model)
    groups = Counter(place[:2] for place, models in shared.items() if len(models) > 1)
    lines = (
        [data, "any" if len(models) > 1 and groups[data, horizons] == 1 else "; ".join(models), horizons, *rest]
        for (data, horizons, *rest), models in shared.items()
    )
    return table(title, header, lines, 3)


def _published(rows: list[Json], scores: Json) -> Table:
    lines = dict.fromkeys(
        (*_place(row)[::2], figure["model"], figure["source"], *(_score(figure.get(key), 3) for key in scores))
        for row in rows
        for figure in row["published"]
    )
    title = "Published for the same horizons: each paper's model, its ablations, and the best other in its table"
    return table(title, ["data", "horizons", "model", "source", *scores.values()], lines, 4)


def _cost(rows: list[Json], _: Json) -> Table:
    lines = (
        [
            *_place(row),
            f"{row['cores']:,.0f} / {row['fewest_cores']:,.0f}" + ", does not fit" * (not row["fits"]),
            duration(row["latency_us"]),
            *(energy(row["energy_uj"][key]) for key in ENERGIES),
        ]
        for row in rows
        if "cores" in row
    )
    title = "Estimates for a window of all channels: the paper's formula and counted events at 45 nm, and loihi2"
    return table(title, [*PLACE, "cores / fewest", "latency", *ENERGIES.values()], lines, 3)


def _missing(result: Json) -> Table:
    def cell(one: Json) -> str:
        return "{model}, horizon {horizon}, seed {seed}".format(**one)

    lines = [
        *([one["dataset"], f"failed: {cell(one)}", one["reason"]] for one in result["failed"]),
        *([one["dataset"], f"unfinished: {cell(one)}", "run its command again"] for one in result["unfinished"]),
        *([one["dataset"], "not run", one["reason"]] for one in result["not_run"]),
    ]
    return table("Failed, unfinished and not run", ["data", "what", "why"], lines, 3)


def _verdict(result: Json) -> list[str]:
    by_model = defaultdict(list)
    for row in result["means"]:
        by_model[row["model"]].append(row)
    states = {"failed": len(result["failed"]), "unfinished": len(result["unfinished"])}
    done = many(sum(row["cells"] for row in result["rows"]), "cell")
    lines = [f"{done} finished" + "".join(f", {count:,} {state}" for state, count in states.items() if count) + "."]
    lines += filter(None, (_model_in_words(model, rows, result) for model, rows in by_model.items()))
    if result["not_run"]:
        lines.append(f"Not run: {', '.join(one['dataset'] for one in result['not_run'])}.")
    if any("cores" in row for row in result["rows"]):
        lines.append("Cores, energy and latency are estimates from counted events. Nothing here has run on a chip.")
    return lines


def _model_in_words(model: str, rows: list[Json], result: Json) -> str | None:
    def mean(entries: list[Json | None]) -> float | None:
        values = [value for entry in entries if entry and (value := entry.get(key)) is not None]
        return fmean(values) if len(values) == len(rows) else None

    (key, label), sign = next(iter(result["scores"].items())), -1 if result["higher_is_better"] else 1
    if (ours := mean([row["metrics"] for row in rows])) is None:
        return None
    others = {name: mean([row["baselines"].get(name) for row in rows]) for name in rows[0]["baselines"]}
    scored = {name: value for name, value in others.items() if value is not None}
    words = f"{model} has a mean {label} of {ours:.4f} on {', '.join(row['dataset'] for row in rows)}"
    words += "".join(f"; {_baseline(name)} {value:.4f}" for name, value in scored.items())
    if (theirs := mean([next(iter(row["published"]), None) for row in rows])) is not None:
        words += (
            f"; {' and '.join(dict.fromkeys(row['published'][0]['model'] for row in rows))}, as published, {theirs:.3f}"
        )
    if "without_spikes" in scored and sign * scored["without_spikes"] <= sign * ours:
        words += ". Without its spikes it is no worse on the mean"
    return f"{words}."


def _panels(result: Json) -> list[Json]:
    """One for each data set and choice of horizons. A point is a name, an energy if it has one, and a score."""
    key, panels = next(iter(result["scores"])), defaultdict[tuple[str, ...], Json](lambda: defaultdict(dict))
    for row in (row for row in result["means"] if "energy_uj" in row):
        panel = panels[tuple(_place(row)[::2])]
        panel["models"][row["model"]] = row["energy_uj"][PLOTTED], row["metrics"][key]
        for name, entry in row["baselines"].items():
            point = entry.get("energy_uj"), entry[key]
            shared = name != "without_spikes" and panel["baselines"].get(_baseline(name), point) == point
            panel["baselines"][_baseline(name) if shared else f"{_baseline(name)}: {row['model']}"] = point
        for figure in row["published"][:1]:
            panel["published"][f"{figure['model']}, as published"] = None, figure[key]
    return [{"title": f"{data}: {horizons}", "points": panel} for (data, horizons), panel in panels.items()]
