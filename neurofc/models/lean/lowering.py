"""SpikeLite's encoder and head, with the host's table and change coding around them. The model is only read."""

from collections import ChainMap, defaultdict
from dataclasses import replace

import numpy as np

from neurofc.export import ops
from neurofc.export.graph import INPUT, Graph, Node
from neurofc.export.quantise import Range, integers
from neurofc.export.signals import Kind, Signal
from neurofc.models.lean.model import Lean
from neurofc.models.spikelite.lowering import Ranges, lower_encoder, lower_head
from neurofc.neurons.surrogate import as_doubles

FLAT = 1e-6  # sums that stay below this give no range to scale by


def lower(model: Lean, ranges: Ranges, wide_head: bool) -> Graph:
    """`wide_head` asks for a custom head, with 24-bit sums, in place of the stock one with 16."""
    if ranges["sums"].peak < FLAT:  # a window that does move has unit variance
        ranges = defaultdict(lambda: Range(4, 1))
    config, table = model.config, as_doubles(model.table)
    weight, columns, gain = map(as_doubles, model.folded_head())
    head, z_scale = lower_head(weight, "projection", ranges, wide_head, config.bits)
    *nodes, projection = _encoder(model, ranges, z_scale)
    if config.change:
        scale = nodes[-1].scale
        nodes.insert(2, Node("changes", ops.Changes(max(round(config.change * scale), 1)), ("normalise",), scale))
        projection = _reading(projection, "normalise", "changes")
    gain, hedge = np.tile(gain / head.scale, (len(table), 1)), model.hedge.item()
    repeated = integers(columns) if len(columns) > weight.shape[1] else None
    restore = ops.Dequantise((1 - hedge) * gain, 0 * gain, columns=repeated, hedge=hedge or None)
    sources = ("head", "moments", *[INPUT] * bool(hedge))
    nodes += [projection, head, Node("restore" if config.period else "forecast", restore, sources)]
    if config.period:
        cycle = ops.CycleTable(table.astype(np.float32))
        between = [_reading(node, INPUT, "decycle") for node in nodes]
        nodes = [Node("decycle", cycle, (INPUT,)), *between, Node("forecast", cycle, (INPUT, "restore"))]
    return Graph(Signal(Kind.REAL, len(table), len(model.fsse.last_weight) + bool(config.period), 1), tuple(nodes))


def _encoder(model: Lean, ranges: Ranges, z_scale: float) -> list[Node]:
    """The channels' gains go into the multiplier that each of the projection's neurons has anyway."""
    gains = as_doubles(model.channel_gain)
    most = np.abs(gains).max()
    before_gains = ChainMap({"projection": ranges["sums"]}, ranges)  # type: ignore[arg-type]
    *nodes, last = lower_encoder(model, before_gains, z_scale * most, model.config.bits)
    assert isinstance(last.op, ops.Projection)
    op = replace(last.op, gain=integers(last.op.gain * gains / most)) if model.config.channel_gains else last.op
    return [*nodes, replace(last, op=op, scale=z_scale)]


def _reading(node: Node, old: str, new: str) -> Node:
    return replace(node, inputs=tuple(new if name == old else name for name in node.inputs))
