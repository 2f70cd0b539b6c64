"""What every registered kind of each part must do, whatever else it does."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose

from core import fitting
from core.auto import candidates
from core.auto.pilot import Pilot
from core.data import Units
from core.distributions.outcomes import Outcome
from core.distributions.warps import Warp
from core.functions import Function
from core.functions.curves.equation import Equation, Parameter
from core.inference import enumeration, forest
from core.inference.laplace import restarts
from core.inference.learner import Learner
from core.likelihoods import Likelihood
from core.model import Model
from core.posterior import Hypotheses, Member
from core.posterior.hypotheses import Hypothesis
from core.problem import Family, Method, Noise, Prior
from tests.core import outside  # noqa: F401 (it registers two more kinds)
from tests.core.cases import differences, problem, saved

rng = np.random.default_rng(0)
X = rng.uniform(-1, 1, (30, 2))
LEVELS = np.digitize(X[:, 0] + 0.5 * rng.normal(size=30), [-0.4, 0.4])
UNITS = Units(("a", "b"), np.zeros(2), np.ones(2), ("p", "q", "r"))
# What a kind needs beyond its name.
EQUATION = Equation(
    "sigmoid(k*a) * exp(-(b - m)**2)", (-1, 0, 1, -1), (Parameter("k"), Parameter("m"))
)
OPTIONS = {
    "network": {"hidden": (3, 2)},
    "polynomial": {"degree": 3},
    "curve": {"equation": EQUATION.pack()},
}
CLASSES = {"classes": 3, "ordinal": 3}


def every(part):
    return pytest.mark.parametrize("kind", sorted(part.kinds))


def model_of(function="linear", likelihood="numbers"):
    if inner := {"grouped": "network", "grouped_curve": "curve"}.get(function):
        asked = model_of(inner, likelihood)[0]
        x = np.column_stack([X, np.arange(len(X)) % 5])
        asked = replace(asked, data=replace(asked.data, x=x, groups=6))
        return asked, Model.build(asked)
    classes, family = CLASSES.get(likelihood, 0), Family(function, **OPTIONS.get(function, {}))
    classes = min(classes, 2) if function == "curve" else classes
    y = LEVELS % classes if classes else 1.0 * LEVELS
    asked = problem(X, y, classes, likelihood, family=family)
    if function == "time_series":
        asked = replace(asked, data=replace(asked.data, time=0))
    return asked, Model.build(asked)


@every(Function)
@pytest.mark.parametrize("likelihood", ["numbers", "classes"])
def test_a_function(kind, likelihood):
    asked, model = model_of(kind, likelihood)
    function, size, x = model.function, model.function.size, asked.x
    weights = np.random.default_rng(1).normal(0, 0.5, size)

    outputs, pullback = function.linearise(weights, x)
    jacobian = pullback(function.each_output(len(x))).dense()
    # For the cost ¼Σ outputs⁴.
    second = np.eye(function.outputs)[:, :, None] * 3 * outputs**2
    times = function.hessian_product(weights, x, outputs**3, second)

    def gradient(at):
        values, pullback = function.linearise(at, x)
        return pullback(values**3).total()

    assert_allclose(function.values(np.array([weights, weights]), x), [outputs, outputs])
    assert_allclose(jacobian, differences(lambda w: function.values(w, x), weights), atol=1e-7)
    assert_allclose(gradient(weights), np.einsum("wkr,kr->w", jacobian, outputs**3), atol=1e-9)
    assert_allclose(times(weights), differences(gradient, weights) @ weights, rtol=1e-4, atol=1e-5)
    assert function.linear == np.allclose(function.values(2 * weights, x), 2 * outputs)
    assert len(model.prior(asked).index) == len(set(model.weight_names(UNITS))) == size
    assert Model.unpack(model.pack()) == model == Model.build(asked, function.family)


@every(Likelihood)
def test_a_likelihood(kind):
    asked, model = model_of(likelihood=kind)
    likelihood, observed = model.likelihood, asked.observed
    outputs = np.random.default_rng(1).normal(size=(likelihood.outputs, len(X)))
    none = np.zeros(likelihood.outputs)

    def by_output(figure):
        return differences(lambda shift: figure(outputs + shift[:, None], observed), none)

    root, certain = likelihood.fisher_root(outputs, observed), np.zeros((len(X), *2 * none.shape))
    point = outputs[None], likelihood.parameters[None]
    mixed = likelihood.mixture(*point, np.ones(1)).log_density(observed.y)

    assert_allclose(likelihood.gradient(outputs, observed), by_output(likelihood.cost), atol=1e-7)
    assert_allclose(
        likelihood.hessian(outputs, observed), by_output(likelihood.gradient), atol=1e-7
    )
    assert_allclose(
        np.einsum("skr,slr->klr", root, root), by_output(likelihood.gradient), atol=1e-7
    )
    assert_allclose(
        likelihood.pointwise(*point, observed)[0][:, 0], -likelihood.cost(outputs, observed)
    )
    assert_allclose(likelihood.predictive(outputs, certain, np.inf).log_density(observed.y), mixed)
    assert likelihood.with_parameters(likelihood.parameters) == likelihood
    assert Model.unpack(model.pack()) == model


@every(Warp)
def test_a_warp(kind):
    outcome = Outcome("bounded", -9, 9) if kind == "logit" else Outcome()
    warp, z = Warp.kinds[kind](0.3, 0.8, outcome, 0.1), np.linspace(-2, 2, 9)
    target = problem(z, warp.forward(z)).data.target

    slope = (warp.forward(z + 1e-6) - warp.forward(z - 1e-6)) / 2e-6

    assert_allclose(warp.observe(target).y, z, atol=1e-9)
    assert_allclose(warp.log_jacobian(target), -np.log(slope), atol=1e-6)
    assert Warp.from_json(warp.to_json()) == warp


@cache
def members():
    """One of each kind, from the methods that make them."""
    fixed = problem(X, 1.0 * LEVELS, prior=Prior(precision=1.0), noise=Noise("gaussian", 4.0))
    fixed = replace(fixed, family=Family("linear"), warp=Warp(1.0, 2.0))
    methods = Method(), Method("importance", draws=4000), Method("grid", points=15)
    fits = [fitting.fit(replace(fixed, method=method)) for method in methods]
    each = [Hypothesis(text, [text], [[0]]) for text in ("sigmoid(a)", "sigmoid(2*a)")]
    prior = Hypotheses(each, ["p", "q"], ["a", "b"], np.log([0.5, 0.5]), np.zeros(2))
    fits.append(
        enumeration.fit(prior, lambda rows: X[:5, None][rows], LEVELS[:5] % 2, np.arange(5))
    )
    found = [member for fitted in fits for member in fitted.posterior.members]
    return {member.kind: member for member in [*found, learned(fixed, forest.Growing())[0]]}


def finished(asked, learner):
    *_, last = fitting.advance(asked, saved(learner.units(asked)[0]))
    assert last.fraction == 1
    return last.state


def learned(asked, learner):
    return learner.members(asked, finished(asked, learner))


@every(Member)
def test_a_member(kind):
    member, rng = members()[kind], np.random.default_rng(0)
    loaded = Member.kinds[kind].from_arrays(saved(member.to_arrays()))
    figures, drawn = member.predict(X).figures([0.05, 0.95]), member.draw_means(X, rng, 4000)
    summary = member.summary(UNITS, covariance=False)

    for name, expected in loaded.predict(X).figures([0.05, 0.95]).items():
        assert np.array_equal(figures[name], expected)
    if "mean" in figures:
        factor = member.mean_factor(X, rng)[1]
        assert_allclose(drawn.mean(axis=0)[0], figures["mean"], atol=0.02)
        assert_allclose(drawn.std(axis=0)[0], figures["weight_sd"], rtol=0.1)
        assert_allclose(np.linalg.norm(factor, axis=0), figures["weight_sd"], rtol=0.1)
    else:
        assert_allclose(drawn.mean(axis=0).T, figures["probabilities"], atol=1e-3)
    means = summary.get("mean", summary.get("probability", []))
    assert len(means) == len(member.names(UNITS))
    if len(means):
        values, shares = member.evaluate(lambda weights: weights[:, 0], UNITS, [1], rng, 20_000)
        assert shares @ values == pytest.approx(means[1], abs=0.01)


@every(Learner)
def test_a_learner(kind):
    asked = problem(X, 1.0 * LEVELS)
    restart = candidates.first_restarts(asked)[-1]
    refit = restarts.Refit(restarts.unpack(finished(asked, restart))[0].search)
    learner = {each.kind: each for each in (restart, refit, forest.Growing(), Pilot())}[kind]

    assert learner.seconds(asked) > 0
    if kind == "pilot":  # It chooses a scale, and makes no member.
        assert finished(asked, learner)["scale"] == 0
    else:
        mean = learned(asked, learner)[0].predict(X).moments().mean
        assert np.corrcoef(mean, LEVELS)[0, 1] > 0.5
