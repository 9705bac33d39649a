"""The engine against the paper's equations, and values worked out by hand."""

import equations
import numpy as np
import pytest
from helpers import every_hspsn_op, every_layer, every_op, single
from hypothesis import given
from hypothesis import strategies as st

from neurofc.export import ops
from neurofc.export.errors import InputError
from neurofc.export.signals import Kind, Signal
from neurofc.hardware_sim import engine
from neurofc.hardware_sim.batch import Tally
from neurofc.hardware_sim.engine import Engine
from neurofc.hardware_sim.events import totals
from neurofc.hardware_sim.kernels import kernel, ssca
from neurofc.hardware_sim.kernels.matmul import Matrix

seeds = st.integers(0, 2**32 - 1)


def test_a_kernel_runs_where_numba_has_no_place_for_its_cache():
    """As in a read-only installation with no home, a function with no file has none."""
    assert kernel(eval("lambda x: x + 1"))(2) == 3


def test_fsse_by_hand():
    # Decay 1/2, threshold 10: u = 8, 12 (fires), 6 + 8 - 10 = 4, 2 + 8 = 10 (a tie fires), 5 - 20 - 10 = -25.
    graph = single(ops.GatedLif(np.array([[2048]]), np.array([[10]])), Signal(Kind.GRADED, 1, 5, 1))
    out = Engine(graph).batch(np.array([8, 8, 8, 8, -20]).reshape(1, 1, 5, 1)).values["only"]
    assert out.ravel().tolist() == [0, 12, 0, 10, 0]


@given(seed=seeds, lanes=st.integers(1, 40), size=st.sampled_from([300, 32767]))
def test_fsse_follows_equations_5_and_6_into_saturation(seed, lanes, size):
    rng = np.random.default_rng(seed)
    op = ops.GatedLif(rng.integers(2000, 4097, (lanes, 3)), rng.integers(1, 400, (lanes, 3)))
    x = rng.integers(-size, size + 1, (2, lanes, 20, 1))
    out = Engine(single(op, Signal(Kind.GRADED, lanes, 20, 1))).batch(x).values["only"]
    for w, lane, branch in np.ndindex(2, lanes, 3):
        expected = equations.gated_lif(x[w, lane, :, 0], op.decay[lane, branch], op.threshold[lane, branch])
        assert out[w, lane, :, branch].tolist() == expected


@given(seed=seeds, lanes=st.integers(1, 19), tile=st.integers(1, 9))
def test_projections_mask_and_attention_follow_the_equations(seed, lanes, tile):
    graph, x = every_op(lanes, seed, tile)
    v = {name: values[-1] for name, values in Engine(graph).batch(x).values.items()}
    for name, inputs in (("z", ("normalise", "fsse")), ("merge", ("z", "attended"))):
        for lane in range(lanes):
            assert v[name][lane, 0].tolist() == equations.projection(graph[name].op, *(v[i][lane] for i in inputs))
    kept = equations.mask(graph["mask"].op, v["z"][:, 0])
    np.testing.assert_array_equal(equations.unpacked(v["mask"]), kept)
    np.testing.assert_array_equal(v["attention"], equations.attention(graph["attention"].op, v["qkv"], kept))


@pytest.mark.parametrize("head_width", [1, 31, 32, 33, 64])
def test_attention_at_every_word_size(head_width):
    rng = np.random.default_rng(head_width)
    op, qkv = ops.Attention(2, 300, 4), rng.integers(0, 2, (1, 11, 2, 6 * head_width), np.uint8)
    kept = rng.random((11, 11)) < 0.7
    kept[:4, 8:] = False
    out, _, tiles = ssca.attention(op, qkv, np.packbits(kept, axis=1, bitorder="little")[None, :, None])
    np.testing.assert_array_equal(out[0], equations.attention(op, qkv[0], kept))
    assert tiles == (8, 1)


def test_boundary_nodes_normalise_and_restore():
    graph, x = every_op()
    x = x * 3 + 1000
    v = Engine(graph).batch(x).values
    mean, deviation = x.mean(2, np.float64, keepdims=True), np.sqrt(x.var(2, np.float64, keepdims=True) + 1e-5)
    gain, offset = (p[:, None, None] for p in (graph["normalise"].op.gain, graph["normalise"].op.offset))
    np.testing.assert_array_equal(v["normalise"], np.rint((x - mean) / deviation * gain + offset))
    restore = graph["forecast"].op
    np.testing.assert_allclose(
        v["forecast"], (v["head"] * restore.gain[:, None] + restore.offset[:, None]) * deviation + mean
    )


