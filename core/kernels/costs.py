"""The likelihoods on a block of rows. Each replaces the outputs by the cost's slope in them.

`counted` is 1 for a row and 0 for padding. Normalisers that no weight affects are left out.
"""

from typing import Any

from core.kernels.compiler import inner
from core.kernels.elementary import exp, log, maximum
from core.kernels.lanes import fill, load, store, total, where_less, width
from core.likelihoods import LOG_VARIANCE_LIMIT


@inner
def regression(
    out: Any,
    y: Any,
    counted: Any,
    varying: bool,
    precision: float,
    heaviness: float,
    floor: float,
    rows: int,
    stride: int,
) -> tuple[float, float]:
    """(Q, rest) with cost = β·Q + rest. Q is 0 unless `heaviness`, 1/dof, and `floor` are."""
    squares = rest = fill(out, 0.0)
    for r in range(0, rows, width(out)):
        counts = load(counted, r)
        error = (load(out, r) - load(y, r)) * counts
        pull, free = error, fill(out, 0.5)
        if varying:
            s = maximum(load(out, stride + r), -LOG_VARIANCE_LIMIT)
            s = where_less(LOG_VARIANCE_LIMIT, s, LOG_VARIANCE_LIMIT, s)
            if floor:
                variance = exp(s) + floor * precision
                s, pull = log(variance), error / variance
                free = (variance - floor * precision) / variance * 0.5
            else:
                pull = error * exp(0.0 - s)
            rest += s * counts * 0.5
        if heaviness:
            spread = pull * error * (precision * heaviness) + 1.0
            rest += log(spread) * (0.5 + 0.5 / heaviness)
            pull = pull * (1.0 + heaviness) / spread
        elif floor:
            rest += pull * error * (0.5 * precision)
        else:
            squares += pull * error
        pull *= precision
        store(out, r, pull)
        if varying:
            store(out, stride + r, (counts - pull * error) * free)
    return 0.5 * total(squares), 1.0 * total(rest)


@inner
def logistic(out: Any, y: Any, counted: Any, rows: int) -> float:
    cost = fill(out, 0.0)
    for r in range(0, rows, width(out)):
        counts, sign = load(counted, r), 1.0 - load(y, r) * 2.0
        against = load(out, r) * sign
        small = exp(where_less(against, 0.0, against, 0.0 - against))
        cost += (maximum(against, 0.0) + log(small + 1.0)) * counts
        store(out, r, where_less(against, 0.0, small, 1.0) / (small + 1.0) * sign * counts)
    return float(1.0 * total(cost))


@inner
def softmax(out: Any, y: Any, counted: Any, classes: int, rows: int, stride: int) -> float:
    cost = zero = fill(out, 0.0)
    for r in range(0, rows, width(out)):
        counts, label, top = load(counted, r), load(y, r), load(out, r)
        for k in range(1, classes):
            top = maximum(top, load(out, k * stride + r))
        mass = observed = zero
        for k in range(classes):
            shifted, gap = load(out, k * stride + r) - top, label - k
            observed = where_less(gap * gap, 0.5, shifted, observed)
            share = exp(shifted)
            mass += share
            store(out, k * stride + r, share)
        cost += (log(mass) - observed) * counts
        scale = counts / mass
        for k in range(classes):
            gap = label - k
            hit = where_less(gap * gap, 0.5, counts, 0.0)
            store(out, k * stride + r, load(out, k * stride + r) * scale - hit)
    return float(1.0 * total(cost))
