"""Finds a model's training rows in another file, such as a longer or shorter export of the same series.

A landmark is a 32-bit hash of a run of rows, from which the rows cannot be had back.
"""

from collections import Counter

import numpy as np

RUN = 16  # rows
COUNT = 64

Landmarks = tuple[tuple[int, int], ...]  # (first row, hash)


def choose(values: np.ndarray) -> Landmarks:
    """Evenly spaced runs of [rows, columns], from those that occur only once."""
    hashes = _hashes(values)
    _, first, counts = np.unique(hashes, return_index=True, return_counts=True)
    once = np.sort(first[counts == 1])
    rows = once[np.unique(np.linspace(0, len(once) - 1, COUNT, dtype=int))] if len(once) else once
    return tuple(zip(rows.tolist(), hashes[rows].tolist(), strict=True))


def offset(landmarks: Landmarks, values: np.ndarray) -> int | None:
    """Where the landmarks' row 0 falls in `values`, if at least two of them agree on it."""
    hashes, row_of = _hashes(values), {mark: row for row, mark in landmarks}
    found = np.flatnonzero(np.isin(hashes, list(row_of)))
    votes = Counter(int(at) - row_of[int(hashes[at])] for at in found).most_common(1)
    return votes[0][0] if votes and votes[0][1] >= 2 else None


def _hashes(values: np.ndarray) -> np.ndarray:
    prime, by_row = np.uint64(0x9E3779B97F4A7C15), np.zeros(len(values), np.uint64)
    for column in values.T.astype(np.float32, order="C"):
        by_row = (by_row + column.view(np.uint32)) * prime
    by_run = np.zeros(max(len(values) - RUN + 1, 0), np.uint64)
    for step in range(RUN):
        by_run = (by_run + by_row[step : step + len(by_run)]) * prime
    return by_run >> np.uint64(32)
