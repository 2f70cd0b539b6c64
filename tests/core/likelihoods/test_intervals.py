"""Intervals and ordered classes: against SciPy, finite differences and quadrature."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import softmax

from core.data import Observations
from core.fitting import fit
from core.functions import Linear, Network
from core.inference.energy import Energy
from core.kernels.network import cost_and_gradient, pack
from core.likelihoods.intervals import Interval, Intervals
from core.likelihoods.numbers import DOF_GRID, PRIOR_SHAPE
from core.likelihoods.ordinal import MEAN_GAP, Ordinal
from core.model import Model
from core.problem import Family, Method, Noise
from tests.core.cases import differences, problem
from tests.core.inference.test_sampling import (
    LIMIT,
    LOG_BETA,
    METHODS,
    SLOPE,
    UNIT_PRIOR,
    Case,
    X,
    Y,
    both_samplers,
    over_rows,
    standard,
    worst_error,
)

# Each likelihood, and whether its rows have known errors.
KINDS = {
    "gaussian": (Intervals(2.5), False),
    "floored": (Intervals(2.5, floor=0.1), False),
    "student_t": (Intervals(2.5, 4.0), False),
    "varying": (Intervals(2.5, varying=True), False),
    "floored varying student_t": (Intervals(2.5, 4.0, True, 0.2), False),
    "known errors": (Intervals(2.5), True),
    "known errors alone": (Intervals(1.0, fixed=True, scatter=False), True),
    "two grades": (Ordinal(()), False),
    "four grades": (Ordinal((0.4, 1.1)), False),
}
every_kind = pytest.mark.parametrize(("likelihood", "known"), KINDS.values(), ids=list(KINDS))


def classes_in(likelihood):
    return len(likelihood.gaps) + 2 if likelihood.kind == "ordinal" else 0


def observe(likelihood, known, rows, rng):
    """In turn a point, an interval, a very narrow one, and a bound on each side."""
    if classes_in(likelihood):
        return Observations(rng.integers(classes_in(likelihood), size=rows))
    y = rng.normal(size=rows)
    below, above = np.resize([[0, 0], [0.3, 0.4], [0, 1e-5], [np.inf, 0], [0, np.inf]], (rows, 2)).T
    return Observations(y, y - below, y + above, rng.uniform(0.2, 1, rows) if known else None)


def with_target(asked, target):
    return replace(asked, data=replace(asked.data, target=target))


@every_kind
def test_the_cost_is_scipys_and_the_derivatives_are_its_differences(likelihood, known, rng):
    outputs, observed = (
        rng.normal(size=(likelihood.outputs, 20)),
        observe(likelihood, known, 20, rng),
    )
    y = observed.y
    if likelihood.kind == "ordinal":
        cuts = np.array([-np.inf, 0, *np.cumsum(likelihood.gaps), np.inf])
        chance = stats.norm(outputs[0]).cdf(cuts[y + 1]) - stats.norm(outputs[0]).cdf(cuts[y])
    else:
        variance = likelihood.scatter * np.exp(outputs[-1] * likelihood.varying) / 2.5
        variance += likelihood.floor + (observed.known_sd**2 if known else 0)
        noise = stats.t(likelihood.dof, outputs[0], np.sqrt(variance))
        mass = noise.cdf(observed.upper) - noise.cdf(observed.lower)
        chance = np.where(observed.exact, noise.pdf(y), mass)

    def by_output(figure):
        return differences(
            lambda shift: figure(outputs + shift[:, None], observed), np.zeros(len(outputs)), 1e-4
        )

    each, _ = likelihood.pointwise(outputs[None], likelihood.parameters[None], observed)
    assert_allclose(likelihood.cost(outputs, observed), -np.log(chance), atol=1e-5)
    assert_allclose(each[:, 0], np.log(chance), atol=1e-5)
    assert_allclose(likelihood.gradient(outputs, observed), by_output(likelihood.cost), atol=1e-4)
    assert_allclose(
        likelihood.hessian(outputs, observed), by_output(likelihood.gradient), atol=1e-4
    )


@pytest.mark.parametrize("z", [40.0, 1e3, 1e5, 1e7, 1e9])
def test_an_interval_far_in_a_tail_pulls_as_its_nearer_end_would(z):
    found = Interval(np.array([z, z, -np.inf]), np.array([z + 1, np.inf, -z]), np.inf)

    assert_allclose(found.cost, -stats.norm.logsf(z))
    assert_allclose(found.shift, [-z, -z, z], rtol=1e-3)
    assert_allclose(found.second[0], 1, rtol=1e-2)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 3e-4), (np.float64, 1e-5)])
@pytest.mark.parametrize("hidden", [(), (3,)])
@every_kind
def test_the_compiled_twin_agrees(likelihood, known, hidden, dtype, tolerance, rng):
    more = {"hidden": hidden} if hidden else {}
    function = (Network if hidden else Linear)(powers=(1, 1), outputs=likelihood.outputs, **more)
    for rows, size in (1, 0.5), (17, 0.5), (129, 0.5), (301, 0.5), (33, 3 if hidden else 1.5):
        x, observed = rng.uniform(-1.5, 1.5, (rows, 2)), observe(likelihood, known, rows, rng)
        if dtype == np.float32 and observed.lower is not None:
            ends = (end.astype(dtype).astype(float) for end in observed.range)
            observed = Observations(observed.y, *ends, observed.known_sd)
        energy = Energy(Model(function, likelihood), x, observed, np.zeros(function.size))
        space = pack(
            with_target(problem(x, observed.y, classes_in(likelihood)), observed),
            energy.model,
            dtype,
        )
        one, other = rng.normal(0, size, (2, function.size))

        before = cost_and_gradient(space, other, likelihood.parameters)[0]
        cost, gradient = cost_and_gradient(space, one, likelihood.parameters)

        value, expected = energy.gradient(one)
        # The kernel leaves out a constant.
        assert cost - before == pytest.approx(
            value - energy.value(other), abs=tolerance * (value + rows)
        )
        assert_allclose(gradient, expected, atol=10 * tolerance * np.abs(expected).max())


@every_kind
def test_an_undefined_weight_gives_a_compiled_cost_that_no_sampler_accepts(likelihood, known, rng):
    x, observed = rng.normal(size=(10, 1)), observe(likelihood, known, 10, rng)
    model = Model(Linear(powers=(1,), outputs=likelihood.outputs), likelihood)
    space = pack(
        with_target(problem(x, observed.y, classes_in(likelihood)), observed), model, np.float64
    )

    weights = np.full(model.function.size, np.nan)
    assert not cost_and_gradient(space, weights, likelihood.parameters)[0] < 1000


def slope_case(target, kind, axes, log_density, unknowns):
    asked = problem(X, Y, 0, "intervals", family=SLOPE, prior=UNIT_PRIOR, noise=Noise(kind))
    return Case(
        with_target(asked, target), [np.linspace(-1.5, 4, 71), *axes], log_density, unknowns
    )


def slope_and_noise(points):
    return points.flat, np.log(points.parameters[..., 0])


CENSORED = Observations(Y.clip(None, 1), Y.clip(None, 1), np.where(Y > 1, np.inf, Y))


def censored():
    def log_density(w, log_beta, heaviness):
        noise = stats.t(1 / heaviness, w * X, np.exp(-log_beta / 2))
        rows = np.where(Y > 1, noise.logsf(1), noise.logpdf(Y))
        return standard(w) + PRIOR_SHAPE * log_beta + over_rows(rows)

    return slope_case(
        CENSORED,
        "student_t",
        [LOG_BETA, 1 / DOF_GRID],
        log_density,
        lambda points: (*slope_and_noise(points), 1 / points.parameters[..., 1]),
    )


def known_errors():
    """The prior is flat on the deviation of the scatter."""
    sd = np.linspace(0.1, 0.4, len(X))

    def log_density(w, scatter):
        return standard(w) + over_rows(stats.norm(w * X, np.hypot(scatter, sd)).logpdf(Y))

    return slope_case(
        Observations(Y, known_sd=sd),
        "gaussian",
        [np.linspace(0.01, 3.99, 200)],
        log_density,
        lambda points: (points.flat, points.parameters[..., 0] ** -0.5),
    )


def grades():
    y = np.digitize(Y, [0.15, 1.0])

    def log_density(b, w, log_gap):
        gap, latent = np.exp(log_gap), stats.norm(b + w * X)
        each = latent.cdf(0), latent.cdf(gap) - latent.cdf(0), latent.sf(gap)
        rows = np.log(np.choose(y, each) + 1e-300)
        return standard(b, w) + log_gap - gap / MEAN_GAP + over_rows(rows)

    return Case(
        problem(X, y, 3, "ordinal", family=Family("linear"), prior=UNIT_PRIOR),
        [np.linspace(-3, 4, 31), np.linspace(-1, 5, 31), np.linspace(-2.5, 2.5, 31)],
        log_density,
        lambda points: (*points.flat.T, np.log(points.parameters[..., 1])),
    )


@both_samplers
@pytest.mark.parametrize("make", [censored, known_errors, grades])
def test_draws_have_the_posteriors_moments(make, sampler):
    assert worst_error(make, replace(METHODS[sampler], draws=2000)) < LIMIT


@pytest.mark.parametrize(
    ("make", "weights"), [(censored, [0.9]), (known_errors, [0.9]), (grades, [0.3, 1.5])]
)
def test_numpy_draws_of_the_parameters_have_their_posterior(make, weights, rng):
    case, held = make(), len(weights)
    model = Model.build(case.problem)
    outputs, each = model.function.values(np.array(weights), case.problem.x), [model.likelihood]
    grid = [axis.reshape(-1, 1) for axis in np.meshgrid(*weights, *case.axes[held:])]
    mass, values = softmax(case.log_density(*grid)[:, 0]), grid[held][:, 0]

    for _ in range(600):
        each.append(each[-1].draw(case.problem, outputs, rng))

    points = SimpleNamespace(
        flat=np.array([weights]), parameters=np.array([e.parameters for e in each])
    )
    drawn, sd = case.unknowns(points)[held], np.sqrt(mass @ (values - mass @ values) ** 2)
    assert drawn.mean() == pytest.approx(mass @ values, abs=0.3 * sd)
    assert drawn.std() == pytest.approx(sd, rel=0.2)


@both_samplers
@pytest.mark.parametrize("make", [censored, known_errors, grades])
def test_the_density_kept_with_each_draw_is_the_numpy_energys(make, sampler):
    asked = replace(make().problem, method=Method(sampler, chains=1, warmup=50, draws=20, thin=9))

    (points,) = fit(asked).posterior.members

    for k, weights in enumerate(points.flat.astype(float)):
        model = points.model.with_parameters(points.parameters[0, k])
        energy = Energy(model, asked.x, asked.observed, np.ones(len(weights)))
        assert points.log_posterior[0, k] == pytest.approx(-energy.value(weights), rel=1e-4)
