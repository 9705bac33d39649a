"""Forecasts as CSV, with headings that a spreadsheet takes as text."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from neurofc.data.series import Series
from neurofc.data.task import Task
from neurofc.data.windows import Windows, local_times
from neurofc.export.errors import require
from neurofc.export.files import PathLike, atomic
from neurofc.running import Sink


def as_text(name: str) -> str:
    """A spreadsheet would run a name that starts like a formula."""
    return f"'{name}" if name.startswith(tuple("=+-@\t\r")) else name


def distinct(taken: Sequence[str], columns: Sequence[str], endings: Sequence[str] = ("",)) -> list[str]:
    """Each column's name with each ending. One that would repeat another heading gets `_forecast`."""
    used, names = set(taken), []
    for name in columns:
        while any(name + ending in used for ending in endings):
            name += "_forecast"
        names += [name + ending for ending in endings]
        used.update(names[-len(endings) :])
    return names


def append_csv(file: IO[bytes], names: Sequence[str], columns: Sequence[np.ndarray]) -> None:
    """Of numbers and times, under their names if the file is empty. Arrow prints them many times faster than pandas."""
    if not file.tell():
        pd.DataFrame(columns=list(map(as_text, names))).to_csv(file, index=False, lineterminator="\n")
    table = pa.table([pa.array(column, from_pandas=True) for column in columns], names)
    csv.write_csv(table, file, csv.WriteOptions(include_header=False, quoting_style="none"))


@contextmanager
def csv_sink(path: PathLike, task: Task, series: Series) -> Iterator[Sink]:
    """Writes a row for each window and step ahead, with the targets in the data's units."""
    require(Path(path).suffix.lower() in ("", ".csv", ".txt"), f"cannot write {path}: a run's forecasts are .csv")
    names = distinct(("row", "steps_ahead", "time"), task.predict or task.columns)
    times = None if (local := local_times(series)) is None else local.astype(str).to_numpy()
    with atomic(path) as scratch, scratch.open("wb") as file:

        def write(windows: Windows, forecast: np.ndarray) -> None:
            first, ahead = (a.ravel() for a in np.meshgrid(windows.first_rows, range(task.horizon), indexing="ij"))
            index = {"row": first + ahead + 1, "steps_ahead": ahead + 1}
            if times is not None:
                index["time"] = times[first + ahead]
            values = task.in_units(forecast).swapaxes(0, 1).reshape(len(names), -1)
            append_csv(file, [*index, *names], [*index.values(), *values])

        yield write
