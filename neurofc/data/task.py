"""What a model was trained to do, and the windows that this cuts from a series."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from neurofc.data import landmarks
from neurofc.data.known import KNOWN
from neurofc.data.landmarks import Landmarks
from neurofc.data.series import Series, Split
from neurofc.export.errors import InputError, require
from neurofc.export.files import digest


@dataclass(frozen=True, eq=False)
class Windows:
    """Views of the scaled series, never copies."""

    past: np.ndarray  # [windows, channels, lookback]
    future: np.ndarray  # [windows, channels, horizon]
    first_rows: range  # the row of each window's first forecast

    def __len__(self) -> int:
        return len(self.past)

    def __getitem__(self, which: slice) -> "Windows":
        return Windows(self.past[which], self.future[which], self.first_rows[which])

    def spread(self, most: int) -> "Windows":
        """At most `most` windows, evenly spaced."""
        return self[:: -(-len(self) // max(most, 1))]

    def batches(self, size: int) -> list["Windows"]:
        return [self[start : start + size] for start in range(0, len(self), size)]


@dataclass(frozen=True)
class Task:
    columns: tuple[str, ...]
    lookback: int
    horizon: int
    mean: tuple[float, ...]  # of the training rows
    deviation: tuple[float, ...]
    split: Split
    fingerprint: str  # of the whole series
    landmarks: Landmarks  # of its training and validation rows

    @classmethod
    def fit(cls, series: Series, lookback: int, horizon: int) -> "Task":
        require(lookback >= 2 and horizon >= 1, "the look-back must be at least 2, and the horizon at least 1")
        split = _protocol_split(series)
        if split.train < lookback + horizon or min(split.validation, split.test) < horizon:
            raise InputError(
                f"{series.name} is too short: its {len(series):,} rows split into {split.train:,} for training, "
                f"{split.validation:,} for validation and {split.test:,} for the test, which need "
                f"{lookback + horizon:,}, {horizon:,} and {horizon:,}; use more rows, or a shorter horizon or look-back"
            )
        train = series.values[: split.train]
        mean, deviation = train.mean(axis=0), train.std(axis=0)
        constant = np.ptp(train, axis=0) == 0
        deviation[constant] = np.where(mean == 0, 1, np.abs(mean))[constant]
        scaler = tuple(mean.tolist()), tuple(deviation.tolist())
        seen = landmarks.choose(series.values[: split.train + split.validation])
        return cls(series.columns, lookback, horizon, *scaler, split, _fingerprint(series.values), seen)

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Task":
        sequences: dict[str, Any] = {key: tuple(fields[key]) for key in ("columns", "mean", "deviation")}
        sequences["landmarks"] = tuple(map(tuple, fields["landmarks"]))
        return cls(**{**fields, **sequences, "split": Split(*fields["split"])})

    def trained_on(self, series: Series) -> bool:
        return _fingerprint(series.select(self.columns)) == self.fingerprint

    def rows(self, series: Series, part: str) -> range:
        """Another file has its own split, less any test rows that the model was trained or selected on."""
        if self.trained_on(series):
            return self.split.rows(part)
        rows = _protocol_split(series).rows(part)
        if part == "test" and (start := landmarks.offset(self.landmarks, series.select(self.columns))) is not None:
            unseen = start + self.split.train + self.split.validation
            require(
                rows.stop - unseen >= self.horizon,
                f"{series.name} has no test window: the model was trained or selected on its rows up to "
                f"{min(unseen, len(series)):,}; it needs {self.horizon:,} rows beyond row {unseen:,}",
            )
            return range(max(rows.start, unseen), rows.stop)
        return rows

    def scaled(self, series: Series) -> np.ndarray:
        """The model's columns, standardised: [channels, rows]."""
        values = (series.select(self.columns) - self.mean) / self.deviation
        require(np.abs(values).max() < 1e15, f"{series.name} has values 1e15 times beyond the training rows' spread")
        return np.ascontiguousarray(values.T, dtype=np.float32)

    def in_units(self, forecast: np.ndarray) -> np.ndarray:
        """Undo the scaling of [..., channels, horizon]."""
        return forecast * np.array(self.deviation)[:, None] + np.array(self.mean)[:, None]

    def windows(self, series: Series, part: str) -> Windows:
        """Every window that forecasts rows of `part` only. Its look-back may reach into the part before."""
        scaled, rows = self.scaled(series), self.rows(series, part)
        first_rows = range(max(rows.start, self.lookback), rows.stop - self.horizon + 1)
        require(
            first_rows,
            f"{series.name} is too short: its {part} part has {len(rows):,} of its {len(series):,} rows, "
            f"and one window needs {self.horizon:,} after a look-back of {self.lookback:,}",
        )
        span = scaled[:, first_rows.start - self.lookback : rows.stop]
        both = sliding_window_view(span, self.lookback + self.horizon, axis=1).transpose(1, 0, 2)
        return Windows(both[..., : self.lookback], both[..., self.lookback :], first_rows)


def _protocol_split(series: Series) -> Split:
    return (KNOWN[series.known].split if series.known else None) or Split.default(len(series))


def _fingerprint(values: np.ndarray) -> str:
    return digest({"values": values.astype(np.float32)})
