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
SPAN = 4096  # columns whose int8 * int16 products cannot overflow a lane of `add_dots`

_I8, _I32, _I64 = map(ir.IntType, (8, 32, 64))
_F32 = ir.FloatType()
_VECTOR = ir.VectorType(_F32, LANES)
_LanesType = type("_LanesType", (types.Type,), {})
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))
Lanes = _LanesType("Lanes")


def _intrinsic(typing: Callable[..., Any]) -> Callable[..., Any]:
    return intrinsic(typing)  # type: ignore[no-any-return]


def _register_floats(context: Any) -> int:
    return 16 if "+avx512bw" in context.codegen().magic_tuple()[2] else 8


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [offset])


def _read(builder: Any, address: Any, count: int, element: Any) -> Any:
    vector = ir.VectorType(element, count)
    return builder.load(builder.bitcast(address, vector.as_pointer()), align=1, typ=vector)


def _write(builder: Any, address: Any, vector: Any) -> None:
    builder.store(vector, builder.bitcast(address, vector.type.as_pointer()), align=1)


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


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
        _write(builder, _address(context, builder, array, *args[:2]), args[2])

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
        # A register at a time, or AVX2 moves the 64 flags between branches one by one.
        size, bits = _register_floats(context), _I64(0)
        limits = _pick(builder, _lanes(context, builder, limit, args[1]), range(size))
        for at in range(0, LANES, size):
            flags = builder.fcmp_ordered(
                "<=", _pick(builder, args[0], range(at, at + size)), limits
            )
            part = builder.zext(builder.bitcast(flags, ir.IntType(size)), _I64)
            bits = builder.or_(bits, builder.shl(part, _I64(at)))
        return bits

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


def _sums_of(builder: Any, vectors: list[Any]) -> list[Any]:
    """The sums of 2^n vectors, in fours. Folding two at a time takes a third of the steps."""
    count, lanes = len(vectors), vectors[0].type.count
    even, odd = (ir.VectorType(_I32, lanes)([*range(first, 2 * lanes, 2)]) for first in (0, 1))
    for _ in range(lanes.bit_length() - 1):
        vectors = [
            builder.fadd(builder.shuffle_vector(*pair, even), builder.shuffle_vector(*pair, odd))
            for pair in zip(vectors[::2], vectors[1::2] or vectors, strict=True)
        ]
    places = (divmod(at, lanes) for at in range(0, count, 4))
    return [_pick(builder, vectors[which], range(at, at + 4)) for which, at in places]


@_intrinsic
def add_dots(typer: Any, codes: Any, weights: Any, dots: Any, count: Any) -> Any:
    """Add the dot products of `count` 8-bit codes and int16 weights to `dots`.

    Each of the three is an array and its offsets: of four rows, of some queries, and of each
    query's four sums. `count` is a multiple of 32, at most SPAN. Adding neighbouring products
    first is the pattern that LLVM turns into one multiply-add instruction.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def addresses(kind: Any, pair: Any) -> list[Any]:
            array, offsets = cgutils.unpack_tuple(builder, pair)
            each = cgutils.unpack_tuple(builder, offsets)
            return [_address(context, builder, kind[0], array, offset) for offset in each]

        def widened(kind: Any, start: Any, column: Any) -> Any:
            element = ir.IntType(kind[0].dtype.bitwidth)
            return builder.sext(_read(builder, builder.gep(start, [column]), width, element), wide)

        # Without AVX-512 there are 16 registers, and more than 8 sums at once would spill.
        at_once = _register_floats(context)
        width = 2 * at_once
        wide, narrow = ir.VectorType(_I32, width), ir.VectorType(_I32, width // 2)
        rows, queries, targets = map(addresses, signature.args[:3], args)
        tasks = [
            (cgutils.alloca_once_value(builder, narrow(None)), query, row)
            for query, row in itertools.product(queries, rows)
        ]
        zero, step = args[3].type(0), args[3].type(width)
        for first in range(0, len(tasks), at_once):
            with cgutils.for_range_slice(builder, zero, args[3], step) as (at, _):
                for total, query, row in tasks[first : first + at_once]:
                    product = builder.mul(widened(codes, row, at), widened(weights, query, at))
                    even, odd = (_pick(builder, product, range(i, width, 2)) for i in (0, 1))
                    builder.store(builder.add(builder.load(total), builder.add(even, odd)), total)
        floats = ir.VectorType(_F32, width // 2)
        totals = [builder.sitofp(builder.load(total), floats) for total, _, _ in tasks]
        for target, sums in zip(targets, _sums_of(builder, totals), strict=True):
            _write(builder, target, builder.fadd(_read(builder, target, 4, _F32), sums))

    return types.void(codes, weights, dots, types.intp), emit
