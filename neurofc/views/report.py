"""The view of a report: the verdict first, and then what it rests on."""

from pathlib import PurePath

from neurofc.views import lean, online, results
from neurofc.views.blocks import Figure, Heading, Json, Verdict, View, count, duration, energy, number, table, view
from neurofc.views.encoder import encoder
from neurofc.views.verdict import headline, unit_of, wait_in_words
from neurofc.words import many

SHOWN_WAITS = 6
CHIP_EVENTS = {
    "accumulates": "spikes at synapses",
    "multiply_accumulates": "payloads at synapses",
    "weight_updates": "updates of weights",
    "neuron_updates": "neurons at work",
    "idle_updates": "neurons waiting",
    "messages": "messages",
}


def title(result: Json) -> str:
    """With no folders, since the page may be passed on."""
    return " on ".join(PurePath(result[key]).name for key in ("net", "data"))


def summary(result: Json) -> View:
    if "stream" in result:
        shape = many(result["stream"]["observations"], "observation")
    elif result["metrics"]:
        shape = f"{many(result['channels'], 'channel')}, {many(result['lookback'], 'step')} to {result['horizon']}"
    else:
        shape = f"{many(result['windows'], 'sample')} of {many(result['steps'], 'step')}"
    return [
        f"{title(result)}: {result['model']}, {shape}",
        Verdict(result["fits"], result["verdict"], headline(result)),
        *_accuracy(result),
        *_energy(result),
    ]


def report(result: Json) -> View:
    return [
        *summary(result),
        *lean.frontier(result.get("search"), Heading("Energy budget")),
        *_latency(result),
        *_activity(result),
        *(block for study in result["fsse"] for block in encoder(study)),
        *_cores(result),
        *(block for mask in result["masks"] for block in _mask(mask)),
        *_assumptions(result),
    ]


def _accuracy(result: Json) -> View:
    if "stream" in result:
        latest = Figure("stream", "The latest observations and forecasts, in the data's units", result["recent"])
        return [Heading("Accuracy"), latest, *online.summary(result["stream"]), *online.notes(result)]
    if not result["metrics"]:
        return []
    spent = {"energy_uj": result["energy_uj"]["events_45nm_with_head"]}
    scores = {"integer model": result["metrics"] | spent, "float model": result["float_metrics"]}
    example = result["example"]
    return view(
        Heading("Accuracy"),
        Figure("forecasts", f"The middle test window, from row {example['row']:,}, in the data's units", example),
        results.accuracy(results.scored(result), scores, result["baselines"]),
        *results.about_scores(result),
    )


def _energy(result: Json) -> View:
    joules, nodes, apart = result["energy_uj"], result["nodes"], result["apart"]
    has_formula = "formula_45nm" in joules
    methods = [("formula_45nm", "paper's formula")] * has_formula + [("events_45nm", "counted events")]
    conventions = [
        [f"{label}, 45 nm", _arithmetic(joules, method), energy(joules[f"{method}_with_head"])]
        for method, label in methods
    ]
    totals = [
        *conventions,
        [f"{result['target']}, dynamic", "synapses, neurons and messages", energy(joules["chip_dynamic"])],
        [f"{result['target']}, static", "whole chips, windows back to back", energy(joules["chip_static"])],
        ["the host", f"{apart['host']['count']:,.0f} operations", energy(joules["host"])],
        ["input and output", f"{apart['io']['count']:,.0f} values", energy(joules["io"])],
        [f"{result['target']}, waiting", "static, while those two take their time", energy(joules["chip_waiting"])],
        ["chip, host, input and output", "the five above", energy(joules["total"])],
    ]
    columns = {f"{method}_uj": label for method, label in methods} | {
        "chip_dynamic_uj": "chip, dynamic",
        "host_uj": "host",
    }
    by_node = ([node["node"], node["place"], *(energy(node[key]) for key in columns)] for node in nodes)
    spent = {
        label: sum(node["chip_dynamic_uj_by_event"].get(event, 0) for node in nodes)
        for event, label in CHIP_EVENTS.items()
    }
    by_event = ([label, energy(uj), f"{uj / (joules['chip_dynamic'] or 1):.0%}"] for label, uj in spent.items() if uj)
    reasons = dict.fromkeys(node["difference"] for node in nodes if node.get("formula"))
    differences = ([", ".join(node["node"] for node in nodes if node["difference"] == why), why] for why in reasons)
    return view(
        Heading("Energy"),
        table(f"Estimates for a {unit_of(result)}", ["by", "covers", "energy"], totals, labels=2),
        Figure("energies", "The estimates side by side, and by node", result),
        table("By node", ["node", "runs on", *columns.values()], by_node, labels=2),
        table("The chip's dynamic energy, by event", ["event", "energy", "share"], by_event),
        table("Why the formula and the count differ", ["node", "why"], differences, 2, True) if has_formula else None,
    )


