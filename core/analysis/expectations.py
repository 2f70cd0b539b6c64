"""The mean of any function F(w) over a posterior, with its spread and its Monte Carlo error."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from core.analysis.weights import Units, to_user_units
from core.blocks import row_blocks
from core.diagnostics import LEAST_DRAWS
from core.families.hypotheses import Hypotheses
from core.formula import Formula
from core.members import Cells, Gaussian, Points
from core.posterior import Member
from core.values import Array, ModelError

DRAWS = 400_000
LEAST_GAUSSIAN_DRAWS = 1000
# Costly formulas get fewer draws from a Gaussian: about this many operations in all.
OPERATIONS = 50_000_000
# F may be undefined on this much of the posterior, as in the far corner of a grid.
NEGLIGIBLE = 1e-9


class Expectation(NamedTuple):
    """`sd` is that of F under the posterior. `mcse` is that of `mean`; NaN where it is unknown."""

    mean: float
    sd: float
    mcse: float


def expectation(
    members: Sequence[tuple[Member, Units, float]],
    formula: Formula,
    indices: Sequence[int],
    rng: np.random.Generator,
) -> Expectation:
    """Over members with their units and shares. Variable k of the formula is weight `indices[k]`.

    Under finite hypotheses, "weight" i is 1 if hypothesis i is the true one, and otherwise 0.
    """
    shares = np.array([share for *_, share in members])
    shares /= shares.sum()
    budget = min(DRAWS, OPERATIONS // formula.cost)
    each = np.zeros((len(members), 3))
    with np.errstate(all="ignore"):
        for k in np.flatnonzero(shares > NEGLIGIBLE**2).tolist():
            member, units, _ = members[k]
            if isinstance(member, Hypotheses):
                values = formula.evaluate(np.eye(len(member.shares))[:, indices])
                each[k, :2] = _moments(values, member.shares)[:2]
            elif isinstance(member, Points):
                each[k] = _of_points(member, units, formula, indices)
            else:
                assert isinstance(member, Gaussian)
                draws = max(round(shares[k] * budget), LEAST_GAUSSIAN_DRAWS)
                each[k] = _of_gaussian(member, units, formula, indices, rng, draws)
        means, deviations, errors = each.T
        mean = float(shares @ means)
        spread = math.sqrt(shares @ (deviations**2 + (means - mean) ** 2))
        return Expectation(mean, spread, float(np.linalg.norm(shares * errors)))


def _moments(values: Array, shares: Array) -> tuple[float, float, Array]:
    """The weighted mean and deviation, and each value's distance from the mean."""
    defined = np.isfinite(values)
    if (lost := float(shares[~defined].sum())) > NEGLIGIBLE:
        raise ModelError(
            f"The formula is undefined or infinite on {100 * lost:.3g}% of the posterior, so it "
            "has no mean. Give it a value there, as in if(w[0] > 0, log(w[0]), 0)."
        )
    # Measured from one of the values, a constant has exactly its own mean and no spread.
    origin = values[np.where(defined, shares, -1).argmax()]
    offsets = np.where(defined & (shares > 0), values - origin, 0)
    shift = shares @ offsets
    return float(origin + shift), math.sqrt(shares @ (offsets - shift) ** 2), offsets - shift


def _of_points(
    points: Points, units: Units, formula: Formula, indices: Sequence[int]
) -> Expectation:
    values = np.empty(len(points.flat))
    for block in row_blocks(len(values), points.flat.shape[1]):
        weights = to_user_units(points.model, units, points.flat[block])
        values[block] = formula.evaluate(weights[:, indices])
    mean, sd, offsets = _moments(values, points.shares)
    if points.log_weights is None:
        return Expectation(mean, sd, _chain_error(points, offsets, sd))
    if not isinstance(points, Cells) and points.shares @ points.shares > 0.5:
        return Expectation(mean, sd, math.nan)  # one draw says nothing of the scatter of others
    # The delta method for a ratio of sums. Of a grid, only what was thinned at random has an error.
    by_chance = 1 - points.kept_chance if isinstance(points, Cells) else 1.0
    return Expectation(mean, sd, math.sqrt(np.sum(by_chance * (points.shares * offsets) ** 2)))


def _chain_error(points: Points, values: Array, sd: float) -> float:
    """sd/√ESS, where the effective sample size allows for autocorrelation and unmixed chains."""
    from arviz_stats.base import array_stats

    chains, draws, _ = points.positions.shape
    stuck = (points.positions[:, 0] == points.positions[:, -1]).all(axis=1).any()
    if stuck or draws < LEAST_DRAWS:
        return math.nan
    if not 0 < sd < math.inf:
        return sd
    ess = array_stats.ess(values.reshape(chains, draws) / sd, 0, 1, method="mean")
    return sd / math.sqrt(float(ess))


def _of_gaussian(
    member: Gaussian,
    units: Units,
    formula: Formula,
    indices: Sequence[int],
    rng: np.random.Generator,
    draws: int,
) -> Expectation:
    """Only the weights that the formula names are drawn, from their own joint Gaussian."""
    model, size = member.model, len(member.mode)
    centre = to_user_units(model, units, member.mode)[list(indices)]
    if member.covariance is None or not indices:
        return Expectation(_moments(formula.evaluate(centre[None]), np.ones(1))[0], 0.0, 0.0)
    gradients = np.empty((size, len(indices)))
    for block in row_blocks(size, size):
        directions = np.eye(block.stop - block.start, size, block.start)
        gradients[block] = to_user_units(model, units, directions, shift=False)[:, indices]
    white = np.array([member.covariance.whiten(gradient) for gradient in gradients.T])
    root = np.linalg.qr(white.T, mode="r")
    values = np.empty(draws)
    for block in row_blocks(draws, len(indices)):
        noise = rng.standard_normal((block.stop - block.start, len(root)))
        values[block] = formula.evaluate(centre + noise @ root)
    mean, sd, _ = _moments(values, np.full(draws, 1 / draws))
    return Expectation(mean, sd, sd / math.sqrt(draws))
