"""The steps after a series' last row, from the integer network, with intervals. Nothing here imports torch."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neurofc.card import Card
from neurofc.data.scaling import FACTOR, hold_glitches
from neurofc.data.series import Series
from neurofc.data.task import Task
from neurofc.data.windows import Windows, local_times, with_phases
from neurofc.export.errors import InputError, require
from neurofc.export.files import PathLike, atomic
from neurofc.export.graph import Graph
from neurofc.hardware_sim.batch import Tally
from neurofc.hardware_sim.engine import Engine
from neurofc.intervals import LEVEL, LEVELS, Coverage, Intervals, as_level, deviations, knots
from neurofc.words import many
from neurofc.writing import append_csv, distinct

CALIBRATION_LANES = 1 << 20  # windows times targets; past this, intervals take evenly spaced windows
PLOTS = (".png", ".svg")


@dataclass(frozen=True, eq=False, repr=False)
class Forecast:
    """Arrays are [steps, columns], in the data's units."""

    columns: tuple[str, ...]
    values: np.ndarray
    times: pd.DatetimeIndex | None
    rows: range  # counted from 0, as if the series went on
    history: np.ndarray  # the look-back, with NaN for filled values and spikes
    history_times: pd.DatetimeIndex | None
    overflows: dict[str, int]  # values beyond their registers, by node
    spikes: int  # in the look-back, kept out of the network's input
    notes: tuple[str, ...] = ()
    level: float | None = None  # this and the rest are None for a net with no intervals
    lower: np.ndarray | None = None
    upper: np.ndarray | None = None
    coverage: float | None = None  # at that level, on the test part of the data that they were calibrated on
    coverage_rows: list[int] | None = None

    def to_frame(self) -> pd.DataFrame:
        """By time, or else by row from 1. Each column is followed by its NAME_lower and NAME_upper."""
        parts = {"": self.values} | ({"_lower": self.lower, "_upper": self.upper} if self.level else {})
        index = np.array(self.rows) + 1 if self.times is None else self.times
        label = "row" if self.times is None else "time"
        names = distinct([label], self.columns, tuple(parts))
        values = np.stack([np.asarray(part) for part in parts.values()], axis=-1).reshape(len(index), -1)
        return pd.DataFrame(values, pd.Index(index, name=label), names)

    def to_dict(self) -> dict[str, Any]:
        def by_column(values: np.ndarray | None) -> dict[str, list] | None:
            if values is None:
                return None
            return dict(zip(self.columns, np.where(np.isnan(values), np.array(None), values).T.tolist(), strict=True))

        return {
            "columns": list(self.columns),
            "horizon": len(self.rows),
            "rows": [self.rows.start + 1, self.rows.stop],
            "times": None if self.times is None else [time.isoformat() for time in self.times],
            "forecast": by_column(self.values),
            "lower": by_column(self.lower),
            "upper": by_column(self.upper),
            **{key: getattr(self, key) for key in ("level", "coverage", "coverage_rows", "overflows", "spikes")},
            "notes": list(self.notes),
        }

    @property
    def summary(self) -> str:
        measured = "" if self.coverage is None else f", which held {self.coverage:.1%} of the test values"
        return f"{many(len(self.rows), 'step')} ahead" + (
            f", with {self.level:.0%} intervals{measured}" if self.level else ""
        )

    def __repr__(self) -> str:
        table = self.to_frame().to_string(max_rows=24, max_cols=9, float_format="{:.7g}".format)
        return "\n".join([f"Forecast of {self.summary}", table, *self.notes])

    def save(self, path: PathLike) -> None:
        """As CSV, Parquet or a plot, by the file's suffix."""
        suffix = Path(path).suffix.lower()
        require(
            suffix in (".csv", ".parquet", *PLOTS), f"cannot write {path}: a forecast is .csv, .parquet, .png or .svg"
        )
        with atomic(path) as scratch:
            if suffix == ".csv":
                frame = self.to_frame()
                with scratch.open("wb") as file:
                    append_csv(file, [frame.index.name, *frame], [frame.index.astype(str), *frame.to_numpy().T])
            elif suffix == ".parquet":
                self.to_frame().reset_index().to_parquet(scratch, index=False)
            else:
                from neurofc.views.forecast_plot import draw

                draw(self).savefig(scratch, format=suffix[1:])


