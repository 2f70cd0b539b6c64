"""A Gaussian process's features as functions of x, and how they are kept between passes."""

from collections.abc import Callable
from copy import copy
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
from scipy.linalg import blas

from core.blocks import BLOCK_VALUES, row_blocks
from core.bulk import in_bulk
from core.functions import matern
from core.linalg.covariance import cholesky, invert_lower, triangle
from core.values import Array

# On the diagonal of k(Z, Z), so that points which coincide can be factorised.
JITTER = 1e-11
# A search keeps so many numbers of the design from one pass to the next. More would cost memory.
KEPT_VALUES = 1 << 24


class Basis:
    """The constant, the linear terms and φ(x) = L⁻¹k(Z, x). Each part has unit variance.

    The columns `inputs` of x, less `centres`, are multiplied by `slopes` for the linear terms, and
    by `stretch` to lie among the (rank, inputs) inducing `points` Z.
    """

    def __init__(
        self, inputs: Array, centres: Array, stretch: Array, slopes: Array, points: Array
    ) -> None:
        self.inputs, self.centres, self.stretch = inputs, centres, stretch
        self.slopes, self.points = slopes, points
        self.first = 1 + len(inputs)
        self._kept: dict[bytes, Array] | None = None

    def keeping(self) -> Self:
        """For a search, which passes over the same blocks of rows many times.

        Once full it drops nothing: blocks come round in turn, so each would go before its use.
        """
        if self._kept is not None:
            return self
        basis = copy(self)
        basis._kept = {}
        return basis

    def design(self, x: Array) -> Array:
        """(first + rank, rows). It may be shared with other callers."""
        if len(x) * max(self.first + len(self.points), x.shape[1]) > BLOCK_VALUES:
            return self._computed(x)
        rows = np.asarray(x, float).tobytes()
        if self._kept is None or not rows:
            return _recent(self, rows, x.shape, in_bulk())
        if (design := self._kept.get(rows)) is None:
            design = self._computed(x)
            design.flags.writeable = False
            if design.size + sum(each.size for each in self._kept.values()) <= KEPT_VALUES:
                self._kept[rows] = design
        return design

    @cached_property
    def whitener(self) -> Array:
        """L⁻¹."""
        matrix = matern.kernel(self.points, self.points) + JITTER * np.eye(len(self.points))
        return invert_lower(cholesky(matrix)[0])

    @cached_property
    def _times_whitener(self) -> Callable[[Array], Array]:
        return triangle(self.whitener).times

    def _whitened(self, near: Array) -> Array:
        if in_bulk():
            return self._times_whitener(near)
        return np.asarray(blas.dtrmm(1.0, self.whitener, near.T, side=1, lower=1, trans_a=1).T)

    def _computed(self, x: Array) -> Array:
        design = np.ones((self.first + len(self.points), len(x)))
        for rows in row_blocks(len(x), 4 * len(design)):
            centred = x[rows, self.inputs] - self.centres
            design[1 : self.first, rows] = (centred * self.slopes).T
            if len(self.points):
                near = matern.kernel(self.points, centred * self.stretch)
                design[self.first :, rows] = self._whitened(near)
        return design


@lru_cache(maxsize=32)
def _recent(basis: Basis, x: bytes, shape: tuple[int, int], _bulk: bool) -> Array:
    """Chains and predictions ask for the same rows again. Kernels round differently, so whether
    they were used is part of the key."""
    design = basis._computed(np.frombuffer(x).reshape(shape))
    design.flags.writeable = False
    return design
