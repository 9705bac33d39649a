"""Time and energy on a chip, from a run's loads."""

import math
from dataclasses import dataclass

import numpy as np

from neurofc.export import ops
from neurofc.export.graph import INPUT
from neurofc.hardware_sim.batch import Batch, spans
from neurofc.hardware_sim.chip.clock import Clock
from neurofc.hardware_sim.chip.loads import Load, load_counters
from neurofc.hardware_sim.chip.mapping import Core, Mapper, Mapping
from neurofc.hardware_sim.chip.turns import Timetable

COUNTS = ("accumulates", "multiply_accumulates", "weight_updates", "spikes", "messages")
LANES = 128  # windows times lanes at a time, so that their loads stay in the cache


@dataclass(frozen=True)
class Cost:
    """For one window of all lanes. Energies are means."""

    mapping: Mapping
    timetable: Timetable
    latency_us: np.ndarray  # of each window alone
    period_us: float  # with windows back to back
    waits_us: dict[tuple[str, str], float]  # the mean latency by node and cause, and ("", "barrier")
    dynamic_uj: dict[str, dict[str, float]]  # by node and event
    static_uj: float  # over the period

    @property
    def all_dynamic_uj(self) -> float:
        return sum(sum(events.values()) for events in self.dynamic_uj.values())


class Meter:
    """Takes the batches of a run in order, and gives its cost under a mapping."""

    def __init__(self, mapper: Mapper, mapping: Mapping) -> None:
        self._mapper, self._mapping, self._graph, self._chip = mapper, mapping, mapper.graph, mapper.chip
        partitions = mapper.cut(mapping)
        self._clock = Clock(mapper, mapping, partitions)
        self._counters = load_counters(self._graph, partitions)
        self._counts = {
            name: np.zeros((len(COUNTS), mapper.lanes, len(part.pieces))) for name, part in partitions.items()
        }
        self._windows = 0

    def add(self, batch: Batch) -> None:
        for windows in spans(len(batch.values[INPUT]), LANES // self._mapper.lanes):
            values, works = {name: sent[windows] for name, sent in batch.values.items()}, []
            for counter in self._counters:
                load = counter(values)
                self._count(self._counts[counter.node.name], load)
                works.append(counter.work(load, self._chip))
            self._clock.add(works, batch.steps)
        self._windows += 0 if batch.steps.start else len(batch.values[INPUT])

    @staticmethod
    def _count(counts: np.ndarray, load: Load) -> None:
        for arrivals in load.arrivals:
            counts[COUNTS.index(arrivals.event)] += arrivals.operations.sum(axis=(0, 3))
            counts[COUNTS.index("messages")] += arrivals.messages.sum(axis=(0, 3))
        counts[COUNTS.index("spikes")] += load.spikes.sum(axis=(0, 3))

    def counts_on(self, core: Core) -> dict[str, float]:
        """A core's events in a mean window."""
        lanes = self._mapper.lane_order[np.isin(np.arange(self._mapper.lanes) % self._mapping.side_by_side, core.slots)]
        totals = self._counts[core.node][:, lanes, core.piece].sum(axis=1) / self._windows
        return dict(zip(COUNTS, totals.tolist(), strict=True))

    def cost(self) -> Cost:
        clock, mapping, chip = self._clock, self._mapping, self._chip
        period_us = float(np.concatenate(clock.periods).mean()) * 1e-3
        waits = dict(zip(clock.causes, (clock.waits / self._windows * 1e-3).tolist(), strict=True))
        waits["", "barrier"] = clock.timetable.latency * clock.barrier * 1e-3
        return Cost(
            mapping,
            clock.timetable,
            np.concatenate(clock.latencies) * 1e-3,
            period_us,
            waits,
            {name: self._dynamic_uj(name, mapping, clock.timetable) for name in self._counts},
            static_uj=chip.chips_for(mapping.cores) * chip.static_mw_per_chip * period_us * 1e-3,
        )

    def _dynamic_uj(self, name: str, mapping: Mapping, timetable: Timetable) -> dict[str, float]:
        chip, signal = self._chip, self._graph.signals[name]
        counts = self._counts[name].sum(axis=(1, 2)) / self._windows
        accumulates, multiply_accumulates, weight_updates, spikes, messages = counts
        synapse_pj = chip.conv_synapse_pj if isinstance(self._graph[name].op, ops.Conv) else chip.synapse_pj
        updates = math.prod(signal.shape)
        hops = 2 / 3 * math.sqrt(mapping.cores / chip.cores_per_router)  # between two random points of a square
        picojoules = {
            "accumulates": accumulates * synapse_pj,
            "multiply_accumulates": multiply_accumulates * (synapse_pj + chip.graded_pj),
            "weight_updates": weight_updates * chip.learning_pj,
            "neuron_updates": updates * (chip.neuron_pj + chip.update_pj) + spikes * chip.spike_pj,
            "idle_updates": (mapping.side_by_side * signal.width * timetable.period - updates) * chip.neuron_pj,
            "messages": messages * (chip.message_pj + hops * chip.hop_pj),
        }
        return {event: float(pj) * 1e-6 for event, pj in picojoules.items()}
