"""The covariance A⁻¹ of a Gaussian over weights, kept as the inverse of A's Cholesky factor."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from scipy.linalg import blas, lapack

from core.blocks import row_blocks
from core.bulk import in_bulk
from core.linalg.jacobian import Jacobian
from core.parts import Part
from core.values import Array, Arrays, ModelError, Note, Remedy

if TYPE_CHECKING:
    from core.linalg.compiled import Triangle

# The curvature of a weight that neither the rows nor its prior say anything of.
_UNKNOWN = 1e-150
_OVERFLOW = Note(
    "overflow",
    "The curvature of the posterior is singular or overflows. Use a lower degree, or a Gaussian "
    "prior of a less extreme precision.",
    remedies=(Remedy("model", "standardize", True, "to work in standard units"),),
)


def cholesky(matrix: Array) -> tuple[Array, float]:
    """The lower factor, and the share of its diagonal that had to be added to the matrix."""
    for jitter in (0.0, 1e-14, 1e-12, 1e-10, 1e-8, 1e-6, 1e-4):
        raised = matrix + np.diag(jitter * np.diag(matrix)) if jitter else matrix
        factor, failed = lapack.dpotrf(raised, lower=True)
        if not failed and np.isfinite(factor.trace()):
            return factor, jitter
    raise ModelError(_OVERFLOW)


def finite(values: Array) -> Array:
    """The values, if they have not overflowed."""
    if not np.isfinite(values).all():
        raise ModelError(_OVERFLOW)
    return values


def invert_lower(factor: Array) -> Array:
    return np.asarray(lapack.dtrtri(factor, lower=True)[0])


def triangle(lower: Array) -> "Triangle":
    """The matrix as the kernels take it."""
    from core.linalg.compiled import Triangle

    return Triangle(lower)


class Covariance(Part):
    """Each kind keeps the correlations that it can afford."""

    @abstractmethod
    def log_determinant(self) -> float: ...

    @abstractmethod
    def diagonal(self) -> Array: ...

    @abstractmethod
    def colour(self, white: Array) -> Array:
        """Turn (..., weights) standard normal values into values with this covariance."""

    @abstractmethod
    def whiten(self, gradient: Array) -> Array:
        """The transpose of `colour`: a gradient, by the white coordinates."""

    @abstractmethod
    def of_outputs(self, jacobian: Jacobian) -> Array:
        """The (rows, outputs, outputs) covariance JᵀA⁻¹J of the linearised function."""

    @abstractmethod
    def row_values(self, outputs: int) -> int:
        """How many numbers `of_outputs` holds for each row."""

    @abstractmethod
    def to_arrays(self) -> Arrays: ...

    @classmethod
    @abstractmethod
    def from_arrays(cls, arrays: Arrays) -> Self: ...

    @abstractmethod
    def scaled(self, factor: float) -> "Covariance": ...

    def factor(self, size: int) -> Iterator[Array]:
        """Blocks of rows of a matrix F, for `size` weights: the covariance is FᵀF."""
        for block in row_blocks(size, size):
            yield self.colour(np.eye(block.stop - block.start, size, block.start))

    def local_factor(self, size: int) -> Iterator[Array]:
        """A `factor` that need only be right among weights that a change of units mixes."""
        return self.factor(size)


@Covariance.register
@dataclass(frozen=True)
class Dense(Covariance):
    """A⁻¹ = rootᵀ·root, with `root` lower triangular."""

    kind: ClassVar[str] = "dense"

    root: Array

    @classmethod
    def inverting(cls, curvature: Array, precision: Array) -> tuple["Dense", float]:
        """(curvature + diag(precision))⁻¹, and the jitter that it needed."""
        matrix = curvature.copy(order="F")
        matrix.flat[:: len(matrix) + 1] += precision + _UNKNOWN
        factor, jitter = cholesky(matrix)
        return cls(invert_lower(factor)), jitter

    def log_determinant(self) -> float:
        return 2 * float(np.log(np.abs(np.diag(self.root))).sum())

    def diagonal(self) -> Array:
        return np.asarray(np.einsum("ij,ij->j", self.root, self.root))

    def colour(self, white: Array) -> Array:
        return np.asarray(white @ self.root)

    def whiten(self, gradient: Array) -> Array:
        return np.asarray(self.root @ gradient)

    def of_outputs(self, jacobian: Jacobian) -> Array:
        if in_bulk():
            return self._triangle.products(jacobian)
        return self.of_derivatives(jacobian.dense())

    @cached_property
    def _triangle(self) -> "Triangle":
        return triangle(self.root)

    def of_derivatives(self, dense: Array) -> Array:
        """`of_outputs` for (weights, outputs, rows) derivatives, which it overwrites."""
        flat = dense.reshape(len(dense), -1).T
        trmm = blas.strmm if dense.dtype == np.float32 else blas.dtrmm
        white = trmm(1.0, self.root, flat, side=1, lower=1, trans_a=1, overwrite_b=1)
        white = white.T.reshape(dense.shape)
        if dense.shape[1] <= 2:
            return np.asarray(np.einsum("wkr,wlr->rkl", white, white))
        by_row = np.ascontiguousarray(white.transpose(2, 1, 0))
        return np.asarray(by_row @ by_row.mT)

    def row_values(self, outputs: int) -> int:
        return (len(self.root) // 4 + 1 if in_bulk() else len(self.root)) * outputs

    def to_arrays(self) -> Arrays:
        return {"root0": self.root}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(np.asfortranarray(arrays["root0"]))

    def scaled(self, factor: float) -> "Dense":
        return Dense(self.root * np.sqrt(factor))


@Covariance.register
@dataclass(frozen=True)
class ByUnit(Covariance):
    """Correlations only among the weights into one unit: (units, fan-in, fan-in) roots a layer."""

    kind: ClassVar[str] = "by_unit"

    roots: list[Array]

    def log_determinant(self) -> float:
        return 2 * sum(float(np.log(np.einsum("uii->ui", root)).sum()) for root in self.roots)

    def diagonal(self) -> Array:
        return np.concatenate([np.einsum("uij,uij->ju", r, r).ravel() for r in self.roots])

    def _apply(self, values: Array, subscripts: str) -> Array:
        parts, start, lead = [], 0, values.shape[:-1]
        for root in self.roots:
            units, fan_in, _ = root.shape
            layer = values[..., start : start + units * fan_in].reshape(*lead, fan_in, units)
            parts.append(np.einsum(subscripts, root, layer).reshape(*lead, -1))
            start += units * fan_in
        return np.concatenate(parts, axis=-1)

    def colour(self, white: Array) -> Array:
        return self._apply(white, "uij,...iu->...ju")

    def whiten(self, gradient: Array) -> Array:
        return self._apply(gradient, "uij,...ju->...iu")

    def of_outputs(self, jacobian: Jacobian) -> Array:
        outputs, _, rows = jacobian.deltas[0].shape
        total = np.zeros((rows, outputs, outputs))
        for layer, (active, delta) in enumerate(jacobian.blocks()):
            spread = self._spreads(layer, active)
            by_row = np.ascontiguousarray((delta * np.sqrt(spread)).transpose(2, 0, 1))
            total += by_row @ by_row.mT
        return total

    def _spreads(self, layer: int, active: Array) -> Array:
        """The (units, rows) variance of each unit's sum, for a layer's (fan-in, rows) inputs."""
        if in_bulk():
            alone = Jacobian([active], [np.ones((1, 1, active.shape[1]))])
            return np.array([each.products(alone)[:, 0, 0] for each in self._triangles[layer]])
        white = (blas.dtrmm(1.0, root.T, active.T, side=1) for root in self.roots[layer])
        return np.array([np.einsum("rw,rw->r", each, each) for each in white])

    @cached_property
    def _triangles(self) -> list[list["Triangle"]]:
        return [list(map(triangle, roots)) for roots in self.roots]

    def row_values(self, outputs: int) -> int:
        return sum(root.shape[1] + len(root) * outputs for root in self.roots)

    def to_arrays(self) -> Arrays:
        return {f"root{layer}": root for layer, root in enumerate(self.roots)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls([arrays[f"root{layer}"] for layer in range(len(arrays))])

    def scaled(self, factor: float) -> "ByUnit":
        return ByUnit([root * np.sqrt(factor) for root in self.roots])


def load_covariance(kind: str, arrays: Arrays) -> Covariance:
    return Covariance.kinds[kind].from_arrays(arrays)
