"""Curvature and covariance of shared weights and of effects that each belong to one level.

No row has two levels, so the curvature is an arrow: [[A, Bᵀ], [B, D]] with D block diagonal.
Eliminating the effects leaves the Schur complement A − BᵀD⁻¹B, so time and memory are linear in the
levels and no correlation is lost. There are p shared weights, and then q effects for each level.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import ClassVar, Self, cast

import numpy as np
from scipy.sparse import csr_array

from core.linalg.covariance import Covariance, Dense, finite
from core.linalg.jacobian import Jacobian
from core.values import Array, Arrays, ModelError

# The share of its diagonal that is added to a level's block, which rounding can leave singular.
BLOCK_JITTER = 1e-13


@dataclass(frozen=True)
class ArrowJacobian(Jacobian):
    """The blocks are the shared weights'. `effects` is (..., q, rows): the derivatives by the
    effects of each row's own `level`, of which there are `levels`."""

    effects: Array
    level: Array
    levels: int

    @property
    def shared(self) -> Jacobian:
        return Jacobian(self.inputs, self.deltas)

    def _by_level(self, values: Array) -> Array:
        return np.array([np.bincount(self.level, row, self.levels) for row in values]).T.ravel()

    def sparse(self) -> csr_array:
        """The (seeds·rows, levels·q) derivatives by the effects."""
        seeds, q, rows = self.effects.shape
        columns = np.tile((self.level[:, None] * q + np.arange(q)).ravel(), seeds)
        starts = q * np.arange(seeds * rows + 1)
        return csr_array(
            (self.effects.mT.ravel(), columns, starts), (seeds * rows, self.levels * q)
        )

    def total(self) -> Array:
        return np.concatenate([self.shared.total(), self._by_level(self.effects)])

    def squares(self) -> Array:
        own = self._by_level(np.square(self.effects).sum(axis=0))
        return np.concatenate([self.shared.squares(), own])

    def dense(self, dtype: type | None = None) -> Array:
        shared = self.shared.dense(dtype)
        own = self.sparse().T.toarray().reshape(-1, *shared.shape[1:])
        return np.concatenate([shared, own], dtype=dtype)

    def along(self, steps: Array) -> Array:
        size = steps.shape[1] - self.levels * self.effects.shape[1]
        shared = self.shared.along(steps[:, :size])
        return np.asarray(shared + (steps[:, size:] @ self.sparse().T).reshape(shared.shape))


@Covariance.register
@dataclass(frozen=True)
class Arrow(Covariance):
    """The `shared` weights w have their marginal covariance. Given w, a level's effects have the
    mean −`coupling`·w, from (levels, q, p), and the covariance rootᵀ·root, from (levels, q, q)."""

    kind: ClassVar[str] = "arrow"

    shared: Dense
    coupling: Array
    roots: Array

    @property
    def _flat_coupling(self) -> Array:
        levels, q, p = self.coupling.shape
        return self.coupling.reshape(levels * q, p)

    def log_determinant(self) -> float:
        own = 2 * float(np.log(np.einsum("gii->gi", self.roots)).sum())
        return self.shared.log_determinant() + own

    def of_levels(self) -> tuple[Array, Array]:
        """Each level's (levels, q, q) covariance given the shared weights, and what they add."""
        through = (self._flat_coupling @ self.shared.root.T).reshape(self.coupling.shape)
        return self.roots.mT @ self.roots, through @ through.mT

    def diagonal(self) -> Array:
        own = np.einsum("gii->gi", np.add(*self.of_levels()))
        return np.concatenate([self.shared.diagonal(), own.ravel()])

    def colour(self, white: Array) -> Array:
        (levels, q, p), lead = self.coupling.shape, white.shape[:-1]
        shared = self.shared.colour(white[..., :p])
        own = white[..., p:].reshape(-1, levels, q).swapaxes(0, 1) @ self.roots
        own = own.swapaxes(0, 1).reshape(*lead, levels * q) - shared @ self._flat_coupling.T
        return np.concatenate([shared, own], axis=-1)

    def whiten(self, gradient: Array) -> Array:
        levels, q, p = self.coupling.shape
        shared = self.shared.whiten(gradient[:p] - gradient[p:] @ self._flat_coupling)
        own = np.einsum("gij,gj->gi", self.roots, gradient[p:].reshape(levels, q))
        return np.concatenate([shared, own.ravel()])

    def local_factor(self, size: int) -> Iterator[Array]:
        """The levels share q rows, which is wrong only between two levels."""
        levels, q, p = self.coupling.shape
        for row in range(p):
            yield self.colour(np.eye(1, size, row))
        yield self.colour(np.hstack([np.zeros((q, p)), np.tile(np.eye(q), levels)]))

    def of_outputs(self, jacobian: Jacobian) -> Array:
        jacobian = cast(ArrowJacobian, jacobian)
        dense = jacobian.shared.dense()
        dense -= (jacobian.sparse() @ self._flat_coupling).T.reshape(dense.shape)
        own = self.roots[jacobian.level] @ jacobian.effects.T
        return np.asarray(self.shared.of_derivatives(dense) + own.mT @ own)

    def row_values(self, outputs: int) -> int:
        _, q, p = self.coupling.shape
        return int((2 * p + q) * outputs + q * q)

    def to_arrays(self) -> Arrays:
        return self.shared.to_arrays() | {"coupling": self.coupling, "roots": self.roots}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(Dense.from_arrays(arrays), arrays["coupling"], arrays["roots"])

    def scaled(self, factor: float) -> "Arrow":
        return Arrow(self.shared.scaled(factor), self.coupling, self.roots * np.sqrt(factor))


