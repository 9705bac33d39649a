"""From real weights and calibrated ranges to integer ops.

A scale is the number of integer units to one real unit.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neurofc.export import ops
from neurofc.export.fixed import DECAY_ONE, GAIN_BITS, LIF_INPUT_BITS, NEVER_FIRES, STATE_BITS, WEIGHT_BITS, largest

HEADROOM = 2  # a register holds this many times the largest value seen in calibration
_TINY = 1e-12


class Range(NamedTuple):
    peak: float
    rms: float


def scale_for(peak: float, bits: int) -> float:
    return largest(bits) / (HEADROOM * max(peak, _TINY))


def weight_scale(weight: np.ndarray, axis: int | None = None, bits: int = WEIGHT_BITS) -> np.ndarray:
    """The scale at which the largest weight just fits."""
    return largest(bits) / np.maximum(np.abs(weight).max(axis=axis), _TINY)


def integers(values: np.ndarray) -> np.ndarray:
    return np.rint(values).astype(np.int64)


def shift_for(scale: float, wanted: float) -> int:
    """The least right shift that brings `scale` down to `wanted` or below."""
    return max(0, math.ceil(math.log2(scale / wanted)))


def projection(
    weights: Sequence[np.ndarray],
    input_scales: Sequence[float],
    bias: np.ndarray,
    peak: float,
    scale: float,
    bits: int = WEIGHT_BITS,
) -> ops.Projection:
    """Each output gets the finest scale that its weights and its accumulator allow; its gain brings it to `scale`."""
    per_unit = [weight / input_scale for weight, input_scale in zip(weights, input_scales, strict=True)]
    stacked = np.concatenate([weight.reshape(-1, len(bias)) for weight in per_unit])
    sum_scale = np.minimum(weight_scale(stacked, 0, bits), scale_for(max(peak, np.abs(bias).max()), STATE_BITS))
    shift = int(np.clip(np.floor(np.log2(largest(GAIN_BITS) * sum_scale.min() / scale)), 0, 40))
    gain = np.ceil(scale * 2.0**shift / sum_scale)
    sum_scale = scale * 2.0**shift / gain  # a whole gain is now exact
    weight, *event_weight = (integers(weight * sum_scale) for weight in per_unit)
    return ops.Projection(weight, integers(bias * sum_scale), integers(gain), shift, *event_weight)


def read_out(weight: np.ndarray, x: Range, y: Range, bits: int = WEIGHT_BITS) -> tuple[ops.Dense, float, float]:
    """A stock layer for y = x weight, the scale that it needs of x, and the scale of its sums.

    Weights and payloads share the neuron's 16-bit input; the split makes their rounding errors equal.
    """
    sum_scale = scale_for(y.peak, LIF_INPUT_BITS)
    balanced = math.sqrt(sum_scale * max(x.rms, _TINY) / max(math.sqrt(np.mean(weight**2)), _TINY))
    for_weights = min(balanced, float(weight_scale(weight, bits=bits)))
    for_x = min(sum_scale / for_weights, scale_for(x.peak, LIF_INPUT_BITS))
    layer = ops.Dense(integers(weight * for_weights), ops.Cuba(DECAY_ONE, DECAY_ONE, NEVER_FIRES))
    return layer, for_x, for_x * for_weights
