"""The distribution of a number that is transformed, rounded or bounded: warped mixtures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, Self, cast

import numpy as np
from scipy.special import log_ndtr, logsumexp, ndtri, stdtrit

from core.blocks import row_blocks
from core.data import Observations
from core.distributions import cells
from core.distributions.distribution import Distribution, Weights
from core.distributions.mixture import Mixture
from core.distributions.numbers import Moments, Numbers
from core.distributions.warps import Warp
from core.values import Array

# With no transform, a component keeps its own moments if it has at most this probability beyond a
# bound, or is so many scales from it. Cells would be less exact than that.
CLEAR_CHANCE, CLEAR_SCALES = 1e-5, 15.0
CRPS_NODES = np.sinh(np.linspace(-4.5, 4.5, 121)) / 2
# Through an exponential, a Student-t's far tail would make the CRPS infinite. It is left out.
LIGHT_CRPS_NODES = np.sinh(np.linspace(-2.5, 2.5, 121))
# Past this deviation of a log, cells are too coarse for a count, and its rounding hardly matters.
WIDE_LOG = 2.0


class Piece(NamedTuple):
    weight: float
    latent: Mixture
    warp: Warp


@dataclass(frozen=True)
class Warped(Numbers):
    """A mixture of pieces, one for each warp. They share an outcome, except in an average."""

    generality = 1

    pieces: tuple[Piece, ...]

    @classmethod
    def of(cls, latent: Distribution, warp: Warp) -> Self:
        return cls((Piece(1.0, cast(Mixture, latent), warp),))

    @classmethod
    def union(cls, parts: Sequence[Numbers], weights: Weights) -> Self:
        alike: dict[Warp, list[tuple[Mixture, float]]] = {}
        for part, weight in zip(parts, weights, strict=True):
            for own in cast(Warped, part if part.generality else cls.of(part, Warp())).pieces:
                alike.setdefault(own.warp, []).append((own.latent, weight * own.weight))
        pieces = []
        for warp, each in alike.items():
            latents, shares = zip(*each, strict=True)
            pieces.append(
                Piece(sum(shares), Mixture.union(latents, np.divide(shares, sum(shares))), warp)
            )
        return cls(tuple(pieces))

    def _each(self, change: Callable[[Piece], Mixture]) -> Self:
        return type(self)(tuple(piece._replace(latent=change(piece)) for piece in self.pieces))

    def _mixed(self, figure: Callable[[Mixture, Warp], Array]) -> Array:
        return np.asarray(
            sum(weight * figure(latent, warp) for weight, latent, warp in self.pieces)
        )

    def take(self, rows: slice | Array) -> Self:
        return self._each(lambda piece: piece.latent.take(rows))

    def fold(self, count: int) -> Self:
        return self._each(lambda piece: piece.latent.fold(count))

    def with_noise(self, sd: Array) -> Self:
        """On the latent scale, by the warp's slope at the centre of the prediction."""

        def added(piece: Piece) -> Mixture:
            _, latent, warp = piece
            return latent.with_noise(
                sd * warp.slope(warp.forward(latent.location @ latent.weights))
            )

        return self._each(added)

    def finite(self) -> Array:
        return np.asarray(np.all([piece.latent.finite() for piece in self.pieces], axis=0))

    def moments(self) -> Moments:
        if len(self.pieces) == 1:
            _, latent, warp = self.pieces[0]
            return Moments.of(*component_moments(latent, warp), latent.weights)
        each = zip(
            *(component_moments(latent, warp) for _, latent, warp in self.pieces), strict=True
        )
        means, noise, spread = map(np.hstack, each)
        weights = np.concatenate([piece.weight * piece.latent.weights for piece in self.pieces])
        return Moments.of(means, noise, spread, weights)

    def cdf(self, points: Array) -> Array:
        return self._mixed(lambda latent, warp: latent.cdf(warp.latent(warp.outcome.edge(points))))

    def _continuous_cdf(self, points: Array) -> Array:
        return self._mixed(lambda latent, warp: latent.cdf(warp.latent(points)))

    def quantiles(self, levels: Sequence[float]) -> Array:
        each = np.array([warp.forward(latent.quantiles(levels)) for _, latent, warp in self.pieces])
        if len(each) == 1:
            return self.pieces[0].warp.outcome.seen(each[0])
        low, high, wanted = each.min(axis=0), each.max(axis=0), np.asarray(levels)
        outcome, *others = {piece.warp.outcome for piece in self.pieces}
        if not others:
            return outcome.seen(_secant(self._continuous_cdf, wanted, low, high))
        seen = [piece.warp.outcome.seen(own) for piece, own in zip(self.pieces, each, strict=True)]
        return _bisection(self.cdf, wanted, np.min(seen, axis=0), np.max(seen, axis=0))

    def intervals(self, target: Observations) -> tuple[Array, Array]:
        """Where one piece takes a row as an interval, all do. Rounded rows stay points."""
        each = [replace(piece.warp.outcome, step=0.0).intervals(target) for piece in self.pieces]
        return np.min(each, axis=0)[0], np.max(each, axis=0)[1]

    def log_likelihood(self, target: Observations) -> Array:
        below, above = self.intervals(target)
        point, each = below == above, []
        for weight, latent, warp in self.pieces:
            lower, upper = warp.latent(below), warp.latent(above)
            with np.errstate(all="ignore"):
                own = latent.log_likelihood(Observations(lower, lower, upper))
                own += np.where(point, np.log(warp.slope(below)), 0)
            each.append(np.log(weight) + np.where(np.isinf(lower) & (lower == upper), -np.inf, own))
        return np.where(np.isnan(target.y), np.nan, logsumexp(each, axis=0))

    def ranks(self, target: Observations) -> Array:
        each = [piece.warp.outcome.intervals(target) for piece in self.pieces]
        return self._continuous_cdf(np.column_stack([np.min(each, 0)[0], np.max(each, 0)[1]])).T

    def crps_grid(self, y: Array) -> tuple[Array, Array, Array]:
        """(rows, n) points, weights and steps: CRPS is Σ weight·(cdf(point) − step)²."""
        nodes = [y[:, None]]
        for _, latent, warp in self.pieces:
            centre, width = latent.spread()
            every = (LIGHT_CRPS_NODES if warp.needs_light_tails else CRPS_NODES)[
                :: len(self.pieces)
            ]
            nodes.append(warp.outcome.seen(warp.forward(centre[:, None] + width[:, None] * every)))
        edges = np.sort(np.hstack(nodes), axis=1)
        # The middle of each gap. For counts the distribution function is flat up to the next one.
        whole = all(piece.warp.outcome.whole for piece in self.pieces)
        points = np.maximum((edges[:, 1:] + edges[:, :-1]) / 2 - 0.25 * whole, edges[:, :-1])
        return points, np.diff(edges, axis=1), edges[:, :-1] >= y[:, None]

    def crps(self, y: Array) -> Array:
        result, components = np.empty(len(y)), sum(len(p.latent.weights) for p in self.pieces)
        for rows in row_blocks(len(y), len(CRPS_NODES) * min(components, 100)):
            points, weights, steps = (some := self.take(rows)).crps_grid(y[rows])
            result[rows] = (weights * (some.cdf(points) - steps) ** 2).sum(axis=1)
        return result


