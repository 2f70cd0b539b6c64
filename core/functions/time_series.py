"""A series as a function that is linear in its weights. `time_kernel` has the model.

The wandering part is carried by the features φ(t) = L⁻¹k(Z, t), where the knots Z are training
times and LLᵀ = k(Z, Z), as in `gaussian_process`. That is exact if Z holds every time. What the
series may do after the last of them is in `extra_variance`.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from core.blocks import BLOCK_VALUES, row_blocks
from core.data import Data, Units
from core.functions import time_tuning
from core.functions.function import Function, Pullback
from core.functions.gaussian_process import most_rank
from core.functions.priors import PINNED_PRECISION, Group, WeightPrior
from core.functions.seasons import find_period, residuals
from core.functions.time_kernel import TimeKernel, Times, fixed_terms, harmonics
from core.likelihoods import Likelihood
from core.linalg.covariance import cholesky, invert_lower
from core.linalg.jacobian import Jacobian
from core.problem import Family, Problem
from core.values import Array, ModelError

TUNING_STREAM = 72
# A share of the diagonal of k(Z, Z), so that times which nearly coincide can be factorised.
JITTER = 1e-12
# A step is at least this share of the mean gap, so that bursts of rows do not set the time scale.
LEAST_STEP = 0.1


class _Basis:
    """The constant, the fixed terms and φ, as functions of x. Their weights have unit variance."""

    def __init__(self, series: "TimeSeries") -> None:
        self.series, self.kernel = series, TimeKernel.of(series.settings, series.periods)
        self.knots = Times.of(np.array(series.knots), series.periods)
        self.sds = np.sqrt(self.kernel.fixed_variances(len(series.inputs)))
        self.first = 1 + len(self.sds)

    @cached_property
    def whitener(self) -> Array:
        """L⁻¹."""
        matrix = self.kernel.covariance(self.knots, self.knots)
        matrix += JITTER * np.diag(matrix.diagonal() + matrix.diagonal().min())
        return invert_lower(cholesky(matrix)[0])

    def times(self, x: Array) -> Times:
        return Times.of(self.series.steps(x), self.series.periods)

    def design(self, x: Array) -> Array:
        design = np.ones((self.first + len(self.knots.steps), len(x)))
        for rows in row_blocks(len(x), 6 * len(design)):
            times = self.times(x[rows])
            terms = fixed_terms(times, self.series.others(x[rows]))
            design[1 : self.first, rows] = self.sds[:, None] * terms
            if len(self.knots.steps):
                design[self.first :, rows] = self.whitener @ self.kernel.covariance(
                    self.knots, times
                )
        return design


@lru_cache(maxsize=32)
def _remembered(basis: _Basis, x: bytes, shape: tuple[int, int]) -> Array:
    """Searches and chains ask for the same blocks of rows at every step."""
    design = basis.design(np.frombuffer(x).reshape(shape))
    design.flags.writeable = False
    return design


@Function.register
@dataclass(frozen=True)
class TimeSeries(Function):
    """Its weights are one (terms, outputs) matrix: the constant, the `fixed_terms`, φ.

    Time is column `time` of x, counted in `step`s from the `last` training time. `knots` and
    `periods` are in steps. The columns `inputs`, less `centres` and over `scales`, have linear
    effects. `settings` are those of `TimeKernel.of`.
    """

    kind = "time_series"
    linear = True

    time: int
    last: float
    step: float
    knots: tuple[float, ...]
    periods: tuple[float, ...]
    inputs: tuple[int, ...]
    left_out: tuple[int, ...]
    centres: tuple[float, ...]
    scales: tuple[float, ...]
    settings: tuple[float, ...]
    outputs: int = 1

    @classmethod
    def build(cls, data: Data, family: Family, outputs: int) -> Self:
        """With a typical kernel, and only the calendar's seasons."""
        time, features = data.time or 0, data.input_features
        # A date's sines and cosines are left to the seasons.
        inputs = tuple(
            i
            for i, each in enumerate(features)
            if each != features[time] and i not in family.left_out
        )
        x = data.x if len(data.x) else np.zeros((1, len(features)))
        times = np.unique(x[:, time])
        last, step = float(times[-1]), _typical_gap(times)
        steps = (times - last) / step
        # The wandering part is 0 at the last time, which therefore needs no knot.
        knots = steps[time_tuning.thinned(len(steps), most_rank(len(x), outputs))[:-1]]
        periods = tuple(float(p / step) for p in data.periods if len(harmonics(p / step)))
        medians = time_tuning.priors(1.0, 0.1, max(-steps[0], 1), len(inputs), len(periods))[0]
        return cls(
            time,
            last,
            step,
            tuple(knots.tolist()),
            periods,
            inputs,
            family.left_out,
            centres=tuple(float(x[:, i].mean()) for i in inputs),
            scales=tuple(
                float(x[:, i].std()) if data.numeric[i] and np.ptp(x[:, i]) else 1.0 for i in inputs
            ),
            settings=tuple(medians.tolist()),
            outputs=outputs,
        )

    def steps(self, x: Array) -> Array:
        return np.asarray((x[:, self.time] - self.last) / self.step)

    def others(self, x: Array) -> Array:
        return np.asarray((x[:, self.inputs] - self.centres) / self.scales)

    def tuned(self, problem: Problem, likelihood: Likelihood) -> Self:
        """From these rows alone: nothing is kept of the rows that it was built or tuned on."""
        if not problem.rows:
            return self
        series = self.build(problem.data, self.family, likelihood.mean_outputs)
        likelihood, steps = likelihood.with_noise(""), series.steps(problem.x)
        periods = series.periods if problem.data.periods else series._found(problem, likelihood)
        chosen = time_tuning.chosen_rows(steps, problem.generator(TUNING_STREAM))
        others = series.others(problem.x[chosen])
        settings = time_tuning.tune(problem, likelihood, steps[chosen], others, periods, chosen)
        return replace(
            series, periods=periods, settings=tuple(settings.tolist()), outputs=self.outputs
        )

    def _found(self, problem: Problem, likelihood: Likelihood) -> tuple[float, ...]:
        """Any clear period of the mean at each time, once the other inputs are allowed for."""
        steps, y = self.steps(problem.x), time_tuning.Working.first(problem.observed, likelihood).y
        series = y[y.var(axis=1).argmin()]
        if 2 * len(self.inputs) < problem.rows:
            series = residuals(np.vstack([steps, self.others(problem.x).T]), series)
        times, index, counts = np.unique(steps, return_inverse=True, return_counts=True)
        period = find_period(times, np.bincount(index, series) / counts)
        return (period,) if period else ()

    def tuning_seconds(self, rows: int) -> float:
        """The nominal cost of `tuned`."""
        return 0.02 + 1e-6 * rows + time_tuning.seconds(rows, self.outputs)

    @cached_property
    def _basis(self) -> _Basis:
        return _Basis(self)

    @cached_property
    def shapes(self) -> list[tuple[int, int]]:
        return [(self._basis.first + len(self.knots), self.outputs)]

    @property
    def hidden_units(self) -> int:
        return len(self.knots)

    @property
    def family(self) -> Family:
        return Family(self.kind, left_out=self.left_out)

    def design(self, x: Array) -> Array:
        if len(x) * max(self.shapes[0][0], x.shape[1]) > BLOCK_VALUES:
            return self._basis.design(x)
        return _remembered(self._basis, np.asarray(x, float).tobytes(), x.shape)

    def values(self, weights: Array, x: Array) -> Array:
        matrix = self.layers(weights)[0].mT
        result = np.empty((*matrix.shape[:-1], len(x)))
        for rows in row_blocks(len(x), matrix.shape[-1]):
            result[..., rows] = np.tensordot(matrix, self.design(x[rows]), 1)
        return result

    def linearise(self, weights: Array, x: Array) -> tuple[Array, Pullback]:
        design = self.design(x)
        return self.layers(weights)[0].T @ design, lambda seeds: Jacobian([design], [seeds])

    def extra_variance(self, x: Array, precision: Array) -> Array:
        """k(t, t) − |φ|²: the variance of the wandering part, given its values at the knots."""
        basis, left = self._basis, np.empty(len(x))
        for rows in row_blocks(len(x), self.shapes[0][0]):
            carried = np.square(self.design(x[rows])[basis.first :]).sum(axis=0)
            left[rows] = basis.kernel.variance(basis.times(x[rows])) - carried
        return np.asarray(np.maximum(left, 0) / precision[..., :1])

    def prior(self, problem: Problem, likelihood: Likelihood) -> WeightPrior:
        """Tuning has put the variances into the terms. Group 0 is that of φ."""
        if problem.prior.flat:
            raise ModelError("A time series is a prior of its own. Use a Gaussian prior.")
        constant = time_tuning.constant_variance(problem, likelihood)
        groups = [
            # Its changes are noise too, and every row tells of their size. So its weights take no
            # degrees of freedom from the predictions, which a random walk would leave with none.
            Group("wandering", 1.0, "noise", fixed=1.0),
            Group("linear", 1.0, fixed=1.0),
            Group("season", 1.0, fixed=1.0),
            Group("intercept", 1.0, fixed=1 / constant),
        ]
        lines = 1 + len(self.inputs)
        counts = [1, lines, self._basis.first - 1 - lines, len(self.knots)]
        index = np.repeat([3, 1, 2, 0], counts)[:, None]
        if self.outputs > likelihood.mean_outputs:
            # β sets the level of the noise, and a line in its log would explode far from the rows.
            groups += [
                Group("noise", 0.5, "noise"),
                Group("noise linear", 1.0, "noise", fixed=PINNED_PRECISION),
                Group("noise season", 0.5, "noise"),
                Group("noise bias", 1.0, "noise", fixed=problem.rows + 1.0),
            ]
        index = index + 4 * (np.arange(self.outputs) >= likelihood.mean_outputs)
        return WeightPrior.of(groups, index.ravel().tolist(), likelihood.pooling)

    def weight_names(self, units: Units, suffixes: list[str]) -> list[str]:
        names = [units.input_names[i] for i in (self.time, *self.inputs)]
        terms = ["intercept", *(f"linear[{name}]" for name in names)]
        terms += [f"season[{k}]" for k in range(self._basis.first - len(terms))]
        terms += [f"basis[{k}]" for k in range(len(self.knots))]
        return [term + suffix for term in terms for suffix in suffixes]


def _typical_gap(times: Array) -> float:
    """The mean of the gaps near the median, which is right for months and for rounded times."""
    gaps = np.sort(np.diff(times))
    if not len(gaps):
        return 1.0
    median = gaps[(len(gaps) - 1) // 2]
    return float(max(gaps[np.abs(gaps - median) < median / 2].mean(), LEAST_STEP * gaps.mean()))
