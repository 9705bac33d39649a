"""SpikeLite's formula, for this model's K, D and head. It has no term for the table, and none for sparsity."""

from collections.abc import Mapping

from neurofc.models.lean.config import Config
from neurofc.models.spikelite import formula as spikelite
from neurofc.models.spikelite.config import Config as SpikeLiteConfig

difference = spikelite.difference


def formula(
    config: Config, channels: int, lookback: int, horizon: int, rates: Mapping[str, float], targets: int = 0
) -> spikelite.Estimate:
    same = SpikeLiteConfig(fsse=config.fsse, branches=config.branches, width=config.width)
    return spikelite.formula(same, channels, lookback, min(config.head_steps, horizon), rates)
