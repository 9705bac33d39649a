"""The fused scans against plain autograd, and against SLAYER."""

import numpy as np
import pytest
import torch
from gradients import output_and_gradients
from helpers import needs_lava, single
from hypothesis import given
from hypothesis import strategies as st

from neurofc.export.ops import Cuba, Neurons
from neurofc.export.signals import Kind, Signal
from neurofc.hardware_sim.engine import Engine
from neurofc.neurons import cuba, gated
from neurofc.neurons.layers import FusedLayer, SlayerLayer

seeds, decays = st.integers(0, 2**32 - 1), st.sampled_from([0, 1, 1229, 2048, 4095, 4096])


class Heaviside(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return (x >= 0).to(x.dtype)

    @staticmethod
    def backward(ctx, gradient):
        return gradient / (1 + 16 * ctx.saved_tensors[0] ** 2)


def equations_5_and_6(x, tau, theta):
    u = s = 0
    out = []
    for observation in x:
        u = tau * u + observation - theta * s
        s = Heaviside.apply(u - theta)
        out.append(u * s)
    return torch.stack(out)


@pytest.mark.parametrize("scan", [gated.gated_lif, gated.stepwise])
@given(seed=seeds, steps=st.integers(1, 30), branches=st.integers(1, 4), neurons=st.integers(1, 70))
def test_the_gated_neuron_and_its_gradients(scan, seed, steps, branches, neurons):
    torch.manual_seed(seed)
    inputs = torch.randn(neurons, steps).T, torch.rand(branches, neurons), torch.rand(branches, neurons) + 0.2
    (out, gradients), (expected, autograd) = (output_and_gradients(f, inputs, seed) for f in (scan, equations_5_and_6))
    assert torch.equal(out, expected)
    torch.testing.assert_close(gradients, autograd, rtol=1e-3, atol=1e-3)
    with torch.no_grad():
        assert torch.equal(scan(*inputs), expected)


@given(seed=seeds, current=decays, voltage=decays, steps=st.integers(1, 12), neurons=st.sampled_from([1, 37, 70_000]))
def test_the_cuba_neuron_and_its_gradients(seed, current, voltage, steps, neurons):
    torch.manual_seed(seed)
    neuron, x = Cuba(current, voltage, 40), torch.randn(steps, 2, neurons)
    fused, plain = (output_and_gradients(lambda x, f=f: f(x, neuron), [x], seed) for f in (cuba.cuba, cuba.stepwise))
    assert torch.equal(fused[0], plain[0])
    torch.testing.assert_close(fused[1], plain[1], rtol=1e-4, atol=1e-4)


@given(seed=seeds, current=decays, voltage=decays)
def test_the_cuba_neuron_fires_as_the_deployed_one(seed, current, voltage):
    x, neuron = np.random.default_rng(seed).integers(-30, 41, (1, 1, 16, 50)), Cuba(current, voltage, 40)
    deployed = Engine(single(Neurons(neuron), Signal(Kind.GRADED, 1, 16, 50))).batch(x).values["only"]
    np.testing.assert_array_equal(cuba.cuba(torch.tensor(x[0, 0] / 64).float(), neuron), deployed[0, 0])


@needs_lava
@given(seed=seeds, current=decays, voltage=decays, has_synapses=st.booleans())
def test_a_fused_layer_is_the_twin_of_slayers_block(seed, current, voltage, has_synapses):
    torch.manual_seed(seed)
    weight = torch.randn(13, 29) if has_synapses else None
    x = (torch.rand(16, 2, 5, 13) < 0.3).float() if has_synapses else torch.randn(16, 2, 5, 13) * 3
    ours, theirs = (build(Cuba(current, voltage, 64), weight)(x) for build in (FusedLayer, SlayerLayer))
    assert torch.equal(ours, theirs)
    assert 0.02 < ours.mean() < 0.98
