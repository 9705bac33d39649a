"""Builds a graph out of Lava Processes. Runs in the supervised child."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial, singledispatch
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from neurofc.export import lava_compat, ops, timing
from neurofc.export.foreign import Origin
from neurofc.export.graph import Graph, Node
from neurofc.export.signals import Kind, Signal
from neurofc.hardware_sim import processes
from neurofc.hardware_sim.kernels.integers import gauge
from neurofc.hardware_sim.lava_backend.slots import Form, Slot
from neurofc.hardware_sim.processes.taps import Tap


class Wiring(NamedTuple):
    """Where and when a node runs in Lava."""

    name: str
    inputs: list[Slot]
    output: Slot
    period: int
    group: h5py.Group
    log: Path  # a .npy file [Event, step] for what its Processes count themselves


class Ports(NamedTuple):
    inputs: list[Callable[[Any], None]]  # each connects the port that it is given
    output: Any  # a port, or a read-out's variable


def _into(port: Any) -> Callable[[Any], None]:
    return lambda source: source.connect(port)


@singledispatch
def build_op(op: ops.Op, wiring: Wiring) -> Ports:
    raise NotImplementedError(f"no Lava Process for {type(op).__name__}")


def _ours(process: Any, op: ops.Op, wiring: Wiring, inputs: list[str], output: str = "a_out") -> Ports:
    gauge(np.zeros(1, np.int32), 1)  # Numba sets itself up on a first call: once here, not in every forked process
    made = process(op, *(slot.signal for slot in wiring.inputs), period=wiring.period, name=wiring.name)
    return Ports([_into(getattr(made, port)) for port in inputs[: len(wiring.inputs)]], getattr(made, output))


@build_op.register
def _(op: ops.GatedLif, wiring: Wiring) -> Ports:
    return _ours(processes.FSSE, op, wiring, ["a_in"], "events_out")


@build_op.register
def _(op: ops.Projection, wiring: Wiring) -> Ports:
    return _ours(processes.Projection, op, wiring, ["a_in", "events_in"])


@build_op.register
def _(op: ops.Repeat, wiring: Wiring) -> Ports:
    return _ours(processes.Repeat, op, wiring, ["a_in"])


@build_op.register
def _(op: ops.ChannelMask, wiring: Wiring) -> Ports:
    return _ours(processes.ChannelMask, op, wiring, ["a_in"])


@build_op.register
def _(op: ops.Attention, wiring: Wiring) -> Ports:
    return _ours(partial(processes.Attention, log=wiring.log), op, wiring, ["qkv_in", "mask_in"])


@build_op.register
def _(op: ops.Linear | ops.Sliced | ops.FullAttention | ops.Add, wiring: Wiring) -> Ports:
    return _ours(processes.Buffered, op, wiring, ["a_in", "b_in"])


@build_op.register
def _(op: ops.Reservoir, wiring: Wiring) -> Ports:
    return _ours(partial(processes.Reservoir, folder=wiring.log.parent), op, wiring, ["a_in"])


@build_op.register
def _(op: ops.Probe, wiring: Wiring) -> Ports:
    probe = processes.Probe(op, wiring.inputs[0].signal, period=wiring.period, name=wiring.name)
    return Ports([lambda spikes: spikes.process.state_out.connect(probe.state_in)], probe.a_out)


@build_op.register
def _(op: ops.Layer, wiring: Wiring) -> Ports:
    """netx's own constructors read the layer from the file; the op only says which one to call."""
    netx = lava_compat.netx()
    from lava.proc.io.reset import Reset

    group, network = netx.utils.NetDict(f=wiring.group), netx.hdf5.Network
    x, out, turn = wiring.inputs[0].signal, wiring.output.signal, wiring.output.turn
    options = (
        {"reset_interval": turn, "reset_offset": timing.reset_offset(out)} if isinstance(op.neuron, ops.Cuba) else {}
    )
    if isinstance(op, ops.Dense):
        block, _ = network.create_dense(group, timing.message_bits(x), rec=op.recurrent is not None, **options)
    elif isinstance(op, ops.Conv):
        block, _ = network.create_conv(group, x.grid, timing.message_bits(x), **options)
    else:
        block, _ = network.create_input(group, **options)
    for variable, step in timing.cleared(op, x).items():
        Reset(interval=turn, offset=step).connect_var(attrgetter(variable)(block))
    port = block.neuron.a_in if isinstance(op, ops.Neurons) else block.inp  # netx leaves an Input's own unconnected

    def connect(source: Any) -> None:
        flattens = x.grid and isinstance(op, ops.Dense)
        (source.transpose([2, 1, 0]).flatten() if flattens else source).connect(port)

    return Ports([connect], block.neuron.v if out.kind is Kind.STATE else block.out)


