"""A multivariate series, and how its rows divide into training, validation and test."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from neurofc.export.files import digest


class Split(NamedTuple):
    """Row counts of the three consecutive parts, from the first row on."""

    train: int
    validation: int
    test: int

    @classmethod
    def default(cls, rows: int) -> "Split":
        """70/10/20, rounded as the long-term benchmarks round it."""
        train, test = rows * 7 // 10, rows // 5
        return cls(train, rows - train - test, test)

    def rows(self, part: str) -> range:
        index = self._fields.index(part)
        return range(sum(self[:index]), sum(self[: index + 1]))


@dataclass(frozen=True, eq=False)
class Series:
    name: str
    columns: tuple[str, ...]
    values: np.ndarray  # [rows, columns], float64, oldest first
    times: np.ndarray | None = None  # datetime64, one for each row
    notes: tuple[str, ...] = ()  # what the reader left out or changed
    path: Path | None = None
    known: str | None = None  # the known data set that this is

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def fingerprint(self) -> str:
        """Identifies the values, whatever the file's name, format or column order."""
        return digest(dict(zip(self.columns, self.values.T.astype(np.float32), strict=True)))

    def describe(self) -> dict[str, Any]:
        start = end = step = None
        if self.times is not None:
            start, end = (str(time.astype("datetime64[s]")) for time in self.times[[0, -1]])
            step = str(np.median(np.diff(self.times)).astype("timedelta64[s]").item()) if len(self) > 1 else None
        return {
            "rows": len(self),
            "columns": list(self.columns),
            "start": start,
            "end": end,
            "step": step,
            "means": dict(zip(self.columns, self.values.mean(axis=0).tolist(), strict=True)),
            "notes": list(self.notes),
        }
