"""The stopwatch that the benchmarks share."""

import time
from collections.abc import Callable, Sequence


def best_seconds(work: Sequence[Callable[[], object]], rounds: int) -> list[float]:
    """The pieces of work take turns, so that they meet the same machine, and each keeps its best time."""
    best = [float("inf")] * len(work)
    for _ in range(rounds):
        for index, one in enumerate(work):
            began = time.perf_counter()
            one()
            best[index] = min(best[index], time.perf_counter() - began)
    return best
