"""Spiking self-attention between tokens, with no softmax (SpikeLite, Eq. 2-3 and 16; HSPSN's backbone)."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from neurofc.hardware_sim.kernels import inner, kernel
from neurofc.neurons.products import multiply, transpose
from neurofc.neurons.surrogate import LINE, aligned, as_array, empty, fusable

SCORE_SCALE = 0.125


def attend(qkv: Tensor, heads: int, mask: Tensor | None = None) -> Tensor:
    """[steps, batch, tokens, width], from spikes three times as wide and perhaps a mask [batch, tokens, tokens]."""
    if mask is None and 3 * qkv.shape[2] >= qkv.shape[3]:  # (q k') v = q (k' v), which is quicker for many tokens
        q, k, v = qkv.chunk(3, dim=-1)
        head = torch.arange(q.shape[-1], device=q.device) * heads // q.shape[-1]
        return q @ ((k.mT @ v) * (SCORE_SCALE * (head[:, None] == head)))
    if mask is not None and fusable(qkv):
        return _Fused.apply(qkv.transpose(0, 1), mask, heads).transpose(0, 1)
    return every_pair(qkv, heads, mask)


def every_pair(qkv: Tensor, heads: int, mask: Tensor | None) -> Tensor:
    q, k, v = qkv.unflatten(-1, (3, heads, -1)).permute(3, 0, 1, 4, 2, 5)
    scores = torch.matmul(q, k.mT) * (SCORE_SCALE if mask is None else SCORE_SCALE * mask[:, None])
    return torch.matmul(scores, v).transpose(2, 3).flatten(3)


class _Fused(torch.autograd.Function):
    """Over [batch, steps, tokens, ...]."""

    @staticmethod
    def forward(ctx: Any, qkv: Tensor, mask: Tensor, heads: int) -> Tensor:
        out, ctx.heads = empty(*qkv.shape[:3], qkv.shape[3] // 3), heads
        for spikes, kept, sums in zip(*map(as_array, (qkv, mask, out)), strict=True):
            attend_forward(spikes, kept, heads, sums)
        ctx.save_for_backward(qkv, mask)
        return out

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor, Tensor, None]:
        qkv, mask = ctx.saved_tensors
        d_qkv, d_mask = empty(*qkv.shape), empty(*mask.shape)
        for spikes, kept, *gradients in zip(*map(as_array, (qkv, mask, d_out, d_qkv, d_mask)), strict=True):
            attend_backward(spikes, kept, ctx.heads, *gradients)
        return d_qkv, d_mask, None


@inner
def _part(x: np.ndarray, index: int, span: int) -> np.ndarray:
    return x[:, index * span : (index + 1) * span]


@inner
def _pair_products(a: np.ndarray, b: np.ndarray, turned: np.ndarray, out: np.ndarray) -> None:
    """out = a @ b.T"""
    transpose(b, turned)
    multiply(a, turned, out)


@kernel
def attend_forward(qkv: np.ndarray, mask: np.ndarray, heads: int, out: np.ndarray) -> None:
    """One window's, [steps, tokens, ...]. It holds one head's scores at a time, so they never leave the cache."""
    tokens, span = len(mask), out.shape[2] // heads
    turned, scores = _lined(span, tokens), _lined(tokens, tokens)
    flat, kept = scores.ravel(), _scaled(mask)
    for step in range(len(qkv)):
        for head in range(heads):
            _pair_products(_part(qkv[step], head, span), _part(qkv[step], heads + head, span), turned, scores)
            for pair in range(len(kept)):
                flat[pair] *= kept[pair]
            multiply(scores[:, :tokens], _part(qkv[step], 2 * heads + head, span), _part(out[step], head, span))


@kernel
def attend_backward(
    qkv: np.ndarray, mask: np.ndarray, heads: int, d_out: np.ndarray, d_qkv: np.ndarray, d_mask: np.ndarray
) -> None:
    tokens, span = len(mask), d_out.shape[2] // heads
    turned, scores = _lined(span, tokens), _lined(tokens, tokens)
    d_scores, d_scaled = _lined(tokens, tokens), _lined(tokens, tokens)
    flat, d_flat, kept, d_kept = scores.ravel(), d_scores.ravel(), _scaled(mask), d_scaled.ravel()
    for step in range(len(qkv)):
        now, d_now = qkv[step], d_qkv[step]
        for head in range(heads):
            q, k, v = _part(now, head, span), _part(now, heads + head, span), _part(now, 2 * heads + head, span)
            d_head = _part(d_out[step], head, span)
            _pair_products(q, k, turned, scores)
            _pair_products(d_head, v, turned, d_scores)
            for pair in range(len(kept)):
                d_kept[pair] += flat[pair] * d_flat[pair]
                flat[pair] *= kept[pair]
                d_flat[pair] *= kept[pair]
            multiply(d_scores[:, :tokens], k, _part(d_now, head, span))
            multiply(d_scores[:, :tokens].T, q, _part(d_now, heads + head, span))
            multiply(scores[:, :tokens].T, d_head, _part(d_now, 2 * heads + head, span))
    for i, j in np.ndindex(tokens, tokens):
        d_mask[i, j] = SCORE_SCALE * d_scaled[i, j]


@inner
def _lined(rows: int, columns: int) -> np.ndarray:
    """Zeros, with each row padded to whole cache lines."""
    zeros = aligned((rows, columns + -columns % LINE))
    zeros[:] = 0
    return zeros


@inner
def _scaled(mask: np.ndarray) -> np.ndarray:
    scaled = _lined(len(mask), len(mask))
    for i, j in np.ndindex(mask.shape):
        scaled[i, j] = SCORE_SCALE * mask[i, j]
    return scaled.ravel()
