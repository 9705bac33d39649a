"""The evolving Lorenz system of the CLURSNN paper: x, as the parameters pass through four modes."""

import numpy as np

MODES = {  # rho, sigma, beta
    "fixed point": (60, 20, 8),
    "chaos": (36, 8.5, 3.5),
    "limit cycle": (35, 21, 1),
    "normal": (28, 10, 2.66),
}
MODE_STEPS = 300
DT = 0.01
SETTLING_STEPS = 1000  # left out, so that the series starts on the attractor and two seeds share nothing
TRENDS = [(amplitude, period) for amplitude in (3, 5) for period in (100, 300, 500)]


def lorenz(seed: int = 0, *, amplitude: float = 0, period: float = 300, cycles: int = 1) -> np.ndarray:
    """300 steps of each mode, `cycles` times over, from a start that `seed` draws, on a sine of this size."""
    state, xs = 1 + np.random.default_rng(seed).normal(size=3), []
    modes = [mode for mode in MODES.values() for _ in range(MODE_STEPS)] * cycles
    for mode in modes[:1] * SETTLING_STEPS + modes:  # by Runge-Kutta
        first = _slope(state, *mode)
        second = _slope(state + DT / 2 * first, *mode)
        third = _slope(state + DT / 2 * second, *mode)
        state = state + DT / 6 * (first + 2 * second + 2 * third + _slope(state + DT * third, *mode))
        xs.append(state[0])
    return np.array(xs[SETTLING_STEPS:]) + amplitude * np.sin(2 * np.pi * np.arange(len(modes)) / period)


def _slope(state: np.ndarray, rho: float, sigma: float, beta: float) -> np.ndarray:
    x, y, z = state
    return np.array([sigma * (y - x), x * (rho - z) - y, x * y - beta * z])
