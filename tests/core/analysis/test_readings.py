import numpy as np
import pytest
from scipy import stats

from core.analysis.readings import log_likelihood
from core.data import Observations
from core.distributions import union
from core.distributions.outcomes import Outcome
from core.distributions.warps import Log, Warp
from core.likelihoods.numbers import Regression

MEANS = np.array([-1.0, 0.2, 0.5, 4.0])


def predictive(noise_sd, weight_sd, residual_dof=np.inf, dof=np.inf):
    covariance = np.full((len(MEANS), 1, 1), weight_sd**2)
    return Regression(noise_sd**-2, dof).predictive(MEANS[None], covariance, residual_dof)


def integrated(chance, weight_sd):
    """Over the error of the mean, on a fine grid."""
    z = np.linspace(-9, 9, 20_001)
    means = MEANS[:, None, None] + weight_sd * z[:, None]
    return np.log(np.trapezoid(chance(means).prod(axis=2) * stats.norm.pdf(z), z))


@pytest.mark.parametrize(
    ("noise_sd", "weight_sd", "count"), [(1, 0.5, 2), (1, 0.01, 5), (1e-4, 1, 3), (0.3, 1, 200)]
)
@pytest.mark.parametrize("residual_dof", [4, 40])
def test_gaussian_readings_are_jointly_student_t(rng, noise_sd, weight_sd, count, residual_dof):
    y = 0.3 + noise_sd * rng.normal(size=count)
    shape = noise_sd**2 * np.eye(count) + weight_sd**2
    exact = [stats.multivariate_t.logpdf(y - mean, None, shape, residual_dof) for mean in MEANS]

    found = log_likelihood(predictive(noise_sd, weight_sd, residual_dof), Observations(y))

    assert found == pytest.approx(exact, abs=0.02)


def test_under_heavy_tails_each_reading_has_its_own():
    y = np.array([0.1, 0.3, 0.2, 9.0])

    found = log_likelihood(predictive(0.2, 1.5, dof=4), Observations(y))

    assert found == pytest.approx(integrated(lambda f: stats.t.pdf(y, 4, f, 0.2), 1.5), abs=0.05)


def test_counts_and_bounds_are_intervals_through_the_warp():
    warp = Log(outcome=Outcome("count", 0))
    y, lower, upper = np.array([[0, 2, 2, 3], [0, 2, 2, 3], [0, 2, 2, np.inf]], float)
    low, high = np.log([1e-300, 2.5, 2.5, 3.5]), np.log([1.5, 3.5, 3.5, np.inf])

    found = log_likelihood(warp.apply(predictive(0.6, 0.8)), Observations(y, lower, upper))

    exact = integrated(lambda f: stats.norm.cdf(high, f, 0.6) - stats.norm.cdf(low, f, 0.6), 0.8)
    assert found == pytest.approx(exact, abs=0.02)


def test_members_on_different_scales_are_weighed_by_all_the_readings():
    y, positive = np.array([1.0, 1.6, 2.5]), Outcome("positive", 1e-6)
    parts = [Log(outcome=positive, size=0).apply(predictive(0.5, 0.3))]
    parts.append(Warp(1.0, 2.0, positive).apply(predictive(0.4, 0.2)))

    found = log_likelihood(union(parts, [0.3, 0.7]), Observations(y))

    logged = integrated(lambda f: stats.norm.pdf(np.log(y), f, 0.5) / y, 0.3)
    plain = integrated(lambda f: stats.norm.pdf(y, 1 + 2 * f, 0.8), 0.2)
    assert found == pytest.approx(np.logaddexp(logged + np.log(0.3), plain + np.log(0.7)), abs=0.02)
