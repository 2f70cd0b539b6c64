import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, softmax

from core.data import Observations
from core.likelihoods import Classification, Regression
from tests.core.cases import classes_of, every_likelihood, targets


@every_likelihood
def test_the_cost_is_minus_scipys_log_density(likelihood):
    rng = np.random.default_rng(0)
    outputs, y = rng.normal(size=(likelihood.outputs, 9)), targets(rng, likelihood, 9)

    if classes_of(likelihood) == 2:
        expected = stats.bernoulli(expit(outputs[0])).logpmf(y)
    elif classes_of(likelihood):
        expected = np.log(softmax(outputs, axis=0)[y, np.arange(9)])
    else:
        variance = np.exp(outputs[1] if likelihood.varying else 0) / likelihood.precision
        variance += likelihood.floor
        expected = stats.t(likelihood.dof, outputs[0], np.sqrt(variance)).logpdf(y)

    assert_allclose(likelihood.cost(outputs, Observations(y)), -expected)


@pytest.mark.parametrize("dof", [3.0, 8.0, np.inf])
@pytest.mark.parametrize("floor", [0.0, 0.2])
def test_averaged_over_targets_the_root_gives_the_fisher_information(dof, floor):
    noise, count = Regression(2.5, dof, True, floor), 20_000
    outputs = np.repeat([[0.3], [-0.7]], count, axis=1)
    y = stats.t(dof, 0.3, np.sqrt(np.exp(-0.7) / 2.5 + floor)).ppf((np.arange(count) + 0.5) / count)

    root, slope = (
        noise.fisher_root(outputs, Observations(y)),
        noise.gradient(outputs, Observations(y)),
    )

    found = np.einsum("skr,slr->kl", root, root)
    assert_allclose(found / count, slope @ slope.T / count, rtol=2e-3, atol=1e-9)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_confidently_wrong_class_costs_its_logit_without_overflow(classes):
    likelihood = Classification(classes)
    outputs = np.zeros((likelihood.outputs, 1))
    outputs[-1] = 2000.0

    assert likelihood.cost(outputs, Observations(np.array([0]))) == pytest.approx(2000)
    assert likelihood.gradient(outputs, Observations(np.array([0])))[-1] == pytest.approx(1)
