"""Named columns of cells, as a source holds them, before any has a meaning."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from neurofc.data.limits import require_cells
from neurofc.export.errors import InputError, require

Cells = Any  # an Arrow array of text, numbers or timestamps

_TEXT_TYPES = pa.string().id, pa.large_string().id


@dataclass
class Table:
    name: str
    columns: dict[str, Cells]
    rows: np.ndarray  # each row's number, as its owner sees it
    form: dict[str, Any]  # what was understood, for `inspect`
    notes: list[str] = field(default_factory=list)
    sentinels: int = 0  # cells that held a value given as missing
    later_rows: int = 0  # times that only series which were left out have, after all others

    @classmethod
    def of(cls, name: str, labels: Sequence[object], cells: Sequence[Cells], form: dict[str, Any]) -> "Table":
        """Names lose their padding, an empty one becomes `Unnamed: 3`, and a second `load` becomes `load.1`."""
        names = [tidy(label) or f"Unnamed: {at}" for at, label in enumerate(labels)]
        taken, repeats, columns = set(names), Counter[str](), {}
        for label, column in zip(names, cells, strict=True):
            unique = label
            while unique in columns or (unique != label and unique in taken):
                repeats[label] += 1
                unique = f"{label}.{repeats[label]}"
            columns[unique] = column
        notes = [f"renamed repeated columns to {some([key for key in columns if key not in taken])}"] if repeats else []
        return cls(name, columns, np.arange(1, len(cells[0]) + 1 if cells else 1), form, notes)

    @classmethod
    def of_frame(cls, name: str, frame: pd.DataFrame, form: dict[str, Any]) -> "Table":
        """An index is a column too, unless it only numbers the rows."""
        require_cells(name, *frame.shape)
        labels = [" ".join(map(str, label)) if isinstance(label, tuple) else label for label in frame.columns]
        columns = [column for _, column in frame.items()]
        for level in reversed(range(frame.index.nlevels)):
            index = frame.index.get_level_values(level)
            if index.name is not None or not pd.api.types.is_numeric_dtype(index):
                labels.insert(0, "index" if index.name is None else index.name)
                columns.insert(0, pd.Series(index))
        return cls.of(name, labels, [_cells(column) for column in columns], form)

    def __len__(self) -> int:
        return len(self.rows)

    def keep(self, wanted: np.ndarray) -> None:
        """Only these rows."""
        first, count = int(wanted.argmax()), int(wanted.sum())
        in_one_run, mask = wanted[first : first + count].all(), pa.array(wanted)
        self.columns = {
            name: cells.slice(first, count) if in_one_run else cells.filter(mask)
            for name, cells in self.columns.items()
        }
        self.rows = self.rows[wanted]

    def refuse(self, column: str, at: int, remedy: str) -> InputError:
        cell = self.columns[column][at].as_py()
        held = "is empty" if cell is None else f"holds {str(cell)[:40]!r}"
        return InputError(f"{self.name}: row {self.rows[at]:,} of column {column!r} {held}{remedy}")


def text_columns(rows: Collection[Sequence[str]], width: int) -> list[Cells]:
    """With nulls for empty cells, and past the end of a short row."""
    return [pa.array([row[at] or None if at < len(row) else None for row in rows], "string") for at in range(width)]


def is_text(cells: Cells) -> bool:
    return cells.type.id in _TEXT_TYPES


def matched(wanted: Iterable[str], names: Iterable[str]) -> dict[str, str]:
    """Each wanted name that is among `names`: exactly, or else but for letter case, spaces and underscores."""
    wanted, exact, loose = list(wanted), dict.fromkeys(names), dict[str, list[str]]()
    for name in exact if any(want not in exact for want in wanted) else ():
        loose.setdefault(_loosely(name), []).append(name)
    found = {want: [want] if want in exact else loose.get(_loosely(want), []) for want in wanted}
    claims = Counter(hits[0] for hits in found.values() if len(hits) == 1)
    return {want: hits[0] for want, hits in found.items() if len(hits) == 1 and (want in exact or claims[hits[0]] == 1)}


def listed(wanted: Iterable[str], names: Sequence[str]) -> list[str]:
    """With each entry that is no name by itself taken as a list with commas."""
    entries = ([want] if "," not in want or matched([want], names) else want.split(",") for want in wanted)
    return [name.strip() for entry in entries for name in entry if name.strip()]


def choose(name: str, what: str, present: Sequence[str], wanted: str | None) -> str:
    """One sheet of a workbook, file of a zip or table of an HDF5 file."""
    require(present, f"{name} holds no table")
    if len(present) == 1:
        return present[0]
    require(wanted is not None, f"{name} holds several {what}, {some(present)}: choose one with --sheet")
    short = {entry.rpartition("/")[2]: entry for entry in present}
    entries = {entry: entry for entry in present} | (short if len(short) == len(present) else {})
    found = matched([str(wanted)], entries)
    require(found, f"--sheet: {name} has no {wanted!r}, only {some(present)}")
    return entries[found[str(wanted)]]


def some(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:60]) for name in names[:4])
    return shown + (f" and {len(names) - 4:,} more" if len(names) > 4 else "")


def tidy(label: object) -> str:
    return unicodedata.normalize("NFC", " ".join(str(label).split()))


def _loosely(name: str) -> str:
    return "".join(tidy(name).replace("_", " ").split()).casefold()


def _cells(column: pd.Series) -> Cells:
    column = column.infer_objects()
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if column.dtype.kind in "biuf":
        return pa.array(column.to_numpy(np.float32 if column.dtype == np.float32 else float, na_value=np.nan))
    if column.dtype.kind == "M":
        return pa.array(column)
    return pa.array(column.astype(str).where(column.notna(), None), pa.large_string(), from_pandas=True)
