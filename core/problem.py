"""What is to be fitted: the rows, and the choices of family, prior, noise and method."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from core.preprocessing import outliers
from core.values import Array


@dataclass(frozen=True)
class Family:
    """`kind` is auto, linear, polynomial or network."""

    kind: str = "auto"
    degree: int = 1
    hidden: tuple[int, ...] = ()
    activation: str = "tanh"
    intercept: bool = True


@dataclass(frozen=True)
class Prior:
    """A `precision` of None is learned, one for each group: input, layer or single."""

    flat: bool = False
    precision: float | None = None
    groups: str = "input"


@dataclass(frozen=True)
class Noise:
    """`kind` is auto, gaussian, student_t or heteroscedastic; `precision` is in the units of y."""

    kind: str = "auto"
    precision: float | None = None


@dataclass(frozen=True)
class Method:
    """The inference method and its options. None leaves an option to the method."""

    name: str = "laplace"
    restarts: int | None = None
    curvature: str = "gauss_newton"
    chains: int | None = None
    warmup: int | None = None
    draws: int | None = None
    thin: int | None = None
    proposal: str | None = None
    step_size: float | None = None
    leapfrog_steps: int | None = None
    lower: float | tuple[float, ...] | None = None
    upper: float | tuple[float, ...] | None = None
    points: int | None = None


@dataclass(frozen=True, eq=False)
class Problem:
    """Training rows and choices.

    `x` is (rows, inputs), finite. `y` holds numbers when `classes` is 0, else class indices.
    A feature may span several inputs: `input_features[i]` indexes `feature_names`.
    `numeric[i]` says whether a polynomial takes powers of input i.
    """

    x: Array
    y: Array
    classes: int
    feature_names: tuple[str, ...]
    input_features: tuple[int, ...]
    numeric: tuple[bool, ...]
    family: Family = field(default_factory=Family)
    prior: Prior = field(default_factory=Prior)
    noise: Noise = field(default_factory=Noise)
    method: Method = field(default_factory=Method)
    seed: int = 0

    @property
    def rows(self) -> int:
        return len(self.y)

    @cached_property
    def target_variance(self) -> float:
        """The scale that starting values and floors on the noise refer to."""
        spread = float(np.var(self.y)) if self.rows and not self.classes else 0.0
        return spread if spread > 0 else 1.0

    @cached_property
    def winsorised(self) -> "Problem | None":
        """The problem with its far targets moved in, if it has any."""
        y = self.y if self.classes else outliers.winsorised(self.y)
        return None if y is self.y else replace(self, y=y)

    def generator(self, *key: int) -> np.random.Generator:
        """An independent random stream for each key."""
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))
