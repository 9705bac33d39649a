"""The choices that settle what a file leaves open."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from neurofc.export.errors import require

NO_TIME = "none"  # as `time_column`
ROWS = "rows"  # as `step`

CHOICES = {
    "date_order": ("dmy", "mdy", "ymd"),
    "decimal": ("point", "comma"),
    "header": ("yes", "no"),
    "period": ("common", "all"),
}


@dataclass(frozen=True)
class Reading:
    """Plain values, so that a model can store how its training file was read. None leaves a choice to the reader."""

    time_column: str | None = None
    columns: tuple[str, ...] | None = None
    missing: tuple[str, ...] = ()  # cells that stand for no value, such as -9999
    sheet: str | None = None  # of a workbook, a zip or an HDF5 file
    header: str | None = None  # whether a first row of numbers names the columns
    decimal: str | None = None  # the mark in numbers that read both ways
    date_order: str | None = None  # of dates that read in several ways
    step: str | None = None  # such as 15min or month, or ROWS to take the rows as they come
    period: str | None = None  # to keep, where series start or end apart

    def __post_init__(self) -> None:
        given = vars(self) | {"columns": _texts(self.columns) or None, "missing": _texts(self.missing)}
        if isinstance(self.header, bool):
            given["header"] = "yes" if self.header else "no"
        for name, value in given.items():
            plain = value if value is None or name in ("columns", "missing") else str(value).strip()
            if plain is not None and name in CHOICES:
                option, choices = name.replace("_", "-"), CHOICES[name]
                require(plain in choices, f"--{option} must be {' or '.join(choices)}, not {plain!r}")
            object.__setattr__(self, name, plain)

    @classmethod
    def from_dict(cls, options: Mapping[str, Any]) -> "Reading":
        names = [field.name for field in fields(cls)]
        for option in options:
            require(option in names, f"there is no reading option {option!r}: choose from {', '.join(names)}")
        return cls(**options)

    def chosen(self) -> dict[str, Any]:
        """The options that are set, as `read` takes them."""
        return {name: value for name, value in vars(self).items() if value not in (None, ())}


def _texts(values: Any) -> tuple[str, ...]:
    many = isinstance(values, Iterable) and not isinstance(values, str)
    return tuple(dict.fromkeys(str(value).strip() for value in (values if many else [values]) if value is not None))
