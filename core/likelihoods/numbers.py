"""Numbers: Gaussian or Student-t noise, of one size or of a size that depends on the inputs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from core.data import Observations
from core.distributions import Distribution, Mixture
from core.distributions.student import student_cdf, student_log_density
from core.likelihoods.likelihood import NUMBERS, Likelihood
from core.problem import Problem
from core.values import Array

# Each kind of noise: whether it has heavy tails, and whether it depends on the inputs.
NOISE_KINDS = {
    "gaussian": (False, False),
    "student_t": (True, False),
    "heteroscedastic": (False, True),
    "heteroscedastic_student_t": (True, True),
}
# Fewer rows than this say nothing of the noise's shape.
NOISE_ROWS = 25
# The degrees of freedom ν that Student-t noise may take, equally likely a priori. Heavier tails
# would let a network write off hard rows as outliers, at the cost of its mean.
DOF_GRID = np.array([3.0, 3.5, 4.0, 5.0, 6.5, 8.0, 11.0, 16.0, 25.0, 50.0, 100.0])
STARTING_DOF = 5.0
STARTING_SIGNAL_TO_NOISE = 30.0
# Chains give the precision β a Gamma prior of this shape, and this rate over the target's variance.
PRIOR_SHAPE, PRIOR_RATE = 0.05, 1e-9
# Heavier tails go with a narrower core: ln β rises by about this much for each 1 in 1/ν.
PRECISION_BY_TAIL = 1.6
LOG_VARIANCE_LIMIT = 40.0
# Far from the data the linearised log variance is all but unknown. Its mean is taken with at most
# this variance, since the lognormal's would overflow.
LOG_VARIANCE_SPREAD = 2.0
# The least noise variance of a row in a chain, as a share of the typical one.
LEAST_NOISE_SHARE = 1e-3


@Likelihood.register
@dataclass(frozen=True)
class Regression(Likelihood):
    """Noise about output 0, with the precision β and ν = `dof` degrees of freedom.

    If `varying`, output 1 is s(x) and a row's variance is exp(s)/β + `floor`. `ceiling` bounds
    the variance that it predicts. A `fixed` β is not learned.
    """

    kind = "numbers"

    precision: float = 1.0
    dof: float = math.inf
    varying: bool = False
    floor: float = 0.0
    ceiling: float = math.inf
    fixed: bool = False

    @classmethod
    def build(cls, problem: Problem) -> Self:
        given, kind = problem.noise.precision, problem.noise.kind
        precision = given * problem.warp.scale**2 if given else 1 / problem.target_variance
        y = problem.observed.y
        # Beyond the rows a log variance grows without bound, and a few draws' would set the mean.
        ceiling = max(float(np.ptp(y)) ** 2, 1 / precision) if len(y) else math.inf
        return cls(precision, ceiling=ceiling, fixed=bool(given)).with_noise(
            "" if kind == "auto" else kind
        )

    @property
    def outputs(self) -> int:
        return 1 + self.varying

    @property
    def mean_outputs(self) -> int:
        return 1

    @property
    def quadratic(self) -> bool:
        return not self.varying and math.isinf(self.dof)

    def output_suffixes(self, classes: Sequence[str]) -> list[str]:
        return ["", "[log_variance]"][: self.outputs]

    def offset(self, observed: Observations) -> float:
        return float(observed.y.mean())

    @property
    def noise(self) -> str:
        traits = math.isfinite(self.dof), self.varying
        return next(kind for kind, known in NOISE_KINDS.items() if known == traits)

    @property
    def robust(self) -> bool:
        return self.noise == "student_t"

    def noises(self, problem: Problem) -> tuple[str, ...]:
        free = problem.noise.kind == "auto" and not self.fixed and not problem.prior.flat
        if free and not problem.warp.needs_light_tails and problem.rows >= NOISE_ROWS:
            return "gaussian", "student_t", "heteroscedastic_student_t"
        return ("gaussian" if self.fixed else self.noise,)

    def with_noise(self, kind: str) -> Self:
        heavy, varying = NOISE_KINDS[kind or "gaussian"]
        return replace(self, dof=STARTING_DOF if heavy else math.inf, varying=varying)

    # The cost and its derivatives

    @property
    def efficiency(self) -> float:
        """The Fisher information on the mean, as a share of that under Gaussian noise."""
        return 1 - 2 / (self.dof + 3)

    def _added(self, observed: Observations | None) -> Array | float:
        """The part of each row's variance that β and s(x) do not set."""
        return self.floor

    def row_precision(self, outputs: Array, observed: Observations | None = None) -> Array:
        if not self.varying:
            return np.full_like(outputs[..., 0, :], self.precision)
        level = np.maximum(np.minimum(outputs[..., 1, :], LOG_VARIANCE_LIMIT), -LOG_VARIANCE_LIMIT)
        return np.asarray(1 / (np.exp(level) / self.precision + self._added(observed)))

    def _terms(self, outputs: Array, observed: Observations) -> tuple[Array, ...]:
        """Each row's residual, precision, scaled squared residual, and weight as an inlier."""
        residual, precision = observed.y - outputs[..., 0, :], self.row_precision(outputs, observed)
        extra = 0.0 if observed.fit_variance is None else observed.fit_variance
        squared = precision * (residual * residual + extra)
        if math.isinf(self.dof):
            return residual, precision, squared, np.ones_like(squared)
        return residual, precision, squared, (self.dof + 1) / (self.dof + squared)

    def cost(self, outputs: Array, observed: Observations) -> Array:
        _, precision, squared, _ = self._terms(outputs, observed)
        return np.asarray(-student_log_density(squared, self.dof) - 0.5 * np.log(precision))

    def gradient(self, outputs: Array, observed: Observations) -> Array:
        return self.cost_and_gradient(outputs, observed)[1]

    def cost_and_gradient(self, outputs: Array, observed: Observations) -> tuple[Array, Array]:
        if self.quadratic and observed.fit_variance is None:
            error = outputs - observed.y
            gradient, constant = self.precision * error, math.log(2 * math.pi / self.precision)
            return 0.5 * (gradient[0] * error[0] + constant), gradient
        residual, precision, squared, weight = self._terms(outputs, observed)
        gradient = np.empty((self.outputs, len(residual)))
        gradient[0] = -weight * precision * residual
        if self.varying:
            gradient[1] = (0.5 - 0.5 * weight * squared) * (1 - self._added(observed) * precision)
        return -0.5 * np.log(precision) - student_log_density(squared, self.dof), gradient

    def hessian(self, outputs: Array, observed: Observations) -> Array:
        residual, precision, squared, weight = self._terms(outputs, observed)
        fall = weight / (self.dof + squared)
        mean = precision * (weight - 2 * fall * precision * residual**2)
        if not self.varying:
            return np.asarray(mean[None, None])
        rest, free = weight - fall * squared, 1 - self._added(observed) * precision
        cross = precision * residual * rest * free
        noise = 0.5 * free * (squared * rest * free + (1 - weight * squared) * (1 - free))
        return np.array([[mean, cross], [cross, noise]])

    def fisher_root(self, outputs: Array, observed: Observations) -> Array:
        """With outliers weighted down."""
        if self.quadratic:
            return np.full((1, 1, len(observed)), math.sqrt(self.precision))
        _, precision, _, weight = self._terms(outputs, observed)
        root = np.zeros((self.outputs, self.outputs, len(observed)))
        root[0, 0] = np.sqrt(precision * weight * self.efficiency)
        if self.varying:
            root[1, 1] = math.sqrt(0.5 * (1 - 3 / (self.dof + 3))) * (
                1 - self._added(observed) * precision
            )
        return root

    # Predictions

    def expected(self, outputs: Array, parameters: Array | None = None) -> Array:
        return outputs[..., :1, :]

    def predictive(self, mean: Array, covariance: Array, residual_dof: float) -> Mixture:
        noise = self._noise()[:, None]
        return _about_gaussians(
            mean[..., None], covariance[:, None], noise, residual_dof, np.ones(1)
        )

    def _noise(self) -> Array:
        """β, ν, the floor and the ceiling that it predicts with."""
        ceiling = self.ceiling if self.varying else math.inf
        return np.array([*self._predicting(self.parameters), self.floor, ceiling])

    def _predicting(self, parameters: Array) -> Array:
        return parameters

    def stacked(
        self, each: Sequence[Self], residual_dofs: Array, weights: Array
    ) -> Callable[[Array, Array], Distribution]:
        noise = np.transpose([own._noise() for own in each])
        return lambda mean, covariance: _about_gaussians(
            mean[:, None], covariance[None], noise, residual_dofs, weights
        )

    def mixture(self, outputs: Array, parameters: Array, weights: Array) -> Mixture:
        location, (precision, dof) = np.ascontiguousarray(outputs[:, 0].T), parameters.T
        variance = np.broadcast_to(1 / precision, location.shape)
        if self.varying:
            limited = np.clip(outputs[:, 1].T, -LOG_VARIANCE_LIMIT, LOG_VARIANCE_LIMIT)
            variance = np.exp(limited, order="C") * variance
        variance = np.minimum(variance + self.floor, self.ceiling if self.varying else math.inf)
        noise_variance = variance / (1 - 2 / dof)
        return Mixture(weights, dof, location, np.sqrt(variance), noise_variance, 0 * location)

    def pointwise(
        self, outputs: Array, parameters: Array, observed: Observations
    ) -> tuple[Array, Array]:
        each = self.mixture(outputs, parameters, np.ones(len(outputs))).with_known_error(observed)
        ends = np.array([observed.y] if observed.lower is None else observed.range)
        ranks = student_cdf((ends[..., None] - each.location) / each.scale, each.dof)
        return each.component_log_likelihoods(observed), ranks[[0, -1]]

    # Learning β and ν

    @property
    def learned(self) -> bool:
        return not self.fixed

    def informative_rows(self, observed: Observations) -> float:
        return len(observed)

    @property
    def parameters(self) -> Array:
        return np.array([self.precision, self.dof])

    def with_parameters(self, parameters: Array) -> Self:
        return replace(self, precision=float(parameters[0]), dof=float(parameters[1]))

    def figures(self, parameters: Array, scale: float) -> dict[str, Array]:
        precision = {"noise_precision": parameters[..., 0] / scale / scale}
        return precision | ({"noise_dof": parameters[..., 1]} if self.dof < math.inf else {})

    def opening(self, problem: Problem) -> Self:
        precision = STARTING_SIGNAL_TO_NOISE / problem.target_variance
        return self if self.fixed else replace(self, precision=precision)

    def update(
        self, problem: Problem, outputs: Array, variance: Array, determined: float
    ) -> tuple[Self, Array | None]:
        """MacKay's update of β, for weighted rows. ν best explains the leave-one-out residuals."""
        if self.quadratic:
            squares = float(np.square(problem.observed.y - outputs[0]).sum())
            return replace(self, precision=best_precision(problem, determined, squares)), None
        variance = self.efficiency * variance
        observed = replace(problem.observed, fit_variance=variance)
        residual, precision, _, weight = self._terms(outputs, observed)
        leverage = np.minimum(weight * precision * variance, 0.999)
        squares = float(np.sum(weight * precision * residual**2)) / self.precision
        noise = replace(self, precision=best_precision(problem, float(leverage.sum()), squares))
        if math.isfinite(self.dof):
            left_out = precision * residual**2 / (1 - leverage)
            noise = replace(noise, dof=_best_dof(left_out, self.dof))
        return noise, variance

    def for_sampling(self, problem: Problem, flexible: bool) -> Self:
        """Put a floor on a flexible function's input-dependent noise, or it collapses on ties.

        A target that comes in steps finer than its noise has the rounding's variance at least.
        """
        noise, y = self, problem.observed.y
        if self.varying and flexible:
            gaps = np.diff(np.unique(y[problem.observed.exact]))
            rounding = float(np.median(gaps)) ** 2 / 12 if len(gaps) else 0.0
            floor = max(
                LEAST_NOISE_SHARE / self.precision, rounding * (rounding * self.precision < 1)
            )
            noise = replace(self, floor=floor)
        # An exact fit's β is past what the chain's prior allows.
        most = (
            math.inf if self.fixed else min(1e-2 / _least_variance(problem, self.quadratic), 1e12)
        )
        return replace(noise, precision=min(self.precision, most))

    def draw(self, problem: Problem, outputs: Array, rng: np.random.Generator) -> Self:
        """Gibbs for a Gaussian's β; else Metropolis on ln β, then on ν and ln β together."""
        observed, rate, shape = (
            problem.observed,
            PRIOR_RATE * problem.target_variance,
            self._prior_shape(problem),
        )
        if self._conjugate:
            rate += 0.5 * self._terms(outputs, observed)[2].sum() / self.precision
            return replace(self, precision=rng.gamma(shape + problem.rows / 2) / rate)
        noise = self
        for jumps in range(1 + math.isfinite(self.dof)):
            place = int(DOF_GRID.searchsorted(noise.dof)) + rng.choice([-1, 1])
            if jumps and not 0 <= place < len(DOF_GRID):
                continue
            dof = float(DOF_GRID[place]) if jumps else noise.dof
            shift = PRECISION_BY_TAIL * (1 / dof - 1 / noise.dof)
            shift += (4 - 3 * jumps) * rng.standard_normal() / math.sqrt(problem.rows + 1)
            trial = replace(noise, precision=noise.precision * math.exp(shift), dof=dof)
            gain = (noise.cost(outputs, observed) - trial.cost(outputs, observed)).sum()
            gain += shape * shift - rate * (trial.precision - noise.precision)
            noise = trial if -rng.standard_exponential() < gain else noise
        return noise

    def _prior_shape(self, problem: Problem) -> float:
        return PRIOR_SHAPE

    @property
    def _conjugate(self) -> bool:
        return math.isinf(self.dof) and not self.floor

    @property
    def kernel(self) -> int:
        return NUMBERS

    def kernel_constants(self, problem: Problem) -> Array:
        """The floor, the rate and shape of β's prior, whether it is conjugate, the rows counted."""
        prior = PRIOR_RATE * problem.target_variance, self._prior_shape(problem)
        counted = self.kernel_rows(problem.observed)[1].sum()
        return np.array([self.floor, *prior, self._conjugate, counted])


