"""The windows that a task cuts from a series."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from neurofc.data.dates import TIME
from neurofc.data.series import Series
from neurofc.export.errors import require


@dataclass(frozen=True, eq=False)
class Windows:
    """Views of the scaled series, never copies. The first and the last that a task cuts have a value to score."""

    past: np.ndarray  # [windows, channels, lookback]
    future: np.ndarray  # [windows, channels, horizon]; NaN, and so never scored, for filled values and covariates
    first_rows: range  # the row of each window's first forecast
    times: pd.DatetimeIndex | None = None  # of all of the series' rows
    notes: tuple[str, ...] = ()  # what a reader of their scores should know
    phases: np.ndarray | None = None  # of each window's first forecast, in the task's cycle

    def __len__(self) -> int:
        return len(self.past)

    def __getitem__(self, which: slice) -> "Windows":
        parts: dict[str, Any] = {name: getattr(self, name) for name in ("past", "future", "first_rows", "phases")}
        return replace(self, **{name: part[which] for name, part in parts.items() if part is not None})

    def inputs(self, which: slice | np.ndarray = slice(None)) -> np.ndarray:
        """What a model takes for some of them."""
        return with_phases(self.past[which], None if self.phases is None else self.phases[which])

    @property
    def graph_input(self) -> Any:
        """What a back end takes: [windows, channels, steps, 1]."""
        return self.past[..., None] if self.phases is None else _GraphInput(self)

    @property
    def rows(self) -> range:
        """Those that they forecast."""
        return range(self.first_rows[0], self.first_rows[-1] + self.future.shape[-1])

    def spread(self, most: int) -> "Windows":
        """At most `most` windows, evenly spaced."""
        return self[:: -(-len(self) // max(most, 1))]

    def with_noise(self, deviation: float, seed: int) -> "Windows":
        """With Gaussian noise on the inputs, and none on the truth. A row has the same noise in every window."""
        require(0 <= deviation <= 1e6 and seed >= 0, "noise must be from 0 to 1e6, and its seed at least 0")
        rows = np.concatenate([self.past[:-1, :, 0], self.past[-1].T])
        rows += deviation * np.random.default_rng(seed).standard_normal(rows.shape, np.float32)
        note = f"the inputs have Gaussian noise of {deviation:g} training deviations, from seed {seed}"
        return replace(self, past=sliding(np.ascontiguousarray(rows.T), self.past.shape[2]), notes=(*self.notes, note))

    def batches(self, size: int) -> list["Windows"]:
        return [self[start : start + size] for start in range(0, len(self), size)]


class _GraphInput:
    """Stands for an array, and makes only the windows that are asked for: all would be a look-back times the series."""

    def __init__(self, windows: Windows) -> None:
        self._windows, self.shape = windows, (len(windows), *windows.inputs(slice(1)).shape[1:], 1)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: tuple[slice, ...]) -> np.ndarray:
        return self._windows.inputs(index[0])[..., None][(slice(None), *index[1:])]


def with_phases(past: np.ndarray, phases: np.ndarray | None) -> np.ndarray:
    """A model with a cycle table takes each window's phase as one more step, after its look-back."""
    if phases is None:
        return past
    return np.concatenate([past, np.broadcast_to(phases[:, None, None], (*past.shape[:2], 1))], -1, dtype=np.float32)


def sliding(values: np.ndarray, length: int) -> np.ndarray:
    """A view of [channels, rows] as [windows, channels, length]."""
    return sliding_window_view(values, length, axis=1).transpose(1, 0, 2)


def local_times(series: Series) -> pd.DatetimeIndex | None:
    """Each row's time, in the zone that `Series.times_after` goes on in."""
    return None if series.times is None else series.zone.local(series.zone.ticks(series.times.astype(TIME)))
