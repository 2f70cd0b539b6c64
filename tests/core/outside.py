"""A function and a likelihood that the source does not have: a decay curve, and Poisson counts."""

from dataclasses import dataclass

import numpy as np
from scipy import stats
from scipy.special import gammaln

from core.distributions import Mixture
from core.functions import Function
from core.likelihoods import Likelihood
from core.linalg.jacobian import Jacobian


@Function.register
@dataclass(frozen=True)
class Decay(Function):
    """a + b·exp(−k·x₀), for each output."""

    kind = "decay"
    outputs: int = 1

    @classmethod
    def build(cls, data, family, outputs):
        return cls(outputs)

    @property
    def shapes(self):
        return [(1, 3 * self.outputs)]

    def values(self, weights, x):
        a, b, k = np.moveaxis(weights.reshape(*weights.shape[:-1], -1, 3, 1), -2, 0)
        return a + b * np.exp(-k * x[:, 0])

    def linearise(self, weights, x):
        derivatives = np.zeros((self.outputs, 3, self.outputs, len(x)))
        for output, (_, b, k) in enumerate(weights.reshape(-1, 3)):
            fall = np.exp(-k * x[:, 0])
            derivatives[output, :, output] = [1 + 0 * fall, fall, -b * x[:, 0] * fall]
        return self.values(weights, x), Jacobian.pullback(
            derivatives.reshape(self.size, -1, len(x))
        )


@Likelihood.register
@dataclass(frozen=True)
class Poisson(Likelihood):
    """Counts whose log rate is the output. It predicts by Gaussians with the counts' moments."""

    kind = "poisson"

    @classmethod
    def build(cls, problem):
        return cls()

    def cost(self, outputs, observed):
        log_rate = outputs[..., 0, :]
        return np.exp(log_rate) - observed.y * log_rate + gammaln(observed.y + 1)

    def gradient(self, outputs, observed):
        return np.exp(outputs) - observed.y

    def hessian(self, outputs, observed):
        return np.exp(outputs)[None]

    def fisher_root(self, outputs, observed):
        return np.exp(outputs / 2)[None]

    def expected(self, outputs):
        return np.exp(outputs)

    def mixture(self, outputs, parameters, weights):
        rate = np.exp(outputs[:, 0].T)
        return Mixture(weights, np.full(len(weights), np.inf), rate, np.sqrt(rate), rate, 0 * rate)

    def predictive(self, mean, covariance, residual_dof):
        nodes = stats.norm.ppf((np.arange(25) + 0.5) / 25)[:, None, None]
        return self.mixture(mean + nodes * np.sqrt(covariance[:, 0, 0]), None, np.full(25, 1 / 25))
