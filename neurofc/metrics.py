"""Forecast scores, summed batch by batch so that no whole forecast need be held."""

import math
from collections.abc import Callable

import numpy as np

from neurofc.data.task import Windows

Metrics = dict[str, float | None]  # R2 and RSE are None where the truth does not vary

BATCH_VALUES = 1 << 18


class Scores:
    """MSE, MAE, R2 against one grand mean, and RSE against a mean for each channel and step."""

    def __init__(self) -> None:
        self._windows = 0
        self._squared = self._absolute = self._truth_squared = 0.0
        self._truth = np.zeros(())

    def add(self, forecast: np.ndarray, truth: np.ndarray) -> None:
        """Take [windows, channels, horizon] of each."""
        truth = truth.astype(np.float64, order="C")
        error = forecast - truth
        self._windows += len(truth)
        self._squared += float(np.einsum("wch,wch->", error, error))
        self._absolute += float(np.abs(error, out=error).sum())
        self._truth_squared += float(np.einsum("wch,wch->", truth, truth))
        self._truth = self._truth + truth.sum(axis=0)

    def result(self) -> Metrics:
        count = self._windows * self._truth.size
        about_grand_mean = self._truth_squared - float(self._truth.sum()) ** 2 / count
        about_step_means = self._truth_squared - float((self._truth**2).sum()) / self._windows
        rounding = 1e-12 * self._truth_squared
        return {
            "mse": self._squared / count,
            "mae": self._absolute / count,
            "rse": math.sqrt(self._squared / about_step_means) if about_step_means > rounding else None,
            "r2": 1 - self._squared / about_grand_mean if about_grand_mean > rounding else None,
        }


def in_batches(windows: Windows) -> list[Windows]:
    """Batches small enough to stay in the processor's cache."""
    return windows.batches(max(1, BATCH_VALUES // (windows.past[0].size + windows.future[0].size)))


def score(forecast: Callable[[np.ndarray], np.ndarray], windows: Windows) -> Metrics:
    scores = Scores()
    for batch in in_batches(windows):
        scores.add(forecast(batch.past), batch.future)
    return scores.result()
