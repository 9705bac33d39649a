"""Runs a forecaster's graph over windows on either back end, scoring and counting as it goes."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from neurofc.data.series import Series
from neurofc.data.task import Task, Windows
from neurofc.export.errors import require
from neurofc.export.files import PathLike, atomic
from neurofc.export.graph import Graph
from neurofc.hardware_sim.batch import Tally
from neurofc.hardware_sim.engine import Engine
from neurofc.hardware_sim.events import totals
from neurofc.hardware_sim.lava_backend.run import Lava
from neurofc.metrics import Metrics, Scores
from neurofc.progress import progress_bar

BACKENDS = ("engine", "lava")

Sink = Callable[[Windows, np.ndarray], None]  # takes some windows and their scaled forecasts


@dataclass(frozen=True)
class Run:
    backend: str
    rows: range  # the rows that were forecast, counted from 0
    metrics: Metrics  # on the scaled values
    windows_per_s: float  # with counting and scoring; on Lava, with its start-up
    tally: Tally

    @property
    def windows(self) -> int:
        return self.tally.windows

    def to_dict(self) -> dict[str, Any]:
        return {
            "backend": self.backend,
            "windows": self.windows,
            "rows": [self.rows.start + 1, self.rows.stop],
            "metrics": self.metrics,
            "windows_per_s": self.windows_per_s,
            "events": {name: totals(counts) for name, counts in self.tally.counts.items()},
            "overflows": self.tally.overflows(),
        }


def run(graph: Graph, windows: Windows, backend: str, progress: bool, sink: Sink | None = None) -> Run:
    require(backend in BACKENDS, f"unknown back end {backend!r}: choose {' or '.join(BACKENDS)}")
    x, scores, tally = windows.past[..., None], Scores(), Tally()
    with progress_bar(f"running on {backend}", 1, progress) as advance:
        runner = Lava(graph, advance) if backend == "lava" else Engine(graph)
        if isinstance(runner, Engine):
            Scores().add(runner.batch(x[:1]).values[graph.output], windows.future[:1])  # load kernels off the clock
        began = time.perf_counter()
        for batch in runner.run(x):
            forecast, which = batch.values[graph.output][:, :, 0], windows[batch.windows]
            scores.add(forecast, which.future)
            tally.add(batch)
            if sink:
                sink(which, forecast)
            advance(tally.windows / len(x))
        seconds = time.perf_counter() - began
    rows = range(windows.first_rows[0], windows.first_rows[-1] + windows.future.shape[-1])
    return Run(backend, rows, scores.result(), len(x) / seconds, tally)


@contextmanager
def csv_sink(path: PathLike, task: Task, series: Series) -> Iterator[Sink]:
    """Writes a row for each window and step ahead, in the data's units."""
    # A spreadsheet would run a name that starts like a formula.
    names = [f"'{name}" if name[:1] in tuple("=+-@") else name for name in task.columns]
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:

        def write(windows: Windows, forecast: np.ndarray) -> None:
            first, ahead = (a.ravel() for a in np.meshgrid(windows.first_rows, range(task.horizon), indexing="ij"))
            index = {"row": first + ahead + 1, "steps_ahead": ahead + 1}
            if series.times is not None:
                index["time"] = np.datetime_as_string(series.times[first + ahead], "s")
            values = pd.DataFrame(task.in_units(forecast).transpose(0, 2, 1).reshape(len(first), -1), columns=names)
            table = pd.concat([pd.DataFrame(index), values], axis=1)
            table.to_csv(file, header=not file.tell(), index=False, float_format="%.10g")

        yield write
