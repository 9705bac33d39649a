"""Recursive least squares, which runs beside the network and tunes itself as it goes."""

import numpy as np

from neurofc.online.blending import shares
from neurofc.online.encoder import Step
from neurofc.online.readout import STEEPEST

FORGETTING = np.array([0.9, 0.98, 0.998])
WIDTHS = np.array([0, 1, 2, 3, 4, 6, 12, 25])  # of the regressors that each model uses; 0 is persistence
RIDGE = 1e-3  # relative; with less, a change of regime throws the models far out
SETTLING = 0.99  # of the running mean
FADING = 0.98  # of a model's errors


class LeastSquares:
    """Autoregressions of several orders and forgetting factors, blended at each step ahead by their recent errors.

    The regressors are the last change, the distance from the running mean, and the changes before. It keeps the sums
    and not their inverse, which cannot wind up on a constant series, and one Cholesky factor serves every order.
    """

    KEPT = "gram", "moment", "changes", "offset", "made", "errors"

    def __init__(self, horizon: int) -> None:
        width, models = WIDTHS[-1], len(FORGETTING) * len(WIDTHS)
        self.gram, self.moment = np.zeros((len(FORGETTING), width, width)), np.zeros((len(FORGETTING), width))
        self.changes, self.offset = np.zeros(width - 1), 0.0  # latest first; and from the running mean
        self.made = np.zeros((models, horizon, horizon))  # from the last value: [model, steps ahead - 1, steps to go]
        self.errors = np.zeros((models, horizon))

    def learn(self, step: Step) -> None:
        limit = STEEPEST * step.scale
        change, x = min(max(step.change, -limit), limit), np.insert(self.changes, 1, self.offset)
        self.errors = FADING * self.errors * (not step.fresh) + np.square(self.made[:, :, 0] - change)
        kept = FORGETTING[:, None] * (not step.fresh)
        self.gram, self.moment = kept[..., None] * self.gram + np.outer(x, x), kept * self.moment + x * change
        self.changes, self.offset = np.append(change, self.changes[:-1]), SETTLING * (self.offset + change)
        self.made[:, :, :-1] = self.made[:, :, 1:] - change
        steps = np.arange(self.errors.shape[1])
        self.made[:, steps, steps] = self._paths(limit)

    def ahead(self) -> np.ndarray:
        """The change from the last value to each step ahead."""
        return (shares(self.errors) * self.made.diagonal(axis1=1, axis2=2)).sum(axis=0)

    def _paths(self, limit: float) -> np.ndarray:
        sizes = np.sqrt(self.gram.diagonal(axis1=1, axis2=2))
        sizes[sizes == 0] = 1
        gram = self.gram / sizes[:, None] / sizes[:, :, None] + RIDGE * np.eye(WIDTHS[-1])
        inverse = np.linalg.inv(np.linalg.cholesky(gram))
        terms = inverse * (inverse @ (self.moment / sizes)[..., None]) / sizes[:, None]
        weights = ((np.arange(WIDTHS[-1]) < WIDTHS[:, None]) @ terms).reshape(len(self.errors), -1)
        on_offset, on_changes, horizon = weights[:, 1], np.delete(weights, 1, axis=1), self.errors.shape[1]
        path, offset = np.zeros((len(weights), horizon + len(self.changes))), np.array(self.offset)  # latest first
        path[:, horizon:] = self.changes
        for at in range(horizon, 0, -1):
            change = (on_changes * path[:, at : at + len(self.changes)]).sum(axis=1) + on_offset * offset
            path[:, at - 1] = change.clip(-limit, limit)
            offset = SETTLING * (offset + path[:, at - 1])
        return path[:, horizon - 1 :: -1].cumsum(axis=1)
