"""Finds the table in a sheet of text cells: below its titles, with its header, without its empty rows and totals."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from neurofc.data.cells import DATE, EMPTY, NUMBER, TEXT, TIME_NAME, kind, where
from neurofc.data.table import Cells, Table, is_text
from neurofc.export.errors import InputError, require
from neurofc.words import many

Row = Sequence[str]

HEAD = 400  # rows that are looked at
_WIDEST = 24  # columns that are looked at
_UNIT = re.compile(r"[(\[].*[)\]]|.?°.?|%|-|\w{1,3}/\w{1,3}[²³23]?|[kmg]?(w|wh|va|var)|[hk]pa|deg ?[cf]?|units?", re.I)
_TOTAL = re.compile(r"(grand )?totals?\b|sum(me|a)?\b|gesamt|average|mean\b|m(in|ax)(imum)?\b", re.I)


@dataclass(frozen=True)
class Layout:
    start: int  # the first row of data, from 0
    header: list[str] | None
    skipped: int  # rows above the data that are neither empty nor the header


def find(name: str, head: Sequence[Row], header: str | None) -> Layout:
    """The last rows of `head` show what a row of data looks like. The header is the best row just above the first."""
    sheet = _Head(name, head)
    start = sheet.first_data()
    if header != "yes" and start and sheet.is_annotated(start - 1):
        start -= 1
    above = [at for at in sheet.filled if at < start]
    block = [at for back, at in enumerate(above[::-1][:4]) if at == above[-1] - back]  # up to an empty row
    best = max(filter(sheet.covers, block), key=sheet.merit, default=None)
    if best is None:
        below = [[cell.strip() for cell in head[at][:_WIDEST]] for at in sheet.data if at > start]
        undated = header != "no" and DATE not in sheet.usual.values()
        if undated and (header == "yes" or _holds_ids(name, sheet.row(start), below, sheet.numeric)):
            return Layout(start + 1, sheet.row(start), len(above))
        return Layout(start, None, len(above))
    names, used = sheet.names(best, block[::-1])
    if names[0].startswith("#") and names[0] != "#":  # as NumPy writes a header
        names = [names[0].lstrip("# "), *names[1:]]
    elif names[0] == "#" and len(names) > len(sheet.row(start)):
        names = names[1:]
    return Layout(start, names, len(above) - used)


class _Head:
    """The first rows of a sheet, and the kind of each cell."""

    def __init__(self, name: str, head: Sequence[Row]) -> None:
        self._head = head
        self.filled = [at for at, row in enumerate(head) if any(map(str.strip, row))]
        require(self.filled, f"{name} is empty")
        self.kinds = {at: tuple(map(kind, map(str.strip, head[at][:_WIDEST]))) for at in self.filled}
        valued = [at for at, kinds in self.kinds.items() if DATE in kinds or NUMBER in kinds]
        valued = [at for at in valued if head[at][0].strip()[:2] != "# "]
        self.usual = _usual([self.kinds[at] for at in valued[len(valued) // 2 :]]) if valued else {}
        self.numeric = [at for at, held in self.usual.items() if held == NUMBER]
        fitting = {kinds for kinds in set(self.kinds.values()) if _is_data(kinds, self.usual)}
        self.data = [at for at in valued if self.kinds[at] in fitting]
        require(self.data, f"{name} has no rows of numbers")

    def row(self, at: int) -> list[str]:
        return [cell.strip() for cell in self._head[at]]

    def first_data(self) -> int:
        start, fullest = self.data[0], 0
        # Details of an export can pass for data. Then a header follows that is fuller than any row before it.
        headers = [at for at in self.filled if start < at < self.data[len(self.data) // 2] and self._is_words(at)]
        for at in [at for at in self.filled if headers and at <= headers[-1]]:
            width = sum(map(bool, self.row(at)))
            if at in headers and width > fullest:
                start = next(row for row in self.data if row > at)
            fullest = max(fullest, width)
        # Rows between a header and the data that hold numbers or gaps are data with a fault, and no titles.
        first = start
        for at in reversed([at for at in self.filled if at < start]):
            if self._is_words(at):
                return first
            gaps = set(self.kinds[at]) == {EMPTY} and len(set(self.row(at))) == 1
            if not gaps and (TIME_NAME.fullmatch(self.row(at)[0]) or self.row(at)[0][:1] in "#"):
                break
            start, first = at if gaps and first == start else start, at
        return start

    def is_annotated(self, at: int) -> bool:
        """Whether a row is data with a word before a number, as in `about 5.2`, which is then refused in its place."""
        words = [cell for cell, held in zip(self.row(at), self.kinds.get(at, ()), strict=False) if held == TEXT]
        noted = bool(words) and all(re.search(r"[ <>~]-?\d+[.,]\d+$", word) for word in words)
        headed = at - 1 in self.kinds and self._is_words(at - 1)
        return noted and DATE not in self.usual.values() and (headed or NUMBER in self.kinds[at])

    def covers(self, at: int) -> bool:
        """Whether a row could name the columns of numbers. A title in the first cell does not."""
        row = self.row(at)
        named = [column for column in self.numeric if column < len(row) and row[column]]
        return 2 * len(named) >= len(self.numeric) and (any(row[1:]) or max(self.usual) == 0)

    def merit(self, at: int) -> tuple[bool, bool, int, int]:
        """Column names win over units, and over the names of groups of columns."""
        cells = [cell for cell in self.row(at) if cell]
        units = 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in cells) >= len(cells)
        return not units, any(map(TIME_NAME.fullmatch, cells[:_WIDEST])), len(set(cells)), at

    def names(self, best: int, block: list[int]) -> tuple[list[str], int]:
        """The header and its number of rows. Names that repeat are joined with the rows that tell them apart."""
        names = self.row(best)
        levels = [at for at in block if len(self.row(at)) == len(names) and any(self.row(at)[1:])]
        levels = [at for at in levels if at == best or DATE not in self.kinds[at]]
        if len(levels) < 2 or len(set(filter(None, names))) == sum(map(bool, names)):
            return names, 1
        rows = [[cell * (self.usual.get(at) != DATE) for at, cell in enumerate(self.row(level))] for level in levels]
        spread = [pd.Series(row).replace("", None).ffill().fillna("") for row in rows[:-1]]  # over merged cells
        joined = [" ".join(filter(None, parts)) for parts in zip(*spread, rows[-1], strict=True)]
        joined = [name or alone for name, alone in zip(joined, names, strict=True)]
        if len(set(joined)) <= len(set(names)):
            return names, 1
        if block[-1] > levels[-1] and not any(self.row(block[-1])[1:]):  # pandas gives its index's name a row
            return [self.row(block[-1])[0], *joined[1:]], len(levels) + 1
        return joined, len(levels)

    def _is_words(self, at: int) -> bool:
        kinds = self.kinds[at]
        return TEXT in kinds and DATE not in kinds and NUMBER not in kinds and self.covers(at)


def _usual(kinds: Sequence[Sequence[str]]) -> dict[int, str]:
    """The kind of each column that mostly holds numbers or dates."""
    usual = {}
    for at, column in enumerate(zip_longest(*kinds)):
        if (held := max((DATE, NUMBER, TEXT), key=column.count)) != TEXT and held in column:
            usual[at] = held
    return usual or {at: held for at, held in enumerate(kinds[-1]) if held in (DATE, NUMBER)}


def _is_data(kinds: Sequence[str], usual: dict[int, str]) -> bool:
    found = [(held, kinds[at]) for at, held in usual.items() if at < len(kinds)]
    if DATE in usual.values():
        return (DATE, DATE) in found and (len(kinds) > 1 or max(usual) == 0)
    numbers, words = found.count((NUMBER, NUMBER)), found.count((NUMBER, TEXT))
    return numbers > 0 and not words


def _holds_ids(name: str, first: Row, below: Sequence[Row], numeric: Sequence[int]) -> bool:
    """Whether a first row of numbers names the columns: it counts 0, 1, 2, or holds long ids far above all values."""
    columns = [at for at in numeric if at < len(first) and first[at]]
    cells = [first[at] for at in columns]
    if not (below and cells) or len(set(cells)) < len(cells):
        return False
    marks = set("".join(row[at] for row in below for at in columns if at < len(row)))
    groups = str.maketrans(
        "", "", "".join(set(",. '\xa0\u202f") - marks)
    )  # a mark that no value has may group thousands
    ids = np.array([_roughly([cell.translate(groups) if re.search(r"\D\d{3}$", cell) else cell]) for cell in cells])
    values = np.array([[_roughly(row[at : at + 1]) for at in columns] for row in below])
    if (ids % 1).any() or (ids < 0).any():
        return False
    as_ids = all(map(str.isdigit, cells))  # and not in the format of a value
    fractions, largest = (values % 1 > 0).mean(), np.abs(values).max(axis=0)
    counting = as_ids and len(ids) > 1 and (np.diff(ids) == 1).all()
    if counting and ((ids[0] == 0 and len(ids) > 2) or (fractions >= 0.4 and (ids[0] < 2 or len(ids) > 2))):
        return True
    alike = len(ids) > 1 and min(map(len, cells)) >= max(4, max(map(len, cells)) - 1) and (ids % 100).any()
    far = len(ids) > 1 and (ids > 20 * largest).all()
    if as_ids and alike and far:
        return True
    apart = (ids > 3 * largest) | (ids < values.min(axis=0) - 10 * np.ptp(values, axis=0)) & (len(below) > 9)
    if far or (as_ids and (apart.mean() > 0.5 or (counting and len(ids) > 3) or (fractions > 0.8 and len(ids) > 4))):
        raise InputError(
            f"{name}: the first row, {', '.join(cells[:3])}{', ...' * (len(cells) > 3)}, could be the names of the "
            "columns or their first values: give --header yes if it holds names, or --header no"
        )
    return False


def _roughly(cells: Row) -> float:
    """A cell's size, before the decimal mark is known."""
    found = re.search(r"-?\d{1,30}([.,]\d+)?([eE][-+]?\d{1,2})?", "".join(cells))
    return float(found[0].replace(",", ".")) if found else 0.0


