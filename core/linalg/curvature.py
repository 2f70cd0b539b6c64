"""The data's curvature JᵀJ, in whichever form its pattern of zeros makes cheap."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from scipy.linalg import lapack

from core.linalg.covariance import ByUnit, Covariance, Dense
from core.values import Array


class Curvature(Protocol):
    """`precision` has one value a weight, and is added to the diagonal."""

    def diagonal(self) -> Array: ...

    def scaled(self, factor: float) -> Self: ...

    def solve(self, precision: Array, vector: Array) -> Array | None:
        """None where the sum is not positive definite."""

    def inverse(self, precision: Array) -> tuple[Covariance, float]:
        """The covariance, and the jitter that it needed."""


@dataclass(frozen=True)
class DenseCurvature:
    """Only the lower triangle of `matrix` is read. `solve` works in `dtype`."""

    matrix: Array
    dtype: type = np.float64

    def diagonal(self) -> Array:
        return self.matrix.diagonal()

    def scaled(self, factor: float) -> "DenseCurvature":
        return DenseCurvature(self.matrix * factor, self.dtype)

    def solve(self, precision: Array, vector: Array) -> Array | None:
        matrix: Array = self.matrix.astype(self.dtype, order="F")
        matrix.flat[:: len(matrix) + 1] += precision
        posv = lapack.sposv if self.dtype is np.float32 else lapack.dposv
        _, solution, failed = posv(matrix, vector, lower=True, overwrite_a=True)
        return None if failed else np.asarray(solution, float)

    def inverse(self, precision: Array) -> tuple[Dense, float]:
        return Dense.inverting(self.matrix, precision)


@dataclass(frozen=True)
class CurvatureByOutput:
    """Of one layer whose outputs share no information: a block for the weights of each."""

    blocks: list[DenseCurvature]

    def _each(self, values: Array) -> Array:
        return values.reshape(-1, len(self.blocks)).T

    def diagonal(self) -> Array:
        return np.column_stack([block.diagonal() for block in self.blocks]).ravel()

    def scaled(self, factor: float) -> "CurvatureByOutput":
        return CurvatureByOutput([block.scaled(factor) for block in self.blocks])

    def solve(self, precision: Array, vector: Array) -> Array | None:
        each = map(DenseCurvature.solve, self.blocks, self._each(precision), self._each(vector))
        found = [solution for solution in each if solution is not None]
        return np.column_stack(found).ravel() if len(found) == len(self.blocks) else None

    def inverse(self, precision: Array) -> tuple[ByUnit, float]:
        each = list(map(DenseCurvature.inverse, self.blocks, self._each(precision)))
        return ByUnit([np.array([dense.root for dense, _ in each])]), max(j for _, j in each)
