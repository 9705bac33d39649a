"""The two forecasts that a model has to beat. Neither sees a test row."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from neurofc.data.series import Series
from neurofc.data.task import Task
from neurofc.data.windows import Windows
from neurofc.hardware_sim.energy import microjoules_45nm
from neurofc.metrics import in_batches, score

FIT_ROWS = 500_000  # windows times channels; past this, the linear fit takes evenly spaced windows
RIDGE = 1e-6  # relative: it only keeps the normal equations solvable


def score_baselines(task: Task, series: Series, test: Windows) -> dict[str, dict[str, Any]]:
    """With each one's energy for a window, at 45-nm prices."""
    test, linear = replace(test, phases=None), fit_linear(task.windows(series, "train"), task.targets)
    before, scaled = slice(test.rows.start), task.scaled(series, keep_spikes=bool(series.known))[0]
    known = np.where(task.scored(series)[task.targets, before], scaled[task.targets, before], np.float32("nan"))
    period = best_period(known, task.lookback, task.horizon)
    last_season = task.lookback - period + np.arange(task.horizon) % period
    return {
        "seasonal_naive": {**score(lambda past: past[..., last_season], test), "period": period, "energy_uj": 0.0},
        "linear": {
            **score(linear, test),
            "energy_uj": linear_energy_uj(len(task.targets), task.lookback, task.horizon),
        },
    }


def linear_energy_uj(channels: int, lookback: int, horizon: int) -> float:
    """The product, and on the host the window's moments, its centring and the forecast's mean."""
    events = {"multiply_accumulates": (lookback + 1) * horizon, "host_operations": 3 * lookback + horizon}
    return channels * microjoules_45nm(events)


def best_period(values: np.ndarray, lookback: int, horizon: int) -> int:
    """The season, no longer than the look-back, whose repetition forecasts [channels, rows] best. NaN is left out."""
    size = 1 << (values.shape[1] + lookback + horizon).bit_length()
    spectra = np.zeros((2, size // 2 + 1))  # by lag, the sums of (x[t] - x[t - lag])^2 and of 1 over known pairs
    for channel in values:
        x = np.nan_to_num(channel.astype(np.float64))
        plain, squares, known = np.fft.rfft([x, x * x, ~np.isnan(channel)], size)
        spectra += 2 * ((squares * known.conj()).real - np.abs(plain) ** 2), np.abs(known) ** 2
    squared, pairs = np.fft.irfft(spectra)[:, : lookback + horizon]
    by_lag = np.where(pairs > 0.5, squared / pairs.clip(min=1), np.inf)
    periods = np.arange(1, lookback + 1)[:, None]
    errors = by_lag[periods * (np.arange(horizon) // periods + 1)].mean(axis=1)
    return int(np.argmin(errors.round(9))) + 1  # of equals, the shortest


def fit_linear(train: Windows, channels: list[int]) -> Callable[[np.ndarray], np.ndarray]:
    """The least-squares optimum of one linear map on normalised windows, shared by these channels.

    Each step ahead is fitted to the windows in which it is scored.
    """
    lookback, horizon = train.past.shape[-1], train.future.shape[-1]
    gram, moment = np.zeros((lookback + 1, lookback + 1)), np.zeros((lookback + 1, horizon))
    lacking: dict[int, np.ndarray] = {}  # by step, the part of `gram` from windows in which it is not scored
    for batch in in_batches(train.spread(FIT_ROWS // len(channels))):
        features, mean = _features(batch.past[:, channels])
        truth = (batch.future[:, channels] - mean).reshape(len(features), -1)
        gaps = np.isnan(truth)
        gram += features.T @ features
        moment += features.T @ np.where(gaps, 0, truth)
        for step in np.flatnonzero(gaps.any(axis=0)).tolist():
            unused = features[gaps[:, step]]
            lacking[step] = lacking.get(step, 0) + unused.T @ unused
    gram += RIDGE * (gram.diagonal().mean() + 1) * np.eye(len(gram))
    weight = np.linalg.solve(gram, moment)
    for step, part in lacking.items():
        weight[:, step] = np.linalg.solve(gram - part, moment[:, step])

    def forecast(past: np.ndarray) -> np.ndarray:
        features, mean = _features(past)
        return (features @ weight).reshape(*past.shape[:2], -1) + mean

    return forecast


def _features(past: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A bias on normalised windows is, in the data's scale, a weight on the window's deviation."""
    mean = past.mean(axis=-1, keepdims=True, dtype=np.float64)
    centred = (past - mean).reshape(-1, past.shape[-1])
    return np.column_stack([centred, centred.std(axis=-1)]), mean
