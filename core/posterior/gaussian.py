"""A posterior as a Gaussian about a mode."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from core.blocks import row_blocks
from core.data import Units
from core.distributions import Distribution
from core.linalg.covariance import Covariance, Dense, load_covariance
from core.model import Model
from core.posterior.member import JOINT_DRAWS, Marginal, Member, Statistic
from core.posterior.parametric import Parametric
from core.posterior.points import Points
from core.values import Array, Arrays, nested, under

PRIOR_DRAWS = 2000


@Member.register
@dataclass(frozen=True, eq=False)
class Gaussian(Parametric):
    """Without a `covariance`, the mode alone.

    It predicts through the function `linearised` at the mode, unless it is a prior: that is exact
    for the whole function, and at zero a linearised network is flat. `residual_dof` is rows − γ
    where the noise was learned, else infinite.
    """

    kind = "gaussian"

    model: Model
    mode: Array
    covariance: Covariance | None
    prior_precision: Array
    residual_dof: float = np.inf
    linearised: bool = True

    @property
    def row_values(self) -> int:
        function = self.model.function
        if not self.linearised:
            return self._prior_points.row_values
        return 4 * function.outputs + sum(fan_in for fan_in, _ in function.shared.shapes)

    @property
    def certain(self) -> bool:
        return self.covariance is None

    @property
    def stack(self) -> Hashable | None:
        function, dense = (
            self.model.function,
            self.covariance and self.covariance.kind == Dense.kind,
        )
        if not (self.linearised and dense and function.compiled) or self.model.drift:
            return None
        return replace(function.family, hidden=(1,) * len(function.family.hidden))

    @property
    def _widened(self) -> Array:
        return self.model.function.widened(self.prior_precision)

    def _colour(self, white: Array) -> Array:
        return self.covariance.colour(white) if self.covariance else 0 * white

    def points(self, rng: np.random.Generator, count: int) -> Points:
        positions = self.mode + self._colour(rng.standard_normal((count, len(self.mode))))
        return Points.sharing(self.model, positions, self.prior_precision)

    @cached_property
    def _prior_points(self) -> Points:
        """Mirrored draws make the prior's symmetry about zero exact."""
        half = self.points(np.random.default_rng(0), PRIOR_DRAWS // 2).flat
        positions = np.vstack([half, self.model.function.mirrored(half)])
        return Points.sharing(self.model, positions, self.prior_precision)

    def outputs(self, x: Array) -> tuple[Array, Array]:
        """The outputs' (outputs, rows) mean and (rows, outputs, outputs) covariance."""
        function, count = self.model.function, self.model.function.outputs
        mean, spread = np.empty((count, len(x))), np.zeros((len(x), count, count))
        width = self.covariance.row_values(count) if self.covariance else self.row_values
        for block in row_blocks(len(x), width):
            mean[:, block], pullback = function.linearise(self.mode, x[block])
            if self.covariance:
                seeds = function.each_output(block.stop - block.start)
                spread[block] = self.covariance.of_outputs(pullback(seeds))
        return mean, spread

    def latent(self, x: Array) -> Distribution:
        if not self.linearised:
            return self._prior_points.latent(x)
        likelihood, (mean, covariance) = self.model.likelihood, self.outputs(x)
        if (extra := self.model.extra_variance(x, self._widened)) is not None:
            each = np.arange(likelihood.mean_outputs)
            covariance[:, each, each] += extra[:, None]
        return likelihood.predictive(mean, covariance, self.residual_dof)

    def stretched(self, factor: float) -> Self:
        if factor == 1:
            return self
        parameters = self.model.likelihood.parameters
        parameters[0] /= factor**2
        covariance = self.covariance and self.covariance.scaled(factor**2)
        return replace(self, model=self.model.with_parameters(parameters), covariance=covariance)

    def draw_means(self, x: Array, rng: np.random.Generator, count: int) -> Array:
        if not self.linearised:
            return self.points(rng, count).draw_means(x, rng, count)
        mean, moves = self._moves(x, rng.standard_normal((-(-count // 2), len(self.mode))))
        outputs = mean + np.concatenate([moves, -moves])[:count]
        return self.model.expected(self.model.with_extra(outputs, x, self._widened))

    def mean_factor(self, x: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Exact, where the weights are few."""
        if not (self.linearised and self.model.warp.affine) or len(self.mode) > JOINT_DRAWS:
            return super().mean_factor(x, rng)
        mean, moves = self._moves(x, np.eye(len(self.mode)))
        if (extra := self.model.extra_variance(x, self._widened)) is not None:
            # The rows share one deviate, as in `Model.with_extra`.
            moves = np.concatenate([moves, np.broadcast_to(np.sqrt(extra), (1, *mean.shape))])
        return self.model.expected(mean)[0], self.model.warp.scale * moves[:, 0]

    def _moves(self, x: Array, white: Array) -> tuple[Array, Array]:
        """The (outputs, rows) outputs at the mode, and how each row of `white` moves them."""
        function, steps, means, moves = self.model.function, self._colour(white), [], []
        for rows in row_blocks(len(x), function.row_weights * function.outputs):
            mean, pullback = function.linearise(self.mode, x[rows])
            means.append(mean)
            moves.append(pullback(function.each_output(mean.shape[1])).along(steps))
        return np.concatenate(means, axis=-1), np.concatenate(moves, axis=-1)

    @property
    def best(self) -> Array:
        return self.mode

    def moments(self, joint: bool = True) -> tuple[Array, Iterator[Array]]:
        if not self.covariance:
            return self.mode, iter(())
        factor = self.covariance.factor if joint else self.covariance.local_factor
        return self.mode, factor(len(self.mode))

    def _whitened(self, matrix: Array) -> Array:
        whiten = self.covariance.whiten if self.covariance else np.zeros_like
        return np.array([whiten(column) for column in matrix.T])

    def marginal(self, offset: Array, matrix: Array) -> Marginal:
        factor = self._whitened(matrix)
        return Marginal(offset + self.mode @ matrix, factor @ factor.T)

    def hyperparameters(self) -> tuple[Array, Array]:
        return self.prior_precision, self.model.likelihood.parameters

    def representatives(self) -> Array:
        return self.mode[None]

    def evaluate(
        self,
        statistic: Statistic,
        units: Units,
        indices: list[int],
        rng: np.random.Generator,
        count: int,
    ) -> tuple[Array, Array]:
        """Only the weights at `indices` are drawn, from their own joint Gaussian."""
        centre = self.model.to_user_units(units, self.mode)[indices]
        if self.certain or not indices:
            return statistic(centre[None]), np.ones(1)
        root = np.linalg.qr(self._whitened(self.model.projection(units, indices)[1]).T, mode="r")
        sizes = ((b.stop - b.start, len(root)) for b in row_blocks(count, len(indices)))
        values = [statistic(centre + rng.standard_normal(size) @ root) for size in sizes]
        return np.concatenate(values), np.full(count, 1 / count)

    def monte_carlo_error(self, deviations: Array, sd: float) -> float:
        return sd / math.sqrt(len(deviations))

    def to_arrays(self) -> Arrays:
        return nested("covariance", self.covariance.to_arrays() if self.covariance else {}) | {
            "covariance_kind": np.array(self.covariance.kind if self.covariance else ""),
            "model": self.model.pack(),
            "mode": self.mode,
            "prior_precision": self.prior_precision,
            "residual_dof": np.array(self.residual_dof),
            "linearised": np.array(self.linearised),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        kind = arrays["covariance_kind"].item()
        return cls(
            Model.unpack(arrays["model"]),
            arrays["mode"],
            load_covariance(kind, under("covariance", arrays)) if kind else None,
            arrays["prior_precision"],
            float(arrays["residual_dof"]),
            bool(arrays["linearised"]),
        )
