"""A deployed forecaster: an integer graph, and what it takes to use it on a series. Imports torch only on demand."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from neurofc import forecasting, running
from neurofc.baselines import score_baselines
from neurofc.card import Card
from neurofc.data.read import Data
from neurofc.data.series import Series
from neurofc.data.windows import Windows
from neurofc.export import lava_compat, netfile, timing
from neurofc.export.chips import Chip
from neurofc.export.errors import require
from neurofc.export.files import PathLike
from neurofc.export.graph import Graph
from neurofc.export.signals import Kind
from neurofc.export.target import Target
from neurofc.intervals import LEVEL
from neurofc.metrics import Metrics
from neurofc.report.documents import Report
from neurofc.report.fit import describe_graph
from neurofc.report.forecaster import describe_forecaster
from neurofc.report.profile import Profile
from neurofc.verification import VERIFY_WINDOWS, Verification, check_on_lava
from neurofc.writing import csv_sink

if TYPE_CHECKING:
    from neurofc.checkpoint import Checkpoint

# Lava takes channels in turn and is slow at each step, so many of either get fewer windows, down to two.
VERIFY_LANES, VERIFY_STEPS = 256, 2048


@dataclass(frozen=True, eq=False, repr=False)
class Net:
    graph: Graph
    card: Card
    target: Target
    calibration: dict[str, Any]  # each node's error and headroom on validation windows
    name: str | None = None  # of the file that it was read from

    def __repr__(self) -> str:
        return (
            f"<Net {self.card.model} for {self.target.chip.name}: {', '.join(node.name for node in self.graph.nodes)}>"
        )

    def save(self, path: PathLike) -> None:
        info = {"card": self.card.to_dict(), **self.target.to_info(), "calibration": self.calibration}
        netfile.write(
            path, self.graph, info | ({"netx": timing.netx_options(self.graph)} if self.graph.is_chain else {})
        )

    @classmethod
    def from_info(cls, graph: Graph, info: dict[str, Any], name: str) -> "Net":
        card = Card.from_dict(info["card"])
        card.require_fits(graph)
        return cls(graph, card, Target.from_info(info), info["calibration"], name)

    def describe(self, path: PathLike = "model.net") -> dict[str, Any]:
        about = self.card.describe() | describe_graph(self.graph, self.target, self.calibration)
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
        noise: float = 0,
        seed: int = 0,
        level: float = LEVEL,
        output: PathLike | None = None,
        progress: bool = False,
    ) -> running.Run:
        """Forecast the test split, or its first `windows`. `output` names a CSV file for the forecasts.

        `noise` is added to the inputs, in training deviations. The intervals' coverage is measured at `level`.
        """
        card, series = self.card, self.card.task.read(data)
        test = self._test(series, windows)
        test = test.with_noise(noise, seed) if noise else test
        with csv_sink(output, card.task, series) if output else nullcontext() as sink:
            return running.forecast(self.graph, test, backend, progress, sink, intervals=card.intervals, level=level)

    def trace(self, data: Data, backend: str = "engine", *, windows: int = 1) -> dict[str, np.ndarray]:
        """What each node sends on the first test windows, as [windows, lanes, steps, width] in its own units.

        A mask comes unpacked, with a zero or a one for each lane that a lane may attend to.
        """
        test, batches = self._test(self.card.task.read(data), windows), []
        running.execute(self.graph, test.graph_input, backend, False, lambda batch: batches.append(batch.values))
        sent = {name: np.concatenate([values[name] for values in batches]) for name in self.graph.signals}
        for name, signal in self.graph.signals.items():
            if signal.kind is Kind.BITS:
                sent[name] = np.unpackbits(sent[name].astype(np.uint8), axis=-1, count=signal.lanes, bitorder="little")
        return sent

    def forecast(self, data: Data, *, level: float = LEVEL) -> forecasting.Forecast:
        """The steps after the last row, in the data's units and dates, with prediction intervals at `level`."""
        return forecasting.forecast(self.graph, self.card, self.card.task.read(data), level)

    def verify(
        self,
        data: Data,
        *,
        windows: int | None = None,
        checkpoint: "Checkpoint | PathLike | None" = None,
        progress: bool = False,
    ) -> Verification:
        """Compare the engine with Lava on consecutive test windows, and float with integer on all of them."""
        series, graph = self.card.task.read(data), self.graph
        usual = min(max(min(VERIFY_LANES // graph.lanes, VERIFY_STEPS // graph.latency), 2), VERIFY_WINDOWS)
        checked = self._test(series, usual if windows is None else windows)
        lava_compat.require_lava()
        exact, errors = self._float_accuracy(series, checkpoint)
        integer = self.run(series)
        accuracy = {"windows": integer.windows, "float": exact, "integer": integer.metrics}
        checks = check_on_lava(self.graph, checked.graph_input, progress)
        return replace(checks, accuracy=accuracy, against_float=errors)

    def report(
        self,
        data: Data,
        *,
        checkpoint: "Checkpoint | PathLike | None" = None,
        target: Chip | PathLike | None = None,
        max_cores: int | None = None,
        max_chips: int | None = None,
        brief: bool = False,
        progress: bool = False,
    ) -> Report:
        """Accuracy beside the baselines, and fit, energy and latency from the events of the whole test split.

        The target and its limits are those of the export, unless others are given. `brief` saves the time of the other
        mappings, the tiles and the frequencies.
        """
        series, card = self.card.task.read(data), self.card
        test = self._test(series)
        profile = Profile(self.graph, self.target.but(target, max_cores, max_chips), len(test), brief)
        exact, _ = self._float_accuracy(series, checkpoint)
        run = running.forecast(self.graph, test, "engine", progress, watch=profile.add, intervals=card.intervals)
        baselines = card.baselines if card.task.trained_on(series) else score_baselines(card.task, series, test)
        about = {"net": self.name or card.model, "data": series.name, "float_metrics": exact, "baselines": baselines}
        return Report.of(about | describe_forecaster(self.graph, card, test, profile.result(run)))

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
