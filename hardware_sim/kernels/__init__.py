"""Each op's arithmetic, written once for the engine and for our Lava Processes.

Kernels release the GIL and start no threads of their own, which keeps them safe on both sides of a fork. They check no
bounds: a `Graph` has checked every shape before one runs.
"""

from collections.abc import Callable
from typing import Any

import numba
from numba.extending import register_jitable

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compiled on its first call, and cached on disk if Numba has anywhere to write."""
    options |= _OPTIONS | {"nogil": True}
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # the installation and the user's home are both read-only
        return numba.njit(function, **options)


def inner(function: Callable[..., Any]) -> Callable[..., Any]:
    """For what only kernels call. It gets no entry from Python, which often takes longer to compile than the body."""
    return register_jitable(**_OPTIONS)(function)
