"""A series' most probable kernel, given its rows and log-normal priors.

The evidence is exact under Gaussian noise. Any other likelihood is replaced by the Gaussian that
matches it at the mode, and the mode and the kernel are found in turn (Breslow & Clayton 1993).
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import cho_solve, lapack
from scipy.optimize import minimize

from core.data import Observations
from core.functions.kernel_evidence import with_precision
from core.functions.kernel_tuning import CONSTANT, MOST_OUTPUTS, LogNormal, output_variance
from core.functions.seasons import residuals
from core.functions.time_kernel import TimeKernel, Times, fixed_terms
from core.likelihoods import Likelihood
from core.linalg.covariance import cholesky
from core.problem import Problem
from core.stages import pulse
from core.values import Array

# These are in units of the variance from one row to the next that the fixed part leaves. Wider
# priors let a short series prove that its level or trend stands still, and its bars then do not
# widen. Narrower ones widen the bars of a series that does stand still.
LEVEL, TREND = LogNormal(0.1, 1.5), LogNormal(0.004, 2.0)
TRANSIENT, DRIFT, NOISE = LogNormal(0.15, 1.5), LogNormal(0.1, 2.0), LogNormal(0.25, 1.0)
# A slope keeps 95% of itself in a step, as is usual in damped smoothing. A transient or a drift
# that lasted much longer would be a level or a fixed season, and a much shorter one noise.
TREND_STEPS, TRANSIENT_STEPS, TURNS = LogNormal(20.0, 1.0), LogNormal(4.0, 1.0), LogNormal(8.0, 1.0)
# In units of `output_variance`: of the line over all rows, of all effects, and of a season.
LINE, EFFECTS, SEASON = LogNormal(0.3, 3.0), LogNormal(0.3, 2.0), LogNormal(0.1, 3.0)
# A larger decay expects a smoother season.
DECAY = LogNormal(2.0, 0.5)
# No setting goes more sds than this from its median, which keeps the matrices factorisable.
SD_RANGE = 5.0

# Time grows as the cube of the rows that are tuned on. More would tell the parts apart better.
MOST_ROWS = 300
# Where times repeat, this many rows of each tell noise from change. More leave fewer times.
REPEATS = 4
# The wandering part is tuned on times rounded to this share of a step, so that lags are few.
ROUNDING = 1 / 16
# The search ends at this slope, in nats for an sd of the prior, which is far within its spread.
TOLERANCE = 0.1
MOST_STEPS, TYPICAL_STEPS = 40, 25
# Turns between the mode and the kernel, and Newton's steps for each mode.
ROUNDS, MODE_STEPS = 3, 4
_LEAST_INFORMATION, _LEAST_CHANGE, _JITTER, _STEP = 1e-6, 1e-6, 1e-12, 1e-6


def seconds(rows: int, outputs: int) -> float:
    """The nominal cost of `tune`."""
    size = min(rows, MOST_ROWS)
    return TYPICAL_STEPS * (1.5e-3 + min(outputs, MOST_OUTPUTS) * size**2 * (3e-8 + 1e-10 * size))


def thinned(count: int, most: int) -> Array:
    """At most `most` rising indices below `count`: the last quarter in a row, and the others ever
    farther apart."""
    if count <= most:
        return np.arange(count)
    back = np.arange(most)
    growing = np.maximum(back - most // 4, 0) / max(most - 1 - most // 4, 1)
    return np.asarray(count - 1 - back - np.rint((count - most) * growing**2).astype(int))[::-1]


def chosen_rows(steps: Array, rng: np.random.Generator) -> Array:
    """The rows to tune on, in order of time."""
    order = np.lexsort((rng.random(len(steps)), steps))
    if len(order) <= MOST_ROWS:
        return order
    _, first, counts = np.unique(steps[order], return_index=True, return_counts=True)
    times = thinned(len(first), int(MOST_ROWS / np.minimum(counts, REPEATS).mean()))
    places = np.concatenate([first[k] + np.arange(min(counts[k], MOST_ROWS)) for k in times])
    ranks = places - first[np.searchsorted(first, places, side="right") - 1]
    return np.asarray(order[np.sort(places[np.argsort(ranks, kind="stable")[:MOST_ROWS]])])


class Working(NamedTuple):
    """(outputs, rows) targets `y` with Gaussian noise of `variance`, in place of a likelihood."""

    y: Array
    variance: Array

    @classmethod
    def at(cls, outputs: Array, observed: Observations, likelihood: Likelihood) -> Self:
        # Outputs that can all shift together have one degree of freedom fewer than their number.
        share = 1 - likelihood.shift_invariant / likelihood.outputs
        information = np.square(likelihood.fisher_root(outputs, observed)).sum(axis=0) / share
        variance = 1 / (information + _LEAST_INFORMATION)
        return cls(outputs - variance * likelihood.gradient(outputs, observed), variance)

    @classmethod
    def first(cls, observed: Observations, likelihood: Likelihood) -> Self:
        outputs = np.full((likelihood.outputs, len(observed)), likelihood.offset(observed) or 0.0)
        return cls.at(outputs, observed, likelihood)


def constant_variance(problem: Problem, likelihood: Likelihood) -> float:
    offset = (likelihood.offset(problem.observed) or 0.0) if problem.rows else 0.0
    return CONSTANT * (output_variance(problem) + offset**2)


def priors(variance: float, change: float, span: float, inputs: int, seasons: int) -> Array:
    """(2, settings) medians and sds of logs, in the order of `TimeKernel.of`."""
    each = [(LEVEL, change), (TREND, change), (TREND_STEPS, 1), (TRANSIENT, change)]
    each += [(TRANSIENT_STEPS, 1), (LINE, variance / span**2), (EFFECTS, variance / max(inputs, 1))]
    each += [(SEASON, variance), (DRIFT, change), (TURNS, 1), (DECAY, 1)] * seasons
    return np.array([(prior.median * unit, prior.common) for prior, unit in each]).T


class Rows:
    """Their covariance is linear in `parts`: γ at each distinct lag, and the fixed variances."""

    def __init__(self, steps: Array, others: Array, periods: Sequence[float], constant: float):
        self.periods, self.inputs, self.constant = periods, others.shape[1], constant
        self.terms = fixed_terms(Times.of(steps, periods), others)
        rounded = np.append(np.rint(steps / ROUNDING) * ROUNDING, 0.0)
        lags, index = np.unique(np.abs(rounded[:, None] - rounded), return_inverse=True)
        index = index.reshape(len(rounded), -1)
        self.lags, self.pairs, self.ends = Times.of(lags, periods), index[:-1, :-1], index[-1, :-1]

    def parts(self, settings: Array) -> Array:
        kernel = TimeKernel.of(settings.tolist(), self.periods)
        return np.append(kernel.variance(self.lags), kernel.fixed_variances(self.inputs))

    def covariance(self, parts: Array) -> Array:
        variogram, variances = np.split(parts, [len(self.lags.steps)])
        matrix = (variogram[self.ends, None] + variogram[self.ends] - variogram[self.pairs]) / 2
        matrix += (self.terms.T * variances) @ self.terms + self.constant
        matrix.flat[:: len(matrix) + 1] *= 1 + _JITTER
        return np.asarray(matrix)

    def cost(self, logs: Array, working: Working) -> tuple[float, Array]:
        """−ln evidence, up to a constant, and its gradient, by the logs of the settings and,
        last, of a factor on the noise's variance (Rasmussen & Williams 2006, equation 5.9)."""
        pulse()
        settings, count = np.exp(logs[:-1]), len(self.lags.steps)
        parts = self.parts(settings)
        matrix = self.covariance(parts)
        cost, by_noise, by_matrix = 0.0, 0.0, np.zeros_like(matrix)
        for y, noise in zip(working.y, working.variance * np.exp(logs[-1]), strict=True):
            factor = cholesky(matrix + np.diag(noise))[0]
            a, lower = cho_solve((factor, True), y), np.tril(lapack.dpotri(factor, lower=True)[0])
            own = (lower + np.tril(lower, -1).T - np.outer(a, a)) / 2
            cost += a @ y / 2 + np.log(factor.diagonal()).sum()
            by_noise += own.diagonal() @ noise
            by_matrix += own
        by_end = np.bincount(self.ends, by_matrix.sum(axis=0), count)
        by_lag = by_end - np.bincount(self.pairs.ravel(), by_matrix.ravel(), count) / 2
        by_parts = np.append(by_lag, ((self.terms @ by_matrix) * self.terms).sum(axis=1))
        moves = [
            self.parts(settings * (1 + step)) - parts for step in _STEP * np.eye(len(settings))
        ]
        return float(cost), np.append(np.array(moves) @ by_parts / _STEP, by_noise)


