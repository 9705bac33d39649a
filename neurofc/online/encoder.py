"""From observations to the network's input: step-forward encoders, whose thresholds follow the series' scale."""

import math
from typing import NamedTuple

import numpy as np

from neurofc.hardware_sim.kernels import kernel
from neurofc.online.config import Config

THRESHOLDS = 0.2, 0.8  # in usual steps
WARM_UP = 100  # changes of value
SATURATING, SILENCING = 8, 1 / 16  # steps this many times the usual fire every encoder on every tick, or hardly any
SUDDEN = 7  # changes, of which all but one must saturate
GLITCH = 10  # times the size that nine in ten of the warm-up's changes are under
BRIDGED = 4  # the most steps that are played across missing values


class Step(NamedTuple):
    level: float  # the series after it
    change: float
    spikes: np.ndarray  # [ticks, UP then DOWN]
    scale: float  # the usual change; 0 until there has been one
    fresh: int  # where the scale has just been corrected, the steps that the new one holds for


class Encoder:
    """On a tick, each encoder sends UP or DOWN if the series is a threshold from its baseline, and moves that by it."""

    KEPT = "baselines", "sizes", "last", "gap", "changes", "scale", "rescales"

    def __init__(self, config: Config) -> None:
        self._thresholds, self._ticks = np.geomspace(*THRESHOLDS, config.encoders), config.ticks
        self.baselines = np.zeros(config.encoders)  # from the last value, in usual steps
        self.sizes = np.zeros(WARM_UP)  # of the latest changes, latest last
        self.last, self.gap = math.nan, 0  # the last value, and how many have been missing since
        self.changes, self.scale, self.rescales = 0, 0.0, 0
        _encode(0.0, self.baselines, self._thresholds, self._ticks)  # loads the kernel

    def __call__(self, value: float) -> list[Step]:
        """None for a missing value. The next one is reached along a straight line, so nothing is made up till then."""
        if math.isnan(value):
            self.gap += not math.isnan(self.last)
            return []
        change = 0.0 if math.isnan(self.last) else (value - self.last) / (self.gap + 1)
        fresh, count = self._follow(abs(change)) if change else 0, min(self.gap + 1, BRIDGED)
        self.last, self.gap, steps = value, 0, list[Step]()
        for left in reversed(range(count)):
            spikes = _encode(change / self.scale if change else 0.0, self.baselines, self._thresholds, self._ticks)
            steps.append(Step(value - left * change, change, spikes, self.scale, 0 if steps else fresh))
        return steps

    def _follow(self, size: float) -> int:
        self.sizes = np.append(self.sizes[1:], size)
        self.changes += 1
        if self.changes <= WARM_UP:
            self.scale = float(self.sizes[-self.changes :].mean())
            return self._drop_glitches() if self.changes == WARM_UP else 0
        latest, ordered = np.sort(self.sizes[-SUDDEN:]), np.sort(self.sizes)
        if latest[1] > SATURATING * self.scale:
            return self._rescale(latest[:-1])  # without the largest, which may be the jump itself
        return self._rescale(ordered[:-3]) if ordered[-4] < SILENCING * self.scale else 0

    def _drop_glitches(self) -> int:
        """From the warm-up's scale, if they make up most of it."""
        usual = self.sizes[self.sizes <= GLITCH * np.quantile(self.sizes, 0.9)]
        return self._rescale(usual) if usual.mean() < self.scale / 2 else 0

    def _rescale(self, sizes: np.ndarray) -> int:
        self.sizes[:] = self.scale = float(sizes.mean())
        self.rescales += 1
        return len(sizes) - 1

    @property
    def operations(self) -> int:
        """For a step: a comparison by each encoder on each tick."""
        return len(self.baselines) * self._ticks


@kernel
def _encode(change: float, baselines: np.ndarray, thresholds: np.ndarray, ticks: int) -> np.ndarray:
    spikes = np.zeros((ticks, 2 * len(baselines)), np.uint8)
    for encoder in range(len(baselines)):
        baseline, threshold = baselines[encoder], thresholds[encoder]
        for tick in range(ticks):
            ahead = change * (tick + 1) / ticks - baseline
            if abs(ahead) >= threshold:
                spikes[tick, encoder + len(baselines) * (ahead < 0)] = 1
                baseline += threshold if ahead > 0 else -threshold
        # One that a jump has left behind would fire for ever to catch up.
        baselines[encoder] = min(max(baseline - change, -ticks * threshold), ticks * threshold)
    return spikes
