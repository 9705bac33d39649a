"""An HDF5 file as a dictionary of arrays."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from neurofc.export.errors import InputError, require

LARGEST_BYTES = 1 << 31


@contextmanager
def opened(path: Path) -> Iterator[h5py.File]:
    """Whatever goes wrong with the file's content inside this block is put down to damage."""
    require(h5py.is_hdf5(path), f"{path} is not a net: make one from a checkpoint with `neurofc export`")
    try:
        with h5py.File(path, "r") as file:
            yield file
    except InputError:
        raise
    except (OSError, RuntimeError, LookupError, ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is truncated or damaged: export it again") from error


def holds(file: h5py.File, name: str) -> bool:
    return isinstance(file.get(name, getlink=True), h5py.HardLink)


def arrays_of(file: h5py.File) -> dict[str, np.ndarray]:
    """Every data set, by path. A link, or data kept in another file, is refused."""
    links: dict[str, Any] = {}
    file.visititems_links(links.__setitem__)
    require(all(isinstance(link, h5py.HardLink) for link in links.values()), f"{file.filename} holds a link")
    datasets = {name: item for name in links if isinstance(item := file[name], h5py.Dataset)}
    require(
        sum(item.nbytes for item in datasets.values()) <= LARGEST_BYTES, f"{file.filename} declares more than 2 GiB"
    )
    require(not any(item.external or item.is_virtual for item in datasets.values()), f"{file.filename} holds a link")
    return {name: item[...] for name, item in datasets.items()}


def below(arrays: Mapping[str, np.ndarray], group: str) -> dict[str, np.ndarray]:
    return {name.removeprefix(f"{group}/"): array for name, array in arrays.items() if name.startswith(f"{group}/")}
