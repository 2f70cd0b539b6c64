"""A Gaussian process as a function that is linear in its weights.

Its kernel is Matérn 5/2, with a length scale for each feature, plus a linear part and a constant.
The Matérn part is carried by the features φ(x) = L⁻¹k(Z, x), where the inducing points Z are some
of the training rows and LLᵀ = k(Z, Z). With independent Gaussian weights this is the projected
process (Rasmussen & Williams 2006, section 8.3.4), and the exact one if Z holds every row.
"""

import math
from base64 import b64decode, b64encode
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, cast

import numpy as np
from scipy.linalg import solve_triangular

from core.blocks import row_blocks
from core.data import Data, Units
from core.functions import kernel_tuning, matern
from core.functions.function import Bound, Function, Pullback
from core.functions.kernel_evidence import Kernel, with_precision
from core.functions.priors import PINNED_PRECISION, Group, WeightPrior
from core.functions.process_basis import JITTER, Basis
from core.likelihoods import Likelihood
from core.linalg.jacobian import Jacobian
from core.preprocessing.outliers import winsorised
from core.problem import Family, Problem
from core.values import Array, ModelError

TUNING_STREAM = 71
# Inducing points are added until no row's variance given them is above this share of the noise's.
# A smaller share gives a larger model that predicts no better. In a blend the second will do.
LEFT_VARIANCE, BLEND_LEFT_VARIANCE = 0.03, 0.15
# The rank trades a large table's detail against time. It is what OPERATIONS buy for one curvature,
# within MOST_RANK and a floor: LEAST_WEIGHTS for all outputs together, and LEAST_RANK.
OPERATIONS, MOST_RANK, LEAST_WEIGHTS, LEAST_RANK = 2e9, 600, 400, 100
# The rows that inducing points are chosen from, and that set the inputs' centres and scales.
CANDIDATES = 1500
# The same for a quick fit, and its most rank.
QUICK_CANDIDATES, QUICK_RANK = 500, 200


