"""How much of a chip each node needs, with its lanes side by side and sharing their weights."""

import math
from functools import singledispatch
from typing import NamedTuple

import numpy as np

from neurofc.export import ops
from neurofc.export.chips import Chip
from neurofc.export.graph import Graph
from neurofc.export.signals import Signal


class Size(NamedTuple):
    neurons: int
    weights: tuple[np.ndarray, ...] = ()


@singledispatch
def size(op: ops.Op, output: Signal) -> Size:
    raise NotImplementedError(f"no size for {type(op).__name__}")


@size.register
def _(op: ops.Boundary, output: Signal) -> Size:
    return Size(0)


@size.register
def _(op: ops.ChannelMask, output: Signal) -> Size:
    return Size(0, (op.fourier, op.weight))


@size.register
def _(op: ops.GatedLif | ops.Repeat | ops.Attention | ops.Neurons, output: Signal) -> Size:
    return Size(output.lanes * output.width)


@size.register
def _(op: ops.Projection, output: Signal) -> Size:
    return Size(output.lanes * output.width, tuple(op.weights))


@size.register
def _(op: ops.Dense | ops.Conv, output: Signal) -> Size:
    return Size(output.lanes * output.width, op.weights)


def estimate_cores(graph: Graph, chip: Chip) -> int:
    """From neuron and weight counts alone, with no core shared between nodes. It is not a placement."""
    cores = 0
    for node in graph.nodes:
        if node.op.place is not ops.Place.HOST:
            neurons, weights = size(node.op, graph.signals[node.name])
            stored = sum(weight.size for weight in weights)
            cores += math.ceil(max(neurons / chip.neurons_per_core, stored / chip.weights_per_core))
    return cores
