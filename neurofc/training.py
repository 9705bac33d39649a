"""From data to a trained, scored and calibrated checkpoint."""

import importlib.metadata
import operator
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch
from torch import nn

from neurofc import models
from neurofc.baselines import score_baselines
from neurofc.calibration import calibrate
from neurofc.card import Card
from neurofc.checkpoint import Checkpoint, build_module, weights_digest
from neurofc.data.known import KNOWN, SCALINGS
from neurofc.data.read import Data, read
from neurofc.data.series import Series
from neurofc.data.shares import Asked
from neurofc.data.table import listed, matched, some
from neurofc.data.task import Task
from neurofc.data.windows import Windows
from neurofc.export.chips import Chip
from neurofc.export.errors import require
from neurofc.export.files import PathLike, digest
from neurofc.export.partition import on_chip
from neurofc.export.quantise import Range
from neurofc.export.rules import a_core_holds_one_neurons_synapses
from neurofc.fitting import Fit, Schedule, Tensors, find_device, forecaster
from neurofc.forecasting import calibrate_intervals
from neurofc.hardware_sim.engine import reuse_memory
from neurofc.metrics import score
from neurofc.progress import say
from neurofc.resuming import Recipe, RunFiles

USUAL_STEPS = 96  # of the look-back and of the horizon, where no protocol sets them
INTERIM_WINDOWS = 128  # that an unfinished run's checkpoint is calibrated on


def train(
    data: Data,
    model: str = "spikelite",
    *,
    horizon: int | None = None,
    lookback: int | None = None,
    predict: str | Sequence[str] | None = None,
    split: Asked | None = None,
    scaling: str | None = None,
    epochs: int | None = None,
    seed: int = 0,
    device: str | torch.device = "auto",
    output: PathLike | None = None,
    resume: bool = False,
    progress: bool = True,
    **settings: Any,
) -> Checkpoint:
    """Fit on the training rows, select and calibrate on the validation rows, and score on the test rows.

    `predict` names the columns to forecast; the rest are covariates. `split` is shares, "70/10/20", or row counts.
    `scaling` is "channel", "matrix" or "maximum"; a known data set has its protocol's.
    `output` gets the best checkpoint so far after each epoch, from which `resume` goes on to the same result.
    `settings` are the model's and the schedule's, as `--set` takes them: `ssca=False`, `lr=3e-4`.
    """
    began = time.perf_counter()
    require_settings(model, settings)
    seed = operator.index(seed)
    epochs = None if epochs is None else operator.index(epochs)
    require(epochs is None or epochs >= 1, "epochs must be at least 1")
    require(0 <= seed < 1 << 63, "the seed must be from 0 to 2^63")
    require(output or not resume, "resume needs the output of the run that it continues")
    where, series = find_device(str(device)), read(data)
    targets, (lookback, horizon) = targets_of(series, predict), _lengths(series, lookback, horizon)
    (config, schedule), scaling = resolve_settings(model, settings, series, targets), scaling or _scaling(series)
    task = Task.fit(series, lookback, horizon, targets, split, config.mixes_channels, scaling)
    train_windows, validation, test = (task.windows(series, part) for part in task.split._fields)
    used, tell = asdict(config) | asdict(schedule), say if progress else lambda line: None
    notes = [*train_windows.notes, *validation.notes, *test.notes]
    if task.unused:
        notes.append(
            f"only hspsn, and spikelite with ssca=true, can use covariates, "
            f"so the other columns ({some(task.unused)}) are left out"
        )
    recipe = {"model": model, "seed": seed, "epochs": epochs, **used, **_recipe(series, task, targets)}
    recipe["scaling"] = None if scaling == "channel" else scaling
    files = RunFiles.open(output, recipe, resume) if output else None
    best = files and files.earlier
    if best and best.resume is None:
        tell(f"{output} has already finished")
        return best
    began -= best.card.training["seconds"] if best else 0
    versions = {name: importlib.metadata.version(name) for name in ("neurofc", "torch")}
    provenance = {"seed": seed, "device": str(where), "versions": versions, "recipe": recipe, "notes": notes}
    card = Card(model, used, task, None, score_baselines(task, series, test), provenance, "")

    def stamped(checkpoint: Checkpoint, state: Tensors | None) -> Checkpoint:
        so_far = {"validation": fit.history, "seconds": time.perf_counter() - began, "finished": state is None}
        return replace(checkpoint, card=replace(checkpoint.card, training=provenance | so_far), resume=state)

    with torch.random.fork_rng(devices=[]):  # every draw is the CPU's, so a seed means the same on any device
        torch.default_generator.manual_seed(seed)
        module = build_module(model, used, task).to(where)
        for note in _beyond_a_core(module, model):
            notes.append(note)
            tell(note)
        reuse_memory()
        fit = Fit(module, train_windows, validation, schedule, epochs)
        if best and best.resume:
            fit.restore(best.resume, best.card.training["validation"], best.module.state_dict())
        if resume:
            tell(f"resuming after epoch {len(fit.history)}" if best else f"{output} holds no run yet: starting one")
        elif files and files.progress != files.output:
            tell(f"{output} stays as it is until this run ends; the best so far goes to {files.progress}")
        try:
            while not fit.finished:
                scores = fit.epoch(progress)
                if files and fit.best_epoch == len(fit.history):
                    with torch.random.fork_rng(devices=[]):  # in a module of its own, and with no draw missed
                        spare = build_module(model, used, task).to(where)
                        best = _measured(
                            spare, fit.best, card, *(w.spread(INTERIM_WINDOWS) for w in (train_windows, validation))
                        )
                if files and best:
                    stamped(best, fit.state()).save(files.progress)
                done = f"{len(fit.history)}/{fit.epochs}"
                tell(f"epoch {done}: validation MSE {scores['mse']:.4f}, MAE {scores['mae']:.4f}")
            require(fit.best, "training diverged: set a lower lr")
            trained = stamped(_measured(module, fit.best, card, train_windows, validation, test), None)
        except (KeyboardInterrupt, SystemExit):
            if files and best and files.progress.exists():
                tell(f"stopped: {files.progress} holds the best model so far, and --resume goes on from it")
            raise
    if files:
        files.finish(trained)
    return trained


