"""What a forecaster's report adds to its graph's profile: accuracy, and its paper's estimate."""

from typing import Any

import numpy as np

from neurofc import models
from neurofc.card import Card
from neurofc.data.task import Task
from neurofc.data.windows import Windows
from neurofc.export.files import digest
from neurofc.export.graph import Graph
from neurofc.hardware_sim.energy import microjoules_45nm
from neurofc.hardware_sim.engine import Engine
from neurofc.report.profile import with_and_without_head

EXAMPLE_CHANNELS = 4

Json = dict[str, Any]


def describe_forecaster(graph: Graph, card: Card, test: Windows, profile: Json) -> Json:
    """`task` is the same for two nets only if they were scored on the same values."""
    task, paper = card.task, models.part(card.model, "formula")
    shape = {"channels": len(task.columns), "lookback": task.lookback, "horizon": task.horizon}
    rates = {node["node"]: node["firing_rate"] for node in profile["nodes"]}
    estimate = paper.formula(
        models.config_type(card.model).pick(card.settings), **shape, rates=rates, targets=len(task.predict)
    )
    nodes = []
    for node in profile["nodes"]:
        term = estimate.get(node["node"])
        difference = paper.difference(node["node"]) if term else "not in the formula"
        nodes.append(
            node | {"formula": term, "formula_45nm_uj": microjoules_45nm(term or {}), "difference": difference}
        )
    return {
        "model": card.model,
        "finished": card.describe()["training"]["finished"],
        "search": card.describe()["search"],
        **shape,
        "predict": list(task.predict or task.columns),
        **profile,
        "nodes": nodes,
        "energy_uj": with_and_without_head(nodes, "formula_45nm") | profile["energy_uj"],
        "example": _example(graph, task, test),
        "task": digest({"first": test.future[0, task.targets], "rows": test.future[:, task.targets, -1]}),
    }


def _example(graph: Graph, task: Task, test: Windows) -> Json:
    """The middle window, so that it is not picked for its looks, in evenly spaced targets."""
    window = test[len(test) // 2 :][:1]
    forecast = Engine(graph).batch(window.graph_input).values[graph.output][0, :, 0]
    parts = {"past": window.past[0], "truth": window.future[0], "forecast": forecast}
    in_units = {key: task.in_units(values) for key, values in parts.items()}
    names = task.predict or task.columns
    shown = np.linspace(0, len(names) - 1, min(len(names), EXAMPLE_CHANNELS)).astype(int)
    channels = [{"name": names[i]} | {key: _plain(part[i]) for key, part in in_units.items()} for i in shown]
    return {"row": window.first_rows[0] + 1, "channels": channels}


def _plain(values: np.ndarray) -> list[float | None]:
    return [None if np.isnan(value) else value for value in values.tolist()]
