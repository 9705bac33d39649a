"""SSCA's three spiking layers and its attention as one operation, for when no stage in between is wanted.

It runs the same kernels as the separate stages, but a window at a time, so that their values stay in the cache.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from neurofc.export.ops import Cuba
from neurofc.hardware_sim.kernels import inner, kernel
from neurofc.models.attention import attend_backward, attend_forward
from neurofc.neurons.cuba import cuba_backward, cuba_forward, kernel_constants
from neurofc.neurons.products import multiply
from neurofc.neurons.surrogate import aligned, aligned_copy, as_array, empty
from neurofc.neurons.threads import spread


class Mixing(torch.autograd.Function):
    """The attended spikes' counts [batch, channels, width], from z on its grid, qkv's weights and the mask.

    `neurons` are those of the tokens, of q, k and v, and of the output.
    """

    @staticmethod
    def forward(
        ctx: Any, z: Tensor, weight: Tensor, mask: Tensor, steps: int, heads: int, neurons: tuple[Cuba, ...]
    ) -> Tensor:
        batch, channels, width = z.shape
        ctx.settings = heads, tuple(map(kernel_constants, neurons))
        counts, drive, attention = empty(*z.shape), *(empty(batch, steps, channels, n * width) for n in (3, 1))
        given = as_array(z), aligned_copy(weight), *map(as_array, (mask, drive, attention))
        spread(_forward, batch, drive.numel(), *given, *ctx.settings, any(ctx.needs_input_grad), counts.numpy())
        ctx.save_for_backward(z, weight, mask, drive, attention)
        return counts

    @staticmethod
    def backward(ctx: Any, d_counts: Tensor) -> tuple[Tensor | None, ...]:
        z, weight, mask, drive, attention = ctx.saved_tensors
        shares = min(torch.get_num_threads(), len(z))  # of the windows; each sums its own gradient of the weights
        d_z, d_weights, d_mask = empty(*z.shape), empty(shares, *weight.shape).zero_(), empty(*mask.shape)
        given = as_array(z), aligned_copy(weight.T), *map(as_array, (mask, drive, attention))
        gradients = map(as_array, (d_counts, d_z, d_weights, d_mask))
        spread(_backward, shares, drive.numel(), *given, *ctx.settings, *gradients)
        return d_z, d_weights.sum(dim=0), d_mask, None, None, None


@inner
def _fire(x: np.ndarray, neuron: tuple, spikes: np.ndarray) -> None:
    by_step = spikes.reshape(len(spikes), -1)
    cuba_forward(x.reshape(len(x), -1), by_step, neuron, 0, by_step.shape[1])


@inner
def _fire_backward(x: np.ndarray, neuron: tuple, d_spikes: np.ndarray, d_x: np.ndarray) -> None:
    by_step = d_x.reshape(len(d_x), -1)
    cuba_backward(x.reshape(len(x), -1), d_spikes.reshape(len(d_spikes), -1), by_step, neuron, 0, by_step.shape[1])


@inner
def _total(by_step: np.ndarray, out: np.ndarray) -> None:
    flat, steps = out.ravel(), by_step.reshape(len(by_step), -1)
    flat[:] = 0
    for step in range(len(steps)):
        _add(steps[step], flat)


@inner
def _add(x: np.ndarray, total: np.ndarray) -> None:
    for n in range(len(x)):
        total[n] += x[n]


@inner
def _active(counts: np.ndarray, low: int, high: int, found: np.ndarray) -> int:
    """List the features that fired from `low` to `high` times, with no branch to mispredict."""
    count = 0
    for feature in range(len(counts)):
        found[count] = feature
        count += (counts[feature] >= low) & (counts[feature] <= high)
    return count


@inner
def _synapses(tokens: np.ndarray, counts: np.ndarray, weight: np.ndarray, drive: np.ndarray) -> None:
    """tokens @ weight, by events. Under a steady input most tokens fire always or never, and those are added once."""
    steps, channels, width = tokens.shape
    found = np.empty(width, np.uint32)
    for channel in range(channels):
        drive[0, channel] = 0
        for at in range(_active(counts[channel], steps, steps, found)):
            _add(weight[found[at]], drive[0, channel])
        for step in range(1, steps):
            for n in range(3 * width):
                drive[step, channel, n] = drive[0, channel, n]
        for at in range(_active(counts[channel], 1, steps - 1, found)):
            for step in range(steps):
                if tokens[step, channel, found[at]]:
                    _add(weight[found[at]], drive[step, channel])


@kernel
def _forward(
    z: np.ndarray,
    weight: np.ndarray,
    mask: np.ndarray,
    drive: np.ndarray,
    attention: np.ndarray,
    heads: int,
    neurons: tuple,
    keep: bool,
    counts: np.ndarray,
    first: int,
    last: int,
) -> None:
    spikes, qkv = aligned(attention.shape[1:]), aligned(drive.shape[1:])
    for window in range(first, last):
        slot = window if keep else first
        _fire(z[window : window + 1], neurons[0], spikes)
        _total(spikes, counts[window])
        _synapses(spikes, counts[window], weight, drive[slot])
        _fire(drive[slot], neurons[1], qkv)
        attend_forward(qkv, mask[window], heads, attention[slot])
        _fire(attention[slot], neurons[2], spikes)
        _total(spikes, counts[window])


@kernel
def _backward(
    z: np.ndarray,
    weight_t: np.ndarray,
    mask: np.ndarray,
    drive: np.ndarray,
    attention: np.ndarray,
    heads: int,
    neurons: tuple,
    d_counts: np.ndarray,
    d_z: np.ndarray,
    d_weights: np.ndarray,
    d_mask: np.ndarray,
    first: int,
    last: int,
) -> None:
    narrow, wide, width = attention.shape[1:], drive.shape[1:], z.shape[2]
    tokens, d_narrow, qkv, d_qkv = aligned(narrow), aligned(narrow), aligned(wide), aligned(wide)
    d_drive, d_repeat = qkv, tokens  # each takes the place of a value that is done with
    counts, d_steady = aligned(narrow[1:]), aligned(wide[1:])
    for share in range(first, last):
        for window in range(share, len(z), len(d_weights)):
            _fire_backward(attention[window], neurons[2], d_counts[window : window + 1], d_narrow)
            _fire(drive[window], neurons[1], qkv)
            attend_backward(qkv, mask[window], heads, d_narrow, d_qkv, d_mask[window])
            _fire_backward(drive[window], neurons[1], d_qkv, d_drive)
            _fire(z[window : window + 1], neurons[0], tokens)
            _total(tokens, counts)
            _total(d_drive, d_steady)
            _synapses_backward(tokens, counts, d_drive, d_steady, d_weights[share])
            multiply(d_drive.reshape(-1, 3 * width), weight_t, d_narrow.reshape(-1, width))
            _fire_backward(z[window : window + 1], neurons[0], d_narrow, d_repeat)
            _total(d_repeat, d_z[window])


@inner
def _synapses_backward(
    tokens: np.ndarray, counts: np.ndarray, d_drive: np.ndarray, d_steady: np.ndarray, d_weight: np.ndarray
) -> None:
    steps, channels, width = tokens.shape
    found = np.empty(width, np.uint32)
    for channel in range(channels):
        for at in range(_active(counts[channel], steps, steps, found)):
            _add(d_steady[channel], d_weight[found[at]])
        for at in range(_active(counts[channel], 1, steps - 1, found)):
            for step in range(steps):
                if tokens[step, channel, found[at]]:
                    _add(d_drive[step, channel], d_weight[found[at]])
