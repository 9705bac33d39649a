"""spikelite-lean: its ops by hand, each lever in the integer network, and the flow."""

import equations
import numpy as np
import pandas as pd
import pytest
from helpers import every_lean_op, needs_lava, python, waves
from hypothesis import given
from hypothesis import strategies as st

import neurofc
from neurofc.export import netfile
from neurofc.hardware_sim.engine import Engine
from neurofc.hardware_sim.events import totals
from neurofc.views import lean, results, terminal

LEAN = {"model": "spikelite-lean", "lookback": 24, "horizon": 30, "width": 8, "head_steps": 14, "epochs": 3}
LEAN |= {"epoch_batches": 7, "prune": 0, "progress": False}
SQUEEZED = {"prune": 0.5, "bits": 4, "change": 0.5}


@pytest.fixture(scope="module")
def plain():
    return neurofc.train(waves(), **LEAN)


@pytest.fixture(scope="module")
def squeezed():
    return neurofc.train(waves(), **LEAN | SQUEEZED | {"epochs": 8})


@given(seed=st.integers(0, 2**32 - 1), period=st.integers(1, 20))
def test_its_ops_follow_their_equations(seed, period):
    graph, x = every_lean_op(seed, period)
    batch = Engine(graph).batch(x)
    v = {name: values[-1] for name, values in batch.values.items()}
    table, restore, z = graph["decycle"].op.table, graph["restore"].op, graph["z"].op
    for lane in range(3):
        *past, phase = x[-1, lane, :, 0].tolist()
        rest = np.array([value - table[lane, int(phase - 6 + t) % period] for t, value in enumerate(past)])
        np.testing.assert_allclose(v["decycle"][lane, :, 0], rest, atol=1e-6)
        levels = [0, *(equations.nearest(value / 200) for value in v["normalise"][lane, :, 0].tolist())]
        assert v["changes"][lane, :, 0].tolist() == (200 * np.diff(levels)).tolist()
        own = type(z)(z.weight, z.bias, z.gain[lane], z.shift)
        assert v["z"][lane, 0].tolist() == equations.projection(own, v["changes"][lane])
        swing = v["head"][lane, 0, [0, 1, 2, 1, 2, 1, 2]] * restore.gain[lane] + restore.offset[lane]
        level = 0.75 * rest.mean() + 0.25 * rest[-1] + table[lane, (int(phase) + np.arange(7)) % period]
        np.testing.assert_allclose(v["forecast"][lane, 0], swing * np.sqrt(rest.var() + 1e-5) + level, 1e-4, 1e-4)
    host = [totals(batch.counts[name])["host_operations"] / 9 for name in ("decycle", "changes", "restore", "forecast")]
    assert host == [6, 2 * 6, 2 * 7 + 2, 7]


def test_its_ops_come_back_from_the_file(tmp_path):
    graph, x = every_lean_op()
    netfile.write(tmp_path / "a.net", graph, {})
    ours, theirs = (Engine(one).batch(x).values["forecast"] for one in (graph, netfile.read(tmp_path / "a.net")[0]))
    np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("which", ["plain", "squeezed"])
def test_the_integer_network_is_the_float_one_and_beats_the_baselines(which, request):
    model = request.getfixturevalue(which)
    mse = neurofc.deploy(model).run(waves()).metrics["mse"]
    assert mse == pytest.approx(model.metrics["mse"], rel=0.003)
    assert mse < model.baselines["linear"]["mse"] < model.baselines["seasonal_naive"]["mse"]


def test_pruning_bits_and_changes_reach_the_net_and_its_events(plain, squeezed):
    net = neurofc.deploy(squeezed)
    for weight in (*net.graph["projection"].op.weights, net.graph["head"].op.weight):
        assert (weight == 0).mean() >= 0.5 and np.abs(weight).max() <= 7
    assert np.abs(neurofc.deploy(plain).graph["projection"].op.weight).max() > 100
    events = net.run(waves()).to_dict()["events"]
    assert events["changes"]["messages"] < 0.9 * events["normalise"]["messages"]
    assert squeezed.describe()["energy_uj"] < 0.9 * plain.describe()["energy_uj"]


@pytest.mark.parametrize("levers", [{"prune": 0.99}, {"width": 2, "prune": 0.9, "change": 0.5}])
def test_pruning_may_leave_neurons_with_no_weights(levers):
    model = neurofc.train(waves(), **LEAN | levers)
    assert neurofc.deploy(model).run(waves()).metrics["mse"] == pytest.approx(model.metrics["mse"], rel=0.003)


def test_a_run_does_not_resume_on_the_same_values_at_other_times(tmp_path):
    neurofc.train(waves(), **LEAN, output=tmp_path / "m.pt")
    with pytest.raises(neurofc.InputError, match="trained with other data"):
        neurofc.train(waves().shift(freq="5h"), **LEAN, output=tmp_path / "m.pt", resume=True)


