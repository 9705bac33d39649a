"""A multivariate series, and how its rows divide into training, validation and test."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from neurofc.export.errors import InputError, require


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

    def select(self, columns: tuple[str, ...]) -> np.ndarray:
        """The values of these columns, by name."""
        position = {column: index for index, column in enumerate(self.columns)}
        if missing := [column for column in columns if column not in position]:
            raise InputError(
                f"{self.name} has the wrong columns: it lacks {_some(missing)}, and has {_some(self.columns)}"
            )
        if columns == self.columns:
            return self.values
        unnamed = columns == tuple(map(str, range(len(columns)))) and len(self.columns) != len(columns)
        require(
            not unnamed,
            f"{self.name} has the wrong columns: {len(self.columns)}, for a model of {len(columns)} unnamed ones",
        )
        return self.values[:, [position[column] for column in columns]]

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


def _some(names: list[str] | tuple[str, ...]) -> str:
    return ", ".join(map(repr, names[:4])) + (f" and {len(names) - 4} more" if len(names) > 4 else "")
