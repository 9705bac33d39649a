"""Exact betweenness, by Brandes's recurrences in matrix form."""

import numpy as np

SOURCES = 1024  # at a time


def betweenness(connected: np.ndarray) -> np.ndarray:
    """Of each node of a directed graph [source, target]. A diameter of d takes 2 (d - 1) products, so mostly two."""
    edges, total = connected.astype(np.float32), np.zeros(len(connected))
    for first in range(0, len(edges), SOURCES):
        paths = [edges[first : first + SOURCES]]  # the number of shortest ones of each length, [source, target]
        unreached = ~connected[first : first + SOURCES] & ~np.eye(len(paths[0]), len(edges), first, bool)
        while unreached.any() and paths[-1].any():
            paths.append(paths[-1] @ edges * unreached)
            unreached &= paths[-1] == 0
        through: np.ndarray = np.zeros(1, np.float32)  # the share of each source's paths that go on past each node
        for nearer, farther in zip(paths[-2::-1], paths[::-1], strict=False):
            through = nearer * (((farther > 0) * (1 + through) / np.maximum(farther, 1)) @ edges.T)
            total += through.sum(axis=0, dtype=np.float64)
    return total
