"""From data to a trained, scored and calibrated checkpoint."""

import importlib.metadata
import operator
import time
from dataclasses import asdict
from typing import Any

import torch

from neurofc import models
from neurofc.baselines import score_baselines
from neurofc.calibration import calibrate
from neurofc.card import Card
from neurofc.checkpoint import Checkpoint, build_module, weights_digest
from neurofc.data.known import KNOWN
from neurofc.data.read import Data, read
from neurofc.data.task import Task
from neurofc.export.errors import require
from neurofc.fitting import Schedule, find_device, fit, forecaster
from neurofc.metrics import score


def train(
    data: Data,
    model: str = "spikelite",
    *,
    horizon: int = 96,
    lookback: int = 96,
    epochs: int | None = None,
    seed: int = 0,
    device: str | torch.device = "auto",
    progress: bool = True,
    **settings: Any,
) -> Checkpoint:
    """Fit on the training rows, select and calibrate on the validation rows, and score on the test rows.

    `settings` are the model's and the schedule's, as `--set` takes them: `ssca=False`, `lr=3e-4`.
    """
    began = time.perf_counter()
    config_type = models.config_type(model)
    allowed = config_type.names() + Schedule.names()
    for name in settings:
        require(name in allowed, f"{model} has no setting {name!r}: choose from {', '.join(allowed)}")
    horizon, lookback, seed = map(operator.index, (horizon, lookback, seed))
    require(epochs is None or epochs >= 1, "epochs must be at least 1")
    require(0 <= seed < 1 << 63, "the seed must be from 0 to 2^63")
    where, series = find_device(str(device)), read(data)
    presets = KNOWN[series.known].presets.get(model, {}) if series.known else {}
    settings = presets | config_type.implied(settings) | settings
    config, schedule = config_type.pick(settings), Schedule.pick(settings)
    task = Task.fit(series, lookback, horizon)
    train_windows, validation, test = (task.windows(series, part) for part in task.split._fields)

    with torch.random.fork_rng(devices=[]):  # every draw is the CPU's, so a seed means the same on any device
        torch.default_generator.manual_seed(seed)
        module = build_module(model, settings, task).to(where)
        history = fit(module, train_windows, validation, schedule, epochs, progress)
    calibration = calibrate(module, models.part(model, "lowering").lower, validation)
    metrics, baselines = score(forecaster(module), test), score_baselines(task, series, test)
    provenance = {
        "seed": seed,
        "device": str(where),
        "versions": {name: importlib.metadata.version(name) for name in ("neurofc", "torch")},
        "validation": history,
        "seconds": time.perf_counter() - began,
    }
    used = asdict(config) | asdict(schedule)
    card = Card(model, used, task, metrics, baselines, provenance, weights_digest(module.state_dict()))
    return Checkpoint(module.cpu(), card, calibration)
