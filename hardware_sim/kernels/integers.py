"""Rounding, saturation, and a record of how near to it each register came."""

from typing import Any, NamedTuple

import numpy as np

from neurofc.export.fixed import largest
from neurofc.hardware_sim.kernels import kernel

# Numba widens all arithmetic to 64 bits. Narrowing each result lets LLVM fit twice as much in a vector.
i32: Any = np.int32


class Gauge(NamedTuple):
    """How full a register got: its width, the largest magnitude asked of it, and how many values did not fit."""

    bits: int
    peak: int
    beyond: int

    def merged(self, other: "Gauge") -> "Gauge":
        return Gauge(self.bits, max(self.peak, other.peak), self.beyond + other.beyond)

    @property
    def headroom_bits(self) -> float:
        return float(np.log2(largest(self.bits) / max(self.peak, 1)))


Gauges = dict[str, Gauge]


def gauge(values: np.ndarray, bits: int) -> Gauge:
    peak = int(_peak(values.ravel()))
    return Gauge(bits, peak, int((np.abs(values, dtype=np.int64) > largest(bits)).sum()) if peak > largest(bits) else 0)


def saturate(values: np.ndarray, bits: int) -> tuple[np.ndarray, Gauge]:
    reading = gauge(values, bits)
    fitted = np.clip(values, -largest(bits), largest(bits)) if reading.beyond else values
    return fitted.astype(np.int16 if bits <= 16 else np.int32, copy=False), reading


@kernel
def _peak(values: np.ndarray) -> np.int64:
    low = high = values[0]
    for i in range(len(values)):
        low, high = min(low, values[i]), max(high, values[i])
    return max(-np.int64(low), np.int64(high))


@kernel
def rounded_shift(value: int, bits: int) -> int:
    """Also for arrays."""
    return (value + ((1 << bits) >> 1)) >> bits


@kernel
def clamp(value: int, limit: int) -> int:
    return max(-limit, min(value, limit))
