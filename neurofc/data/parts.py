"""Dates and times of day that are spread over several columns."""

import re

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from neurofc.data import dates, numbers
from neurofc.data.dates import SECOND, TIME
from neurofc.data.table import Table, is_text

# Each part's names, least and greatest value. The first six make up a timestamp.
_PARTS = {
    "year": ("year|yr|yyyy|jahr|année|año", 0, 2200),
    "month": ("month|mon|mo|mnth|mm|monat|mois|mes", 1, 12),
    "day": ("day|dy|dd|day ?of ?month|tag|jour|d[ií]a", 1, 31),
    "hour": ("hour|hr|hh|he|hour ?(ending|of ?day)|stunde|heure|hora", 0, 25),
    "minute": ("minute|min|mi|mn", 0, 59),
    "second": ("second|sec|ss", 0, 59),
    "day_of_year": ("doy|day ?of ?year", 1, 366),
    "quarter": ("quarter|qtr", 1, 4),
    "week": ("week|week ?of ?year", 0, 53),
    "weekday": ("weekday|dow|day ?of ?week", 0, 7),
}
_PART_NAME = re.compile("|".join(f"(?P<{part}>{names})" for part, (names, _, _) in _PARTS.items()), re.IGNORECASE)
_CLOCK_NAME = re.compile(r"time|<time>|hour|hhmm(ss)?|(uhr)?zeit", re.IGNORECASE)

Parts = dict[str, tuple[str, np.ndarray]]  # the column and the values of each part of a date that has one


def find(table: Table) -> Parts:
    named = {name: match.lastgroup for name in table.columns if (match := _PART_NAME.fullmatch(name.replace("_", " ")))}
    found = {}
    for part, (_, least, greatest) in _PARTS.items():
        for name in [name for name in named if named[name] == part]:
            values = numbers.whole(table.columns[name])
            if values is None and part == "month" and is_text(table.columns[name]):
                months = pd.to_datetime(table.columns[name].to_pandas().str[:3], format="%b", errors="coerce")
                values = months.dt.month.to_numpy(np.int64) if months.notna().all() else None
            if values is not None and least <= values.min() and values.max() <= greatest and part not in found:
                found[part] = name, values
    if "hour" not in found:  # then `min` is a minimum
        found = {part: held for part, held in found.items() if part not in ("minute", "second")}
    return found or _unnamed(table)


def _unnamed(table: Table) -> Parts:
    """Without a header: a year, a month and so on in the first columns, for as long as the dates still repeat."""
    found: Parts = {}
    for at, (part, (_, least, greatest)) in enumerate(list(_PARTS.items())[:6]):
        values = numbers.whole(table.columns[str(at)]) if str(at) in table.columns else None
        if values is None or values.min() < (least or 1800 * (part == "year")) or values.max() > greatest:
            break
        found[part] = str(at), values
        if at:
            moments = pd.MultiIndex.from_arrays([values for _, values in found.values()])
            if not (moments.is_monotonic_increasing or moments.is_monotonic_decreasing):
                break
            if moments.duplicated().mean() < 0.1:
                return found
    return {}


def compose(parts: Parts) -> tuple[list[str], np.ndarray] | None:
    """The columns that make up a date, and the dates."""
    if "year" not in parts or parts["year"][1].min() < 1000:
        return None
    options = ("month", "day"), ("day_of_year",), ("month",), ("quarter",), ("week",), ()
    used = ("year", *next(keys for keys in options if set(keys) <= set(parts)))
    value = {part: parts[part][1] if part in used else 1 for part in _PARTS}
    months = (value["year"] - 1970) * 12 + value["month"] - 1 + 3 * (value["quarter"] - 1)
    first = np.asarray(months).astype("datetime64[M]")
    days = first.astype("datetime64[D]") + (value["day"] + value["day_of_year"] - 2)
    if "week" in used:  # an ISO year's first week holds the 4th of January
        days = np.busday_offset(days + 3, value["week"] - 1, "backward", "Mon")
    elif "day" in used:
        days = np.where(days.astype("datetime64[M]") == first, days, np.datetime64("NaT", "D"))
    return [parts[part][0] for part in used], days.astype(TIME)


def time_of_day(
    table: Table, clocks: list[str], parts: Parts, dated: str | None
) -> tuple[list[str], np.ndarray | None]:
    """From a column such as 13:30, from hours and minutes, or, beside the column `dated`, 1330, 133000 or 13.30."""
    if clocks:
        return clocks[:1], dates.time_of_day(table.columns[clocks[0]])
    units = {part: seconds for part, seconds in (("hour", 3600), ("minute", 60), ("second", 1)) if part in parts}
    if units:
        seconds = np.sum([parts[part][1] * seconds for part, seconds in units.items()], axis=0)
        return [parts[part][0] for part in units], seconds * SECOND
    for name in [name for name in table.columns if dated and name != dated and _CLOCK_NAME.fullmatch(name)]:
        cells = table.columns[name]
        if (digits := numbers.whole(cells)) is not None and digits.min() >= 0 and digits.max() <= 240000:
            digits = digits * (10000 if digits.max() <= 24 else 100 if digits.max() <= 2400 else 1)
            hours, minutes, rest = digits // 10000, digits // 100 % 100, digits % 100
            if max(minutes.max(), rest.max()) < 60:
                return [name], (hours * 3600 + minutes * 60 + rest) * SECOND
        elif is_text(cells) and not np.isnat(since := dates.time_of_day(pc.replace_substring(cells, ".", ":"))).any():
            return [name], since
    return [], None
