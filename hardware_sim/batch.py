"""What a back end gives for a run of windows, and the totals over many such runs."""

from dataclasses import dataclass, field

import numpy as np

from neurofc.export.errors import require
from neurofc.export.fixed import PAYLOAD_BITS, largest
from neurofc.export.signals import Kind, Signal
from neurofc.hardware_sim.events import Counts
from neurofc.hardware_sim.kernels.integers import Gauges

DTYPES = {
    Kind.REAL: np.float32,
    Kind.GRADED: np.int16,
    Kind.STATE: np.int32,
    Kind.SPIKES: np.uint8,
    Kind.BITS: np.uint8,
}


@dataclass
class Batch:
    windows: slice  # of the input
    values: dict[str, np.ndarray]  # every node's output, [windows, lanes, steps, width]
    counts: Counts
    gauges: dict[str, Gauges]  # for the nodes that the engine ran


@dataclass
class Tally:
    windows: int = 0
    counts: Counts = field(default_factory=dict)
    gauges: dict[str, Gauges] = field(default_factory=dict)

    def add(self, batch: Batch) -> None:
        self.windows += batch.windows.stop - batch.windows.start
        for name, counts in batch.counts.items():
            self.counts[name] = self.counts.get(name, 0) + counts
        for name, gauges in batch.gauges.items():
            before = self.gauges.get(name)
            self.gauges[name] = {key: before[key].merged(gauges[key]) for key in gauges} if before else gauges

    def overflows(self) -> dict[str, int]:
        """For each node that had any, the values that did not fit their registers."""
        beyond = {name: sum(gauge.beyond for gauge in gauges.values()) for name, gauges in self.gauges.items()}
        return {name: count for name, count in beyond.items() if count}


def spans(windows: int, size: int) -> list[slice]:
    size = max(size, 1)
    return [slice(start, min(start + size, windows)) for start in range(0, windows, size)]


def as_input(x: np.ndarray, signal: Signal) -> np.ndarray:
    """`x` as the kernels need it, or a refusal where that would change its values."""
    require(x.shape[1:] == signal.shape, f"the input must be [windows, *{signal.shape}], not {x.shape}")
    if signal.kind is Kind.REAL:
        x = np.array(x, np.float32, order="C")
        require(np.isfinite(x).all(), "the input must be finite")
        return x
    high = {Kind.SPIKES: 1, Kind.BITS: 255}.get(signal.kind, largest(PAYLOAD_BITS))
    low = -high if signal.kind is Kind.GRADED else 0
    require(((low <= x) & (x <= high) & (x == np.floor(x))).all(), f"the input must be whole, from {low} to {high}")
    return np.array(x, DTYPES[signal.kind], order="C")
