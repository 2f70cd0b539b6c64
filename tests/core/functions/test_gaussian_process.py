from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.spatial.distance import cdist

from core.data import Observations
from core.fitting import fit
from core.functions import GaussianProcess, gaussian_process, kernel_evidence, kernel_tuning
from core.functions.kernel_evidence import Evidence, Kernel, with_precision
from core.likelihoods import Classification, Regression
from core.model import Model
from core.posterior import Gaussian
from core.problem import Family, Method, Noise, Prior
from core.values import ModelError
from tests.core.cases import differences, problem, saved, sine, targets

PROCESS = Family("gaussian_process")
GAUSSIAN = Noise("gaussian")
KERNEL = Kernel(np.array([0.7, 0.2]), np.array([0.3, 0.1]), 1.5, 2.0)


def dense(kernel, a, b):
    t = np.sqrt(5) * cdist(a, b, "seuclidean", V=1 / kernel.rates)
    matern = (1 + t + t * t / 3) * np.exp(-t)
    return kernel.variance * matern + (a * kernel.slopes) @ b.T + kernel.constant


def surface(rng, rows, inputs=3, noise=0.2):
    x = rng.uniform(-1.7, 1.7, (rows, inputs))
    return x, np.sin(2 * x[:, 0]) + 0.5 * x[:, 0] * x[:, 1] + noise * rng.normal(size=rows)


def tuned(asked):
    model = Model.build(asked, PROCESS)
    return model.function.tuned(asked, model.likelihood)


def member(x, y, classes=0, noise=GAUSSIAN, **choices):
    (only,) = fit(problem(x, y, classes, family=PROCESS, noise=noise, **choices)).posterior.members
    return only


def test_the_evidence_under_gaussian_noise_is_the_closed_form(rng):
    x, y = surface(rng, 20, 2)

    found = Evidence.of(x, Observations(y), KERNEL, Regression(4.0))

    marginal = stats.multivariate_normal(
        np.full(20, y.mean()), dense(KERNEL, x, x) + np.eye(20) / 4
    )
    assert found.cost == pytest.approx(-marginal.logpdf(y))


@pytest.mark.parametrize("likelihood", [Regression(4.0), Classification(2), Classification(4)])
def test_the_evidences_gradient_matches_finite_differences(likelihood, rng, monkeypatch):
    monkeypatch.setattr(kernel_evidence, "MODE_TOLERANCE", 1e-14)
    monkeypatch.setattr(kernel_evidence, "SOLVE_TOLERANCE", 1e-14)
    x, observed = rng.normal(size=(15, 2)), Observations(targets(rng, likelihood, 15))
    logs = rng.normal(0, 0.5, 6)

    def at(logs):
        values = np.exp(logs)
        kernel = Kernel(values[:2], values[2:4], values[4], 2.0)
        return Evidence.of(x, observed, kernel, with_precision(likelihood, values[5]))

    expected = differences(lambda point: at(point).cost, logs, 1e-3)
    assert_allclose(at(logs).derivatives()[0], expected, atol=1e-4)


@pytest.mark.parametrize(("left", "error"), [(0.0, 1e-4), (gaussian_process.LEFT_VARIANCE, 0.02)])
def test_predictions_are_those_of_the_dense_process(left, error, rng, monkeypatch):
    monkeypatch.setattr(gaussian_process, "LEFT_VARIANCE", left)
    (x, y), new = surface(rng, 150, 2), rng.uniform(-2, 2, (40, 2))

    fitted = member(x, y)

    own, noise = fitted.model.function, 1 / fitted.model.likelihood.precision
    slopes, constant = own.linear_variance * np.array(own.slopes), 1 / fitted.prior_precision[2]
    kernel = Kernel(np.array(own.rates), slopes, own.variance, constant)
    old, scaled = ((each - own.centres) / own.scales for each in (x, new))
    cross = dense(kernel, old, scaled)
    solved = np.linalg.solve(dense(kernel, old, old) + noise * np.eye(len(x)), cross)
    variance = np.diag(dense(kernel, scaled, scaled) - cross.T @ solved)
    figures = fitted.predict(new).figures([0.05, 0.95])
    assert_allclose(figures["mean"], y @ solved, atol=error)
    assert_allclose(figures["weight_sd"], np.sqrt(variance), atol=error)
    assert own.rank == 150 if left == 0 else own.rank < 100


