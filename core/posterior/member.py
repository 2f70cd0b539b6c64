"""What answers ask of a member of a posterior."""

from abc import abstractmethod
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from core.data import Units
from core.distributions import Distribution
from core.parts import Part
from core.values import Array, Arrays, ModelError, Note

if TYPE_CHECKING:
    from core.posterior.points import Points

JOINT_DRAWS = 1024
# One value for each row of (count, weights) values of some of the weights.
Statistic = Callable[[Array], Array]


class Marginal(NamedTuple):
    """The distribution of k weights: a Gaussian, or (n, k) `points` with their `shares`."""

    mean: Array
    covariance: Array
    points: Array | None = None
    shares: Array | None = None


class Member(Part):
    """Its answers are in the target's units. Only the abstract methods have to be written."""

    @property
    @abstractmethod
    def row_values(self) -> int:
        """About how many numbers `predict` holds for each row, to size blocks of rows by."""

    @abstractmethod
    def predict(self, x: Array) -> Distribution: ...

    @abstractmethod
    def draw_means(self, x: Array, rng: np.random.Generator, count: int) -> Array:
        """Joint draws without noise: (count, 1, rows) means, or (count, classes, rows) chances."""

    @abstractmethod
    def to_arrays(self) -> Arrays: ...

    @classmethod
    @abstractmethod
    def from_arrays(cls, arrays: Arrays) -> Self: ...

    def latent(self, x: Array) -> Distribution:
        """The prediction before its warp, if it has one."""
        return self.predict(x)

    def typical(self, x: Array) -> Array:
        """A cheap stand-in for the mean of `draw_means`: (1, rows) or (classes, rows)."""
        return np.asarray(self.draw_means(x, np.random.default_rng(0), 64).mean(axis=0))

    @property
    def typical_is_mean(self) -> bool:
        """Whether `typical` is exactly the mean that `predict` gives."""
        return False

    def stretched(self, factor: float) -> Self:
        """With a number's error bars `factor` times as wide on the latent scale."""
        return self

    def mean_factor(self, x: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """A number's expected value in each row, and a matrix F: their covariance is FᵀF."""
        values = self.draw_means(x, rng, JOINT_DRAWS)[:, 0]
        mean = values.mean(axis=0)
        return mean, (values - mean) / np.sqrt(JOINT_DRAWS)

    def thinned(self, most: int) -> Self:
        """A lighter copy, with about `most` points at most."""
        return self

    @property
    def certain(self) -> bool:
        """Whether it is a single hypothesis."""
        return False

    @property
    def knows_uncertainty(self) -> bool:
        """Whether its draws differ by as much as its function is in doubt."""
        return True

    @property
    def extrapolates(self) -> bool:
        """Whether it can be asked beyond the range of the training rows."""
        return True

    @property
    def stack(self) -> Hashable | None:
        """Members that share one can be asked together: see `core.posterior.one_row`."""
        return None

    # Its unknowns: weights, or which of some hypotheses holds

    @abstractmethod
    def names(self, units: Units) -> list[str]: ...

    @abstractmethod
    def summary(self, units: Units, covariance: bool, level: float = 0.9) -> dict[str, Any]:
        """Figures with one value for each of the `names`."""

    @abstractmethod
    def evaluate(
        self,
        statistic: Statistic,
        units: Units,
        indices: list[int],
        rng: np.random.Generator,
        count: int,
    ) -> tuple[Array, Array]:
        """A statistic of some unknowns at points of the posterior, and the points' shares.

        `count` points are drawn, if any have to be.
        """

    def monte_carlo_error(self, deviations: Array, sd: float) -> float:
        """That of the mean of what `evaluate` gave, from its deviations from that mean."""
        return 0.0

    @property
    def description(self) -> str:
        """What kind of model it is, in words."""
        return f"a {self.kind}"

    def caveats(self) -> list[Note]:
        """What to know before reading its weights."""
        return []

    @property
    def keeps_draws(self) -> bool:
        """Whether `points` gives those that it holds, whatever the count."""
        return False

    def points(self, rng: np.random.Generator, count: int) -> "Points":
        raise ModelError("This model has no weights. Read its posterior instead.")
