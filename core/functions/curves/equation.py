"""A formula whose names are bound to inputs and to parameters. All is in the user's units."""

import json
import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

import numpy as np
from scipy.special import log_ndtr

from core.formula import Formula, parse
from core.formula.derivatives import differentiate, is_linear
from core.values import Array


class Parameter(NamedTuple):
    """Its prior is flat between the bounds, times a Gaussian if `sd` is finite.

    With `levels` it has a value for each: a label such as `state=treated`, and the input that is 1
    in that level's rows.
    """

    name: str
    lower: float = -math.inf
    upper: float = math.inf
    mean: float = 0.0
    sd: float = math.inf
    start: float | None = None
    levels: tuple[tuple[str, int], ...] = ()


@dataclass(frozen=True)
class Equation:
    """`inputs` has, for each variable of the formula, its column of x; −1 takes the next parameter.

    `shadowing` lists the constants, such as `e`, that are names here. θ is all the parameters'
    values, level after level.
    """

    text: str
    inputs: tuple[int, ...]
    parameters: tuple[Parameter, ...]
    shadowing: tuple[str, ...] = ()

    def pack(self) -> str:
        return json.dumps([self.text, self.inputs, self.parameters, self.shadowing])

    @staticmethod
    @lru_cache(maxsize=64)
    def unpack(packed: str) -> "Equation":
        text, inputs, parameters, shadowing = json.loads(packed)
        each = (Parameter._make([*p[:-1], tuple(map(tuple, p[-1]))]) for p in parameters)
        return Equation(text, tuple(inputs), tuple(each), tuple(shadowing))

    @cached_property
    def formula(self) -> Formula:
        return parse(self.text, self.shadowing)

    @cached_property
    def names(self) -> list[str]:
        return [
            name
            for p in self.parameters
            for name in [f"{p.name}[{label}]" for label, _ in p.levels] or [p.name]
        ]

    @property
    def size(self) -> int:
        return len(self.names)

    @cached_property
    def owners(self) -> Array:
        """The parameter that each entry of θ is a value of."""
        counts = [len(p.levels) or 1 for p in self.parameters]
        return np.repeat(np.arange(len(counts)), counts)

    def pooled(self) -> Self:
        """With one value of each parameter for all levels."""
        return replace(self, parameters=tuple(p._replace(levels=()) for p in self.parameters))

    # The prior

    def _each(self, field: str) -> Array:
        return np.array([getattr(p, field) for p in self.parameters], float)[self.owners]

    @cached_property
    def bounds(self) -> Array:
        """(2, size)."""
        return np.array([self._each("lower"), self._each("upper")])

    @cached_property
    def mean(self) -> Array:
        return self._each("mean")

    @cached_property
    def precision(self) -> Array:
        return self._each("sd") ** -2

    @cached_property
    def start(self) -> Array:
        """NaN where none was given."""
        return self._each("start")

    @cached_property
    def open_sides(self) -> Array:
        """(2, size): whether the prior is flat all the way down, and all the way up."""
        return np.asarray(np.isinf(self.bounds) & (self.precision == 0))

    @cached_property
    def log_prior_volume(self) -> float:
        """ln ∫exp(−½Σ precision·(θ − mean)²) over the bounds; ∞ for an improper prior."""
        with np.errstate(all="ignore"):
            ends = (self.bounds - self.mean) * np.sqrt(self.precision)
            low, high = log_ndtr(np.where(ends[0] > 0, -ends[::-1], ends))
            gaussian = high + np.log1p(-np.exp(low - high)) - np.log(self.precision / math.tau) / 2
            flat = np.log(self.bounds[1] - self.bounds[0])
        return float(np.where(self.precision > 0, gaussian, flat).sum())

    def prior_cost(self, theta: Array) -> Array:
        (used,) = self.precision.nonzero()
        return np.asarray(np.square(theta[..., used] - self.mean[used]) @ self.precision[used] / 2)

    # Values and derivatives

    @cached_property
    def _places(self) -> list[int]:
        """Where each parameter stands among the formula's variables."""
        return [k for k, column in enumerate(self.inputs) if column < 0]

    @cached_property
    def linear(self) -> Array:
        """Which entries of θ belong to a largest set of parameters that it is linear in."""
        variables = [self.formula.variables[k] for k in self._places]
        alone = [k for k, each in enumerate(variables) if is_linear(self.formula, [each])]
        best: list[int] = []
        for first in alone:
            chosen = [first]
            for k in alone:
                if k != first and is_linear(self.formula, {variables[j] for j in [*chosen, k]}):
                    chosen.append(k)
            best = max(best, chosen, key=len)
            if len(best) == len(alone):
                break
        return np.isin(self.owners, best)

    @cached_property
    def _layout(self) -> list[tuple[slice, list[int]]]:
        """Each parameter's entries of θ, and the inputs that mark its levels."""
        ends = np.cumsum([0, *np.bincount(self.owners)]).tolist()
        return [
            (slice(ends[k], ends[k + 1]), [column for _, column in p.levels])
            for k, p in enumerate(self.parameters)
        ]

    def _variables(self, theta: Array, x: Array) -> list[Array]:
        own = (
            theta[..., span] @ x[:, marks].T if marks else theta[..., span]
            for span, marks in self._layout
        )
        return [next(own) if k < 0 else np.ascontiguousarray(x[:, k]) for k in self.inputs]

    def values(self, theta: Array, x: Array) -> Array:
        """(..., rows), for (..., size) θ and (rows, inputs) x. What is undefined is NaN."""
        values = self.formula.broadcast(self._variables(theta, x))
        return np.broadcast_to(values, (*theta.shape[:-1], len(x)))

    @cached_property
    def waves(self) -> list[Formula]:
        """The arguments of its sines, cosines and tangents that have a parameter in them."""
        own = {self.formula.variables[k] for k in self._places}
        every = self.formula.arguments(("sin", "cos", "tan"))
        return list({each.steps: each for each in every if own & set(each.steps)}.values())

    def angles(self, theta: Array, x: Array) -> Array:
        """The (waves, ..., rows) values of those."""
        variables, shape = self._variables(theta, x), (*theta.shape[:-1], len(x))
        return np.array([np.broadcast_to(each.broadcast(variables), shape) for each in self.waves])

    def linearise(self, theta: Array, x: Array, only: Array | None = None) -> tuple[Array, Array]:
        """The values, and their (..., size, rows) derivatives by θ, or by `only` some of it."""
        lead, chosen = theta.shape[:-1], self.owners if only is None else self.owners[only]
        wanted = list(dict.fromkeys(chosen.tolist()))
        by = [self._places[k] for k in wanted]
        values, slopes = differentiate(self.formula, self._variables(theta, x), by)
        jacobian, at = np.empty((*lead, len(chosen), len(x))), 0
        for k, slope in zip(wanted, slopes, strict=True):
            if marks := self._layout[k][1]:
                jacobian[..., at : at + len(marks), :] = (
                    np.atleast_1d(slope)[..., None, :] * x[:, marks].T
                )
            else:
                jacobian[..., at, :] = slope
            at += len(marks) or 1
        return np.broadcast_to(values, (*lead, len(x))), jacobian
