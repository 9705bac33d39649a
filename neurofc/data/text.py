"""Delimited text: finds the separator, and has Arrow cut the rows into cells."""

import csv
import re
from collections.abc import Iterable
from io import BytesIO
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from neurofc.data import layout, numbers
from neurofc.data.cells import DATE, NUMBER, is_time_of_day, kind
from neurofc.data.limits import require_cells
from neurofc.data.options import Reading
from neurofc.data.table import Cells, Table, text_columns
from neurofc.export.errors import InputError, require

_NONE = "\x1f"  # the separator of a single column
_SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", _NONE: None, " ": "space"}
_HEAD_BYTES = 1 << 22


def read(name: str, data: bytes, reading: Reading) -> Table:
    data, encoding = _utf8(data)
    require(data.count(0, 0, 400) < 2, f"{name} is not text, nor an xlsx, Parquet, .npy or HDF5 file")
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    lines = _head(data)
    separator = _separator(name, [line.decode(errors="replace").strip("\n") for line in lines], reading)
    if separator == " ":
        data = _single_spaced(data)
        lines = _head(data)
    reader = _rows((line.decode(errors="replace") for line in lines), separator)
    head, ends = [], [0]
    for row in reader:
        require_cells(name, 1, len(row))
        head.append([] if row and row[0].lower().startswith(("sep=", "```")) else row)
        ends.append(reader.line_num)
    found = layout.find(name, head, reading.header)
    widths = [len(row) for row in head[found.start :] if row]
    require(widths, f"{name} has no rows of numbers")
    start = sum(map(len, lines[: ends[found.start]]))
    width = sorted(widths)[len(widths) // 2]
    mark, plain = _plain_numbers([row for row in head[found.start :][:16] if len(row) == width], separator, reading)
    cells = _cut(name, data, start, separator, width, mark, plain)
    form = {"format": "text", "encoding": encoding, "separator": _SEPARATORS[separator], "decimal": mark}
    return layout.table(name, found, cells, form)


def _utf8(data: bytes) -> tuple[bytes, str]:
    if data.isascii():
        return data, "ascii"
    from bs4 import UnicodeDammit

    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252", "latin-1"])
    return str(text.unicode_markup).encode(), str(text.original_encoding)


def _head(data: bytes) -> list[bytes]:
    return list(islice(BytesIO(data[:_HEAD_BYTES]), layout.HEAD))


def _rows(lines: Iterable[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _separator(name: str, lines: list[str], reading: Reading) -> str:
    """The one that leaves the least text outside numbers and dates."""
    lines = [line.strip(" ")[:1000] for line in lines if line.strip() and not line.startswith(("#", "```"))]
    sample = lines[len(lines) // 3 :][-30:]

    def unread(separator: str) -> int:
        cells = (cell.strip() for line in sample for row in _rows([line], separator) for cell in row)
        words = [cell for cell in cells if kind(cell) not in (NUMBER, DATE) and not is_time_of_day(cell)]
        return sum(len(word.replace(" ", "")) for word in words)

    present = [mark for mark in _SEPARATORS if 2 * sum(mark in line for line in sample) > len(sample) or mark == _NONE]
    best = min(present, key=unread)
    if best == " " and unread(present[0]) < unread(_NONE) and present[0] != ",":  # spaces in a column of text
        return present[0]
    if best == _NONE and " " in present and kind(sample[0]) == DATE:  # a date and a value, such as 15.00
        return " "
    return _NONE if best == "," and _is_one_column(name, lines, reading) else best


def _is_one_column(name: str, lines: list[str], reading: Reading) -> bool:
    """Whether rows such as `12,5` hold one number each."""
    values = [line for line in lines if kind(line) == NUMBER]
    start = lines.index(values[0]) if values else 0
    if not values or any("," in line and kind(line) != NUMBER for line in lines[start:]):
        return False
    if start:  # a header says how many
        return len(next(_rows([lines[start - 1]], ","))) == 1
    if not all(re.fullmatch(r"-?(\d+|\d{1,3}(\.\d{3})+)(,\d+)?([eE][-+]?\d+)?", line) for line in values):
        return any(re.search(r",0\d\d", line) for line in values)  # thousands
    if any(re.search(r",0\d|^-0,", line) for line in values) or sum("," not in line for line in values) > 1:
        return True
    if any("." in line for line in values) and not all("." in line for line in values):
        return True
    # Decimals come to one length, and then some begin with 0, or have no 0 at the end.
    tails = [line.partition(",")[2] for line in values]
    even = len(set(map(len, tails))) == 1
    if not reading.decimal and (len(set(tails)) > 40 if even else any(re.fullmatch(r"\d+0", tail) for tail in tails)):
        return False
    require(
        reading.decimal,
        f"{name}: a row such as {values[0]!r} could be one number or two: "
        "give --decimal comma for one column, or --decimal point for two",
    )
    return reading.decimal == "comma"


def _single_spaced(data: bytes) -> bytes:
    data = data.replace(b"\t", b" ")
    while b"  " in data:
        data = data.replace(b"  ", b" ")
    return data.replace(b"\n ", b"\n").replace(b" \n", b"\n").strip(b" ")


def _plain_numbers(rows: list[list[str]], separator: str, reading: Reading) -> tuple[str | None, list[int]]:
    """The decimal mark that these rows prove, and the columns that begin with nothing but plain numbers.

    The first column is never among them: it tells comments and totals from data.
    """
    columns = list(zip(*rows, strict=True))
    marks = {numbers.proven_mark(cells) for cells in columns} - {None}
    mark = marks.pop() if len(marks) == 1 else None
    if marks or not (mark or separator == ",") or reading.decimal not in (None, mark or "point"):
        return mark, []
    number = re.compile(rf"|-?(0|[1-9]\d{{0,8}})({',' if mark == 'comma' else '[.]'}\d+)?([eE][-+]?\d+)?")
    return mark, [at for at, cells in enumerate(columns) if at and any(cells) and all(map(number.fullmatch, cells))]


def _cut(
    name: str, data: bytes, start: int, separator: str, width: int, mark: str | None, plain: list[int]
) -> list[Cells]:
    """The `plain` columns as numbers, if they all stay plain to the end, which is much faster; the rest as text.

    Arrow takes rows of one width, so any others are cut apart from it and put back in place.
    """
    lines = data.count(b"\n", start) + (not data.endswith(b"\n"))
    require_cells(name, lines, width, len(data) // 20)
    names, odd = [str(at) for at in range(width)], dict[int, list[str]]()
    quoted = data.find(b'"', start) >= 0

    def set_aside(row: Any) -> str:
        odd[row.number - 1] = next(_rows([row.text], separator), [])
        return "skip"

    def parse(floats: list[int], handler: Any) -> Any:
        return pa.csv.read_csv(
            pa.py_buffer(data).slice(start),
            pa.csv.ReadOptions(column_names=names, block_size=max(1 << 20, width << 12), use_threads=not handler),
            pa.csv.ParseOptions(
                delimiter=separator, newlines_in_values=quoted, ignore_empty_lines=False, invalid_row_handler=handler
            ),
            pa.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()) | {names[at]: pa.float64() for at in floats},
                decimal_point="," if mark == "comma" else ".",
                null_values=[""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=width > 1,
                check_utf8=False,
            ),
            pa.system_memory_pool(),
        )

    try:
        even = parse(plain, None)
    except pa.ArrowInvalid:
        even = parse([], set_aside)
    rows = len(even) + len(odd)
    if rows < lines and data.count(b'"', start) % 2:
        raise InputError(f"{name} has a quotation mark that is never closed, near row {rows:,} of its data")
    if not odd:
        return list(even.columns)
    widest = max(width, *map(len, odd.values()))
    require_cells(name, rows, widest, len(data) // 20)
    order = pa.array(np.argsort(np.r_[np.setdiff1d(np.arange(rows), list(odd)), list(odd)]))
    columns = [*even.columns, *[pa.chunked_array([pa.nulls(len(even), pa.string())])] * (widest - width)]
    rest = text_columns(odd.values(), widest)
    return [pa.chunked_array([*column.chunks, more]).take(order) for column, more in zip(columns, rest, strict=True)]
