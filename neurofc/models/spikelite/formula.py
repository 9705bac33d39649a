"""The paper's estimate of one window's operations (Eq. 22-24), split by the node that does each term's work."""

import math
from collections.abc import Mapping

from neurofc.models.spikelite.config import Config

Estimate = dict[str, dict[str, float]]


def formula(config: Config, channels: int, lookback: int, horizon: int, rates: Mapping[str, float]) -> Estimate:
    """`rates` are the measured firing rates that turn spike-driven terms into accumulates. The paper omits `head`."""
    k, c, d, steps = config.branches if config.fsse else 0, channels, config.width, config.steps
    dense = {"fsse": 3 * k * lookback * c, "projection": (k + 1) * c * lookback * d, "head": c * d * horizon}
    spiking = {}
    if config.ssca:
        # The paper names N_mask without giving it: here an FFT, the relation's projection, and all distances.
        mask = c * d * math.ceil(math.log2(d)) + c * (d // 2 + 1) * config.rank + c * c * config.rank
        dense |= {"tokens": 2 * steps * c * d, "mask": mask}
        spiking = {
            "qkv": steps * 3 * c * d * d * rates["tokens"],
            "attention": steps * 2 * c * c * d * rates["qkv"],
            "merge": steps * c * d * d * rates["attended"],
        }
    estimate: Estimate = {name: {"multiply_accumulates": count} for name, count in dense.items() if count}
    return estimate | {name: {"accumulates": count} for name, count in spiking.items()}


# Why each node's counted events differ from its term.
DIFFERENCES = {
    "fsse": "the formula prices a neuron step as three multiply-accumulates; counted, it is one and two accumulates",
    "projection": "the formula takes every component as dense; deployed, only the input and the events that fire count",
    "mask": "the formula assumes an FFT; the host multiplies by a fixed Fourier matrix",
    "tokens": "the formula prices a neuron step as two multiply-accumulates",
    "qkv": "the formula leaves out these neurons' updates",
    "attention": "the formula takes every pair of channels; counted are coincident spikes, in tiles that are not empty",
    "merge": "the formula leaves out the residual and these neurons' updates",
    "head": "the paper leaves the head out; with it, the formula counts zero weights and payloads, and no neuron",
}
