"""The two forecasts that a model has to beat. Neither sees a test row."""

from collections.abc import Callable
from typing import Any

import numpy as np

from neurofc.data.series import Series
from neurofc.data.task import Task, Windows
from neurofc.metrics import in_batches, score

FIT_ROWS = 500_000  # windows times channels; past this, the linear fit takes evenly spaced windows
RIDGE = 1e-6  # relative: it only keeps the normal equations solvable


def score_baselines(task: Task, series: Series, test: Windows) -> dict[str, dict[str, Any]]:
    linear = fit_linear(task.windows(series, "train"))
    period = best_period(task.scaled(series)[:, : task.rows(series, "test").start], task.lookback, task.horizon)
    last_season = task.lookback - period + np.arange(task.horizon) % period
    return {
        "seasonal_naive": {**score(lambda past: past[..., last_season], test), "period": period},
        "linear": score(linear, test),
    }


def best_period(values: np.ndarray, lookback: int, horizon: int) -> int:
    """The season, no longer than the look-back, whose repetition forecasts [channels, rows] best."""
    rows = values.shape[1]
    lags = np.arange(min(lookback + horizon, rows))
    squared = np.zeros(len(lags))  # the sum of (x[t] - x[t - lag])^2
    for channel in values:
        x = channel.astype(np.float64)
        products = np.fft.irfft(np.abs(np.fft.rfft(x, 2 * rows)) ** 2)[lags]
        energy = np.concatenate([[0], np.cumsum(x * x)])
        squared += energy[rows - lags] + energy[rows] - energy[lags] - 2 * products
    by_lag = squared / (rows - lags)
    periods = np.arange(1, lookback + 1)[:, None]
    errors = by_lag[periods * (np.arange(horizon) // periods + 1)].mean(axis=1)
    return int(np.argmin(errors.round(9))) + 1  # of equals, the shortest


def fit_linear(train: Windows) -> Callable[[np.ndarray], np.ndarray]:
    """The least-squares optimum of one linear map on normalised windows, shared by all channels."""
    _, channels, lookback = train.past.shape
    gram, moment = np.zeros((lookback + 1, lookback + 1)), np.zeros((lookback + 1, train.future.shape[-1]))
    for batch in in_batches(train.spread(FIT_ROWS // channels)):
        features, mean = _features(batch.past)
        gram += features.T @ features
        moment += features.T @ (batch.future - mean).reshape(len(features), -1)
    weight = np.linalg.solve(gram + RIDGE * (gram.diagonal().mean() + 1) * np.eye(len(gram)), moment)

    def forecast(past: np.ndarray) -> np.ndarray:
        features, mean = _features(past)
        return (features @ weight).reshape(*past.shape[:2], -1) + mean

    return forecast


def _features(past: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A bias on normalised windows is, in the data's scale, a weight on the window's deviation."""
    mean = past.mean(axis=-1, keepdims=True, dtype=np.float64)
    centred = (past - mean).reshape(-1, past.shape[-1])
    return np.column_stack([centred, centred.std(axis=-1)]), mean
