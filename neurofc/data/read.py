"""Reads a table into a `Series`. What it cannot be sure of, it refuses."""

import os
import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neurofc.data.known import KNOWN, recognise
from neurofc.data.series import Series
from neurofc.export.errors import InputError, require
from neurofc.export.files import existing

Data = Any  # a path, the name of a known data set, a DataFrame, an array or a Series

LARGEST_VALUE = 1e30  # models compute in float32
_CLOCK_NAME = re.compile(r"|t|ds|id|index|unnamed.*|(unix|epoch|date|time)[ _]?(time|stamp|s|ms)?", re.IGNORECASE)


def read(data: Data) -> Series:
    if isinstance(data, Series):
        return data
    if isinstance(data, str | os.PathLike):
        known = None if Path(data).is_file() else KNOWN.get(str(data).lower())
        path = known.locate() if known else existing(data)
        series = _from_table(_read_text(path), str(data))
        series = replace(series, path=path, known=recognise(path, series.values.shape))
        if known and not series.known:
            raise InputError(f"{path} is not the whole of {known.name}, which has {known.shape[0]:,} rows by "
                             f"{known.shape[1]} columns: give its path to use it as it is")  # fmt: skip
        return series
    require(np.ndim(data) in (1, 2), "data must be a file, a known name, a DataFrame or a [rows, columns] array")
    table = pd.DataFrame(data)
    if isinstance(table.index, pd.PeriodIndex):
        table = table.to_timestamp()
    if isinstance(table.index, pd.DatetimeIndex):
        table = table.reset_index(allow_duplicates=True)
    return _from_table(table, "the data")


def _read_text(path: Path) -> pd.DataFrame:
    try:
        heads = {
            sep: pd.read_csv(path, sep=sep, header=None, nrows=1, dtype=str, keep_default_na=False) for sep in "\t;,"
        }
        sep = max(heads, key=lambda sep: heads[sep].shape[1])
        first = heads[sep].iloc[0].fillna("").str.strip()
        # In a file of one column, a blank line is a missing value.
        options = {"sep": sep, "index_col": False, "low_memory": False, "skip_blank_lines": len(first) > 1}
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            body = pd.read_csv(path, **options)
        return body.set_axis(first, axis=1) if _is_header(first, body) else pd.read_csv(path, header=None, **options)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as a UTF-8 CSV file") from error
    except Exception as error:  # each decompressor has errors of its own
        raise InputError(f"{path} is not a table with one header row: {str(error).strip()}") from error


def _is_header(first: pd.Series, body: pd.DataFrame) -> bool:
    """Whether the first row names the columns: with text, with 0, 1, 2, or with ids far from the values below them."""
    numeric = np.array([pd.api.types.is_numeric_dtype(dtype) for dtype in body.dtypes])
    names, below = first[numeric], body.loc[:, numeric].to_numpy(float)
    ids = pd.to_numeric(names, errors="coerce").to_numpy(float)
    if not below.size or np.isnan(ids[names != ""]).any():
        return True
    if not numeric.all():  # a time column has either a name or a time here
        return bool(_read_times(first[~numeric], False).isna().any())
    if not (len(ids) > 1 and names.is_unique and names.str.fullmatch(r"\d*").all()):
        return False
    named = ids[names != ""]
    counting = named[0] in (0, 1) and (np.diff(named) == 1).all() and (len(named) > 2 or (below % 1 > 0).any())
    return bool(counting or (ids > 2 * np.abs(below).max(axis=0)).mean() > 0.5)


