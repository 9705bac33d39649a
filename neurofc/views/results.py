"""The views of most commands, and the tables that a report shares with them."""

from collections.abc import Iterable

from neurofc.models import selects_on
from neurofc.views import lean, online
from neurofc.views.blocks import Json, Table, View, count, energy, number, table, view
from neurofc.words import many

BASELINES = {
    "seasonal_naive": "seasonal naive",
    "linear": "least-squares linear",
    "rls": "recursive least squares",
    "without_spikes": "without spikes",
}
SHOWN_COLUMNS, SHOWN_INTERVALS = 5, 2  # of a forecast: what a terminal has room for


def accuracy(title: str, scores: dict[str, Json | None], baselines: Json | None = None) -> Table:
    """Beside baselines, it also shows the `energy_uj` of those that have one."""
    for name, metrics in (baselines or {}).items():
        scores[BASELINES[name] + (f", period {metrics['period']}" if "period" in metrics else "")] = metrics
    rows = (
        [name, *(number(metrics[key]) for key in ("mse", "mae", "rse", "r2")), *[_spent(metrics)] * bool(baselines)]
        if metrics
        else [name, "not measured"]
        for name, metrics in scores.items()
    )
    return table(title, ["", "MSE", "MAE", "RSE", "R2", *["energy, 45 nm"] * bool(baselines)], rows)


def _spent(metrics: Json) -> str:
    return "0" if metrics.get("energy_uj") == 0 else energy(metrics.get("energy_uj"))


def scored(result: Json) -> str:
    return "Test rows {:,} to {:,}: {:,} windows, scaled values".format(*result["rows"], result["windows"])


def about_scores(result: Json) -> View:
    """Of a forecaster's run."""
    inside = result["coverage"]
    return view(
        "Those rows are from {} to {}.".format(*result["times"]) if result["times"] else None,
        None if inside is None else f"The {result['level']:.0%} intervals hold {inside:.1%} of the scored values.",
        *(f"Note: {note}." for note in result["notes"]),
    )


def overflows(result: Json) -> str | None:
    counts = ", ".join(f"{beyond:,} in {name}" for name, beyond in result["overflows"].items())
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
    return table(title, ["node", "op", "runs on", "error against float", "headroom"], rows, labels=3)


def fit(result: Json) -> str:
    needs = f"{many(result['cores'], 'core')} of {many(result['chips'], result['target'] + ' chip')}"
    turns = result["mapping"]["turns"]
    if not result["fits"]:
        return f"It does not fit {result['target']} as asked, and would take an estimated {needs}."
    in_turn = f", with its channels in {turns:,} turns" * (turns > 1)
    slower = f" More slowly, it would run on {result['fewest_cores']:,}." * (result["fewest_cores"] < result["cores"])
    return f"It fits: an estimated {needs}{in_turn}.{slower}"


def cores(result: Json) -> Table:
    rows = (
        [
            node["node"],
            *(count(node[key]) for key in ("cores", "channels_per_core", "neurons", "synapse_words")),
            f"{node['fill']:.0%}",
        ]
        for node in result["mapping"]["nodes"]
    )
    header = ["node", "cores", "channels", "neurons", "synapse words", "full"]
    return table("Each node's cores, and what the fullest holds", header, rows)


def _model(result: Json) -> str:
    switches = [f"{name} {'on' if on else 'off'}" for name, on in result["settings"].items() if isinstance(on, bool)]
    roles = f"{many(len(result['predict']), 'target')} and {many(len(result['covariates']), 'covariate')}"
    channels = roles if result["covariates"] else many(len(result["columns"]), "channel")
    return f"{', '.join([result['model'], *switches])}: {channels}, {result['lookback']} steps to {result['horizon']}"


def checkpoint(result: Json) -> View:
    training, loss = result["training"], selects_on(result["settings"]["loss"])
    scores = result["metrics"] and result["metrics"] | {"energy_uj": result["energy_uj"]}
    return view(
        _model(result),
        f"{result['parameters']:,} parameters, {many(len(training['validation']), 'epoch')} "
        f"in {training['seconds']:.1f} s on {training['device']}",
        None if training["finished"] else "Its training was interrupted: the same command with --resume goes on.",
        *(f"Note: {note}." for note in training["notes"]),
        "Best validation {}: {:.4f}".format(
            loss.upper(), min(filter(None, (epoch[loss] for epoch in training["validation"])), default=0)
        ),
        *lean.frontier(result["search"]),
        accuracy("Test split, scaled values", {"float model": scores}, result["baselines"]),
        "Energy is an estimate for a window, with the head; the model's is counted on validation windows.",
        scores and lean.spikes_in_words(scores["mse"], result["energy_uj"], result["baselines"], "the float model's "),
    )


