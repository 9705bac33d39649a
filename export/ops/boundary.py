"""The host's work on real numbers, either side of the integer graph."""

from dataclasses import dataclass, replace

import numpy as np

from neurofc.export.errors import require
from neurofc.export.fixed import PAYLOAD_BITS, largest
from neurofc.export.ops.base import Op, Place, expect, expect_integers, expect_reals
from neurofc.export.signals import Kind, Signal


class Boundary(Op):
    """Host work on real numbers, before the first integer or after the last. Float64, in a fixed order."""

    place = Place.HOST


@dataclass(frozen=True, eq=False)
class Moments(Boundary):
    """The mean of a window of one value a step, and its deviation sqrt(variance + epsilon)."""

    epsilon: float

    def output(self, *inputs: Signal) -> Signal:
        (window,) = expect(inputs, [Kind.REAL])
        require(window.width == 1 and self.epsilon > 0, "needs one value a step and a positive epsilon")
        return replace(window, steps=1, width=2)


@dataclass(frozen=True, eq=False)
class Quantise(Boundary):
    """out = sat(round((x - mean) * (gain / deviation) + offset), 16), from a window and its moments.

    It sends an observation a step or, with `frame_steps`, the whole window on the first of that many steps. With
    `gather`, each row of it makes one lane of output, from those lanes side by side: a target and its covariates.
    """

    gain: np.ndarray  # [lanes]
    offset: np.ndarray  # [lanes]
    frame_steps: int = 0
    gather: np.ndarray | None = None

    def output(self, *inputs: Signal) -> Signal:
        window, moments = expect(inputs, [Kind.REAL], [Kind.REAL])
        require(moments.shape == (window.lanes, 1, 2), "needs the window's moments")
        expect_reals((window.lanes,), gain=self.gain, offset=self.offset)
        require(self.frame_steps >= 0, "frame_steps must not be negative")
        if self.gather is not None:
            require(self.gather.ndim == 2 and not self.frame_steps, "gathers lanes by a table, and into no frame")
            expect_integers("gather", self.gather, self.gather.shape, 0, window.lanes - 1)
            return Signal(Kind.GRADED, len(self.gather), window.steps, self.gather.shape[1] * window.width)
        if self.frame_steps:
            return Signal(Kind.GRADED, window.lanes, self.frame_steps, window.steps * window.width)
        return replace(window, kind=Kind.GRADED)


@dataclass(frozen=True, eq=False)
class Dequantise(Boundary):
    """out = (x * gain + offset) * deviation + mean, from the last step of x and the window's moments.

    Where x has other lanes than the window, `source` gives the one of them that each lane of the window takes.
    With `columns`, step h of the output takes x[columns[h]], so a narrow head can serve a long horizon.
    With a `hedge`, the window is a third input, and the mean first moves by that share towards its last value.
    """

    gain: np.ndarray  # [lanes, width]
    offset: np.ndarray  # [lanes, width]
    source: np.ndarray | None = None
    columns: np.ndarray | None = None
    hedge: float | None = None

    def output(self, *inputs: Signal) -> Signal:
        reals = [[Kind.REAL]] * (1 if self.hedge is None else 2)
        x, moments, *window = expect(inputs, [Kind.GRADED, Kind.WIDE, Kind.STATE], *reals)
        if self.hedge is not None:
            require(0 <= self.hedge <= 1 and window[0].lanes == moments.lanes, "needs a share, and its window")
        require(moments.shape[1:] == (1, 2), "needs the window's moments")
        width = x.width if self.columns is None else np.size(self.columns)
        if self.columns is not None:
            expect_integers("columns", self.columns, (width,), 0, x.width - 1)
        expect_reals((moments.lanes, width), gain=self.gain, offset=self.offset)
        if self.source is None:
            require(x.lanes == moments.lanes, "needs a source for each lane")
        else:
            expect_integers("source", self.source, (moments.lanes,), 0, x.lanes - 1)
        return replace(x, kind=Kind.REAL, lanes=moments.lanes, steps=1, width=width, start=x.end - 1)


@dataclass(frozen=True, eq=False)
class CycleTable(Boundary):
    """Takes a cycle out of a window of L values, or puts it into a forecast. The window's step L holds its phase p.

    out[t] = window[t] - table[(p - L + t) mod period], from the window alone, in float32
    out[h] = forecast[h] + table[(p + h) mod period], from the window and a forecast
    """

    table: np.ndarray  # [lanes, period]

    def output(self, *inputs: Signal) -> Signal:
        window, *forecast = expect(inputs, *[[Kind.REAL]] * (2 if inputs[1:] else 1))
        require(window.width == 1 and window.steps > 1, "needs one value a step, and then the phase")
        expect_reals((window.lanes, max(np.size(self.table) // window.lanes, 1)), table=np.asarray(self.table))
        require(all(x.shape[:2] == (window.lanes, 1) for x in forecast), "needs one forecast for each lane")
        return forecast[0] if forecast else replace(window, steps=window.steps - 1)


@dataclass(frozen=True, eq=False)
class Changes(Boundary):
    """Change coding: nothing is sent while x stays nearest to the same multiple of `step`. Halves round up.

    level[t] = round(x[t] / step), from level[-1] = 0
    out[t] = sat((level[t] - level[t-1]) * step, 16)
    """

    step: int

    def output(self, *inputs: Signal) -> Signal:
        (x,) = expect(inputs, [Kind.GRADED])
        require(1 <= self.step <= largest(PAYLOAD_BITS), "step must be a positive payload")
        return x
