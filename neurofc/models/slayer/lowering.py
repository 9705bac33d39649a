"""The blocks train on their deployed weights, so lowering only reads them, and needs no ranges."""

from dataclasses import replace
from typing import Any

import numpy as np

from neurofc.export.graph import Graph
from neurofc.export.signals import Kind, Signal
from neurofc.export.slayer import blocks
from neurofc.models import revin
from neurofc.models.slayer.model import Model


def lower(model: Model, ranges: Any, wide_head: bool) -> Graph:
    channels, steps = len(model.revin.shift), model.config.steps
    moments, normalise = revin.lower_input(model.revin, model.input_gain * model.input_grid, steps)
    frames = Signal(Kind.GRADED, channels, steps, model.lookback)
    *hidden, last = blocks.lower(list(zip(model.node_names, model.blocks, strict=True)), "normalise", frames)[
        0
    ].values()
    head, bias = replace(last, name="head"), model.bias.detach().cpu().numpy().astype(np.float64)
    forecast = revin.lower_output(model.revin, head.scale / model.output_gain, bias)
    nodes = moments, replace(normalise, scale=model.input_grid), *hidden, head, forecast
    return Graph(Signal(Kind.REAL, channels, model.lookback, 1), nodes)
