"""Gaussian priors over groups of weights, and how each group's precision α is learned."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from core.values import Array

# Softmax ignores a shift of all outputs, so a flat prior holds the first class's weights at zero.
PINNED_PRECISION = 1e14
# A group of role `layer` or `noise` counts one extra weight of this squared size, which bounds α.
TYPICAL_SQUARE = 0.1


class Group(NamedTuple):
    """A learned α has the hyperprior Gamma(½, rate `variance`/2); `fixed` overrides it.

    `role` says what the evidence update pulls α towards: for `input`, the α of all inputs; for
    `intercept` and `coefficient`, 1/`variance`; for `layer` and `noise`, 1/TYPICAL_SQUARE; for
    `exact`, nothing.
    """

    name: str
    variance: float
    role: str = "layer"
    fixed: float | None = None


@dataclass(frozen=True, eq=False)
class WeightPrior:
    """Weight i is N(0, 1/α[index[i]]); α = 0 is flat. The other arrays have one entry a group."""

    names: tuple[str, ...]
    index: Array
    start: Array
    free: Array
    variance: Array
    roles: Array
    pooling: float

    @classmethod
    def of(cls, groups: Sequence[Group], index: Sequence[int], pooling: float) -> Self:
        """Each input's α is drawn towards that of all inputs, as if by `pooling` weights."""
        taken = {group.name for group in groups if group.role != "input"}
        return cls(
            names=tuple(
                "feature " * (g.role == "input" and g.name in taken) + g.name for g in groups
            ),
            index=np.array(index, dtype=np.int64),
            start=np.array(
                [1 / max(g.variance, 1.0) if g.fixed is None else g.fixed for g in groups]
            ),
            free=np.array([group.fixed is None for group in groups]),
            variance=np.array([group.variance for group in groups]),
            roles=np.array([group.role for group in groups]),
            pooling=pooling,
        )

    def with_effects(
        self, names: Sequence[str], index: Array, start: float, variance: Array
    ) -> Self:
        """With more weights, in new groups of the role `effects`, whose function learns their α."""
        return replace(
            self,
            names=(*self.names, *names),
            index=np.concatenate([self.index, len(self.names) + index]),
            start=np.append(self.start, [start] * len(names)),
            free=np.append(self.free, [True] * len(names)),
            variance=np.append(self.variance, variance),
            roles=np.append(self.roles, ["effects"] * len(names)),
        )

    @property
    def proper(self) -> bool:
        return bool((self.start > 0).all())

    def total(self, values: Array) -> Array:
        """Sum one value a weight over each group."""
        return np.bincount(self.index, weights=values, minlength=len(self.names))

    def determined(self, precision: Array, posterior_variance: Array) -> Array:
        """γ: how many of each group's weights the data, and not the prior, determine."""
        return self.total(np.clip(1 - precision[self.index] * posterior_variance, 0, 1))

    def update(self, precision: Array, weights: Array, determined: Array) -> Array:
        """MacKay's α ← γ/‖w‖² (1992), with the hyperprior as extra weights of typical size."""
        squares = self.total(weights * weights)
        count = np.where(self.roles == "exact", 1e-12, 1.0)
        wide = (self.roles == "intercept") | (self.roles == "coefficient")
        typical = np.where(wide, self.variance, TYPICAL_SQUARE)
        inputs = self.roles == "input"
        count[inputs] = self.pooling
        typical[inputs] = (squares[inputs].sum() + 0.01) / (determined[inputs].sum() + 0.1)
        typical[self.roles == "exact"] = 1e-6
        learned = (determined + count) / (squares + count * typical)
        return np.where(self.free, learned, precision)
