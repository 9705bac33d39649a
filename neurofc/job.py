"""One model to train on one task: how it is built, fitted and measured."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import nn

from neurofc import models, running
from neurofc.calibration import calibrate
from neurofc.card import Card
from neurofc.checkpoint import Checkpoint, build_module, weights_digest
from neurofc.data.cycle import Cycle
from neurofc.data.series import Series
from neurofc.data.task import Task
from neurofc.data.windows import Windows
from neurofc.export.chips import Chip
from neurofc.export.errors import require
from neurofc.export.graph import Graph
from neurofc.export.partition import on_chip
from neurofc.export.quantise import Range
from neurofc.export.rules import a_core_holds_one_neurons_synapses
from neurofc.fitting import Fit, Schedule, forecaster
from neurofc.forecasting import calibrate_intervals
from neurofc.hardware_sim.engine import reuse_memory
from neurofc.metrics import score

QUICK_WINDOWS = 128  # that an unfinished run's checkpoint, or a model without spikes, is calibrated on
_TABLE_NOTE = "the cycle table has a period of {:,} rows, and takes its phase from the times"

Keep = Callable[..., None]  # saves an unfinished run: a checkpoint, the state to go on from, and more provenance
Tell = Callable[[str], None]  # a line of progress


@dataclass(frozen=True, eq=False)
class Job:
    card: Card  # with no scores of its own yet
    series: Series
    train: Windows
    validation: Windows
    test: Windows
    seed: int
    epochs: int | None
    device: torch.device

    def but(self, **settings: Any) -> "Job":
        """With other settings. These may drop the cycle table, but not change it."""
        card = replace(self.card, settings=self.card.settings | settings)
        if settings.get("cycle", True):
            return replace(self, card=card)
        notes = [note for note in card.training["notes"] if note != _TABLE_NOTE.format(self.card.settings["period"])]
        task, training = replace(card.task, cycle=None), card.training | {"notes": notes}
        card = replace(card, settings=card.settings | {"period": 0}, task=task, training=training)
        train, validation, test = (replace(part, phases=None) for part in (self.train, self.validation, self.test))
        return replace(self, card=card, train=train, validation=validation, test=test)

    def quick(self) -> "Job":
        """For calibrating on few windows."""
        return replace(self, train=self.train.spread(QUICK_WINDOWS), validation=self.validation.spread(QUICK_WINDOWS))

    @contextmanager
    def started(self) -> Iterator[Fit]:
        """A new module's fit. Every draw is the CPU's, so a seed means the same on any device."""
        reuse_memory()
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(self.seed)
            module, task = self._module(), self.card.task
            if prepare := getattr(module, "prepare", None):
                prepare(task.training_rows(self.series), task.phases(self.series, range(1, task.split.train + 1)))
            yield Fit(module, self.train, self.validation, Schedule.pick(self.card.settings), self.epochs)

    def fitted(self, progress: bool) -> Fit:
        """To the end, with no file to resume from."""
        with self.started() as fit:
            while not fit.finished:
                fit.epoch(progress)
        return fit

    def calibrated(self, fit: Fit) -> Checkpoint:
        """The fit's best weights so far, in a module of their own."""
        require(fit.best, "training diverged: set a lower lr")
        with torch.random.fork_rng(devices=[]):  # so that the fit misses no draw
            module = self._module()
        module.load_state_dict(fit.best)
        calibration = calibrate(module.eval(), self._lower, self.train, self.validation)
        training = self.card.training | {"validation": list(fit.history)}
        card = replace(self.card, training=training, weights_sha256=weights_digest(fit.best))
        return Checkpoint(module.cpu(), card, calibration)

    def measured(self, model: Checkpoint, tested: bool) -> Checkpoint:
        """With intervals and, if `tested`, its scores."""
        test = self.test if tested else None
        metrics = score(forecaster(model.module.to(self.device)), self.test) if tested else None
        intervals = calibrate_intervals(self.graph(model), self.card.task, self.validation, test)
        return replace(model, module=model.module.cpu(), card=replace(model.card, metrics=metrics, intervals=intervals))

    def graph(self, model: Checkpoint) -> Graph:
        return self._lower(model.module, model.calibration.ranges, model.calibration.wide_head)

    def on_test(self, model: Checkpoint) -> dict[str, Any]:
        """The integer network's scores and counted energy."""
        run = running.forecast(self.graph(model), self.test, "engine", False)
        return {**(run.metrics or {}), "energy_uj": run.tally.microjoules_45nm()}

    def without_spikes(self, progress: bool) -> dict[str, Any]:
        """The baseline that is this model trained afresh, with no spiking path."""
        twin = self.but(fsse=False)
        return twin.on_test(twin.quick().calibrated(twin.fitted(progress)))

    def notes_on(self, module: nn.Module) -> list[str]:
        """Its own, and what its shape rules out. That is no refusal, since a user's target may have larger cores."""
        graph, chip = self._lower(module, defaultdict(lambda: Range(1, 1)), False), Chip.of("loihi2")
        faults = [
            f"this model will not export for loihi2. In {node.name}, {fault}"
            for node in on_chip(graph)
            for fault in a_core_holds_one_neurons_synapses(node, graph, chip)
        ]
        return [*faults[:1], *getattr(module, "notes", ())]

    def _module(self) -> Any:
        return build_module(self.card.model, self.card.settings, self.card.task).to(self.device)

    def _lower(self, *given: Any) -> Graph:
        return models.part(self.card.model, "lowering").lower(*given)


def with_cycle(task: Task, series: Series, config: Any) -> tuple[Task, Any, list[str]]:
    """For a model that asks for a cycle table: both with the cycle that was found, and a note of it."""
    if not getattr(config, "cycle", False):
        return task, config, []
    if cycle := Cycle.find(series, task.training_rows(series), config.period):
        return replace(task, cycle=cycle), replace(config, period=cycle.period), [_TABLE_NOTE.format(cycle.period)]
    unseen = "shows no day, week or year that repeats at even steps"
    why = "has no times to give it a phase" if series.times is None else unseen
    return task, replace(config, cycle=False), [f"there is no cycle table, as the series {why}"]
