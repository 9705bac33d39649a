"""Watches a run of any graph, and says what it did and what it would cost."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from neurofc.export.graph import Graph
from neurofc.export.ops import Attention, GatedLif, Place
from neurofc.export.partition import on_chip
from neurofc.export.signals import Kind
from neurofc.export.target import Target
from neurofc.hardware_sim.batch import Batch
from neurofc.hardware_sim.chip.cost import Cost, Meter
from neurofc.hardware_sim.chip.host import HostMeter
from neurofc.hardware_sim.chip.mapping import Mapper
from neurofc.hardware_sim.energy import PRICES_45NM_PJ, microjoules_45nm
from neurofc.hardware_sim.events import totals
from neurofc.models import HEAD_NODES
from neurofc.report.encoder import EncoderStudy
from neurofc.report.fit import describe_fit
from neurofc.report.tiles import TileStudy
from neurofc.running import Run

FIRING = (Kind.SPIKES, Kind.GRADED, Kind.WIDE)
TRADE_LANES = 2048  # windows times lanes; past this, the mappings not chosen get evenly spaced windows
RASTER_NEURONS, RASTER_STEPS = 24, 256

Json = dict[str, Any]


class Profile:
    def __init__(self, graph: Graph, target: Target, windows: int, brief: bool = False) -> None:
        self._graph, self._target = graph, target
        self._mapper = Mapper(graph, target.chip)
        self._chosen = self._mapper.choose(target.cores)
        self._meter, self._host = Meter(self._mapper, self._chosen), HostMeter(graph, target.chip)
        others = (mapping for mapping in self._mapper.alternatives(self._chosen) if mapping != self._chosen)
        self._others = [Meter(self._mapper, mapping) for mapping in (() if brief else others)]
        self._every = -(-windows // max(TRADE_LANES // graph.lanes, 1))
        studied = () if brief else graph.nodes
        self._studies = [TileStudy(node, graph, windows) for node in studied if isinstance(node.op, Attention)]
        self._encoders = [EncoderStudy(node, graph, windows) for node in studied if isinstance(node.op, GatedLif)]
        self._outside: dict[str, int] = {}
        self._raster: dict[str, list[np.ndarray]] = defaultdict(list)  # a long window comes in parts

    def add(self, batch: Batch) -> None:
        self._meter.add(batch)
        self._host.add(batch)
        for study in self._studies:
            study.add(batch)
        for encoder in self._encoders:
            encoder.add(batch)
        if self._others and (sample := batch.every(self._every)):
            for meter in self._others:
                meter.add(sample)
        if batch.windows.start == 0 and batch.steps.start < RASTER_STEPS:
            for name, sent in _some_neurons(self._graph, batch):
                self._raster[name].append(sent)

    def add_host_work(self, name: str, operations: int) -> None:
        """Over the whole run, outside the graph."""
        self._host.add_operations(operations)
        self._outside[name] = operations

    def result(self, run: Run) -> Json:
        """Events, energies and times are for one window of all channels."""
        chip, cost, apart = self._target.chip, self._meter.cost(), self._host.result(run.windows)
        costs = sorted([cost, *(meter.cost() for meter in self._others)], key=lambda one: one.mapping.cores)
        nodes, summary = self._nodes(run, cost), run.to_dict()
        on_chips = {"chip_dynamic": cost.all_dynamic_uj, "chip_static": cost.static_uj}
        waiting = cost.static_uj / cost.period_us * sum(part["us"] for part in apart.values())
        estimates = on_chips | {name: part["uj"] for name, part in apart.items()} | {"chip_waiting": waiting}
        peaks = {
            name: {key: (g.bits, g.peak) for key, g in gauges.items()} for name, gauges in run.tally.gauges.items()
        }
        latency = _latency(cost, apart)
        return {
            **{key: value for key, value in summary.items() if key not in ("backend", "windows_per_s", "events")},
            **describe_fit(self._mapper, self._chosen, self._target, peaks),
            "energy_uj": with_and_without_head(nodes, "events_45nm") | estimates | {"total": sum(estimates.values())},
            "energy_uj_by_place": {
                str(place): sum(node["events_45nm_uj"] for node in nodes if node["place"] == place) for place in Place
            },
            "latency_us": latency["median_us"],
            "latency": latency,
            "throughput_per_s": 1e6 / cost.period_us,
            "edp_uj_us": sum(on_chips.values()) * latency["median_us"],
            "apart": apart,
            "nodes": nodes,
            "trade": [self._alternative(other) for other in costs],
            "core_map": {"cores_per_chip": chip.cores_per_chip, "cores": self._cores()},
            "raster": [self._spikes(name, np.hstack(parts)) for name, parts in self._raster.items()],
            "masks": [study.result() for study in self._studies],
            "fsse": [encoder.result() for encoder in self._encoders],
            "prices_pj": PRICES_45NM_PJ,
            "constants": chip.table,
            "evidence": chip.evidence,
        }

    def _nodes(self, run: Run, cost: Cost) -> list[Json]:
        nodes = []
        for node in self._graph.nodes:
            events = {event: count / run.windows for event, count in totals(run.tally.counts[node.name]).items()}
            signal, by_event = self._graph.signals[node.name], cost.dynamic_uj.get(node.name, {})
            rate = events["messages"] / math.prod(signal.shape) if signal.kind in FIRING else None
            nodes.append(self._node(node.name, node.op.place, events, rate, by_event))
        for name, operations in self._outside.items():
            events = dict.fromkeys(events, 0.0) | {"host_operations": operations / run.windows}
            nodes.append(self._node(name, Place.HOST, events, None, {}))
        return nodes

    def _node(self, name: str, place: Place, events: Json, firing_rate: float | None, by_event: Json) -> Json:
        return {
            "node": name,
            "place": str(place),
            "events": events,
            "firing_rate": firing_rate,
            "events_45nm_uj": microjoules_45nm(events),
            "chip_dynamic_uj": sum(by_event.values()),
            "chip_dynamic_uj_by_event": by_event,
            "host_uj": events["host_operations"] * self._target.chip.host_operation_pj * 1e-6,
        }

    def _alternative(self, cost: Cost) -> Json:
        mapping = cost.mapping
        return {
            "chosen": mapping == self._chosen,
            "cores": mapping.cores,
            "chips": self._target.chip.chips_for(mapping.cores),
            "side_by_side": mapping.side_by_side,
            "turns": mapping.turns,
            "latency_us": float(np.median(cost.latency_us)),
            "chip_dynamic_uj": cost.all_dynamic_uj,
            "chip_static_uj": cost.static_uj,
        }

    def _spikes(self, name: str, sent: np.ndarray) -> Json:
        rows = ["".join(map(str, row)) for row in sent.astype(int)]
        return {"node": name, "start": self._graph.signals[name].start, "neurons": rows}

    def _cores(self) -> list[Json]:
        return [
            {"chip": index // self._target.chip.cores_per_chip}
            | {key: getattr(core, key) for key in ("node", "neurons", "synapse_words", "axons", "fill")}
            | {"channels": len(core.slots), "events": self._meter.counts_on(core)}
            for index, core in enumerate(self._mapper.place(self._chosen))
        ]


def with_and_without_head(nodes: list[Json], method: str) -> dict[str, float]:
    return {
        method: sum(node[f"{method}_uj"] for node in nodes if node["node"] not in HEAD_NODES),
        f"{method}_with_head": sum(node[f"{method}_uj"] for node in nodes),
    }


def _latency(cost: Cost, apart: Json) -> Json:
    median, whole = float(np.median(cost.latency_us)), sum(cost.waits_us.values())
    waits = sorted(((us, node, cause) for (node, cause), us in cost.waits_us.items() if us), reverse=True)
    shares = [{"node": node or None, "cause": cause, "us": us, "share": us / whole} for us, node, cause in waits]
    return {
        "median_us": median,
        "worst_us": float(cost.latency_us.max()),
        "with_host_and_io_us": median + sum(part["us"] for part in apart.values()),
        "steps": cost.timetable.latency,
        "step_us": cost.period_us / cost.timetable.period,
        "bottleneck": shares[0],
        "waits": shares,
    }


def _some_neurons(graph: Graph, batch: Batch) -> Iterator[tuple[str, np.ndarray]]:
    """Whether evenly spaced neurons of each node sent in the batch's first window: [neurons, steps]."""
    for node in on_chip(graph):
        if (signal := graph.signals[node.name]).kind in FIRING:
            count, steps = signal.lanes * signal.width, RASTER_STEPS - batch.steps.start
            picked = np.linspace(0, count - 1, min(count, RASTER_NEURONS)).astype(int)
            yield node.name, batch.values[node.name][0, picked // signal.width, :steps, picked % signal.width] != 0
