"""Probabilities of classes, averaged over hypotheses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import entr

from core.data import Observations
from core.distributions.distribution import Distribution, Weights
from core.values import Array


@dataclass(frozen=True)
class ClassMixture(Distribution):
    """(rows, classes) mean probabilities, and each row's mean entropy under one hypothesis."""

    probabilities: Array
    entropy: Array

    @classmethod
    def of(cls, probabilities: Array, weights: Array) -> Self:
        """From (components, classes, rows) probabilities and the components' weights."""
        mean = np.tensordot(weights, probabilities, axes=1).T
        return cls(mean, weights @ entr(probabilities).sum(axis=1))

    @classmethod
    def union(cls, parts: Sequence[Self], weights: Weights) -> Self:
        return cls(
            np.tensordot(weights, [part.probabilities for part in parts], axes=1),
            np.tensordot(weights, [part.entropy for part in parts], axes=1),
        )

    def take(self, rows: slice | Array) -> Self:
        return type(self)(self.probabilities[rows], self.entropy[rows])

    def fold(self, count: int) -> Self:
        classes = self.probabilities.shape[1]
        return type(self)(
            self.probabilities.reshape(-1, count, classes).mean(axis=1),
            self.entropy.reshape(-1, count).mean(axis=1),
        )

    def reordered(self, order: Sequence[int]) -> Self:
        return replace(self, probabilities=self.probabilities[:, order])

    def finite(self) -> Array:
        return np.asarray(np.isfinite(self.probabilities).all(axis=1))

    def disagreement(self) -> Array:
        """The mutual information between label and hypothesis, in nats."""
        return np.asarray(np.maximum(entr(self.probabilities).sum(axis=1) - self.entropy, 0))

    def log_likelihood(self, target: Observations) -> Array:
        """A negative class is missing, and one that is ruled out has −inf."""
        y = target.y
        with np.errstate(divide="ignore"):
            found = np.log(self.probabilities[np.arange(len(y)), y])
        return np.where(y >= 0, found, np.nan)

    def figures(
        self, levels: Sequence[float], thresholds: Sequence[float] = ()
    ) -> dict[str, Array]:
        return {"probabilities": self.probabilities, "disagreement": self.disagreement()}

    def row_scores(self, target: Observations) -> dict[str, Array]:
        p, y = self.probabilities, target.y
        return {
            "log_likelihood": self.log_density(y),
            "right": p.argmax(axis=1) == y,
            "brier": np.square(p - (y[:, None] == np.arange(p.shape[1]))).sum(axis=1),
            "confidence": p.max(axis=1),
        }

    def acquisition(self, sign: int, label: int) -> Array:
        return sign * self.probabilities[:, label] if sign else self.disagreement()
