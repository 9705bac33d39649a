"""Workbooks, Parquet, NumPy and pandas' HDF5 layout. Each library is imported only for its own format."""

import datetime
import math
import re
import warnings
import zoneinfo
from itertools import islice
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from neurofc.data import layout
from neurofc.data.limits import require_bytes, require_cells
from neurofc.data.options import Reading
from neurofc.data.table import Table, choose, is_text, some, text_columns
from neurofc.export.errors import require

_SHEET_ROWS = 1 << 20  # Excel's own limit
_LONGEST_TEXT = 200


def workbook(name: str, file: IO[bytes], size: int, reading: Reading) -> Table:
    """Formulas give the values that were last saved with them."""
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # about styles and extensions
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # the declared size is often wrong
        shown = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible" or sheet.title == reading.sheet]
        titles = [sheet.title for sheet in shown if len(shown) == 1 or _has_numbers(sheet)]
        title = choose(name, "sheets", titles, reading.sheet)
        rows, width, cells = list[list[str]](), 0, 0
        for row in book[title].iter_rows(values_only=True):
            cells += len(row)
            rows.append([_as_text(cell) for cell in row])
            while rows[-1] and not rows[-1][-1]:
                rows[-1].pop()
            width = max(width, len(rows[-1]))
            if row or len(rows) > _SHEET_ROWS:
                require(len(rows) <= _SHEET_ROWS, f"{name} is too large: it has more rows than a sheet can")
                require_cells(name, len(rows), max(width, cells // len(rows)), size // 20)
    found = layout.find(name, [row + [""] * (width - len(row)) for row in rows[: layout.HEAD]], reading.header)
    return layout.table(name, found, text_columns(rows[found.start :], width), {"format": "xlsx", "sheet": title})


def _has_numbers(sheet: Any) -> bool:
    rows = islice(sheet.iter_rows(values_only=True, max_col=64), layout.HEAD)
    return sum(any(re.match(r"[-+]?\d", str(cell)) for cell in row) for row in rows) > 1


def _as_text(cell: object) -> str:
    if isinstance(cell, float):  # never with three decimals, which could pass for thousands
        return re.sub(r"(\.\d{3})$", r"\g<1>0", repr(cell))
    if isinstance(cell, datetime.timedelta):
        return "{}:{:02}:{:02}".format(*divmod(int(cell.total_seconds()) // 60, 60), cell.seconds % 60)
    return "" if cell is None else str(cell)[:_LONGEST_TEXT]


def parquet(name: str, file: IO[bytes], size: int) -> Table:
    from pyarrow.parquet import ParquetFile

    source = ParquetFile(file)
    meta, schema = source.metadata, source.schema_arrow
    groups = [meta.row_group(at) for at in range(meta.num_row_groups)]
    require_cells(name, max(meta.num_rows, sum(group.num_rows for group in groups)), meta.num_columns, size)
    chunks = [group.column(at) for group in groups for at in range(group.num_columns)]
    require_bytes(name, sum(chunk.total_uncompressed_size for chunk in chunks), size)
    flat = [field.name for field in schema if not (pa.types.is_nested(field.type) or "binary" in str(field.type))]
    texts = [field.name for field in schema if field.name in flat and "string" in str(field.type)]
    # As a dictionary, a long text is held once however often it is repeated. Arrow cannot do that for delta encodings.
    deltas = {chunk.path_in_schema for chunk in chunks if any("DELTA" in name for name in chunk.encodings)}
    texts = [text for text in texts if text not in deltas]
    held = ParquetFile(file, metadata=meta, read_dictionary=texts).read(flat, use_threads=False)
    indexes = [index for index in (schema.pandas_metadata or {}).get("index_columns", []) if isinstance(index, str)]
    order = sorted(range(held.num_columns), key=lambda at: held.column_names[at] not in indexes)
    labels = [re.sub(r"__index_level_\d+__", "index", held.column_names[at]) for at in order]
    table = Table.of(name, labels, [_plain(held.column(at), schema, held.field(at)) for at in order], {})
    table.form["format"] = "Parquet"
    if len(flat) < len(schema):
        table.notes.append(f"left out nested or binary columns: {some([n for n in schema.names if n not in flat])}")
    return table


def _plain(cells: Any, schema: Any, field: Any) -> Any:
    """Numbers, timestamps or short text."""
    kind = cells.type
    if pa.types.is_dictionary(kind):
        parts = [
            pc.utf8_slice_codeunits(part.dictionary.cast("string"), 0, _LONGEST_TEXT).take(part.indices)
            for part in cells.chunks
        ]
        return pa.chunked_array(parts, "string")
    if "pandas.period" in str(kind) or b"pandas.period" in (field.metadata or {}).values():
        (described,) = [column for column in schema.pandas_metadata["columns"] if column["field_name"] == field.name]
        ordinals = [getattr(part, "storage", part).to_numpy() for part in cells.chunks]
        frequency = pd.PeriodDtype(described["numpy_type"]).freq
        return pa.array(pd.PeriodIndex.from_ordinals(np.concatenate(ordinals), freq=frequency).to_timestamp())
    if pa.types.is_timestamp(kind) or pa.types.is_float32(kind) or is_text(cells):
        return cells
    return cells.cast("string") if pa.types.is_temporal(kind) else cells.cast("float64", safe=False)


def npy(name: str, file: IO[bytes], size: int) -> Table:
    old = np.lib.format.read_magic(file) == (1, 0)
    shape, _, dtype = (np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0)(file)
    require(not dtype.hasobject, f"{name} holds Python objects, which could run code: save an array of numbers")
    require_cells(name, shape[0] if shape else 1, math.prod(shape[1:]))
    require(math.prod(shape) * dtype.itemsize <= size - file.tell(), f"{name} is shorter than its header declares")
    file.seek(0)
    return array(name, np.lib.format.read_array(file), "npy")


def array(name: str, values: np.ndarray, kind: str) -> Table:
    if values.ndim > 2:
        values = values.reshape(len(values), *[length for length in values.shape[1:] if length != 1])
    require(values.ndim in (1, 2), f"{name} must be an array of [rows, columns], not of shape {list(values.shape)}")
    require_cells(name, len(values), math.prod(values.shape[1:]))
    if not isinstance(values, np.ma.MaskedArray):
        values = values.astype(values.dtype.newbyteorder("="), copy=False)
    return Table.of_frame(name, pd.DataFrame(values), {"format": kind})


def hdf5(name: str, file: IO[bytes], size: int, reading: Reading) -> Table:
    """A frame in pandas' fixed format, or a bare array. pandas' own reader would unpickle parts of the file."""
    import h5py

    with h5py.File(file, "r") as root:
        links: dict[str, Any] = {}
        root.visititems_links(links.__setitem__)
        linked = f"{name} holds a link to other data, and links are not followed"
        require(all(isinstance(link, h5py.HardLink) for link in links.values()), linked)
        sets = {path: item for path in links if isinstance(item := root[path], h5py.Dataset)}
        require(not any(item.external or item.is_virtual for item in sets.values()), linked)
        require(not {"layer", "neurofc"} & set(links), f"{name} is not data, but a net")
        frames = [path.rpartition("/")[0] for path in sets if path.endswith("/axis1")]
        require(
            frames or not any(path.endswith("/table") for path in sets),
            f"{name} is in pandas' table format: save it with format='fixed', or as Parquet",
        )
        key = choose(name, "tables", frames or list(sets), reading.sheet)

        def load(path: str) -> np.ndarray:
            item = sets[path]
            require_cells(name, item.shape[0] if item.shape else 1, math.prod(item.shape[1:]), size)
            require_bytes(name, max(item.nbytes, math.prod(item.chunks or ()) * item.dtype.itemsize), size)
            require(not item.dtype.hasobject, f"{name}: {path} holds Python objects, not numbers")
            return item[...]

        if not frames:
            return array(name, load(key), "HDF5")
        blocks = [path for path in sets if re.fullmatch(rf"{re.escape(key)}/block\d+_values", path)]
        require_cells(name, len(sets[f"{key}/axis1"]), sum(math.prod(sets[path].shape[1:]) for path in blocks), size)
        columns, pickled = dict[str, Any](), []
        for path in blocks:
            labels = _labels(load(path.removesuffix("values") + "items"))
            if sets[path].dtype.hasobject:
                pickled += labels
            else:
                columns |= dict(zip(labels, _timed(load(path), sets[path].attrs, "value_type"), strict=True))
        frame = pd.DataFrame({label: columns[label] for label in _labels(load(f"{key}/axis0")) if label in columns})
        (frame.index,) = _timed(load(f"{key}/axis1")[:, None], sets[f"{key}/axis1"].attrs, "kind")
    table = Table.of_frame(name, frame, {"format": "HDF5", "sheet": key})
    if pickled:
        table.notes.append(f"left out columns of text: {some(pickled)}")
    return table


def _labels(values: np.ndarray) -> list[str]:
    return [label.decode(errors="replace") if isinstance(label, bytes) else str(label) for label in values.tolist()]


def _timed(values: np.ndarray, attributes: Any, key: str) -> list[Any]:
    """The columns of a block. pandas stores times as integers, in UTC if they have a zone."""
    kind = re.search(r"datetime64(?:\[(\w+))?", str(attributes.get(key)))
    if not kind:
        return [_labels(column) if column.dtype.kind == "S" else column for column in values.T]
    columns = [pd.DatetimeIndex(column.astype(f"datetime64[{kind[1] or 'ns'}]")) for column in values.T]
    if "tz" not in attributes:
        return columns
    named = re.search(r"[A-Z][a-z]+/[A-Z][A-Za-z_/]+", str(attributes["tz"]))
    return [column.tz_localize("UTC").tz_convert(zoneinfo.ZoneInfo(named[0]) if named else "UTC") for column in columns]
