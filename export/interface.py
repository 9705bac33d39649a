"""Between SLAYER's arrays, [samples, *shape, steps] in real units, and a chain's integers."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from neurofc.export import ops
from neurofc.export.errors import require
from neurofc.export.fixed import DELTA_SHIFT, STATE_SHIFT
from neurofc.export.signals import Kind, Signal


@dataclass(frozen=True)
class Interface:
    input_shape: tuple[int, ...]
    output_shape: tuple[int, ...]
    input_scale: float = 1  # integers to one real unit
    input_block: tuple[float, float] | None = None  # an Input block's weight and bias, as 8-bit integers
    output_scale: float = 1
    output_shifted: bool = False  # by a step: the last block's `delay_shift`

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Interface":
        tuples: dict[str, Any] = {name: tuple(value) for name, value in fields.items() if isinstance(value, list)}
        return cls(**fields | tuples)

    def encode(self, x: np.ndarray) -> np.ndarray:
        """In the chain's units. Only an Input block rounds; any other fraction stays, to be refused."""
        if self.input_block is None:
            return x if self.input_scale == 1 else x * np.float64(self.input_scale)
        require(np.isfinite(x).all(), "the input must be finite")
        weight, bias = self.input_block
        eight_bit = 2 * np.rint(x * np.float32(self.input_scale / 2)).clip(-128, 127)
        return np.rint(eight_bit * (weight / self.input_scale) + bias)

    def decode(self, y: np.ndarray) -> np.ndarray:
        return np.divide(y, self.output_scale, dtype=np.float32)

    def as_code(self, x: Signal, y: Signal) -> tuple[list[str], list[str]]:
        """`encode` and `decode` with their changes of layout, as lines of a program that has no neurofc."""
        before = [
            f'x = np.load("input.npy").astype(float)  # [samples, {", ".join(map(str, self.input_shape))}, steps]'
        ]
        before += ["x = x.transpose(0, 3, 2, 1, 4)" if x.grid else "x = x.reshape(len(x), -1, x.shape[-1])"]
        if self.input_block:
            weight, bias = self.input_block
            before += [f"x = 2 * np.rint(x * {self.input_scale / 2}).clip(-128, 127)  # the Input block's part"]
            before += [f"x = np.rint(x * {weight / self.input_scale} + {bias})"]
        elif self.input_scale != 1:
            before += [f"x = x * {self.input_scale}"]
        after = ["y = y.transpose(0, 3, 2, 1, 4)"] if y.grid else []
        after += [f"y = y.reshape(len(y), *{self.output_shape}, steps) / {self.output_scale}"]
        if self.output_shifted:
            after += ["y = np.concatenate([0 * y[..., :1], y[..., :-1]], axis=-1)  # the last block's delay_shift"]
        return before, after


def input_scale(first: Any, scale: int) -> int:
    """For a first layer trained at SLAYER's weight `scale`."""
    if isinstance(first, ops.Neurons):
        return scale
    return 1 if isinstance(first.neuron, ops.Cuba) else scale << STATE_SHIFT


def output_scale(neuron: ops.Neuron, scale: int) -> int:
    if isinstance(neuron, ops.Sigma):
        return scale << DELTA_SHIFT
    return 1 if neuron.kind is Kind.SPIKES else scale << STATE_SHIFT


def by_step(x: np.ndarray, signal: Signal) -> np.ndarray:
    """A view of [samples, *shape, steps] as [samples, one lane, steps, ...], with an image's axes in Lava's order."""
    return (x.transpose(0, 4, 3, 2, 1) if signal.grid else np.moveaxis(x, -1, 1))[:, None]


def shape_of(signal: Signal) -> tuple[int, ...]:
    """A signal's shape in SLAYER."""
    return signal.port_shape[::-1]


def input_signal(kind: Kind, shape: tuple[int, ...], steps: int, image: bool) -> Signal:
    """One lane of SLAYER's `shape`. Unless it is kept as an `image`, it is flattened in SLAYER's order."""
    grid = (shape[2], shape[1], shape[0]) if image and len(shape) == 3 else None
    return Signal(kind, 1, steps, math.prod(shape), grid=grid)
