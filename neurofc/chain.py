"""A chain of stock layers that works on arrays: a user's own SLAYER network, or a netx file from elsewhere."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from neurofc import running
from neurofc.data.samples import Array, Samples, release
from neurofc.export import foreign, netfile, netx, timing
from neurofc.export.chips import find_chip
from neurofc.export.errors import require
from neurofc.export.files import PathLike
from neurofc.export.foreign import Origin
from neurofc.export.graph import Graph
from neurofc.export.interface import Interface
from neurofc.hardware_sim.batch import Batch
from neurofc.report import Report, describe_graph, energy_report
from neurofc.verification import VERIFY_WINDOWS, Verification, check_on_lava


@dataclass(frozen=True, eq=False, repr=False)
class Chain:
    """Input is [samples, *shape, steps] in SLAYER's units, with any number of steps. Every sample starts from rest.

    A file from elsewhere also takes one sample as Lava would, [*port shape, steps] in integers, and answers in kind.
    In each method `windows` takes the first so many samples, and `steps` holds an input of one step for that many.
    """

    graph: Graph
    interface: Interface
    target: str = "loihi2"
    calibration: dict[str, Any] | None = None  # what export measured on the example
    origin: Origin | None = None  # of a file from elsewhere

    def __repr__(self) -> str:
        return f"<Chain for {self.target}: {', '.join(node.name for node in self.graph.nodes)}>"

    @classmethod
    def from_netx(cls, path: PathLike, layers: int | None = None, aligned: bool = False) -> "Chain":
        graph, interface, origin = foreign.read(Path(path), layers, aligned)
        return cls(graph, interface, origin=origin)

    @classmethod
    def from_info(cls, graph: Graph, info: dict[str, Any]) -> "Chain":
        return cls(graph, Interface.from_dict(info["interface"]), info["target"], info["calibration"])

    @property
    def notes(self) -> list[str]:
        return [
            f"{node.name} has no neuron, so Lava sums its input over the steps, where SLAYER's Affine does not"
            for node in self.graph.nodes
            if getattr(node.op, "neuron", None) is netx.NO_NEURON
        ]

    def save(self, path: PathLike) -> None:
        require(not self.origin, "neurofc did not export this net: copy its file instead")
        info = {"interface": asdict(self.interface), "target": self.target, "calibration": self.calibration}
        netfile.write(path, self.graph, info | {"netx": timing.netx_options(self.graph)})

    def describe(self, path: PathLike = "model.net") -> dict[str, Any]:
        about = {
            "model": "netx" if self.origin else "slayer",
            "calibration": self.calibration,
            **asdict(self.interface),
        }
        return (
            about
            | describe_graph(self.graph, find_chip(self.target))
            | {"notes": self.notes, "stock_lava": self.stock_program(path)}
        )

    def stock_program(self, path: PathLike) -> str:
        """A program for stock Lava that runs this net's file from input.npy to output.npy, as `simulate` does."""
        before, after = self.interface.as_code(self.graph.input, self.graph.signals[self.graph.output])
        layers = int(self.origin.groups[self.graph.output].removeprefix("layer/")) + 1 if self.origin else None
        return timing.stock_program(self.graph, str(path), before, after, layers)

    def simulate(self, x: Array, backend: str = "engine", *, steps: int | None = None) -> Any:
        """The network's output: a tensor for a tensor, else an array.

        For a net that neurofc exported it is the module's own, so input that overflows a register is refused.
        """
        samples = self._samples(x, None, steps)
        with samples.output() as out:
            run = self._run(samples, backend, False, out)
        if not self.origin:  # only the engine sees overflow
            beyond = (run if backend == "engine" else self._run(samples, "engine", False)).tally.overflows()
            where = ", ".join(f"{count:,} values in {name}" for name, count in beyond.items())
            require(not beyond, f"this input overflows the chip's registers ({where}): shorten it, or scale it down")
        return x.new_tensor(out, dtype=x.float().dtype) if hasattr(x, "new_tensor") else out

    def run(
        self,
        data: Array,
        backend: str = "engine",
        *,
        windows: int | None = None,
        steps: int | None = None,
        output: PathLike | None = None,
        progress: bool = False,
    ) -> running.Run:
        """Run and count. `output` names a .npy file for what `simulate` would give."""
        samples = self._samples(data, windows, steps)
        if output is None:
            return self._run(samples, backend, progress)
        with samples.output(output) as out:
            return self._run(samples, backend, progress, out)

    def verify(
        self, data: Array, *, windows: int | None = None, steps: int | None = None, progress: bool = False
    ) -> Verification:
        """Compare the engine with Lava on consecutive samples."""
        samples = self._samples(data, VERIFY_WINDOWS if windows is None else windows, steps)
        return check_on_lava(samples.graph, samples.x, progress, samples.encode, self.origin)

    def report(self, data: Array, *, steps: int | None = None, progress: bool = False) -> Report:
        """Energy from the events of every sample."""
        samples = self._samples(data, None, steps)
        energy = energy_report(samples.graph, find_chip(self.target), self._run(samples, "engine", progress))
        name = str(data) if isinstance(data, str | Path) else "the data"
        return Report({"model": "netx chain", "data": name, "steps": samples.graph.input.steps, **energy})

    def _samples(self, data: Array, first: int | None, steps: int | None) -> Samples:
        return Samples.open(data, self.graph, self.interface, bool(self.origin), first, steps)

    def _run(self, samples: Samples, backend: str, progress: bool, out: np.ndarray | None = None) -> running.Run:
        def take(batch: Batch) -> None:
            if out is not None:
                samples.store(out, batch)
            release(samples.x)

        return running.execute(samples.graph, samples.x, backend, progress, take, samples.encode, self.origin)
