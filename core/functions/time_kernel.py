"""A structural model of a series (Harvey 1989) as a Gaussian process, with time in typical steps.

Its fixed part is a straight line, linear effects of the other inputs, and each season's harmonics.
Its wandering part is the sum of a level (a random walk), a damped trend (whose slope is an
Ornstein–Uhlenbeck process), a transient (such a process itself), and each season's drift. That
part is measured from its value at time 0, so its covariance is (γ(a) + γ(b) − γ(a − b))/2, where
the variogram γ(h) is the variance of its change over h steps.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from core.values import Array

# More harmonics trace a sharper season, and cost two weights each. These fit 24 hours exactly.
MOST_HARMONICS = 12


def harmonics(period: float) -> Array:
    """The orders 1, 2, … that can be seen in steps. Months are a little uneven, hence the ¼."""
    return np.arange(1, min(int(period / 2 + 0.25), MOST_HARMONICS) + 1)


class Times(NamedTuple):
    """`waves` has, for each period, (2·harmonics, times) cosines and then sines."""

    steps: Array
    waves: list[Array]

    @classmethod
    def of(cls, steps: Array, periods: Sequence[float]) -> Self:
        angles = [np.outer(2 * np.pi * harmonics(period) / period, steps) for period in periods]
        return cls(steps, [np.vstack([np.cos(each), np.sin(each)]) for each in angles])


class Season(NamedTuple):
    """The fixed shape has `variance`. Its drift has the variance `drift`, and lasts `turns`
    periods. Harmonic k has a share of both that falls as k to the power −`decay`."""

    period: float
    variance: float
    drift: float
    turns: float
    decay: float

    @property
    def shares(self) -> Array:
        """One for each of its waves."""
        shares = harmonics(self.period) ** -self.decay
        return np.tile(shares / shares.sum(), 2)


class TimeKernel(NamedTuple):
    """The variances of the `level`'s change in a step, the `trend`'s slope, the `transient`, the
    `line`'s slope and each of the linear `effects`. The `_steps` are time constants."""

    level: float
    trend: float
    trend_steps: float
    transient: float
    transient_steps: float
    line: float
    effects: float
    seasons: tuple[Season, ...] = ()

    @classmethod
    def of(cls, settings: Sequence[float], periods: Sequence[float]) -> Self:
        """From its fields in order, and then each season's but for the period."""
        level, trend, trend_steps, transient, transient_steps, line, effects, *rest = settings
        seasons = tuple(Season(p, *rest[4 * k : 4 * k + 4]) for k, p in enumerate(periods))
        return cls(level, trend, trend_steps, transient, transient_steps, line, effects, seasons)

    def variogram(self, a: Times, b: Times) -> Array:
        """γ(a − b), as (a, b)."""
        lags = np.abs(a.steps[:, None] - b.steps)
        damped = lags / self.trend_steps
        total = self.level * lags
        total += 2 * self.trend * self.trend_steps**2 * (damped + np.expm1(-damped))
        total -= 2 * self.transient * np.expm1(lags / -self.transient_steps)
        for season, left, right in zip(self.seasons, a.waves, b.waves, strict=True):
            kept = np.exp(lags / -(season.turns * season.period))
            total += 2 * season.drift * (1 - kept * ((left.T * season.shares) @ right))
        return np.asarray(total)

    def variance(self, a: Times) -> Array:
        """Of the wandering part: γ(a)."""
        return self.variogram(a, Times.of(np.zeros(1), [s.period for s in self.seasons]))[:, 0]

    def covariance(self, a: Times, b: Times) -> Array:
        """Of the wandering part, as (a, b)."""
        return np.asarray((self.variance(a)[:, None] + self.variance(b) - self.variogram(a, b)) / 2)

    def fixed_variances(self, inputs: int) -> Array:
        """Of the weights of `fixed_terms`."""
        seasons = [season.variance * season.shares for season in self.seasons]
        return np.concatenate([[self.line], np.full(inputs, self.effects), *seasons])


def fixed_terms(times: Times, others: Array) -> Array:
    """(terms, rows): time, the (rows, inputs) other inputs, and the waves."""
    return np.vstack([times.steps, others.T, *times.waves])
