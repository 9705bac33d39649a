"""Opens a file or an object as a `Table`. A file's first bytes say what it is, never its suffix."""

import bz2
import gzip
import lzma
import re
import zipfile
from collections.abc import Callable, Mapping
from io import BytesIO
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from neurofc.data import binary, text
from neurofc.data.limits import require_bytes, unpack
from neurofc.data.options import Reading
from neurofc.data.table import Table, choose
from neurofc.export.errors import InputError, require

_STREAMS: dict[bytes, tuple[str, Callable[[Any], Any]]] = {
    b"\x1f\x8b\x08": ("gzip", gzip.open),
    b"BZh": ("bzip2", bz2.open),
    b"\xfd7z": ("xz", lzma.open),
}
_TABLES = ".csv", ".tsv", ".txt", ".dat", ".xlsx", ".parquet", ".npy", ".h5", ".hdf5", ".gz"
_DEEPEST = 2  # archives within each other


def of_file(name: str, path: Path, reading: Reading) -> Table:
    try:
        with path.open("rb") as file:
            return _opened(name, file, path.stat().st_size, reading, 0)
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from error
    except MemoryError as error:
        raise InputError(f"{name} is too large for this machine's memory") from error
    except Exception as error:  # each library has errors of its own
        cause = " ".join(str(error).split())[:120] or type(error).__name__
        raise InputError(f"{name} is truncated or damaged: {cause}") from error


def of_object(name: str, data: Any) -> Table:
    data = data.to_pandas() if hasattr(data, "to_pandas") else data  # Arrow, Polars and xarray
    if isinstance(data, pd.DataFrame | pd.Series):
        return Table.of_frame(name, pd.DataFrame(data), {"format": "DataFrame"})
    try:
        if isinstance(data, Mapping):
            return of_object(name, pd.DataFrame(data))
        values = np.asanyarray(data.detach().cpu().numpy() if hasattr(data, "detach") else data)
    except (ValueError, TypeError) as error:
        raise InputError(f"{name} is not a table: {error}") from error
    require(values.ndim, "data must be a file, a known name, a DataFrame or a [rows, columns] array")
    return binary.array(name, values, "array")


def _opened(name: str, file: IO[bytes], size: int, reading: Reading, depth: int) -> Table:
    require_bytes(name, size, size)
    opening = file.read(5)
    file.seek(0)
    match opening[:4]:
        case b"PAR1" if not re.match(rb"[\s -~]", opening[4:]):  # else a heading, as in PAR1,PAR2
            return binary.parquet(name, file, size)
        case b"\x93NUM":
            return binary.npy(name, file, size)
        case b"\x89HDF":
            return binary.hdf5(name, file, size, reading)
        case b"\xd0\xcf\x11\xe0":
            raise InputError(f"{name} is an old or password-protected Excel file: save it as .xlsx or CSV")
        case b"PK\x03\x04":
            archive = zipfile.ZipFile(file)
            if "xl/workbook.xml" in archive.namelist():
                require_bytes(name, sum(entry.file_size for entry in archive.infolist()), size)
                return binary.workbook(name, file, size, reading)
            entry = archive.getinfo(choose(name, "files", _members(name, archive), reading.sheet))
            require(not entry.flag_bits & 1, f"{name} is protected by a password: unpack it first")
            # The other methods are unpacked without a bound on each piece.
            require(entry.compress_type in (0, 8), f"{name} is packed by an unusual method: unpack it first")
            require_bytes(name, entry.file_size, min(entry.compress_size, size))
            form = {"packed": "zip", "member": entry.filename}
            data = unpack(name, archive.open(entry), file)
        case _ if opening[:3] in _STREAMS:
            method, decompress = _STREAMS[opening[:3]]
            form, data = {"packed": method}, unpack(name, decompress(file), file)
        case _:
            return text.read(name, file.read(), reading)
    require(depth < _DEEPEST, f"{name} holds archives within archives: unpack it first")
    table = _opened(name, BytesIO(data), len(data), reading, depth + 1)
    table.form |= form
    return table


def _members(name: str, archive: zipfile.ZipFile) -> list[str]:
    """The files that could be the table, less those that a Mac adds, and a README beside them."""
    files = [entry.filename for entry in archive.infolist() if not entry.is_dir()]
    require(not any(file.endswith("/data.pkl") for file in files), f"{name} is not data, but a checkpoint")
    require("content.xml" not in files, f"{name} is an OpenDocument file: save it as .xlsx or CSV")
    files = [file for file in files if not Path(file).name.lower().startswith((".", "readme", "licen"))]
    return [file for file in files if file.lower().endswith(_TABLES)] or files
