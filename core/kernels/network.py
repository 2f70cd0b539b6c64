"""A layered function's cost, gradient and outputs over a table, for any shape.

Each likelihood has its compiled cost in its own file. That takes a block of outputs, and replaces
them by the cost's gradient. `counted` is 1 for a row and 0 for padding. Normalisers that no weight
affects are left out.
"""

from typing import Any, NamedTuple, cast

import numpy as np

from core.functions.layered import Layered
from core.kernels import layers
from core.likelihoods import classes, intervals, numbers, ordinal
from core.likelihoods.likelihood import INTERVALS, LOGISTIC, NUMBERS, ORDINAL
from core.model import Model
from core.problem import Problem
from core.simd.compiler import inlined, inner, kernel
from core.simd.vectors import REGISTER_BYTES, at, pointer, width
from core.values import Array

# A block's activations should stay in the first-level cache.
BLOCK_BYTES = 28 * 1024
# Inputs further out than this would overflow single precision; every answer there is extrapolation.
INPUT_LIMIT = 1e15

_regression = numbers.compiled_cost()
_logistic, _softmax = classes.compiled_costs()
_interval = intervals.compiled_interval()
_intervals = intervals.compiled_cost(_regression, _interval)
_ordinal = ordinal.compiled_cost(_interval, len(numbers.DOF_GRID))


class Workspace(NamedTuple):
    """A table packed for the kernels, with their scratch space.

    `table` is (blocks, lines, stride): the design, then the likelihood's `kernel_rows`.
    `plan` is (layers, 4): fan-in, units, where its weights start and where its outputs start.
    In `scratch`, a line of ones precedes each layer's outputs. `likelihood` is its `kernel` code.
    """

    table: Array
    scratch: Array
    weights: Array
    gradient: Array
    plan: Array
    rows: int
    outputs: int
    activation: int
    intercept: int
    likelihood: int
    constants: Array


def _aligned(count: int, dtype: Any) -> Array:
    size = np.dtype(dtype).itemsize
    space = np.zeros(count + REGISTER_BYTES, dtype)
    start = -space.ctypes.data % REGISTER_BYTES // size
    return space[start : start + count]


def pack(problem: Problem, model: Model, dtype: Any) -> Workspace:
    """For a model that is `compiled`."""
    likelihood = model.likelihood
    space = _pack(
        cast(Layered, model.function), problem.x, likelihood.kernel_rows(problem.observed), dtype
    )
    assert likelihood.kernel is not None
    return space._replace(
        likelihood=likelihood.kernel, constants=likelihood.kernel_constants(problem)
    )


