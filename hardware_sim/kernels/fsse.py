"""`GatedLif` and `Projection`. Both can take a window whole, for the engine, or a step at a time, for Lava."""

from collections.abc import Sequence

import numpy as np

from neurofc.export import ops
from neurofc.export.fixed import DECAY_BITS, DECAY_ONE, PAYLOAD_BITS, STATE_BITS, STATE_SHIFT, largest
from neurofc.export.signals import Signal
from neurofc.hardware_sim.kernels import inner, kernel
from neurofc.hardware_sim.kernels.integers import Gauge, Gauges, clamp, i32, rounded_shift
from neurofc.hardware_sim.kernels.matmul import Matrix

_STATE_LIMIT, _PAYLOAD_LIMIT = largest(STATE_BITS), largest(PAYLOAD_BITS)


def gated_lif(op: ops.GatedLif, x: np.ndarray, membrane: np.ndarray) -> tuple[np.ndarray, Gauges]:
    """Events [rows, steps, branches] from x [rows, steps], which move `membrane` [branches, rows] on.

    Rows are windows by lanes.
    """
    decay, threshold = (np.tile(p.T.astype(np.int32, "C"), len(x) // len(p)) for p in (op.decay, op.threshold))
    events = np.empty((*x.shape, len(membrane)), np.int16)
    peaks, beyond = _scan(x.astype(np.int16, copy=False), decay, threshold << STATE_SHIFT, membrane, events)
    state, payload = zip(peaks.max(axis=1).tolist(), beyond.sum(axis=1).tolist(), strict=True)
    return events, {"state": Gauge(STATE_BITS, *state), "payload": Gauge(PAYLOAD_BITS, *payload)}


_BLOCK = 64  # rows that advance together, as vectors


@kernel
def _scan(x: np.ndarray, decay: np.ndarray, threshold: np.ndarray, membrane: np.ndarray, events: np.ndarray) -> tuple:
    rows, steps, branches = events.shape
    by_step, sent = np.zeros((steps, _BLOCK), np.int16), np.empty((steps * branches, _BLOCK), np.int16)
    u, keep, theta = np.empty(_BLOCK, np.int32), np.zeros(_BLOCK, np.int32), np.ones(_BLOCK, np.int32)
    peaks, beyond = np.zeros((2, _BLOCK), np.int32), np.zeros((2, _BLOCK), np.int32)  # of the state, of the payload
    for first in range(0, rows, _BLOCK):
        block, count = slice(first, first + _BLOCK), min(_BLOCK, rows - first)
        by_step[:, count:] = u[count:] = 0  # rows past the last stay silent
        _transpose(x[block], by_step, count, steps)
        for branch in range(branches):
            for row in range(count):
                at = branch, first + row
                u[row], keep[row], theta[row] = membrane[at], decay[at], threshold[at]
            for step in range(steps):
                for row in range(_BLOCK):
                    reset = theta[row] if u[row] >= theta[row] else i32(0)
                    asked = i32(_leaked(u[row], keep[row]) + (by_step[step, row] << STATE_SHIFT) - reset)
                    now = u[row] = max(min(asked, i32(_STATE_LIMIT)), i32(-_STATE_LIMIT))
                    payload = i32(i32(now + (1 << STATE_SHIFT - 1)) >> STATE_SHIFT) if now >= theta[row] else i32(0)
                    sent[step * branches + branch, row] = min(payload, i32(_PAYLOAD_LIMIT))
                    size = max(asked, i32(-asked))
                    peaks[0, row], peaks[1, row] = max(peaks[0, row], size), max(peaks[1, row], payload)
                    beyond[0, row] += size > _STATE_LIMIT
                    beyond[1, row] += payload > _PAYLOAD_LIMIT
            for row in range(count):  # assigning a slice would take Numba seconds to compile
                membrane[branch, first + row] = u[row]
        _transpose(sent, events.reshape(rows, -1)[block], len(sent), count)
    return peaks, beyond


@inner
def _leaked(state: int, keep: int) -> int:
    """state * keep >>> 12, in two halves so that no product needs more than 32 bits."""
    low = i32(i32(state & DECAY_ONE - 1) * keep + DECAY_ONE // 2)
    return i32(i32(state >> DECAY_BITS) * keep + (low >> DECAY_BITS))


@inner
def _transpose(source: np.ndarray, target: np.ndarray, rows: int, columns: int) -> None:
    for column in range(columns):
        for row in range(rows):
            target[column, row] = source[row, column]


class Projector:
    """A `Projection` in two parts: the `term` of each input, whole or by step, and the `finish` of their sum."""

    def __init__(self, op: ops.Projection, inputs: Sequence[Signal]) -> None:
        self._op, self._matrices = op, dict[tuple[int, int, int], Matrix]()
        self._weights = [np.broadcast_to(w, (x.steps, *w.shape[1:])) for w, x in zip(op.weights, inputs, strict=True)]

    def term(self, which: int, x: np.ndarray, first_step: int = 0) -> np.ndarray:
        """The weighted sum of steps [rows, steps, width] of input number `which`, from `first_step` on."""
        key = which, first_step, x.shape[1]
        if key not in self._matrices:
            weights = self._weights[which][first_step : first_step + x.shape[1]]
            self._matrices[key] = Matrix(weights.reshape(-1, weights.shape[-1]))
        return self._matrices[key].times(x.reshape(len(x), -1))

    def finish(self, term: np.ndarray, other: np.ndarray | None = None) -> tuple[np.ndarray, Gauges]:
        out = np.empty(term.shape, np.int16)
        accumulator, payload = _finish(term, other, self._op.bias, np.atleast_2d(self._op.gain), self._op.shift, out)
        return out, {"accumulator": Gauge(STATE_BITS, *accumulator), "payload": Gauge(PAYLOAD_BITS, *payload)}


@kernel
def _finish(
    term: np.ndarray, other: np.ndarray | None, bias: np.ndarray, gains: np.ndarray, shift: int, out: np.ndarray
) -> tuple:
    total_peak = total_beyond = payload_peak = payload_beyond = 0
    for row in range(len(out)):
        gain = gains[row % len(gains)]
        for j in range(len(gain)):
            total = np.int64(bias[j]) + term[row, j] + (0 if other is None else other[row, j])
            payload = rounded_shift(clamp(total, _STATE_LIMIT) * gain[j], shift)
            out[row, j] = clamp(payload, _PAYLOAD_LIMIT)
            total_peak, total_beyond = max(total_peak, abs(total)), total_beyond + (abs(total) > _STATE_LIMIT)
            payload_peak = max(payload_peak, abs(payload))
            payload_beyond += abs(payload) > _PAYLOAD_LIMIT
    return (total_peak, total_beyond), (payload_peak, payload_beyond)
