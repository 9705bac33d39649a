"""The Wasserstein distance between the persistence diagrams of two stretches of a series."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from ripser import ripser
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

DIMENSION, LAG = 3, 2  # of the delay embedding


def distance(a: np.ndarray, b: np.ndarray) -> float:
    """Summed over components and loops. It is blind to an offset, a change of sign and reversal in time."""
    unit = max(np.ptp(a), np.ptp(b)) or 1.0  # ripser computes in float32
    return unit * sum(map(matching, diagrams((a - a[0]) / unit), diagrams((b - b[0]) / unit)))


def diagrams(series: np.ndarray) -> list[np.ndarray]:
    """H0 and H1 as [features, birth and death], without the one component that never dies."""
    points = sliding_window_view(series, (DIMENSION - 1) * LAG + 1)[:, ::LAG]
    found = ripser(cdist(points, points), maxdim=1, distance_matrix=True)["dgms"]
    return [diagram[np.isfinite(diagram[:, 1])] for diagram in found]


def matching(a: np.ndarray, b: np.ndarray) -> float:
    """The 1-Wasserstein distance under L-infinity, in which a point may also go to the diagonal."""
    costs = np.zeros((len(a) + len(b),) * 2)
    costs[: len(a), : len(b)] = cdist(a, b, "chebyshev")
    costs[: len(a), len(b) :], costs[len(a) :, : len(b)] = np.diff(a) / 2, np.diff(b).T / 2
    return float(costs[linear_sum_assignment(costs)].sum())
