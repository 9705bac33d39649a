"""SSCA's dataflow: a mask of bits made once a window, and attention that skips the mask's empty tiles."""

from pathlib import Path
from typing import Any

import numpy as np
from lava.magma.core.decorator import implements
from lava.magma.core.model.sub.model import AbstractSubProcessModel
from lava.magma.core.process.ports.ports import InPort, OutPort
from lava.magma.core.process.variable import Var
from lava.magma.core.sync.protocols.loihi_protocol import LoihiProtocol

from neurofc.export import ops
from neurofc.export.signals import Signal
from neurofc.hardware_sim.events import Event
from neurofc.hardware_sim.kernels.ssca import MaskMaker, attention
from neurofc.hardware_sim.processes import base


class Repeat(base.OpProcess):
    """Holds one step of `a_in` [lanes, width] on `a_out` for the op's steps."""

    def __init__(self, op: ops.Repeat, x: Signal, **options: Any) -> None:
        super().__init__(op, x, **options)
        self.a_in, self.a_out = InPort(base.frame(x)), OutPort(base.frame(x))


@base.cpu_model_of(Repeat)
class RepeatModel(base.OpModel):
    a_in, a_out = base.DENSE_IN, base.DENSE_OUT

    def run_spk(self) -> None:
        x, step = self.a_in.recv(), self.step_of(self.output)
        if step == 0:
            self.held = x
        self.a_out.send(self.silence if step is None else self.held)


class ChannelMask(base.OpProcess):
    """Once a window, turns Z on `a_in` [lanes, width] into mask bytes on `a_out` [lanes, lanes / 8]."""

    def __init__(self, op: ops.ChannelMask, z: Signal, **options: Any) -> None:
        super().__init__(op, z, **options)
        self.a_in, self.a_out = InPort(base.frame(z)), OutPort(base.frame(self.output))


@base.cpu_model_of(ChannelMask)
class ChannelMaskModel(base.OpModel):
    a_in, a_out = base.DENSE_IN, base.DENSE_OUT

    def __init__(self, proc_params: Any) -> None:
        super().__init__(proc_params)
        self.make_mask = MaskMaker(self.op)

    def run_spk(self) -> None:
        z = self.a_in.recv()
        idle = self.step_of(self.output) is None
        self.a_out.send(self.silence if idle else self.make_mask(_one_step(z, np.int16))[0][0, :, 0])


class Attention(base.OpProcess):
    """Keeps the window's `mask_in`, and answers each step of spikes on `qkv_in` [lanes, 3 * width] on `a_out`.

    It counts its tiles in `tiles_skipped` and, by step, in the .npy file `log` if there is one.
    """

    def __init__(self, op: ops.Attention, qkv: Signal, mask: Signal, log: Path | None = None, **options: Any) -> None:
        super().__init__(op, qkv, mask, **options)
        self.proc_params["log"] = log
        self.qkv_in, self.mask_in = InPort(base.frame(qkv)), InPort(base.frame(mask))
        self.a_out = OutPort(base.frame(self.output))
        self.tiles_skipped = Var((1,), init=0)


@base.cpu_model_of(Attention)
class AttentionModel(base.OpModel):
    qkv_in, mask_in, a_out, tiles_skipped = base.DENSE_IN, base.DENSE_IN, base.DENSE_OUT, base.COUNTER

    def __init__(self, proc_params: Any) -> None:
        super().__init__(proc_params)
        self.log_of_counts = base.mapped(proc_params["log"])

    def run_spk(self) -> None:
        qkv, mask, out = self.qkv_in.recv(), self.mask_in.recv(), self.silence
        if self.step_of(self.inputs[1]) == 0:
            self.mask = _one_step(mask, np.uint8)
        if (step := self.step_of(self.output)) is not None:
            attended, _, tiles = attention(self.op, _one_step(qkv, np.uint8), self.mask)
            out = attended[0, :, 0]
            self.tiles_skipped += tiles[1]
            if self.log_of_counts is not None:
                self.log_of_counts[[Event.TILES_COMPUTED, Event.TILES_SKIPPED], step] += tiles
        self.a_out.send(out)


class SSCA(base.OpProcess):
    """`ChannelMask` and `Attention` as one Process: `z_in` and `qkv_in` to `mask_out`, `a_out` and `tiles_skipped`."""

    def __init__(self, mask_op: ops.ChannelMask, op: ops.Attention, z: Signal, qkv: Signal, **options: Any) -> None:
        mask = mask_op.output(z)
        super().__init__(op, qkv, mask, **options)
        self.proc_params["mask"] = mask_op, z
        self.z_in, self.qkv_in = InPort(base.frame(z)), InPort(base.frame(qkv))
        self.mask_out, self.a_out = OutPort(base.frame(mask)), OutPort(base.frame(self.output))
        self.tiles_skipped = Var((1,), init=0)


@implements(proc=SSCA, protocol=LoihiProtocol)
class SSCAModel(AbstractSubProcessModel):
    def __init__(self, proc: SSCA) -> None:
        params = proc.proc_params
        self.mask = ChannelMask(*params["mask"], period=params["period"])
        self.attention = Attention(params["op"], *params["inputs"], period=params["period"])
        proc.z_in.connect(self.mask.a_in)
        proc.qkv_in.connect(self.attention.qkv_in)
        self.mask.a_out.connect(self.attention.mask_in)
        self.mask.a_out.connect(proc.mask_out)
        self.attention.a_out.connect(proc.a_out)
        proc.tiles_skipped.alias(self.attention.tiles_skipped)


def _one_step(frame: np.ndarray, dtype: type) -> np.ndarray:
    """[lanes, width] as the kernels' [windows, lanes, steps, width]."""
    return frame.astype(dtype).reshape(1, len(frame), 1, -1)
