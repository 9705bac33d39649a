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
    gap: int = 0  # steps between two lanes in turn

    @property
    def in_turn(self) -> bool:
        return self.form in (Form.IN_TURN, Form.STATE)

    @property
    def turn(self) -> int:
        return self.signal.steps + self.gap

    @property
    def length(self) -> int:
        return self.turn * self.signal.lanes if self.in_turn else self.signal.steps

    @property
    def end(self) -> int:
        return self.signal.start + self.length

    @property
    def frame(self) -> tuple[int, ...]:
        return self.signal.port_shape if self.in_turn else (self.signal.lanes, self.signal.width)

    def place(self, time: int, period: int, windows: int) -> tuple[int, int | slice, int] | None:
        """The index into [windows, lanes, steps, width] that is due at this step of a run, if any."""
        window, elapsed = divmod(time - self.signal.start, period)
        lane, step = divmod(elapsed, self.turn) if self.in_turn else (slice(None), elapsed)
        return (
            (window, lane, step)
            if 0 <= window < windows and elapsed < self.length and step < self.signal.steps
            else None
        )
