"""Exact products of 16-bit messages and weights.

Numba's loops do not reach the processor's paired 16-bit multiply-add, which is several times faster than any float
product. The three intrinsics here spell it in portable LLVM vectors, which compile on every processor.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic, models, register_model

from neurofc.export.fixed import PAYLOAD_BITS, largest
from neurofc.hardware_sim.kernels import kernel
from neurofc.hardware_sim.kernels.integers import gauge

_COLUMNS, _ROWS = 32, 4  # a block of sums that stays in registers
_I16, _I32 = ir.IntType(16), ir.IntType(32)


class Matrix:
    """Weights [inputs, outputs], laid out for `times`."""

    def __init__(self, weight: np.ndarray) -> None:
        self.inputs, self.outputs = weight.shape
        padded = np.pad(weight, ((0, self.inputs % 2), (0, -self.outputs % _COLUMNS))).astype(np.int16)
        pairs = padded.reshape(len(padded) // 2, 2, -1, _COLUMNS)
        self._packed = np.ascontiguousarray(pairs.transpose(2, 0, 3, 1)).reshape(-1, len(pairs), 2 * _COLUMNS)
        self._column_sum = int(np.abs(weight.astype(np.int64)).sum(axis=0).max())
        self._safe_pairs = largest(32) // (2 * max(int(np.abs(weight).max()), 1) * (largest(PAYLOAD_BITS) + 1))

    def reach(self, dtype: np.dtype) -> int:
        """A bound on any sum, for spikes (uint8) or payloads of this type."""
        return self._column_sum * (1 if dtype == np.uint8 else np.iinfo(dtype).max)

    def times(self, x: np.ndarray) -> np.ndarray:
        """x [..., inputs] @ weight, in 32 bits where that is sure to hold it, else in 64."""
        if x.dtype.itemsize > 2 and gauge(x, PAYLOAD_BITS).beyond:
            low = (x & 0x3FFF).astype(np.int16)
            return (self.times(x >> 14).astype(np.int64) << 14) + self.times(low)
        rows = np.ascontiguousarray(x, np.int16).reshape(-1, self.inputs)
        count, pairs = len(rows), self._packed.shape[1]
        if count % _ROWS or self.inputs % 2:
            rows = np.pad(rows, ((0, -count % _ROWS), (0, self.inputs % 2)))
        if self.reach(x.dtype if x.dtype == np.uint8 else rows.dtype) <= largest(32):
            total = _product(rows, self._packed, 0, pairs)
        else:
            parts = range(0, pairs, self._safe_pairs)
            total = sum(_product(rows, self._packed, at, min(at + parts.step, pairs)).astype(np.int64) for at in parts)
        return np.ascontiguousarray(total[:count, : self.outputs]).reshape(*x.shape[:-1], self.outputs)


@kernel
def _product(x: np.ndarray, packed: np.ndarray, first: int, last: int) -> np.ndarray:
    rows, n = x.shape
    width = len(packed) * _COLUMNS
    out = np.empty((rows, width), np.int32)
    for row in range(0, rows, _ROWS):
        for block in range(len(packed)):
            a = b = c = d = _zeros()
            for pair in range(first, last):
                weights, at = (block * packed.shape[1] + pair) * 2 * _COLUMNS, row * n + 2 * pair
                a = _multiply_add(a, packed, weights, x, at)
                b = _multiply_add(b, packed, weights, x, at + n)
                c = _multiply_add(c, packed, weights, x, at + 2 * n)
                d = _multiply_add(d, packed, weights, x, at + 3 * n)
            for offset, sums in enumerate((a, b, c, d)):
                _store(sums, out, (row + offset) * width + block * _COLUMNS)
    return out


class _Sums(types.Type):
    """A vector of 32-bit sums, one for each column of a block."""


_SUMS, _VECTOR = _Sums("neurofc_sums"), ir.VectorType(_I32, _COLUMNS)
register_model(_Sums)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, to: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), to.as_pointer())


def _pick(builder: Any, vector: Any, indices: Any) -> Any:
    chosen = [ir.Constant(_I32, index) for index in indices]
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_I32, len(chosen)), chosen))


@intrinsic
def _zeros(_: Any) -> Any:
    return _SUMS(), lambda *_: ir.Constant(_VECTOR, None)


@intrinsic
def _multiply_add(_: Any, sums: Any, weights: Any, weights_at: Any, x: Any, x_at: Any) -> Any:
    """sums[j] + weights[2 j] * x[0] + weights[2 j + 1] * x[1], counting from the two flat offsets."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        narrow, wide = ir.VectorType(_I16, 2 * _COLUMNS), ir.VectorType(_I32, 2 * _COLUMNS)
        columns = builder.load(_pointer(context, builder, weights, args[1], args[2], narrow), align=2, typ=narrow)
        single = ir.VectorType(_I32, 1)
        pair = builder.load(_pointer(context, builder, x, args[3], args[4], single), align=2, typ=single)
        pairs = builder.bitcast(_pick(builder, pair, [0] * _COLUMNS), narrow)
        products = builder.mul(builder.sext(columns, wide), builder.sext(pairs, wide))
        even, odd = (_pick(builder, products, range(first, 2 * _COLUMNS, 2)) for first in (0, 1))
        return builder.add(args[0], builder.add(even, odd))

    return _SUMS(sums, weights, weights_at, x, x_at), generate


@intrinsic
def _store(_: Any, sums: Any, out: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[0], _pointer(context, builder, out, args[1], args[2], _VECTOR), align=4)

    return types.void(sums, out, at), generate
