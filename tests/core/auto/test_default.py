"""What the default request does with tables whose truth is known."""

import numpy as np
import pytest
from scipy import stats

from core.fitting import fit
from core.problem import Family, Method, Noise
from tests.core.cases import problem, sine

GRID = np.linspace(-1.5, 1.5, 61)


def held_out_score(x, y, rows, classes=0, **choices):
    """The mean log density of the rows after the first `rows`, which are fitted."""
    posterior = fit(problem(x[:rows], y[:rows], classes, **choices)).posterior
    return posterior.predict(x[rows:]).log_density(y[rows:]).mean()


def gain_over_linear(x, y, rows, classes=0):
    linear = {"family": Family("linear"), "noise": Noise("auto" if classes else "gaussian")}
    return held_out_score(x, y, rows, classes) - held_out_score(x, y, rows, classes, **linear)


@pytest.mark.parametrize(("rows", "bend", "tables"), [(100, 0, 1), (15, 0, 8), (15, 0.5, 8)])
def test_a_linear_truth_or_a_tiny_table_is_fitted_no_worse_than_by_a_line(rows, bend, tables):
    rng, gains = np.random.default_rng(0), []
    for _ in range(tables):
        x = rng.normal(size=(rows + 500, 3))
        y = x @ [0.7, -0.4, 0.0] + bend * np.sin(2 * x[:, 2]) + 0.5 * rng.normal(size=len(x))
        gains.append(gain_over_linear(x, y, rows))

    assert np.mean(gains) > -0.03


def test_classes_get_a_curved_boundary_only_where_there_is_one():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(650, 2)), rng.logistic(size=650)
    straight, ring = 2 * x[:, 0] > noise, 3 * (np.sum(x * x, axis=1) - 1.4) > noise

    assert gain_over_linear(x, straight.astype(int), 150, 2) > -0.02
    assert gain_over_linear(x, ring.astype(int), 150, 2) > 0.25


def test_gross_outliers_leave_the_mean_on_the_curve():
    x, y = sine(200)
    y[::20] += np.random.default_rng(1).uniform(3, 8, 10)

    fitted = fit(problem(x, y))

    mean = fitted.posterior.predict(GRID[:, None]).moments().mean
    assert np.abs(mean - np.sin(2 * GRID)).max() < 0.12
    assert "student_t" in fitted.chosen.noise


def test_noise_that_depends_on_the_input_is_found():
    def sd(x):
        return 0.15 * np.exp(x)

    x, clean = sine(250, noise=0)
    y = clean + sd(x) * np.random.default_rng(1).normal(size=250)

    fitted = fit(problem(x, y))

    found = fitted.posterior.predict(GRID[:, None]).moments().noise_sd
    assert np.abs(np.log(found / sd(GRID))).max() < np.log(1.5)
    assert "heteroscedastic" in fitted.chosen.noise


def test_irrelevant_inputs_get_the_least_relevance_and_the_bars_are_calibrated():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1.7, 1.7, (1200, 4))
    # Input 3 has no linear effect.
    y = np.sin(2 * x[:, 1]) + 0.4 * x[:, 3] ** 2 + 0.1 * rng.normal(size=len(x))

    fitted = fit(problem(x[:200], y[:200]))

    relevance, predictive = fitted.relevance, fitted.posterior.predict(x[200:])
    assert max(relevance["x0"], relevance["x2"]) < 0.01 < 0.2 < relevance["x3"] < relevance["x1"]
    assert sum(relevance.values()) == pytest.approx(1)
    assert 0.85 < np.mean(np.abs(predictive.cdf(y[200:, None]) - 0.5) < 0.45) < 0.96
    scores = predictive.log_density(y[200:]).mean(), fitted.loo.log_density.mean()
    assert scores[0] == pytest.approx(scores[1], abs=0.2)
    assert fitted.diagnostics.verdict == "ok"


def test_hmc_with_nothing_else_chosen_predicts_nearly_as_well_as_the_truth():
    rng = np.random.default_rng(0)
    x, noise = rng.uniform(-1.7, 1.7, (720, 2)), 0.2 * rng.normal(size=720)
    y = np.sin(2 * x[:, 0]) * x[:, 1] + noise

    fitted = fit(problem(x[:120], y[:120], method=Method("hmc", chains=2, warmup=100, draws=100)))

    found = fitted.posterior.predict(x[120:]).log_density(y[120:]).mean()
    assert found > stats.norm(0, 0.2).logpdf(noise[120:]).mean() - 0.3
    # The score holds though the chains sample more general noise than the true, Gaussian one.
    assert (len(fitted.chosen.hidden), fitted.chosen.noise) == (2, "heteroscedastic_student_t")


def test_stray_draws_of_a_networks_noise_do_not_set_the_deviation():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(150, 6))
    y = 0.1 * np.exp(1.5 * x[:, 0]) * rng.normal(size=len(x))
    choices = {"family": Family("network", hidden=(12,)), "noise": Noise("heteroscedastic")}
    method = Method("hmc", chains=2, warmup=100, draws=100)

    posterior = fit(problem(x, y, method=method, **choices)).posterior

    assert posterior.predict(4 * x).moments().noise_sd.max() < 1.001 * np.ptp(y)
