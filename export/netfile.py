"""The `.net` file: a graph, and its owner's notes, in HDF5. docs/files.md describes the layout."""

import json
from collections.abc import Mapping
from dataclasses import asdict, fields
from functools import singledispatch
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from neurofc.export import netx, ops
from neurofc.export.errors import InputError, require
from neurofc.export.files import PathLike, atomic, digest, existing, require_known_version
from neurofc.export.graph import Graph, Node
from neurofc.export.signals import Kind, Signal

FORMAT_VERSION = 1
ROOT = "neurofc"
LARGEST_BYTES = 1 << 31


def node_path(name: str) -> str:
    return f"{ROOT}/nodes/{name}"


@singledispatch
def to_group(op: Any, output: Signal) -> dict[str, np.ndarray]:
    """An op of ours is stored as its fields."""
    values = {field.name: getattr(op, field.name) for field in fields(op)}
    return {name: np.asarray(value) for name, value in values.items() if value is not None}


to_group.register(ops.Layer, netx.to_group)


def _from_group(kind: type[ops.Op], group: Mapping[str, np.ndarray]) -> ops.Op:
    if issubclass(kind, ops.Layer):
        return netx.from_group(group)
    return kind(**{name: value if value.ndim else value.item() for name, value in group.items()})


def write(path: PathLike, graph: Graph, info: Mapping[str, Any]) -> None:
    nodes, arrays = [], dict[str, np.ndarray]()
    for node in graph.nodes:
        signal = graph.signals[node.name]
        where = {"place": node.op.place, "period": graph.period, "start": signal.start, "steps": signal.steps}
        nodes.append(
            {"name": node.name, "op": type(node.op).__name__, "inputs": node.inputs, "scale": node.scale, **where}
        )
        arrays |= {f"{node_path(node.name)}/{key}": value for key, value in to_group(node.op, signal).items()}
    for name, content in {"graph": {"input": asdict(graph.input), "nodes": nodes}, "info": info}.items():
        arrays[f"{ROOT}/{name}"] = np.array(json.dumps(content).encode())
    with atomic(path) as scratch, h5py.File(scratch, "w") as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=array)
        file[ROOT].attrs.update(format_version=FORMAT_VERSION, sha256=np.bytes_(digest(arrays)))


def read(path: PathLike) -> tuple[Graph, dict[str, Any]]:
    path = existing(path)
    require(h5py.is_hdf5(path), f"{path} is not a net: make one from a checkpoint with `neurofc export`")
    try:
        arrays = _read_checked(path)
        layout, info = (json.loads(arrays[f"{ROOT}/{name}"].item()) for name in ("graph", "info"))
        nodes = []
        for node in layout["nodes"]:
            require(node["op"] in ops.OPS, f"{path} uses an unknown op, {node['op']}: upgrade neurofc")
            prefix = f"{node_path(node['name'])}/"
            group = {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
            op = _from_group(ops.OPS[node["op"]], group)
            nodes.append(Node(node["name"], op, tuple(node["inputs"]), node["scale"]))
        return Graph(Signal(**layout["input"] | {"kind": Kind(layout["input"]["kind"])}), tuple(nodes)), info
    except InputError:
        raise
    except (OSError, RuntimeError, KeyError, ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is truncated or damaged: export it again") from error


def _read_checked(path: Path) -> dict[str, np.ndarray]:
    """Every array that the file itself holds, once their checksum has been found right."""
    with h5py.File(path, "r") as file:
        root = file.get(ROOT, getlink=True)
        require(isinstance(root, h5py.HardLink), f"{path} is an HDF5 file, but not a net that neurofc wrote")
        require_known_version(path, int(file[ROOT].attrs["format_version"]), FORMAT_VERSION)
        found: dict[str, Any] = {}
        file.visititems(found.__setitem__)  # follows no soft or external link
        datasets = {name: item for name, item in found.items() if isinstance(item, h5py.Dataset)}
        require(sum(item.nbytes for item in datasets.values()) <= LARGEST_BYTES, f"{path} declares more than 2 GiB")
        if any(item.external or item.is_virtual or item.dtype.hasobject for item in datasets.values()):
            raise ValueError("a data set of a kind that is never written")
        arrays = {name: item[...] for name, item in datasets.items()}
        if digest(arrays).encode() != file[ROOT].attrs["sha256"]:
            raise ValueError("wrong checksum")
        return arrays
