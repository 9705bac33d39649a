"""Stock neurons, with the arithmetic of Lava's bit-accurate models, overflow included."""

import numpy as np

from neurofc.export.fixed import DECAY_BITS, LIF_INPUT_BITS, STATE_BITS, STATE_SHIFT, largest
from neurofc.export.ops import Cuba
from neurofc.export.signals import Kind
from neurofc.hardware_sim.kernels import kernel
from neurofc.hardware_sim.kernels.integers import Gauge, Gauges, clamp, gauge

_STATE_LIMIT = largest(STATE_BITS)


def cuba(drive: np.ndarray, neuron: Cuba) -> tuple[np.ndarray, Gauges]:
    """Spikes, or a read-out's voltages, for drive [..., steps, width]."""
    read_out = neuron.kind is Kind.STATE
    out = np.empty(drive.shape, np.int32 if read_out else np.uint8)
    by_row = (-1, *drive.shape[-2:])
    state = _cuba(drive.astype(np.int32, copy=False).reshape(by_row), *neuron.constants, read_out, out.reshape(by_row))
    return out, {"input": gauge(drive, LIF_INPUT_BITS), "state": Gauge(STATE_BITS, *state)}


@kernel
def decayed(state: int, keep: int) -> int:
    """state * keep / 4096, truncated towards zero."""
    scaled = np.int64(np.int32(state)) * np.int64(np.int32(keep))
    return (scaled + ((scaled >> 63) & ((1 << DECAY_BITS) - 1))) >> DECAY_BITS


@kernel
def _cuba(
    drive: np.ndarray, keep_current: int, keep_voltage: int, threshold: int, read_out: bool, out: np.ndarray
) -> tuple[int, int]:
    rows, steps, width = drive.shape
    half = _STATE_LIMIT + 1
    current, voltage = np.empty(width, np.int32), np.empty(width, np.int32)
    peak = beyond = 0
    for row in range(rows):
        current[:], voltage[:] = 0, 0
        for step in range(steps):
            for n in range(width):
                asked = np.int32(decayed(current[n], keep_current) + (drive[row, step, n] << STATE_SHIFT))
                u = np.int32(asked - 2 * half if asked > half else asked + 2 * half if asked <= -half else asked)
                unclamped = np.int32(decayed(voltage[n], keep_voltage) + u)
                v = clamp(unclamped, _STATE_LIMIT)
                fired = v > threshold
                current[n], voltage[n] = u, 0 if fired else v
                out[row, step, n] = voltage[n] if read_out else fired
                size = max(abs(np.int64(asked)), abs(np.int64(unclamped)))
                peak, beyond = max(peak, size), beyond + (size > _STATE_LIMIT)
    return peak, beyond
