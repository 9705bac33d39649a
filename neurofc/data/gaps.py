"""Makes rows regular and complete. A gap takes the last value before it, so nothing is ever learnt from later rows."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from neurofc.data import clock as clocks
from neurofc.data.clock import Clock, Open
from neurofc.data.limits import require_cells
from neurofc.data.options import ROWS, Reading
from neurofc.data.series import Tail
from neurofc.data.table import some
from neurofc.export.errors import InputError, require
from neurofc.words import many

COUNTS = "missing_cells", "sentinels", "repeated_rows", "holes", "inserted_rows", "trimmed_rows", "filled_values"

_AS_THEY_COME = f"--step {ROWS} to take the rows as evenly spaced"


@dataclass
class Rows:
    """A series on its way to being regular. NaN marks a gap."""

    name: str
    columns: tuple[str, ...]
    values: np.ndarray
    ticks: np.ndarray | None
    notes: list[str]
    clock: Clock | None = None
    tail: Tail = field(default_factory=Tail)
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(COUNTS, 0))

    def label(self, row: int) -> str:
        return f"row {row + 1:,}" if self.ticks is None else str(pd.Timestamp(self.ticks[row]))


def regularise(rows: Rows, step: str | None, earlier: Clock | None) -> None:
    """One row for each step, from ticks in order. Rows of one step are averaged, and a hole gets empty rows."""
    assert rows.ticks is not None
    ticks = rows.ticks
    plain: Clock
    if step not in (None, ROWS):
        plain = clocks.asked(str(step))
        ticks = clocks.floor(plain, ticks)
    elif (found := clocks.usual(ticks)) is None:
        require(
            len(ticks) == 1 or step,
            f"{rows.name}: every row has the time {rows.label(0)}: give another --time-column, or --time-column none",
        )
        return
    else:
        plain, ticks = found, ticks if step else clocks.snapped(found, ticks)
    clock = rows.clock = clocks.kept(earlier, clocks.with_closures(plain, ticks), ticks)
    if step == ROWS:
        return
    exact = clock.between(ticks)
    steps = np.rint(exact).astype(np.int64)
    if step is None:
        _require_regular(rows, exact, steps)
        if moved := int((ticks != rows.ticks).sum()):
            rows.notes.append(f"moved {many(moved, 'timestamp')} to the nearest step")
    if isinstance(clock, Open) and not clock.weekdays.all():
        _note_holidays(rows, clock, ticks)
    starts = np.flatnonzero(np.r_[1, steps])
    if repeats := len(ticks) - len(starts):
        rows.values, rows.counts["repeated_rows"] = _averaged(rows.values, starts), repeats
        rows.notes.append(f"averaged {many(repeats, 'row')} into the row before, which has the same time step")
    rows.ticks, lengths = ticks[starts], np.r_[steps[steps > 0], 1]
    if inserted := int(lengths.sum()) - len(starts):
        require_cells(rows.name, int(lengths.sum()), len(rows.columns), rows.values.size)
        slots, source = np.cumsum(lengths) - lengths, np.repeat(np.arange(len(starts)), lengths)
        beyond = np.arange(len(source)) - slots[source]
        longest = f"the longest, of {many(int(lengths.max()) - 1, 'row')}, after {rows.label(int(lengths.argmax()))}"
        rows.ticks = np.where(beyond, _counted_on(clock, rows.ticks, source, beyond, lengths), rows.ticks[source])
        rows.values = np.where(beyond[:, None], np.nan, rows.values[source])
        rows.counts |= {"holes": int((lengths > 1).sum()), "inserted_rows": inserted}
        rows.notes.append(f"added {many(inserted, 'row')} for {many(rows.counts['holes'], 'hole')} in time; {longest}")


def _counted_on(
    clock: Clock, ticks: np.ndarray, source: np.ndarray, beyond: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    """The time `beyond` steps after each source row. A day that opens late is counted back from its first row."""
    times = clock.after(ticks[source], beyond)
    if isinstance(clock, Open):
        back = clock.after(ticks[np.minimum(source + 1, len(ticks) - 1)], beyond - lengths[source])
        return np.where(times.astype("datetime64[D]") == ticks[source].astype("datetime64[D]"), times, back)
    return times


def _require_regular(rows: Rows, exact: np.ndarray, steps: np.ndarray) -> None:
    uneven = np.abs(exact - steps) > 0.3
    if uneven.sum() > max(2, 0.1 * len(steps)):
        raise InputError(
            f"{rows.name}: {uneven.sum():,} of its {len(steps):,} time steps are no multiple of the usual one, "
            f"{rows.clock}, as after {rows.label(int(uneven.argmax()))}: give a --step such as 1h to average the rows "
            f"of each, or {_AS_THEY_COME}"
        )
    again = np.flatnonzero(steps == 0)
    if len(again) > max(4, 0.2 * len(steps)):
        before, after = rows.values[again], rows.values[again + 1]
        if (differ := (np.abs(before - after) > 0).any(axis=1)).sum() > max(4, 0.2 * len(steps)):
            raise InputError(
                f"{rows.name}: {differ.sum():,} rows repeat a time with other values, such as "
                f"{rows.label(int(again[differ][0]))}: name the series in a column unique_id, give a --step such as "
                f"1h to average them, or {_AS_THEY_COME}"
            )
    if (inserted := int(np.maximum(steps - 1, 0).sum())) > max(100, len(steps)):
        raise InputError(
            f"{rows.name}: holes in time would add {inserted:,} rows to its {len(steps) + 1:,}; the longest is from "
            f"{rows.label(int(steps.argmax()))} to {rows.label(int(steps.argmax()) + 1)}: correct the dates, give a "
            f"--step such as 1h to fill the holes all the same, or {_AS_THEY_COME}"
        )


def _note_holidays(rows: Rows, clock: Open, ticks: np.ndarray) -> None:
    days = np.unique(ticks.astype("datetime64[D]"))
    absent = np.busday_count(days[:-1] + np.timedelta64(1, "D"), days[1:], clock.weekdays)
    if absent.any():
        longest = f"at most {absent.max():,} in a row, after {days[absent.argmax()]}"
        rows.notes.append(f"took {many(int(absent.sum()), 'working day')} without rows for holidays; {longest}")


def _averaged(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    present = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.add.reduceat(np.where(present, values, 0), starts) / np.add.reduceat(present, starts, dtype=np.int32)


def fill(rows: Rows, reading: Reading) -> np.ndarray | None:
    """Carries values forward, and gives where they were observed. Rows before every series has begun are cut off."""
    observed = ~np.isnan(rows.values)
    if observed.all():
        return None
    begins, ends = observed.argmax(axis=0), len(observed) - observed[::-1].argmax(axis=0)
    slack = max(3, min(len(observed) // 100, 24))
    start = int(begins.min() if reading.period == "all" else begins.max())
    stop = len(observed) if len(observed) - ends.max() <= slack else int(ends.max())  # or dates laid out in advance
    apart = np.maximum(begins - begins.min(), ends.max() - ends)
    if reading.period is None and (apart.max() > slack or begins.max() >= ends.min()):
        worst = int(apart.argmax())
        raise InputError(
            f"{rows.name}: its series cover different periods: {rows.columns[worst]!r} runs from "
            f"{rows.label(int(begins[worst]))} to {rows.label(int(ends[worst]) - 1)}, and the table from "
            f"{rows.label(int(begins.min()))} to {rows.label(stop - 1)}: give --period common for the rows that all "
            "cover, --period all to fill the rest, or --columns to leave series out"
        )
    if reading.period == "common":
        stop = int(ends.min())
        pair = some([rows.columns[ends.argmin()], rows.columns[begins.argmax()]])
        require(start < stop, f"{rows.name}: {pair} share no period: give --period all, or --columns to leave one out")
    for cut, place in ((start, "start"), (len(observed) - stop, "end")):
        if cut:
            rows.notes.append(f"left out {many(cut, 'row')} at the {place}, where a series has no value")
    ended = rows.columns[ends.argmin()] if stop < ends.max() else None
    rows.tail = Tail(rows.tail.rows + len(observed) - stop, ended)
    rows.counts["trimmed_rows"] = len(observed) - (stop - start)
    _carry_forward(rows.values, observed)
    rows.values, observed = rows.values[start:stop], observed[start:stop]
    rows.ticks = None if rows.ticks is None else rows.ticks[start:stop]
    rows.counts["filled_values"] = int((~observed).sum())
    if zeros := int(np.maximum(begins - start, 0).sum()):
        rows.notes.append(f"filled {many(zeros, 'value')} with 0, before their series began")
    if carried := rows.counts["filled_values"] - zeros:
        rows.notes.append(f"filled {many(carried, 'value')} with the last one before")
    return None if observed.all() else observed


def _carry_forward(values: np.ndarray, observed: np.ndarray) -> None:
    """In place. A gap with nothing before it gets 0."""
    columns, rows = np.nonzero(~observed.T)
    begins = np.r_[True, (np.diff(rows) != 1) | (np.diff(columns) != 0)]
    before = (rows[begins] - 1)[np.cumsum(begins) - 1]
    values[rows, columns] = np.where(before < 0, 0, values[before, columns])
