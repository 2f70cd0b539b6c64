"""Coordinates in which a curve's posterior is easier to sample."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit, log_expit

from core.blocks import row_blocks
from core.inference.curves.density import BLOCK_VALUES, Density
from core.values import Array


@dataclass(frozen=True, eq=False)
class Chart:
    """Free of `limits`: a log for a coordinate that has one, and a logit for two."""

    density: Density
    limits: Array

    @cached_property
    def _sides(self) -> tuple[Array, Array, Array, Array]:
        """Which coordinates have two limits and which one; their near limit, and the way in."""
        (lower, upper), (low, high) = self.limits, np.isfinite(self.limits)
        inwards = np.where(low & high, upper - lower, np.where(low, 1.0, -1.0))
        near = np.where(low, lower, upper)
        return np.flatnonzero(low & high), np.flatnonzero(low ^ high), near, inwards

    def freed(self, points: Array) -> tuple[Array, Array]:
        """The coordinates of points, and ln |d points / d coordinates|."""
        (two, one, near, inwards), free = self._sides, points.copy()
        share = ((points[:, two] - near[two]) / inwards[two]).clip(1e-15, 1 - 1e-15)
        free[:, two] = np.log(share) - np.log1p(-share)
        free[:, one] = np.log(np.maximum((points[:, one] - near[one]) * inwards[one], 1e-300))
        return free, self._volume(free)

    def _volume(self, free: Array) -> Array:
        two, one, _, inwards = self._sides
        volume = (2 * log_expit(free[:, two]) - free[:, two]).sum(axis=1)
        return np.asarray(volume + np.log(inwards[two]).sum() + free[:, one].sum(axis=1))

    def placed(self, free: Array) -> tuple[Array, Array]:
        """The points at coordinates, and ln |d points / d coordinates|."""
        (two, one, near, inwards), points = self._sides, free.copy()
        with np.errstate(all="ignore"):
            points[:, one] = near[one] + inwards[one] * np.exp(free[:, one])
            points[:, two] = near[two] + inwards[two] * expit(free[:, two])
            return points, self._volume(free)

    def log_density(self, free: Array) -> Array:
        points, volume = self.placed(free)
        return np.where(np.isfinite(volume), self.density(points) + np.nan_to_num(volume), -np.inf)


class Unbounded(Chart):
    """Only the limits are taken away, which leaves the gradient simple."""

    @classmethod
    def of(cls, density: Density) -> Self:
        return cls(density, density.limits)

    def gradient(self, free: Array) -> Array:
        two, one, near, inwards = self._sides
        points, share = self.placed(free)[0], expit(free[:, two])
        gradient = self.density.gradient(points)
        gradient[:, one] = gradient[:, one] * (points[:, one] - near[one]) + 1
        gradient[:, two] = gradient[:, two] * inwards[two] * share * (1 - share) + 1 - 2 * share
        return gradient


@dataclass(frozen=True, eq=False)
class Straightened(Chart):
    """Each `linear` weight is in deviations from its least-squares value given the others.

    The thin, bent ridges along which an amount trades against a rate then become round. Any such
    map is valid; it is best where the likelihood is near its quadratic at the `mode`.
    """

    mode: Array
    linear: Array

    @classmethod
    def of(cls, density: Density, mode: Array) -> Self:
        linear, limits = np.flatnonzero(density.curve.equation.linear), density.limits.copy()
        limits[:, linear] = [[-np.inf], [np.inf]]
        return cls(density, limits, mode, linear)

    @cached_property
    def _rows(self) -> tuple[Array, Array]:
        """The weights of that quadratic, and its targets, in the formula's own units."""
        problem, curve = self.density.problem, self.density.curve
        likelihood, outputs = self.density.model.likelihood, curve.values(self.mode, problem.x)
        values = curve.equation.values(curve.theta(self.mode), problem.x)
        root = np.linalg.norm(likelihood.fisher_root(outputs, problem.observed)[:, 0], axis=0)
        slope = curve.link(values)[1]
        pull = -likelihood.gradient(outputs, problem.observed)[0] * slope
        usable = np.isfinite(root * slope) & (root * slope > 0)
        root = np.where(usable, root * slope, 0.0)
        return root, values + np.where(usable, pull / root**2, 0.0)

    @cached_property
    def _prior(self) -> tuple[Array, Array]:
        """A Gaussian in place of the linear weights' prior: its precision, and pull at the mode."""
        equation, mode = self.density.curve.equation, self.mode[self.linear]
        lower, upper = self.density.limits[:, self.linear]
        box, own = 12 / (upper - lower) ** 2, equation.precision[self.linear]
        return box + own, box * (np.where(box > 0, (lower + upper) / 2, 0) - mode) - own * mode

    def _conditional(self, points: Array) -> tuple[Array, Array]:
        """The linear weights' (points, k) mean, and a (points, k, k) upper root of precision."""
        curve, x, (root, target) = self.density.curve, self.density.problem.x, self._rows
        weights, size = points[:, : curve.size].copy(), len(self.linear)
        weights[:, self.linear] = self.mode[self.linear]
        theta, (precision, pull) = curve.theta(weights), self._prior
        gram, right = (
            np.tile(np.diag(precision), (len(points), 1, 1)),
            np.tile(pull, (len(points), 1)),
        )
        for rows in row_blocks(len(x), size, BLOCK_VALUES):
            for some in row_blocks(len(points), rows.stop - rows.start, BLOCK_VALUES):
                values, basis = curve.equation.linearise(
                    theta[some], x[rows], curve.equation.linear
                )
                basis *= root[rows]
                gram[some] += basis @ basis.mT
                right[some] += np.einsum("pkr,pr->pk", basis, (target[rows] - values) * root[rows])
        upper = _cholesky(gram)
        return self.mode[self.linear] + _back(upper, _forward(upper, right)), upper

    def freed(self, points: Array) -> tuple[Array, Array]:
        free, volume = super().freed(points)
        if not len(self.linear):
            return free, volume
        with np.errstate(all="ignore"):
            mean, upper = self._conditional(points)
            free[:, self.linear] = np.einsum("pij,pj->pi", upper, points[:, self.linear] - mean)
            return free, volume - np.log(np.einsum("pii->pi", upper)).sum(axis=1)

    def placed(self, free: Array) -> tuple[Array, Array]:
        points, volume = super().placed(free)
        if not len(self.linear):
            return points, volume
        with np.errstate(all="ignore"):
            mean, upper = self._conditional(points)
            points[:, self.linear] = mean + _back(upper, free[:, self.linear])
            return points, volume - np.log(np.einsum("pii->pi", upper)).sum(axis=1)


