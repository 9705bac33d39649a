"""A column's scale, and its spikes: readings so far out that one would swamp the scale, or any window that holds it."""

from collections.abc import Iterable

import numpy as np

from neurofc.data.known import SCALINGS
from neurofc.data.series import Series
from neurofc.export.errors import require
from neurofc.hardware_sim.kernels import kernel

FACTOR = 10
LONGEST = 3  # readings; what lasts longer is a new level


def fit_scales(
    series: Series, columns: Iterable[tuple[str, np.ndarray]], lookback: int, scaling: str
) -> list[tuple[float, float, float]]:
    """Each column's offset, divisor and usual width, from its name and its observed training values."""
    require(scaling in SCALINGS, f"scaling must be {' or '.join(SCALINGS)}, not {scaling!r}")
    kept, widths = zip(*(_without_spikes(series, *column, lookback) for column in columns), strict=True)
    if scaling == "matrix":
        scales = [_standard(np.concatenate(kept))] * len(kept)
    elif scaling == "maximum":
        scales = [(0.0, float(np.abs(values).max()) or 1.0) for values in kept]
    else:
        scales = [_standard(values) for values in kept]
    return [(*scale, width) for scale, width in zip(scales, widths, strict=True)]


def _without_spikes(series: Series, name: str, values: np.ndarray, lookback: int) -> tuple[np.ndarray, float]:
    require(len(values), f"{series.name} has no value of {name!r} in its training rows: leave it out with --columns")
    middle, width = _usual(values)
    if not series.known:
        values = values[~hold_spikes(values.copy(), np.ones(len(values), bool), middle, width, lookback)]
    return values, width


def _standard(values: np.ndarray) -> tuple[float, float]:
    mean = float(values.mean())
    constant = np.ptp(values) <= 4 * np.spacing(abs(mean))
    return mean, (abs(mean) or 1.0) if constant else float(values.std())


def _usual(values: np.ndarray) -> tuple[float, float]:
    """The middle and the width of a column's range, without its farthest thousandth on each side, or three values.

    That of a sparse column, such as rainfall, is from zero to its events. With none it is 1, like the column's scale.
    """
    events = values[values != 0]
    if 2 * len(events) >= len(values):
        low, high = _range(values)
        return (low + high) / 2, high - low or abs(low)
    ends = (0.0, *_range(events)) if len(events) else (0.0,)
    return 0.0, max(ends) - min(ends) or 1.0


def _range(values: np.ndarray) -> tuple[float, float]:
    skipped = min(max(len(values) // 1000, LONGEST), (len(values) - 1) // 4)
    low, high = np.partition(values, [skipped, len(values) - 1 - skipped])[[skipped, -1 - skipped]]
    return float(low), float(high)


@kernel
def hold_spikes(values: np.ndarray, observed: np.ndarray, middle: float, width: float, lookback: int) -> np.ndarray:
    """Replace each spike in a column by the value before it, in place, and say which were. It never looks ahead.

    A spike is `FACTOR` times farther from the middle than both the usual width and the last `lookback` values.
    """
    held, run = np.zeros(len(values), np.bool_), 0
    for row in range(len(values) if width else 0):
        near = abs(values[row] - middle) / FACTOR
        spike, before = near > width and run + observed[row] <= LONGEST, row - 1
        while spike and before >= max(row - lookback, 0):
            spike, before = abs(values[before] - middle) < near, before - 1
        run = run + observed[row] if spike else 0
        if spike:
            values[row], held[row] = values[row - 1] if row else middle, observed[row]
    return held


def hold_glitches(values: np.ndarray, held: np.ndarray, read: np.ndarray, observed: np.ndarray, lookback: int) -> None:
    """After `hold_spikes`, in place: also hold a new level that ended within `lookback` rows. `read` is about zero.

    This looks ahead, so it is only for the rows before a forecast, all of which are past.
    """
    for first in np.flatnonzero(held):
        back = np.abs(read[first : first + lookback + 1]) < abs(read[first]) / FACTOR
        glitch = slice(first, first + back.argmax())
        values[glitch], held[glitch] = values[first], observed[glitch]
