"""Numbers of which some are known only to lie in an interval, or have a known error.

Counts, exact zeros, the ends of a range, censored rows and rounded values are all intervals of the
latent number (Kowal & Canale 2020). Their likelihood is a probability, so noise cannot collapse
onto tied values.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import ndtri

from core.data import Observations
from core.distributions import Mixture
from core.distributions.student import (
    CELLS,
    NARROW,
    REACH,
    student_log_density,
    student_log_mass,
    tail_table,
)
from core.likelihoods.classes import SEPARATED_VARIANCE
from core.likelihoods.likelihood import INTERVALS, Likelihood, left_out
from core.likelihoods.numbers import DOF_GRID, LOG_VARIANCE_LIMIT, PRECISION_BY_TAIL, Regression
from core.problem import Problem
from core.values import Array

# Where every row is an interval, a likelihood with too little noise is flat inside them, and has no
# curvature to go by. So the noise is enough to carry one row in the table out of the narrowest, but
# need not carry more than this share out.
LEAST_SPILL = 5e-4
# Where every row is only a bound, the noise keeps this share of the bounds' variance.
LEAST_BOUNDS_SHARE = 0.1
# A row that is only a bound says about this much of what a measured one does of the noise.
BOUND_INFORMATION = 0.25
# Beyond this many scales, an end of an interval has no density.
FAR = 1e8
# This far into a Gaussian's tail, an interval has the derivatives of a point at its nearer end.
# The general formulas lose all their digits there.
TAIL = 1e3
# A narrower interval is widened to this, and its probability scaled back.
LEAST_WIDTH = 1.01 * NARROW


class Interval:
    """−ln P(lower < z < upper) for standard z, and its derivatives as both ends move.

    `shift` is by the location and `stretch` by the log of the variance; `second` has those of
    (shift, shift), (shift, stretch) and (stretch, stretch).
    """

    def __init__(self, lower: Array, upper: Array, dof: float) -> None:
        with np.errstate(all="ignore"):
            ends, width = np.array([lower, upper]), upper - lower
            narrowing: Array | float = 0.0
            if (narrow := width < LEAST_WIDTH).any():
                widen = np.where(narrow, (LEAST_WIDTH - width) / 2, 0)
                ends = np.array([lower - widen, upper + widen])
                narrowing = np.log(np.where(narrow, width / LEAST_WIDTH, 1))
            mass = student_log_mass(ends[0], ends[1], dof)
            within, ends = np.abs(ends) < FAR, np.minimum(np.maximum(ends, -FAR), FAR)
            # The nearer end, where it is far into a Gaussian's tail; else 0.
            self._tail: Array | float = 0.0
            if dof == math.inf and mass.size and not mass.min() > -(TAIL**2) / 2:
                nearer = np.maximum(lower, 0) + np.minimum(upper, 0)
                self._tail = np.where(np.abs(nearer) > TAIL, nearer, 0)
                within &= self._tail == 0
            # Each end's density over the mass, signed.
            ratio = np.where(within, np.exp(student_log_density(ends * ends, dof) - mass), 0)
        ratio[0] *= -1
        self._ends, self._ratio, self._dof = ends, ratio, dof
        self.cost = -mass - narrowing

    @cached_property
    def shift(self) -> Array:
        return np.asarray(self._ratio[0] + self._ratio[1] - self._tail)

    @cached_property
    def stretch(self) -> Array:
        each = self._ratio * self._ends
        return np.asarray((each[0] + each[1] - self._tail**2) / 2)

    @cached_property
    def _fall(self) -> Array:
        """The rate at which each end's density falls."""
        return np.asarray(self._ends * (1 + 1 / self._dof) / (1 + self._ends**2 / self._dof))

    @property
    def information(self) -> Array:
        """The first of `second`."""
        each = self._ratio * self._fall
        return np.where(self._tail, 1.0, self.shift**2 + each[0] + each[1])

    @property
    def second(self) -> tuple[Array, Array, Array]:
        ends, z, each = self._ends, self._tail, self._ratio * (self._fall * self._ends - 1)
        cross = np.where(z, z, self.shift * self.stretch + each.sum(axis=0) / 2)
        noise = np.where(z, z * z / 2, self.stretch**2 + (each * ends).sum(axis=0) / 4)
        return self.information, cross, noise


