"""Orders channels so that those which attend to the same others share tiles, and more tiles are empty."""

from dataclasses import replace

import numpy as np

from neurofc.data.windows import Windows
from neurofc.export import ops
from neurofc.export.errors import require
from neurofc.export.graph import Graph
from neurofc.hardware_sim.engine import Engine
from neurofc.hardware_sim.kernels import ssca


def lane_orders(graph: Graph, windows: Windows) -> dict[str, list[int]]:
    """For each attention node, unless the file's own order leaves fewer tiles live on these windows."""
    nodes = [node for node in graph.nodes if isinstance(node.op, ops.Attention)]
    if not nodes:
        return {}
    masks = [[batch.values[node.inputs[1]] for node in nodes] for batch in Engine(graph).run(windows.graph_input)]
    orders = {}
    for node, parts in zip(nodes, zip(*masks, strict=True), strict=True):
        assert isinstance(node.op, ops.Attention)
        mask = np.concatenate(parts)
        order = pair_up(_frequencies(mask))
        if ssca.live_tiles(replace(node.op, order=order), mask).sum() <= ssca.live_tiles(node.op, mask).sum():
            orders[node.name] = order.tolist()
    return orders


def tiled(graph: Graph, orders: dict[str, list[int]], tile: int | None = None) -> Graph:
    """With its attention in these orders and, if one is given, another size of tile. No output changes."""
    require(tile is None or any(isinstance(node.op, ops.Attention) for node in graph.nodes), "only attention has tiles")

    def arranged(op: ops.Op, order: list[int] | None) -> ops.Op:
        if not isinstance(op, ops.Attention):
            return op
        return replace(op, order=np.array(order) if order else None, tile=op.tile if tile is None else tile)

    return Graph(graph.input, tuple(replace(node, op=arranged(node.op, orders.get(node.name))) for node in graph.nodes))


def _frequencies(mask: np.ndarray) -> np.ndarray:
    """How often each pair is kept."""
    lanes = mask.shape[1]
    kept = sum(np.unpackbits(bits[:, 0], axis=1, count=lanes, bitorder="little").astype(np.int32) for bits in mask)
    return np.asarray(kept) / len(mask)


def pair_up(frequency: np.ndarray) -> np.ndarray:
    """Join the most alike lanes in pairs, those pairs in pairs, and so on, which suits every power of two as a tile."""
    groups, odd = [[lane] for lane in range(len(frequency))], list[int]()
    profiles = np.sqrt(frequency + frequency.T)
    while len(groups) > 1:
        unit = profiles / np.linalg.norm(profiles, axis=1, keepdims=True)
        rows, columns = np.triu_indices(len(groups), 1)
        by_likeness = np.argsort(-(unit @ unit.T)[rows, columns].round(9), kind="stable")
        free, pairs = set(range(len(groups))), []
        for a, b in zip(rows[by_likeness].tolist(), columns[by_likeness].tolist(), strict=True):
            if a in free and b in free:
                free -= {a, b}
                pairs.append((a, b))
        odd = [lane for left in free for lane in groups[left]] + odd  # last, where it shifts no tile
        groups, profiles = [groups[a] + groups[b] for a, b in pairs], profiles[np.array(pairs)].sum(axis=1)
    return np.array(groups[0] + odd)
