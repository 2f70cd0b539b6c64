"""The two kinds of member that a posterior over weights has: a Gaussian, and a set of points."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from core import links
from core.blocks import row_blocks
from core.covariance import Covariance, load_covariance
from core.likelihoods import Regression
from core.model import Model
from core.predictive import Mixture, Predictive
from core.values import Array, Arrays

PRIOR_DRAWS = 2000


@dataclass(frozen=True, eq=False)
class Points:
    """Weighted points, as (chains, draws, ...) arrays.

    `log_weights` is None where all count alike. `log_posterior` ranks the points by density, up to
    a constant. `noise_precision` and `noise_dof` are ignored for classes. Points stored as float32
    were sampled with the compiled network, and predict with it. `widening` is the share of the
    points' own variance that is added to a predicted number's, for their mean's Monte Carlo error.
    """

    kind: ClassVar[str] = "points"

    model: Model
    positions: Array
    log_posterior: Array
    noise_precision: Array
    noise_dof: Array
    prior_precision: Array
    log_weights: Array | None = None
    widening: Array | None = None

    @classmethod
    def sharing(
        cls,
        model: Model,
        positions: Array,
        log_posterior: Array,
        prior_precision: Array,
        log_weights: Array | None = None,
    ) -> Self:
        """One chain of (points, weights) positions that share the model's noise and one prior."""
        noise = model.likelihood if isinstance(model.likelihood, Regression) else Regression()
        shape = (1, len(positions))
        return cls(
            model,
            positions[None],
            log_posterior[None],
            np.full(shape, noise.precision),
            np.full(shape, noise.dof),
            np.tile(prior_precision, (*shape, 1)),
            None if log_weights is None else log_weights[None],
        )

    @property
    def flat(self) -> Array:
        """The (points, weights) positions of all chains."""
        return self.positions.reshape(-1, self.positions.shape[-1])

    @cached_property
    def shares(self) -> Array:
        """Each point's probability."""
        logs = np.zeros(len(self.flat)) if self.log_weights is None else self.log_weights.ravel()
        shares = np.exp(logs - logs.max())
        return np.asarray(shares / shares.sum())

    @property
    def mode(self) -> Array:
        return np.asarray(self.flat[self.log_posterior.argmax()], dtype=float)

    @property
    def row_values(self) -> int:
        network = self.model.network
        held = 0 if self.positions.dtype == np.float32 else sum(network.hidden)
        return len(self.flat) * (network.outputs + held)

    def thinned(self, most: int) -> Self:
        """About `most` points at most: evenly spaced along chains or, if weighted, resampled."""
        if len(self.flat) <= most:
            return self
        kept: slice | Array = slice(None, None, -(-len(self.flat) // most))
        if self.log_weights is not None:
            kept = np.searchsorted(np.cumsum(self.shares), (np.arange(most) + 0.5) / most)
        return replace(
            self,
            positions=self.positions[:, kept],
            log_posterior=self.log_posterior[:, kept],
            noise_precision=self.noise_precision[:, kept],
            noise_dof=self.noise_dof[:, kept],
            prior_precision=self.prior_precision[:, kept],
            log_weights=None,
        )

    def outputs(self, x: Array) -> Array:
        """(points, outputs, rows)."""
        network = self.model.network
        if self.positions.dtype == np.float32:
            from core.kernels.network import outputs

            return outputs(network, self.flat, x)
        return network.forward(self.flat, network.design(x))[1]

    def predict(self, x: Array) -> Predictive:
        noise = self.noise_precision.ravel(), self.noise_dof.ravel()
        predictive = links.from_points(self.model.likelihood, self.outputs(x), self.shares, *noise)
        if self.widening is None or not isinstance(predictive, Mixture):
            return predictive
        extra = self.widening * predictive.location.var(axis=1, keepdims=True)
        scale, spread = np.sqrt(predictive.scale**2 + extra), predictive.weight_variance + extra
        return replace(predictive, scale=scale, weight_variance=spread)

    def to_arrays(self) -> Arrays:
        optional = {"log_weights": self.log_weights, "widening": self.widening}
        return {name: values for name, values in optional.items() if values is not None} | {
            "model": self.model.pack(),
            "positions": self.positions,
            "log_posterior": self.log_posterior,
            "noise_precision": self.noise_precision,
            "noise_dof": self.noise_dof,
            "prior_precision": self.prior_precision,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        rest = {name: values for name, values in arrays.items() if name != "model"}
        return cls(Model.unpack(arrays["model"]), **rest)


class Cells(Points):
    """The points of a grid, whose weights are exact, and not those of a random sample."""

    kind: ClassVar[str] = "cells"

    @property
    def kept_chance(self) -> Array:
        """1, except where a large grid was thinned and a point stands for others like it."""
        assert self.log_weights is not None
        return np.asarray(np.exp(self.log_posterior - self.log_weights).ravel())


@dataclass(frozen=True, eq=False)
class Gaussian:
    """A Gaussian about a mode, or without a `covariance` the mode alone.

    It predicts through the network `linearised` at the mode, unless it is a prior: that is exact
    for the whole network, and at zero the linearised one is flat. `residual_dof` is m − γ where β
    was learned, else infinite. `prior_precision` has one α a group.
    """

    kind: ClassVar[str] = "gaussian"

    model: Model
    mode: Array
    covariance: Covariance | None
    prior_precision: Array
    residual_dof: float = np.inf
    linearised: bool = True

    @property
    def row_values(self) -> int:
        network = self.model.network
        if not self.linearised:
            return self._points.row_values
        return 4 * network.outputs + sum(fan_in for fan_in, _ in network.shapes)

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        """(count, weights) independent draws."""
        if self.covariance is None:
            return np.tile(self.mode, (count, 1))
        white = rng.standard_normal((count, len(self.mode)))
        return np.asarray(self.mode + self.covariance.colour(white))

    @cached_property
    def _points(self) -> Points:
        half = self.sample(np.random.default_rng(0), PRIOR_DRAWS // 2)
        # Mirroring the last layer makes the prior's symmetry about zero exact.
        mirrored = half.copy()
        mirrored[:, self.model.network.spans[-1]] *= -1
        positions = np.vstack([half, mirrored])
        return Points.sharing(self.model, positions, np.zeros(PRIOR_DRAWS), self.prior_precision)

    def outputs(self, x: Array) -> tuple[Array, Array]:
        """The outputs' (outputs, rows) mean and (rows, outputs, outputs) covariance."""
        network = self.model.network
        mean = np.empty((network.outputs, len(x)))
        spread = np.zeros((len(x), network.outputs, network.outputs))
        width = self.covariance.row_values(network) if self.covariance else self.row_values
        for block in row_blocks(len(x), width):
            inputs, mean[:, block] = network.forward(self.mode, network.design(x[block]))
            if self.covariance:
                seeds = network.unit_seeds(block.stop - block.start)
                deltas = network.backward(self.mode, inputs, seeds)
                spread[block] = self.covariance.of_outputs(network, inputs, deltas)
        return mean, spread

    def predict(self, x: Array) -> Predictive:
        if not self.linearised:
            return self._points.predict(x)
        return links.from_gaussian(self.model.likelihood, *self.outputs(x), self.residual_dof)

    def to_arrays(self) -> Arrays:
        return (self.covariance.to_arrays() if self.covariance else {}) | {
            "model": self.model.pack(),
            "mode": self.mode,
            "prior_precision": self.prior_precision,
            "residual_dof": np.array(self.residual_dof),
            "linearised": np.array(self.linearised),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(
            Model.unpack(arrays["model"]),
            arrays["mode"],
            load_covariance(arrays),
            arrays["prior_precision"],
            float(arrays["residual_dof"]),
            bool(arrays["linearised"]),
        )