def net(result: Json) -> View:
    if "observations" in result:
        return [*online.summary(result), cores(result), f"\n{fit(result)}", *result["violations"]]
    measured, forecaster = result["calibration"], "columns" in result
    if measured:
        where = "validation windows" if forecaster else "samples of the example"
        nodes = _node_errors(f"Nodes, on {measured['windows']:,} {where}", measured["nodes"])
    else:
        rows = ([node["node"], node["op"], node["neuron"], f"{node['width']:,}"] for node in result["layout"])
        nodes = table("Layers", ["node", "op", "neuron", "neurons"], rows, labels=3)
    scores = {f"{name} model": measured[name] for name in ("float", "integer") if forecaster}
    return view(
        _model(result) if forecaster else "A netx chain from {input_shape} to {output_shape}".format(**result),
        nodes,
        accuracy("The same windows, scaled values", scores) if forecaster else None,
        cores(result),
        f"\n{fit(result)}",
        *result["violations"],
        *result.get("notes", ()),
    )


def run(result: Json) -> View:
    if "stream" in result:
        return view(f"On {result['backend']}:", *online.summary(result["stream"]), *online.notes(result))
    return view(
        f"{result['backend']}: {many(result['windows'], 'window')}, {result['windows_per_s']:,.1f} a second",
        accuracy(scored(result), {"integer model": result["metrics"]}) if result["metrics"] else None,
        *about_scores(result),
        None if result["metrics"] else events("Events in all", result["events"]),
        overflows(result),
    )


def forecast(result: Json) -> View:
    names, level, inside = result["columns"], result["level"], result["coverage"]
    when = result["times"] or [f"row {row:,}" for row in range(result["rows"][0], result["rows"][1] + 1)]
    parts = {"": "forecast"} | ({"low": "lower", "high": "upper"} if level and len(names) <= SHOWN_INTERVALS else {})
    shown = [(label or name, result[key][name]) for name in names[:SHOWN_COLUMNS] for label, key in parts.items()]
    rows = ([time, *(number(values[step], ".6g") for _, values in shown)] for step, time in enumerate(when))
    more = len(names) > SHOWN_COLUMNS or (level and len(parts) == 1)
    return view(
        table(f"The next {many(len(when), 'step')}", ["", *(label for label, _ in shown)], rows),
        "\n-o or --json gives every column, with its interval." if more else "",
        f"Intervals are for {level:.0%}" + ("." if inside is None else f", and held {inside:.1%} of the test values.")
        if level
        else None,
        *(f"Note: {note}." for note in result["notes"]),
    )


def verification(result: Json) -> View:
    measured, errors = result["accuracy"], result["against_float"]
    rows = (
        [node["node"], node["place"], node["against"], *(f"{node[key]:,}" for key in _CHECKED)]
        for node in result["nodes"]
    )
    header = ["node", "runs on", "Lava ran", "values", "differ", "counts that differ"]
    forecasts: list[Table | str] = []
    if measured:
        scores = {"float model": measured["float"], "integer model": measured["integer"]}
        forecasts = [
            "Window normalisation and output scaling run outside Lava, in the same code for both.",
            accuracy(f"Float against integer, on all {measured['windows']:,} test windows", scores),
        ]
    verdict = f"The engine and Lava agree on all {result['values']:,} values and on every count."
    if result["mismatches"]:
        verdict = f"FAILED: {result['mismatches']:,} mismatches, starting at node {result['first_mismatch']!r}."
    return view(
        verdict,
        table(f"The engine against Lava, on {many(result['windows'], 'consecutive window')}", header, rows, labels=3),
        *forecasts,
        _node_errors("Nodes, on the same windows", errors) if errors else None,
    )


_CHECKED = "values", "mismatches", "count_mismatches"
EVENTS = {
    "accumulates": "AC",
    "multiply_accumulates": "MAC",
    "neuron_updates": "updates",
    "idle_updates": "idle",
    "weight_updates": "learning",
    "messages": "messages",
    "host_operations": "host",
}


def counted(by_node: Iterable[Json]) -> dict[str, str]:
    """The events to show: learning, only where there is some."""
    learns = any(counts["weight_updates"] for counts in by_node)
    return {key: label for key, label in EVENTS.items() if learns or key != "weight_updates"}


def events(title: str, by_node: dict[str, Json]) -> Table:
    shown = counted(by_node.values())
    rows = ([name, *(count(counts[key]) for key in shown)] for name, counts in by_node.items())
    return table(title, ["node", *shown.values()], rows)


def doctor(result: Json) -> View:
    versions = ", ".join(f"{name} {version}" for name, version in result["versions"].items() if version)
    return view(
        f"Python {result['python']}, {versions}",
        *(f"{name}: {check['status']}; {check['detail']}" for name, check in result["checks"].items()),
        f"data sets found: {', '.join(name for name, found in result['data_sets'].items() if found)}",
    )
