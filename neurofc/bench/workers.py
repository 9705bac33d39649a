"""Cells on local processes. A worker lasts for many cells, and one that dies takes only its own cell with it."""

import importlib.metadata
import json
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor

from neurofc.bench import find_suite
from neurofc.bench.suite import Json, Outcome
from neurofc.data.series import Series
from neurofc.export.errors import NeurofcError

USUAL_JOBS = 8  # at most, since each holds a model and its data
DIED = "its worker died: it may have run out of memory, so try fewer --jobs"
VERSIONED = "neurofc", "torch", "numpy", "numba"


class Job(NamedTuple):
    suite: str
    series: Series
    recipe: Json
    horizon: int
    seed: int


@dataclass
class Workers:
    """`start` puts a job in one of `slots` places, and `failure` says why a place gave no answer."""

    slots: int
    start: Callable[[int, Job], Future[Outcome | str]]
    failure: Callable[[int, BaseException], str]

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[int, Outcome | str]]:
        """Start them in order. Give each one's index as it ends, with its outcome or the reason that it has none."""
        waiting, free = list(enumerate(jobs))[::-1], list(range(self.slots))
        running: dict[Future[Outcome | str], tuple[int, int]] = {}
        while waiting or running:
            while waiting and free:
                (index, job), slot = waiting.pop(), free.pop()
                running[self.start(slot, job)] = slot, index
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                (slot, index), error = running.pop(future), future.exception()
                free.append(slot)
                yield index, self.failure(slot, error) if error else future.result()


def run_job(job: Job) -> Outcome | str:
    began = time.perf_counter()
    try:
        result, net = find_suite(job.suite).run(job.series, job.recipe, job.horizon, job.seed)
        json.dumps(result, allow_nan=False)  # a score that is no number fails its cell, and not the tables
    except Exception as error:
        return reason(error, job.series)
    versions = {name: importlib.metadata.version(name) for name in VERSIONED}
    return Outcome(result | {"seconds": time.perf_counter() - began, "versions": versions}, net)


def reason(error: BaseException, series: Series | None = None) -> str:
    """One line, without the data's folders."""
    text = str(error) if isinstance(error, NeurofcError) else f"{type(error).__name__}: {error}"
    text = text.replace(series.name, series.path.name) if series and series.path else text
    return " ".join(text.split())[:400]


def threads(engine: int) -> dict[str, str]:
    """Floats get one thread, so that results do not depend on the workers. The engine is exact on any number."""
    floats = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    return floats | {"NUMBA_NUM_THREADS": str(engine)}


@contextmanager
def local(asked: int | None, cells: int) -> Iterator[Workers]:
    """A pool of one process for each job, since a pool gives up all its work when any of its processes dies."""
    slots, pools = min(asked or min(cpu_count(), USUAL_JOBS), cells), dict[int, ProcessPoolExecutor]()
    environment = threads(max(cpu_count() // slots, 1))

    def start(slot: int, job: Job) -> Future[Outcome | str]:
        if slot not in pools:
            pools[slot] = ProcessPoolExecutor(1, initializer=_follow, initargs=(os.getpid(),), env=environment)
        try:
            return pools[slot].submit(run_job, job)
        except BrokenExecutor:  # it died between cells
            pools.pop(slot).shutdown(kill_workers=True)
            return start(slot, job)

    def failure(slot: int, error: BaseException) -> str:
        pools.pop(slot).shutdown(kill_workers=True)
        return DIED if isinstance(error, BrokenExecutor) else reason(error)

    try:
        yield Workers(slots, start, failure)
    finally:
        for pool in pools.values():
            pool.shutdown(kill_workers=True)


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it is killed outright."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
