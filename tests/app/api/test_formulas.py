"""Expectations and expansions through the service."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

from tests.client import codes, ok, problem, rows_of

rng = np.random.default_rng(0)
X = rng.normal(50, 10, 12)
ROWS = rows_of(**{"dose (mg)": X, "y": 0.03 * X + rng.normal(0, 1, 12)})
LINE = {"family": {"kind": "linear"}, "prior": {"precision": 0.5}, "noise": {"precision": 1}}
CHAINS = {"chains": 2, "warmup": 500, "draws": 2000}
METHODS = {"laplace": {}, "grid": {}, "importance": {}, "metropolis": CHAINS, "hmc": CHAINS}


def expect(client, model, formula, **fields):
    return ok(client.ask(model, "expectations", formula=formula, **fields))


@pytest.mark.parametrize("method", METHODS)
def test_every_method_gives_the_gaussians_moments_in_the_users_units(client, method):
    exact = client.read(client.fit(ROWS, **LINE), "posterior", covariance=True)
    mean, covariance = np.array(exact["mean"]), np.array(exact["covariance"])
    model = client.fit(ROWS, **LINE, inference={"method": method, **METHODS[method]})

    line = expect(client, model, "intercept + 70*`Dose (mg)`")
    rising = expect(client, model, "w[1] > 0")

    assert abs(line["mean"] - mean @ [1, 70]) < 4 * line["mcse"] + 1e-9 < 0.3
    assert line["sd"] == pytest.approx(np.sqrt([1, 70] @ covariance @ [1, 70]), rel=0.1)
    assert (line["mcse"] == 0) == (method == "grid")
    # A threshold falls between a grid's points.
    slack = 0.03 if method == "grid" else 4 * rising["mcse"]
    assert rising["mean"] == pytest.approx(norm.cdf(mean[1] / exact["sd"][1]), abs=slack)
    assert expect(client, model, "w[1] > 0") == rising
    assert expect(client, model, "0.1 + (w[0] < 1e9)")["mean"] == pytest.approx(1.1, abs=1e-15)


def test_map_gives_the_value_at_its_point(client):
    model = client.fit(ROWS, **LINE, inference={"method": "map"})

    found = expect(client, model, "w[0]^2")

    assert found["mean"] == pytest.approx(client.read(model, "posterior")["mode"][0] ** 2)
    assert (found["sd"], found["mcse"]) == (0, 0)
    assert "point_estimate" in codes(found)


@pytest.mark.parametrize(
    "inference",
    [
        {"method": "metropolis", "warmup": 10, "draws": 50, "thin": 1, "step_size": 1e6},
        {"method": "importance", "proposal": "uniform", "lower": -1e4, "upper": 1e4},
    ],
)
def test_draws_that_sit_on_one_point_have_no_error_to_give(client, inference):
    found = expect(client, client.fit(ROWS, **LINE, inference=inference), "w[1]")

    assert (found["mcse"], codes(found)) == (None, {"error_unknown", "doubtful_model"})


def test_a_networks_modes_are_pooled_or_picked(client):
    family = {"kind": "network", "hidden": [2]}
    model = client.fit(ROWS, **LINE | {"family": family}, inference={"restarts": 3})
    each = [client.read(model, "posterior", member=k) for k in range(3)]
    index = each[0]["names"].index("w2[1,0]")
    squares = [own["mean"][index] ** 2 + own["sd"][index] ** 2 for own in each]

    pooled, last = (expect(client, model, "w2[1, 0]^2", member=k) for k in (None, 2))

    assert abs(pooled["mean"] - np.mean(squares)) < 4 * pooled["mcse"]
    assert abs(last["mean"] - squares[2]) < 4 * last["mcse"]
    assert "weights_not_identified" in codes(pooled)


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("1 + w[2]", "character 5, where it reads 'w[2]': there is no such weight"),
        ("slope", "'intercept' and 'dose (mg)'"),
        ("log(w[1])", "% of the posterior"),
        ("w[0] +", "its end"),
        ("intercept == 'a'", "is a number"),
    ],
)
def test_a_faulty_formula_is_explained(client, formula, words):
    refusal = problem(client.ask(client.fit(ROWS, **LINE), "expectations", formula=formula))

    assert words in refusal["detail"]
    assert refusal["errors"][0]["pointer"] == "/formula"


def test_the_textbook_quartic(client):
    energy = np.polynomial.Polynomial([22, -2.5, -7, -0.5, 1])
    request = {"energy": "x^4 - x^3/2 - 7*x^2 - 5*x/2 + 22", "lower": -5, "upper": 5, "order": 5}

    found = ok(client.post("/v1/expansions", json=request))

    shifted = energy(np.polynomial.Polynomial([found["mode"], 1]))
    assert found["mode"] == pytest.approx(2.14369748, abs=1e-8)
    assert found["second_derivative"] == pytest.approx(34.7142, abs=1e-4)
    assert found["laplace_integral"] == pytest.approx(0.218764, abs=1e-6)
    assert found["integral"] == pytest.approx(0.220893, abs=1e-6)
    assert_allclose(found["coefficients"], [*shifted.coef, 0], atol=1e-12)
    assert found["minima"][1]["position"] == pytest.approx(energy.deriv().roots().min())
    assert codes(found) == {"several_minima"}


def test_an_integral_past_the_range_of_numbers_is_given_as_its_log(client):
    found = ok(client.post("/v1/expansions", json={"energy": "θ^2/2 - 1000"}))

    assert (found["integral"], codes(found)) == (None, {"overflow"})
    assert found["log_integral"] == pytest.approx(1000 + np.log(2 * np.pi) / 2, abs=1e-9)


@pytest.mark.parametrize(
    ("fields", "pointer", "words"),
    [
        ({"energy": "x + y"}, "/energy", "character 5"),
        ({"energy": "3"}, "/energy", "constant"),
        ({"energy": "log(x)", "lower": 0}, "/energy", "no minimum"),
        ({"energy": "1/x", "upper": 3}, "/energy", "no minimum"),
        ({"energy": "sqrt(x - 20)"}, "/energy", "undefined"),
        ({"energy": "x^2", "lower": 1, "upper": 1}, "/upper", "above"),
        ({"energy": "x^2", "order": 99}, "/order", "12"),
    ],
)
def test_a_faulty_expansion_is_explained(client, fields, pointer, words):
    refusal = problem(client.post("/v1/expansions", json=fields))

    assert words in refusal["detail"]
    assert refusal["errors"][0]["pointer"] == pointer