def _pack(network: Layered, x: Array, target: Array, dtype: Any) -> Workspace:
    size = np.dtype(dtype).itemsize
    pair, fan_in = 2 * REGISTER_BYTES // size, network.shapes[0][0]
    lines = sum(units + 1 for _, units in network.shapes)
    pairs = min(max(BLOCK_BYTES // (2 * REGISTER_BYTES * lines), 4), 8, -(-max(len(x), 1) // pair))
    stride = pairs * pair
    blocks = -(-len(x) // stride)
    table = _aligned(blocks * (height := fan_in + len(target)) * stride, dtype).reshape(
        blocks, height, stride
    )
    for block, start in zip(table, range(0, len(x), stride), strict=True):
        design = network.design(x[start : start + stride])
        used = design.shape[1]
        block[:fan_in, :used] = design.clip(-INPUT_LIMIT, INPUT_LIMIT) if size == 4 else design
        block[fan_in:, :used] = target[:, start : start + stride]
    scratch = _aligned(lines * stride, dtype)
    scratch[:] = 1
    starts = np.cumsum([1, *(units + 1 for units in network.hidden)]) * stride
    plan = np.column_stack([network.shapes, [span.start for span in network.spans], starts])
    weights, gradient = _aligned(network.size, dtype), _aligned(network.size, dtype)
    codes = network.outputs, layers.ACTIVATION_CODES[network.activation], int(network.intercept)
    return Workspace(table, scratch, weights, gradient, plan, len(x), *codes, 0, np.zeros(0))


@inlined
def _forward(space: Workspace, weights: Any, block: int) -> tuple[Any, Any, int]:
    """Run one block through every layer: its design, its outputs and its padded row count."""
    _, lines, stride = space.table.shape
    design = at(pointer(space.table), block * lines * stride)
    pair = 2 * width(design)
    rows = min(stride, (space.rows - block * stride + pair - 1) // pair * pair)
    source = out = design
    depth = space.plan.shape[0]
    for layer in range(depth):
        fan_in, units = space.plan[layer, 0], space.plan[layer, 1]
        out = at(pointer(space.scratch), space.plan[layer, 3])
        activation = layers.IDENTITY if layer == depth - 1 else space.activation
        matrix = at(weights, space.plan[layer, 2])
        layers.forward(
            out, source, matrix, fan_in, units, space.intercept, activation, rows, stride
        )
        source = at(out, -stride)
    return design, out, rows


@inlined
def _backward(space: Workspace, design: Any, rows: int) -> None:
    stride, scratch = space.table.shape[2], pointer(space.scratch)
    for layer in range(space.plan.shape[0] - 1, -1, -1):
        fan_in, units, start = space.plan[layer, 0], space.plan[layer, 1], space.plan[layer, 2]
        delta = at(scratch, space.plan[layer, 3])
        source = at(scratch, space.plan[layer - 1, 3] - stride) if layer else design
        out = at(pointer(space.gradient), start)
        layers.accumulate(out, source, delta, fan_in, units, rows, stride)
        if layer:
            active, matrix = at(source, stride), at(pointer(space.weights), start + units)
            layers.backward(
                active, delta, matrix, fan_in - 1, units, space.activation, rows, stride
            )


@inner
def evaluate(
    space: Workspace, position: Array, parameters: Array, differentiate: bool
) -> tuple[float, float]:
    """The data's cost parameters[0]·Q + rest as (Q, rest); if asked, also `space.gradient`."""
    for i in range(len(position)):
        space.weights[i] = position[i]
        space.gradient[i] = 0
    blocks, _, stride = space.table.shape
    squares = rest = 0.0
    for block in range(blocks):
        design, out, rows = _forward(space, pointer(space.weights), block)
        y = at(design, space.plan[0, 0] * stride)
        counted, real = at(y, stride), min(stride, space.rows - block * stride)
        if space.likelihood == NUMBERS:
            part = _regression(out, y, counted, space, parameters, rows, stride)
            squares += part[0]
            rest += part[1]
        elif space.likelihood == INTERVALS:
            rest += _intervals(out, y, counted, space, parameters, rows, stride, real)
        elif space.likelihood == ORDINAL:
            rest += _ordinal(out, y, parameters, rows, real)
        elif space.likelihood == LOGISTIC:
            rest += _logistic(out, y, counted, rows)
        else:
            rest += _softmax(out, y, counted, space.outputs, rows, stride)
        if differentiate:
            _backward(space, design, rows)
    return squares, rest


@kernel
def cost_and_gradient(space: Workspace, position: Array, parameters: Array) -> tuple[float, Array]:
    """`evaluate`, for callers in Python."""
    squares, rest = evaluate(space, position, parameters, len(position) > 0)
    return parameters[0] * squares + rest, space.gradient


@kernel
def _outputs(space: Workspace, positions: Array, result: Array) -> None:
    blocks, _, stride = space.table.shape
    for point in range(len(positions)):
        weights = at(pointer(positions), point * positions.shape[1])
        for block in range(blocks):
            _, out, _ = _forward(space, weights, block)
            for k in range(result.shape[1]):
                for r in range(min(stride, space.rows - block * stride)):
                    result[point, k, block * stride + r] = out[k * stride + r]


def outputs(network: Layered, positions: Array, x: Array) -> Array:
    """The (points, outputs, rows) outputs for float32 (points, weights) positions."""
    result = np.empty((len(positions), network.outputs, len(x)))
    space = _pack(network, x, np.zeros((0, len(x))), np.float32)
    _outputs(space, np.require(positions, np.float32, ["C", "W"]), result)
    return result
