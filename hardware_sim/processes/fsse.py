"""FSSE's dataflow: neurons that step once an observation and send events, and the projection that sums them."""

from typing import Any

import numpy as np
from lava.magma.core.process.ports.ports import InPort, OutPort
from lava.magma.core.process.variable import Var

from neurofc.export import ops
from neurofc.export.signals import Signal
from neurofc.hardware_sim.kernels.fsse import Projector, gated_lif
from neurofc.hardware_sim.processes import base


class FSSE(base.OpProcess):
    """Takes one observation a step on `a_in` [lanes, 1], and sends only the branches that fire on `events_out`.

    An event's payload is its membrane value, and its index is lane * branches + branch. `events_sent` counts them.
    """

    def __init__(self, op: ops.GatedLif, x: Signal, **options: Any) -> None:
        super().__init__(op, x, **options)
        self.a_in = InPort(base.frame(x))
        self.events_out = OutPort(base.flat(self.output))
        self.events_sent = Var((1,), init=0)


@base.cpu_model_of(FSSE)
class FSSEModel(base.OpModel):
    a_in, events_out, events_sent = base.DENSE_IN, base.EVENTS_OUT, base.COUNTER

    def run_spk(self) -> None:
        observation, step = self.a_in.recv(), self.step_of(self.output)
        if step == 0:
            self.membrane = np.zeros((self.output.width, self.output.lanes), np.int32)
        events = self.silence if step is None else gated_lif(self.op, observation, self.membrane)[0]
        self.events_sent += base.send_events(self.events_out, events)


class Projection(base.OpProcess):
    """Sums `a_in` [lanes, width] and, if the op has event weights, `events_in`. Sends the result once on `a_out`."""

    def __init__(self, op: ops.Projection, *inputs: Signal, **options: Any) -> None:
        super().__init__(op, *inputs, **options)
        self.a_in = InPort(base.frame(inputs[0]))
        self.events_in = InPort(base.flat(inputs[-1]))
        self.a_out = OutPort(base.frame(self.output))


@base.cpu_model_of(Projection)
class ProjectionModel(base.OpModel):
    a_in, events_in, a_out = base.DENSE_IN, base.EVENTS_IN, base.DENSE_OUT

    def __init__(self, proc_params: Any) -> None:
        super().__init__(proc_params)
        self.projector = Projector(self.op, self.inputs)
        self.total = np.zeros(base.frame(self.output), np.int64)

    def run_spk(self) -> None:
        out = self.silence
        if self.step_of(self.output) == 0:
            out, self.total = self.projector.finish(self.total)[0], np.zeros_like(self.total)
        self.a_out.send(out)
        for which, signal in enumerate(self.inputs):
            x = base.receive_events(self.events_in, base.frame(signal))[0] if which else self.a_in.recv()
            if (step := self.step_of(signal)) is not None:
                self.total += self.projector.term(which, x.astype(np.int16)[:, None], step)
