import numpy as np
import pytest
from helpers import every_op, single

from neurofc.export import ops, quantise, rules
from neurofc.export.chips import CHIPS
from neurofc.export.errors import InputError
from neurofc.export.graph import INPUT, Graph, Node
from neurofc.export.signals import Kind, Signal
from neurofc.export.size import estimate_cores
from neurofc.hardware_sim.engine import Engine

GRADED = Signal(Kind.GRADED, lanes=2, steps=4, width=3)
NEURON = ops.Cuba(4096, 0, 10)


def test_the_schedule_gives_each_node_its_active_steps():
    graph, _ = every_op()  # nine observations, three attention steps
    spans = {name: (signal.start, signal.end) for name, signal in graph.signals.items()}
    assert spans["fsse"] == (0, 9)
    assert spans["z"] == spans["mask"] == (9, 10)
    assert spans["tokens"] == (9, 12)
    assert spans["qkv"] == spans["attended"] == (10, 13)
    assert spans["head"] == (14, 15)
    assert graph.period == 15


@pytest.mark.parametrize(
    ("op", "message"),
    [
        (ops.Dense(np.ones((4, 2), int), NEURON), r"weight has shape \(4, 2\), not \(3, 2\)"),
        (ops.Dense(np.ones((3, 2)), NEURON), "signed integers"),
        (ops.GatedLif(np.ones((2, 1), int), np.ones((2, 1), int)), "one value a step"),
        (ops.Repeat(2), "one step of input"),
        (ops.Attention(1, 1, 1), "takes spikes, then bits"),
        (ops.Projection(np.ones((2, 3, 1), int), np.ones(1, int), np.ones(1, int), 0), "weight has shape"),
    ],
)
def test_an_op_that_does_not_fit_its_input_is_named(op, message):
    with pytest.raises(InputError, match=f"node 'only'.*{message}"):
        single(op, GRADED)


def test_nodes_read_only_what_comes_before_them():
    with pytest.raises(InputError, match="does not come before it"):
        Graph(GRADED, (Node("a", ops.Neurons(NEURON), ("b",)), Node("b", ops.Neurons(NEURON), (INPUT,))))


@pytest.mark.parametrize(
    ("weights", "rules_broken"),
    [
        ([-128, 127, 0], []),
        ([-256, 254, 2], []),
        ([129, 1, 1], ["exceed 8 bits"]),
        ([600, 2, 4], ["exceed 8 bits", "netx would alter"]),
        ([-8, -2, 0], ["netx would alter"]),
        ([-256, -2, -4], ["netx would alter"]),
        ([0, 0, 0], ["netx would alter"]),
    ],
)
def test_design_rules_on_weights(weights, rules_broken):
    violations = rules.violations(single(ops.Dense(np.array(weights)[:, None], NEURON), GRADED), CHIPS["loihi2"])
    assert all(rule in line and line.startswith("only: ") for rule, line in zip(rules_broken, violations, strict=True))


def test_every_violation_is_reported():
    graph, _ = every_op()
    lingering = ops.Neurons(ops.Cuba(100, np.arange(12), 1))
    nodes = tuple(Node(n.name, lingering, n.inputs) if n.name == "tokens" else n for n in graph.nodes[:7])
    per_neuron, waiting = rules.violations(Graph(graph.input, nodes), CHIPS["loihi2"])
    assert "its own voltage_decay" in per_neuron
    assert "fire while it waits" in waiting


@pytest.mark.parametrize(("inputs", "outputs", "cores"), [(200, 256, 3), (256, 200, 2), (784, 128, 3), (128, 64, 1)])
def test_the_core_estimate_is_near_what_intels_compiler_used(inputs, outputs, cores):
    graph = single(ops.Dense(np.ones((inputs, outputs), int), NEURON), Signal(Kind.SPIKES, 1, 1, inputs))
    assert abs(estimate_cores(graph, CHIPS["loihi2"]) - cores) <= 1


@pytest.mark.parametrize("size", [1e-3, 1, 1e3])
def test_a_quantised_projection_follows_the_real_one(size):
    rng = np.random.default_rng(0)
    weight = rng.normal(size=(20, 1, 6)) * size * np.logspace(-1, 0, 6)  # outputs of unlike sizes
    bias, x = rng.normal(size=6) * size * 0.1, rng.normal(size=(50, 1, 20, 1))
    exact = x[:, 0, :, 0] @ weight[:, 0] + bias
    peak = np.abs(exact).max()
    scale = quantise.scale_for(peak, 16)
    op = quantise.projection([weight], [500], bias, peak, scale)
    batch = Engine(single(op, Signal(Kind.GRADED, 1, 20, 1))).batch(np.rint(x * 500))
    assert np.abs(op.weight).max() <= 127
    assert ((batch.values["only"][:, 0, 0] / scale - exact).std(axis=0) < 0.01 * exact.std(axis=0)).all()
    assert min(gauge.headroom_bits for gauge in batch.gauges["only"].values()) > 0.9
