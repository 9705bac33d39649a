"""Window normalisation and its inverse. Sums run in a fixed order, so every machine rounds them alike."""

import numpy as np

from neurofc.hardware_sim.kernels import kernel


@kernel
def moments(window: np.ndarray, epsilon: float) -> np.ndarray:
    """[windows, lanes, 1, (mean, deviation)] of [windows, lanes, steps, 1]."""
    windows, lanes, steps, _ = window.shape
    out = np.empty((windows, lanes, 1, 2))
    for w in range(windows):
        for lane in range(lanes):
            origin = np.float64(window[w, lane, 0, 0])  # sums about a value of the window do not cancel
            total = squares = 0.0
            for step in range(steps):
                offset = window[w, lane, step, 0] - origin
                total += offset
                squares += offset * offset
            mean = total / steps
            out[w, lane, 0, 0] = origin + mean
            out[w, lane, 0, 1] = np.sqrt(max(squares / steps - mean * mean, 0.0) + epsilon)
    return out


@kernel
def quantise(window: np.ndarray, moments: np.ndarray, gain: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """[windows, lanes, values] as integers, not yet saturated."""
    out = np.empty(window.shape, np.int32)
    for w in range(window.shape[0]):
        for lane in range(window.shape[1]):
            mean, scale, shift = moments[w, lane, 0, 0], gain[lane] / moments[w, lane, 0, 1], offset[lane]
            for i in range(window.shape[2]):
                out[w, lane, i] = min(max(np.rint((window[w, lane, i] - mean) * scale + shift), -(2.0**30)), 2.0**30)
    return out


@kernel
def dequantise(x: np.ndarray, moments: np.ndarray, gain: np.ndarray, offset: np.ndarray) -> np.ndarray:
    out, last = np.empty((*x.shape[:2], 1, x.shape[3])), x.shape[2] - 1
    for w in range(x.shape[0]):
        for lane in range(x.shape[1]):
            mean, deviation = moments[w, lane, 0, 0], moments[w, lane, 0, 1]
            for i in range(x.shape[3]):
                out[w, lane, 0, i] = (x[w, lane, last, i] * gain[lane, i] + offset[lane, i]) * deviation + mean
    return out
