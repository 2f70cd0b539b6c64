"""Probabilities of classes, averaged over hypotheses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import entr

from core.blocks import row_blocks
from core.bulk import in_bulk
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
    def of_logits(cls, mean: Array, root: Array, nodes: Array, weights: Array) -> Self:
        """For Gaussian logits, mean + root·node: (outputs, rows) + (rows, outputs, outputs) times
        each of the weighted (nodes, outputs). Two classes have one logit, that of the second."""
        averaged = _averaged
        if in_bulk():
            from core.distributions.compiled.classes import averaged
        found = averaged(mean, root, nodes, weights)
        return cls(found[:-1].T, found[-1])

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


def _averaged(mean: Array, root: Array, nodes: Array, weights: Array) -> Array:
    """A line for each class's mean probability, and one for the mean entropy."""
    outputs, rows = mean.shape
    classes = max(outputs, 2)
    result = np.empty((classes + 1, rows))
    for block in row_blocks(rows, classes * len(nodes), 1 << 15):
        logits = np.zeros((classes, block.stop - block.start, len(nodes)))
        moves = root[block].swapaxes(0, 1).reshape(-1, outputs) @ nodes.T
        logits[-outputs:] = mean[:, block, None] + moves.reshape(outputs, -1, len(nodes))
        logits -= logits.max(axis=0)
        shares = np.exp(np.maximum(logits, -700, out=logits))
        shares /= (total := shares.sum(axis=0))
        result[:-1, block] = shares @ weights
        result[-1, block] = (np.log(total) - np.einsum("krn,krn->rn", shares, logits)) @ weights
    return result
