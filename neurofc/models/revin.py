"""Reversible instance normalisation (Kim et al. 2022), with a learned affine map for each channel."""

import torch
from torch import Tensor, nn

EPSILON = 1e-5


class RevIN(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.log_gain = nn.Parameter(torch.zeros(channels, 1))  # a logarithm, so that the map stays invertible
        self.shift = nn.Parameter(torch.zeros(channels, 1))

    def forward(self, past: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The normalised [batch, channels, steps], its mean and its deviation."""
        mean = past.mean(dim=-1, keepdim=True)
        centred = past - mean
        deviation = torch.sqrt(centred.square().mean(dim=-1, keepdim=True) + EPSILON)
        return torch.addcmul(self.shift, centred, self.log_gain.exp() / deviation), mean, deviation

    def restore(self, forecast: Tensor, mean: Tensor, deviation: Tensor) -> Tensor:
        return torch.addcmul(mean, forecast - self.shift, deviation / self.log_gain.exp())
