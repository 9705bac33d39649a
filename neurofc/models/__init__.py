"""The models, by name. Each is a package of four modules, of which only `model` and `lowering` import torch.

config       its settings
model        Model(config, channels, lookback, horizon, targets): a torch module with `trace`
lowering     `lower`: the trained module as an integer graph
formula      its paper's energy estimate: `formula`, and each node's `difference` from the count
"""

import importlib
from typing import Any

from neurofc.export.errors import require

MODELS = {  # the package, and the class of settings
    "spikelite": ("spikelite", "Config"),
    "spikelite-lean": ("lean", "Config"),
    "slayer-cuba": ("slayer", "CubaConfig"),
    "slayer-sdnn": ("slayer", "SigmaDeltaConfig"),
    "hspsn": ("hspsn", "Config"),
}
HEAD_NODES = ("head", "restore", "forecast")  # what "without the head" leaves out
LEAN = "spikelite-lean"


def selects_on(loss: str) -> str:
    """The validation score that picks the epoch."""
    return "mae" if loss == "mae" else "mse"


def part(model: str, module: str) -> Any:
    require(model in MODELS, f"unknown model {model!r}: choose from {', '.join(MODELS)}")
    return importlib.import_module(f"{__name__}.{MODELS[model][0]}.{module}")


def config_type(model: str) -> Any:
    return getattr(part(model, "config"), MODELS[model][1])
