"""Arrays for a chain of stock layers: in memory, or in .npy files of any size."""

import mmap
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from neurofc.export.errors import InputError, require
from neurofc.export.files import PathLike, atomic, existing
from neurofc.export.graph import Graph
from neurofc.export.interface import Interface, by_step, input_signal, shape_of
from neurofc.export.ops import Conv
from neurofc.export.signals import Kind, Signal
from neurofc.hardware_sim.batch import Batch, Encode

Array = Any  # an array, a tensor, or the path of a .npy file

_SCAN_VALUES = 1 << 22


def open_array(source: Array) -> np.ndarray:
    if isinstance(source, str | os.PathLike):
        try:
            source = np.lib.format.open_memmap(existing(source), "r")
        except InputError:
            raise
        except Exception as error:  # NumPy parses the header as Python
            raise InputError(f"{source} is not a whole .npy file of numbers, which is what this net takes") from error
    x = np.asanyarray(source.detach().cpu() if hasattr(source, "detach") else source)
    require(x.dtype.kind in "biuf" and x.size and x.ndim, "the input must be an array of real numbers, and not empty")
    return x


def release(x: np.ndarray) -> None:
    """Let go of the pages of a mapped file that have been used, so that memory does not grow with the file."""
    if (mapping := getattr(x, "_mmap", None)) and getattr(x, "mode", "c") != "c" and hasattr(mmap, "MADV_DONTNEED"):
        mapping.madvise(mmap.MADV_DONTNEED)


def is_binary(x: np.ndarray) -> bool:
    values = x.ravel(order="K")
    for start in range(0, len(values), _SCAN_VALUES):
        part = values[start : start + _SCAN_VALUES]
        if not ((part == 0) | (part == 1)).all():
            return False
        release(x)
    return True


@dataclass(frozen=True)
class Samples:
    """An input, the chain's graph for its number of steps, and the form in which to give the output back."""

    graph: Graph
    x: np.ndarray  # [samples, one lane, steps, ...]
    interface: Interface | None  # None for one sample in Lava's layout and integers

    @classmethod
    def open(
        cls, source: Array, graph: Graph, interface: Interface, foreign: bool, first: int | None, steps: int | None
    ) -> "Samples":
        """`steps` holds an input of one step for that many."""
        require(all(count is None or count >= 1 for count in (first, steps)), "windows and steps must be at least 1")
        x, signal = open_array(source), graph.input
        if foreign and isinstance(graph.nodes[0].op, Conv):
            signal = _image_of(x, graph)
            interface = replace(interface, input_shape=shape_of(signal))
        if steps and x.shape[1:] == interface.input_shape:  # samples with no axis for steps
            x = x[..., None]
        port = signal.port_shape
        as_in_lava = foreign and port in (x.shape, x.shape[:-1])
        if as_in_lava:
            view = np.moveaxis(x.reshape(*port, -1), -1, 0)[None, None]
        else:
            shape, middle = interface.input_shape, x.shape[1:-1]
            expected = (
                f"[samples, {_axes(shape)}, steps]" + f" as in SLAYER, or [{_axes(port)}, steps] as in Lava" * foreign
            )
            fits = x.ndim >= 3 and [n for n in middle if n > 1] == [n for n in shape if n > 1]
            require(fits, f"the input must be {expected}, not [{_axes(x.shape)}]")
            view = by_step(x.reshape(len(x), *shape, x.shape[-1]), signal)[:first]
        if steps:
            require(view.shape[2] in (1, steps), f"steps holds an input of one step, and this one has {view.shape[2]}")
            view = np.broadcast_to(view, (*view.shape[:2], steps, *view.shape[3:]), subok=True)
        # A foreign file does not say whether its input is spikes or payloads.
        spikes = (
            foreign and interface.input_block is None and (as_in_lava or interface.input_scale == 1) and is_binary(x)
        )
        signal = replace(signal, steps=view.shape[2], kind=Kind.SPIKES if spikes else signal.kind)
        return cls(Graph(signal, graph.nodes), view, None if as_in_lava else interface)

    @property
    def encode(self) -> Encode | None:
        return self.interface.encode if self.interface else None

    @property
    def _last(self) -> Signal:
        return self.graph.signals[self.graph.output]

    @contextmanager
    def output(self, path: PathLike | None = None) -> Iterator[np.ndarray]:
        """Zeros in the output's shape, in memory or as a .npy file, for `store` to fill."""
        steps, dtype = self._last.steps, np.float32 if self.interface else np.int32
        shape = (
            (len(self.x), *self.interface.output_shape, steps) if self.interface else (*self._last.port_shape, steps)
        )
        if path is None:
            yield np.zeros(shape, dtype)
            return
        require(Path(path).suffix == ".npy", f"cannot write {path}: this net's output is a .npy file")
        with atomic(path) as scratch:
            out = np.lib.format.open_memmap(scratch, "w+", dtype, shape)
            yield out
            out.flush()

    def store(self, out: np.ndarray, batch: Batch) -> None:
        values, shift = batch.values[self.graph.output], 0
        if self.interface:
            view = by_step(out.reshape(len(out), *shape_of(self._last), -1), self._last)
            values, shift = self.interface.decode(values), int(self.interface.output_shifted)
        else:
            view = np.moveaxis(out, -1, 0)[None, None]
        target = view[batch.windows, :, batch.steps.start + shift : batch.steps.stop + shift]
        target[...] = values[:, :, : target.shape[2]].reshape(target.shape)
        release(out)


def _image_of(x: np.ndarray, graph: Graph) -> Signal:
    """With a stride, images of several sizes give a convolution's output, and a file need not say which it takes."""
    first = graph.nodes[0]
    for shape in (x.shape[1:4], x.shape[2::-1]):  # as in SLAYER, then as in Lava
        with suppress(InputError):
            signal = input_signal(graph.input.kind, shape, 1, image=True)
            if first.op.output(signal).grid == graph.signals[first.name].grid:
                return signal
    return graph.input


def _axes(shape: tuple[int, ...]) -> str:
    return ", ".join(map(str, shape))
