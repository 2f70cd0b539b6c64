"""The compiled twin of `core.posterior.forest.Trees.average`."""

import numpy as np

from core.simd.compiler import kernel
from core.simd.vectors import pointer
from core.values import Array


@kernel
def _total(
    roots: Array,
    inputs: Array,
    thresholds: Array,
    children: Array,
    values: Array,
    x: Array,
    lists: Array,
    result: Array,
) -> None:
    """All rows that are short of a leaf take each step together, so that none waits for another's
    memory."""
    count, width = x.shape
    columns, cuts, below = pointer(inputs), pointer(thresholds), pointer(children)
    cells, reached = pointer(x), pointer(lists[4])
    for root in roots:
        rows, nodes = pointer(lists[0]), pointer(lists[1])
        next_rows, next_nodes = pointer(lists[2]), pointer(lists[3])
        for row in range(count):
            rows[row], nodes[row], reached[row] = row, root, root
        moving = count if columns[root] >= 0 else 0
        while moving:
            left = 0
            for k in range(moving):
                row, node = rows[k], nodes[k]
                child = below[2 * node + (cells[row * width + columns[node]] > cuts[node])]
                reached[row], next_rows[left], next_nodes[left] = child, row, child
                left += columns[child] >= 0
            rows, nodes, next_rows, next_nodes, moving = next_rows, next_nodes, rows, nodes, left
        for row in range(count):
            leaf = -1 - columns[reached[row]]
            for k in range(values.shape[1]):
                result[row, k] += values[leaf, k]


def average(
    roots: Array, inputs: Array, thresholds: Array, children: Array, values: Array, x: Array
) -> Array:
    """(rows, values), for float32 x and `Trees` that have been `checked`."""
    if inputs.max() >= x.shape[1]:
        raise IndexError("The trees point past their inputs.")
    result = np.zeros((len(x), values.shape[1]))
    each = roots, inputs, thresholds, children, values, x, np.empty((5, len(x)), np.int32), result
    _total(*(np.require(a, None, ["C", "W"]) for a in each))
    return result / len(roots)