def test_the_firing_penalty_lowers_the_firing():
    quiet = neurofc.train(waves(), **LEAN, firing=10, lr=0.05)
    free = neurofc.train(waves(), **LEAN, lr=0.05)
    fired = [neurofc.deploy(model).run(waves()).to_dict()["events"]["fsse"]["messages"] for model in (quiet, free)]
    assert fired[0] < 0.6 * fired[1]


def test_a_short_head_repeats_its_last_season_and_needs_no_times():
    untimed = waves().reset_index(drop=True)
    model = neurofc.train(untimed, **LEAN | {"epochs": 8, "lr": 0.02}, channel_gains=False)
    graph = neurofc.deploy(model).graph
    assert graph["forecast"].op.columns.tolist() == [*range(14), *range(2, 14), 2, 3, 4, 5]
    assert graph["projection"].op.gain.shape == (8,)
    assert model.metrics["mse"] < model.baselines["seasonal_naive"]["mse"]
    assert not model.card.settings["cycle"] and "has no times" in model.card.training["notes"][0]


def test_a_random_walk_is_forecast_near_its_last_value():
    walk = pd.DataFrame(np.random.default_rng(0).normal(size=(900, 3)).cumsum(axis=0), columns=list("abc"))
    hedged, bare = (neurofc.train(walk, **LEAN, hedge=hedge) for hedge in (True, False))
    assert "close to a random walk" in hedged.card.training["notes"][-1]
    assert neurofc.deploy(hedged).run(walk).metrics["mse"] == pytest.approx(hedged.metrics["mse"], rel=0.003)
    ours, theirs = (np.abs(neurofc.deploy(one).forecast(walk).values - walk.values[-1]) for one in (hedged, bare))
    assert ours.mean() < 0.3 * theirs.mean() and hedged.metrics["mse"] < bare.metrics["mse"]


def test_a_series_that_is_flat_until_its_test_rows_is_trained_and_followed():
    late = waves().mul(np.arange(600) >= 500, axis=0)
    model = neurofc.train(late, **LEAN)
    assert neurofc.deploy(model).run(late).metrics["mse"] == pytest.approx(model.metrics["mse"], rel=0.02)


def test_the_twin_is_the_model_trained_without_its_spiking_path(plain):
    twin = neurofc.train(waves(), **LEAN, fsse=False)
    report = neurofc.deploy(twin).report(waves())
    assert "without_spikes" not in twin.baselines and "fsse" not in [node["node"] for node in report.content["nodes"]]
    expected = report.metrics | {"energy_uj": report.energy_uj["events_45nm_with_head"]}
    assert plain.baselines["without_spikes"] == pytest.approx(expected, rel=0.01)


def test_baselines_are_shown_with_their_energy_and_the_twin_with_a_verdict(plain):
    assert plain.baselines["linear"]["energy_uj"] == pytest.approx(3 * (25 * 30 + 3 * 24 + 30) * 4.6e-6)
    net = neurofc.deploy(plain)
    for text in (terminal.as_text(results.checkpoint(plain.describe())), repr(net.report(waves()))):
        assert "11.8 nJ" in text and "without spikes" in text and "without its spiking path" in " ".join(text.split())
    assert "measured only on the data" in " ".join(net.report(waves(seed=1)).content["verdict"])
    twin = {"without_spikes": {"mse": 0.5, "energy_uj": 1}}
    assert ["is no worse" in lean.spikes_in_words(mse, 2, twin) for mse in (0.6, 0.5, 0.4)] == [True, True, False]


def test_a_forecast_from_the_last_rows_has_the_phase_of_the_run_and_needs_no_torch(plain, tmp_path):
    net, table = neurofc.deploy(plain), waves()
    net.save(tmp_path / "m.net")
    net.run(table, output=tmp_path / "run.csv")
    of_run = pd.read_csv(tmp_path / "run.csv").query("row - steps_ahead == 533")[list(table)]
    table[533 - 24 : 533].to_csv(tmp_path / "last.csv")
    code = "import sys, neurofc; neurofc.load('m.net').forecast('last.csv').save('next.csv')"
    assert python(f"{code}; print('torch' in sys.modules)", cwd=tmp_path) == "False\n"
    np.testing.assert_allclose(pd.read_csv(tmp_path / "next.csv")[list(table)], of_run, rtol=1e-9)
    assert net.trace(table)["forecast"].shape == (1, 3, 1, 30)
    assert net.run(table).metrics["mse"] < net.run(table, noise=1).metrics["mse"] < 0.5


@needs_lava
def test_lava_agrees(squeezed):
    checked = neurofc.deploy(squeezed).verify(waves(), windows=2, checkpoint=squeezed)
    assert checked.values and not checked.mismatches
