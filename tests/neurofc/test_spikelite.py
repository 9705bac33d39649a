"""The float model against the paper, and the integer graph against the float model."""

import copy

import numpy as np
import pytest
import torch
from helpers import SMALL, waves

import neurofc
from neurofc.export import ops
from neurofc.hardware_sim.energy import microjoules_45nm
from neurofc.models.attention import attend
from neurofc.models.spikelite.config import Config
from neurofc.models.spikelite.formula import formula
from neurofc.models.spikelite.fsse import FSSE
from neurofc.models.spikelite.model import SpikeLite
from neurofc.models.spikelite.ssca import SSCA

VARIANTS = [{"fsse": fsse, "ssca": ssca} for fsse in (True, False) for ssca in (True, False)]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_the_folded_encoder_is_equations_7_to_9():
    encoder, x = FSSE(channels=3, lookback=20, branches=4, width=6), torch.randn(2, 3, 20)
    for parameter in encoder.parameters():
        parameter.data += torch.randn_like(parameter) * 0.3
    trace = encoder(x)
    g = trace["fsse"].unbind(-1)
    components = [g[0], g[1] - g[0], g[2] - g[1], g[3] - g[2], x - g[3]]
    torch.testing.assert_close(sum(components), x)
    weights = [encoder.last_weight + encoder.weight_steps[j:].sum(0) for j in range(5)]
    z = sum(alpha * (b @ w) for alpha, b, w in zip(encoder.alpha, components, weights, strict=True)) + encoder.bias
    torch.testing.assert_close(trace["projection"], z, rtol=1e-4, atol=1e-4)


def test_each_channel_has_its_own_decays_and_thresholds():
    encoder = FSSE(channels=2, lookback=3, branches=1, width=1)
    encoder.decay_logit.data = torch.tensor([[0.5, 0.25]]).logit()
    encoder.log_threshold.data = torch.tensor([[1.4, 1.3]]).log()
    events = encoder(torch.ones(2, 2, 3))["fsse"][1, :, :, 0]  # u = 1, 1.5, 0.35 and 1, 1.25, 1.3125
    torch.testing.assert_close(events, torch.tensor([[0, 1.5, 0], [0, 0, 1.3125]]))


def test_the_mask_by_hand_and_its_straight_through_gradient():
    # Squared distances 1, 9 and 4. Affinities: from 0, (1, 1/9); from 1, (1, 1/4); from 2, (4/9, 1).
    relation = torch.tensor([[[0.0], [1.0], [3.0]]], requires_grad=True)
    mask = SSCA(Config(ssca=True)).mask(relation)
    assert mask[0].tolist() == [[1, 1, 0], [1, 1, 0], [1, 1, 1]]
    mask[0, 0, 2].backward()  # of (r1 - r0)^2 / (r2 - r0)^2
    torch.testing.assert_close(relation.grad.ravel(), torch.tensor([-2 / 9 + 2 / 27, 2 / 9, -2 / 27]))


def test_attention_is_equation_16():
    qkv, mask = torch.randint(2, (2, 3, 5, 24)).float(), torch.randint(2, (3, 5, 5)).float()
    out = attend(qkv, 2, mask)
    for step, window, head in np.ndindex(2, 3, 2):
        q, k, v = (part[:, 4 * head : 4 * head + 4] for part in qkv[step, window].chunk(3, dim=1))
        assert torch.equal(out[step, window, :, 4 * head : 4 * head + 4], (0.125 * (q @ k.T) * mask[window]) @ v)


def test_revin_makes_forecasts_follow_level_and_size():
    module, x = SpikeLite(Config(ssca=False, fsse=False), 3, 24, 8), torch.randn(4, 3, 24)
    module.revin.log_gain.data += torch.randn(3, 1) * 0.2
    module.revin.shift.data += torch.randn(3, 1)
    torch.testing.assert_close(module.revin.restore(*module.revin(x)), x)
    torch.testing.assert_close(module(x * 5 + 7), module(x) * 5 + 7, rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("ssca", [False, True])
def test_channels_meet_only_through_ssca(ssca):
    x = torch.randn(8, 2, 24, requires_grad=True)
    SpikeLite(Config(ssca=ssca), 2, 24, 8)(x)[:, 0].sum().backward()
    assert bool(x.grad[:, 1].any()) == ssca


@pytest.mark.parametrize("channels", [1, 5])
def test_every_parameter_learns(channels):
    module = SpikeLite(Config(ssca=True), channels, 24, 8)
    module(torch.randn(8, channels, 24)).square().sum().backward()
    assert all(weight.grad.isfinite().all() for weight in module.parameters())
    still = [name for name, weight in module.named_parameters() if not weight.grad.any()]
    assert still == (["ssca.relation.weight"] if channels == 1 else [])


@pytest.mark.parametrize("device", ["meta", *["cuda"] * torch.cuda.is_available()])
def test_the_same_model_code_runs_off_the_cpu(device):
    module = SpikeLite(Config(ssca=True, width=16), 3, 12, 4).to(device)
    module(torch.randn(2, 3, 12, device=device)).sum().backward()
    assert {weight.grad.device.type for weight in module.parameters()} == {device}


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_variant_deploys_close_to_its_float_model(variant):
    model = neurofc.train(waves(), **SMALL | {"epochs": 8}, **variant)
    before = copy.deepcopy(model.module.state_dict())
    net = neurofc.deploy(model)
    assert all(torch.equal(weight, before[name]) for name, weight in model.module.state_dict().items())
    nodes = {node["node"]: node for node in net.calibration["nodes"]}
    assert ("fsse" in nodes, "attention" in nodes) == (variant["fsse"], variant["ssca"])
    assert nodes["projection"]["error"] < 0.03
    assert not variant["ssca"] or max(nodes[name]["error"] for name in ("mask", "tokens", "qkv")) < 0.03
    assert min(node["headroom_bits"] or 9 for node in nodes.values()) > 0.5
    assert net.run(waves()).metrics["mse"] == pytest.approx(model.metrics["mse"], rel=0.01)
    assert model.metrics["mse"] < model.baselines["seasonal_naive"]["mse"]


def test_the_head_is_stock_unless_16_bits_cost_accuracy(net):
    assert isinstance(net.graph["head"].op, ops.Dense)
    clean = np.sin(np.arange(3000) * 2 * np.pi / 12)  # so predictable that rounding is most of the error
    model = neurofc.train(clean, lookback=24, horizon=8, ssca=False, progress=False)
    assert neurofc.deploy(model).graph["head"].op.place is ops.Place.CUSTOM


def test_the_formula_gives_the_papers_energy():
    terms = formula(Config(ssca=False), channels=321, lookback=96, horizon=720, rates={})
    head = microjoules_45nm(terms.pop("head"))
    assert sum(map(microjoules_45nm, terms.values())) == pytest.approx(92.4, abs=0.05)
    assert head == pytest.approx(136.1, abs=0.05)


def test_the_formula_at_full_firing_is_equation_23():
    c, d, steps = 5, 128, 4
    terms = formula(Config(ssca=True), c, 96, 24, dict.fromkeys(("tokens", "qkv", "attended"), 1.0))
    counted = sum(sum(terms[name].values()) for name in ("tokens", "qkv", "attention", "merge"))
    assert counted == 2 * steps * c * d + steps * (3 * c * d**2 + 2 * c**2 * d + c * d**2)