# LAPACK takes longer over one small matrix than these take over hundreds, and stops at the first
# that is undefined.


def _cholesky(gram: Array) -> Array:
    """Upper U with UᵀU = gram, for (points, k, k). A pivot lost to rounding is raised."""
    upper = np.zeros_like(gram)
    for k in range(gram.shape[1]):
        row = gram[:, k, k:] - np.einsum("pi,pij->pj", upper[:, :k, k], upper[:, :k, k:])
        row[:, 0] = np.maximum(row[:, 0], 1e-14 * gram[:, k, k] + 1e-200)
        upper[:, k, k:] = row / np.sqrt(row[:, :1])
    return upper


def _forward(upper: Array, right: Array) -> Array:
    """U⁻ᵀ·right."""
    result = np.zeros_like(right)
    for k in range(right.shape[1]):
        known = np.einsum("pi,pi->p", upper[:, :, k], result)
        result[:, k] = (right[:, k] - known) / upper[:, k, k]
    return result


def _back(upper: Array, right: Array) -> Array:
    """U⁻¹·right."""
    result = np.zeros_like(right)
    for k in reversed(range(right.shape[1])):
        result[:, k] = (right[:, k] - np.einsum("pi,pi->p", upper[:, k], result)) / upper[:, k, k]
    return result
