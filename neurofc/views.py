"""How results read to a person. Each view takes the JSON form of a result, and treats all names as plain text."""

import io
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console, Group
from rich.table import Table
from rich.text import Text

Json = dict[str, Any]
View = Group

PAGE_WIDTH = 100
BASELINES = {"seasonal_naive": "seasonal naive", "linear": "least-squares linear"}


def as_text(view: View) -> str:
    return _recorded(view).export_text()


def as_html(view: View) -> str:
    return _recorded(view).export_html()


def _recorded(view: View) -> Console:
    console = Console(file=io.StringIO(), record=True, width=PAGE_WIDTH, force_jupyter=False)
    console.print(view)
    return console


def _page(*parts: Table | str | None) -> View:
    return Group(*(Text(part) if isinstance(part, str) else part for part in parts if part is not None))


def _table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]], labels: int = 1) -> Table:
    table = Table(box=box.SIMPLE_HEAD, title=Text(f"\n{title}", "bold"), title_justify="left", show_edge=False)
    table.min_width, table.pad_edge, table.collapse_padding = min(len(title), 78), False, True
    for index, name in enumerate(header):
        table.add_column(Text(name), justify="left" if index < labels else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(Text, row))
    return table


def _number(value: float | None, form: str = ".4f") -> str:
    return "-" if value is None else format(value, form)


def _count(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}" if value else "-"


def _accuracy(title: str, scores: dict[str, Json | None], baselines: Json | None = None) -> Table:
    for name, metrics in (baselines or {}).items():
        scores[BASELINES[name] + (f", period {metrics['period']}" if "period" in metrics else "")] = metrics
    rows = (
        [name, *(_number(metrics[key]) for key in ("mse", "mae", "rse", "r2"))] if metrics else [name, "not measured"]
        for name, metrics in scores.items()
    )
    return _table(title, ["", "MSE", "MAE", "RSE", "R2"], rows)


def _scored(result: Json) -> str:
    return "Test rows {:,} to {:,}: {:,} windows, scaled values".format(*result["rows"], result["windows"])


def _overflows(result: Json) -> str | None:
    counts = ", ".join(f"{count:,} in {name}" for name, count in result["overflows"].items())
    return f"\nValues beyond their register's width: {counts}." if counts else None


def _node_errors(title: str, nodes: list[Json]) -> Table:
    rows = (
        [
            *(node[key] for key in ("node", "op", "place")),
            "-" if node["error"] is None else f"{node['error']:.2%} {node['error_kind']}",
            "-" if node["headroom_bits"] is None else f"{node['headroom_bits']:.1f} bits",
        ]
        for node in nodes
    )
    return _table(title, ["node", "op", "runs on", "error against float", "headroom"], rows, labels=3)


def _model(result: Json) -> str:
    switches = [f"{name} {'on' if on else 'off'}" for name, on in result["settings"].items() if isinstance(on, bool)]
    shape = f"{len(result['columns'])} channels, {result['lookback']} steps to {result['horizon']}"
    return f"{', '.join([result['model'], *switches])}: {shape}"


def data(result: Json) -> View:
    period = f", from {result['start']} to {result['end']}, every {result['step']}" if result["start"] else ""
    means = ([name, f"{mean:.6g}"] for name, mean in result["means"].items())
    return _page(f"{result['rows']:,} rows{period}", *result["notes"], _table("Columns", ["name", "mean"], means))


def checkpoint(result: Json) -> View:
    training, loss = result["training"], result["settings"]["loss"]
    return _page(
        _model(result),
        f"{result['parameters']:,} parameters, {len(training['validation'])} epochs "
        f"in {training['seconds']:.1f} s on {training['device']}",
        "Best validation {}: {:.4f}".format(loss.upper(), min(epoch[loss] for epoch in training["validation"])),
        _accuracy("Test split, scaled values", {"float model": result["metrics"]}, result["baselines"]),
    )


def net(result: Json) -> View:
    measured, forecaster = result["calibration"], "columns" in result
    if measured:
        where = "validation windows" if forecaster else "samples of the example"
        nodes = _node_errors(f"Nodes, on {measured['windows']:,} {where}", measured["nodes"])
    else:
        rows = ([node["node"], node["op"], node["neuron"], f"{node['width']:,}"] for node in result["layout"])
        nodes = _table("Layers", ["node", "op", "neuron", "neurons"], rows, labels=3)
    scores = {f"{name} model": measured[name] for name in ("float", "integer") if forecaster}
    return _page(
        _model(result) if forecaster else "A netx chain from {input_shape} to {output_shape}".format(**result),
        nodes,
        _accuracy("The same windows, scaled values", scores) if forecaster else None,
        f"\nIt {'passes' if result['fits'] else 'fails'} the design rules of {result['target']}, "
        f"and needs an estimated {result['cores']} cores"
        + (f" and {result['period']} steps a window." if forecaster else "."),
        *result["violations"],
        *result.get("notes", ()),
    )


