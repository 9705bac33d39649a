"""What a cell of text, or a column's name, looks like at a glance."""

import re
import unicodedata
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow.compute as pc

EMPTY, NUMBER, DATE, TEXT = "empty", "number", "date", "text"

# As pandas, R, databases and spreadsheets write no value; in lower case.
_ERRORS = "#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv", "#wert!"
_WORDS = "na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "none", "<na>", "inf", "-inf", "infinity", "-infinity"
NO_VALUE = frozenset(("", "-", "--", "---", "\u2013", "\u2014", "?", ".", "..", "\\n", *_WORDS, *_ERRORS))

PADDING = ' \t"\xa0'
SYMBOL = r"[$€£¥%]|°[CF]?"
UNIT = r" [A-Za-z\u03bc][A-Za-z/]{0,5}[23]?"  # after NFKC

TIME_NAME = re.compile(
    r"<?(ds|ts|dt|datum|zeit(stempel|punkt)?|fecha|epoch|unix|(unix|epoch|utc|local)?[ _]?(date|time)[ _/]?(time)?[ _]?"
    r"(stamp)?)[ _]?(s|ms|us|ns|utc|local|[(\[].*[)\]])?>?",
    re.IGNORECASE,
)

_SIGN, _GROUP = "[-+\u2212]?", "[,.'\u2019 ]"
_DIGITS = rf"(\d+|\d{{1,3}}({_GROUP}\d{{2,3}})*{_GROUP}\d{{3}}|(?=[.,]\d))([.,]\d*)?([eE][-+]?\d+)?"
_NUMBER = re.compile(rf"\(?{_SIGN}({SYMBOL})? ?{_SIGN}{_DIGITS}[-)]?(\s?({SYMBOL})|{UNIT})?|(?i:true|false)")

WEEKDAY = r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_MONTH, _NTH, _YEAR = (
    r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?",
    r"\d\d?(st|nd|rd|th)?",
    r"(\d\d){1,2}",
)
_DAYS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    rf"\d\d?(-\d\d?-|/\d\d?/|\. ?\d\d?\. ?){_YEAR}",
    r"\d{8}(?=[T ]\d\d)",
    r"\d{4}([-/]|[- ]?[MQW])\d\d?|(\d\d?[-/]|Q\d[- /]?)\d{4}",  # months, quarters and weeks
    rf"\d{{4}}[- ]{_MONTH}([- ]\d\d?)?",
    rf"({_NTH}[-./ ]{{0,2}})?{_MONTH}[-/ ]{{0,2}}({_NTH},?[-/ ])?{_YEAR}",
)
_CLOCK = r"\d\d?(:\d\d(:\d\d([.,]\d+)?)?( ?[ap]\.?m\.?)?| ?[ap]m)"
_ZONE = r"( ?[a-z]{1,4})?( ?[-+]\d\d:?(\d\d)?)?"
_AFTER = r" \d{4}| ?- ?[-\d./ :]{5,20}| \([a-z/ ]+\)"  # the year, the end of an interval, or a zone's name
_NO_COLONS = r"T\d\d(\d{4})?|(?<=\d{8}) \d{4}(\d\d)?| +\d\d?(\.\d\d){1,2}"
_DATE = re.compile(rf"({WEEKDAY})?({'|'.join(_DAYS)})(((T|_|,? +){_CLOCK}|{_NO_COLONS}){_ZONE}({_AFTER})?)?", re.I)
_DATE_LIKE = re.compile(
    r"(?<!\d)(19|20)\d\d[-/.]?[01]\d[-/.]?[0-3]\d|\d[-/. ](\d\d?|[^\W\d]{3,}\.?)[-/. ](19|20)\d\d(?!\d)|\d年\d"
    rf"|\d[-/.]\d.*\d:\d\d|^\d\d?[- ]{_MONTH}$|^{_MONTH.replace('[a-z]*', '')}[- ]\d\d?\b",
    re.IGNORECASE,
)
_TIME_OF_DAY = re.compile(rf"{_CLOCK}( ?- ?{_CLOCK})?", re.IGNORECASE)
_ZEROS = bytes.maketrans(b"123456789", b"000000000")


def kind(cell: str) -> str:
    """With zeros for their digits, a table's cells come in a few shapes, and each is looked at once."""
    written = cell[:200].encode("utf-8", "backslashreplace")
    held = _kind(written.translate(_ZEROS))
    return _kind(written) if held == TEXT else held  # m2 is a unit, and m0 is not


@lru_cache(4096)
def _kind(written: bytes) -> str:
    cell = unicodedata.normalize("NFKC", written.decode()).strip()
    if cell.lower() in NO_VALUE:
        return EMPTY
    if len(cell) > 64:
        return TEXT
    return DATE if _DATE.fullmatch(cell) else NUMBER if _NUMBER.fullmatch(cell) else TEXT


def is_unread_date(cell: str) -> bool:
    """Text that seems to hold a date, in a form that is not known."""
    return kind(cell) == TEXT and bool(_DATE_LIKE.search(cell[:64]))


def is_time_of_day(cell: str) -> bool:
    return bool(_TIME_OF_DAY.fullmatch(cell.strip()))


def where(condition: Any) -> np.ndarray:
    """An Arrow condition as a NumPy mask, false at nulls."""
    return np.array(pc.fill_null(condition, False), bool)
