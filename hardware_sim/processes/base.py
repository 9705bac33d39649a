"""What our Processes and their CPU models share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from lava.magma.core.decorator import implements, requires, tag
from lava.magma.core.model.py.model import PyLoihiProcessModel
from lava.magma.core.model.py.ports import PyInPort, PyOutPort
from lava.magma.core.model.py.type import LavaPyType
from lava.magma.core.process.process import AbstractProcess
from lava.magma.core.resources import CPU
from lava.magma.core.sync.protocols.loihi_protocol import LoihiProtocol

from neurofc.export.errors import require
from neurofc.export.ops import Op
from neurofc.export.signals import Signal

DENSE_IN, DENSE_OUT = LavaPyType(PyInPort.VEC_DENSE, np.int32), LavaPyType(PyOutPort.VEC_DENSE, np.int32)
# An event port carries (payloads, indices), the indices counting through [lanes, width].
EVENTS_IN, EVENTS_OUT = LavaPyType(PyInPort.VEC_SPARSE, np.int32), LavaPyType(PyOutPort.VEC_SPARSE, np.int32)
COUNTER = LavaPyType(np.ndarray, np.int64)


def frame(signal: Signal) -> tuple[int, int]:
    """The shape of one step of a signal."""
    return signal.lanes, signal.width


def flat(signal: Signal) -> tuple[int]:
    return (signal.lanes * signal.width,)


def send_events(port: Any, values: np.ndarray) -> int:
    fired = np.flatnonzero(values)
    port.send(values.ravel()[fired], fired)
    return len(fired)


def receive_events(port: Any, shape: tuple[int, ...]) -> tuple[np.ndarray, int]:
    """The values, and the number of events that brought them."""
    payloads, indices = port.recv()
    values = np.zeros(shape, np.int32)
    values.ravel()[indices] = payloads
    return values, len(indices)


def mapped(path: Path | None) -> Any:
    """A .npy file, to write into: far faster than a Var, which Lava reads a value at a time."""
    return None if path is None else np.asarray(np.load(path, mmap_mode="r+"))


def cpu_model_of(process: type) -> Callable[[type], type]:
    return lambda model: implements(proc=process, protocol=LoihiProtocol)(requires(CPU)(tag("fixed_pt")(model)))


class OpProcess(AbstractProcess):
    """Runs an op on a new window every `period` steps; by default, as soon as its last input has ended."""

    def __init__(self, op: Op, *inputs: Signal, period: int | None = None, name: str | None = None) -> None:
        output = op.output(*inputs)
        busy = max(output.steps, max(x.end for x in inputs) - min(x.start for x in inputs))
        require(period is None or period >= busy, f"the period must be at least {busy} steps")
        super().__init__(op=op, inputs=inputs, output=output, period=period or busy, name=name)
        self.output = output


class OpModel(PyLoihiProcessModel):
    def __init__(self, proc_params: Any) -> None:
        super().__init__(proc_params)
        self.op, self.inputs, self.output = proc_params["op"], proc_params["inputs"], proc_params["output"]
        self.period = proc_params["period"]
        self.silence = np.zeros(frame(self.output), np.int32)

    def step_of(self, signal: Signal) -> int | None:
        """Which of the signal's steps this is, if any."""
        elapsed = self.time_step - 1 - signal.start
        return elapsed % self.period if elapsed >= 0 and elapsed % self.period < signal.steps else None