def table(name: str, layout: Layout, cells: list[Cells], form: dict[str, Any]) -> Table:
    """`cells` are the columns from `layout.start` on, with nulls where a row has nothing."""
    while len(cells) > 1 and len(cells) > len(layout.header or ()) and _blank(cells[-1]).all():
        cells.pop()
    header = layout.header or [str(at) for at in range(len(cells))]
    if len(header) == len(cells) - 1 and _numbers_rows(cells[0]):  # R gives its row names no heading
        header = ["", *header]
    names = [*header, *[""] * len(cells)][: len(cells)]
    result = Table.of(name, names, cells, form | {"header": layout.header is not None})
    result.rows += layout.start
    if layout.skipped:
        result.notes.append(f"left out {many(layout.skipped, 'row')} of titles, comments or units above the data")
    _drop_rows(result, names)
    for column, beyond in list(result.columns.items())[len(header) :]:
        if not (blank := _blank(beyond)).all():
            remedy = f", beyond the {len(header)} that the header names: name it, or quote cells with the separator"
            raise result.refuse(column, int(blank.argmin()), remedy)
    return result


def _drop_rows(result: Table, names: Row) -> None:
    cells = list(result.columns.values())
    # In a single column, a pair of quotes is how pandas writes a missing value.
    empty = _blank(cells[0]) & (len(cells) > 1 or ~where(pc.equal(cells[0], "")))
    for column in cells[1:]:
        empty = empty & _blank(column) if empty.any() else empty
    other = where(pc.match_substring_regex(cells[0], r"^\s*(#( |$|[A-Za-z][a-z])|```)"))
    if result.form["header"] and all(map(is_text, cells)) and TEXT in map(kind, names[:8]):
        again = np.ones(len(result), bool)
        for label, column in list(zip(names, cells, strict=True))[:8]:
            again &= where(pc.equal(pc.utf8_trim_whitespace(column.fill_null("")), label))
        other |= again
    last = np.flatnonzero(~(empty | other))
    for at in last[: -min(len(last), 20) : -1]:
        row = [text for column in cells[:_WIDEST] if (text := _text(column[int(at)].as_py()))]
        words = row and {kind(cell) for cell in row} == {TEXT} and (len(row) < len(cells) or " " in row[0])
        if not (words or (row and _TOTAL.match(row[0]) and not _labelled(cells[0], row[0]))):
            break
        other[at] = True
    wanted = ~(empty | other)
    require(wanted.any(), f"{result.name} has no rows of numbers")
    if within := int(empty[: np.flatnonzero(wanted)[-1]].sum()):
        result.notes.append(f"left out {many(within, 'empty row')}")
    if other.any():
        result.notes.append(f"left out {many(int(other.sum()), 'row')} of comments, repeated headers or totals")
    if not wanted.all():
        result.keep(wanted)


def _text(cell: object) -> str:
    return "" if cell is None else str(cell).strip()


def _labelled(cells: Cells, label: str) -> bool:
    """Whether `Total` is the name of a series, and so heads many rows."""
    return where(pc.equal(cells, label)).sum() > 1


def _blank(cells: Cells) -> np.ndarray:
    if not is_text(cells):
        return where(cells.is_null())
    return where(pc.equal(pc.utf8_trim_whitespace(cells.fill_null("")), ""))


def _numbers_rows(cells: Cells) -> bool:
    return cells.slice(0, 3).to_pylist() == ["1", "2", "3"]