def _forms(node: Node, output: Signal) -> tuple[list[Form], Form]:
    """The forms that a node takes and gives."""
    if isinstance(node.op, ops.Layer):
        return [Form.IN_TURN], Form.STATE if output.kind is Kind.STATE else Form.IN_TURN
    takes = [Form.WIDE, Form.EVENTS if isinstance(node.op, ops.Projection) else Form.WIDE][: len(node.inputs)]
    return takes, Form.EVENTS if isinstance(node.op, ops.GatedLif) else Form.WIDE


def _schedule(graph: Graph, nodes: list[Node]) -> tuple[dict[str, tuple[list[Slot], Slot]], int]:
    """Each node's input and output slots, and a period that holds them all."""
    slots: dict[str, tuple[list[Slot], Slot]] = {}

    def slot_for(name: str, form: Form) -> Slot:
        if name not in slots:  # played in from the host
            return Slot(replace(graph.signals[name], start=0), form, graph.gap)
        sent = slots[name][1]
        return sent if sent.form is form else Slot(replace(sent.signal, start=sent.end), form, graph.gap)

    for node in nodes:
        takes, gives = _forms(node, graph.signals[node.name])
        inputs = [slot_for(name, form) for name, form in zip(node.inputs, takes, strict=True)]
        slots[node.name] = inputs, Slot(node.op.output(*(slot.signal for slot in inputs)), gives, graph.gap)
    if graph.is_chain:  # windows follow one another through it with no pause
        return slots, slots[nodes[0].name][1].length
    # A stock layer resets at a fixed interval, so every window must start on one.
    interval = math.lcm(*(out.turn for _, out in slots.values() if out.in_turn))
    return slots, -(-max(out.end for _, out in slots.values()) // interval) * interval


def build(graph: Graph, origin: Origin, folder: Path, windows: int) -> tuple[Any, int]:
    """One Process of the network, and the steps to run it for. Each signal has a .npy file in `folder`."""
    nodes = graph.inner
    slots, period = _schedule(graph, nodes)
    with h5py.File(origin.path, "r") as file:
        wirings = [
            Wiring(
                node.name, *slots[node.name], period, file[origin.groups[node.name]], folder / f"{node.name}.log.npy"
            )
            for node in nodes
        ]
        ports = {node.name: build_op(node.op, wiring) for node, wiring in zip(nodes, wirings, strict=True)}

    readers: dict[str, dict[Slot, list[Callable[[Any], None]]]] = {name: {} for name in graph.signals}
    for node in nodes:
        for name, slot, connect in zip(node.inputs, slots[node.name][0], ports[node.name].inputs, strict=True):
            readers[name].setdefault(slot, []).append(connect)
    for name, wanted in readers.items():
        take = slots[name][1] if name in slots else None
        for connect in wanted.pop(take, []) if take else []:
            connect(ports[name].output)
        for index, give in enumerate(wanted or [None] * (name in slots)):  # a node with no relay is still recorded
            log = folder / f"{name}.log.npy" if take and not index else None
            tap = Tap(folder / f"{name}.npy", log, take, give, period, name=name)
            if take and take.form is Form.STATE:
                tap.state.connect_var(ports[name].output)
            elif take:
                ports[name].output.connect(tap.events_in if take.form is Form.EVENTS else tap.a_in)
            for connect in wanted[give] if give else []:
                connect(tap.events_out if give and give.form is Form.EVENTS else tap.a_out)
    return tap, (windows - 1) * period + max(out.end for _, out in slots.values())
