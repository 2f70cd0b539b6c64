"""Leave-one-out scores of models that took the same rows as different observations.

A density and a probability do not compare. So where one model takes a row as an interval, each
other's distribution function is taken over it. That function is known at the row alone, from the
row's rank and likelihood, and is carried on from there as a Gaussian's.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from core.data import Observations
from core.distributions.distribution import rank_shares
from core.distributions.outcomes import Outcome
from core.distributions.student import student_log_density, student_log_mass
from core.validation.leave_one_out import LeaveOneOut
from core.values import Array


def intervals_of(outcome: Outcome, target: Observations) -> Array | None:
    """(4, rows): the target, its interval's ends, and 1 where it is scored by a density all the
    same."""
    below, above = outcome.intervals(target)
    return (
        np.array([target.y, below, above, outcome.rounded(target)])
        if (below < above).any()
        else None
    )


def widest(intervals: Sequence[Array | None]) -> Array | None:
    """The intervals that all the models are scored on."""
    known = [own for own in intervals if own is not None]
    if not known or (
        len(known) == len(intervals) and all(np.array_equal(own, known[0]) for own in known)
    ):
        return known[0] if known else None
    y = known[0][0]
    return np.array([y, np.min(known, axis=0)[1], np.max(known, axis=0)[2], 0 * y])


def on_common_rows(
    each: Sequence[LeaveOneOut], intervals: Sequence[Array | None]
) -> list[LeaveOneOut]:
    common = widest(intervals)
    if common is None or all(own is not None and np.array_equal(own, common) for own in intervals):
        return list(each)
    y, lower, upper, _ = common
    points = np.array([y, y, y, 0 * y])
    return [
        _widened(loo, points if own is None else own, lower, upper)
        for loo, own in zip(each, intervals, strict=True)
    ]


def _widened(loo: LeaveOneOut, own: Array, lower: Array, upper: Array) -> LeaveOneOut:
    assert loo.rank is not None
    _, start, end, rounded = own
    point = start == end
    with np.errstate(all="ignore"):
        log_mass = np.where(
            point, -np.inf, loo.log_density + np.where(rounded, np.log(end - start), 0)
        )
        below = loo.rank - rank_shares(len(start)) * np.exp(log_mass)
        low, high = ndtri(np.clip([below, below + np.exp(log_mass)], 1e-15, 1 - 1e-15))
        at_point = np.exp(student_log_density(low**2, np.inf) - loo.log_density)
        scale = np.where(point, at_point, (end - start) / (high - low))
        usable = np.isfinite(scale) & (scale > 0)
        scale = np.where(usable, scale, np.median(scale[usable]) if usable.any() else 1.0)
        low = np.where(
            lower == -np.inf, -np.inf, low - np.where(lower < start, start - lower, 0) / scale
        )
        high = np.where(
            upper == np.inf, np.inf, high + np.where(upper > end, upper - end, 0) / scale
        )
        wider = np.maximum(student_log_mass(low, high, np.inf), log_mass)
    same = (start == lower) & (end == upper)
    return loo._replace(
        log_density=np.where(same, np.where(point, loo.log_density, log_mass), wider)
    )
