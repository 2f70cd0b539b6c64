"""What inference asks of a function. Rows of data run along the last axis of every array here."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from core.data import Data, Units
from core.functions.priors import Group, WeightPrior
from core.likelihoods import Likelihood
from core.linalg.covariance import Covariance
from core.linalg.jacobian import Jacobian
from core.parts import Part
from core.problem import Family, Problem
from core.values import Array

# From (..., outputs, rows) multipliers of the outputs to their derivatives by the weights.
Pullback = Callable[[Array], Jacobian]
# `Function.linearise`, for rows that were given beforehand.
Bound = Callable[[Array], tuple[Array, Pullback]]
_STEP = 1e-5


class Function(Part):
    """A frozen dataclass with a field `outputs`. Only the abstract methods have to be written."""

    # Linear in its weights: there is one mode, and no need for restarts.
    linear: ClassVar[bool] = False
    # Each weight has a meaning of its own, unlike those of a network, whose units can swap.
    identified: ClassVar[bool] = True
    # Whether `core.kernels.network` can evaluate it, and the precision that it is sampled in.
    compiled: ClassVar[bool] = False
    dtype: ClassVar[type] = np.float64
    # Groups differ from it by slopes of their own, and not by a smooth deviation.
    slopes_by_group: ClassVar[bool] = False
    # The kind of function that adds the effects of groups to it.
    with_groups: ClassVar[str] = "grouped"
    # `tuned` searches for its best mode, so one restart is enough. Its weights are in the user's
    # units, of any size, and may have `limits`.
    searches: ClassVar[bool] = False

    outputs: int

    @classmethod
    @abstractmethod
    def build(cls, data: Data, family: Family, outputs: int) -> Self: ...

    @property
    @abstractmethod
    def shapes(self) -> list[tuple[int, int]]:
        """The blocks of its `Jacobian`: [(1, weights)], unless it has layers."""

    @abstractmethod
    def values(self, weights: Array, x: Array) -> Array:
        """The (..., outputs, rows) outputs, for (..., size) weights and (rows, inputs) x."""

    @abstractmethod
    def linearise(self, weights: Array, x: Array) -> tuple[Array, Pullback]:
        """The outputs at one set of weights, and their derivatives: see `Jacobian.pullback`."""

    def bound(self, x: Array, dtype: type = np.float64) -> Bound:
        """For many weights in turn, with the work that they share done once.

        It may work in `dtype`, but its outputs are float64.
        """
        return lambda weights: self.linearise(weights, x)

    @cached_property
    def spans(self) -> list[slice]:
        """Where each block lies in the flat weights."""
        ends = np.cumsum([0, *(rows * units for rows, units in self.shapes)]).tolist()
        return [slice(ends[i], ends[i + 1]) for i in range(len(self.shapes))]

    @cached_property
    def size(self) -> int:
        return int(self.spans[-1].stop)

    @property
    def hidden_units(self) -> int:
        """How many values it computes for a row on the way to the outputs. For cost estimates."""
        return sum(units for _, units in self.shapes[:-1])

    @property
    def family(self) -> Family:
        """What `build` makes it from."""
        return Family(self.kind)

    def layers(self, weights: Array) -> list[Array]:
        """Views of (..., size) weights as (..., fan-in, units) blocks."""
        lead, shapes = weights.shape[:-1], self.shapes
        return [weights[..., span].reshape(lead + shapes[k]) for k, span in enumerate(self.spans)]

    def each_output(self, rows: int) -> Array:
        """Multipliers for a pullback that pick out each output in turn."""
        return np.repeat(np.eye(self.outputs)[:, :, None], rows, axis=2)

    def with_outputs(self, outputs: int) -> Self:
        return replace(self, outputs=outputs)  # type: ignore[type-var]

    def on_scale(self, problem: Problem) -> Self:
        """For a function that is written in the target's units: with the problem's warp."""
        return self

    def with_family(self, data: Data, family: Family) -> Self:
        """A larger or smaller function of its kind."""
        return self.build(data, family, self.outputs)

    def copy_weights(self, source: "Function", weights: Array, into: Array) -> None:
        """Make `into` compute what a smaller function does: it keeps only its weights of new
        units."""
        for new, old in zip(self.layers(into), source.layers(weights), strict=True):
            new[:, : old.shape[1]] = 0
            new[: old.shape[0], : old.shape[1]] = old

    def prior(self, problem: Problem, likelihood: Likelihood) -> WeightPrior:
        group = Group("all", 1.0, fixed=0.0 if problem.prior.flat else problem.prior.precision)
        return WeightPrior.of([group], [0] * self.size, likelihood.pooling)

    def start(self, problem: Problem, offset: float | None, rng: np.random.Generator) -> Array:
        """Weights to begin a search from. `offset` is a typical value of output 0, if known."""
        return np.zeros(self.size) if self.linear else rng.standard_normal(self.size)

    def tuned(self, problem: Problem, likelihood: Likelihood) -> Self:
        """With any settings of its own, which are not weights, fitted to the rows."""
        return self

    def retuned(self, problem: Problem, likelihood: Likelihood) -> Self:
        """`tuned`, from its settings for most of the same rows. It keeps its `shapes`."""
        return self

    def opening(self, likelihood: Likelihood) -> Likelihood:
        """With whatever `tuned` has learned of it, for a linear function's search to begin with."""
        return likelihood

    def tuning_seconds(self, rows: int) -> float:
        """The nominal cost of `tuned`."""
        return 0.0

    def extra_variance(self, x: Array, precision: Array) -> Array | None:
        """The (..., rows) variance of each mean output that the weights do not carry, if any.

        `precision` is (..., groups): the prior's α.
        """
        return None

    def design(self, x: Array) -> Array:
        """If it is `linear`: the (terms, rows) values that one output's weights multiply."""
        single = self.with_outputs(1)
        return single.values(np.eye(single.size), x)[:, 0]

    def involved_inputs(self, direction: Array) -> list[int]:
        """The inputs that take a real part in a direction, which has a size for each term."""
        return []

    def mirrored(self, weights: Array) -> Array:
        """(..., size) weights that are as likely under the prior, with opposite outputs if any."""
        return -weights

    def symmetries(self) -> tuple[Array, Array] | None:
        """All (count, size) orders and signs such that signs·w[order] is the same function as w.

        None where there are too many to list.
        """
        return np.arange(self.size)[None], np.ones((1, self.size))

    def weight_names(self, units: Units, suffixes: list[str]) -> list[str]:
        """`suffixes` tell the outputs apart."""
        return [f"w[{index}]" for index in range(self.size)]

    def unscaled(self, weights: Array, units: Units, centre: float, scale: float) -> Array:
        """The weights to report: those that give centre + scale·(output 0) from the raw inputs."""
        return np.array(weights, dtype=float)

    @property
    def origin(self) -> Array:
        """What is reported for weights of zero, beside what `unscaled` gives."""
        return np.zeros(self.size)

    @property
    def limits(self) -> Array:
        """The (2, size) least and greatest weights."""
        return np.tile([[-np.inf], [np.inf]], self.size)

    def allows(self, weights: Array) -> Array:
        """Whether each of (..., size) weights has any prior probability."""
        return np.ones(weights.shape[:-1], bool)

    def hessian_product(
        self, weights: Array, x: Array, gradient: Array, hessian: Array
    ) -> Callable[[Array], Array]:
        """Multiplication by the Hessian of a cost, here by central differences.

        `gradient` (outputs, rows) and `hessian` (outputs, outputs, rows) are by the outputs.
        """
        centre = self.values(weights, x)

        def at(moved: Array) -> Array:
            outputs, pullback = self.linearise(moved, x)
            return pullback(gradient + np.einsum("klr,lr->kr", hessian, outputs - centre)).total()

        return lambda v: (at(weights + _STEP * v) - at(weights - _STEP * v)) / (2 * _STEP)

    # Effects by group: see `core.functions.grouped`

    @property
    def shared(self) -> "Function":
        """The part that is the same for every group. Its weights come first."""
        return self

    @property
    def effects(self) -> tuple[int, int] | None:
        """The number of levels, and of the weights that each has to itself."""
        return None

    @property
    def row_weights(self) -> int:
        """How many weights one row depends on. For cost estimates."""
        return self.shared.size + (self.effects[1] if self.effects else 0)

    def for_rows(self, x: Array) -> Self:
        """Ready to be fitted to these rows, which may have other levels than the last."""
        return self

    def learn(
        self,
        problem: Problem,
        prior: WeightPrior,
        weights: Array,
        before: Array,
        after: Array,
        covariance: Covariance,
    ) -> tuple[Self, Array, Array]:
        """Finish a step up the evidence, in which the prior took α from `before` to `after`.

        The result is the function, the weights that give the same outputs under it, and α.
        """
        return self, weights, after

    def widened(self, precision: Array) -> Array:
        """The α for a Gaussian's error bars: lower where α itself rests on few levels."""
        return precision

    def group_sd(self, precision: Array, units: Units, scale: float) -> dict[str, Array]:
        """The spread between groups for (..., groups) α, and a target `scale` times as large."""
        return {}
