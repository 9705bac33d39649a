"""HSPSN's neuron against the paper's equations, and its transformer from training to a report."""

import equations
import numpy as np
import pandas as pd
import pytest
import torch
from helpers import SMALL, needs_lava, waves
from hypothesis import given
from hypothesis import strategies as st

import neurofc
from neurofc.models.attention import attend
from neurofc.models.hspsn.config import Config
from neurofc.models.hspsn.model import Layer, Model
from neurofc.neurons import HSPSN

TINY = SMALL | {"model": "hspsn", "width": 8, "heads": 2, "slices": 5}  # five slices do not divide 24 steps
VARIANTS = {
    "hspsn": {},
    "psn": {"neuron": "psn", "depth": 2, "skip": False},
    "lif": {"neuron": "lif"},
    "ispikformer": {"mapping": "repeat", "depth": 1, "lr": 0.01},
}


def test_the_neuron_by_hand():
    # Slices (1, 2) and (3, 4), and the global slice (1, 3), give (5, 2), (11, 4) and (7, 3); half of the last is added.
    neuron = HSPSN(4, slices=2).eval()
    neuron.load_state_dict(
        {
            "weight": torch.tensor([[1, 2], [0, 1]]),
            "alpha": torch.tensor(0.5),
            "threshold": torch.tensor([8.5, 3.6, 14.6, 5]),
        }
    )
    assert neuron(torch.tensor([1.0, 2, 3, 4])).tolist() == [1, 0, 0, 1]  # of 8.5, 3.5, 14.5 and 5.5


@given(seed=st.integers(0, 999), steps=st.integers(1, 20), slices=st.integers(1, 7))
def test_the_fused_neuron_follows_the_equations_and_plain_torchs_gradients(seed, steps, slices):
    torch.manual_seed(seed)
    neuron, x, gradient = (
        HSPSN(steps, min(slices, steps), 0.3).eval(),
        torch.randn(steps, 2, 3),
        torch.randn(steps, 2, 3),
    )
    weight = neuron.weight.detach().double().numpy()
    shared = None if neuron.alpha is None else neuron.alpha.item() * weight
    h = np.apply_along_axis(equations.sliced, 0, x.double().numpy(), weight, shared, neuron.slices)
    np.testing.assert_array_equal(neuron(x).detach(), h >= 0.3)

    def gradients(dtype):
        given = x.to(dtype).requires_grad_()
        return torch.autograd.grad(neuron.to(dtype)(given), [given, *neuron.parameters()], gradient.to(dtype))

    for fused, plain in zip(gradients(torch.float32), gradients(torch.float64), strict=True):
        torch.testing.assert_close(fused, plain.float(), atol=1e-4, rtol=1e-4)


def test_the_neuron_runs_off_the_cpu_and_refuses_another_length():
    assert HSPSN(10, 4).to("meta")(torch.empty(10, 3, device="meta")).shape == (10, 3)
    with pytest.raises(neurofc.InputError, match="takes 10 steps, first, and not 3"):
        HSPSN(10, 4)(torch.zeros(3, 10))


@pytest.mark.parametrize(
    ("epoch", "training", "share"), [(0, True, 0.05), (10, True, 0.03), (25, True, 0), (0, False, 0)]
)
def test_dropout_decays_by_epoch(epoch, training, share):
    torch.manual_seed(0)
    neuron = HSPSN(300, 1).train(training)
    neuron.epoch = epoch
    local, _ = neuron.potentials(torch.eye(300))  # which is the matrix that was used
    assert (local == 0).float().mean().item() == pytest.approx(share, abs=0.003 * bool(share))
    assert ((local[0] == neuron.weight) | (local[0] == 0)).all()


def test_training_tells_the_neurons_the_epoch_and_the_switch_turns_dropout_off():
    def rates(**settings):
        seen = set()

        def note(module, _):
            if isinstance(module, HSPSN) and module.training and torch.is_grad_enabled():
                seen.add(module.drop_probability)

        with torch.nn.modules.module.register_module_forward_pre_hook(note):
            neurofc.train(waves(200), **TINY | {"epochs": 3}, **settings)
        return seen

    assert (rates(), rates(dropout=False)) == ({0.05 - epoch * 0.002 for epoch in range(3)}, {0})


def test_attention_with_no_mask_is_that_with_a_full_one():
    qkv = (torch.rand(2, 3, 13, 36, generator=torch.Generator().manual_seed(0)) < 0.4).float()
    torch.testing.assert_close(attend(qkv, 4), attend(qkv, 4, torch.ones(3, 13, 13)), atol=0, rtol=0)


def test_batch_norm_folds_away():
    torch.manual_seed(0)
    layer, x, trace = Layer(3, 5, Config(), 7), torch.randn(7, 4, 1, 3) * 3 + 2, {}
    torch.nn.init.normal_(layer.norm.weight), torch.nn.init.normal_(layer.norm.bias)
    layer(x, "", {})
    layer.eval()(x, "sums", trace)
    weight, bias = layer.folded()
    torch.testing.assert_close(x @ weight + bias, trace["sums"])