@Likelihood.register
@dataclass(frozen=True)
class Intervals(Regression):
    """A row's variance also has its known error's. Without `scatter` it has nothing else."""

    kind = "intervals"

    scatter: bool = True

    @classmethod
    def build(cls, problem: Problem) -> Self:
        noise, (lower, upper) = super().build(problem), problem.observed.range
        if not problem.noise.extra:
            return replace(noise, precision=1.0, fixed=True, scatter=False)
        if noise.fixed or not problem.rows:
            return noise
        narrowest = float((upper - lower).min())
        if np.isinf(lower).all() or np.isinf(upper).all():  # Nothing says how large the noise is.
            return replace(noise, fixed=True)
        if narrowest == math.inf:
            return replace(noise, floor=LEAST_BOUNDS_SHARE * problem.target_variance)
        scales = ndtri(max(1 / (problem.rows + 2), LEAST_SPILL) / 2)
        return replace(noise, floor=float(narrowest / 2 / scales) ** 2)

    @property
    def quadratic(self) -> bool:
        return False

    @property
    def coupled(self) -> list[int]:
        return [0] * self.learned

    def separation(self, variance: float) -> bool:
        return variance > SEPARATED_VARIANCE * max(1, 1 / self.precision)

    def noises(self, problem: Problem) -> tuple[str, ...]:
        return ("gaussian",) if problem.observed.known_sd is not None else super().noises(problem)

    def informative_rows(self, observed: Observations) -> float:
        bounds = np.isinf(observed.range[1] - observed.range[0]).sum()
        return float(len(observed) - (1 - BOUND_INFORMATION) * bounds)

    def _added(self, observed: Observations | None) -> Array | float:
        known = None if observed is None else observed.known_sd
        return self.floor if known is None else self.floor + known**2

    def row_precision(self, outputs: Array, observed: Observations | None = None) -> Array:
        if self.varying:
            return super().row_precision(outputs, observed)
        variance = self.scatter / self.precision + self._added(observed)
        return np.ones_like(outputs[..., 0, :]) / np.maximum(variance, 1e-300)

    def _intervals(
        self, outputs: Array, observed: Observations, dof: float
    ) -> tuple[Array | slice, Array, Array, Interval]:
        """The rows that are intervals, 1/scale there, the share of the variance that s(x) sets."""
        rows, observed = observed.intervals
        outputs = outputs[..., rows]
        precision, (lower, upper) = self.row_precision(outputs, observed), observed.range
        root, mean = np.sqrt(precision), outputs[..., 0, :]
        interval = Interval((lower - mean) * root, (upper - mean) * root, dof)
        return rows, root, 1 - self._added(observed) * precision, interval

    def cost(self, outputs: Array, observed: Observations) -> Array:
        cost = super().cost(outputs, observed)
        rows, _, _, interval = self._intervals(outputs, observed, self.dof)
        cost[..., rows] = interval.cost
        return cost

    def cost_and_gradient(self, outputs: Array, observed: Observations) -> tuple[Array, Array]:
        rows, root, free, interval = self._intervals(outputs, observed, self.dof)
        own = [root * interval.shift] + ([free * interval.stretch] if self.varying else [])
        if len(root) == len(observed):
            return interval.cost, np.array(own)
        cost, gradient = super().cost_and_gradient(outputs, observed)
        cost[rows], gradient[:, rows] = interval.cost, own
        return cost, gradient

    def hessian(self, outputs: Array, observed: Observations) -> Array:
        hessian = super().hessian(outputs, observed)
        rows, root, free, interval = self._intervals(outputs, observed, self.dof)
        mean, cross, noise = interval.second
        cross, noise = root * free * cross, free**2 * noise + free * (1 - free) * interval.stretch
        whole = np.array([[root**2 * mean, cross], [cross, noise]])
        hessian[..., rows] = whole[: self.outputs, : self.outputs]
        return hessian

    def fisher_root(self, outputs: Array, observed: Observations) -> Array:
        """An interval has the information that a Gaussian's would, weighted down as an outlier."""
        result = super().fisher_root(outputs, observed)
        rows, root, _, interval = self._intervals(outputs, observed, math.inf)
        share = weighted = np.minimum(np.maximum(interval.information, 0), 1)
        if self.dof < math.inf:
            (lower, upper), mean = observed.intervals[1].range, outputs[0, rows]
            distance = root * np.maximum(np.maximum(lower - mean, mean - upper), 0)
            weighted = share * (self.efficiency * (self.dof + 1) / (self.dof + distance**2))
        result[0, 0, rows] = root * np.sqrt(weighted)
        if self.varying:
            result[1, 1, rows] *= np.sqrt(share)
        return result

    def mixture(self, outputs: Array, parameters: Array, weights: Array) -> Mixture:
        return super().mixture(outputs, self._predicting(parameters), weights)

    def _predicting(self, parameters: Array) -> Array:
        return parameters if self.scatter else parameters * [1e24, 1]

    def figures(self, parameters: Array, scale: float) -> dict[str, Array]:
        whole = np.stack([1 / (1 / parameters[..., 0] + self.floor), parameters[..., 1]], axis=-1)
        return super().figures(whole, scale) if self.scatter else {}

    def update(
        self, problem: Problem, outputs: Array, variance: Array, determined: float
    ) -> tuple[Self, Array | None]:
        """Move β and ν towards those that best predict each row from the others.

        For Gaussian points that is MacKay's update, and with known errors it is REML.
        """
        observed = problem.observed
        mean, spread = left_out(self, problem, outputs, variance)
        level = (
            np.exp(outputs[1].clip(-LOG_VARIANCE_LIMIT, LOG_VARIANCE_LIMIT))
            if self.varying
            else 1.0
        )

        def score(precision: Array, dof: Array) -> Array:
            noise = np.multiply.outer(level, 1 / precision) + np.reshape(
                self._added(observed), (-1, 1)
            )
            scale = np.sqrt(noise + (1 - 2 / (dof + 1)) * spread[:, None])
            each = Mixture(dof, dof, mean[:, None], scale, scale, scale)
            return np.asarray(each.component_log_likelihoods(observed).sum(axis=0))

        place = int(np.abs(DOF_GRID - self.dof).argmin())
        dofs = (
            DOF_GRID[max(place - 2, 0) : place + 3 : 2]
            if self.dof < math.inf
            else np.array([self.dof])
        )
        logs = math.log(self.precision) + PRECISION_BY_TAIL * (1 / dofs - 1 / self.dof)
        for _ in range(2):  # Newton's method on ln β, for each ν
            trials = np.exp(logs[:, None] + [-0.05, 0, 0.05])
            before, here, after = score(trials.ravel(), dofs.repeat(3)).reshape(-1, 3).T
            slope, curvature = (after - before) / 0.1, (2 * here - before - after) / 0.05**2
            step = (slope / np.maximum(curvature, 1e-9)).clip(-0.7, 0.7)
            logs, reached = logs + step, here + slope * step / 2
        best = int(reached.argmax())
        most = 1e-3 * (self._added(observed) + np.zeros(1)).min() + 1e-10 * problem.target_variance
        precision = float(np.clip(np.exp(logs[best]), 1e-3 / problem.target_variance, 1 / most))
        robust = self.varying or self.dof < math.inf
        return replace(
            self, precision=precision, dof=float(dofs[best])
        ), self.efficiency * variance if robust else None

    def for_sampling(self, problem: Problem, flexible: bool) -> Self:
        """Only points need a floor on input-dependent noise."""
        return super().for_sampling(problem, flexible) if problem.observed.exact.any() else self

    def _prior_shape(self, problem: Problem) -> float:
        """Where no scatter at all would explain the rows, the prior is flat on its deviation."""
        bounded = problem.observed.known_sd is not None or not problem.observed.exact.any()
        return -0.5 if bounded else super()._prior_shape(problem)

    @property
    def _conjugate(self) -> bool:
        return False

    @property
    def kernel(self) -> int:
        return INTERVALS

    def kernel_rows(self, observed: Observations) -> Array:
        """Plain points are `counted` and go to `Regression`'s twin. Then come the others' ends and
        known variances, and two lines of room for their gradients."""
        plain = observed.exact & (observed.known_sd is None and (self.varying or not self.floor))
        known = np.zeros(len(observed)) if observed.known_sd is None else observed.known_sd**2
        return np.array([observed.y, plain, *observed.range, known, 0 * known, 0 * known])

    def kernel_constants(self, problem: Problem) -> Array:
        return np.append(super().kernel_constants(problem), self.scatter)


