"""The data's curvature JᵀJ, in whichever form its pattern of zeros makes cheap."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from scipy.linalg import lapack

from core.linalg.covariance import Covariance, Dense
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
    """Only the lower triangle of `matrix` is read."""

    matrix: Array

    def diagonal(self) -> Array:
        return self.matrix.diagonal()

    def scaled(self, factor: float) -> "DenseCurvature":
        return DenseCurvature(self.matrix * factor)

    def solve(self, precision: Array, vector: Array) -> Array | None:
        matrix = self.matrix.copy(order="F")
        matrix[np.diag_indices(len(vector))] += precision
        _, solution, failed = lapack.dposv(matrix, vector, lower=True, overwrite_a=True)
        return None if failed else np.asarray(solution)

    def inverse(self, precision: Array) -> tuple[Dense, float]:
        return Dense.inverting(self.matrix, precision)
