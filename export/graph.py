"""A deployed network: named ops in running order, checked and scheduled when it is made."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from neurofc.export.errors import InputError, require
from neurofc.export.ops import Boundary, Dense, Layer, Neurons, Op, Probe, Reservoir
from neurofc.export.signals import Kind, Signal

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
        lanes = {signals[name].lanes for node in self.inner for name in node.inputs}
        require(len(lanes) <= 1, "the nodes between the host's must all have the same lanes")
        reservoirs = [(node.name,) for node in self.nodes if isinstance(node.op, Reservoir)]
        probed = all(node.inputs in reservoirs for node in self.nodes if isinstance(node.op, Probe))
        require(len(reservoirs) <= 1 and probed, "a graph may have one reservoir, and a probe reads only that")

    def __getitem__(self, name: str) -> Node:
        return {node.name: node for node in self.nodes}[name]

    def inputs_of(self, node: Node) -> list[Signal]:
        return [self.signals[name] for name in node.inputs]

    @property
    def output(self) -> str:
        return self.nodes[-1].name

    @property
    def inner(self) -> list[Node]:
        """The nodes between the boundary ones: all that runs in Lava."""
        return [node for node in self.nodes if not isinstance(node.op, Boundary)]

    @property
    def lanes(self) -> int:
        """Of the inner nodes."""
        return self.signals[self.inner[0].name].lanes

    @property
    def layers(self) -> list[Node]:
        return [node for node in self.nodes if isinstance(node.op, Layer)]

    @property
    def reservoir(self) -> Reservoir | None:
        """With one, each window goes on from the one before."""
        return next((node.op for node in self.nodes if isinstance(node.op, Reservoir)), None)

    @cached_property
    def is_chain(self) -> bool:
        """Whether it is stock layers one after another, with at most boundary nodes around them, as netx builds."""
        inner = self.inner
        linked = all(
            after.inputs == (before.name,) and not isinstance(after.op, Neurons) for before, after in pairwise(inner)
        )
        return bool(inner) and inner == self.layers and linked

    @property
    def latency(self) -> int:
        """The steps from a window's first input to its last output, with its lanes side by side."""
        return max((signal.end for signal in self.signals.values() if signal.kind is not Kind.REAL), default=1)

    @property
    def gap(self) -> int:
        """Steps between two samples in a stock layer: one where a buffer of delays has to be emptied."""
        return int(any(isinstance(op := node.op, Dense) and op.delayed and not op.shifted for node in self.nodes))

    @property
    def period(self) -> int:
        """The steps from one window to the next; a node is idle for those beyond its own. A chain overlaps windows."""
        return self.signals[self.layers[0].name].steps + self.gap if self.is_chain else self.latency
