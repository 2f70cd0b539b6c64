"""A curve's posterior density at many points at once, with its noise as unknown as its weights."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self, cast

import numpy as np

from core.blocks import row_blocks
from core.data import Observations
from core.distributions import Mixture
from core.functions import Curve
from core.likelihoods.numbers import DOF_GRID
from core.model import Model
from core.posterior import Points
from core.problem import Problem
from core.values import Array

# Small blocks stay in the processor's cache.
BLOCK_VALUES = 1 << 15
# The least variance of the noise, as a share of the target's. With less, rounding hides steps.
LEAST_NOISE = 1e-24
_STEP = 1e-5


@dataclass(frozen=True, eq=False)
class Density:
    """A point is the weights, then ln β and a number from 0 to 1 that picks ν, where learned.

    Gaussian noise needs neither, since its β is integrated out, under a prior flat in ln β.
    """

    problem: Problem
    model: Model

    @classmethod
    def of(cls, problem: Problem, model: Model) -> Self:
        """For the model at a mode, whose noise may be less than sampling can resolve."""
        parameters = model.likelihood.parameters
        if model.likelihood.learned:
            parameters[0] = min(parameters[0], 1 / (LEAST_NOISE * problem.target_variance))
        return cls(problem, model.with_parameters(parameters))

    @property
    def _floor(self) -> float:
        return LEAST_NOISE * self.problem.target_variance * self.problem.rows

    @property
    def curve(self) -> Curve:
        return cast(Curve, self.model.function)

    @cached_property
    def extras(self) -> int:
        """How many coordinates follow the weights."""
        noise = self.model.likelihood
        return (noise.learned and not noise.quadratic) * (1 + ("student_t" in noise.noise))

    @cached_property
    def limits(self) -> Array:
        return np.hstack(
            [self.curve.limits, np.array([[-np.inf, 0], [np.inf, 1]])[:, : self.extras]]
        )

    @cached_property
    def _precision(self) -> Array:
        prior = self.model.prior(self.problem)
        return np.asarray(prior.start[prior.index])

    @cached_property
    def _noise_prior(self) -> tuple[float, float]:
        """The rate and shape of β's Gamma prior."""
        rate, shape = self.model.likelihood.kernel_constants(self.problem)[1:3]
        return float(rate), float(shape)

    def parameters(self, points: Array) -> Array:
        """The likelihood's, for each point."""
        parameters = np.tile(self.model.likelihood.parameters, (len(points), 1))
        if self.extras:
            parameters[:, 0] = np.exp(points[:, self.curve.size].clip(-200, 200))
        if self.extras == 2:
            places = np.nan_to_num(points[:, -1]).clip(0, 1 - 1e-9) * len(DOF_GRID)
            parameters[:, 1] = DOF_GRID[places.astype(int)]
        return parameters

    def _blocks(self, count: int, width: int) -> Iterator[tuple[slice, Array, Observations]]:
        for rows in row_blocks(self.problem.rows, width, BLOCK_VALUES):
            x, observed = self.problem.x[rows], self.problem.observed.take(rows)
            for some in row_blocks(count, width * len(x), BLOCK_VALUES * width):
                yield some, x, observed

    def _costs(self, outputs: Array, parameters: Array, observed: Observations) -> Array:
        """(points, rows); for Gaussian noise, the squared residuals."""
        likelihood = self.model.likelihood
        if likelihood.quadratic:
            return np.asarray(np.square(outputs[:, 0] - observed.y))
        if not self.extras:
            return likelihood.cost(outputs, observed)
        each = cast(Mixture, likelihood.mixture(outputs, parameters, np.ones(len(outputs))))
        return -each.with_known_error(observed).component_log_likelihoods(observed).T

    def _totals(self, points: Array) -> Array:
        totals, parameters = np.zeros(len(points)), self.parameters(points)
        for some, x, observed in self._blocks(len(points), 1):
            outputs = self.curve.values(points[some, : self.curve.size], x)
            totals[some] += self._costs(outputs, parameters[some], observed).sum(axis=1)
        return totals

    def _log_density(self, points: Array, totals: Array) -> Array:
        likelihood, rows = self.model.likelihood, self.problem.rows
        weights, beta = points[:, : self.curve.size], likelihood.parameters[0]
        if likelihood.quadratic and likelihood.learned:
            totals = rows / 2 * np.log(totals + self._floor)
        elif likelihood.quadratic:
            totals = (beta * totals - rows * math.log(beta / math.tau)) / 2
        elif self.extras:
            (rate, shape), log_beta = self._noise_prior, points[:, self.curve.size]
            totals = totals + rate * np.exp(log_beta) - shape * log_beta
        density = -totals - np.square(weights) @ self._precision / 2
        return np.where(np.isfinite(density), density, -np.inf)

    def __call__(self, points: Array) -> Array:
        """ln p(y | point) + ln prior, without the prior's normaliser."""
        density = np.full(len(points), -np.inf)
        with np.errstate(all="ignore"):
            allowed = self.curve.allows(points[:, : self.curve.size])
            allowed &= ((points >= self.limits[0]) & (points <= self.limits[1])).all(axis=1)
            density[allowed] = self._log_density(points[allowed], self._totals(points[allowed]))
        return density

    def gradient(self, points: Array) -> Array:
        """The weights' part is exact for Gaussian noise; other costs are differenced by output."""
        likelihood, size = self.model.likelihood, self.curve.size
        gradient, totals = np.zeros(points.shape), np.zeros(len(points))
        for some, x, observed in self._blocks(len(points), size):
            outputs, derivatives = self.curve.derivatives(points[some, :size], x)
            if likelihood.quadratic:
                slopes = outputs - observed.y
                totals[some] += np.einsum("pkr,pkr->p", slopes, slopes)
            else:
                parameters = self.parameters(points[some])
                here, slopes = self._costs(outputs, parameters, observed), np.empty(outputs.shape)
                for k, shift in enumerate(np.eye(outputs.shape[1])[:, :, None]):
                    step = _STEP * (1 if k else likelihood.parameters[0] ** -0.5)
                    moved = self._costs(outputs + step * shift, parameters, observed)
                    slopes[:, k] = (moved - here) / step
                if self.extras:
                    parameters[:, 0] *= 1 + _STEP
                    moved = self._costs(outputs, parameters, observed)
                    gradient[some, size] -= (moved - here).sum(axis=1) / _STEP
            gradient[some, :size] -= np.einsum("pwkr,pkr->pw", derivatives, slopes)
        if likelihood.quadratic:
            beta = self.problem.rows / (totals[:, None] + self._floor)
            gradient *= beta if likelihood.learned else likelihood.parameters[0]
        elif self.extras:
            rate, shape = self._noise_prior
            gradient[:, size] += shape - rate * np.exp(points[:, size])
        gradient[:, :size] -= points[:, :size] * self._precision
        return gradient

    def member(
        self,
        points: Array,
        log_density: Array,
        log_weights: Array | None = None,
        kind: type[Points] = Points,
    ) -> Points:
        """From (chains, draws, ...) arrays. A β that was integrated out is drawn for each point."""
        likelihood, shape = self.model.likelihood, points.shape[:2]
        flat = points.reshape(-1, points.shape[-1])
        parameters = self.parameters(flat)
        if likelihood.quadratic and likelihood.learned:
            squares = self._totals(flat) + self._floor
            rng = self.problem.generator(len(flat))
            parameters[:, 0] = rng.chisquare(self.problem.rows, len(flat)) / squares
        return kind(
            self.model,
            np.ascontiguousarray(points[..., : self.curve.size]),
            log_density,
            parameters.reshape(*shape, -1),
            np.tile(self.model.prior(self.problem).start, (*shape, 1)),
            log_weights,
        )
