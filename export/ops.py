"""The ops that a deployed network is made of.

Equations are for one lane and one window; all state starts each window at zero. `sat(x, n)` saturates to n signed bits,
and `x >>> n` is a right shift that rounds halves up.
"""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import ClassVar

import numpy as np

from neurofc.export.errors import require
from neurofc.export.fixed import DECAY_ONE, GAIN_BITS, NEVER_FIRES, PAYLOAD_BITS, STATE_BITS, STATE_SHIFT, largest
from neurofc.export.signals import Kind, Signal


class Place(StrEnum):
    STOCK = "stock"  # a netx layer that Intel's Loihi back end takes as it is
    CUSTOM = "custom"  # a Lava Process of ours, with a CPU model only; a chip would need a neuron program
    HOST = "host"  # the embedded or host CPU


class Op:
    place: ClassVar[Place]

    def output(self, *inputs: Signal) -> Signal:
        """What the op sends for these inputs. Raises `InputError` where they or its parameters do not fit."""
        raise NotImplementedError


class Boundary(Op):
    """Host work on real numbers, before the first integer or after the last. Float64, in a fixed order."""

    place = Place.HOST


@dataclass(frozen=True, eq=False)
class Moments(Boundary):
    """The mean of a window of one value a step, and its deviation sqrt(variance + epsilon)."""

    epsilon: float

    def output(self, *inputs: Signal) -> Signal:
        (window,) = _expect(inputs, [Kind.REAL])
        require(window.width == 1 and self.epsilon > 0, "needs one value a step and a positive epsilon")
        return replace(window, steps=1, width=2)


@dataclass(frozen=True, eq=False)
class Quantise(Boundary):
    """out = sat(round((x - mean) * (gain / deviation) + offset), 16), from a window and its moments."""

    gain: np.ndarray  # [lanes]
    offset: np.ndarray  # [lanes]

    def output(self, *inputs: Signal) -> Signal:
        window, moments = _expect(inputs, [Kind.REAL], [Kind.REAL])
        require(moments.shape[1:] == (1, 2), "needs the window's moments")
        _reals((window.lanes,), gain=self.gain, offset=self.offset)
        return replace(window, kind=Kind.GRADED)


@dataclass(frozen=True, eq=False)
class Dequantise(Boundary):
    """out = (x * gain + offset) * deviation + mean, from one step of integers and the window's moments."""

    gain: np.ndarray  # [lanes, width]
    offset: np.ndarray  # [lanes, width]

    def output(self, *inputs: Signal) -> Signal:
        x, moments = _expect(inputs, [Kind.GRADED, Kind.STATE], [Kind.REAL])
        require(x.steps == 1 and moments.shape[1:] == (1, 2), "needs one step of values and the window's moments")
        _reals((x.lanes, x.width), gain=self.gain, offset=self.offset)
        return replace(x, kind=Kind.REAL)


@dataclass(frozen=True, eq=False)
class GatedLif(Op):
    """FSSE's branches (SpikeLite, Eq. 5-6). Each lane's one input drives all of its branches.

    u[t] = sat((u[t-1] * decay >>> 12) + ((x[t] - threshold * s[t-1]) << 6), 24)
    s[t] = u[t] >= threshold << 6
    out[t] = s[t] * sat(u[t] >>> 6, 16)
    """

    place = Place.CUSTOM
    decay: np.ndarray  # [lanes, branches], the share kept, of 4096
    threshold: np.ndarray  # [lanes, branches], positive, 16 bits

    def output(self, *inputs: Signal) -> Signal:
        (x,) = _expect(inputs, [Kind.GRADED])
        require(x.width == 1 and self.decay.ndim == 2, "needs one value a step, and a decay by lane and branch")
        shape = (x.lanes, self.decay.shape[1])
        _integers("decay", self.decay, shape, 0, DECAY_ONE)
        _integers("threshold", self.threshold, shape, 1, largest(PAYLOAD_BITS))
        return replace(x, width=shape[1])


