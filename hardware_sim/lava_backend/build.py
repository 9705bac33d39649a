"""Builds a net file's graph out of Lava Processes. Runs in the supervised child."""

import math
from dataclasses import replace
from functools import singledispatch
from pathlib import Path
from typing import Any, NamedTuple

import h5py

from neurofc.export import netfile, ops
from neurofc.export.graph import Graph, Node
from neurofc.export.signals import Kind, Signal
from neurofc.hardware_sim import processes
from neurofc.hardware_sim.lava_backend.slots import Form, Slot
from neurofc.hardware_sim.processes.taps import Tap


class Wiring(NamedTuple):
    """Where and when a node runs in Lava."""

    name: str
    inputs: list[Slot]
    output: Slot
    period: int
    file: h5py.File


class Ports(NamedTuple):
    inputs: list[Any]
    output: Any  # a port, or a read-out's variable


@singledispatch
def build_op(op: ops.Op, wiring: Wiring) -> Ports:
    raise NotImplementedError(f"no Lava Process for {type(op).__name__}")


def _ours(process: Any, op: ops.Op, wiring: Wiring, inputs: list[str], output: str = "a_out") -> Ports:
    made = process(op, *(slot.signal for slot in wiring.inputs), period=wiring.period, name=wiring.name)
    return Ports([getattr(made, port) for port in inputs[: len(wiring.inputs)]], getattr(made, output))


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
    return _ours(processes.Attention, op, wiring, ["qkv_in", "mask_in"])


@build_op.register
def _(op: ops.Layer, wiring: Wiring) -> Ports:
    """netx's own constructors read the layer from the file; the op only says which one to call."""
    from lava.lib.dl import netx  # with SLAYER and torch: seconds that a graph of custom nodes need not spend

    group = netx.utils.NetDict(f=wiring.file[netfile.node_path(wiring.name)])
    out = wiring.output.signal
    reset = {"reset_interval": out.steps, "reset_offset": out.start + 1}  # Lava counts steps from 1
    if isinstance(op, ops.Dense):
        bits = 0 if wiring.inputs[0].signal.kind is Kind.SPIKES else 16
        block, _ = netx.hdf5.Network.create_dense(group, input_message_bits=bits, **reset)
        port = block.inp
    else:
        block, _ = netx.hdf5.Network.create_input(group, **reset)
        port = block.neuron.a_in  # netx leaves this block's own input unconnected
    return Ports([port], block.neuron.v if out.kind is Kind.STATE else block.out)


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
            return Slot(replace(graph.signals[name], start=0), form)
        sent = slots[name][1]
        return sent if sent.form is form else Slot(replace(sent.signal, start=sent.end), form)

    for node in nodes:
        takes, gives = _forms(node, graph.signals[node.name])
        inputs = [slot_for(name, form) for name, form in zip(node.inputs, takes, strict=True)]
        slots[node.name] = inputs, Slot(node.op.output(*(slot.signal for slot in inputs)), gives)
    # A stock layer resets at a fixed interval, so every window must start on one.
    interval = math.lcm(*(out.signal.steps for _, out in slots.values() if out.in_turn))
    return slots, -(-max(out.end for _, out in slots.values()) // interval) * interval


def build(net: Path, windows: int) -> tuple[Any, int]:
    """One Process of the network, and the steps to run it for. Each signal has a .npy file beside `net`."""
    graph, _ = netfile.read(net)
    nodes = [node for node in graph.nodes if not isinstance(node.op, ops.Boundary)]
    slots, period = _schedule(graph, nodes)
    with h5py.File(net, "r") as file:
        ports = {node.name: build_op(node.op, Wiring(node.name, *slots[node.name], period, file)) for node in nodes}

    readers: dict[str, dict[Slot, list[Any]]] = {name: {} for name in graph.signals}
    for node in nodes:
        for name, slot, port in zip(node.inputs, slots[node.name][0], ports[node.name].inputs, strict=True):
            readers[name].setdefault(slot, []).append(port)
    for name, wanted in readers.items():
        take = slots[name][1] if name in slots else None
        if take in wanted:
            ports[name].output.connect(wanted.pop(take))
        for give in wanted or [None] * (name in slots):  # a node that needs no relay is still recorded
            tap = Tap(net.with_name(f"{name}.npy"), take, give, period, name=name)
            if take and take.form is Form.STATE:
                tap.state.connect_var(ports[name].output)
            elif take:
                ports[name].output.connect(tap.events_in if take.form is Form.EVENTS else tap.a_in)
            if give:
                (tap.events_out if give.form is Form.EVENTS else tap.a_out).connect(wanted[give])
    return tap, windows * period
