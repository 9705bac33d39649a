"""The papers' figures, from `published.csv`."""

import csv
from collections.abc import Sequence
from functools import cache
from importlib import resources
from statistics import fmean

from neurofc.bench.suite import Json, Suite


@cache
def entries() -> list[Json]:
    """One for each table, data set and model. Its `scores` are by name and then by horizon."""
    lines = resources.files("neurofc.bench").joinpath("published.csv").read_text().splitlines()
    found: dict[tuple[str, ...], Json] = {}
    for line in csv.DictReader(line for line in lines if not line.startswith("#")):
        score, horizons, values = (line.pop(key) for key in ("score", "horizons", "values"))
        entry = found.setdefault(tuple(line.values()), {**line, "scores": {}})
        entry["scores"][score] = dict(zip(horizons.split(), map(float, values.split()), strict=True))
    return list(found.values())


def beside(suite: Suite, dataset: str, horizons: Sequence[int], recipe: Json) -> list[Json]:
    """The figures for the mean of exactly these horizons.

    First comes the model's own paper or else the suite's; then other papers, its ablation, and the best other models.
    """
    model, settings = recipe["model"], {f"{key}={value}" for key, value in recipe["settings"].items()}
    ranks = {model: 0} | ({} if suite.model == model else {suite.model: 1})
    figures: dict[tuple[str, str], Json] = {}
    for entry in entries():
        applies = not entry["when"] or (entry["ours"] == model and settings.issuperset(entry["when"].split()))
        if (entry["suite"], entry["dataset"].lower()) == (suite.name, dataset) and applies:
            scores = {name: _mean(values, horizons) for name, values in entry["scores"].items()}
            if None not in scores.values():  # a printed mean comes later in the file, and replaces ours
                rank = 4 if not entry["ours"] else 3 if entry["when"] else ranks.get(entry["ours"], 2)
                paper = entry["source"].partition(",")[0]
                figures[paper, entry["model"]] = {"model": entry["model"], "source": entry["source"], **scores}
                figures[paper, entry["model"]]["rank"] = rank
    return sorted(figures.values(), key=lambda figure: figure.pop("rank"))


def _mean(values: dict[str, float], horizons: Sequence[int]) -> float | None:
    names = [str(horizon) for horizon in horizons]
    return fmean(values[name] for name in names) if set(names) <= set(values) else values.get("+".join(names))
