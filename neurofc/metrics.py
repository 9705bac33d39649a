"""Forecast scores, summed batch by batch so that no whole forecast need be held."""

import math
from collections.abc import Callable

import numpy as np

from neurofc.data.windows import Windows
from neurofc.hardware_sim.kernels import kernel

Metrics = dict[str, float | None]  # R2 and RSE are None where the truth does not vary

BATCH_VALUES = 1 << 18


class Scores:
    """MSE, MAE, R2 against one grand mean, and RSE against a mean for each channel and step."""

    def __init__(self) -> None:
        self._sums = np.zeros((5, 0))  # for each channel and step: error^2, |error|, truth, truth^2, values

    def add(self, forecast: np.ndarray, truth: np.ndarray) -> None:
        """Take [windows, channels, horizon] of each. Where the truth is NaN, nothing is scored."""
        if not self._sums.size:
            self._sums = np.zeros((5, truth[0].size))
        forecast, truth = np.ascontiguousarray(forecast, np.float64), np.array(truth, np.float32, order="C")
        _add(self._sums, forecast.reshape(truth.shape).reshape(len(truth), -1), truth.reshape(len(truth), -1))

    @property
    def values(self) -> int:
        """How many were scored."""
        return int(self._sums[4].sum())

    def result(self) -> Metrics:
        squared, absolute, truth, truth_squared, count = self._sums.sum(axis=1).tolist()
        if not count:
            return dict.fromkeys(("mse", "mae", "rse", "r2"))
        about_grand_mean = truth_squared - truth**2 / count
        about_step_means = truth_squared - float((self._sums[2] ** 2 / self._sums[4].clip(min=1)).sum())
        rounding = 1e-12 * truth_squared
        return {
            "mse": squared / count,
            "mae": absolute / count,
            "rse": math.sqrt(squared / about_step_means) if about_step_means > rounding else None,
            "r2": 1 - squared / about_grand_mean if about_grand_mean > rounding else None,
        }


@kernel
def _add(sums: np.ndarray, forecast: np.ndarray, truth: np.ndarray) -> None:
    for window in range(len(truth)):
        for i in range(truth.shape[1]):
            scored = not np.isnan(truth[window, i])
            actual = np.float64(truth[window, i]) if scored else 0.0
            error = forecast[window, i] - actual if scored else 0.0
            sums[0, i] += error * error
            sums[1, i] += abs(error)
            sums[2, i] += actual
            sums[3, i] += actual * actual
            sums[4, i] += scored


def in_batches(windows: Windows) -> list[Windows]:
    """Batches small enough to stay in the processor's cache."""
    return windows.batches(max(1, BATCH_VALUES // (windows.past[0].size + windows.future[0].size)))


def score(forecast: Callable[[np.ndarray], np.ndarray], windows: Windows) -> Metrics:
    scores = Scores()
    for batch in in_batches(windows):
        scores.add(forecast(batch.inputs()), batch.future)
    return scores.result()
