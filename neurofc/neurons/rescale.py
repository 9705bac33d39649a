"""An affine map with its own constants for each row, as window normalisation and its inverse both are."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from neurofc.hardware_sim.kernels import kernel
from neurofc.neurons.surrogate import as_array, empty, fusable, summing_kernel
from neurofc.neurons.threads import spread


def rescale(x: Tensor, origin: Tensor, gain: Tensor, offset: Tensor) -> Tensor:
    """(x - origin) * gain + offset, for x [..., steps] and constants that broadcast to [..., 1]."""
    constants = torch.broadcast_tensors(origin, gain, offset)
    if fusable(x) and constants[0].shape == (*x.shape[:-1], 1):
        return _Fused.apply(x.reshape(-1, x.shape[-1]), torch.cat(constants, dim=-1).view(-1, 3)).view(x.shape)
    return torch.addcmul(offset, x - origin, gain)


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, constants: Tensor) -> Tensor:
        out = empty(*x.shape)
        spread(_forward, len(x), x.numel(), *map(as_array, (x, constants, out)))
        ctx.save_for_backward(x, constants)
        return out

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor, Tensor]:
        d_x, d_constants = empty(*d_out.shape), empty(len(d_out), 3)
        spread(_backward, len(d_x), d_x.numel(), *map(as_array, (*ctx.saved_tensors, d_out, d_x, d_constants)))
        return d_x, d_constants


@kernel
def _forward(x: np.ndarray, constants: np.ndarray, out: np.ndarray, first: int, last: int) -> None:
    for row in range(first, last):
        (origin, gain, offset), given, result = constants[row], x[row], out[row]
        for i in range(len(given)):
            result[i] = (given[i] - origin) * gain + offset


@summing_kernel
def _backward(
    x: np.ndarray,
    constants: np.ndarray,
    d_out: np.ndarray,
    d_x: np.ndarray,
    d_constants: np.ndarray,
    first: int,
    last: int,
) -> None:
    for row in range(first, last):
        (origin, gain, _), given, d_result, d_given = constants[row], x[row], d_out[row], d_x[row]
        d_gain = d_offset = np.float32(0)
        for i in range(len(given)):
            d_given[i] = d_result[i] * gain
            d_gain += d_result[i] * (given[i] - origin)
            d_offset += d_result[i]
        d_constants[row, 0], d_constants[row, 1], d_constants[row, 2] = -gain * d_offset, d_gain, d_offset
