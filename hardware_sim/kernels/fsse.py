"""`GatedLif` and `Projection`. Both can take a window whole, for the engine, or a step at a time, for Lava."""

from collections.abc import Sequence

import numpy as np

from neurofc.export import ops
from neurofc.export.fixed import DECAY_BITS, PAYLOAD_BITS, STATE_BITS, STATE_SHIFT, largest
from neurofc.export.signals import Signal
from neurofc.hardware_sim.kernels import kernel
from neurofc.hardware_sim.kernels.integers import (
    Gauge,
    Gauges,
    accumulate,
    clamp,
    compact,
    reach_of,
    rounded_shift,
    saturate,
    sum_dtype,
)

_STATE_LIMIT, _PAYLOAD_LIMIT = largest(STATE_BITS), largest(PAYLOAD_BITS)


def gated_lif(op: ops.GatedLif, x: np.ndarray, membrane: np.ndarray) -> tuple[np.ndarray, Gauges]:
    """Events [rows, steps, branches] from x [rows, steps], which move `membrane` [branches, rows] on.

    Rows are windows by lanes.
    """
    decay, threshold = (np.tile(p.T.astype(np.int32), len(x) // len(p)) for p in (op.decay, op.threshold))
    events = np.empty((*x.shape, len(membrane)), np.int32)
    state = _scan(x, np.ascontiguousarray(decay), np.ascontiguousarray(threshold << STATE_SHIFT), membrane, events)
    events, payload = saturate(events, PAYLOAD_BITS)
    return events, {"state": Gauge(STATE_BITS, *state), "payload": payload}


_BLOCK = 64  # rows that advance together, as vectors


@kernel
def _scan(
    x: np.ndarray, decay: np.ndarray, threshold: np.ndarray, membrane: np.ndarray, events: np.ndarray
) -> tuple[int, int]:
    rows, steps, branches = events.shape
    by_step, sent = np.empty((steps, _BLOCK), np.int32), np.empty((steps * branches, _BLOCK), np.int32)
    by_row = events.reshape(rows, steps * branches)
    peak = beyond = 0
    for first in range(0, rows, _BLOCK):
        block = slice(first, first + _BLOCK)
        x_block, out_block = x[block], by_row[block]
        for row in range(len(x_block)):
            for step in range(steps):
                by_step[step, row] = x_block[row, step] << STATE_SHIFT
        for branch in range(branches):
            u, keep, theta = membrane[branch][block], decay[branch][block], threshold[branch][block]
            for step in range(steps):
                for row in range(len(u)):
                    reset = theta[row] if u[row] >= theta[row] else 0
                    asked = rounded_shift(np.int64(u[row]) * keep[row], DECAY_BITS) + by_step[step, row] - reset
                    peak, beyond = max(peak, abs(asked)), beyond + (abs(asked) > _STATE_LIMIT)
                    now = u[row] = clamp(asked, _STATE_LIMIT)
                    sent[step * branches + branch, row] = rounded_shift(now, STATE_SHIFT) if now >= theta[row] else 0
        for row in range(len(out_block)):
            for i in range(steps * branches):
                out_block[row, i] = sent[i, row]
    return peak, beyond


class Projector:
    """Sums a `Projection`'s inputs as they come: `start`, any number of `add`, then `finish`."""

    def __init__(self, op: ops.Projection, inputs: Sequence[Signal]) -> None:
        self._weights = [compact(weight) for weight in op.weights]
        self._gain, self._shift = op.gain.astype(np.int32), op.shift
        reach = sum(reach_of(w, x) * (x.steps // len(w)) for w, x in zip(op.weights, inputs, strict=True))
        self._bias = op.bias.astype(sum_dtype(reach + _STATE_LIMIT))

    def start(self, rows: int) -> np.ndarray:
        return np.tile(self._bias, (rows, 1))

    def add(self, total: np.ndarray, which: int, x: np.ndarray, first_step: int = 0) -> None:
        """Add steps [rows, steps, width] of input number `which`, the first of them being `first_step`."""
        weight = self._weights[which]
        if len(weight) == 1:
            accumulate(x.sum(axis=1, dtype=np.int32), weight[0], total)
        else:
            columns = weight[first_step : first_step + x.shape[1]]
            accumulate(x.reshape(len(x), -1), columns.reshape(-1, weight.shape[-1]), total)

    def finish(self, total: np.ndarray) -> tuple[np.ndarray, Gauges]:
        total, accumulator = saturate(total, STATE_BITS)
        out, payload = saturate(_rescale(total, self._gain, self._shift), PAYLOAD_BITS)
        return out, {"accumulator": accumulator, "payload": payload}


@kernel
def _rescale(total: np.ndarray, gain: np.ndarray, shift: int) -> np.ndarray:
    out = np.empty(total.shape, np.int32)
    for row in range(len(total)):
        for j in range(len(gain)):
            out[row, j] = clamp(rounded_shift(np.int64(total[row, j]) * gain[j], shift), 1 << 30)
    return out