def _about_gaussians(
    mean: Array,
    covariance: Array,
    noise: Array,
    residual_dof: Array | float,
    weights: Array,
) -> Mixture:
    """For an (outputs, rows, components) mean and a (rows, components, outputs, outputs)
    covariance."""
    (precision, dof, floor, ceiling), weight_variance = noise, covariance[..., 0, 0]
    variance = np.broadcast_to(1 / precision, weight_variance.shape)
    if len(mean) > 1:
        spread = np.minimum(covariance[..., 1, 1], LOG_VARIANCE_SPREAD)
        level = mean[1].clip(-LOG_VARIANCE_LIMIT, LOG_VARIANCE_LIMIT)
        variance = variance * np.exp(level + spread / 2)
    variance = np.minimum(variance + floor, ceiling)
    with np.errstate(divide="ignore"):
        joint_dof = 1 / (1 / dof + 1 / residual_dof)
    # A Gaussian is as wide, at 90%, as a Student-t with this share of its variance as scale².
    scale = np.sqrt(variance + (1 - 2 / (dof + 1)) * weight_variance)
    noise_variance = variance / (1 - 2 / dof)
    return Mixture(
        weights, joint_dof, mean[0], scale, noise_variance, weight_variance, residual_dof
    )


def _least_variance(problem: Problem, quadratic: bool) -> float:
    """The floor on the noise: rounding for least squares, more where JᵀJ must be factorised."""
    return problem.target_variance * (1e-32 if problem.prior.flat and quadratic else 1e-10)


