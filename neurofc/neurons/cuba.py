"""The CUBA neuron with SLAYER's fixed-point arithmetic, so that what trains is what a stock netx layer computes."""

from typing import Any

import numpy as np
import torch

from neurofc.export.fixed import DECAY_ONE, SLAYER_SCALE, STATE_SHIFT
from neurofc.export.ops import Cuba
from neurofc.hardware_sim.kernels import kernel
from neurofc.hardware_sim.kernels.integers import i32
from neurofc.hardware_sim.kernels.neurons import decayed
from neurofc.neurons.surrogate import as_array, fusable, fused_slope, spike, straight_through

_STATE_SCALE = SLAYER_SCALE << STATE_SHIFT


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

    keep_current, keep_voltage, threshold = map(int, neuron.constants)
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
    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, neuron: Cuba) -> torch.Tensor:
        spikes, excess = x.new_empty(x.shape), x.new_empty(x.shape)
        _forward(*map(as_array, (x, spikes, excess)), *neuron.constants)
        ctx.neuron = neuron
        ctx.save_for_backward(excess)
        return spikes

    @staticmethod
    def backward(ctx: Any, d_spikes: torch.Tensor) -> tuple[torch.Tensor, None]:
        d_x = d_spikes.new_empty(d_spikes.shape)
        keep_current, keep_voltage, _ = (np.float32(keep / DECAY_ONE) for keep in ctx.neuron.constants)
        _backward(*map(as_array, (d_spikes, *ctx.saved_tensors, d_x)), keep_current, keep_voltage)
        return d_x, None


_BLOCK = 1024  # neurons whose state stays in the fastest cache


@kernel
def _forward(
    x: np.ndarray, spikes: np.ndarray, excess: np.ndarray, keep_current: int, keep_voltage: int, threshold: int
) -> None:
    for start in range(0, x.shape[1], _BLOCK):
        block = slice(start, start + _BLOCK)
        current, voltage = np.zeros(_BLOCK, np.int32), np.zeros(_BLOCK, np.int32)
        for step in range(len(x)):
            now, fired, over = x[step][block], spikes[step][block], excess[step][block]
            for n in range(len(now)):
                u = i32(decayed(current[n], i32(keep_current)) + i32(now[n] * np.float32(_STATE_SCALE)))
                v = i32(decayed(voltage[n], i32(keep_voltage)) + u)
                beyond = i32(v - threshold)
                current[n], voltage[n] = u, i32(0) if beyond > 0 else v
                fired[n], over[n] = np.float32(beyond > 0), np.float32(beyond) * np.float32(1 / _STATE_SCALE)


@kernel
def _backward(
    d_spikes: np.ndarray, excess: np.ndarray, d_x: np.ndarray, keep_current: float, keep_voltage: float
) -> None:
    for start in range(0, excess.shape[1], _BLOCK):
        block = slice(start, start + _BLOCK)
        d_current, d_voltage = np.zeros(_BLOCK, np.float32), np.zeros(_BLOCK, np.float32)
        for step in range(len(excess) - 1, -1, -1):
            d_fired, over, d_now = d_spikes[step][block], excess[step][block], d_x[step][block]
            for n in range(len(over)):
                d_v = d_fired[n] * fused_slope(over[n]) + np.float32(over[n] <= 0) * keep_voltage * d_voltage[n]
                d_voltage[n] = d_v
                d_current[n] = d_now[n] = d_v + keep_current * d_current[n]
