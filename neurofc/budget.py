"""Searches `spikelite-lean`'s levers for the most accurate model within an energy budget. It sees no test row.

The energy is that of counted events at 45 nm, with the head and the host, for one window of all channels.
"""

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import Any

import torch

from neurofc.checkpoint import Checkpoint
from neurofc.export.errors import require
from neurofc.export.graph import Graph
from neurofc.hardware_sim.batch import Tally, spans
from neurofc.hardware_sim.energy import microjoules_45nm
from neurofc.hardware_sim.engine import Engine
from neurofc.hardware_sim.events import totals
from neurofc.job import Job, Keep, Tell
from neurofc.views.blocks import energy

Levers = dict[str, Any]
Trial = dict[str, Any]  # as the checkpoint keeps it

LEVERS = "cycle", "branches", "width", "head_steps", "firing", "prune", "bits", "change"
LEANEST: Levers = {"cycle": False, "branches": 1, "width": 2, "head_steps": 8, "prune": 0.9}
MIXES: tuple[Levers, ...] = (  # each is tried as it stands and, if that is over the budget, cut down to it
    {},
    {"branches": 4, "width": 48},
    {"prune": 0.0},
    {"branches": 1, "width": 16, "head_steps": 96, "bits": 4, "firing": 0.02},
    {"branches": 1, "width": 16, "head_steps": 96, "prune": 0.6, "change": 0.5},
    {"branches": 1, "width": 8, "head_steps": 48, "prune": 0.7},
    {"branches": 1, "width": 4, "head_steps": 24, "prune": 0.85},
)
CUTS = 2  # of a mix, at most
STRETCHES, STRETCH_WINDOWS = 6, 64  # of the training part, and as many of the validation part
MARGIN = 1.02  # on the dearest stretch
SCALING_NODES = "projection", "head"  # whose energy is in proportion to their weights


class Search:
    """Every trial is a whole training run from the same seed, so the best one is the result as it stands."""

    def __init__(self, job: Job, budget_uj: float, fixed: Collection[str], earlier: Checkpoint | None) -> None:
        """The `fixed` settings stay as `job` has them. `earlier` is the best of an interrupted search."""
        self._job, self._budget, self.best = job, budget_uj, earlier
        self._free = set(LEVERS) - set(fixed) - ({"cycle"} if "period" in fixed else set())
        self.trials: list[Trial] = list(earlier.card.training["search"]["trials"]) if earlier else []

    def run(self, progress: bool, tried: Callable[[Trial], None]) -> Checkpoint:
        """`tried` is told of each new trial, once `best` is up to date."""

        def trial(mix: Levers) -> Trial:
            levers = self._levers(mix)
            if known := next((known for known in self.trials if known["settings"] == levers), None):
                return known
            self._try(levers, progress)
            tried(self.trials[-1])
            return self.trials[-1]

        trial(LEANEST)
        for mix in MIXES:
            last = trial(mix)
            for _ in range(CUTS):
                if last["within"] or not (smaller := self._cut_down(last)):
                    break
                last = trial(smaller)
        assert self.best
        return self.best

    def summary(self) -> dict[str, Any]:
        """A trial is on the frontier unless another is both cheaper and more accurate."""

        def beaten(trial: Trial) -> bool:
            return any(other["energy_uj"] < trial["energy_uj"] and other["mse"] < trial["mse"] for other in self.trials)

        trials = [trial | {"frontier": not beaten(trial), "chosen": trial is self._chosen()} for trial in self.trials]
        return {"budget_uj": self._budget, "trials": trials}

    def _chosen(self) -> Trial | None:
        return min((trial for trial in self.trials if trial["within"]), key=lambda trial: trial["mse"], default=None)

    def _levers(self, mix: Levers) -> Levers:
        levers = {name: self._job.card.settings[name] for name in LEVERS}
        levers |= {name: value for name, value in mix.items() if name in self._free}
        if "head_steps" in self._free:
            levers["head_steps"] = min(levers["head_steps"], self._job.card.task.horizon)
        return levers

    def _try(self, levers: Levers, progress: bool) -> None:
        job = self._job.but(**levers)
        model = job.calibrated(job.fitted(progress))
        measured, dearest = (
            model.calibration.measured,
            max(_stretches(job, job.graph(model)), key=Tally.microjoules_45nm),
        )
        bound = MARGIN * dearest.microjoules_45nm()
        scaling = sum(microjoules_45nm(totals(dearest.counts[node])) for node in SCALING_NODES) / dearest.windows
        fixed = " with the settings given" * (len(self._free) < len(LEVERS))
        require(
            self.trials or bound <= self._budget,
            f"an energy budget of {self._budget:g} uJ is out of reach: the least that the search can promise{fixed} "
            f"is {_rounded_up(bound):g} uJ for a window of all channels",
        )
        self.trials.append(
            {
                "settings": levers,
                **{key: measured["integer"][key] for key in ("mse", "mae")},
                "energy_uj": measured["energy_uj"],
                "bound_uj": bound,
                "weights_uj": MARGIN * scaling,
                "within": bound <= self._budget,
            }
        )
        if self._chosen() is self.trials[-1]:
            self.best = model

    def _cut_down(self, trial: Trial) -> Levers | None:
        """With as many weights as the budget has room for: narrower or, if the width is fixed, pruned more."""
        levers, share = trial["settings"], 1 - (trial["bound_uj"] - self._budget) / trial["weights_uj"]
        if "width" in self._free:
            return levers | {"width": width} if (width := math.floor(levers["width"] * share)) >= 2 else None
        prune = math.ceil(100 * (1 - (1 - levers["prune"]) * share)) / 100
        return levers | {"prune": prune} if "prune" in self._free and prune < 1 else None


def _stretches(job: Job, graph: Graph) -> Iterator[Tally]:
    """Firing drifts with the seasons, so a mean would promise too much."""
    engine = Engine(graph)
    for part in (job.train, job.validation):
        for span in spans(len(part), math.ceil(len(part) / STRETCHES)):
            tally = Tally()
            for batch in engine.run(part[span].spread(STRETCH_WINDOWS).graph_input):
                tally.add(batch)
            yield tally


def _rounded_up(value: float) -> float:
    """To three figures."""
    unit = 10.0 ** (math.floor(math.log10(value)) - 2)
    return math.ceil(value / unit) * unit


def searched(
    job: Job,
    budget_uj: float,
    fixed: Collection[str],
    earlier: Checkpoint | None,
    keep: Keep,
    tell: Tell,
    progress: bool,
) -> tuple[Job, Checkpoint]:
    """The job that won, and its model. An interrupted search keeps its trials, and so needs no other state."""
    search = Search(job, budget_uj, fixed, earlier)

    def tried(trial: Trial) -> None:
        assert search.best
        keep(search.best, {"trials": torch.tensor(len(search.trials))}, search=search.summary())
        over = "" if trial["within"] else ", over the budget"
        tell(f"trial {len(search.trials)}: validation MSE {trial['mse']:.4f} at {energy(trial['energy_uj'])}{over}")

    if earlier:
        tell(f"resuming after trial {len(search.trials)}")
    best = search.run(progress, tried)
    job = job.but(**best.card.settings)
    notes = [*job.card.training["notes"], *job.notes_on(best.module)]
    if (spent := job.on_test(best)["energy_uj"]) > budget_uj:
        notes.append(f"on the test rows it takes {energy(spent)}, over the budget: they fire more than any before")
    training = best.card.training | {"search": search.summary(), "notes": notes}
    return job, replace(best, card=replace(best.card, training=training))
