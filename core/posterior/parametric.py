"""Members that are distributions over the weights of a model."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from core.data import Units
from core.distributions import Distribution
from core.model import Model
from core.posterior.member import Marginal, Member
from core.values import Action, Array, Note, Remedy

if TYPE_CHECKING:
    from core.posterior.points import Points

# Past this many weights, a covariance leaves out the effects of groups: it grows with their square.
MOST_JOINT = 1000
FAMILY_WORDS = {
    "gaussian_process": "a Gaussian process",
    "time_series": "a model of trend and season",
    "network": "a network",
    "curve": "a curve",
}


class Parametric(Member):
    """`prior_precision` has one α for each group of weights, on its last axis."""

    model: Model
    prior_precision: Array

    @property
    @abstractmethod
    def best(self) -> Array:
        """The most probable weights."""

    @abstractmethod
    def moments(self, joint: bool = True) -> tuple[Array, Iterator[Array]]:
        """The weights' mean, and blocks of rows of a matrix F: their covariance is FᵀF.

        Unless `joint`, it may be wrong between the effects of different levels.
        """

    @abstractmethod
    def marginal(self, offset: Array, matrix: Array) -> Marginal:
        """The distribution of offset + weights @ matrix."""

    @abstractmethod
    def hyperparameters(self) -> tuple[Array, Array]:
        """Typical values of each α, and of the likelihood's parameters."""

    @abstractmethod
    def representatives(self) -> Array:
        """A few (count, size) weights, whose functions' mean is close to the member's."""

    @abstractmethod
    def interval(self, units: Units, level: float, sd: Array) -> Array:
        """(2, size) ends of each weight's central interval, in the user's units, as `sd` is."""

    @abstractmethod
    def sample(self, rng: np.random.Generator, count: int) -> "Points":
        """An even `count` of equally likely draws, balanced so that their moments are close."""

    def outputs_at(self, sample: "Points", x: Array) -> Array:
        """The (draws, outputs, rows) outputs as it predicts them, without any extra variance."""
        return sample.outputs(x)

    def predict(self, x: Array) -> Distribution:
        return self.model.warp.apply(self.latent(x))

    @abstractmethod
    def latent(self, x: Array) -> Distribution: ...

    def typical(self, x: Array) -> Array:
        model = self.model
        centre = model.likelihood.expected(model.function.values(self.representatives(), x))
        return np.asarray(model.warp.forward(centre).mean(axis=0))

    @property
    def typical_is_mean(self) -> bool:
        return self.model.mean_is_output and self.model.function.linear

    def names(self, units: Units) -> list[str]:
        return self.model.weight_names(units)

    def summary(self, units: Units, covariance: bool, level: float = 0.9) -> dict[str, Any]:
        model, size = self.model, self.model.function.size
        joint = self.covariance_size if covariance else 0
        mean, factor = self.moments(joint=joint == size)
        variance, matrix = np.zeros(size), np.zeros((joint, joint))
        for block in factor:
            rows = model.to_user_units(units, block, shift=False)
            variance += np.square(rows).sum(axis=0)
            matrix += rows[:, :joint].T @ rows[:, :joint]
        mode, mean = model.to_user_units(units, self.best), model.to_user_units(units, mean)
        lower, upper = self.interval(units, level, sd := np.sqrt(variance))
        figures = {"mode": mode, "mean": mean, "sd": sd, "lower": lower, "upper": upper}
        return figures | {"covariance": matrix if covariance else None}

    @property
    def covariance_size(self) -> int:
        """How many weights, from the first, a `summary` gives the covariance of."""
        function = self.model.function
        return function.size if function.size <= MOST_JOINT else function.shared.size

    @property
    def description(self) -> str:
        family = self.model.function.family
        return FAMILY_WORDS.get(family.kind, f"a {family.kind} model")

    def group_sd(self, units: Units) -> dict[str, float]:
        """The spread between groups of the intercept and by each input; for draws, its median."""
        each = self.model.function.group_sd(self.prior_precision, units, self.model.warp.scale)
        return {name: float(np.median(values)) for name, values in each.items()}

    def caveats(self) -> list[Note]:
        certain = "MAP keeps one point, so these figures show no uncertainty."
        laplace = Remedy("model", "inference.method", "laplace", "to have it")
        unidentified = (
            "A network's units can swap and flip, so its single weights differ between modes and "
            "chains. Only a formula that such changes leave alone, such as a sum of squares, has a "
            "mean that says something."
        )
        basis = (
            f"The weights of {self.description} share one function between them, so none is a "
            "feature's effect by itself."
        )
        effects = Action("ask_effects", "ask for `effects`", "to see that")
        function = self.model.function
        notes = [Note("point_estimate", certain, {}, (laplace,))] * self.certain
        notes += [Note("weights_not_identified", unidentified)] * (not function.identified)
        has_basis = function.family.kind in ("gaussian_process", "time_series")
        return notes + [Note("basis_weights", basis, {}, (effects,))] * has_basis
