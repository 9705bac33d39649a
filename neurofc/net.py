"""A deployed forecaster: an integer graph, and what it takes to use it on a series. Imports torch only on demand."""

from contextlib import nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from neurofc import running
from neurofc.baselines import score_baselines
from neurofc.card import Card
from neurofc.data.read import Data, read
from neurofc.data.series import Series
from neurofc.data.task import Windows
from neurofc.export import lava_compat, netfile
from neurofc.export.chips import find_chip
from neurofc.export.errors import InputError, require
from neurofc.export.files import PathLike
from neurofc.export.graph import Graph
from neurofc.export.rules import violations
from neurofc.export.size import estimate_cores
from neurofc.hardware_sim.verify import compare
from neurofc.metrics import Metrics
from neurofc.progress import progress_bar
from neurofc.report import Report, make_report
from neurofc.verification import Verification

if TYPE_CHECKING:
    from neurofc.checkpoint import Checkpoint

VERIFY_WINDOWS = 8
VERIFY_LANES = 256  # channels pass through Lava in turn, so many of them get fewer windows, down to two


@dataclass(frozen=True, eq=False, repr=False)
class Net:
    graph: Graph
    card: Card
    target: str
    calibration: dict[str, Any]  # each node's error and headroom on validation windows

    def __repr__(self) -> str:
        return f"<Net {self.card.model} for {self.target}: {', '.join(node.name for node in self.graph.nodes)}>"

    def save(self, path: PathLike) -> None:
        info = {"card": self.card.to_dict(), "target": self.target, "calibration": self.calibration}
        netfile.write(path, self.graph, info)

    @classmethod
    def load(cls, path: PathLike) -> "Net":
        graph, info = netfile.read(path)
        try:
            return cls(graph, Card.from_dict(info["card"]), info["target"], info["calibration"])
        except (KeyError, TypeError) as error:
            raise InputError(f"{path} holds a graph, but no forecaster") from error

    def describe(self) -> dict[str, Any]:
        chip = find_chip(self.target)
        return self.card.describe() | {
            "target": self.target,
            "fits": not violations(self.graph, chip),
            "cores": estimate_cores(self.graph, chip),
            "period": self.graph.period,
            "calibration": self.calibration,
        }

    def run(
        self,
        data: Data,
        backend: str = "engine",
        *,
        windows: int | None = None,
        output: PathLike | None = None,
        progress: bool = False,
    ) -> running.Run:
        """Forecast the test split, or its first `windows`. `output` names a CSV file for the forecasts."""
        series = read(data)
        test = self._test(series, windows)
        with running.csv_sink(output, self.card.task, series) if output else nullcontext() as sink:
            return running.run(self.graph, test, backend, progress, sink)

    def verify(
        self,
        data: Data,
        *,
        windows: int | None = None,
        checkpoint: "Checkpoint | PathLike | None" = None,
        progress: bool = False,
    ) -> Verification:
        """Compare the engine with Lava on consecutive test windows, and float with integer on all of them."""
        series = read(data)
        usual = min(max(VERIFY_LANES // self.graph.input.lanes, 2), VERIFY_WINDOWS)
        checked = self._test(series, usual if windows is None else windows)
        lava_compat.require_lava()
        exact, errors = self._float_accuracy(series, checkpoint)
        integer = self.run(series)
        with progress_bar("running on lava", 1, progress) as advance:
            nodes = compare(self.graph, checked.past[..., None], advance)
        accuracy = {"windows": integer.windows, "float": exact, "integer": integer.metrics}
        return Verification(len(checked), nodes, accuracy, errors)

    def report(
        self, data: Data, *, checkpoint: "Checkpoint | PathLike | None" = None, progress: bool = False
    ) -> Report:
        """Accuracy beside the baselines, and energy from the events of the whole test split."""
        series, task = read(data), self.card.task
        exact, _ = self._float_accuracy(series, checkpoint)
        run = self.run(series, progress=progress)
        same = task.trained_on(series)
        baselines = self.card.baselines if same else score_baselines(task, series, self._test(series))
        return make_report(self.graph, self.card, find_chip(self.target), series.name, run, exact, baselines)

    def _test(self, series: Series, first: int | None = None) -> Windows:
        require(first is None or first >= 1, "windows must be at least 1")
        return self.card.task.windows(series, "test")[:first]

    def _float_accuracy(
        self, series: Series, checkpoint: "Checkpoint | PathLike | None"
    ) -> tuple[Metrics | None, list[dict[str, Any]] | None]:
        """Scores and each node's error, measured from a checkpoint; else the stored scores, if of this data."""
        if checkpoint is None:
            return (self.card.metrics if self.card.task.trained_on(series) else None), None
        from neurofc import calibration
        from neurofc.checkpoint import Checkpoint

        loaded = checkpoint if isinstance(checkpoint, Checkpoint) else Checkpoint.load(checkpoint)
        require(loaded.card.weights_sha256 == self.card.weights_sha256, "this net was exported from another checkpoint")
        measured = calibration.compare(loaded.module, self.graph, self._test(series))
        return measured["float"], measured["nodes"]
