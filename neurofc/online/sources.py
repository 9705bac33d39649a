"""A stream's observations: from a table, or one at a time from a pipe or an iterator."""

import hashlib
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

    KEPT = "marks", "last"

    def __init__(self) -> None:
        self.marks = np.zeros((2, 2), np.int64)  # for each of the two: the observations, and their checksum
        self.last = 0  # the digest of the last observation, if that had a time

    def note(self, one: Observation) -> None:
        self.marks[:] = [(count + 1, _checksum([one], before)) for count, before in self.marks.tolist()]
        self.last = _digest(one) if one.time else 0

    def enter(self, table: list[Observation]) -> int:
        """Start on a source, and give how many of its first observations have been seen."""
        for count, checksum in self.marks.tolist():
            first = table[:count]
            values = np.array([one.value for one in first])
            telling = first and (first[0].time or np.count_nonzero(np.diff(values[~np.isnan(values)])) >= TELLING)
            if telling and len(first) == count and _checksum(first) == checksum:
                self.marks[1] = count, checksum
                return count
        timed = table if self.last else []  # such as an export of the last week, which overlaps the one before
        count = next((at + 1 for at, one in enumerate(timed) if _digest(one) == self.last), 0)
        self.marks[1] = count, _checksum(table[:count])
        return count


def _bytes(one: Observation) -> bytes:
    return (b"-" if math.isnan(one.value) else struct.pack("<d", one.value)) + one.time.encode()


def _digest(one: Observation) -> int:
    """Wider than a checksum, since every row of a file is compared with it."""
    return int.from_bytes(hashlib.blake2b(_bytes(one), digest_size=7).digest(), "little")


def _checksum(observations: Iterable[Observation], checksum: int = 0) -> int:
    for one in observations:
        checksum = zlib.crc32(_bytes(one), checksum)
    return checksum


def choose_column(
    name: str,
    columns: tuple[str, ...],
    predict: str | None,
    earlier: str,
    usual: Iterable[str] = (),
    option: str = "--predict",
) -> str:
    """The one that is asked for, else the one followed so far, else a `usual` one, else the only one."""
    found = matched([earlier, *usual] if predict is None else [str(predict)], columns)
    require(found or predict is None, f"{name} has no column {predict!r} to predict: it has {some(columns)}")
    require(found or len(columns) == 1, f"{name} has the columns {some(columns)}: choose one with {option}")
    chosen = next(iter(found.values()), columns[0])
    other = earlier and earlier in columns and chosen != earlier
    require(not other, f"the state follows the column {earlier!r}, not {chosen!r}: give each column its own")
    return chosen


class Table:
    """One column of a series. What the reader filled is missing again, since filling may look ahead."""

    def __init__(self, series: Series, predict: str | None, earlier: str, seed: int, option: str = "--predict") -> None:
        """`earlier` is the column that the stream has followed so far. A generated data set is drawn from the seed."""
        known = KNOWN.get(series.known or "")
        series = generated(known, seed) if known and known.generate else series
        usual = known.predict if known else ()
        self.column = choose_column(series.name, series.columns, predict, earlier, usual, option)
        at, times = series.columns.index(self.column), local_times(series)
        values = np.where(True if series.observed is None else series.observed[:, at], series.values[:, at], np.nan)
        self.rows = list(map(Observation, values.tolist(), [""] * len(values) if times is None else times.astype(str)))
