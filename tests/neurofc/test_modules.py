"""Users' own SLAYER networks: whatever is exported computes what was trained, and the rest is refused."""

import copy

import h5py
import numpy as np
import pytest
import torch
from helpers import in_stock_lava, needs_lava
from hypothesis import given, settings
from hypothesis import strategies as st
from networks import CUBA, SIGMA_DELTA, Blocks, at_rest, random_network, settled
from torch import nn

import neurofc
from neurofc.export import netx

pytestmark = needs_lava


@pytest.fixture
def slayer():
    torch.manual_seed(0)
    return neurofc.slayer


@pytest.fixture
def spikes():
    return (torch.rand(3, 5, 16, generator=torch.Generator().manual_seed(0)) < 0.4).float()


@pytest.mark.parametrize("family", ["cuba", "sigma-delta"])
@settings(max_examples=25)
@given(seed=st.integers(0, 2**32 - 1))
def test_random_networks_are_exact_on_the_engine_and_through_their_file(family, seed, tmp_path_factory):
    module, x = random_network(family, seed)
    path = tmp_path_factory.mktemp("random") / "random.net"
    neurofc.deploy(module, example=x[:1]).save(path)
    other = torch.cat([x, x.flip(0, -1)], dim=-1)  # more samples and steps than the example had
    assert torch.equal(neurofc.load(path).simulate(other), at_rest(module, other))


# Between them these hold every kind of block, delays, shifts and norms; the test checks that.
STOCK_SEEDS = {"cuba": (1, 2, 3), "sigma-delta": (1, 2)}


@pytest.mark.parametrize(("family", "seed"), [(family, seed) for family in STOCK_SEEDS for seed in STOCK_SEEDS[family]])
def test_slayer_the_engine_and_stock_lava_agree_over_consecutive_samples(family, seed, tmp_path):
    module, x = random_network(family, seed)
    net, expected = neurofc.deploy(module, example=x), at_rest(module, x)
    assert expected.unique().numel() > 1
    net.save(tmp_path / "random.net")
    np.testing.assert_array_equal(in_stock_lava(net.stock_program("random.net"), x, tmp_path), expected)
    checked = net.verify(x)
    assert checked.values > 0 == checked.mismatches


def test_the_networks_run_on_stock_lava_cover_every_feature():
    layers = [
        node.op
        for family, seeds in STOCK_SEEDS.items()
        for module, x in (random_network(family, seed) for seed in seeds)
        for node in neurofc.deploy(module, example=x).graph.nodes
    ]
    assert {(type(layer).__name__, type(layer.neuron).__name__) for layer in layers} >= {
        *[(synapse, "Cuba") for synapse in ("Neurons", "Dense", "Conv")],
        *[("Neurons", "Delta"), ("Dense", "SigmaDelta"), ("Conv", "SigmaDelta"), ("Dense", "Sigma")],
    }
    for field in ("bias", "input_delay", "output_delay", "recurrent"):
        assert any(getattr(layer, field, None) is not None for layer in layers), field
    assert {type(layer).__name__ for layer in layers if layer.shifted} == {"Dense", "Conv"}


def test_the_plain_recipe_of_one_reset_for_all_layers_is_what_inspect_prints(slayer, spikes, tmp_path):
    cuba = slayer.block.cuba
    module = nn.Sequential(cuba.Dense(CUBA, 5, 9, weight_scale=4, delay_shift=False), cuba.Affine(CUBA, 9, 2))
    x = spikes * 3 - 1
    net = neurofc.deploy(module, example=x)
    net.save(tmp_path / "plain.net")
    program = net.stock_program("plain.net")
    assert "'plain.net', input_message_bits=16, reset_interval=period, reset_offset=1)" in program
    assert "Reset(" not in program
    np.testing.assert_array_equal(in_stock_lava(program, x, tmp_path), module(x).detach())
    assert torch.equal(net.simulate(x, backend="lava"), module(x))
    with h5py.File(tmp_path / "plain.net") as file:  # a threshold in a narrow type overflows silently in Lava
        assert {file[f"layer/{i}/neuron/{key}"].dtype for i in (0, 1) for key in ("vThMant", "iDecay")} == {
            np.dtype("i8")
        }


