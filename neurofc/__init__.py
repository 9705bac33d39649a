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
    from neurofc.report.documents import compare
    from neurofc.training import train

__all__ = [
    "Chain",
    "Checkpoint",
    "ExportError",
    "Forecast",
    "InputError",
    "LavaError",
    "Net",
    "NeurofcError",
    "benchmark",
    "compare",
    "deploy",
    "load",
    "read",
    "train",
]

_HOMES = {
    "Chain": "chain",
    "Checkpoint": "checkpoint",
    "Forecast": "forecasting",
    "Net": "net",
    "benchmark": "bench.command",
    "compare": "report.documents",
    "deploy": "deployment",
    "load": "loading",
    "read": "data.read",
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
