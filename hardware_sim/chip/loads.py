"""Counts each lane's events on each piece of a node, step by step. A mapping then only has to add lanes up."""

from collections.abc import Mapping
from functools import singledispatchmethod
from typing import NamedTuple

import numpy as np

from neurofc.export import ops
from neurofc.export.chips import Chip
from neurofc.export.graph import Graph, Node
from neurofc.export.partition import Partition, sources
from neurofc.export.rules import written_by_host
from neurofc.export.signals import Kind
from neurofc.export.wiring import Reach, learning_reach
from neurofc.hardware_sim.kernels import hspsn, kernel, ssca

Values = Mapping[str, np.ndarray]


class Arrivals(NamedTuple):
    """What one source brings a node's cores. Arrays here are [windows, lanes, pieces, steps]."""

    start: int
    event: str  # what its operations are
    operations: np.ndarray
    messages: np.ndarray


class Load(NamedTuple):
    arrivals: list[Arrivals]
    spikes: np.ndarray
    sent: np.ndarray  # messages: one for each spike and core that it goes to


class Work(NamedTuple):
    """Nanoseconds of one side of a core, which takes messages in and updates its neurons at the same time."""

    start: int
    ns: np.ndarray  # [windows, lanes, pieces, steps]


class LoadCounter:
    def __init__(self, node: Node, graph: Graph, partition: Partition) -> None:
        self.node, self.partition, self.signal = node, partition, graph.signals[node.name]
        fed = () if written_by_host(node, graph) else sources(node)
        self._sources = {name: graph.signals[name] for name in fed}
        self._synapses = [(name, _Sums([met[k] for met in partition.reaches])) for k, name in enumerate(fed)]
        if isinstance(node.op, ops.Reservoir):
            self._learning = _Sums([learning_reach(node.op, piece) for piece in partition.pieces])
        own = (piece.within(self.signal) for piece in partition.pieces)
        self._axons = _Sums([Reach(at.first, at.fan_out * (partition.destinations[at.span] + 1)) for at in own])

    def __call__(self, values: Values) -> Load:
        with_spikes, spikes = self._axons(values[self.node.name])
        if self.signal.kind is Kind.STATE:  # read, not sent
            with_spikes = spikes = np.zeros_like(spikes)
        return Load(self._arrivals(self.node.op, values), spikes, with_spikes - spikes)

    @singledispatchmethod
    def _arrivals(self, op: ops.Op, values: Values) -> list[Arrivals]:
        return self._at_synapses(values)

    def _at_synapses(self, values: Values) -> list[Arrivals]:
        return [
            Arrivals(x.start, "accumulates" if x.kind is Kind.SPIKES else "multiply_accumulates", *sums(values[name]))
            for name, sums in self._synapses
            for x in [self._sources[name]]
        ]

    @_arrivals.register
    def _(self, op: ops.Reservoir, values: Values) -> list[Arrivals]:
        updates, _ = self._learning(values[self.node.name])
        return [*self._at_synapses(values), Arrivals(self.signal.start, "weight_updates", updates, 0 * updates)]

    @_arrivals.register
    def _(self, op: ops.Attention, values: Values) -> list[Arrivals]:
        """A lane gets its own queries, and shares with its tile's other lanes the keys and values of live tiles."""
        qkv, mask = (values[name] for name in self.node.inputs)
        live, tile_of = ssca.live_tiles(op, mask), op.tile_of(self.signal.lanes)
        members = np.eye(live.shape[1], dtype=np.float32)[tile_of]
        queries, others = (part.sum(axis=-1, dtype=np.int32) for part in np.split(qkv, [self.signal.width], axis=-1))
        fetched = live @ (members.T @ others.astype(np.float64)) / members.sum(axis=0)[:, None]
        operations = ssca.attention_work(op, qkv, mask, live)
        return [self._by_head(op.heads, self.signal.start, operations, queries + fetched[:, tile_of])]

    @_arrivals.register
    def _(self, op: ops.FullAttention, values: Values) -> list[Arrivals]:
        """Between lanes, each also gets the whole of k' v."""
        (name,), summary = self.node.inputs, self.signal.width**2 // op.heads * op.mixes_lanes
        coming, going = hspsn.full_attention_work(op, values[name])
        return [
            self._by_head(op.heads, self._sources[name].start, coming, values[name].sum(axis=3, dtype=np.int64)),
            self._by_head(op.heads, self.signal.start, going, np.full(going.shape, summary)),
        ]

    def _by_head(self, heads: int, start: int, operations: np.ndarray, messages: np.ndarray) -> Arrivals:
        """From a lane's counts, with its heads taken to be equally busy."""
        shares = (self.partition.neurons / self.signal.width)[:, None]
        messages = messages[:, :, None] / heads * (shares > 0)
        return Arrivals(start, "accumulates", operations[:, :, None] * shares, messages)

    def work(self, load: Load, chip: Chip) -> tuple[Work, Work]:
        """Of the synapses, and of the neurons beyond what they take on every step."""
        sending = load.spikes * chip.spike_ns + load.sent * chip.message_out_ns
        sending += (self.partition.neurons * chip.update_ns)[:, None]
        synapse_ns = chip.conv_synapse_ns if isinstance(self.node.op, ops.Conv) else chip.synapse_ns
        start = min((one.start for one in load.arrivals), default=0)
        end = max((one.start + one.operations.shape[3] for one in load.arrivals), default=0)
        taking = np.zeros((*sending.shape[:3], end - start))
        for one in load.arrivals:
            steps = slice(one.start - start, one.start - start + one.operations.shape[3])
            each_ns = chip.learning_ns if one.event == "weight_updates" else synapse_ns
            taking[..., steps] += one.operations * each_ns + one.messages * chip.message_in_ns
        return Work(start, taking), Work(self.signal.start, sending)


def load_counters(graph: Graph, partitions: Mapping[str, Partition]) -> list[LoadCounter]:
    return [LoadCounter(graph[name], graph, partition) for name, partition in partitions.items()]


class _Sums:
    """For each piece: the sum of its fan-outs over the values that are not zero, and how many of those it has."""

    def __init__(self, reaches: list[Reach]) -> None:
        self._firsts = np.array([met.first for met in reaches], np.uint64)
        self._offsets = np.cumsum([0, *(met.fan_out.shape[1] for met in reaches)]).astype(np.uint64)
        self._fan_outs = np.concatenate([met.fan_out for met in reaches], axis=1, dtype=np.int32)

    def __call__(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        active = values if values.dtype == np.uint8 else (values != 0).view(np.uint8)
        return _sums(active, self._firsts, self._offsets, self._fan_outs)


@kernel
def _sums(
    active: np.ndarray, firsts: np.ndarray, offsets: np.ndarray, fan_outs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    windows, lanes, steps, _ = active.shape
    weighted = np.empty((windows, lanes, len(firsts), steps), np.int32)
    counted = np.empty_like(weighted)
    for w in range(windows):
        for lane in range(lanes):
            for piece in range(len(firsts)):
                first, offset = firsts[piece], offsets[piece]
                for step in range(steps):
                    row, total, count = min(step, len(fan_outs) - 1), np.int32(0), np.int32(0)
                    for i in range(offsets[piece + 1] - offset):
                        met = np.int32(fan_outs[row, offset + i] * active[w, lane, step, first + i])
                        total, count = np.int32(total + met), np.int32(count + (met != 0))
                    weighted[w, lane, piece, step], counted[w, lane, piece, step] = total, count
    return weighted, counted
