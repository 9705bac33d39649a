"""Counts what a network did from the values that its nodes sent, whichever back end produced them."""

from collections.abc import Callable, Mapping
from enum import IntEnum
from functools import singledispatch

import numpy as np

from neurofc.export import ops
from neurofc.export.graph import Graph
from neurofc.export.signals import Kind, Signal
from neurofc.export.size import size
from neurofc.export.wiring import Piece, learning_reach, reach
from neurofc.hardware_sim.kernels import hspsn, kernel, ssca


class Event(IntEnum):
    ACCUMULATES = 0  # a binary spike meets a weight that is not zero; also attention's additions
    MULTIPLY_ACCUMULATES = 1  # a payload meets a weight that is not zero
    NEURON_UPDATES = 2  # in a node's active steps
    IDLE_UPDATES = 3  # in the window's other steps
    MESSAGES = 4  # values sent that are not zero; a mask's bytes
    HOST_OPERATIONS = 5
    TILES_COMPUTED = 6
    TILES_SKIPPED = 7
    WEIGHT_UPDATES = 8  # a spike at either end of a synapse that learns


Counts = dict[str, np.ndarray]  # for each node, [Event, step of the window], summed over windows


def totals(counts: np.ndarray) -> dict[str, int]:
    return {event.name.lower(): int(counts[event].sum()) for event in Event}


class Sent:
    """A node's values [windows, lanes, steps, width], and how often each of [steps, width] was not zero."""

    def __init__(self, signal: Signal, values: np.ndarray) -> None:
        self.signal, self.values = signal, values
        self.rows, steps = len(values) * signal.lanes, values.shape[2]
        self.span = slice(signal.start, signal.start + steps)
        if signal.kind is not Kind.REAL:
            self.activity = _activity(values.reshape(self.rows, -1)).reshape(steps, -1)

    def operations(self, fan_out: np.ndarray) -> np.ndarray:
        """By step, given the weights that each value meets: [width], or [steps, width]."""
        return _weighted(self.activity, np.atleast_2d(fan_out))


@kernel
def _activity(values: np.ndarray) -> np.ndarray:
    active = np.zeros(values.shape[1], np.int32)
    for row in range(len(values)):
        for i in range(values.shape[1]):
            active[i] += values[row, i] != 0
    return active


@kernel
def _weighted(activity: np.ndarray, fan_out: np.ndarray) -> np.ndarray:
    sums = np.zeros(len(activity), np.int64)
    for step in range(len(activity)):
        total, weights = 0, fan_out[step % len(fan_out)]
        for i in range(len(weights)):
            total += activity[step, i] * weights[i]
        sums[step] = total
    return sums


class Counter:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._work = {node.name: counter(node.op, *graph.inputs_of(node)) for node in graph.nodes}
        self._neurons = {node.name: size(node.op, graph.signals[node.name]).neurons for node in graph.nodes}
        self._idle = {name: max(graph.period - signal.steps, 0) for name, signal in graph.signals.items()}

    def __call__(self, values: Mapping[str, np.ndarray], first_part: bool = True) -> Counts:
        """A chain's long window may come in parts; its idle steps count with the first."""
        sent = {name: Sent(signal, values[name]) for name, signal in self._graph.signals.items()}
        ends = [one.span.stop for one in sent.values() if one.signal.kind is not Kind.REAL]
        steps, counts = max(ends, default=1) + self._graph.gap, {}
        for node in self._graph.nodes:
            out = sent[node.name]
            table = counts[node.name] = np.zeros((len(Event), steps), np.int64)
            if updates := len(out.values) * self._neurons[node.name]:
                table[Event.NEURON_UPDATES, out.span] = updates
                table[Event.IDLE_UPDATES, (out.span.stop + np.arange(self._idle[node.name] * first_part)) % steps] = (
                    updates
                )
            if out.signal.kind in (Kind.STATE, Kind.BITS):  # read or written whole
                table[Event.MESSAGES, out.span] = out.rows * out.signal.width
            elif out.signal.kind is not Kind.REAL:
                table[Event.MESSAGES, out.span] = out.activity.sum(axis=1, dtype=np.int32)
            self._work[node.name](table, out, *(sent[name] for name in node.inputs))
        return counts


