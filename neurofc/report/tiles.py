"""What an attention mask saves, for each size of tile, with the channels in their exported order and in the file's."""

from dataclasses import replace
from typing import Any

import numpy as np

from neurofc.export import ops
from neurofc.export.graph import Graph, Node
from neurofc.hardware_sim.batch import Batch
from neurofc.hardware_sim.kernels import kernel, ssca

SIZES = (1, 2, 4, 8, 16, 32, 64)
MOST_PAIRS = 20_000_000  # windows times channels squared; past this, the study takes evenly spaced windows
PICTURED_LANES = 256


class TileStudy:
    def __init__(self, node: Node, graph: Graph, windows: int) -> None:
        assert isinstance(node.op, ops.Attention)
        self._node, self._op, self._lanes = node, node.op, graph.lanes
        self._every = -(-windows * self._lanes**2 // MOST_PAIRS)
        self._sizes = sorted({node.op.tile, *(size for size in SIZES if size < self._lanes)})
        self._sums = np.zeros((len(self._sizes), 2, 3), np.int64)  # by size and order: live tiles, tiles, savings
        self._windows = self._kept = self._unmasked = 0
        self._picture: list[str] = []

    def add(self, batch: Batch) -> None:
        if not (sample := batch.every(self._every)):
            return
        qkv, mask = (sample.values[name] for name in self._node.inputs)
        self._windows += len(mask)
        self._kept += int(np.bitwise_count(mask).sum())
        whole, costs = replace(self._op, tile=self._lanes), _score_costs(qkv)
        self._unmasked += int(ssca.attention_work(whole, qkv, mask, ssca.live_tiles(whole, mask)).sum())
        for sums, size in zip(self._sums, self._sizes, strict=True):
            tilings = (replace(self._op, tile=size, order=order) for order in (self._op.order, None))
            sums += [_counts(op, costs, mask) for op in tilings]
        if not self._picture:
            order = self._op.lane_order(self._lanes)[:PICTURED_LANES]
            kept = np.unpackbits(mask[0, order, 0], axis=1, bitorder="little")[:, order]
            self._picture = [row.tobytes().hex() for row in np.packbits(kept, axis=1)]

    def result(self) -> dict[str, Any]:
        """Savings are against forming every score. `picture` is the first window's mask, a row of bits in hex each."""
        skipped = 1 - self._sums[..., 0] / self._sums[..., 1]
        saved = self._sums[..., 2] / max(self._unmasked, 1)
        keys = "tile", "tiles_skipped", "tiles_skipped_unordered", "operations_saved", "operations_saved_unordered"
        rows = zip(self._sizes, *skipped.T.tolist(), *saved.T.tolist(), strict=True)
        return {
            "node": self._node.name,
            "channels": self._lanes,
            "windows": self._windows,
            "density": self._kept / (self._windows * self._lanes**2),
            "tile": self._op.tile,
            "by_tile": [dict(zip(keys, row, strict=True)) for row in rows],
            "picture": self._picture,
        }


def _score_costs(qkv: np.ndarray) -> np.ndarray:
    """The accumulates that form each pair's scores, one for each coincidence of spikes: [windows, lanes, lanes]."""
    q, k = (part.astype(np.float32).reshape(*qkv.shape[:2], -1) for part in np.split(qkv, 3, axis=3)[:2])
    return (q @ k.mT).astype(np.int32)


def _counts(op: ops.Attention, costs: np.ndarray, mask: np.ndarray) -> tuple[int, int, int]:
    live = ssca.live_tiles(op, mask)
    return int(np.count_nonzero(live)), live.size, _skipped(costs, live, op.tile_of(mask.shape[1]).astype(np.uint32))


@kernel
def _skipped(costs: np.ndarray, live: np.ndarray, tile_of: np.ndarray) -> int:
    total = 0
    for w in range(len(costs)):
        for i in range(len(tile_of)):
            for j in range(len(tile_of)):
                total += costs[w, i, j] * (not live[w, tile_of[i], tile_of[j]])
    return total