@dataclass(frozen=True, eq=False)
class Projection(Op):
    """Sums weighted inputs over their steps, and sends the result once, a step after the last of them.

    a = sat(bias + sum over t of (x[t] weight[t] + events[t] event_weight[t]), 24)
    out = sat(a * gain >>> shift, 16)

    The second input is optional. A weight has a matrix for each step of its input, or one for all steps.
    """

    place = Place.CUSTOM
    weight: np.ndarray  # [steps or 1, input width, width], 8 bits
    bias: np.ndarray  # [width], 24 bits
    gain: np.ndarray  # [width], 16 bits
    shift: int
    event_weight: np.ndarray | None = None

    @property
    def weights(self) -> list[np.ndarray]:
        return [self.weight] if self.event_weight is None else [self.weight, self.event_weight]

    def output(self, *inputs: Signal) -> Signal:
        _expect(inputs, *[_MESSAGES] * len(self.weights))
        width = self.bias.size
        for x, weight in zip(inputs, self.weights, strict=True):
            _integers("weight", weight, (1 if weight.shape[:1] == (1,) else x.steps, x.width, width), *_STORED_WEIGHTS)
        _integers("bias", self.bias, (width,), -largest(STATE_BITS), largest(STATE_BITS))
        _integers("gain", self.gain, (width,), 0, largest(GAIN_BITS))
        require(0 <= self.shift <= 40, "shift must be from 0 to 40")
        return Signal(Kind.GRADED, inputs[0].lanes, 1, width, start=max(x.end for x in inputs))


@dataclass(frozen=True, eq=False)
class Repeat(Op):
    """Sends its one step of input again on each of `steps` steps."""

    place = Place.CUSTOM
    steps: int

    def output(self, *inputs: Signal) -> Signal:
        (x,) = _expect(inputs, [Kind.GRADED])
        require(x.steps == 1 and self.steps >= 1, "needs one step of input and at least one of output")
        return replace(x, steps=self.steps)


