"""Writes a CSV row for each observation, with the forecast that follows it."""

import csv
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from neurofc.export.errors import require
from neurofc.export.files import PathLike, atomic, writable
from neurofc.online.forecaster import Clursnn
from neurofc.online.sources import Observation
from neurofc.writing import as_text


class Sink:
    def __init__(self, file: TextIO, timed: bool | None = None) -> None:
        """Where the file has its header already, `timed` says whether that has a column of times."""
        self._file, self._writer, self._timed = file, csv.writer(file, lineterminator="\n"), timed

    def __call__(self, forecaster: Clursnn, one: Observation) -> None:
        if self._timed is None:
            self._timed = bool(one.time)
            self._writer.writerow(_header(forecaster.horizon, self._timed))
        values = ("" if math.isnan(value) else repr(value) for value in (one.value, *forecaster.upcoming))
        self._writer.writerow([forecaster.observations, *[as_text(one.time)] * self._timed, *values])
        self._file.flush()


@contextmanager
def replacing(path: PathLike) -> Iterator[Sink]:
    """The file is replaced once the block has finished."""
    with atomic(_csv(path)) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        yield Sink(file)


@contextmanager
def appending(path: PathLike, horizon: int) -> Iterator[Sink]:
    """Each row is added as it is made, so the file is never behind the state."""
    with writable(_csv(path)).open("a+", encoding="utf-8", errors="replace", newline="") as file:
        file.seek(0)
        first = file.readline(1 << 16).strip("\ufeff\r\n").split(",")
        timed = "time" in first if file.tell() else None
        require(
            timed is None or first == _header(horizon, timed),
            f"{path} does not hold this stream's forecasts, so they cannot be added: choose another with -o",
        )
        file.seek(0, 2)
        yield Sink(file, timed)


def _header(horizon: int, timed: bool) -> list[str]:
    return ["observation", *["time"] * timed, "observed", *(f"forecast_{step + 1}" for step in range(horizon))]


def _csv(path: PathLike) -> PathLike:
    require(Path(path).suffix.lower() in ("", ".csv", ".txt"), f"cannot write {path}: a stream's forecasts are .csv")
    return path
