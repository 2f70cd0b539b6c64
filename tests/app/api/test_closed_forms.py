"""Linear and polynomial models with fixed α and β, against the textbook's closed forms."""

from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from tests.client import ok, rows_of

ALPHA, BETA = 0.7, 6.0
FIXED = {"prior": {"precision": ALPHA}, "noise": {"precision": BETA}}
LINE = {"family": {"kind": "linear"}, "standardize": False, **FIXED}
CUBIC = {**LINE, "family": {"kind": "polynomial", "degree": 3}}
QUERY = np.array([-1.5, 0.2, 2.5])

rng = np.random.default_rng(0)
X = rng.uniform(-1, 2, 25)
Y = 1.5 - 2 * X + 0.5 * X**2 + rng.normal(0, BETA**-0.5, 25)
ROWS = rows_of(x=X, y=Y)


class Exact(NamedTuple):
    mean: np.ndarray
    covariance: np.ndarray
    log_evidence: float


def conjugate(design, y, alpha=ALPHA, beta=BETA):
    covariance = np.linalg.inv(alpha * np.eye(design.shape[1]) + beta * design.T @ design)
    marginal = stats.multivariate_normal(cov=design @ design.T / alpha + np.eye(len(y)) / beta)
    return Exact(beta * covariance @ design.T @ y, covariance, marginal.logpdf(y))


def powers(x, degree):
    return np.vander(x, degree + 1, increasing=True)


def field(predictions, name):
    return np.array([prediction[name] for prediction in predictions])


@pytest.mark.parametrize(
    ("spec", "names"),
    [(LINE, ["intercept", "x"]), (CUBIC, ["intercept", "x", "x^2", "x^3"])],
    ids=["linear", "cubic"],
)
def test_laplace_is_exact(client, spec, names):
    exact = conjugate(powers(X, len(names) - 1), Y)
    design, targets = powers(QUERY, len(names) - 1), np.array([5.0, 1.0, 0.0])
    weight_variance = np.einsum("ri,ij,rj->r", design, exact.covariance, design)
    predictive = stats.norm(design @ exact.mean, np.sqrt(weight_variance + 1 / BETA))

    model = client.fit(ROWS, **spec)
    posterior = client.read(model, "posterior", covariance=True)
    found = client.predict(model, rows_of(x=QUERY, y=targets), level=0.8, quantiles=[0.3])

    assert posterior["names"] == names
    assert_allclose(posterior["mean"], exact.mean, rtol=1e-8)
    assert_allclose(posterior["covariance"], exact.covariance, rtol=1e-8)
    assert model["summary"]["log_evidence"] == pytest.approx(exact.log_evidence, abs=1e-8)
    assert model["summary"]["noise_precision"] == pytest.approx(BETA)
    assert_allclose(field(found, "mean"), predictive.mean(), rtol=1e-8)
    assert_allclose(field(found, "sd"), predictive.std(), rtol=1e-8)
    assert_allclose(field(found, "weight_sd") ** 2, weight_variance, rtol=1e-8)
    assert_allclose(field(found, "lower"), predictive.ppf(0.1), rtol=1e-8)
    assert_allclose(field(found, "upper"), predictive.ppf(0.9), rtol=1e-8)
    assert_allclose(field(found, "quantiles")[:, 0], predictive.ppf(0.3), rtol=1e-8)
    assert_allclose(field(found, "log_density"), predictive.logpdf(targets), rtol=1e-8)


def test_a_standardised_fit_reports_in_the_tables_units(client):
    x, y, beta = 50 + 10 * X, 1000 * Y, BETA / 1e6
    exact = conjugate(
        powers((x - x.mean()) / x.std(), 1), (y - y.mean()) / y.std(), beta=beta * y.var()
    )
    to_raw = y.std() * np.array([[1, -x.mean() / x.std()], [0, 1 / x.std()]])

    model = client.fit(
        rows_of(x=x, y=y), family={"kind": "linear"}, **{**FIXED, "noise": {"precision": beta}}
    )
    posterior = client.read(model, "posterior", covariance=True)

    assert_allclose(posterior["mean"], to_raw @ exact.mean + [y.mean(), 0], rtol=1e-8)
    assert_allclose(posterior["covariance"], to_raw @ exact.covariance @ to_raw.T, rtol=1e-8)
    assert model["summary"]["noise_precision"] == pytest.approx(beta)
    assert model["summary"]["log_evidence"] == pytest.approx(
        exact.log_evidence - len(y) * np.log(y.std()), abs=1e-8
    )


def test_leave_one_out_equals_refitting_without_each_row(client):
    design, each = powers(X, 1), []
    for row in range(len(Y)):
        rest = conjugate(np.delete(design, row, axis=0), np.delete(Y, row))
        sd = np.sqrt(design[row] @ rest.covariance @ design[row] + 1 / BETA)
        each.append(stats.norm(design[row] @ rest.mean, sd).logpdf(Y[row]))

    loo = client.fit(ROWS, **LINE)["summary"]["loo"]

    assert loo["elpd"] == pytest.approx(sum(each), abs=1e-6)
    assert loo["se"] == pytest.approx(stats.sem(each) * len(each), rel=1e-6)


