"""Design rules. Each yields what is wrong with a node, and the remedy."""

from collections.abc import Iterator

import numpy as np

from neurofc.export import ops
from neurofc.export.chips import Chip
from neurofc.export.fixed import BIAS_BITS, DECAY_ONE, LONGEST_DELAY, NEVER_FIRES, largest
from neurofc.export.graph import Graph, Node
from neurofc.export.netx import keeps_weights
from neurofc.export.signals import Kind
from neurofc.export.size import size


def violations(graph: Graph, chip: Chip) -> list[str]:
    return [f"{node.name}: {found}" for node in graph.nodes for rule in _RULES for found in rule(node, graph, chip)]


def weights_fit_the_chip(node: Node, graph: Graph, chip: Chip) -> Iterator[str]:
    for weight in size(node.op, graph.signals[node.name]).weights:
        doubled = isinstance(node.op, ops.Layer) and not (weight % 2).any()  # SLAYER keeps 8 bits as even integers
        mantissa = weight // 2 if doubled else weight
        if not -largest(chip.weight_bits) - 1 <= mantissa.min() <= mantissa.max() <= largest(chip.weight_bits):
            yield f"weights from {weight.min()} to {weight.max()} exceed {chip.weight_bits} bits; scale them down"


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
    if isinstance(node.op, ops.Dense) and node.op.delayed and node.op.delays.max() > LONGEST_DELAY:
        yield f"its own delays and those of the block before add up to over {LONGEST_DELAY} steps; lower max_delay"


def waiting_neurons_stay_silent(node: Node, graph: Graph, chip: Chip) -> Iterator[str]:
    op = node.op
    if isinstance(op, ops.Layer) and not graph.is_chain:
        forgets = isinstance(op.neuron, ops.Cuba) and np.all(op.neuron.current_decay == DECAY_ONE)
        echoes = isinstance(op, ops.Dense) and (op.delayed or op.recurrent is not None)
        if not forgets or echoes or op.shifted or op.bias is not None:
            yield "it would fire while it waits; use a current decay of 1, and no bias, delay or recurrence"


_RULES = (
    weights_fit_the_chip,
    netx_loads_the_weights_unchanged,
    neuron_parameters_fit,
    delays_fit,
    waiting_neurons_stay_silent,
)
