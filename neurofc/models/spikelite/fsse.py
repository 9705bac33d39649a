"""The frequency-selective spiking encoder (Eq. 5-9)."""

import torch
from torch import Tensor, nn

from neurofc.models.spikelite.config import FIRST_DECAYS
from neurofc.models.spikelite.encoding import Encoding
from neurofc.neurons.gated import gated_lif
from neurofc.neurons.products import matmul
from neurofc.neurons.surrogate import fusable


class FSSE(nn.Module):
    """From [batch, channels, lookback] to Z [batch, channels, width]. With no branches it is one linear map.

    Component j's matrix W_j is held as W_K plus the differences between neighbours. These start small, so training
    starts from a linear model and adds what the events can tell it.
    """

    def __init__(self, channels: int, lookback: int, branches: int, width: int) -> None:
        super().__init__()
        self.branches = branches
        slow_to_fast = torch.linspace(*FIRST_DECAYS, branches)[:, None].repeat(1, channels)
        self.decay_logit = nn.Parameter(slow_to_fast.logit())
        self.log_threshold = nn.Parameter(torch.zeros(branches, channels))
        bound = lookback**-0.5
        self.last_weight = nn.Parameter(torch.empty(lookback, width).uniform_(-bound, bound))
        self.weight_steps = nn.Parameter(torch.empty(branches, lookback, width).uniform_(-bound, bound) * 0.01)
        self.alpha_offset = nn.Parameter(torch.zeros(branches + 1))
        self.bias = nn.Parameter(torch.zeros(width))

    @property
    def decay(self) -> Tensor:
        return self.decay_logit.sigmoid()

    @property
    def threshold(self) -> Tensor:
        return self.log_threshold.exp()

    @property
    def alpha(self) -> Tensor:
        """Learned ten times slower than the weights: a step in one alpha moves a whole matrix."""
        return 1 + 0.1 * self.alpha_offset

    def component_weights(self) -> Tensor:
        """V_j = alpha_j W_j, as [branches + 1, lookback, width]."""
        held = torch.cat([self.weight_steps, self.last_weight[None]])
        return torch.tensordot(self.alpha[:, None].expand(-1, len(held)).triu(), held, dims=1)

    def folded(self) -> tuple[Tensor, Tensor]:
        """The weights of X, V_K, and of each branch's events, V_(k-1) - V_k, as [lookback, branches, width]."""
        weights = self.component_weights()
        return weights[-1], (weights[:-1] - weights[1:]).transpose(0, 1)

    def project(self, x: Tensor, then: Tensor | None = None) -> Tensor:
        """Z alone, which is quicker; or Z @ `then`, without forming Z."""
        if not (self.branches and fusable(x)):
            z = self(x)["projection"]
            return z if then is None else matmul(z, then)
        weight, event_weight = self.folded()
        weights = torch.cat([event_weight.flatten(0, 1), weight])
        if then is not None:
            weights = matmul(weights, then)
        z = Encoding.apply(x.flatten(0, 1), self.decay.repeat(1, len(x)), self.threshold.repeat(1, len(x)), weights)
        return (z + (self.bias if then is None else self.bias @ then)).unflatten(0, x.shape[:2])

    def forward(self, x: Tensor, dense: Tensor | None = None) -> dict[str, Tensor]:
        """`dense` is what the projection takes in place of x."""
        batch, channels, lookback = x.shape
        weight, event_weight = self.folded()
        z = matmul((x if dense is None else dense).reshape(-1, lookback), weight) + self.bias
        trace = {}
        if self.branches:
            by_step = x.reshape(-1, lookback).T
            events = gated_lif(by_step, self.decay.repeat(1, batch), self.threshold.repeat(1, batch))
            z += matmul(events.flatten(0, 1).T, event_weight.flatten(0, 1))
            trace["fsse"] = events.view(lookback, -1, batch, channels).permute(2, 3, 0, 1)
        return trace | {"projection": z.view(batch, channels, -1)}
