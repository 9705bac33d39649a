"""A report in a few sentences and figures."""

from neurofc.models import LEAN
from neurofc.views import lean, online, results
from neurofc.views.blocks import Json, duration, energy, number
from neurofc.words import many

_APART = {"host": "The host's work takes", "io": "Input and output take"}


def verdict(result: Json) -> list[str]:
    joules, latency, unit = result["energy_uj"], result["latency"], unit_of(result)
    bottleneck = latency["bottleneck"]
    custom, chip_nodes = sum(node["place"] == "custom" for node in result["nodes"]), len(result["mapping"]["nodes"])
    lines = [
        results.fit(result),
        *result["violations"],
        online.verdict(result["stream"]) if "stream" in result else result["metrics"] and _accuracy_in_words(result),
        *(lean.verdict(result) if result["model"] == LEAN else ()),
        f"A {unit} takes an estimated {energy(joules['chip_dynamic'] + joules['chip_static'])} and "
        f"{duration(result['latency_us'])} on the chip, or {energy(joules['total'])} and "
        f"{duration(latency['with_host_and_io_us'])} with the host's work and input and output.",
        f"The bottleneck is {wait_in_words(bottleneck)}: {bottleneck['share']:.0%} of the chip's time."
        + "".join(
            f" {what} longer than the chip."
            for key, what in _APART.items()
            if result["apart"][key]["us"] > result["latency_us"]
        ),
        f"A chip would need neuron programs written for {custom} of its {chip_nodes} nodes." if custom else None,
        (results.overflows(result) or "").strip(),
        None if result.get("finished", True) else "The model's training was interrupted.",
        "These are estimates from counted events. Nothing here has run on a chip.",
    ]
    return [line for line in lines if line]


def unit_of(result: Json) -> str:
    return "forecast" if result["metrics"] else "sample"


def wait_in_words(wait: Json) -> str:
    return f"the {wait['cause']} of {wait['node']}" if wait["node"] else "the barrier between steps"


def _accuracy_in_words(result: Json) -> str:
    def against(other: float) -> str:
        if mse > 3 * other:
            return f"far worse than the {other:.2g} of"
        change = mse / other - 1 if other else 0
        return "level with" if abs(change) < 0.0005 else f"{abs(change):.1%} {'worse' if change > 0 else 'better'} than"

    mse, exact = result["metrics"]["mse"], result["float_metrics"]
    plain = (item for item in result["baselines"].items() if item[0] != lean.TWIN)  # which has a sentence of its own
    name, best = min(plain, key=lambda item: item[1]["mse"])
    return (
        f"The integer network's MSE is {mse:.4f}: {against(best['mse'])} the best baseline, {results.BASELINES[name]}"
        + (f", and {against(exact['mse'])} the float model." if exact else ". The float model's is not measured.")
    )


def _score(result: Json) -> list[tuple[str, str]]:
    if "stream" in result:
        return [(number(result["stream"]["rmse"], ".4g"), "RMSE, in the data's units")]
    return [(f"{result['metrics']['mse']:.4f}", "MSE, integer network")] if result["metrics"] else []


def headline(result: Json) -> list[tuple[str, str]]:
    joules, unit = result["energy_uj"], unit_of(result)
    return [
        *_score(result),
        (f"{result['cores']:,}", f"cores, on {many(result['chips'], 'chip')}"),
        (energy(joules["chip_dynamic"] + joules["chip_static"]), f"a {unit} on the chip, estimated"),
        (duration(result["latency_us"]), "latency on the chip, estimated"),
    ]
