"""Derivatives by the weights, kept in the factors that backpropagation gives them in."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from core.values import Array


@dataclass(frozen=True)
class Jacobian:
    """For each block of weights, its (fan-in, rows) `inputs` and (..., units, rows) `deltas`.

    The derivative by the block's weight (i, u) is inputs[i]·deltas[..., u].
    """

    inputs: list[Array]
    deltas: list[Array]

    @classmethod
    def pullback(cls, derivatives: Array) -> Callable[[Array], "Jacobian"]:
        """For a function without layers, from its (size, outputs, rows) derivatives."""
        ones = np.ones((1, derivatives.shape[2]))
        return lambda seeds: cls([ones], [np.einsum("wkr,...kr->...wr", derivatives, seeds)])

    def blocks(self) -> list[tuple[Array, Array]]:
        return list(zip(self.inputs, self.deltas, strict=True))

    def total(self) -> Array:
        """The (size,) sum over rows, for (units, rows) deltas."""
        return np.concatenate([(inputs @ delta.T).ravel() for inputs, delta in self.blocks()])

    def squares(self) -> Array:
        """The (size,) diagonal of JᵀJ, for (seeds, units, rows) deltas."""
        return np.concatenate([(a * a @ (d * d).sum(axis=0).T).ravel() for a, d in self.blocks()])

    def along(self, steps: Array) -> Array:
        """The (count, seeds, rows) changes that (count, size) steps of the weights make."""
        return np.tensordot(steps, self.dense(), 1)

    def dense(self, dtype: type | None = None) -> Array:
        """The (size, seeds, rows) derivatives, for (seeds, units, rows) deltas."""
        dtype = dtype or self.inputs[0].dtype.type
        seeds, _, rows = self.deltas[0].shape
        sizes = [len(inputs) * delta.shape[1] for inputs, delta in self.blocks()]
        result: Array = np.empty((sum(sizes), seeds, rows), dtype)
        start = 0
        for size, (inputs, delta) in zip(sizes, self.blocks(), strict=True):
            out = result[start : start + size].reshape(len(inputs), delta.shape[1], seeds, rows)
            inputs, delta = inputs.astype(dtype, copy=False), delta.astype(dtype, copy=False)
            np.multiply(inputs[:, None, None], delta.swapaxes(0, 1), out=out)
            start += size
        return result
