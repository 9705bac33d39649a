"""Reads a pipe a line at a time: a number, or a row of a table. A line that makes no sense is skipped, and told."""

import csv
import math
import re
from collections.abc import Callable, Iterator
from io import TextIOBase

from neurofc.data.cells import DATE, EMPTY, TEXT, TIME_NAME, is_time_of_day, kind
from neurofc.data.numbers import LARGEST_VALUE
from neurofc.data.options import Reading
from neurofc.data.table import tidy
from neurofc.export.errors import require
from neurofc.online.sources import Observation, choose_column

LONGEST_LINE = 1 << 16
TOLD = 10  # bad lines; the rest are only counted
HELD = 10  # lines that wait for the layout to be settled
NAME = "the pipe"


class Lines:
    """The first line with a number settles the layout. Its header is the last line before it that names its fields."""

    def __init__(
        self, file: TextIOBase, reading: Reading, predict: str | None, earlier: str, tell: Callable[[str], None]
    ) -> None:
        for option in reading.chosen().keys() - {"columns", "missing", "decimal"}:
            require(False, f"--{option.replace('_', '-')} is for a file: a pipe's lines are taken as they come")
        require(len(reading.columns or ()) <= 1, "a stream forecasts one column")
        self._file, self._reading, self._earlier, self._tell = file, reading, earlier, tell
        self._predict = predict or next(iter(reading.columns or ()), None)
        self._separator, self._width, self._at = "", 0, 0
        self._time: int | None = None
        self._header: list[str] = []
        self._begun = False  # what stands above a header is no data
        self.column, self.bad = "", 0

    def __iter__(self) -> Iterator[Observation]:
        waiting: list[tuple[int, str]] = []
        for number, line in enumerate(self._lines(), 1):
            if line.strip() and not line.startswith("#"):
                waiting.append((number, line))
                if self._width or self._settle([text for _, text in waiting]):
                    yield from filter(None, (self._read(*numbered) for numbered in waiting))
                    waiting.clear()
                elif len(waiting) > HELD:
                    self._skip(*waiting.pop(0))
        for numbered in waiting:
            self._skip(*numbered)

    def _read(self, number: int, line: str) -> Observation | None:
        fields = self._fields(line)
        if self._header and self._header[self._at] in fields and sorted(fields) == sorted(self._header):
            if fields != self._header:  # a writer that starts again may have another order
                self._at = fields.index(self._header[self._at])
                self._time = None if self._time is None else fields.index(self._header[self._time])
                self._header = fields
            self._begun = True
        elif self._begun and len(fields) == self._width and (value := self._value(fields[self._at])) is not None:
            return Observation(value, "" if self._time is None else tidy(fields[self._time])[:64])
        else:
            self._skip(number, line)
        return None

    def _lines(self) -> Iterator[str]:
        while line := self._file.readline(LONGEST_LINE):
            whole = line
            while len(line) == LONGEST_LINE and not line.endswith("\n"):
                line, whole = self._file.readline(LONGEST_LINE), "a line that is far too long"
            yield whole.strip("\r\n\ufeff ")

    def _skip(self, number: int, line: str) -> None:
        self.bad += 1
        if self.bad <= TOLD:
            self._tell(f"skipped line {number:,}: {line[:60]!r}" + "; any more are only counted" * (self.bad == TOLD))

    def _fields(self, line: str) -> list[str]:
        if self._separator == " ":  # a date may hold one too
            return re.split(r"\s+(?!\d\d?:\d\d)", line)
        return [field.strip() for field in next(csv.reader([line], delimiter=self._separator))]

    def _value(self, cell: str) -> float | None:
        """None for what is no number."""
        if cell in self._reading.missing or kind(cell) == EMPTY:
            return math.nan
        plain_comma = self._separator == ";" and not re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", cell)
        comma = self._reading.decimal == "comma" or (plain_comma and not self._reading.decimal)
        number = _number(cell.replace(",", ".") if comma else cell)
        if number is None or abs(number) > LARGEST_VALUE:
            return None
        return math.nan if number in map(_number, self._reading.missing) else number

    def _settle(self, lines: list[str]) -> bool:
        """By the last of the lines so far."""
        line = lines[-1]
        marks = ";\t" if self._reading.decimal == "comma" else ";\t,"
        self._separator = next((mark for mark in marks if mark in line), " " if " " in line else "\t")
        *before, fields = map(self._fields, lines)
        header = next((row for row in reversed(before) if _is_header(row, fields)), [])
        numbers = [at for at, cell in enumerate(fields) if self._value(cell) is not None]
        times = [at for at, cell in enumerate(fields) if _is_time(cell)]
        named, kinds = bool(header), list(map(kind, fields))
        plain = len(fields) == len(numbers) + len(times) and all(fields)
        repeated = times and any(list(map(kind, row)) == kinds for row in before)
        blank = set(kinds) == {EMPTY} and (len(fields) > 1 or not named)  # such as a rule, or a spreadsheet's empty row
        if blank or not numbers or not (named or plain or repeated):
            return False
        names = [tidy(name) for name in header] if named else [str(at + 1) for at in range(len(fields))]
        times += [at for at in numbers if named and (TIME_NAME.fullmatch(names[at]) or not names[at])]
        choices = tuple(names[at] for at in numbers if at not in times) or (names[numbers[-1]],)
        both_ways = not named and len(fields) == 2 and self._predict is None and re.fullmatch(r"[-+]?\d+,\d+", line)
        require(not both_ways, f"{NAME} starts with {line!r}: give --decimal comma, or choose a field with --predict 2")
        chosen = choose_column(NAME, choices, self._predict, self._earlier)
        self._width, self._at, self._time = len(fields), names.index(chosen), next(iter(times), None)
        self.column, self._header, self._begun = chosen if named else "", header, not named
        return True


def _is_time(cell: str) -> bool:
    return kind(cell) == DATE or is_time_of_day(cell)


def _is_header(row: list[str], fields: list[str]) -> bool:
    """It has a word where the fields have none, or it starts with the blank that pandas puts over an index."""
    if len(row) != len(fields) or any(map(_is_time, row)):
        return False
    return any(kind(name) == TEXT != kind(cell) for name, cell in zip(row, fields, strict=True)) or not row[0]


def _number(text: str) -> float | None:
    return float(text) if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text, re.ASCII) else None
