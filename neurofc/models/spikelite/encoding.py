"""FSSE's neurons and their projection as one operation, a block of rows at a time, all in the cache."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from neurofc.hardware_sim.kernels import inner, kernel
from neurofc.neurons.gated import gated_backward, gated_forward
from neurofc.neurons.products import multiply, multiply_add, transpose
from neurofc.neurons.surrogate import aligned, aligned_copy, as_array, empty
from neurofc.neurons.threads import spread

_BLOCK = 96


class Encoding(torch.autograd.Function):
    """Z less its bias, from x [rows, steps], the neurons' parameters [branches, rows], and weights [inputs, width].

    The inputs are each step's events, branch by branch, and then x. The backward pass makes them again.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, decay: Tensor, threshold: Tensor, weight: Tensor) -> Tensor:
        z, given = empty(len(x), weight.shape[1]), map(as_array, (x, decay, threshold))
        spread(_forward, len(x), len(x) * len(weight), *given, aligned_copy(weight), z.numpy())
        ctx.save_for_backward(x, decay, threshold, weight)
        return z

    @staticmethod
    def backward(ctx: Any, d_z: Tensor) -> tuple[Tensor, ...]:
        x, decay, threshold, weight = ctx.saved_tensors
        shares = min(torch.get_num_threads(), len(x))  # of the rows; each sums its own gradient of the weights
        gradients, d_weights = [empty(*part.shape) for part in (x, decay, threshold)], empty(shares, *weight.shape)
        arrays = map(as_array, (*ctx.saved_tensors, d_z, *gradients, d_weights.zero_()))
        spread(_backward, shares, len(x) * len(weight), *arrays)
        return *gradients, d_weights.sum(dim=0)


@inner
def _inputs(x: np.ndarray, decay: np.ndarray, threshold: np.ndarray, history: np.ndarray) -> np.ndarray:
    """[inputs, rows]"""
    (rows, steps), branches = x.shape, len(decay)
    inputs = aligned((steps * (branches + 1), rows))
    transpose(x, inputs[-steps:])
    gated_forward(inputs[-steps:], decay, threshold, history, inputs[:-steps].reshape(steps, branches, rows))
    return inputs


@kernel
def _forward(
    x: np.ndarray, decay: np.ndarray, threshold: np.ndarray, weight: np.ndarray, z: np.ndarray, first: int, last: int
) -> None:
    history = aligned((1, len(decay), _BLOCK))
    for start in range(first, last, _BLOCK):
        rows = slice(start, min(start + _BLOCK, last))
        multiply(_inputs(x[rows], decay[:, rows].copy(), threshold[:, rows].copy(), history).T, weight, z[rows])


@kernel
def _backward(
    x: np.ndarray,
    decay: np.ndarray,
    threshold: np.ndarray,
    weight: np.ndarray,
    d_z: np.ndarray,
    d_x: np.ndarray,
    d_decay: np.ndarray,
    d_threshold: np.ndarray,
    d_weights: np.ndarray,
    first: int,
    last: int,
) -> None:
    steps, branches = x.shape[1], len(decay)
    for share in range(first, last):
        end = len(x) * (share + 1) // len(d_weights)
        for start in range(len(x) * share // len(d_weights), end, _BLOCK):
            count = min(_BLOCK, end - start)
            rows, history = slice(start, start + count), aligned((steps, branches, count))
            tau, theta, turned = decay[:, rows].copy(), threshold[:, rows].copy(), aligned((d_z.shape[1], count))
            inputs = d_inputs = _inputs(x[rows], tau, theta, history)
            multiply_add(inputs, d_z[rows], d_weights[share])
            transpose(d_z[rows], turned)
            multiply(weight, turned, d_inputs)
            d_events = d_inputs[:-steps].reshape(history.shape)
            d_tau, d_theta = gated_backward(d_events, tau, theta, history, d_inputs[-steps:])
            transpose(d_inputs[-steps:], d_x[rows])
            for branch, row in np.ndindex(branches, count):
                d_decay[branch, start + row], d_threshold[branch, start + row] = (
                    d_tau[branch, row],
                    d_theta[branch, row],
                )
