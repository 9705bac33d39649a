"""A chain of stock layers that works on arrays: a user's own SLAYER network, or a netx file from elsewhere."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from neurofc import running
from neurofc.export import foreign, netfile, netx, timing
from neurofc.export.chips import Chip
from neurofc.export.errors import require
from neurofc.export.files import PathLike, digest
from neurofc.export.foreign import Origin
from neurofc.export.graph import Graph
from neurofc.export.interface import Interface
from neurofc.export.target import Target
from neurofc.hardware_sim.batch import Batch
from neurofc.report.documents import Report
from neurofc.report.fit import describe_graph
from neurofc.report.profile import Profile
from neurofc.samples import Array, Samples, open_array, release
from neurofc.verification import VERIFY_WINDOWS, Verification, check_on_lava


@dataclass(frozen=True, eq=False, repr=False)
class Chain:
    """Input is [samples, *shape, steps] in SLAYER's units, with any number of steps. Every sample starts from rest.

    A file from elsewhere also takes one sample as Lava would, [*port shape, steps] in integers, and answers in kind.
    In each method `windows` takes the first so many samples, and `steps` holds an input of one step for that many.
    """

    graph: Graph
    interface: Interface
    target: Target
    calibration: dict[str, Any] | None = None  # what export measured on the example
    origin: Origin | None = None  # of a file from elsewhere
    name: str | None = None  # of the file that it was read from

    def __repr__(self) -> str:
        return f"<Chain for {self.target.chip.name}: {', '.join(node.name for node in self.graph.nodes)}>"

    @classmethod
    def from_netx(cls, path: PathLike, layers: int | None = None, aligned: bool = False) -> "Chain":
        graph, interface, origin = foreign.read(Path(path), layers, aligned)
        return cls(graph, interface, Target(Chip.of("loihi2")), origin=origin, name=str(path))

    @classmethod
    def from_info(cls, graph: Graph, info: dict[str, Any], name: str) -> "Chain":
        return cls(
            graph, Interface.from_dict(info["interface"]), Target.from_info(info), info["calibration"], name=name
        )

    @property
    def notes(self) -> list[str]:
        return [
            f"{node.name} has no neuron, so Lava sums its input over the steps, where SLAYER's Affine does not"
            for node in self.graph.nodes
            if getattr(node.op, "neuron", None) is netx.NO_NEURON
        ]

    def save(self, path: PathLike) -> None:
        require(not self.origin, "neurofc did not export this net: copy its file instead")
        info = {"interface": asdict(self.interface), **self.target.to_info(), "calibration": self.calibration}
        netfile.write(path, self.graph, info | {"netx": timing.netx_options(self.graph)})

    def describe(self, path: PathLike = "model.net") -> dict[str, Any]:
        about = {
            "model": "netx" if self.origin else "slayer",
            "calibration": self.calibration,
            **asdict(self.interface),
        }
        return (
            about
            | describe_graph(self.graph, self.target, self.calibration)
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

    def report(
        self,
        data: Array,
        *,
        steps: int | None = None,
        target: Chip | PathLike | None = None,
        max_cores: int | None = None,
        max_chips: int | None = None,
        progress: bool = False,
    ) -> Report:
        """Fit, energy and latency from the events of every sample, on the export's target unless another is given."""
        samples = self._samples(data, None, steps)
        profile = Profile(samples.graph, self.target.but(target, max_cores, max_chips), len(samples.x))
        run = self._run(samples, "engine", progress, watch=profile.add)
        name, length = str(data) if isinstance(data, str | Path) else "the data", samples.graph.input.steps
        about = {"net": self.name or "the chain", "data": name, "model": "netx chain", "steps": length}
        task = f"{name if isinstance(data, str | Path) else digest({name: open_array(data)})}, {length} steps"
        return Report.of(about | {"task": task} | profile.result(run))

    def _samples(self, data: Array, first: int | None, steps: int | None) -> Samples:
        return Samples.open(data, self.graph, self.interface, bool(self.origin), first, steps)

    def _run(
        self,
        samples: Samples,
        backend: str,
        progress: bool,
        out: np.ndarray | None = None,
        watch: Callable[[Batch], None] | None = None,
    ) -> running.Run:
        def take(batch: Batch) -> None:
            if out is not None:
                samples.store(out, batch)
            if watch:
                watch(batch)
            release(samples.x)

        return running.execute(samples.graph, samples.x, backend, progress, take, samples.encode, self.origin)
