"""Finite hypotheses through the service, against hand arithmetic."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import log_expit, logsumexp, softmax

from tests.client import codes, ok, problem, rows_of

ROWS = rows_of(x=[0.5, 0.9, 3.1, 3.4], y=["C1", "C1", "C2", "C1"])


def family(*formulas, priors=None, classes=("C1", "C2")):
    priors = priors or [1 / len(formulas)] * len(formulas)
    hypotheses = [
        {"name": f"h{k}", "prior": prior, "probabilities": [own] if isinstance(own, str) else own}
        for k, (own, prior) in enumerate(zip(formulas, priors, strict=True), 1)
    ]
    return {"kind": "hypotheses", "classes": list(classes), "hypotheses": hypotheses}


def bumps(second="exp(-(x-2)^2)"):
    return family("exp(-(x-1)^2)", second, "exp(-(x-3)^2/10)", priors=[0.1, 0.05, 0.85])


def first_class(client, model, rows):
    return [found["probabilities"]["C1"] for found in client.predict(model, rows)]


def test_the_most_probable_hypothesis_is_outvoted(client):
    votes = family("1", "0", "0", priors=[0.4, 0.3, 0.3])

    (optimal,) = client.predict(client.fit([], family=votes), [{}])
    best = client.fit([], family=votes, inference={"method": "map"})

    assert optimal["label"] == "C2"
    assert optimal["probabilities"]["C2"] == pytest.approx(0.6)
    assert optimal["disagreement"] == pytest.approx(-0.4 * np.log(0.4) - 0.6 * np.log(0.6))
    assert first_class(client, best, [{"x": 1}]) == [1]
    assert "point_estimate" in codes(best)


def test_three_bumps_give_the_textbook_numbers(client):
    model = client.fit(ROWS, family=bumps())

    found = client.read(model, "posterior")

    assert found["names"] == ["h1", "h2", "h3"]
    assert_allclose(found["likelihood"], [0.0024001365, 0.0031069836, 0.0003387476], atol=1e-10)
    assert_allclose(found["probability"], [0.3512575000, 0.2273519164, 0.4213905836], atol=1e-10)
    assert_allclose(first_class(client, model, [{"x": 2.5}]), 0.6250705317, atol=1e-10)
    evidence = np.dot(found["likelihood"], [0.1, 0.05, 0.85])
    assert model["summary"]["log_evidence"] == pytest.approx(np.log(evidence))
    assert client.fit(ROWS, family=bumps())["job_id"] == model["job_id"]
    assert "no weights" in problem(client.get(f"/v1/models/{model['id']}/draws"), 409)["detail"]


def test_the_misprinted_second_bump(client):
    model = client.fit(ROWS, family=bumps("exp(−(2·x−2)²)"))

    assert_allclose(first_class(client, model, [{"x": 2.5}]), 0.5798353599, atol=1e-10)


@pytest.mark.parametrize("method", ["exact", "map"])
def test_leave_one_out_equals_refits(client, method):
    # The step is ruled out by one row alone, so leaving that row out revives it.
    spec = {"family": family("x < 2", "0.7", "sigmoid(2 - x)"), "inference": {"method": method}}
    spec["family"]["hypotheses"][0]["prior"] = 0.01

    refits = [
        client.predict(client.fit(ROWS[:i] + ROWS[i + 1 :], **spec), [row])[0]["log_density"]
        for i, row in enumerate(ROWS)
    ]

    assert client.fit(ROWS, **spec)["summary"]["loo"]["elpd"] == pytest.approx(sum(refits))


def test_thousands_of_rows_and_far_tails_do_not_underflow(client):
    rng = np.random.default_rng(0)
    x = np.append(rng.normal(size=3000), 900)
    first = np.append(rng.random(3000) < 1 / (1 + np.exp(-x[:-1])), False)
    expected = np.array([log_expit(np.where(first, k, -k) * x).sum() for k in (1, 1.001)])

    rows = rows_of(x=x, y=np.where(first, "C1", "C2"))
    model = client.fit(rows, family=family("sigmoid(x)", "sigmoid(1.001*x)"))

    found = client.read(model, "posterior")
    assert_allclose(found["log_likelihood"], expected)
    assert_allclose(found["probability"], softmax(expected))
    assert model["summary"]["log_evidence"] == pytest.approx(logsumexp(expected, b=0.5))


def test_any_column_can_be_named_and_categories_compared(client):
    columns = {"dose (mg)": [1, 2, 3], "a`b": [0, 1, 0], "class": list("uvu"), "e": [0.5] * 3}
    rows = rows_of(**columns, on=[True, False, True], unused=["p", None, "q"], y=list("abc"))
    formulas = ["`Dose (mg)`/10 + `a``b`/10", 'if(class == "U", e, 0.25) - on/10']

    model = client.fit(rows, family=family(formulas, classes="abc"))
    (found,) = client.predict(model, [rows[0] | {"class": "never seen"}])

    assert model["summary"]["features"] == ["dose (mg)", "a`b", "class", "e", "on"]
    assert model["summary"]["log_evidence"] == pytest.approx(np.log(0.1 * 0.25 * 0.3))
    assert found["probabilities"] == pytest.approx({"a": 0.1, "b": 0.15, "c": 0.75})


def test_dates_booleans_and_numbered_categories(client):
    columns = {"day": ["1970-01-03", "1970-01-05", "1970-01-06"], "e": [True, False, True]}
    rows = rows_of(**columns, batch=[7, 8, 7], y=["C1", "C1", None])
    formula = "day/10 + e/10 + (batch == '8.0')/4"

    model = client.fit(rows, family=family(formula), categorical=["batch"])

    assert model["summary"]["log_evidence"] == pytest.approx(np.log(0.3 * 0.65))
    assert first_class(client, model, rows) == pytest.approx([0.3, 0.65, 0.6])


def test_a_prior_can_compare_a_category(client):
    model = client.fit([], family=family("if(colour != 'red', 0.2, 0.9) * (x > 0)"))

    found = first_class(client, model, rows_of(colour=["Red", "green"], x=[1, 1]))

    assert found == pytest.approx([0.9, 0.2])


def test_a_missing_feature_is_averaged_over(client):
    rows = rows_of(k=["a", "b"] * 4 + [None], y=["C1", "C2"] * 4 + ["C1"])

    model = client.fit(rows, family=family("if(k == 'a', 0.9, 0.1)"))

    assert model["summary"]["log_evidence"] == pytest.approx(np.log(0.9**8 * 0.5))
    assert "missing_features" in codes(model)


def test_priors_that_do_not_sum_to_one_are_scaled_with_a_warning(client):
    model = client.fit([], family=family("1", "0", priors=[3, 1]))

    assert client.read(model, "posterior")["probability"] == pytest.approx([0.75, 0.25])
    assert "priors_normalised" in codes(model)


@pytest.mark.parametrize(
    ("faulty", "pointer", "words"),
    [
        (family("0.5", "x"), "", ["'h2'", "is 3.1 where x = 3.1", "[0, 1]"]),
        (family("sqrt(x - 1)/9"), "", ["'h1'", "undefined where x = 0.5"]),
        (family(["0.6", "0.6"], classes=["C1", "C2", "C3"]), "", ["'h1'", "sum to 1.2"]),
        (family("1", "0"), "", ["rule out every", "'h1'", "'C2' in row 3", "'C1' in row 1"]),
        (family("0.5", "1 +* x"), "/1/probabilities/0", ["character 4"]),
        (family("0.1*z"), "/0/probabilities/0", ["character 5", "no column 'z'", "'x'"]),
        (family("y == 'C1'"), "/0/probabilities/0", ["is the target"]),
        (family("x == 'a'"), "/0/probabilities/0", ["holds numbers"]),
        (family(["0.1", "0.1"]), "/0/probabilities", ["needs 1"]),
        (family("0.5", priors=[0]), "", ["prior 0"]),
        (family(*["0.5" + " " * 3000] * 100), "", ["200,000"]),
    ],
)
def test_a_fault_is_named(client, faulty, pointer, words):
    refusal = problem(client.submit(ROWS, family=faulty))

    assert refusal["errors"][0]["pointer"] == "/family/hypotheses" + pointer
    assert all(word in refusal["detail"] for word in words), refusal["detail"]


def test_a_constant_outside_the_range_is_refused_without_rows(client):
    assert "is 1.5" in problem(client.submit([], family=family("1.5")))["detail"]


def test_a_formula_that_leaves_the_range_only_at_prediction_is_named(client):
    model = client.fit(ROWS, family=family("x/4"))

    assert ok(client.ask(model, "evaluations", rows=ROWS))["accuracy"] == 0.25
    assert "'h1'" in problem(client.ask(model, "predictions", rows=[{"x": 5}]))["detail"]


def test_an_expectation_weighs_a_value_for_each_hypothesis(client):
    model = client.fit([], family=family("1", "0", "0", priors=[0.4, 0.3, 0.3]))

    found = ok(client.ask(model, "expectations", formula="10*h1 + 20*w[2]"))

    assert (found["mean"], found["sd"] ** 2, found["mcse"]) == pytest.approx((10, 60, 0))
