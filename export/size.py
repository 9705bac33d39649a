"""What each node keeps on a chip."""

from functools import singledispatch
from typing import NamedTuple

import numpy as np

from neurofc.export import ops
from neurofc.export.fixed import DECAY_BITS, GAIN_BITS, PAYLOAD_BITS, STATE_BITS
from neurofc.export.signals import Signal


class Size(NamedTuple):
    neurons: int  # of all lanes
    weights: tuple[np.ndarray, ...] = ()  # which the lanes share; the last axis is the neuron's
    lane_bits: int = 0  # of synapse memory that each lane needs for itself
    grain: int = 1  # the lanes that must stay together on a core
    parts: int = 1  # of a lane, which need nothing of one another and get cores of their own
    kernels: tuple[np.ndarray, ...] = ()  # weights that every neuron shares
    neuron_bits: int = 0  # of synapse memory in which each neuron keeps a window's values, a gain, or sparse synapses


@singledispatch
def size(op: ops.Op, output: Signal) -> Size:
    raise NotImplementedError(f"no size for {type(op).__name__}")


@size.register
def _(op: ops.Boundary | ops.Probe, output: Signal) -> Size:
    return Size(0)


@size.register
def _(op: ops.ChannelMask, output: Signal) -> Size:
    return Size(0, (op.fourier, op.weight))


@size.register
def _(op: ops.Repeat | ops.Neurons, output: Signal) -> Size:
    return Size(output.lanes * output.width)


@size.register
def _(op: ops.GatedLif, output: Signal) -> Size:
    return Size(output.lanes * output.width, lane_bits=output.width * (DECAY_BITS + PAYLOAD_BITS))


@size.register
def _(op: ops.Attention, output: Signal) -> Size:
    """A core takes one head of whole rows of tiles, and keeps each lane's row of the mask and its query."""
    lane_bits = output.lanes + output.width // op.heads
    return Size(output.lanes * output.width, (), lane_bits, grain=min(op.tile, output.lanes), parts=op.heads)


@size.register
def _(op: ops.Projection, output: Signal) -> Size:
    return Size(output.lanes * output.width, tuple(op.weights), neuron_bits=GAIN_BITS * (op.gain.ndim == 2))


@size.register
def _(op: ops.Dense | ops.Conv, output: Signal) -> Size:
    return Size(output.lanes * output.width, tuple(op.weights))


@size.register
def _(op: ops.Sliced, output: Signal) -> Size:
    """A neuron keeps a sum for each of its steps, and for each step of the global slice."""
    sums = output.steps + len(op.weight) * (op.global_weight is not None)
    return Size(output.lanes * output.width, kernels=tuple(op.weights), neuron_bits=sums * STATE_BITS)


@size.register
def _(op: ops.FullAttention, output: Signal) -> Size:
    """A core takes one head. A neuron keeps its column of k' v and, over steps, its share of the queries."""
    bits = output.width // op.heads * PAYLOAD_BITS + output.steps * op.over_steps
    return Size(output.lanes * output.width, parts=op.heads, neuron_bits=bits)


@size.register
def _(op: ops.Add, output: Signal) -> Size:
    return Size(output.lanes * output.width, neuron_bits=output.steps * PAYLOAD_BITS)


@size.register
def _(op: ops.Reservoir, output: Signal) -> Size:
    return Size(op.neurons, (op.input_weight,), neuron_bits=op.neuron_bits)
