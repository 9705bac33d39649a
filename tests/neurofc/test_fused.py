"""The fused operations of a training step against plain autograd, on one thread and on several."""

import copy
import threading

import pytest
import torch
from gradients import output_and_gradients
from hypothesis import given, settings
from hypothesis import strategies as st

from neurofc.losses import mae_loss, mse_loss
from neurofc.models import attention
from neurofc.models.spikelite import mask
from neurofc.models.spikelite.config import Config
from neurofc.models.spikelite.model import SpikeLite
from neurofc.neurons import products, threads
from neurofc.neurons.rescale import rescale

seeds, sizes = st.integers(0, 2**32 - 1), st.sampled_from([1, 2, 7, 33, 130, 800])


def assert_same(fused, plain, inputs, seed, exact=True):
    (out, gradients), (expected, autograd) = (output_and_gradients(f, inputs, seed) for f in (fused, plain))
    torch.testing.assert_close(out, expected, rtol=0, atol=0 if exact else 1e-3)
    for ours, theirs in zip(gradients, autograd, strict=True):
        torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-4 * (1 + theirs.abs().max().item()))


@given(seed=seeds, rows=sizes, depth=sizes, columns=sizes, turned=st.booleans())
def test_products_of_any_shape_and_layout(seed, rows, depth, columns, turned):
    torch.manual_seed(seed)
    inputs = torch.randn(depth, rows).T if turned else torch.randn(rows, depth), torch.randn(depth, columns)
    assert_same(products.Product.apply, torch.matmul, inputs, seed, exact=False)


@given(seed=seeds, tokens=st.sampled_from([1, 5, 21, 140]), heads=st.integers(1, 3), span=st.sampled_from([1, 32, 40]))
def test_masked_attention(seed, tokens, heads, span):
    torch.manual_seed(seed)
    inputs = torch.randint(2, (2, 3, tokens, 3 * heads * span)).float(), torch.randint(2, (3, tokens, tokens)).float()
    fused, plain = (lambda qkv, kept, f=f: f(qkv, heads, kept) for f in (attention.attend, attention.every_pair))
    assert_same(fused, plain, inputs, seed)


@given(seed=seeds, channels=st.integers(1, 40), rank=st.integers(1, 8), gamma=st.sampled_from([0.5, 1.0, 2.0]))
def test_the_mask_with_ties_for_the_nearest(seed, channels, rank, gamma):
    torch.manual_seed(seed)
    relation = torch.randint(-9, 10, (3, channels, rank)).float()
    relation[..., 0] = torch.randperm(channels)  # no two alike
    fused, plain = (lambda r, f=f: f(r, gamma, 0.2871) for f in (mask.channel_mask, mask.every_pair))
    assert_same(fused, plain, [relation], seed)


@given(seed=seeds, steps=sizes)
def test_rescaling_rows(seed, steps):
    torch.manual_seed(seed)
    inputs = torch.randn(2, 3, steps), torch.randn(3, 1), torch.randn(2, 3, 1), torch.randn(2, 1, 1)
    assert_same(rescale, lambda x, origin, gain, offset: (x - origin) * gain + offset, inputs, seed, exact=False)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(("loss", "value", "slope"), [(mae_loss, 5, [1, 0, 0, -1]), (mse_loss, 13, [4, 0, 0, -6])])
def test_losses_by_hand(dtype, loss, value, slope):
    forecast = torch.tensor([3, 5, 7, 1], dtype=dtype, requires_grad=True)
    error = loss(forecast, torch.tensor([1, 5, 7, 4], dtype=dtype))
    assert error.item() == value / 4
    assert torch.autograd.grad(error, forecast, retain_graph=True)[0].tolist() == [each / 4 for each in slope]
    assert torch.autograd.grad(4 * error, forecast)[0].tolist() == slope


def forecast_and_gradients(module, forecast, past):
    out = forecast(past)
    return out, torch.autograd.grad(out.square().sum(), [*module.parameters()])


@pytest.mark.parametrize("ssca", [False, True])
@settings(max_examples=10)
@given(seed=seeds, channels=st.sampled_from([1, 3, 41]), steps=st.integers(1, 5), width=st.sampled_from([6, 64]))
def test_the_whole_model_is_its_stages_and_is_plain_torch(ssca, seed, channels, steps, width):
    torch.manual_seed(seed)
    module = SpikeLite(Config(ssca=ssca, steps=steps, width=width, heads=2), channels, 24, 8)
    module.fsse.bias.data.normal_()
    if ssca:
        module.ssca.out_unscaled.data *= 100
    past, plain = torch.randn(3, channels, 24), copy.deepcopy(module).double()  # nothing is fused in float64
    out, gradients = forecast_and_gradients(module, module, past)
    with torch.no_grad():
        assert torch.equal(module(past), out)
    staged = forecast_and_gradients(module, lambda x: module.trace(x)["forecast"], past)
    z = torch.randn(3, channels, width)
    assert not ssca or torch.equal(module.ssca.merged(z), module.ssca(z)["merge"])
    for expected, autograd in (staged, forecast_and_gradients(plain, plain, past.double())):
        torch.testing.assert_close(out, expected.float(), rtol=1e-4, atol=1e-4)
        for ours, theirs in zip(gradients, autograd, strict=True):
            assert (ours - theirs).norm() <= 1e-3 * theirs.norm() + 1e-5


@pytest.mark.parametrize("count", [2, 3])
def test_threads_change_nothing_but_rounding_and_repeat_exactly(count, monkeypatch):
    torch.manual_seed(0)
    module, past = SpikeLite(Config(ssca=True), 5, 24, 8), torch.randn(7, 5, 24)
    monkeypatch.setattr(threads, "LEAST_VALUES", 1)
    usual, results = torch.get_num_threads(), []
    try:
        for now in (1, count, count):
            torch.set_num_threads(now)
            results.append(forecast_and_gradients(module, module, past))
    finally:
        torch.set_num_threads(usual)
    torch.testing.assert_close(results[0], results[1], rtol=1e-3, atol=1e-3)
    torch.testing.assert_close(results[1], results[2], rtol=0, atol=0)


@pytest.mark.skipif(threads._on_every_thread is None, reason="this torch has no GNU OpenMP")
def test_a_large_kernel_runs_on_all_of_torchs_threads_at_once():
    usual, meeting, done = torch.get_num_threads(), threading.Barrier(3), []

    def meet(first, last):
        if last > first:
            meeting.wait(timeout=30)
            done.extend(range(first, last))

    torch.set_num_threads(3)
    try:
        threads.spread(meet, 10, 1 << 30)
    finally:
        torch.set_num_threads(usual)
    assert sorted(done) == [*range(10)]
