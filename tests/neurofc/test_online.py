"""The online forecaster's parts against independent code, and the whole against what a stream can do to it."""

import copy
import gc
import sys
import tracemalloc
from itertools import permutations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel

import neurofc
from neurofc.bench.online import steps_to_converge
from neurofc.data import lorenz
from neurofc.online import forecaster, network, topology
from neurofc.online.centrality import betweenness
from neurofc.online.config import Config
from neurofc.online.embedding import Embeddings
from neurofc.online.encoder import Encoder
from neurofc.online.lstm import OnlineLSTM

SMALL = {"neurons": 60, "memory": 80, "embeddings": 3}


def wave(count=300, seed=0, noise=0.01):
    at = np.arange(count)
    return 5 + np.sin(at / 4) + 0.5 * np.sin(at / 9) + noise * np.random.default_rng(seed).normal(size=count)


def forecasts(values, model=None, horizon=3, **settings):
    model = model or neurofc.Clursnn(**SMALL | settings)
    return np.array([model.learn_one(value) or model.forecast(horizon) for value in values])


def skill(values, made, last=100):
    """The one-step RMSE as a share of persistence's."""
    return np.linalg.norm((made[:-1, 0] - values[1:])[-last:]) / np.linalg.norm(np.diff(values)[-last:])


@given(st.integers(0, 99), st.integers(1, 30), st.floats(0, 1))
def test_betweenness_is_networkxs(seed, nodes, density):
    connected = (np.random.default_rng(seed).random((nodes, nodes)) < density**2) & ~np.eye(nodes, dtype=bool)
    theirs = nx.betweenness_centrality(nx.DiGraph(connected), normalized=False)
    assert betweenness(connected) == pytest.approx(list(theirs.values()), rel=1e-5)


def test_the_network_is_as_documented_and_is_read_at_its_most_central_neurons():
    graph = network.draw(Config(neurons=1100, sampled=9), 0)
    op, central = graph.reservoir, graph["sampled"].op.neurons
    assert (op.excitatory, op.connected.diagonal().any()) == (880, False)
    assert op.connected.mean() == pytest.approx(0.2, abs=0.002)
    assert (op.weight[:880] >> 8).mean() / 6400 == pytest.approx(0.01, rel=0.02)
    assert (op.weight[880:] >> 8).mean() * 4 / 6400 == pytest.approx(-0.05, rel=0.02)
    assert (np.sign(op.input_weight[:32].sum(axis=0)) * np.sign(op.input_weight[32:].sum(axis=0)) <= 0).all()
    ranks = betweenness(op.connected)
    assert ranks[central].min() >= np.delete(ranks, central).max()
    assert not network.draw(Config(neurons=50, recurrence=False), 0).reservoir.connected.any()


def test_the_encoders_follow_a_ramp_up_and_down():
    encoder = Encoder(Config(encoders=2))  # thresholds of 0.2 and 0.8 steps
    steps = [step for value in [*range(9), *range(7, -1, -1)] for step in encoder(3.0 * value)]
    up, down = (sum(step.spikes for step in part).sum(axis=0) for part in (steps[:9], steps[9:]))
    assert up.tolist() == pytest.approx([40, 10, 0, 0], abs=1)
    assert down.tolist() == pytest.approx([0, 0, 40, 10], abs=2)


def test_an_embedding_is_scikit_learns_kernel_ridge_at_each_step_ahead():
    rng = np.random.default_rng(0)
    features, changes, point = rng.normal(size=(1, 40, 3)), rng.normal(size=40), rng.normal(size=(1, 3))
    ours = Embeddings(features, np.zeros(3), changes, np.array([0.1]), 2).predict(point, 4)[0]
    x, at = ((values - features[0].mean(0)) / features[0].std(0) / 3**0.5 for values in (features[0], point))
    for ahead in range(1, 5):
        rows, y = x[: 41 - ahead], np.convolve(changes, np.ones(ahead), "valid")
        fit = KernelRidge(0.1, kernel="precomputed").fit(rbf_kernel(rows, gamma=1 / 8) + rows @ rows.T, y)
        assert ours[ahead - 1] == pytest.approx(fit.predict(rbf_kernel(at, rows, gamma=1 / 8) + at @ rows.T)[0])


@given(st.integers(0, 99), st.integers(0, 3), st.integers(0, 3))
def test_the_matching_is_the_best_of_all_bijections(seed, first, second):
    a, b = (np.sort(np.random.default_rng([seed, n]).random((size, 2))) for n, size in enumerate((first, second)))

    def cost(p, q):
        return sum((r[1] - r[0]) / 2 for r in (p, q) if r is not None) if p is None or q is None else abs(p - q).max()

    ways = (sum(map(cost, [*a, *[None] * second], order)) for order in permutations([*b, *[None] * first]))
    assert topology.matching(a, b) == pytest.approx(min(ways))