@given(
    config=st.builds(
        Config,
        mapping=st.sampled_from(["direct", "repeat"]),
        neuron=st.sampled_from(["hspsn", "psn", "lif"]),
        width=st.sampled_from([8, 32]),
        depth=st.integers(1, 2),
        skip=st.booleans(),
    ),
    shape=st.tuples(st.integers(1, 3), st.sampled_from([2, 24, 168]), st.sampled_from([1, 24])),
)
def test_no_true_checkpoint_holds_fewer_weights_than_loading_demands(config, shape):
    for targets in ((), (0,)):
        held = sum(tensor.numel() for tensor in Model(config, *shape, targets).state_dict().values())
        assert config.least_weights(*shape) <= held


def led(rows=900):
    """A target that is noise by itself, and repeats a covariate eight steps later."""
    lead = np.random.default_rng(0).normal(size=rows + 8)
    return pd.DataFrame({"other": waves(rows).c0.to_numpy(), "target": lead[:-8], "lead": lead[8:]})


@pytest.fixture(scope="module", params=VARIANTS)
def variant(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    neurofc.train(waves(), **TINY | VARIANTS[request.param], predict=["c0", "c2"], output=folder / "model.pt")
    neurofc.deploy(folder / "model.pt").save(folder / "model.net")
    return request.param, neurofc.load(folder / "model.pt"), neurofc.load(folder / "model.net")


def test_each_variant_learns_and_keeps_its_accuracy_as_integers(variant):
    _, model, net = variant
    report = net.report(waves())
    assert model.metrics["mse"] < 0.7  # a window's mean scores about 1
    assert report.metrics["mse"] == pytest.approx(model.metrics["mse"], rel=0.02)
    assert (report.fits, report.to_dict()["overflows"]) == (True, {})
    assert max(node["error"] or 0 for node in net.calibration["nodes"] if node["node"].endswith("_spikes")) < 0.05
    assert list(net.forecast(waves()).to_frame())[::3] == ["c0", "c2"]


@needs_lava
@pytest.mark.parametrize("variant", ["hspsn", "ispikformer"], indirect=True)
def test_lava_and_the_engine_agree(variant):
    checked = variant[2].verify(waves(), windows=2)
    assert checked.values > 0 == checked.mismatches


@pytest.mark.parametrize("variant", ["hspsn"], indirect=True)
def test_waiting_and_multiplying_show_beside_the_papers_convention(variant):
    report = variant[2].report(waves()).to_dict()
    spikes = next(node for node in report["nodes"] if node["node"] == "embed_spikes")
    assert report["latency"]["steps"] == 24 + 7 * 24 + 5 + 1  # six neurons and attention each wait for a whole window
    assert spikes["formula"] == {"accumulates": 2 * 8 * (5 + 1) * 5 * 5}
    assert 0.7 * 2400 < spikes["events"]["multiply_accumulates"] < 2400  # less padding, and weights that round to zero
    assert spikes["events_45nm_uj"] > 4 * spikes["formula_45nm_uj"]
    assert spikes["chip_dynamic_uj_by_event"]["multiply_accumulates"] > 0


def test_covariates_inform_the_target():
    model = neurofc.train(led(), **TINY | {"epochs": 6, "lr": 0.01, "lr_decay": 1}, predict="target")
    assert neurofc.deploy(model).run(led()).metrics["mse"] < 0.3 * model.baselines["linear"]["mse"]


def test_with_no_covariates_every_channel_has_a_lane():
    net = neurofc.deploy(neurofc.train(waves(), **TINY))
    assert net.graph.signals["normalise"].shape == (3, 24, 1)
    assert net.run(waves()).metrics["mse"] == pytest.approx(net.card.metrics["mse"], rel=0.02)


@pytest.mark.parametrize("settings", [TINY, SMALL])
def test_a_meter_that_was_off_during_validation_does_not_narrow_the_ranges(settings):
    data = waves(500, 1)
    data.iloc[320:400] = 0
    model = neurofc.train(data, **settings)
    run = neurofc.deploy(model).run(data)
    assert (run.metrics["mse"], run.tally.overflows()) == (pytest.approx(model.metrics["mse"], rel=0.02), {})


@pytest.mark.parametrize("values", [np.full(300, 7.0), np.arange(300.0)], ids=["constant", "ramp"])
@pytest.mark.parametrize("settings", [{}, {"mapping": "repeat", "neuron": "psn"}])
def test_layers_that_are_silent_or_always_alike_still_export(values, settings):
    forecast = neurofc.deploy(neurofc.train(values, **TINY | settings)).forecast(values)
    assert np.abs(forecast.values - values[-1]).max() < 30


def test_a_head_too_wide_for_a_core_is_told_of_before_training(capsys):
    neurofc.train(waves(60, 500), **TINY | {"epochs": 1, "horizon": 2, "progress": True}, predict="c0")
    assert capsys.readouterr().err.startswith("this model will not export for loihi2. In head, one neuron's 12,192")
