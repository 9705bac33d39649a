"""Reading and writing files so that a failure gives one clear line and damages nothing."""

import hashlib
import os
import uuid
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from neurofc.export.errors import InputError, require

PathLike = str | os.PathLike[str]


def existing(path: PathLike) -> Path:
    path = Path(path)
    require(path.exists(), f"{path}: no such file")
    require(path.is_file(), f"{path} is not a file")
    return path


def kind_of(path: PathLike) -> str:
    """Whether a file is a net, a checkpoint, a stream's state or data: by what it holds, or else by its suffix."""
    path = Path(path)
    with suppress(Exception):  # whatever is wrong with the file, its own reader will say
        with existing(path).open("rb") as file:
            opening = file.read(4)
        if opening == b"\x89HDF":
            import h5py

            with h5py.File(path, "r") as root:
                if "neurofc/host/live" in root:
                    return "state"
                return "net" if {"layer", "neurofc"} & set(root) or path.suffix == ".net" else "data"
        if opening == b"PK\x03\x04":
            with zipfile.ZipFile(path) as archive:
                return "checkpoint" if any(name.endswith("/data.pkl") for name in archive.namelist()) else "data"
    return {".net": "net", ".pt": "checkpoint"}.get(path.suffix, "data")


def writable(path: PathLike) -> Path:
    """The file that writing to `path` would replace. Call it before long work, to fail early."""
    target = Path(os.path.realpath(path))
    require(target.parent.is_dir(), f"cannot write {path}: the folder {target.parent} does not exist")
    require(target.is_file() or not os.path.lexists(target), f"cannot write {path}: it is not a regular file")
    require(os.access(target.parent, os.W_OK), f"cannot write {path}: the folder is read-only")
    return target


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only once the block has finished."""
    target = writable(path)
    scratch = target.with_name(f".neurofc-{uuid.uuid4().hex[:12]}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            scratch.chmod(target.stat().st_mode)
        scratch.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        scratch.unlink(missing_ok=True)


def digest(arrays: Mapping[str, np.ndarray]) -> str:
    """SHA-256 of named arrays: their names, types, shapes and values."""
    sha = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        sha.update(f"{name}:{array.dtype.str}:{array.shape}:".encode())
        sha.update(array.tobytes())
    return sha.hexdigest()


def require_known_version(path: PathLike, version: int, newest: int) -> None:
    require(
        version <= newest,
        f"{path} has format version {version}, and this neurofc reads up to {newest}: upgrade neurofc",
    )
