"""Predictive distributions: mixtures over hypotheses, for a block of rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import entr, ndtr, ndtri, stdtr, stdtrit

from core.likelihoods import student_log_density
from core.values import Array

# From this many components on, distribution functions come from the compiled tables.
MANY_COMPONENTS = 100


def student_cdf(z: Array, dof: Array) -> Array:
    return np.asarray(stdtr(dof, z) if np.isfinite(dof).any() else ndtr(z))


class Moments(NamedTuple):
    mean: Array
    sd: Array
    noise_sd: Array
    weight_sd: Array


@dataclass(frozen=True)
class Mixture:
    """For each row, Σ_k weights_k · StudentT(dof_k; location_k, scale_k).

    `weights` and `dof` are (components,), and infinite `dof` is Gaussian. The rest are
    (rows, components). A component's two variances are reported, and `scale` shapes its density.
    """

    weights: Array
    dof: Array
    location: Array
    scale: Array
    noise_variance: Array
    weight_variance: Array

    @classmethod
    def union(cls, parts: Sequence[Self], weights: Sequence[float] | Array) -> Self:
        if len(parts) == 1:
            return parts[0]
        return cls(
            np.concatenate([part.weights * w for part, w in zip(parts, weights, strict=True)]),
            np.concatenate([part.dof for part in parts]),
            *map(np.hstack, zip(*(part._by_row() for part in parts), strict=True)),
        )

    def _by_row(self) -> tuple[Array, Array, Array, Array]:
        return self.location, self.scale, self.noise_variance, self.weight_variance

    def take(self, rows: slice | Array) -> "Mixture":
        return Mixture(self.weights, self.dof, *(values[rows] for values in self._by_row()))

    def fold(self, count: int) -> "Mixture":
        """Mix each run of `count` rows, equally, into one row."""
        folded = (values.reshape(-1, count * len(self.weights)) for values in self._by_row())
        return Mixture(np.tile(self.weights / count, count), np.tile(self.dof, count), *folded)

    def rescaled(self, centre: float, scale: float) -> Self:
        """The distribution of centre + scale·y."""
        return replace(
            self,
            location=centre + scale * self.location,
            scale=scale * self.scale,
            noise_variance=scale**2 * self.noise_variance,
            weight_variance=scale**2 * self.weight_variance,
        )

    def moments(self) -> Moments:
        mean = self.location @ self.weights
        noise = self.noise_variance @ self.weights
        weight = (self.weight_variance + (self.location - mean[:, None]) ** 2) @ self.weights
        return Moments(mean, np.sqrt(noise + weight), np.sqrt(noise), np.sqrt(weight))

    def component_log_densities(self, y: Array) -> Array:
        squared = ((y[:, None] - self.location) / self.scale) ** 2
        return np.asarray(student_log_density(squared, self.dof) - np.log(self.scale))

    def log_density(self, y: Array) -> Array:
        """ln p(y) for each row; NaN where y is."""
        terms = self.component_log_densities(y)
        top = terms.max(axis=1)
        return np.asarray(top + np.log(np.exp(terms - top[:, None]) @ self.weights))

    def cdf(self, points: Array) -> Array:
        """P(y ≤ point), for (rows, n) points."""
        if len(self.weights) >= MANY_COMPONENTS:
            from core.kernels import mixtures

            return mixtures.cdf(self.weights, self.dof, self.location, self.scale, points)
        z = (points[:, :, None] - self.location[:, None]) / self.scale[:, None]
        return np.asarray(student_cdf(z, self.dof) @ self.weights)

    def quantiles(self, levels: Sequence[float]) -> Array:
        """(rows, levels), for levels strictly between 0 and 1."""
        wanted = np.asarray(levels, dtype=float)
        if len(self.weights) >= MANY_COMPONENTS:
            from core.kernels import mixtures

            return mixtures.quantiles(self.weights, self.dof, self.location, self.scale, wanted)
        # Upper quantiles are lower ones of the mirror image, where small tails keep their digits.
        sign = np.where(wanted > 0.5, -1.0, 1.0)
        return np.asarray(sign * self._lower_quantiles(np.minimum(wanted, 1 - wanted), sign))

    def _lower_quantiles(self, tails: Array, sign: Array) -> Array:
        """Newton's method on the probit of the distribution function, inside a bracket."""
        location, scale = sign[:, None] * self.location[:, None], self.scale[:, None]
        each = location + scale * stdtrit(self.dof, tails[:, None])
        low, high, point = each.min(axis=2), each.max(axis=2), each @ self.weights
        if len(self.weights) == 1:
            return np.asarray(point)
        goal, tolerance = ndtri(tails), 1e-6 * scale.min(axis=2)
        with np.errstate(all="ignore"):
            for _ in range(100):
                z = (point[:, :, None] - location) / scale
                probit = ndtri(student_cdf(z, self.dof) @ self.weights)
                density = (np.exp(student_log_density(z * z, self.dof)) / scale) @ self.weights
                below = probit < goal
                low, high = np.where(below, point, low), np.where(below, high, point)
                ratio = np.exp(-0.5 * probit**2) / (np.sqrt(2 * np.pi) * density)
                moved = point + (goal - probit) * ratio
                moved = np.where((low <= moved) & (moved <= high), moved, (low + high) / 2)
                point, change = moved, np.abs(moved - point)
                if not (change > tolerance).any():
                    break
        return np.asarray(point)


@dataclass(frozen=True)
class ClassMixture:
    """(rows, classes) mean probabilities, and each row's mean entropy under one hypothesis."""

    probabilities: Array
    entropy: Array

    @classmethod
    def of(cls, probabilities: Array, weights: Array) -> Self:
        """From (components, classes, rows) probabilities and the components' weights."""
        mean = np.tensordot(weights, probabilities, axes=1).T
        return cls(mean, weights @ entr(probabilities).sum(axis=1))

    @classmethod
    def union(cls, parts: Sequence[Self], weights: Sequence[float] | Array) -> Self:
        return cls(
            np.tensordot(weights, [part.probabilities for part in parts], axes=1),
            np.tensordot(weights, [part.entropy for part in parts], axes=1),
        )

    def fold(self, count: int) -> "ClassMixture":
        """Mix each run of `count` rows, equally, into one row."""
        classes = self.probabilities.shape[1]
        return ClassMixture(
            self.probabilities.reshape(-1, count, classes).mean(axis=1),
            self.entropy.reshape(-1, count).mean(axis=1),
        )

    def disagreement(self) -> Array:
        """The mutual information between label and hypothesis, in nats."""
        return np.asarray(np.maximum(entr(self.probabilities).sum(axis=1) - self.entropy, 0))

    def log_density(self, y: Array) -> Array:
        """ln p(class y) for each row; NaN where y is negative, −inf where it is ruled out."""
        with np.errstate(divide="ignore"):
            found = np.log(self.probabilities[np.arange(len(y)), y])
        return np.where(y >= 0, found, np.nan)


Predictive = Mixture | ClassMixture


def union(parts: Sequence[Predictive], weights: Sequence[float] | Array) -> Predictive:
    """The weighted union of predictions of one kind, for the same rows."""
    numbers = [part for part in parts if isinstance(part, Mixture)]
    classes = [part for part in parts if isinstance(part, ClassMixture)]
    return Mixture.union(numbers, weights) if numbers else ClassMixture.union(classes, weights)
