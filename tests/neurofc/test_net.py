"""Running, verifying and reporting a trained forecaster."""

import json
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


def test_a_huge_spike_gives_finite_forecasts(net):
    data = waves()
    data.iloc[540] *= 1000
    assert np.isfinite(list(net.run(data).metrics.values())).all()


def test_the_report_adds_up(net, model):
    report = net.report(waves()).to_dict()
    nodes, energy = {node["node"]: node for node in report["nodes"]}, report["energy_uj"]
    assert report["windows"] == 113
    assert (report["float_metrics"], report["baselines"]) == (model.metrics, model.baselines)
    assert nodes["fsse"]["events"]["neuron_updates"] == 4 * 24 * 3
    assert nodes["fsse"]["formula"] == {"multiply_accumulates": 3 * 4 * 24 * 3}
    assert nodes["qkv"]["formula"]["accumulates"] == pytest.approx(nodes["tokens"]["events"]["messages"] * 3 * 16)
    prices = {"accumulates": 0.9, "multiply_accumulates": 4.6, "neuron_updates": 6.4, "host_operations": 4.6}
    by_node = {name: sum(n["events"][e] * pj for e, pj in prices.items()) / 1e6 for name, n in nodes.items()}
    assert energy["events_45nm_with_head"] == pytest.approx(sum(by_node.values()))
    assert energy["events_45nm"] == pytest.approx(sum(by_node.values()) - by_node["head"] - by_node["forecast"])
    assert energy["formula_45nm_with_head"] - energy["formula_45nm"] == pytest.approx(3 * 16 * 8 * 4.6e-6)
    assert sum(report["energy_uj_by_place"].values()) == pytest.approx(energy["events_45nm_with_head"])


def test_on_other_data_float_accuracy_needs_the_checkpoint(net, model):
    other = waves(seed=1)
    report = net.report(other)
    assert report.to_dict()["float_metrics"] is None
    assert "not measured" in repr(report)
    assert report.to_dict()["baselines"] != model.baselines
    measured = net.report(other, checkpoint=model).to_dict()["float_metrics"]
    assert measured["mse"] == pytest.approx(report.metrics["mse"], rel=0.02)
    with pytest.raises(neurofc.InputError, match="another checkpoint"):
        net.report(other, checkpoint=neurofc.train(waves(), **SMALL, seed=5))


def test_a_saved_report_keeps_names_as_text(net, tmp_path):
    waves().to_csv(tmp_path / "[red]<script>.csv")
    report = net.report(tmp_path / "[red]<script>.csv")
    report.save(tmp_path / "report.html")
    report.save(tmp_path / "report.json")
    page = (tmp_path / "report.html").read_text()
    assert "[red]&lt;script&gt;.csv" in page
    assert "<script" not in page
    assert json.loads((tmp_path / "report.json").read_text())["energy_uj"] == report.energy_uj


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
