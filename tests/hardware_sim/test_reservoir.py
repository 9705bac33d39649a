"""The reservoir against its equations, the paper's STDP, and Lava."""

from dataclasses import replace

import equations
import numpy as np
import pytest
from helpers import every_stream_op, needs_lava

from neurofc.export.chips import Chip
from neurofc.export.errors import InputError
from neurofc.export.graph import INPUT, Graph, Node
from neurofc.export.partition import partition
from neurofc.hardware_sim.chip.cost import Meter
from neurofc.hardware_sim.chip.mapping import Mapper
from neurofc.hardware_sim.engine import Engine
from neurofc.hardware_sim.events import totals
from neurofc.hardware_sim.lava_backend import run
from neurofc.hardware_sim.verify import compare


def by_synapse(op, weight):
    places = op.blocks.shape[1]
    return {(i, int(b) * places + k): int(weight[i, k]) for (i, k), b in np.ndenumerate(op.blocks) if b >= 0}


def changed(graph, **fields):
    return Graph(graph.input, (replace(graph.nodes[0], op=replace(graph.reservoir, **fields)), graph.nodes[1]))


@pytest.mark.parametrize(
    ("settings", "driven"),
    [({}, False), ({"connectivity": 0.7}, False), ({"stdp": False, "connectivity": 0.13}, False), ({}, True)],
)
def test_it_follows_its_equations_from_window_to_window(settings, driven):
    graph, x = every_stream_op(**settings)
    if driven:  # so hard that the guard against runaway activity acts
        graph, x = changed(graph, input_weight=np.full((18, 43), 20)), np.ones_like(x)
    op, engine = graph.reservoir, Engine(graph)
    spikes, membranes, weights = equations.reservoir(op, x.reshape(-1, x.shape[-1]))
    batches = engine.batch(x[:5]), engine.batch(x[5:])
    ours = {name: np.concatenate([batch.values[name] for batch in batches]) for name in ("reservoir", "sampled")}
    assert spikes.any()
    assert op.has_run_away(engine.memory["trace"].sum()) == driven
    assert np.array_equal(ours["reservoir"].reshape(spikes.shape), spikes)
    assert np.array_equal(ours["sampled"][:, 0, 0], membranes[9::10, graph["sampled"].op.neurons])
    assert by_synapse(op, engine.memory["weight"]) == weights
    assert (weights != by_synapse(op, op.weight)) == op.learns


def test_learning_is_the_papers_pair_rule_with_soft_bounds():
    """Eq. 4 in floats, applied at every spike. Ours waits for the source's next spike, so the input ends first."""
    graph, _ = every_stream_op(encoders=64, potentiation=0.002)
    x = np.random.default_rng(0).random((45, *graph.input.shape)) < 0.3
    x[30:] = 0
    op, engine = graph.reservoir, Engine(graph)
    spikes = engine.batch(x.astype(np.uint8)).values["reservoir"].reshape(-1, op.neurons)
    pairs = [(i, j) for i, j in by_synapse(op, op.weight) if max(i, j) < op.excitatory]
    start, end = (np.array([by_synapse(op, w)[pair] for pair in pairs]) for w in (op.weight, engine.memory["weight"]))
    (pre, post), w, trace = np.array(pairs).T, start.astype(float), np.zeros(op.neurons)
    for fired in spikes:
        trace *= np.exp(-1 / 20)
        w += 0.002 * (32767 - w) * (trace + fired)[pre] * fired[post] - 0.001 * w * trace[post] * fired[pre]
        trace += fired
    assert np.abs(w - start).mean() > 200
    assert np.abs(end - w).mean() < 0.03 * np.abs(w - start).mean()


def test_sums_of_many_rows_do_not_overflow():
    graph, x = every_stream_op(neurons=700, connectivity=1, stdp=False, windows=1)
    weight = np.where(np.arange(700) < 560, 32767, -32767)[:, None].repeat(700, axis=1)
    engine = Engine(changed(graph, weight=weight, membrane=np.full(700, 99_999)))
    engine.compute(graph.nodes, {INPUT: x[:, :, :1] * 0})
    assert engine.memory["arriving"][[0, -1]].tolist() == [559 * 127 - 140 * 128 * 4, 560 * 127 - 139 * 128 * 4]


def test_events_are_counted_by_hand_and_alike_on_the_cores():
    graph, x = every_stream_op(neurons=900)
    op, batch = graph.reservoir, Engine(graph).batch(x)
    fired, inputs = batch.values["reservoir"].sum(axis=(0, 1, 2)), x.sum(axis=(0, 1, 2))
    pairs = np.array(list(by_synapse(op, op.weight)))
    learning = pairs[pairs.max(axis=1) < op.excitatory]
    counts = totals(batch.counts["reservoir"])
    assert counts["accumulates"] == fired[pairs[:, 0]].sum() + inputs @ (op.input_weight != 0).sum(axis=1)
    assert counts["weight_updates"] == fired[learning].sum() > 0
    assert counts["neuron_updates"] == 900 * 10 * len(x)

    mapper = Mapper(graph, chip := Chip.of("loihi2"))
    meter, cores = Meter(mapper, mapper.choose()), mapper.place(mapper.choose())
    meter.add(batch)
    assert max(core.fill for core in cores) <= 1
    assert 1 < len(cores) <= 2 * (2 * len(pairs) + len(learning)) / (8 * chip.synapse_words_per_core)
    assert sum(piece.neurons for piece in partition(graph, chip)["reservoir"].pieces) == 900
    for event in ("accumulates", "weight_updates"):
        assert sum(meter.counts_on(core)[event] for core in cores) == pytest.approx(counts[event] / len(x))
    assert meter.cost().dynamic_uj["reservoir"]["weight_updates"] == pytest.approx(
        counts["weight_updates"] / 16 * 120e-6
    )


def test_what_the_kernels_could_not_run_is_refused():
    graph, _ = every_stream_op()
    op = graph.reservoir
    for fields in (
        {"blocks": np.full_like(op.blocks, 4)},
        {"weight": -op.weight},
        {"depression": 999},
        {"excitatory": 44},
    ):
        with pytest.raises(InputError, match="node 'reservoir'"):
            changed(graph, **fields)
    with pytest.raises(InputError, match="a probe reads only"):
        Graph(graph.input, (Node("probe", replace(graph["sampled"].op, neurons=np.arange(2)), (INPUT,)),))


@needs_lava
def test_lava_gives_every_spike_and_weight_over_several_runs(monkeypatch):
    graph, x = every_stream_op(readout="spikes", windows=6)
    monkeypatch.setattr(run, "RECORD_VALUES", 3 * Engine(graph).window_values)
    reservoir, sampled = compare(graph, x)
    assert reservoir.values > 6 * 10 * 43 + graph.reservoir.weight.size
    assert (reservoir.mismatches, reservoir.count_mismatches, sampled.mismatches, sampled.count_mismatches) == (0,) * 4
