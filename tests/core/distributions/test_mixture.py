"""Mixtures against SciPy and quadrature. The large ones go through the compiled tables."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logsumexp

from core.distributions import ClassMixture, Mixture, union
from core.distributions.mixture import MANY_COMPONENTS

LEVELS = np.array([1e-4, 0.05, 0.3, 0.5, 0.95, 1 - 1e-4])
TAILS = {"gaussian": [np.inf], "heavy": [4.0], "mixed": [3.5, 8.0, np.inf]}


@pytest.fixture(params=TAILS.values(), ids=list(TAILS))
def tails(request):
    return request.param


@pytest.fixture(params=[1, 5, MANY_COMPONENTS + 1], ids=["one", "few", "compiled"])
def mixture(request, tails):
    rng, count = np.random.default_rng(0), request.param
    dof, scale = np.resize(tails, count), rng.uniform(0.3, 1.5, (3, count))
    location = rng.normal(5, 2, (3, count))
    noise = scale**2 / (1 - 2 / dof)
    return Mixture(rng.dirichlet(np.ones(count)), dof, location, scale, noise, 0 * scale)


def components(mixture):
    return stats.t(mixture.dof, mixture.location[:, None], mixture.scale[:, None])


def exact_cdf(mixture, points):
    return components(mixture).cdf(points[..., None]) @ mixture.weights


def spread_from(centre):
    """(rows, nodes) points on either side of each centre and far out, and their weights."""
    nodes, weights = np.polynomial.legendre.leggauss(300)
    half, width = np.sinh(8 * (nodes + 1)), 8 * weights * np.cosh(8 * (nodes + 1))
    return centre[:, None] + np.concatenate([-half, half]), np.tile(width, 2)


def test_densities_and_distribution_functions_are_scipys(mixture):
    points = np.array([[-300.0, 0, 4], [5, 6, 9], [1, 12, 1e4]])

    assert_allclose(mixture.cdf(points), exact_cdf(mixture, points), atol=1e-8)
    expected = logsumexp(components(mixture).logpdf(points[..., None]), axis=2, b=mixture.weights)
    assert_allclose([mixture.log_density(y) for y in points.T], expected.T)


def test_moments_are_those_of_the_density(mixture):
    points, weights = spread_from(np.full(3, 5.0))
    mass = components(mixture).pdf(points[..., None]) @ mixture.weights * weights
    mean = (mass * points).sum(axis=1)

    found = mixture.moments()

    assert_allclose(found.mean, mean, rtol=1e-6)
    assert_allclose(found.sd**2, (mass * (points - mean[:, None]) ** 2).sum(axis=1), rtol=1e-5)
    assert_allclose(found.noise_sd**2, components(mixture).var()[:, 0] @ mixture.weights)


def test_quantiles_invert_the_distribution_function(mixture):
    reached = exact_cdf(mixture, mixture.quantiles(LEVELS))

    assert np.abs((reached - LEVELS) / np.minimum(LEVELS, 1 - LEVELS)).max() < 1e-5


def test_quantiles_of_modes_far_apart_and_of_unlike_widths(mixture):
    odd = np.arange(len(mixture.weights)) % 2
    apart = replace(mixture, location=mixture.location + 1e3 * odd, scale=mixture.scale * 0.01**odd)

    reached = exact_cdf(apart, apart.quantiles(LEVELS))

    assert np.abs((reached - LEVELS) / np.minimum(LEVELS, 1 - LEVELS)).max() < 1e-3


def test_quantiles_and_moments_follow_a_change_of_units(mixture):
    moved = mixture.rescaled(1e6, 1e-3)

    assert_allclose((moved.quantiles(LEVELS) - 1e6) * 1e3, mixture.quantiles(LEVELS), atol=1e-3)
    assert_allclose(moved.moments().sd, 1e-3 * mixture.moments().sd, rtol=1e-5)


def test_crps_is_the_integral_that_defines_it(mixture):
    y = np.array([5.0, -3.0, 7.5])
    points, weights = spread_from(y)

    expected = (exact_cdf(mixture, points) - (points > y[:, None])) ** 2 @ weights

    assert_allclose(mixture.crps(y), expected, rtol=5e-3)


def test_crps_survives_a_rare_component_that_is_far_wider(mixture):
    y = np.array([5.0, -3.0, 7.5])
    stray = union([mixture, replace(mixture, scale=1e5 * mixture.scale)], [0.999, 0.001])
    points, weights = spread_from(y)

    expected = (exact_cdf(stray, points) - (points > y[:, None])) ** 2 @ weights

    assert_allclose(stray.crps(y), expected, rtol=0.02)


def test_a_union_and_a_fold_mix_their_parts(mixture):
    points, other = np.full((3, 1), 5.5), mixture.rescaled(1.0, 0.5)
    own = exact_cdf(mixture, points)

    joined = union([mixture, other], [0.8, 0.2]).cdf(points)

    assert_allclose(joined, 0.8 * own + 0.2 * exact_cdf(other, points), atol=1e-8)
    assert mixture.fold(3).cdf(points[:1]).item() == pytest.approx(own.mean(), abs=1e-8)


def test_disagreement_is_the_mutual_information_of_label_and_hypothesis():
    rng = np.random.default_rng(0)
    each, weights = rng.dirichlet(np.ones(3), (4, 5)).swapaxes(1, 2), rng.dirichlet(np.ones(4))
    mean = np.einsum("k,kcr->cr", weights, each)

    whole = ClassMixture.of(each, weights)
    joined = union([ClassMixture.of(one[None], np.ones(1)) for one in each], weights)

    for found in whole, joined:
        assert_allclose(found.probabilities, mean.T)
        assert_allclose(found.disagreement(), weights @ stats.entropy(each, mean[None], axis=1))
