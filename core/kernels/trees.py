"""The compiled twin of `core.posterior.forest.Trees.leaves`."""

import numpy as np

from core.simd.compiler import kernel
from core.values import Array


@kernel
def _descend(nodes: Array, inputs: Array, thresholds: Array, children: Array, x: Array) -> None:
    """Take each of the (trees, rows) `nodes` to its leaf. All rows take each step together, so that
    none waits for another's memory."""
    for own in nodes:
        moving = True
        while moving:
            moving = False
            for row, node in enumerate(own):
                column = inputs[node]
                child = children[node, int(x[row, max(column, 0)] > thresholds[node])]
                own[row] = child if column >= 0 else node
                moving |= column >= 0


def leaf_nodes(roots: Array, inputs: Array, thresholds: Array, children: Array, x: Array) -> Array:
    """(rows, trees), for float32 x."""
    # The kernel checks no index, and trees can come from a file.
    count = len(inputs)
    shaped = thresholds.shape == (count,) and children.shape == (count, 2)
    if not shaped or inputs.max() >= x.shape[1] or max(roots.max(), children.max()) >= count:
        raise IndexError("The trees point past their nodes or their inputs.")
    nodes = np.repeat(roots.astype(np.int32)[:, None], len(x), axis=1)
    each = (np.require(a, None, ["C", "W"]) for a in (inputs, thresholds, children, x))
    _descend(nodes, *each)
    return nodes.T
