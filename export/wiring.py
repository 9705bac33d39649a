"""Which of a node's neurons each input value reaches. Event counts and the cutting into cores both start here."""

from functools import singledispatch
from typing import NamedTuple

import numpy as np

from neurofc.export import ops
from neurofc.export.signals import Signal


class Piece(NamedTuple):
    """Some of one lane's neurons, seen as [pixels, channels]. What is not an image has one pixel."""

    pixels: range
    channels: range

    @classmethod
    def whole(cls, signal: Signal) -> "Piece":
        channels = signal.grid[2] if signal.grid else signal.width
        return cls(range(signal.width // channels), range(channels))

    @property
    def neurons(self) -> int:
        return len(self.pixels) * len(self.channels)

    def within(self, signal: Signal) -> "Reach":
        """Ones at its own neurons."""
        own = np.zeros((len(self.pixels), len(Piece.whole(signal).channels)), np.int32)
        own[:, self.channels.start : self.channels.stop] = 1
        return Reach(self.pixels.start * own.shape[1], own.reshape(1, -1))


class Reach(NamedTuple):
    """The synapses that are not zero behind each of a run of input values."""

    first: int
    fan_out: np.ndarray  # [steps or 1, values]

    @property
    def span(self) -> slice:
        return slice(self.first, self.first + self.fan_out.shape[1])

    def over(self, signal: Signal) -> np.ndarray:
        return np.pad(self.fan_out, ((0, 0), (self.first, signal.width - self.span.stop)))


@singledispatch
def reach(op: ops.Op, piece: Piece, *inputs: Signal) -> list[Reach]:
    """One for each input, and then one for the op's own output if it is recurrent."""
    raise NotImplementedError(f"no wiring for {type(op).__name__}")


@reach.register
def _(
    op: ops.Boundary | ops.ChannelMask | ops.Attention | ops.FullAttention, piece: Piece, *inputs: Signal
) -> list[Reach]:
    """They take every value."""
    return [Reach(0, np.ones((1, x.width), np.int32)) for x in inputs]


@reach.register
def _(op: ops.Neurons | ops.Repeat | ops.Add, piece: Piece, *inputs: Signal) -> list[Reach]:
    return [piece.within(x) for x in inputs]


@reach.register
def _(op: ops.Sliced, piece: Piece, *inputs: Signal) -> list[Reach]:
    """A value meets its step's column of the matrix and, if it is in the global slice, that one's too."""
    by_step = np.tile(np.count_nonzero(op.weight, axis=0), op.slices)
    if op.global_weight is not None:
        by_step[:: op.slices] += np.count_nonzero(op.global_weight, axis=0)
    first, own = piece.within(*inputs)
    return [Reach(first, by_step[op.padding :, None].astype(np.int32) * own)]


@reach.register
def _(op: ops.GatedLif, piece: Piece, *inputs: Signal) -> list[Reach]:
    return [Reach(0, np.full((1, 1), piece.neurons, np.int32))]


@reach.register
def _(op: ops.Projection | ops.Dense, piece: Piece, *inputs: Signal) -> list[Reach]:
    return [Reach(0, np.atleast_2d(_fan_out(weight, piece))) for weight in op.weights]


@reach.register
def _(op: ops.Reservoir, piece: Piece, *inputs: Signal) -> list[Reach]:
    return [Reach(0, _fan_out(weight, piece)[None]) for weight in (op.input_weight, op.connected)]


@reach.register
def _(op: ops.Probe, piece: Piece, *inputs: Signal) -> list[Reach]:
    """It reads state, so no spike is sent to it."""
    return [Reach(0, np.zeros((1, x.width), np.int32)) for x in inputs]


def learning_reach(op: ops.Reservoir, piece: Piece) -> Reach:
    """The weights on a piece that each spike updates: those that it arrives at, and its own neuron's."""
    plastic, own = op.plastic, slice(piece.channels.start, piece.channels.stop)
    updates = np.zeros((1, op.neurons), np.int32)
    updates[0, : len(plastic)] = _fan_out(plastic, piece)
    updates[0, : len(plastic)][own] += plastic[:, own].sum(axis=0)
    return Reach(0, updates)


@reach.register
def _(op: ops.Conv, piece: Piece, *inputs: Signal) -> list[Reach]:
    taps = op.taps(inputs[0], piece.pixels)
    by_tap = _fan_out(op.ungrouped, piece).reshape(taps.shape[1], -1)
    last = max(taps.max(), 0)
    first = taps.min(where=taps >= 0, initial=last)
    by_pixel = np.zeros((last - first + 1, by_tap.shape[1]), np.int32)
    for pixels, fan_out in zip(taps.T, by_tap, strict=True):
        by_pixel[pixels[pixels >= 0] - first] += fan_out
    return [Reach(int(first) * by_tap.shape[1], by_pixel.reshape(1, -1))]


def _fan_out(weight: np.ndarray, piece: Piece) -> np.ndarray:
    met = weight[..., piece.channels.start : piece.channels.stop]
    return np.count_nonzero(met, axis=-1).astype(np.int32, order="C")
