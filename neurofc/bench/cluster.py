"""Cells on a Ray cluster that is already running. Its nodes need neurofc, and none of the caller's files."""

import importlib.util
import logging
import pickle
import signal
import socket
import sys
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, redirect_stdout
from urllib.parse import urlsplit

from neurofc.bench.suite import Outcome
from neurofc.bench.workers import DIED, Job, Workers, reason, run_job, threads
from neurofc.export.errors import InputError, require

CONNECT_S = 5


def require_reachable(address: str) -> None:
    """Ray itself would try for minutes."""
    require(importlib.util.find_spec("ray"), "--ray needs Ray: pip install ray")
    if address == "auto":
        return
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if not (parts.hostname and parts.port):
            raise ValueError
        socket.create_connection((parts.hostname, parts.port), CONNECT_S).close()
    except ValueError:
        raise InputError(f"--ray takes HOST:PORT, ray://HOST:PORT or auto, not {address!r}") from None
    except OSError as error:
        raise InputError(f"no Ray cluster answers at {address}: {error.strerror or error}") from None


@contextmanager
def on_ray(address: str, asked: int | None, cells: int) -> Iterator[Workers]:
    """Each cell takes one of the cluster's CPUs. A caller that has joined a cluster already stays in it."""
    import ray

    joined, on_term = ray.is_initialized(), signal.getsignal(signal.SIGTERM)
    if not joined:
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, ValueError, RuntimeError, ImportError) as error:
            raise InputError(f"cannot join the Ray cluster at {address}: {reason(error)}") from error
        if on_term is not None and signal.getsignal(signal.SIGTERM) is not on_term:
            signal.signal(signal.SIGTERM, on_term)
    task = ray.remote(num_cpus=1, max_retries=0, runtime_env={"env_vars": threads(1)})(_run)
    stored, started = {}, []

    def start(_: int, job: Job) -> Future[Outcome | str]:
        if job.series not in stored:  # as bytes, since Ray would give its arrays back read-only
            stored[job.series] = ray.put(pickle.dumps(job.series))
        started.append(task.remote(job.suite, stored[job.series], *job[2:]))
        return started[-1].future()

    def failure(_: int, error: BaseException) -> str:
        died = isinstance(error, ray.exceptions.WorkerCrashedError | ray.exceptions.OutOfMemoryError)
        return DIED if died else reason(getattr(error, "cause", None) or error)

    with redirect_stdout(sys.stderr):  # Ray prints news of a dead worker, which would spoil --json
        try:
            yield Workers(asked or cells, start, failure)
        finally:
            if joined:
                for cell in started:
                    ray.cancel(cell, force=True)
            else:
                ray.shutdown()  # which ends this caller's tasks


def _run(suite: str, series: bytes, recipe: dict, horizon: int, seed: int) -> Outcome | str:
    return run_job(Job(suite, pickle.loads(series), recipe, horizon, seed))
