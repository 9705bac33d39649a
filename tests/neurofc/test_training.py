import copy
import dataclasses

import numpy as np
import pytest
import torch
from helpers import SMALL, waves
from hypothesis import given
from hypothesis import strategies as st

import neurofc
from neurofc import baselines
from neurofc.data.task import Task
from neurofc.export.quantise import Range
from neurofc.fitting import forecaster
from neurofc.metrics import Scores, score


def test_a_seed_fixes_the_result_and_leaves_torch_as_it_was(model):
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    same, other = (neurofc.train(waves(), **SMALL, ssca=True, seed=seed) for seed in (0, 1))
    assert same.card.weights_sha256 == model.card.weights_sha256 != other.card.weights_sha256
    assert torch.equal(torch.get_rng_state(), state)
    assert torch.get_num_threads() == threads


def test_numpy_integers_and_torch_devices_are_taken(tmp_path):
    options = {"horizon": np.int64(8), "lookback": np.int32(24), "seed": np.int64(0), "device": torch.device("cpu")}
    neurofc.train(waves(), **SMALL | options).save(tmp_path / "model.pt")
    assert neurofc.load(tmp_path / "model.pt").card.task.horizon == 8


def test_test_rows_do_not_reach_the_model(model):
    changed = waves()
    changed.iloc[480:] *= -3
    other = neurofc.train(changed, **SMALL, ssca=True)
    assert other.card.weights_sha256 == model.card.weights_sha256
    assert other.calibration == model.calibration
    assert other.metrics != model.metrics


def test_training_stops_early_and_keeps_the_best_epoch():
    noise = np.random.default_rng(0).normal(size=(400, 2))
    model = neurofc.train(noise, **SMALL | {"epochs": 99}, ssca=False, patience=2, batch_size=1, lr_decay=1)
    losses = [epoch["mae"] for epoch in model.card.training["validation"]]
    assert len(losses) == np.argmin(losses) + 3 < 99
    validation = model.card.task.windows(neurofc.read(noise), "validation")
    assert score(forecaster(model.module), validation)["mae"] == min(losses)


def test_a_checkpoint_comes_back_whole_and_holds_no_rows(model, files, tmp_path):
    loaded = neurofc.load(files / "model.pt")
    assert (loaded.card, loaded.calibration) == (model.card, model.calibration)
    assert neurofc.deploy(loaded).run(waves()).metrics == neurofc.deploy(model).run(waves()).metrics
    assert (
        torch.load(files / "model.pt", weights_only=True)["state"].keys()
        == dict(model.module.named_parameters()).keys()
    )
    neurofc.train(waves(rows=6000), **SMALL, ssca=True).save(tmp_path / "long.pt")
    assert abs((tmp_path / "long.pt").stat().st_size - (files / "model.pt").stat().st_size) < 500


def test_export_refuses_a_graph_that_overflows_in_calibration(model, monkeypatch):
    from neurofc import calibration

    measure = calibration._ranges
    monkeypatch.setattr(calibration, "_ranges", lambda *a: measure(*a) | {"head": Range(0.01, 0.01)})
    with pytest.raises(neurofc.ExportError, match=r"head: [\d,]+ values overflow"):
        neurofc.deploy(model, data=waves())


def test_export_refuses_weights_that_changed_after_calibration(model):
    edited = dataclasses.replace(model, module=copy.deepcopy(model.module))
    edited.module.head.weight.data *= 100
    with pytest.raises(neurofc.InputError, match="weights have changed"):
        neurofc.deploy(edited)


@pytest.mark.parametrize("change", [lambda x: x * 1e12, lambda x: x * 1e-9, lambda x: x.assign(c1=5.0)])
def test_extreme_and_constant_channels_deploy(change):
    data = change(waves())
    model = neurofc.train(data, **SMALL, ssca=True)
    assert neurofc.deploy(model).run(data).metrics["mse"] == pytest.approx(model.metrics["mse"], rel=0.02)


def test_scores_by_hand():
    # Truth about its grand mean 4: 9 + 1 + 1 + 9. About each step's mean (2, 6): 4 times 1. Errors 1, 0, 0, -2.
    scores = Scores()
    scores.add(np.array([[[2.0, 5]]]), np.array([[[1.0, 5]]]))
    scores.add(np.array([[[3.0, 5]]]), np.array([[[3.0, 7]]]))
    assert scores.result() == pytest.approx({"mse": 1.25, "mae": 0.75, "r2": 1 - 5 / 20, "rse": (5 / 4) ** 0.5})


@given(seed=st.integers(0, 2**32 - 1), period=st.integers(2, 30))
def test_seasonal_naive_finds_an_exact_season(seed, period):
    values = np.tile(np.random.default_rng(seed).normal(size=(2, period)), 40)
    assert baselines.best_period(values, lookback=30, horizon=7) == period


def test_the_baselines_against_plain_numpy(model):
    series = neurofc.read(waves())
    task = Task.fit(series, 24, 8)
    train, test = task.windows(series, "train"), task.windows(series, "test")

    def design(windows):
        past = windows.past.reshape(-1, 24).astype(float)
        mean = past.mean(axis=1, keepdims=True)
        return np.column_stack([past - mean, past.std(axis=1)]), windows.future.reshape(-1, 8) - mean

    weight, (features, truth) = np.linalg.lstsq(*design(train), rcond=1e-6)[0], design(test)
    assert model.baselines["linear"]["mse"] == pytest.approx(((features @ weight - truth) ** 2).mean(), rel=1e-4)
    assert model.baselines["seasonal_naive"]["period"] in (12, 24)
    season = test.past[..., -model.baselines["seasonal_naive"]["period"] :][..., :8]
    assert model.baselines["seasonal_naive"]["mae"] == pytest.approx(np.abs(season - test.future).mean(), rel=1e-5)
