"""A Gaussian process's evidence on one block of rows, and its derivatives by the kernel's settings.

This is Laplace's approximation (Rasmussen & Williams 2006, sections 3.4 and 5.5.1), which is exact
under Gaussian noise. The outputs are f = offset + a·K for the kernel matrix K, F is each row's
Fisher information, and W is its diagonal. Several outputs share one kernel. Their mode is exact,
but the determinant takes them to be independent.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from core.data import Observations
from core.functions import matern
from core.likelihoods import Likelihood
from core.stages import pulse
from core.values import Array

# The search for the mode ends when a step gains fewer nats than this.
MODE_TOLERANCE = 1e-3
MOST_STEPS = 30
# Conjugate gradients end at this share of the first squared residual. Newton's steps mend the rest.
SOLVE_TOLERANCE = 1e-4
# Newton's steps between factorisations, each of which costs about ten conjugate gradients.
STEPS_A_FACTOR = 4
_LEAST_INFORMATION = 1e-12
_STEP = 1e-5


class Kernel(NamedTuple):
    """k(x, y) = variance·Matérn(√Σ rates·(x − y)²) + Σ slopes·x·y + constant.

    `rates` are 1/length², and `slopes` are the variances of the linear part: one of each an input.
    """

    rates: Array
    slopes: Array
    variance: float
    constant: float


class _Curvature:
    """K⁻¹ + F at some outputs, with the Cholesky factor of B = I + √W·K·√W for each output."""

    def __init__(self, matrix: Array, likelihood: Likelihood, root: Array) -> None:
        self.matrix, self.root = matrix, root
        # Outputs that can all shift together have one degree of freedom fewer than their number.
        self.share = 1 - likelihood.shift_invariant / likelihood.outputs
        self.scales = np.sqrt(_information(root) / self.share)
        self.factors = []
        for scale in self.scales:
            scaled = matrix * scale
            scaled *= scale[:, None]
            scaled.flat[:: len(scale) + 1] += 1
            factor, failed = lapack.dpotrf(scaled.T, lower=True, overwrite_a=True)
            if failed:
                raise np.linalg.LinAlgError
            self.factors.append(factor)

    def _solve_each(self, right: Array) -> Array:
        """(I + WK)⁻¹·right, less any shift of all outputs, on which F has no information."""
        result = right / self.scales
        for factor, row in zip(self.factors, result, strict=True):
            row[:] = blas.dtrsv(factor, blas.dtrsv(factor, row, lower=1), lower=1, trans=1)
        result *= self.scales
        return np.asarray(result - result.mean(axis=0) * (self.share < 1))

    def solve(self, right: Array, root: Array | None = None) -> Array:
        """(I + FK)⁻¹·right, with F from another Fisher `root` if one is given.

        Where F is not W, by conjugate gradients that W preconditions.
        """
        direction = self._solve_each(right)
        if root is None and len(right) == 1:
            return direction
        root = self.root if root is None else root
        result, moved = np.zeros_like(right), direction @ self.matrix
        first = size = float(np.vdot(right, moved))
        for _ in range(MOST_STEPS):
            if size <= SOLVE_TOLERANCE * abs(first):
                break
            whitened = np.einsum("skr,kr->sr", root, moved)
            product = direction + np.einsum("skr,sr->kr", root, whitened)
            length = size / float(np.vdot(moved, product))
            result, right = result + length * direction, right - length * product
            fresh = self._solve_each(right)
            fresh_moved = fresh @ self.matrix
            before, size = size, float(np.vdot(right, fresh_moved))
            direction = fresh + size / before * direction
            moved = fresh_moved + size / before * moved
        return result


def _information(root: Array) -> Array:
    return np.asarray(np.square(root).sum(axis=0) + _LEAST_INFORMATION)


@dataclass(frozen=True, eq=False)
class Evidence:
    """`cost` is −ln p(y | x). `coefficients` (a) and `outputs` (f) are those of the mode."""

    cost: float
    coefficients: Array
    outputs: Array
    x: Array
    observed: Observations
    kernel: Kernel
    likelihood: Likelihood
    curvature: _Curvature
    correlation: Array
    by_distance: Array

    @classmethod
    def of(
        cls,
        x: Array,
        observed: Observations,
        kernel: Kernel,
        likelihood: Likelihood,
        near: "Evidence | None" = None,
    ) -> "Evidence":
        """By Newton's method, from the mode under a kernel that is `near` if there is one."""
        points, offset = x * np.sqrt(kernel.rates), likelihood.offset(observed) or 0.0
        correlation, by_distance = matern.kernel_and_derivative(points, points)
        design = np.column_stack([x, np.ones(len(x))])
        matrix = (design * np.append(kernel.slopes, kernel.constant)) @ design.T
        matrix += kernel.variance * correlation

        def at(a: Array) -> tuple[float, Array, Array]:
            f = offset + a @ matrix
            return float(likelihood.cost(f, observed).sum() + np.vdot(a, f - offset) / 2), a, f

        def curvature_at(f: Array) -> _Curvature:
            pulse()
            return _Curvature(matrix, likelihood, likelihood.fisher_root(f, observed))

        energy, a, f = at(np.zeros((likelihood.outputs, len(x))))
        guess = near.outputs if near and not likelihood.quadratic else f
        curvature = curvature_at(guess)
        pull = np.einsum("skr,slr,lr->kr", curvature.root, curvature.root, guess - offset)
        first = at(curvature.solve(pull - likelihood.gradient(guess, observed)))
        if likelihood.quadratic or first[0] < energy:
            energy, a, f = first
        if not likelihood.quadratic:
            for count in range(1, MOST_STEPS):
                curvature = curvature if count % STEPS_A_FACTOR else curvature_at(f)
                downhill = -a - likelihood.gradient(f, observed)
                step = curvature.solve(downhill, likelihood.fisher_root(f, observed))
                trials = (at(a + step / 2**halvings) for halvings in range(10))
                before = energy
                energy, a, f = next((each for each in trials if each[0] < before), (energy, a, f))
                if before - energy < MODE_TOLERANCE:
                    break
            curvature = curvature_at(f)
        occam = curvature.share * sum(np.log(each.diagonal()).sum() for each in curvature.factors)
        rest = x, observed, kernel, likelihood, curvature, correlation, by_distance
        return cls(energy + float(occam), a, f, *rest)

    def leverages(self) -> Array:
        """(outputs, rows) W times the outputs' posterior variance."""
        inverses = (lapack.dtrtri(each, lower=True)[0] for each in self.curvature.factors)
        return np.array([1 - np.square(each).sum(axis=0) for each in inverses])

    def derivatives(self) -> tuple[Array, Array]:
        """The cost's gradient, and an estimate of its Hessian that is never indefinite.

        They are by the logs of the rates, the slopes, the variance and `parameters[0]` of the
        likelihood. The estimate is the average information (Gilmour, Thompson & Cullis 1995).
        """
        x, kernel, curvature = self.x, self.kernel, self.curvature
        # The lower triangle of R = Σ (K + W⁻¹)⁻¹ over the outputs.
        lower, leverages = np.zeros((len(x), len(x)), order="F"), []
        for factor, scale in zip(curvature.factors, curvature.scales, strict=True):
            inverse = lapack.dpotri(factor, lower=True)[0]
            leverages.append(1 - inverse.diagonal())
            inverse *= scale
            inverse *= scale[:, None]
            lower += inverse
        # Half of tr(R·∂K) is the sum over one triangle, with its diagonal halved.
        half = lower.T
        half.flat[:: len(x) + 1] /= 2
        weighted = half * self.by_distance
        spread = (weighted.sum(axis=0) + weighted.sum(axis=1)) @ np.square(x)
        traces = np.r_[
            kernel.variance * kernel.rates * (spread - 2 * (x * (weighted @ x)).sum(axis=0)),
            kernel.slopes * (x * (half @ x)).sum(axis=0),
            kernel.variance * np.vdot(half, self.correlation),
        ]
        by_mode, by_precision = self._through_likelihood(curvature.share / 2 * np.array(leverages))
        gradient, hessian = np.append(curvature.share * traces, by_precision), 0.0
        for k, (a, scale) in enumerate(zip(self.coefficients, curvature.scales, strict=True)):
            moves = self._moves(a)
            gradient[:-1] += (by_mode[k] - a / 2) @ moves
            scaled = np.column_stack([moves * scale[:, None], -a / scale])
            whitened = lapack.dtrtrs(curvature.factors[k], scaled, lower=True)[0]
            hessian = hessian + whitened.T @ whitened / 2
        return gradient, np.asarray(hessian)

    def _moves(self, a: Array) -> Array:
        """∂K·a for each of the kernel's settings, as (rows, settings)."""
        x, kernel, inputs = self.x, self.kernel, self.x.shape[1]
        sums = self.by_distance @ (a[:, None] * np.column_stack([x, x * x, np.ones(len(x))]))
        by_rate = x * x * sums[:, -1:] - 2 * x * sums[:, :inputs] + sums[:, inputs:-1]
        by_slope, by_variance = x * (kernel.slopes * (a @ x)), self.correlation @ a
        return np.column_stack(
            [kernel.variance * kernel.rates * by_rate, by_slope, kernel.variance * by_variance]
        )

    def _through_likelihood(self, by_log_information: Array) -> tuple[Array, float]:
        """The derivatives by ∂K·a, which moves the mode and so W, and by ln `parameters[0]`.

        A likelihood gives neither its third derivatives nor those by its parameters, so these are
        central differences, of each row alone.
        """
        likelihood, f, observed = self.likelihood, self.outputs, self.observed

        def occam(own: Likelihood, outputs: Array) -> Array:
            logs = np.log(_information(own.fisher_root(outputs, observed)))
            return np.asarray((by_log_information * logs).sum(axis=0))

        shifts = _STEP * np.eye(len(f))[:, :, None]
        changes = [occam(likelihood, f + each) - occam(likelihood, f - each) for each in shifts]
        by_mode = self.curvature.solve(np.array(changes) / (2 * _STEP))
        if not likelihood.learned:
            return by_mode, 0.0
        moved = by_mode @ self.curvature.matrix

        def total(shift: float) -> float:
            own = with_precision(likelihood, likelihood.parameters[0] * math.exp(shift))
            direct = (own.cost(f, observed) + occam(own, f)).sum()
            return float(direct - np.vdot(moved, own.gradient(f, observed)))

        return by_mode, (total(_STEP) - total(-_STEP)) / (2 * _STEP)


def with_precision(likelihood: Likelihood, precision: float) -> Likelihood:
    return likelihood.with_parameters(np.r_[precision, likelihood.parameters[1:]])