def best_precision(
    problem: Problem, determined: float, squares: float, exact: bool = False
) -> float:
    """β ← (rows − γ)/Σr² (MacKay 1992), kept finite where the fit passes through the rows."""
    free = max(problem.rows - determined, 0.05 * min(problem.rows, 10))
    return 1 / max(squares / free, _least_variance(problem, exact))


def _best_dof(squared: Array, current: float) -> float:
    """Move at most two places along the grid, judging each place at its own best scale."""
    place = int(np.abs(DOF_GRID - current).argmin())
    dof = DOF_GRID[max(place - 2, 0) : place + 3, None]
    scale = np.ones_like(dof)
    for _ in range(6):
        total = (squared / (dof * scale + squared)).sum(axis=1, keepdims=True)
        scale = np.maximum(total * scale * (dof + 1) / len(squared), 1e-12)
    fit = (student_log_density(squared / scale, dof) - 0.5 * np.log(scale)).sum(axis=1)
    return float(dof[fit.argmax(), 0])


def compiled_cost() -> Any:
    """The twin of `cost` and `gradient`: see `core.kernels.network`."""
    from core.simd.compiler import inner
    from core.simd.elementary import exp, log, maximum
    from core.simd.vectors import fill, load, store, total, where_less, width

    @inner
    def cost(
        out: Any, y: Any, counted: Any, space: Any, parameters: Array, rows: int, stride: int
    ) -> tuple[float, float]:
        """(Q, rest) with cost = β·Q + rest. Q is 0 unless the noise is Gaussian, with no floor."""
        precision, inverse_dof, floor = parameters[0], 1 / parameters[1], space.constants[0]
        varying = space.outputs == 2
        squares = rest = fill(out, 0.0)
        for r in range(0, rows, width(out)):
            counts = load(counted, r)
            error = (load(out, r) - load(y, r)) * counts
            pull, free = error, fill(out, 0.5)
            if varying:
                s = maximum(load(out, stride + r), -LOG_VARIANCE_LIMIT)
                s = where_less(LOG_VARIANCE_LIMIT, s, LOG_VARIANCE_LIMIT, s)
                if floor:
                    variance = exp(s) + floor * precision
                    s, pull = log(variance), error / variance
                    free = (variance - floor * precision) / variance * 0.5
                else:
                    pull = error * exp(0.0 - s)
                rest += s * counts * 0.5
            if inverse_dof:
                spread = pull * error * (precision * inverse_dof) + 1.0
                rest += log(spread) * (0.5 + 0.5 / inverse_dof)
                pull = pull * (1.0 + inverse_dof) / spread
            elif floor:
                rest += pull * error * (0.5 * precision)
            else:
                squares += pull * error
            pull *= precision
            store(out, r, pull)
            if varying:
                store(out, stride + r, (counts - pull * error) * free)
        return 0.5 * total(squares), 1.0 * total(rest)

    return cost


