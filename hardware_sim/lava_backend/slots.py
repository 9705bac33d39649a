"""When, and in what form, a signal crosses a Lava port.

Our Processes take all lanes at once. A stock layer has one set of neurons, so lanes pass through it in turn, with a
reset between them. Either way the number of Processes does not grow with the lanes.
"""

from enum import Enum, auto
from typing import NamedTuple

from neurofc.export.signals import Signal


class Form(Enum):
    WIDE = auto()  # [lanes, width] each step
    EVENTS = auto()  # the same, less its zeros
    IN_TURN = auto()  # [width] each step: all of one lane's steps, then the next lane's
    STATE = auto()  # in turn, in a neuron's variable


class Slot(NamedTuple):
    signal: Signal  # its start is in Lava's steps
    form: Form

    @property
    def in_turn(self) -> bool:
        return self.form in (Form.IN_TURN, Form.STATE)

    @property
    def end(self) -> int:
        return self.signal.start + self.signal.steps * (self.signal.lanes if self.in_turn else 1)

    @property
    def frame(self) -> tuple[int, ...]:
        return (self.signal.width,) if self.in_turn else (self.signal.lanes, self.signal.width)

    def place(self, step: int) -> tuple[int | slice, int] | None:
        """The index into [lanes, steps, width] that is due at this step of a window, if any."""
        if not self.signal.start <= step < self.end:
            return None
        elapsed = step - self.signal.start
        return divmod(elapsed, self.signal.steps) if self.in_turn else (slice(None), elapsed)
