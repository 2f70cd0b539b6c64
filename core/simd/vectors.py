"""Explicit SIMD vectors for Numba, whose own vectoriser cannot block loops over registers.

`Vector` is an LLVM vector with arithmetic operators; a scalar operand is spread over its lanes.
LLVM lowers it to whatever the processor has. Memory is reached through raw pointers.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic as numba_intrinsic
from numba.extending import models, overload, register_model

from core.values import Array

intrinsic: Callable[[Callable[..., Any]], Any] = numba_intrinsic

_FEATURES = binding.get_host_cpu_features().flatten()
_WIDE = "+avx512f" in (_FEATURES if config.CPU_FEATURES is None else config.CPU_FEATURES)
REGISTER_BYTES = 64 if _WIDE else 32
FUSED = ("contract",)


def padded(parts: Sequence[Array], lanes: int) -> Array:
    """(..., lines, rows) parts one below another, with zeros up to a multiple of `lanes` rows."""
    *lead, _, rows = parts[0].shape
    result = np.empty((*lead, sum(part.shape[-2] for part in parts), -(-rows // lanes) * lanes))
    np.concatenate(parts, axis=-2, out=result[..., :rows])
    result[..., rows:] = 0
    return result


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Vector({dtype}, {count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Vector) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def _registers(address: Any, count: int) -> Vector:
    return Vector(address.dtype, count * REGISTER_BYTES * 8 // address.dtype.bitwidth)


def _pick(builder: Any, first: Any, second: Any, indices: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(indices)), indices)
    return builder.shuffle_vector(first, second, mask)


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: Vector) -> Any:
    if kind == lanes:
        return value
    empty = ir.Constant(context.get_value_type(lanes), ir.Undefined)
    scalar = context.cast(builder, value, kind, lanes.dtype)
    first = builder.insert_element(empty, scalar, ir.IntType(32)(0))
    return _pick(builder, first, empty, [0] * lanes.count)


def lanewise(build: Callable[..., Any], *kinds: Any) -> Any:
    """The signature and code of `build(builder, *vectors)`, if an operand is a vector."""
    lanes = next((kind for kind in kinds if isinstance(kind, Vector)), None)
    if lanes is None:
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments, signature.args, strict=True)
        return build(builder, *(_spread(context, builder, *pair, lanes) for pair in pairs))

    return lanes(*kinds), generate


def _define(operators: tuple[Any, ...], instruction: str) -> None:
    def build(builder: Any, left: Any, right: Any) -> Any:
        return getattr(builder, instruction)(left, right, flags=FUSED)

    apply = intrinsic(lambda _, left, right: lanewise(build, left, right))

    def choose(left, right):  # type: ignore[no-untyped-def]  # Numba compares the annotations.
        vectors = isinstance(left, Vector) or isinstance(right, Vector)
        return (lambda left, right: apply(left, right)) if vectors else None

    for each in operators:
        overload(each, jit_options={"forceinline": True})(choose)


_define((operator.add, operator.iadd), "fadd")
_define((operator.sub,), "fsub")
_define((operator.mul, operator.imul), "fmul")
_define((operator.truediv,), "fdiv")


@intrinsic
def where_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    def build(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", left, right), then, otherwise)

    return lanewise(build, left, right, then, otherwise)


@intrinsic
def pointer(_: Any, array: Any) -> Any:
    """The address of a contiguous array's first value."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_array(array)(context, builder, arguments[0]).data

    return types.CPointer(array.dtype)(array), generate


@intrinsic
def at(_: Any, address: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.gep(arguments[0], [arguments[1]])

    return address(address, types.intp), generate


@intrinsic
def width(_: Any, address: Any) -> Any:
    """How many of the values at this address fill one register."""
    return types.intp(address), lambda *_: ir.IntType(64)(_registers(address, 1).count)


def _loader(count: int) -> Any:
    def load(_: Any, address: Any, offset: Any) -> Any:
        lanes = _registers(address, count)

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            vector = context.get_value_type(lanes)
            place = builder.bitcast(builder.gep(arguments[0], [arguments[1]]), vector.as_pointer())
            return builder.load(place, align=4)

        return lanes(address, types.intp), generate

    return intrinsic(load)


def _filler(count: int) -> Any:
    def fill(_: Any, address: Any, value: Any) -> Any:
        lanes = _registers(address, count)

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return _spread(context, builder, arguments[1], value, lanes)

        return lanes(address, value), generate

    return intrinsic(fill)


# load(address, offset) reads one register's worth, and fill(address, value) makes as much of one
# value, in the address's type. The pairs are two registers wide.
load, load_pair, fill, fill_pair = _loader(1), _loader(2), _filler(1), _filler(2)


@intrinsic
def store(_: Any, address: Any, offset: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        place = builder.gep(arguments[0], [arguments[1]])
        builder.store(arguments[2], builder.bitcast(place, arguments[2].type.as_pointer()), align=4)

    return types.none(address, types.intp, values), generate


def _fold(builder: Any, vector: Any, count: int) -> Any:
    """Add the upper half to the lower until `count` lanes are left."""
    while (size := vector.type.count) > count:
        low, high = list(range(size // 2)), list(range(size // 2, size))
        vector = builder.fadd(*(_pick(builder, vector, vector, half) for half in (low, high)))
    return vector


@intrinsic
def total(_: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_element(_fold(builder, arguments[0], 1), ir.IntType(32)(0))

    return values.dtype(values), generate


def _four_totals(builder: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """The sums of four vectors, in four lanes, by transposing as they are added."""
    size = a.type.count

    def merge(first: Any, second: Any, *patterns: tuple[int, ...]) -> Any:
        masks = ([start + i for start in range(0, size, 4) for i in p] for p in patterns)
        return builder.fadd(*(_pick(builder, first, second, mask) for mask in masks))

    pairs = (0, size, 1, size + 1), (2, size + 2, 3, size + 3)
    quads = (0, 1, size, size + 1), (2, 3, size + 2, size + 3)
    return _fold(builder, merge(merge(a, b, *pairs), merge(c, d, *pairs), *quads), 4)


@intrinsic
def add_totals(_: Any, address: Any, stride: Any, vectors: Any) -> Any:
    """Add the sum of the k-th of four vectors to address[k·stride]."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start, step, packed = arguments
        sums = _four_totals(builder, *cgutils.unpack_tuple(builder, packed))
        with builder.if_else(builder.icmp_signed("==", step, step.type(1))) as (near, apart):
            with near:
                place = builder.bitcast(start, sums.type.as_pointer())
                builder.store(builder.fadd(builder.load(place, align=4), sums), place, align=4)
            with apart:
                for k in range(4):
                    place = builder.gep(start, [builder.mul(step, step.type(k))])
                    value = builder.extract_element(sums, ir.IntType(32)(k))
                    builder.store(builder.fadd(builder.load(place), value), place)

    return types.none(address, types.intp, vectors), generate
