"""The CUBA neuron with SLAYER's fixed-point arithmetic, so that what trains is what a stock netx layer computes."""

from typing import Any

import numpy as np
import torch

from neurofc.export.fixed import DECAY_ONE, SLAYER_SCALE, STATE_SHIFT
from neurofc.export.ops import Cuba
from neurofc.hardware_sim.kernels import inner, kernel
from neurofc.hardware_sim.kernels.integers import i32
from neurofc.hardware_sim.kernels.neurons import decayed
from neurofc.neurons.surrogate import aligned, as_array, empty, fusable, fused_slope, spike, straight_through
from neurofc.neurons.threads import spread

_STATE_SCALE = SLAYER_SCALE << STATE_SHIFT
_STATE_STEP = np.float32(1 / _STATE_SCALE)


def on_input_grid(x: torch.Tensor) -> torch.Tensor:
    return straight_through(torch.round(x * SLAYER_SCALE) / SLAYER_SCALE, x)


def on_weight_grid(weight: torch.Tensor) -> torch.Tensor:
    """SLAYER's 8-bit weights: even integers from -256 to 254."""
    return straight_through(torch.round(weight * (SLAYER_SCALE / 2)).clamp(-128, 127) * (2 / SLAYER_SCALE), weight)


def cuba(x: torch.Tensor, neuron: Cuba) -> torch.Tensor:
    """The spikes for input x [steps, ...]. No gradient flows through the decision to reset."""
    return _Fused.apply(x.flatten(1), neuron).view(x.shape) if fusable(x) else stepwise(x, neuron)


def stepwise(x: torch.Tensor, neuron: Cuba) -> torch.Tensor:
    def truncated(value: torch.Tensor) -> torch.Tensor:
        return straight_through(value.trunc(), value)

    keep_current, keep_voltage, threshold = kernel_constants(neuron)
    drive = truncated(x.double() * _STATE_SCALE)  # a state times a decay needs 36 bits
    current = voltage = torch.zeros_like(drive[0])
    spikes = []
    for now in drive:
        current = truncated(current * (keep_current / DECAY_ONE)) + now
        voltage = truncated(voltage * (keep_voltage / DECAY_ONE)) + current
        spikes.append(spike(voltage > threshold, (voltage - threshold) / _STATE_SCALE))
        voltage = voltage * (voltage <= threshold)
    return torch.stack(spikes).to(x.dtype)


class _Fused(torch.autograd.Function):
    """The backward pass runs the scan again, a block at a time, which is quicker than keeping its voltages."""

    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, neuron: Cuba) -> torch.Tensor:
        spikes, ctx.constants = empty(*x.shape), kernel_constants(neuron)
        spread(cuba_forward, x.shape[1], x.numel(), _distinct_steps(x), spikes.numpy(), ctx.constants)
        ctx.save_for_backward(x)
        return spikes

    @staticmethod
    def backward(ctx: Any, d_spikes: torch.Tensor) -> tuple[torch.Tensor, None]:
        d_x, given = empty(*d_spikes.shape), map(_distinct_steps, (*ctx.saved_tensors, d_spikes))
        spread(cuba_backward, d_x.shape[1], d_x.numel(), *given, d_x.numpy(), ctx.constants)
        return d_x, None


def kernel_constants(neuron: Cuba) -> tuple[int, ...]:
    return tuple(map(int, neuron.constants))


def _distinct_steps(x: torch.Tensor) -> np.ndarray:
    """One step, if x only repeats it."""
    return as_array(x if x.stride(0) else x[:1])


_BLOCK = 65536  # neurons: few enough that their state stays in the cache, and enough for memory to stream


@inner
def _advance(current: np.ndarray, voltage: np.ndarray, n: int, x: float, constants: tuple) -> int:
    """Move neuron n on by a step, and return how far it came over its threshold."""
    keep_current, keep_voltage, threshold = constants
    u = i32(x * np.float32(_STATE_SCALE))
    if keep_current or keep_voltage != DECAY_ONE // 2:
        current[n] = u = i32(decayed(current[n], i32(keep_current)) + u)
        v = i32(decayed(voltage[n], i32(keep_voltage)) + u)
    else:  # the same with half the work, for the neuron that our models use
        v = i32(i32(i32(voltage[n] + i32(voltage[n] < 0)) >> 1) + u)
    beyond = i32(v - threshold)
    voltage[n] = i32(0) if beyond > 0 else v
    return beyond


@kernel
def cuba_forward(x: np.ndarray, spikes: np.ndarray, constants: tuple, first: int, last: int) -> None:
    size = min(_BLOCK, last - first)
    current, voltage = aligned((size,)).view(np.int32), aligned((size,)).view(np.int32)
    for start in range(first, last, _BLOCK):
        current[:] = voltage[:] = 0
        for step in range(len(spikes)):
            now = min(step, len(x) - 1)
            for n in range(min(_BLOCK, last - start)):
                at = np.uint64(start + n)  # unsigned, or Numba would test each index for counting from the end
                spikes[step, at] = np.float32(_advance(current, voltage, n, x[now, at], constants) > 0)


@kernel
def cuba_backward(
    x: np.ndarray, d_spikes: np.ndarray, d_x: np.ndarray, constants: tuple, first: int, last: int
) -> None:
    keep_current, keep_voltage = np.float32(constants[0] / DECAY_ONE), np.float32(constants[1] / DECAY_ONE)
    d_current, d_voltage = aligned((min(_BLOCK, last - first),)), aligned((min(_BLOCK, last - first),))
    current, voltage = d_current.view(np.int32), d_voltage.view(np.int32)
    for start in range(first, last, _BLOCK):
        count = min(_BLOCK, last - start)
        current[:] = voltage[:] = 0
        for step in range(len(d_x)):  # d_x holds each excess until its gradient replaces it
            now = min(step, len(x) - 1)
            for n in range(count):
                at = np.uint64(start + n)
                d_x[step, at] = np.float32(_advance(current, voltage, n, x[now, at], constants)) * _STATE_STEP
        d_current[:] = d_voltage[:] = 0
        for step in range(len(d_x) - 1, -1, -1):
            now = min(step, len(d_spikes) - 1)
            for n in range(count):
                at = np.uint64(start + n)
                carried = np.float32(d_x[step, at] <= 0) * keep_voltage * d_voltage[n]
                d_x[step, at] = d_voltage[n] = d_spikes[now, at] * fused_slope(d_x[step, at]) + carried
            for n in range(count if keep_current else 0):
                at = np.uint64(start + n)
                d_x[step, at] = d_current[n] = d_x[step, at] + keep_current * d_current[n]
