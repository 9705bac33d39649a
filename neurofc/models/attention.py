"""Spiking self-attention between tokens, with no softmax (SpikeLite, Eq. 2-3 and 16)."""

import torch
from torch import Tensor

SCORE_SCALE = 0.125


def attend(qkv: Tensor, heads: int, mask: Tensor) -> Tensor:
    """[steps, batch, tokens, width], from spikes three times as wide and a mask [batch, tokens, tokens]."""
    q, k, v = qkv.unflatten(-1, (3, heads, -1)).permute(3, 0, 1, 4, 2, 5)
    scores = torch.matmul(q, k.mT) * (SCORE_SCALE * mask[:, None])
    return torch.matmul(scores, v).transpose(2, 3).flatten(3)
