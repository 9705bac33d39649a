"""Design rules: what no number of chips would mend. Each yields what is wrong with a node, and the remedy."""

from collections.abc import Iterator, Mapping

import numpy as np

from neurofc.export import ops
from neurofc.export.chips import Chip
from neurofc.export.fixed import BIAS_BITS, DECAY_ONE, LONGEST_DELAY, NEVER_FIRES, largest
from neurofc.export.graph import Graph, Node
from neurofc.export.netx import keeps_weights
from neurofc.export.partition import axons_in, fan_in, least_words
from neurofc.export.signals import Kind
from neurofc.export.size import size

Peaks = Mapping[str, Mapping[str, tuple[int, int]]]  # by node and register: its bits, and the most that it held


def violations(graph: Graph, chip: Chip, peaks: Peaks | None = None) -> list[str]:
    """With no `peaks`, the registers' widths go unchecked."""
    found = []
    for node in graph.nodes:
        if node.op.place is not ops.Place.HOST:
            faults = [fault for rule in _RULES for fault in rule(node, graph, chip)]
            faults += registers_are_wide_enough((peaks or {}).get(node.name, {}), chip)
            found += [f"{node.name}: {fault}" for fault in faults]
    return found


def the_chip_has_these_neurons(node: Node, graph: Graph, chip: Chip) -> Iterator[str]:
    if not chip.programmable_neurons and not isinstance(getattr(node.op, "neuron", None), ops.Cuba):
        other = "" if isinstance(node.op, ops.Reservoir) else "use CUBA blocks, or "
        yield f"it needs a neuron program, and {chip.name} has only LIF neurons; {other}target loihi2"


def the_chip_carries_its_messages(node: Node, graph: Graph, chip: Chip) -> Iterator[str]:
    graded = [name for name in node.inputs if graph.signals[name].kind in (Kind.GRADED, Kind.WIDE)]
    if chip.payload_bits == 1 and graded and not written_by_host(node, graph):
        yield (
            f"it takes graded payloads from {graded[0]}, and {chip.name} carries only binary spikes; "
            "put an Input block of CUBA neurons first, or target loihi2"
        )


def written_by_host(node: Node, graph: Graph) -> bool:
    """Whether it is an input layer, whose neurons get their values as biases and not through synapses."""
    return isinstance(node.op, ops.Neurons) and node is graph.inner[0]


def registers_are_wide_enough(peaks: Mapping[str, tuple[int, int]], chip: Chip) -> Iterator[str]:
    """Where the chip's is narrower than ours. Overflow of our own is counted as the network runs."""
    widths = {"state": chip.state_bits, "accumulator": chip.accumulator_bits, "input": chip.accumulator_bits}
    for register, (bits, peak) in peaks.items():
        width = chip.payload_bits if register == "payload" else widths[register]
        binary = register == "payload" and width == 1  # which has a rule of its own
        if width < bits and peak > largest(width) and not binary:
            yield (
                f"its {register} reaches {peak:,}, beyond {chip.name}'s {width} bits; "
                f"scale it down, or choose a target with {peak.bit_length() + 1}"
            )


def weights_fit_the_chip(node: Node, graph: Graph, chip: Chip) -> Iterator[str]:
    bits = min(chip.weight_bits, 32)
    needs = size(node.op, graph.signals[node.name])
    for weight in needs.weights + needs.kernels:
        doubled = isinstance(node.op, ops.Layer) and not (weight % 2).any()  # SLAYER keeps 8 bits as even integers
        mantissa = weight // 2 if doubled else weight
        if not -largest(bits) - 1 <= mantissa.min() <= mantissa.max() <= largest(bits):
            yield (
                f"weights from {weight.min()} to {weight.max()} exceed {bits} bits; "
                "scale them down, or choose a target with wider weights"
            )


def a_core_holds_one_neurons_synapses(node: Node, graph: Graph, chip: Chip) -> Iterator[str]:
    remedy = "use a narrower layer before it, fewer covariates or a shorter look-back"
    remedy = "use fewer neurons" if isinstance(node.op, ops.Reservoir) else remedy
    needs = size(node.op, graph.signals[node.name])
    if (axons := axons_in(node, graph) * needs.grain) > chip.axons_in_per_core:
        yield f"a fan-in of {axons:,} exceeds a core's {chip.axons_in_per_core:,} axons; {remedy}"
    if (words := least_words(node, graph, chip, 1)) > chip.synapse_words_per_core:
        what = f"one neuron's {fan_in(node, graph):,} weights need"
        if needs.lane_bits:
            what, remedy = "its channels need", "use fewer, or a smaller tile"
        elif isinstance(node.op, ops.Reservoir):
            what = "one neuron needs"
        elif needs.neuron_bits and not needs.weights:
            what, remedy = "one neuron needs", "shorten the look-back, or cut it into more slices, which a PSN has not"
        yield f"{what} {words:,} words of memory, and a core has {chip.synapse_words_per_core:,}; {remedy}"
    if needs.grain > chip.neurons_per_core:
        yield f"a tile of {needs.grain:,} channels exceeds a core's {chip.neurons_per_core:,} neurons; lower tile"


def netx_loads_the_weights_unchanged(node: Node, graph: Graph, chip: Chip) -> Iterator[str]:
    if isinstance(node.op, ops.Dense) and not keeps_weights(node.op.weights):
        yield "netx would alter or reject these weights; a matrix from -256 to 254 with a positive entry is safe"


def neuron_parameters_fit(node: Node, graph: Graph, chip: Chip) -> Iterator[str]:
    if not isinstance(node.op, ops.Layer):
        return
    parameters = node.op.neuron.parameters
    if varied := [name for name, value in parameters.items() if np.ndim(value)]:
        yield f"each neuron has its own {varied[0]}, which only the simulator is known to allow; use shared_param=True"
    if np.max(parameters.get("threshold", 0)) > NEVER_FIRES and node.op.neuron.kind is not Kind.STATE:
        yield f"the threshold exceeds {NEVER_FIRES}; scale the layer down"
    if node.op.bias is not None and np.abs(node.op.bias).max() > largest(BIAS_BITS):
        yield f"a bias exceeds {BIAS_BITS} bits; scale the layer down"


def delays_fit(node: Node, graph: Graph, chip: Chip) -> Iterator[str]:
    longest = min(chip.delay_steps, LONGEST_DELAY)
    if isinstance(node.op, ops.Dense) and node.op.delayed and node.op.delays.max() > longest:
        yield f"its own delays and those of the block before add up to over {longest} steps; lower max_delay"


def waiting_neurons_stay_silent(node: Node, graph: Graph, chip: Chip) -> Iterator[str]:
    op = node.op
    if isinstance(op, ops.Layer) and not graph.is_chain:
        forgets = isinstance(op.neuron, ops.Cuba) and np.all(op.neuron.current_decay == DECAY_ONE)
        echoes = isinstance(op, ops.Dense) and (op.delayed or op.recurrent is not None)
        if not forgets or echoes or op.shifted or op.bias is not None:
            yield "it would fire while it waits; use a current decay of 1, and no bias, delay or recurrence"


_RULES = (
    the_chip_has_these_neurons,
    the_chip_carries_its_messages,
    weights_fit_the_chip,
    a_core_holds_one_neurons_synapses,
    netx_loads_the_weights_unchanged,
    neuron_parameters_fit,
    delays_fit,
    waiting_neurons_stay_silent,
)
