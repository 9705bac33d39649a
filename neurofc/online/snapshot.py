"""An online forecaster as an exported net. Each use goes on from the same moment, and learns as the stream would."""

import copy
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from neurofc import running
from neurofc.data.read import Data, read
from neurofc.export import netfile
from neurofc.export.chips import Chip
from neurofc.export.errors import ExportError, InputError, require
from neurofc.export.files import PathLike, digest
from neurofc.export.graph import Graph
from neurofc.export.rules import violations
from neurofc.export.target import Target
from neurofc.hardware_sim.batch import Batch
from neurofc.online.forecaster import Clursnn
from neurofc.online.scoring import MODELS
from neurofc.online.sinks import replacing
from neurofc.online.sources import Table
from neurofc.report.documents import Report
from neurofc.report.fit import describe_graph
from neurofc.report.profile import Profile
from neurofc.verification import VERIFY_WINDOWS, Verification, check_on_lava

Json = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class StreamRun(running.Run):
    forecaster: Clursnn  # as the run left it, with the scores of this run alone
    host_work: dict[str, int]  # operations outside the graph

    def to_dict(self) -> Json:
        return super().to_dict() | {"stream": self.forecaster.describe() | {"ms_per_observation": None}}


@dataclass(frozen=True, eq=False, repr=False)
class Snapshot:
    """A window is one observation. In each method `windows` takes the data's first so many."""

    graph: Graph
    info: Json  # the rest of the forecaster's state
    target: Target
    name: str | None = None  # of the file that it was read from

    def __repr__(self) -> str:
        return f"<Snapshot of {self.info['stream']['model']} for {self.target.chip.name}>"

    @classmethod
    def of(cls, forecaster: Clursnn, target: Target) -> "Snapshot":
        graph, info = forecaster.state()
        found = (
            violations(graph, target.chip) if forecaster.config.spiking else ["with spiking=false it has no network"]
        )
        if found:
            raise ExportError(f"cannot export for {target.chip.name}: {'. '.join(found)}")
        return cls(graph, info, target)

    @classmethod
    def from_info(cls, graph: Graph, info: Json, name: str) -> "Snapshot":
        Clursnn.from_state(graph, info)  # which checks it
        return cls(graph, {key: info[key] for key in ("stream", "host")}, Target.from_info(info), name)

    def save(self, path: PathLike) -> None:
        netfile.write(path, self.graph, {"stream": self.info["stream"], **self.target.to_info()}, self.info["host"])

    def describe(self, path: PathLike = "model.net") -> Json:
        return Clursnn.from_state(self.graph, self.info).describe() | describe_graph(self.graph, self.target, None)

    def forecast(self, data: Data) -> None:
        raise InputError(
            "the snapshot of a stream forecasts as it goes: use `neurofc run` with -o, or `neurofc stream`"
        )

    def run(
        self,
        data: Data,
        backend: str = "engine",
        *,
        windows: int | None = None,
        output: PathLike | None = None,
        progress: bool = False,
        watch: Callable[[Batch], None] | None = None,
    ) -> StreamRun:
        """Forecast, then see, every row. The network runs first, since nothing that the host decides reaches it."""
        forecaster, table, x = self._prepared(data, windows)
        sampled: list[np.ndarray] = []

        def take(batch: Batch) -> None:
            sampled.extend(batch.values[self.graph.output][:, 0, 0])
            forecaster.count_activity(batch.values["reservoir"])
            if watch:
                watch(batch)

        with replacing(output) if output else nullcontext() as sink:
            run, answers = running.execute(self.graph, x, backend, progress, take), iter(sampled)
            forecaster.respond = lambda spikes: next(answers)
            work = {"encoder": len(x) * forecaster.encoder.operations, "forecasts": 0, "refits": 0}
            for one in table.rows:
                refits = forecaster.readout.refits
                forecaster.learn_one(one.value)
                fit, forecast = forecaster.readout.operations(forecaster.horizon)
                work["forecasts"] += forecast
                work["refits"] += fit * (forecaster.readout.refits - refits)
                if sink:
                    sink(forecaster, one)
        seen = copy.deepcopy(forecaster.place).enter(table.rows)
        notes = (f"the stream had already learned from the first {seen:,} of these rows",) * bool(seen)
        scores = forecaster.scores.metrics(MODELS[0])
        scored = int(forecaster.scores.scored[-1])
        run = replace(run, rows=range(len(table.rows)), metrics=scores, scored=scored, notes=notes)
        return StreamRun(**vars(run), forecaster=forecaster, host_work=work)

    def verify(self, data: Data, *, windows: int | None = None, progress: bool = False) -> Verification:
        """Compare the engine with Lava: every spike and sampled neuron, and every weight at the end."""
        x = self._prepared(data, VERIFY_WINDOWS if windows is None else windows)[2]
        return check_on_lava(self.graph, x, progress)

    def report(
        self,
        data: Data,
        *,
        target: Chip | PathLike | None = None,
        max_cores: int | None = None,
        max_chips: int | None = None,
        progress: bool = False,
    ) -> Report:
        """Accuracy beside the baselines, and fit, energy and latency for an observation, with all learning counted."""
        series = read(data)
        profile = Profile(self.graph, self.target.but(target, max_cores, max_chips), len(series))
        run = self.run(series, progress=progress, watch=profile.add)
        require(run.scored, f"{series.name} is too short: none of its observations is scored")
        for name, operations in run.host_work.items():
            profile.add_host_work(name, operations)
        forecaster, model = run.forecaster, self.info["stream"]["model"]
        baselines = {name: forecaster.scores.metrics(name) for name in MODELS[1:]}
        task = digest(
            {"values": series.select([forecaster.column]), "steps": np.array([forecaster.horizon, run.scored])}
        )
        about = {"net": self.name or model, "data": series.name, "model": model, "horizon": forecaster.horizon}
        about |= {"float_metrics": None, "baselines": baselines, "task": task, "recent": forecaster.latest()}
        return Report.of(about | profile.result(run))

    def _prepared(self, data: Data, first: int | None) -> tuple[Clursnn, Table, np.ndarray]:
        """The forecaster with nothing scored, the rows, and the network's input for them."""
        require(first is None or first >= 1, "windows must be at least 1")
        forecaster = Clursnn.from_state(self.graph, self.info)
        table = Table(read(data), None, forecaster.column, forecaster.seed, "--columns")
        table.rows, encoder = table.rows[:first], copy.deepcopy(forecaster.encoder)
        forecaster.start_counting(table.column)
        x = np.array([step.spikes for one in table.rows for step in encoder(one.value)])
        require(len(x), "those rows hold no observation")
        return forecaster, table, x[:, None]
