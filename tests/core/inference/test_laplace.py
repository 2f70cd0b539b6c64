"""Learned α and β, the evidence and leave-one-out, against closed forms, quadrature and refits."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats
from scipy.special import expit, logsumexp

from core.data import Observations
from core.fitting import fit
from core.inference.energy import Energy
from core.inference.laplace import curvature
from core.problem import Family, Method, Noise, Prior
from tests.core.cases import codes, differences, problem, sine

LINEAR, GAUSSIAN = Family("linear"), Noise("gaussian")
rng = np.random.default_rng(0)
X = rng.normal(size=(30, 3))
Y = X @ [1.0, -0.5, 0.2] + 0.5 * rng.normal(size=30)


def labels(rows, classes):
    rng = np.random.default_rng(1)
    x = rng.normal(size=rows)
    logits = np.outer(x, np.linspace(0, 1.5, classes))
    return x, np.argmax(logits + rng.gumbel(size=logits.shape), axis=1)


@pytest.mark.parametrize(
    ("alpha", "beta"), [(None, None), (2.0, None), (None, 3.0)], ids=["both", "beta", "alpha"]
)
def test_what_is_learned_maximises_the_closed_form_evidence(alpha, beta):
    def log_evidence(logs):
        a, b = alpha or np.exp(logs[0]), beta or np.exp(logs[1])
        return stats.multivariate_normal(cov=X @ X.T / a + np.eye(len(Y)) / b).logpdf(Y)

    best = optimize.minimize(lambda logs: -log_evidence(logs), [0.0, 0.0])
    choices = {"prior": Prior(precision=alpha, groups="single"), "noise": Noise("gaussian", beta)}

    fitted = fit(problem(X, Y, family=replace(LINEAR, intercept=False), **choices))

    (found,) = fitted.prior_precision.values()
    assert found == pytest.approx(alpha or np.exp(best.x[0]), rel=1e-3)
    assert fitted.likelihood_figures["noise_precision"] == pytest.approx(
        beta or np.exp(best.x[1]), rel=1e-3
    )
    assert fitted.log_evidence == pytest.approx(-best.fun, abs=1e-6)
    eigenvalues = fitted.likelihood_figures["noise_precision"] * np.linalg.eigvalsh(X.T @ X)
    assert fitted.effective_parameters == pytest.approx(np.sum(eigenvalues / (eigenvalues + found)))


def test_with_one_alpha_an_input_the_evidence_is_that_of_the_reported_values():
    fitted = fit(problem(X, Y, family=LINEAR, noise=GAUSSIAN))

    alpha = np.array([fitted.prior_precision[name] for name in ("intercept", "x0", "x1", "x2")])
    design = np.c_[np.ones(len(Y)), X]
    covariance = (
        design / alpha @ design.T + np.eye(len(Y)) / fitted.likelihood_figures["noise_precision"]
    )
    assert fitted.log_evidence == pytest.approx(stats.multivariate_normal(cov=covariance).logpdf(Y))
    assert len(set(alpha)) == 4


def test_the_evidence_of_logistic_regression_is_near_the_integral():
    x, y = labels(150, 2)
    axis, step = np.linspace(-4, 4, 81, retstep=True)
    bias, slope = np.meshgrid(axis, axis)
    joint = stats.bernoulli(expit(bias[..., None] + slope[..., None] * x)).logpmf(y).sum(axis=2)
    joint += stats.norm.logpdf(bias) + stats.norm.logpdf(slope)

    fitted = fit(problem(x, y, 2, family=LINEAR, prior=Prior(precision=1.0)))

    assert fitted.log_evidence == pytest.approx(logsumexp(joint) + 2 * np.log(step), abs=0.02)


def test_a_networks_gaussian_sits_at_a_minimum_and_has_its_exact_curvature():
    x, y = sine(40)
    choices = {"prior": Prior(precision=0.5), "noise": Noise("gaussian", 50.0)}
    method = Method(restarts=1, curvature="exact")

    fitted = fit(problem(x, y, family=Family("network", hidden=(2,)), method=method, **choices))

    (member,) = fitted.posterior.members
    energy = Energy(member.model, x[:, None], Observations(y), np.full(7, 0.5))
    hessian = differences(lambda w: energy.gradient(w)[1], member.mode)
    root = member.covariance.colour(np.eye(7))
    assert np.abs(root @ differences(energy.value, member.mode)).max() < 1e-3
    assert_allclose(root @ hessian @ root.T, np.eye(7), atol=1e-5)
    occam = 0.5 * (7 * np.log(0.5) - np.linalg.slogdet(hessian)[1])
    assert fitted.log_evidence == pytest.approx(occam - energy.value(member.mode), abs=1e-4)


def refitted(whole):
    """Each row's predictive distribution from a fit to the others."""
    for row in range(whole.rows):
        rest = replace(whole, data=whole.data.take(np.arange(whole.rows) != row))
        yield fit(rest).posterior.predict(whole.x[row : row + 1]), whole.observed.y[row : row + 1]


@pytest.mark.parametrize(("method", "error"), [(Method(), 1e-9), (Method("hmc", draws=1000), 0.06)])
def test_leave_one_out_of_numbers_equals_refitting_row_by_row(method, error):
    fixed = {"prior": Prior(precision=1.0), "noise": Noise("gaussian", 4.0)}
    whole = problem(X, Y, family=LINEAR, **fixed)
    each = [(left.log_density(y)[0], left.cdf(y[:, None])[0, 0]) for left, y in refitted(whole)]

    loo = fit(replace(whole, method=method)).loo

    assert_allclose(np.transpose(loo), each, rtol=error / 2, atol=error / 2)


@pytest.mark.parametrize("method", [Method(), Method("hmc", draws=1000)], ids=["laplace", "psis"])
@pytest.mark.parametrize("classes", [2, 3])
def test_leave_one_out_of_classes_is_near_refitting(classes, method):
    whole = problem(*labels(30, classes), classes, family=LINEAR, prior=Prior(precision=2.0))
    expected = np.array([left.log_density(y)[0] for left, y in refitted(whole)])

    fitted = fit(replace(whole, method=method))

    flattery = (
        fitted.posterior.predict(whole.x).log_density(whole.observed.y).sum() - expected.sum()
    )
    assert_allclose(fitted.loo.log_density, expected, atol=0.1)
    assert abs(fitted.loo.log_density.sum() - expected.sum()) < 0.25 * flattery


def test_past_the_dense_limit_a_fit_is_rougher_but_sound_and_says_so(monkeypatch):
    x, y = sine(1150)
    choices = {"family": Family("network", hidden=(6,)), "method": Method(restarts=1)}
    whole = problem(x[:150], y[:150], noise=GAUSSIAN, **choices)

    dense = fit(whole)
    monkeypatch.setattr(curvature, "DENSE_WEIGHTS", 5)
    rough = fit(whole)

    scores = [
        f.posterior.predict(x[150:, None]).log_density(y[150:]).mean() for f in (dense, rough)
    ]
    assert codes(rough) - codes(dense) == {"curvature_approximated"}
    assert scores[1] > scores[0] - 0.15 > 0.5
    assert rough.diagnostics.verdict == "ok"
