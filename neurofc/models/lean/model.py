"""The float model."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from neurofc.baselines import best_period
from neurofc.data.cycle import table_of
from neurofc.export.fixed import WEIGHT_BITS, largest
from neurofc.models.lean.config import Config
from neurofc.models.lean.hedge import share_of_last_value
from neurofc.models.revin import RevIN
from neurofc.models.spikelite.fsse import FSSE
from neurofc.neurons.products import matmul
from neurofc.neurons.surrogate import straight_through

GAIN_RATE = 3  # channel gains learn this many times faster than weights
FADE_STEPS = 48  # of the last value, in the first forecasts
_TINY = 1e-12


class Encoder(FSSE):
    """FSSE whose folded weights are pruned and rounded, and whose dense input may come as changes."""

    def __init__(self, config: Config, channels: int, lookback: int) -> None:
        super().__init__(channels, lookback, config.branches if config.fsse else 0, config.width)
        self.config, self.compressed = config, True

    def folded(self) -> tuple[Tensor, Tensor]:
        weight, event_weight = super().folded()
        if self.config.change:  # a change holds for all later steps
            weight = weight.flip(0).cumsum(0).flip(0)
        if self.compressed:
            weight, event_weight = compress(self.config, weight, event_weight)
        return weight, event_weight

    def forward(self, x: Tensor, dense: Tensor | None = None) -> dict[str, Tensor]:
        if not (step := self.config.change):
            return super().forward(x, dense)
        levels = (x / step).round() * step
        changes = levels.diff(prepend=torch.zeros_like(x[..., :1]))
        return super().forward(x, changes) | {"changes": changes}


def compress(config: Config, *weights: Tensor) -> tuple[Tensor, ...]:
    """The matrices behind the same neurons: each without its smallest weights, and all on one grid a neuron."""
    if config.prune:
        weights = tuple(_pruned(weight, config.prune) for weight in weights)
    if config.bits == WEIGHT_BITS:  # export's rounding costs too little to train for
        return weights
    step = _peaks(torch.cat([weight.flatten(0, -2) for weight in weights])) / largest(config.bits)
    return tuple(straight_through((weight / step).round() * step, weight) for weight in weights)


def _pruned(weight: Tensor, share: float) -> Tensor:
    size, dropped = weight.detach().abs(), int(share * weight.numel())
    return weight * (size > size.flatten().kthvalue(dropped).values) if dropped else weight


def _peaks(weight: Tensor) -> Tensor:
    return weight.detach().abs().amax(dim=0).clamp(min=_TINY)


class Lean(nn.Module):
    """From [batch, channels, lookback] to [batch, channels, horizon]. With a table, the phase follows the look-back."""

    table: Tensor  # [channels, period]
    season: Tensor  # the steps at the head's end that later ones repeat
    hedge: Tensor  # the last value's share of a forecast; training is without it, or it would be learned away

    def __init__(self, config: Config, channels: int, lookback: int, horizon: int, targets: Sequence[int] = ()) -> None:
        super().__init__()
        self.config, self.epoch = config, 0
        self.register_buffer("table", torch.zeros(channels, config.period))
        self.register_buffer("season", torch.tensor(1))
        self.register_buffer("hedge", torch.tensor(0.0))
        self.revin = RevIN(channels).requires_grad_(False)  # shifts and biases would learn the training rows' drift
        self.fsse = Encoder(config, channels, lookback)
        self.fsse.bias.requires_grad_(False)
        self.gain_offset = nn.Parameter(torch.zeros(channels, config.width), requires_grad=config.channel_gains)
        self.head = nn.Linear(config.width, min(config.head_steps, horizon), bias=False)
        self.horizon_scale = nn.Parameter(torch.ones(horizon))
        with torch.no_grad():  # it starts from the last value, which a smooth series would take long to teach it
            self.fsse.last_weight[:, 0] = torch.arange(lookback) == lookback - 1
            self.head.weight *= 0.1
            self.head.weight[:, 0] = torch.exp(-torch.arange(self.head.out_features) / FADE_STEPS)

    def prepare(self, values: np.ndarray, phases: np.ndarray | None) -> None:
        """Set what is not learned by descent, from the training rows [channels, rows] and the phase after each."""
        period, steps, horizon = self.config.period, self.head.out_features, len(self.horizon_scale)
        if steps < horizon:
            self.season.fill_(best_period(values, steps, horizon))
        if phases is not None:
            own = (phases - 1) % period
            self.table.copy_(torch.tensor(table := table_of(values, own, period)))
            values = values - table[:, own]
        if self.config.hedge:
            self.hedge.fill_(share_of_last_value(values, len(self.fsse.last_weight), horizon))

    @property
    def notes(self) -> list[str]:
        share = self.hedge.item()
        return [f"the series is close to a random walk, so the last value makes {share:.0%} of a forecast"] * (
            share > 0
        )

    @property
    def channel_gain(self) -> Tensor:
        return 1 + GAIN_RATE * self.gain_offset

    def folded_head(self) -> tuple[Tensor, Tensor, Tensor]:
        """The head's weight [width, steps], which peaks at 1 in every column, and each step ahead's column and gain."""
        weight = compress(self.config, self.head.weight.T)[0] if self.fsse.compressed else self.head.weight.T
        steps, ahead = weight.shape[1], torch.arange(len(self.horizon_scale), device=weight.device)
        season, peaks = self.season.clamp(1, steps), _peaks(weight)
        columns = torch.where(ahead < steps, ahead, steps - season + (ahead - steps) % season)
        return weight / peaks, columns, self.horizon_scale * peaks[columns]

    def trace(self, window: Tensor) -> dict[str, Tensor]:
        """Every stage's output as [batch, channels, ...], under the name of the node that will compute it."""
        x = self.revin(self._without_cycle(window)[0])[0]
        stages = self.fsse(x)
        z = stages["projection"] * self.channel_gain
        later = {"sums": stages["projection"], "projection": z, "head": z @ self.folded_head()[0]}
        return {"normalise": x} | stages | later | {"forecast": self(window)}

    def forward(self, window: Tensor) -> Tensor:
        past, ahead = self._without_cycle(window)
        x, mean, deviation = self.revin(past)
        self.fsse.compressed = self.epoch > 0 or not self.training  # later epochs fine-tune what compression leaves
        sums, (weight, columns, gain) = self._sums(x), self.folded_head()
        self.fsse.compressed = True
        swing = matmul(sums * (self.channel_gain * deviation), weight.index_select(1, columns) * gain)
        if not self.training and self.hedge:
            swing = swing.lerp(past[..., -1:] - mean, self.hedge)
        return swing + (mean + ahead)

    def _sums(self, x: Tensor) -> Tensor:
        penalised = self.training and self.config.firing and self.config.fsse
        if not (penalised or self.config.change):
            return self.fsse.project(x)
        stages = self.fsse(x)
        if penalised:
            self.penalty = self.config.firing * stages["fsse"].mean()
        return stages["projection"]

    def _without_cycle(self, window: Tensor) -> tuple[Tensor, Tensor | float]:
        """The look-back less the table, and the table over the horizon."""
        if not (period := self.config.period):
            return window, 0
        lookback, horizon = window.shape[-1] - 1, len(self.horizon_scale)
        laid_out = self.table[:, torch.arange(-lookback, period + horizon, device=window.device) % period]
        cycle = laid_out.unfold(1, lookback + horizon, 1).transpose(0, 1)[window[:, 0, -1].long()]
        return window[..., :-1] - cycle[..., :lookback], cycle[..., lookback:]


Model = Lean
