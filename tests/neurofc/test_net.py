"""Running and verifying a trained forecaster."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import DATA, SMALL, needs_data, needs_lava, python, waves

import neurofc
from neurofc.hardware_sim.events import Event

TRAFFIC = Path(DATA or "") / "many_channel/los_speed.csv.gz"


@needs_lava
@pytest.mark.parametrize("ssca", [False, True])
@pytest.mark.parametrize("channels", [1, 7, pytest.param(207, marks=needs_data)])
def test_lava_and_the_engine_agree_on_every_value_and_count(channels, ssca):
    if channels == 207:
        data, size = neurofc.read(TRAFFIC).values[:600], {"lookback": 96, "horizon": 12, "width": 128, "epochs": 1}
    else:
        data, size = neurofc.read("greensboro").values[:900, -channels:], {}
    net = neurofc.deploy(neurofc.train(data, **SMALL | size, ssca=ssca))
    checked = net.verify(data, windows=3)
    assert len(net.card.task.columns) == channels
    assert len(checked.nodes) == (10 if ssca else 3)
    assert checked.values > 0 == checked.mismatches
    if channels == 207 and ssca:
        assert net.run(data, windows=3).tally.counts["attention"][Event.TILES_SKIPPED].any()


@needs_lava
def test_a_run_on_lava_is_the_engines(net):
    ours, theirs = (net.run(waves(), backend, windows=4).to_dict() for backend in ("engine", "lava"))
    assert theirs["backend"] == "lava"
    assert (theirs["metrics"], theirs["events"]) == (ours["metrics"], ours["events"])


def test_forecasts_are_written_in_the_datas_units_and_dates(tmp_path):
    data = waves().rename(columns={"c1": "=1+1"})
    net = neurofc.deploy(neurofc.train(data, **SMALL))
    run = net.run(data.iloc[:, ::-1], output=tmp_path / "out.csv")  # columns match by name
    table = pd.read_csv(tmp_path / "out.csv", parse_dates=["time"])
    assert list(table) == ["row", "steps_ahead", "time", "c0", "'=1+1", "c2"]
    assert (len(table), table.row.min(), table.row.max()) == (113 * 8, 481, 600)
    errors = (table.iloc[:, 3:].to_numpy() - data.loc[table.time].to_numpy()) / data[:420].std(ddof=0).to_numpy()
    assert (errors**2).mean() == pytest.approx(run.metrics["mse"], rel=1e-5)


def test_a_trace_holds_what_a_run_counts_and_scores(net):
    sent, run = net.trace(waves(), windows=5), net.run(waves(), windows=5).to_dict()
    assert list(sent) == ["input", *(node.name for node in net.graph.nodes)]
    for name in ("fsse", "tokens", "qkv"):
        assert np.count_nonzero(sent[name]) == run["events"][name]["messages"] > 0
    scaled = ((waves() - waves()[:420].mean()) / waves()[:420].std(ddof=0)).to_numpy()
    truth = np.stack([scaled[row : row + 8].T for row in range(480, 485)])
    assert ((sent["forecast"][:, :, 0] - truth) ** 2).mean() == pytest.approx(run["metrics"]["mse"], rel=1e-5)
    assert sent["mask"].shape == (5, 3, 1, 3)
    assert sent["mask"][:, :, 0].diagonal(axis1=1, axis2=2).all()  # a channel always attends to itself
    with pytest.raises(neurofc.InputError, match="at least 1"):
        net.trace(waves(), windows=0)


def test_a_huge_spike_gives_finite_forecasts(net):
    data = waves()
    data.iloc[540] *= 1000
    assert np.isfinite(list(net.run(data).metrics.values())).all()


def test_using_a_net_imports_neither_torch_nor_lava(files):
    program = (
        "import sys, neurofc; neurofc.load(sys.argv[1]).report(sys.argv[2]); print({'torch', 'lava'} & {*sys.modules})"
    )
    assert python(program, files / "model.net", files / "waves.csv").strip() == "set()"


@needs_data
@pytest.mark.parametrize("settings", [{}, {"ssca": True, "epochs": 2}])
def test_etth1(settings):
    model = neurofc.train("ETTh1", horizon=96, progress=False, **settings)
    run = neurofc.deploy(model).run("ETTh1")
    assert run.windows == 2785
    assert run.metrics["mse"] == pytest.approx(model.metrics["mse"], rel=0.01)
    assert run.metrics["mse"] <= (model.baselines["seasonal_naive"]["mse"] if settings else 0.391)
    assert run.tally.overflows() == {}


def test_noise_goes_on_the_inputs_alone_in_training_deviations(net):
    test = net.card.task.windows(neurofc.read(waves(6000)), "test")
    noisy = test.with_noise(0.5, seed=1)
    added = net.card.task.in_units(noisy.past)[..., 0] - net.card.task.in_units(test.past)[..., 0]
    np.testing.assert_allclose(added.std(axis=0), 0.5 * waves()[:420].std(), rtol=0.06)
    np.testing.assert_array_equal(noisy.past[1:, :, 0], noisy.past[:-1, :, 1])
    assert noisy.future is test.future
    clean, some, same, other, more = (
        net.run(waves(), noise=noise, seed=seed).metrics["mse"]
        for noise, seed in ((0, 0), (0.5, 0), (0.5, 0), (0.5, 1), (2, 0))
    )
    assert clean < some == same != other < more
