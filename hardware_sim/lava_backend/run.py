"""The Lava back end, with the engine's interface."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from neurofc.export import netfile
from neurofc.export.foreign import Origin
from neurofc.export.graph import INPUT, Graph, Node
from neurofc.hardware_sim.batch import Batch, Encode, as_input, spans
from neurofc.hardware_sim.engine import Engine
from neurofc.hardware_sim.events import Event
from neurofc.hardware_sim.lava_backend.supervisor import Progress, supervise

RECORD_VALUES = 1 << 26  # what one Lava run may record; more windows than that take several runs
LOGGED = [Event.MESSAGES, Event.TILES_COMPUTED, Event.TILES_SKIPPED]

Arrays = dict[str, np.ndarray]


class Lava:
    """Runs every integer node in Lava and records what it sends. The boundary nodes run here, before and after."""

    def __init__(self, graph: Graph, progress: Progress | None = None, origin: Origin | None = None) -> None:
        """Stock nodes are built from a file: their `origin`, or else the graph as we write it."""
        self._origin = origin
        self.graph, self._host, self._progress = graph, Engine(graph), progress
        self.memory = self._host.memory  # a reservoir's, which each run hands on to the next
        self._before: list[Node] = []
        for node in graph.nodes:
            if node not in self.graph.inner and set(node.inputs) <= {INPUT, *(known.name for known in self._before)}:
                self._before.append(node)
        self._after = [node for node in graph.nodes if node not in self._before + self.graph.inner]

    def run(self, x: np.ndarray, encode: Encode | None = None) -> Iterator[Batch]:
        steps = slice(0, self.graph.input.steps)
        for windows in spans(len(x), RECORD_VALUES // self._host.window_values):
            values = {INPUT: as_input(x, self.graph.input, windows, steps, encode)}
            gauges = self._host.compute(self._before, values)
            records, logs = self._record(values, windows, len(x))
            values |= records
            gauges |= self._host.compute(self._after, values)
            counts = self._host.count(values)  # operations follow from the values; the rest was counted in Lava
            for name, log in logs.items():
                signal = self.graph.signals[name]
                counts[name][LOGGED, signal.start : signal.end] = log[LOGGED]
            yield Batch(windows, steps, values, counts, gauges)

    def _record(self, known: Arrays, windows: slice, of: int) -> tuple[Arrays, Arrays]:
        count = windows.stop - windows.start

        def progress(done: float) -> None:
            if self._progress:
                self._progress((windows.start + done * count) / of)

        with tempfile.TemporaryDirectory(prefix="neurofc-") as scratch:
            folder = Path(scratch)
            origin = self._origin or Origin(folder / "graph.net", netfile.write(folder / "graph.net", self.graph, {}))
            for name in known.keys() & {name for node in self.graph.inner for name in node.inputs}:
                np.save(folder / f"{name}.npy", known[name].astype(np.int32))
            records, logs, create = {}, {}, np.lib.format.open_memmap
            for name, signal in ((node.name, self.graph.signals[node.name]) for node in self.graph.inner):
                records[name] = create(folder / f"{name}.npy", "w+", np.int32, (count, *signal.shape))
                logs[name] = create(folder / f"{name}.log.npy", "w+", np.int64, (len(Event), signal.steps))
            for name, values in self.memory.items():
                np.save(path := folder / f"{name}.memory.npy", values)
                self.memory[name] = np.load(path, mmap_mode="r")  # which outlasts the file
            supervise(_build, (self.graph, origin, folder, count), folder, progress)
            self.memory = {name: np.array(values) for name, values in self.memory.items()}
            return {name: np.array(a) for name, a in records.items()}, {name: np.array(a) for name, a in logs.items()}


def _build(*arguments: Any) -> tuple[Any, int]:
    from neurofc.hardware_sim.lava_backend.build import build  # imports Lava, which only the child may do

    return build(*arguments)
