"""What passes between two nodes."""

from dataclasses import dataclass
from enum import StrEnum


class Kind(StrEnum):
    REAL = "real"  # floats, before input quantisation or after output scaling
    GRADED = "graded"  # 16-bit payloads; a zero is not sent
    WIDE = "wide"  # the same from stock nodes, which Lava lets grow to 32 bits
    SPIKES = "spikes"  # zeros and ones
    BITS = "bits"  # a bit for each lane, eight to a byte, lowest first
    STATE = "state"  # neuron state that the host reads


@dataclass(frozen=True)
class Signal:
    """A node's output over one window. Its values are arrays of [windows, lanes, steps, width].

    Lanes are a forecaster's channels: they share a node's weights and have their own neurons.
    """

    kind: Kind
    lanes: int
    steps: int
    width: int
    start: int = 0  # the step of the window at which its first value is sent
    grid: tuple[int, int, int] | None = None  # for an image, `width` as Lava's (x, y, channels)

    @property
    def end(self) -> int:
        return self.start + self.steps

    @property
    def port_shape(self) -> tuple[int, ...]:
        """One lane's step, as a stock Lava port holds it."""
        return self.grid or (self.width,)

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.lanes, self.steps, self.width
