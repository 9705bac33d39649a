"""Stock neurons, with the arithmetic of Lava's bit-accurate models, overflow included."""

import numpy as np

from neurofc.export.fixed import DECAY_BITS, DECAY_ONE, LIF_INPUT_BITS, STATE_BITS, STATE_SHIFT, largest
from neurofc.export.ops import Cuba
from neurofc.export.signals import Kind
from neurofc.hardware_sim.kernels import kernel
from neurofc.hardware_sim.kernels.integers import Gauge, Gauges, gauge, i32

_STATE_LIMIT = largest(STATE_BITS)


def cuba(drive: np.ndarray, neuron: Cuba) -> tuple[np.ndarray, Gauges]:
    """Spikes, or a read-out's voltages, for drive [..., steps, width]."""
    read_out = neuron.kind is Kind.STATE
    out = np.empty(drive.shape, np.int32 if read_out else np.uint8)
    by_row = (-1, *drive.shape[-2:])
    state = _cuba(drive.reshape(by_row), *neuron.constants, read_out, out.reshape(by_row))
    return out, {"input": gauge(drive, LIF_INPUT_BITS), "state": Gauge(STATE_BITS, *state)}


@kernel
def decayed(state: int, keep: int) -> int:
    """state * keep / 4096, truncated towards zero; in two halves, so that no product needs more than 32 bits."""
    low = i32(i32(state & DECAY_ONE - 1) * keep + i32(state >> 31 & DECAY_ONE - 1))
    return i32(i32(state >> DECAY_BITS) * keep + (low >> DECAY_BITS))


@kernel
def _cuba(
    drive: np.ndarray, keep_current: int, keep_voltage: int, threshold: int, read_out: bool, out: np.ndarray
) -> tuple:
    rows, steps, width = drive.shape
    half, limit, bar = i32(_STATE_LIMIT + 1), i32(_STATE_LIMIT), i32(min(threshold, _STATE_LIMIT))
    current, voltage = np.empty(width, np.int32), np.empty(width, np.int32)
    low, high, beyond = np.zeros(width, np.int32), np.zeros(width, np.int32), np.zeros(width, np.int32)
    for row in range(rows):
        current[:], voltage[:] = 0, 0
        for step in range(steps):
            for n in range(width):
                asked = i32(decayed(current[n], i32(keep_current)) + (drive[row, step, n] << STATE_SHIFT))
                u = i32(asked - 2 * half if asked > half else asked + 2 * half if asked <= -half else asked)
                unclamped = i32(decayed(voltage[n], i32(keep_voltage)) + u)
                v = max(min(unclamped, limit), i32(-limit))
                kept = i32(0) if v > bar else v
                current[n], voltage[n], out[row, step, n] = u, kept, kept if read_out else i32(v > bar)
                low[n], high[n] = min(low[n], asked, unclamped), max(high[n], asked, unclamped)
                beyond[n] += (u != asked) | (v != unclamped)
    return max(-np.int64(low.min()), high.max()), beyond.sum()
