"""Measures a float model, and its integer graph against it, on validation windows. Only summaries are kept."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import nn

from neurofc.data.windows import Windows
from neurofc.export.graph import Graph, Node
from neurofc.export.quantise import Range
from neurofc.export.signals import Kind
from neurofc.fitting import as_tensor
from neurofc.hardware_sim.batch import Tally
from neurofc.hardware_sim.engine import Engine
from neurofc.hardware_sim.kernels.integers import Gauges
from neurofc.metrics import Scores, in_batches
from neurofc.ordering import lane_orders

ROWS = 32_768  # windows times channels; past this, calibration takes evenly spaced windows
STOCK_HEAD_TOLERANCE = 0.005  # of the float model's MSE: what the stock head's narrower sums may cost

Lowering = Callable[[Any, dict[str, Range], bool], Graph]


@dataclass(frozen=True)
class Calibration:
    ranges: dict[str, Range]
    wide_head: bool
    measured: dict[str, Any]  # what `compare` gave for the graph that these two lower to
    lane_orders: dict[str, list[int]] = field(default_factory=dict)  # for each attention node, from its masks

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Calibration":
        return cls(**{**fields, "ranges": {name: Range(*pair) for name, pair in fields["ranges"].items()}})


def calibrate(module: nn.Module, lower: Lowering, train: Windows, validation: Windows) -> Calibration:
    """Ranges cover training windows too, since the validation rows may be a quiet stretch."""
    windows, others = (
        part.spread(rows // part.past.shape[1]) for part, rows in ((validation, ROWS), (train, ROWS // 4))
    )
    found = _ranges(module, windows), _ranges(module, others)
    ranges = {name: Range(*map(max, found[0][name], found[1][name])) for name in found[0]}
    graph = lower(module, ranges, False)
    orders = lane_orders(graph, windows)
    stock = Calibration(ranges, False, compare(module, graph, windows), orders)
    allowed = STOCK_HEAD_TOLERANCE * stock.measured["float"]["mse"]
    if stock.measured["deviation_mse"] > allowed:
        wide = Calibration(ranges, True, compare(module, lower(module, ranges, True), windows), orders)
        if stock.measured["deviation_mse"] - wide.measured["deviation_mse"] > allowed:
            return wide
    return stock


def _traces(module: Any, windows: Windows) -> Iterator[tuple[Windows, dict[str, torch.Tensor]]]:
    for batch in in_batches(windows):
        with torch.no_grad():
            trace = module.trace(as_tensor(batch.inputs(), module))
        yield batch, trace


def _ranges(module: nn.Module, windows: Windows) -> dict[str, Range]:
    peaks: dict[str, float] = defaultdict(float)
    squares: dict[str, float] = defaultdict(float)
    for batch, trace in _traces(module, windows):
        for name, values in trace.items():
            peaks[name] = max(peaks[name], values.abs().max().item())
            squares[name] += values.square().mean().item() * len(batch) / len(windows)
    return {name: Range(peak, math.sqrt(squares[name])) for name, peak in peaks.items()}


def compare(module: nn.Module, graph: Graph, windows: Windows) -> dict[str, Any]:
    """Both models' scores, and for each node its error against the float model and how full its registers got.

    The error is the share of bits that differ for spikes and masks, and relative RMS for the rest.
    """
    engine, tally = Engine(graph), Tally()
    scores = {"float": Scores(), "integer": Scores(), "deviation": Scores()}
    sums: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2))  # of errors, and of what they are relative to
    for batch, trace in _traces(module, windows):
        result = engine.batch(batch.graph_input)
        tally.add(result)
        for node in graph.nodes:
            if node.name in trace:
                values, kind = result.values[node.name], graph.signals[node.name].kind
                sums[node.name] += _error(values, node.scale, kind, trace[node.name].cpu())
        exact, integer = trace[graph.output].cpu().numpy(), result.values[graph.output][:, :, 0]
        scores["float"].add(exact, batch.future)
        scores["integer"].add(integer, batch.future)
        scores["deviation"].add(integer, np.where(np.isnan(batch.future), np.nan, exact))
    nodes = []
    for node in graph.nodes:
        binary = graph.signals[node.name].kind in (Kind.SPIKES, Kind.BITS)
        ratio = float(sums[node.name][0] / max(sums[node.name][1], 1e-30)) if node.name in sums else None
        error = ratio if binary or ratio is None else math.sqrt(ratio)
        nodes.append(
            describe_node(node, error, "bits differing" if binary else "relative RMS", tally.gauges[node.name])
        )
    return {
        "windows": len(windows),
        "float": scores["float"].result(),
        "integer": scores["integer"].result(),
        "deviation_mse": scores["deviation"].result()["mse"],
        "energy_uj": tally.microjoules_45nm(),
        "nodes": nodes,
    }


def describe_node(node: Node, error: float | None, error_kind: str, gauges: Gauges) -> dict[str, Any]:
    return {
        "node": node.name,
        "op": type(node.op).__name__,
        "place": str(node.op.place),
        "error": error,
        "error_kind": error_kind,
        "headroom_bits": min((gauge.headroom_bits for gauge in gauges.values()), default=None),
        "registers": {name: gauge._asdict() for name, gauge in gauges.items()},
    }


def overflows(measured: dict[str, Any], remedy: str) -> list[str]:
    return [
        f"{node['node']}: {gauge['beyond']:,} values overflow its {gauge['bits']}-bit {register}; {remedy}"
        for node in measured["nodes"]
        for register, gauge in node["registers"].items()
        if gauge["beyond"]
    ]


def _error(values: np.ndarray, scale: float, kind: Kind, exact: torch.Tensor) -> tuple[float, float]:
    if kind is Kind.BITS:
        values = np.unpackbits(values, axis=-1, count=values.shape[1], bitorder="little")
    squared = (torch.from_numpy(values).reshape(exact.shape) / scale - exact).square().sum().item()
    return squared, exact.numel() if kind in (Kind.SPIKES, Kind.BITS) else exact.square().sum().item()
