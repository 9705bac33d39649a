"""A deployed network: named ops in running order, checked and scheduled when it is made."""

import re
from dataclasses import dataclass, field

from neurofc.export.errors import InputError, require
from neurofc.export.ops import Op
from neurofc.export.signals import Signal

INPUT = "input"


@dataclass(frozen=True, eq=False)
class Node:
    name: str
    op: Op
    inputs: tuple[str, ...]
    scale: float = 1.0  # output units to one unit of the float model


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes read `INPUT` or earlier nodes. The last one is the output."""

    input: Signal
    nodes: tuple[Node, ...]
    signals: dict[str, Signal] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        require(self.nodes and min(self.input.shape) >= 1, "a graph needs an input and at least one node")
        signals = {INPUT: self.input}
        for node in self.nodes:
            try:
                require(re.fullmatch(r"\w+", node.name) and node.name not in signals, "needs a plain name of its own")
                require(set(node.inputs) <= set(signals), "reads a node that does not come before it")
                signals[node.name] = node.op.output(*(signals[name] for name in node.inputs))
            except InputError as error:
                raise InputError(f"node {node.name!r} ({type(node.op).__name__}): {error}") from None
        object.__setattr__(self, "signals", signals)

    def __getitem__(self, name: str) -> Node:
        return {node.name: node for node in self.nodes}[name]

    def inputs_of(self, node: Node) -> list[Signal]:
        return [self.signals[name] for name in node.inputs]

    @property
    def output(self) -> str:
        return self.nodes[-1].name

    @property
    def period(self) -> int:
        """The steps that a window lasts with its lanes side by side. A node is idle outside its signal's steps."""
        return max(signal.end for signal in self.signals.values())
