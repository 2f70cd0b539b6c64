"""The mean of any function F(w) over a posterior, with its spread and its Monte Carlo error."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from core.data import Units
from core.formula import Formula
from core.posterior import Member
from core.values import Array, ModelError

DRAWS = 400_000
LEAST_DRAWS = 1000
# Costly formulas get fewer draws: about this many operations in all.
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
    indices: list[int],
    rng: np.random.Generator,
) -> Expectation:
    """Over members with their units and shares. Variable k of the formula is weight
    `indices[k]`."""
    shares = np.array([share for *_, share in members])
    shares /= shares.sum()
    budget = min(DRAWS, OPERATIONS // formula.cost)
    each = np.zeros((len(members), 3))
    with np.errstate(all="ignore"):
        for k in np.flatnonzero(shares > NEGLIGIBLE**2).tolist():
            member, units, _ = members[k]
            draws = max(round(shares[k] * budget), LEAST_DRAWS)
            mean, sd, offsets = _moments(
                *member.evaluate(formula.evaluate, units, indices, rng, draws)
            )
            each[k] = mean, sd, member.monte_carlo_error(offsets, sd)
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
