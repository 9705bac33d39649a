"""Spreads a kernel over torch's own threads.

Those spin for milliseconds after each of torch's operations, so a second pool would only compete with them. Sharing
them also means that `torch.set_num_threads` governs both, and that a fork is exactly as safe as it is for torch.
"""

import ctypes
from collections import deque
from collections.abc import Callable
from functools import partial
from itertools import pairwise, starmap
from typing import Any

import torch

LEAST_VALUES = 1 << 16  # that are worth waking a thread for

_Task = ctypes.CFUNCTYPE(None)
_on_every_thread = getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None)  # OpenMP's `parallel`, if it is there


def spread(kernel: Callable[..., None], items: int, values: int, *arguments: Any) -> None:
    """Call `kernel(*arguments, first, last)` on ranges that cover independent `items`, which hold `values` in all."""
    parts = min(torch.get_num_threads(), items, values // LEAST_VALUES)
    if parts < 2 or _on_every_thread is None:
        kernel(*arguments, 0, items)
        return
    kernel(*arguments, 0, 0)  # compiles here, since nothing can be raised from the threads, not even Ctrl-C
    calls = [(*arguments, *span) for span in pairwise(items * part // parts for part in range(parts + 1))]
    done: deque[None] = deque()
    _on_every_thread(_Task(partial(done.extend, starmap(kernel, calls))), None, torch.get_num_threads(), 0)
    if len(done) < parts:
        raise MemoryError(f"{kernel.__name__} did not finish")
