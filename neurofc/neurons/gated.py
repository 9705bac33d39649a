"""FSSE's neuron (SpikeLite, Eq. 5-6): a leak, a delayed subtractive reset, and the membrane as its output."""

from typing import Any

import numpy as np
import torch

from neurofc.hardware_sim.kernels import kernel
from neurofc.neurons.surrogate import as_array, fusable, fused_slope, spike


def gated_lif(x: torch.Tensor, decay: torch.Tensor, threshold: torch.Tensor) -> torch.Tensor:
    """G = U S as [steps, branches, neurons], from x [steps, neurons] and parameters [branches, neurons]."""
    return _Fused.apply(x, decay, threshold) if fusable(x) else stepwise(x, decay, threshold)


def stepwise(x: torch.Tensor, decay: torch.Tensor, threshold: torch.Tensor) -> torch.Tensor:
    membrane = fired = torch.zeros_like(decay)
    gated = []
    for observation in x:
        membrane = decay * membrane + observation - threshold * fired
        fired = spike(membrane >= threshold, membrane - threshold)
        gated.append(membrane * fired)
    return torch.stack(gated)


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, decay: torch.Tensor, threshold: torch.Tensor) -> torch.Tensor:
        gated = x.new_empty(len(x), *decay.shape)
        # Without a backward pass to come, one step of history is enough.
        membranes = x.new_empty(len(x) if any(ctx.needs_input_grad) else 1, *decay.shape)
        gated_forward(*map(as_array, (x, decay, threshold, membranes, gated)))
        ctx.save_for_backward(decay, threshold, membranes)
        return gated

    @staticmethod
    def backward(ctx: Any, d_gated: torch.Tensor) -> tuple[torch.Tensor, ...]:
        d_x = d_gated.new_zeros(d_gated.shape[::2])
        return d_x, *map(torch.from_numpy, gated_backward(*map(as_array, (d_gated, *ctx.saved_tensors, d_x))))


@kernel
def gated_forward(
    x: np.ndarray, decay: np.ndarray, threshold: np.ndarray, history: np.ndarray, gated: np.ndarray
) -> None:
    zero = np.float32(0)
    for branch in range(len(decay)):
        tau, theta = decay[branch], threshold[branch]
        membrane, reset = np.zeros_like(tau), np.zeros_like(tau)
        for step in range(len(x)):
            kept = np.uint64(min(step, len(history) - 1))
            for n in range(len(tau)):
                u = tau[n] * membrane[n] + x[step, n] - reset[n]
                membrane[n] = history[kept, branch, n] = u
                reset[n] = theta[n] if u >= theta[n] else zero
                gated[step, branch, n] = u if u >= theta[n] else zero


@kernel
def gated_backward(
    d_gated: np.ndarray, decay: np.ndarray, threshold: np.ndarray, history: np.ndarray, d_x: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Adds to `d_x`, and returns the gradients of the decays and thresholds."""
    steps, branches, neurons = history.shape
    d_decay, d_threshold = np.zeros_like(decay), np.zeros_like(decay)
    for branch in range(branches):
        tau, theta, d_tau, d_theta = decay[branch], threshold[branch], d_decay[branch], d_threshold[branch]
        d_membrane = np.zeros_like(tau)
        for step in range(steps - 1, -1, -1):
            membrane, d_out, d_now = history[step, branch], d_gated[step, branch], d_x[step]
            for n in range(neurons):
                u, d_next = membrane[n], d_membrane[n]
                fired = np.float32(u >= theta[n])
                d_excess = (d_out[n] * u - theta[n] * d_next) * fused_slope(u - theta[n])
                d_u = d_out[n] * fired + d_excess + tau[n] * d_next
                d_tau[n] += d_next * u
                d_theta[n] -= d_excess + d_next * fired
                d_now[n] += d_u
                d_membrane[n] = d_u
    return d_decay, d_threshold
