"""The neurons of stock layers, as Lava's fixed-point models compute them. `a` is a layer's input and `b` its bias."""

from dataclasses import dataclass, fields

import numpy as np

from neurofc.export.errors import require
from neurofc.export.fixed import DECAY_ONE, NEVER_FIRES, STATE_SHIFT
from neurofc.export.signals import Kind

PerNeuron = int | np.ndarray  # Lava's simulator also takes one value for each neuron; a chip may not


@dataclass(frozen=True, eq=False)
class Neuron:
    def __post_init__(self) -> None:
        for name, value in self.parameters.items():
            highest = DECAY_ONE if name.endswith("decay") else 2 * NEVER_FIRES + 1  # SLAYER's read-outs use 18 bits
            require(np.min(value) >= 0 and np.max(value) <= highest, f"{name} must be from 0 to {highest}")

    @property
    def parameters(self) -> dict[str, PerNeuron]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def kind(self) -> Kind:
        return Kind.WIDE


@dataclass(frozen=True, eq=False)
class Cuba(Neuron):
    """Loihi's current-based neuron. Decays truncate towards zero.

    u[t] = u[t-1] * (4096 - current_decay) / 4096 + (a[t] << 6)          24 bits, wraps
    v[t] = v[t-1] * (4096 - voltage_decay) / 4096 + u[t] + (b << 6)      24 bits, saturates
    s[t] = v[t] > threshold << 6, and then v[t] = 0

    With a threshold that v cannot pass it is a read-out: its output is v.
    """

    current_decay: PerNeuron
    voltage_decay: PerNeuron
    threshold: PerNeuron

    @property
    def constants(self) -> tuple[PerNeuron, PerNeuron, PerNeuron]:
        """The shares of current and of voltage that a step keeps, and the threshold in the state's units."""
        return DECAY_ONE - self.current_decay, DECAY_ONE - self.voltage_decay, self.threshold << STATE_SHIFT

    @property
    def kind(self) -> Kind:
        return Kind.STATE if np.min(self.threshold) >= NEVER_FIRES else Kind.SPIKES


@dataclass(frozen=True, eq=False)
class Delta(Neuron):
    """Sends the changes of y[t] = a[t] << 12 that reach the threshold, and keeps the others for later.

    d[t] = y[t] - y[t-1] + r[t-1]
    e[t] = d[t] where |d[t]| >= threshold << 12, else 0
    r[t] = d[t] - e[t]
    out[t] = e[t] >> 6
    """

    threshold: PerNeuron


@dataclass(frozen=True, eq=False)
class SigmaDelta(Neuron):
    """A `Delta` of y[t] = max(0, (sum of a up to t) + (b << 12)). State 24 bits, payloads 16."""

    threshold: PerNeuron


@dataclass(frozen=True, eq=False)
class Sigma(Neuron):
    """out[t] = the sum of a up to t, in 24 bits."""
