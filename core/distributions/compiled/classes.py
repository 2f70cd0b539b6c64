"""The compiled twin of `core.distributions.classes._averaged`, with rows along the lanes."""

import numpy as np

from core.simd.compiler import kernel
from core.simd.elementary import exp, log, maximum
from core.simd.vectors import REGISTER_BYTES, at, fill, load, padded, pointer, store, where_less
from core.values import Array

LANES = REGISTER_BYTES // 8


@kernel
def _two(mean: Array, root: Array, nodes: Array, weights: Array, result: Array) -> None:
    rows, out = mean.shape[1], pointer(result)
    for r in range(0, rows, LANES):
        centre, sd = load(pointer(mean), r), load(pointer(root), r)
        first = second = entropy = fill(out, 0.0)
        for n in range(len(weights)):
            logit = centre + sd * nodes[n, 0]
            size = maximum(logit, 0.0 - logit)
            odds = exp(0.0 - size)
            likelier = weights[n] / (1.0 + odds)
            first += where_less(logit, 0.0, likelier, likelier * odds)
            second += where_less(logit, 0.0, likelier * odds, likelier)
            entropy += log(1.0 + odds) * weights[n] + likelier * odds * size
        store(out, r, first)
        store(out, rows + r, second)
        store(out, 2 * rows + r, entropy)


@kernel
def _many(
    mean: Array, root: Array, nodes: Array, weights: Array, scratch: Array, result: Array
) -> None:
    (classes, rows), out = mean.shape, pointer(result)
    logits = pointer(scratch)
    sums, own = at(logits, classes * LANES), at(logits, 2 * classes * LANES)
    for r in range(0, rows, LANES):
        entropy = zero = fill(out, 0.0)
        for k in range(classes * classes):
            store(own, k * LANES, load(pointer(root), k * rows + r))
        scratch[classes * LANES : 2 * classes * LANES] = 0
        for n in range(len(weights)):
            top, total, cross = fill(out, -np.inf), zero, zero
            for k in range(classes):
                logit = load(pointer(mean), k * rows + r)
                for j in range(classes):
                    logit += load(own, (k * classes + j) * LANES) * nodes[n, j]
                store(logits, k * LANES, logit)
                top = maximum(top, logit)
            for k in range(classes):
                logit = load(logits, k * LANES) - top
                share = exp(logit)
                store(logits, k * LANES, share)
                total, cross = total + share, cross + share * logit
            each = weights[n] / total
            entropy += log(total) * weights[n] - cross * each
            for k in range(classes):
                store(sums, k * LANES, load(sums, k * LANES) + load(logits, k * LANES) * each)
        for k in range(classes):
            store(out, k * rows + r, load(sums, k * LANES))
        store(out, classes * rows + r, entropy)


def averaged(mean: Array, root: Array, nodes: Array, weights: Array) -> Array:
    outputs, rows = mean.shape
    mean, root = padded([mean], LANES), padded([root.reshape(rows, -1).T], LANES)
    result = np.zeros((max(outputs, 2) + 1, mean.shape[1]))
    if outputs == 1:
        _two(mean, root, nodes, weights, result)
    else:
        _many(mean, root, nodes, weights, np.empty((outputs + 2) * outputs * LANES), result)
    return result[:, :rows]
