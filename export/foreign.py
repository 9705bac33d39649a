"""Reads a netx file that neurofc did not write."""

import math
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from neurofc.export import hdf5, netx, ops
from neurofc.export.errors import InputError, require
from neurofc.export.fixed import SLAYER_SCALE
from neurofc.export.graph import INPUT, Graph, Node
from neurofc.export.interface import Interface, input_scale, input_signal, output_scale, shape_of
from neurofc.export.signals import Kind, Signal

LARGEST_LAYER = 1 << 26  # neurons; a board of eight chips has 2^23


class Origin(NamedTuple):
    """A file, and the group in it that Lava builds each stock node from."""

    path: Path
    groups: dict[str, str]


def read(path: Path, layers: int | None = None, aligned: bool = False) -> tuple[Graph, Interface, Origin]:
    """The first `layers` of the file, as a graph of one step.

    By default all layers start together, as in stock Lava. `aligned` starts each as its first input arrives.
    """
    with hdf5.opened(path) as file:
        require(hdf5.holds(file, "layer"), f"{path} is an HDF5 file, but not a net: it has no /layer")
        arrays, names = hdf5.arrays_of(file), list(file["layer"])
        require(set(names) == set(map(str, range(len(names)))), f"{path}: /layer must hold layers 0, 1, 2 and no more")
        require(layers is None or 1 <= layers <= len(names), f"layers must be from 1 to {len(names)}")
        groups = {f"layer/{index}": hdf5.below(arrays, f"layer/{index}") for index in range(layers or len(names))}
        built = {where: group for where, group in groups.items() if not _only_reshapes(group)}
        require(built, f"{path} has no layer with neurons")
        first = next(iter(built.values()))
        shape = _input_shape(path, groups["layer/0"], first)
        x = window = input_signal(Kind.WIDE, shape, 1, image=netx.text(first, "type") in ("input", "conv"))
        nodes, paths = list[Node](), {}
        for where, group in built.items():
            index = int(where.removeprefix("layer/"))
            try:
                layer, x = _layer(group, x, shifted=not aligned, is_first=not nodes)
            except InputError as error:
                remedy = f"; --layers {index} runs the layers before it" if nodes else ""
                raise InputError(f"{path}, layer {index}: {error}{remedy}") from None
            nodes.append(Node(f"{netx.text(group, 'type')}{index}", layer, (nodes[-1].name if nodes else INPUT,)))
            paths[nodes[-1].name] = where
        graph = Graph(window, tuple(nodes))
        return graph, _interface(first, graph, shape), Origin(path.resolve(), paths)


def _only_reshapes(group: netx.Group) -> bool:
    kind = netx.text(group, "type")
    return kind == "flatten" or (kind == "input" and "neuron/type" not in group)


def _input_shape(path: Path, opening: netx.Group, first: netx.Group) -> tuple[int, ...]:
    kind = netx.text(first, "type")
    if kind.startswith("dense") and "weight" in first:
        inputs = first["weight"].size // max(math.prod(first["shape"].tolist()), 1)
        declared = tuple(opening["shape"].tolist()) if netx.text(opening, "type") == "input" else ()
        return declared if math.prod(declared) == inputs != max(declared, default=inputs) else (inputs,)
    shape = tuple(map(int, opening.get("shape", [1])))
    if kind == "conv" and opening is first:  # the file does not say: take the smallest image that gives its output
        stride, padding, dilation = (first[key].astype(int) for key in ("stride", "padding", "dilation"))
        kernel = np.array(first["weight"].shape[2:4])
        sides = np.maximum((np.array(shape[1:]) - 1) * stride + (kernel - 1) * dilation + 1 - 2 * padding, 1)
        shape = (first["weight"].shape[1] * int(first["groups"].item()), *sides.tolist())
    require(min(shape) >= 1 and math.prod(shape) <= LARGEST_LAYER, f"{path} declares an input of shape {shape}")
    return shape


def _layer(group: netx.Group, x: Signal, shifted: bool, is_first: bool) -> tuple[ops.Layer, Signal]:
    layer = netx.from_group(group, x)
    require(is_first or not isinstance(layer, ops.Neurons), "netx leaves an input layer after the first unconnected")
    require(x.kind is not Kind.STATE, "the layer before it never fires")
    if isinstance(layer, ops.Dense | ops.Conv):
        layer = replace(layer, shifted=shifted)
    out = layer.output(x)
    require(
        out.width == math.prod(group["shape"].tolist()) <= LARGEST_LAYER, "its shape does not follow from its input"
    )
    return layer, out


def _interface(first: netx.Group, graph: Graph, shape: tuple[int, ...]) -> Interface:
    """A file does not hold SLAYER's scale, so this takes the default."""
    opening, closing = graph.layers[0].op, graph.layers[-1].op
    assert isinstance(opening, ops.Layer) and isinstance(closing, ops.Layer)
    block = None
    if isinstance(opening, ops.Neurons):  # netx leaves these two for the host to apply
        block = float(np.ravel(first.get("weight", SLAYER_SCALE))[0]), float(np.ravel(first.get("bias", 0))[0])
    scales = input_scale(opening, SLAYER_SCALE), block, output_scale(closing.neuron, SLAYER_SCALE)
    return Interface(shape, shape_of(graph.signals[graph.output]), *scales)
