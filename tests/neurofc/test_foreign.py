"""netx files that neurofc did not write."""

import importlib.metadata
from concurrent.futures import Future
from dataclasses import replace

import h5py
import numpy as np
import pytest
import torch
from helpers import in_stock_lava, needs_lava, python
from networks import CUBA, Blocks

import neurofc
from neurofc.export.graph import INPUT, Graph
from neurofc.hardware_sim.engine import Engine

pytestmark = needs_lava


@pytest.fixture(scope="module")
def wheel():
    """The trained networks that ship with lava-dl."""
    return importlib.metadata.distribution("lava-dl").locate_file("tests/lava/lib/dl/netx")


def test_tiny(wheel):
    out = neurofc.load(wheel / "tiny.net", aligned=True).simulate(wheel / "gts/tinynet/input_bias.npy", steps=15)
    expected = np.load(wheel / "gts/tinynet/output.npy")[0].transpose(2, 1, 0, 3)[..., 1:]
    np.testing.assert_array_equal(out, expected)
    assert out.sum() == 92


def test_pilotnet_sdnn(wheel):
    out = neurofc.load(wheel / "gts/pilotnet_sdnn/network.net").simulate(wheel / "gts/pilotnet_sdnn/input.npy", steps=9)
    assert out.tolist() == [[0, -3840, 4880, 361928, 461416, 342568, -315628, -315628, -31026]]


def test_pilotnet_lif(wheel):

    folder = wheel / "gts/pilotnet_lif"
    net = neurofc.load(folder / "network.net", aligned=True)
    image = np.load(folder / "image.npy").ravel().astype(np.int32)
    for depth, name in enumerate([*(f"conv-{i}" for i in range(5)), *(f"fc-{i}" for i in range(3))], 1):
        steps = 15 - depth  # Lava's step 14 is this far into the layer's own
        graph = Graph(replace(net.graph.input, steps=steps), net.graph.nodes[: depth + 1])
        states = {node.name: Future() for node in graph.nodes}
        Engine(graph).compute(graph.nodes, {INPUT: np.tile(image, (1, 1, steps, 1))}, after=states)
        expected = np.load(folder / f"{name}-u.npy")[..., 14].ravel()
        assert expected.any()
        np.testing.assert_array_equal(states[graph.output].result()["current"].ravel(), expected, name)


def test_pilotnet_lif_on_its_biases_alone_has_its_known_counts(wheel):
    net = neurofc.load(wheel / "gts/pilotnet_lif/network.net", aligned=True)
    events = net.run(np.zeros((200, 66, 3)), steps=16).to_dict()["events"].values()
    assert sum(node["accumulates"] for node in events) / 16 == pytest.approx(2.27e6, rel=0.005)
    assert sum(node["neuron_updates"] for node in events) / 16 == 158_509


def test_ntidigits(wheel):
    folder = wheel / "gts/ntidigits"
    with pytest.raises(neurofc.InputError, match=r"layer 5: netx cannot build a layer of type 'average'; --layers 5"):
        neurofc.load(folder / "ntidigits.net")
    out = neurofc.load(folder / "ntidigits.net", layers=5).simulate(folder / "input.npy")
    np.testing.assert_array_equal(out[:, :-1], np.load(folder / "output.npy")[:, 1:])
    assert out[:, :-1].sum() == 22572


def test_mnist_against_stock_lava_with_no_reset_at_all(wheel, tmp_path):
    x = np.random.default_rng(0).integers(0, 140, (784, 20))
    program = f"""
import runpy; runpy.run_path({neurofc.export.lava_compat.__file__!r}, run_name="__main__")
import numpy as np
from lava.lib.dl import netx
from lava.magma.core.run_conditions import RunSteps
from lava.magma.core.run_configs import Loihi2SimCfg
from lava.proc import io
net, sink = netx.hdf5.Network({str(wheel / "mnist.net")!r}), io.sink.Read(buffer=20)
io.source.RingBuffer(data=np.load("input.npy")).s_out.connect(net.in_layer.neuron.a_in)
sink.connect_var(net.out_layer.neuron.v)
net.run(RunSteps(20), Loihi2SimCfg(select_tag="fixed_pt"))
np.save("output.npy", sink.data.get())
net.stop()
"""
    expected = in_stock_lava(program, x, tmp_path)
    assert expected.any()
    np.testing.assert_array_equal(neurofc.load(wheel / "mnist.net").simulate(x), expected)


def test_verify_builds_lava_from_the_file_itself(wheel):
    x = np.random.default_rng(0).random((2, 3, 16, 16, 6))
    checked = neurofc.load(wheel / "tiny.net").verify(x)
    assert checked.values > 0 == checked.mismatches


