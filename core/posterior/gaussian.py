"""A posterior as a Gaussian about a mode."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtri, stdtrit

from core.blocks import row_blocks
from core.data import Units
from core.distributions import Distribution
from core.linalg.covariance import Covariance, Dense, load_covariance
from core.model import Model
from core.posterior.balanced import balanced
from core.posterior.member import JOINT_DRAWS, Marginal, Member, Statistic
from core.posterior.parametric import Parametric
from core.posterior.points import Points
from core.values import Array, Arrays, nested, under

PRIOR_DRAWS = 2000
# Where limits cut the distribution off, intervals come from so many draws, each tried so often.
# More of either are more exact, and slow the answer.
CUT_DRAWS, REDRAWS = 40_000, 60


@Member.register
@dataclass(frozen=True, eq=False)
class Gaussian(Parametric):
    """Without a `covariance`, the mode alone.

    It predicts through the function `linearised` at the mode, unless it is a prior: that is exact
    for the whole function, and at zero a linearised network is flat. `residual_dof` is rows − γ
    where the noise was learned, else infinite. Draws of identified weights then include the noise's
    uncertainty, and are Student-t; but not without `heavy_tails`, as in a model stored by 0.1.0.
    """

    kind = "gaussian"

    model: Model
    mode: Array
    covariance: Covariance | None
    prior_precision: Array
    residual_dof: float = np.inf
    linearised: bool = True
    heavy_tails: bool = True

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
    def typical_is_mean(self) -> bool:
        return self.model.mean_is_output and self.linearised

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

    @property
    def dof(self) -> float:
        """That of the weights' Student-t."""
        return self.residual_dof if self.model.function.identified else math.inf

    def _noise_factors(self, rng: np.random.Generator, count: int) -> Array:
        """(count, 1) draws of β over its estimate."""
        if self.certain or not self.heavy_tails or math.isinf(self.dof):
            return np.ones((count, 1))
        return np.asarray(rng.chisquare(self.dof, (count, 1)) / self.dof)

    def _drawn(self, rng: np.random.Generator, count: int) -> tuple[Array, Array]:
        moves = self._colour(rng.standard_normal((count, len(self.mode))))
        factors = self._noise_factors(rng, count)
        return self.mode + moves / np.sqrt(factors), factors

    def points(self, rng: np.random.Generator, count: int) -> Points:
        """Draws that the function does not allow are drawn again, and at last moved to a limit."""
        function, (positions, factors) = self.model.function, self._drawn(rng, count)
        for _ in range(REDRAWS):
            if not len(again := np.flatnonzero(~function.allows(positions))):
                break
            positions[again], factors[again] = self._drawn(rng, len(again))
        points = Points.sharing(self.model, positions.clip(*function.limits), self.prior_precision)
        points.parameters[0, :, :1] *= factors
        return points

    def sample(self, rng: np.random.Generator, count: int) -> Points:
        if self._cut_off or not self.linearised:
            return self.points(rng, count)
        dof = self.dof if self.heavy_tails and not self.certain else math.inf
        white, factors = balanced(rng, count, len(self.mode), dof)
        points = Points.sharing(self.model, self.mode + self._colour(white), self.prior_precision)
        points.parameters[0, :, 0] *= factors
        return points

    def outputs_at(self, sample: Points, x: Array) -> Array:
        if not self.linearised:
            return sample.outputs(x)
        mean, moves = self._moves(x, sample.flat - self.mode)
        return np.asarray(np.add(moves, mean, out=moves))

    @cached_property
    def _cut_off(self) -> bool:
        """Whether the function rules out enough of the distribution to matter."""
        function, rng = self.model.function, np.random.default_rng(0)
        return function.searches and not function.allows(self._drawn(rng, 2000)[0]).all()

    def interval(self, units: Units, level: float, sd: Array) -> Array:
        tails = np.array([1 - level, 1 + level]) / 2
        if self._cut_off:
            count = min(CUT_DRAWS, 100 * CUT_DRAWS // len(self.mode))
            return self.points(np.random.default_rng(0), count).interval(units, level, sd)
        ends = stdtrit(self.dof, tails) if math.isfinite(self.dof) else ndtri(tails)
        return np.asarray(self.model.to_user_units(units, self.mode) + ends[:, None] * sd)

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

    def all_outputs(self, x: Array) -> tuple[Array, Array]:
        """`outputs`, with the variance that the weights do not carry."""
        mean, covariance = self.outputs(x)
        if (extra := self.model.extra_variance(x, self._widened)) is not None:
            for k in range(self.model.likelihood.mean_outputs):
                covariance[:, k, k] += extra
        return mean, covariance

    def latent(self, x: Array) -> Distribution:
        if not self.linearised:
            return self._prior_points.latent(x)
        return self.model.likelihood.predictive(*self.all_outputs(x), self.residual_dof)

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
        white = rng.standard_normal((-(-count // 2), len(self.mode)))
        mean, moves = self._moves(x, self._colour(white))
        outputs = mean + np.concatenate([moves, -moves])[:count]
        return self.model.expected(self.model.with_extra(outputs, x, self._widened))

    def mean_factor(self, x: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Exact, where the weights are few. A warp is taken as straight, over ±1 deviation."""
        if not self.linearised or len(self.mode) > JOINT_DRAWS:
            return super().mean_factor(x, rng)
        mean, moves = self._moves(x, self._colour(np.eye(len(self.mode))))
        if (extra := self.model.extra_variance(x, self._widened)) is not None:
            # The rows share one deviate, as in `Model.with_extra`.
            moves = np.concatenate([moves, np.broadcast_to(np.sqrt(extra), (1, *mean.shape))])
        if self.model.warp.affine:
            return self.model.expected(mean)[0], self.model.warp.scale * moves[:, 0]
        sd, ends = np.maximum(np.linalg.norm(moves[:, 0], axis=0), 1e-9), np.stack([mean, mean])
        ends[:, 0] += [-sd, sd]
        low, high = self.model.expected(ends)[:, 0]
        return (low + high) / 2, moves[:, 0] * (high - low) / (2 * sd)

    def _moves(self, x: Array, steps: Array) -> tuple[Array, Array]:
        """The (outputs, rows) outputs at the mode, and how each row of `steps` moves them."""
        function, means, moves = self.model.function, [], []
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
        """Only the weights at `indices` are drawn, from their own joint distribution."""
        centre = self.model.to_user_units(units, self.mode)[indices]
        if self.certain or not indices:
            return statistic(centre[None]), np.ones(1)
        if self._cut_off:
            points = self.points(rng, min(count, 100 * CUT_DRAWS // len(self.mode)))
            return points.evaluate(statistic, units, indices, rng, count)
        root = np.linalg.qr(self._whitened(self.model.projection(units, indices)[1]).T, mode="r")
        sizes = ((b.stop - b.start, len(root)) for b in row_blocks(count, len(indices)))
        moves = (rng.standard_normal(size) @ root for size in sizes)
        values = [statistic(centre + m / np.sqrt(self._noise_factors(rng, len(m)))) for m in moves]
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
            "heavy_tails": np.array(self.heavy_tails),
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
            bool(arrays.get("heavy_tails", False)),
        )
