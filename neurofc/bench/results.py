"""A folder's cells as rows, means over seeds and then over horizons, in JSON that is small enough to commit."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from neurofc.bench import published
from neurofc.bench.folder import RESULTS, Folder, write_text
from neurofc.bench.suite import Json, Suite
from neurofc.report.documents import Document
from neurofc.views import markdown
from neurofc.views import suite as views
from neurofc.views.blocks import View

MEASURES = "windows", "fits", "cores", "fewest_cores", "latency_us", "energy_uj", "validation_loss", "training_s"
DIGITS = 7


@dataclass(frozen=True, repr=False)
class Results(Document):
    """Of all that a folder holds. `counts` are of the last command's own cells: `kept`, `ran` and `failed`."""

    counts: dict[str, int]

    def view(self) -> View:
        return views.suite(self.content)

    def to_dict(self) -> Json:
        return self.content | {"counts": self.counts}

    def write(self, folder: Path) -> None:
        texts = as_json(self.content), markdown.as_markdown(self.view())
        for name, text in zip(RESULTS, texts, strict=False):
            write_text(folder / name, text)
        self.save(folder / RESULTS[-1])


def as_json(content: Json) -> str:
    """A line for each row, so that a change makes a small diff."""

    def text(value: Any) -> str:
        if value and isinstance(value, list):
            return "[\n" + ",\n".join(json.dumps(item, separators=(",", ":")) for item in value) + "\n]"
        return json.dumps(value)

    return "{\n" + ",\n".join(f'"{key}": {text(value)}' for key, value in content.items()) + "\n}\n"


def tabulate(suite: Suite, folder: Folder) -> Json:
    commands = folder.commands()
    groups: dict[tuple[str, str], dict[int, list[Json]]] = defaultdict(lambda: defaultdict(list))
    failed, unfinished, versions = [], [], defaultdict(set)
    for cell in _cells(folder, commands):
        place = {key: cell[key] for key in ("dataset", "model", "horizon", "seed")}
        if cell.get("result"):
            groups[cell["dataset"], cell["model"]][cell["horizon"]].append(cell)
            for name, version in cell["result"]["versions"].items():
                versions[name].add(version)
        elif cell.get("error"):
            failed.append(place | {"reason": cell["error"]})
        else:
            unfinished.append(place)
    order = list(dict.fromkeys(dataset for dataset, _ in groups))
    tasks = [dict(sorted(groups[key].items())) for key in sorted(groups, key=lambda key: order.index(key[0]))]
    absent = {name: why for command in commands for name, why in command["not_run"].items() if name not in order}
    return {
        "suite": suite.name,
        "protocol": suite.protocol,
        "scores": suite.scores,
        "higher_is_better": suite.higher_is_better,
        "commands": list(dict.fromkeys(command["command"] for command in commands)),
        "versions": {name: ", ".join(sorted(found)) for name, found in versions.items()},
        "means": [_rounded(_row(suite, task)) for task in tasks],
        "rows": [_rounded(_row(suite, {horizon: cells})) for task in tasks for horizon, cells in task.items()],
        "failed": failed,
        "unfinished": unfinished,
        "not_run": [{"dataset": name, "reason": why} for name, why in absent.items()],
    }


def _cells(folder: Folder, commands: list[Json]) -> Iterator[Json]:
    """Each place in the tables once. Cells that differ in more than their horizon and seed never share a mean."""
    asked = [cell | {"model": command["model"]} for command in commands for cell in command["cells"]]
    contents, families = defaultdict(set), defaultdict[tuple[str, ...], set[str]](set)
    for cell in asked:
        contents[cell["dataset"]].add(cell["content"])
        families[cell["dataset"], cell["content"], cell["model"]].update(filter(None, [cell["family"]]))
    places = {}
    for cell in asked:
        name, model, family = cell["dataset"], cell["model"], cell["family"]
        if family and len(families[name, cell["content"], model]) > 1:
            model += f" [{family[:6]}]"
        name += f" [{cell['content']}]" * (len(contents[name]) > 1)
        places[name, model, cell["horizon"], cell["seed"]] = cell | {"dataset": name, "model": model}
    return (folder.cell(cell["key"]) | cell for cell in places.values())


def _row(suite: Suite, by_horizon: dict[int, list[Json]]) -> Json:
    """Each horizon counts once. The deviation is between seeds, of those that every horizon has."""

    def scores(metrics: Json | None, *more: str) -> Json | None:
        return metrics and {key: metrics[key] for key in (*suite.scores, *more) if key in metrics}

    def measured(result: Json) -> Json:
        return {
            "metrics": scores(result["metrics"]),
            **({"float_metrics": scores(result["float_metrics"])} if "float_metrics" in result else {}),
            "baselines": {name: scores(entry, "energy_uj") for name, entry in result["baselines"].items()},
            **{key: result[key] for key in MEASURES if key in result},
        }

    by_seed = [{cell["seed"]: measured(cell["result"]) for cell in cells} for cells in by_horizon.values()]
    seeds, first = sorted(set.intersection(*map(set, by_seed))), next(iter(by_horizon.values()))[0]
    each = [_mean([cells[seed]["metrics"] for cells in by_seed]) for seed in seeds]
    deviation = {key: _deviation([one.get(key) for one in each]) for key in suite.scores}
    known, horizons = first["as_published"], list(by_horizon)
    return {
        "dataset": first["dataset"],
        "model": first["model"],
        "horizons": horizons,
        "seeds": sorted(set().union(*by_seed)),
        "cells": sum(map(len, by_seed)),
        **_mean([_mean([cells[seed] for seed in sorted(cells)]) for cells in by_seed]),
        "deviation": deviation,
        "published": published.beside(suite, known, horizons, first["recipe"]) if known else [],
    }


def _mean(values: list[Any]) -> Any:
    """Of numbers, or key by key. What any of them lacks has no mean, and a truth must hold in all."""
    if any(value is None for value in values):
        return None
    if isinstance(values[0], dict):
        return {key: _mean([value.get(key) for value in values]) for key in values[0]}
    if all(value == values[0] for value in values):
        return values[0]
    return False if isinstance(values[0], bool) else fmean(values)


def _deviation(values: list[Any]) -> float | None:
    return stdev(values) if len(values) > 1 and None not in values else None


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    return float(f"{value:.{DIGITS}g}") if isinstance(value, float) else value
