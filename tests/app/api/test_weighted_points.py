"""Grids and importance sampling through the service, against closed forms and quadrature."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logsumexp
from scipy.stats import multivariate_normal, norm

from tests.client import codes, ok, problem, rows_of

ALPHA, BETA = 2.0, 4.0
rng = np.random.default_rng(0)
X = rng.uniform(-1, 2, 8)
Y = 0.7 * X - 0.3 + rng.normal(0, 0.5, 8)
ROWS = rows_of(x=X, y=Y)
DESIGN = np.column_stack([np.ones(8), X])
COVARIANCE = np.linalg.inv(ALPHA * np.eye(2) + BETA * DESIGN.T @ DESIGN)
MEAN = BETA * COVARIANCE @ DESIGN.T @ Y
EVIDENCE = multivariate_normal(cov=DESIGN @ DESIGN.T / ALPHA + np.eye(8) / BETA).logpdf(Y)

LINEAR = {"family": {"kind": "linear"}, "prior": {"precision": ALPHA}}
LINE = {**LINEAR, "noise": {"precision": BETA}, "standardize": False}


def grid(**options):
    return {"method": "grid", **options}


def importance(**options):
    return {"method": "importance", **options}


BOX = grid(lower=-3, upper=3, points=101)
both_methods = pytest.mark.parametrize(
    "inference", [grid(), importance(draws=4000)], ids=["grid", "importance"]
)


@pytest.mark.parametrize("inference", [BOX, grid(), grid(lower=[-3, -2], upper=[2, 3])])
def test_a_grid_gives_the_closed_form(client, inference):
    model = client.fit(ROWS, **LINE, inference=inference)

    found = client.read(model, "posterior", covariance=True)
    (answer,) = client.predict(model, [{"x": 3}])

    spread = np.sqrt(1 / BETA + [1, 3] @ COVARIANCE @ [1, 3])
    assert model["diagnostics"]["verdict"] == "ok"
    assert codes(model) == (set() if inference is BOX else {"grid_chosen"})
    assert model["summary"]["log_evidence"] == pytest.approx(EVIDENCE, abs=1e-9)
    assert_allclose(found["mean"], MEAN, atol=1e-9)
    assert_allclose(found["covariance"], COVARIANCE, atol=1e-9)
    assert_allclose(found["mode"], MEAN, atol=0.06)
    assert answer["upper"] == pytest.approx(norm.ppf(0.95, MEAN @ [1, 3], spread), abs=1e-5)


@pytest.mark.parametrize(
    "options", [{}, {"proposal": "prior"}, {"proposal": "uniform", "lower": -2, "upper": 2}]
)
def test_each_proposal_is_right_within_its_own_error(client, options):
    model = client.fit(ROWS, **LINE, inference=importance(draws=40_000, **options))

    measured = model["diagnostics"]
    slope = ok(client.ask(model, "expectations", formula="w[1]"))
    drawn = client.read(model, "draws")

    shares = np.exp(drawn["log_weights"][0])
    assert measured["verdict"] == "ok"
    assert measured["ess"] == pytest.approx(1 / (shares @ shares))
    assert measured["log_evidence_se"] < 0.04
    assert abs(model["summary"]["log_evidence"] - EVIDENCE) < 4 * measured["log_evidence_se"] + 1e-9
    assert abs(slope["mean"] - MEAN[1]) < 4 * slope["mcse"] < 0.03
    assert not options or measured["pareto_k"] < 0.5


@pytest.mark.parametrize(("inference", "tolerance"), [(BOX, 1e-6), (importance(), 0.1)])
def test_leave_one_out_equals_refits(client, inference, tolerance):
    refits = [
        client.predict(client.fit(ROWS[:i] + ROWS[i + 1 :], **LINE), [row])[0]["log_density"]
        for i, row in enumerate(ROWS)
    ]

    model = client.fit(ROWS, **LINE, inference=inference)

    assert model["summary"]["loo"]["elpd"] == pytest.approx(sum(refits), abs=tolerance)


@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_a_tiny_networks_evidence_counts_every_mirror_image(client, activation):
    y = 1.5 * np.tanh(2 * X) + 0.3 * Y
    # Given the hidden unit the model is linear, so only the unit's two weights need a sum.
    nodes, step = np.linspace(-4, 4, 81, retstep=True)
    bias, weight = (values.reshape(-1, 1) for values in np.meshgrid(nodes, nodes))
    unit = np.tanh(bias + weight * X) if activation == "tanh" else (bias + weight * X).clip(0)
    marginal = (1 + unit[:, :, None] * unit[:, None]) / ALPHA + np.eye(8) / BETA
    cost = np.linalg.slogdet(2 * np.pi * marginal)[1] + np.linalg.solve(marginal, y) @ y
    prior = norm.logpdf([bias, weight], 0, ALPHA**-0.5).sum(axis=(0, 2))
    expected = logsumexp(prior - cost / 2, b=step**2)
    spec = LINE | {"family": {"kind": "network", "hidden": [1], "activation": activation}}

    for inference, tolerance in ((grid(), 0.01), (importance(draws=20_000), 0.08)):
        model = client.fit(rows_of(x=X, y=y), **spec, inference=inference)

        assert model["summary"]["log_evidence"] == pytest.approx(expected, abs=tolerance)


@both_methods
def test_logistic_regression_matches_quadrature(client, inference):
    labels = (Y > 0).astype(int)
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    a, b = np.meshgrid(*[nodes / np.sqrt(ALPHA)] * 2)
    mass = np.outer(weights, weights) / (2 * np.pi)
    mass *= expit((a[..., None] + b[..., None] * X) * (2 * labels - 1)).prod(axis=2)

    model = client.fit(rows_of(x=X, y=labels), **LINEAR, standardize=False, inference=inference)
    (found,) = client.predict(model, [{"x": 2}])

    tolerance = 1e-7 if inference["method"] == "grid" else 0.02
    expected = (mass * expit(a + 2 * b)).sum() / mass.sum()
    assert model["summary"]["log_evidence"] == pytest.approx(np.log(mass.sum()), abs=tolerance)
    assert found["probabilities"]["1"] == pytest.approx(expected, abs=tolerance)


@both_methods
def test_no_rows_give_the_prior(client, inference):
    model = client.fit([], features=["x"], **LINE, inference=inference)

    found = client.read(model, "posterior")

    assert model["summary"]["log_evidence"] == pytest.approx(0, abs=1e-9)
    assert_allclose(found["mean"], 0, atol=0.05)
    assert_allclose(found["sd"], ALPHA**-0.5, rtol=0.05)


@both_methods
def test_a_flat_prior_gives_least_squares_and_no_evidence(client, inference):
    model = client.fit(ROWS, **LINE | {"prior": {"kind": "flat"}}, inference=inference)

    assert model["summary"]["log_evidence"] is None
    assert_allclose(client.read(model, "posterior")["mean"], np.polyfit(X, Y, 1)[::-1], atol=0.02)


@both_methods
def test_many_classes_under_a_flat_prior_give_the_dirichlet_mean(client, inference):
    rows = rows_of(y=["a"] * 10 + ["b"] * 20 + ["c"] * 30)

    model = client.fit(rows, **LINEAR | {"prior": {"kind": "flat"}}, inference=inference)

    (found,) = client.predict(model, [{}])
    assert_allclose(list(found["probabilities"].values()), [1 / 6, 1 / 3, 1 / 2], atol=0.005)


@pytest.mark.parametrize(
    ("inference", "code", "words"),
    [
        (grid(lower=-2, upper=[2, MEAN[1]], points=51), "mass_on_edge", "upper edge of w[1]"),
        (grid(lower=-20, upper=20, points=11), "mass_in_one_cell", "100% of the mass"),
        (
            importance(proposal="uniform", lower=[0, -2], upper=2),
            "mass_on_edge",
            "lower edge of w[0]",
        ),
        (importance(proposal="uniform", lower=-90, upper=90), "few_effective_draws", "A few draws"),
    ],
)
def test_a_poor_box_is_called_unreliable(client, inference, code, words):
    model = client.fit(ROWS, **LINE, inference=inference)

    assert model["diagnostics"]["verdict"] == "unreliable"
    assert words in " ".join(model["diagnostics"]["reasons"])
    assert code in codes(model)


@pytest.mark.parametrize(
    ("degree", "inference", "words"),
    [
        (29, grid(lower=-5, upper=5, points=200), ["200^30 = 1.07e+69", '"laplace"']),
        (29, grid(), ["30 weights", '"hmc"']),
        (2, grid(points=2000), ["8.00e+9", "`inference.points` to 1000"]),
        (2, grid(lower=[0, 0], upper=1), ["has 2 lower bounds", "3 weights"]),
    ],
)
def test_a_grid_that_cannot_be_made_is_refused_at_once(client, degree, inference, words):
    spec = LINE | {"family": {"kind": "polynomial", "degree": degree}}

    refusal = problem(client.submit(ROWS, wait=0, **spec, inference=inference))

    assert all(word in refusal["detail"] for word in words), refusal["detail"]


def test_a_box_where_everything_overflows_fails_with_a_reason(client):
    rows = rows_of(x=X * 1e100, y=Y)

    model = ok(client.submit(rows, **LINE, inference=grid(lower=1e99, upper=1e100, points=3)))

    assert "narrow the box" in model["error"]


@both_methods
class TestInputsThatBreakOtherTools:
    def test_a_constant_target(self, client, inference):
        rows = rows_of(x=range(5), y=[7] * 5)

        model = client.fit(rows, **LINEAR, noise={"precision": 100}, inference=inference)

        (found,) = client.predict(model, [{"x": 2}])
        assert found["mean"] == pytest.approx(7, abs=0.01)
        assert 0 < found["sd"] < 0.2
        assert "constant_target" in codes(model)

    def test_a_constant_column(self, client, inference):
        model = client.fit([row | {"same": 14.62} for row in ROWS], **LINE, inference=inference)

        assert model["summary"]["log_evidence"] == pytest.approx(EVIDENCE)
        assert "constant_column" in codes(model)

    def test_a_target_times_a_million(self, client, inference):
        small, large = (
            client.predict(client.fit(rows, **LINEAR, noise=noise, inference=inference), ROWS)[0]
            for factor in (1, 1e6)
            for rows, noise in [(rows_of(x=X, y=factor * Y), {"precision": BETA / factor**2})]
        )

        for name in ("mean", "sd", "weight_sd", "lower", "upper"):
            assert large[name] == pytest.approx(1e6 * small[name], rel=1e-5)

    def test_the_intercept_is_uncertain_too(self, client, inference):
        rows = rows_of(x=[1, 2, 3, 4], y=[1.2, 1.7, 3.4, 3.8])
        model = client.fit(rows, **LINEAR, noise={"precision": 10}, inference=inference)

        (found,) = client.predict(model, [{"x": 2.5}])

        assert found["weight_sd"] == pytest.approx(found["noise_sd"] / 2, rel=0.05)

    def test_more_features_than_rows(self, client, inference):
        x = np.random.default_rng(0).normal(0, 0.5, (2, 3) if inference == grid() else (10, 20))
        rows = rows_of(**{f"x{i}": column for i, column in enumerate(x.T)}, y=x[:, 0])
        spec = LINE | {"family": {"kind": "linear", "intercept": False}}

        model = client.fit(rows, **spec, inference=inference)

        expected = np.linalg.inv(ALPHA * np.eye(x.shape[1]) + BETA * x.T @ x)
        found = client.read(model, "posterior", covariance=True)["covariance"]
        assert_allclose(found, expected, atol=0.03)

    def test_collinear_columns(self, client, inference):
        rows = rows_of(a=X, b=-X, c=-2 * X, y=2 * X)

        model = client.fit(rows, **LINE, inference=inference)
        flat = ok(client.submit(rows, **LINE | {"prior": {"kind": "flat"}}, inference=inference))

        (found,) = client.predict(model, [{"a": 1, "b": -1, "c": -2}])
        assert found["mean"] == pytest.approx(2, abs=0.1)
        assert "collinear: 'a', 'b', 'c'" in flat["error"]

    def test_an_unseen_category(self, client, inference):
        rows = rows_of(kind=list("abc") * 3, y=[1, 2, 5] * 3)
        model = client.fit(rows, **LINEAR, noise={"precision": 2}, inference=inference)

        *batch, unseen = client.predict(model, rows_of(kind=list("abcz")))
        (alone,) = client.predict(model, [{"kind": "c"}])

        assert alone["mean"] == pytest.approx(batch[2]["mean"])
        assert unseen["extrapolating"]
        assert unseen["sd"] > alone["sd"]

    def test_separable_classes(self, client, inference):
        rows = rows_of(x=range(20), y=np.arange(20) > 9)

        model = client.fit(rows, **LINEAR, inference=inference)
        flat = ok(client.submit(rows, **LINEAR | {"prior": {"kind": "flat"}}, inference=inference))

        (middle,) = client.predict(model, [{"x": 9.5}])
        assert middle["probabilities"]["true"] == pytest.approx(0.5, abs=0.01)
        assert "separa" in flat["error"]

    def test_a_class_with_one_row(self, client, inference):
        rows = rows_of(x=range(9), y=["low"] * 4 + ["odd"] + ["high"] * 4)
        spec = LINEAR | {"family": {"kind": "linear", "intercept": False}}

        model = client.fit([row | {"x": row["x"] - 4} for row in rows], **spec, inference=inference)

        (found,) = client.predict(model, [{"x": -3}])
        assert found["label"] == "low"
        assert sum(found["probabilities"].values()) == pytest.approx(1)