def _arithmetic(joules: Json, method: str) -> str:
    has_head = joules[method] != joules[f"{method}_with_head"]
    return "arithmetic" + f"; {energy(joules[method])} without the head" * has_head


def _latency(result: Json) -> View:
    latency, apart = result["latency"], result["apart"]
    times = [
        ["on the chip, median", duration(latency["median_us"])],
        ["on the chip, worst", duration(latency["worst_us"])],
        ["the host", duration(apart["host"]["us"])],
        ["input and output", duration(apart["io"]["us"])],
        ["median, host, input and output", duration(latency["with_host_and_io_us"])],
        ["a step, with windows back to back", duration(latency["step_us"])],
        ["the chip's throughput", f"{count(result['throughput_per_s'])} a second"],
        ["the chip's energy times its latency", f"{result['edp_uj_us'] * 1e-12:.3g} J s"],
    ]
    waits = (
        [wait_in_words(wait), duration(wait["us"]), f"{wait['share']:.0%}"] for wait in latency["waits"][:SHOWN_WAITS]
    )
    return view(
        Heading("Latency"),
        table(f"Estimates for a {unit_of(result)} of {latency['steps']:,} steps", ["", "estimate"], times),
        table("What the steps wait for", ["busiest", "time", "share"], waits),
    )


def _activity(result: Json) -> View:
    shown = results.counted(node["events"] for node in result["nodes"])
    rows = (
        [node["node"], number(node["firing_rate"], ".1%"), *(count(node["events"][key]) for key in shown)]
        for node in result["nodes"]
    )
    return view(
        Heading("Activity"),
        Figure("raster", "Some neurons of each node in the first window, and firing rates over all", result)
        if result["raster"]
        else None,
        table(f"Events in a window of {result['period']:,} steps", ["node", "firing", *shown.values()], rows),
    )


def _cores(result: Json) -> View:
    rows = (
        [
            "chosen" * option["chosen"],
            *(f"{option[key]:,}" for key in ("cores", "chips", "side_by_side", "turns")),
            duration(option["latency_us"]),
            *(energy(option[key]) for key in ("chip_dynamic_uj", "chip_static_uj")),
        ]
        for option in result["trade"]
    )
    header = ["", "cores", "chips", "side by side", "turns", "latency", "dynamic", "static"]
    trade: View = [
        Figure("trade", "Latency and energy on the chip, for other numbers of cores", result["trade"]),
        table("Other ways to lay out the channels; --max-cores picks one", header, rows),
    ]
    return view(
        Heading("Cores"),
        Figure("cores", "A square for each core, filled as far as its fullest resource", result),
        results.cores(result),
        *(trade if len(result["trade"]) > 1 else []),
    )


def _mask(mask: Json) -> View:
    keys = "tiles_skipped", "operations_saved", "tiles_skipped_unordered", "operations_saved_unordered"
    rows = (
        ["exported" * (row["tile"] == mask["tile"]), str(row["tile"]), *(f"{row[key]:.1%}" for key in keys)]
        for row in mask["by_tile"]
    )
    header = ["", "tile", "tiles skipped", "operations saved", "skipped, unordered", "saved, unordered"]
    return view(
        Heading("Mask and tiles"),
        f"In {many(mask['windows'], 'test window')}, {mask['node']} keeps {mask['density']:.1%} of its channel pairs. "
        "Savings are of its own operations, against forming every score.",
        Figure("mask", "The first window's mask, in the exported order, and the tiles that it makes live", mask),
        table("By tile size, in the exported order and in the file's", header, rows),
    )


def _assumptions(result: Json) -> View:
    evidence = result["evidence"] or {"neither": "This target is your own, so our checks do not hold for it."}
    labels = {"validated": "Validated", "fitted": "Fitted", "neither": "Neither"}
    constants = (
        [name, _value(entry["value"]), entry["grade"], entry["standing"], entry["source"]]
        for name, entry in result["constants"].items()
    )
    prices = ", ".join(f"{results.EVENTS[name]} {price:.1f}" for name, price in result["prices_pj"].items())
    return view(
        Heading("Assumptions"),
        *(f"{labels[standing]}: {text}" for standing, text in evidence.items()),
        "A step lasts as long as its busiest core and then the barrier; congestion between cores is left out. Every "
        "neuron costs on every step. A chip that waits between windows draws its static power all the while.",
        f"The 45-nm convention compares models, and is far below what a chip draws. Its prices in pJ: {prices}.",
        table(f"The constants of {result['target']}", ["name", "value", "grade", "checked", "source"], constants, 5),
    )


def _value(value: float | list[list[float]]) -> str:
    if isinstance(value, list):
        return "; ".join(f"{ns:,g}" + f" from {cores} cores" * (cores > 1) for cores, ns in value)
    return str(value).lower() if isinstance(value, bool) else f"{value:,.10g}"
