"""Parts that are defined outside the source work with every method, and can be stored."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logsumexp, softmax

from core.fitting import fit
from core.posterior import Posterior
from core.problem import Family, Method, Noise, Prior
from tests.core import outside
from tests.core.cases import problem, saved

X = np.linspace(0, 3, 40)
COUNTS = np.random.default_rng(0).poisson(np.exp(2 + 2 * np.exp(-1.2 * X))).astype(float)
ASKED = np.array([[0.0], [1.0], [3.0]])
METHODS = [
    Method("map"),
    Method("laplace"),
    Method("hmc", chains=2, warmup=200, draws=500),
    Method("metropolis", chains=2, warmup=1000, draws=500, thin=8),
    Method("importance", draws=4000),
    Method("grid", points=41),
]


@pytest.fixture(scope="module")
def exact():
    """The rate's posterior mean and deviation at `ASKED`, and the evidence, by quadrature."""
    axes = np.linspace(1, 2.8, 50), np.linspace(1.2, 3, 50), np.linspace(0.3, 2.8, 50)
    a, b, k = (axis.reshape(-1, 1) for axis in np.meshgrid(*axes))
    joint = stats.poisson.logpmf(COUNTS, np.exp(a + b * np.exp(-k * X))).sum(axis=1)
    joint += stats.norm(0, 2).logpdf(np.hstack([a, b, k])).sum(axis=1)
    rate, mass = np.exp(a + b * np.exp(-k * ASKED.T)), softmax(joint)
    cell = sum(np.log(axis[1] - axis[0]) for axis in axes)
    return mass @ rate, np.sqrt(mass @ (rate - mass @ rate) ** 2), logsumexp(joint) + cell


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)
def test_a_new_function_and_likelihood_are_fitted_stored_and_asked(method, exact):
    mean, sd, log_evidence = exact
    choices = {"family": Family(outside.Decay.kind), "prior": Prior(precision=0.25)}

    fitted = fit(problem(X, COUNTS, likelihood=outside.Poisson.kind, method=method, **choices))
    found = Posterior.from_arrays(saved(fitted.posterior.to_arrays())).predict(ASKED).moments()

    assert (np.abs(found.mean - mean) < 0.25 * sd).all()
    assert fitted.diagnostics.verdict == "ok"
    if method.name != "map":
        assert_allclose(found.weight_sd, sd, rtol=0.15)
    if method.name in ("laplace", "importance", "grid"):
        assert fitted.log_evidence == pytest.approx(log_evidence, abs=0.1)


@pytest.mark.parametrize(
    "method", [Method(), Method("hmc", chains=1, warmup=80, draws=80)], ids=["laplace", "hmc"]
)
def test_each_new_part_works_with_the_built_in_ones(method):
    y = 2 * np.exp(-1.2 * X) + 0.05 * np.random.default_rng(0).standard_t(5, len(X))
    counts = np.random.default_rng(0).poisson(np.exp(3 - 0.5 * X)).astype(float)

    curve = fit(problem(X, y, family=Family("decay"), noise=Noise("student_t"), method=method))
    line = fit(problem(X, counts, likelihood="poisson", family=Family("linear"), method=method))

    assert_allclose(curve.posterior.members[0].best, [0, 2, 1.2], atol=0.15)
    assert_allclose(line.posterior.members[0].best, [3, -0.5], atol=0.15)