def run(result: Json) -> View:
    return _page(
        f"{result['backend']}: {result['windows']:,} windows, {result['windows_per_s']:,.1f} a second",
        _accuracy(_scored(result), {"integer model": result["metrics"]}) if result["metrics"] else None,
        None if result["metrics"] else _events("Events in all", result["events"]),
        _overflows(result),
    )


def verification(result: Json) -> View:
    accuracy, errors = result["accuracy"], result["against_float"]
    rows = (
        [node["node"], node["place"], node["against"], *(f"{node[key]:,}" for key in _CHECKED)]
        for node in result["nodes"]
    )
    header = ["node", "runs on", "Lava ran", "values", "differ", "counts that differ"]
    forecasts: list[Table | str] = []
    if accuracy:
        scores = {"float model": accuracy["float"], "integer model": accuracy["integer"]}
        forecasts = [
            "Window normalisation and output scaling run outside Lava, in the same code for both.",
            _accuracy(f"Float against integer, on all {accuracy['windows']:,} test windows", scores),
        ]
    verdict = f"The engine and Lava agree on all {result['values']:,} values and on every count."
    if result["mismatches"]:
        verdict = f"FAILED: {result['mismatches']:,} mismatches, starting at node {result['first_mismatch']!r}."
    return _page(
        verdict,
        _table(f"The engine against Lava, on {result['windows']} consecutive windows", header, rows, labels=3),
        *forecasts,
        _node_errors("Nodes, on the same windows", errors) if errors else None,
    )


_CHECKED = "values", "mismatches", "count_mismatches"
_EVENTS = {
    "accumulates": "AC",
    "multiply_accumulates": "MAC",
    "neuron_updates": "updates",
    "idle_updates": "idle",
    "messages": "messages",
    "host_operations": "host",
}


def _events(title: str, by_node: dict[str, Json]) -> Table:
    rows = ([name, *(_count(events[key]) for key in _EVENTS)] for name, events in by_node.items())
    return _table(title, ["node", *_EVENTS.values()], rows)


def report(result: Json) -> View:
    nodes = result["nodes"]
    places = ", ".join(f"{place} {microjoules:,.3f}" for place, microjoules in result["energy_uj_by_place"].items())
    tiles = [
        f"{node['node']} skipped {skipped / (skipped + computed):.1%} of its tiles."
        for node in nodes
        for computed, skipped in [(node["events"]["tiles_computed"], node["events"]["tiles_skipped"])]
        if computed
    ]
    prices = ", ".join(f"{_EVENTS[name]} {price:.1f}" for name, price in result["prices_pj"].items())
    *summary, by_node = _forecaster_parts(result) if result["metrics"] else _chain_parts(result)
    return _page(
        *summary,
        f"Counted, by where it runs: {places}.",
        _overflows(result),
        _events(f"Events in a window of {result['period']:,} steps", {node["node"]: node["events"] for node in nodes}),
        *tiles,
        by_node,
        f"\nPrices in pJ: {prices}. The convention has none for messages or idle updates. It compares models, and is "
        "far below what a chip draws. Nothing here was measured on a chip.",
    )


def _chain_parts(result: Json) -> list[Table | str]:
    rows = (
        [node["node"], _number(node["firing_rate"], ".1%"), f"{node['events_45nm_uj']:,.3f}"]
        for node in result["nodes"]
    )
    return [
        "{model} on {data}: {windows:,} samples of {steps:,} steps".format(**result),
        f"\nAn estimated {result['energy_uj']['events_45nm_with_head']:,.3f} uJ a sample, at 45-nm prices.",
        _table("Estimated uJ by node", ["node", "firing", "counted"], rows),
    ]


def _forecaster_parts(result: Json) -> list[Table | str]:
    energy, scores = result["energy_uj"], {"integer model": result["metrics"], "float model": result["float_metrics"]}
    totals = (
        [label, f"{energy[method]:,.3f}", f"{energy[f'{method}_with_head']:,.3f}"]
        for label, method in (("counted events", "events_45nm"), ("the paper's formula", "formula_45nm"))
    )
    by_node = (
        [
            *(node[key] for key in ("node", "place", "difference")),
            f"{node['events_45nm_uj']:,.3f}",
            f"{node['formula_45nm_uj']:,.3f}" if node["formula"] else "-",
        ]
        for node in result["nodes"]
    )
    return [
        "{model} on {data}: {channels} channels, {lookback} steps to {horizon}".format(**result),
        _accuracy(_scored(result), scores, result["baselines"]),
        _table("Estimated uJ a window, at 45-nm prices", ["", "without the head", "with the head"], totals),
        _table("Estimated uJ by node", ["node", "runs on", "why they differ", "counted", "formula"], by_node, labels=3),
    ]


def doctor(result: Json) -> View:
    versions = ", ".join(f"{name} {version}" for name, version in result["versions"].items() if version)
    return _page(
        f"Python {result['python']}, {versions}",
        *(f"{name}: {check['status']}; {check['detail']}" for name, check in result["checks"].items()),
        f"data sets found: {', '.join(name for name, found in result['data_sets'].items() if found)}",
    )
