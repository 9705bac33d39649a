"""Reads a table into a `Series`. What it cannot be sure of, it refuses, naming the option that settles it.

source -> Table (sources) -> its time (roles) and channels (channels) -> regular, complete rows (gaps) -> Series
"""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from neurofc.data import channels, clock, gaps, roles, sources, zones
from neurofc.data.habits import Habits
from neurofc.data.known import KNOWN, KnownSet, recognise
from neurofc.data.options import NO_TIME, ROWS, Reading
from neurofc.data.roles import Time
from neurofc.data.series import Series, Tail, are_unnamed, summary
from neurofc.data.table import Table, matched
from neurofc.data.zones import Zone
from neurofc.export.errors import InputError, require
from neurofc.export.files import existing
from neurofc.words import many

Data = Any  # a path, the name of a known data set, a DataFrame, a pandas Series, an array or a Series


def read(
    data: Data,
    *,
    time_column: str | None = None,
    columns: Iterable[str] | None = None,
    missing: Iterable[float | str] | float | str = (),
    like: Reading | None = None,
    **options: Any,
) -> Series:
    """The options are the fields of `Reading`. `like` is how an earlier file was read, and gives their defaults."""
    given = Reading.from_dict({"time_column": time_column, "columns": columns, "missing": missing, **options})
    return read_for(data, given, like or Reading(), Habits(), ())


def read_for(data: Data, given: Reading, like: Reading, habits: Habits, needed: Sequence[str]) -> Series:
    """For a model: with the `habits` of its training file, and only the channels `needed`, unless others are given."""
    if isinstance(data, Series):
        changed = [name for name, value in given.chosen().items() if value != getattr(data.reading, name)]
        require(not changed, f"{data.name} has been read already: give {' and '.join(changed)} when reading its source")
        return data
    reading = replace(like, **given.chosen())
    needed = () if given.columns or are_unnamed(needed) else needed  # unnamed ones must be as many
    path, named = None, None
    if isinstance(data, str | os.PathLike):
        named = None if Path(data).is_file() else KNOWN.get(str(data).lower())
        if named and named.generate:
            return generated(named, 0)
        path = named.locate() if named else existing(data)
        table = sources.of_file(str(data), path, replace(reading, decimal=reading.decimal or habits.decimal))
    else:
        table = sources.of_object("the data", data)
    require(len(table) and table.columns, f"{table.name} has no rows")
    if given.time_column is None and reading.time_column not in (None, NO_TIME):  # a later file may call it otherwise
        reading = reading if matched([str(reading.time_column)], table.columns) else replace(reading, time_column=None)
    time = roles.find_time(table, reading, needed)
    others = [name for name in table.columns if name not in time.columns]
    known = recognise(path, len(table), others) if path else None
    if named and not known:
        raise InputError(
            f"{path} is not the whole of {named.name} as the papers use it, which has {named.shape[0]:,} rows by "
            f"{named.shape[1]} columns: give its path to use it as it is"
        )
    return replace(_series(table, time, reading, known, habits, needed), path=path)


def generated(known: KnownSet, seed: int) -> Series:
    assert known.generate
    return replace(read({"x": known.generate(seed)}), name=known.name, known=known.name.lower())


def _series(
    table: Table, time: Time, reading: Reading, known: str | None, habits: Habits, needed: Sequence[str]
) -> Series:
    columns, time = channels.read(table, time, reading, habits, needed)
    values = _side_by_side(list(columns.values()))
    rows = gaps.Rows(table.name, tuple(columns), values, None, table.notes, tail=Tail(table.later_rows))
    sentinels, absent = table.sentinels, int(np.isnan(values).sum())
    rows.counts |= {"missing_cells": max(absent - sentinels, 0), "sentinels": sentinels}
    if absent:
        marked = f", {sentinels:,} of them by --missing" * bool(sentinels)
        rows.notes.append(f"found {many(absent, 'cell')} with no value{marked}")
    if known and (absent or reading.step not in (None, ROWS)):
        rows.notes.append(f"this is no longer {KNOWN[known].name} as the papers read it, so its protocol is not used")
        known = None
    if known:
        rows.ticks, zone = None if time.stamps is None else time.stamps.instants, Zone()
    else:
        zone = _put_in_order(rows, time, reading, habits.zone)
    before = summary(rows.columns, rows.values, None if rows.ticks is None else zone.times(rows.ticks))
    if rows.ticks is not None:
        gaps.regularise(rows, ROWS if known else reading.step, habits.clock)
    observed = gaps.fill(rows, reading)
    form = {**table.form, "time_columns": list(time.columns), "zone": zone.rules and str(zone.rules)}
    return Series(
        table.name,
        rows.columns,
        rows.values,
        None if rows.ticks is None else zone.times(rows.ticks),
        tuple(rows.notes),
        known=known,
        observed=observed,
        reading=replace(reading, date_order=table.form.get("date_order", reading.date_order)),
        clock=rows.clock,
        zone=zone,
        found={**before, "rows_used": len(rows.values), "form": form, "gaps": rows.counts},
        tail=rows.tail,
    )


def _side_by_side(columns: list[np.ndarray]) -> np.ndarray:
    """As `np.column_stack`, in tiles that fit the cache: three times as fast for 1,024 long columns."""
    values = np.empty((len(columns[0]), len(columns)))
    for left in range(0, len(columns), 32):
        for top in range(0, len(values), 2048):
            tile = np.array([column[top : top + 2048] for column in columns[left : left + 32]])
            values[top : top + 2048, left : left + 32] = tile.T
    return values


def _put_in_order(rows: gaps.Rows, time: Time, reading: Reading, earlier: Zone | None) -> Zone:
    """Oldest first. Sets the ticks, and gives the zone that they are counted in."""
    moments, zone = time.moments, Zone()
    if moments is None:
        return zone
    if roles.is_newest_first(moments):
        time, moments, rows.values = time[::-1], moments[::-1], np.ascontiguousarray(rows.values[::-1])
        rows.notes.append("reversed the rows: the newest came first")
    if time.stamps is not None:
        step = None if reading.step in (None, ROWS) else clock.asked(str(reading.step))
        by_days = step is not None and (isinstance(step, clock.Months) or bool(step.step > zones.HOUR))
        moments, zone = zones.timeline(time.stamps, by_days, earlier)
        if zone.in_utc and not zone.stated:
            rows.notes.append(f"followed the changes of daylight-saving time, as in {zone.rules}")
    if back := int((moments[1:] < moments[:-1]).sum()):
        order = np.argsort(moments, kind="stable")
        moments, rows.values = moments[order], rows.values[order]
        rows.notes.append(f"sorted the rows by time, which went back {many(back, 'time')}")
    if time.stamps is not None:
        rows.ticks = moments
    elif len(steps := np.diff(moments)):
        uneven = int((~np.isclose(steps, np.median(steps), rtol=0.1)).sum())
        taken = f"; {uneven:,} of its steps are uneven, and are taken as even" * bool(uneven)
        rows.notes.append(f"left out the column {time.columns[0]!r}: it orders the rows, and holds no dates{taken}")
    return zone