def tune(
    problem: Problem,
    likelihood: Likelihood,
    steps: Array,
    others: Array,
    periods: Sequence[float],
    chosen: Array,
) -> Array:
    """The settings of `TimeKernel.of`. `steps` and `others` are those of the `chosen` rows."""
    rows = Rows(steps, others, periods, constant_variance(problem, likelihood))
    block, variance = replace(problem, data=problem.data.take(chosen)), output_variance(problem)
    working = Working.first(block.observed, likelihood)
    change = _change(rows.terms, working.y) + _LEAST_CHANGE * variance
    medians, sds = priors(variance, change, max(np.ptp(steps), 1), rows.inputs, len(periods))
    z, noisy = np.zeros(len(sds) + 1), likelihood.learned and likelihood.quadratic
    outputs = np.full_like(working.y, likelihood.offset(block.observed) or 0.0)
    for _ in range(1 if likelihood.quadratic else ROUNDS):
        if not likelihood.quadratic:
            matrix = rows.covariance(rows.parts(medians * np.exp(sds * z[:-1])))
            outputs, updated = _mode(block, likelihood, matrix, outputs)
            # Its own update places any other parameters, and shows whether it learns a precision.
            noisy = noisy or updated.parameters[0] != likelihood.parameters[0]
            likelihood = with_precision(updated, likelihood.parameters[0])
            working = Working.at(outputs, block.observed, likelihood)
        precision = likelihood.parameters[0]
        centre = np.log(np.append(medians, NOISE.median * change * precision if noisy else 1.0))
        spread = np.append(sds, NOISE.common * noisy)
        busiest = np.argsort(working.variance.mean(axis=1), kind="stable")[:MOST_OUTPUTS]
        z = _search(rows, Working(*(each[busiest] for each in working)), centre, spread, z)
        if noisy:
            factor = np.exp(centre[-1] + spread[-1] * z[-1])
            likelihood = with_precision(likelihood, precision / factor)
    return np.asarray(medians * np.exp(sds * z[:-1]))