def forecast(graph: Graph, card: Card, series: Series, level: float = LEVEL) -> Forecast:
    """It needs only the last `lookback` rows. `level` is the intervals', as a fraction or a percentage."""
    task, intervals, level = card.task, card.intervals, as_level(level)
    card.require_fits(graph)
    series = series.uncut or series
    scaled, held = _latest(task, series)
    require(
        series.tail.ended is None,
        f"{series.name} goes on for {many(series.tail.rows, 'row')} after {series.tail.ended!r} ends, so a forecast "
        "from the period that all columns cover would be of the past: give --period all to fill the rest",
    )
    if len(series) < task.lookback:
        raise InputError(
            f"{series.name} is too short: it has {len(series):,} rows, and a forecast needs {task.lookback:,}"
        )
    window = with_phases(scaled[None], task.phases(series, range(len(series), len(series) + 1)))
    batch, tally = Engine(graph).batch(window[..., None]), Tally()
    tally.add(batch)
    values = task.in_units(batch.values[graph.output][0, :, 0]).T
    recent, observed = (part[-task.lookback :] for part in task.select(series))
    recent, times = np.where(observed, recent, np.nan), local_times(series)
    far = np.abs(scaled.T) * task.deviation > FACTOR * np.array(task.usual or np.inf)
    counts = {
        "rows at the file's end that the forecast does not follow, as the model's columns are empty": series.tail.rows,
        "filled values in the look-back": np.isnan(recent).sum(),
        "spikes in the look-back, each replaced by the value before it": held.sum(),
        "values in the look-back far outside the training range, and taken as real": far.sum(),
        "values beyond their registers in the network": sum(tally.overflows().values()),
    }
    result = Forecast(
        task.predict or task.columns,
        values,
        series.times_after(task.horizon),
        range(len(series), len(series) + task.horizon),
        np.where(held.T, np.nan, recent)[:, task.targets],
        None if times is None else times[-task.lookback :],
        tally.overflows(),
        int(held.sum()),
        task.cautions(series) + tuple(f"{what}: {number:,}" for what, number in counts.items() if number),
    )
    if intervals is None:
        return replace(result, notes=(*result.notes, "this net holds no intervals: export it again with --data"))
    if intervals.windows < level / (1 - level) - 1e-6:
        few = f"{intervals.windows} validation windows are too few for {level:.0%} intervals: these are too narrow"
        result = replace(result, notes=(*result.notes, few))
    half = intervals.table(level).T * intervals.spreads(batch) * np.array(task.deviation)[task.targets]
    coverage = intervals.coverage[LEVELS.index(level)] if intervals.coverage else None
    return replace(
        result,
        level=level,
        lower=values - half,
        upper=values + half,
        coverage=coverage,
        coverage_rows=intervals.test_rows,
    )


def _latest(task: Task, series: Series) -> tuple[np.ndarray, np.ndarray]:
    """The scaled look-back, and where a spike or a longer glitch was replaced: both [channels, rows]."""
    rows = slice(-2 * task.lookback, None)
    scaled, held = (part[:, rows] for part in task.scaled(series))
    values, observed = (part[rows].T for part in task.select(series))
    for channel, mean in enumerate(task.mean):
        hold_glitches(scaled[channel], held[channel], values[channel] - mean, observed[channel], task.lookback)
    return scaled[:, -task.lookback :], held[:, -task.lookback :]


def calibrate_intervals(graph: Graph, task: Task, validation: Windows, test: Windows | None = None) -> Intervals:
    """From the graph's errors on validation windows. Test windows only measure their coverage."""
    engine, channels, steps = Engine(graph), task.targets, knots(task.horizon)
    windows = validation.spread(CALIBRATION_LANES // len(channels))
    errors, spreads = np.empty((len(windows), len(channels), len(steps)), np.float32), []
    for batch in engine.run(windows.graph_input):
        which = windows[batch.windows]
        errors[batch.windows] = (batch.values[graph.output][:, :, 0, steps] - which.future[..., steps])[:, channels]
        spreads.append(deviations(batch, channels))
    intervals = Intervals.fit(channels, steps, errors, np.concatenate(spreads))
    if test is None:
        return intervals
    coverage = Coverage(intervals, LEVELS)
    for batch in engine.run(test.graph_input):
        coverage.add(batch, batch.values[graph.output][:, :, 0], test.future[batch.windows])
    return replace(intervals, coverage=coverage.result(), test_rows=[test.rows.start + 1, test.rows.stop])


def recalibrate(graph: Graph, card: Card, series: Series) -> Card:
    """The card with intervals from this series' validation rows, and their coverage on its test rows."""
    validation, test = (card.task.windows(series, part) for part in ("validation", "test"))
    return replace(card, intervals=calibrate_intervals(graph, card.task, validation, test))
