"""Runs the online forecaster over a file, a pipe or an iterator, and keeps its state safe."""

import csv
import io
import math
import signal
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, TextIO

from neurofc.data.options import Reading
from neurofc.data.read import read
from neurofc.export.errors import require
from neurofc.export.files import PathLike, atomic, writable
from neurofc.online import sources
from neurofc.online.config import Config
from neurofc.online.forecaster import Clursnn, as_value
from neurofc.online.lines import Lines
from neurofc.online.sources import Observation
from neurofc.progress import say
from neurofc.running import as_text

SAVE_EVERY = 30  # seconds


def stream(
    data: Any,
    model: str | None = None,
    *,
    horizon: int | None = None,
    seed: int | None = None,
    predict: str | None = None,
    state: PathLike | None = None,
    output: PathLike | None = None,
    echo: TextIO | None = None,
    reading: dict[str, Any] | None = None,
    progress: bool = True,
    **settings: Any,
) -> Clursnn:
    """Forecast, then see, each observation of a table, an open text file or an iterator of numbers.

    `state` is resumed if it exists, and is saved as the stream runs and when it ends. A file's first rows are passed
    over if the state has seen them. `output` gets the forecasts as CSV at the end, and `echo` as they are made.
    `reading` is as `read` takes it. Ctrl-C or SIGTERM ends the stream after the observation in hand.
    """
    tell, path = say if progress else lambda line: None, writable(state) if state else None
    resumed = Clursnn.load(state) if state and path and path.exists() and path.stat().st_size else None
    if resumed:
        _require_same(resumed, str(state), {"model": model, "horizon": horizon, "seed": seed}, settings)
    seed, earlier = (resumed.seed, resumed.column) if resumed else (seed or 0, "")
    source: Any
    if isinstance(data, io.TextIOBase):
        source = Lines(data, Reading.from_dict(reading or {}), predict, earlier, tell)
    elif isinstance(data, Iterator):
        source = (Observation(as_value(value)) for value in data)
    else:
        source = sources.Table(read(data, **reading or {}), predict, earlier, seed)
    forecaster = resumed or Clursnn(1 if horizon is None else horizon, model or "clursnn", seed=seed, **settings)
    rows = source.rows if isinstance(source, sources.Table) else []
    if seen := forecaster.place.enter(rows):
        tell(f"{state} has already seen the first {seen:,} of these {len(rows):,} rows, so they are passed over")
    with ExitStack() as stack:
        sinks = [Sink(file) for file in (echo, output and stack.enter_context(csv_file(output))) if file]
        _follow(forecaster, rows[seen:] if rows else source, source, sinks, state)
        require(forecaster.observations, "the stream ended with no observation")
    return forecaster


def _follow(
    forecaster: Clursnn, rows: Iterable[Observation], source: Any, sinks: list["Sink"], state: PathLike | None
) -> None:
    saved, saved_at = forecaster.observations, time.monotonic()
    with _Stopping() as stopping:
        try:
            for one in stopping.between(rows):
                forecaster.learn_one(one.value)
                forecaster.place.note(one)
                forecaster.column = getattr(source, "column", "") or forecaster.column
                for sink in sinks:
                    sink(forecaster, one)
                if state and time.monotonic() > saved_at + SAVE_EVERY:
                    forecaster.save(state)
                    saved, saved_at = forecaster.observations, time.monotonic()
        finally:  # a source or a sink that fails does so between two observations
            forecaster.bad_lines += getattr(source, "bad", 0)
            if state and forecaster.observations > saved:
                forecaster.save(state)


def _require_same(forecaster: Clursnn, name: str, given: dict[str, Any], settings: dict[str, Any]) -> None:
    kept = {key: getattr(forecaster, key) for key in given} | asdict(forecaster.config)
    asked = given | asdict(Config.of(forecaster.model, asdict(forecaster.config) | settings))
    for key, value in asked.items():
        require(
            value in (None, kept[key]), f"{name} has {key}={kept[key]}, not {value}: leave that out, or start afresh"
        )


class _Stopping:
    """Lets a signal end the stream only between two observations, where its state is whole."""

    def __enter__(self) -> "_Stopping":
        self._asked = self._waiting = False
        ours = threading.current_thread() is threading.main_thread()
        numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if ours and hasattr(signal, name)]
        heeded = (number for number in numbers if signal.getsignal(number) not in (None, signal.SIG_IGN))
        self._before = {number: signal.signal(number, self._stop) for number in heeded}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)

    def _stop(self, *_: object) -> None:
        self._asked, waiting, self._waiting = True, self._waiting, False
        if waiting:
            raise KeyboardInterrupt

    def between(self, rows: Iterable[Observation]) -> Iterator[Observation]:
        rest = iter(rows)
        while True:
            try:
                self._waiting = True
                one = None if self._asked else next(rest, None)
                self._waiting = False
            except KeyboardInterrupt:
                return
            finally:
                self._waiting = False
            if one is None:
                return
            yield one


class Sink:
    """Writes a CSV row for each observation, with the forecast that follows it."""

    def __init__(self, file: TextIO) -> None:
        self._file, self._writer = file, csv.writer(file, lineterminator="\n")
        self._timed: bool | None = None

    def __call__(self, forecaster: Clursnn, one: Observation) -> None:
        if self._timed is None:
            self._timed = bool(one.time)
            ahead = (f"forecast_{step + 1}" for step in range(forecaster.horizon))
            self._writer.writerow(["observation", *["time"] * self._timed, "observed", *ahead])
        values = ("" if math.isnan(value) else repr(value) for value in (one.value, *forecaster.upcoming))
        self._writer.writerow([forecaster.observations, *[as_text(one.time)] * self._timed, *values])
        self._file.flush()


@contextmanager
def csv_file(path: PathLike) -> Iterator[TextIO]:
    require(Path(path).suffix.lower() in ("", ".csv", ".txt"), f"cannot write {path}: a stream's forecasts are .csv")
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        yield file
