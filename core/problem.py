"""What is to be fitted: the rows, and the choices of family, prior, noise and method."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from core.data import Data, Observations
from core.distributions.warps import Warp
from core.folds import folds
from core.preprocessing.outliers import far_values, winsorised
from core.values import Array

FOLD_STREAM = 13
WIDE_PRECISION = 1e-4


@dataclass(frozen=True, order=True)
class Family:
    """`kind` is auto, or that of a function. `left_out` lists inputs that it does without.

    `equation` is a curve's, packed.
    """

    kind: str = "auto"
    degree: int = 1
    hidden: tuple[int, ...] = ()
    activation: str = "tanh"
    intercept: bool = True
    left_out: tuple[int, ...] = ()
    interactions: bool = False
    equation: str = ""


@dataclass(frozen=True)
class Prior:
    """A `precision` of None is learned, one for each group: input, layer or single."""

    flat: bool = False
    precision: float | None = None
    groups: str = "input"


@dataclass(frozen=True)
class Noise:
    """`kind` is auto or a noise model. `precision` is 1/sd² of the noise, on the transform's scale.

    `extra` says whether there is scatter beside the rows' known errors.
    """

    kind: str = "auto"
    precision: float | None = None
    extra: bool = True


@dataclass(frozen=True)
class Method:
    """The inference method and its options. None leaves an option to the method.

    `length` is the share of their usual length that chains run for.
    """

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
    length: float = 1.0


@dataclass(frozen=True, eq=False)
class Fold:
    """Rows of a `whole` problem to learn from, and rows to predict."""

    train: Array
    test: Array
    whole: "Problem"

    @cached_property
    def problem(self) -> "Problem":
        """A fold may lack a level or a class, so a flat prior becomes a very wide one."""
        whole = self.whole
        prior = Prior(precision=WIDE_PRECISION) if whole.prior.flat else whole.prior
        return replace(whole, data=whole.data.take(self.train), prior=prior, other_scales=())


@dataclass(frozen=True, eq=False)
class Problem:
    """Training rows and choices. `likelihood` is the kind of one.

    Models fit the target on the latent scale of `warp`; with `clip_outliers`, winsorised there.
    A `quick` fit gives up a little accuracy for most of its time.
    `other_scales` are the same rows under other transforms, which the fit chooses among.
    """

    data: Data
    likelihood: str
    family: Family = field(default_factory=Family)
    prior: Prior = field(default_factory=Prior)
    noise: Noise = field(default_factory=Noise)
    method: Method = field(default_factory=Method)
    warp: Warp = field(default_factory=Warp)
    seed: int = 0
    clip_outliers: bool = False
    other_scales: tuple[tuple[Data, Warp], ...] = ()
    quick: bool = False

    @property
    def x(self) -> Array:
        return self.data.x

    @property
    def rows(self) -> int:
        return len(self.data.x)

    @cached_property
    def observed(self) -> Observations:
        """The target on the latent scale."""
        latent = self.data.target if self.data.classes else self.warp.observe(self.data.target)
        if not self.clip_outliers:
            return latent
        y = np.where(latent.exact, winsorised(latent.y), latent.y)
        ends = [np.where(latent.exact, y, end) for end in latent.range] * (latent.lower is not None)
        return replace(latent, y=y, **dict(zip(("lower", "upper"), ends, strict=False)))

    @cached_property
    def log_jacobian(self) -> Array:
        """What each row's log density gains from the latent scale to the target's."""
        return self.warp.log_jacobian(self.data.target) * (not self.data.classes)

    @cached_property
    def target_variance(self) -> float:
        """On the latent scale. Starting values and floors on the noise refer to it."""
        spread = float(np.var(self.observed.y)) if self.rows and not self.data.classes else 0.0
        return spread if spread > 0 else 1.0

    @cached_property
    def clipped(self) -> "Problem | None":
        """The problem with its outlying targets winsorised, if it has any."""
        has_outliers = not self.data.classes and far_values(self.observed.y).any()
        return replace(self, clip_outliers=True) if has_outliers else None

    @cached_property
    def scales(self) -> "list[Problem]":
        """This problem on its own scale, and on each of the others."""
        return [
            self,
            *(replace(self, data=d, warp=w, other_scales=()) for d, w in self.other_scales),
        ]

    @cached_property
    def folds(self) -> list[Fold]:
        each = folds(self.data, self.generator(FOLD_STREAM))
        return [Fold(train, test, self) for train, test in each]

    @cached_property
    def memo(self) -> dict[Hashable, Any]:
        """What later layers derive from it again and again, such as its models."""
        return {}

    def generator(self, *key: int) -> np.random.Generator:
        """An independent random stream for each key."""
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))
