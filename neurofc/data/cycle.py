"""The day, week or year that a series repeats, found from its training rows, and each row's place in it."""

import datetime
import operator
from dataclasses import dataclass, replace
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

from neurofc.data import clock as clocks
from neurofc.data.clock import DAY, Clock, Even, Months, Open
from neurofc.data.dates import SECOND, TIME
from neurofc.data.habits import Habits, habits_of
from neurofc.data.series import Series
from neurofc.data.windows import local_times
from neurofc.data.zones import Zone
from neurofc.export.errors import InputError, require

LONGEST = 100_000  # rows
FEWEST_CYCLES = 4  # in the training rows
WORTH = 0.03  # the share of the error that a cycle must remove, against none or a shorter one
JUMPS = 0.1  # the share of rows that may be out of step
GROUPS = 8
SEARCHED_CHANNELS = 32  # evenly spaced

_MICROSECOND = np.timedelta64(1, "us")


@dataclass(frozen=True)
class Cycle:
    """A row's phase is the count of steps from a fixed date to its time, modulo `period`."""

    period: int
    step_us: int = 0  # unless the task's habits hold a calendar of months or of opening hours
    shift_us: int = 0  # by which the training rows followed the round times
    zone: str | int | None = None  # of the training file: a name, or seconds east of UTC
    stated: bool = False  # that file gave offsets; without them, its zone only stands for when its clocks change
    steady: bool = False  # it follows the sun, and not the clocks when they change

    @classmethod
    def find(cls, series: Series, values: np.ndarray, period: int = 0) -> "Cycle | None":
        """From the training rows [channels, rows], NaN where not observed. A `period` that is given is taken."""
        clock = None if series.times is None else series.clock or clocks.usual(series.times.astype(TIME))
        calendar = Habits.from_dict(habits_of(series)).clock
        plain = cls(1, zone=_zone_of(series), stated=series.zone.stated)
        if isinstance(clock, Even):
            step, first = int(clock.step // _MICROSECOND), plain._times(series)[0]
            plain = replace(plain, step_us=step, shift_us=int(first.astype(np.int64)) % step)
        if not ((calendar or plain.step_us) and plain._follows(plain._counts(series, calendar))):
            require(not period, f"{series.name} has no evenly spaced times to give a period its phase: leave it out")
            return None
        rows = values.shape[1]
        needed = FEWEST_CYCLES * period
        require(needed <= rows, f"a period of {period:,} needs {needed:,} training rows, and there are {rows:,}")
        periods = [period] if period else [p for p in _periods(calendar or clock) if FEWEST_CYCLES * p <= rows]
        either_clock = (False, True) if isinstance(plain.zone, str) and not calendar else (False,)
        values = values[:: -(-len(values) // SEARCHED_CHANNELS)]
        best = None
        for length in periods:
            swings = _swings(values, length)
            rivals = [replace(plain, period=length, steady=steady) for steady in either_clock]
            counts = {cycle: cycle._counts(series, calendar)[:rows] for cycle in (*rivals, best or plain)}
            errors = {cycle: _held_out_error(swings, count % cycle.period) for cycle, count in counts.items()}
            winner = min(rivals, key=errors.__getitem__)
            if period or errors[winner] < (1 - WORTH) * errors[best or plain]:
                best = winner
        return best

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Cycle":
        """Raises `ValueError` or `TypeError` for fields that `find` cannot have given."""
        cycle = cls(**fields)
        period, step, shift = map(operator.index, (cycle.period, cycle.step_us, cycle.shift_us))
        try:
            cycle._rules()
        except (KeyError, OSError, ImportError) as error:
            raise ValueError("not a zone") from error
        if not (1 <= period <= LONGEST and 0 <= shift <= step < 1 << 62):
            raise ValueError("not a cycle")
        return cycle

    def phases_after(self, series: Series, calendar: Open | Months | None) -> np.ndarray:
        """For each row, the phase of the step that follows it."""
        remedy = "or train with --set cycle=false"
        if series.times is None:
            raise InputError(f"{series.name} has no times, which this model's cycle table needs: add them, {remedy}")
        require(calendar or self.step_us, "the model is damaged: its cycle has no step; train it again")
        counts = self._counts(series, calendar)
        require(
            self._follows(counts),
            f"{series.name} has steps of {series.describe()['step']}, and this model's cycle table is for steps of "
            f"{calendar or Even(self.step_us * _MICROSECOND)}: resample it with --step, {remedy}",
        )
        require(
            self._keeps(series, calendar),
            f"{series.name} has its rows on other days or hours than the training file, whose calendar this model's "
            f"cycle table follows: give rows on that calendar, {remedy}",
        )
        return ((counts + 1) % self.period).astype(np.int32)

    def cautions(self, series: Series) -> tuple[str, ...]:
        unsure = "only one of this file and the training file gives UTC offsets, so both are taken to be on one clock"
        between = "the times lie between those of the training file, and each takes the phase of the nearest"
        return (unsure,) * (series.zone.stated != self.stated) + (between,) * self._lies_between(series)

    def _lies_between(self, series: Series) -> bool:
        if series.times is None or not self.step_us:
            return False
        times, half, day = self._times(series).astype(np.int64), self.step_us // 2, DAY // _MICROSECOND
        late = (times - self.shift_us + half) % self.step_us - half
        on_another_date = (self.step_us >= day) & (times // day != (times - late) // day)
        return bool(((np.abs(late) >= half / 2) | on_another_date).all())

    def _keeps(self, series: Series, calendar: Open | Months | None) -> bool:
        """Whether its days and weeks have the training file's rows. The end of a month could stand for either month."""
        if isinstance(series.clock, Open):
            return isinstance(calendar, Open) and _periods(series.clock) == _periods(calendar)
        if calendar is None:
            return True
        times = self._times(series)
        if isinstance(calendar, Open):
            return bool(np.is_busday(times.astype("datetime64[D]"), calendar.weekdays).mean() >= 1 - JUMPS)
        return not _months_early(times, calendar).all()

    def _follows(self, counts: np.ndarray) -> bool:
        """Whether rows go through it a step at a time, but for holidays and changes of the clocks."""
        jumps = int(np.count_nonzero(np.diff(counts) != 1))
        return jumps <= JUMPS * len(counts) or (jumps <= 2 and len(counts) > 2 * jumps + 1)

    def _rules(self) -> datetime.tzinfo | None:
        if isinstance(self.zone, str):
            return ZoneInfo(self.zone)
        return None if self.zone is None else datetime.timezone(datetime.timedelta(seconds=self.zone))

    def _times(self, series: Series) -> np.ndarray:
        """On the training file's clock. Unless both files give offsets, times are taken to be on it already."""
        local, rules = pd.DatetimeIndex(local_times(series)), self._rules()
        local = local if self.stated else local.tz_localize(None)
        if self.steady:
            local = Zone(rules, stated=True).local(local.to_numpy(TIME)) if local.tz is None else local
            return local.tz_convert(None).to_numpy(TIME)
        return (local.tz_convert(rules) if local.tz and rules else local).tz_localize(None).to_numpy(TIME)

    def _counts(self, series: Series, calendar: Open | Months | None) -> np.ndarray:
        times = self._times(series)
        if isinstance(calendar, Months):
            return (times.astype("datetime64[M]").astype(np.int64) + _months_early(times, calendar)) // calendar.count
        if isinstance(calendar, Open):
            days = times.astype("datetime64[D]")
            open_days = np.busday_count(np.datetime64(0, "D"), days, calendar.weekdays)
            return open_days * len(calendar.hours) + calendar.slot(times - days)
        return (times.astype(np.int64) - self.shift_us + self.step_us // 2) // self.step_us


def table_of(values: np.ndarray, phases: np.ndarray, period: int) -> np.ndarray:
    """[channels, period]: the mean swing at each phase, with each harmonic shrunk by its share of noise.

    The noise is how the harmonic varies between interleaved groups of cycles, so a channel with no cycle gets little.
    """
    swings, groups = _swings(values, period), min(GROUPS, len(phases) // period)
    group = np.arange(len(phases)) // period % groups
    spectra = np.fft.rfft([_phase_means(swings[:, group == g], phases[group == g], period) for g in range(groups)])
    mean, noise = spectra.mean(axis=0), spectra.var(axis=0, ddof=1) / groups
    return np.fft.irfft(mean * (1 - noise / (np.abs(mean) ** 2 + 1e-30)).clip(min=0), period)


def _swings(values: np.ndarray, period: int) -> np.ndarray:
    """[channels, rows] less their mean over the period around each."""
    return values - pd.DataFrame(values.T).rolling(period, center=True, min_periods=1).mean().to_numpy().T


def _phase_means(values: np.ndarray, phases: np.ndarray, period: int) -> np.ndarray:
    """[channels, period] of [channels, rows]. NaN is left out, and a phase with no value gets 0."""
    return pd.DataFrame(values.T).groupby(phases).mean().reindex(range(period)).fillna(0).to_numpy().T


def _held_out_error(swings: np.ndarray, phases: np.ndarray) -> float:
    """The share of each channel's swings that is left when every quarter is told by the other three, on average."""
    quarter, left = np.arange(len(phases)) * 4 // len(phases), np.zeros(len(swings))
    for held in (quarter == index for index in range(4)):
        table = _phase_means(swings[:, ~held], phases[~held], phases.max() + 1)
        left += np.nansum((swings[:, held] - table[:, phases[held]]) ** 2, axis=1)
    return float(np.mean((left + 1e-9) / (np.nansum(swings**2, axis=1) + 1e-9)))


def _periods(clock: Clock | None) -> list[int]:
    """The rows of a day and of a week, or of a year of months, where those are whole."""
    lengths: list[Any] = []
    if isinstance(clock, Open):
        lengths = [len(clock.hours), len(clock.hours) * clock.weekdays.sum()]
    elif isinstance(clock, Even):
        lengths = [DAY / clock.step, 7 * DAY / clock.step]
    elif isinstance(clock, Months):
        lengths = [12 / clock.count]
    return [int(length) for length in lengths if length % 1 == 0 and 1 < length <= LONGEST]


def _months_early(times: np.ndarray, calendar: Months) -> np.ndarray:
    """From each time's own month to that of the nearest of the calendar's dates."""
    return np.rint((times - calendar.dates(times.astype("datetime64[M]"))) / clocks.MONTH).astype(np.int64)


def _zone_of(series: Series) -> str | int | None:
    rules = series.zone.rules
    if rules is None or (not isinstance(rules, datetime.timezone) and str(rules) in available_timezones()):
        return None if rules is None else str(rules)
    return int(pd.DatetimeIndex(local_times(series))[0].utcoffset() // SECOND)
