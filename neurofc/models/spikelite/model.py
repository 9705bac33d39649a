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
        return trace | self._read_out(trace["merge" if self.ssca else "projection"], mean, deviation)

    def forward(self, past: Tensor) -> Tensor:
        x, mean, deviation = self.revin(past)
        z = self.fsse.project(x)
        return self._read_out(self.ssca.merged(z) if self.ssca else z, mean, deviation)["forecast"]

    def _read_out(self, z: Tensor, mean: Tensor, deviation: Tensor) -> dict[str, Tensor]:
        weight, bias = self.folded_head()
        head = matmul(z, weight)
        return {"head": head, "forecast": self.revin.restore(head + bias, mean, deviation)}


Model = SpikeLite
