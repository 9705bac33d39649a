"""Rounding, saturation and exact weighted sums."""

from typing import NamedTuple

import numpy as np

from neurofc.export.fixed import PAYLOAD_BITS, largest
from neurofc.export.signals import Kind, Signal
from neurofc.hardware_sim.kernels import kernel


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
    return Gauge(bits, peak, int((np.abs(values) > largest(bits)).sum()) if peak > largest(bits) else 0)


def saturate(values: np.ndarray, bits: int) -> tuple[np.ndarray, Gauge]:
    reading = gauge(values, bits)
    fitted = np.clip(values, -largest(bits), largest(bits)) if reading.beyond else values
    return fitted.astype(np.int32, copy=False), reading


@kernel
def _peak(values: np.ndarray) -> int:
    low = high = values.dtype.type(0)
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


def reach_of(weight: np.ndarray, x: Signal) -> int:
    """A bound on any sum of x's messages through [..., width] weights."""
    column_sums = np.abs(weight.astype(np.int64)).reshape(-1, weight.shape[-1]).sum(axis=0)
    return int(column_sums.max()) * (1 if x.kind is Kind.SPIKES else largest(PAYLOAD_BITS))


def sum_dtype(reach: int) -> type:
    return np.int32 if reach <= largest(32) else np.int64


_FUSED = 4  # events that share one pass over the sums


@kernel
def accumulate(x: np.ndarray, weight: np.ndarray, total: np.ndarray) -> None:
    """total += x @ weight, for x [rows, n], with work only for the entries of x that are not zero."""
    source, value = np.zeros(x.shape[1] + _FUSED, np.uint32), np.zeros(x.shape[1] + _FUSED, np.int32)
    for row in range(len(x)):
        events = np.uint64(0)
        for i in range(x.shape[1]):
            source[events], value[events] = i, x[row, i]
            events += np.uint64(x[row, i] != 0)
        for spare in range(_FUSED):
            value[events + np.uint64(spare)] = 0
        for e in range(0, np.int64(events), _FUSED):
            a, b, c, d = source[e], source[e + 1], source[e + 2], source[e + 3]
            xa, xb, xc, xd = value[e], value[e + 1], value[e + 2], value[e + 3]
            for j in range(weight.shape[1]):
                total[row, j] += xa * weight[a, j] + xb * weight[b, j] + xc * weight[c, j] + xd * weight[d, j]


def product(x: np.ndarray, weight: np.ndarray, dtype: type) -> np.ndarray:
    """x [..., n] @ weight [n, width], exactly."""
    total: np.ndarray = np.zeros((*x.shape[:-1], weight.shape[1]), dtype)
    accumulate(x.reshape(-1, len(weight)), weight, total.reshape(-1, weight.shape[1]))
    return total


def compact(weight: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(weight, np.int16)