def require_settings(model: str, settings: dict[str, Any]) -> None:
    allowed = models.config_type(model).names() + Schedule.names()
    for name in settings:
        require(name in allowed, f"{model} has no setting {name!r}: choose from {', '.join(allowed)}")


def resolve_settings(
    model: str, settings: dict[str, Any], series: Series, targets: tuple[str, ...]
) -> tuple[Any, Schedule]:
    """The model's settings and the schedule, with the defaults that this data gives them."""
    config_type = models.config_type(model)
    presets = KNOWN[series.known].presets.get(model, {}) if series.known else {}
    settings = presets | config_type.implied(settings, covariates=len(targets) < len(series.columns)) | settings
    return config_type.pick(settings), Schedule.pick(settings)


def _scaling(series: Series) -> str:
    protocol = KNOWN[series.known].protocol if series.known else None
    return protocol.scaling if protocol and protocol.scaling in SCALINGS else "channel"


def _lengths(series: Series, lookback: int | None, horizon: int | None) -> tuple[int, int]:
    protocol = KNOWN[series.known].protocol if series.known else None
    usual = (protocol.lookback, protocol.horizons[0]) if protocol and protocol.lookback else (USUAL_STEPS, USUAL_STEPS)
    return operator.index(usual[0] if lookback is None else lookback), operator.index(
        usual[1] if horizon is None else horizon
    )


def targets_of(series: Series, predict: str | Sequence[str] | None) -> tuple[str, ...]:
    """In the file's order."""
    asked = [predict] if isinstance(predict, str | int) else [] if predict is None else list(predict)
    asked = listed(map(str, asked or (KNOWN[series.known].predict if series.known else ())), series.columns)
    names = matched(asked, series.columns)
    for name in asked:
        require(name in names, f"{series.name} has no column {name!r} to predict: it has {some(series.columns)}")
    return tuple(name for name in series.columns if name in names.values() or not names)


def _beyond_a_core(module: nn.Module, model: str) -> list[str]:
    """What its shape alone rules out. It is no refusal, since a user's own target may have larger cores."""
    graph, chip = (
        models.part(model, "lowering").lower(module, defaultdict(lambda: Range(1, 1)), False),
        Chip.of("loihi2"),
    )
    faults = (
        (node.name, fault) for node in on_chip(graph) for fault in a_core_holds_one_neurons_synapses(node, graph, chip)
    )
    return [f"this model will not export for loihi2. In {name}, {fault}" for name, fault in faults][:1]


def _recipe(series: Series, task: Task, targets: tuple[str, ...]) -> Recipe:
    gaps = {} if series.observed is None else {"observed": series.observed}
    exact = [digest({"values": series.values, **gaps}), digest({"names": np.array(series.columns)}), series.known]
    chosen = {"predict": list(targets) if targets != series.columns else None, "split": list(task.split)}
    return {"data": exact, "lookback": task.lookback, "horizon": task.horizon, **chosen}


def _measured(
    module: nn.Module, weights: Tensors, card: Card, train: Windows, validation: Windows, test: Windows | None = None
) -> Checkpoint:
    """The module with these weights, calibrated and, given test windows, scored."""
    module.load_state_dict(weights)
    lower = models.part(card.model, "lowering").lower
    calibration = calibrate(module.eval(), lower, train, validation)
    metrics = None if test is None else score(forecaster(module), test)
    graph = lower(module, calibration.ranges, calibration.wide_head)
    intervals = calibrate_intervals(graph, card.task, validation, test)
    card = replace(card, metrics=metrics, intervals=intervals, weights_sha256=weights_digest(module.state_dict()))
    return Checkpoint(module.cpu(), card, calibration)
