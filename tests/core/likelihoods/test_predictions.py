"""From outputs to the target's distribution, against quadrature and simulation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, softmax

from core.data import Observations
from core.likelihoods import Classification, Regression
from tests.core.cases import every_likelihood, targets


@every_likelihood
def test_points_mix_their_likelihoods(likelihood):
    rng = np.random.default_rng(0)
    outputs, y = rng.normal(size=(4, likelihood.outputs, 7)), targets(rng, likelihood, 7)
    weights = rng.dirichlet(np.ones(4))

    found = likelihood.mixture(outputs, np.tile(likelihood.parameters, (4, 1)), weights)

    each = [np.exp(-likelihood.cost(one, Observations(y))) for one in outputs]
    assert_allclose(np.exp(found.log_density(y)), weights @ each)


@pytest.mark.parametrize(
    ("mean", "sd", "error"), [(0.7, 0.0, 1e-9), (-1, 0.5, 1e-6), (2, 3, 1e-6), (9, 30, 3e-3)]
)
def test_two_classes_average_the_logistic_over_the_logit(mean, sd, error):
    found = Classification(2).predictive(np.full((1, 1), mean), np.full((1, 1, 1), sd**2), np.inf)

    expected = stats.norm.expect(lambda z: expit(mean + sd * z))
    assert_allclose(found.probabilities[0], [1 - expected, expected], rtol=0, atol=error)


@pytest.mark.parametrize("classes", [3, 5, 12])
def test_many_classes_average_the_softmax_whatever_shift_they_share(classes):
    rng = np.random.default_rng(0)
    mean, root = rng.normal(size=classes), rng.normal(0, classes**-0.5, (classes, classes))
    each = softmax(mean + rng.normal(size=(100_000, classes)) @ root, axis=1)
    covariances = np.array([root.T @ root, root.T @ root + 1e4])

    found = Classification(classes).predictive(np.c_[mean, mean], covariances, np.inf)

    assert_allclose(found.probabilities[0], each.mean(axis=0), atol=0.01)
    assert found.entropy[0] == pytest.approx(stats.entropy(each, axis=1).mean(), abs=0.02)
    assert_allclose(found.probabilities[1], found.probabilities[0], atol=1e-6)


@pytest.mark.parametrize("dof", [5.0, np.inf])
@pytest.mark.parametrize("weight_variance", [0.05, 0.5, 5.0])
def test_numbers_get_the_spread_and_nearly_the_interval_of_a_simulation(dof, weight_variance):
    rng, count = np.random.default_rng(0), 100_000
    mean, variance = np.array([1.0, -0.4]), np.array([weight_variance, 0.2])
    outputs = rng.normal(mean, np.sqrt(variance), (count, 2)).T
    y = stats.t(dof, outputs[0], np.sqrt(np.exp(outputs[1]) / 2)).ppf(rng.random(count))

    noise = Regression(2.0, dof, varying=True)
    found = noise.predictive(mean[:, None], np.diag(variance)[None], np.inf)

    lower, upper = found.quantiles([0.05, 0.95])[0]
    assert found.moments().sd[0] == pytest.approx(y.std(), rel=0.01)
    assert np.mean((lower < y) & (y < upper)) == pytest.approx(0.9, abs=0.015)
