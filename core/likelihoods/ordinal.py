"""Ordered classes: the class is the interval, between learned cut points, of output 0 plus noise.

The noise is a standard Gaussian and the first cut is 0, as in an ordered probit with an intercept.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtr, ndtri

from core.data import Observations
from core.distributions import ClassMixture
from core.distributions.student import student_log_density, student_log_mass
from core.likelihoods.classes import SEPARATED_VARIANCE, normal_nodes
from core.likelihoods.intervals import FAR, Interval
from core.likelihoods.likelihood import ORDINAL, Likelihood, left_out
from core.problem import Problem
from core.values import Array

# Each gap between cuts has an exponential prior of this mean. It keeps a class that has no rows
# possible, and the gaps finite where the classes do not overlap.
MEAN_GAP = 5.0
# The best cut below a top class that has no rows would all but rule it out. So the search for cuts
# gives such a class this much of a row, where it is likeliest.
UNSEEN_WEIGHT = 0.1


@Likelihood.register
@dataclass(frozen=True)
class Ordinal(Likelihood):
    kind = "ordinal"
    pooling = 1.0

    gaps: tuple[float, ...]

    @classmethod
    def build(cls, problem: Problem) -> Self:
        """With the cuts that give the classes' frequencies."""
        counts = np.bincount(problem.observed.y, minlength=problem.data.classes) + 0.5
        return cls(tuple(np.diff(ndtri(counts.cumsum()[:-1] / counts.sum())).tolist()))

    def _interval(self, outputs: Array, observed: Observations) -> Interval:
        cuts, location = _cuts(np.array(self.gaps)), outputs[..., 0, :]
        return Interval(cuts[observed.y] - location, cuts[observed.y + 1] - location, math.inf)

    def cost(self, outputs: Array, observed: Observations) -> Array:
        return self._interval(outputs, observed).cost

    def gradient(self, outputs: Array, observed: Observations) -> Array:
        return self._interval(outputs, observed).shift[None]

    def hessian(self, outputs: Array, observed: Observations) -> Array:
        return self._interval(outputs, observed).second[0][None, None]

    def fisher_root(self, outputs: Array, observed: Observations) -> Array:
        return np.asarray(np.sqrt(self.hessian(outputs, observed).clip(0, 1)))

    def separation(self, variance: float) -> bool:
        return variance > SEPARATED_VARIANCE

    def expected(self, outputs: Array, parameters: Array | None = None) -> Array:
        gaps = np.array(self.gaps) if parameters is None else parameters[..., 1:]
        return _probabilities(_cuts(gaps)[..., None] - outputs)

    def mixture(self, outputs: Array, parameters: Array, weights: Array) -> ClassMixture:
        return ClassMixture.of(self.expected(outputs, parameters), weights)

    def predictive(self, mean: Array, covariance: Array, residual_dof: float) -> ClassMixture:
        variance, (nodes, weights) = covariance[:, 0, 0], normal_nodes(1)
        ends = (_cuts(np.array(self.gaps))[:, None] - mean) / np.sqrt(1 + variance)
        some = mean + nodes[::4, None] * np.sqrt(variance)
        entropy = ClassMixture.of(self.expected(some), weights[::4] / weights[::4].sum()).entropy
        return ClassMixture(_probabilities(ends).T, entropy)

    def pointwise(
        self, outputs: Array, parameters: Array, observed: Observations
    ) -> tuple[Array, None]:
        cuts, location = _cuts(parameters[:, 1:]), outputs[:, 0]
        ends = cuts[:, observed.y] - location, cuts[:, observed.y + 1] - location
        return student_log_mass(*ends, math.inf).T, None

    @property
    def learned(self) -> bool:
        return bool(self.gaps)

    @property
    def coupled(self) -> list[int]:
        return list(range(1, 1 + len(self.gaps)))

    @property
    def parameters(self) -> Array:
        return np.array([1.0, *self.gaps])

    def with_parameters(self, parameters: Array) -> Self:
        return replace(self, gaps=tuple(parameters[1:].tolist()))

    def figures(self, parameters: Array, scale: float) -> dict[str, Array]:
        return {"cut_points": _cuts(parameters[..., 1:])[..., 1:-1]}

    def update(
        self, problem: Problem, outputs: Array, variance: Array, determined: float
    ) -> tuple[Self, None]:
        """The gaps that best predict each row from the others."""
        if not problem.rows:
            return self, None
        y, (mean, spread) = problem.observed.y, left_out(self, problem, outputs, variance)
        scale, count = np.sqrt(1 + spread), len(self.gaps) + 3
        # Maximum likelihood needs no prior, unless a class has no rows.
        prior = not problem.prior.flat or len(np.unique(y)) < count - 1
        unseen = np.arange(y.max() + 1, count - 1)
        rows = np.append(np.arange(len(y)), np.full(len(unseen), mean.argmax()))
        weight = np.append(np.ones(len(y)), np.full(len(unseen), UNSEEN_WEIGHT))
        y, mean, scale = np.append(y, unseen), mean[rows], scale[rows]

        def cost(logs: Array) -> tuple[float, Array]:
            gaps = np.exp(logs)
            ends = (_cuts(gaps)[np.array([y, y + 1])] - mean) / scale
            mass = student_log_mass(ends[0], ends[1], math.inf)
            pull = np.exp(student_log_density(ends.clip(-FAR, FAR) ** 2, math.inf) - mass) / scale
            pull *= weight
            by_cut = np.bincount(y, pull[0], count) - np.bincount(y + 1, pull[1], count)
            gradient = gaps * by_cut[:1:-1].cumsum()[:0:-1] + prior * (gaps / MEAN_GAP - 1)
            return prior * (gaps / MEAN_GAP - logs).sum() - weight @ mass, gradient

        bounds = [(-12, 6)] * len(self.gaps)
        found = minimize(cost, np.log(self.gaps), jac=True, bounds=bounds, options={"maxiter": 8})
        return replace(self, gaps=tuple(np.exp(found.x).tolist())), None

    def draw(self, problem: Problem, outputs: Array, rng: np.random.Generator) -> Self:
        """A Metropolis step on the log of each gap in turn."""
        current, observed = self, problem.observed
        for k, rows in enumerate(self.kernel_constants(problem), 1):
            parameters, shift = (
                current.parameters,
                rng.standard_normal() * 1.5 / math.sqrt(rows + 1),
            )
            parameters[k] *= math.exp(shift)
            trial = self.with_parameters(parameters)
            gain = (current.cost(outputs, observed) - trial.cost(outputs, observed)).sum()
            gain += shift - (parameters[k] - current.parameters[k]) / MEAN_GAP
            current = trial if -rng.standard_exponential() < gain else current
        return current

    @property
    def kernel(self) -> int:
        return ORDINAL

    def kernel_constants(self, problem: Problem) -> Array:
        """The rows in each gap."""
        return np.bincount(problem.observed.y, minlength=len(self.gaps) + 2)[1:-1].astype(float)


