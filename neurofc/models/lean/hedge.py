"""How far a forecast should lean on the last value. On a random walk, whatever a model learns is noise."""

import numpy as np

from neurofc.data.windows import sliding

FOLDS = 5
LANES = 16_384  # windows times channels; past this, evenly spaced windows
STEPS = 16  # of the horizon, evenly spaced
LEAST = 0.5  # a smaller share is more the linear fit's noise than the series' nature
MOST = 0.9  # so that the network keeps a say


def share_of_last_value(values: np.ndarray, lookback: int, horizon: int) -> float:
    """The best mix of it with a linear forecast, on stretches of [channels, rows] that the latter was not fitted to."""
    span = lookback + horizon
    windows = sliding(values, span)
    starts = np.unique(np.linspace(0, len(windows) - 1, max(LANES // len(values), 4 * FOLDS)).astype(int))
    ahead = lookback + np.unique(np.linspace(0, horizon - 1, STEPS).astype(int))
    last = windows[starts, :, lookback - 1 : lookback].astype(np.float64)
    past, moves = (np.nan_to_num(part[starts] - last) for part in (windows[..., :lookback], windows[..., ahead]))
    agreed = claimed = 0.0
    for held in filter(len, np.array_split(starts, FOLDS)):
        apart, inside = (starts < held[0] - horizon) | (starts > held[-1] + horizon), np.isin(starts, held)
        x, y = past[apart].reshape(-1, lookback), moves[apart].reshape(-1, len(ahead))
        if len(x) >= 8 * lookback:  # with fewer, its own noise would count against any model
            gram = x.T @ x
            forecast = past[inside] @ np.linalg.solve(
                gram + (1e-3 * gram.diagonal().mean() + 1e-9) * np.eye(lookback), x.T @ y
            )
            agreed, claimed = agreed + (forecast * moves[inside]).sum(), claimed + (forecast**2).sum()
    share = min(1 - agreed / claimed, MOST) if claimed else 0.0
    return float(share) if share >= LEAST else 0.0
