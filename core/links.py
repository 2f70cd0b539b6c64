"""From a network's outputs, exact or Gaussian, to the distribution of the target."""

from functools import cache

import numpy as np
from scipy.special import ndtri

from core.blocks import row_blocks
from core.covariance import finite
from core.likelihoods import LOG_VARIANCE_LIMIT, Classification, Likelihood, Regression
from core.predictive import ClassMixture, Mixture, Predictive
from core.values import Array

# Far from the data the linearised log variance is all but unknown. Its mean is taken with at most
# this variance, since the lognormal's would overflow.
LOG_VARIANCE_SPREAD = 2.0


def from_points(
    likelihood: Likelihood, outputs: Array, weights: Array, precision: Array, dof: Array
) -> Predictive:
    """Mix (points, outputs, rows) outputs; each point has a weight, a noise precision and a dof."""
    if isinstance(likelihood, Classification):
        return ClassMixture.of(np.exp(likelihood.log_probabilities(outputs)), weights)
    location = np.ascontiguousarray(outputs[:, 0].T)
    variance = np.broadcast_to(1 / precision, location.shape)
    if likelihood.varying:
        limited = np.clip(outputs[:, 1].T, -LOG_VARIANCE_LIMIT, LOG_VARIANCE_LIMIT)
        variance = np.exp(limited, order="C") * variance + likelihood.floor
        variance = np.minimum(variance, likelihood.ceiling, out=variance)
    noise_variance = variance / (1 - 2 / dof)
    return Mixture(weights, dof, location, np.sqrt(variance), noise_variance, 0 * location)


def from_gaussian(
    likelihood: Likelihood, mean: Array, covariance: Array, residual_dof: float
) -> Predictive:
    """For outputs with an (outputs, rows) mean and a (rows, outputs, outputs) covariance.

    `residual_dof` counts the rows that the noise level was learned from.
    """
    if isinstance(likelihood, Classification):
        return _classes(likelihood, mean, covariance)
    return _numbers(likelihood, mean, covariance, residual_dof)


def _numbers(noise: Regression, mean: Array, covariance: Array, residual_dof: float) -> Mixture:
    variance, weight_variance = 1 / noise.row_precision(mean), covariance[:, 0, 0]
    if noise.varying:
        variance = variance * np.exp(np.minimum(covariance[:, 1, 1], LOG_VARIANCE_SPREAD) / 2)
    # A Gaussian is as wide, at 90%, as a Student-t with this share of its variance as scale².
    share = 1 - 2 / (noise.dof + 1)
    heaviness = 1 / noise.dof + 1 / residual_dof
    return Mixture(
        weights=np.ones(1),
        dof=np.array([1 / heaviness if heaviness else np.inf]),
        location=mean[0][:, None],
        scale=np.sqrt(variance + share * weight_variance)[:, None],
        noise_variance=(variance / (1 - 2 / noise.dof))[:, None],
        weight_variance=weight_variance[:, None],
    )


@cache
def _nodes(dimensions: int) -> tuple[Array, Array]:
    """Fixed (nodes, dimensions) points and weights that integrate over a standard normal."""
    if dimensions == 1:
        nodes = np.linspace(-6, 6, 97)
        weights = np.exp(-0.5 * nodes**2)
        return nodes[:, None], weights / weights.sum()
    from scipy.stats import qmc

    half = ndtri(qmc.Sobol(dimensions, seed=0).random(128 if dimensions <= 8 else 64))
    half /= np.sqrt(np.mean(half**2, axis=0))
    return np.vstack([half, -half]), np.full(2 * len(half), 0.5 / len(half))


def _classes(likelihood: Classification, mean: Array, covariance: Array) -> ClassMixture:
    outputs, rows = mean.shape
    nodes, weights = _nodes(outputs)
    if outputs > 1:
        # Softmax ignores a shift of all outputs, so no node is spent on one.
        centring = np.eye(outputs) - 1 / outputs
        covariance = centring @ covariance @ centring
    values, axes = np.linalg.eigh(finite(covariance))
    root = (axes * np.sqrt(np.maximum(values, 0))[:, None]) @ axes.mT
    probabilities, entropy = np.empty((rows, likelihood.classes)), np.empty(rows)
    for block in row_blocks(rows, nodes.size):
        logits = mean[:, block] + (root[block] @ nodes.T).T
        part = ClassMixture.of(np.exp(likelihood.log_probabilities(logits)), weights)
        probabilities[block], entropy[block] = part.probabilities, part.entropy
    return ClassMixture(probabilities, entropy)
