"""The reservoir, which learns as it runs, and the host's probe of its neurons."""

from pathlib import Path
from typing import Any

import numpy as np
from lava.magma.core.model.py.type import LavaPyType
from lava.magma.core.process.ports.ports import InPort, OutPort
from lava.magma.core.process.variable import Var

from neurofc.export import ops
from neurofc.export.signals import Signal
from neurofc.hardware_sim.kernels.reservoir import STATE, Stepper, memory_of
from neurofc.hardware_sim.processes import base

PROBED = "membrane", "trace"


class Reservoir(base.OpProcess):
    """Takes spikes on `a_in` [1, width], sends its own on `a_out`, and its membranes and traces on `state_out`.

    `weight` is a variable. With a `folder`, all of its state lives in the files NAME.memory.npy there.
    """

    def __init__(self, op: ops.Reservoir, x: Signal, folder: Path | None = None, **options: Any) -> None:
        super().__init__(op, x, **options)
        self.proc_params["folder"] = folder
        self.a_in, self.a_out = InPort(base.frame(x)), OutPort(base.frame(self.output))
        self.state_out = OutPort((len(PROBED), op.neurons))
        self.weight = Var(op.weight.shape, init=op.weight)


@base.cpu_model_of(Reservoir)
class ReservoirModel(base.OpModel):
    a_in, a_out, state_out = base.DENSE_IN, base.DENSE_OUT, base.DENSE_OUT
    weight = LavaPyType(np.ndarray, np.int16)

    def __init__(self, proc_params: Any) -> None:
        super().__init__(proc_params)
        self.stepper, self.folder = Stepper(self.op), proc_params["folder"]
        self.memory = memory_of(self.op)
        if self.folder:
            self.memory = {name: base.mapped(self.folder / f"{name}.memory.npy") for name in STATE}

    def run_spk(self) -> None:
        x, spikes = self.a_in.recv(), self.silence
        if not self.folder:
            self.memory["weight"] = self.weight
        if self.step_of(self.output) is not None:
            spikes = self.stepper((x != 0).view(np.uint8), self.memory)
        self.a_out.send(spikes)
        self.state_out.send(np.stack([self.memory[name] for name in PROBED]))


class Probe(base.OpProcess):
    """Takes a reservoir's `state_out` on `state_in`, and sends its neurons' values on `a_out` once a window."""

    def __init__(self, op: ops.Probe, spikes: Signal, **options: Any) -> None:
        super().__init__(op, spikes, **options)
        self.state_in, self.a_out = InPort((len(PROBED), spikes.width)), OutPort(base.frame(self.output))


@base.cpu_model_of(Probe)
class ProbeModel(base.OpModel):
    state_in, a_out = base.DENSE_IN, base.DENSE_OUT

    def run_spk(self) -> None:
        values = self.state_in.recv()[PROBED.index(self.op.variable), self.op.neurons]
        self.a_out.send(self.silence if self.step_of(self.output) is None else values[None])