def compiled_draw(evaluate: Any) -> tuple[Any, Any]:
    """What the compiled cost leaves out of the log-likelihood, and the twin of `draw`."""
    from core.simd.compiler import inner, subroutine

    @inner
    def log_normaliser(space: Any, parameters: Array) -> float:
        precision, dof = parameters[0], parameters[1]
        constant = -0.5 * math.log(2 * math.pi)
        if dof < math.inf:
            constant = (
                math.lgamma((dof + 1) / 2) - math.lgamma(dof / 2) - 0.5 * math.log(dof * math.pi)
            )
        return float(space.constants[4] * (constant + 0.5 * math.log(precision)))

    @subroutine
    def draw(
        space: Any, position: Array, parameters: Array, squares: float, rest: float, rng: Any
    ) -> float:
        """Change the parameters in place, and return the cost's new `rest`."""
        rate, shape, conjugate = space.constants[1], space.constants[2], space.constants[3]
        if conjugate:
            parameters[0] = rng.standard_gamma(shape + 0.5 * space.rows) / (rate + squares)
            return rest
        trial = parameters.copy()
        for jumps in (0, 1):
            old, dof = parameters[0], parameters[1]
            place = (dof > DOF_GRID).sum() + (1 if rng.random() < 0.5 else -1)
            if jumps and (dof == math.inf or not 0 <= place < len(DOF_GRID)):
                continue
            trial[1] = DOF_GRID[place] if jumps else dof
            shift = PRECISION_BY_TAIL * (1 / trial[1] - 1 / dof)
            shift += (4 - 3 * jumps) * rng.standard_normal() / math.sqrt(space.rows + 1)
            trial[0] = old * math.exp(shift)
            _, new_rest = evaluate(space, position, trial, jumps < 0)
            gain = log_normaliser(space, trial) - log_normaliser(space, parameters)
            gain += rest - new_rest + shape * shift - rate * (trial[0] - old)
            if -rng.standard_exponential() < gain:
                parameters[0], parameters[1], rest = trial[0], trial[1], new_rest
        return rest

    return log_normaliser, draw
