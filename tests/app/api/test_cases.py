"""Inputs that break tools of this kind, each with its right result."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris

from tests.client import ok, problem, rows_of

LINEAR = {"kind": "linear"}
FLAT = {"kind": "flat"}
SHORT = {"chains": 2, "warmup": 200, "draws": 200}
METHODS = {
    "map": {"method": "map"},
    "laplace": {"method": "laplace"},
    "metropolis": {"method": "metropolis", **SHORT, "warmup": 2000, "thin": 10},
    "hmc": {"method": "hmc", **SHORT, "leapfrog_steps": 10},
}
every_method = pytest.mark.parametrize("inference", METHODS.values(), ids=METHODS)
uncertain_methods = pytest.mark.parametrize(
    "inference", list(METHODS.values())[1:], ids=list(METHODS)[1:]
)


def network(*hidden):
    return {"kind": "network", "hidden": list(hidden)}


@every_method
def test_a_constant_target_is_predicted_with_a_small_bar_and_a_warning(client, inference):
    model = client.fit(rows_of(x=range(5), y=[7] * 5), inference=inference)

    (found,) = client.predict(model, [{"x": 2}])

    assert found["mean"] == pytest.approx(7, abs=0.02)
    assert 0 < found["sd"] < 0.2
    assert any("7" in warning["message"] for warning in model["warnings"])


def test_a_constant_column_is_left_out_with_a_warning(client, rng):
    x = rng.normal(size=1000)

    model = client.fit(
        rows_of(x=x, same=[14.62] * 1000, y=x + rng.normal(size=1000)), family=LINEAR
    )

    assert model["summary"]["features"] == ["x"]
    assert any("same" in warning["message"] for warning in model["warnings"])


def test_a_target_times_a_million_gives_answers_times_a_million(client, rng):
    x = rng.uniform(-2, 2, 40)
    y = np.sin(2 * x) + rng.normal(0, 0.1, 40)

    small, large = (
        client.predict(client.fit(rows_of(x=x, y=factor * y)), [{"x": 0.3}])[0]
        for factor in (1, 1e6)
    )

    for name in ("mean", "sd", "noise_sd", "weight_sd", "lower", "upper"):
        assert large[name] == pytest.approx(1e6 * small[name], rel=0.01)


@uncertain_methods
def test_the_intercept_is_uncertain_too(client, inference):
    rows = rows_of(x=[1, 2, 3, 4], y=[1.2, 1.7, 3.4, 3.8])

    (found,) = client.predict(client.fit(rows, family=LINEAR, inference=inference), [{"x": 2.5}])

    assert found["weight_sd"] == pytest.approx(found["noise_sd"] / 2, rel=0.3)


def test_more_features_than_rows_keep_the_priors_variance_where_unseen(client, rng):
    x = rng.normal(size=(10, 20))
    rows = rows_of(**{f"x{i}": column for i, column in enumerate(x.T)}, y=rng.normal(size=10))
    fixed = {"prior": {"precision": 2}, "noise": {"precision": 5}, "standardize": False}

    model = client.fit(rows, family={**LINEAR, "intercept": False}, **fixed)
    covariance = client.read(model, "posterior", covariance=True)["covariance"]

    assert_allclose(covariance, np.linalg.inv(2 * np.eye(20) + 5 * x.T @ x), atol=1e-10)


COLLINEAR = rows_of(
    a=np.arange(12.0), b=-np.arange(12.0), c=-2 * np.arange(12.0), y=range(0, 24, 2)
)


@every_method
def test_collinear_columns_give_finite_answers(client, inference):
    model = client.fit(COLLINEAR, family=LINEAR, inference=inference)

    (found,) = client.predict(model, [{"a": 3.5, "b": -3.5, "c": -7}])

    assert found["mean"] == pytest.approx(7, abs=0.05)
    assert 0 < found["sd"] < 0.5


@every_method
def test_collinear_columns_are_named_under_a_flat_prior(client, inference):
    model = ok(client.submit(COLLINEAR, family=LINEAR, prior=FLAT, inference=inference))

    assert model["status"] == "failed"
    assert "collinear" in model["error"]
    assert all(f"'{name}'" in model["error"] for name in "abc")
    assert model["failure"]["facts"] == {"columns": ["a", "b", "c"]}


def test_a_wide_network_fits_an_almost_noiseless_target_with_a_doubled_column(client, rng):
    x = rng.uniform(-1, 1, 60)
    rows = rows_of(x=x, copy=x, y=x**2 + rng.normal(0, 1e-9, 60))

    model = client.fit(
        rows, family=network(30), inference={"restarts": 1}, noise={"kind": "gaussian"}
    )

    for found, row in zip(client.predict(model, rows), rows, strict=True):
        assert found["mean"] == pytest.approx(row["y"], abs=0.01)
        assert min(found["noise_sd"], found["weight_sd"]) > 0


def test_the_exact_hessian_with_more_weights_than_rows_leaves_doubt(client, rng):
    x = rng.uniform(-2, 2, 10)
    inference = {"curvature": "exact", "restarts": 1}

    model = client.fit(rows_of(x=x, y=np.sin(x)), family=network(12), inference=inference)
    (draws,) = client.read(model, "draws", count=20)["draws"]

    assert model["summary"]["weight_count"] > 10
    assert all(found["weight_sd"] > 0 for found in client.predict(model, rows_of(x=x)))
    assert len({tuple(draw) for draw in draws}) == 20


def test_bars_widen_in_a_gap_and_outside_the_data(client, rng):
    x = np.concatenate([rng.uniform(-4, -1.2, 50), rng.uniform(1.2, 4, 50)])
    model = client.fit(rows_of(x=x, y=np.sin(2 * x) + rng.normal(0, 0.05, 100)))

    inside, gap, outside = client.predict(model, rows_of(x=[2.5, 0, 6]))

    assert inside["noise_sd"] == pytest.approx(0.05, rel=0.25)
    assert gap["weight_sd"] > 2 * inside["weight_sd"]
    assert outside["sd"] > 2 * inside["sd"]
    assert (inside["extrapolating"], outside["extrapolating"]) == (False, True)


def test_a_category_keeps_its_training_levels(client, rng):
    rows = rows_of(kind=list("abc") * 10, y=np.tile([1, 2, 5], 10) + rng.normal(0, 0.1, 30))
    model = client.fit(rows, family=LINEAR)

    batch = client.predict(model, rows_of(kind=list("abc")))
    (alone,) = client.predict(model, [{"kind": "c"}])
    unseen = ok(client.ask(model, "predictions", rows=[{"kind": "z"}]))

    assert alone["mean"] == pytest.approx(5, abs=0.1)
    assert (alone["mean"], alone["sd"]) == pytest.approx((batch[2]["mean"], batch[2]["sd"]))
    assert unseen["predictions"][0]["extrapolating"]
    assert unseen["predictions"][0]["sd"] > 5 * alone["sd"]
    assert any("z" in warning["message"] for warning in unseen["warnings"])


SEPARABLE = rows_of(x=range(20), y=np.arange(20) > 9)


@every_method
def test_separable_classes_give_finite_weights(client, inference):
    model = client.fit(SEPARABLE, family=LINEAR, inference=inference)

    (middle,) = client.predict(model, [{"x": 9.5}])

    assert np.isfinite(client.read(model, "posterior")["mean"]).all()
    assert list(middle["probabilities"].values()) == pytest.approx([0.5, 0.5], abs=0.1)


@every_method
def test_separation_is_named_under_a_flat_prior(client, inference):
    model = ok(client.submit(SEPARABLE, family=LINEAR, prior=FLAT, inference=inference))

    assert model["status"] == "failed"
    assert "separa" in model["error"]


def test_one_class_only_is_refused_by_name(client):
    refusal = problem(client.submit(rows_of(x=range(9), outcome=["yes"] * 9), "outcome"))

    assert "outcome" in refusal["detail"]


@every_method
def test_a_class_with_one_row_is_fitted(client, inference):
    rows = rows_of(x=range(21), y=["low"] * 10 + ["high"] * 10 + ["odd"])

    (found,) = client.predict(client.fit(rows, family=LINEAR, inference=inference), [{"x": 2}])

    assert found["label"] == "low"
    assert set(found["probabilities"]) == {"low", "high", "odd"}
    assert sum(found["probabilities"].values()) == pytest.approx(1)


def test_laplace_on_iris_is_as_accurate_as_its_mode(client):
    iris = load_iris()
    columns = dict(zip(iris.feature_names, iris.data.T, strict=True))
    rows = rows_of(**columns, y=iris.target_names[iris.target])

    mode, laplace = (
        ok(client.ask(model, "evaluations", rows=rows[1::2]))["accuracy"]
        for method in ("map", "laplace")
        for model in [client.fit(rows[::2], family=network(4), inference={"method": method})]
    )

    assert mode > 0.9
    assert laplace >= mode - 0.015


def test_a_chain_that_never_moves_is_unreliable(client, rng):
    x = rng.normal(size=30)
    inference = {**METHODS["metropolis"], "step_size": 1000}

    model = client.fit(
        rows_of(x=x, y=x + rng.normal(0, 0.1, 30)), family=LINEAR, inference=inference
    )

    assert model["diagnostics"]["verdict"] == "unreliable"
    assert model["diagnostics"]["ess"] is None
    assert "step_size" in " ".join(model["diagnostics"]["reasons"])


@uncertain_methods
def test_one_worker_and_four_give_the_same_draws(make_client, tmp_path, rng, inference):
    x = rng.uniform(-2, 2, 30)
    rows = rows_of(x=x, y=np.sin(2 * x) + rng.normal(0, 0.1, 30))
    # With slices this short, every unit is shared out and saved at every step.
    busy = make_client(tmp_path / "four", threads=4, slice_seconds=1e-6)

    one, four = (
        client.read(client.fit(rows, family=network(2), inference=inference), "draws")["draws"]
        for client in (make_client(tmp_path / "one"), busy)
    )

    assert np.std(one) > 0
    assert one == four


def test_a_job_that_fails_fails_again_as_a_new_job(client):
    first, second = (ok(client.submit(COLLINEAR, family=LINEAR, prior=FLAT)) for _ in range(2))

    assert first["status"] == second["status"] == "failed"
    assert first["id"] == second["id"]
    assert first["job_id"] != second["job_id"]
    assert "collinear" in problem(client.ask(second, "predictions", rows=COLLINEAR), 409)["detail"]


@pytest.mark.parametrize(("column", "typo"), [("x", 1e4), ("y", 100), ("y", -1e4)])
def test_one_typing_error_is_named_and_spoils_no_other_row(client, rng, column, typo):
    x, z = rng.uniform(-2, 2, (2, 80))
    columns = {"x": x, "z": z, "y": rng.normal(np.sin(2 * x) + z, 0.1)}
    columns[column][6] = typo
    new_x, new_z = rng.uniform(-1.8, 1.8, (2, 200))

    model = client.fit(rows_of(**columns))

    means = np.array([row["mean"] for row in client.predict(model, rows_of(x=new_x, z=new_z))])
    assert np.sqrt(np.mean((means - np.sin(2 * new_x) - new_z) ** 2)) < 0.12
    (message,) = (note["message"] for note in model["warnings"] if note["code"] == "far_values")
    assert f"row 7 of '{column}'" in message
    # sin(2x) has a variance of 0.44, and z one of 1.33.
    assert 0.15 < model["summary"]["relevance"]["x"] < 0.4
