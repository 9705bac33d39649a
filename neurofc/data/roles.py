"""Which columns give the time, and which only count rows or repeat parts of the date."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from neurofc.data import dates, numbers, parts
from neurofc.data.cells import DATE, NUMBER, TIME_NAME, is_time_of_day, is_unread_date, kind
from neurofc.data.dates import Stamps
from neurofc.data.options import NO_TIME, Reading
from neurofc.data.table import Cells, Table, is_text, matched, some
from neurofc.export.errors import require
from neurofc.words import many

_COUNTER_NAME = re.compile(r"t|i|n|id|idx|index|level_0|row|row ?(id|number)|no\.?|nr\.?|#|step|sample|unnamed.*", re.I)
_PERIOD_NAME = re.compile(r"year|yr|jahr|month|monat|week|day|tag|period|.*[ _](date|time|timestamp|at)", re.I)
_DOTTED = re.compile(r"\d\d\.\d\d\.\d\d")  # beside another date, this is a time of day
_FOOTER = 10  # rows
_LEAST_DATE = 1e7  # as a number: 20240131 and Unix times have eight digits or more


@dataclass(frozen=True)
class Time:
    columns: tuple[str, ...] = ()
    stamps: Stamps | None = None
    counter: np.ndarray | None = None  # numbers that order the rows, and are no dates

    @property
    def moments(self) -> np.ndarray | None:
        """What orders the rows."""
        return self.counter if self.stamps is None else self.stamps.instants

    def __getitem__(self, rows: np.ndarray | slice) -> "Time":
        stamps = None if self.stamps is None else self.stamps[rows]
        return Time(self.columns, stamps, None if self.counter is None else self.counter[rows])


def find_time(table: Table, reading: Reading, needed: Sequence[str]) -> Time:
    """Rows at the end that have no time are left out of `table`. Numbers that are `needed` as channels are no time."""
    asked = None
    if reading.time_column is not None:
        asked = matched([reading.time_column], table.columns).get(reading.time_column)
        if asked is None and reading.time_column.lower() == NO_TIME:
            return Time()
        require(asked, f"--time-column: {table.name} has no {reading.time_column!r}, only {some(list(table.columns))}")
    clocks = [name for name, cells in table.columns.items() if _mostly(cells, is_time_of_day)]
    if asked in clocks:
        clocks, asked = [str(asked)], None
    names = [asked] if asked else list(table.columns)
    dated = [name for name in names if _holds_dates(table.columns[name])]
    dated = [name for name in dated if not _mostly(table.columns[name], _DOTTED.fullmatch)] or dated
    # Of several, such as the day of the export and that of the reading, the one that varies most.
    name = max(dated, key=lambda name: len(dated) == 1 or len(pc.unique(table.columns[name])), default=None)
    found = parts.find(table)
    hour_columns, hours = parts.time_of_day(table, clocks, found, name)
    if name:
        time = Time((name,), dates.read(table, name, reading.date_order, hours))
    elif (composed := parts.compose(found)) and asked in (None, *composed[0]):
        time = Time(tuple(composed[0]), Stamps(composed[1]))
    else:
        _require_upright(table)
        channels = matched([*(reading.columns or ()), *needed], names)
        time = _from_numbers(table, names, asked is not None, set(channels.values()))
        if not time.columns:
            _require_no_dates(table)
        elif time.stamps is not None and hours is None:
            hour_columns, hours = parts.time_of_day(table, clocks, found, time.columns[0])
    if time.stamps is None:
        return time
    days = time.stamps.wall[~np.isnat(time.stamps.wall)]
    whole_days = hours is not None and (days == days.astype("datetime64[D]")).all()
    if hours is not None and whole_days and (clocks or not hours.any() or pd.Index(days).has_duplicates):
        time = Time((*time.columns, *hour_columns), replace(time.stamps, wall=time.stamps.wall + hours))
    return _with_closing_midnights(table, _without_footer(table, time))


def is_newest_first(moments: np.ndarray) -> bool:
    return bool((moments[1:] < moments[:-1]).sum() > (moments[1:] > moments[:-1]).sum())


def counts_rows(name: str, values: np.ndarray, first: bool) -> bool:
    """A row index or a numeric clock: unmistakable dates, or a count that is named so, or is first and even."""
    if _unmistakable(values):
        return True
    named = bool(_COUNTER_NAME.fullmatch(name) or TIME_NAME.fullmatch(name))
    if not (named or first) or len(values) < 3:
        return False
    steps = np.diff(values)
    usual = np.median(steps)
    even = np.isclose(steps, usual, rtol=0.02).mean() > 0.9
    if (name.startswith("Unnamed") and first and (values % 1 == 0).all()) or (named and (steps == 1).mean() > 0.9):
        return True  # an index, after rows were sorted or tables joined
    return bool((steps * usual > 0).all() and (named or even))


def _mostly(cells: Cells, test: Callable[[str], object]) -> bool:
    if not is_text(cells):
        return False
    sample = [cell.strip(' "') for cell in cells.slice(0, 7).to_pylist() if cell]
    return 2 * sum(bool(test(cell)) for cell in sample) > len(sample)


def _holds_dates(cells: Cells) -> bool:
    return pa.types.is_timestamp(cells.type) or _mostly(cells, lambda cell: kind(cell) == DATE)


def _require_upright(table: Table) -> None:
    names = list(table.columns)[:50]
    require(
        len(names) < 4 or 2 * sum(kind(name) == DATE for name in names) <= len(names),
        f"{table.name} has a column for each date: transpose it, so that each row is one time, "
        "or give --time-column none to take it as it is",
    )


def _require_no_dates(table: Table) -> None:
    """Without their dates, rows that come newest first would be read backwards."""
    for name, cells in table.columns.items():
        if _mostly(cells, is_unread_date) and len(pc.unique(cells)) > 1:
            remedy = ", a date of unknown form: write dates as 2024-01-31 13:00, or give --time-column none"
            raise table.refuse(name, _first_unread(cells), remedy)


def _from_numbers(table: Table, names: list[str], asked: bool, channels: set[str]) -> Time:
    """Numbers that stand for dates, or else a counter to order the rows by."""
    counter = Time()
    for name in names if len(table.columns) > 1 else []:
        cells, first = table.columns[name], name == next(iter(table.columns))
        timely, period = asked or bool(TIME_NAME.fullmatch(name)), bool(_PERIOD_NAME.fullmatch(name))
        if not (timely or (name not in channels and (first or period or _COUNTER_NAME.fullmatch(name)))):
            continue
        values = numbers.plain(cells)
        if values is None:
            excused = cells.null_count == len(cells) or _mostly(cells, is_time_of_day)
            if asked or (timely and not excused and (first or not _mostly(cells, lambda cell: kind(cell) == NUMBER))):
                remedy = ", which is no date: write dates as 2024-01-31 13:00, or give --time-column none"
                raise table.refuse(name, _first_unread(cells), remedy)
            continue
        steps = np.diff(values)
        one_way = len(values) > 1 and max((steps > 0).mean(), (steps < 0).mean()) > 0.9
        if not (asked or one_way or (timely and 2 * len(np.unique(values)) <= len(values))):  # as in a long table
            continue
        found = dates.of_numbers(values)
        if found and (timely or period or _unmistakable(values)):
            return _taken_as(table, name, *found)
        counts_down = (steps < 0).all() and not name.startswith("Unnamed") and counts_rows(name, values, first)
        if (timely or counts_down) and not counter.columns:
            counter = Time((name,), counter=values)
    for name in names if len(table.columns) > 1 and not asked else []:
        if name in channels or not _could_be_dates(numbers.plain(table.columns[name].slice(0, 16))):
            continue
        values = numbers.plain(table.columns[name])
        if values is not None and _unmistakable(values) and (found := dates.of_numbers(values)):
            return _taken_as(table, name, *found)
    return counter


def _taken_as(table: Table, name: str, stamps: Stamps, form: str) -> Time:
    table.notes.append(f"read the column {name!r} as {form}")
    return Time((name,), stamps)


def _could_be_dates(values: np.ndarray | None) -> bool:
    return values is not None and bool((values > _LEAST_DATE).all())


def _unmistakable(values: np.ndarray) -> bool:
    """Dates that need no name: 20240131, or even Unix times. A meter's total can look like any of the others."""
    if not (values[0] > _LEAST_DATE and _could_be_dates(values)) or len(distinct := np.unique(values)) < 2:
        return False
    form, steps = (dates.of_numbers(distinct) or (None, ""))[1], np.diff(distinct)
    even = distinct[0] > 9e8 and len(steps) > 1 and (steps == np.median(steps)).mean() > 0.8
    return form.startswith("dates") or bool(even and form.startswith("Unix"))


