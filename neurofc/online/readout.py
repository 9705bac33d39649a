"""From the series and the sampled neurons to a forecast, fitted again whenever its recent errors call for it."""

import importlib
import math

import numpy as np

from neurofc.export.ops.reservoir import THRESHOLD
from neurofc.online.blending import FADING, shares
from neurofc.online.config import Config
from neurofc.online.embedding import Embeddings
from neurofc.online.encoder import Step

EVERY, OLDEST = 5, 50  # steps: between looks at the trigger, and the age at which a fit is replaced anyway
ROLLING = 30  # steps that the trigger looks back over
GROSS = 10  # tolerances: the RMSE that calls for a fit even where the two shapes agree
STEEPEST = 20  # usual steps; a larger change is a jump, and is learned as this
HIGHEST = 1e100  # usual steps that a level counts for, so that its square is finite
LEAST_RIDGE, MOST_RIDGE = 0.03, 300  # times the setting, where embeddings are blended
TRUST_FADING = 0.995
NEURON_FLOOR, SERIES_FLOOR = 0.1, 1e-3  # of a deviation: in thresholds, and in usual steps


class Readout:
    KEPT = (
        *("levels", "changes", "neurons", "now", "rows", "scale", "age", "fitted_rows", "fitted_scale", "refits"),
        *("expected", "misses", "errors", "agreement"),
    )

    def __init__(self, config: Config, seed: int) -> None:
        self._config, self._seed, length = config, seed, config.memory + OLDEST + config.lags
        # Rings, in which step `now` is at `now % length`. They reach back far enough to make the last fit again.
        self.levels, self.changes = np.zeros(length), np.zeros(length)
        self.neurons = np.zeros((length, config.watched * config.spiking), np.float32)
        self.now, self.rows, self.scale = 0, 0, 0.0  # steps in all, and those that a fit may use
        self.age, self.fitted_rows, self.fitted_scale, self.refits = 0, 0, 0.0, 0
        self.expected = np.zeros(config.embeddings)  # each one's next change
        self.errors = np.zeros(config.embeddings)  # their fading sums of squares
        self.agreement = np.zeros(2)  # fading sums: of the blend times the truth, and of the blend squared
        self.misses = np.zeros(ROLLING)  # of the one-step forecast, latest last
        self._fit: Embeddings | None = None
        if config.trigger == "wasserstein":  # which is slow to import
            self._distance = importlib.import_module("neurofc.online.topology").distance

    def learn(self, step: Step, neurons: np.ndarray) -> None:
        self._judge(step)
        self.now, self.age, self.scale = self.now + 1, self.age + 1, step.scale
        at = self.now % len(self.levels)
        self.levels[at], self.changes[at], self.neurons[at] = step.level, step.change, neurons / THRESHOLD
        self.rows = min(self.rows + 1, step.fresh or self._config.memory + 1) if step.scale else 0
        if step.fresh or (self.age % EVERY == 0 and self._is_due()):
            self.age, self.fitted_rows, self.fitted_scale = 0, max(self.rows - 1, 0), self.scale
            self.refits += self.fitted_rows > 0
            self.refit()
        self.expected = self._each(1)[:, 0]

    def ahead(self, horizon: int) -> np.ndarray:
        """The change from the last value to each step ahead."""
        return self._trust() * (self._shares()[:, None] * self._each(horizon)).sum(axis=0)

    def refit(self) -> None:
        """Make the fit that is `age` steps old."""
        config, end = self._config, self.now - self.age
        self._fit = None
        if self.fitted_rows:
            rng, watched = np.random.default_rng([self._seed, self.refits]), self.neurons.shape[1]
            self._picks = np.array([rng.permutation(watched)[: config.embedded] for _ in self.errors])
            floors = np.repeat([SERIES_FLOOR, NEURON_FLOOR], [config.lags, self._picks.shape[1]])
            steps = np.arange(end - self.fitted_rows, end)
            after = self._in_usual_steps(self.changes.take(steps + 1, mode="wrap"), STEEPEST)
            ridges = config.ridge * np.geomspace(LEAST_RIDGE, MOST_RIDGE, config.embeddings) ** config.blend
            self._fit = Embeddings(self._features(steps), floors, after, ridges, config.reach)

    def operations(self, horizon: int) -> tuple[int, int]:
        """Of the present fit, and of a forecast from it."""
        return self._fit.operations(horizon) if self._fit else (0, 0)

    def _features(self, steps: np.ndarray) -> np.ndarray:
        """[embeddings, steps, width]: the value, the changes that led to it, and some neurons."""
        rows = steps % len(self.levels)
        lately = self.changes.take(rows[:, None] - np.arange(self._config.lags - 1), mode="wrap")
        own = np.column_stack(
            [self._in_usual_steps(self.levels[rows], HIGHEST), self._in_usual_steps(lately, STEEPEST)]
        )
        neurons = self.neurons[rows[None, :, None], self._picks[:, None]]
        return np.concatenate([np.broadcast_to(own, (len(neurons), *own.shape)), neurons], axis=2)

    def _in_usual_steps(self, values: np.ndarray, limit: float) -> np.ndarray:
        with np.errstate(over="ignore"):
            return (values / self.fitted_scale).clip(-limit, limit)

    def _each(self, horizon: int) -> np.ndarray:
        if self._fit is None:
            return np.zeros((len(self.errors), horizon))
        return self._fit.predict(self._features(np.array([self.now]))[:, 0], horizon) * self.fitted_scale

    def _shares(self) -> np.ndarray:
        return shares(self.errors * self._config.blend)

    def _trust(self) -> float:
        """The factor that would have served the blend best. On a random walk it is near 0, which is persistence."""
        both, squared = self.agreement
        return min(max(both / squared, 0), 1) if self._config.blend and squared else 1

    def _judge(self, step: Step) -> None:
        blend, change = self._shares() @ self.expected, np.clip(step.change, *np.array([-1, 1]) * STEEPEST * step.scale)
        self.misses = np.append(self.misses[1:], step.change - self._trust() * blend)
        self.errors = FADING * self.errors + np.square(self.expected - change)
        self.agreement = TRUST_FADING * self.agreement + blend * np.array([change, blend])
        if step.fresh:
            self.errors[:] = self.agreement[:] = 0

    def _is_due(self) -> bool:
        limit, rmse = self._config.tolerance * self.scale, math.sqrt(np.square(self.misses).mean())
        if self.age >= OLDEST or (self._fit is None and self.rows > 1):
            return True
        if self._config.trigger == "wasserstein":
            seen = self.levels.take(np.arange(self.now + 1 - ROLLING, self.now + 1), mode="wrap")
            return rmse > GROSS * limit or self._distance(seen, seen - self.misses) > limit
        return self._config.trigger == "rmse" and rmse > limit
