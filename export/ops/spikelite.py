"""The ops that FSSE and SSCA need and netx cannot express."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from neurofc.export.errors import require
from neurofc.export.fixed import DECAY_ONE, GAIN_BITS, PAYLOAD_BITS, STATE_BITS, largest
from neurofc.export.ops.base import MESSAGES, STORED_WEIGHTS, Op, Place, expect, expect_integers
from neurofc.export.signals import Kind, Signal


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
        (x,) = expect(inputs, [Kind.GRADED])
        require(x.width == 1 and self.decay.ndim == 2, "needs one value a step, and a decay by lane and branch")
        shape = (x.lanes, self.decay.shape[1])
        expect_integers("decay", self.decay, shape, 0, DECAY_ONE)
        expect_integers("threshold", self.threshold, shape, 1, largest(PAYLOAD_BITS))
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
    gain: np.ndarray  # [width] or [lanes, width], 16 bits
    shift: int
    event_weight: np.ndarray | None = None

    @property
    def weights(self) -> list[np.ndarray]:
        return [self.weight] if self.event_weight is None else [self.weight, self.event_weight]

    def output(self, *inputs: Signal) -> Signal:
        expect(inputs, *[MESSAGES] * len(self.weights))
        width = self.bias.size
        for x, weight in zip(inputs, self.weights, strict=True):
            expect_integers(
                "weight", weight, (1 if weight.shape[:1] == (1,) else x.steps, x.width, width), *STORED_WEIGHTS
            )
        expect_integers("bias", self.bias, (width,), -largest(STATE_BITS), largest(STATE_BITS))
        gains = (inputs[0].lanes, width) if np.ndim(self.gain) == 2 else (width,)
        expect_integers("gain", self.gain, gains, -largest(GAIN_BITS), largest(GAIN_BITS))
        require(0 <= self.shift <= 40, "shift must be from 0 to 40")
        return Signal(Kind.GRADED, inputs[0].lanes, 1, width, start=max(x.end for x in inputs))


@dataclass(frozen=True, eq=False)
class Repeat(Op):
    """Sends its one step of input again on each of `steps` steps."""

    place = Place.CUSTOM
    steps: int

    def output(self, *inputs: Signal) -> Signal:
        (x,) = expect(inputs, [Kind.GRADED])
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
    mixes_lanes = True
    fourier: np.ndarray  # [width, 2 * frequencies]: cosines, then sines; 8 bits
    fourier_shift: int
    weight: np.ndarray  # [frequencies, rank], 8 bits
    shift: int
    epsilon: int
    gamma: int
    eta: int

    def output(self, *inputs: Signal) -> Signal:
        (z,) = expect(inputs, [Kind.GRADED])
        require(z.steps == 1 and self.weight.ndim == 2, "needs one step of input and a weight matrix")
        expect_integers("fourier", self.fourier, (z.width, 2 * len(self.weight)), *STORED_WEIGHTS)
        expect_integers("weight", self.weight, self.weight.shape, *STORED_WEIGHTS)
        require(0 <= self.fourier_shift <= 40 and 0 <= self.shift <= 40, "shifts must be from 0 to 40")
        require(1 <= self.epsilon < 1 << 32, "epsilon must be from 1 to 2^32")
        require(0 <= self.gamma <= 1 << 20 and 0 <= self.eta <= 1 << 20, "gamma and eta must be from 0 to 2^20")
        return replace(z, kind=Kind.BITS, width=-(-z.lanes // 8))


@dataclass(frozen=True, eq=False)
class Attention(Op):
    """Masked spiking attention between lanes (SpikeLite, Eq. 16), from spikes [q, k, v] and a mask.

    out[i] = sat(gain * sum over kept j of (q[i] . k[j]) v[j], 16), for each head and step

    Scores are formed a `tile` by `tile` block of lanes at a time; a block with no kept pair is skipped. The lanes fill
    the tiles in `order`, which changes the work and never the output.
    """

    WIDEST_HEAD: ClassVar[int] = 64  # a head's spikes fit one machine word

    place = Place.CUSTOM
    mixes_lanes = True
    heads: int
    gain: int
    tile: int
    order: np.ndarray | None = None

    def lane_order(self, lanes: int) -> np.ndarray:
        return np.arange(lanes) if self.order is None else self.order.astype(np.int64)

    def tile_of(self, lanes: int) -> np.ndarray:
        """Each lane's row of tiles, which is also its column."""
        return np.argsort(self.lane_order(lanes)) // self.tile

    def output(self, *inputs: Signal) -> Signal:
        qkv, mask = expect(inputs, [Kind.SPIKES], [Kind.BITS])
        require(self.heads >= 1 and qkv.width % (3 * self.heads) == 0, "needs q, k and v that the heads divide")
        require(qkv.width <= 3 * self.heads * self.WIDEST_HEAD, f"a head may be at most {self.WIDEST_HEAD} wide")
        require(self.tile >= 1 and 1 <= self.gain <= largest(GAIN_BITS), "tile and gain must be positive")
        whole = self.order is None or np.array_equal(np.sort(np.atleast_1d(self.order)), np.arange(qkv.lanes))
        require(whole, "order must hold each lane once")
        require(mask.start <= qkv.start, "needs its mask no later than its first spikes")
        return replace(qkv, kind=Kind.GRADED, width=qkv.width // 3)
