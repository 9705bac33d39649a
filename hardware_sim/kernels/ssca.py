"""`ChannelMask` and `Attention`. Neither ever holds a lanes by lanes matrix of anything wider than a bit."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from neurofc.export import ops
from neurofc.export.fixed import PAYLOAD_BITS, largest
from neurofc.hardware_sim.kernels import inner, kernel
from neurofc.hardware_sim.kernels.integers import Gauges, i32, rounded_shift, saturate
from neurofc.hardware_sim.kernels.matmul import Matrix

_WORD = ops.Attention.WIDEST_HEAD


class MaskMaker:
    """Turns z [windows, lanes, 1, width] into mask bytes [windows, lanes, 1, lanes / 8]."""

    def __init__(self, op: ops.ChannelMask) -> None:
        self._op, self._fourier, self._weight = op, Matrix(op.fourier), Matrix(op.weight)

    def __call__(self, z: np.ndarray) -> tuple[np.ndarray, Gauges]:
        op = self._op
        parts = self._fourier.times(z).reshape(-1, 2, len(op.weight))
        magnitudes, spectrum = saturate(_magnitudes(parts, op.fourier_shift), PAYLOAD_BITS)
        r, relation = saturate(rounded_shift(self._weight.times(magnitudes), op.shift), PAYLOAD_BITS)
        by_rank = np.ascontiguousarray(r.reshape(*z.shape[:2], -1).transpose(0, 2, 1))
        return _keep_near(by_rank, op.epsilon, op.gamma, op.eta), {"spectrum": spectrum, "relation": relation}


@kernel
def _magnitudes(parts: np.ndarray, shift: int) -> np.ndarray:
    out = np.empty((len(parts), parts.shape[2]), np.int64)
    for row in range(len(parts)):
        for f in range(parts.shape[2]):
            re, im = float(rounded_shift(parts[row, 0, f], shift)), float(rounded_shift(parts[row, 1, f], shift))
            out[row, f] = np.sqrt(re * re + im * im)  # below 2^52, the floor of a float64 root is the integer root
    return out


@kernel
def _keep_near(relation: np.ndarray, epsilon: int, gamma: int, eta: int) -> np.ndarray:
    windows, rank, lanes = relation.shape
    mask = np.zeros((windows, lanes, 1, (lanes + 7) // 8), np.uint8)
    distance = np.empty(lanes, np.int64)
    for w in range(windows):
        for i in range(lanes):
            distance[:] = epsilon
            for axis in range(rank):
                own = relation[w, axis, i]
                for j in range(lanes):
                    distance[j] += (relation[w, axis, j] - own) * (relation[w, axis, j] - own)
            distance[i] = distance[i - 1]  # a lane is not its own nearest
            least = distance[0]
            for j in range(lanes):
                least = min(least, distance[j])
            bar = gamma * least
            for j in range(lanes):
                mask[w, i, 0, j >> 3] |= (bar > eta * distance[j] or i == j) << (j & 7)
    return mask


def attention(op: ops.Attention, qkv: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, Gauges, tuple[int, int]]:
    """The output for spikes [windows, lanes, steps, 3 * width], and the tiles computed and skipped on each step."""
    live = live_tiles(op, mask)
    sums = _attend(_by_lane(op, qkv), mask, qkv.shape[3] // 3)
    fits = qkv.shape[1] * _WORD * op.gain <= largest(32)
    out, payload = saturate(np.multiply(sums, op.gain, dtype=np.int32 if fits else np.int64), PAYLOAD_BITS)
    return out, {"payload": payload}, (int(live.sum()), int(live.size - live.sum()))


def head_words(qkv: np.ndarray, heads: int) -> np.ndarray:
    """Each head's q, k and v as a word of bits, lowest first: [windows, lanes, steps, 3, heads]."""
    by_head = qkv.reshape(-1, qkv.shape[-1] // (3 * heads))
    if spare := -by_head.shape[1] % 32:
        by_head = np.pad(by_head, ((0, 0), (0, spare)))
    words = np.packbits(by_head.ravel(), bitorder="little").view(f"<u{by_head.shape[1] // 8}")
    return words.reshape(*qkv.shape[:3], 3, heads)


def _by_lane(op: ops.Attention, qkv: np.ndarray) -> np.ndarray:
    """Those words as [windows, steps, heads, 3, lanes]."""
    return np.ascontiguousarray(head_words(qkv, op.heads).transpose(0, 2, 4, 3, 1))


@intrinsic
def _popcount(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, args: builder.ctpop(args[0])


@inner
def _kept(mask: np.ndarray, w: int, i: int, j: int) -> bool:
    return (mask[w, i, 0, j >> 3] >> (j & 7)) & 1 != 0


def live_tiles(op: ops.Attention, mask: np.ndarray) -> np.ndarray:
    """Whether each tile holds a kept pair: [windows, tiles, tiles]."""
    tile_of = op.tile_of(mask.shape[1])
    live = np.zeros((len(mask), *[tile_of.max() + 1] * 2), bool)
    _mark_live(mask, tile_of, np.zeros((*live.shape[:2], 1, mask.shape[3]), np.uint8), live)
    return live


@kernel
def _mark_live(mask: np.ndarray, tile_of: np.ndarray, merged: np.ndarray, live: np.ndarray) -> None:
    """A tile's rows of the mask are `merged` first, a byte at a time."""
    for w in range(len(mask)):
        for i in range(len(tile_of)):
            source, target = mask[w, i, 0], merged[w, tile_of[i], 0]
            for byte in range(len(source)):
                target[byte] |= source[byte]
        for tile in range(live.shape[1]):
            for j in range(len(tile_of)):
                live[w, tile, np.uint64(tile_of[j])] |= _kept(merged, w, tile, j)


@kernel
def _attend(words: np.ndarray, mask: np.ndarray, width: int) -> np.ndarray:
    """Visits kept pairs alone, so its time follows the mask's density. Tiles change the counts, and never the sums."""
    windows, steps, heads, _, lanes = words.shape
    out, span = np.empty((windows, lanes, steps, width), np.int32), width // heads
    partners, sums = np.empty(lanes, np.uint32), np.empty(_WORD, np.int32)
    for w in range(windows):
        for i in range(lanes):
            count = 0
            for j in range(lanes):
                partners[count] = j
                count += _kept(mask, w, i, j)
            for step in range(steps):
                for head in range(heads):
                    of_head = words[w, step, head]
                    _sum_values(of_head[0, i], of_head[1], of_head[2], partners, count, sums)
                    for d in range(span):
                        out[w, i, step, np.uint64(head * span + d)] = sums[d]
    return out


@intrinsic
def _sum_values(_: Any, q: Any, k: Any, v: Any, partners: Any, count: Any, sums: Any) -> Any:
    """sums[d] is the total of popcount(q & k[j]) over those of the first `count` partners j whose v[j] has bit d.

    A word of spikes is a vector's mask as it stands, which Numba's loops do not discover.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        k, v, partners, sums = (context.make_array(signature.args[i])(context, builder, args[i]) for i in (1, 2, 3, 5))
        whole = ir.IntType(32)
        vector, bits = ir.VectorType(whole, q.bitwidth), ir.VectorType(ir.IntType(1), q.bitwidth)
        total = cgutils.alloca_once_value(builder, vector(None))
        builder.store(vector(None), total)
        with cgutils.for_range(builder, args[4]) as loop:
            j = builder.load(builder.gep(partners.data, [loop.index]))
            key, value = (builder.load(builder.gep(words.data, [j])) for words in (k, v))
            score = context.cast(builder, builder.ctpop(builder.and_(args[0], key)), q, types.uint32)
            scores = builder.insert_element(vector(None), score, whole(0))
            added = builder.add(builder.load(total), builder.shuffle_vector(scores, scores, vector(None)))
            builder.store(builder.select(builder.bitcast(value, bits), added, builder.load(total)), total)
        builder.store(builder.load(total), builder.bitcast(sums.data, vector.as_pointer()), align=4)

    return types.void(q, k, v, partners, count, sums), generate


def attention_work(op: ops.Attention, qkv: np.ndarray, mask: np.ndarray, live: np.ndarray) -> np.ndarray:
    """Accumulates: [windows, lanes, steps].

    A live tile forms all of its scores, at one accumulate for each coincidence of a q and a k spike. A kept score that
    is not zero is then added once for each v spike.
    """
    return _work(_by_lane(op, qkv), mask, live, op.tile_of(qkv.shape[1]))


@kernel
def _work(words: np.ndarray, mask: np.ndarray, live: np.ndarray, tile_of: np.ndarray) -> np.ndarray:
    windows, steps, heads, _, lanes = words.shape
    word = words.dtype.type
    work, formed, kept = np.zeros((windows, lanes, steps), np.int64), np.empty(lanes, word), np.empty(lanes, word)
    for w in range(windows):
        for i in range(lanes):
            for j in range(lanes):  # words of all ones or all zeros
                formed[j], kept[j] = -i32(live[w, tile_of[i], tile_of[j]]), -i32(_kept(mask, w, i, j))
            for step in range(steps):
                total = i32(0)
                for head in range(heads):
                    q = words[w, step, head, 0, i]
                    for j in range(lanes):
                        shared = word(q & words[w, step, head, 1, j] & formed[j])
                        added = word(words[w, step, head, 2, j] & kept[j])
                        total = i32(total + i32(_popcount(shared)) + i32(_popcount(added if shared else word(0))))
                work[w, i, step] = total
    return work
