"""Cells as numbers, with a decimal point or comma, thousands separators, a currency or a unit."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from neurofc.data.cells import NO_VALUE, NUMBER, PADDING, SYMBOL, UNIT, kind, where
from neurofc.data.habits import Habits
from neurofc.data.options import Reading
from neurofc.data.table import Cells, Table, is_text

LARGEST_VALUE = 1e30  # models compute in float32

_GROUPS = {"point": "[, ']", "comma": "[. ']"}
_MARKS = {"point": r"\.", "comma": ","}
_WHOLE = {
    "point": r"(\d+|[1-9]\d{0,2}([, ']\d{3})+|[1-9]\d?(,\d\d)+,\d{3})",  # the last is in lakhs
    "comma": r"(\d+|[1-9]\d{0,2}([. ']\d{3})+)",
}
_FITS = {mark: rf"^[-+]?({_WHOLE[mark]}({sign}\d*)?|{sign}\d+)([eE][-+]?\d+)?$" for mark, sign in _MARKS.items()}
_PLAINLY = {mark: re.compile(rf"-?(\d+{sign}(\d\d?|\d{{4,}})|(0|\d{{4,}}){sign}\d+)") for mark, sign in _MARKS.items()}
_WORDS = {"true": "1", "false": "0"}


def read(table: Table, names: Sequence[str], reading: Reading, habits: Habits) -> dict[str, np.ndarray]:
    """The columns that hold numbers, with NaN for no value. A stray word among numbers is refused."""
    texts = [name for name in names if is_text(table.columns[name])]
    marks = {name: _shown_mark(table.columns[name], reading) for name in texts}
    shown = {*marks.values(), table.form.get("decimal")} & set(_MARKS)
    usual = reading.decimal or (next(iter(shown)) if len(shown) == 1 else None)
    columns, stand_ins = {}, np.array(_sentinels(reading))
    for name in names:
        cells = table.columns[name]
        if name in marks:
            mark = (usual or _likely_mark(table, name, habits)) if marks[name] == "either" else marks[name] or "point"
            values = _parsed(table, name, mark, reading)
            if values is None:
                continue
            if marks[name]:
                table.form["decimal"] = mark if table.form.get("decimal") in (None, mark) else "point and comma"
        elif pa.types.is_floating(cells.type):
            values = cells.to_numpy(zero_copy_only=False)
        else:
            continue
        columns[name] = _checked(table, name, values, stand_ins)
    return columns


@np.errstate(over="ignore", invalid="ignore")
def _checked(table: Table, name: str, values: np.ndarray, stand_ins: np.ndarray) -> np.ndarray:
    """In float64, with NaN for infinities and `stand_ins`. A value over the limit is refused."""
    if len(stand_ins) and (marked := np.isin(values, stand_ins.astype(values.dtype))).any():
        table.sentinels += int(marked.sum())
        values = np.where(marked, np.nan, values)
    values = values.astype(float, copy=False)
    if np.fmax.reduce(np.abs(values)) > LARGEST_VALUE:
        values = np.where(np.isinf(values), np.nan, values)
        if (beyond := np.abs(values) > LARGEST_VALUE).any():
            remedy = f", over the limit of {LARGEST_VALUE:g}; if it stands for no value, name it with --missing"
            raise table.refuse(name, int(beyond.argmax()), remedy)
    return values


def proven_mark(cells: Iterable[str | None]) -> str | None:
    """The mark in the first cell that can have no thousands separator, such as 1,5 or 0.125."""
    texts = (cell.strip() for cell in cells if cell)
    return next((mark for text in texts for mark, pattern in _PLAINLY.items() if pattern.fullmatch(text)), None)


def whole(cells: Cells) -> np.ndarray | None:
    """A column of whole numbers with none missing, or None."""
    values = plain(cells)
    return values.astype(np.int64) if values is not None and (values % 1 == 0).all() else None


def plain(cells: Cells) -> np.ndarray | None:
    """A column of numbers with no thousands separators and none missing, or None."""
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        if is_text(cells):
            cells = pc.replace_substring(pc.utf8_trim_whitespace(cells), ",", ".")
        values = _floats(cells)
        return values if (np.abs(values) < 2.0**63).all() else None
    return None


def _floats(cells: Cells) -> np.ndarray:
    return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _sentinels(reading: Reading) -> list[float]:
    written = (value.replace(",", ".") for value in reading.missing)
    return [float(value) for value in written if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", value)]


def _shown_mark(cells: Cells, reading: Reading) -> str | None:
    """The decimal mark that a column proves, "either" if all its marks read both ways, or None if it has none."""
    if not reading.decimal and (mark := proven_mark(cells.slice(0, 16).to_pylist())):
        return mark
    cells = _bare(cells.filter(pc.match_substring_regex(cells, "[.,]")))
    point, comma = (where(pc.match_substring_regex(cells, pattern)) for pattern in _FITS.values())
    votes = {"point": (point & ~comma).sum(), "comma": (comma & ~point).sum()}
    best = max(votes, key=votes.__getitem__)
    if votes[best] > ((point | comma).sum() // 2 if reading.decimal else 0):
        return best
    return "either" if (point | comma).any() else None


def _likely_mark(table: Table, name: str, habits: Habits) -> str:
    """For 1.234 or 1,234 in a file that proves no mark: that of an earlier file like it, or what all signs agree on."""
    separator = table.form.get("separator")
    if habits.decimal and separator == habits.separator:
        return habits.decimal
    cells = _bare(table.columns[name])
    commas, points = (where(pc.match_substring(cells, sign)) for sign in ",.")
    # 987 beside 1.023 is what thousands look like, and 31.01.2024 and 31-01-2024 come with decimal commas.
    mixed = where(pc.match_substring_regex(cells, r"^-?\d{3}$")).any()
    first = [column[0].as_py() or "" for column in list(table.columns.values())[:8] if is_text(column)]
    dotted = any(re.match(r"\s*\d\d?\.\d\d?\.\d\d", cell) for cell in first)
    dashed = table.form.get("date_order") == "dmy" and any(re.match(r"\s*\d\d?-\d\d?-", cell) for cell in first)
    if points.any():
        doubts = separator == "semicolon" or dotted or dashed or mixed or habits.decimal == "comma"
        likely = "point" if separator == "comma" or not doubts else None
    elif separator == "comma":
        dollars = where(pc.match_substring_regex(table.columns[name], "[$£]")).any()
        likely = "point" if (mixed or dollars) and not dotted else None
    else:
        likely = "comma" if dotted and not mixed else None
    if likely:
        return likely
    remedy = ", which could have three decimals or a thousands separator: give --decimal point or --decimal comma"
    raise table.refuse(name, int((commas | points).argmax()), remedy)


def _parsed(table: Table, name: str, mark: str, reading: Reading) -> np.ndarray | None:
    """None for a column that is mostly text."""
    cells = table.columns[name]
    if (values := _at_once(cells, mark)) is not None:
        return values
    cells = pc.utf8_trim(cells, PADDING)
    absent = pc.is_in(pc.utf8_lower(cells), pa.array(NO_VALUE, cells.type))
    marked = pc.and_not(pc.is_in(cells, pa.array(reading.missing, cells.type)), absent)
    cells = pc.if_else(pc.or_(absent, marked), None, cells)
    if (values := _at_once(cells, mark)) is None:
        cells = _bare(cells)
        fits = pc.match_substring_regex(cells, _FITS[mark])
        stray = where(pc.invert(fits))
        if stray.any() and stray.sum() >= where(fits).sum() and not _mostly_numbers(cells):
            return None
        if stray.any():
            remedy = ", which is no number: correct it, name it with --missing, or leave the column out with --columns"
            raise table.refuse(name, int(stray.argmax()), remedy)
        values = _floats(pc.replace_substring(pc.replace_substring_regex(cells, _GROUPS[mark], ""), ",", "."))
    table.sentinels += int(where(marked).sum())
    return values


def _at_once(cells: Cells, mark: str) -> np.ndarray | None:
    """The numbers, if every cell is a plain one."""
    with suppress(pa.ArrowInvalid):
        for part in (cells.slice(0, 16), cells):  # a failing cast is slow, so try a few first
            if mark == "comma" and pc.any(pc.match_substring(part, ".")).as_py():
                return None
            values = _floats(pc.replace_substring(part, ",", ".") if mark == "comma" else part)
        return values
    return None


def _mostly_numbers(cells: Cells) -> bool:
    """Numbers in several notations, such as with different units, are not text to leave out."""
    sample = cells.drop_null().slice(0, 50).to_pylist()
    return 2 * sum(kind(cell) == NUMBER for cell in sample) > len(sample)


def _bare(cells: Cells) -> Cells:
    """Without padding, symbols and the column's unit; with plain digits, signs and spaces."""
    cells = pc.utf8_trim(cells, PADDING)
    if not pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        cells = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "\u2212", "-")
        cells = pc.replace_substring(cells, "\u2019", "'")
    if not pc.any(pc.match_substring_regex(cells, r"[^-+\d., ']|-$")).as_py():
        return cells
    first = "".join(cells.drop_null().slice(0, 1).to_pylist())
    if unit := re.search(rf"\d({UNIT})$", first):
        cells = pc.replace_substring_regex(cells, f"{unit[1]}$", "")
    cells = pc.replace_substring_regex(cells, rf" ?({SYMBOL}) ?", "")
    for word, digit in _WORDS.items():
        cells = pc.replace_substring_regex(cells, f"(?i)^{word}$", digit)
    return pc.replace_substring_regex(cells, r"^(?:\((.*)\)|(.*\d)-)$", r"-\1\2")  # as accountants write a minus
