"""Effects by group, against dense algebra, REML, quadrature and simulated truths."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from core import fitting
from core.data import Units
from core.distributions.warps import Warp
from core.functions import group_spread
from core.inference.energy import Energy
from core.inference.laplace import search
from core.inference.laplace.approximation import approximate
from core.inference.mcmc import sampling
from core.linalg.covariance import Dense
from core.model import Model
from core.problem import Family, Method, Noise, Prior
from tests.core import outside  # noqa: F401 (it registers a curve, and Poisson counts)
from tests.core.cases import problem, saved

LINEAR, NETWORK = Family("linear"), Family("network", hidden=(3,))
UNITS = Units(("t",), np.zeros(1), np.ones(1))


def grouped(x, level, y, classes=0, likelihood=None, levels=None, **choices):
    asked = problem(
        x, y, classes, likelihood, **{"family": LINEAR, "noise": Noise("gaussian")} | choices
    )
    x = np.column_stack([asked.x, level])
    return replace(asked, data=replace(asked.data, x=x, groups=levels or int(level.max()) + 1))


def lines(rng, levels, each, spread=1.0):
    """Unit noise about lines whose intercepts and slopes are correlated."""
    level, x = np.repeat(np.arange(levels), each), rng.normal(size=levels * each)
    a, b = spread * rng.normal(size=(2, levels))[:, level]
    return x, level, a + (1 + 0.4 * a + 0.4 * b) * x + rng.normal(size=len(x))


def fit(asked):
    return fitting.fit(asked).posterior.members[0]


def covered(member, x, level, y):
    ranks = member.predict(np.column_stack([x, np.broadcast_to(level, len(y))])).cdf(y[:, None])
    return np.mean(np.abs(ranks - 0.5) < 0.45)


@pytest.mark.parametrize("family", [LINEAR, NETWORK], ids=["linear", "network"])
@pytest.mark.parametrize(("classes", "noise"), [(0, "heteroscedastic"), (3, "auto")])
def test_the_arrow_is_the_dense_curvature(family, classes, noise):
    rng = np.random.default_rng(0)
    x, level, y = lines(rng, 5, 6)
    y = np.digitize(y, [-1, 1]) if classes else y
    asked = grouped(x, level, y, classes, levels=6, family=family, noise=Noise(noise))
    model = Model.build(asked)
    function, size = model.function, model.function.size
    weights, precision = rng.normal(0, 0.5, size), rng.uniform(0.5, 2, size)
    energy = Energy(model, asked.x, asked.observed, precision)
    jacobian = function.linearise(weights, asked.x)[1](function.each_output(len(y)))

    curvature = energy.curvature(weights)
    arrow, _ = curvature.inverse(precision)
    dense, _ = Dense.inverting(energy.gauss_newton(weights), precision)

    whole, factor = dense.root.T @ dense.root, arrow.colour(np.eye(size))
    assert_allclose(factor.T @ factor, whole, atol=1e-9)
    assert_allclose(curvature.solve(precision, weights), whole @ weights, atol=1e-9)
    assert_allclose(arrow.diagonal(), dense.diagonal())
    assert_allclose(arrow.log_determinant(), dense.log_determinant())
    assert_allclose(arrow.of_outputs(jacobian), dense.of_outputs(jacobian), atol=1e-9)
    assert_allclose(jacobian.along(factor), np.tensordot(factor, jacobian.dense(), 1), atol=1e-9)
    assert_allclose(energy.gauss_newton_diagonal(weights), curvature.diagonal())


def test_a_flat_prior_gives_reml_in_the_users_units():
    x, level, y = lines(np.random.default_rng(1), 60, 8)
    raw, y = 3 + 2 * x, 100 + 10 * y
    design = np.column_stack([np.ones(len(y)), raw]).reshape(60, 8, 2)
    targets = y.reshape(60, 8, 1)

    def reml(numbers):
        root = np.array([[numbers[0], 0], numbers[1:3]])
        spread = design @ root @ root.T @ design.mT + numbers[3] ** 2 * np.eye(8)
        weighted = np.linalg.solve(spread, design).mT
        information = (weighted @ design).sum(axis=0)
        mean = np.linalg.solve(information, (weighted @ targets).sum(axis=0))
        errors = targets - design @ mean
        cost = np.linalg.slogdet(spread)[1].sum() + np.linalg.slogdet(information)[1]
        cost += (errors * np.linalg.solve(spread, errors)).sum()
        return cost, mean[:, 0], np.linalg.inv(information), np.linalg.norm(root, axis=1)

    _, mean, covariance, sds = reml(minimize(lambda v: reml(v)[0], [10, 0, 3, 10]).x)
    units = Units(("t",), np.array([3.0]), np.array([2.0]), (), tuple(map(str, range(60))), "lot")
    member = fit(grouped(x, level, y, prior=Prior(flat=True), warp=Warp(90.0, 20.0)))
    summary, joint = member.summary(units, False), member.summary(units, True)

    assert member.names(units)[:4] == ["intercept", "t", "intercept[lot=0]", "t[lot=0]"]
    assert_allclose(summary["mean"][:2], mean, rtol=0.01)
    assert_allclose(summary["sd"][:2], covariance.diagonal() ** 0.5, rtol=0.03)
    assert_allclose(summary["sd"], joint["covariance"].diagonal() ** 0.5)
    assert member.group_sd(units) == pytest.approx({"intercept": sds[0], "t": sds[1]}, rel=0.02)
    own = (summary["mean"][:2] + summary["mean"][2:4]) @ design[0].T
    assert_allclose(member.predict(np.column_stack([x, level])[:8]).moments().mean, own)


@pytest.mark.parametrize("method", ["laplace", "map", "hmc", "metropolis"])
def test_a_level_without_rows_is_a_new_group(method):
    x, level, y = lines(np.random.default_rng(2), 6, 8)
    chosen = Method(method, chains=1, warmup=30, draws=30, thin=1)
    member = fit(grouped(x, level, y, levels=8, method=chosen))
    loaded = type(member).from_arrays(saved(member.to_arrays()))

    empty, new, known = (loaded.predict(np.array([[0.5, g]])).moments() for g in (7, -1, 0))

    assert_allclose(empty, new, rtol=1e-12)
    assert_allclose(new, member.predict(np.array([[0.5, -1]])).moments(), rtol=1e-12)
    assert not np.allclose(known, new)


def test_joint_draws_of_a_new_group_have_its_spread():
    rng = np.random.default_rng(3)
    member, x = fit(grouped(*lines(rng, 6, 8))), np.array([[0.5, -1], [0.5, 2], [-1, -1]])
    sd = member.predict(x).figures([0.05, 0.95])["weight_sd"]

    assert_allclose(member.draw_means(x, rng, 4000)[:, 0].std(axis=0), sd, rtol=0.06)
    assert_allclose(np.linalg.norm(member.mean_factor(x, rng)[1], axis=0), sd)


def test_a_fit_on_a_fold_starts_a_fit_on_all_rows():
    asked = grouped(*lines(np.random.default_rng(4), 12, 8))
    fold = replace(asked, data=asked.data.take(asked.x[:, -1] % 3 > 0))
    *_, first = search.run(fold, search.start(fold, Model.build(fold), 48, fold.generator()))

    *_, last = search.run(asked, replace(first, round=0))

    warm, cold = approximate(asked, last)[0], fit(asked)
    assert_allclose(warm.outputs(asked.x)[0], cold.outputs(asked.x)[0], atol=0.01)


@pytest.mark.parametrize("spread", [0.3, 3.0])
def test_three_levels_cover_a_new_group(spread):
    rng, shares, sds = np.random.default_rng(5), [], []
    for _ in range(40):
        member = fit(grouped(*lines(rng, 3, 10, spread), prior=Prior(flat=True)))
        x, _, y = lines(rng, 200, 1, spread)
        shares.append(covered(member, x, -1, y))
        sds.append(member.group_sd(UNITS)["intercept"])

    assert 0.85 < np.mean(shares) < 0.96
    assert min(sds) > 0.1


def test_three_levels_do_not_prune_a_slope_that_differs_between_them():
    rng, level = np.random.default_rng(5), np.repeat(np.arange(3), 10)
    x = rng.normal(size=30)
    asked = grouped(x, level, 3 * (level - 1) * x + rng.normal(size=30))

    default, flat = (
        fit(replace(asked, prior=Prior(f))).summary(UNITS, False) for f in (False, True)
    )

    assert default["sd"][1] > 0.5 * flat["sd"][1]


def test_a_network_covers_new_and_known_groups_whose_curves_differ():
    rng = np.random.default_rng(6)
    height, shift = rng.normal([[1], [0]], 0.3, (2, 2000))

    def rows(level):
        x = rng.uniform(-1.7, 1.7, len(level))
        return x, level, height[level] * np.sin(1.5 * x + shift[level]) + rng.normal(0, 0.1, len(x))

    known = np.repeat(np.arange(40), 10)
    member = fit(grouped(*rows(known), family=NETWORK, method=Method(restarts=1)))
    x, _, y = rows(np.arange(40, 2000))

    assert 0.85 < covered(member, x, -1, y) < 0.95
    assert 0.85 < covered(member, *rows(known)) < 0.95


def test_terms_go_to_inputs_that_vary_within_groups_and_differ_between_them():
    rng = np.random.default_rng(7)
    x, level, y = lines(rng, 40, 10, spread=2.0)
    x = np.column_stack([rng.normal(size=40)[level], rng.normal(size=(400, 5)), x])

    inputs = [term.input for term in Model.build(grouped(x, level, y)).function.terms]

    assert inputs[0] == 6
    assert 0 not in inputs
    assert Model.build(grouped(x, np.arange(400) // 2, y)).function.terms == ()


@pytest.mark.parametrize("kind", ["classes", "poisson", "student_t", "heteroscedastic", "decay"])
def test_other_parts_find_the_spread(kind):
    rng = np.random.default_rng(8)
    level, x = np.repeat(np.arange(60), 25), rng.uniform(-1, 1, 1500)
    effects = rng.normal(size=60)
    latent = np.exp(-x) + effects[level] - 1
    if kind == "classes":
        asked = grouped(x, level, 1 * (latent > rng.logistic(size=1500)), 2)
    elif kind == "poisson":
        asked = grouped(x, level, 1.0 * rng.poisson(np.exp(latent)), 0, kind)
    else:
        own = {"family": Family(kind)} if kind == "decay" else {"noise": Noise(kind)}
        asked = grouped(x, level, latent + rng.normal(size=1500), method=Method(restarts=1), **own)

    assert fit(asked).group_sd(UNITS)["intercept"] == pytest.approx(effects.std(), rel=0.2)


def test_thousands_of_levels_are_stored_in_linear_space():
    member = fit(grouped(*lines(np.random.default_rng(9), 2000, 4)))

    assert sum(values.size for values in member.to_arrays().values()) < 20 * 2000
    assert member.group_sd(UNITS) == pytest.approx({"intercept": 1, "t": 0.57}, rel=0.08)


def test_chains_draw_the_spread_that_quadrature_gives():
    rng, level = np.random.default_rng(10), np.repeat(np.arange(5), 4)
    y = rng.normal(size=5)[level] + rng.normal(size=20)
    choices = {"prior": Prior(flat=True), "noise": Noise("gaussian", 1.0)}
    method = Method("hmc", chains=1, warmup=100, draws=1500)
    asked = grouped(np.zeros((20, 0)), level, y, levels=7, method=method, **choices)
    member, logs = fit(asked), np.linspace(-12, 8, 2000)

    variance, means = np.exp(logs), y.reshape(5, 4).mean(axis=1)
    cost = 4 * np.log(variance + 0.25) + 5 * means.var() / (variance + 0.25)
    cost += member.model.function.floors[0] / variance + variance / (group_spread.WIDEST * y.var())
    shares = np.exp(-cost / 2) / np.exp(-cost / 2).sum()
    sd = np.sqrt(shares @ (logs - shares @ logs) ** 2)
    drawn = -np.log(member.prior_precision[..., -1])

    # Four Monte Carlo errors, at 400 effective draws.
    assert drawn.mean() == pytest.approx(shares @ logs, abs=0.2 * sd)
    assert drawn.std() == pytest.approx(sd, rel=0.15)
    assert member.flat[:, 0].var() == pytest.approx((shares @ variance + 0.25) / 5, rel=0.3)


def test_a_chain_on_a_wider_network_starts_from_the_same_function():
    asked = grouped(*lines(np.random.default_rng(11), 6, 8), family=NETWORK, method=Method("hmc"))
    *_, mode = search.run(asked, search.start(asked, Model.build(asked), 4, asked.generator()))

    state = sampling.start(asked, mode, replace(NETWORK, hidden=(5,)), 0)

    wider = Model.unpack(state["model"]).function.values(state["position"], asked.x)
    assert_allclose(wider, mode.model.function.values(mode.weights, asked.x))
