"""From data to a trained, scored and calibrated checkpoint."""

import importlib.metadata
import math
import operator
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch

from neurofc import models
from neurofc.baselines import score_baselines
from neurofc.budget import LEVERS, searched
from neurofc.card import Card
from neurofc.checkpoint import Checkpoint
from neurofc.data.known import KNOWN, SCALINGS
from neurofc.data.read import Data, read
from neurofc.data.series import Series
from neurofc.data.shares import Asked
from neurofc.data.table import listed, matched, some
from neurofc.data.task import Task
from neurofc.export.errors import require
from neurofc.export.files import PathLike, digest
from neurofc.fitting import Schedule, Tensors, find_device
from neurofc.job import Job, Keep, Tell, with_cycle
from neurofc.progress import say
from neurofc.resuming import Recipe, RunFiles

USUAL_STEPS = 96  # of the look-back and of the horizon, where no protocol sets them


def train(
    data: Data,
    model: str | None = None,
    *,
    horizon: int | None = None,
    lookback: int | None = None,
    predict: str | Sequence[str] | None = None,
    split: Asked | None = None,
    scaling: str | None = None,
    energy_budget: float | None = None,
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
    `model` is spikelite by default. `energy_budget` searches spikelite-lean's levers, but for those in `settings`, for
    the most accurate model within so many microjoules a window: counted events at 45 nm, with the head.
    `output` gets the best checkpoint so far after each epoch, from which `resume` goes on to the same result.
    `settings` are the model's and the schedule's, as `--set` takes them: `ssca=False`, `lr=3e-4`.
    """
    began = time.perf_counter()
    energy_budget = None if energy_budget is None else float(energy_budget)
    model, settings_given = _model_for(model, energy_budget), sorted(settings)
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
    task, config, notes = with_cycle(task, series, config)
    train_windows, validation, test = (task.windows(series, part) for part in task.split._fields)
    used, tell = asdict(config) | asdict(schedule), say if progress else lambda line: None
    notes += [*train_windows.notes, *validation.notes, *test.notes]
    if task.unused:
        notes.append(
            f"only hspsn, and spikelite with ssca=true, can use covariates, "
            f"so the other columns ({some(task.unused)}) are left out"
        )
    recipe = {"model": model, "seed": seed, "epochs": epochs, **used, **_recipe(series, task, targets)}
    recipe["scaling"] = None if scaling == "channel" else scaling
    recipe |= {"energy_budget": energy_budget, "fixed": energy_budget and sorted(set(settings_given) & set(LEVERS))}
    files = RunFiles.open(output, recipe, resume) if output else None
    best = files.earlier if files else None
    if best and best.resume is None:
        tell(f"{output} has already finished")
        return best
    began -= best.card.training["seconds"] if best else 0
    versions = {name: importlib.metadata.version(name) for name in ("neurofc", "torch")}
    provenance = {"seed": seed, "device": str(where), "versions": versions, "recipe": recipe, "notes": notes}
    card = Card(model, used, task, None, score_baselines(task, series, test), provenance, "")
    job = Job(card, series, train_windows, validation, test, seed, epochs, where)

    def stamped(checkpoint: Checkpoint, state: Tensors | None, **more: Any) -> Checkpoint:
        so_far = checkpoint.card.training | more | {"seconds": time.perf_counter() - began, "finished": state is None}
        return replace(checkpoint, card=replace(checkpoint.card, training=so_far), resume=state)

    def keep(checkpoint: Checkpoint, state: Tensors, **more: Any) -> None:
        if files:
            stamped(checkpoint, state, **more).save(files.progress)

    if resume and not best:
        tell(f"{output} holds no run yet: starting one")
    elif files and not resume and files.progress != files.output:
        tell(f"{output} stays as it is until this run ends; the best so far goes to {files.progress}")
    try:
        if energy_budget is None:
            trained = _fitted(job, best, keep if files else None, tell, progress)
        else:
            job, trained = searched(job, energy_budget, settings_given, best, keep, tell, progress)
        trained = job.measured(trained, tested=True)
        if model == models.LEAN and job.card.settings["fsse"]:
            tell("training it again without its spiking path")
            baselines = card.baselines | {"without_spikes": job.without_spikes(progress)}
            trained = replace(trained, card=replace(trained.card, baselines=baselines))
    except (KeyboardInterrupt, SystemExit):
        if files and files.progress.exists() and files.progress.stat().st_size:
            tell(f"stopped: {files.progress} holds the best model so far, and --resume goes on from it")
        raise
    trained = stamped(trained, None)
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


def _fitted(job: Job, best: Checkpoint | None, keep: Keep | None, tell: Tell, progress: bool) -> Checkpoint:
    """`best` is what an interrupted run had reached."""
    with job.started() as fit:
        for note in job.notes_on(fit.module):
            job.card.training["notes"].append(note)
            tell(note)
        if best and best.resume:
            fit.restore(best.resume, best.card.training["validation"], best.module.state_dict())
            tell(f"resuming after epoch {len(fit.history)}")
        while not fit.finished:
            scores = fit.epoch(progress)
            if keep and fit.best_epoch == len(fit.history):
                best = job.quick().measured(job.quick().calibrated(fit), tested=False)
            if keep and best:
                keep(best, fit.state(), validation=fit.history)
            tell(f"epoch {len(fit.history)}/{fit.epochs}: validation MSE {scores['mse']:.4f}, MAE {scores['mae']:.4f}")
    return job.calibrated(fit)


def _model_for(model: str | None, energy_budget: float | None) -> str:
    if energy_budget is None:
        return "spikelite" if model is None else model
    require(0 < energy_budget < math.inf, "the energy budget must be a positive number of microjoules")
    require(model in (None, models.LEAN), f"an energy budget searches the levers of {models.LEAN}, not of {model}")
    return models.LEAN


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


def _recipe(series: Series, task: Task, targets: tuple[str, ...]) -> Recipe:
    gaps = {} if series.observed is None else {"observed": series.observed}
    exact = [digest({"values": series.values, **gaps}), digest({"names": np.array(series.columns)}), series.known]
    if (phases := task.phases(series, range(1, len(series) + 1))) is not None:
        exact.append(digest({"phases": phases}))
    chosen = {"predict": list(targets) if targets != series.columns else None, "split": list(task.split)}
    return {"data": exact, "lookback": task.lookback, "horizon": task.horizon, **chosen}
