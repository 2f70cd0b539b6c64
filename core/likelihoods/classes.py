"""Classes: a logistic output for two, and a softmax for more."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
from scipy.special import expit, ndtri

from core.data import Observations
from core.distributions import ClassMixture, Distribution
from core.likelihoods.likelihood import LOGISTIC, SOFTMAX, Likelihood
from core.linalg.covariance import finite
from core.problem import Problem
from core.values import Array

# A logit this uncertain under a flat prior is one that the rows let run off to infinity.
SEPARATED_VARIANCE = 1e6


@Likelihood.register
@dataclass(frozen=True)
class Classification(Likelihood):
    """Two classes share one output, the logit of class 1."""

    kind = "classes"
    # A label says less about a feature's relevance than a number does.
    pooling = 2.0

    classes: int

    @classmethod
    def build(cls, problem: Problem) -> Self:
        return cls(problem.data.classes)

    @property
    def outputs(self) -> int:
        return 1 if self.classes == 2 else self.classes

    @property
    def shift_invariant(self) -> bool:
        return self.classes > 2

    @property
    def kernel(self) -> int:
        return LOGISTIC if self.classes == 2 else SOFTMAX

    def output_suffixes(self, classes: Sequence[str]) -> list[str]:
        return [""] if self.classes == 2 else [f"[{name}]" for name in classes]

    def separation(self, variance: float) -> bool:
        return variance > SEPARATED_VARIANCE

    def log_probabilities(self, outputs: Array) -> Array:
        """(..., classes, rows)."""
        if self.classes == 2:
            return np.asarray(-np.logaddexp(0, np.concatenate([outputs, -outputs], axis=-2)))
        shifted = outputs - outputs.max(axis=-2, keepdims=True)
        return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=-2, keepdims=True)))

    def _probabilities(self, outputs: Array) -> Array:
        if self.classes == 2:
            return np.asarray(expit(outputs))
        shares = np.exp(outputs - outputs.max(axis=0))
        return np.asarray(shares / shares.sum(axis=0))

    def cost(self, outputs: Array, observed: Observations) -> Array:
        if self.classes == 2:
            against = outputs[..., 0, :] * (1 - 2 * observed.y)
            return np.asarray(np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against))))
        return -self.log_probabilities(outputs)[..., observed.y, np.arange(len(observed))]

    def gradient(self, outputs: Array, observed: Observations) -> Array:
        one_hot = observed.y == np.arange(self.classes)[-self.outputs :, None]
        return np.asarray(self._probabilities(outputs) - one_hot)

    def hessian(self, outputs: Array, observed: Observations) -> Array:
        p = self._probabilities(outputs)
        return np.asarray(p[:, None] * (np.eye(self.outputs)[:, :, None] - p))

    def fisher_root(self, outputs: Array, observed: Observations) -> Array:
        p = self._probabilities(outputs)
        if self.classes == 2:
            return np.asarray(np.sqrt(p * expit(-outputs))[None])
        return np.asarray(np.sqrt(p)[:, None] * (np.eye(self.outputs)[:, :, None] - p))

    def expected(self, outputs: Array, parameters: Array | None = None) -> Array:
        return np.asarray(np.exp(self.log_probabilities(outputs)))

    def mixture(self, outputs: Array, parameters: Array, weights: Array) -> ClassMixture:
        return ClassMixture.of(self.expected(outputs), weights)

    def predictive(self, mean: Array, covariance: Array, residual_dof: float) -> ClassMixture:
        outputs = len(mean)
        if self.shift_invariant:  # so no node is spent on a shift
            centring = np.eye(outputs) - 1 / outputs
            values, axes = np.linalg.eigh(finite(centring @ covariance @ centring))
            root = (axes * np.sqrt(np.maximum(values, 0))[:, None]) @ axes.mT
        else:
            root = np.sqrt(np.maximum(finite(covariance), 0))
        return ClassMixture.of_logits(mean, root, *normal_nodes(outputs))

    def stacked(
        self, each: Sequence[Self], residual_dofs: Array, weights: Array
    ) -> Callable[[Array, Array], Distribution]:
        def predict(mean: Array, covariance: Array) -> ClassMixture:
            own = self.predictive(mean, covariance, np.inf)
            return ClassMixture(weights[None] @ own.probabilities, weights[None] @ own.entropy)

        return predict


@cache
def normal_nodes(dimensions: int) -> tuple[Array, Array]:
    """Fixed (nodes, dimensions) points and weights that integrate over a standard normal."""
    if dimensions == 1:
        nodes = np.linspace(-6, 6, 97)
        weights = np.exp(-0.5 * nodes**2)
        return nodes[:, None], weights / weights.sum()
    from scipy.stats import qmc

    half = ndtri(qmc.Sobol(dimensions, seed=0).random(128 if dimensions <= 8 else 64))
    half /= np.sqrt(np.mean(half**2, axis=0))
    return np.vstack([half, -half]), np.full(2 * len(half), 0.5 / len(half))


def compiled_costs() -> tuple[Any, Any]:
    """The logistic and softmax twins of `cost` and `gradient`: see `core.kernels.network`."""
    from core.simd.compiler import inner
    from core.simd.elementary import exp, log, maximum
    from core.simd.vectors import fill, load, store, total, where_less, width

    @inner
    def logistic(out: Any, y: Any, counted: Any, rows: int) -> float:
        cost = fill(out, 0.0)
        for r in range(0, rows, width(out)):
            counts, sign = load(counted, r), 1.0 - load(y, r) * 2.0
            against = load(out, r) * sign
            small = exp(where_less(against, 0.0, against, 0.0 - against))
            cost += (maximum(against, 0.0) + log(small + 1.0)) * counts
            store(out, r, where_less(against, 0.0, small, 1.0) / (small + 1.0) * sign * counts)
        return float(1.0 * total(cost))

    @inner
    def multinomial(out: Any, y: Any, counted: Any, classes: int, rows: int, stride: int) -> float:
        cost = zero = fill(out, 0.0)
        for r in range(0, rows, width(out)):
            counts, label, top = load(counted, r), load(y, r), load(out, r)
            for k in range(1, classes):
                top = maximum(top, load(out, k * stride + r))
            mass = observed = zero
            for k in range(classes):
                shifted, gap = load(out, k * stride + r) - top, label - k
                observed = where_less(gap * gap, 0.5, shifted, observed)
                share = exp(shifted)
                mass += share
                store(out, k * stride + r, share)
            cost += (log(mass) - observed) * counts
            scale = counts / mass
            for k in range(classes):
                gap = label - k
                hit = where_less(gap * gap, 0.5, counts, 0.0)
                store(out, k * stride + r, load(out, k * stride + r) * scale - hit)
        return float(1.0 * total(cost))

    return logistic, multinomial
