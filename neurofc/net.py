"""A deployed forecaster: an integer graph, and what it takes to use it on a series. Imports torch only on demand."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from neurofc import running
from neurofc.baselines import score_baselines
from neurofc.card import Card
from neurofc.data.read import Data, read
from neurofc.data.series import Series
from neurofc.data.task import Windows
from neurofc.export import lava_compat, netfile, timing
from neurofc.export.chips import find_chip
from neurofc.export.errors import require
from neurofc.export.files import PathLike
from neurofc.export.graph import Graph
from neurofc.metrics import Metrics
from neurofc.report import Report, describe_graph, forecaster_report
from neurofc.verification import VERIFY_WINDOWS, Verification, check_on_lava

if TYPE_CHECKING:
    from neurofc.checkpoint import Checkpoint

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
        netfile.write(
            path, self.graph, info | ({"netx": timing.netx_options(self.graph)} if self.graph.is_chain else {})
        )

    @classmethod
    def from_info(cls, graph: Graph, info: dict[str, Any]) -> "Net":
        return cls(graph, Card.from_dict(info["card"]), info["target"], info["calibration"])

    def describe(self, path: PathLike = "model.net") -> dict[str, Any]:
        about = self.card.describe() | describe_graph(self.graph, find_chip(self.target))
        return about | {
            "calibration": self.calibration,
            "stock_lava": self.stock_program(path) if self.graph.is_chain else None,
        }

    def stock_program(self, path: PathLike) -> str:
        """For a plain chain, a program for stock Lava that forecasts the windows in input.npy from this net's file."""
        require(self.graph.is_chain, "this net has custom nodes, which stock Lava cannot run")
        task, steps = self.card.task, self.graph.signals["normalise"].steps
        before = [
            "import h5py, json",
            f'x = np.load("input.npy")  # [windows, {len(task.columns)}, {task.lookback}], unscaled',
            f"file = h5py.File({str(path)!r})",
            'host, task = file["neurofc/nodes"], json.loads(file["neurofc/info"][()])["card"]["task"]',
            'level, size = (np.array(task[key])[:, None] for key in ("mean", "deviation"))',
            "x = ((x - level) / size).astype(np.float32).astype(float)",
            'mean, deviation = x.mean(-1)[..., None], np.sqrt(x.var(-1)[..., None] + host["moments/epsilon"][()])',
            'gain, offset = (host[f"normalise/{key}"][:][:, None] for key in ("gain", "offset"))',
            "x = np.rint((x - mean) * (gain / deviation) + offset)",
            f"x = np.pad(x.reshape(-1, {task.lookback}, 1), [(0, 0), (0, 0), (0, {steps - 1})])  # channels go in turn",
        ]
        after = [
            'y = y[..., -1].reshape(*mean.shape[:2], -1) * host["forecast/gain"][:] + host["forecast/offset"][:]',
            "y = (y * deviation + mean) * size + level",
        ]
        return timing.stock_program(self.graph, str(path), before, after)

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
            return running.forecast(self.graph, test, backend, progress, sink)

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
        accuracy = {"windows": integer.windows, "float": exact, "integer": integer.metrics}
        checks = check_on_lava(self.graph, checked.past[..., None], progress)
        return replace(checks, accuracy=accuracy, against_float=errors)

    def report(
        self, data: Data, *, checkpoint: "Checkpoint | PathLike | None" = None, progress: bool = False
    ) -> Report:
        """Accuracy beside the baselines, and energy from the events of the whole test split."""
        series, task = read(data), self.card.task
        exact, _ = self._float_accuracy(series, checkpoint)
        run = self.run(series, progress=progress)
        same = task.trained_on(series)
        baselines = self.card.baselines if same else score_baselines(task, series, self._test(series))
        return forecaster_report(self.graph, self.card, find_chip(self.target), series.name, run, exact, baselines)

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

        loaded = Checkpoint.of(checkpoint)
        require(loaded.card.weights_sha256 == self.card.weights_sha256, "this net was exported from another checkpoint")
        measured = calibration.compare(loaded.module, self.graph, self._test(series))
        return measured["float"], measured["nodes"]
