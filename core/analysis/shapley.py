"""Shapley values of a function's features, against a background of rows.

A coalition's value is the function's mean over the background, with the coalition's features taken
from the row that is explained (Štrumbelj & Kononenko 2014).
"""

from collections.abc import Callable
from math import comb
from typing import NamedTuple, Self

import numpy as np

from core.analysis.splines import Spline
from core.blocks import row_blocks
from core.values import Array

# From (rows, inputs) to (rows,).
Mean = Callable[[Array], Array]
# The most background rows whose values are computed.
POOL = 2000
# Up to so many features, all coalitions cost little more than a few orders do.
FEW_FEATURES = 5
# Evaluations, for one row and for all, that an exact answer may take.
EXACT_ROW, EXACT_ALL = 70_000, 250_000
# A sampled answer takes about SAMPLED_ALL, but from the least to the most backgrounds for a row.
SAMPLED_ALL, MOST_BACKGROUNDS, FEW_BACKGROUNDS, LEAST_BACKGROUNDS = 60_000, 512, 32, 12


class Plan(NamedTuple):
    """Each row meets so many `backgrounds`: in every coalition, or in one order and its reverse."""

    features: int
    backgrounds: int
    every_coalition: bool
    exact: bool

    @classmethod
    def within(cls, limit: int, rows: int, features: int, background: int) -> Self:
        """Its `evaluations` for all rows pass the limit only if the least would."""
        pool, rows = min(background, POOL), max(rows, 1)
        whole = cls(features, pool, True, pool == background)
        if whole.evaluations <= min(EXACT_ROW, min(EXACT_ALL, limit) / rows):
            return whole
        one = cls(features, 1, features <= FEW_FEATURES, False)
        cost = max(one.evaluations, 1) * rows
        count = int(np.clip(SAMPLED_ALL // cost, FEW_BACKGROUNDS, MOST_BACKGROUNDS))
        count = max(min(count, limit // cost), LEAST_BACKGROUNDS)
        if count >= pool:  # Every row as often as any other.
            count = pool if one.every_coalition else count - count % pool
        return one._replace(backgrounds=count, exact=one.every_coalition and count == background)

    @property
    def evaluations(self) -> int:
        """For one row."""
        inner = 2**self.features - 2 if self.every_coalition else 2 * (self.features - 1)
        return int(self.backgrounds * max(inner, 0))


class Shapley(NamedTuple):
    """The background's mean, (rows, features) values, and their variance from sampling."""

    baseline: float
    values: Array
    variances: Array


def shapley(mean: Mean, x: Array, background: Array, owners: Array, plan: Plan) -> Shapley:
    """`owners` has each input's feature.

    An order and its reverse are exact for products of two features. A sample of the background is
    corrected by an additive fit to the function, so that a linear one is exact at any size.
    """
    rng = np.random.default_rng(0)
    pool = background[rng.permutation(len(background))[:POOL]]
    at_pool, at_rows = mean(pool), mean(x)
    # Evenly spaced by their values, so that a few stand well for all.
    places = (np.arange(plan.backgrounds) + 0.5) * len(pool) / plan.backgrounds
    chosen = np.argsort(at_pool, kind="stable")[places.astype(int)]
    parts = np.zeros((len(pool), plan.features))
    if plan.backgrounds % len(background):
        parts = _additive_parts(pool, at_pool, background, owners, plan.features)
    baseline = float(np.mean(at_pool - parts.sum(axis=1)))
    values, variances = np.zeros((2, len(x), plan.features))
    if not plan.features:
        return Shapley(baseline, values, variances)
    ranks = rng.permuted(np.tile(np.arange(plan.features), (plan.backgrounds, 1)), axis=1)
    for rows in row_blocks(len(x), (plan.evaluations + plan.backgrounds) * x.shape[1]):
        pairs = _Pairs(mean, x[rows], at_rows[rows], pool[chosen], at_pool[chosen], owners)
        each = (
            pairs.by_coalitions(plan.features) if plan.every_coalition else pairs.by_orders(ranks)
        )
        each += parts[chosen]
        values[rows], variances[rows] = each.mean(axis=1), each.var(axis=1) / plan.backgrounds
    return Shapley(baseline, values, variances * (not plan.exact))


class _Pairs(NamedTuple):
    """Each of some rows with each background row. Results are (rows, backgrounds, features)."""

    mean: Mean
    x: Array
    at_rows: Array
    background: Array
    at_background: Array
    owners: Array

    def _mixed(self, members: Callable[[slice], Array], count: int) -> Array:
        """(rows, backgrounds, count + 2) values: of no feature, of each coalition, and of all.

        `members` gives (backgrounds, count, inputs) masks for a block of the backgrounds.
        """
        values = np.empty((len(self.x), len(self.background), count + 2))
        values[..., 0], values[..., -1] = self.at_background, self.at_rows[:, None]
        for block in row_blocks(len(self.background) * bool(count), self.x.size * count):
            mixed = np.where(members(block), self.x[:, None, None], self.background[block, None])
            found = self.mean(mixed.reshape(-1, mixed.shape[-1]))
            values[:, block, 1:-1] = found.reshape(mixed.shape[:3])
        return values

    def by_coalitions(self, features: int) -> Array:
        inside = (np.arange(2**features)[:, None] >> np.arange(features) & 1).astype(bool)
        # A coalition of s others comes before a feature in this share of all orders.
        shares = np.array([1 / (features * comb(features - 1, s)) for s in range(features)] + [0])
        sizes = inside.sum(axis=1, keepdims=True)
        weights = np.where(inside, shares[sizes - 1], -shares[sizes])
        values = self._mixed(lambda _: inside[None, 1:-1, self.owners], len(inside) - 2)
        return np.asarray((values - values[..., :1]) @ weights)

    def by_orders(self, ranks: Array) -> Array:
        """`ranks` is each feature's place in each background's order."""
        features = ranks.shape[1]

        def gains(places: Array) -> Array:
            steps = np.arange(1, features)[:, None]
            values = self._mixed(lambda b: places[b][:, None, self.owners] < steps, features - 1)
            return np.take_along_axis(np.diff(values), places[None], axis=2)

        return np.asarray((gains(ranks) + gains(features - 1 - ranks)) / 2)


def _additive_parts(pool: Array, values: Array, whole: Array, owners: Array, count: int) -> Array:
    """(pool, features) parts of an additive fit to the values, each with mean 0 over the `whole`.

    They are zero where the rows are too few for such a fit.
    """
    inputs = pool.shape[1]
    if len(pool) < 2 * inputs or not np.isfinite(values).all():
        return np.zeros((len(pool), count))
    splines = [Spline.at_quantiles(pool, i) for i in range(inputs * (len(pool) >= 20 * inputs))]
    splines = [each for each in splines if each.size]

    def terms(x: Array) -> Array:
        return np.vstack([x.T, *(each.terms(x) for each in splines)]).T

    owned = np.concatenate([owners, *([owners[each.input]] * each.size for each in splines)])
    design = terms(pool)
    scales = np.where(np.ptp(design, axis=0) > 0, design.std(axis=0), np.inf)
    weights = np.linalg.lstsq((design - design.mean(axis=0)) / scales, values - values.mean())[0]
    total = sum(terms(whole[rows]).sum(axis=0) for rows in row_blocks(len(whole), len(owned)))
    each = (design - total / len(whole)) * weights / scales
    return np.asarray(each @ (owned[:, None] == np.arange(count)))