def component_moments(latent: Mixture, warp: Warp) -> tuple[Array, Array, Array]:
    """Each (row, component)'s mean, noise variance, and variance of its mean, in the target's
    units.

    If the weights have a share r of the latent variance, they have r·(ρ² + (1 − ρ²)·r) of the
    target's, where ρ is the correlation of the two. That is exact for a warp of degree two, and
    keeps the noise from growing away from the data.
    """
    plain, outcome = latent.rescaled(warp.centre, warp.scale), warp.outcome
    mean, noise, spread = plain.location, plain.noise_variance, plain.weight_variance
    changed = np.ones(mean.shape, bool)
    if warp.kind == Warp.kind and not outcome.whole:
        clear = plain.scale * [_clear_scales(dof) for dof in latent.dof.tolist()]
        changed = ~(np.minimum(mean - outcome.lower, outcome.upper - mean) > clear)
    rows, components = changed.nonzero()
    if not len(rows):
        return mean, noise, spread
    # A Student-t has no mean through an exponential, so there a Gaussian stands in for it.
    light = warp.needs_light_tails
    standard = np.array(
        [cells.standard_edges(np.inf if light else dof) for dof in latent.dof.tolist()]
    )
    for block in row_blocks(len(rows), len(cells.EDGES), 1 << 15):
        at = rows[block], components[block]
        location, uncertain = latent.location[at], latent.weight_variance[at]
        variance = latent.noise_variance[at] + uncertain
        scale, edges = np.sqrt(variance) if light else latent.scale[at], standard.T[:, at[1]]
        if light and outcome.kind == "positive":
            mean[at], total = _lognormal(warp, location, scale)
            between = mean[at] ** 2 * np.expm1(np.minimum(uncertain * warp.scale**2, 90))
            spread[at] = np.minimum(between, total)
        else:
            own, total, straight = cells.moments(warp, location, scale, edges)
            if light and outcome.upper == np.inf:
                wide = warp.scale * scale >= WIDE_LOG * outcome.whole
                own[wide], total[wide] = _lognormal(warp, location[wide], scale[wide])
            share = uncertain / variance
            mean[at], spread[at] = own, total * share * (straight + (1 - straight) * share)
        noise[at] = total - spread[at]
    return mean, noise, spread


