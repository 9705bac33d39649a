"""Weighs several forecasters by their recent errors."""

import numpy as np

FADING = 0.9  # of a sum of squared errors, each step
SHARPNESS = 4


def shares(errors: np.ndarray) -> np.ndarray:
    """From sums of squared errors, along the first axis."""
    least = errors.min(axis=0)
    weights = np.divide(least, errors, out=np.ones_like(errors), where=errors > least) ** SHARPNESS
    return weights / weights.sum(axis=0)
