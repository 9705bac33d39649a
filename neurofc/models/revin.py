"""Reversible instance normalisation (Kim et al. 2022), with a learned affine map for each channel."""

import numpy as np
import torch
from torch import Tensor, nn

from neurofc.export import ops
from neurofc.export.graph import INPUT, Node
from neurofc.neurons.rescale import rescale

EPSILON = 1e-5


class RevIN(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.log_gain = nn.Parameter(torch.zeros(channels, 1))  # a logarithm, so that the map stays invertible
        self.shift = nn.Parameter(torch.zeros(channels, 1))

    def forward(self, past: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The normalised [batch, channels, steps], its mean and its deviation."""
        mean = past.mean(dim=-1, keepdim=True)
        deviation = torch.sqrt((past - mean).square_().mean(dim=-1, keepdim=True) + EPSILON)
        return rescale(past, mean, self.log_gain.exp() / deviation, self.shift), mean, deviation

    def restore(self, forecast: Tensor, mean: Tensor, deviation: Tensor) -> Tensor:
        return rescale(forecast, self.shift, deviation / self.log_gain.exp(), mean)

    def affine(self) -> tuple[np.ndarray, np.ndarray]:
        """Each channel's gain and shift."""
        gain, shift = torch.cat([self.log_gain.exp(), self.shift], dim=1).detach().cpu().double().numpy().T
        return gain, shift


def lower_input(
    revin: RevIN, scale: float, frame_steps: int = 0, gather: np.ndarray | None = None
) -> tuple[Node, Node]:
    """The host nodes that give the normalised window at `scale`."""
    gain, shift = revin.affine()
    quantise = ops.Quantise(gain * scale, shift * scale, frame_steps, gather)
    return Node("moments", ops.Moments(EPSILON), (INPUT,)), Node("normalise", quantise, (INPUT, "moments"), scale)


def lower_output(revin: RevIN, scale: float, bias: np.ndarray, source: np.ndarray | None = None) -> Node:
    """The host node that adds `bias` to the head's output, which comes at `scale`, and restores the window's scale."""
    gain, shift = (values[:, None] for values in revin.affine())
    restore = ops.Dequantise(np.tile(1 / (scale * gain), len(bias)), (bias - shift) / gain, source)
    return Node("forecast", restore, ("head", "moments"))
