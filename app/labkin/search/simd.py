"""Vector operations for kernels, as portable LLVM IR that suits any processor's registers.

`Lanes` is 64 float32 values with `+`, `-` and `*`. Offsets count cells from the start of
a C-ordered array, and are not checked.
"""

import itertools
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 64
SPAN = 4096  # columns whose int8 * int16 products cannot overflow a lane of `integer_dots`

_I8, _I16, _I32, _I64 = map(ir.IntType, (8, 16, 32, 64))
_F32 = ir.FloatType()
_VECTOR = ir.VectorType(_F32, LANES)
_LanesType = type("_LanesType", (types.Type,), {})
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))
Lanes = _LanesType("Lanes")


def _intrinsic(typing: Callable[..., Any]) -> Callable[..., Any]:
    return intrinsic(typing)  # type: ignore[no-any-return]


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [offset])


def _read(builder: Any, address: Any, count: int, element: Any) -> Any:
    vector = ir.VectorType(element, count)
    return builder.load(builder.bitcast(address, vector.as_pointer()), align=1, typ=vector)


def _call(builder: Any, name: str, result: Any, *args: Any, **flags: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args, **flags)


def _pick(builder: Any, vector: Any, positions: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_I32, len(positions))([*positions]))


def _lanes(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if kind == Lanes:
        return value
    number = context.cast(builder, value, kind, types.float32)
    return _pick(builder, builder.insert_element(_VECTOR(None), number, _I32(0)), [0] * LANES)


@_intrinsic
def spread(typer: Any, number: Any) -> Any:
    """The same number in every lane."""
    return Lanes(number), lambda context, builder, _, args: _lanes(context, builder, number, *args)


@_intrinsic
def load(typer: Any, array: Any, offset: Any) -> Any:
    """64 cells of a float32 or int8 array."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        address = _address(context, builder, array, *args)
        if array.dtype == types.int8:
            return builder.sitofp(_read(builder, address, LANES, _I8), _VECTOR)
        return _read(builder, address, LANES, _F32)

    return Lanes(array, types.intp), emit


@_intrinsic
def store(typer: Any, array: Any, offset: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        address = _address(context, builder, array, *args[:2])
        builder.store(args[2], builder.bitcast(address, _VECTOR.as_pointer()), align=1)

    return types.void(array, types.intp, lanes), emit


@_intrinsic
def prefetch(typer: Any, array: Any, offset: Any) -> Any:
    """Start fetching a cell's cache line; harmless at any offset."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, *args), _I8.as_pointer())
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _I32(0), _I32(3), _I32(1))

    return types.void(array, types.intp), emit


@_intrinsic
def at_most(typer: Any, lanes: Any, limit: Any) -> Any:
    """An integer whose bit i says whether lane i is at most `limit`."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        flags = builder.fcmp_ordered("<=", args[0], _lanes(context, builder, limit, args[1]))
        # In halves, or AVX2 moves the 64 flags between branches one at a time.
        halves = (_pick(builder, flags, range(at, at + 32)) for at in (0, 32))
        low, high = (builder.zext(builder.bitcast(half, _I32), _I64) for half in halves)
        return builder.or_(low, builder.shl(high, _I64(32)))

    return types.int64(lanes, limit), emit


def _lanewise(operation: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    """An operation on lanes and either lanes or a number."""

    @_intrinsic
    def apply(typer: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
            return operation(builder, args[0], _lanes(context, builder, right, args[1]))

        return Lanes(left, right), emit

    return apply


def _define(symbol: Any, name: str) -> None:
    apply = _lanewise(lambda builder, a, b: getattr(builder, name)(a, b, flags=["contract"]))
    overload(symbol, inline="always")(
        lambda a, b: (lambda a, b: apply(a, b)) if a == Lanes else None
    )


for _symbol, _name in (operator.add, "fadd"), (operator.sub, "fsub"), (operator.mul, "fmul"):
    _define(_symbol, _name)

larger = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
with_sign = _lanewise(lambda builder, a, b: _call(builder, "llvm.copysign.v64f32", _VECTOR, a, b))


@_intrinsic
def integer_dots(typer: Any, codes: Any, rows: Any, weights: Any, queries: Any, count: Any) -> Any:
    """Dot products of `count` int8 codes and int16 weights, for each of `rows` by `queries`.

    Both hold offsets. `count` is a multiple of 32, at most SPAN. Adding neighbouring products
    first is the pattern that LLVM turns into one multiply-add instruction.
    """
    result = types.UniTuple(types.float32, len(rows) * len(queries))

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        # Without AVX-512 there are 16 registers, and more than 8 sums at once would spill.
        width, at_once = (32, 16) if "+avx512bw" in context.codegen().magic_tuple()[2] else (16, 8)
        wide, narrow = ir.VectorType(_I32, width), ir.VectorType(_I32, width // 2)
        sums = [cgutils.alloca_once_value(builder, narrow(None)) for _ in range(len(result))]
        lefts, rights = (cgutils.unpack_tuple(builder, args[at]) for at in (1, 3))
        tasks = [*zip(sums, itertools.product(lefts, rights), strict=True)]

        def widened(kind: Any, array: Any, offset: Any, element: Any) -> Any:
            address = _address(context, builder, kind, array, offset)
            return builder.sext(_read(builder, address, width, element), wide)

        zero, step = args[4].type(0), args[4].type(width)
        for first in range(0, len(tasks), at_once):
            with cgutils.for_range_slice(builder, zero, args[4], step) as (column, _):
                for total, (left, right) in tasks[first : first + at_once]:
                    code = widened(codes, args[0], builder.add(left, column), _I8)
                    weight = widened(weights, args[2], builder.add(right, column), _I16)
                    product = builder.mul(code, weight)
                    even, odd = (_pick(builder, product, range(i, width, 2)) for i in (0, 1))
                    builder.store(builder.add(builder.load(total), builder.add(even, odd)), total)
        name, floats = f"llvm.vector.reduce.fadd.v{width // 2}f32", ir.VectorType(_F32, width // 2)
        totals = [builder.sitofp(builder.load(total), floats) for total in sums]
        dots = [_call(builder, name, _F32, _F32(-0.0), v, fastmath=["reassoc"]) for v in totals]
        return context.make_tuple(builder, result, dots)

    return result(codes, rows, weights, queries, types.intp), emit
