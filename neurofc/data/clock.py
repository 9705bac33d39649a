"""The rhythm of a series: even steps, opening days and hours, or months. Each kind places rows and counts on."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from neurofc.data.dates import SECOND, TIME
from neurofc.export.errors import InputError, require

DAY = 86400 * SECOND
MONTH = 2629746 * SECOND  # on average

_ONE_MONTH = np.timedelta64(1, "M")
_MONDAY = np.datetime64("1970-01-05", "us")
_ROUND_STEPS = np.array([1, 2, 5, 10, 15, 20, 30, 60, 120, 300, 600, 900, 1200, 1800, 3600, 21600, 86400]) * SECOND
_MONTHS = {"month": 1, "quarter": 3, "year": 12}


@dataclass(frozen=True)
class Even:
    step: np.timedelta64

    def __str__(self) -> str:
        return str(self.step.item())

    def after(self, last: np.ndarray, steps: np.ndarray) -> np.ndarray:
        return last + steps * self.step

    def between(self, ticks: np.ndarray) -> np.ndarray:
        """The steps from each tick to the next, as fractions."""
        return np.diff(ticks) / self.step


@dataclass(frozen=True)
class Months:
    count: int
    day: int | str  # 31 for the month's end, or "first weekday" or "last weekday"

    def __str__(self) -> str:
        return next((f"1 {name}" for name, count in _MONTHS.items() if count == self.count), f"{self.count} months")

    def after(self, last: np.ndarray, steps: np.ndarray) -> np.ndarray:
        month = last.astype("datetime64[M]")
        early = np.rint((last - self.dates(month)) / MONTH).astype(int)  # the 1st can stand for the 31st before it
        return self.dates(month + (early + steps * self.count) * _ONE_MONTH) + (last - last.astype("datetime64[D]"))

    def between(self, ticks: np.ndarray) -> np.ndarray:
        return np.diff(ticks) / (self.count * MONTH)

    def dates(self, months: np.ndarray) -> np.ndarray:
        one_day = np.timedelta64(1, "D")
        first, last = months.astype("datetime64[D]"), (months + _ONE_MONTH).astype("datetime64[D]") - one_day
        if isinstance(self.day, int):
            return np.minimum(first + (self.day - 1) * one_day, last)
        return np.busday_offset(first, 0, "forward") if "first" in self.day else np.busday_offset(last, 0, "backward")


@dataclass(frozen=True)
class HalfMonths:
    first: Months
    second: Months

    def __str__(self) -> str:
        return "half a month"

    def after(self, last: np.ndarray, steps: np.ndarray) -> np.ndarray:
        months, late = np.divmod(self._halves(last) + steps, 2)
        months = months.astype("datetime64[M]")
        return np.where(late, self.second.dates(months), self.first.dates(months)) + (
            last - last.astype("datetime64[D]")
        )

    def between(self, ticks: np.ndarray) -> np.ndarray:
        return np.diff(self._halves(ticks))

    def _halves(self, ticks: np.ndarray) -> np.ndarray:
        months = ticks.astype("datetime64[M]")
        return 2 * months.astype(int) + (ticks >= self.second.dates(months))


@dataclass(frozen=True, eq=False)
class Open:
    """Even steps on some days of the week, or in some hours of the day. A missing working day is a holiday."""

    step: np.timedelta64
    weekdays: np.ndarray  # seven flags, from Monday
    hours: np.ndarray  # the times of day, in order

    def __str__(self) -> str:
        within = "" if len(self.hours) * self.step == DAY else " in opening hours"
        return f"{self.step.item()}{within}{'' if self.weekdays.all() else ' on working days'}".replace(", 0:00:00", "")

    def after(self, last: np.ndarray, steps: np.ndarray) -> np.ndarray:
        day = last.astype("datetime64[D]")
        days, slots = np.divmod(self.slot(last - day) + steps, len(self.hours))
        return np.where(days, np.busday_offset(day, days, "backward", self.weekdays), day) + self.hours[slots]

    def between(self, ticks: np.ndarray) -> np.ndarray:
        day = ticks.astype("datetime64[D]")
        days = np.diff(day).astype(int)
        return (days if self.weekdays.all() else np.sign(days)) * len(self.hours) + np.diff(self.slot(ticks - day))

    def slot(self, since: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.hours, since + self.step // 2, "right") - 1


Clock = Even | Months | HalfMonths | Open


def asked(step: str) -> Even | Months:
    if months := re.fullmatch(r"([1-9]\d{0,2})? ?(month|quarter|year)s?", step.lower()):
        return Months(int(months[1] or 1) * _MONTHS[months[2]], 1)
    problem = f"--step must be a length such as 15min, 1h, 1d, 1w, month, quarter or year, or rows; not {step!r}"
    length = re.fullmatch(r"(\d{1,5}(?:\.\d+)?)? ?(ms|s|sec|second|min|minute|h|hour|d|day|w|week)s?", step.lower())
    if not length:
        raise InputError(problem)
    seconds = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}[length[2][0]] if length[2] != "ms" else 0.001
    microseconds = round(float(length[1] or 1) * seconds * 1e6)
    require(microseconds, problem)
    return Even(np.timedelta64(microseconds, "us"))


def floor(clock: Even | Months, ticks: np.ndarray) -> np.ndarray:
    """The start of each tick's step. Weeks start on Monday."""
    if isinstance(clock, Even):
        return ticks - (ticks - _MONDAY) % clock.step
    months = ticks.astype("datetime64[M]")
    return (months - months.astype(int) % clock.count * _ONE_MONTH).astype(TIME)


