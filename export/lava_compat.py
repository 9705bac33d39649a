"""Makes the archived lava-nc 0.10.0 and lava-dl 0.6.0 work on today's Python, NumPy and torch.

No Lava file is edited, and none of its arithmetic. Call `enable()` before importing anything from `lava`.
"""

import dataclasses
import functools
import importlib
import importlib.metadata
import mmap
import multiprocessing
import sys
import types
from typing import Any
from unittest.mock import patch

from neurofc.export.errors import require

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
    require(available(), f"this needs Lava; add it with: {INSTALL}")


@functools.cache
def enable() -> None:
    require_lava()
    # Lava gives dataclass fields mutable defaults, which Python has refused since 3.11 unless they hash.
    with patch.object(dataclasses, "dataclass", _hashing_encoders):
        importlib.import_module("lava.magma.compiler.var_model")
    # Lava picks the start method as it is imported, which fails if multiprocessing has been used.
    forced = functools.partial(multiprocessing.set_start_method, force=True)
    with patch.object(multiprocessing, "set_start_method", forced):
        importlib.import_module("lava.magma.runtime.message_infrastructure.multiprocessing")
    # SLAYER imports its object detection, and with it OpenCV and torchvision.
    detection = "lava.lib.dl.slayer.object_detection"
    sys.modules.setdefault(detection, types.ModuleType(detection))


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
