"""What inference asks of a likelihood. Outputs are (..., outputs, rows), on the latent scale."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar, Self

import numpy as np

from core.data import Observations
from core.distributions import Distribution, union
from core.parts import Part
from core.problem import Problem
from core.values import Array

# The compiled twins, as `core.kernels.network.evaluate` tells them apart.
NUMBERS, INTERVALS, LOGISTIC, SOFTMAX, ORDINAL = range(5)


class Likelihood(Part):
    """A frozen dataclass. Only the abstract methods have to be written."""

    # How strongly each input's α is drawn towards that of all inputs, in weights.
    pooling: ClassVar[float] = 0.3

    @classmethod
    @abstractmethod
    def build(cls, problem: Problem) -> Self: ...

    @abstractmethod
    def cost(self, outputs: Array, observed: Observations) -> Array:
        """−ln p(row | outputs), as (..., rows)."""

    @abstractmethod
    def gradient(self, outputs: Array, observed: Observations) -> Array:
        """The cost's (outputs, rows) derivatives."""

    def cost_and_gradient(self, outputs: Array, observed: Observations) -> tuple[Array, Array]:
        """Worth writing where the two share work."""
        return self.cost(outputs, observed), self.gradient(outputs, observed)

    @abstractmethod
    def hessian(self, outputs: Array, observed: Observations) -> Array:
        """The cost's (outputs, outputs, rows) second derivatives."""

    @abstractmethod
    def fisher_root(self, outputs: Array, observed: Observations) -> Array:
        """(factors, outputs, rows) R, such that RᵀR is each row's Fisher information."""

    @abstractmethod
    def predictive(self, mean: Array, covariance: Array, residual_dof: float) -> Distribution:
        """For Gaussian outputs: an (outputs, rows) mean, and (rows, outputs, outputs) covariance.

        `residual_dof` counts the rows that the noise level was learned from.
        """

    @abstractmethod
    def mixture(self, outputs: Array, parameters: Array, weights: Array) -> Distribution:
        """For (points, outputs, rows) outputs. Each point has its `parameters` and a weight."""

    @abstractmethod
    def expected(self, outputs: Array, parameters: Array | None = None) -> Array:
        """The target's mean as (..., 1, rows), or the (..., classes, rows) probabilities."""

    def pointwise(
        self, outputs: Array, parameters: Array, observed: Observations
    ) -> tuple[Array, Array | None]:
        """For the points of `mixture`: (rows, points) log-likelihoods and any (2, rows, points)
        ranks."""
        return -self.cost(outputs, observed).T, None

    def stacked(
        self, each: Sequence[Self], residual_dofs: Array, weights: Array
    ) -> Callable[[Array, Array], Distribution]:
        """`predictive` for one row under many likelihoods at once, which stand in for the rows."""
        return lambda mean, covariance: union(
            [
                own.predictive(mean[:, [k]], covariance[[k]], residual_dofs[k])
                for k, own in enumerate(each)
            ],
            weights,
        )

    # The outputs

    @property
    def outputs(self) -> int:
        return 1

    @property
    def mean_outputs(self) -> int:
        """How many outputs set the target's mean. Any after them set its noise."""
        return self.outputs

    @property
    def shift_invariant(self) -> bool:
        """Whether adding a constant to all outputs changes nothing."""
        return False

    @property
    def quadratic(self) -> bool:
        """Whether the cost is ½·`parameters[0]`·(y − output)², up to a constant."""
        return False

    def output_suffixes(self, classes: Sequence[str]) -> list[str]:
        """What tells the outputs apart, in the names of weights."""
        return [""] * self.outputs

    def offset(self, observed: Observations) -> float | None:
        """A value of output 0 to begin a search from."""
        return None

    def separation(self, variance: float) -> bool:
        """Whether an output of this variance, under a flat prior, has run off to infinity."""
        return False

    # Its own parameters

    @property
    def learned(self) -> bool:
        """Whether `update` and `draw` change it."""
        return False

    @property
    def coupled(self) -> list[int]:
        """The learned `parameters` whose uncertainty adds to that of the weights."""
        return []

    def informative_rows(self, observed: Observations) -> float:
        """How many measured rows these are worth for learning the noise level; ∞ if there is
        none."""
        return math.inf

    @property
    def parameters(self) -> Array:
        """The first scales the Fisher information, as a noise's precision β does."""
        return np.ones(1)

    def row_precision(self, outputs: Array) -> Array:
        """That of each row's noise."""
        return np.full_like(outputs[..., 0, :], self.parameters[0])

    def with_parameters(self, parameters: Array) -> Self:
        return self

    def figures(self, parameters: Array, scale: float) -> dict[str, Array]:
        """(..., parameters) by the names that are reported, for a target `scale` times as large."""
        return {}

    def opening(self, problem: Problem) -> Self:
        """What a search from random weights begins with."""
        return self

    def update(
        self, problem: Problem, outputs: Array, variance: Array, determined: float
    ) -> tuple[Self, Array | None]:
        """A step up the evidence, and the rows' new `fit_variance`.

        `variance` is that of output 0 in each row, unless it is `quadratic`. `determined` is γ.
        """
        return self, None

    def for_sampling(self, problem: Problem, flexible: bool) -> Self:
        """What a chain begins with. A `flexible` function can follow single rows."""
        return self

    def draw(self, problem: Problem, outputs: Array, rng: np.random.Generator) -> Self:
        """A Markov step that keeps the parameters' posterior, given the outputs."""
        return self

    # Its variants, for `auto` to choose among

    @property
    def noise(self) -> str:
        """The name of this variant; empty if there is only one."""
        return ""

    @property
    def robust(self) -> bool:
        """Whether it is meant to pass over a few outlying targets."""
        return False

    def noises(self, problem: Problem) -> tuple[str, ...]:
        """The variants to try."""
        return (self.noise,)

    def with_noise(self, kind: str) -> Self:
        """An empty `kind` gives the variant that searches begin with."""
        return self

    # Its compiled twin

    @property
    def kernel(self) -> int | None:
        """None leaves it to the NumPy sampler."""
        return None

    def kernel_rows(self, observed: Observations) -> Array:
        """The (lines, rows) that it reads: the target, 1 for each row that is `counted`, and
        more."""
        return np.array([observed.y, np.ones(len(observed))])

    def kernel_constants(self, problem: Problem) -> Array:
        return np.zeros(0)


def left_out(
    likelihood: Likelihood, problem: Problem, outputs: Array, variance: Array
) -> tuple[Array, Array]:
    """The mean and variance of output 0 in each row, were that row left out of the fit.

    Maximum likelihood, which is `map` under a flat prior, takes the fit as it is.
    """
    variance = variance * (not (problem.prior.flat and problem.method.name == "map"))
    information = likelihood.fisher_root(outputs, problem.observed)[0, 0] ** 2
    variance = variance / np.maximum(1 - information * variance, 1e-3)
    return outputs[0] + variance * likelihood.gradient(outputs, problem.observed)[0], variance
