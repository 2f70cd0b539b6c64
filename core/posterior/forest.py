"""A random forest, for what smooth functions miss: sharp rules, and targets that are mostly
zero."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, cast

import numpy as np
from scipy.special import softmax

from core.blocks import row_blocks
from core.data import Units
from core.distributions import ClassMixture, Distribution, Mixture
from core.posterior.gaussian import Gaussian
from core.posterior.member import Member, Statistic
from core.values import Array, Arrays, ModelError, nested, under

# From so many rows, a kernel walks the trees. A fit asks for fewer, and so waits for no compiler.
COMPILED_ROWS = 256


class Trees(NamedTuple):
    """All trees' nodes, end to end. A node sends a row to `children[node, x[input] > threshold]`.

    A leaf's `input` is the row of `values` that it gives, negated, less one.
    """

    roots: Array
    inputs: Array
    thresholds: Array
    children: Array
    values: Array

    def checked(self) -> Self:
        """Kernels check no index, and trees can come from a file. Children follow their parent."""
        count, (parents,) = len(self.inputs), (self.inputs >= 0).nonzero()
        if self.thresholds.shape == (count,) and self.children.shape == (count, 2):
            below, lowest = self.children[parents], -len(self.values)
            nodes = (parents[:, None] < below).all() and (below < count).all()
            leaves = self.values.ndim == 2 and lowest <= self.inputs.min()
            if nodes and leaves and 0 <= self.roots.min() <= self.roots.max() < count:
                return self
        raise ValueError("The trees point past their nodes or their leaves.")

    def leaves(self, x: Array) -> Array:
        """The (rows, trees) rows of `values` that float32 x reaches."""
        nodes = np.tile(self.roots, len(x))
        (moving,) = (self.inputs[nodes] >= 0).nonzero()
        while len(moving):
            here = nodes[moving]
            right = x[moving // len(self.roots), self.inputs[here]] > self.thresholds[here]
            nodes[moving] = here = self.children[here, right.view(np.int8)]
            moving = moving[self.inputs[here] >= 0]
        return np.asarray(-1 - self.inputs[nodes]).reshape(len(x), len(self.roots))

    def average(self, x: Array, counted: Array | None = None) -> Array:
        """The (rows, values) mean over the trees, or over those `counted` for each row."""
        x = x.clip(-1e30, 1e30).astype(np.float32)
        if counted is None and len(x) >= COMPILED_ROWS:
            from core.kernels.trees import average

            return average(*self, x)
        result = np.empty((len(x), self.values.shape[1]))
        for rows in row_blocks(len(x), len(self.roots) * max(result.shape[1], 4)):
            each = self.values.take(self.leaves(x[rows]), axis=0)
            shares = np.ones(each.shape[:2]) if counted is None else counted[rows] + 1e-9
            result[rows] = (shares[:, None] @ each)[:, 0] / shares.sum(axis=1, keepdims=True)
        return result


def summaries(average: Array) -> Array:
    """From the mean of y and y² in a row's leaves, inputs for a `head`: the mean, and ln(sd)."""
    variance = np.maximum(average[:, 1] - average[:, 0] ** 2, 0)
    return np.column_stack([average[:, 0], 0.5 * np.log(variance + 1e-3)])


def chances(average: Array, smoothing: Array) -> Array:
    """From the classes' shares in a row's leaves. `smoothing` is an added share, and a power."""
    return np.asarray(softmax(smoothing[1] * np.log(average + smoothing[0]), axis=1))


@Member.register
@dataclass(frozen=True, eq=False)
class Forest(Member):
    """For a number, a linear `head` takes the trees' `summaries` to the likelihood's outputs.

    It has no weights to show. Its own uncertainty counts as noise. A number's `smoothing` is empty,
    or for codes the unit of the trees' values: the noise is then at least the spread of the leaves,
    because between two codes the trees disagree, where no training row shows the head that they do.
    """

    kind = "forest"

    trees: Trees
    head: Gaussian | None
    smoothing: Array

    @property
    def row_values(self) -> int:
        return 4 * len(self.trees.values[0]) + 16

    @property
    def knows_uncertainty(self) -> bool:
        return False

    @property
    def typical_is_mean(self) -> bool:
        return self.head is None or self.head.typical_is_mean

    def latent(self, x: Array) -> Distribution:
        return self.given(self.trees.average(x))

    def given(self, average: Array) -> Distribution:
        """On the latent scale, from the trees' `average` for some rows."""
        if self.head:
            inputs = summaries(average)
            latent = cast(Mixture, self.head.latent(inputs))
            for unit in self.smoothing:
                lacking = unit**2 * np.exp(2 * inputs[:, 1]) - latent.spread()[1] ** 2
                latent = latent.with_noise(np.sqrt(np.maximum(lacking, 0)))
            return latent
        return ClassMixture.of(chances(average, self.smoothing).T[None], np.ones(1))

    def predict(self, x: Array) -> Distribution:
        return self.head.model.warp.apply(self.latent(x)) if self.head else self.latent(x)

    def typical(self, x: Array) -> Array:
        average = self.trees.average(x)
        return (
            self.head.typical(summaries(average))
            if self.head
            else chances(average, self.smoothing).T
        )

    def draw_means(self, x: Array, rng: np.random.Generator, count: int) -> Array:
        if self.head:
            return self.head.draw_means(summaries(self.trees.average(x)), rng, count)
        return np.tile(self.typical(x), (count, 1, 1))

    def mean_factor(self, x: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        assert self.head
        return self.head.mean_factor(summaries(self.trees.average(x)), rng)

    def stretched(self, factor: float) -> Self:
        return replace(self, head=self.head and self.head.stretched(factor))

    def names(self, units: Units) -> list[str]:
        return []

    def summary(self, units: Units, covariance: bool, level: float = 0.9) -> dict[str, Any]:
        return {}

    def evaluate(
        self,
        statistic: Statistic,
        units: Units,
        indices: list[int],
        rng: np.random.Generator,
        count: int,
    ) -> tuple[Array, Array]:
        raise ModelError("A forest has no weights.")

    def to_arrays(self) -> Arrays:
        head = nested("head", self.head.to_arrays()) if self.head else {}
        return nested("trees", self.trees._asdict()) | head | {"smoothing": self.smoothing}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        head = under("head", arrays)
        return cls(
            Trees(**under("trees", arrays)).checked(),
            Gaussian.from_arrays(head) if head else None,
            arrays["smoothing"],
        )
