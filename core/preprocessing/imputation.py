"""A Gaussian over the training inputs: what a missing one is likely to be, and how odd a row is.

The inputs are scaled to unit variance, and their correlation matrix is kept as its leading
eigenvectors over an even floor (probabilistic PCA, Tipping and Bishop 1999), so that its size
grows only linearly with their number. Its inverse is then (I − UUᵀ) / floor.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from statistics import NormalDist
from typing import Any, Self

import numpy as np

from core.values import Array

RANK = 64
# How many equally likely versions stand for a row with missing values.
COMPLETIONS = 16
_BATCH_VALUES = 2**20


@dataclass(frozen=True, eq=False)
class InputGaussian:
    """`mean` and `sd` are (D,); `factor` is U, (D, rank). Rows hold NaN where they are missing."""

    mean: Array
    sd: Array
    factor: Array
    floor: float

    @classmethod
    def fit(cls, x: Array, prior_rows: float) -> Self:
        """Shrink the correlations as if `prior_rows` uncorrelated rows had been seen as well."""
        known = ~np.isnan(x)
        counts = np.maximum(known.sum(axis=0), 1)
        mean = np.where(known, x, 0.0).sum(axis=0) / counts
        z = np.where(known, x - mean, 0.0)
        largest = np.abs(z).max(axis=0, initial=0.0)
        z /= np.where(largest > 0, largest, 1.0)
        spread = np.sqrt((z**2).sum(axis=0) / counts)
        z /= np.where(spread > 0, spread, 1.0)
        pairs = len(x) if known.all() else known.T.astype(np.float64) @ known
        correlation = z.T @ z / (pairs + prior_rows)
        np.fill_diagonal(correlation, 1.0)
        variances, axes = np.linalg.eigh(correlation)
        # Correlations taken over different rows can disagree; a negative variance says how much.
        least = max(prior_rows / (len(x) + prior_rows), -variances.min(initial=0.0))
        variances = np.maximum(variances, least)
        floor = float(variances[:-RANK].mean()) if len(variances) > RANK else float(least)
        shrinkage = np.sqrt(np.maximum(1 - floor / variances[-RANK:], 0.0))
        return cls(
            mean, np.where(largest > 0, largest * spread, 1.0), axes[:, -RANK:] * shrinkage, floor
        )

    @cached_property
    def _scaled_precision(self) -> Array:
        return np.asarray(np.eye(len(self.mean)) - self.factor @ self.factor.T)

    def _scores(self, x: Array) -> Array:
        """Standardised rows, with each missing value at its conditional mean."""
        z: Array = np.clip((x - self.mean) / self.sd, -1e100, 1e100)
        missing = np.isnan(z)
        if not missing.any():
            return z
        z[missing] = 0.0
        counts = missing.sum(axis=1)
        rank = self.factor.shape[1]
        for count in np.unique(counts[counts > 0]).tolist():
            rows = np.flatnonzero(counts == count)
            step = _BATCH_VALUES // (count * rank + z.shape[1]) + 1
            for batch in np.split(rows, range(step, len(rows), step)):
                holes = np.nonzero(missing[batch])[1].reshape(len(batch), count)
                u, pull = self.factor[holes], (z[batch] @ self.factor)[:, :, None]
                # (I − UUᵀ)⁻¹U = U(I − UᵀU)⁻¹ over the missing inputs: solve the smaller system.
                if count <= rank:
                    block = self._scaled_precision[holes[:, :, None], holes[:, None, :]]
                    filled = np.linalg.solve(block, u @ pull)
                else:
                    filled = u @ np.linalg.solve(np.eye(rank) - u.transpose(0, 2, 1) @ u, pull)
                z[batch[:, None], holes] = filled[:, :, 0]
        return z

    def fill(self, x: Array) -> Array:
        """The rows with each missing value at its mean given the others."""
        return np.where(np.isnan(x), self.mean + self.sd * self._scores(x), x)

    def distance(self, x: Array) -> Array:
        """The squared Mahalanobis distance of each row, over the values that it has."""
        z = self._scores(x)
        along = z @ self.factor
        return np.asarray(((z * z).sum(axis=1) - (along * along).sum(axis=1)) / self.floor)

    def reach(self, x: Array) -> float:
        """The `distance` past which a row is unlike those of x, to which this was fitted."""
        distances, inputs = self.distance(x), x.shape[1]
        # What each row's distance would be had it been left out, by Sherman and Morrison.
        held_out = distances / np.maximum(1 - distances / (len(x) + 1), 0.05)
        return float(max(2 * np.quantile(held_out, 0.99), inputs + 5 * np.sqrt(2 * inputs) + 5))

    def spread(self, holes: Array, normals: Array) -> Array:
        """Turn standard normals (K, len(holes)) into deviations from the conditional mean."""
        axes, singular, _ = np.linalg.svd(self.factor[holes], full_matrices=False)
        stretch = 1 / np.sqrt(np.maximum(1 - singular**2, 1e-12)) - 1
        scores = normals + (normals @ axes * stretch) @ axes.T
        return np.asarray(np.sqrt(self.floor) * scores * self.sd[holes])

    def to_json(self) -> dict[str, Any]:
        arrays = {name: getattr(self, name).tolist() for name in ("mean", "sd", "factor")}
        return {**arrays, "floor": self.floor}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        mean, sd, factor = (np.array(fields[name], np.float64) for name in ("mean", "sd", "factor"))
        return cls(mean, sd, factor.reshape(len(mean), min(len(mean), RANK)), fields["floor"])


@cache
def normal_points(width: int) -> Array:
    """Fixed standard normal points (COMPLETIONS, width), each column with mean 0 and variance 1.

    The first column holds evenly spaced quantiles, and the first 15 are uncorrelated.
    """
    quantiles = [NormalDist().inv_cdf((k + 0.5) / COMPLETIONS) for k in range(COMPLETIONS)]
    # Steps of different irrational lengths order the quantiles differently in each column.
    steps = np.sqrt(np.arange(2, width + 2) + 0.5) * np.pi
    orders = np.argsort(np.arange(1, COMPLETIONS + 1)[:, None] ** 2 * steps % 1, axis=0)
    points = np.array(quantiles)[orders]
    points[:, : COMPLETIONS - 1] = np.linalg.qr(points[:, : COMPLETIONS - 1])[0]
    return np.asarray(points / points.std(axis=0))
