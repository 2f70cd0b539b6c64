"""exp, log, tanh and floor on whole vectors. The C library's take one value at a time."""

import math
from typing import Any

from llvmlite import ir
from numba.core.cgutils import get_or_insert_function

from core.simd.compiler import inlined
from core.simd.vectors import FUSED, intrinsic, lanewise, where_less

# tanh x ≈ x·P(x²)/Q(x²), minimax to a relative 1e-6 on |x| ≤ 7. Highest power first.
_TANH_LIMIT = 7.0
_TANH_P = (0.027752051793358944, 15.925969299468225, 855.7932250210237, 6945.211207047743)
_TANH_Q = (1.0, 146.9024183917342, 3170.8122919945627, 6945.218386139426)


class _Format:
    """The layout of a vector's floating-point type."""

    def __init__(self, vector: Any) -> None:
        self.single = isinstance(vector.type.element, ir.FloatType)
        bits, self.mantissa, self.bias = (32, 23, 127) if self.single else (64, 52, 1023)
        self.floats, self.integers = vector.type, ir.VectorType(ir.IntType(bits), vector.type.count)

    def real(self, value: float) -> Any:
        return ir.Constant(self.floats, [value] * self.floats.count)

    def whole(self, value: int) -> Any:
        return ir.Constant(self.integers, [value] * self.floats.count)


def _horner(builder: Any, x: Any, coefficients: Any) -> Any:
    form = _Format(x)
    value = form.real(coefficients[0])
    for coefficient in coefficients[1:]:
        product = builder.fmul(value, x, flags=FUSED)
        value = builder.fadd(product, form.real(coefficient), flags=FUSED)
    return value


def _limit(builder: Any, x: Any, bound: float) -> Any:
    """Clip to ±bound. NaN passes through."""
    high, low = _Format(x).real(bound), _Format(x).real(-bound)
    x = builder.select(builder.fcmp_ordered("<", high, x), high, x)
    return builder.select(builder.fcmp_ordered(">", low, x), low, x)


def _tanh(builder: Any, x: Any) -> Any:
    x = _limit(builder, x, _TANH_LIMIT)
    square = builder.fmul(x, x)
    above = builder.fmul(x, _horner(builder, square, _TANH_P))
    return builder.fdiv(above, _horner(builder, square, _TANH_Q))


def _exp(builder: Any, x: Any) -> Any:
    """2ⁿ·exp(x − n ln 2), for the nearest n. It saturates short of overflow and of denormals."""
    form = _Format(x)
    x = _limit(builder, x, 60.0 if form.single else 600.0)
    # Adding 1.5·2^mantissa rounds to a whole number, and leaves it in the low bits.
    magic = form.real(1.5 * 2**form.mantissa)
    shifted = builder.fadd(builder.fmul(x, form.real(1 / math.log(2))), magic)
    n = builder.sub(*(builder.bitcast(value, form.integers) for value in (shifted, magic)))
    whole = builder.fmul(builder.sitofp(n, form.floats), form.real(-math.log(2)), flags=FUSED)
    series = [1 / math.factorial(k) for k in range(6 if form.single else 12, -1, -1)]
    exponent = builder.add(n, form.whole(form.bias))
    power = builder.bitcast(builder.shl(exponent, form.whole(form.mantissa)), form.floats)
    return builder.fmul(_horner(builder, builder.fadd(x, whole, flags=FUSED), series), power)


def _log(builder: Any, x: Any) -> Any:
    """n ln 2 + 2 artanh((m − 1)/(m + 1)), for positive x = 2ⁿ·m with m within √2 of 1."""
    form = _Format(x)
    raised = builder.bitcast(builder.fmul(x, form.real(math.sqrt(2))), form.integers)
    n = builder.sub(builder.lshr(raised, form.whole(form.mantissa)), form.whole(form.bias))
    bits = builder.sub(builder.bitcast(x, form.integers), builder.shl(n, form.whole(form.mantissa)))
    m = builder.bitcast(bits, form.floats)
    ratio = builder.fdiv(builder.fsub(m, form.real(1)), builder.fadd(m, form.real(1)))
    series = [2 / (2 * k + 1) for k in range(3 if form.single else 9, -1, -1)]
    small = builder.fmul(ratio, _horner(builder, builder.fmul(ratio, ratio), series))
    whole = builder.fmul(builder.sitofp(n, form.floats), form.real(math.log(2)))
    finite = builder.fcmp_ordered("<", x, form.real(math.inf))
    return builder.select(finite, builder.fadd(whole, small), x)


def _floor(builder: Any, x: Any) -> Any:
    name = f"llvm.floor.v{x.type.count}f{32 if _Format(x).single else 64}"
    function = get_or_insert_function(builder.module, ir.FunctionType(x.type, [x.type]), name)
    return builder.call(function, [x])


tanh = intrinsic(lambda _, x: lanewise(_tanh, x))
exp = intrinsic(lambda _, x: lanewise(_exp, x))
log = intrinsic(lambda _, x: lanewise(_log, x))
floor = intrinsic(lambda _, x: lanewise(_floor, x))


@inlined
def maximum(a: Any, b: Any) -> Any:
    return where_less(a, b, b, a)


@inlined
def minimum(a: Any, b: Any) -> Any:
    return where_less(b, a, b, a)
