"""One layer's products on a block of rows, blocked over registers.

A block holds one line of `stride` values for each unit, with the rows along the vector lanes.
The first `rows` of each line are used, and `rows` is a multiple of two registers.
"""

from typing import Any

from core.simd.compiler import inlined, inner
from core.simd.elementary import maximum, tanh
from core.simd.vectors import (
    add_totals,
    at,
    fill,
    fill_pair,
    load,
    load_pair,
    store,
    total,
    where_less,
    width,
)

TANH, SIGMOID, RELU, IDENTITY = range(4)
ACTIVATION_CODES = {"tanh": TANH, "sigmoid": SIGMOID, "relu": RELU}


@inlined
def _activate(z: Any, activation: int) -> Any:
    if activation == TANH:
        return tanh(z)
    if activation == SIGMOID:
        return tanh(z * 0.5) * 0.5 + 0.5
    return maximum(z, 0.0) if activation == RELU else z


@inlined
def _times_slope(delta: Any, active: Any, activation: int) -> Any:
    if activation == TANH:
        return delta * (1.0 - active * active)
    if activation == SIGMOID:
        return delta * (active - active * active)
    return where_less(0.0, active, delta, 0.0)


@inner
def forward(
    out: Any,
    source: Any,
    weights: Any,
    fan_in: int,
    units: int,
    biased: int,
    activation: int,
    rows: int,
    stride: int,
) -> None:
    """out[j] = activation(Σ_i weights[i, j]·source[i]). If `biased`, source[0] is all ones."""
    pair = 2 * width(out)
    zero = fill_pair(out, 0.0)
    for j in range(0, units - 3, 4):
        for r in range(0, rows, pair):
            a = b = c = d = zero
            w = at(weights, j)
            if biased:
                a, b = fill_pair(out, w[0]), fill_pair(out, w[1])
                c, d = fill_pair(out, w[2]), fill_pair(out, w[3])
            for i in range(biased, fan_in):
                x, w = load_pair(source, i * stride + r), at(weights, i * units + j)
                a, b, c, d = a + x * w[0], b + x * w[1], c + x * w[2], d + x * w[3]
            if activation == TANH:
                a, b, c, d = tanh(a), tanh(b), tanh(c), tanh(d)
            else:
                a, b = _activate(a, activation), _activate(b, activation)
                c, d = _activate(c, activation), _activate(d, activation)
            line = at(out, j * stride + r)
            store(line, 0, a)
            store(line, stride, b)
            store(line, 2 * stride, c)
            store(line, 3 * stride, d)
    for j in range(units - units % 4, units):
        for r in range(0, rows, pair):
            # Two sums in turn, so that each addition need not wait for the last.
            a = b = zero
            for i in range(0, fan_in - 1, 2):
                a += load_pair(source, i * stride + r) * weights[i * units + j]
                b += load_pair(source, (i + 1) * stride + r) * weights[(i + 1) * units + j]
            if fan_in % 2:
                i = fan_in - 1
                a += load_pair(source, i * stride + r) * weights[i * units + j]
            store(out, j * stride + r, _activate(a + b, activation))


@inner
def backward(
    active: Any,
    delta: Any,
    weights: Any,
    count: int,
    units: int,
    activation: int,
    rows: int,
    stride: int,
) -> None:
    """Replace active[i] by slope(active[i])·Σ_j weights[i, j]·delta[j], for i below `count`."""
    pair = 2 * width(active)
    for i in range(0, count - 3, 4):
        for r in range(0, rows, pair):
            x, w = load_pair(delta, r), at(weights, i * units)
            a, b, c, d = x * w[0], x * w[units], x * w[2 * units], x * w[3 * units]
            for j in range(1, units):
                x, w = load_pair(delta, j * stride + r), at(weights, i * units + j)
                a, b = a + x * w[0], b + x * w[units]
                c, d = c + x * w[2 * units], d + x * w[3 * units]
            line = at(active, i * stride + r)
            store(line, 0, _times_slope(a, load_pair(line, 0), activation))
            store(line, stride, _times_slope(b, load_pair(line, stride), activation))
            store(line, 2 * stride, _times_slope(c, load_pair(line, 2 * stride), activation))
            store(line, 3 * stride, _times_slope(d, load_pair(line, 3 * stride), activation))
    for i in range(count - count % 4, count):
        for r in range(0, rows, pair):
            a = fill_pair(active, 0.0)
            for j in range(units):
                a += load_pair(delta, j * stride + r) * weights[i * units + j]
            line = at(active, i * stride + r)
            store(line, 0, _times_slope(a, load_pair(line, 0), activation))


@inlined
def _four_lines(lines: Any, r: int, stride: int) -> Any:
    first, second = load(lines, r), load(lines, stride + r)
    return first, second, load(lines, 2 * stride + r), load(lines, 3 * stride + r)


@inlined
def _add_products(sums: Any, x: Any, four: Any) -> Any:
    a, b, c, d = sums
    return a + x * four[0], b + x * four[1], c + x * four[2], d + x * four[3]


@inlined
def _one_by_four(out: Any, step: int, line: Any, lines: Any, rows: int, stride: int) -> None:
    zero = fill(out, 0.0)
    sums = (zero, zero, zero, zero)
    for r in range(0, rows, width(out)):
        sums = _add_products(sums, load(line, r), _four_lines(lines, r, stride))
    add_totals(out, step, sums)


@inner
def accumulate(
    out: Any, source: Any, delta: Any, fan_in: int, units: int, rows: int, stride: int
) -> None:
    """out[i, j] += Σ_rows source[i]·delta[j]."""
    zero = fill(out, 0.0)
    for j in range(0, units - 3, 4):
        lines = at(delta, j * stride)
        for i in range(0, fan_in - 2, 3):
            a = b = c = (zero, zero, zero, zero)
            line = at(source, i * stride)
            for r in range(0, rows, width(out)):
                four = _four_lines(lines, r, stride)
                a = _add_products(a, load(line, r), four)
                b = _add_products(b, load(line, stride + r), four)
                c = _add_products(c, load(line, 2 * stride + r), four)
            add_totals(at(out, i * units + j), 1, a)
            add_totals(at(out, (i + 1) * units + j), 1, b)
            add_totals(at(out, (i + 2) * units + j), 1, c)
        for i in range(fan_in - fan_in % 3, fan_in):
            _one_by_four(at(out, i * units + j), 1, at(source, i * stride), lines, rows, stride)
    for j in range(units - units % 4, units):
        line = at(delta, j * stride)
        for i in range(0, fan_in - 3, 4):
            _one_by_four(at(out, i * units + j), units, line, at(source, i * stride), rows, stride)
        for i in range(fan_in - fan_in % 4, fan_in):
            sums = zero
            for r in range(0, rows, width(out)):
                sums += load(line, r) * load(source, i * stride + r)
            out[i * units + j] += total(sums)