def compiled_interval() -> Any:
    """The twin of `Interval` without second derivatives. `tail` indexes ν in the table."""
    from core.simd.compiler import inlined, inner

    dofs = np.append(DOF_GRID, np.inf)
    table = np.ascontiguousarray([tail_table(dof).T for dof in dofs.tolist()])
    peaks = student_log_density(np.zeros(len(dofs)), dofs)

    @inlined
    def log_density(z: float, tail: int) -> float:
        dof = dofs[tail]
        fall = 0.5 * z * z if dof == math.inf else (dof + 1) / 2 * math.log1p(z * z / dof)
        return float(peaks[tail] - fall)

    @inlined
    def log_cdf(z: float, density: float, tail: int) -> float:
        if abs(z) == math.inf:
            return min(z, 0.0)
        place = min(math.log1p(abs(z)) * (CELLS / REACH), CELLS - 1e-9)
        cell = min(max(int(place), 0), CELLS - 1)
        t, c = place - cell, table[tail, cell]
        beyond = float(density + c[0] + t * (c[1] + t * (c[2] + t * c[3])))
        return beyond if z < 0 else math.log1p(-math.exp(beyond))

    @inner
    def interval(lower: float, upper: float, tail: int) -> tuple[float, float, float]:
        """With equal ends, the cost of a standard point."""
        if upper - lower < NARROW:
            z, inverse_dof = (lower + upper) / 2, 1 / dofs[tail]
            fall = z * (1 + inverse_dof) / (1 + z * z * inverse_dof)
            width = math.log(upper - lower) if upper > lower else 0.0
            return -log_density(z, tail) - width, -fall, (1 - fall * z) / 2
        sign = -1.0 if lower + upper > 0 else 1.0
        a, b = min(sign * lower, sign * upper), max(sign * lower, sign * upper)
        at_a, at_b = log_density(a, tail), log_density(b, tail)
        mass = log_cdf(b, at_b, tail)
        if a > -math.inf:
            mass += math.log(-math.expm1(log_cdf(a, at_a, tail) - mass))
        ratio_a, ratio_b = math.exp(at_a - mass), math.exp(at_b - mass)
        stretch = (min(b, FAR) * ratio_b - max(a, -FAR) * ratio_a) / 2
        return -mass, sign * (ratio_b - ratio_a), stretch

    return interval


