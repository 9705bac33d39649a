"""Makes the archived lava-nc 0.10.0 and lava-dl 0.6.0 work on today's Python, NumPy and torch.

No Lava file is edited, and none of its arithmetic. Call `enable()` before importing anything from `lava`.
The file also works alone, with neurofc absent: `runpy.run_path(this_file, run_name="__main__")` makes every mend.
"""

import dataclasses
import functools
import importlib
import importlib.metadata
import mmap
import multiprocessing
import operator
import sys
import types
from typing import Any

import numpy as np

VERSIONS = {"lava-nc": "0.10.0", "lava-dl": "0.6.0"}
NEEDS = ("asteval", "matplotlib", "networkx", "scipy", "setuptools")
INSTALL = f"pip install {' '.join(NEEDS)} && pip install --no-deps --ignore-requires-python " + " ".join(
    f"{name}=={version}" for name, version in VERSIONS.items()
)


def installed_version(distribution: str) -> str | None:
    try:
        return importlib.metadata.version(distribution)
    except importlib.metadata.PackageNotFoundError:
        return None


def available() -> bool:
    return all(installed_version(name) == want for name, want in VERSIONS.items()) and all(
        map(installed_version, NEEDS)
    )


def require_lava() -> None:
    if not available():
        from neurofc.export.errors import InputError

        raise InputError(f"this needs Lava; add it with: {INSTALL}")


@functools.cache
def slayer() -> Any:
    """lava-dl's SLAYER, without its object detection, which would bring in OpenCV and torchvision."""
    require_lava()
    detection = "lava.lib.dl.slayer.object_detection"
    sys.modules.setdefault(detection, types.ModuleType(detection))
    return importlib.import_module("lava.lib.dl.slayer")


@functools.cache
def enable() -> None:
    from unittest.mock import patch  # which brings asyncio, too slow for every command

    require_lava()
    # Lava gives dataclass fields mutable defaults, which Python has refused since 3.11 unless they hash.
    with patch.object(dataclasses, "dataclass", _hashing_encoders):
        importlib.import_module("lava.magma.compiler.var_model")
    # Lava picks the start method as it is imported, which fails if multiprocessing has been used.
    forced = functools.partial(multiprocessing.set_start_method, force=True)
    with patch.object(multiprocessing, "set_start_method", forced):
        importlib.import_module("lava.magma.runtime.message_infrastructure.multiprocessing")
    from lava.magma.core.process.ports.ports import ReshapePort

    # NumPy 2.4 dropped the keyword that these pass to `reshape`.
    ReshapePort.get_transform_func_fwd = lambda port: operator.methodcaller("reshape", port.shape)
    ReshapePort.get_transform_func_bwd = lambda port: operator.methodcaller("reshape", port.old_shape)


@functools.cache
def netx() -> Any:
    """lava-dl's netx. It brings SLAYER and torch with it, which takes seconds."""
    enable()
    slayer()
    module = importlib.import_module("lava.lib.dl.netx")
    # Since NumPy 2, arithmetic stays in a narrow type: a convolution's int8 geometry overflows past 127 pixels.
    conv = importlib.import_module("lava.proc.conv.models").AbstractPyConvModel
    for name in ("kernel_size", "stride", "padding", "dilation", "groups"):
        getattr(conv, name).d_type = np.int64
    read = module.utils.NetDict.__getitem__

    def read_as_numpy_1_did(group: Any, key: Any) -> Any:
        value = read(group, key)
        if key in ("weight", "bias") and read(group, "type") == "input":
            return value.item()  # netx calls `int` on it, which now needs a scalar
        return value.astype(np.int64) if isinstance(value, np.integer) else value  # or a threshold overflows silently

    module.utils.NetDict.__getitem__ = read_as_numpy_1_did
    return module


def _hashing_encoders(cls: Any = None, dataclass: Any = dataclasses.dataclass, **options: Any) -> Any:
    if getattr(cls, "__name__", None) == "ByteEncoder":
        options["unsafe_hash"] = True
    return dataclass(cls, **options)


def use_anonymous_memory() -> None:
    """Give Lava's channels memory that has no name, so that the kernel frees it however their processes end.

    Lava makes every channel before it forks, so none needs to be found by name.
    """
    from lava.magma.runtime.message_infrastructure.shared_memory_manager import SharedMemoryManager

    def create(_: Any, size: int) -> types.SimpleNamespace:
        return types.SimpleNamespace(buf=memoryview(mmap.mmap(-1, size)))

    SharedMemoryManager.create_shared_memory = create
    SharedMemoryManager.start = SharedMemoryManager.shutdown = lambda _: None


if __name__ == "__main__":
    netx()
