"""The suites that train on windows. A cell trains, exports, and reports from the file that it wrote."""

import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

import torch

from neurofc import models, training
from neurofc.bench.suite import ENERGIES, Json, Outcome, Plan, Request, Suite
from neurofc.data.known import KNOWN, SCALINGS, Protocol
from neurofc.data.series import Series
from neurofc.data.shares import split_for
from neurofc.deployment import deploy
from neurofc.fitting import Schedule
from neurofc.loading import load_net
from neurofc.models import selects_on
from neurofc.net import Net

REPORTED = "metrics", "float_metrics", "baselines", "windows", "fits", "cores", "fewest_cores", "latency_us"


@dataclass
class Windowed(Suite):
    usual: Protocol  # with `split`, for any data but the suite's own sets, which each have theirs
    split: str
    model: str
    scores: dict[str, str]
    higher_is_better: bool = False
    one_target: bool = False

    def __post_init__(self) -> None:
        self.name, self.horizons = self.usual.suite, self.usual.horizons
        self.protocol = (
            "Scores are the integer network's, on every test window, in scaled values. The suite's own data sets "
            f"follow their papers. Others split {self.split}, with a look-back of {self.usual.lookback}, and are "
            f"scaled by {SCALINGS[self.usual.scaling]}, fitted on the training rows."
        )

    def check(self, request: Request) -> None:
        training.require_settings(request.model, request.settings)
        Schedule.pick(request.settings)
        config_type = models.config_type(request.model)
        config_type.pick(config_type.implied(request.settings) | request.settings)

    def plan(self, request: Request, series: Series, horizon: int) -> Plan:
        known = KNOWN.get(series.known or "")
        own = known.protocol if known and known.protocol and known.protocol.suite == self.name else None
        protocol = own or self.usual
        lookback = request.lookback or protocol.lookback or 0
        last = series.columns[-1:] if self.one_target and not (known and known.predict) else ()
        targets = training.targets_of(series, request.predict or last)
        config, schedule = training.resolve_settings(request.model, request.settings, series, targets)
        split, shares = split_for(series, lookback, horizon, None if own else self.split)
        recipe = {
            "model": request.model,
            "settings": asdict(config) | asdict(schedule),
            "epochs": request.epochs,
            "lookback": lookback,
            "predict": list(targets),
            "split": self.split if shares else list(split),
            "scaling": protocol.scaling,
        }
        whole = known and series.values.shape == known.shape and targets == (known.predict or series.columns)
        weights = config.least_weights(len(series.columns), lookback, horizon)
        work = split.train * len(series.columns) * weights * (1 + config.mixes_channels)
        return Plan(recipe, work, bool(own and whole and lookback == own.lookback))

    def run(self, series: Series, recipe: Json, horizon: int, seed: int) -> Outcome:
        torch.set_num_threads(1)  # floats summed on more threads round differently
        options = {key: value for key, value in recipe.items() if key != "settings"} | recipe["settings"]
        trained = training.train(series, horizon=horizon, seed=seed, device="cpu", progress=False, **options)
        with tempfile.TemporaryDirectory(prefix="neurofc-") as folder:
            deploy(trained).save(path := Path(folder, "model.net"))
            net, written = load_net(path), path.read_bytes()
        assert isinstance(net, Net)
        report, history = net.report(series, brief=True).to_dict(), trained.card.training["validation"]
        loss = selects_on(recipe["settings"]["loss"])
        result = {key: report[key] for key in REPORTED} | {
            "energy_uj": {key: report["energy_uj"][key] for key in ENERGIES},
            "validation_loss": min(epoch[loss] for epoch in history if epoch[loss] is not None),
            "training_s": trained.card.training["seconds"],
        }
        return Outcome(result, written)


def _protocol_of(name: str) -> Protocol:
    protocol = KNOWN[name].protocol
    assert protocol
    return protocol


_ERRORS = {"mse": "MSE", "mae": "MAE"}
LONG_TERM = Windowed(_protocol_of("weather"), "70/10/20", "spikelite", _ERRORS)
SEQSNN = Windowed(_protocol_of("solar"), "60/20/20", "spikelite", {"r2": "R2", "rse": "RSE"}, higher_is_better=True)
EPF = Windowed(_protocol_of("np"), "70/10/20", "hspsn", _ERRORS, one_target=True)
