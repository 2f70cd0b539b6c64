"""Comparisons and averages through the service, against refits and sums of their members."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize_scalar
from scipy.special import softmax
from scipy.stats import multivariate_normal, norm

from tests.client import codes, ok, problem, rows_of

rng = np.random.default_rng(3)
X = rng.uniform(-1, 1, 14)
Y = 0.4 * X**2 + X + rng.normal(0, 0.25, 14)
ROWS = rows_of(x=X, y=Y)
FIXED = {"prior": {"precision": 1}, "noise": {"precision": 16}, "standardize": False}
QUERY = [{"x": 0.3, "y": 0.5}, {"x": 2, "y": 3}, {"x": None, "y": 0}]
DEGREES = (1, 2)


def polynomial(client, degree, rows=ROWS, **spec):
    return client.fit(rows, family={"kind": "polynomial", "degree": degree}, **FIXED | spec)


def log_evidence(degree, rows=slice(None)):
    design = np.vander(X[rows], degree + 1)
    return multivariate_normal(cov=design @ design.T + np.eye(len(design)) / 16).logpdf(Y[rows])


def without_each_row(degree):
    return np.array([log_evidence(degree, np.arange(14) != row) for row in range(14)])


def refitted(degree):
    """Each row's density under a fit to the others."""
    design, densities = np.vander(X, degree + 1), []
    for row, others in enumerate(~np.eye(14, dtype=bool)):
        covariance = np.linalg.inv(np.eye(degree + 1) + 16 * design[others].T @ design[others])
        mean = design[row] @ covariance @ design[others].T @ Y[others] * 16
        spread = np.sqrt(1 / 16 + design[row] @ covariance @ design[row])
        densities.append(norm.logpdf(Y[row], mean, spread))
    return np.array(densities)


def post(client, route, models, **fields):
    return client.post(f"/v1/{route}", json={"model_ids": [m["id"] for m in models], **fields})


def weights_of(average, models):
    found = {member["model_id"]: member["weight"] for member in average["summary"]["members"]}
    return np.array([found[model["id"]] for model in models])


def test_a_comparison_matches_closed_forms_and_refits(client):
    degrees = (1, 8, 2)
    models = [polynomial(client, degree) for degree in degrees]
    pointwise = np.array([refitted(degree) for degree in degrees])
    order = np.argsort(-pointwise.sum(axis=1))
    gaps = pointwise - pointwise[order[0]]

    found = ok(post(client, "comparisons", models))["models"]

    expected = {
        "log_evidence": np.array([log_evidence(degree) for degree in degrees]),
        "probability": softmax([log_evidence(degree) for degree in degrees]),
        "elpd_loo": pointwise.sum(axis=1),
        "elpd_difference": gaps.sum(axis=1),
        "difference_se": np.sqrt(14) * gaps.std(axis=1, ddof=1),
    }
    assert [row["model_id"] for row in found] == [models[k]["id"] for k in order]
    for name, values in expected.items():
        assert_allclose([row[name] for row in found], values[order], atol=1e-8, err_msg=name)


@pytest.mark.parametrize("by", ["evidence", "stacking"])
def test_an_average_predicts_the_mixture_of_its_members(client, by):
    models = [polynomial(client, degree) for degree in DEGREES]

    response = post(client, "averages", models, weights=by)
    average = ok(response)

    weights, found = weights_of(average, models), client.predict(average, QUERY)
    each = [client.predict(model, QUERY) for model in models]
    for row, mixed in enumerate(found):
        mean, sd, density = (
            np.array([own[row][name] for own in each]) for name in ("mean", "sd", "log_density")
        )
        assert mixed["mean"] == pytest.approx(weights @ mean)
        assert mixed["sd"] ** 2 == pytest.approx(weights @ (sd**2 + (mean - mixed["mean"]) ** 2))
        assert np.exp(mixed["log_density"]) == pytest.approx(weights @ np.exp(density))
    assert weights.min() > 0.03
    assert ok(client.get(response.headers["location"])) == average
    assert ok(post(client, "averages", models, weights=by)) == average
    assert ok(client.ask(average, "evaluations", rows=ROWS))["rmse"] < 0.3


def test_an_average_by_evidence_is_the_posterior_over_models(client):
    models = [polynomial(client, degree) for degree in DEGREES]
    evidence = [log_evidence(degree) for degree in DEGREES]

    average = ok(post(client, "averages", models))

    whole, without = np.logaddexp(*evidence), np.logaddexp(*map(without_each_row, DEGREES))
    assert_allclose(weights_of(average, models), softmax(evidence))
    assert average["summary"]["log_evidence"] == pytest.approx(whole - np.log(2))
    assert average["summary"]["loo"]["elpd"] == pytest.approx((whole - without).sum())


def test_stacking_finds_the_best_blend_of_refits(client):
    models = [polynomial(client, degree) for degree in DEGREES]
    a, b = (np.exp(refitted(degree)) for degree in DEGREES)
    best = minimize_scalar(lambda w: -np.log(w * a + (1 - w) * b).sum(), bounds=(0, 1))

    average = ok(post(client, "averages", models, weights="stacking"))

    assert weights_of(average, models)[0] == pytest.approx(best.x, abs=1e-4)
    assert average["summary"]["loo"]["elpd"] == pytest.approx(-best.fun)


