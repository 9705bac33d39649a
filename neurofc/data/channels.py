"""Picks a table's channels, and says what it leaves out."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from neurofc.data import long, numbers, parts, roles
from neurofc.data.habits import Habits
from neurofc.data.options import Reading
from neurofc.data.roles import Time
from neurofc.data.table import Table, listed, matched, some
from neurofc.export.errors import require
from neurofc.words import many

_ID = re.compile(r"(.*[ _])?id", re.IGNORECASE)


def read(
    table: Table, time: Time, reading: Reading, habits: Habits, needed: Sequence[str]
) -> tuple[dict[str, np.ndarray], Time]:
    """The channels by name, and the time of their rows. In a long table, `reading.columns` may name series too.

    Where the table has all the channels that are `needed`, nothing else in it is read.
    """
    names = [name for name in table.columns if name not in time.columns]
    of_dates = [name for name, _ in parts.find(table).values() if name in names]
    moments = time.moments
    keys = None if moments is None else long.find_keys(table, moments, [name for name in names if name not in of_dates])
    names = [name for name in names if not keys or name not in keys.columns]
    wanted = listed(reading.columns or (), [*table.columns, *(keys.names if keys else ())])
    asked = [name for name in wanted if not matched([name], (*time.columns, *(keys.columns if keys else ())))]
    chosen = list((hits := matched(asked, names)).values())
    series, own = [name for name in asked if name not in hits], list[str]()
    if needed and not keys and len(hits := matched(needed, names)) == len(needed):
        series, own = [], list(hits.values())
        _note_unused(table, names, own, "column")
    elif needed and keys and (narrowed := long.narrowed(keys, names, needed)):
        _note_unused(table, keys.names, narrowed[1].names, "series")
        rows, keys, own = narrowed
        time, series = _keep(table, time, rows), list(needed)
        chosen = list(matched([habits.value_column or ""], names).values()) or chosen
    require(keys or not series, f"--columns: {table.name} has no {some(series)}, only {some(names)}")
    if chosen := own or chosen:
        columns = numbers.read(table, chosen, reading, habits)
        bare = [name for name in chosen if name not in columns or np.isnan(columns[name]).all()]
        require(not bare, f"{'--columns: ' * (not own)}in {table.name}, there are no numbers in {some(bare)}")
    else:
        columns = _unasked(table, names, of_dates if len(of_dates) < len(names) else [], reading, habits)
    require(columns, f"{table.name} has no column of numbers{''.join(f'; {note}' for note in table.notes[-2:])}")
    if keys and (moments := time.moments) is not None:
        way = slice(None, None, -1 if roles.is_newest_first(moments) else 1)
        keys, columns = replace(keys, codes=keys.codes[way]), {name: cells[way] for name, cells in columns.items()}
        if not (in_full := bool(own) or len(columns) > 1):
            table.form["value_column"] = next(iter(columns))
        first, columns = long.widen(table.name, keys, moments[way], columns, in_full)
        time = time[np.arange(len(table))[way][first]]
        table.notes.append(f"read {len(table):,} rows as {len(keys.names):,} series, named by {some(keys.columns)}")
        table.form["series_columns"] = list(keys.columns)
        columns = _without_empty(table, columns)
        if series != list(needed) or len(matched(series, columns)) == len(series):  # else the model names what it lacks
            columns = _some_series(table, columns, series)
    return columns, time


def _note_unused(table: Table, names: Sequence[str], own: Sequence[str], noun: str) -> None:
    used = set(own)
    if others := [name for name in names if name not in used]:
        table.notes.append(f"left out each {noun} that the model does not use: {some(others)}")


def _keep(table: Table, time: Time, rows: np.ndarray) -> Time:
    """Only these rows of a long table. Counts the times of the others that come after them all."""
    moments = time.moments
    assert moments is not None
    table.later_rows = len(np.unique(moments[moments > moments[rows].max()]))
    table.keep(rows)
    return time[rows]


def _unasked(
    table: Table, names: list[str], of_dates: list[str], reading: Reading, habits: Habits
) -> dict[str, np.ndarray]:
    """Every column of numbers but the parts of a date, row counters and a series' id."""
    columns = numbers.read(table, [name for name in names if name not in of_dates], reading, habits)
    if texts := [name for name in names if name not in columns and name not in of_dates]:
        table.notes.append(f"left out {many(len(texts), 'column')} of text or dates: {some(texts)}")
    if of_dates:
        table.notes.append(f"left out {many(len(of_dates), 'column')} with parts of the date: {some(of_dates)}")
    columns = _without_empty(table, columns)
    for name, values in list(columns.items()):
        if len(columns) == 1:
            break
        counts = roles.counts_rows(name, values, name == next(iter(table.columns)))
        if counts or (_ID.fullmatch(name) and (values == values[0]).all()):
            why = "it counts rows or time" if counts else "it holds one id"
            table.notes.append(f"left out the column {name!r}: {why}; --columns would keep it")
            del columns[name]
        elif len(values) > 9 and values[0] in (0, 1) and (np.diff(values) == 1).all():
            table.notes.append(f"kept the column {name!r}, which counts up by one; --columns would leave it out")
    return columns


def _without_empty(table: Table, columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    empty = {name for name, values in columns.items() if np.isnan(values[0]) and np.isnan(values).all()}
    if named := [name for name in columns if name in empty and not name.startswith("Unnamed: ")]:
        table.notes.append(f"left out {many(len(named), 'column')} without values: {some(named)}")
    return {name: values for name, values in columns.items() if name not in empty}


def _some_series(table: Table, columns: dict[str, np.ndarray], asked: list[str]) -> dict[str, np.ndarray]:
    """A series' name stands for all its channels."""
    picked: dict[str, np.ndarray] = {}
    exact = matched(asked, columns)
    for name in asked:
        own = [exact[name]] if name in exact else [column for column in columns if column.startswith(f"{name} ")]
        require(own, f"--columns: {table.name} has no {name!r}, only {some(list(columns))}")
        picked |= {column: columns[column] for column in own}
    return picked or columns
