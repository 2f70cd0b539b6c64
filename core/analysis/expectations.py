"""The mean of any function F(w) over a posterior, with its spread and its Monte Carlo error."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from core.data import Units
from core.formula import Formula
from core.posterior import Member
from core.posterior.points import quantiles
from core.values import Array, ModelError, Note

DRAWS = 400_000
LEAST_DRAWS = 1000
# Costly formulas get fewer draws: about this many operations in all.
OPERATIONS = 50_000_000
NEGLIGIBLE = 1e-9
# F may be undefined on this much of the posterior, as the log of a rate is far out in a Student-t's
# tail. More would move the ends of an interval.
MOST_UNDEFINED = 2e-3


class Expectation(NamedTuple):
    """`sd` is that of F under the posterior. `mcse` is that of `mean`; NaN where it is unknown.

    All leave out the share of the posterior on which F is `undefined`.
    """

    mean: float
    sd: float
    mcse: float
    median: float
    lower: float
    upper: float
    undefined: float


def expectation(
    members: Sequence[tuple[Member, Units, float]],
    formula: Formula,
    indices: list[int],
    rng: np.random.Generator,
    level: float = 0.9,
) -> Expectation:
    """Over members with their units and shares. Variable k of the formula is weight
    `indices[k]`."""
    shares = np.array([share for *_, share in members])
    shares /= shares.sum()
    budget = min(DRAWS, OPERATIONS // formula.cost)
    each, pooled = np.zeros((len(members), 3)), []
    with np.errstate(all="ignore"):
        for k in np.flatnonzero(shares > NEGLIGIBLE**2).tolist():
            member, units, _ = members[k]
            draws = max(round(shares[k] * budget), LEAST_DRAWS)
            values, own = member.evaluate(formula.evaluate, units, indices, rng, draws)
            mean, sd, offsets = _moments(values, own)
            pooled.append([values, shares[k] * own])
            each[k] = mean, sd, member.monte_carlo_error(offsets, sd)
        means, deviations, errors = each.T
        mean = float(shares @ means)
        spread = math.sqrt(shares @ (deviations**2 + (means - mean) ** 2))
        values, mass = np.hstack(pooled)
        defined, levels = np.isfinite(values), [0.5, (1 - level) / 2, (1 + level) / 2]
        median, lower, upper = quantiles(values[defined], mass[defined], levels).tolist()
        error, lost = float(np.linalg.norm(shares * errors)), float(mass[~defined].sum())
        return Expectation(mean, spread, error, median, lower, upper, lost)


def _moments(values: Array, shares: Array) -> tuple[float, float, Array]:
    """The weighted mean and deviation, and each value's distance from the mean."""
    defined = np.isfinite(values)
    if (lost := float(shares[~defined].sum())) > MOST_UNDEFINED:
        statement = (
            f"The formula is undefined or infinite on {100 * lost:.3g}% of the posterior, so it "
            "has no mean. Give it a value there, as in if(w[0] > 0, log(w[0]), 0)."
        )
        raise ModelError(Note("undefined_formula", statement, {"share": lost}))
    shares = shares * defined / (1 - lost)
    # Measured from one of the values, a constant has exactly its own mean and no spread.
    origin = values[np.where(defined, shares, -1).argmax()]
    offsets = np.where(defined & (shares > 0), values - origin, 0)
    shift = shares @ offsets
    return float(origin + shift), math.sqrt(shares @ (offsets - shift) ** 2), offsets - shift
