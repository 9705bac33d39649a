"""Runs a graph on either back end, counting, and for a forecaster scoring, as it goes."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from neurofc.data.windows import Windows
from neurofc.export.errors import require
from neurofc.export.foreign import Origin
from neurofc.export.graph import Graph
from neurofc.hardware_sim.batch import Batch, Encode, Tally
from neurofc.hardware_sim.engine import Engine
from neurofc.hardware_sim.events import totals
from neurofc.hardware_sim.lava_backend.run import Lava
from neurofc.intervals import LEVEL, Coverage, Intervals, as_level
from neurofc.metrics import Metrics, Scores
from neurofc.progress import progress_bar

BACKENDS = ("engine", "lava")

Sink = Callable[[Windows, np.ndarray], None]  # takes some windows and their scaled forecasts


@dataclass(frozen=True)
class Run:
    backend: str
    windows_per_s: float  # with counting and any scoring; on Lava, with its start-up
    tally: Tally
    rows: range | None = None  # those that were forecast, counted from 0
    metrics: Metrics | None = None  # of a forecaster, on the scaled values
    scored: int | None = None  # the values behind them
    times: list[str] | None = None  # of the first and the last of `rows`
    notes: tuple[str, ...] = ()  # about what was and was not scored
    level: float | None = None  # of the prediction intervals
    coverage: float | None = None  # the share of scored values inside them

    @property
    def windows(self) -> int:
        return self.tally.windows

    def to_dict(self) -> dict[str, Any]:
        return {
            "backend": self.backend,
            "windows": self.windows,
            "rows": [self.rows.start + 1, self.rows.stop] if self.rows else None,
            **{key: getattr(self, key) for key in ("times", "scored", "metrics", "level", "coverage")},
            "notes": list(self.notes),
            "windows_per_s": self.windows_per_s,
            "events": {name: totals(counts) for name, counts in self.tally.counts.items()},
            "overflows": self.tally.overflows(),
        }


def execute(
    graph: Graph,
    x: np.ndarray,
    backend: str,
    progress: bool,
    take: Callable[[Batch], None],
    encode: Encode | None = None,
    origin: Origin | None = None,
) -> Run:
    """Give each batch to `take`, in order."""
    require(backend in BACKENDS, f"unknown back end {backend!r}: choose {' or '.join(BACKENDS)}")
    tally = Tally()
    with progress_bar(f"running on {backend}", 1, progress) as advance:
        runner = Lava(graph, advance, origin) if backend == "lava" else Engine(graph)
        if isinstance(runner, Engine):
            runner.load_kernels(x, encode)
        began = time.perf_counter()
        for batch in runner.run(x, encode):
            tally.add(batch)
            take(batch)
            advance((batch.windows.stop - 1 + batch.steps.stop / graph.input.steps) / len(x))
        return Run(backend, len(x) / (time.perf_counter() - began), tally)


def forecast(
    graph: Graph,
    windows: Windows,
    backend: str,
    progress: bool,
    sink: Sink | None = None,
    watch: Callable[[Batch], None] | None = None,
    intervals: Intervals | None = None,
    level: float = LEVEL,
) -> Run:
    """`watch` sees each batch. With `intervals`, their coverage at `level` is measured too."""
    scores, level = Scores(), as_level(level)
    coverage = intervals and Coverage(intervals, (level,))
    Scores().add(windows.future[:1], windows.future[:1])  # loads its kernel, off the clock

    def take(batch: Batch) -> None:
        values, which = batch.values[graph.output][:, :, 0], windows[batch.windows]
        scores.add(values, which.future)
        if coverage:
            coverage.add(batch, values, which.future)
        if sink:
            sink(which, values)
        if watch:
            watch(batch)

    run, rows = execute(graph, windows.graph_input, backend, progress, take), windows.rows
    times = None if windows.times is None else [windows.times[rows[end]].isoformat() for end in (0, -1)]
    run = replace(run, rows=rows, metrics=scores.result(), scored=scores.values, times=times, notes=windows.notes)
    inside = coverage.result() if coverage else None
    return replace(run, level=level, coverage=inside[0]) if inside else run
