"""The user's own equation as a model's function."""

import json
import math
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import logit

from core.data import Data, Units
from core.distributions.warps import Warp
from core.functions.curves import counts, deviances, search
from core.functions.curves.deviances import LEAST_PROBABILITY
from core.functions.curves.equation import Equation
from core.functions.curves.modes import Modes, labelled_alike, sort_modes
from core.functions.curves.squares import Squares
from core.functions.function import Function, Pullback
from core.functions.priors import Group, WeightPrior
from core.likelihoods import Likelihood
from core.linalg.jacobian import Jacobian
from core.problem import Family, Problem
from core.values import Array

SEARCH_STREAM = 17
# α of the log variance's slope by a standardised input. Less lets few rows collapse the noise.
NOISE_PRECISION = 0.5


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value


@Function.register
@dataclass(frozen=True)
class Curve(Function):
    """The formula gives the target in its own units, and output 0 is that on the scale of `warp`:
    both sides are transformed, so parameters keep their meaning (Carroll & Ruppert 1984). Of two
    `classes` it gives the second's probability, and of ordered ones their latent number. Of a count
    it gives the mean, under latent noise whose deviation is `scatter`.

    The weights are θ less its prior's mean. Any output 1, the log variance, is linear in the inputs
    of `ranges`, each with its mean, deviation, least and greatest value; its weights follow.
    """

    kind = "curve"
    searches = True
    with_groups = "grouped_curve"

    packed: str
    outputs: int = 1
    ranges: tuple[tuple[int, float, float, float, float], ...] = ()
    warp: Warp = Warp()  # noqa: RUF009 (it is immutable)
    probability: bool = False
    scatter: float = 1.0
    modes: Modes = Modes()  # noqa: RUF009 (it is immutable)

    @classmethod
    def build(cls, data: Data, family: Family, outputs: int) -> Self:
        ranges = tuple(
            (k, float(v.mean()), float(v.std()), float(v.min()), float(v.max()))
            for k, v in enumerate(data.x.T)
            if len(v) and np.ptp(v) > 0
        )
        return cls(family.equation, outputs, ranges)

    def on_scale(self, problem: Problem) -> Self:
        return replace(self, warp=problem.warp, probability=problem.likelihood == "classes")

    def to_json(self) -> dict[str, Any]:
        own = {field.name: getattr(self, field.name) for field in fields(self)}
        return own | {"kind": self.kind, "warp": json.dumps(self.warp.to_json())}

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        parts: dict[str, Any] = {
            "ranges": _frozen(fields["ranges"]),
            "warp": Warp.from_json(json.loads(fields["warp"])),
            "modes": Modes(*_frozen(fields["modes"])),
        }
        return cls(**fields | parts)

    @cached_property
    def equation(self) -> Equation:
        return Equation.unpack(self.packed)

    @property
    def family(self) -> Family:
        return Family(self.kind, equation=self.packed)

    @property
    def shapes(self) -> list[tuple[int, int]]:
        return [(1, self.equation.size + len(self.ranges) * (self.outputs > 1))]

    @property
    def hidden_units(self) -> int:
        return self.equation.formula.cost // 4

    # Its outputs

    def theta(self, weights: Array) -> Array:
        return np.asarray(weights[..., : self.equation.size] + self.equation.mean)

    def link(self, values: Array) -> tuple[Array, Array | float]:
        """Output 0 for the formula's values, and its derivative by them."""
        if self.probability:
            held = values.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
            return logit(held), (held == values) / (held * (1 - held))
        if self.warp.outcome.whole:
            return counts.latent_of_mean(self.warp, self.scatter, values)
        if self.warp.kind == Warp.kind:
            return (values - self.warp.centre) / self.warp.scale, 1 / self.warp.scale
        return self.warp.latent(values), self.warp.slope(values)

    def _noise_design(self, x: Array) -> Array:
        each = [(x[:, k].clip(low, high) - mean) / sd for k, mean, sd, low, high in self.ranges]
        return np.reshape(each, (len(each), len(x)))

    def _outputs(self, first: Array, weights: Array, x: Array) -> Array:
        if self.outputs == 1:
            return first[..., None, :]
        return np.stack([first, weights[..., self.equation.size :] @ self._noise_design(x)], -2)

    def values(self, weights: Array, x: Array) -> Array:
        first, _ = self.link(self.equation.values(self.theta(weights), x))
        return self._outputs(first, weights, x)

    def derivatives(self, weights: Array, x: Array) -> tuple[Array, Array]:
        """For (..., size) weights: the outputs, and (..., size, outputs, rows) derivatives."""
        values, jacobian = self.equation.linearise(self.theta(weights), x)
        first, slope = self.link(values)
        with np.errstate(all="ignore"):
            jacobian *= np.atleast_1d(slope)[..., None, :]
        if self.outputs == 1:
            return first[..., None, :], jacobian[..., None, :]
        whole = np.zeros((*weights.shape, 2, len(x)))
        whole[..., : self.equation.size, 0, :] = jacobian
        whole[..., self.equation.size :, 1, :] = self._noise_design(x)
        return self._outputs(first, weights, x), whole

    def linearise(self, weights: Array, x: Array) -> tuple[Array, Pullback]:
        outputs, derivatives = self.derivatives(weights, x)
        return outputs, Jacobian.pullback(derivatives)

    # Its weights

    def prior(self, problem: Problem, likelihood: Likelihood) -> WeightPrior:
        equation, extra = self.equation, self.size - self.equation.size
        groups = [Group(p.name, 1.0, fixed=p.sd**-2) for p in equation.parameters]
        groups += [Group("log variance", 1.0, "noise", NOISE_PRECISION)] * bool(extra)
        index = [*equation.owners.tolist(), *[len(groups) - 1] * extra]
        return WeightPrior.of(groups, index, likelihood.pooling)

    @cached_property
    def origin(self) -> Array:
        return np.pad(self.equation.mean, (0, self.size - self.equation.size))

    @cached_property
    def limits(self) -> Array:
        limits = np.tile([[-np.inf], [np.inf]], self.size)
        limits[:, : self.equation.size] = self.equation.bounds - self.equation.mean
        return limits

    def allows(self, weights: Array) -> Array:
        """Inside the bounds, and with the labels of the mode that was found."""
        inside = ((weights >= self.limits[0]) & (weights <= self.limits[1])).all(axis=-1)
        return np.asarray(inside & labelled_alike(self.modes, self.theta(weights)))

    def weight_names(self, units: Units, suffixes: list[str]) -> list[str]:
        of_noise = [units.input_names[k] + s for k, *_ in self.ranges for s in suffixes[1:]]
        return self.equation.names + of_noise

    def unscaled(self, weights: Array, units: Units, centre: float, scale: float) -> Array:
        deviations = [sd for _, _, sd, *_ in self.ranges] * (self.outputs > 1)
        return np.asarray(weights / np.append(np.ones(self.equation.size), deviations))

    def involved_inputs(self, direction: Array) -> list[int]:
        return sorted({k for k in self.equation.inputs if k >= 0})

    # The search

    def squares(self, problem: Problem, likelihood: Likelihood) -> Squares:
        """A stand-in for the likelihood that has its modes in about the same places."""
        observed, ones = problem.observed, np.ones(problem.rows)
        if problem.data.classes or self.warp.outcome.whole:
            y, (lower, upper) = problem.data.target.y.astype(float), problem.data.target.range
            sides = 1.0 * np.isinf(upper) - np.isinf(lower)
            plain = Squares(self.equation, lambda f: (f, 1.0), problem.x, y, y, ones, sides, True)
            if self.probability:
                return replace(plain, learned=False, deviance=deviances.bernoulli)
            if problem.data.classes:
                return replace(plain, y=y - 0.5, target=y - 0.5)
            return replace(plain, deviance=deviances.poisson)
        lower, upper = observed.range
        variance = 1 / likelihood.parameters[0] * ones
        if observed.known_sd is not None:
            variance = (
                observed.known_sd**2 + problem.noise.extra * np.median(observed.known_sd) ** 2
            )
        return Squares(
            self.equation,
            self.link,
            problem.x,
            observed.y,
            self.warp.forward(observed.y),
            variance**-0.5,
            1.0 * np.isinf(upper) - np.isinf(lower),
            likelihood.learned,
        )

    def tuned(self, problem: Problem, likelihood: Likelihood) -> Self:
        """With the modes of a search. `restarts` multiplies its effort."""
        squares, rng = self.squares(problem, likelihood), problem.generator(SEARCH_STREAM)
        started = search.from_start(squares, rng)
        found = search.search(squares, started.theta, problem.method.restarts or 1, rng)
        curve = replace(self, modes=sort_modes(squares, found, started, rng))
        return curve._with_scatter(problem, likelihood) if self.warp.outcome.whole else curve

    def _with_scatter(self, problem: Problem, likelihood: Likelihood) -> Self:
        """That which suits the best mode."""
        if not likelihood.learned:
            return replace(self, scatter=float(likelihood.parameters[0] ** -0.5))
        weights = self.start(problem, None, problem.generator())

        def cost(log_sd: float) -> float:
            outputs = replace(self, scatter=math.exp(log_sd)).values(weights, problem.x)
            parameters = np.r_[math.exp(-2 * log_sd), likelihood.parameters[1:]]
            return float(
                np.sum(likelihood.with_parameters(parameters).cost(outputs, problem.observed))
            )

        best = minimize_scalar(cost, bounds=(-9, 1.5), method="bounded", options={"xatol": 0.03})
        return replace(self, scatter=math.exp(best.x))

    def start(self, problem: Problem, offset: float | None, rng: np.random.Generator) -> Array:
        weights = np.array(self.modes.best) - self.equation.mean
        return np.pad(weights, (0, self.size - self.equation.size))


def require_defined(problem: Problem) -> None:
    """Raises RowsError for rows at which no parameters give the formula a value."""
    likelihood = Likelihood.kinds[problem.likelihood].build(problem)
    curve = Curve(problem.family.equation).on_scale(problem)
    squares, rng = curve.squares(problem, likelihood), problem.generator(SEARCH_STREAM)
    if error := search.undefined(squares, rng, certain=True):
        raise error
