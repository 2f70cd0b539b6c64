"""The likelihood of several readings of one unknown.

They share the error of the model's mean and of its noise level, and each has its own noise. For a
component with mean μ, weight variance v, noise scale s and n = `residual_dof`:

    p(readings) = E Πᵢ StudentT(yᵢ; μ + z·√(v/τ), s/√τ),   z ~ N(0, 1),   τ ~ Gamma(n/2, n/2).
"""

import math

import numpy as np
from scipy.special import gammaincinv, gammaln, logsumexp, ndtri

from core.blocks import row_blocks
from core.data import Observations
from core.distributions import Mixture
from core.distributions.distribution import resample
from core.distributions.numbers import Numbers
from core.distributions.student import student_log_density, student_log_mass
from core.distributions.warped import Warped
from core.values import Array

# Of (component, τ, z), from each of two proposals. More would follow a sampler's more closely.
DRAWS = 512
# A noise level that is known is taken as learned from this many rows.
_MOST_DOF = 1e6
# Steps of a sequence of which every stretch fills the unit square evenly: powers of the plastic
# number.
_EVEN = (np.arange(1, DRAWS + 1) * np.array([[0.7548776662466927], [0.5698402909980532]])) % 1


def log_likelihood(predictive: Numbers, readings: Observations) -> Array:
    """ln p(all the readings), were they taken at each row in turn."""
    if len(readings) == 1:
        return predictive.log_likelihood(readings.take(np.zeros(len(predictive.finite()), int)))
    warped = Warped.union([predictive], [1.0])
    (below, above), counts = np.unique(warped.intervals(readings), axis=1, return_counts=True)
    point, each = below == above, []
    for weight, latent, warp in warped.pieces:
        lower, upper = warp.latent(below), warp.latent(above)
        if (np.isinf(lower) & (lower == upper)).any():
            each.append(np.full(len(latent.location), -np.inf))
            continue
        blocks = row_blocks(len(latent.location), 2 * DRAWS * len(counts))
        own = np.concatenate([_shared(latent.take(rows), lower, upper, counts) for rows in blocks])
        each.append(own + math.log(weight) + counts[point] @ np.log(warp.slope(below[point])))
    return np.asarray(logsumexp(each, axis=0))


def _shared(latent: Mixture, lower: Array, upper: Array, counts: Array) -> Array:
    """For readings that lie between `lower` and `upper`, each `counts` times.

    By importance sampling. Half the draws of (τ, z) are from their posterior under Gaussian noise,
    which follows many or precise readings. Half are from their prior, which bounds the weights.
    """
    drawn = resample(latent.weights, DRAWS)
    residual_dof = latent.residual_dofs[drawn]
    tail = 1 / latent.dof[drawn] - 1 / residual_dof
    tail = np.where(tail > 1e-9, tail, 0)
    mean, spread = latent.location[:, drawn], latent.weight_variance[:, drawn]
    noise = np.maximum(latent.noise_variance[:, drawn] * (1 - 2 * tail), 1e-200)

    centre, variance, scatter = _summarised(lower, upper, counts, noise, tail)
    prior = np.minimum(residual_dof, _MOST_DOF) / 2
    shape, total = prior + counts.sum() / 2, variance + spread
    rate = prior + (scatter + (centre - mean) ** 2 / total) / 2
    shift, shrink = np.sqrt(spread) * (centre - mean) / total, variance / total

    ranks, normals = _EVEN[0], ndtri(_EVEN[1])
    tau = np.stack(
        np.broadcast_arrays(gammaincinv(prior, ranks) / prior, gammaincinv(shape, ranks) / rate)
    )
    root = np.sqrt(tau)
    z = np.stack(np.broadcast_arrays(-normals, root[1] * shift + np.sqrt(shrink) * normals))
    # ln(posterior proposal / prior) at each draw.
    ratio = shape * np.log(rate) - gammaln(shape) - prior * np.log(prior) + gammaln(prior)
    ratio = ratio + (shape - prior) * np.log(tau) - (rate - prior) * tau
    ratio += (z * z - (z - root * shift) ** 2 / shrink - np.log(shrink)) / 2

    terms = -np.logaddexp(0, ratio)
    location, scale = mean + z * np.sqrt(spread) / root, np.sqrt(noise) / root
    with np.errstate(divide="ignore"):
        dof = 1 / tail
    terms -= counts[lower == upper].sum() * np.log(scale)
    for low, high, count in zip(lower, upper, counts, strict=True):
        start = (low - location) / scale
        terms += count * (
            student_log_density(start * start, dof)
            if low == high
            else student_log_mass(start, (high - location) / scale, dof)
        )
    return np.asarray(logsumexp(terms, axis=(0, 2)) - math.log(DRAWS))


def _summarised(
    lower: Array, upper: Array, counts: Array, noise: Array, tail: Array
) -> tuple[Array, Array, Array]:
    """The readings' mean, its variance, and their sum of squares about it over the noise's.

    A bound stands for a reading there. Under heavy tails, 1/ν = `tail`, an outlier counts for less.
    """
    ends = np.where(np.isinf([lower, upper]), [upper, lower], [lower, upper])
    values = np.where(np.isinf(ends), 0.0, ends).mean(axis=0)
    median = np.median(values.repeat(counts))
    residuals = (values - median)[:, None, None]
    weights = counts[:, None, None] * (1 + tail) / (noise + tail * residuals**2)
    variance = 1 / weights.sum(axis=0)
    shift = variance * (weights * residuals).sum(axis=0)
    return median + shift, variance, (weights * (residuals - shift) ** 2).sum(axis=0)
