"""The models, by name. Each is a package of four modules, of which only `model` and `lowering` import torch.

config.Config         its settings
model.Model           Model(config, channels, lookback, horizon): a torch module with `trace`
lowering.lower        the trained module as an integer graph
formula               its paper's energy estimate: `formula` and `DIFFERENCES`
"""

import importlib
from typing import Any

from neurofc.export.errors import require

NAMES = ("spikelite",)
HEAD_NODES = ("head", "forecast")  # what "without the head" leaves out


def part(model: str, module: str) -> Any:
    require(model in NAMES, f"unknown model {model!r}: choose from {', '.join(NAMES)}")
    return importlib.import_module(f"{__name__}.{model}.{module}")
