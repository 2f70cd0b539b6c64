"""One suite for both samplers: posterior moments against quadrature, in Monte Carlo errors.

Each case has so few unknowns that a grid integrates its posterior, which is written here with
SciPy's densities. Gaussian posteriors are in tests/app/api/test_closed_forms.py.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import pytest
from scipy import stats
from scipy.special import log_expit, log_softmax, softmax

from core.fitting import fit
from core.inference.energy import Energy
from core.inference.mcmc import method as mcmc
from core.inference.mcmc import metric
from core.inference.mcmc.schedule import Schedule
from core.kernels import hmc, metropolis
from core.kernels.state import KRONECKER
from core.likelihoods.numbers import DOF_GRID, PRIOR_SHAPE
from core.model import Model
from core.problem import Family, Method, Noise, Prior, Problem
from tests.core.cases import problem, sine

LIMIT = 5.0
METHODS = {
    "hmc": Method("hmc", chains=2, warmup=500, draws=4000, thin=2),
    "metropolis": Method("metropolis", chains=2, warmup=4000, draws=4000, thin=40),
}
both_samplers = pytest.mark.parametrize("sampler", METHODS)

X = np.array([-1.6, -1.1, -0.7, -0.2, 0.1, 0.5, 0.9, 1.2, 1.4, 1.8])
Y = np.array([-1.0, -1.3, 0.1, -0.6, 0.5, 0.2, 1.3, 0.4, 1.2, 2.4])
SLOPE, UNIT_PRIOR = Family("linear", intercept=False), Prior(precision=1.0)
LOG_BETA = np.linspace(-4, 6, 61)


class Case(NamedTuple):
    """`log_density` takes a column for each of the `axes`, and `unknowns` finds them in the draws.

    `watched` gives the quantities to compare, where the unknowns themselves are not identified.
    """

    problem: Problem
    axes: list[np.ndarray]
    log_density: Callable
    unknowns: Callable = lambda points: points.flat.T
    watched: Callable = lambda *unknowns: unknowns


def over_rows(terms):
    return terms.sum(axis=1, keepdims=True)


def standard(*weights):
    return sum(stats.norm.logpdf(w) for w in weights)


def free_alpha_and_beta():
    asked = problem(X, Y, family=SLOPE, noise=Noise("gaussian"))
    (variance,) = Model.build(asked).prior(asked).variance

    def log_density(w, log_alpha, log_beta):
        hyperprior = stats.gamma(0.5, scale=2 / variance).logpdf(np.exp(log_alpha)) + log_alpha
        prior = stats.norm(0, np.exp(-log_alpha / 2)).logpdf(w) + PRIOR_SHAPE * log_beta
        return hyperprior + prior + over_rows(stats.norm(w * X, np.exp(-log_beta / 2)).logpdf(Y))

    def unknowns(points):
        return points.flat, np.log(points.prior_precision), np.log(points.parameters[..., 0])

    axes = [np.linspace(-1, 2.5, 51), np.linspace(-14, 6, 41), LOG_BETA]
    return Case(asked, axes, log_density, unknowns)


def student_noise():
    y = np.where(X == 0.1, 4.0, Y)

    def log_density(w, log_beta, heaviness):
        noise = stats.t(1 / heaviness, w * X, np.exp(-log_beta / 2))
        return standard(w) + PRIOR_SHAPE * log_beta + over_rows(noise.logpdf(y))

    return Case(
        problem(X, y, family=SLOPE, prior=UNIT_PRIOR, noise=Noise("student_t")),
        [np.linspace(-2, 3.5, 71), LOG_BETA, 1 / DOF_GRID],
        log_density,
        lambda points: (
            points.flat,
            np.log(points.parameters[..., 0]),
            1 / points.parameters[..., 1],
        ),
    )


def varying_noise():
    def log_density(w, v, log_beta):
        noise = stats.norm(w * X, np.exp((v * X - log_beta) / 2))
        return standard(w, v) + PRIOR_SHAPE * log_beta + over_rows(noise.logpdf(Y))

    return Case(
        problem(X, Y, family=SLOPE, prior=UNIT_PRIOR, noise=Noise("heteroscedastic")),
        [np.linspace(-0.7, 2.3, 61), np.linspace(-3, 3, 31), LOG_BETA],
        log_density,
        lambda points: (*points.flat.T, np.log(points.parameters[..., 0])),
    )


def two_classes():
    y = (Y > 0.15).astype(int)
    return Case(
        problem(X, y, 2, family=Family("linear"), prior=UNIT_PRIOR),
        [np.linspace(-6, 6, 61)] * 2,
        lambda b, w: standard(b, w) + over_rows(log_expit((2 * y - 1) * (b + w * X))),
    )


def three_classes():
    y = np.digitize(Y, [0.15, 1.0])

    def log_density(*w):
        each = log_softmax(np.stack(w) * X, axis=0)
        return standard(*w) + over_rows(np.choose(y, each))

    asked = problem(X, y, 3, family=SLOPE, prior=UNIT_PRIOR)
    return Case(asked, [np.linspace(-5, 5, 31)] * 3, log_density)


def network():
    def curve(x, a, b, c, d):
        return c + d * np.tanh(a + b * x)

    family, noise = Family("network", hidden=(1,)), Noise("gaussian", 0.5)
    return Case(
        problem(X, Y, family=family, prior=UNIT_PRIOR, noise=noise),
        [np.linspace(-4.6, 4.6, 24)] * 4,
        lambda *w: standard(*w) - 0.25 * over_rows((curve(X, *w) - Y) ** 2),
        watched=lambda *w: [curve(x, *w) for x in (-2, 0, 1)] + [sum(v * v for v in w)],
    )


CASES = [free_alpha_and_beta, student_noise, varying_noise, two_classes, three_classes, network]


@cache
def exact_moments(make):
    case = make()
    grid = [axis.reshape(-1, 1) for axis in np.meshgrid(*case.axes)]
    mass, values = softmax(case.log_density(*grid)[:, 0]), np.hstack(case.watched(*grid))
    mean = mass @ values
    return mean, np.sqrt(mass @ (values - mean) ** 2)


def worst_error(make, method):
    """Of the means and variances, in standard errors by batch means."""
    case, (mean, sd) = make(), exact_moments(make)
    (points,) = fit(replace(case.problem, method=method)).posterior.members
    values = np.column_stack(case.watched(*map(np.ravel, case.unknowns(points))))
    white = (values - mean) / sd
    batches = np.hstack([white, white**2 - 1]).reshape(40, -1, 2 * len(mean)).mean(axis=1)
    # A chain that mixes badly may not hide behind its own wide errors.
    errors = np.clip(stats.sem(batches), 1e-9, 0.06)
    return np.max(np.abs(batches.mean(axis=0)) / errors)


@both_samplers
@pytest.mark.parametrize("make", CASES)
def test_draws_have_the_posteriors_moments(make, sampler):
    assert worst_error(make, METHODS[sampler]) < LIMIT


@pytest.mark.parametrize(
    ("make", "sampler"),
    [(free_alpha_and_beta, "hmc"), (student_noise, "hmc"), (two_classes, "metropolis")],
)
def test_the_numpy_sampler_has_them_too(make, sampler, monkeypatch):
    monkeypatch.setattr(Model, "compiled", False)
    method = replace(METHODS[sampler], warmup=400, draws=1000, thin=8)

    assert worst_error(make, method) < LIMIT


@pytest.mark.parametrize(
    "method",
    [
        replace(METHODS["metropolis"], proposal="spherical"),
        replace(METHODS["metropolis"], proposal="spherical", step_size=0.7),
        # So coarse that only the accept step makes it right.
        replace(METHODS["hmc"], step_size=1.1, leapfrog_steps=2),
    ],
    ids=["spherical", "given step", "given path"],
)
def test_the_options_change_the_path_but_not_the_posterior(method):
    assert worst_error(two_classes, method) < LIMIT


@both_samplers
@pytest.mark.parametrize("make", [student_noise, varying_noise, three_classes, network])
def test_the_density_kept_with_each_draw_is_the_numpy_energys(make, sampler):
    asked = replace(make().problem, method=Method(sampler, chains=1, warmup=50, draws=20, thin=9))

    (points,) = fit(asked).posterior.members

    for k, weights in enumerate(points.flat.astype(float)):
        model = points.model.with_parameters(points.parameters[0, k])
        energy = Energy(model, asked.x, asked.observed, np.ones(len(weights)))
        assert points.log_posterior[0, k] == pytest.approx(-energy.value(weights), rel=1e-5)


@both_samplers
@pytest.mark.parametrize("rows", [6, 12])
def test_a_few_precise_rows_do_not_let_the_noise_run_away_in_warm_up(rows, sampler):
    x = np.linspace(-1.5, 1.5, rows)
    y = x + 0.05 * np.random.default_rng(0).normal(size=rows)
    # The prior on the weights is all but flat here, so β has the gamma posterior of least squares.
    squares = np.polyfit(x, y, 1, full=True)[1].item()
    exact = stats.gamma(PRIOR_SHAPE + (rows - 2) / 2, scale=2 / squares)
    method = Method(sampler, chains=8, draws=500)

    fitted = fit(problem(x, y, family=Family("linear"), noise=Noise("gaussian"), method=method))

    ranks = exact.cdf(fitted.posterior.members[0].parameters[..., 0])
    assert np.abs(ranks.mean(axis=1) - 0.5).max() < 0.12
    assert np.mean(ranks < 0.01) < 0.03


def test_a_kronecker_metric_keeps_the_posterior(monkeypatch):
    monkeypatch.setattr(metric, "kind", lambda *_: KRONECKER)

    assert worst_error(network, METHODS["hmc"]) < LIMIT


FAULTS = {
    "hyperprior doubled": lambda space, rules: (space, rules._replace(rate=2 * rules.rate)),
    "beta never drawn": lambda space, rules: (space, rules._replace(learned=False)),
    "a row too many": lambda space, rules: (space._replace(rows=space.rows + 1), rules),
}


@both_samplers
@pytest.mark.parametrize("fault", FAULTS.values(), ids=list(FAULTS))
def test_a_broken_sampler_fails(sampler, fault, monkeypatch):
    kernel = {"hmc": hmc, "metropolis": metropolis}[sampler]
    run = kernel.run
    monkeypatch.setattr(kernel, "run", lambda space, rules, *rest: run(*fault(space, rules), *rest))

    assert worst_error(free_alpha_and_beta, METHODS[sampler]) > LIMIT


@pytest.mark.parametrize("kind", [metric.DIAGONAL, metric.KRONECKER])
def test_a_metric_is_frozen_before_warm_up_ends(kind):
    plan, updates = Schedule(4, 200, 300, 1, 50), [0]
    while updates[-1] < plan.iterations:
        updates.append(metric.next_update(kind, plan, updates[-1]))

    assert len(updates) > 10
    assert updates[-2] < plan.warmup


@pytest.mark.parametrize(("r_hat", "verdict"), [(2.2, "ok"), (3.5, "unreliable")])
def test_a_networks_chains_that_stay_apart_are_judged_by_held_out_rows(r_hat, verdict, monkeypatch):
    monkeypatch.setattr(mcmc, "convergence", lambda _: (np.array([r_hat]), np.array([6.0])))
    short = Method("hmc", warmup=100, draws=100, leapfrog_steps=30)

    fitted = fit(problem(*sine(80), family=Family("network", hidden=(4,)), method=short))

    assert fitted.diagnostics.verdict == verdict
    assert ("chains_disagree" in [note.code for note in fitted.notes]) == (verdict == "ok")
