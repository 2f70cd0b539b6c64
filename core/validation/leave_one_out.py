"""Leave-one-out predictions from draws, by Pareto-smoothed importance sampling."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax, logsumexp

from core.blocks import row_blocks
from core.distributions.distribution import randomised
from core.posterior import Points
from core.problem import Problem
from core.values import Array, Note

MOST_DRAWS = 4000
LEAST_SMOOTHED = 25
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


def of_points(problem: Problem, points: Points) -> LeaveOneOut:
    """Weigh each point by its share over its likelihood of the row left out."""
    exact = points.exact and len(points.flat) * problem.rows <= MOST_EXACT
    points = points if exact else points.thinned(MOST_DRAWS)
    log_density, rank = np.empty(problem.rows), np.full((2, problem.rows), np.nan)
    log_shares = np.log(np.maximum(points.shares, 1e-300))
    for rows in row_blocks(problem.rows, points.row_values, 1 << 17):
        each, ranks = points.model.likelihood.pointwise(
            points.outputs(problem.x[rows]), points.flat_parameters, problem.observed.take(rows)
        )
        weights = (
            log_softmax(log_shares - each, axis=1) if exact else smoothed(log_shares - each)[0]
        )
        log_density[rows] = logsumexp(weights + each, axis=1)
        if ranks is not None:
            rank[:, rows] = (np.exp(weights) * ranks).sum(axis=-1)
    return LeaveOneOut(
        log_density + problem.log_jacobian, None if np.isnan(rank).all() else randomised(rank)
    )


def duplicate_notes(problem: Problem) -> tuple[Note, ...]:
    """A row that is left out still has its copies among the others."""
    mixing = np.random.default_rng(0).random(problem.x.shape[1:])
    marks = [
        (problem.x[rows] * mixing).sum(axis=1) for rows in row_blocks(problem.rows, len(mixing))
    ]
    inputs = np.concatenate([np.zeros(0), *marks])
    copies = problem.rows - len(np.unique(inputs + 1j * problem.observed.y))
    # Where a few settings are repeated by design, equal outcomes are no sign of copying.
    if copies < max(2, 0.02 * problem.rows) or len(np.unique(inputs)) < 0.1 * problem.rows:
        return ()
    message = (
        f"{copies:,} of the {problem.rows:,} rows repeat another row exactly. If they are copies "
        "and not new measurements, leave-one-out flatters the model and the error bars are too "
        "narrow: remove the duplicates."
    )
    return (Note("duplicate_rows", message),)