def usual(ticks: np.ndarray) -> Clock | None:
    """From ticks in order. None if they are all the same."""
    steps = np.diff(ticks)
    steps = np.sort(steps[steps > 0 * SECOND])
    if not len(steps):
        return None
    step = steps[(len(steps) - 1) // 2]
    count = round(step / MONTH)
    if count and abs(step / MONTH - count) < 0.14:
        days = ticks.astype("datetime64[D]")
        months = days.astype("datetime64[M]")
        commonest = int(np.bincount((days - months).astype(int)).argmax()) + 1
        anchors: list[int | str] = [31, commonest, "last weekday", "first weekday"]
        hits = {clock: (clock.dates(months) == days).mean() for clock in (Months(count, day) for day in anchors)}
        best = max(hits, key=hits.__getitem__)
        if hits[best] == 1 or (steps % step).any():  # four weeks are no month
            return best
    if 13 * DAY <= step <= 17 * DAY and (steps % step).any():
        index = pd.DatetimeIndex(ticks)
        if len(twice := np.unique(np.where(index.is_month_end, 31, index.day)).tolist()) == 2:
            return HalfMonths(Months(1, twice[0]), Months(1, twice[1]))
    near = _ROUND_STEPS[np.abs(_ROUND_STEPS / step - 1) < 0.05]
    return Even(near[0] if len(near) and (steps == step).mean() < 0.5 else step)


def snapped(clock: Clock, ticks: np.ndarray) -> np.ndarray:
    """Ticks that wobble about a grid, moved onto it. Those that drift are left as they are."""
    if isinstance(clock, Even) and (rests := (ticks - _MONDAY) % clock.step).any():
        phases, counts = np.unique(rests, return_counts=True)
        phase = phases[counts.argmax()] if 2 * counts.max() > len(ticks) else 0 * SECOND
        wobble = (rests - phase + clock.step // 2) % clock.step - clock.step // 2
        if (np.abs(wobble / clock.step) > 0.25).mean() <= 0.05:
            return ticks - wobble
    return ticks


def with_closures(clock: Clock, ticks: np.ndarray) -> Clock:
    """Weekdays and times of day that hardly ever occur are closed, not missing."""
    if not isinstance(clock, Even) or clock.step > DAY or DAY % clock.step or clock.step < SECOND:
        return clock
    day = ticks.astype("datetime64[D]")
    days, hours = pd.unique(day).astype("datetime64[D]"), np.sort(pd.unique(ticks - day))
    if ((hours - hours[0]) % clock.step).any():
        return clock
    weekday = (days.astype(int) + 3) % 7
    seen = np.bincount(weekday, minlength=7)
    due = (int((days[-1] - days[0]).astype(int)) + 7 - (np.arange(7) - weekday[0]) % 7) // 7
    weekend = not seen[5:].any() and due[5:].min() >= (1 if clock.step == DAY else 2) and len(days) * 2 > due.sum()
    closed = ((seen <= 0.1 * seen.max()) & (seen.max() >= 3) & (due >= 3)) | (weekend & (np.arange(7) >= 5))
    weekdays = ~closed
    if closed.any() and len(days) > 120:  # a market that has given up its Saturdays
        weekdays &= np.bincount(weekday[-60:], minlength=7) > 0
    if len(days) >= 3 and len(hours) * clock.step < DAY and len(ticks) >= 0.7 * len(days) * len(hours):
        return Open(clock.step, weekdays | ~weekdays.any(), hours)
    if closed.any() and weekdays.any():
        return Open(clock.step, weekdays, hours[0] % clock.step + np.arange(DAY // clock.step) * clock.step)
    return clock


def kept(earlier: Clock | None, own: Clock, ticks: np.ndarray) -> Clock:
    """The `earlier` calendar, if every tick is on it and it needs no more holes or closed days than their `own`."""
    days = ticks.astype("datetime64[D]")
    if isinstance(earlier, Months) and isinstance(own, Months):
        fits = earlier.count == own.count and (earlier.dates(days.astype("datetime64[M]")) == days).all()
    elif isinstance(earlier, Open) and isinstance(own, Even | Open) and earlier.step == own.step:
        fits = (
            np.is_busday(days, earlier.weekdays).all()
            and np.isin(ticks - days, earlier.hours).all()
            and (isinstance(own, Even) or (own.weekdays >= earlier.weekdays).all())
            and earlier.between(ticks).sum() <= own.between(ticks).sum()
        )
    else:
        return own
    return earlier if fits else own
