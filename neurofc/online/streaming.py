"""Runs the online forecaster over a file, a pipe or an iterator, and keeps its state safe."""

import io
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import asdict
from typing import Any, TextIO

from neurofc.data.options import Reading
from neurofc.data.read import read
from neurofc.export.errors import require
from neurofc.export.files import PathLike, writable
from neurofc.online import sources
from neurofc.online.config import Config
from neurofc.online.forecaster import Clursnn, as_value
from neurofc.online.lines import Lines
from neurofc.online.sinks import Sink, appending, replacing
from neurofc.online.sources import Observation
from neurofc.online.stopping import Stopping
from neurofc.progress import say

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
    until_signal: bool = False,
    **settings: Any,
) -> Clursnn:
    """Forecast, then see, each observation of a table, an open text file or an iterator of numbers.

    `state` is resumed if it exists, and is saved as the stream runs and when it ends. A file's first rows are passed
    over if the state has seen them. `echo` gets the forecasts as CSV as they are made. They replace `output` at the
    end or, with a state, are added to it as they are made. `reading` is as `read` takes it.

    Ctrl-C or SIGTERM waits until the observation in hand is finished and the files are written. With `until_signal`
    it then only ends the stream, and the forecaster is returned.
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
    with Stopping(pass_on=not until_signal) as stopping, ExitStack() as stack:
        sinks = [Sink(echo)] if echo else []
        if output:  # first, so that it has each row even if the echo's reader has gone
            sinks.insert(0, stack.enter_context(appending(output, forecaster.horizon) if state else replacing(output)))
        with suppress(BrokenPipeError):  # as under `| head`, which ends the stream
            _follow(forecaster, stopping.between(rows[seen:] if rows else source), source, sinks, state)
        require(forecaster.observations, "the stream ended with no observation")
    return forecaster


def _follow(
    forecaster: Clursnn, rows: Iterable[Observation], source: Any, sinks: list[Sink], state: PathLike | None
) -> None:
    saved, saved_at, bad_before = forecaster.observations, time.monotonic(), forecaster.bad_lines

    def save() -> None:
        nonlocal saved, saved_at
        forecaster.bad_lines = bad_before + getattr(source, "bad", 0)
        if state and forecaster.observations > saved:
            forecaster.save(state)
        saved, saved_at = forecaster.observations, time.monotonic()

    try:
        for one in rows:
            forecaster.learn_one(one.value)
            forecaster.place.note(one)
            forecaster.column = getattr(source, "column", "") or forecaster.column
            for sink in sinks:
                sink(forecaster, one)
            if time.monotonic() > saved_at + SAVE_EVERY:
                save()
    finally:  # a source or a sink that fails does so between two observations
        save()


def _require_same(forecaster: Clursnn, name: str, given: dict[str, Any], settings: dict[str, Any]) -> None:
    kept = {key: getattr(forecaster, key) for key in given} | asdict(forecaster.config)
    asked = given | asdict(Config.of(forecaster.model, asdict(forecaster.config) | settings))
    for key, value in asked.items():
        require(
            value in (None, kept[key]), f"{name} has {key}={kept[key]}, not {value}: leave that out, or start afresh"
        )
