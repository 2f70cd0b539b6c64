"""A posterior as points: the draws of chains, weighted draws, or the cells of a grid."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, cast

import numpy as np

from core.blocks import row_blocks
from core.data import Units
from core.distributions import Distribution
from core.distributions.distribution import resample
from core.functions.layered import Layered
from core.model import Model
from core.posterior.member import Marginal, Member, Statistic
from core.posterior.parametric import Parametric
from core.values import Array, Arrays

LEAST_DRAWS = 4
REPRESENTATIVES = 20


def quantiles(values: Array, shares: Array, levels: list[float], cells: bool = False) -> Array:
    """Of weighted values. Those that stand for `cells` are first merged where they are equal."""
    distinct, places = np.unique(values, return_inverse=True)
    mass = np.bincount(places, shares) / shares.sum()
    if cells:
        return np.asarray(np.interp(levels, mass.cumsum() - mass / 2, distinct))
    return np.asarray(distinct[mass.cumsum().searchsorted(levels).clip(0, len(mass) - 1)])


@Member.register
@dataclass(frozen=True, eq=False)
class Points(Parametric):
    """Arrays are (chains, draws, ...). `parameters` are the likelihood's.

    `log_weights` is None where all points count alike. `log_posterior` ranks the points by density,
    up to a constant. `widening` is the share of the points' own variance that is added to a
    predicted number's, for the Monte Carlo error of their mean.
    """

    kind = "points"

    model: Model
    positions: Array
    log_posterior: Array
    parameters: Array
    prior_precision: Array
    log_weights: Array | None = None
    widening: Array | None = None

    @classmethod
    def sharing(
        cls,
        model: Model,
        positions: Array,
        prior_precision: Array,
        log_posterior: Array | None = None,
        log_weights: Array | None = None,
    ) -> Self:
        """One chain of (points, weights) positions that share the model's noise and one prior."""
        shape = (1, len(positions))
        return cls(
            model,
            positions[None],
            np.zeros(shape) if log_posterior is None else log_posterior[None],
            np.tile(model.likelihood.parameters, (*shape, 1)),
            np.tile(prior_precision, (*shape, 1)),
            None if log_weights is None else log_weights[None],
        )

    @property
    def flat(self) -> Array:
        """The (points, weights) positions of all chains."""
        return self.positions.reshape(-1, self.positions.shape[-1])

    @property
    def flat_parameters(self) -> Array:
        return self.parameters.reshape(len(self.flat), -1)

    @cached_property
    def shares(self) -> Array:
        """Each point's probability."""
        logs = np.zeros(len(self.flat)) if self.log_weights is None else self.log_weights.ravel()
        shares = np.exp(logs - logs.max())
        return np.asarray(shares / shares.sum())

    @property
    def exact(self) -> bool:
        """Whether the shares are probabilities, and not the weights of a random sample."""
        return False

    @property
    def _compiled(self) -> bool:
        """Points that the kernels sampled in single precision also predict with them."""
        return self.positions.dtype == np.float32

    @property
    def row_values(self) -> int:
        function = self.model.function
        return len(self.flat) * (function.outputs + function.hidden_units * (not self._compiled))

    def take(self, draws: slice | Array | tuple[Array, ...]) -> Self:
        """These draws of each chain, or these (chain, draw) pairs as one chain, counted alike."""
        index = (None, *draws) if isinstance(draws, tuple) else (slice(None), draws)
        names = "positions", "log_posterior", "parameters", "prior_precision"
        return replace(self, log_weights=None, **{n: getattr(self, n)[index] for n in names})

    def thinned(self, most: int) -> Self:
        """Evenly spaced along chains or, if weighted, resampled."""
        if len(self.flat) <= most:
            return self
        spaced = slice(None, None, -(-len(self.flat) // most))
        return self.take(spaced if self.log_weights is None else resample(self.shares, most))

    def outputs(self, x: Array) -> Array:
        """(points, outputs, rows)."""
        if self._compiled:
            from core.kernels.network import outputs

            return outputs(cast(Layered, self.model.function), self.flat, x)
        function = self.model.function
        blocks = row_blocks(len(self.flat), len(x) * function.hidden_units, 1 << 21)
        each = [function.values(self.flat[points], x) for points in blocks]
        return each[0] if len(each) == 1 else np.concatenate(each)

    def _new_outputs(self, x: Array) -> Array:
        precision = self.prior_precision.reshape(len(self.flat), -1)
        return self.model.with_extra(self.outputs(x), x, precision)

    def latent(self, x: Array) -> Distribution:
        latent = self.model.likelihood.mixture(
            self._new_outputs(x), self.flat_parameters, self.shares
        )
        return latent if self.widening is None else latent.widened(float(self.widening))

    def sample(self, rng: np.random.Generator, count: int) -> Self:
        return self.take(np.unravel_index(resample(self.shares, count), self.log_posterior.shape))

    def draw_means(self, x: Array, rng: np.random.Generator, count: int) -> Array:
        drawn = self.sample(rng, count)
        blocks = (drawn._new_outputs(x[rows]) for rows in row_blocks(len(x), drawn.row_values))
        return self.model.expected(
            np.concatenate(list(blocks), axis=-1, dtype=float), drawn.flat_parameters
        )

    @property
    def keeps_draws(self) -> bool:
        return True

    def points(self, rng: np.random.Generator, count: int) -> "Points":
        return self

    @property
    def best(self) -> Array:
        return np.asarray(self.flat[self.log_posterior.argmax()], dtype=float)

    def moments(self, joint: bool = True) -> tuple[Array, Iterator[Array]]:
        mean, blocks = self.shares @ self.flat, row_blocks(*self.flat.shape)
        return mean, ((self.flat[b] - mean) * np.sqrt(self.shares[b, None]) for b in blocks)

    def marginal(self, offset: Array, matrix: Array) -> Marginal:
        points, shares = offset + self.flat @ matrix, self.shares
        centred = points - shares @ points
        return Marginal(shares @ points, (shares * centred.T) @ centred, points, shares)

    def interval(self, units: Units, level: float, sd: Array) -> Array:
        values, tails = (
            self.model.to_user_units(units, self.flat),
            [(1 - level) / 2, (1 + level) / 2],
        )
        blocks = (values.T[weights] for weights in row_blocks(*values.T.shape))
        return np.transpose(
            [quantiles(v, self.shares, tails, self.exact) for b in blocks for v in b]
        )

    def hyperparameters(self) -> tuple[Array, Array]:
        return np.median(self.prior_precision, (0, 1)), np.median(self.parameters, (0, 1))

    def representatives(self) -> Array:
        if self.model.function.linear:
            return np.asarray(self.shares @ self.flat)[None]
        return np.asarray(self.flat[resample(self.shares, REPRESENTATIVES)])

    def evaluate(
        self,
        statistic: Statistic,
        units: Units,
        indices: list[int],
        rng: np.random.Generator,
        count: int,
    ) -> tuple[Array, Array]:
        blocks = (
            self.model.to_user_units(units, self.flat[b]) for b in row_blocks(*self.flat.shape)
        )
        return np.concatenate([statistic(block[:, indices]) for block in blocks]), self.shares

    def monte_carlo_error(self, deviations: Array, sd: float) -> float:
        """sd/√ESS for chains; for weighted draws, the delta method for a ratio of sums."""
        from arviz_stats.base import array_stats

        if self.log_weights is not None:
            # One draw says nothing of the scatter of others.
            lone = self.shares @ self.shares > 0.5
            return math.nan if lone else float(np.linalg.norm(self.shares * deviations))
        chains, draws, _ = self.positions.shape
        stuck = (self.positions[:, 0] == self.positions[:, -1]).all(axis=1).any()
        if stuck or draws < LEAST_DRAWS:
            return math.nan
        if not 0 < sd < math.inf:
            return sd
        ess = array_stats.ess(deviations.reshape(chains, draws) / sd, 0, 1, method="mean")
        return sd / math.sqrt(float(ess))

    def to_arrays(self) -> Arrays:
        arrays = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return {k: v for k, v in arrays.items() if v is not None} | {"model": self.model.pack()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        rest = {name: values for name, values in arrays.items() if name != "model"}
        return cls(Model.unpack(arrays["model"]), **rest)


@Member.register
class Cells(Points):
    """The points of a grid."""

    kind = "cells"

    @property
    def exact(self) -> bool:
        return True

    def monte_carlo_error(self, deviations: Array, sd: float) -> float:
        """None, except where a large grid was thinned and a point stands for others like it."""
        assert self.log_weights is not None
        dropped = 1 - np.exp(self.log_posterior - self.log_weights).ravel()
        return math.sqrt(dropped @ (self.shares * deviations) ** 2)