def with_weights(block, *values):
    block.synapse.weight.data.view(-1)[:] = torch.tensor(values).repeat(block.synapse.weight.numel() // len(values))
    return block


def changed(block, path, value):
    owner, _, name = path.rpartition(".")
    setattr(block.get_submodule(owner), name, value)
    return block


def biased(block, bias):
    block.neuron.set_bias(torch.full((4,), bias))
    return block


def cases(slayer):
    """Each way in which stock export goes silently wrong: the blocks, and what a refusal must say, or None if exact."""
    cuba, sd, norms = slayer.block.cuba, slayer.block.sigma_delta, slayer.neuron.norm
    mean_only = {"norm": norms.MeanOnlyBatchNorm}

    def dense(neuron=(), **options):
        return cuba.Dense(CUBA | dict(neuron), 5, 5, **{"weight_scale": 4} | options)

    def sd_dense(**neuron):
        return sd.Dense(SIGMA_DELTA | neuron, 5, 4)

    def recurrent(**options):
        return cuba.Recurrent(dict(CUBA), 5, 5, weight_scale=4, **options)

    return {
        "delay_shift": ([dense(), dense(mean_only), dense()], None),
        "bias during pipeline fill": ([dense(delay_shift=False), dense(mean_only, delay_shift=False)], None),
        "state carried between samples": ([dense({"persistent_state": True})], None),
        "affine without dynamics": ([dense(), cuba.Affine(CUBA, 5, 2, dynamics=False)], None),
        "affine with a norm": ([dense(), cuba.Affine(CUBA | mean_only, 5, 2)], None),
        "affine in the middle": ([cuba.Affine(CUBA, 5, 5), dense()], "block blocks.1 .*follows a read-out"),
        "dropout": ([dense({"dropout": slayer.neuron.Dropout(0.5)})], None),
        "mask": ([dense(mask=torch.eye(5))], None),
        "another scale": ([dense({"scale": 1024, "threshold": 0.2}), cuba.Affine(CUBA | {"scale": 512}, 5, 2)], None),
        "norm scale": ([dense({"norm": norms.WgtScaleBatchNorm})], "ignores a norm's scale; use MeanOnly"),
        "graded LIF spikes": ([dense({"graded_spike": True})], "binary spikes only; train with graded_spike=False"),
        "threshold tie": ([dense({"threshold": 64})], "fire on a tie"),
        "threshold tie by scale": ([dense({"scale": 4096})], "fire on a tie"),
        "decay for each neuron": ([dense({"shared_param": False})], "use shared_param=True"),
        "weights not quantised": ([dense(pre_hook_fx=None)], "not quantised"),
        "weights beyond 8 bits": (
            [with_weights(dense(pre_hook_fx=slayer.utils.quantize_hook_fx), 7.0)],
            "exceed 8 bits",
        ),
        "weights that netx mangles": ([with_weights(dense(), -8 / 64, -2 / 64, 0, 0, 0)], "netx would alter"),
        "negative weights that it keeps": ([with_weights(cuba.Affine(CUBA, 5, 2), -6 / 64, -2 / 64, 0, 0, 0)], None),
        "all-zero weights": ([with_weights(dense(), 0.0)], "netx would alter or reject"),
        "weights that are not finite": ([with_weights(dense(), torch.nan)], "not finite"),
        "input weight and bias": ([cuba.Input(CUBA, weight=1.5, bias=0.2), dense()], None),
        "input weight off the grid": ([cuba.Input(CUBA, weight=0.6), dense()], "round it to a multiple of 0.5"),
        "input with no neurons": ([cuba.Input(delay_shift=False), dense(mean_only)], None),
        "delays on the last block": ([dense(), dense(delay=True)], None),
        "delays after a bias": ([dense(mean_only, delay=True), dense()], None),
        "delays after a bias, last": ([dense(mean_only, delay=True)], "need a Dense or Affine block after it"),
        "recurrence with delays": ([recurrent(delay=True), dense()], None),
        "recurrence, delays and a norm": ([cuba.Recurrent(CUBA | mean_only, 5, 5)], "use current_decay=1"),
        "recurrence under weight norm": ([recurrent(weight_norm=True)], "turn that off"),
        "average": ([dense(), cuba.Average(1)], r"block blocks.1 \(cuba.Average\): netx has no such layer"),
        "another neuron": ([slayer.block.rf.Dense({"threshold": 1, "period": 5, "decay": 0.1}, 5, 5)], "no such layer"),
        "mixed neurons": ([dense(), sd_dense()], "use one kind"),
        "sigma-delta with a norm": ([sd.Input(SIGMA_DELTA), sd_dense(**mean_only), sd.Output(SIGMA_DELTA, 4, 2)], None),
        "sigma-delta bias": ([biased(sd_dense(), 0.25)], None),
        "sigma-delta bias off the grid": ([biased(sd_dense(), 0.01)], "round it"),
        "ignored activation": ([sd_dense(activation=torch.tanh)], "always applies ReLU"),
        "an activation that only large values show": ([sd_dense(activation=nn.ReLU6())], "always applies ReLU"),
        "learned threshold": (
            [changed(sd_dense(), "neuron.delta.threshold", nn.Parameter(torch.tensor([0.1])))],
            "not a multiple of 1/64",
        ),
        "input threshold of zero": ([sd.Input(SIGMA_DELTA | {"threshold": 0}), sd_dense()], None),
        "cumulative error": ([sd_dense(cum_error=True)], "ignores cum_error"),
        "sigma-delta at another scale": ([sd_dense(scale=128)], "scale=64"),
    }


def test_every_silent_mismatch_ends_exact_or_refused(slayer, spikes, subtests):
    for name, (blocks, refusal) in cases(slayer).items():
        with subtests.test(name):
            module = Blocks(*blocks)
            if refusal:
                with pytest.raises(neurofc.ExportError, match=refusal) as refused:
                    neurofc.deploy(settled(module, spikes) if "delay" in name else module, example=spikes)
                assert "block blocks." in str(refused.value)
            else:
                net = neurofc.deploy(settled(module, spikes) if "negative" not in name else module, example=spikes)
                assert torch.equal(net.simulate(spikes), at_rest(module, spikes))
                assert at_rest(module, spikes).any()


def test_input_is_never_truncated_or_binarised(slayer, spikes):
    module = nn.Sequential(slayer.block.cuba.Dense(CUBA, 5, 4))
    with pytest.raises(neurofc.ExportError, match=r"block 0 \(cuba.Dense\).*whole numbers.*Input block"):
        neurofc.deploy(module, example=spikes / 2)
    with pytest.raises(neurofc.InputError, match="whole numbers"):
        neurofc.deploy(module, example=spikes * 2).simulate(spikes / 2)
    with pytest.raises(neurofc.InputError, match="0 or 1"):
        neurofc.deploy(module, example=spikes).simulate(spikes * 2)


@pytest.mark.parametrize(("size", "decay", "register"), [(40, 1, "16-bit input"), (15, 0, "24-bit state")])
def test_overflow_is_refused_at_export_and_counted_in_a_run(slayer, spikes, size, decay, register):
    module = Blocks(with_weights(slayer.block.cuba.Affine(CUBA | {"current_decay": decay}, 5, 1), 3.9))
    with pytest.raises(neurofc.ExportError, match=f"block blocks.0 .* overflow its {register}; scale"):
        neurofc.deploy(module, example=spikes * size)
    net = neurofc.deploy(module, example=spikes * 2)
    assert net.run(spikes * size).tally.overflows()["affine0"] > 0
    with pytest.raises(neurofc.InputError, match="overflows the chip's registers"):
        net.simulate(spikes * size)


def test_weight_norm_is_fresh_after_a_step_and_the_module_is_left_as_it_was(slayer, spikes):
    cuba = slayer.block.cuba
    normed = CUBA | {"norm": slayer.neuron.norm.MeanOnlyBatchNorm}
    module = Blocks(
        cuba.Dense(normed, 5, 9, weight_scale=4, weight_norm=True), cuba.Affine(CUBA, 9, 2, weight_norm=True)
    )
    module(spikes).square().mean().backward()
    torch.optim.Adam(module.parameters(), 0.1).step()
    before, random_state = copy.deepcopy(module.state_dict()), torch.get_rng_state()
    net = neurofc.deploy(module, example=spikes)
    assert module.training
    assert torch.equal(torch.get_rng_state(), random_state)
    torch.testing.assert_close(module.state_dict(), before, rtol=0, atol=0)
    assert torch.equal(net.simulate(spikes), module.eval()(spikes))


@pytest.mark.parametrize(
    ("forward", "between"),
    [
        (lambda a, b, x: b(a(x)) * 2, r"block blocks.1 \(cuba.Dense\) and the result"),
        (lambda a, b, x: b(a(x)).sum(-1), "and the result"),
        (lambda a, b, x: b(a(x.clamp(max=99))), "the input and block blocks.0"),  # which the example would not show
        (lambda a, b, x: b(a(x) + x), "blocks.0 .* and block blocks.1"),
        (lambda a, b, x: b(a(x).mul_(0)), "blocks.0 .* and block blocks.1"),
        (lambda a, b, x: b(a(x)[:1]), "blocks.0 .* and block blocks.1"),
        (lambda a, b, x: (a(x), b(x))[1], "blocks.0 .* and block blocks.1"),
        (lambda a, b, x: b(a(a(x))), "called twice"),
        (lambda a, b, x: x, "calls no SLAYER block"),
    ],
)
def test_a_forward_that_does_more_than_its_blocks_is_caught(slayer, spikes, forward, between):
    class Mine(Blocks):
        def forward(self, x):
            return forward(*self.blocks, x)

    with pytest.raises(neurofc.ExportError, match=between):
        neurofc.deploy(Mine(*(slayer.block.cuba.Dense(CUBA, 5, 5) for _ in range(2))), example=spikes)


def test_a_quiet_example_hides_nothing(slayer):
    cuba, silence = slayer.block.cuba, torch.zeros(2, 5, 16)

    class Clamping(cuba.Affine):
        def forward(self, x):
            return super().forward(x.clamp(max=9))

    hooked, rewired = cuba.Dense(CUBA, 5, 2), cuba.Affine(CUBA, 5, 2)
    hooked.register_forward_hook(lambda block, x, out: out * 2)
    rewired.synapse.register_forward_hook(lambda block, x, out: out * 2)
    for block, cause in (
        (Clamping(CUBA, 5, 2), "a forward of its own"),
        (hooked, "does more than call its blocks"),
        (rewired, r"block 0 \(cuba.Affine\).* on a random input are not what its layer computes"),
        (changed(cuba.Input(CUBA), "pre_hook_fx", torch.round), "not quantised to 8 bits"),
    ):
        with pytest.raises(neurofc.ExportError, match=cause):
            neurofc.deploy(nn.Sequential(block), example=silence)

    class Turning(Blocks):
        def forward(self, x):
            return self.blocks[0](x.reshape(1, 2, 5, 6, -1))

    with pytest.raises(neurofc.ExportError, match="cannot reshape the input"):
        neurofc.deploy(Turning(cuba.Conv(CUBA, 2, 2, 2)), example=torch.zeros(1, 2, 6, 5, 4))


def test_a_plain_list_of_blocks_a_reshape_and_returned_statistics_are_fine(slayer):
    class Mine(nn.Module):
        def __init__(self):
            super().__init__()
            cuba = slayer.block.cuba
            self.layers = [cuba.Conv(CUBA, 2, 3, 2, weight_scale=4), cuba.Dense(CUBA, 18, 4, weight_scale=4)]

        def forward(self, x):
            x = self.layers[0](x=x)
            self.rates = [x.mean()]
            return self.layers[1](x.reshape(len(x), -1, x.shape[-1])), self.rates

    module, x = Mine(), (torch.rand(2, 2, 3, 4, 9) < 0.5).float()
    expected, _ = module(x)
    assert torch.equal(neurofc.deploy(module, example=x).simulate(x), expected)
    assert isinstance(module.layers, list)


@given(
    st.lists(
        st.sampled_from([-600, -256, -128, -127, -8, -6, -1, 0, 0, 1, 2, 127, 201, 254, 255, 600]),
        min_size=4,
        max_size=4,
    )
)
@settings(max_examples=400)
def test_which_weights_netx_keeps_against_lavas_own_code(values):
    from lava.utils import weightutils

    optimise = neurofc.export.lava_compat.netx().utils.optimize_weight_bits
    for matrices in ([np.array([values])], [np.array([values[:2]]), np.array([values[2:]])]):
        try:
            with np.errstate(all="ignore"):
                scaled, bits, exponent, _ = optimise(np.hstack(matrices))
        except (OverflowError, ValueError):
            assert not netx.keeps_weights(matrices)
            continue
        loaded = []
        for part in np.hsplit(scaled, len(matrices)):
            mode = weightutils.determine_sign_mode(part)
            loaded += (
                (weightutils.truncate_weights(weightutils.clip_weights(part, mode, 8), mode, bits) * 2.0**exponent)
                .ravel()
                .tolist()
            )
        assert netx.keeps_weights(matrices) == (loaded == values)