def most_rank(rows: int, outputs: int) -> int:
    afforded = int(math.sqrt(OPERATIONS / (max(rows, 1) * outputs**3)))
    return min(rows, MOST_RANK, max(afforded, LEAST_WEIGHTS // outputs, LEAST_RANK))


@Function.register
@dataclass(frozen=True)
class GaussianProcess(Function):
    """Its weights are one (1 + inputs + rank, outputs) matrix: the constant, the linear terms, φ.

    It uses the columns `inputs` of x, less `centres` and over `scales`. Of those, `rates` are
    1/length², and `slopes` are shares of `linear_variance`. `variance` is the Matérn part's.
    `points` is Z over its length scales, as base 64 of float32: numbers in JSON are four times as
    long and far slower. `absorbed` is the training rows' mean Matérn variance that φ misses, as a
    share. `precision` is the likelihood's `parameters[0]` as tuning left it, or None before that.
    """

    kind = "gaussian_process"
    linear = True

    inputs: tuple[int, ...]
    left_out: tuple[int, ...]
    centres: tuple[float, ...]
    scales: tuple[float, ...]
    rates: tuple[float, ...]
    slopes: tuple[float, ...]
    outputs: int = 1
    variance: float = 1.0
    linear_variance: float = 1.0
    rank: int = 0
    points: str = ""
    absorbed: float = 0.0
    precision: float | None = None

    @classmethod
    def build(cls, data: Data, family: Family, outputs: int) -> Self:
        """With a typical kernel and evenly spaced rows: as large as tuning can make it."""
        inputs = tuple(i for i in range(len(data.numeric)) if i not in family.left_out)
        sample = data.x[:: max(1, -(-len(data.x) // CANDIDATES))]
        located = [_centre_and_scale(sample[:, i], data.numeric[i]) for i in inputs]
        centres, scales = (tuple(each[k] for each in located) for k in range(2))
        shares = tuple(1 / len(inputs) for _ in inputs)
        rates = tuple(kernel_tuning.RATES.median * share for share in shares)
        process = cls(inputs, family.left_out, centres, scales, rates, shares, outputs)
        rows = np.linspace(0, len(data.x) - 1, most_rank(len(data.x), outputs)).astype(int)
        return process._with_points(process._basis_points(data.x[rows]))

    def _basis_points(self, x: Array) -> Array:
        return np.asarray((x[:, self.inputs] - self.centres) * np.sqrt(self.rates) / self.scales)

    def with_outputs(self, outputs: int) -> Self:
        changed = replace(self, outputs=outputs)
        vars(changed)["_basis"] = self._basis  # and with it the designs that are remembered
        return changed

    def for_rows(self, x: Array) -> Self:
        fitted = replace(self)
        vars(fitted)["_basis"] = self._basis.keeping()
        return fitted

    def _with_points(self, points: Array) -> Self:
        text = b64encode(points.astype("<f4").tobytes()).decode()
        return replace(self, rank=len(points), points=text)

    def _with_kernel(
        self, problem: Problem, likelihood: Likelihood, steps: int, rng: np.random.Generator
    ) -> tuple[Self, float]:
        """With a more probable kernel, sought from its own if that was tuned. Also a row's mean
        information."""
        start = None
        if self.precision:
            slopes = self.linear_variance * np.array(self.slopes)
            start = Kernel(np.array(self.rates), slopes, self.variance, 0.0), self.precision
        columns = np.array(self.inputs, int), np.array(self.centres), np.array(self.scales)
        kernel, precision, information = kernel_tuning.tune(
            problem, likelihood, *columns, start, steps, rng
        )
        # A given prior precision is that of each weight, so then the slopes are not rescaled.
        total = kernel.variance if problem.prior.precision else float(kernel.slopes.sum()) or 1.0
        return replace(
            self,
            rates=tuple(kernel.rates.tolist()),
            slopes=tuple((kernel.slopes / total).tolist()),
            variance=kernel.variance,
            linear_variance=total,
            precision=precision,
        ), information

    def retuned(self, problem: Problem, likelihood: Likelihood) -> Self:
        """One Newton step removes the held-out rows' influence on the kernel, to first order.

        The inducing points stay, since they say nothing of the target.
        """
        process, _ = self._with_kernel(problem, likelihood, 1, problem.generator(TUNING_STREAM))
        return process._with_points(
            self._basis.points * np.sqrt(np.divide(process.rates, self.rates))
        )

    def tuned(self, problem: Problem, likelihood: Likelihood) -> Self:
        """With the most probable kernel, and new points."""
        if not problem.rows:
            return self
        rng = problem.generator(TUNING_STREAM)
        process, information = self._with_kernel(problem, likelihood, kernel_tuning.MOST_STEPS, rng)
        rows = rng.permutation(problem.rows)[: QUICK_CANDIDATES if problem.quick else CANDIDATES]
        points = process._basis_points(problem.x[rows])
        share = BLEND_LEFT_VARIANCE if problem.family.kind == "auto" else LEFT_VARIANCE
        tolerance = max(share / (information * process.variance), 100 * JITTER)
        most = most_rank(problem.rows, likelihood.mean_outputs)
        most = min(most, QUICK_RANK) if problem.quick else most
        chosen, left = matern.pivots(points, tolerance, most, rng)
        # Rows that were not candidates are like the candidates that were not chosen.
        others = left.sum() / max(len(points) - len(chosen), 1)
        absorbed = float(others * (1 - len(chosen) / problem.rows))
        return replace(process._with_points(points[chosen]), absorbed=absorbed)

    def opening(self, likelihood: Likelihood) -> Likelihood:
        if not (self.precision and likelihood.learned):
            return likelihood
        return with_precision(likelihood, self.precision)

    def copy_weights(self, source: Function, weights: Array, into: Array) -> None:
        """Under another kernel, the outputs stay the same at the inducing points."""
        super().copy_weights(source, weights, into)
        old, new, (matrix,) = cast(Self, source)._basis, self._basis, self.layers(into)
        if cast(Self, source).points != self.points:
            matrix[1 : new.first] *= (old.slopes / new.slopes)[:, None]
            at_points = solve_triangular(old.whitener, matrix[new.first :], lower=True)
            matrix[new.first :] = new.whitener @ at_points

    def tuning_seconds(self, rows: int) -> float:
        candidates = min(rows, CANDIDATES)
        choosing = 1e-8 * candidates**2 + self.rank * (2e-5 + 1e-10 * candidates * self.rank)
        return choosing + kernel_tuning.seconds(rows, len(self.inputs), self.outputs)

    @cached_property
    def _basis(self) -> Basis:
        points = np.frombuffer(b64decode(self.points), "<f4").astype(float)
        return Basis(
            np.array(self.inputs, int),
            np.array(self.centres),
            np.sqrt(self.rates) / self.scales,
            np.sqrt(self.slopes) / self.scales,
            points.reshape(self.rank, len(self.inputs)),
        )

    @cached_property
    def shapes(self) -> list[tuple[int, int]]:
        return [(1 + len(self.inputs) + self.rank, self.outputs)]

    @property
    def hidden_units(self) -> int:
        return self.rank

    @property
    def family(self) -> Family:
        return Family(self.kind, left_out=self.left_out)

    def design(self, x: Array) -> Array:
        return self._basis.design(x)

    def values(self, weights: Array, x: Array) -> Array:
        matrix = self.layers(weights)[0].mT
        flat = matrix.reshape(-1, matrix.shape[-1])
        result = np.empty((len(flat), len(x)))
        for rows in row_blocks(len(x), flat.shape[1]):
            result[:, rows] = flat @ self.design(x[rows])
        return result.reshape(*matrix.shape[:-1], len(x))

    def linearise(self, weights: Array, x: Array) -> tuple[Array, Pullback]:
        return self.bound(x)(weights)

    def bound(self, x: Array, dtype: type = np.float64) -> Bound:
        design: Array = self.design(x).astype(dtype, copy=False)

        def pullback(seeds: Array) -> Jacobian:
            return Jacobian([design], [seeds.astype(dtype, copy=False)])

        def linearise(weights: Array) -> tuple[Array, Pullback]:
            matrix = self.layers(weights.astype(dtype, copy=False))[0]
            return (matrix.T @ design).astype(float, copy=False), pullback

        return linearise

    def extra_variance(self, x: Array, precision: Array) -> Array:
        """k(x, x) − |φ|², less the part of it that the fit has already counted as noise."""
        left = np.empty(len(x))
        for rows in row_blocks(len(x), self.shapes[0][0]):
            features = self.design(x[rows])[self._basis.first :]
            left[rows] = 1 - np.einsum("fr,fr->r", features, features)
        return np.asarray(np.maximum(left - self.absorbed, 0) / precision[..., :1])

    def prior(self, problem: Problem, likelihood: Likelihood) -> WeightPrior:
        """Tuning has set the variances, but for that of a noise output. Group 0 is that of φ."""
        if problem.prior.flat:
            raise ModelError("A Gaussian process is a prior of its own. Use a Gaussian prior.")
        given, offset = problem.prior.precision, 0.0
        if problem.rows:
            offset = likelihood.offset(problem.observed) or 0.0
        constant = kernel_tuning.CONSTANT * (kernel_tuning.output_variance(problem) + offset**2)
        variances = {
            "process": self.variance,
            "linear": self.linear_variance,
            "intercept": constant,
        }
        groups = [Group(name, 1.0, fixed=given or 1 / each) for name, each in variances.items()]
        index = np.repeat([2, 1, 0], [1, len(self.inputs), self.rank])[:, None]
        if self.outputs > likelihood.mean_outputs:
            # β sets the level of the noise, and a line in its log would explode far from the rows.
            groups += [
                Group("noise", 0.5, "noise", fixed=given),
                Group("noise linear", 1.0, "noise", fixed=PINNED_PRECISION),
                Group("noise bias", 1.0, "noise", fixed=problem.rows + 1.0),
            ]
        index = index + 3 * (np.arange(self.outputs) >= likelihood.mean_outputs)
        return WeightPrior.of(groups, index.ravel().tolist(), likelihood.pooling)

    def weight_names(self, units: Units, suffixes: list[str]) -> list[str]:
        terms = ["intercept", *(f"linear[{units.input_names[i]}]" for i in self.inputs)]
        terms += [f"basis[{k}]" for k in range(self.rank)]
        return [term + suffix for term in terms for suffix in suffixes]


def _centre_and_scale(values: Array, numeric: bool) -> tuple[float, float]:
    """Two levels of a category lie as far apart as two typical values of a number."""
    if not len(values) or not np.ptp(values):
        return float(values[0]) if len(values) else 0.0, 1.0
    if not numeric:
        return float(values.mean()), float(np.ptp(values))
    values = winsorised(values)
    return float(values.mean()), float(values.std()) or 1.0
