"""Opens a file by what it holds."""

import zipfile
from pathlib import Path
from typing import TYPE_CHECKING

import h5py

from neurofc.export.files import PathLike, existing

if TYPE_CHECKING:
    from neurofc.checkpoint import Checkpoint
    from neurofc.net import Net


def load(path: PathLike) -> "Net | Checkpoint":
    """A net, or a checkpoint. Only a checkpoint imports torch."""
    if kind(existing(path)) == "checkpoint":
        from neurofc.checkpoint import Checkpoint

        return Checkpoint.load(path)
    from neurofc.net import Net

    return Net.load(path)


def kind(path: PathLike) -> str:
    """Whether this is a net, a checkpoint or data. A damaged file goes by its suffix."""
    path = Path(path)
    if path.is_file() and h5py.is_hdf5(path):
        return "net"
    if path.is_file() and zipfile.is_zipfile(path) and path.suffix not in (".zip", ".xlsx"):
        return "checkpoint"
    return {".net": "net", ".pt": "checkpoint"}.get(path.suffix, "data")
