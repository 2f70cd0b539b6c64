"""The energy S(w) = ½Σαw² − ln p(y | w), its gradient and its curvature, in plain NumPy."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas

from core.blocks import BLOCK_VALUES, row_blocks
from core.data import Observations
from core.functions.function import Bound
from core.linalg.arrow import ArrowCurvature
from core.linalg.covariance import ByUnit, Covariance, cholesky, invert_lower
from core.linalg.curvature import Curvature, CurvatureByOutput, DenseCurvature
from core.linalg.jacobian import Jacobian
from core.model import Model
from core.stages import pulse
from core.values import Array

# A linear function's mean and log variance share no information. Past so many weights each gets a
# curvature of its own, at a quarter of the cost.
SEPARATE_WEIGHTS = 100
# A table's design is kept from one pass to the next, if it has at most so many numbers.
KEPT_VALUES = 1 << 23


@dataclass(frozen=True, eq=False)
class Energy:
    """`precision` has one α a weight. The function is evaluated in `dtype`."""

    model: Model
    x: Array
    observed: Observations
    precision: Array
    dtype: type = np.float64

    def _blocks(self, width: int = 0) -> Iterator[tuple[Array, Observations]]:
        width = max(width, 4 * sum(map(sum, self.model.function.shared.shapes)))
        for rows in row_blocks(len(self.x), width):
            yield self.x[rows], self.observed.take(rows)

    def _binding(self, width: int) -> Iterator[tuple[Bound, Observations]]:
        function = self.model.function
        return ((function.bound(x, self.dtype), observed) for x, observed in self._blocks(width))

    @cached_property
    def _kept(self) -> list[tuple[Bound, Observations]]:
        return list(self._binding(0))

    def _bound(self, width: int = 0) -> Iterable[tuple[Bound, Observations]]:
        """The function at each block of rows, which may hold `width` numbers a row."""
        rows, inputs = len(self.x), self.model.function.shapes[0][0]
        pulse()
        keep = rows * width <= BLOCK_VALUES and rows * inputs <= KEPT_VALUES
        return self._kept if keep else self._binding(width)

    def _fisher_roots(self, weights: Array, width: int = 0, seeds: int = 0) -> Iterator[Jacobian]:
        """For each block of rows, a J such that JᵀJ is their information on the weights.

        With `seeds`, each row's factors are summed with random signs into that many, and JᵀJ is
        right on average (Hutchinson 1989).
        """
        function = self.model.function
        width = width or function.outputs * (function.hidden_units + function.outputs)
        for linearise, observed in self._bound(width):
            outputs, pullback = linearise(weights)
            root = self.model.likelihood.fisher_root(outputs, observed)
            if 0 < seeds < len(root):
                signs = np.random.default_rng(0).choice([-1, 1], (len(root), 1, len(observed)))
                root = np.array([(root * signs)[k::seeds].sum(axis=0) for k in range(seeds)])
            yield pullback(root)

    def _prior_cost(self, weights: Array) -> float:
        return 0.5 * float(self.precision @ (weights * weights))

    def value(self, weights: Array) -> float:
        function, likelihood = self.model.function, self.model.likelihood
        costs = (likelihood.cost(function.values(weights, x), o).sum() for x, o in self._blocks())
        return self._prior_cost(weights) + float(sum(costs))

    def gradient(self, weights: Array) -> tuple[float, Array]:
        """S(w) and ∇S(w)."""
        gradient = self.precision * weights
        value = 0.5 * float(gradient @ weights)
        for linearise, observed in self._bound():
            outputs, pullback = linearise(weights)
            costs, by_output = self.model.likelihood.cost_and_gradient(outputs, observed)
            value += float(costs.sum())
            gradient += pullback(by_output).total()
        return value, gradient

    def output_variance(self, weights: Array, covariance: Covariance | None) -> tuple[Array, Array]:
        """The (outputs, rows) outputs, and output 0's variance; zero without a `covariance`."""
        outputs, variances = [], []
        for linearise, observed in self._bound(covariance.row_values(1) if covariance else 0):
            mean, pullback = linearise(weights)
            seed = np.zeros((1, *mean.shape))
            seed[0, 0] = 1
            outputs.append(mean)
            variances.append(
                covariance.of_outputs(pullback(seed))[:, 0, 0] if covariance else 0 * observed.y
            )
        return np.hstack(outputs), np.hstack(variances, dtype=float)

    def gauss_newton(self, weights: Array, seeds: int = 0) -> Array:
        """The data's Gauss-Newton curvature, JᵀJ. Only the lower triangle is filled."""
        size, syrk = len(weights), blas.ssyrk if self.dtype is np.float32 else blas.dsyrk
        total: Array = np.zeros((size, size), self.dtype, order="F")
        width = min(size, 2048) * (seeds or self.model.function.outputs)
        for root in self._fisher_roots(weights, width, seeds):
            flat = root.dense(self.dtype).reshape(size, -1).T
            total = syrk(1.0, flat, beta=1.0, c=total, trans=1, lower=1, overwrite_c=1)
        return total.astype(float, copy=False)

    def curvature(self, weights: Array, seeds: int = 0) -> Curvature:
        """JᵀJ, in the form that its zeros make cheapest."""
        function, means = self.model.function, self.model.likelihood.mean_outputs
        if function.effects:
            return self.arrow(weights)
        if function.linear and function.outputs > means and function.size > SEPARATE_WEIGHTS:
            return self._by_output(weights)
        return DenseCurvature(self.gauss_newton(weights, seeds), self.dtype)

    def _by_output(self, weights: Array) -> CurvatureByOutput:
        ((size, outputs),), dtype = self.model.function.shapes, self.dtype
        syrk = blas.ssyrk if dtype is np.float32 else blas.dsyrk
        totals: list[Array] = [np.zeros((size, size), dtype, order="F") for _ in range(outputs)]
        for root in self._fisher_roots(weights, min(size, 2048)):
            ((inputs, deltas),) = root.blocks()
            for k, sizes in enumerate(np.linalg.norm(deltas, axis=0)):
                flat = np.multiply(inputs, sizes, dtype=dtype).T
                totals[k] = syrk(1.0, flat, beta=1.0, c=totals[k], trans=1, lower=1, overwrite_c=1)
        return CurvatureByOutput(
            [DenseCurvature(t.astype(float, copy=False), dtype) for t in totals]
        )

    def arrow(self, weights: Array) -> ArrowCurvature:
        function = self.model.function
        assert function.effects
        roots = self._fisher_roots(weights, min(function.row_weights, 512) * function.outputs)
        return ArrowCurvature.summing(roots, *function.effects, function.shared.size)

    def gauss_newton_diagonal(
        self, weights: Array, bases: Sequence[tuple[Array, Array]] | None = None
    ) -> Array:
        """With `bases`, along the entries of Z, where each layer's weights are left·Z·rightᵀ."""
        total = np.zeros(self.model.function.size)
        for root in self._fisher_roots(weights):
            if bases is not None:
                inputs = [left.T @ a for a, (left, _) in zip(root.inputs, bases, strict=True)]
                deltas = [right.T @ d for d, (_, right) in zip(root.deltas, bases, strict=True)]
                root = Jacobian(inputs, deltas)
            total += root.squares()
        return total

    def layer_moments(self, weights: Array) -> list[tuple[Array, Array]]:
        """The two factors, each up to a scale, of each layer's Kronecker-factored curvature."""
        totals = [(np.zeros((a, a)), np.zeros((b, b))) for a, b in self.model.function.shapes]
        for layers in map(Jacobian.blocks, self._fisher_roots(weights)):
            for (inputs, errors), (active, delta) in zip(totals, layers, strict=True):
                inputs += (active * np.einsum("sur,sur->r", delta, delta)) @ active.T
                errors += (delta @ delta.mT).sum(axis=0)
        return totals

    def unit_covariance(self, weights: Array) -> tuple[ByUnit, float]:
        """A⁻¹ with only the Gauss-Newton blocks of single units kept, and the jitter needed."""
        totals = [
            np.array([np.diag(a) for a in p.T]) for p in self.model.function.layers(self.precision)
        ]
        for layers in map(Jacobian.blocks, self._fisher_roots(weights)):
            for total, (active, delta) in zip(totals, layers, strict=True):
                for unit, root in enumerate(np.linalg.norm(delta, axis=0)):
                    scaled = active * root
                    total[unit] += scaled @ scaled.T
        factors = [[cholesky(matrix) for matrix in total] for total in totals]
        roots = [np.array([invert_lower(factor) for factor, _ in layer]) for layer in factors]
        return ByUnit(roots), max(jitter for layer in factors for _, jitter in layer)

    def hessian(self, weights: Array) -> Array:
        """The data's exact Hessian, a column at a time."""
        function, likelihood, size = self.model.function, self.model.likelihood, len(weights)
        total, directions = np.zeros((size, size)), np.eye(size)
        for x, observed in self._blocks():
            at = function.values(weights, x), observed
            times = function.hessian_product(
                weights, x, likelihood.gradient(*at), likelihood.hessian(*at)
            )
            for some in row_blocks(size, 1, 16):
                total[some] += [times(direction) for direction in directions[some]]
        return (total + total.T) / 2
