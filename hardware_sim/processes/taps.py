"""The Processes between nodes: they play a signal in, record what a node sends, and pass it on in another form."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from lava.magma.core.model.py.model import PyLoihiProcessModel
from lava.magma.core.model.py.ports import PyRefPort
from lava.magma.core.model.py.type import LavaPyType
from lava.magma.core.process.ports.ports import InPort, OutPort, RefPort
from lava.magma.core.process.process import AbstractProcess

from neurofc.export.signals import Kind
from neurofc.hardware_sim.events import Event
from neurofc.hardware_sim.lava_backend.slots import Form, Slot
from neurofc.hardware_sim.processes import base


class Tap(AbstractProcess):
    """Fills the .npy file `record` [windows, lanes, steps, width] from `take`, and plays it out in `give`.

    It adds the messages that reach it, by step, to the .npy file `log`.
    """

    def __init__(
        self, record: Path, log: Path | None, take: Slot | None, give: Slot | None, period: int, name: str
    ) -> None:
        super().__init__(record=record, log=log, take=take, give=give, period=period, name=name)
        taken, given = (slot.frame if slot else (1,) for slot in (take, give))
        self.a_in, self.events_in, self.state = InPort(taken), InPort((math.prod(taken),)), RefPort(taken)
        self.a_out, self.events_out = OutPort(given), OutPort((math.prod(given),))


@base.cpu_model_of(Tap)
class TapModel(PyLoihiProcessModel):
    a_in, events_in, a_out, events_out = base.DENSE_IN, base.EVENTS_IN, base.DENSE_OUT, base.EVENTS_OUT
    state = LavaPyType(PyRefPort.VEC_DENSE, np.int32)

    def __init__(self, proc_params: Any) -> None:
        super().__init__(proc_params)
        self.take, self.give, self.period = proc_params["take"], proc_params["give"], proc_params["period"]
        self.record = base.mapped(proc_params["record"])
        self.log_of_counts = base.mapped(proc_params["log"])

    def due(self, slot: Slot) -> tuple[Any, ...] | None:
        return slot.place(self.time_step - 1, self.period, len(self.record))

    def run_spk(self) -> None:
        if self.give:
            index = self.due(self.give)
            values = self.record[index].reshape(self.give.frame) if index else np.zeros(self.give.frame, np.int32)
            if self.give.form is Form.EVENTS:
                base.send_events(self.events_out, values)
            else:
                self.a_out.send(values)
        if self.take and self.take.form is not Form.STATE:
            if self.take.form is Form.EVENTS:
                values, messages = base.receive_events(self.events_in, self.take.frame)
            else:
                values = self.a_in.recv()
                whole = self.take.signal.kind in (Kind.BITS, Kind.STATE)
                messages = values.size if whole else int(np.count_nonzero(values))
            if index := self.due(self.take):
                self.keep(index, values, messages)
            elif self.take.length < self.period and values.any():
                raise RuntimeError(f"it sent outside its active steps, at step {self.time_step}")

    def post_guard(self) -> bool:
        return bool(self.take and self.take.form is Form.STATE and self.due(self.take))

    def run_post_mgmt(self) -> None:
        values = self.state.read()
        self.keep(self.due(self.take), values, values.size)

    def keep(self, index: Any, values: np.ndarray, messages: int) -> None:
        self.record[index] = values.ravel() if self.take.in_turn else values
        if self.log_of_counts is not None:
            self.log_of_counts[Event.MESSAGES, index[2]] += messages
