"""The online suite: predict, then see. A cell's last observations are also run from its exported snapshot."""

import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from neurofc.bench.suite import ENERGIES, Json, Outcome, Plan, Request, Suite
from neurofc.data.known import KNOWN
from neurofc.data.lorenz import MODE_STEPS
from neurofc.data.series import Series
from neurofc.export.chips import Chip
from neurofc.export.errors import require
from neurofc.export.target import Target
from neurofc.loading import load_net
from neurofc.online.config import LONGEST_HORIZON, VARIANTS, Config
from neurofc.online.forecaster import Clursnn
from neurofc.online.readout import ROLLING
from neurofc.online.snapshot import Snapshot
from neurofc.online.sources import Table
from neurofc.online.topology import distance

LSTM = "online-lstm"
PAPER_ROWS = {"dja": 22_538}  # 1885 to 1962
CONVERGED = 0.1  # the paper's epsilon
COMPARED, PROFILED = 200, 50  # at most: stretches for the Wasserstein distance, and observations for the report


class Online(Suite):
    name, model, horizons = "online", "clursnn", (1, 10)
    scores = {"rmse": "RMSE", "wasserstein": "Wasserstein", "converges": "steps to converge"}  # noqa: RUF012
    protocol = (
        "Each value is forecast and then seen, in the data's units, and the first 100 are not scored. The Wasserstein "
        f"distance is the mean over stretches of {ROLLING}. On Lorenz, a mode has converged once the RMSE of its last "
        f"{ROLLING} steps is under {CONVERGED}, and counts {MODE_STEPS} if it never is. Costs are of the last "
        f"{PROFILED} observations, from the exported snapshot."
    )

    def check(self, request: Request) -> None:
        models = *VARIANTS, LSTM
        require(request.model in models, f"unknown online model {request.model!r}: choose from {', '.join(models)}")
        require(request.epochs is None and request.lookback is None, "the online suite has no epochs and no look-back")
        require(len(request.predict) <= 1, "a stream forecasts one column")
        require(max(request.horizons) <= LONGEST_HORIZON, f"a stream's horizon is at most {LONGEST_HORIZON}")
        require(request.model != LSTM or not request.settings, f"{LSTM} has no settings")
        _config(request.model, request.settings)

    def plan(self, request: Request, series: Series, horizon: int) -> Plan:
        config, known = _config(request.model, request.settings), KNOWN.get(series.known or "")
        column = Table(series, next(iter(request.predict), None), "", 0).column
        least = config.unscored + max(ROLLING, PROFILED) + 2 * horizon
        require(len(series) >= least, f"{series.name} is too short: a cell needs {least:,} rows")
        recipe = {"model": request.model, "settings": asdict(config), "predict": column}
        return Plan(recipe, len(series), bool(known and column in (known.predict or series.columns)))

    def run(self, series: Series, recipe: Json, horizon: int, seed: int) -> Outcome:
        rows = Table(series, recipe["predict"], "", seed).rows[: PAPER_ROWS.get(series.known or "")]
        values, config = np.array([one.value for one in rows]), Config.pick(recipe["settings"])
        rival, made, costs = recipe["model"] == LSTM, [], {}
        ours = Clursnn(horizon, "clursnn" if rival else recipe["model"], seed=seed, **recipe["settings"])
        if rival:
            from neurofc.online.lstm import OnlineLSTM  # which imports torch

        model: Any = OnlineLSTM(seed) if rival else None
        for at, value in enumerate(values.tolist()):
            if config.spiking and at == len(values) - PROFILED - horizon:
                costs = _costs(ours, values[at:])
            ours.learn_one(value)
            if model:
                model.learn_one(value)
            made.append([(model or ours).forecast(horizon)[-1], *ours.scores.waiting[-1, 1:, -1]])
        forecasts = np.vstack([np.full((horizon, 3), np.nan), made[:-horizon]]).T
        lorenz = (series.known or "").startswith("lorenz")
        own, persistence, rls = (_scores(values, one, config.unscored, lorenz) for one in forecasts)
        return Outcome({"metrics": own, "baselines": {"persistence": persistence, "rls": rls}, **costs})


def _config(model: str, settings: Json) -> Config:
    """For the LSTM, the cheapest that gives the baselines."""
    return (
        Config(spiking=False, neurons=10, embeddings=1, trigger="age") if model == LSTM else Config.of(model, settings)
    )


def _scores(truth: np.ndarray, forecast: np.ndarray, unscored: int, by_mode: bool) -> Json:
    errors = forecast - truth
    kept = unscored + np.flatnonzero(~np.isnan(errors[unscored:]))
    require(len(kept) >= ROLLING, "too few of its values are there to score")
    firsts = np.unique(np.linspace(0, len(kept) - ROLLING, min(COMPARED, len(kept) // 10)).astype(int))
    stretches = (kept[first : first + ROLLING] for first in firsts)
    return {
        "rmse": float(np.sqrt(np.square(errors[kept]).mean())),
        "wasserstein": float(np.mean([distance(truth[at], forecast[at]) for at in stretches])),
        "converges": steps_to_converge(errors) if by_mode else None,
    }


def steps_to_converge(errors: np.ndarray) -> float:
    """The mean over Lorenz's modes."""
    close = np.square(sliding_window_view(errors.reshape(-1, MODE_STEPS), ROLLING, axis=1)).mean(axis=2) < CONVERGED**2
    return float(np.where(close.any(axis=1), close.argmax(axis=1) + ROLLING, MODE_STEPS).mean())


def _costs(forecaster: Clursnn, rest: np.ndarray) -> Json:
    with tempfile.TemporaryDirectory(prefix="neurofc-") as folder:
        Snapshot.of(forecaster, Target(Chip.of("loihi2"))).save(path := Path(folder, "stream.net"))
        report = load_net(path).report(rest).to_dict()
    energies = {key: report["energy_uj"].get(key) for key in ENERGIES}
    return {key: report[key] for key in ("windows", "fits", "cores", "fewest_cores", "latency_us")} | {
        "energy_uj": energies
    }


ONLINE = Online()
