"""Files of every released format still open, and give what they gave. The files under released/ never change."""

from pathlib import Path

import numpy as np
import pytest

import neurofc
from neurofc.fitting import forecaster
from neurofc.metrics import score

V1 = Path(__file__).parent / "released/v1"


def test_a_version_1_net():
    report = neurofc.load(V1 / "spikelite.net").report("greensboro")
    assert report.metrics["mse"] == pytest.approx(0.2316467960340646, rel=1e-12)
    assert report.to_dict()["float_metrics"]["mse"] == 0.23179313817140812
    assert "energy_uj" not in report.to_dict()["baselines"]["linear"] and "least-squares linear" in repr(report)


def test_a_version_1_checkpoint():
    model = neurofc.load(V1 / "spikelite.pt")
    test = model.card.task.windows(neurofc.read("greensboro"), "test")
    assert score(forecaster(model.module), test) == pytest.approx(model.metrics, rel=1e-3)
    assert neurofc.deploy(model).run("greensboro").metrics == pytest.approx(model.metrics, rel=0.01)


def test_a_version_1_chain_gives_its_modules_output():
    with np.load(V1 / "chain.npz") as arrays:
        np.testing.assert_array_equal(neurofc.load(V1 / "chain.net").simulate(arrays["x"]), arrays["y"])


def test_a_version_1_state_and_its_net_go_on_to_the_stored_forecasts(tmp_path):
    stored = np.loadtxt(V1 / "stream.csv", delimiter=",", skiprows=1)  # observation, observed, then the forecasts
    model = neurofc.load(V1 / "stream.state")
    resumed = [model.learn_one(value) or model.forecast(2) for value in stored[:, 1]]
    neurofc.load(V1 / "stream.net").run(stored[:, 1], output=tmp_path / "net.csv")
    for made in (resumed, np.loadtxt(tmp_path / "net.csv", delimiter=",", skiprows=1)[:, 2:]):
        np.testing.assert_allclose(made, stored[:, 2:], rtol=1e-6)