def compiled_cost(of_points: Any, interval: Any) -> Any:
    """The twin of `cost` and `gradient`, over the lines of `kernel_rows`."""
    from core.simd.compiler import inner
    from core.simd.vectors import at

    @inner
    def cost(
        out: Any,
        y: Any,
        counted: Any,
        space: Any,
        parameters: Array,
        rows: int,
        stride: int,
        real: int,
    ) -> float:
        """The first `real` of the `rows` are no padding."""
        lower, upper, known, spare = (
            at(y, 2 * stride),
            at(y, 3 * stride),
            at(y, 4 * stride),
            at(y, 5 * stride),
        )
        floor, scatter, tail, total = space.constants[0], space.constants[5], 0, 0.0
        while tail < len(DOF_GRID) and DOF_GRID[tail] < parameters[1]:
            tail += 1
        for r in range(real):
            if not counted[r]:
                own = scatter / parameters[0]
                if space.outputs == 2:
                    own *= math.exp(
                        min(max(out[stride + r], -LOG_VARIANCE_LIMIT), LOG_VARIANCE_LIMIT)
                    )
                root = 1 / math.sqrt(own + floor + known[r])
                value, shift, stretch = interval(
                    (lower[r] - out[r]) * root, (upper[r] - out[r]) * root, tail
                )
                total += value - (math.log(root) if lower[r] == upper[r] else 0.0)
                spare[r], spare[stride + r] = shift * root, stretch * own * root * root
        squares, rest = of_points(out, y, counted, space, parameters, rows, stride)
        for r in range(real):
            if not counted[r]:
                for k in range(space.outputs):
                    out[k * stride + r] = spare[k * stride + r]
        return float(total + parameters[0] * squares + rest)

    return cost
