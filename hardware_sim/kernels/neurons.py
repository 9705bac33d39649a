"""Stock neurons, with the arithmetic of Lava's fixed-point models, overflow included.

Each takes its input as [rows, steps, width], and keeps its variables in `state`, for a later call to go on from.
"""

import numpy as np

from neurofc.export import ops
from neurofc.export.fixed import (
    DECAY_BITS,
    DECAY_ONE,
    DELTA_SHIFT,
    LIF_INPUT_BITS,
    PAYLOAD_BITS,
    STATE_BITS,
    STATE_SHIFT,
    largest,
)
from neurofc.export.signals import Kind
from neurofc.hardware_sim.kernels import inner, kernel
from neurofc.hardware_sim.kernels.integers import Gauge, Gauges, gauge, i32

State = dict[str, np.ndarray]

_STATE_LIMIT = largest(STATE_BITS)


class Population:
    """A layer's neurons."""

    def __init__(self, layer: ops.Layer, width: int) -> None:
        neuron = self._neuron = layer.neuron
        bias = 0 if layer.bias is None else np.tile(layer.bias, width // len(layer.bias))
        if isinstance(neuron, ops.Cuba):
            constants = [*neuron.constants, bias << STATE_SHIFT]
        else:
            constants = [neuron.parameters.get("threshold", 0) << DELTA_SHIFT, bias << DELTA_SHIFT]
        self._constants = [np.full(width, value, np.int32) for value in constants]
        recurrent = layer.recurrent if isinstance(layer, ops.Dense) else None
        self._recurrent = None if recurrent is None else np.ascontiguousarray(recurrent, np.int32)

    def __call__(self, drive: np.ndarray, state: State) -> tuple[np.ndarray, Gauges]:
        def variables(*names: str) -> list[np.ndarray]:
            return [state.setdefault(name, np.zeros(drive.shape[::2], np.int32)) for name in names]

        if isinstance(self._neuron, ops.Cuba):
            read_out = self._neuron.kind is Kind.STATE
            out = np.empty(drive.shape, np.int32 if read_out else np.uint8)
            feedback = None if self._recurrent is None else (self._recurrent, *variables("feedback"))
            reading = _cuba(drive, *self._constants, *variables("current", "voltage"), feedback, read_out, out)
            return out, {"input": gauge(drive, LIF_INPUT_BITS), "state": Gauge(STATE_BITS, *reading)}
        if isinstance(self._neuron, ops.Sigma):
            (sigma,) = variables("sigma")
            out = np.cumsum(drive, axis=1, dtype=np.int32) + sigma[:, None]
            sigma[:] = out[:, -1]
            return out, {"input": gauge(drive, STATE_BITS), "state": gauge(out, STATE_BITS)}
        out, integrates = np.empty(drive.shape, np.int32), isinstance(self._neuron, ops.SigmaDelta)
        reading = _sigma_delta(drive, *self._constants, *variables("sigma", "act", "residue"), integrates, out)
        gauges = {"input": gauge(drive, STATE_BITS), "state": Gauge(STATE_BITS, *reading)}
        return out, gauges | {"payload": gauge(out, PAYLOAD_BITS)}


@kernel
def decayed(state: int, keep: int) -> int:
    """state * keep / 4096, truncated towards zero; in two halves, so that no product needs more than 32 bits."""
    low = i32(i32(state & DECAY_ONE - 1) * keep + i32(state >> 31 & DECAY_ONE - 1))
    return i32(i32(state >> DECAY_BITS) * keep + (low >> DECAY_BITS))


@kernel
def _cuba(
    drive: np.ndarray,
    keep_current: np.ndarray,
    keep_voltage: np.ndarray,
    threshold: np.ndarray,
    bias: np.ndarray,
    current: np.ndarray,
    voltage: np.ndarray,
    feedback: tuple[np.ndarray, np.ndarray] | None,
    read_out: bool,
    out: np.ndarray,
) -> tuple:
    """`feedback` is a recurrent layer's weights and their last sums, which are added into `drive`."""
    rows, steps, width = drive.shape
    half, limit = i32(_STATE_LIMIT + 1), i32(_STATE_LIMIT)
    low, high, beyond = i32(0), i32(0), 0
    for row in range(rows):
        for step in range(steps):
            if feedback is not None:
                for n in range(width):
                    drive[row, step, n] += feedback[1][row, n]
            lost = i32(0)
            for n in range(width):
                asked = i32(decayed(current[row, n], keep_current[n]) + (drive[row, step, n] << STATE_SHIFT))
                u = i32(asked - 2 * half if asked > half else asked + 2 * half if asked <= -half else asked)
                unclamped = i32(decayed(voltage[row, n], keep_voltage[n]) + u + bias[n])
                v = max(min(unclamped, limit), i32(-limit))
                kept = i32(0) if v > threshold[n] else v
                current[row, n], voltage[row, n] = u, kept
                out[row, step, n] = kept if read_out else i32(v > threshold[n])
                low, high = min(low, min(asked, unclamped)), max(high, max(asked, unclamped))
                lost = i32(lost + i32((u != asked) | (v != unclamped) | (read_out & (v > threshold[n]))))
            beyond += lost
            if feedback is not None:
                _spread(out[row, step], feedback[0], feedback[1][row])
    return max(-np.int64(low), high), beyond


@inner
def _spread(spikes: np.ndarray, weight: np.ndarray, sums: np.ndarray) -> None:
    sums[:] = 0
    for source in range(len(spikes)):
        if spikes[source]:
            for n in range(len(sums)):
                sums[n] += weight[source, n]


@kernel
def _sigma_delta(
    drive: np.ndarray,
    threshold: np.ndarray,
    bias: np.ndarray,
    sigma: np.ndarray,
    act: np.ndarray,
    residue: np.ndarray,
    integrates: bool,
    out: np.ndarray,
) -> tuple:
    rows, steps, width = drive.shape
    low, high, beyond = i32(0), i32(0), 0
    for row in range(rows):
        for step in range(steps):
            lost = i32(0)
            for n in range(width):
                total = i32(sigma[row, n] + drive[row, step, n] if integrates else drive[row, step, n] << DELTA_SHIFT)
                now = max(i32(total + bias[n]), i32(0)) if integrates else total
                delta = i32(now - act[row, n] + residue[row, n])
                sent = delta if max(delta, i32(-delta)) >= threshold[n] else i32(0)
                sigma[row, n], act[row, n], residue[row, n] = total, now, delta - sent
                out[row, step, n] = sent >> STATE_SHIFT
                low, high = min(low, total), max(high, max(total, now))
                lost = i32(lost + i32((total < -_STATE_LIMIT) | (max(total, now) > _STATE_LIMIT)))
            beyond += lost
    return max(-np.int64(low), high), beyond