Work = Callable[..., None]


@singledispatch
def counter(op: ops.Op, *inputs: Signal) -> Work:
    """A function of (table, output, *inputs) that adds the op's own arithmetic, at its inputs' steps."""
    raise NotImplementedError(f"no event count for {type(op).__name__}")


@counter.register
def _(op: ops.GatedLif | ops.Repeat | ops.Neurons | ops.Add | ops.Probe, *inputs: Signal) -> Work:
    return lambda *_: None  # neuron updates and messages are all that these have


@counter.register(ops.Projection | ops.Dense | ops.Conv | ops.Sliced)
def _synaptic(op: ops.Op, *inputs: Signal) -> Work:
    output = op.output(*inputs)
    reaches = reach(op, Piece.whole(output), *inputs)
    fan_outs = [met.over(x) for met, x in zip(reaches, (*inputs, output), strict=False)]

    def count(table: np.ndarray, out: Sent, *inputs: Sent) -> None:
        for x, fan_out in zip((*inputs, out), fan_outs, strict=False):
            event = Event.ACCUMULATES if x.signal.kind is Kind.SPIKES else Event.MULTIPLY_ACCUMULATES
            table[event, x.span] += x.operations(fan_out)

    return count


@counter.register
def _(op: ops.Reservoir, *inputs: Signal) -> Work:
    synaptic, updates = _synaptic(op, *inputs), learning_reach(op, Piece.whole(op.output(*inputs))).fan_out

    def count(table: np.ndarray, out: Sent, x: Sent) -> None:
        synaptic(table, out, x)
        table[Event.WEIGHT_UPDATES, out.span] = out.operations(updates)

    return count


@counter.register
def _(op: ops.Boundary, *inputs: Signal) -> Work:
    """Two operations a value: a sum and a sum of squares, or an affine map each side of the normalisation.

    A cycle table takes one. They fall outside the chip's steps, and are listed under the first.
    """
    values = op.output(*inputs) if isinstance(op, ops.Dequantise | ops.CycleTable) else inputs[0]
    operations = values.steps * values.width * (1 if isinstance(op, ops.CycleTable) else 2)
    operations += 2 * (isinstance(op, ops.Dequantise) and op.hedge is not None)

    def count(table: np.ndarray, out: Sent, x: Sent, *_: Sent) -> None:
        table[Event.HOST_OPERATIONS, 0] = x.rows * operations

    return count


@counter.register
def _(op: ops.ChannelMask, *inputs: Signal) -> Work:
    (frequencies, rank), fan_out = op.weight.shape, np.count_nonzero(op.fourier, axis=1).astype(np.int32)
    for_each_lane = 3 * frequencies + np.count_nonzero(op.weight) + (inputs[0].lanes - 1) * (rank + 1)

    def count(table: np.ndarray, out: Sent, z: Sent) -> None:
        table[Event.HOST_OPERATIONS, z.span] = z.operations(fan_out) + z.rows * for_each_lane

    return count


@counter.register
def _(op: ops.Attention, *inputs: Signal) -> Work:
    def count(table: np.ndarray, out: Sent, qkv: Sent, mask: Sent) -> None:
        spikes, bits = (sent.values.astype(np.uint8, copy=False) for sent in (qkv, mask))
        live = ssca.live_tiles(op, bits)
        table[Event.ACCUMULATES, qkv.span] = ssca.attention_work(op, spikes, bits, live).sum(axis=(0, 1))
        table[Event.TILES_COMPUTED, qkv.span] = live.sum()
        table[Event.TILES_SKIPPED, qkv.span] = live.size - live.sum()

    return count


@counter.register
def _(op: ops.FullAttention, *inputs: Signal) -> Work:
    def count(table: np.ndarray, out: Sent, qkv: Sent) -> None:
        for sent, work in zip((qkv, out), hspsn.full_attention_work(op, qkv.values), strict=True):
            table[Event.ACCUMULATES, sent.span] += work.sum(axis=(0, 1))

    return count