def _cuts(gaps: Array) -> Array:
    """(..., classes + 1) ends of the classes, from −∞ to ∞."""
    ends = np.ones((*gaps.shape[:-1], 1))
    return np.concatenate([-np.inf * ends, 0 * ends, gaps.cumsum(axis=-1), np.inf * ends], axis=-1)


def _probabilities(ends: Array) -> Array:
    """Between (..., classes + 1, rows) standard ends, each from its nearer tail."""
    lower, upper = ends[..., :-1, :], ends[..., 1:, :]
    return np.asarray(np.where(lower > 0, ndtr(-lower) - ndtr(-upper), ndtr(upper) - ndtr(lower)))


def compiled_cost(interval: Any, gaussian: int) -> Any:
    """The twin of `cost` and `gradient`. `gaussian` is the tail that `interval` knows as such."""
    from core.simd.compiler import inner

    @inner
    def cost(out: Any, y: Any, parameters: Array, rows: int, real: int) -> float:
        total = 0.0
        for r in range(real):
            lower, upper = -math.inf, 0.0
            for k in range(1, int(y[r]) + 1):
                lower, upper = upper, upper + parameters[k] if k < len(parameters) else math.inf
            value, out[r], _ = interval(lower - out[r], upper - out[r], gaussian)
            total += value
        for r in range(real, rows):
            out[r] = 0
        return total

    return cost


def compiled_draw(evaluate: Any) -> Any:
    """The twin of `draw`."""
    from core.simd.compiler import subroutine

    @subroutine
    def draw(space: Any, position: Array, parameters: Array, cost: float, rng: Any) -> float:
        for k in range(1, len(parameters)):
            old, shift = (
                parameters[k],
                rng.standard_normal() * 1.5 / math.sqrt(space.constants[k - 1] + 1),
            )
            parameters[k] = old * math.exp(shift)
            trial = evaluate(space, position, parameters, k < 0)[1]
            if (
                -rng.standard_exponential()
                < cost - trial + shift - (parameters[k] - old) / MEAN_GAP
            ):
                cost = trial
            else:
                parameters[k] = old
        return cost

    return draw
