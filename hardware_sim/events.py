"""Counts what a network did from the values that its nodes sent, whichever back end produced them."""

from collections.abc import Mapping
from enum import IntEnum
from functools import singledispatch

import numpy as np

from neurofc.export import ops
from neurofc.export.graph import Graph
from neurofc.export.signals import Kind, Signal
from neurofc.export.size import size
from neurofc.hardware_sim.kernels import kernel, ssca


class Event(IntEnum):
    ACCUMULATES = 0  # a binary spike meets a weight that is not zero; also attention's additions
    MULTIPLY_ACCUMULATES = 1  # a payload meets a weight that is not zero
    NEURON_UPDATES = 2  # in a node's active steps
    IDLE_UPDATES = 3  # in the window's other steps
    MESSAGES = 4  # values sent that are not zero; a mask's bytes
    HOST_OPERATIONS = 5
    TILES_COMPUTED = 6
    TILES_SKIPPED = 7


Counts = dict[str, np.ndarray]  # for each node, [Event, step of the window], summed over windows


def totals(counts: np.ndarray) -> dict[str, int]:
    return {event.name.lower(): int(counts[event].sum()) for event in Event}


class Sent:
    """A signal, its values [windows, lanes, steps, width], and how often each of [steps, width] was not zero."""

    def __init__(self, signal: Signal, values: np.ndarray) -> None:
        self.signal, self.values = signal, values
        self.rows = len(values) * signal.lanes
        self.span = slice(signal.start, signal.end)
        if signal.kind is not Kind.REAL:
            self.activity = _activity(values.reshape(self.rows, -1)).reshape(signal.steps, -1).astype(np.int64)


@kernel
def _activity(values: np.ndarray) -> np.ndarray:
    active = np.zeros(values.shape[1], np.int32)
    for row in range(len(values)):
        for i in range(values.shape[1]):
            active[i] += values[row, i] != 0
    return active


class Counter:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._sizes = {node.name: size(node.op, graph.signals[node.name]) for node in graph.nodes}
        self._fan_outs = {
            name: [np.count_nonzero(weight, axis=-1) for weight in weights]
            for name, (_, weights) in self._sizes.items()
        }

    def __call__(self, values: Mapping[str, np.ndarray]) -> Counts:
        sent = {name: Sent(signal, values[name]) for name, signal in self._graph.signals.items()}
        counts = {}
        for node in self._graph.nodes:
            out = sent[node.name]
            table = counts[node.name] = np.zeros((len(Event), self._graph.period), np.int64)
            updates = len(out.values) * self._sizes[node.name].neurons
            table[Event.NEURON_UPDATES, out.span] = updates
            table[Event.IDLE_UPDATES] = updates - table[Event.NEURON_UPDATES]
            if out.signal.kind in (Kind.STATE, Kind.BITS):  # read or written whole
                table[Event.MESSAGES, out.span] = out.rows * out.signal.width
            elif out.signal.kind is not Kind.REAL:
                table[Event.MESSAGES, out.span] = out.activity.sum(axis=1)
            count_work(node.op, table, [sent[name] for name in node.inputs], self._fan_outs[node.name])
        return counts


@singledispatch
def count_work(op: ops.Op, table: np.ndarray, inputs: list[Sent], fan_outs: list[np.ndarray]) -> None:
    """Add the op's own arithmetic to `table`, at the steps when its inputs are sent.

    `fan_outs` holds, for each of its weights, the entries that are not zero for each input.
    """
    raise NotImplementedError(f"no event count for {type(op).__name__}")


@count_work.register
def _(op: ops.GatedLif | ops.Repeat | ops.Neurons, table: np.ndarray, inputs: list[Sent], _: list[np.ndarray]) -> None:
    """Neuron updates are all that these do."""


@count_work.register
def _(op: ops.Projection | ops.Dense, table: np.ndarray, inputs: list[Sent], fan_outs: list[np.ndarray]) -> None:
    for x, fan_out in zip(inputs, fan_outs, strict=True):
        event = Event.ACCUMULATES if x.signal.kind is Kind.SPIKES else Event.MULTIPLY_ACCUMULATES
        table[event, x.span] += (x.activity * fan_out).sum(axis=1)


@count_work.register
def _(op: ops.Boundary, table: np.ndarray, inputs: list[Sent], _: list[np.ndarray]) -> None:
    """Two operations a value: a sum and a sum of squares, or an affine map each side of the normalisation."""
    x = inputs[0]
    table[Event.HOST_OPERATIONS, x.span] = 2 * x.rows * x.signal.width


@count_work.register
def _(op: ops.ChannelMask, table: np.ndarray, inputs: list[Sent], fan_outs: list[np.ndarray]) -> None:
    (z,) = inputs
    frequencies, rank = op.weight.shape
    transform = (z.activity * fan_outs[0]).sum()
    for_each_lane = 3 * frequencies + fan_outs[1].sum() + (z.signal.lanes - 1) * (rank + 1)
    table[Event.HOST_OPERATIONS, z.span] = transform + z.rows * for_each_lane


@count_work.register
def _(op: ops.Attention, table: np.ndarray, inputs: list[Sent], _: list[np.ndarray]) -> None:
    qkv = inputs[0]
    spikes, bits = (sent.values.astype(np.uint8, copy=False) for sent in inputs)
    live = ssca.live_tiles(bits, op.tile)
    table[Event.ACCUMULATES, qkv.span] = ssca.attention_work(op, spikes, bits, live)
    table[Event.TILES_COMPUTED, qkv.span] = live.sum()
    table[Event.TILES_SKIPPED, qkv.span] = live.size - live.sum()
