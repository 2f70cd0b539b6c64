"""Leave-one-out predictions from draws, by Pareto-smoothed importance sampling."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax, logsumexp

from core.blocks import row_blocks
from core.distributions import ClassMixture, Distribution, Mixture
from core.distributions.distribution import randomised, resample
from core.posterior import Points
from core.problem import Problem
from core.values import Array

MOST_DRAWS = 4000
LEAST_SMOOTHED = 25
COMPONENTS = 32
# Up to this many points × rows, a grid is summed exactly.
MOST_EXACT = 20_000_000


class LeaveOneOut(NamedTuple):
    """For each training row, predicted from the others: ln p(y), and for numbers its randomised
    rank."""

    log_density: Array
    rank: Array | None = None


def smoothed(log_ratios: Array) -> tuple[Array, Array]:
    """Normalised log weights and Pareto k for (rows, draws) ratios. Vehtari et al. 2024.

    Where the tail cannot be fitted, the weights are the plain ones and k is NaN.
    """
    from arviz_stats.base import array_stats

    weights, shapes = log_softmax(log_ratios, axis=1), np.full(len(log_ratios), np.nan)
    for row, ratios in enumerate(log_ratios if log_ratios.shape[1] >= LEAST_SMOOTHED else ()):
        try:
            with np.errstate(all="ignore"):
                fitted, shape = array_stats.psislw(-ratios, axis=-1)
        except ValueError:  # a constant tail
            continue
        if not np.isnan(fitted).any():
            weights[row], shapes[row] = fitted, shape
    return weights, shapes


def _reweighted(
    problem: Problem, points: Points, rows: Array
) -> Iterator[tuple[Array, Array, Array, Array | None, Array]]:
    """Block by block: the rows, and for each point its log weight without the row, its
    log-likelihood and its ranks; then each row's Pareto k."""
    log_shares = np.log(np.maximum(points.shares, 1e-300))
    for block in row_blocks(len(rows), points.row_values, 1 << 17):
        each, ranks = points.model.likelihood.pointwise(
            points.outputs(problem.x[rows[block]]),
            points.flat_parameters,
            problem.observed.take(rows[block]),
        )
        ratios = log_shares - each
        weights, shapes = (
            (log_softmax(ratios, axis=1), 0 * ratios[:, 0]) if points.exact else smoothed(ratios)
        )
        yield rows[block], weights, each, ranks, shapes


def _affordable(problem: Problem, points: Points) -> Points:
    if points.exact and len(points.flat) * problem.rows <= MOST_EXACT:
        return points
    return points.thinned(MOST_DRAWS)


def of_points(problem: Problem, points: Points) -> tuple[LeaveOneOut, Array]:
    """Weigh each point by its share over its likelihood of the row left out. Also each Pareto k."""
    (log_density, shapes), rank = np.empty((2, problem.rows)), np.full((2, problem.rows), np.nan)
    every = _reweighted(problem, _affordable(problem, points), np.arange(problem.rows))
    for rows, weights, each, ranks, own in every:
        shapes[rows] = own
        log_density[rows] = logsumexp(weights + each, axis=1)
        if ranks is not None:
            rank[:, rows] = (np.exp(weights) * ranks).sum(axis=-1)
    ranked = None if np.isnan(rank).all() else randomised(rank)
    return LeaveOneOut(log_density + problem.log_jacobian, ranked), shapes


def predictions(problem: Problem, points: Points, rows: Array) -> Distribution:
    """Each of these rows on the latent scale, from the points resampled for leaving it out.

    A mixture's rows share their components' tails, so these get the typical ones.
    """
    points = _affordable(problem, points)
    likelihood, each = points.model.likelihood, []
    for some, weights, *_ in _reweighted(problem, points, rows):
        outputs = points.outputs(problem.x[some])
        for k, own in enumerate(weights):
            kept = resample(np.exp(own), COMPONENTS)
            shares = np.full(COMPONENTS, 1 / COMPONENTS)
            each.append(
                vars(
                    likelihood.mixture(
                        outputs[kept, :, k : k + 1], points.flat_parameters[kept], shares
                    )
                )
            )
    kind = ClassMixture if problem.data.classes else Mixture
    shared = {
        name: np.median([row[name] for row in each], axis=0)
        for name in {"weights", "dof", "residual_dof"} & each[0].keys()
    }
    by_row = {name: np.concatenate([row[name] for row in each]) for name in each[0].keys() - shared}
    return kind(**by_row | shared).with_known_error(problem.observed, rows)