def _first_unread(cells: Cells) -> int:
    held = (str(cell) for cell in cells.slice(0, 100_000).to_pylist())
    return next((at for at, cell in enumerate(held) if kind(cell) != NUMBER), 0)


def _with_closing_midnights(table: Table, time: Time) -> Time:
    """Where days run from 01:00 to 23:00 and then 00:00 under one date, that 00:00 is the day's end."""
    assert time.stamps is not None
    wall = time.stamps.wall
    forward, back = (wall[1:] > wall[:-1]).sum(), (wall[1:] < wall[:-1]).sum()
    if not (forward and back):
        return time
    way = slice(None, None, 1 if forward >= back else -1)
    changes = np.r_[True, wall[way][1:] != wall[way][:-1]]  # a long table repeats each time
    times = wall[way][changes]
    days = times.astype("datetime64[D]")
    midnight, same_day = times == days, days[1:] == days[:-1]
    closing = midnight & np.r_[False, same_day] & np.r_[~same_day, True]
    in_order = (times[1:] > times[:-1]) | closing[1:]
    if closing.sum() <= 0.9 * midnight[1:].sum() or in_order.mean() < 0.9:
        return time
    table.notes.append(f"took 00:00 for the end of {many(int(closing.sum()), 'day')}, where it follows the other times")
    late = closing[np.cumsum(changes) - 1][way]
    return replace(time, stamps=replace(time.stamps, wall=wall + late * np.timedelta64(1, "D")))


def _without_footer(table: Table, time: Time) -> Time:
    assert time.stamps is not None
    unread = np.isnat(time.stamps.wall)
    if not unread.any():
        return time
    first = int(unread.argmax())
    rest = table.columns[time.columns[0]].slice(first, _FOOTER + 1).to_pylist()
    is_footer = first and unread[first:].all() and len(rest) <= _FOOTER
    if not is_footer or any(str(cell).strip()[:1].isdigit() for cell in rest):
        name = time.columns[-1] if len(time.columns) > 1 and kind(str(rest[0])) == DATE else time.columns[0]
        raise table.refuse(name, first, ", which is no time like the others: correct it, or give --time-column none")
    table.notes.append(f"left out {many(len(rest), 'row')} without a time at the end")
    table.keep(~unread)
    return time[:first]
