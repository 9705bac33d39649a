"""Randomly distributed embedding (Ma et al. 2018): many small kernel regressions, each on a few of the features."""

import numpy as np
from scipy.linalg import blas, lapack
from threadpoolctl import ThreadpoolController

FARTHEST = 5  # deviations that a feature counts for, since a rare firer is far out whenever it fires

_BLAS = ThreadpoolController()


class Embeddings:
    """Kernel ridge regressions, RBF plus linear, from a row of features to the change over each number of steps."""

    def __init__(
        self, features: np.ndarray, floors: np.ndarray, changes: np.ndarray, ridges: np.ndarray, reach: float
    ) -> None:
        """From features [embeddings, rows, width], oldest first, and the change that came after each row.

        No feature is taken to vary less than its floor [width]. `reach` is the RBF's length, in deviations.
        """
        self._mean = features.mean(axis=1, keepdims=True)
        self._deviation = np.maximum(features.std(axis=1, keepdims=True), floors)
        self._reach, self._levels = reach, np.append(0, changes.cumsum())
        self._points, self._factors = self._standard(features), []
        self._weights = np.empty((len(features), 0, len(changes)))  # for each step ahead that has been asked for
        with _BLAS.limit(limits=1):  # threads only slow such small matrices
            for points, ridge in zip(self._points, ridges, strict=True):
                gram = self._kernel(points, points)
                gram.flat[:: len(gram) + 1] += ridge
                self._factors.append(lapack.dpotrf(gram.T, lower=True, overwrite_a=True, clean=False)[0])

    def predict(self, features: np.ndarray, horizon: int) -> np.ndarray:
        """[embeddings, steps ahead], from [embeddings, width]."""
        if horizon > (solved := self._weights.shape[1]):
            more = [[self._solve(factor, step + 1) for step in range(solved, horizon)] for factor in self._factors]
            self._weights = np.concatenate([self._weights, more], axis=1)
        return (self._weights[:, :horizon] * self._kernel(self._standard(features[:, None]), self._points)).sum(axis=2)

    def _solve(self, factor: np.ndarray, ahead: int) -> np.ndarray:
        """So many steps ahead are known for the rows up to some row, whose Cholesky factor is a corner of the whole."""
        known, targets = max(len(factor) + 1 - ahead, 0), np.zeros(len(factor))
        targets[:known] = self._levels[ahead:] - self._levels[:known]
        half = blas.dtrsv(factor, targets, lower=True)
        half[known:] = 0
        return blas.dtrsv(factor, half, lower=True, trans=1)

    def _standard(self, features: np.ndarray) -> np.ndarray:
        return ((features - self._mean) / self._deviation).clip(-FARTHEST, FARTHEST) / np.sqrt(features.shape[2])

    def _kernel(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        products = a @ b.swapaxes(-1, -2).copy()
        near = products - np.square(a).sum(axis=-1)[..., None] / 2
        near -= np.square(b).sum(axis=-1)[..., None, :] / 2
        near /= self._reach**2
        return np.add(np.exp(near, out=near), products, out=near)

    def operations(self, horizon: int) -> tuple[int, int]:
        """The multiply-adds of the fit and of one forecast. An exponential counts as one."""
        count, rows, width = self._points.shape
        fit = rows * rows * (width + 2) // 2 + rows**3 // 6 + horizon * rows * rows
        return count * fit, count * rows * (width + 2 + horizon)
