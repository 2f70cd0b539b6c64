"""The energy S(w) = ½Σαw² − ln p(y | w), its gradient and its curvature, in plain NumPy."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas

from core.blocks import row_blocks
from core.covariance import ByUnit, cholesky, invert_lower
from core.model import Model
from core.values import Array


@dataclass(frozen=True, eq=False)
class Energy:
    """`precision` has one α a weight; `slack` one value a row (see `likelihoods.Regression`)."""

    model: Model
    x: Array
    y: Array
    precision: Array
    slack: Array | None = None

    def _passes(
        self, weights: Array, width: int = 0
    ) -> Iterator[tuple[list[Array], tuple[Array, Array, Array | float]]]:
        """For each block of rows, the layers' inputs and the likelihood's arguments."""
        network = self.model.network
        width = max(width, 4 * sum(fan_in + units for fan_in, units in network.shapes))
        for rows in row_blocks(len(self.y), width):
            inputs, outputs = network.forward(weights, network.design(self.x[rows]))
            yield inputs, (outputs, self.y[rows], 0.0 if self.slack is None else self.slack[rows])

    def _prior_cost(self, weights: Array) -> float:
        return 0.5 * float(self.precision @ (weights * weights))

    def value(self, weights: Array) -> float:
        cost = sum(self.model.likelihood.cost(*block).sum() for _, block in self._passes(weights))
        return self._prior_cost(weights) + float(cost)

    def gradient(self, weights: Array) -> tuple[float, Array]:
        """S(w) and ∇S(w)."""
        network, likelihood = self.model.network, self.model.likelihood
        value, gradient = self._prior_cost(weights), self.precision * weights
        for inputs, block in self._passes(weights):
            value += float(likelihood.cost(*block).sum())
            deltas = network.backward(weights, inputs, likelihood.slope(*block))
            gradient += network.gradient(inputs, deltas)
        return value, gradient

    def gauss_newton(self, weights: Array, dtype: type = np.float64) -> Array:
        """The data's Gauss-Newton curvature, JᵀJ. Only the lower triangle is filled."""
        network = self.model.network
        syrk = blas.ssyrk if dtype is np.float32 else blas.dsyrk
        total: Array = np.zeros((network.size, network.size), dtype, order="F")
        width = min(network.size, 2048) * network.outputs
        for inputs, block in self._passes(weights, width):
            deltas = network.backward(weights, inputs, self.model.likelihood.root(*block))
            jacobian = network.jacobian(
                [active.astype(dtype, copy=False) for active in inputs],
                [delta.astype(dtype, copy=False) for delta in deltas],
            )
            flat = jacobian.reshape(network.size, -1).T
            total = syrk(1.0, flat, beta=1.0, c=total, trans=1, lower=1, overwrite_c=1)
        return total.astype(float, copy=False)

    def _layer_passes(self, weights: Array) -> Iterator[list[tuple[Array, Array]]]:
        """For each block and layer, its input and the (seeds, units, rows) root information."""
        network = self.model.network
        width = network.outputs * sum(units for _, units in network.shapes)
        for inputs, block in self._passes(weights, width):
            deltas = network.backward(weights, inputs, self.model.likelihood.root(*block))
            yield list(zip(inputs, deltas, strict=True))

    def gauss_newton_diagonal(
        self, weights: Array, bases: Sequence[tuple[Array, Array]] | None = None
    ) -> Array:
        """With `bases`, along the entries of Z, where each layer's weights are left·Z·rightᵀ."""
        total = np.zeros(self.model.network.size)
        for layers in self._layer_passes(weights):
            if bases is not None:
                pairs = zip(layers, bases, strict=True)
                layers = [(left.T @ a, right.T @ d) for (a, d), (left, right) in pairs]
            total += np.concatenate([(a * a @ (d * d).sum(axis=0).T).ravel() for a, d in layers])
        return total

    def layer_moments(self, weights: Array) -> list[tuple[Array, Array]]:
        """The two factors, each up to a scale, of each layer's Kronecker-factored curvature."""
        totals = [(np.zeros((a, a)), np.zeros((b, b))) for a, b in self.model.network.shapes]
        for layers in self._layer_passes(weights):
            for (inputs, errors), (active, delta) in zip(totals, layers, strict=True):
                inputs += (active * np.einsum("sur,sur->r", delta, delta)) @ active.T
                errors += (delta @ delta.mT).sum(axis=0)
        return totals

    def unit_covariance(self, weights: Array) -> tuple[ByUnit, float]:
        """A⁻¹ with only the Gauss-Newton blocks of single units kept, and the jitter needed."""
        network = self.model.network
        totals = [np.array([np.diag(a) for a in p.T]) for p in network.layers(self.precision)]
        for layers in self._layer_passes(weights):
            for total, (active, delta) in zip(totals, layers, strict=True):
                for unit, root in enumerate(np.linalg.norm(delta, axis=0)):
                    scaled = active * root
                    total[unit] += scaled @ scaled.T
        factors = [[cholesky(matrix) for matrix in total] for total in totals]
        roots = [np.array([invert_lower(factor) for factor, _ in layer]) for layer in factors]
        return ByUnit(roots), max(jitter for layer in factors for _, jitter in layer)

    def hessian(self, weights: Array) -> Array:
        """The data's exact Hessian, a column at a time."""
        network, likelihood = self.model.network, self.model.likelihood
        total = np.zeros((network.size, network.size))
        directions = np.eye(network.size)
        for inputs, block in self._passes(weights):
            slope, bend = likelihood.slope(*block), likelihood.bend(*block)
            for some in row_blocks(network.size, 1, 16):
                total[some] += [
                    network.hessian_product(weights, inputs, slope, bend, direction)
                    for direction in directions[some]
                ]
        return (total + total.T) / 2
