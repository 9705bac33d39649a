"""The `.net` file: a graph, and its owner's notes, in HDF5. docs/files.md describes the layout."""

import json
import math
import operator
from collections.abc import Mapping
from dataclasses import asdict, fields
from functools import singledispatch
from typing import Any

import h5py
import numpy as np

from neurofc.export import hdf5, netx, notes, ops
from neurofc.export.errors import require
from neurofc.export.files import PathLike, atomic, digest, existing, require_known_version
from neurofc.export.graph import INPUT, Graph, Node
from neurofc.export.signals import Kind, Signal

FORMAT_VERSION = 1
ROOT = "neurofc"
HOST = f"{ROOT}/host"
MOST_NODES = 1024
MOST_STEPS = 1 << 16
MOST_VALUES = 1 << 26  # of one node in one window


@singledispatch
def to_group(op: Any, *inputs: Signal) -> dict[str, np.ndarray]:
    """An op of ours is stored as its fields."""
    values = {field.name: getattr(op, field.name) for field in fields(op)}
    return {name: np.asarray(value) for name, value in values.items() if value is not None}


to_group.register(ops.Layer, netx.to_group)


def _from_group(kind: type[ops.Op], group: Mapping[str, np.ndarray], *inputs: Signal) -> ops.Op:
    if issubclass(kind, ops.Layer):
        return netx.from_group(group, *inputs)
    return kind(**{name: value if value.ndim else value.item() for name, value in group.items()})


def _groups(graph: Graph) -> tuple[dict[str, str], dict[str, netx.Group]]:
    """Each node's path, and every group by path. Only a chain goes under /layer: netx skips unknown layers."""
    paths, chain = {node.name: f"{ROOT}/nodes/{node.name}" for node in graph.nodes}, list[netx.Group]()
    for node in graph.layers if graph.is_chain else []:
        (x,) = graph.inputs_of(node)
        if x.grid and not chain and not isinstance(node.op, ops.Neurons):
            chain.append(netx.marker("input", x))
        if x.grid and isinstance(node.op, ops.Dense):
            chain.append(netx.marker("flatten", Signal(x.kind, 1, 1, x.width)))
        paths[node.name] = f"layer/{len(chain)}"
        chain.append({})
    groups = {f"layer/{index}": group for index, group in enumerate(chain)}
    return paths, groups | {paths[node.name]: to_group(node.op, *graph.inputs_of(node)) for node in graph.nodes}


def write(path: PathLike, graph: Graph, info: Mapping[str, Any], host: netx.Group | None = None) -> dict[str, str]:
    """Write the file, and return the path in it of each node's group. `host` is what the host keeps beside it."""
    for signal in graph.signals.values():
        _require_sane(path, signal, graph.input, len(graph.nodes))
    paths, groups = _groups(graph)
    groups[HOST] = host or {}
    arrays = {f"{where}/{key}": value for where, group in groups.items() for key, value in group.items()}
    nodes = [
        {"name": node.name, "op": type(node.op).__name__, "inputs": node.inputs, "scale": node.scale}
        | {"group": paths[node.name], "place": node.op.place, "period": graph.period}
        | {"start": graph.signals[node.name].start, "steps": graph.signals[node.name].steps}
        for node in graph.nodes
    ]
    layout = {"input": asdict(graph.input), "latency": graph.latency, "nodes": nodes}
    arrays |= {
        f"{ROOT}/graph": np.array(json.dumps(layout).encode()),
        f"{ROOT}/info": np.array(json.dumps(info).encode()),
    }
    # From HDF5 1.8 on, a file's own structure has checksums, so the library finds damage there before it acts on it.
    with atomic(path) as scratch, h5py.File(scratch, "w", libver=("v108", "v108")) as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=array)
        file[ROOT].attrs.update(format_version=FORMAT_VERSION, sha256=np.bytes_(digest(arrays)))
    return paths


def is_ours(path: PathLike) -> bool:
    with hdf5.opened(existing(path)) as file:
        return hdf5.holds(file, ROOT)


def read(path: PathLike) -> tuple[Graph, dict[str, Any]]:
    """The graph and the notes, which hold under "host" any arrays that were written as that."""
    with hdf5.opened(existing(path)) as file:
        require(hdf5.holds(file, ROOT), f"{path} is an HDF5 file, but not a net that neurofc wrote")
        require_known_version(path, int(file[ROOT].attrs["format_version"]), FORMAT_VERSION)
        arrays = hdf5.arrays_of(file)
        if digest(arrays).encode() != file[ROOT].attrs["sha256"]:
            raise ValueError("wrong checksum")
        layout, info = (notes.parse(arrays[f"{ROOT}/{name}"].item()) for name in ("graph", "info"))
        stored = layout["input"]
        signals = {
            INPUT: Signal(**stored | {"kind": Kind(stored["kind"]), "grid": stored["grid"] and tuple(stored["grid"])})
        }
        nodes, count = [], len(layout["nodes"])
        _require_sane(path, signals[INPUT], signals[INPUT], count)
        if len({node["group"] for node in layout["nodes"]}) < count:
            raise ValueError("nodes share a group")
        for node in layout["nodes"]:
            require(node["op"] in ops.OPS, f"{path} uses an unknown op, {node['op']}: upgrade neurofc")
            inputs = [signals[name] for name in node["inputs"]]
            op = _from_group(ops.OPS[node["op"]], hdf5.below(arrays, node["group"]), *inputs)
            signals[node["name"]] = op.output(*inputs)
            _require_sane(path, signals[node["name"]], signals[INPUT], count)
            nodes.append(Node(node["name"], op, tuple(node["inputs"]), float(node["scale"])))
        host = hdf5.below(arrays, HOST)
        return Graph(signals[INPUT], tuple(nodes)), info | ({"host": host} if host else {})


def _require_sane(path: PathLike, signal: Signal, window: Signal, nodes: int) -> None:
    """A few bytes can declare any size, and a run allocates what is declared."""
    lanes, steps, width, start, *grid = map(operator.index, (*signal.shape, signal.start, *(signal.grid or ())))
    if (
        window.kind is not Kind.REAL and 0 < steps == window.steps < 1 << 32
    ):  # a chain takes as many steps as its input has
        steps = 1
    require(
        nodes <= MOST_NODES and lanes * steps * width <= MOST_VALUES and 0 <= start <= MOST_STEPS - steps,
        f"{path}: a net may have {MOST_NODES:,} nodes, each with {MOST_STEPS:,} steps and {MOST_VALUES:,} values",
    )
    if grid and (len(grid) != 3 or min(grid) < 1 or math.prod(grid) != width):
        raise ValueError("an image of another size")
