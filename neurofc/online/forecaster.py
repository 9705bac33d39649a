"""The online forecaster, in river's convention: `learn_one`, then `forecast`."""

import math
import operator
import time
from collections import deque
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from neurofc.data.numbers import LARGEST_VALUE
from neurofc.export import netfile
from neurofc.export.errors import InputError, require
from neurofc.export.files import PathLike, atomic, existing, kind_of, writable
from neurofc.export.graph import INPUT, Graph
from neurofc.hardware_sim.engine import Engine
from neurofc.hardware_sim.kernels import reservoir
from neurofc.online import network
from neurofc.online.baselines import LeastSquares
from neurofc.online.config import LONGEST_HORIZON, Config
from neurofc.online.encoder import Encoder
from neurofc.online.readout import Readout
from neurofc.online.scoring import MODELS, Scoreboard
from neurofc.online.sources import Place
from neurofc.views.blocks import Figure

RECENT = 2000  # observations that are kept for a plot

Json = dict[str, Any]


class Clursnn:
    """Forecasts one series, and scores itself `horizon` steps ahead beside persistence and recursive least squares.

    `model` is clursnn, rmse-clursnn or wass-clursnn, and `settings` are as `--set` takes them.
    """

    KEPT = "observations", "unscored", "missing", "bad_lines", "spikes", "ticks", "runaways", "earlier_refits"

    def __init__(self, horizon: int = 1, model: str = "clursnn", *, seed: int = 0, **settings: Any) -> None:
        config, horizon, seed = Config.of(model, settings), _steps(horizon), operator.index(seed)
        require(0 <= seed < 1 << 63, "the seed must be from 0 to 2^63")
        self._start(horizon, model, seed, config, network.draw(config, seed))

    def _start(self, horizon: int, model: str, seed: int, config: Config, graph: Graph) -> None:
        self.horizon, self.model, self.seed, self.config = horizon, model, seed, config
        self.encoder, self.readout = Encoder(config), Readout(config, seed)
        self.rls, self.place, self.unscored = LeastSquares(horizon), Place(), config.unscored
        self.start_counting("")
        self.upcoming = [math.nan] * horizon  # the forecast after the last observation
        self.recent: deque[tuple[float, ...]] = deque(maxlen=RECENT)  # its number, its value, each model's forecast
        self.respond: Callable[[np.ndarray], np.ndarray] = self._run_network  # from input spikes to sampled neurons
        self._engine, self._seconds, self._timed = Engine(graph), 0.0, 0
        if config.spiking:
            self._engine.load_kernels(np.zeros((1, *graph.input.shape), np.uint8))

    def start_counting(self, column: str) -> None:
        """Clear the scores and counts, and keep what it has learned. `column` names the series."""
        self.scores, self.column, self.earlier_refits = Scoreboard(self.horizon), column, self.readout.refits
        self.observations = self.missing = self.bad_lines = self.spikes = self.ticks = self.runaways = 0

    def __repr__(self) -> str:
        return f"<{self.model}: {self.observations:,} observations, RMSE {self.scores.rmse(MODELS[0])[-1]}>"

    def learn_one(self, y: float | None, x: Any = None) -> None:
        """See the next observation. None, NaN or an infinity is a missing one. Covariates `x` are not used."""
        began, value = time.perf_counter(), as_value(y)
        due = self.scores.see(value, not self.unscored)
        self.unscored = max(self.unscored - 1, 0)
        self.observations, self.missing = self.observations + 1, self.missing + math.isnan(value)
        self.recent.append((self.observations, value, *due[:, -1].tolist()))
        for step in self.encoder(value):
            self.readout.learn(step, self.respond(step.spikes) if self.config.spiking else np.empty(0))
            self.rls.learn(step)
        last, rls = np.full(self.horizon, self.encoder.last), self.rls.ahead()
        late = rls.take(self.encoder.gap + np.arange(self.horizon), mode="clip")
        self.upcoming = self.forecast(self.horizon)
        self.scores.expect(np.array([self.upcoming, last, last + late]))
        self._seconds, self._timed = self._seconds + time.perf_counter() - began, self._timed + 1

    def forecast(self, horizon: int, xs: Any = None) -> list[float]:
        """The next `horizon` values, which may be more than it scores. NaN until it has seen one."""
        steps = np.arange(_steps(horizon)) + min(self.encoder.gap, 10)  # in a long gap, it comes to rest
        return (self.encoder.last + self.readout.ahead(steps[-1] + 1)[steps]).tolist()

    def _run_network(self, spikes: np.ndarray) -> np.ndarray:
        engine, values = self._engine, {INPUT: spikes[None, None]}
        engine.compute(engine.graph.nodes, values)
        assert engine.graph.reservoir
        self.count_activity(values["reservoir"])
        self.runaways += engine.graph.reservoir.has_run_away(int(engine.memory["trace"].sum()))
        return values[engine.graph.output].ravel()

    def count_activity(self, spikes: np.ndarray) -> None:
        self.spikes += int(np.count_nonzero(spikes))
        self.ticks += spikes.size // self.config.neurons

    @property
    def graph(self) -> Graph:
        """The network as it stands now."""
        graph, (first, probe) = self._engine.graph, self._engine.graph.nodes
        assert graph.reservoir
        return Graph(graph.input, (replace(first, op=reservoir.snapshot(graph.reservoir, self._engine.memory)), probe))

    def describe(self) -> Json:
        """Scores are over all that it has seen since the first `unscored`; the time is over this process."""
        rmse, config = {model: self.scores.rmse(model) for model in MODELS}, self.config
        return {
            **self._identity(),
            "observations": self.observations,
            "missing": self.missing,
            "bad_lines": self.bad_lines,
            "scored": int(self.scores.scored[-1]),
            "rmse": rmse[MODELS[0]][-1],
            "baselines": {model: rmse[model][-1] for model in MODELS[1:]},
            "rmse_by_step": rmse,
            "refits": self.readout.refits - self.earlier_refits,
            "ms_per_observation": 1e3 * self._seconds / self._timed if self._timed else None,
            "firing_rate": self.spikes / max(self.ticks * config.neurons, 1),
            "rescales": self.encoder.rescales,
            "runaway_observations": self.runaways,
            "forecast": None if math.isnan(self.encoder.last) else self.forecast(self.horizon),
        }

    def latest(self) -> Json:
        """The last observations that this process has seen, and what each model had forecast `horizon` steps before."""
        columns = np.array(self.recent, float).reshape(-1, 2 + len(MODELS)).T
        plain = np.where(np.isnan(columns), np.array(None), columns).tolist()
        names = "observation", "observed", *MODELS
        return dict(zip(names, plain, strict=True)) | {"horizon": self.horizon, "column": self.column}

    def plot(self, path: PathLike) -> None:
        """Draw the `latest`, as .png or .svg."""
        from neurofc.views import plots

        picture = plots.image(Figure("stream", "", self.latest()), plot_format(path))
        with atomic(path) as scratch:
            scratch.write_bytes(picture)

    def _identity(self) -> Json:
        return {key: getattr(self, key) for key in ("model", "seed", "horizon", "column")} | {
            "settings": asdict(self.config)
        }

    def _parts(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("encoder", "readout", "rls", "scores", "place")} | {"all": self}

    def state(self) -> tuple[Graph, Json]:
        """A copy of all that its forecasts depend on, as `netfile.read` would give it."""
        host = {
            f"{name}/{key}": np.array(getattr(part, key)) for name, part in self._parts().items() for key in part.KEPT
        }
        return self.graph, {"stream": self._identity(), "host": host}

    def save(self, path: PathLike) -> None:
        graph, info = self.state()
        netfile.write(path, graph, {"stream": info["stream"]}, info["host"] | {"live": np.array(True)})

    @classmethod
    def load(cls, path: PathLike) -> "Clursnn":
        require(kind_of(existing(path)) == "state", f"{path} is not the state of a stream, or it is damaged")
        graph, info = netfile.read(path)
        try:
            return cls.from_state(graph, info)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path} is damaged: restore a copy, or start afresh") from error

    @classmethod
    def from_state(cls, graph: Graph, info: Json) -> "Clursnn":
        """Raises `KeyError`, `TypeError` or `ValueError` for what `state` cannot have given."""
        who, self = info["stream"], cls.__new__(cls)
        config = Config.pick(who["settings"])
        if not network.is_drawn_for(config, graph):
            raise ValueError("another network")
        self._start(_steps(who["horizon"]), str(who["model"]), operator.index(who["seed"]), config, graph)
        self.column = str(who["column"])
        for name, part in self._parts().items():
            for key in part.KEPT:
                held, fresh = info["host"][f"{name}/{key}"], np.asarray(getattr(part, key))
                if (held.shape, held.dtype) != (fresh.shape, fresh.dtype):
                    raise ValueError("another shape")
                if held.dtype.kind == "i" and held.min(initial=0) < 0:
                    raise ValueError("a negative count")
                setattr(part, key, held.copy() if held.ndim else held.item())
        if max(self.readout.fitted_rows, self.readout.rows - 1) > config.memory:
            raise ValueError("more rows than it keeps")
        self.readout.refit()
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """For pickle and deepcopy, as river's users expect."""
        return Clursnn.from_state, self.state()


def plot_format(path: PathLike) -> str:
    suffix = writable(path).suffix.lower()
    require(suffix in (".png", ".svg"), f"cannot write {path}: a plot is .png or .svg")
    return suffix[1:]


def _steps(horizon: int) -> int:
    require(1 <= operator.index(horizon) <= LONGEST_HORIZON, f"the horizon must be from 1 to {LONGEST_HORIZON}")
    return int(horizon)


def as_value(y: Any) -> float:
    try:
        value = math.nan if y is None or y is pd.NA else float(y)
    except (TypeError, ValueError) as error:
        raise InputError(f"an observation must be one number or None, not {str(y)[:40]!r}") from error
    require(
        not LARGEST_VALUE < abs(value) < math.inf, f"an observation must be within {LARGEST_VALUE:g}, not {value:g}"
    )
    return value if math.isfinite(value) else math.nan
