"""A mixture of multivariate Student-t distributions, fitted to a cloud of points."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import gammaln

from core.values import Array, Arrays

# Lighter tails propose more points that are accepted, and leave those far out stuck for longer.
DOF = 5.0
# More components follow a bent posterior more closely. Each needs so many points a dimension.
MOST_COMPONENTS, POINTS_A_DIMENSION = 10, 25
EM_STEPS = 4


def _root(points: Array) -> Array:
    """A lower triangular L with LLᵀ the covariance, even where that is singular to rounding."""
    centred = points - points.mean(axis=0)
    floor = np.diag(1e-7 * centred.std(axis=0) + 1e-15 * np.abs(points[0]) + 1e-150)
    return np.asarray(np.linalg.qr(np.vstack([centred / math.sqrt(len(points)), floor]), "r")).T


@dataclass(frozen=True, eq=False)
class Proposal:
    """Component k has `shares[k]`, and is `centres[k]` + `roots[k]`·(a standard Student-t)."""

    shares: Array
    centres: Array
    roots: Array

    @classmethod
    def around(cls, clouds: list[Array], shares: Array) -> Self:
        """One component for each cloud of points."""
        centres = np.array([cloud.mean(axis=0) for cloud in clouds])
        return cls(shares / shares.sum(), centres, np.array([_root(cloud) for cloud in clouds]))

    @classmethod
    def fitted(cls, points: Array, rng: np.random.Generator) -> Self:
        """By a few steps of EM for Gaussians, from centres that lie far apart (k-means++)."""
        (count, size), centre, root = points.shape, points.mean(axis=0), _root(points)
        white = (points - centre) @ np.linalg.inv(root).T
        components = int(np.clip(count // (POINTS_A_DIMENSION * size), 1, MOST_COMPONENTS))
        distances = [np.square(white - white[rng.integers(count)]).sum(axis=1)]
        while len(distances) < components:
            nearest = np.sqrt(np.min(distances, axis=0)).cumsum()
            chosen = nearest.searchsorted(rng.random() * nearest[-1])
            distances.append(np.square(white - white[chosen]).sum(axis=1))
        belongs = np.eye(components)[:, np.argmin(distances, axis=0)]
        products = (white[:, :, None] * white[:, None, :]).reshape(count, -1)
        for _ in range(EM_STEPS):
            sizes = belongs.sum(axis=1)[:, None] + 1e-9
            centres = belongs @ white / sizes
            scatter = (belongs @ products).reshape(-1, size, size)
            scatter -= sizes[..., None] * centres[:, :, None] * centres[:, None, :]
            # A few points' worth of the components' mean covariance keeps each from collapsing.
            pooled = scatter.sum(axis=0) / count + 1e-9 * np.eye(size)
            roots = np.linalg.cholesky((scatter + pooled) / (sizes[..., None] + 1))
            own = cls((sizes[:, 0] + 1) / (count + components), centres, roots)
            logs = own._log_heights[:, None] - own._squares(white) / 2
            belongs = np.exp(logs - logs.max(axis=0))
            belongs /= belongs.sum(axis=0)
        return cls(own.shares, centre + centres @ root.T, root @ roots)

    def joined(self, other: "Proposal", share: float) -> "Proposal":
        """With the `other` taking this share."""
        shares = np.append((1 - share) * self.shares, share * other.shares)
        centres, roots = zip((self.centres, self.roots), (other.centres, other.roots), strict=True)
        return Proposal(shares, np.concatenate(centres), np.concatenate(roots))

    @cached_property
    def _inverses(self) -> Array:
        return np.linalg.inv(self.roots)

    @cached_property
    def _log_heights(self) -> Array:
        diagonals = np.abs(np.einsum("kii->ki", self.roots))
        return np.asarray(np.log(self.shares) - np.log(diagonals).sum(axis=1))

    def _squares(self, points: Array) -> Array:
        white = self._inverses @ (np.ascontiguousarray(points.T) - self.centres[:, :, None])
        return np.asarray(np.einsum("kdp,kdp->kp", white, white))

    def log_density(self, points: Array) -> Array:
        size = points.shape[1]
        constant = gammaln((DOF + size) / 2) - gammaln(DOF / 2) - size / 2 * math.log(DOF * math.pi)
        logs = self._log_heights[:, None] - (DOF + size) / 2 * np.log1p(self._squares(points) / DOF)
        top = logs.max(axis=0)
        return np.asarray(constant + top + np.log(np.exp(logs - top).sum(axis=0)))

    def choose(self, count: int, rng: np.random.Generator) -> Array:
        return np.asarray(self.shares.cumsum()[:-1].searchsorted(rng.random(count)))

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        chosen, white = self.choose(count, rng), rng.standard_normal((count, self.roots.shape[1]))
        white *= np.sqrt(DOF / rng.chisquare(DOF, (count, 1)))
        return np.asarray(self.centres[chosen] + np.einsum("pij,pj->pi", self.roots[chosen], white))

    def to_arrays(self) -> Arrays:
        return {"shares": self.shares, "centres": self.centres, "roots": self.roots}
