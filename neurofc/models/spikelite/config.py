"""SpikeLite's settings. The defaults are those of the paper's Appendix A.4, where it states them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from neurofc.export.errors import require
from neurofc.export.ops import Attention
from neurofc.settings import Settings, ranged

FIRST_DECAYS = 0.9, 0.3  # of the slowest and the fastest branch, before training


@dataclass(frozen=True)
class Config(Settings):
    fsse: bool = True
    ssca: bool = False  # a known data set turns it on where it pays on validation
    blocks: str = "fused"  # or "slayer": what SSCA's spiking layers are built from
    branches: int = ranged(4, 1, 32)  # K
    width: int = ranged(128, 2, 2048)  # D
    heads: int = ranged(4, 1, 64)
    steps: int = ranged(4, 1, 64)  # Ts
    rank: int = ranged(8, 1, 256)  # r
    gamma: float = ranged(1.0, 0.01, 100)
    eta: float = ranged(0.3, 0, 0.999)
    tile: int = ranged(8, 1, 1024)  # channels to a side of an attention tile

    @classmethod
    def implied(cls, settings: Mapping[str, Any], covariates: bool = False) -> dict[str, Any]:
        """Only SSCA has SLAYER blocks, and only through it can one channel inform another."""
        return {"ssca": True} if covariates or settings.get("blocks") == "slayer" else {}

    @property
    def mixes_channels(self) -> bool:
        return self.ssca

    def least_weights(self, channels: int, lookback: int, horizon: int) -> int:
        inputs = 1 + self.branches * self.fsse
        return inputs * channels + self.width * (inputs * lookback + 4 * self.width * self.ssca + horizon)

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.blocks in ("fused", "slayer"), f"blocks must be fused or slayer, not {self.blocks!r}")
        if self.ssca:
            require(self.width % self.heads == 0, f"heads ({self.heads}) must divide width ({self.width})")
            require(
                self.width <= self.heads * Attention.WIDEST_HEAD,
                f"width may be at most {Attention.WIDEST_HEAD} times heads: raise heads",
            )
