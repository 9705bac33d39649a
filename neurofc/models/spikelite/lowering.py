"""From the float model and its calibrated ranges to an integer graph. The model is only read."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from neurofc.export import ops, quantise
from neurofc.export.fixed import DECAY_ONE, PAYLOAD_BITS, SLAYER_SCALE, STATE_BITS, STATE_SHIFT, WEIGHT_BITS, largest
from neurofc.export.graph import Graph, Node
from neurofc.export.netx import keeps_weights
from neurofc.export.quantise import Range, integers, scale_for, shift_for, weight_scale
from neurofc.export.signals import Kind, Signal
from neurofc.models import revin
from neurofc.models.attention import SCORE_SCALE
from neurofc.models.spikelite import mask, ssca
from neurofc.models.spikelite.model import SpikeLite
from neurofc.neurons.cuba import on_weight_grid
from neurofc.neurons.surrogate import as_doubles

Ranges = Mapping[str, Range]

RATIO_ONE = 1 << 12  # gamma and eta, as integers


def lower(model: SpikeLite, ranges: Ranges, wide_head: bool) -> Graph:
    """`wide_head` asks for a custom head, with 24-bit sums, in place of the stock one with 16."""
    source = "merge" if model.ssca else "projection"
    head_weight, head_bias = map(as_doubles, model.folded_head())
    head, head_input_scale = lower_head(head_weight, source, ranges, wide_head)
    nodes = lower_encoder(model, ranges, SLAYER_SCALE if model.ssca else head_input_scale)
    if model.ssca:
        nodes += _attention(model.ssca, ranges, head_input_scale)
    window = Signal(Kind.REAL, len(model.revin.shift), len(model.fsse.last_weight), 1)
    return Graph(window, (*nodes, head, revin.lower_output(model.revin, head.scale, head_bias)))


def lower_head(
    weight: np.ndarray, source: str, ranges: Ranges, wide: bool, bits: int = WEIGHT_BITS
) -> tuple[Node, float]:
    """The head, and the scale that it needs of its input."""
    layer, input_scale, sum_scale = quantise.read_out(weight, ranges[source], ranges["head"], bits)
    if not wide and keeps_weights(layer.weights):
        return Node("head", layer, (source,), sum_scale * (1 << STATE_SHIFT)), input_scale
    peak = ranges["head"].peak
    input_scale, scale = _input_scale(weight, ranges[source].peak, peak, bits), scale_for(peak, PAYLOAD_BITS)
    op = quantise.projection([weight[None]], [input_scale], np.zeros(weight.shape[1]), peak, scale, bits)
    return Node("head", op, (source,), scale), input_scale


def _input_scale(weight: np.ndarray, input_peak: float, output_peak: float, bits: int) -> float:
    """The finest scale of a projection's input that leaves room in its sums for weights of full width."""
    scales = weight_scale(weight, 0, bits)[weight.any(axis=0)]  # pruning can leave an output no weight
    room = scale_for(output_peak, STATE_BITS) / np.median(scales) if len(scales) else math.inf
    return min(scale_for(input_peak, PAYLOAD_BITS), room)


def lower_encoder(model: Any, ranges: Ranges, z_scale: float, bits: int = WEIGHT_BITS) -> list[Node]:
    fsse, z_peak = model.fsse, ranges["projection"].peak
    weight, event_weight = map(as_doubles, fsse.folded())
    gain, shift = model.revin.affine()
    decay, threshold = as_doubles(fsse.decay).T, as_doubles(fsse.threshold).T
    # No normalised window is longer, as a vector, than this; so no input and no membrane can pass these bounds.
    length = math.sqrt(len(weight)) * (gain + np.abs(shift)).max()
    membrane = length * math.sqrt((decay.max(initial=0) ** (2 * np.arange(len(weight)))).sum())
    peak = max(length, membrane / 4, ranges["fsse"].peak, threshold.max()) if fsse.branches else length
    scale = _input_scale(weight, peak, z_peak, bits)  # 24 bits of state hold four times what 16 bits of payload do
    nodes = [*revin.lower_input(model.revin, scale)]
    inputs = {"normalise": weight[:, None]}
    if fsse.branches:
        neurons = ops.GatedLif(integers(decay * DECAY_ONE), integers(threshold * scale).clip(min=1))
        nodes.append(Node("fsse", neurons, ("normalise",), scale))
        inputs["fsse"] = event_weight
    op = quantise.projection(list(inputs.values()), [scale] * len(inputs), as_doubles(fsse.bias), z_peak, z_scale, bits)
    return [*nodes, Node("projection", op, tuple(inputs), z_scale)]


def _attention(block: ssca.SSCA, ranges: Ranges, out_scale: float) -> list[Node]:
    config = block.config
    qkv = ops.Dense(integers(as_doubles(on_weight_grid(block.qkv.weight)) * SLAYER_SCALE), ssca.UNIT_THRESHOLD)
    residual, mean_over_steps = np.eye(config.width)[None], as_doubles(block.out_weight)[None] / config.steps
    no_bias = np.zeros(config.width)
    merge = quantise.projection(
        [residual, mean_over_steps], [SLAYER_SCALE, 1], no_bias, ranges["merge"].peak, out_scale
    )
    return [
        Node("mask", _mask(block, ranges), ("projection",)),
        Node("repeat", ops.Repeat(config.steps), ("projection",), SLAYER_SCALE),
        Node("tokens", ops.Neurons(ssca.HALF_THRESHOLD), ("repeat",)),
        Node("qkv", qkv, ("tokens",)),
        Node(
            "attention",
            ops.Attention(config.heads, round(SCORE_SCALE * SLAYER_SCALE), config.tile),
            ("qkv", "mask"),
            SLAYER_SCALE,
        ),
        Node("attended", ops.Neurons(ssca.HALF_THRESHOLD), ("attention",)),
        Node("merge", merge, ("projection", "attended"), out_scale),
    ]


def _mask(block: ssca.SSCA, ranges: Ranges) -> ops.ChannelMask:
    config, weight = block.config, as_doubles(block.relation.weight).T
    spectra = np.fft.rfft(np.eye(config.width))
    fourier = integers(np.hstack([spectra.real, spectra.imag]) * largest(WEIGHT_BITS))
    fourier_shift = shift_for(SLAYER_SCALE * largest(WEIGHT_BITS), scale_for(ranges["spectrum"].peak, PAYLOAD_BITS))
    sum_scale = SLAYER_SCALE * largest(WEIGHT_BITS) / 2**fourier_shift * float(weight_scale(weight))
    shift = shift_for(sum_scale, scale_for(ranges["relation"].peak, PAYLOAD_BITS))
    return ops.ChannelMask(
        fourier,
        fourier_shift,
        integers(weight * weight_scale(weight)),
        shift,
        epsilon=int(np.clip(round(mask.EPSILON * (sum_scale / 2**shift) ** 2), 1, 1 << 30)),
        gamma=round(config.gamma * RATIO_ONE),
        eta=round(config.eta * RATIO_ONE),
    )
