"""The distribution of a number: a mixture of Student-t and Gaussian components."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np
from scipy.special import ndtri, stdtrit

from core.blocks import row_blocks
from core.bulk import in_bulk
from core.data import Observations
from core.distributions.distribution import Weights
from core.distributions.numbers import Moments, Numbers
from core.distributions.student import (
    student_cdf,
    student_cdf_and_density,
    student_log_density,
    student_log_mass,
)
from core.values import Array

# From this many components on, distribution functions come from the compiled tables.
MANY_COMPONENTS = 100
_ROOT_2_PI = math.sqrt(2 * math.pi)


@lru_cache(maxsize=64)
def _tails(levels: tuple[float, ...], dofs: bytes) -> tuple[Array, Array, Array]:
    """Each level's sign and lower tail, and the (levels, components) standard quantiles there.

    Upper quantiles are lower ones of the mirror image, where small tails keep their digits.
    """
    wanted = np.array(levels, float)
    tails = np.minimum(wanted, 1 - wanted)
    return np.where(wanted > 0.5, -1.0, 1.0), tails, stdtrit(np.frombuffer(dofs), tails[:, None])


@dataclass(frozen=True)
class Mixture(Numbers):
    """For each row, Σ_k weights_k · StudentT(dof_k; location_k, scale_k).

    `weights` and `dof` are (components,), and infinite `dof` is Gaussian. The rest are
    (rows, components). A component's two variances are reported, and `scale` shapes its density.
    Where a component's noise level is an estimate, from `residual_dof` rows, 1/`dof` is the sum of
    1/`residual_dof` and the noise's own 1/ν.
    """

    weights: Array
    dof: Array
    location: Array
    scale: Array
    noise_variance: Array
    weight_variance: Array
    residual_dof: Array | float = np.inf

    @classmethod
    def union(cls, parts: Sequence[Self], weights: Weights) -> Self:
        location, scale, noise, spread = map(
            np.hstack, zip(*(part._by_row() for part in parts), strict=True)
        )
        return cls(
            np.concatenate([part.weights * w for part, w in zip(parts, weights, strict=True)]),
            np.concatenate([part.dof for part in parts]),
            location,
            scale,
            noise,
            spread,
            np.concatenate([part.residual_dofs for part in parts]),
        )

    @property
    def residual_dofs(self) -> Array:
        """(components,)."""
        return np.full(len(self.weights), self.residual_dof)

    def _by_row(self) -> tuple[Array, Array, Array, Array]:
        return self.location, self.scale, self.noise_variance, self.weight_variance

    def take(self, rows: slice | Array) -> Self:
        location, scale, noise, spread = (values[rows] for values in self._by_row())
        return type(self)(self.weights, self.dof, location, scale, noise, spread, self.residual_dof)

    def fold(self, count: int) -> Self:
        location, scale, noise, spread = (
            values.reshape(-1, count * len(self.weights)) for values in self._by_row()
        )
        weights, dof, residual_dof = (
            np.tile(each, count) for each in (self.weights / count, self.dof, self.residual_dofs)
        )
        return type(self)(weights, dof, location, scale, noise, spread, residual_dof)

    def rescaled(self, centre: float, scale: float) -> Self:
        return replace(
            self,
            location=centre + scale * self.location,
            scale=scale * self.scale,
            noise_variance=scale**2 * self.noise_variance,
            weight_variance=scale**2 * self.weight_variance,
        )

    def widened(self, share: float) -> Self:
        """With this share of the variance among the locations added to every component."""
        extra = share * self.location.var(axis=1, keepdims=True)
        scale, spread = np.sqrt(self.scale**2 + extra), self.weight_variance + extra
        return replace(self, scale=scale, weight_variance=spread)

    def with_noise(self, sd: Array) -> Self:
        known = np.square(sd)[:, None]
        return replace(
            self, scale=np.sqrt(self.scale**2 + known), noise_variance=self.noise_variance + known
        )

    def spread(self) -> tuple[Array, Array]:
        """Each row's centre, and the distance from it of a typical component's values."""
        centre = self.location @ self.weights
        return centre, np.exp(
            np.log(np.hypot(self.scale, self.location - centre[:, None])) @ self.weights
        )

    def finite(self) -> Array:
        return np.asarray(np.isfinite(self.scale).all(axis=1))

    def moments(self) -> Moments:
        return Moments.of(self.location, self.noise_variance, self.weight_variance, self.weights)

    def component_log_likelihoods(self, target: Observations) -> Array:
        """(rows, components)."""
        squared = ((target.y[:, None] - self.location) / self.scale) ** 2
        result = student_log_density(squared, self.dof) - np.log(self.scale)
        if target.lower is not None:
            rows = ~target.exact
            lower, upper = (
                (end[rows, None] - self.location[rows]) / self.scale[rows] for end in target.range
            )
            result[rows] = student_log_mass(lower, upper, self.dof)
        return np.asarray(result)

    def log_likelihood(self, target: Observations) -> Array:
        terms = self.component_log_likelihoods(target)
        top = terms.max(axis=1)
        return np.asarray(top + np.log(np.exp(terms - top[:, None]) @ self.weights))

    @property
    def _compiled(self) -> bool:
        return len(self.weights) >= (2 if in_bulk() else MANY_COMPONENTS)

    def cdf(self, points: Array) -> Array:
        if self._compiled:
            from core.distributions.compiled import mixture as compiled

            return compiled.cdf(
                self.weights, self.dof, self.location, self.scale, points.clip(-1e300, 1e300)
            )
        z = (points[:, :, None] - self.location[:, None]) / self.scale[:, None]
        return np.asarray(student_cdf(z, self.dof) @ self.weights)

    def ranks(self, target: Observations) -> Array:
        if target.lower is None:
            return np.tile(self.cdf(target.y[:, None]).T, (2, 1))
        return self.cdf(np.column_stack(target.range)).T

    def quantiles(self, levels: Sequence[float]) -> Array:
        if self._compiled:
            from core.distributions.compiled import mixture as compiled

            return compiled.quantiles(
                self.weights, self.dof, self.location, self.scale, np.asarray(levels, float)
            )
        sign, tails, standard = _tails(tuple(levels), np.asarray(self.dof, float).tobytes())
        return np.asarray(sign * self._lower_quantiles(tails, sign, standard))

    def _lower_quantiles(self, tails: Array, sign: Array, standard: Array) -> Array:
        """Newton's method on the probit of the distribution function, inside a bracket."""
        location, scale = sign[:, None] * self.location[:, None], self.scale[:, None]
        each = location + scale * standard
        low, high, point = each.min(axis=2), each.max(axis=2), each @ self.weights
        if len(self.weights) == 1:
            return np.asarray(point)
        goal, tolerance = ndtri(tails), 2e-4 * scale.min(axis=2)
        with np.errstate(all="ignore"):
            for _ in range(100):
                each, peaks = student_cdf_and_density(
                    (point[..., None] - location) / scale, self.dof
                )
                probit, density = ndtri(each @ self.weights), (peaks / scale) @ self.weights
                step = (goal - probit) * np.exp(-0.5 * probit * probit) / (_ROOT_2_PI * density)
                moved = point + step
                # A step of Newton's leaves about the square of its own length.
                if (np.abs(step) <= tolerance).all():
                    return np.asarray(moved)
                below = probit < goal
                low, high = np.where(below, point, low), np.where(below, high, point)
                if not (inside := (low <= moved) & (moved <= high)).all():
                    moved = np.where(inside, moved, (low + high) / 2)
                    if not (np.abs(moved - point) > np.where(inside, 1, 1 / 200) * tolerance).any():
                        return np.asarray(moved)
                point = moved
        return np.asarray(point)

    def crps(self, y: Array) -> Array:
        """Each row's E|Y − y| − ½E|Y − Y′|: the first in closed form, the second as ∫F(1 − F)."""
        z = (y[:, None] - self.location) / self.scale
        dof = np.maximum(self.dof, 1.1)  # at 1 and below a Student-t has no mean
        tail = 2 * np.exp(student_log_density(z * z, dof)) * (1 + z * z / dof) / (1 - 1 / dof)
        distance = (self.scale * (z * (2 * student_cdf(z, dof) - 1) + tail)) @ self.weights

        # The nodes are as fine as a typical component, and reach far enough for the widest.
        centre = self.location @ self.weights
        log_widths = np.log(np.hypot(self.scale, self.location - centre[:, None]))
        typical = log_widths @ self.weights
        width, step = np.exp(typical), 0.25
        reach = 7 + min(np.max(log_widths.max(axis=1) - typical), 20)
        nodes = step * np.arange(-round(reach / step), round(reach / step) + 1)
        spread = np.empty(len(y))
        for rows in row_blocks(len(y), len(nodes) * min(len(self.weights), 100)):
            points = centre[rows, None] + 0.5 * width[rows, None] * np.sinh(nodes)
            cdf = self.take(rows).cdf(points)
            spread[rows] = 0.5 * width[rows] * step * ((cdf * (1 - cdf)) @ np.cosh(nodes))
        return np.asarray(distance - spread)
