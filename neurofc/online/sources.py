"""A stream's observations: from a table, or one at a time from a pipe or an iterator."""

import math
import struct
import zlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from neurofc.data.known import KNOWN
from neurofc.data.read import generated
from neurofc.data.series import Series
from neurofc.data.table import matched, some
from neurofc.data.windows import local_times
from neurofc.export.errors import require

TELLING = 20  # changes of value: so many in common are no accident


class Observation(NamedTuple):
    value: float  # NaN if it is missing
    time: str = ""


class Place:
    """Checksums of all that a stream has seen, and of its last source, so that a file need not be learned twice."""

    KEPT = ("marks",)

    def __init__(self) -> None:
        self.marks = np.zeros((2, 2), np.int64)  # for each of the two: the observations, and their checksum

    def note(self, one: Observation) -> None:
        self.marks[:] = [(count + 1, _checksum([one], before)) for count, before in self.marks.tolist()]

    def enter(self, table: list[Observation]) -> int:
        """Start on a source, and give how many of its first observations have been seen."""
        for count, checksum in self.marks.tolist():
            first = table[:count]
            values = np.array([one.value for one in first])
            telling = first and (first[0].time or np.count_nonzero(np.diff(values[~np.isnan(values)])) >= TELLING)
            if telling and len(first) == count and _checksum(first) == checksum:
                self.marks[1] = count, checksum
                return count
        self.marks[1] = 0
        return 0


def _checksum(observations: Iterable[Observation], checksum: int = 0) -> int:
    for value, time in observations:
        checksum = zlib.crc32((b"-" if math.isnan(value) else struct.pack("<d", value)) + time.encode(), checksum)
    return checksum


def choose_column(name: str, columns: tuple[str, ...], predict: str | None, usual: Iterable[str] = ()) -> str:
    """The one that is asked for, else a `usual` one, else the only one."""
    found = matched(usual if predict is None else [str(predict)], columns)
    require(found or predict is None, f"{name} has no column {predict!r} to predict: it has {some(columns)}")
    require(found or len(columns) == 1, f"{name} has the columns {some(columns)}: choose one with --predict")
    return next(iter(found.values()), columns[0])


class Table:
    """One column of a series. What the reader filled is missing again, since filling may look ahead."""

    def __init__(self, series: Series, predict: str | None, earlier: str, seed: int) -> None:
        """`earlier` is the column that the stream has followed so far. A generated data set is drawn from the seed."""
        known = KNOWN.get(series.known or "")
        series = generated(known, seed) if known and known.generate else series
        self.column = choose_column(series.name, series.columns, predict, (earlier, *(known.predict if known else ())))
        at, times = series.columns.index(self.column), local_times(series)
        values = np.where(True if series.observed is None else series.observed[:, at], series.values[:, at], np.nan)
        self.rows = list(map(Observation, values.tolist(), [""] * len(values) if times is None else times.astype(str)))