def test_intervals_cover_functions_drawn_from_a_process(rng):
    inside = []
    for _ in range(20):
        x = rng.normal(size=(160, 2))
        y = np.linalg.cholesky(dense(KERNEL, x, x) + 0.1 * np.eye(160)) @ rng.normal(size=160)
        ranks = member(x[:60], y[:60]).predict(x[60:]).cdf(y[60:, None])
        inside.append(np.abs(ranks - 0.5) < 0.45)

    assert np.mean(inside) == pytest.approx(0.9, abs=0.03)


def test_a_large_table_gets_a_limited_rank_and_intervals_that_cover(rng, monkeypatch):
    monkeypatch.setattr(gaussian_process, "MOST_RANK", 25)
    monkeypatch.setattr(kernel_tuning, "BLOCK_ROWS", 100)
    x, y = surface(rng, 4000, noise=0.03)

    fitted = member(x[:2000], y[:2000])

    ranks = fitted.predict(x[2000:]).cdf(y[2000:, None])
    assert fitted.model.function.rank == 25
    assert np.mean(np.abs(ranks - 0.5) < 0.45) == pytest.approx(0.9, abs=0.03)


def test_irrelevant_inputs_get_long_length_scales(rng):
    rates = tuned(problem(*surface(rng, 150, 8))).rates

    assert min(rates[:2]) > 10 * max(rates[2:])


def test_a_curve_is_found_among_fifty_inputs(rng):
    x = rng.normal(size=(300, 50))
    y = np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] + 0.3 * rng.normal(size=300)

    assert tuned(problem(x, y)).precision ** -0.5 < 0.4


def test_tuning_is_repeatable_and_goes_on_from_where_it_ended(rng, monkeypatch):
    asked, calls, derivatives = problem(*surface(rng, 100)), [], Evidence.derivatives
    first = tuned(asked)
    assert tuned(asked) == first
    monkeypatch.setattr(Evidence, "derivatives", lambda own: calls.append(1) or derivatives(own))

    second = first.tuned(asked, Regression())

    assert len(calls) <= 2
    assert_allclose(second.rates, first.rates, rtol=0.3)