@dataclass(frozen=True)
class ArrowCurvature:
    """A is `shared` (p, p), B is `cross` (levels, q, p), and D is `own` (levels, q, q)."""

    shared: Array
    cross: Array
    own: Array

    @classmethod
    def summing(cls, roots: Iterable[Jacobian], levels: int, q: int, p: int) -> Self:
        """ΣJᵀJ over blocks of rows. A block touches only the levels that it has."""
        shared, cross, own = np.zeros((p, p)), np.zeros((levels, q, p)), np.zeros((levels, q, q))
        for root in cast(Iterable[ArrowJacobian], roots):
            present, level = np.unique(root.level, return_inverse=True)
            effects = ArrowJacobian([], [], root.effects, level, len(present)).sparse().T
            dense = root.shared.dense().reshape(p, effects.shape[1])
            shared += dense @ dense.T
            cross[present] += (effects @ dense.T).reshape(len(present), q, p)
            own[present] += (effects @ root.effects.mT.reshape(-1, q)).reshape(-1, q, q)
        return cls(shared, cross, own)

    def flat(self) -> Array:
        return np.concatenate([self.shared.ravel(), self.cross.ravel(), self.own.ravel()])

    @classmethod
    def from_flat(cls, flat: Array, levels: int, q: int, p: int) -> Self:
        shared, cross, own = np.split(flat, [p * p, p * p + levels * q * p])
        return cls(shared.reshape(p, p), cross.reshape(levels, q, p), own.reshape(levels, q, q))

    def diagonal(self) -> Array:
        return np.concatenate([self.shared.diagonal(), np.einsum("gii->gi", self.own).ravel()])

    def scaled(self, factor: float) -> "ArrowCurvature":
        return ArrowCurvature(self.shared * factor, self.cross * factor, self.own * factor)

    def solve(self, precision: Array, vector: Array) -> Array | None:
        try:
            covariance, _ = self.inverse(precision)
        except ModelError:
            return None
        return covariance.colour(covariance.whiten(vector))

    def inverse(self, precision: Array) -> tuple[Arrow, float]:
        (levels, q, p), eye = self.cross.shape, np.eye(self.own.shape[1])
        own = self.own * (1 + BLOCK_JITTER * eye) + precision[p:].reshape(levels, q, 1) * eye
        roots = np.linalg.inv(np.linalg.cholesky(finite(own)))
        half = roots @ self.cross
        flat = half.reshape(levels * q, p)
        shared, jitter = Dense.inverting(self.shared - flat.T @ flat, precision[:p])
        return Arrow(shared, roots.mT @ half, roots), jitter
