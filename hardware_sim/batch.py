"""What a back end gives for a run of windows, and the totals over many such runs."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from neurofc.export.errors import require
from neurofc.export.signals import Kind, Signal
from neurofc.hardware_sim.energy import microjoules_45nm
from neurofc.hardware_sim.events import Counts, totals
from neurofc.hardware_sim.kernels.integers import Gauges

DTYPES = {
    Kind.REAL: np.float32,
    Kind.GRADED: np.int16,
    Kind.WIDE: np.int32,
    Kind.STATE: np.int32,
    Kind.SPIKES: np.uint8,
    Kind.BITS: np.uint8,
}


@dataclass
class Batch:
    windows: slice  # of the input
    steps: slice  # of those windows: all, unless a chain's window is too long for one batch
    values: dict[str, np.ndarray]  # every node's output, [windows, lanes, steps, width]
    counts: Counts
    gauges: dict[str, Gauges]  # for the nodes that the engine ran

    def every(self, stride: int) -> "Batch | None":
        """The values of the run's windows whose number `stride` divides, if it has any. Counts are not thinned."""
        which = slice(-self.windows.start % stride, None, stride)
        values = {name: np.ascontiguousarray(values[which]) for name, values in self.values.items()}
        return replace(self, values=values) if len(next(iter(values.values()))) else None


@dataclass
class Tally:
    windows: int = 0
    counts: Counts = field(default_factory=dict)
    gauges: dict[str, Gauges] = field(default_factory=dict)

    def add(self, batch: Batch) -> None:
        """The parts of a long window are laid over one another, so that the tables do not grow with it."""
        self.windows += 0 if batch.steps.start else batch.windows.stop - batch.windows.start
        for name, counts in batch.counts.items():
            self.counts.setdefault(name, np.zeros_like(counts))[:, : counts.shape[1]] += counts
        for name, gauges in batch.gauges.items():
            before = self.gauges.get(name)
            self.gauges[name] = {key: before[key].merged(gauges[key]) for key in gauges} if before else gauges

    def microjoules_45nm(self) -> float:
        """Of a window, with the head and the host."""
        return sum(microjoules_45nm(totals(counts)) for counts in self.counts.values()) / self.windows

    def overflows(self) -> dict[str, int]:
        """For each node that had any, the values that did not fit their registers."""
        beyond = {name: sum(gauge.beyond for gauge in gauges.values()) for name, gauges in self.gauges.items()}
        return {name: count for name, count in beyond.items() if count}


def spans(count: int, size: int) -> Iterator[slice]:
    size = max(size, 1)
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


Encode = Callable[[np.ndarray], np.ndarray]


def as_input(x: np.ndarray, signal: Signal, windows: slice, steps: slice, encode: Encode | None) -> np.ndarray:
    """A part of x [windows, lanes, steps, ...] as the kernels need it, or a refusal if that would change it."""
    fits = x.shape[1:3] == signal.shape[:2] and math.prod(x.shape[3:]) == signal.width
    require(fits, f"the input must be [windows, *{signal.shape}], not {x.shape}")
    part = encode(x[windows, :, steps]) if encode else x[windows, :, steps]
    with np.errstate(invalid="ignore", over="ignore"):
        values = part.astype(DTYPES[signal.kind], order="C")
    if signal.kind is Kind.REAL:
        require(np.isfinite(values).all(), "the input must be finite")
    else:
        high = 1 if signal.kind is Kind.SPIKES else np.iinfo(values.dtype).max
        unchanged = np.array_equal(values, part) and -high <= values.min() and values.max() <= high
        require(unchanged, _INPUT_RULES[signal.kind is Kind.SPIKES].format(high))
    return values.reshape(*values.shape[:3], -1)


_INPUT_RULES = (
    "the input must be whole numbers up to {} in size, in the first layer's units: Lava would truncate the rest. "
    "Round it, or train with an Input block first",
    "the input must be 0 or 1, as the example was: Lava would take the rest as 1. Export with a graded example",
)
