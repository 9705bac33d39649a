"""Reads a pipe a line at a time: a number, or a row of a table. A line that makes no sense is skipped, and told."""

import csv
import math
import re
from collections.abc import Callable, Iterator
from io import TextIOBase

from neurofc.data.cells import DATE, EMPTY, TIME_NAME, is_time_of_day, kind
from neurofc.data.numbers import LARGEST_VALUE
from neurofc.data.options import Reading
from neurofc.data.table import tidy
from neurofc.export.errors import require
from neurofc.online.sources import Observation, choose_column

LONGEST_LINE = 1 << 16
TOLD = 10  # bad lines; the rest are only counted
NAME = "the pipe"


class Lines:
    """The first line with a number settles the layout. The one before is its header, if it has as many fields."""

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
        self.column, self.bad = "", 0

    def __iter__(self) -> Iterator[Observation]:
        waiting = 0, ""  # the line that may be a header
        for number, line in enumerate(self._lines(), 1):
            if not line.strip() or line.startswith("#"):
                continue
            if not self._width:
                settled = self._settle(line, waiting[1])
                if waiting[1] and not self.column:
                    self._skip(*waiting)
                if not settled:
                    waiting = number, line
                    continue
            fields = self._fields(line)
            if len(fields) == self._width and (value := self._value(fields[self._at])) is not None:
                yield Observation(value, "" if self._time is None else tidy(fields[self._time])[:64])
            else:
                self._skip(number, line)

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

    def _settle(self, line: str, before: str) -> bool:
        marks = ";\t" if self._reading.decimal == "comma" else ";\t,"
        self._separator = next((mark for mark in marks if mark in line), " " if " " in line else "\t")
        fields, header = self._fields(line), self._fields(before) if before else []
        numbers = [at for at, cell in enumerate(fields) if self._value(cell) is not None]
        times = [at for at, cell in enumerate(fields) if kind(cell) == DATE or is_time_of_day(cell)]
        named = len(header) == len(fields)
        words = len(fields) > len(numbers) + len(times)
        if not numbers or (not named and (words or not all(fields))):
            return False
        names = [tidy(name) for name in header] if named else [str(at + 1) for at in range(len(fields))]
        times += [at for at in numbers if named and (TIME_NAME.fullmatch(names[at]) or not names[at])]
        choices = tuple(names[at] for at in numbers if at not in times) or (names[numbers[-1]],)
        both_ways = not named and len(fields) == 2 and self._predict is None and re.fullmatch(r"[-+]?\d+,\d+", line)
        require(not both_ways, f"{NAME} starts with {line!r}: give --decimal comma, or choose a field with --predict 2")
        chosen = choose_column(NAME, choices, self._predict, [self._earlier])
        self._width, self._at, self._time = len(fields), names.index(chosen), next(iter(times), None)
        self.column = chosen if named else ""
        return True


def _number(text: str) -> float | None:
    return float(text) if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text, re.ASCII) else None
