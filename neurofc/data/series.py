"""A multivariate series, and how its rows divide into training, validation and test."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from neurofc.data import clock as clocks
from neurofc.data.clock import Clock
from neurofc.data.dates import TIME
from neurofc.data.options import Reading
from neurofc.data.table import matched, some
from neurofc.data.zones import Zone
from neurofc.export.errors import InputError, require


class Split(NamedTuple):
    """Row counts of the three consecutive parts, from the first row on."""

    train: int
    validation: int
    test: int

    @classmethod
    def default(cls, rows: int) -> "Split":
        return cls.divide(rows, (70, 10, 20))

    @classmethod
    def divide(cls, rows: int, shares: Sequence[int]) -> "Split":
        """In proportion, rounded as the long-term benchmarks round it."""
        train, _, test = (rows * share // sum(shares) for share in shares)
        return cls(train, rows - train - test, test)

    def rows(self, part: str) -> range:
        index = self._fields.index(part)
        return range(sum(self[:index]), sum(self[: index + 1]))


class Tail(NamedTuple):
    """The rows of a source that come after the last of its series."""

    rows: int = 0
    ended: str | None = None  # the column that cut them off, if others have values in them


@dataclass(frozen=True, eq=False)
class Series:
    name: str
    columns: tuple[str, ...]
    values: np.ndarray  # [rows, columns], float64, finite, oldest first
    times: np.ndarray | None = None  # datetime64, one for each row; in UTC if the file gives offsets
    notes: tuple[str, ...] = ()  # what the reader left out or changed
    path: Path | None = None
    known: str | None = None  # the known data set that this is
    observed: np.ndarray | None = None  # like `values`, False where one was filled; None if none was
    reading: Reading = field(default_factory=Reading)
    clock: Clock | None = None
    zone: Zone = field(default_factory=Zone)
    found: dict[str, Any] = field(default_factory=dict)  # for `describe`: the source, before its gaps were treated
    tail: Tail = field(default_factory=Tail)
    uncut: "Series | None" = None  # of a training file that columns which its model does not use cut short

    def __len__(self) -> int:
        return len(self.values)

    @property
    def step_s(self) -> float:
        """The usual time between rows; 0 without times."""
        times = self.times
        return 0 if times is None or len(times) < 2 else float(np.median(np.diff(times) / np.timedelta64(1, "s")))

    def position(self, columns: Sequence[str]) -> list[int]:
        """The indices of these columns, by name. Letter case and spaces count only where they tell two apart."""
        names = matched(columns, self.columns)
        if missing := [column for column in columns if column not in names]:
            raise InputError(
                f"{self.name} has the wrong columns: it lacks {some(missing)}, and has {some(self.columns)}"
            )
        require(
            not are_unnamed(columns) or len(self.columns) == len(columns),
            f"{self.name} has the wrong columns: {len(self.columns)}, for a model of {len(columns)} unnamed ones",
        )
        index = {column: at for at, column in enumerate(self.columns)}
        return [index[names[column]] for column in columns]

    def select(self, columns: Sequence[str]) -> np.ndarray:
        """The values of these columns, by name."""
        return self.values if tuple(columns) == self.columns else self.values[:, self.position(columns)]

    def times_after(self, steps: int) -> pd.DatetimeIndex | None:
        """The times of the next rows, with a zone if the file gives offsets. Future holidays are not known."""
        if self.times is None:
            return None
        ticks = self.zone.ticks(self.times.astype(TIME))
        clock = self.clock or clocks.usual(np.sort(ticks))
        return None if clock is None else self.zone.local(clock.after(ticks[-1], np.arange(1, steps + 1)))

    def describe(self) -> dict[str, Any]:
        clock = self.clock or (None if self.times is None else clocks.usual(np.sort(self.times.astype(TIME))))
        return {
            **(self.found or summary(self.columns, self.values, self.times)),
            "step": clock and str(clock),
            "known": self.known,
            "notes": list(self.notes),
        }


def are_unnamed(columns: Sequence[str]) -> bool:
    return tuple(columns) == tuple(map(str, range(len(columns))))


def summary(columns: Sequence[str], values: np.ndarray, times: np.ndarray | None) -> dict[str, Any]:
    """Means pass over gaps."""
    start, end = (None, None) if times is None else (pd.Timestamp(time).isoformat() for time in times[[0, -1]])
    present = ~np.isnan(values)
    means = values.mean(axis=0, where=True if present.all() else present)
    by_name = dict(zip(columns, means.tolist(), strict=True))
    return {"rows": len(values), "columns": list(columns), "start": start, "end": end, "means": by_name}
