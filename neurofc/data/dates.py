"""Cells as timestamps. pandas reads the dates; this settles which way round they are."""

import datetime
import warnings
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from neurofc.data.cells import PADDING, WEEKDAY, where
from neurofc.data.table import Cells, Table, is_text

TIME = "datetime64[us]"
SECOND = np.timedelta64(1_000_000, "us")

_ORDERS = {"dmy": ("%d %m %Y", "%d %m %y"), "mdy": ("%m %d %Y", "%m %d %y"), "ymd": ("%y %m %d",)}
_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_PLAIN = "%Y %m %d", "%Y %m", "%m %Y", "%YM%m", "%d %b %Y", "%d %b %y", "%b %y"
_STAMP = (
    r"(?i)^(?P<date>.*?)(?:^|[T_, ]+)(?P<hour>\d\d?)"
    r"(?::(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?|$|\b ?(?P<bare>[ap])m)"
    r" ?(?:(?P<half>[ap])\.?m\b\.?)? ?(?P<zone>[a-z]{1,4})? ?(?:(?P<hours>[-+]\d\d):?(?P<minutes>\d\d)?)?"
    r"(?P<year> \d{4}$)?(?: ?- .*| ?\(.*)?$"
)
_COLONS = {
    r"^(\d{8})[T ](\d\d)(\d\d)(\d\d)": r"\1T\2:\3:\4",
    r"^(\d{8}) (\d\d)(\d\d)": r"\1T\2:\3",
    r"(\d\d) +(\d\d?)\.(\d\d)\.(\d\d)\b": r"\1 \2:\3:\4",
    r"(\d\d) +(\d\d?)\.(\d\d)\b": r"\1 \2:\3",
}
_FIRST_YEAR = 1940  # of the century that two-digit years are centred in
_HAS_CLOCK = r"(?i)\d:\d\d|\dT\d\d$|\d ?[ap]m$"
_NUMBER_FORMATS = {4: "%Y", 6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


@dataclass(frozen=True)
class Stamps:
    wall: np.ndarray  # as written, with NaT where unreadable
    offset: np.ndarray | None = None  # from UTC, where the file gives it
    zone: datetime.tzinfo | None = None  # where the file names it

    def __getitem__(self, rows: np.ndarray | slice) -> "Stamps":
        return Stamps(self.wall[rows], None if self.offset is None else self.offset[rows], self.zone)

    @property
    def instants(self) -> np.ndarray:
        return self.wall if self.offset is None else self.wall - self.offset


def read(table: Table, name: str, order: str | None, hours: np.ndarray | None) -> Stamps:
    """`hours`, the times of day from another column, only help to tell the order."""
    cells = table.columns[name]
    if not is_text(cells):
        index = pd.DatetimeIndex(cells.to_pandas())
        wall = index.tz_localize(None).to_numpy(TIME)
        return Stamps(wall, wall - index.tz_convert(None).to_numpy(TIME), index.tz) if index.tz else Stamps(wall)
    cells = pc.utf8_trim(cells.fill_null(""), PADDING)
    with suppress(pa.ArrowInvalid):
        cells.slice(0, 16).cast(pa.timestamp("us"))  # a failing cast is slow, so try a few
        return Stamps(cells.cast(pa.timestamp("us")).to_numpy(zero_copy_only=False))
    for pattern, with_colons in _COLONS.items():
        cells = pc.replace_substring_regex(cells, pattern, with_colons)
    days, clock, offset = _split(cells)
    wall = _days(table, name, days, order, clock if hours is None else hours) + clock
    if offset is None:
        return Stamps(wall)
    return Stamps(np.where(np.isnat(offset), np.datetime64("NaT", "us"), wall), offset)


def time_of_day(cells: Cells) -> np.ndarray:
    """Since midnight. Of `00:00-00:15`, the start."""
    start = pc.replace_substring_regex(pc.utf8_trim_whitespace(cells.fill_null("")), r" ?-.*", "")
    rest, clock, _ = _split(start)
    return np.where(where(pc.and_(pc.equal(rest, ""), pc.not_equal(start, ""))), clock, np.timedelta64("NaT", "us"))


def of_numbers(values: np.ndarray) -> tuple[Stamps, str] | None:
    """Numbers such as 20240131, Unix times or a spreadsheet's serial days, and what they were taken for."""
    low, high = values.min(), values.max()
    form = _NUMBER_FORMATS.get(len(str(int(low))))
    if form and (values % 1 == 0).all() and str(int(low)) >= "1600" and str(int(high)) < "2200":
        wall = _parse(pd.Series(values.astype(np.int64)).astype(str), form)
        if not np.isnat(wall).any() and len(str(int(high))) == len(str(int(low))):
            return Stamps(wall), "years" if form == "%Y" else "dates without separators"
    for unit, scale in (("seconds", 1), ("milliseconds", 1e3), ("microseconds", 1e6), ("nanoseconds", 1e9)):
        if low / scale > 3e8 and high / scale < 5e9:
            wall = np.rint(values * (1e6 / scale)).astype(np.int64).astype(TIME)
            return Stamps(wall, np.zeros(len(wall), SECOND.dtype)), f"Unix {unit}"
    if low > 20_000 and high < 60_000:
        steps = np.diff(np.unique(values))
        nearest = 60 if len(steps) and np.median(steps) > 1 / 400 else 1  # seconds: a serial has few decimals
        wall = np.datetime64("1899-12-30", "us") + np.rint(values * 86400 / nearest).astype(np.int64) * nearest * SECOND
        return Stamps(wall), "a spreadsheet's serial days"
    return None


def _split(cells: Cells) -> tuple[Cells, np.ndarray, np.ndarray | None]:
    """The date's text, the time since midnight, and the offset from UTC if most rows have one."""
    timed = pc.if_else(pc.match_substring_regex(cells, _HAS_CLOCK), cells, None)
    parts = pc.extract_regex(timed, _STAMP)

    def part(name: str) -> Cells:
        return pc.utf8_lower(pc.struct_field(parts, name).fill_null(""))

    def number(name: str) -> np.ndarray:
        digits = pc.replace_substring(part(name), ",", ".")
        return np.array(pc.if_else(pc.equal(digits, ""), "0", digits).cast(pa.float64()))

    hour, minute, second = number("hour"), number("minute"), number("second")
    morning, afternoon = (where(pc.or_(pc.equal(part("half"), m), pc.equal(part("bare"), m))) for m in "ap")
    hour = np.where(morning | afternoon, hour % 12 + 12 * afternoon, hour)
    clock = np.rint((hour * 3600 + minute * 60 + second) * 1e6).astype(np.int64).astype(SECOND.dtype)
    clock[(hour > 24) | (minute > 59) | (second >= 61)] = np.timedelta64("NaT", "us")
    joined = pc.binary_join_element_wise(part("date"), part("year"), pa.scalar("", cells.type))
    days = pc.if_else(parts.is_valid(), joined, cells)
    stated = where(pc.or_(pc.not_equal(part("hours"), ""), pc.match_substring_regex(part("zone"), "^(z|utc|gmt)$")))
    hours = number("hours")
    offset = (hours * 3600 + np.copysign(number("minutes"), hours) * 60).astype(np.int64) * SECOND
    if not stated.any() or (not stated.all() and not offset.any()):  # GMT in winter and BST in summer is local time
        return days, clock, None
    return days, clock, np.where(stated, offset, np.timedelta64("NaT", "us"))


def _days(table: Table, name: str, cells: Cells, order: str | None, clock: np.ndarray) -> np.ndarray:
    """Of the orders that read every date, the one asked for, else the one that gives the steadiest calendar."""
    codes, written = pd.factorize(cells.to_pandas())
    written = pd.Series(written, dtype=str).str.replace(f"(?i)^{WEEKDAY}", "", regex=True)
    spaced = written.str.replace(r"[-/., ]+", " ", regex=True).str.strip()
    year_first = spaced.str.match(r"\d{4}").to_numpy(bool)
    days = _parse(spaced.where(spaced.str.contains(r"\d{4}|[A-Za-z]{3}"), ""), *_PLAIN)
    weeks = written.str.replace(r"(?i)^(\d{4})[- ]?W(\d\d?)$", r"\1 W\2 1", regex=True)
    days = np.where(np.isnat(days), _parse(weeks, "%G W%V %u"), days)
    quarters = written.str.replace(r"(?i)^(Q\d)[- /]?(\d{4})$", r"\2\1", regex=True).str.replace(" Q", "Q")
    worded = np.isnat(days) & quarters.str.contains(
        r"^\d{4}-?[Qq]\d$|^\d{8}$|[A-Za-z]{3}.*\d{4}|\d{4}.*[A-Za-z]{3}"
    ).to_numpy(bool)
    days[worded] = _parse(quarters[worded], "mixed")
    rest = spaced.where(np.isnat(days) & ~year_first, "")
    readings = {key: np.where(np.isnat(days), _parse(rest, *forms), days) for key, forms in _ORDERS.items()}
    short_years = not spaced[~np.isnat(days)].str.contains(r"\d{4}").any() and not rest.str.contains(r"\d{4}").any()

    def by_row(reading: np.ndarray) -> np.ndarray:
        return _in_their_centuries(reading[codes]) if short_years else reading[codes]

    unread = {key: np.isnat(reading).sum() for key, reading in readings.items()}
    keys = [key for key in readings if unread[key] == min(unread.values())]
    if unread[keys[0]] == np.isnat(days).sum():  # no date depends on the order
        return by_row(days)
    if order in keys:
        keys = [str(order)]
    elif "dmy" in keys and written[rest != ""].str.contains(r"\d\.").all():  # nobody writes month first with dots
        keys = ["dmy"]
    breaks = {key: len(keys) > 1 and _breaks(by_row(readings[key]) + clock) for key in keys}
    best, *others = sorted(keys, key=breaks.__getitem__)
    for other in others:
        differ = (readings[best] != readings[other]) & ~np.isnat(readings[best])
        if breaks[other] == breaks[best] and differ.any():
            remedy = f", and the dates read both {_ORDER_NAMES[best]} and {_ORDER_NAMES[other]}"
            at = int(differ[codes].argmax())
            raise table.refuse(name, at, f"{remedy}: give --date-order {best} or --date-order {other}")
    table.form["date_order"] = best
    return by_row(readings[best])


def _in_their_centuries(days: np.ndarray) -> np.ndarray:
    """Dates with two-digit years, moved by whole centuries to keep the rows in order, or else close together."""
    read = ~np.isnat(days)
    if not read.any():
        return days
    months = days[read].astype("datetime64[M]")
    parsed = months.astype(int) // 12 + 1970
    years = np.unwrap(parsed, period=100)
    if (steps := np.diff(years)).min(initial=0) < 0 < steps.max(initial=0):
        distinct = np.unique(parsed)
        first = distinct[np.diff(distinct, prepend=distinct[-1] - 100).argmax()]  # after the longest pause
        years = first + (parsed - first) % 100
    years -= ((years.min() + years.max()) // 2 - _FIRST_YEAR) // 100 * 100
    days[read] = months + 12 * (years - parsed) + (days[read] - months)
    return days


def _breaks(days: np.ndarray) -> int:
    """Steps between distinct times that are over a tenth off the usual one, so that months count as even."""
    steps = np.diff(pd.unique(days[~np.isnat(days)])) / np.timedelta64(1, "D")
    return int((~np.isclose(steps, np.sort(steps)[(len(steps) - 1) // 2], rtol=0.11)).sum()) if len(steps) else 0


def _parse(texts: pd.Series, *forms: str) -> np.ndarray:
    """Each text by the first form that fits it."""
    days = np.full(len(texts), np.datetime64("NaT", "us"))
    for form in forms:
        if (todo := np.isnat(days) & (texts != "").to_numpy(bool)).any():
            with warnings.catch_warnings(action="ignore"):
                parsed = pd.to_datetime(texts[todo], format=form, errors="coerce", utc=True)
            days[todo] = parsed.dt.tz_localize(None).to_numpy(TIME)
    return days