def test_sums_past_32_bits_saturate_and_are_counted():
    op = ops.Projection(np.tile([127, -127, 0], (720, 1, 1)), np.array([0, 0, 5]), np.ones(3, int), 0)
    batch = Engine(single(op, Signal(Kind.GRADED, 1, 720, 1))).batch(np.full((1, 1, 720, 1), 32767))
    assert batch.values["only"].ravel().tolist() == [32767, -32767, 5]
    assert batch.gauges["only"]["accumulator"] == (24, 720 * 127 * 32767, 2)
    assert batch.gauges["only"]["payload"] == (16, 2**23 - 1, 2)


@given(seed=seeds, steps=st.integers(1, 15), slices=st.integers(1, 5))
def test_hspsns_ops_follow_the_equations(seed, steps, slices):
    graph, x = every_hspsn_op(seed, steps, min(slices, steps))
    v = {name: values[-1].astype(np.int64) for name, values in Engine(graph).batch(x).values.items()}
    window = x[-1, :, :, 0].astype(float)
    normalised = 250 * (window - window.mean(1, keepdims=True)) / np.sqrt(window.var(1, keepdims=True) + 1e-5)
    np.testing.assert_allclose(v["normalise"], [normalised[[2, 1]].T, normalised[[0, 1]].T], atol=0.501)
    for lane, step in np.ndindex(2, steps):
        assert v["embed"][lane, step].tolist() == equations.projection(graph["embed"].op, v["normalise"][lane, [step]])
    for name, source in (("qkv", "embed"), ("psn", "steps")):
        op = graph[name].op
        h = np.apply_along_axis(equations.sliced, 1, v[source], op.weight, op.global_weight, op.slices)
        np.testing.assert_array_equal(v[name], h >= op.threshold[:, None])
    np.testing.assert_array_equal(v["lanes"], equations.attention(graph["lanes"].op, v["qkv"], 1))
    np.testing.assert_array_equal(
        v["steps"].swapaxes(0, 1), equations.attention(graph["steps"].op, v["qkv"].swapaxes(0, 1), 1)
    )
    np.testing.assert_array_equal(v["sum"], 3 * (v["lanes"] + v["psn"]))


def test_results_do_not_depend_on_the_batch_size(monkeypatch):
    graph, x = every_op()
    x = np.concatenate([x, 2 * x[:, ::-1], -x])
    whole = Engine(graph).batch(x)
    monkeypatch.setattr(engine, "BATCH_VALUES", 1)
    batches, tally = list(Engine(graph).run(x)), Tally()
    assert len(batches) == 9
    for batch in batches:
        tally.add(batch)
    np.testing.assert_array_equal(np.concatenate([b.values["forecast"] for b in batches]), whole.values["forecast"])
    assert tally.gauges == whole.gauges
    assert all((tally.counts[name] == counts).all() for name, counts in whole.counts.items())


@pytest.mark.parametrize("batch_values", [1, 1000, 4000])
def test_a_long_sample_goes_in_parts_with_the_same_result(monkeypatch, batch_values):
    graph, x = every_layer(steps=50)
    whole = Engine(graph).batch(x)
    monkeypatch.setattr(engine, "BATCH_VALUES", batch_values)
    out, tally = np.zeros_like(whole.values["read"]), Tally()
    for batch in Engine(graph).run(x):
        assert batch.values["read"].shape[2] < 20
        out[batch.windows, :, batch.steps] = batch.values["read"]
        tally.add(batch)
    np.testing.assert_array_equal(out, whole.values["read"])
    assert (tally.windows, tally.gauges) == (3, whole.gauges)
    assert all(totals(tally.counts[name]) == totals(counts) for name, counts in whole.counts.items())
    with pytest.raises(InputError, match="whole numbers"):  # and a part that fails does not leave the next waiting
        list(Engine(graph).run(x + (np.arange(50) == 20)[:, None] / 2))


@given(seed=seeds, inputs=st.integers(1, 600), outputs=st.integers(1, 70), bits=st.sampled_from([1, 15, 31]))
def test_products_are_exact_at_any_size(seed, inputs, outputs, bits):
    rng = np.random.default_rng(seed)
    weight = rng.integers(-256, 255, (inputs, outputs))
    x = rng.integers(
        1 - 2**bits if bits > 1 else 0, 2**bits, (5, inputs), {1: np.uint8, 15: np.int16, 31: np.int32}[bits]
    )
    np.testing.assert_array_equal(Matrix(weight).times(x), x.astype(np.int64) @ weight)


@pytest.mark.parametrize("x", [np.full((1, 1, 2, 1), 0.5), np.full((1, 1, 2, 1), 40000), np.ones((1, 1, 3, 1))])
def test_input_that_would_change_is_refused(x):
    with pytest.raises(InputError, match="the input must be"):
        Engine(single(ops.Neurons(ops.Cuba(0, 0, 1)), Signal(Kind.GRADED, 1, 2, 1))).batch(x)
