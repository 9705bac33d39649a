"""Forecasters made of real SLAYER blocks."""

import h5py
import numpy as np
import pytest
import torch
from helpers import SMALL, in_stock_lava, needs_data, needs_lava, waves

import neurofc
from neurofc.models.spikelite.config import Config
from neurofc.models.spikelite.model import SpikeLite

pytestmark = needs_lava

NAMES = "slayer-cuba", "slayer-sdnn"


@pytest.mark.parametrize("name", NAMES)
def test_the_whole_flow_and_then_stock_lava(name, tmp_path):
    data = waves()
    model = neurofc.train(data, name, **SMALL | {"width": 48, "epochs": 12})
    assert {type(block).__module__.rpartition(".")[0] for block in model.module.blocks} == {"lava.lib.dl.slayer.block"}
    assert model.metrics["mse"] < 0.5  # the waves have a variance of 1
    model.save(tmp_path / "model.pt")
    neurofc.deploy(tmp_path / "model.pt").save(tmp_path / "model.net")
    with h5py.File(tmp_path / "model.net") as file:
        assert [group["type"][0] for group in file["layer"].values()] == [b"dense"] * 3

    net = neurofc.load(tmp_path / "model.net")
    checked, report = net.verify(data, windows=3), net.report(data)
    assert checked.values > 0 == checked.mismatches
    assert report.metrics == pytest.approx(model.metrics, rel=1e-3)
    assert 0 < report.energy_uj["events_45nm"] < report.energy_uj["events_45nm_with_head"]
    assert 0 < report.energy_uj["formula_45nm"] < report.energy_uj["formula_45nm_with_head"]

    net.run(data, windows=2, output=tmp_path / "out.csv")
    ours = np.loadtxt(tmp_path / "out.csv", delimiter=",", skiprows=1, usecols=(3, 4, 5)).reshape(2, 8, 3)
    past = np.stack([data.to_numpy()[end - 24 : end].T for end in (480, 481)])
    np.testing.assert_allclose(in_stock_lava(net.stock_program("model.net"), past, tmp_path), ours.mT, rtol=1e-8)


def test_spikelite_from_slayer_blocks_is_the_fused_model():
    traces, x = [], torch.randn(4, 5, 24)
    for blocks in ("fused", "slayer"):
        torch.manual_seed(0)
        traces.append(SpikeLite(Config(ssca=True, width=32, blocks=blocks), 5, 24, 8).trace(x))
    assert all(traces[0][name].any() for name in ("tokens", "qkv", "attended"))
    torch.testing.assert_close(*traces, rtol=0, atol=0)


def test_spikelite_trains_and_deploys_with_slayer_blocks(tmp_path):
    model = neurofc.train(waves(), **SMALL, blocks="slayer")
    assert isinstance(model.module.ssca.qkv.block, neurofc.slayer.block.cuba.Dense)
    still = neurofc.train(waves(), **SMALL | {"epochs": 1}, blocks="slayer", lr=1e-8)
    learned, first = (one.module.ssca.qkv.block.synapse.weight for one in (model, still))
    assert (learned - first).abs().max() > 1e-3
    model.save(tmp_path / "model.pt")
    assert neurofc.deploy(tmp_path / "model.pt").run(waves()).metrics == pytest.approx(model.metrics, rel=0.01)


@needs_data
@pytest.mark.parametrize("name", NAMES)
def test_one_epoch_beats_seasonal_naive_on_etth1(name):
    model = neurofc.train("ETTh1", name, horizon=96, epochs=1, progress=False)
    assert neurofc.deploy(model).run("ETTh1").metrics["mse"] < model.baselines["seasonal_naive"]["mse"]
