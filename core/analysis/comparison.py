"""Models of the same rows, compared and blended: by their evidence, or by leave-one-out.

`pointwise` is always (models, rows): ln p(y | x, the other rows).
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, logsumexp, softmax

from core.validation.leave_one_out import LeaveOneOut
from core.values import Array

# A row that a model rules out counts as this unlikely, so that sums and differences stay finite.
LEAST_LOG_DENSITY = -1e6
_LEAST_WEIGHT = 1e-12


class Standing(NamedTuple):
    """A leave-one-out total, and how far it is below the best, each with its standard error."""

    elpd_loo: float
    elpd_se: float | None
    elpd_difference: float
    difference_se: float | None


def pointwise(each: Sequence[LeaveOneOut]) -> Array:
    return np.maximum([loo.log_density for loo in each], LEAST_LOG_DENSITY)


def probabilities(log_evidence: Sequence[float]) -> Array:
    """P(model | data), where the models were equally likely before."""
    return np.asarray(softmax(log_evidence))


def standings(pointwise: Array, groups: Array | None = None) -> list[Standing]:
    """Differences are taken row by row, so what is hard for every model adds no error.

    `groups` numbers the rows' groups from 0. The errors are then clustered by those.
    """

    def error(values: Array) -> float | None:
        if groups is not None:
            values = np.bincount(groups, values - values.mean())
        return math.sqrt(len(values) * values.var(ddof=1)) if len(values) > 1 else None

    gaps = pointwise - pointwise[pointwise.sum(axis=1).argmax()]
    return [
        Standing(float(own.sum()), error(own), float(gap.sum()), error(gap))
        for own, gap in zip(pointwise, gaps, strict=True)
    ]


def stacking_weights(pointwise: Array) -> Array:
    """The weights w on the simplex that maximise Σ_rows ln Σ_k w_k p_k (Yao et al. 2018).

    Over w ≥ 0, the mean of those logs less Σw has the same maximum, so bounds are enough.
    """
    densities = np.exp(pointwise - pointwise.max(axis=0))
    models, rows = densities.shape

    def cost(weights: Array) -> tuple[float, Array]:
        mixed = weights @ densities
        return weights.sum() - np.log(mixed).mean(), 1 - densities @ (1 / mixed) / rows

    weights = np.full(models, 1 / models)
    # The line search can stall beside a bound, where the cost is steep. An EM step always gains,
    # and moves it on.
    for _ in range(20):
        weights = minimize(
            cost,
            weights * (1 - cost(weights)[1]),
            jac=True,
            method="L-BFGS-B",
            bounds=[(_LEAST_WEIGHT, 1)] * models,
            options={"ftol": 0, "gtol": 1e-10, "maxfun": 200},
        ).x
        slope = cost(weights)[1]
        if slope.min() > -1e-7 and np.abs(weights * slope).max() < 1e-7:
            break
    weights = np.where(weights > 10 * _LEAST_WEIGHT, weights, 0)
    return np.asarray(weights / weights.sum())


def blended_by_evidence(each: Sequence[LeaveOneOut], log_evidence: Sequence[float]) -> LeaveOneOut:
    """Exact: without a row, a model's evidence is its whole evidence over that row's density."""
    return _blended(each, log_softmax(np.array(log_evidence)[:, None] - pointwise(each), axis=0))


def blended_by_weight(each: Sequence[LeaveOneOut], weights: Array) -> LeaveOneOut:
    """A little flattering, if the weights were fitted to these same densities."""
    with np.errstate(divide="ignore"):
        return _blended(each, np.log(weights)[:, None])


def _blended(each: Sequence[LeaveOneOut], log_weights: Array) -> LeaveOneOut:
    ranks = [loo.rank for loo in each if loo.rank is not None]
    return LeaveOneOut(
        logsumexp(log_weights + pointwise(each), axis=0),
        (np.exp(log_weights) * ranks).sum(axis=0) if len(ranks) == len(each) else None,
    )
