"""Taking a learned prior's shrinkage out of a member's draws, so that effects cover.

A prior that suits prediction pulls a weak effect towards zero, and narrows its interval too. So
each draw f becomes f + Φ(x)ᵀb, where Φ is a constant and the inputs, and b is drawn from its
posterior given that draw's residuals, under a wide prior. This is one Gibbs step of the model with
a free linear part. For a linear model it gives least squares, whatever the prior was; for any
other it leaves the draw's curved part as it is.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np
from scipy.linalg import cho_solve, solve_triangular
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import splu
from scipy.special import chdtrc, ndtri

from core.analysis.splines import Spline
from core.blocks import row_blocks
from core.data import Observations
from core.distributions import Mixture
from core.distributions.distribution import randomised
from core.linalg.arrow import ArrowJacobian
from core.linalg.covariance import cholesky
from core.posterior import Points
from core.posterior.balanced import balanced
from core.posterior.parametric import Parametric
from core.preprocessing.outliers import winsorised
from core.preprocessing.skew import skewed
from core.values import Array

# The prior variance of each b, for an input of unit variance, in the latent target's variance.
WIDE_VARIANCE = 2.0
# Curves are looked for in at most so many inputs.
MOST_CURVED = 50


class Training(NamedTuple):
    """The rows that a member learned from. `numeric` lists the inputs that are numbers."""

    x: Array
    target: Observations
    numeric: tuple[int, ...]


class Scores(NamedTuple):
    """Each row's log-likelihood about the member's centre, as a quadratic in one output.

    `score` is its slope, with the `variance`. `information` (outputs, rows) is how the slope falls
    as each output rises.
    """

    score: Array
    information: Array
    variance: Array


@dataclass(frozen=True, eq=False)
class Terms:
    """A constant, the inputs and any splines. Of effects by group, `taken` times each is taken off.

    That makes a step along a term leave to the groups only what their spread can explain.
    """

    member: Parametric
    output: int
    splines: tuple[Spline, ...] = ()
    centres: Array | float = 0.0
    scales: Array | float = 1.0
    taken: Array | None = None

    def values(self, x: Array) -> Array:
        """(terms, rows)."""
        inputs = x[:, :-1] if self.member.model.function.effects else x
        raw = np.vstack([np.ones(len(x)), inputs.T, *(each.terms(x) for each in self.splines)])
        raw -= self.centres
        raw /= self.scales
        return raw if self.taken is None else raw - (self.by_group(x) @ self.taken).T

    def by_group(self, x: Array) -> csr_array:
        """The output's (rows, effects) derivatives by the groups' effects."""
        function = self.member.model.function
        seeds = function.each_output(len(x))[[self.output]]
        return cast(ArrowJacobian, function.linearise(self.member.best, x)[1](seeds)).sparse()


class Shift(NamedTuple):
    """What is added to one output of each draw: (draws, terms) `weights` of the terms."""

    terms: Terms
    weights: Array

    def added(self, outputs: Array, x: Array) -> Array:
        outputs[:, self.terms.output] += self.weights @ self.terms.values(x)
        return outputs

    @property
    def mean(self) -> "Shift":
        return Shift(self.terms, self.weights.mean(axis=0, keepdims=True))


class _System(NamedTuple):
    """The terms at the training rows, the precision of their weights, and its part from priors."""

    terms: Terms
    design: Array
    precision: Array
    prior: Array


@dataclass(frozen=True, eq=False)
class Unshrinking:
    """The step for one `output` of a member's `sample`: 0, or that of a class."""

    member: Parametric
    sample: Points
    training: Training
    output: int

    @cached_property
    def _observed(self) -> Observations:
        target = self.training.target
        return target if target.y.dtype.kind == "i" else self.member.model.warp.observe(target)

    @cached_property
    def _centre(self) -> Array:
        """The (outputs, rows) outputs of a typical function."""
        function, weights = self.member.model.function, self.member.representatives()
        x, width = self.training.x, len(weights) * function.row_weights
        blocks = (function.values(weights, x[rows]) for rows in row_blocks(len(x), width))
        return np.hstack([block.mean(axis=0, dtype=float) for block in blocks])

    @cached_property
    def _parameters(self) -> Array:
        return self.member.hyperparameters()[1]

    @cached_property
    def skewed(self) -> bool:
        """Whether a number's residuals lean to one side, so that the likelihood misses the mean.

        Light tails are judged on the latent scale. Heavy ones pass over large values, which is
        harmless only if those balance in the target's own units.
        """
        target, known = self.training.target, self._observed.known_sd
        if target.y.dtype.kind == "i" or not target.exact.all() or known is not None:
            return False
        likelihood = self.member.model.likelihood
        noise = likelihood.mixture(self._centre[None], self._parameters[None], np.ones(1))
        if np.isfinite(cast(Mixture, noise).dof).any():
            return skewed(self._least_squares.score)
        return skewed(ndtri(randomised(noise.ranks(self._observed)).clip(1e-9, 1 - 1e-9)))

    @cached_property
    def _scores(self) -> Scores:
        if self.skewed:
            return self._least_squares
        likelihood = self.member.model.likelihood.with_parameters(self._parameters)
        root = likelihood.fisher_root(self._centre, self._observed)
        information = np.einsum("fr,fkr->kr", root[:, self.output], root)
        score = -likelihood.gradient(self._centre, self._observed)[self.output]
        return Scores(score, information, information[self.output])

    @cached_property
    def _least_squares(self) -> Scores:
        """Scores that aim at the mean whatever the noise's shape, each with its own variance.

        A likelihood with heavy tails would follow the mode of skewed noise.
        """
        model, centre, step = self.member.model, self._centre, 0.05 * self._spread
        moved = centre + step * np.eye(len(centre))[:, :1] * np.array([0, 1, -1])[:, None, None]
        mean, up, down = model.expected(moved, np.tile(self._parameters, (3, 1)))[:, 0]
        slope = (up - down) / (2 * step)
        # Where the mean hardly moves, as far below a threshold, one row would count for too much.
        divisor = np.maximum(slope, 0.1 * slope.mean())
        residuals = winsorised((self.training.target.y - mean) / divisor)
        variance = np.mean(residuals**2)
        information = np.zeros_like(centre)
        information[0] = slope / divisor / variance
        return Scores(residuals / variance, information, (residuals / variance) ** 2)

    @cached_property
    def _spread(self) -> float:
        y = self._observed.y
        return 1.0 if y.dtype.kind == "i" else float(y.std()) or 1.0

    def _system(self, splines: tuple[Spline, ...]) -> _System:
        function, x = self.member.model.function, self.training.x
        terms, weights = Terms(self.member, self.output, splines), self._weights
        design = terms.values(x)
        centres = design.mean(axis=1, keepdims=True) * function.family.intercept
        centres[0] = not function.family.intercept
        design -= centres
        scales = np.sqrt(np.mean(design**2, axis=1, keepdims=True))
        scales[scales < 1e-150] = 1.0
        design /= scales
        terms = replace(terms, centres=centres, scales=scales)
        prior = np.eye(len(design)) / self._prior_variance
        if function.effects:
            own, alpha = terms.by_group(x), self._group_precision
            weighted = own.T * weights
            taken = splu((weighted @ own + diags_array(alpha)).tocsc()).solve(weighted @ design.T)
            design -= (own @ taken).T
            terms, prior = replace(terms, taken=taken), prior + (taken.T * alpha) @ taken
        return _System(terms, design, (design * weights) @ design.T + prior, prior)

    @property
    def _weights(self) -> Array:
        return np.asarray(self._scores.information[self.output])

    @property
    def _prior_variance(self) -> float:
        """Rows too few for least squares leave no more to find than the residuals hold."""
        rows, inputs = self.training.x.shape
        wide = WIDE_VARIANCE * self._spread**2
        if rows >= 2 * inputs:
            return wide
        return min(wide, 1 / max(float(self._weights.mean()), 1e-300)) * float(rows / (2 * inputs))

    @cached_property
    def _group_precision(self) -> Array:
        """The α of each of the groups' effects."""
        function = self.member.model.function
        levels, width = function.effects or (0, 0)
        means = self.member.model.likelihood.mean_outputs
        alpha = function.widened(self.member.hyperparameters()[0])[-(width // means) :]
        return np.tile(alpha.repeat(means), levels)

    @cached_property
    def _draw_scores(self) -> Array:
        """Each draw's (draws, rows) scores."""
        x, (score, information, _) = self.training.x, self._scores
        result = np.empty((len(self.sample.flat), len(x)), np.float32)
        for rows in row_blocks(len(x), self.sample.row_values, 1 << 21):
            moves = self.member.outputs_at(self.sample, x[rows]) - self._centre[:, rows]
            result[:, rows] = score[rows] - np.einsum("dkr,kr->dr", moves, information[:, rows])
        return result

    def _pull_of_groups(self, terms: Terms, weights: Array) -> Array | float:
        """The slope of the groups' log prior along each term, at (..., size) weights."""
        if terms.taken is None:
            return 0.0
        return np.asarray(weights[..., -len(terms.taken) :] * self._group_precision @ terms.taken)

    def shift(self, rng: np.random.Generator, splines: tuple[Spline, ...] = ()) -> Shift:
        terms, design, precision, prior = self._system(splines)
        factor, (count, rows) = (cholesky(precision)[0], True), self._draw_scores.shape
        slopes = self._pull_of_groups(terms, self.sample.flat) + sum(
            self._draw_scores[:, block] @ design[:, block].T for block in row_blocks(rows, count)
        )
        likelihood, dof = self.member.model.likelihood, math.inf
        if likelihood.learned:
            spent = (
                len(prior) - np.trace(cho_solve(factor, np.eye(len(prior)))) / self._prior_variance
            )
            informative = likelihood.informative_rows(self._observed)
            dof = max(informative - spent, informative / 2 * (rows < 2 * len(prior)), 1.0)
        # The sandwich, which is the precision itself where the likelihood is trusted.
        scatter = cholesky((design * self._scores.variance) @ design.T + prior)[0]
        slopes = slopes + balanced(rng, count, len(prior), dof)[0] @ scatter.T
        return Shift(terms, cho_solve(factor, slopes.T, check_finite=False).T)

    def curve_tests(self) -> list[tuple[Spline, float]]:
        """A spline in each number, with the p-value of its score test beside the linear terms."""
        x, numeric = self.training.x, self.training.numeric
        if len(numeric) > MOST_CURVED:
            return []
        splines = tuple(s for i in numeric if (s := Spline.at_quantiles(x, i)).size)
        if not splines:
            return []
        terms, design, precision, _ = self._system(splines)
        slope = design @ self._scores.score + self._pull_of_groups(terms, self.member.best)
        straight = len(design) - sum(each.size for each in splines)
        root = cholesky(precision[:straight, :straight])[0]
        cross = solve_triangular(root, precision[:straight, straight:], lower=True)
        left = slope[straight:] - cross.T @ solve_triangular(root, slope[:straight], lower=True)
        own, found, start = precision[straight:, straight:] - cross.T @ cross, [], 0
        for spline in splines:
            at = slice(start, start := start + spline.size)
            statistic = left[at] @ np.linalg.pinv(own[at, at], hermitian=True) @ left[at]
            found.append((spline, float(chdtrc(spline.size, statistic))))
        return found
