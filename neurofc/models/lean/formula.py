"""SpikeLite's formula, for this model's K, D and head. It has no term for the table, and none for sparsity."""

from collections.abc import Mapping
from typing import Any

from neurofc.models.spikelite import formula as spikelite

difference = spikelite.difference


def formula(
    config: Any, channels: int, lookback: int, horizon: int, rates: Mapping[str, float], targets: int = 0
) -> spikelite.Estimate:
    return spikelite.formula(config, channels, lookback, min(config.head_steps, horizon), rates)
