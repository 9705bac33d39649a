"""Float matrix products that a kernel can call on views, and that stand in for torch's where those are slow.

torch's go through MKL, which on AMD's processors with AVX-512 reaches a third of their speed.
"""

from typing import Any

import numpy as np
import torch
from llvmlite import binding, ir
from numba.core import cgutils, types
from numba.extending import intrinsic
from torch import Tensor

from neurofc.hardware_sim.kernels import inner, kernel
from neurofc.neurons.surrogate import as_array, empty, fusable
from neurofc.neurons.threads import spread

_WIDE = torch.backends.cpu.get_cpu_capability() == "AVX512"
BEATS_TORCH = _WIDE and binding.get_host_cpu_name().startswith("znver")

_ROWS, _COLUMNS = 7, 32 if _WIDE else 8  # a tile of sums that stays in registers
_DEPTH, _BREADTH = 128, 768  # a block of the right-hand matrix that stays in cache


def matmul(x: Tensor, weight: Tensor) -> Tensor:
    """x [..., inputs] @ weight [inputs, outputs]."""
    if not (BEATS_TORCH and fusable(x) and fusable(weight)):
        return x @ weight
    return Product.apply(x.reshape(-1, len(weight)), weight).view(*x.shape[:-1], weight.shape[1])


class Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, a: Tensor, b: Tensor) -> Tensor:
        ctx.save_for_backward(a, b)
        return _times(a, b)

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, Tensor | None]:
        (a, b), d_a, d_b = ctx.saved_tensors, None, None
        if ctx.needs_input_grad[0]:  # in a's own layout, which is the one that its maker wants back
            d_a = _times(b, d_out.T).T if a.stride(0) == 1 else _times(d_out, b.T)
        if ctx.needs_input_grad[1]:
            d_b = _times(a.T, d_out)
        return d_a, d_b


def _times(a: Tensor, b: Tensor) -> Tensor:
    out, right = empty(len(a), b.shape[1]), as_array(b)
    spread(_some_rows, len(a), out.numel() * len(b) // 64, a.detach().numpy(), right, out.numpy())
    return out


@kernel
def _some_rows(a: np.ndarray, b: np.ndarray, out: np.ndarray, first: int, last: int) -> None:
    multiply(a[first:last], b, out[first:last])


@inner
def multiply(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    """out = a @ b, in float32. Any strides will do, but that the rows of b and of out must be contiguous."""
    _multiply(a, b, out, np.bool_(False))


@inner
def multiply_add(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    """out += a @ b"""
    _multiply(a, b, out, np.bool_(True))


@inner
def transpose(source: np.ndarray, target: np.ndarray) -> None:
    for column in range(source.shape[1]):
        for row in range(len(source)):
            target[column, row] = source[row, column]


@inner
def _multiply(a: np.ndarray, b: np.ndarray, out: np.ndarray, adds: bool) -> None:
    for left in range(0, b.shape[1], _BREADTH):
        for first in range(0, max(len(b), 1), _DEPTH):
            for row in range(0, len(a), _ROWS):
                for column in range(left, min(left + _BREADTH, b.shape[1]), _COLUMNS):
                    _tile(a, b, out, row, column, first, min(first + _DEPTH, len(b)), adds or first > 0)


@intrinsic
def _tile(_: Any, a: Any, b: Any, out: Any, row: Any, column: Any, first: Any, last: Any, adds: Any) -> Any:
    """Sum terms `first` to `last` into the tile of out at (row, column), from zero unless it `adds` to what is there.

    At the edges, columns past the last are masked, and rows past the last repeat it.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        a, b, out = (context.make_array(signature.args[i])(context, builder, args[i]) for i in range(3))
        row, column, first, last, adds = args[3:]
        whole, vector, align = row.type, ir.VectorType(ir.FloatType(), _COLUMNS), ir.IntType(32)(4)

        def at(array: Any, i: Any, j: Any) -> Any:
            down, across = cgutils.unpack_tuple(builder, array.strides)
            return cgutils.pointer_add(builder, array.data, builder.add(builder.mul(i, down), builder.mul(j, across)))

        def repeated(value: Any) -> Any:
            one = builder.insert_element(ir.VectorType(value.type, _COLUMNS)(None), value, whole(0))
            return builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), _COLUMNS)(None))

        def call(name: str, returns: Any, *given: Any) -> Any:
            kind = ir.FunctionType(returns, [value.type for value in given])
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), given)

        def load(pointer: Any, mask: Any) -> Any:
            return call(f"masked.load.v{_COLUMNS}f32.p0", vector, pointer, align, mask, vector(None))

        height, width = cgutils.unpack_tuple(builder, out.shape)
        columns = ir.VectorType(whole, _COLUMNS)(list(range(_COLUMNS)))
        inside = builder.icmp_signed("<", columns, repeated(builder.sub(width, column)))
        bottom = builder.sub(height, whole(1))
        rows = [call("smin.i64", whole, builder.add(row, whole(i)), bottom) for i in range(_ROWS)]
        begun = builder.and_(inside, repeated(adds))
        sums = [cgutils.alloca_once_value(builder, load(at(out, i, column), begun)) for i in rows]
        with cgutils.for_range(builder, last, start=first) as term:
            right = load(at(b, term.index, column), inside)
            for i, total in zip(rows, sums, strict=True):
                left = repeated(builder.load(at(a, i, term.index)))
                builder.store(call(f"fmuladd.v{_COLUMNS}f32", vector, left, right, builder.load(total)), total)
        for i, total in zip(rows, sums, strict=True):
            call(
                f"masked.store.v{_COLUMNS}f32.p0", ir.VoidType(), builder.load(total), at(out, i, column), align, inside
            )

    return types.void(a, b, out, *[types.int64] * 4, types.boolean), generate
