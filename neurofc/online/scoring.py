"""Scores forecasts as their observations arrive, in constant memory."""

import math

import numpy as np

MODELS = "clursnn", "persistence", "rls"


class Scoreboard:
    KEPT = "waiting", "sums", "scored"

    def __init__(self, horizon: int) -> None:
        self.waiting = np.full((horizon, len(MODELS), horizon), np.nan)  # [observations to go, model, steps ahead - 1]
        self.sums = np.zeros((2, len(MODELS), horizon))  # of squared and of absolute errors
        self.scored = np.zeros(horizon, np.int64)

    def see(self, value: float, counts: bool) -> np.ndarray:
        """Give what was forecast for this observation, as [model, steps ahead - 1]."""
        due = self.waiting[0].copy()
        if counts and not math.isnan(value):
            errors = np.abs(np.nan_to_num(due - value))
            self.sums += errors * errors, errors
            self.scored += ~np.isnan(due[0])
        self.waiting[:-1] = self.waiting[1:]
        return due

    def expect(self, forecasts: np.ndarray) -> None:
        """[model, steps ahead - 1]"""
        steps = np.arange(len(self.scored))
        self.waiting[steps, :, steps] = forecasts.T

    def rmse(self, model: str) -> list[float | None]:
        """For each step ahead."""
        squared = self.sums[0, MODELS.index(model)].tolist()
        return [math.sqrt(total / n) if n else None for total, n in zip(squared, self.scored.tolist(), strict=True)]

    def metrics(self, model: str) -> dict[str, float | None]:
        """At the last step ahead."""
        count, (squared, absolute) = int(self.scored[-1]), self.sums[:, MODELS.index(model), -1].tolist()
        means = {"rmse": self.rmse(model)[-1], "mse": squared / (count or 1), "mae": absolute / (count or 1)}
        return means if count else dict.fromkeys(means)
