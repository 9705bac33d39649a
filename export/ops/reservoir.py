"""The ops of an online forecaster. A window is one observation, and each goes on from the state that the last left."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from neurofc.export.errors import require
from neurofc.export.fixed import DECAY_ONE, STATE_BITS, WEIGHT_BITS, largest
from neurofc.export.ops.base import Op, Place, expect, expect_integers
from neurofc.export.signals import Kind, Signal

THRESHOLD = 6400
INPUT_GAIN, INHIBITORY_GAIN = 32, 4  # as Loihi's weight exponents: each group of synapses uses all of its 8 bits
REFRACTORY = 2
FULL_WEIGHT = largest(16)
TRACE_ONE = 1 << 12  # a spike
TRACE_KEPT = 62340  # of 65536 a step: a time constant of 20 steps
PAIRING_STEPS = 100  # how long after its spike a synapse still gains
CROWDED_TRACE = 5 * TRACE_ONE  # the mean trace of neurons that fire on a quarter of the steps
FASTEST_RATE = 512  # of 65536


def connections(blocks: np.ndarray) -> np.ndarray:
    """A reservoir's `blocks` as [source, target]."""
    neurons, places = blocks.shape
    return np.hstack([blocks == block for block in range(-(-neurons // places))])[:, :neurons]


class Remembering(Op):
    """Its state outlasts a window, so a graph that holds one runs its windows strictly in order."""


@dataclass(frozen=True, eq=False)
class Reservoir(Remembering):
    """Recurrent LIF neurons, with STDP among the first `excitatory` of them (CLURSNN, Eq. 1 and 4).

    v[t] = sat(rest + ((v[t-1] - rest) * decay >> 12) + 32 x[t] input_weight + r[t-1], 24); 0 for 2 steps after a spike
    s[t] = v[t] >= 6400, and then v[t] = 0
    r[t] = s[t] (w >> 8), times 4 from inhibitory neurons
    y[t] = y'[t] + 4096 s[t], where y'[t] = y[t-1] * 62340 >> 16

    A weight is only used when its source i fires, so that is when it learns, or else 100 steps after i last fired, at
    step u. c[j] sums the spikes of j from u to t - 1, each decayed back to u as a trace is.

    w += (32767 - w) * (c[j] * (y[u, i] * potentiation >> 8) >> 16) >> 16
    w -= w * (y'[t, j] * depression >> 12) >> 16, from the same w, if i fires

    Activity has run away while the mean y' is over 5 * 4096. Potentiation is then 0, and depression the faster rate.

    The neurons lie in blocks of `places`. Synapse k of neuron i goes to place k of block `blocks[i, k]`, or is absent
    if that is -1. A row is then a fifth of the size of a full one, and as easy to add up with vector instructions.
    """

    MOST_NEURONS: ClassVar[int] = 12_000

    place = Place.CUSTOM
    input_weight: np.ndarray  # [input width, neurons], 8 bits
    blocks: np.ndarray  # [neurons, places]
    weight: np.ndarray  # [neurons, places], 16 bits, of which the top 8 are sent
    excitatory: int
    decay: np.ndarray  # the share kept, of 4096
    rest: np.ndarray
    potentiation: int  # of 65536
    depression: int
    membrane: np.ndarray  # v; this and the rest are the state at the start
    trace: np.ndarray  # y
    at_spike: np.ndarray  # y[u]
    arriving: np.ndarray  # r
    history: np.ndarray  # [100, neurons]: s, latest first

    @property
    def neurons(self) -> int:
        return self.decay.size

    @property
    def learns(self) -> bool:
        return bool(self.potentiation or self.depression)

    @cached_property
    def connected(self) -> np.ndarray:
        return connections(self.blocks)

    @property
    def plastic(self) -> np.ndarray:
        """The corner of `connected` that learns."""
        side = self.excitatory * self.learns
        return self.connected[:side, :side]

    @cached_property
    def neuron_bits(self) -> int:
        """Of the fullest neuron's recurrent synapses. Assumed: a byte each to index and weigh, and one to learn in."""
        bytes_each = 2 * self.connected.sum(axis=0)
        bytes_each[: len(self.plastic)] += self.plastic.sum(axis=0)
        return 8 * int(bytes_each.max())

    def has_run_away(self, traces: int) -> bool:
        """By their sum."""
        return traces > CROWDED_TRACE * self.neurons

    def output(self, *inputs: Signal) -> Signal:
        (x,) = expect(inputs, [Kind.SPIKES])
        neurons, state, weight = self.neurons, largest(STATE_BITS), largest(WEIGHT_BITS)
        require(x.lanes == 1 and neurons <= self.MOST_NEURONS, f"takes one lane, and {self.MOST_NEURONS:,} neurons")
        require(isinstance(self.excitatory, int) and 0 <= self.excitatory <= neurons, "has too many excitatory neurons")
        rates = self.potentiation, self.depression
        require(all(isinstance(rate, int) and 0 <= rate <= FASTEST_RATE for rate in rates), "learns too fast")
        expect_integers("input_weight", self.input_weight, (x.width, neurons), -weight, weight)
        ranges = {"decay": (0, DECAY_ONE), "rest": (0, THRESHOLD), "membrane": (-state, state)}
        ranges |= {"arriving": (-state, state), "trace": (0, FULL_WEIGHT), "at_spike": (0, FULL_WEIGHT)}
        for name, (low, high) in ranges.items():
            expect_integers(name, getattr(self, name), (neurons,), low, high)
        expect_integers("history", self.history, (PAIRING_STEPS, neurons), 0, 1)
        shape = neurons, self.blocks.size // max(neurons, 1)
        require(1 <= shape[1] <= neurons <= 127 * shape[1], "needs from 1 to 127 blocks")
        expect_integers("blocks", self.blocks, shape, -1, 126)
        expect_integers("weight", self.weight, shape, -FULL_WEIGHT, FULL_WEIGHT)
        require((self.blocks.max(axis=0) < (neurons - np.arange(shape[1])) / shape[1]).all(), "has too many blocks")
        signs = self.weight[: self.excitatory].min(initial=0) == 0 == self.weight[self.excitatory :].max(initial=0)
        require(signs, "a neuron's weights must have its sign")
        return replace(x, width=neurons)


@dataclass(frozen=True, eq=False)
class Probe(Remembering):
    """The host reads some of a reservoir's neurons after a window's last step: their v or, with `traces`, their y."""

    place = Place.HOST
    neurons: np.ndarray
    traces: bool

    @property
    def variable(self) -> str:
        return "trace" if self.traces else "membrane"

    def output(self, *inputs: Signal) -> Signal:
        (spikes,) = expect(inputs, [Kind.SPIKES])
        expect_integers("neurons", self.neurons, (self.neurons.size,), 0, spikes.width - 1)
        return replace(spikes, kind=Kind.STATE, steps=1, width=self.neurons.size, start=spikes.end - 1)
