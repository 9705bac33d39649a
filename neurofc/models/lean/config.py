"""The settings of `spikelite-lean`. The defaults are those that pay on validation: see docs/lean.md."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from neurofc.data.cycle import LONGEST
from neurofc.export.errors import require
from neurofc.export.fixed import WEIGHT_BITS
from neurofc.settings import Settings, ranged

SCHEDULE = {"loss": "rms", "lr": 0.012, "batch_size": 64, "epoch_batches": 64}


@dataclass(frozen=True)
class Config(Settings):
    fsse: bool = True
    cycle: bool = True  # training turns it off where the data has none
    period: int = ranged(0, 0, LONGEST)  # of the cycle, in rows; 0 to find it
    branches: int = ranged(2, 1, 32)
    width: int = ranged(24, 2, 2048)
    channel_gains: bool = True
    hedge: bool = True  # lean on the last value, where the training rows are close to a random walk
    head_steps: int = ranged(192, 1, 1 << 16)  # that the head computes; later ones repeat the last season of them
    firing: float = ranged(0.0, 0, 100)  # the weight in the loss of the events' mean payload
    prune: float = ranged(0.5, 0, 0.99)  # the share of each matrix that is zero
    bits: int = ranged(WEIGHT_BITS, 2, WEIGHT_BITS)
    change: float = ranged(0.0, 0, 2)  # the step of change coding, in the window's deviations; 0 for none
    mixes_channels: ClassVar[bool] = False

    @classmethod
    def implied(cls, settings: Mapping[str, Any], covariates: bool = False) -> dict[str, Any]:
        return dict(SCHEDULE)

    def least_weights(self, channels: int, lookback: int, horizon: int) -> int:
        matrices = (1 + self.branches * self.fsse) * lookback + min(self.head_steps, horizon)
        return channels * (self.period + self.width) + self.width * matrices + horizon

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.cycle or not self.period, "a period needs the cycle table: leave out period, or cycle=false")