@lru_cache(maxsize=1024)
def _clear_scales(dof: float) -> float:
    return min(-float(stdtrit(dof, CLEAR_CHANCE)), CLEAR_SCALES)


def _lognormal(warp: Warp, location: Array, scale: Array) -> tuple[Array, Array]:
    """The mean and variance of eᵘ − size for Gaussian u, with 0 where the target would be."""
    location, sd = warp.centre + warp.scale * location, warp.scale * scale
    if warp.outcome.kind == "positive":
        mean = np.exp(np.minimum(location + sd**2 / 2, 300))
        return mean, mean**2 * np.expm1(np.minimum(sd**2, 90))
    size = warp.size
    above = (location - np.log(size + 0.5 * warp.outcome.whole)) / sd
    chance, first, second = (
        np.exp(np.minimum(k * location + (k * sd) ** 2 / 2 + log_ndtr(above + k * sd), 300 * k))
        for k in range(3)
    )
    mean = np.maximum(first - size * chance, 0)
    return mean, np.maximum(second - 2 * size * first + size**2 * chance - mean**2, 0)


def _secant(cdf: Callable[[Array], Array], levels: Array, low: Array, high: Array) -> Array:
    """Where a continuous `cdf` reaches the levels, by the Illinois method on its probit."""

    def gap(points: Array) -> Array:
        return np.asarray(ndtri(cdf(points).clip(1e-300, 1 - 1e-16)) - ndtri(levels))

    a, b, at_a, at_b = low, high, gap(low), gap(high)
    with np.errstate(all="ignore"):
        for _ in range(60):
            if not (open_ := (np.abs(at_b) > 1e-7) & (at_a * at_b <= 0) & (a != b)).any():
                break
            point = np.where(open_, b - at_b * (b - a) / (at_b - at_a), b)
            crossed = (at_point := gap(point)) * at_b < 0
            a, at_a, b, at_b = (
                np.where(crossed, b, a),
                np.where(crossed, at_b, at_a / 2),
                point,
                at_point,
            )
    return np.where((at_a * at_b > 0) & (np.abs(at_a) < np.abs(at_b)), a, b)


def _bisection(cdf: Callable[[Array], Array], levels: Array, low: Array, high: Array) -> Array:
    """The least points at which a `cdf` with jumps reaches the levels."""
    high = np.where(cdf(low) >= levels, low, high)
    for _ in range(50):
        reached = cdf(middle := (low + high) / 2) >= levels
        low, high = np.where(reached, low, middle), np.where(reached, middle, high)
    return np.where(np.floor(high) >= low, np.floor(high), high)