def test_an_average_outlives_its_members_and_can_be_averaged_again(client):
    models = [polynomial(client, degree, seed=7) for degree in (1, 2, 3)]
    average = ok(post(client, "averages", models[:2]))
    before = client.predict(average, QUERY)

    for model in models[:2]:
        assert client.delete(f"/v1/models/{model['id']}").status_code == 204
    again = ok(post(client, "averages", [average, models[2]]))

    assert client.predict(average, QUERY) == before
    assert sum(client.read(again, "posterior")["member_weights"]) == pytest.approx(1)
    assert len(client.read(again, "posterior")["member_weights"]) == 3


def test_weights_are_pooled_only_where_the_members_have_one_shape(client):
    line = polynomial(client, 1)
    alike = [line, polynomial(client, 1, prior={"precision": 9}, inference={"method": "grid"})]
    pooled = ok(post(client, "averages", alike))
    mixed = ok(post(client, "averages", [line, polynomial(client, 2)]))

    found = ok(client.ask(pooled, "expectations", formula="x"))

    slopes = [client.read(model, "posterior")["mean"][1] for model in alike]
    assert abs(found["mean"] - weights_of(pooled, alike) @ slopes) < 4 * found["mcse"] < 0.002
    assert "shapes" in problem(client.ask(mixed, "expectations", formula="x"), 409)["detail"]
    assert "shapes" in problem(client.get(f"/v1/models/{mixed['id']}/draws"), 409)["detail"]
    assert ok(client.ask(mixed, "expectations", formula="x", member=1))["mean"] > 0.5


def test_hypotheses_average_with_a_model_whose_classes_are_in_another_order(client):
    rows = rows_of(x=X, y=np.where(Y > 0, "up", "down"))
    guess = {"name": "h", "prior": 1, "probabilities": ["sigmoid(3*x)"]}
    family = {"kind": "hypotheses", "classes": ["up", "down"], "hypotheses": [guess]}
    models = [client.fit(rows, family=family), client.fit(rows, family={"kind": "linear"})]

    average = ok(post(client, "averages", models))

    mixed, *each = (
        client.predict(model, [{"x": 0.2}])[0]["probabilities"]["up"]
        for model in (average, *models)
    )
    assert mixed == pytest.approx(weights_of(average, models) @ each)


def test_a_model_without_evidence_is_compared_and_stacked_by_leave_one_out(client):
    models = [polynomial(client, 1, prior={"kind": "flat"}), polynomial(client, 2)]

    found = ok(post(client, "comparisons", models))

    assert [row["probability"] for row in found["models"]] == [None, None]
    assert all(row["elpd_loo"] is not None for row in found["models"])
    assert "no_evidence" in codes(found)
    assert "stacking" in problem(post(client, "averages", models))["detail"]
    assert ok(post(client, "averages", models, weights="stacking"))["status"] == "succeeded"


def test_priors_have_nothing_to_stack(client):
    models = [polynomial(client, degree, [], features=["x"]) for degree in DEGREES]

    found = ok(post(client, "comparisons", models))["models"]

    assert [row["probability"] for row in found] == pytest.approx([0.5, 0.5])
    assert "rows" in problem(post(client, "averages", models, weights="stacking"))["detail"]


@pytest.mark.parametrize("route", ["comparisons", "averages"])
@pytest.mark.parametrize(
    ("rows", "target", "words"),
    [
        (ROWS[1:], "y", "14 rows and the other 13"),
        (ROWS[::-1], "y", "order"),
        (rows_of(x=X + 1, y=Y), "y", "'x' has other values"),
        (ROWS, "x", "one predicts 'y'"),
    ],
)
def test_different_rows_are_refused(client, route, rows, target, words):
    models = [polynomial(client, 1), polynomial(client, 1, rows, target=target)]

    refusal = problem(post(client, route, models))

    assert "different rows" in refusal["detail"]
    assert words in refusal["detail"]
    assert refusal["errors"][0]["pointer"] == "/model_ids/1"


@pytest.mark.parametrize("route", ["comparisons", "averages"])
def test_repeated_unknown_and_failed_models_are_refused(client, route):
    model = polynomial(client, 1)
    family = {"kind": "polynomial", "degree": 20}
    failed = ok(client.submit(ROWS, family=family, prior={"kind": "flat"}))

    assert "twice" in problem(post(client, route, [model, model]))["detail"]
    problem(post(client, route, [model, {"id": "m_0"}]), 404)
    assert "failed" in problem(post(client, route, [model, failed]), 409)["detail"]


def test_an_average_past_the_size_limit_is_refused(make_client):
    client = make_client(max_stored_draws=1000)
    models = [polynomial(client, degree) for degree in DEGREES]

    assert "ERRORBAR_MAX_STORED_DRAWS" in problem(post(client, "averages", models))["detail"]
