"""Spiking time-series forecasters, from a data file to an exact integer network and its energy.

    model = neurofc.train("load.csv", model="spikelite", horizon=24)
    neurofc.deploy(model, target="loihi2").save("model.net")
    neurofc.load("model.net").report("load.csv").save("report.html")

Names are imported on first use, so that a command pays only for what it needs.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from neurofc.bench.command import benchmark
    from neurofc.chain import Chain
    from neurofc.checkpoint import Checkpoint
    from neurofc.data.read import read
    from neurofc.deployment import deploy
    from neurofc.export.errors import ExportError, InputError, LavaError, NeurofcError
    from neurofc.forecasting import Forecast
    from neurofc.loading import load
    from neurofc.net import Net
    from neurofc.online.forecaster import Clursnn
    from neurofc.online.snapshot import Snapshot
    from neurofc.online.streaming import stream
    from neurofc.report.documents import compare
    from neurofc.training import train

__all__ = [
    "Chain",
    "Checkpoint",
    "Clursnn",
    "ExportError",
    "Forecast",
    "InputError",
    "LavaError",
    "Net",
    "NeurofcError",
    "Snapshot",
    "benchmark",
    "compare",
    "deploy",
    "load",
    "read",
    "stream",
    "train",
]

_HOMES = {
    "Chain": "chain",
    "Checkpoint": "checkpoint",
    "Clursnn": "online.forecaster",
    "Forecast": "forecasting",
    "Net": "net",
    "benchmark": "bench.command",
    "Snapshot": "online.snapshot",
    "compare": "report.documents",
    "deploy": "deployment",
    "load": "loading",
    "read": "data.read",
    "stream": "online.streaming",
    "train": "training",
} | dict.fromkeys(("ExportError", "InputError", "LavaError", "NeurofcError"), "export.errors")


def __getattr__(name: str) -> Any:
    if name == "slayer":  # lava-dl's own module, made importable
        return importlib.import_module("neurofc.export.lava_compat").slayer()
    if name not in _HOMES:
        raise AttributeError(f"module 'neurofc' has no attribute {name!r}")
    return getattr(importlib.import_module(f"neurofc.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
