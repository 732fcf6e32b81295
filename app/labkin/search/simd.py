"""Vector operations for kernels, as portable LLVM IR that suits any processor's registers.

`Lanes` is 64 float32 values with `+`, `-` and `*`. Offsets count cells from the start of
a C-ordered array, and are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 64
SPAN = 4096  # columns whose int8 * int16 products cannot overflow a lane of `integer_dots`

_I8, _I16, _I32, _F32 = ir.IntType(8), ir.IntType(16), ir.IntType(32), ir.FloatType()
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
        return builder.bitcast(flags, ir.IntType(LANES))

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
    """Dot products of `count` int8 codes and int16 weights, from each pair of given offsets.

    `count` is a multiple of 32, at most SPAN. Adding neighbouring products first is the pattern
    that LLVM turns into one multiply-add instruction.
    """
    result = types.UniTuple(types.float32, len(rows) * len(queries))

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        width = 32 if "+avx512bw" in context.codegen().magic_tuple()[2] else 16
        wide, narrow = ir.VectorType(_I32, width), ir.VectorType(_I32, width // 2)
        sums = [cgutils.alloca_once_value(builder, narrow(None)) for _ in range(len(result))]

        def widened(kind: Any, array: Any, offsets: Any, column: Any, element: Any) -> list[Any]:
            starts = [builder.add(at, column) for at in cgutils.unpack_tuple(builder, offsets)]
            addresses = [_address(context, builder, kind, array, start) for start in starts]
            return [builder.sext(_read(builder, at, width, element), wide) for at in addresses]

        zero, step = args[4].type(0), args[4].type(width)
        with cgutils.for_range_slice(builder, zero, args[4], step) as (column, _):
            left = widened(codes, args[0], args[1], column, _I8)
            right = widened(weights, args[2], args[3], column, _I16)
            products = [builder.mul(a, b) for b in right for a in left]
            for total, product in zip(sums, products, strict=True):
                pairs = builder.add(*(_pick(builder, product, range(i, width, 2)) for i in (0, 1)))
                builder.store(builder.add(builder.load(total), pairs), total)
        name, floats = f"llvm.vector.reduce.fadd.v{width // 2}f32", ir.VectorType(_F32, width // 2)
        totals = [builder.sitofp(builder.load(total), floats) for total in sums]
        dots = [_call(builder, name, _F32, _F32(-0.0), v, fastmath=["reassoc"]) for v in totals]
        return context.make_tuple(builder, result, dots)

    return result(codes, rows, weights, queries, types.intp), emit
