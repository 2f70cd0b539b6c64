"""What every distribution of a number shares: its answers and scores, from a few primitives."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from core.data import Observations
from core.distributions.distribution import Distribution
from core.values import Array


class Moments(NamedTuple):
    mean: Array
    sd: Array
    noise_sd: Array
    weight_sd: Array

    @classmethod
    def of(cls, means: Array, noise: Array, spread: Array, weights: Array) -> "Moments":
        """From (rows, components) means, noise variances and variances of those means."""
        mean, noise = means @ weights, noise @ weights
        spread = (spread + (means - mean[:, None]) ** 2) @ weights
        return cls(mean, np.sqrt(noise + spread), np.sqrt(noise), np.sqrt(spread))


class Numbers(Distribution):
    @abstractmethod
    def moments(self) -> Moments: ...

    @abstractmethod
    def cdf(self, points: Array) -> Array:
        """P(y ≤ point), for (rows, n) points."""

    @abstractmethod
    def quantiles(self, levels: Sequence[float]) -> Array:
        """(rows, levels), for levels strictly between 0 and 1."""

    @abstractmethod
    def crps(self, y: Array) -> Array:
        """The continuous ranked probability score of each row: ∫(F(t) − [t ≥ y])² dt."""

    def figures(
        self, levels: Sequence[float], thresholds: Sequence[float] = ()
    ) -> dict[str, Array]:
        points, moments = self.quantiles([0.5, *levels]), self.moments()
        figures = dict(zip(("median", "lower", "upper"), points.T, strict=False))
        if thresholds:
            below = self.cdf(np.tile(np.array(thresholds, float), (len(points), 1)))
            figures["probability_above"] = (1 - below).clip(0, 1)
        return moments._asdict() | figures | {"quantiles": points[:, 3:]}

    def row_scores(self, target: Observations) -> dict[str, Array]:
        """A row that is only a bound has no error and no CRPS."""
        below, above = self.ranks(target)
        return {
            "log_likelihood": self.log_likelihood(target),
            "error": np.where(target.exact, target.y - self.moments().mean, np.nan),
            "crps": np.where(target.exact, self.crps(target.y), np.nan),
            "below": below,
            "above": above,
        }

    def acquisition(self, sign: int, label: int) -> Array:
        mean, _, noise_sd, weight_sd = self.moments()
        return np.asarray(
            sign * mean + 2 * weight_sd if sign else weight_sd / np.maximum(noise_sd, 1e-300)
        )
