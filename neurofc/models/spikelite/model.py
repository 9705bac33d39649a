"""The float model."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from neurofc.models.revin import RevIN
from neurofc.models.spikelite.config import Config
from neurofc.models.spikelite.fsse import FSSE
from neurofc.models.spikelite.ssca import SSCA
from neurofc.neurons.products import matmul


class SpikeLite(nn.Module):
    """From [batch, channels, lookback] to [batch, channels, horizon]."""

    def __init__(self, config: Config, channels: int, lookback: int, horizon: int, targets: Sequence[int] = ()) -> None:
        super().__init__()
        self.config = config
        self.revin = RevIN(channels)
        self.fsse = FSSE(channels, lookback, config.branches if config.fsse else 0, config.width)
        self.head = nn.Linear(config.width, horizon)
        self.horizon_scale = nn.Parameter(torch.ones(horizon))
        self.ssca = SSCA(config) if config.ssca else None

    def folded_head(self) -> tuple[Tensor, Tensor]:
        """The head's weight [width, horizon] and bias, with horizon scaling folded in."""
        return self.head.weight.T * self.horizon_scale, self.head.bias * self.horizon_scale

    def trace(self, past: Tensor) -> dict[str, Tensor]:
        """Every stage's output as [batch, channels, ...], under the name of the node that will compute it."""
        x, mean, deviation = self.revin(past)
        trace = {"normalise": x} | self.fsse(x)
        if self.ssca:
            trace |= self.ssca(trace["projection"])
        weight, bias = self.folded_head()
        head = matmul(trace["merge" if self.ssca else "projection"], weight)
        return trace | {"head": head, "forecast": self.revin.restore(head + bias, mean, deviation)}

    def forward(self, past: Tensor) -> Tensor:
        """The trace's forecast, by a shorter way."""
        x, mean, deviation = self.revin(past)
        weight, bias = self.folded_head()
        if self.ssca:
            head = matmul(self.ssca.merged(self.fsse.project(x)), weight)
        elif len(bias) <= len(weight):  # two linear maps in a row, and their product is the smaller
            head = self.fsse.project(x, then=weight)
        else:
            head = matmul(self.fsse.project(x), weight)
        return self.revin.restore(head + bias, mean, deviation)


Model = SpikeLite
