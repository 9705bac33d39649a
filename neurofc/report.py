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
from neurofc.export.ops import Place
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


def make_report(
    graph: Graph, card: Card, chip: Chip, data: str, run: Run, exact: Metrics | None, baselines: dict[str, Any]
) -> Report:
    events = {
        name: {event: count / run.windows for event, count in totals(counts).items()}
        for name, counts in run.tally.counts.items()
    }
    rates = {
        name: events[name]["messages"] / math.prod(graph.signals[name].shape)
        for name in events
        if graph.signals[name].kind in (Kind.SPIKES, Kind.GRADED)
    }
    task, paper = card.task, models.part(card.model, "formula")
    config = models.part(card.model, "config").Config.pick(card.settings)
    estimate = paper.formula(config, len(task.columns), task.lookback, task.horizon, rates)
    nodes = [
        {
            "node": node.name,
            "place": str(node.op.place),
            "events": events[node.name],
            "firing_rate": rates.get(node.name),
            "events_45nm_uj": microjoules_45nm(events[node.name]),
            "formula": estimate.get(node.name),
            "formula_45nm_uj": microjoules_45nm(estimate.get(node.name, {})),
            "difference": paper.DIFFERENCES[node.name] if node.name in estimate else "not in the formula",
        }
        for node in graph.nodes
    ]
    energy = {}
    for method in ("formula_45nm", "events_45nm"):
        energy[method] = sum(node[f"{method}_uj"] for node in nodes if node["node"] not in models.HEAD_NODES)
        energy[f"{method}_with_head"] = sum(node[f"{method}_uj"] for node in nodes)
    summary = run.to_dict()
    return Report(
        {
            "model": card.model,
            "data": data,
            "channels": len(task.columns),
            "lookback": task.lookback,
            "horizon": task.horizon,
            **{key: summary[key] for key in ("windows", "rows", "metrics", "overflows")},
            "float_metrics": exact,
            "baselines": baselines,
            "energy_uj": energy,
            "energy_uj_by_place": {
                str(place): sum(node["events_45nm_uj"] for node in nodes if node["place"] == place) for place in Place
            },
            "prices_pj": PRICES_45NM_PJ,
            "nodes": nodes,
            "period": graph.period,
            "target": chip.name,
            "cores": estimate_cores(graph, chip),
        }
    )
