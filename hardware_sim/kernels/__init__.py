"""Each op's arithmetic, written once for the engine and for our Lava Processes.

Kernels release the GIL and start no threads of their own, which keeps them safe on both sides of a fork. They check no
bounds: a `Graph` has checked every shape before one runs.
"""

from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    return numba.njit(cache=True, nogil=True, error_model="numpy")(function)