def _change(terms: Array, y: Array) -> float:
    """The variance from one row to the next, less what the terms explain if there are few."""
    terms = terms if 2 * len(terms) < y.shape[1] else terms[:0]
    moves = [residuals(np.diff(terms), each) for each in np.diff(y)] if y.shape[1] > 2 else [y]
    return float(np.mean(np.square(moves)) / (1 - len(terms) / y.shape[1]))


def _search(rows: Rows, working: Working, centre: Array, spread: Array, start: Array) -> Array:
    """The most probable z, where the logs are centre + spread·z and z is standard normal."""

    def cost(z: Array) -> tuple[float, Array]:
        value, gradient = rows.cost(centre + spread * z, working)
        return value + float(z @ z) / 2, spread * gradient + z

    bounds, options = (
        [(-SD_RANGE, SD_RANGE)] * len(start),
        {"gtol": TOLERANCE, "maxfun": MOST_STEPS},
    )
    return np.asarray(minimize(cost, start, jac=True, bounds=bounds, options=options).x)


def _mode(
    block: Problem, likelihood: Likelihood, matrix: Array, outputs: Array
) -> tuple[Array, Likelihood]:
    """Newton's steps from `outputs` towards the mode, and a step of the likelihood's learning."""
    observed, least = block.observed, np.inf
    a = np.zeros_like(outputs)
    for _ in range(MODE_STEPS):
        pulse()
        working = Working.at(outputs, observed, likelihood)
        factors = [cholesky(matrix + np.diag(noise))[0] for noise in working.variance]
        aim = np.array([cho_solve((f, True), y) for f, y in zip(factors, working.y, strict=True)])
        for trial in (a + (aim - a) / 2**halvings for halvings in range(8)):
            moved = trial @ matrix
            if (
                energy := likelihood.cost(moved, observed).sum() + np.vdot(trial, moved) / 2
            ) < least:
                a, outputs, least = trial, moved, energy
                break
    if not likelihood.learned:
        return outputs, likelihood
    noise = working.variance[0]
    leverages = np.maximum(1 - noise * lapack.dpotri(factors[0], lower=True)[0].diagonal(), 0)
    return outputs, likelihood.update(block, outputs, leverages * noise, float(leverages.sum()))[0]