@dataclass(frozen=True, eq=False)
class ChannelMask(Op):
    """Which lanes each lane attends to (SpikeLite, Eq. 10-14), as bits, with no division.

    re, im = z fourier >>> fourier_shift
    r = sat(sat(floor(sqrt(re^2 + im^2)), 16) weight >>> shift, 16)
    d[i, j] = |r[i] - r[j]|^2 + epsilon
    keep (i, i), and (i, j) where gamma * (least d[i, q], q != i) > eta * d[i, j]
    """

    place = Place.HOST
    fourier: np.ndarray  # [width, 2 * frequencies]: cosines, then sines; 8 bits
    fourier_shift: int
    weight: np.ndarray  # [frequencies, rank], 8 bits
    shift: int
    epsilon: int
    gamma: int
    eta: int

    def output(self, *inputs: Signal) -> Signal:
        (z,) = _expect(inputs, [Kind.GRADED])
        require(z.steps == 1 and self.weight.ndim == 2, "needs one step of input and a weight matrix")
        _integers("fourier", self.fourier, (z.width, 2 * len(self.weight)), *_STORED_WEIGHTS)
        _integers("weight", self.weight, self.weight.shape, *_STORED_WEIGHTS)
        require(0 <= self.fourier_shift <= 40 and 0 <= self.shift <= 40, "shifts must be from 0 to 40")
        require(1 <= self.epsilon < 1 << 32, "epsilon must be from 1 to 2^32")
        require(0 <= self.gamma <= 1 << 20 and 0 <= self.eta <= 1 << 20, "gamma and eta must be from 0 to 2^20")
        return replace(z, kind=Kind.BITS, width=-(-z.lanes // 8))


@dataclass(frozen=True, eq=False)
class Attention(Op):
    """Masked spiking attention between lanes (SpikeLite, Eq. 16), from spikes [q, k, v] and a mask.

    out[i] = sat(gain * sum over kept j of (q[i] . k[j]) v[j], 16), for each head and step

    Scores are formed a `tile` by `tile` block of lanes at a time; a block with no kept pair is skipped.
    """

    WIDEST_HEAD: ClassVar[int] = 64  # a head's spikes fit one machine word

    place = Place.CUSTOM
    heads: int
    gain: int
    tile: int

    def output(self, *inputs: Signal) -> Signal:
        qkv, mask = _expect(inputs, [Kind.SPIKES], [Kind.BITS])
        require(self.heads >= 1 and qkv.width % (3 * self.heads) == 0, "needs q, k and v that the heads divide")
        require(qkv.width <= 3 * self.heads * self.WIDEST_HEAD, f"a head may be at most {self.WIDEST_HEAD} wide")
        require(self.tile >= 1 and 1 <= self.gain <= largest(GAIN_BITS), "tile and gain must be positive")
        require(mask.start <= qkv.start, "needs its mask no later than its first spikes")
        return replace(qkv, kind=Kind.GRADED, width=qkv.width // 3)


@dataclass(frozen=True)
class Cuba:
    """Loihi's current-based neuron, as Lava's bit-accurate model computes it. Decays truncate towards zero.

    u[t] = u[t-1] * (4096 - current_decay) / 4096 + (a[t] << 6)      24 bits, wraps
    v[t] = v[t-1] * (4096 - voltage_decay) / 4096 + u[t]             24 bits, saturates
    s[t] = v[t] > threshold << 6, and then v[t] = 0

    With the highest threshold it is a read-out: its output is v.
    """

    current_decay: int
    voltage_decay: int
    threshold: int

    def __post_init__(self) -> None:
        require(0 <= self.current_decay <= DECAY_ONE >= self.voltage_decay >= 0, "decays must be from 0 to 4096")
        require(self.threshold >= 0, "the threshold must not be negative")

    @property
    def constants(self) -> tuple[int, int, int]:
        """The shares of current and of voltage that a step keeps, and the threshold in the state's units."""
        return DECAY_ONE - self.current_decay, DECAY_ONE - self.voltage_decay, self.threshold << STATE_SHIFT

    @property
    def kind(self) -> Kind:
        return Kind.STATE if self.threshold >= NEVER_FIRES else Kind.SPIKES


class Layer(Op):
    """A stock netx layer."""

    place = Place.STOCK
    neuron: Cuba


@dataclass(frozen=True, eq=False)
class Neurons(Layer):
    """netx's input layer: a[t] = x[t], a neuron for each value and no synapses."""

    neuron: Cuba

    def output(self, *inputs: Signal) -> Signal:
        (x,) = _expect(inputs, [Kind.GRADED])
        return replace(x, kind=self.neuron.kind)


@dataclass(frozen=True, eq=False)
class Dense(Layer):
    """netx's dense layer: a[t] = x[t] weight, in 16 bits, which reaches the neurons a step later."""

    weight: np.ndarray  # [input width, width], 8 bits times a power of two
    neuron: Cuba

    def output(self, *inputs: Signal) -> Signal:
        (x,) = _expect(inputs, _MESSAGES)
        require(self.weight.ndim == 2, "needs a weight matrix")
        _integers("weight", self.weight, (x.width, self.weight.shape[1]), *_STORED_WEIGHTS)
        return replace(x, kind=self.neuron.kind, width=self.weight.shape[1], start=x.start + 1)


OPS: dict[str, type[Op]] = {
    op.__name__: op
    for op in (Moments, Quantise, Dequantise, GatedLif, Projection, Repeat, ChannelMask, Attention, Neurons, Dense)
}

_MESSAGES = [Kind.GRADED, Kind.SPIKES]
_STORED_WEIGHTS = -largest(16), largest(16)  # what the kernels can hold; the design rules apply a chip's width


def _expect(inputs: tuple[Signal, ...], *kinds: list[Kind]) -> tuple[Signal, ...]:
    fits = len(inputs) == len(kinds) and all(x.kind in allowed for x, allowed in zip(inputs, kinds, strict=True))
    require(fits, f"takes {', then '.join(' or '.join(allowed) for allowed in kinds)}")
    return inputs


def _integers(name: str, array: np.ndarray, shape: tuple[int, ...], low: int, high: int) -> None:
    require(array.shape == shape and array.size, f"{name} has shape {array.shape}, not {shape}")
    require(array.dtype.kind == "i", f"{name} must be signed integers")
    require(low <= array.min() and array.max() <= high, f"{name} must be from {low} to {high}")


def _reals(shape: tuple[int, ...], **arrays: np.ndarray) -> None:
    for name, array in arrays.items():
        require(array.shape == shape and np.isfinite(array).all(), f"{name} must be finite, of shape {shape}")