def _from_table(table: pd.DataFrame, name: str) -> Series:
    table = table.set_axis([str(column).strip() for column in table.columns], axis=1).reset_index(drop=True)
    filled = np.flatnonzero(table.notna().any(axis=1))
    require(len(filled), f"{name} has no rows")
    table = table.iloc[: filled[-1] + 1]
    table = table.loc[:, table.notna().any().to_numpy() | (table.columns != "")]
    notes, times, backwards = [], None, False
    for at, (label, column) in reversed(list(enumerate(table.items()))):
        if table.shape[1] > 1 and _counts_rows(column, at):
            notes.append(f"left out the column {label!r}: it counts rows or time")
            backwards, table = column.iloc[0] > column.iloc[-1], _without(table, at)
    if (where := _time_column(table)) is not None:
        times, table = _times(table.iloc[:, where], name), _without(table, where)
        backwards = times[0] > times[-1]
    require(table.shape[1], f"{name} has no column of values")
    require(
        table.columns.is_unique, f"{name} repeats the column name {table.columns[table.columns.duplicated()].max()!r}"
    )
    values = np.column_stack([_numbers(column, name) for _, column in table.items()])
    if backwards:
        times, values = None if times is None else times[::-1], values[::-1]
        notes.append("reversed the rows: the newest came first")
    if times is not None and (uneven := _uneven_steps(times)):
        notes.append(f"{uneven:,} of its time steps differ from the usual one; the rows are taken as evenly spaced")
    return Series(name, tuple(table.columns), values, times, tuple(notes))


def _time_column(table: pd.DataFrame) -> int | None:
    """The first column that holds no number at all."""
    for at, (_, column) in enumerate(table.items()):
        if (
            not pd.api.types.is_numeric_dtype(column)
            and pd.to_numeric(column.astype(str), errors="coerce").isna().all()
        ):
            return at if at == 0 or _read_times(column.iloc[:1], False).notna().all() else None
    return None


def _without(table: pd.DataFrame, at: int) -> pd.DataFrame:
    return table.iloc[:, np.arange(table.shape[1]) != at]


def _counts_rows(column: pd.Series, at: int) -> bool:
    """A row index or a numeric clock. It never turns back, and is named as one, or comes first and is even."""
    named = bool(_CLOCK_NAME.fullmatch(str(column.name)))
    if not (named or at == 0) or not pd.api.types.is_numeric_dtype(column) or len(column) < 3:
        return False
    steps = np.diff(column.to_numpy(float))
    usual = np.median(steps)
    return bool((steps * usual > 0).all() and (named or np.isclose(steps, usual, rtol=0.02).mean() > 0.9))


def _describe(cell: object) -> str:
    return "is empty" if pd.isna(cell) else f"holds {str(cell)[:40]!r}"


def _numbers(column: pd.Series, name: str) -> np.ndarray:
    cells = column if pd.api.types.is_numeric_dtype(column) else column.astype(str)
    values = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
    if len(bad := np.flatnonzero(~(np.abs(values) <= LARGEST_VALUE))):
        raise InputError(
            f"{name}: row {bad[0] + 1} of column {column.name!r} {_describe(column.iloc[bad[0]])}; "
            f"every cell needs a number, with a decimal point, no separators and a size up to {LARGEST_VALUE:g}"
        )
    return values


def _read_times(column: pd.Series, day_first: bool) -> pd.Series:
    with warnings.catch_warnings(action="ignore"):
        return pd.to_datetime(column, dayfirst=day_first, utc=True, errors="coerce")


def _times(column: pd.Series, name: str) -> np.ndarray:
    """The timestamps, read month first or day first, whichever gives the steadier clock."""
    readings = [_read_times(column, day_first) for day_first in (False, True)]
    unread = min((np.flatnonzero(reading.isna()) for reading in readings), key=len)
    if len(unread):
        raise InputError(
            f"{name}: row {unread[0] + 1} of column {column.name!r} {_describe(column.iloc[unread[0]])}; "
            "it needs numbers, or timestamps in one format, and the header must be one row, on the first line"
        )
    times = min((r.dt.tz_localize(None).to_numpy() for r in readings if r.notna().all()), key=_uneven_steps)
    steps = np.diff(times) / np.timedelta64(1, "s") * (1 if times[0] <= times[-1] else -1)
    # A clock change or a repeated reading steps back now and then. A shuffled or stacked table does more.
    if (steps <= 0).sum() > max(2, len(steps) // 100) or (steps < -7200).any():
        raise InputError(f"{name}: the timestamps repeat or are out of order; give one row for each time, sorted")
    return times


def _uneven_steps(times: np.ndarray) -> int:
    """Steps more than a tenth off the median, so that months count as even."""
    steps = np.diff(times) / np.timedelta64(1, "s")
    return int((~np.isclose(steps, np.median(steps), rtol=0.11)).sum()) if len(steps) else 0
