"""Cuts one lane of each node into pieces that a core can hold, as Intel's compiler is seen to in its logs."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from neurofc.export import ops
from neurofc.export.chips import Chip
from neurofc.export.graph import Graph, Node
from neurofc.export.size import size
from neurofc.export.wiring import Piece, Reach, reach

WORD_BITS = 64
KERNEL_BITS = 8  # a weight that neurons share is stored once, with no index


@dataclass(frozen=True, eq=False)
class Partition:
    """One lane of a node. Each piece is on a core of its own, which other lanes of the same piece may share."""

    pieces: list[Piece]
    reaches: list[list[Reach]]  # for each piece, as `reach` gives them
    destinations: np.ndarray  # for each neuron, the cores that its spikes go to; the host counts as one
    words: np.ndarray  # for each piece: its weights
    axons_in: int  # for each lane on a core

    @property
    def neurons(self) -> np.ndarray:
        return np.array([piece.neurons for piece in self.pieces])


def on_chip(graph: Graph) -> list[Node]:
    return [node for node in graph.nodes if node.op.place is not ops.Place.HOST]


def sources(node: Node) -> tuple[str, ...]:
    """What each of `reach`'s results reads."""
    recurrent = isinstance(node.op, ops.Reservoir) or getattr(node.op, "recurrent", None) is not None
    return (*node.inputs, node.name) if recurrent else node.inputs


def synapse_words(node: Node, graph: Graph, chip: Chip, channels: int) -> int:
    """The weights of so many of a node's neurons. Zeros are stored too, and each input's row starts a new word."""
    op, rows = node.op, fan_in(node, graph)
    shared = sum(kernel.size for kernel in size(op, graph.signals[node.name]).kernels)
    if shared or isinstance(op, ops.Conv):
        return math.ceil((shared + rows * channels) * KERNEL_BITS / WORD_BITS)
    delay_bits = int(op.delays.max()).bit_length() if isinstance(op, ops.Dense) and op.delayed else 0
    part_empty = op.neurons // 2 if isinstance(op, ops.Reservoir) else 0  # each sparse row's last word
    return rows * math.ceil(channels * (chip.bits_per_synapse + delay_bits) / WORD_BITS) + part_empty


def least_words(node: Node, graph: Graph, chip: Chip, channels: int) -> int:
    """With what the fewest lanes that a core can take keep there for themselves."""
    needs = size(node.op, graph.signals[node.name])
    own = needs.grain * (needs.lane_bits + channels * needs.neuron_bits)
    return synapse_words(node, graph, chip, channels) + math.ceil(own / WORD_BITS)


def fan_in(node: Node, graph: Graph) -> int:
    """The weights behind one neuron."""
    return sum(weight[..., 0].size for weight in size(node.op, graph.signals[node.name]).weights)


def axons_in(node: Node, graph: Graph) -> int:
    """A dense row needs an axon. A kernel, or values that each have their own neuron, share one."""
    dense = isinstance(node.op, ops.Dense | ops.Projection | ops.Reservoir)
    return sum(graph.signals[name].width if dense else 1 for name in sources(node))


def partition(graph: Graph, chip: Chip, cuts: Mapping[str, int] | None = None) -> dict[str, Partition]:
    """For each node on the chip, with `cuts` times the pieces that it needs.

    Where even one neuron is too much for a core, the design rules say so.
    """
    destinations = {name: np.zeros(signal.width, np.int32) for name, signal in graph.signals.items()}
    destinations[graph.output] += 1
    partitions = {}
    for node in reversed(graph.nodes):  # how a node is cut depends on how many cores it sends to
        hosted = node.op.place is ops.Place.HOST
        widest = int(destinations[node.name].max())
        whole, finer = Piece.whole(graph.signals[node.name]), (cuts or {}).get(node.name, 1)
        pieces = [whole] if hosted else list(_pieces(node, graph, chip, widest, finer))
        reaches = [reach(node.op, piece, *graph.inputs_of(node)) for piece in pieces]
        for of_piece in reaches:
            for name, met in zip(sources(node), of_piece, strict=True):
                destinations[name][met.span] += met.fan_out.any(axis=0)
        if not hosted:
            words = np.array([synapse_words(node, graph, chip, len(piece.channels)) for piece in pieces])
            partitions[node.name] = Partition(pieces, reaches, destinations[node.name], words, axons_in(node, graph))
    return dict(reversed(partitions.items()))


def _pieces(node: Node, graph: Graph, chip: Chip, destinations: int, finer: int) -> Iterator[Piece]:
    signal = graph.signals[node.name]
    (pixels, channels), needs = Piece.whole(signal), size(node.op, signal)
    recurrent, parts = node.name in sources(node), needs.parts
    while True:  # divide by the worst excess, and again until nothing is in excess
        widest = math.ceil(len(channels) / parts)
        sends_to = max(destinations + parts * recurrent, 1)
        room = max(min(chip.neurons_per_core, chip.axons_out_per_core // sends_to) // needs.grain, 1)
        excess = max(widest / room, least_words(node, graph, chip, widest) / chip.synapse_words_per_core)
        if excess <= 1 or widest == 1:
            break
        closely = isinstance(node.op, ops.Reservoir)  # which no log shows Intel's compiler cutting
        parts = min(math.ceil(parts * excess) if closely else parts * math.ceil(excess), len(channels))
    run, column = room // widest, signal.grid[1] if signal.grid else 1
    if run >= len(pixels):
        run = len(pixels)
    elif run >= column:  # an image goes in strips of whole columns, a power of two wide
        run = column << (run // column).bit_length() - 1
    parts *= finer
    for first in range(0, len(pixels), run):
        for start, stop in pairwise(len(channels) * part // parts for part in range(parts + 1)):
            yield Piece(pixels[first : first + run], channels[start:stop])
