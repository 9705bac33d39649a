"""The engine against Lava, on graphs made for the purpose."""

import numpy as np
from helpers import every_hspsn_op, every_layer, every_op, needs_lava

from neurofc.export import ops
from neurofc.export.fixed import NEVER_FIRES
from neurofc.export.graph import INPUT, Graph, Node
from neurofc.export.signals import Kind, Signal
from neurofc.hardware_sim import events
from neurofc.hardware_sim.engine import Engine
from neurofc.hardware_sim.events import totals
from neurofc.hardware_sim.lava_backend import run
from neurofc.hardware_sim.verify import compare

pytestmark = needs_lava


def disagreements(graph, x):
    checks = compare(graph, x)
    assert all(check.values for check in checks)
    return [check.node for check in checks if check.mismatches or check.count_mismatches]


def test_every_op_with_lanes_that_no_tile_divides():
    graph, x = every_op(lanes=11, tile=3)
    batch = Engine(graph).batch(x)
    assert all(values.any() for values in batch.values.values())
    assert totals(batch.counts["attention"])["tiles_skipped"]
    assert disagreements(graph, x) == []


def test_hspsns_ops_with_steps_that_the_slices_do_not_divide():
    graph, x = every_hspsn_op()
    assert all(values.any() for values in Engine(graph).batch(x).values.values())
    assert disagreements(graph, x) == []


def test_every_kind_of_stock_synapse_over_consecutive_samples():
    graph, x = every_layer()
    assert all(values.any() for values in Engine(graph).batch(x).values.values())
    assert disagreements(graph, x) == []


def test_messages_and_tiles_are_those_that_lava_counted(monkeypatch):
    """A fault in the engine's counting, which leaves every value right, is found."""
    count = events.Counter.__call__

    def miscount(*arguments, **options):
        counts = count(*arguments, **options)
        counts["fsse"][events.Event.MESSAGES, 0] += 1
        counts["attention"][events.Event.TILES_SKIPPED, 10] += 1
        return counts

    monkeypatch.setattr(events.Counter, "__call__", miscount)
    assert disagreements(*every_op()) == ["fsse", "attention"]


def test_stock_neurons_at_their_edges():
    """Every kind of decay, thresholds that tie, odd and lopsided weights, and currents that wrap."""
    rng = np.random.default_rng(0)
    layers = {
        "ties": ops.Neurons(ops.Cuba(4096, 0, 2)),
        "no_decay": ops.Dense(rng.integers(-128, 128, (3, 7)), ops.Cuba(0, 0, 900)),
        "leaky": ops.Dense(2 * rng.integers(-128, 128, (3, 7)), ops.Cuba(1229, 77, NEVER_FIRES)),
        "positive": ops.Dense(rng.integers(0, 4, (3, 2)), ops.Cuba(4095, 1, 0)),
        "wrapping": ops.Dense(rng.integers(-128, 128, (3, 9)), ops.Cuba(1, 4000, NEVER_FIRES)),
    }
    graph = Graph(Signal(Kind.GRADED, 2, 12, 3), tuple(Node(name, op, (INPUT,)) for name, op in layers.items()))
    x = rng.integers(-1, 3, (4, 2, 12, 3)) * np.array([1, 9, 300, 16000])[:, None, None, None]
    assert Engine(graph).batch(x).gauges["wrapping"]["state"].beyond
    assert disagreements(graph, x) == []


def test_more_windows_than_one_run_records(monkeypatch):
    monkeypatch.setattr(run, "RECORD_VALUES", 1)
    graph, x = every_op(lanes=1)
    assert disagreements(Graph(graph.input, graph.nodes[:4]), x[:2]) == []
