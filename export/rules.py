"""Design rules. Each yields what is wrong with a node, and the remedy."""

from collections.abc import Iterator

import numpy as np

from neurofc.export import ops
from neurofc.export.chips import Chip
from neurofc.export.fixed import DECAY_ONE, NEVER_FIRES, largest
from neurofc.export.graph import Graph, Node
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
    if isinstance(node.op, ops.Dense) and not netx_keeps(node.op.weight):
        yield "netx alters or rejects a layer with no positive weight; retrain it, or negate it and its output"


def thresholds_fit(node: Node, graph: Graph, chip: Chip) -> Iterator[str]:
    if isinstance(node.op, ops.Layer) and node.op.neuron.threshold > NEVER_FIRES:
        yield f"the threshold {node.op.neuron.threshold} exceeds {NEVER_FIRES}; scale the layer down"


def waiting_neurons_stay_silent(node: Node, graph: Graph, chip: Chip) -> Iterator[str]:
    if isinstance(node.op, ops.Layer) and node.op.neuron.current_decay != DECAY_ONE:
        waits = graph.signals[node.name].steps < graph.input.steps
        if waits:
            yield "its current outlasts its active steps, so it would fire while it waits; use a current decay of 1"


def netx_keeps(weight: np.ndarray) -> bool:
    """netx's weight optimiser fails on all zeros, and changes some matrices that have no positive entry."""
    return bool(weight.max() > 0)


_RULES = weights_fit_the_chip, netx_loads_the_weights_unchanged, thresholds_fit, waiting_neurons_stay_silent
