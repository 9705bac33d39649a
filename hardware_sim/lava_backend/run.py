"""The Lava back end, with the engine's interface."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from neurofc.export import netfile, ops
from neurofc.export.graph import INPUT, Graph, Node
from neurofc.hardware_sim.batch import Batch, as_input, spans
from neurofc.hardware_sim.engine import Engine
from neurofc.hardware_sim.lava_backend.supervisor import Progress, supervise

RECORD_VALUES = 1 << 26  # what one Lava run may record; more windows than that take several runs


class Lava:
    """Runs every integer node in Lava and records what it sends. The boundary nodes run here, before and after."""

    def __init__(self, graph: Graph, progress: Progress | None = None) -> None:
        self.graph, self._host, self._progress = graph, Engine(graph), progress
        self.inside = [node for node in graph.nodes if not isinstance(node.op, ops.Boundary)]
        self._before: list[Node] = []
        for node in graph.nodes:
            if node not in self.inside and set(node.inputs) <= {INPUT, *(known.name for known in self._before)}:
                self._before.append(node)
        self._after = [node for node in graph.nodes if node not in self._before + self.inside]

    def run(self, x: np.ndarray) -> Iterator[Batch]:
        for windows in spans(len(x), RECORD_VALUES // self._host.window_values):
            values = {INPUT: as_input(x[windows], self.graph.input)}
            gauges = self._host.compute(self._before, values)
            values |= self._record(values, windows, len(x))
            gauges |= self._host.compute(self._after, values)
            yield Batch(windows, values, self._host.count(values), gauges)

    def _record(self, known: dict[str, np.ndarray], windows: slice, of: int) -> dict[str, np.ndarray]:
        count = windows.stop - windows.start

        def progress(done: float) -> None:
            if self._progress:
                self._progress((windows.start + done * count) / of)

        with tempfile.TemporaryDirectory(prefix="neurofc-") as scratch:
            folder = Path(scratch)
            netfile.write(folder / "graph.net", self.graph, {})
            for name in known.keys() & {name for node in self.inside for name in node.inputs}:
                np.save(folder / f"{name}.npy", known[name].astype(np.int32))
            records = {
                node.name: np.lib.format.open_memmap(
                    folder / f"{node.name}.npy", "w+", np.int32, (count, *self.graph.signals[node.name].shape)
                )
                for node in self.inside
            }
            supervise(_build, (folder / "graph.net", count), folder, progress)
            return {name: np.array(record) for name, record in records.items()}


def _build(net: Path, windows: int) -> tuple[Any, int]:
    from neurofc.hardware_sim.lava_backend.build import build  # imports Lava, which only the child may do

    return build(net, windows)
