"""Which channels each channel attends to (Eq. 12-15)."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from neurofc.hardware_sim.kernels import kernel
from neurofc.neurons.surrogate import as_array, empty, fusable, straight_through, summing_kernel
from neurofc.neurons.threads import spread

EPSILON = 1e-6


def channel_mask(relation: Tensor, gamma: float, eta: float) -> Tensor:
    """Zeros and ones [batch, channels, channels] from [batch, channels, rank], with the gradient of the affinities."""
    return _Fused.apply(relation.mT, gamma, eta) if fusable(relation) else every_pair(relation, gamma, eta)


def every_pair(relation: Tensor, gamma: float, eta: float) -> Tensor:
    own = torch.eye(relation.shape[1], dtype=torch.bool, device=relation.device)
    distance = (relation[:, :, None] - relation[:, None]).square().sum(dim=-1) + EPSILON
    others = distance.masked_fill(own, torch.inf) if len(own) > 1 else distance
    affinity = (gamma * others.amin(dim=-1, keepdim=True) / distance).clamp(max=1)
    return straight_through((affinity > eta).to(affinity.dtype), affinity).masked_fill(own, 1)


class _Fused(torch.autograd.Function):
    """Over relations [batch, rank, channels], a row of the mask at a time."""

    @staticmethod
    def forward(ctx: Any, relation: Tensor, gamma: float, eta: float) -> Tensor:
        batch, _, channels = relation.shape
        mask, ctx.gamma = empty(batch, channels, channels), np.float32(gamma)
        spread(_forward, batch, 8 * mask.numel(), as_array(relation), ctx.gamma, np.float32(eta), mask.numpy())
        ctx.save_for_backward(relation)
        return mask

    @staticmethod
    def backward(ctx: Any, d_mask: Tensor) -> tuple[Tensor, None, None]:
        relation = as_array(*ctx.saved_tensors)
        d_relation = np.zeros_like(relation)
        if relation.shape[2] > 1:
            spread(_backward, len(relation), 8 * d_mask.numel(), relation, ctx.gamma, as_array(d_mask), d_relation)
        return torch.from_numpy(d_relation), None, None


@kernel
def _distances(relation: np.ndarray, i: int, distance: np.ndarray) -> np.float32:
    """Fill in those from channel i, its own as infinite, and return the least."""
    distance[:] = 0
    for axis in range(len(relation)):
        own = relation[axis, i]
        for j in range(len(distance)):
            distance[j] += (own - relation[axis, j]) * (own - relation[axis, j])
    distance[i] = np.inf
    for j in range(len(distance)):
        distance[j] += np.float32(EPSILON)
    bits = distance.view(np.int32)  # positive floats sort as their bits do, and integers' minimum runs as vectors
    least = bits[0]
    for j in range(len(bits)):
        least = min(least, bits[j])
    return np.int32(least).view(np.float32)


@kernel
def _forward(relation: np.ndarray, gamma: float, eta: float, mask: np.ndarray, first: int, last: int) -> None:
    distance = np.empty(mask.shape[1], np.float32)
    for window in range(first, last):
        for i in range(len(distance)):
            bar = gamma * _distances(relation[window], i, distance)
            for j in range(len(distance)):
                mask[window, i, j] = np.float32(bar / distance[j] > eta)
            mask[window, i, i] = 1


@summing_kernel
def _backward(
    relation: np.ndarray, gamma: float, d_mask: np.ndarray, d_relation: np.ndarray, first: int, last: int
) -> None:
    _, rank, channels = relation.shape
    distance, d_distance, zero = np.empty(channels, np.float32), np.empty(channels, np.float32), np.float32(0)
    for window in range(first, last):
        for i in range(channels):
            nearest = _distances(relation[window], i, distance)
            d_nearest = ties = zero
            for j in range(channels):
                unclamped, pull = gamma * nearest <= distance[j], d_mask[window, i, j] * gamma / distance[j]
                pull = pull if unclamped else zero
                d_distance[j] = -pull * (nearest / distance[j])
                d_nearest += pull
                ties += np.float32(distance[j] == nearest)
            for j in range(channels):
                d_distance[j] += d_nearest / ties * np.float32(distance[j] == nearest)
            for axis in range(rank):
                own, d_own = relation[window, axis, i], zero
                for j in range(channels):
                    pull = np.float32(2) * d_distance[j] * (own - relation[window, axis, j])
                    d_relation[window, axis, j] -= pull
                    d_own += pull
                d_relation[window, axis, i] += d_own
