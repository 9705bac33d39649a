"""From a user's own module of SLAYER blocks to a chain that is shown to compute the same."""

import importlib
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from neurofc.calibration import describe_node, overflows
from neurofc.chain import Chain
from neurofc.export import lava_compat
from neurofc.export.errors import ExportError, InputError, require
from neurofc.export.files import PathLike, existing
from neurofc.export.graph import INPUT, Graph, Node
from neurofc.export.interface import Interface, by_step, input_scale, input_signal, shape_of
from neurofc.export.rules import violations
from neurofc.export.signals import Kind, Signal
from neurofc.export.slayer import blocks, tracing
from neurofc.export.target import Target
from neurofc.hardware_sim.batch import Tally
from neurofc.hardware_sim.engine import Engine
from neurofc.report.fit import stored_peaks
from neurofc.samples import Array, Samples, is_binary, open_array


def deploy_module(module: nn.Module, example: Array, target: Target) -> Chain:
    x = _example(example)
    calls = tracing.trace(module, x)
    first = next((call for call in calls if blocks.has_neurons(call.block)), None)
    if first is None:
        raise ExportError("the module has no block with neurons")
    opening = blocks.role(first.block)
    spikes = opening != "Input" and blocks.is_cuba(first.block) and is_binary(x.numpy())
    image = opening in ("Input", "Conv") and first.output.ndim == 5 and x.ndim == 5
    signal = input_signal(Kind.SPIKES if spikes else Kind.GRADED, tuple(x.shape[1:-1]), x.shape[-1], image)
    nodes, output_shifted = blocks.lower([(call.name, call.block) for call in calls], INPUT, signal)
    graph = Graph(signal, tuple(nodes.values()))
    interface = Interface(
        input_shape=tuple(x.shape[1:-1]),
        output_shape=tuple(calls[-1].output.shape[1:-1]),
        input_scale=input_scale(nodes[first.name].op, first.block.neuron.w_scale),
        input_block=blocks.input_block(first.block) if opening == "Input" else None,
        output_scale=graph.nodes[-1].scale,
        output_shifted=output_shifted,
    )
    names = {nodes[call.name].name: blocks.describe(call.name, call.block) for call in calls if call.name in nodes}
    _refuse(violations(graph, target.chip), names)

    def compare(x: torch.Tensor, calls: list[tracing.Call]) -> dict[str, Any]:
        traced = {nodes[call.name].name: call for call in calls if call.name in nodes}
        try:
            return _compare(Samples(graph, by_step(x.numpy(), signal), interface), traced)
        except InputError as error:
            raise ExportError(f"{names[graph.nodes[0].name]}: {error}") from None

    measured = compare(x, calls)
    too_narrow = violations(graph, target.chip, stored_peaks(measured))
    too_narrow += overflows(measured, "scale its weights or its input down")
    _refuse(too_narrow or _differences(measured, "the example"), names)
    # An example may be too quiet to show a difference. Overflow on made-up input is no fault.
    busy = _busy_input(x, spikes, interface.input_scale)
    probed = compare(busy, tracing.trace(module, busy))
    _refuse([] if overflows(probed, "") else _differences(probed, "a random input"), names)
    return Chain(graph, interface, target, measured)


def _differences(measured: dict[str, Any], source: str) -> list[str]:
    """The first node that differs, which is the cause of the others."""
    return [
        f"{node['node']}: {node['error']:.2%} of its values on {source} are not what its layer computes; "
        "remove any hook on it, or change to its neuron or synapse"
        for node in measured["nodes"]
        if node["error"]
    ][:1]


def _busy_input(example: torch.Tensor, spikes: bool, scale: float) -> torch.Tensor:
    """Random values of the example's shape and size, on the input's grid."""
    uniform = torch.rand(example.shape, generator=torch.Generator().manual_seed(0))
    size = max(example.abs().max().item(), 1)
    return (uniform < 0.6).float() if spikes else torch.trunc((2 * uniform - 1) * size * scale) / scale


def _example(example: Array) -> torch.Tensor:
    require(example is not None, "a module needs an example input: [samples, *shape, steps]")
    x = torch.from_numpy(np.array(open_array(example), np.float32, order="C"))
    require(x.ndim >= 3 and x.isfinite().all(), "the example must be finite, and shaped [samples, *shape, steps]")
    return x


def _refuse(found: list[str], names: dict[str, str]) -> None:
    """Findings start with a node's name, where the user needs the block's."""
    if found:
        raise ExportError(". ".join(names[node] + f":{rest}" for node, rest in (line.split(":", 1) for line in found)))


def _compare(samples: Samples, traced: dict[str, tracing.Call]) -> dict[str, Any]:
    """Each node against what its block gave."""
    graph, tally = samples.graph, Tally()
    differing = dict.fromkeys(traced, 0)
    expected = {node.name: _undelayed(traced[node.name], node, graph.signals[node.name]) for node in graph.nodes}
    for batch in Engine(graph).run(samples.x, samples.encode):
        tally.add(batch)
        for name, theirs in expected.items():
            part = theirs[batch.windows, :, batch.steps]
            differing[name] += int(((batch.values[name].reshape(part.shape) != part) & ~np.isnan(part)).sum())
    nodes = [
        describe_node(
            node, differing[node.name] / expected[node.name].size, "values differing", tally.gauges[node.name]
        )
        for node in graph.nodes
    ]
    return {"windows": len(samples.x), "nodes": nodes}


def _undelayed(call: tracing.Call, node: Node, signal: Signal) -> np.ndarray:
    """A block's output in its node's units, less delays that the next node applies. Steps that they cut off are NaN."""
    output = call.output.double().numpy().reshape(len(call.output), *shape_of(signal), -1) * node.scale
    lag = np.full(output.shape[1], blocks.shifts(call.block), int)
    if (delay := blocks.delay_of(call.block)) is not None and getattr(node.op, "output_delay", None) is None:
        lag += delay
    for by in np.unique(lag[lag > 0]):
        sent = output[:, lag == by]
        output[:, lag == by] = np.concatenate([sent[..., by:], np.full_like(sent[..., :by], np.nan)], axis=-1)
    return by_step(output, signal)


def load_module(weights: PathLike, model: str, example: Array) -> nn.Module:
    """Make `package.module:Class` with no arguments, from the working folder too, and load a state dict into it."""
    module_name, _, class_name = model.partition(":")
    require(module_name and class_name, f"--model takes package.module:Class, not {model!r}")
    path, x = existing(weights), _example(example)
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # an unpickler can raise anything
        raise InputError(f"{path} is not a state dict: save it with torch.save(module.state_dict(), path)") from error
    for key in ("state_dict", "model_state_dict", "model"):
        state = state[key] if isinstance(state, dict) and isinstance(state.get(key), dict) else state
    require(isinstance(state, dict) and all(map(torch.is_tensor, state.values())), f"{path} is not a state dict")
    lava_compat.netx()  # so that the user's file can import Lava as it always has
    sys.path.insert(0, str(Path.cwd()))
    try:
        module = getattr(importlib.import_module(module_name), class_name)()
    except Exception as error:  # the user's own code
        raise InputError(f"cannot make {model}: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(str(Path.cwd()))
    require(isinstance(module, nn.Module), f"{model} is not a torch module")
    tracing.load_state(module, state, x)
    return module
