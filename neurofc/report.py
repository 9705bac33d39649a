"""The report: accuracy beside the baselines, and counted events beside the paper's estimate."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from neurofc import models, views
from neurofc.card import Card
from neurofc.export.chips import Chip
from neurofc.export.errors import require
from neurofc.export.files import PathLike, atomic
from neurofc.export.graph import Graph
from neurofc.export.ops import Layer, Place
from neurofc.export.rules import violations
from neurofc.export.signals import Kind
from neurofc.export.size import estimate_cores
from neurofc.hardware_sim.energy import PRICES_45NM_PJ, microjoules_45nm
from neurofc.hardware_sim.events import totals
from neurofc.metrics import Metrics
from neurofc.running import Run


@dataclass(frozen=True, repr=False)
class Report:
    """Events and energies are means for one window of all channels."""

    content: dict[str, Any]

    @property
    def metrics(self) -> Metrics:
        return self.content["metrics"]

    @property
    def energy_uj(self) -> dict[str, float]:
        return self.content["energy_uj"]

    def to_dict(self) -> dict[str, Any]:
        return self.content

    def __repr__(self) -> str:
        return views.as_text(views.report(self.content))

    def save(self, path: PathLike) -> None:
        """As a self-contained page or as JSON, by the file's suffix."""
        suffix = Path(path).suffix.lower()
        require(suffix in (".html", ".json"), f"cannot write {path}: a report is .html or .json")
        text = json.dumps(self.content, indent=2) if suffix == ".json" else views.as_html(views.report(self.content))
        with atomic(path) as scratch:
            scratch.write_text(text, encoding="utf-8")


def describe_graph(graph: Graph, chip: Chip) -> dict[str, Any]:
    found = violations(graph, chip)
    layout = [
        {
            "node": node.name,
            "op": type(node.op).__name__,
            "place": str(node.op.place),
            "width": graph.signals[node.name].width,
        }
        | {"neuron": type(node.op.neuron).__name__ if isinstance(node.op, Layer) else None}
        for node in graph.nodes
    ]
    estimates = {"cores": estimate_cores(graph, chip), "period": graph.period}
    return {"target": chip.name, "fits": not found, "violations": found, "layout": layout, **estimates}


def energy_report(graph: Graph, chip: Chip, run: Run) -> dict[str, Any]:
    """What a report says of any graph: its counted events, by node, and their price."""
    nodes = []
    for node in graph.nodes:
        events = {event: count / run.windows for event, count in totals(run.tally.counts[node.name]).items()}
        signal = graph.signals[node.name]
        fires = signal.kind in (Kind.SPIKES, Kind.GRADED, Kind.WIDE)
        nodes.append(
            {
                "node": node.name,
                "place": str(node.op.place),
                "events": events,
                "firing_rate": events["messages"] / math.prod(signal.shape) if fires else None,
                "events_45nm_uj": microjoules_45nm(events),
            }
        )
    summary = run.to_dict()
    return {
        **{key: summary[key] for key in ("windows", "rows", "metrics", "overflows")},
        "energy_uj": _totals(nodes, "events_45nm"),
        "energy_uj_by_place": {
            str(place): sum(node["events_45nm_uj"] for node in nodes if node["place"] == place) for place in Place
        },
        "prices_pj": PRICES_45NM_PJ,
        "nodes": nodes,
        "period": graph.period,
        "target": chip.name,
        "cores": estimate_cores(graph, chip),
    }


def forecaster_report(
    graph: Graph, card: Card, chip: Chip, data: str, run: Run, exact: Metrics | None, baselines: dict[str, Any]
) -> Report:
    content, task, paper = energy_report(graph, chip, run), card.task, models.part(card.model, "formula")
    shape = {"channels": len(task.columns), "lookback": task.lookback, "horizon": task.horizon}
    rates = {node["node"]: node["firing_rate"] for node in content["nodes"]}
    estimate = paper.formula(models.config_type(card.model).pick(card.settings), **shape, rates=rates)
    for node in content["nodes"]:
        term = estimate.get(node["node"])
        difference = paper.difference(node["node"]) if term else "not in the formula"
        node |= {"formula": term, "formula_45nm_uj": microjoules_45nm(term or {}), "difference": difference}
    content["energy_uj"] |= _totals(content["nodes"], "formula_45nm")
    return Report(
        {"model": card.model, "data": data, **shape, "float_metrics": exact, "baselines": baselines, **content}
    )


def _totals(nodes: list[dict[str, Any]], method: str) -> dict[str, float]:
    return {
        method: sum(node[f"{method}_uj"] for node in nodes if node["node"] not in models.HEAD_NODES),
        f"{method}_with_head": sum(node[f"{method}_uj"] for node in nodes),
    }