@pytest.mark.parametrize("classes", [2, 3, 9])
def test_it_learns_classes_in_rings(classes, rng):
    labels, angle = rng.integers(classes, size=400), rng.uniform(0, 2 * np.pi, 400)
    radius = 1 + labels % 2 + 0.1 * rng.normal(size=400)
    x = np.column_stack([radius * np.cos(angle), radius * np.sin(angle), labels // 2])

    fitted = member(x[:200], labels[:200], classes, noise=Noise(), method=Method("map"))

    assert np.mean(fitted.predict(x[200:]).probabilities.argmax(axis=1) == labels[200:]) > 0.9


@pytest.mark.parametrize("kind", ["gaussian", "student_t", "heteroscedastic_student_t"])
def test_far_from_the_rows_the_bar_widens_no_faster_than_the_distance(kind, rng):
    x = rng.uniform(-1.7, 1.7, 150)
    y = np.sin(2 * x) + 0.1 * np.exp(x / 2) * rng.normal(size=150)

    far = member(x, y, noise=Noise(kind)).predict(np.array([[0.0], [10.0], [1000.0]]))

    figures = far.figures([0.05, 0.95])
    assert 10 * figures["weight_sd"][0] < figures["weight_sd"][1] < 10
    assert figures["weight_sd"][2] < 1000
    assert figures["noise_sd"].max() < 1


def test_the_noise_can_depend_on_the_inputs(rng):
    x = rng.uniform(-1.7, 1.7, 300)
    y = np.sin(2 * x) + 0.1 * np.exp(x) * rng.normal(size=300)

    fitted = member(x, y, noise=Noise("heteroscedastic"))

    noise = fitted.predict(np.array([[-1.0], [1.0]])).figures([0.05, 0.95])["noise_sd"]
    assert_allclose(noise, 0.1 * np.exp([-1, 1]), rtol=0.3)


def test_a_chain_agrees_with_the_closed_form():
    (x, y), new = sine(30), np.array([[0.3], [2.5]])
    noise, method = Noise("gaussian", 100.0), Method("hmc", chains=2, warmup=100, draws=400)

    sampled = member(x, y, noise=noise, method=method).predict(new).moments()

    exact = member(x, y, noise=noise).predict(new).figures([0.05, 0.95])
    assert (np.abs(sampled.mean - exact["mean"]) < 0.2 * exact["weight_sd"]).all()


def test_a_stored_member_predicts_the_same(rng):
    x, y = surface(rng, 60)
    fitted = member(x, y)

    loaded = Gaussian.from_arrays(saved(fitted.to_arrays()))

    assert np.array_equal(loaded.predict(x).log_density(y), fitted.predict(x).log_density(y))


def test_an_input_that_is_left_out_changes_nothing(rng):
    x, y = surface(rng, 60)
    asked = problem(x, y, family=replace(PROCESS, left_out=(1,)))

    function = Model.build(asked).function.tuned(asked, Regression())

    assert function.family == asked.family
    assert np.array_equal(function.design(x), function.design(x * [1, 5, 1]))


def test_given_precisions_are_kept(rng):
    fitted = member(*surface(rng, 60), noise=Noise("gaussian", 9.0), prior=Prior(precision=4.0))

    assert fitted.prior_precision.tolist() == [4.0] * 3
    assert fitted.model.function.variance == pytest.approx(1 / 4)
    assert fitted.model.function.precision == fitted.model.likelihood.precision == 9.0


def test_a_flat_prior_is_refused(rng):
    asked = problem(*surface(rng, 10), family=PROCESS, prior=Prior(flat=True))

    with pytest.raises(ModelError, match="Gaussian prior"):
        Model.build(asked).prior(asked)


def test_copies_of_rows_do_not_pass_for_a_lack_of_noise(rng):
    x, y = surface(rng, 80)

    function = tuned(problem(np.tile(x, (2, 1)), np.tile(y, 2)))

    assert function.precision**-0.5 == pytest.approx(0.2, rel=0.3)


def test_the_units_of_the_table_do_not_matter(rng):
    x, y = surface(rng, 80)

    moved = member(1e4 * x + 1e9, 1e3 * y + 1e6).predict(1e4 * x + 1e9).moments().mean

    assert_allclose((moved - 1e6) / 1e3, member(x, y).predict(x).moments().mean, atol=0.01)


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (np.ones((1, 2)), np.ones(1)),
        (np.zeros((20, 0)), np.arange(20.0)),
        (np.ones((20, 2)), np.arange(20.0)),
        (np.arange(20.0)[:, None], np.zeros(20)),
        (np.arange(200.0)[:, None], np.sin(np.arange(200) / 30)),
    ],
    ids=["one row", "no inputs", "constant inputs", "a constant target", "no noise"],
)
def test_degenerate_tables_get_finite_predictions(x, y):
    assert np.isfinite(member(x, y).predict(x).log_density(y)).all()


def test_without_rows_it_is_the_prior():
    data = problem(np.zeros((0, 2)), np.zeros(0)).data

    function = GaussianProcess.build(data, PROCESS, 1)

    assert function.extra_variance(np.ones((3, 2)), np.full(3, 0.5)).tolist() == [2.0] * 3
