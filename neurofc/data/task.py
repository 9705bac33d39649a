"""What a model was trained to do, and the windows that this cuts from a series."""

import operator
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

import numpy as np

from neurofc.data import landmarks
from neurofc.data.cycle import Cycle
from neurofc.data.habits import Habits, habits_of
from neurofc.data.landmarks import Landmarks
from neurofc.data.options import Reading
from neurofc.data.read import Data, read_for
from neurofc.data.scaling import fit_scales, hold_spikes
from neurofc.data.series import Series, Split
from neurofc.data.shares import Asked, Shares, protocol_split, split_for
from neurofc.data.windows import Windows, local_times, sliding
from neurofc.export.errors import InputError, require
from neurofc.export.files import digest

ENOUGH_LANDMARKS = 8  # where a file should hold this many and holds none, it is another series


@dataclass(frozen=True)
class Task:
    columns: tuple[str, ...]
    lookback: int
    horizon: int
    mean: tuple[float, ...]  # with `deviation`, each column's scale, from the training rows' observed values
    deviation: tuple[float, ...]
    split: Split
    fingerprint: str  # of the whole series
    landmarks: Landmarks  # of its training and validation rows
    period: tuple[str, ...] = ()  # the first and last time of those rows
    predict: tuple[str, ...] = ()  # the targets, unless all columns are
    unused: tuple[str, ...] = ()  # covariates that the model cannot use
    shares: Shares = ()  # by which other files split, where the user chose the split
    usual: tuple[float, ...] = ()  # the width of each column's range, which spikes are measured against
    step_s: float = 0  # the usual time between rows; 0 without times
    reading: dict[str, Any] = field(default_factory=dict)  # the options that the series was read with
    habits: dict[str, Any] = field(default_factory=dict)  # what its file showed besides: see `Habits`
    cycle: Cycle | None = None  # for a model with a cycle table

    @classmethod
    def fit(
        cls,
        series: Series,
        lookback: int,
        horizon: int,
        predict: Sequence[str] = (),
        split: Asked | None = None,
        covariates: bool = True,
        scaling: str = "channel",
    ) -> "Task":
        """Without `covariates`, the columns that are not predicted are left out."""
        rows, chosen = split_for(series, lookback, horizon, split)
        unused = () if covariates or not predict else tuple(name for name in series.columns if name not in predict)
        columns = tuple(predict) if unused else series.columns
        (values, observed), seen = _select(series, columns, unused), rows.train + rows.validation
        train = zip(columns, values[: rows.train].T, observed[: rows.train].T, strict=True)
        scales = fit_scales(series, ((name, x[kept]) for name, x, kept in train), lookback, scaling)
        mean, deviation, usual = zip(*scales, strict=True)
        period = () if series.times is None else tuple(map(str, series.times[[0, seen - 1]]))
        targets = tuple(predict) if 0 < len(predict) < len(columns) else ()
        task = cls(columns, lookback, horizon, mean, deviation, rows, "", (), period, targets, unused, chosen, usual)
        marks = landmarks.choose(task._comparable(series)[:seen], observed[:seen], task.targets)
        reading = {key: list(x) if isinstance(x, tuple) else x for key, x in series.reading.chosen().items()}
        task = replace(task, step_s=series.step_s, reading=reading, habits=habits_of(series))
        return replace(task, fingerprint=task._fingerprint(series), landmarks=marks)

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Task":
        """Raises `ValueError` or `TypeError` for fields that `fit` cannot have given."""
        kinds: dict[str, Any] = {"mean": float, "deviation": float, "usual": float, "shares": operator.index}
        kinds |= {"columns": str, "predict": str, "unused": str, "period": lambda time: str(np.datetime64(time))}
        kinds["landmarks"] = lambda mark: tuple(map(operator.index, mark))
        sequences: dict[str, Any] = {key: tuple(map(kind, fields[key])) for key, kind in kinds.items() if key in fields}
        cycle = Cycle.from_dict(fields["cycle"]) if fields.get("cycle") else None
        task = cls(**{**fields, **sequences, "split": Split(*fields["split"]), "cycle": cycle})
        count, sizes = len(task.columns), (task.lookback, task.horizon, *task.split, *task.shares)
        if not (
            all(1 <= operator.index(size) < 1 << 62 for size in sizes)
            and len(set(task.columns)) == len(task.mean) == len(task.deviation) == count > 0
            and (len(task.usual), len(task.shares), len(task.period))
            == (count * bool(task.usual), 3 * bool(task.shares), 2 * bool(task.period))
            and np.isfinite([task.mean, task.deviation]).all()
            and min(task.deviation) > 0
            and set(task.predict) <= set(task.columns)
            and all(len(mark) == 2 or (len(mark) == 3 and 0 <= mark[2] < count) for mark in task.landmarks)
            and isinstance(task.reading, dict)
            and isinstance(task.habits, dict)
            and Habits.from_dict(task.habits)
            and 0 <= task.step_s < 1e12
        ):
            raise ValueError("not a task")
        return task

    @property
    def targets(self) -> list[int]:
        """The channels that are forecast."""
        channel = {name: index for index, name in enumerate(self.columns)}
        return [channel[name] for name in self.predict or self.columns]

    def read(self, data: Data, **options: Any) -> Series:
        """The model's columns of another file, read as the training file was where a choice is left."""
        how = Reading.from_dict(options), Reading.from_dict(self.reading), Habits.from_dict(self.habits)
        series = read_for(data, *how, self.columns)
        with suppress(InputError):  # in the training file, the unused columns had a say in which rows were kept
            if self.unused and series is not data and not self.trained_on(series):
                whole = read_for(data, *how, self.columns + self.unused)
                return replace(whole, uncut=series) if self.trained_on(whole) else series
        return series

    def select(self, series: Series) -> tuple[np.ndarray, np.ndarray]:
        """The model's columns, and where they were observed: both [rows, channels]."""
        return _select(series, self.columns, self.unused)

    def trained_on(self, series: Series) -> bool:
        return self._fingerprint(series) == self.fingerprint

    def cautions(self, series: Series) -> tuple[str, ...]:
        steps = self.step_s, series.step_s
        if not 0 < 1.2 * min(steps) < max(steps):
            return self.cycle.cautions(series) if self.cycle else ()
        ours, theirs = (timedelta(seconds=step) for step in steps)
        return (f"the model was trained on steps of {ours}, and these are of {theirs}: see --step",)

    def rows(self, series: Series, part: str) -> range:
        """Another file splits as the model's own did, less the rows that the model has already been fitted to."""
        return self._rows(series, part)[0]

    def scaled(self, series: Series, keep_spikes: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The model's columns, standardised, and where a spike was replaced: both [channels, rows]."""
        values, observed = self.select(series)
        scaled, held = np.empty(values.shape[::-1], np.float32), np.zeros(values.shape[::-1], bool)
        for channel, (mean, deviation) in enumerate(zip(self.mean, self.deviation, strict=True)):
            column = values[:, channel] - mean
            if self.usual and not keep_spikes:
                held[channel] = hold_spikes(
                    column, observed[:, channel].copy(), 0.0, self.usual[channel], self.lookback
                )
            require(
                np.abs(column).max() < 1e15 * deviation,
                f"{series.name} has values 1e15 times beyond the training rows' spread",
            )
            scaled[channel] = column / deviation
        return scaled, held

    def scored(self, series: Series) -> np.ndarray:
        """The targets' observed values: [channels, rows]."""
        scored = np.zeros((len(self.columns), len(series)), bool)
        scored[self.targets] = self.select(series)[1].T[self.targets]
        return scored

    def training_rows(self, series: Series) -> np.ndarray:
        """Scaled, [channels, rows], with NaN for filled values."""
        rows = slice(self.split.train)
        return np.where(self.select(series)[1][rows].T, self.scaled(series)[0][:, rows], np.float32("nan"))

    def phases(self, series: Series, first_rows: range) -> np.ndarray | None:
        """Of the forecasts that begin at these rows, each from the time of the row before it."""
        calendar, before = Habits.from_dict(self.habits).clock, slice(first_rows.start - 1, first_rows.stop - 1)
        return self.cycle.phases_after(series, calendar)[before] if self.cycle else None

    def in_units(self, forecast: np.ndarray) -> np.ndarray:
        """Undo the scaling of [..., channels, horizon], and keep the targets."""
        return (forecast * np.array(self.deviation)[:, None] + np.array(self.mean)[:, None])[..., self.targets, :]

    def windows(self, series: Series, part: str) -> Windows:
        """Every window that forecasts rows of `part` only. Its look-back may reach into the part before."""
        rows, notes = self._rows(series, part)
        notes += self.cautions(series)
        first_rows = range(max(rows.start, self.lookback), rows.stop - self.horizon + 1)
        require(
            first_rows,
            f"{series.name} is too short: its {part} part has {len(rows):,} of its {len(series):,} rows, "
            f"and one window needs {self.horizon:,} after a look-back of {self.lookback:,}",
        )
        scored = self.scored(series)
        useful = first_rows.start + np.flatnonzero(scored[:, first_rows.start : rows.stop].any(axis=0))
        require(len(useful), f"{series.name} has only gaps to predict in its {part} part: choose another split")
        first = max(first_rows.start, int(useful[0]) - self.horizon + 1)
        stop = min(rows.stop, int(useful[-1]) + self.horizon)
        past, held = self.scaled(series, keep_spikes=bool(series.known))  # a benchmark is taken as its papers take it
        truth = self.scaled(series, keep_spikes=True)[0] if held.any() else past
        if filled := np.count_nonzero(~scored[self.targets, first:stop]):
            notes += (f"filled values in the {part} part, which are not scored: {filled:,}",)
        if count := np.count_nonzero(held[:, first - self.lookback : stop - self.horizon]):
            notes += (f"spikes kept out of the model's input in the {part} part: {count:,}",)
        future = truth[:, first:stop] if scored.all() else np.where(scored, truth, np.float32("nan"))[:, first:stop]
        return Windows(
            sliding(past[:, first - self.lookback : stop - self.horizon], self.lookback),
            sliding(future, self.horizon),
            range(first, stop - self.horizon + 1),
            local_times(series),
            notes,
            self.phases(series, range(first, stop - self.horizon + 1)),
        )

    def _rows(self, series: Series, part: str) -> tuple[range, tuple[str, ...]]:
        if self.trained_on(series):
            return self.split.rows(part), ()
        rows = (Split.divide(len(series), self.shares) if self.shares else protocol_split(series)).rows(part)
        if part == "train" or len(rows) < self.horizon:
            return rows, ()
        seen, same_times = self._seen(series)
        if not seen and same_times > rows.start:
            return rows, ("the model was trained on this period, but on other values: is this an edited copy?",)
        used, verb = (seen, "trained or selected") if part == "test" else (seen - self.split.validation, "trained")
        if used <= rows.start:
            return rows, ()
        require(
            rows.stop - used >= self.horizon,
            f"{series.name} has no {part} window: the model was {verb} on its rows up to "
            f"{min(used, len(series)):,}; its {part} part needs {self.horizon:,} rows beyond row {used:,}",
        )
        return range(used, rows.stop), (
            f"rows {rows.start + 1:,} to {used:,} are left out: the model was {verb} on them",
        )

    def _seen(self, series: Series) -> tuple[int, int]:
        """Up to which row of another file the model has seen, and up to which the two share a period; 0 for none."""
        count = self.split.train + self.split.validation
        start = landmarks.offset(self.landmarks, self._comparable(series))
        first = last = 0
        if self.period and series.times is not None:
            first = int((series.times < np.datetime64(self.period[0])).sum())
            last = int((series.times <= np.datetime64(self.period[1])).sum())
        same_times = last if first < last else 0
        if start is not None:
            return max(start + count, same_times), same_times
        expected = landmarks.expected(self.landmarks, self.select(series)[1][first:last], count)
        return same_times if expected < ENOUGH_LANDMARKS else 0, same_times

    def _comparable(self, series: Series) -> np.ndarray:
        """Float32 forgives a file's last digits. It would also lose all changes on a high level, so that goes first."""
        values, mean = self.select(series)[0], np.array(self.mean)
        level = np.where(np.abs(mean) > 1e4 * np.array(self.deviation), mean, 0)
        return (values - level if level.any() else values).astype(np.float32)

    def _fingerprint(self, series: Series) -> str:
        observed = self.select(series)[1]
        return digest({"values": self._comparable(series)} | ({} if observed.all() else {"observed": observed}))


def _select(series: Series, columns: tuple[str, ...], unused: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
    with_them = columns + unused if set(unused) <= set(series.columns) else columns  # unnamed ones must be as many
    which = slice(None) if columns == series.columns else series.position(with_them)[: len(columns)]
    values = series.values[:, which]
    return values, np.broadcast_to(True, values.shape) if series.observed is None else series.observed[:, which]
