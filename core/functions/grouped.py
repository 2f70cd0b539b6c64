"""Any function, plus effects for the group that each row belongs to.

A row of level g has the mean outputs f(x) + z(x)ᵀb_g, where z is 1 and then the `Term`s, and
b_g ~ N(0, Σ). Priors on weights are diagonal, so the weights are u_g = L⁻¹b_g, where
Σ = L·diag(1/α)·Lᵀ. They follow those of f, as (levels, terms, mean outputs); their α follow its α.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np

from core.data import Data, Units
from core.functions import group_spread, group_terms
from core.functions.function import Function, Pullback
from core.functions.group_terms import Term
from core.functions.priors import WeightPrior
from core.likelihoods import Likelihood
from core.linalg.arrow import Arrow, ArrowJacobian
from core.linalg.covariance import Covariance
from core.problem import Family, Problem
from core.values import Array

# The effects' first variance, in the target's. More lets them take what the shared function should.
STARTING_SHARE = 0.1


def _without_groups(data: Data) -> Data:
    return replace(data, x=data.x[:, :-1], groups=0)


def _pooled(problem: Problem) -> Problem:
    return replace(problem, data=_without_groups(problem.data))


@Function.register
@dataclass(frozen=True)
class Grouped(Function):
    """The first `means` outputs have effects. `empty` lists the levels that have no rows.

    `mixing` is L, row by row. For it, `floors` and `widening`, see `group_spread.Spread`.
    """

    kind = "grouped"

    inner: Function
    outputs: int
    means: int
    levels: int
    terms: tuple[Term, ...]
    mixing: tuple[float, ...]
    floors: tuple[float, ...]
    widening: tuple[float, ...]
    empty: tuple[int, ...] = ()

    @classmethod
    def build(cls, data: Data, family: Family, outputs: int) -> Self:
        inner = Function.kinds[family.kind].build(_without_groups(data), family, outputs)
        terms = group_terms.choose(data, family.left_out, inner.slopes_by_group)
        means, ones = outputs if outputs == data.classes else 1, (1.0,) * (1 + len(terms))
        mixing = tuple(np.eye(len(ones)).ravel().tolist())
        return cls(inner, outputs, means, data.groups, terms, mixing, ones, ones).for_rows(data.x)

    def to_json(self) -> dict[str, Any]:
        own = {field.name: getattr(self, field.name) for field in fields(self)}
        return own | {"kind": self.kind, "inner": self.inner.to_json()}

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        terms = tuple(Term(i, waves, tuple(knots)) for i, waves, knots in fields["terms"])
        parts: dict[str, Any] = {"inner": Function.from_json(fields["inner"]), "terms": terms}
        return cls(**fields | parts)

    # What it takes from the function inside

    @property
    def linear(self) -> bool:  # type: ignore[override]
        return self.inner.linear

    @property
    def identified(self) -> bool:  # type: ignore[override]
        return self.inner.identified

    @property
    def searches(self) -> bool:  # type: ignore[override]
        return self.inner.searches

    @property
    def origin(self) -> Array:
        return np.pad(self.inner.origin, (0, self.size - self.inner.size))

    @property
    def limits(self) -> Array:
        return np.hstack([self.inner.limits, super().limits[:, self.inner.size :]])

    def allows(self, weights: Array) -> Array:
        return self.inner.allows(weights[..., : self.inner.size])

    def on_scale(self, problem: Problem) -> Self:
        return replace(self, inner=self.inner.on_scale(problem))

    @property
    def shared(self) -> Function:
        return self.inner

    @property
    def family(self) -> Family:
        return self.inner.family

    @property
    def hidden_units(self) -> int:
        return self.inner.hidden_units

    def design(self, x: Array) -> Array:
        """That of the shared weights."""
        return self.inner.design(x[:, :-1])

    def involved_inputs(self, direction: Array) -> list[int]:
        return self.inner.involved_inputs(direction)

    def with_outputs(self, outputs: int) -> Self:
        inner, means = self.inner.with_outputs(outputs), min(self.means, outputs)
        return replace(self, inner=inner, outputs=outputs, means=means)

    def with_family(self, data: Data, family: Family) -> Self:
        return replace(self, inner=self.inner.with_family(_without_groups(data), family))

    def tuned(self, problem: Problem, likelihood: Likelihood) -> Self:
        inner = self.inner.tuned(_pooled(problem), likelihood)
        return replace(self, inner=inner, means=likelihood.mean_outputs)

    def tuning_seconds(self, rows: int) -> float:
        return self.inner.tuning_seconds(rows)

    def start(self, problem: Problem, offset: float | None, rng: np.random.Generator) -> Array:
        shared = self.inner.start(_pooled(problem), offset, rng)
        return np.concatenate([shared, np.zeros(self.size - len(shared))])

    def mirrored(self, weights: Array) -> Array:
        shared, own = np.split(weights, [self.inner.size], axis=-1)
        return np.concatenate([self.inner.mirrored(shared), -own], axis=-1)

    def symmetries(self) -> tuple[Array, Array] | None:
        return super().symmetries() if self.identified else None

    # Its outputs

    @property
    def effects(self) -> tuple[int, int]:
        return self.levels, len(self.floors) * self.means

    @cached_property
    def shapes(self) -> list[tuple[int, int]]:
        return [*self.inner.shapes, self.effects]

    @cached_property
    def seen(self) -> Array:
        """Whether each level has rows."""
        return ~np.isin(np.arange(self.levels), self.empty)

    @cached_property
    def _mixing(self) -> Array:
        return np.reshape(self.mixing, (len(self.floors), -1))

    def for_rows(self, x: Array) -> Self:
        empty = np.setdiff1d(np.arange(self.levels), x[:, -1].astype(int))
        return replace(self, empty=tuple(empty.tolist()))

    def own(self, weights: Array) -> Array:
        """A (..., levels, terms, means) view of the effects."""
        return weights[..., self.inner.size :].reshape(
            *weights.shape[:-1], self.levels, -1, self.means
        )

    def _rows(self, x: Array) -> tuple[Array, Array, Array]:
        """Each row's level, whether that is known, and the (terms, rows) Lᵀz that u multiplies."""
        level = np.rint(x[:, -1]).astype(np.intp)
        return np.maximum(level, 0), (level >= 0) & self.seen[level], self._mixing.T @ self._z(x)

    def _z(self, x: Array) -> Array:
        return np.array([np.ones(len(x)), *(term.values(x) for term in self.terms)])

    def _added(self, outputs: Array, weights: Array, level: Array, z: Array) -> Array:
        outputs, own = outputs.astype(float), self.own(weights)
        for term, values in enumerate(z):
            outputs[..., : self.means, :] += own[..., term, :].mT.take(level, axis=-1) * values
        return outputs

    def values(self, weights: Array, x: Array) -> Array:
        level, known, z = self._rows(x)
        shared = self.inner.values(weights[..., : self.inner.size], x[:, :-1])
        return self._added(shared, weights, level, z * known)

    def linearise(self, weights: Array, x: Array) -> tuple[Array, Pullback]:
        level, known, z = self._rows(x)
        z = z * known
        shared, inner_pullback = self.inner.linearise(weights[: self.inner.size], x[:, :-1])

        def pullback(seeds: Array) -> ArrowJacobian:
            inner, own = inner_pullback(seeds), z[:, None] * seeds[..., None, : self.means, :]
            own = own.reshape(*seeds.shape[:-2], self.effects[1], len(x))
            return ArrowJacobian(inner.inputs, inner.deltas, own, level, self.levels)

        return self._added(shared, weights, level, z), pullback

    def extra_variance(self, x: Array, precision: Array) -> Array | None:
        """A new group's effects are drawn from the spread between groups."""
        _, known, z = self._rows(x)
        inner = self.inner.extra_variance(x[:, :-1], precision[..., : -len(z)])
        if known.all():
            return inner
        own = (1 / precision[..., -len(z) :]) @ np.square(z * ~known)
        return np.asarray(own if inner is None else own + inner)

    def copy_weights(self, source: Function, weights: Array, into: Array) -> None:
        """The effects are copied too if the source has the same terms, and are else zero."""
        size, old = self.inner.size, cast(Grouped, source)
        self.inner.copy_weights(source.shared, weights[: source.shared.size], into[:size])
        into[size:] = 0
        if source.effects == self.effects and old.terms == self.terms:
            self.own(into)[:] = np.linalg.solve(self._mixing, old._mixing) @ old.own(weights)

    # The spread between groups

    def prior(self, problem: Problem, likelihood: Likelihood) -> WeightPrior:
        """The spread is always learned: the user's prior is on the shared weights."""
        features = [problem.data.feature_names[k] for k in problem.data.input_features]
        names = [f"{label} by group" for label in self._labels(features)]
        names = [name + f" ({k})" * (name in names[:k]) for k, name in enumerate(names)]
        index = np.tile(np.repeat(np.arange(len(names)), self.means), self.levels)
        start = 1 / (STARTING_SHARE * problem.target_variance)
        shared = self.inner.prior(_pooled(problem), likelihood)
        return shared.with_effects(names, index, start, np.array(self.floors))

    def learn(
        self,
        problem: Problem,
        prior: WeightPrior,
        weights: Array,
        before: Array,
        after: Array,
        covariance: Covariance,
    ) -> tuple[Self, Array, Array]:
        count, own = len(self.floors), self.own(weights)
        arrow, variance = cast(Arrow, covariance), problem.target_variance
        new = group_spread.update(self._mixing, before[-count:], own, arrow, self.seen, variance)
        function = replace(
            self,
            mixing=tuple(new.mixing.ravel().tolist()),
            floors=tuple(new.floors.tolist()),
            widening=tuple(new.widening.tolist()),
        )
        own = np.linalg.solve(new.mixing, self._mixing) @ own
        weights = np.concatenate([weights[: self.inner.size], own.ravel()])
        precision = np.concatenate([after[:-count], new.precision])
        return function, weights, function._keeping_slopes(problem, prior, precision)

    def _keeping_slopes(self, problem: Problem, prior: WeightPrior, precision: Array) -> Array:
        """α with the prior of a shared slope at least as wide as its spread between groups.

        Few levels measure it so poorly that the evidence would prune it, error bar and all.
        """
        variances = np.square(self._mixing) @ (1 / precision[-len(self.floors) :])
        most = np.full(len(precision), np.inf)
        for (i, waves, knots), variance in zip(self.terms, variances[1:], strict=True):
            own = (
                np.array(prior.names) == problem.data.feature_names[problem.data.input_features[i]]
            )
            if not waves:
                most[np.flatnonzero(own & (prior.roles == "input"))] = knots[1] ** 2 / variance
        return np.asarray(np.minimum(precision, most))

    def widened(self, precision: Array) -> Array:
        count = len(self.widening)
        return np.concatenate([precision[:-count], precision[-count:] / self.widening])

    # In the user's units

    def _labels(self, inputs: list[str] | tuple[str, ...]) -> list[str]:
        waves = (f"~{term.waves}" * bool(term.waves) for term in self.terms)
        return ["intercept", *(inputs[t.input] + w for t, w in zip(self.terms, waves, strict=True))]

    def weight_names(self, units: Units, suffixes: list[str]) -> list[str]:
        labels = self._labels(units.input_names)
        return self.inner.weight_names(units, suffixes) + [
            f"{label}[{units.group or 'group'}={level}]{suffix}"
            for level in units.levels or range(self.levels)
            for label in labels
            for suffix in suffixes[: self.means]
        ]

    def _to_raw(self, units: Units) -> Array:
        """From a level's weights to its slopes by the raw inputs, and its intercept at their 0."""
        matrix = np.eye(len(self.floors))
        for k, (i, waves, knots) in enumerate(self.terms, 1):
            if not waves:
                matrix[k, k] = 1 / (knots[1] * units.scales[i])
                matrix[0, k] = -(knots[0] * units.scales[i] + units.centres[i]) * matrix[k, k]
        return np.asarray(matrix @ self._mixing)

    def unscaled(self, weights: Array, units: Units, centre: float, scale: float) -> Array:
        shared = self.inner.unscaled(weights[..., : self.inner.size], units, centre, scale)
        own = np.einsum("ij,...jk->...ik", self._to_raw(units), self.own(weights), optimize=True)
        own[..., 0] *= scale
        return np.concatenate([shared, own.reshape(*weights.shape[:-1], -1)], axis=-1)

    def group_sd(self, precision: Array, units: Units, scale: float) -> dict[str, Array]:
        """For a smooth deviation, its root mean square over the input's values."""
        each = (1 / precision[..., -len(self.floors) :]) @ np.square(self._to_raw(units)).T
        names = np.array(self._sources(units))
        return {
            name: abs(scale) * np.sqrt(each[..., names == name].sum(axis=-1))
            for name in names.tolist()
        }

    def _sources(self, units: Units) -> list[str]:
        """What each term is a function of."""
        return ["intercept", *(units.input_names[term.input] for term in self.terms)]
