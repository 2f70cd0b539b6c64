"""A function, a likelihood and a warp: all that is needed, besides weights, to predict."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self, cast

import numpy as np
from scipy.special import ndtri

from core.blocks import row_blocks
from core.data import Units
from core.distributions import Mixture
from core.distributions.warped import component_moments
from core.distributions.warps import Warp
from core.functions import Function
from core.functions.priors import WeightPrior
from core.likelihoods import Likelihood
from core.problem import Family, Problem
from core.values import Array


class Drift(NamedTuple):
    """Past the `end` of the input `time`, the latent mean gains variance at this `rate`."""

    time: int
    end: float
    rate: float


@dataclass(frozen=True)
class Model:
    function: Function
    likelihood: Likelihood
    warp: Warp = Warp()  # noqa: RUF009 (it is immutable)
    drift: Drift | None = None

    @classmethod
    def build(cls, problem: Problem, family: Family | None = None) -> Self:
        """The model that the problem names, or that of another family. `auto` means linear here."""
        family = family or problem.family
        if family not in problem.memo:
            problem.memo[family] = cls._build(problem, family)
        return cast(Self, problem.memo[family])

    @classmethod
    def _build(cls, problem: Problem, family: Family) -> Self:
        likelihood = Likelihood.kinds[problem.likelihood].build(problem)
        family = replace(family, kind="linear") if family.kind == "auto" else family
        kind = Function.kinds[family.kind]
        kind = Function.kinds[kind.with_groups] if problem.data.groups else kind
        function = kind.build(problem.data, family, likelihood.outputs).on_scale(problem)
        return cls(function, likelihood, problem.warp)

    @property
    def least_squares(self) -> bool:
        """Whether the cost is a quadratic in the weights."""
        return self.function.linear and self.likelihood.quadratic

    @property
    def mean_is_output(self) -> bool:
        """Whether the target is a number whose mean is output 0, in other units."""
        return self.warp.affine and bool(self.likelihood.noise)

    @property
    def compiled(self) -> bool:
        """Whether the kernels know both parts."""
        return self.function.compiled and self.likelihood.kernel is not None

    def prior(self, problem: Problem) -> WeightPrior:
        key = self.function, self.likelihood.kind, self.likelihood.noise
        if key not in problem.memo:
            problem.memo[key] = self.function.prior(problem, self.likelihood)
        return cast(WeightPrior, problem.memo[key])

    def with_noise(self, kind: str) -> Self:
        likelihood = self.likelihood.with_noise(kind)
        function = self.function.with_outputs(likelihood.outputs)
        return replace(self, function=function, likelihood=likelihood)

    def with_parameters(self, parameters: Array) -> Self:
        return replace(self, likelihood=self.likelihood.with_parameters(parameters))

    def extra_variance(self, x: Array, precision: Array) -> Array | None:
        """The function's, and that of the drift."""
        extra = self.function.extra_variance(x, precision)
        if self.drift is None:
            return extra
        ahead = np.maximum(x[:, self.drift.time] - self.drift.end, 0)
        return np.asarray(self.drift.rate * ahead + (0 if extra is None else extra))

    def with_extra(self, outputs: Array, x: Array, precision: Array) -> Array:
        """(draws, outputs, rows) outputs, with draws of the `extra_variance` added.

        The rows of one draw share their deviate, so a row's answer does not depend on the others.
        """
        if (extra := self.extra_variance(x, precision)) is not None:
            count, width = len(outputs), self.likelihood.mean_outputs
            evenly = np.tile(ndtri((np.arange(count) + 0.5) / count), (width, 1))
            deviates = np.random.default_rng(0).permuted(evenly, axis=1).T
            outputs[:, :width] += deviates[:, :, None] * np.sqrt(extra)[..., None, :]
        return outputs

    def expected(self, outputs: Array, parameters: Array | None = None) -> Array:
        """The target's mean as (..., 1, rows), or the (..., classes, rows) probabilities."""
        if self.warp.affine:
            return self.warp.forward(self.likelihood.expected(outputs, parameters))
        each = outputs.reshape(-1, *outputs.shape[-2:])
        parameters = (
            np.tile(self.likelihood.parameters, (len(each), 1))
            if parameters is None
            else parameters
        )
        latent = cast(Mixture, self.likelihood.mixture(each, parameters, np.ones(len(each))))
        return component_moments(latent, self.warp)[0].T.reshape(*outputs.shape[:-2], 1, -1)

    def weight_names(self, units: Units) -> list[str]:
        return self.function.weight_names(units, self.likelihood.output_suffixes(units.classes))

    def to_user_units(self, units: Units, weights: Array, *, shift: bool = True) -> Array:
        """(..., weights) of the same function of the raw inputs; without `shift`, differences."""
        own = self.function.unscaled(weights, units, shift * self.warp.centre, self.warp.scale)
        own += shift * self.function.origin
        return own

    def projection(self, units: Units, indices: list[int]) -> tuple[Array, Array]:
        """An offset and a matrix: these weights, in the user's units, are offset + w @ matrix."""
        size = self.function.size
        blocks = (np.eye(b.stop - b.start, size, b.start) for b in row_blocks(size, size))
        matrix = [self.to_user_units(units, block, shift=False)[:, indices] for block in blocks]
        return self.to_user_units(units, np.zeros(size))[indices], np.vstack(matrix)

    def pack(self) -> Array:
        return self._packed

    @cached_property
    def _packed(self) -> Array:
        parts = self.function, self.likelihood, self.warp
        return np.array(
            json.dumps([*(part.to_json() for part in parts), *filter(None, [self.drift])])
        )

    @classmethod
    def unpack(cls, packed: Array) -> Self:
        function, likelihood, warp, *drift = json.loads(packed.item())
        return cls(
            Function.from_json(function),
            Likelihood.from_json(likelihood),
            Warp.from_json(warp),
            Drift(*drift[0]) if drift else None,
        )
