"""The cost −ln p(y | outputs) of each row, and its derivatives by the (outputs, rows) outputs."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, gammaln, log_softmax, softmax

from core.values import Array

# The degrees of freedom that Student-t noise may take, equally likely a priori. Heavier tails would
# let a network write off hard rows as outliers, at the cost of its mean.
DOF_GRID = np.array([3.0, 3.5, 4.0, 5.0, 6.5, 8.0, 11.0, 16.0, 25.0, 50.0, 100.0])
LOG_VARIANCE_LIMIT = 40.0


def student_log_density(squared: Array, dof: Array | float) -> Array:
    """ln of the standard Student-t density at ±√`squared`; Gaussian where `dof` is infinite."""
    gaussian = -0.5 * (squared + math.log(2 * math.pi))
    finite = np.isfinite(dof)
    if not finite.any():
        return gaussian
    nu = np.where(finite, dof, 1.0)
    constant = gammaln((nu + 1) / 2) - gammaln(nu / 2) - 0.5 * np.log(nu * math.pi)
    return np.where(finite, constant - (nu + 1) / 2 * np.log1p(squared / nu), gaussian)


@dataclass(frozen=True)
class Regression:
    """Gaussian or Student-t noise about output 0, with precision β.

    If `varying`, output 1 is s(x) and a row's variance is exp(s)/β + `floor`. `slack` is added to
    each squared residual: a fit passes the variance of its own mean there, so that rows it has
    bent to do not pass for noiseless. `ceiling` bounds the variance that a draw predicts.
    """

    precision: float = 1.0
    dof: float = math.inf
    varying: bool = False
    floor: float = 0.0
    ceiling: float = math.inf

    @property
    def outputs(self) -> int:
        return 1 + self.varying

    @property
    def plain(self) -> bool:
        return not self.varying and math.isinf(self.dof)

    @property
    def efficiency(self) -> float:
        """The Fisher information on the mean, as a share of that under Gaussian noise."""
        return 1 - 2 / (self.dof + 3)

    def row_precision(self, outputs: Array) -> Array:
        if not self.varying:
            return np.full_like(outputs[..., 0, :], self.precision)
        limited = np.clip(outputs[..., 1, :], -LOG_VARIANCE_LIMIT, LOG_VARIANCE_LIMIT)
        return np.asarray(1 / (np.exp(limited) / self.precision + self.floor))

    def terms(self, outputs: Array, y: Array, slack: Array | float) -> tuple[Array, ...]:
        """Each row's residual, precision, scaled squared residual, and weight as an inlier."""
        residual, precision = y - outputs[..., 0, :], self.row_precision(outputs)
        squared = precision * (residual * residual + slack)
        if math.isinf(self.dof):
            return residual, precision, squared, np.ones_like(squared)
        return residual, precision, squared, (self.dof + 1) / (self.dof + squared)

    def cost(self, outputs: Array, y: Array, slack: Array | float = 0.0) -> Array:
        _, precision, squared, _ = self.terms(outputs, y, slack)
        return np.asarray(-student_log_density(squared, self.dof) - 0.5 * np.log(precision))

    def slope(self, outputs: Array, y: Array, slack: Array | float = 0.0) -> Array:
        residual, precision, squared, weight = self.terms(outputs, y, slack)
        mean = -weight * precision * residual
        if not self.varying:
            return np.asarray(mean[None])
        return np.stack([mean, 0.5 * (1 - weight * squared) * (1 - self.floor * precision)])

    def bend(self, outputs: Array, y: Array, slack: Array | float = 0.0) -> Array:
        """The exact (outputs, outputs, rows) second derivatives."""
        residual, precision, squared, weight = self.terms(outputs, y, slack)
        fall = weight / (self.dof + squared)
        mean = precision * (weight - 2 * fall * precision * residual**2)
        if not self.varying:
            return np.asarray(mean[None, None])
        rest, free = weight - fall * squared, 1 - self.floor * precision
        cross = precision * residual * rest * free
        noise = 0.5 * free * (squared * rest * free + (1 - weight * squared) * (1 - free))
        return np.array([[mean, cross], [cross, noise]])

    def root(self, outputs: Array, y: Array, slack: Array | float = 0.0) -> Array:
        """(seeds, outputs, rows) factors of the Fisher information, with outliers weighted down."""
        _, precision, _, weight = self.terms(outputs, y, slack)
        root = np.zeros((self.outputs, self.outputs, len(y)))
        root[0, 0] = np.sqrt(precision * weight * self.efficiency)
        if self.varying:
            root[1, 1] = math.sqrt(0.5 * (1 - 3 / (self.dof + 3))) * (1 - self.floor * precision)
        return root


@dataclass(frozen=True)
class Classification:
    """Two classes share one logistic output, for class 1; more have a softmax output each."""

    classes: int

    @property
    def outputs(self) -> int:
        return 1 if self.classes == 2 else self.classes

    def log_probabilities(self, outputs: Array) -> Array:
        """(..., classes, rows), from (..., outputs, rows)."""
        if self.classes == 2:
            return np.asarray(-np.logaddexp(0, np.concatenate([outputs, -outputs], axis=-2)))
        return np.asarray(log_softmax(outputs, axis=-2))

    def _probabilities(self, outputs: Array) -> Array:
        return np.asarray(expit(outputs) if self.classes == 2 else softmax(outputs, axis=0))

    def cost(self, outputs: Array, y: Array, slack: Array | float = 0.0) -> Array:
        if self.classes == 2:
            return np.asarray(np.logaddexp(0, outputs[..., 0, :] * (1 - 2 * y)))
        return -self.log_probabilities(outputs)[..., y, np.arange(len(y))]

    def slope(self, outputs: Array, y: Array, slack: Array | float = 0.0) -> Array:
        observed = y == np.arange(self.classes)[-self.outputs :, None]
        return np.asarray(self._probabilities(outputs) - observed)

    def bend(self, outputs: Array, y: Array, slack: Array | float = 0.0) -> Array:
        p = self._probabilities(outputs)
        return np.asarray(p[:, None] * (np.eye(self.outputs)[:, :, None] - p))

    def root(self, outputs: Array, y: Array, slack: Array | float = 0.0) -> Array:
        p = self._probabilities(outputs)
        if self.classes == 2:
            return np.asarray(np.sqrt(p * expit(-outputs))[None])
        return np.asarray(np.sqrt(p)[:, None] * (np.eye(self.outputs)[:, :, None] - p))


Likelihood = Regression | Classification