def test_the_wasserstein_distance_sees_shape_and_size_only():
    circle = np.sin(np.arange(30) / 2)
    assert [len(diagram) for diagram in topology.diagrams(circle)] == [25, 1]
    assert topology.distance(circle, 1e6 - circle[::-1]) < 1e-5
    assert topology.distance(circle, 2 * circle) > 0.5


def test_lorenz_follows_its_equations_in_each_mode():
    """x and its slope give y, and the next slope z; from there SciPy must find the same x."""
    x = lorenz.lorenz(3)
    for start, (rho, sigma, beta) in zip(range(50, 1200, 300), lorenz.MODES.values(), strict=True):
        start += int(np.abs(x[start : start + 50]).argmax())
        fit = np.polynomial.Polynomial.fit(np.arange(-4, 5) * 0.01, x[start - 4 : start + 5], 8)
        y = x[start] + fit.deriv()(0) / sigma
        z = rho - (fit.deriv()(0) + fit.deriv(2)(0) / sigma + y) / x[start]

        def slope(_, s, rho=rho, sigma=sigma, beta=beta):
            return sigma * (s[1] - s[0]), s[0] * (rho - s[2]) - s[1], s[0] * s[1] - beta * s[2]

        path = solve_ivp(slope, (0, 0.1), [x[start], y, z], rtol=1e-9).y[0, -1]
        assert path == pytest.approx(x[start + 10], abs=0.02)
    trend = neurofc.read("lorenz-5-100").values[:, 0] - neurofc.read("lorenz").values[:, 0]
    assert trend[[25, 75, 125]] == pytest.approx([5, -5, 5])


def test_steps_to_converge_by_hand():
    errors = np.ones((2, 300))
    errors[0, 100:] = 0
    assert steps_to_converge(errors.ravel()) == (130 + 300) / 2


@pytest.mark.parametrize("model", ["clursnn", "rmse-clursnn", "wass-clursnn"])
def test_no_forecast_depends_on_a_later_value(model):
    values = wave(160)
    values[[60, 118, 119]] = np.nan
    other = np.concatenate([values[:120], 50 - 30 * values[120:]])
    first, second = (forecasts(series, neurofc.Clursnn(model=model, **SMALL)) for series in (values, other))
    assert np.array_equal(first[:120], second[:120])
    assert (first[120:] != second[120:]).all()


@pytest.mark.parametrize(
    "switch",
    [
        *({name: False} for name in ("spiking", "recurrence", "stdp", "blend")),
        *({"sampling": "random"}, {"sampling": "all"}, {"readout": "spikes"}, {"encoders": 8}),
        *({"trigger": "wasserstein", "tolerance": 30}, {"trigger": "age"}),
    ],
)
def test_every_switch_changes_the_forecasts_and_leaves_them_useful(switch):
    values, settings = wave(200), {"neurons": 200, "sampled": 30}
    made = forecasts(values, **settings | switch)
    assert not np.array_equal(made, forecasts(values, **settings))
    assert skill(values, made, 80) < 0.5


def test_the_default_meets_its_lorenz_figures_at_full_size():
    result = neurofc.stream("lorenz", horizon=10, seed=7).describe()
    assert (result["settings"]["neurons"], result["scored"]) == (5000, 1100)
    assert result["rmse_by_step"]["clursnn"][0] < 0.16
    assert result["rmse"] < 5 < result["baselines"]["rls"] < result["baselines"]["persistence"]
    assert 0.01 < result["firing_rate"] < 0.15


def test_scores_are_of_the_forecasts_that_it_gave_whatever_else_is_asked():
    values, model = wave(), neurofc.Clursnn(3, **SMALL)
    values[200:203] = np.nan
    made, result = forecasts(values, model, horizon=7), model.describe()
    assert np.array_equal(made[:, :3], forecasts(values), equal_nan=True)
    held = np.where(np.isnan(values), values[199], values)
    assert (result["scored"], result["missing"]) == (197, 3)
    assert result["rmse"] == pytest.approx(np.nanmean((values[100:] - made[97:-3, 2]) ** 2) ** 0.5)
    assert result["baselines"]["persistence"] == pytest.approx(np.nanmean((values[100:] - held[97:-3]) ** 2) ** 0.5)


