import json

import h5py
import numpy as np
import pytest
from helpers import every_layer, every_op
from hypothesis import given
from hypothesis import strategies as st

from neurofc.export import netfile
from neurofc.export.errors import InputError
from neurofc.export.files import atomic
from neurofc.hardware_sim.engine import Engine

GRAPH, X = every_op()


@pytest.fixture
def path(tmp_path):
    netfile.write(tmp_path / "graph.net", GRAPH, {"note": "é"})
    return tmp_path / "graph.net"


def test_every_op_comes_back_from_the_file(path):
    graph, info = netfile.read(path)
    assert info == {"note": "é"}
    assert graph.signals == GRAPH.signals
    written, read = (Engine(g).batch(X).values for g in (GRAPH, graph))
    for name, values in written.items():
        np.testing.assert_array_equal(read[name], values)


def test_a_graph_with_custom_nodes_stays_out_of_layer_and_stores_its_schedule(path):
    with h5py.File(path) as file:
        assert list(file) == ["neurofc"]  # stock netx would skip unknown layers silently
        head = file["neurofc/nodes/head"]
        assert head["type"][0] == b"dense"
        assert head["weight"].shape == (5, 12)
        assert head["weight"].dtype == head["neuron/vThMant"].dtype == np.int64
        qkv = next(node for node in json.loads(file["neurofc/graph"][()])["nodes"] if node["name"] == "qkv")
    assert [qkv[key] for key in ("place", "period", "start", "steps")] == ["stock", 15, 10, 3]


def test_a_chain_goes_under_layer_and_comes_back(tmp_path):
    graph, x = every_layer()
    netfile.write(tmp_path / "chain.net", graph, {})
    with h5py.File(tmp_path / "chain.net") as file:
        kinds = [file[f"layer/{index}/type"][0].decode() for index in range(len(file["layer"]))]
    assert kinds == ["input", "conv", "flatten", "dense", "dense_rec", "dense"]
    written, read = (Engine(g).batch(x).values["read"] for g in (graph, netfile.read(tmp_path / "chain.net")[0]))
    np.testing.assert_array_equal(read, written)


def test_a_newer_version_is_refused(path):
    with h5py.File(path, "r+") as file:
        file["neurofc"].attrs["format_version"] = netfile.FORMAT_VERSION + 1
    with pytest.raises(InputError, match="upgrade neurofc"):
        netfile.read(path)


def test_a_changed_weight_is_refused(path):
    with h5py.File(path, "r+") as file:
        file["neurofc/nodes/head/weight"][0, 0] += 1
    with pytest.raises(InputError, match="damaged"):
        netfile.read(path)


def test_an_absurd_size_is_refused_before_it_is_read(path):
    with h5py.File(path, "r+") as file:
        file.create_dataset("neurofc/huge", (1 << 20, 1 << 20), "f8", chunks=(1, 64))
    with pytest.raises(InputError, match="2 GiB"):
        netfile.read(path)


def test_links_to_other_files_are_not_followed(path):
    with h5py.File(path.with_name("link.net"), "w") as file:
        file["neurofc"] = h5py.ExternalLink(path, "neurofc")
    with pytest.raises(InputError, match="not a net that neurofc wrote"):
        netfile.read(path.with_name("link.net"))
    with h5py.File(path, "r+") as file:
        file["neurofc/nodes/other"] = h5py.ExternalLink(path.with_name("link.net"), "neurofc")
    with pytest.raises(InputError, match="holds a link"):
        netfile.read(path)


@given(share=st.floats(0, 0.999))
def test_a_truncated_file_is_refused(tmp_path_factory, share):
    path = tmp_path_factory.mktemp("cut") / "graph.net"
    netfile.write(path, GRAPH, {})
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError):
        netfile.read(path)


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path):
    (tmp_path / "kept").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(tmp_path / "kept") as scratch:
        scratch.write_text("half of the n")
        raise KeyboardInterrupt
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"kept": "old"}


def test_a_write_goes_through_a_link_and_keeps_the_files_mode(tmp_path):
    (tmp_path / "private").touch(0o600)
    (tmp_path / "link").symlink_to("private")
    with atomic(tmp_path / "link") as scratch:
        scratch.write_text("new")
    assert (tmp_path / "private").read_text() == "new"
    assert (tmp_path / "private").stat().st_mode & 0o777 == 0o600