@pytest.fixture
def exported(tmp_path):
    """A module, its input, and the file that SLAYER itself writes for it."""
    torch.manual_seed(0)
    cuba, neuron = neurofc.slayer.block.cuba, CUBA | {"threshold": 10}
    varied = CUBA | {"shared_param": False, "voltage_decay": (0.05, 0.4)}
    module = Blocks(
        cuba.Conv(neuron, 1, 2, (1, 3), weight_scale=6, delay_shift=False),
        cuba.Flatten(),
        cuba.Dense(varied, 2 * 2 * 138, 7, weight_scale=4, delay_shift=False),
        cuba.Affine(CUBA, 7, 3),
    )
    x = torch.randint(-3, 6, (2, 1, 2, 140, 8)).float()
    module(x)
    with h5py.File(tmp_path / "theirs.net", "w") as file:
        file["layer/0/type"], file["layer/0/shape"] = [b"input"], x.shape[1:-1]
        for index, block in enumerate(module.blocks, 1):
            block.export_hdf5(file.create_group(f"layer/{index}"))
    return module, x, tmp_path / "theirs.net"


def replace_dataset(path, name, value):
    with h5py.File(path, "r+") as file:
        file.pop(name, None)
        file[name] = value


def test_a_file_from_slayer_with_narrow_types_and_an_image_wider_than_127(exported):
    module, x, path = exported
    replace_dataset(path, "layer/1/neuron/vThMant", np.int16(640))
    net = neurofc.load(path, aligned=True)
    assert module(x).any()
    assert torch.equal(net.simulate(x), module(x))
    assert torch.equal(net.simulate(x, backend="lava"), module(x))
    assert "each neuron has its own" in net.describe()["violations"][0]


def test_a_file_that_starts_with_a_convolution_takes_its_image_size_from_the_input(tmp_path):
    torch.manual_seed(0)
    cuba, x = neurofc.slayer.block.cuba, (torch.rand(2, 2, 6, 8, 5) < 0.5).float()
    conv = cuba.Conv(CUBA, 2, 3, 3, stride=2, weight_scale=6, delay_shift=False)  # 5 by 7 would give the same output
    module = Blocks(conv, cuba.Flatten(), cuba.Affine(CUBA, 18, 2))
    expected = module(x).detach()
    module.export_hdf5(tmp_path / "theirs.net")
    net = neurofc.load(tmp_path / "theirs.net", aligned=True)
    assert expected.any()
    assert torch.equal(net.simulate(x), expected)
    assert torch.equal(net.simulate(x[..., 0], steps=5), module(x[..., :1].repeat(1, 1, 1, 1, 5)))
    np.testing.assert_array_equal(in_stock_lava(net.stock_program("theirs.net"), x, tmp_path), expected)


def test_a_layer_with_no_neuron_is_pointed_out(wheel):
    (note,) = neurofc.load(wheel / "mnist.net").describe()["notes"]
    assert note.startswith("dense3 has no neuron")


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("layer/3/type", [b"attention"], "layer 3: netx cannot build a layer of type 'attention'"),
        ("layer/1/type", [b"pool"], "layer 1: netx cannot build a layer of type 'pool'"),
        ("layer/3/neuron/type", b"ALIF", "layer 3: the neuron type 'ALIF' is not known"),
        ("layer/3/neuron/gradedSpike", True, "ignores its graded spikes"),
        ("layer/3/neuron/weight_exp", 2.0, "ignores the scale of its batch norm"),
        ("layer/1/delay", [1, 2], "ignores the delays of a convolution"),
        ("layer/3/delay", np.full(7, 70), "cuts its delays"),
        ("layer/4/weight", np.full((3, 7), 600), "would alter"),
        ("layer/4/weight", np.full((3, 7), 0.5), "would truncate its weight"),
        ("layer/4/weight", np.ones((3, 8)), "do not join 7 inputs to 3 neurons"),
        ("layer/1/shape", [2, 2, 99], "does not follow from its input"),
        ("layer/1/stride", [0, 1], "wrong geometry"),
        ("layer/0/shape", [1, 10**6, 10**6], "declares an input"),
        ("layer/3/neuron/iDecay", 5000, "must be from 0 to 4096"),
        ("layer/notes", 1, "must hold layers 0, 1, 2"),
        ("layer/3/neuron/vDecay", b"fast", "damaged"),
    ],
)
def test_what_lava_would_skip_ignore_or_alter_is_an_error(exported, name, value, cause):
    replace_dataset(exported[2], name, value)
    with pytest.raises(neurofc.InputError, match=cause):
        neurofc.load(exported[2])


@pytest.mark.parametrize("x", [np.zeros((2, 5, 8)), np.zeros((2, 1, 140, 2, 8)), np.zeros(0), np.array(["a"])])
def test_input_of_the_wrong_form_is_refused(exported, x):
    with pytest.raises(neurofc.InputError, match="the input must be"):
        neurofc.load(exported[2]).run(x)


def test_a_foreign_net_never_imports_torch(wheel):
    program = (
        "import sys, neurofc; neurofc.load(sys.argv[1]).report(sys.argv[2], steps=4); print('torch' in sys.modules)"
    )
    assert python(program, wheel / "tiny.net", wheel / "gts/tinynet/input_bias.npy").strip() == "False"