def test_scores_equal_those_of_the_gaussian_predictive(client):
    model = client.fit(ROWS, **LINE)
    found = client.predict(model, ROWS)
    sd = field(found, "sd")
    z = (Y - field(found, "mean")) / sd
    crps = sd * (z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - np.pi**-0.5)

    scores = ok(client.ask(model, "evaluations", rows=ROWS))

    assert scores["row_count"] == len(Y)
    assert scores["log_likelihood"] == pytest.approx(np.mean(stats.norm.logpdf(z) - np.log(sd)))
    assert scores["rmse"] == pytest.approx(np.sqrt(np.mean((z * sd) ** 2)))
    assert scores["crps"] == pytest.approx(crps.mean(), rel=1e-4)
    assert scores["coverage"] == {
        str(level): np.mean(np.abs(z) <= stats.norm.ppf(0.5 + level / 2))
        for level in (0.5, 0.9, 0.95)
    }


def test_a_flat_prior_gives_least_squares_with_student_intervals(client):
    line = stats.linregress(X, Y)

    model = client.fit(ROWS, family={"kind": "linear"}, prior={"kind": "flat"})
    posterior = client.read(model, "posterior")
    (found,) = client.predict(model, [{"x": 1.0}], level=0.95)

    assert_allclose(posterior["mean"], [line.intercept, line.slope], rtol=1e-8)
    assert_allclose(posterior["sd"], [line.intercept_stderr, line.stderr], rtol=1e-8)
    assert model["summary"]["log_evidence"] is None
    half_width = stats.t(len(Y) - 2).ppf(0.975) * found["sd"]
    assert found["upper"] - found["mean"] == pytest.approx(half_width)


def test_no_rows_give_the_prior(client):
    model = client.fit([], features=["x"], **LINE)

    posterior = client.read(model, "posterior", covariance=True)
    (found,) = client.predict(model, [{"x": 2.0}])

    assert_allclose(posterior["covariance"], np.eye(2) / ALPHA, atol=1e-12)
    assert found["mean"] == pytest.approx(0, abs=1e-12)
    assert found["sd"] ** 2 == pytest.approx(5 / ALPHA + 1 / BETA)


def errors_in_standard_errors(draws, exact):
    """How far the chains' whitened first and second moments are from 0 and 1, by batch means."""
    white = (np.asarray(draws) - exact.mean) @ np.linalg.cholesky(np.linalg.inv(exact.covariance))
    moments = np.concatenate([white, white**2 - 1], axis=-1)
    batches = moments.reshape(40, -1, moments.shape[-1]).mean(axis=1)
    return np.abs(batches.mean(axis=0)) / stats.sem(batches)


def test_laplace_draws_have_the_posteriors_moments(client):
    draws = client.read(client.fit(ROWS, **CUBIC), "draws", count=20_000)["draws"]

    assert np.shape(draws) == (1, 20_000, 4)
    assert errors_in_standard_errors(draws, conjugate(powers(X, 3), Y)).max() < 4


@pytest.mark.parametrize(
    ("spec", "degree", "inference"),
    [
        (LINE, 1, {"method": "metropolis", "proposal": "spherical", "thin": 10}),
        (CUBIC, 3, {"method": "metropolis", "thin": 10}),
        (CUBIC, 3, {"method": "hmc"}),
    ],
    ids=["spherical", "adaptive", "hmc"],
)
def test_samplers_agree_within_their_monte_carlo_error(client, spec, degree, inference):
    exact = conjugate(powers(X, degree), Y)

    model = client.fit(ROWS, **spec, inference={"chains": 4, "draws": 2000, **inference})
    draws = client.read(model, "draws")["draws"]
    (found,) = client.predict(model, [{"x": 0.5}])

    assert np.shape(draws) == (4, 2000, degree + 1)
    assert errors_in_standard_errors(draws, exact).max() < 4
    assert model["diagnostics"]["verdict"] == "ok"
    outputs = np.asarray(draws) @ powers([0.5], degree)[0]
    assert found["mean"] == pytest.approx(outputs.mean())
    assert found["weight_sd"] == pytest.approx(outputs.std())


def test_a_sampler_that_forgets_its_rejections_fails_that_check(client):
    """The commonest fault of a Metropolis sampler is to keep a point only when it has moved."""
    inference = {"method": "metropolis", "chains": 1, "draws": 200_000, "thin": 1}
    (chain,) = np.array(
        client.read(client.fit(ROWS, **LINE, inference=inference), "draws")["draws"]
    )
    moved = chain[1:][(chain[1:] != chain[:-1]).any(axis=1)]
    exact = conjugate(powers(X, 1), Y)

    assert errors_in_standard_errors(chain, exact).max() < 4
    assert errors_in_standard_errors(moved[len(moved) % 40 :], exact).max() > 4