def test_least_squares_comes_near_the_best_forecast_of_an_autoregression():
    noise, values = np.random.default_rng(0).normal(size=900), [0.0, 0.0]
    for shock in noise:
        values.append(1.5 * values[-1] - 0.8 * values[-2] + shock)
    result = neurofc.stream(iter(values), spiking=False, trigger="age", **SMALL).describe()
    assert noise[100:].std() < result["baselines"]["rls"] < 1.06 * noise[100:].std()


def test_on_a_random_walk_it_falls_back_to_persistence():
    walk = np.random.default_rng(0).normal(size=600).cumsum()
    assert skill(walk, forecasts(walk), 400) < 1.03


def test_the_online_lstm_learns_a_wave():
    assert skill(wave(), forecasts(wave(), OnlineLSTM(), 1)) < 0.5


HARD = {
    "a hundredfold rise": lambda x: np.concatenate([x[:200], 100 * x[200:]]),
    "a hundredfold fall": lambda x: np.concatenate([x[:200], x[200:] / 100]),
    "a constant warm-up": lambda x: np.concatenate([np.full(200, 5.0), x[200:]]),
    "a stuck sensor": lambda x: np.concatenate([x[:150], np.full(150, x[149]), x[300:]]),
    "a jump": lambda x: x + 1e9 * (np.arange(len(x)) > 200),
    "a glitch": lambda x: np.where(np.arange(len(x)) == 200, 1e30, x),
    "an early glitch": lambda x: np.where(np.arange(len(x)) == 20, 1e6, x),
    "a mild early glitch": lambda x: np.where(np.arange(len(x)) == 20, 100, x),
    "a rise from almost nothing": lambda x: np.concatenate([x[:150] * 1e-300, x[150:]]),
    "gaps": lambda x: np.where((np.arange(len(x)) % 100 < 30) & (np.arange(len(x)) < 350), np.nan, x),
    "tiny values": lambda x: x * 1e-200,
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", HARD)
def test_it_recovers_and_its_neurons_are_neither_silent_nor_saturated(case):
    values, model = HARD[case](wave(500)), neurofc.Clursnn(**SMALL)
    made = forecasts(values[:400], model)
    model.start_counting("")
    made, result = np.vstack([made, forecasts(values[400:], model)]), model.describe()
    unit = np.abs(np.diff(values[400:])).mean()
    assert np.isfinite(made[30:]).all()
    assert skill(values / unit, made / unit) < 0.5
    assert 0.02 < result["firing_rate"] < 0.15
    assert 0.5 < model.encoder.scale / unit < 2


def test_runaway_activity_is_caught_and_damped():
    model = neurofc.Clursnn(**SMALL | {"neurons": 2000, "sampling": "random", "potentiation": 0.0075, "depression": 0})
    forecasts(wave(150), model)
    assert model.describe()["runaway_observations"] > 0
    model.start_counting("")
    forecasts(wave(60), model)
    assert model.describe()["firing_rate"] < 0.27  # against a third, which is all that the refractory time allows


def test_memory_does_not_grow(monkeypatch):
    monkeypatch.setattr(forecaster, "RECENT", 50)
    model, values, held = neurofc.Clursnn(2, **SMALL), wave(900).tolist(), []
    tracemalloc.start()
    for part in (values[:300], values[300:]):
        for value in part:
            model.learn_one(value)
        gc.collect()
        sys._clear_type_cache()  # which holds a few thousand of the names that NumPy looks up
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[1] - held[0] < 8 * 600


@pytest.mark.parametrize(("model", "cut"), [("clursnn", 0), ("clursnn", 3), ("clursnn", 143), ("wass-clursnn", 151)])
def test_a_saved_or_copied_forecaster_goes_on_to_the_same_forecasts(tmp_path, model, cut):
    values, whole = wave(200), neurofc.Clursnn(3, model, **SMALL)
    values[141:145] = np.nan
    forecasts(values[:cut], whole)
    whole.save(tmp_path / "a.state")
    others, expected = (neurofc.load(tmp_path / "a.state"), copy.deepcopy(whole)), forecasts(values[cut:], whole)
    for other in others:
        assert np.array_equal(forecasts(values[cut:], other), expected)
        assert other.describe() | {"ms_per_observation": 0} == whole.describe() | {"ms_per_observation": 0}


@pytest.mark.parametrize("value", ["many", [1, 2], 1e31])
def test_what_is_no_observation_is_refused_and_changes_nothing(value):
    model = neurofc.Clursnn(**SMALL)
    with pytest.raises(neurofc.InputError, match="an observation must"):
        model.learn_one(value)
    assert model.observations == 0
    assert np.isnan(model.forecast(2)).all()
