"""The slope that stands in for a spike's in the backward pass, and what the fused operations share."""

import math
from functools import partial
from typing import Any

import numpy as np
import torch

from neurofc.hardware_sim.kernels import inner, kernel

_ONE, _SCALE = np.float32(1), np.float32(4)  # SpikeLite's surrogate scale
LINE = 16  # floats in a cache line


def slope(excess: Any) -> Any:
    """An arctangent's slope, 1 / (1 + (4 x)^2), at `excess` over the threshold: a number or a tensor."""
    scaled = excess * _SCALE
    return _ONE / (scaled * scaled + _ONE)


fused_slope = kernel(slope)
# Free to sum in vectors, in an order that is the same on every run.
summing_kernel = partial(kernel, fastmath={"reassoc"})


def spike(fired: torch.Tensor, excess: torch.Tensor) -> torch.Tensor:
    """`fired` as zeros and ones, with the surrogate's gradient towards `excess`."""
    return fired.to(excess.dtype) + (excess - excess.detach()) * slope(excess.detach())


def straight_through(value: torch.Tensor, smooth: torch.Tensor) -> torch.Tensor:
    """Exactly `value` forward, with the gradient of `smooth`."""
    return value.detach() + (smooth - smooth.detach())


def fusable(x: torch.Tensor) -> bool:
    return x.device.type == "cpu" and x.dtype == torch.float32


@inner
def aligned(shape: tuple[int, ...]) -> np.ndarray:
    """Unfilled floats that start on a cache line, so that no vector straddles two."""
    size = 1
    for length in shape:
        size *= length
    return _on_a_line(np.empty(size + LINE, np.float32)).reshape(shape)


def empty(*shape: int) -> torch.Tensor:
    """The same from Python. NumPy asks for huge pages, so a large one costs far fewer page faults than torch's."""
    return torch.from_numpy(_on_a_line(np.empty(math.prod(shape) + LINE, np.float32)).reshape(shape))


@kernel
def _on_a_line(spare: np.ndarray) -> np.ndarray:
    start = -np.int64(spare.ctypes.data) // 4 % LINE
    return spare[start : start + len(spare) - LINE]


def aligned_copy(x: torch.Tensor) -> np.ndarray:
    return empty(*x.shape).copy_(x.detach()).numpy()


def as_array(x: torch.Tensor) -> np.ndarray:
    return x.detach().contiguous().numpy()


def as_doubles(x: torch.Tensor) -> np.ndarray:
    return x.detach().cpu().double().numpy()
