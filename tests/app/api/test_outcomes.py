"""Counts, zeros, bounds, grades, censoring and known errors, through the service."""

import csv
import io
import json
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.optimize import minimize

from benchmarks.outcomes import KINDS, covered
from tests.client import codes, ok, problem, rows_of
from tests.system.make_store import STORES
from tests.targets import LINEAR, QUICK, columns, every_kind, fitted, rows

FLAT = LINEAR | {"prior": {"kind": "flat"}}
MAXIMUM_LIKELIHOOD = FLAT | {"inference": {"method": "map"}}
COUNT, LOG = {"outcome": {"kind": "count"}}, {"outcome": {"transform": "log"}}
X = np.arange(20.0)


def between(lower, upper, noise):
    return np.log(noise.cdf(upper) - noise.cdf(lower) + 1e-300)


def log_likelihoods(kind, table, mean, more):
    """Written with SciPy. `more` are the noise's deviation, or the gaps between cuts."""
    y, noise = table["y"], stats.norm(mean, more[0])
    if kind == "ordinal":
        cuts, y = np.array([-np.inf, 0, *more.cumsum(), np.inf]), y.astype(int)
        return between(cuts[y], cuts[y + 1], stats.norm(mean))
    if kind == "count":
        return between(y, y + 1, stats.lognorm(more[0], scale=np.exp(mean)))
    if kind in ("positive", "censored"):
        life = stats.lognorm(more[0], scale=np.exp(mean))
        return np.where(table.get("failed", True), life.logpdf(y), life.logsf(y))
    if kind == "known errors":
        return stats.norm(mean, np.hypot(more[0], table["se"])).logpdf(y)
    lower, upper = (-1, 1) if kind == "bounded" else (0, np.inf)
    return np.select([y == lower, y == upper], [noise.logcdf(y), noise.logsf(y)], noise.logpdf(y))


@every_kind
def test_maximum_likelihood_is_a_direct_optimisers(client, kind):
    table = columns(kind, 150)
    design = np.c_[np.ones(150), table["a"], table["b"]]

    def cost(at):
        return -log_likelihoods(kind, table, design @ at[:3], np.exp(at[3:])).sum()

    best = minimize(cost, np.zeros(4 + (kind == "ordinal")), jac="3-point")
    model = client.fit(rows(kind, 150), **MAXIMUM_LIKELIHOOD, **KINDS[kind].fields)
    laplace = client.read(client.fit(rows(kind, 150), **FLAT, **KINDS[kind].fields), "posterior")
    scores = ok(client.ask(model, "evaluations", rows=rows(kind, 150)))

    errors = np.sqrt(np.linalg.inv(_hessian(cost, best.x)).diagonal()[:3])
    assert_allclose(client.read(model, "posterior")["mean"], best.x[:3], atol=3e-3)
    assert 150 * scores["log_likelihood"] == pytest.approx(-best.fun, abs=0.02)
    assert_allclose(laplace["mean"], best.x[:3], atol=0.3 * errors.max())
    assert_allclose(laplace["sd"], errors, rtol=0.08)


def _hessian(cost, at, step=1e-3):
    moves = step * np.eye(len(at))
    each = [[cost(at + a + b) - cost(at + a) - cost(at + b) for a in moves] for b in moves]
    return (np.array(each) + cost(at)) / step**2


def test_known_errors_alone_are_weighted_least_squares(client):
    table = columns("known errors", 60)
    design = np.c_[np.ones(60), table["a"], table["b"]] / table["se"][:, None]
    covariance = np.linalg.inv(design.T @ design)
    noise = {"kind": "known", "column": "se", "extra": False}

    model = client.fit(rows("known errors", 60), noise=noise, **FLAT)
    read = client.read(model, "posterior")
    reply = ok(
        client.ask(model, "predictions", rows=[{"a": 0, "b": 0, "se": se} for se in (None, 2)])
    )

    assert_allclose(read["mean"], covariance @ design.T @ (table["y"] / table["se"]), rtol=1e-4)
    assert_allclose(read["sd"], covariance.diagonal() ** 0.5, rtol=1e-4)
    assert_allclose([p["noise_sd"] for p in reply["predictions"]], [0, 2], atol=1e-9)
    assert "known_error_missing" in codes(reply)


def assert_sound(client, model, kind):
    """It predicts new rows nearly as well as the line that made them, and only what is possible."""
    new = rows(kind, 60, seed=1)
    scores = ok(client.ask(model, "evaluations", rows=new))
    line = ok(client.ask(fitted(client, kind), "evaluations", rows=new))
    assert scores["log_likelihood"] > line["log_likelihood"] - 0.25
    ends = {"bounded": (-1, 1), "known errors": (-np.inf, np.inf)}.get(kind, (0, np.inf))
    for each in client.predict(model, [*new[:3], new[0] | {"a": None}]):
        if kind == "ordinal":
            assert sum(each["probabilities"].values()) == pytest.approx(1)
            continue
        assert ends[0] <= each["lower"] <= each["median"] <= each["upper"] <= ends[1]
        assert ends[0] < each["mean"] < ends[1]
        assert kind != "count" or each["lower"] % 1 == each["upper"] % 1 == 0


FAMILIES = [
    {"kind": "linear"},
    {"kind": "polynomial", "degree": 2},
    {"kind": "network", "hidden": [3]},
    {"kind": "gaussian_process"},
]


@every_kind
@pytest.mark.parametrize("method", QUICK)
def test_every_method_and_family_takes_every_kind(client, kind, method):
    """Each kind meets each method and each family once, in a Latin square."""
    family = FAMILIES[(list(KINDS).index(kind) + list(QUICK).index(method)) % 4]
    if (method, family["kind"]) == ("metropolis", "gaussian_process"):  # It walks too slowly.
        method = "hmc"

    model = client.fit(rows(kind), family=family, inference=QUICK[method], **KINDS[kind].fields)

    assert_sound(client, model, kind)


@every_kind
def test_suggestions_and_weights_answer(client, kind):
    model, candidates = fitted(client, kind), rows_of(a=[-2, 0, 2], b=[0, 0, 0])
    label = {"label": "3"} if kind == "ordinal" else {}

    best = ok(client.ask(model, "suggestions", rows=candidates, goal="maximize", **label))
    learn = ok(client.ask(model, "suggestions", rows=candidates, goal="learn"))
    slope = ok(client.ask(model, "expectations", formula="a"))

    assert best["suggestions"][0]["index"] == 2
    assert 0 < learn["suggestions"][0]["score"] < 1
    assert slope["mean"] == pytest.approx(client.read(model, "posterior")["mean"][1], abs=0.01)
    assert ("transformed_scale" in codes(slope)) == (kind in ("positive", "count", "censored"))
    assert client.read(model, "draws", count=5)


@every_kind
def test_intervals_cover_at_their_rate(kind):
    found = np.array([covered(KINDS[kind], "laplace", 60, seed) for seed in range(12)])

    assert found[:, 0].mean() == pytest.approx(0.9, abs=0.035)


def test_bounds_in_cells_are_those_of_a_status_column(client):
    def as_cells(table):
        return [
            {"a": row["a"], "b": row["b"], "y": row["y"] if row["failed"] else f">{row['y']!r}"}
            for row in table
        ]

    by_status, new = fitted(client, "censored"), rows("censored", seed=1)
    by_cells = client.fit(as_cells(rows("censored")), **LINEAR, **KINDS["positive"].fields)

    expected = ok(client.ask(by_status, "evaluations", rows=new))
    for model in by_status, by_cells:
        found = ok(client.ask(model, "evaluations", rows=as_cells(new)))
        assert found["log_likelihood"] == pytest.approx(expected["log_likelihood"])
        assert found["coverage"] == pytest.approx(expected["coverage"])
        assert "censored_rows" in codes(found)
    assert by_status["summary"]["features"] == ["a", "b"]


def test_a_bound_on_a_count_is_scored_by_the_counts_that_it_allows(client):
    model, row = fitted(client, "count"), {"a": 1, "b": 0}
    cells = [*range(4), ">2", "≥2", "<2", "≤2"]

    found = client.predict(model, [row | {"y": y} for y in cells], thresholds=[-1, 0, 1.5, 2])

    chances = np.exp([each["log_density"] for each in found])
    at_most = chances[:4].cumsum()
    assert_allclose(chances[4:], [1 - at_most[2], 1 - at_most[1], at_most[1], at_most[2]])
    assert_allclose(found[0]["probability_above"], [1, *(1 - at_most[:3])])


def test_thresholds_are_columns_of_a_csv(client):
    model = fitted(client, "count")
    path = f"/v1/models/{model['id']}/predictions?thresholds=2&thresholds=0.5"

    reply = client.post(path, content="a,b,y\n1,0,>3\n", headers={"Accept": "text/csv"})

    (row,) = csv.DictReader(io.StringIO(reply.text))
    (expected,) = client.predict(model, [{"a": 1, "b": 0}], thresholds=[2, 0.5])
    found = [float(row[f"probability_above_{value}"]) for value in (2, 0.5)]
    assert found == pytest.approx(expected["probability_above"])
    assert row["y"] == ">3"
    assert "median" not in row


def ranked(client, *models):
    reply = ok(client.post("/v1/comparisons", json={"model_ids": [m["id"] for m in models]}))
    return {row["model_id"]: row for row in reply["models"]}, codes(reply)


def averaged(client, *models, weights="stacking"):
    request = {"model_ids": [model["id"] for model in models], "weights": weights}
    reply = client.post("/v1/averages", json=request)
    assert reply.is_success, reply.text
    return reply.json()


def test_a_log_model_is_compared_with_a_raw_one_in_the_targets_units(client):
    table = columns("positive", 60)
    logged = client.fit(
        rows_of(**table | {"y": np.log(table["y"])}), **LINEAR, noise={"kind": "gaussian"}
    )
    log, raw = fitted(client, "positive"), client.fit(rows("positive"), **LINEAR)

    found, _ = ranked(client, raw, log)

    expected = logged["summary"]["loo"]["elpd"] - np.log(table["y"]).sum()
    assert next(iter(found)) == log["id"]
    assert found[log["id"]]["elpd_loo"] == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("kind", ["count", "nonnegative", "bounded"])
def test_a_real_model_is_scored_over_the_intervals_of_another(client, kind):
    """Least squares has exact Student-t predictions for rows left out."""
    table, real = columns(kind, 60), client.fit(rows(kind), **FLAT)
    design, y = np.c_[np.ones(60), table["a"], table["b"]], table["y"]
    hat = design @ np.linalg.pinv(design)
    error, free = y - hat @ y, 1 - hat.diagonal()
    left = stats.t(57, y - error / free, np.sqrt(error @ error / 57 / free))
    ends, half = (-1, 1) if kind == "bounded" else (0, np.inf), 0.5 * (kind == "count")
    lower, upper = (
        np.where(y == ends[0], -np.inf, y - half),
        np.where(y == ends[1], np.inf, y + half),
    )

    found, warned = ranked(client, real, fitted(client, kind))

    expected = np.where(lower < upper, between(lower, upper, left), left.logpdf(y)).sum()
    assert found[real["id"]]["elpd_loo"] == pytest.approx(expected, abs=0.3)
    assert "scored_on_intervals" in warned


@pytest.mark.parametrize("weights", ["stacking", "evidence"])
def test_an_average_of_a_count_and_a_real_model_sums_to_one(client, weights):
    plain = client.fit(rows("count"), **LINEAR, noise={"kind": "student_t"})
    model = averaged(client, plain, fitted(client, "count"), weights=weights)

    found = client.predict(model, rows_of(a=[0] * 200, b=[0] * 200, y=range(200)))

    assert np.exp([each["log_density"] for each in found]).sum() == pytest.approx(1, abs=1e-3)
    assert ok(client.ask(model, "evaluations", rows=rows("count", seed=1)))["crps"] < 2
    assert "no one set" in problem(client.get(f"/v1/models/{model['id']}/draws"), 409)["detail"]
    assert ranked(client, model, plain)[0]


def test_an_average_of_counts_is_a_count(client):
    plain = client.fit(rows("count"), **LINEAR, outcome={"kind": "count", "transform": "none"})

    assert_sound(client, averaged(client, plain, fitted(client, "count")), "count")


def test_a_model_of_the_first_release_meets_a_new_outcome(tmp_path, make_client):
    folder = min(STORES.iterdir())
    shutil.copy(folder / "errorbar.db", tmp_path)
    client = make_client(tmp_path)
    replies = (call["reply"] for call in json.loads((folder / "answers.json").read_text()))
    old = next(r for r in replies if "spec" in r and r["summary"]["task"] == "regression")
    request = {name: old["spec"][name] for name in ("dataset_id", "target")} | LINEAR
    wide = {"outcome": {"kind": "bounded", "lower": -1e4, "upper": 1e4}}
    new = ok(client.post("/v1/models", json=request | wide))

    found, _ = ranked(client, old, new)
    scores = client.ask(averaged(client, old, new), "evaluations", dataset_id=request["dataset_id"])

    assert found[old["id"]]["elpd_loo"] == pytest.approx(old["summary"]["loo"]["elpd"])
    assert "training_rows" in codes(ok(scores))


@pytest.mark.parametrize(
    ("outcome", "value"),
    [
        ({"kind": "count"}, 1.5),
        ({"kind": "count"}, "<0"),
        ({"kind": "nonnegative"}, -1),
        ({"kind": "positive"}, 0),
        ({"transform": "log"}, -2),
        ({"kind": "bounded", "upper": 9}, 10),
        ({"kind": "bounded", "upper": 9}, ">9"),
        ({"kind": "ordinal", "levels": [1, 2, 3]}, 7),
    ],
)
def test_a_value_outside_the_outcome_is_refused_by_its_row(client, outcome, value):
    table = [{"x": x, "y": y} for x, y in enumerate([1, None, 3, 2, value, 2, 1, 3])]

    assert "row 5" in problem(client.submit(table, outcome=outcome, **LINEAR))["detail"]


def test_new_rows_outside_an_outcome(client):
    new = [{"a": 0, "b": 0, "y": 1}, {"a": 0, "b": 0, "y": -3}]
    declared, inferred = fitted(client, "count"), client.fit(rows("count", 8))

    refused = problem(client.ask(declared, "evaluations", rows=new))
    scored = ok(client.ask(inferred, "evaluations", rows=new))

    assert refused["errors"][0]["pointer"] == "/rows/1/y"
    assert client.predict(declared, new)[1]["log_density"] is None
    assert "outside_outcome" in codes(scored)
    assert scored["log_likelihood"] < 0


@pytest.mark.parametrize("value", [0, 3])
def test_a_count_that_never_varies_is_expected_again(client, value):
    model = client.fit(rows_of(x=X, y=0 * X + value), **LINEAR, **COUNT)

    (found,) = client.predict(model, [{"x": 9, "y": value}])

    assert 0.75 < np.exp(found["log_density"]) < 0.999


@pytest.mark.parametrize(
    "y",
    [[0, 3], 7 * (X == 9), 2 * X, 1e9 * X, np.round(1e17 * np.exp(np.sin(X) + X / 5))],
    ids=["two rows", "one not zero", "exact", "exact and huge", "beyond whole numbers"],
)
def test_odd_counts_keep_their_rows_inside_sane_bars(client, y):
    table = rows_of(x=X[: len(y)], y=np.array(y, float))

    found = client.predict(client.fit(table, **LINEAR, **COUNT), table, level=0.99)

    for each, value in zip(found, y, strict=True):
        assert 0 <= each["lower"] <= value <= each["upper"]
        assert each["mean"] < 3 * max(y)


def test_a_level_with_only_zeros_needs_a_prior(client):
    table = rows_of(spray=["A", "B"] * 10, y=X % 2 * (X % 5 + 1))

    refused = client.submit(table, **FLAT, **COUNT).json()
    (found,) = client.predict(client.fit(table, **LINEAR, **COUNT), [{"spray": "A"}])

    assert "Gaussian prior" in (refused.get("detail") or refused["error"])
    assert found["mean"] < 0.5


def test_a_top_grade_that_no_row_has_stays_possible(client):
    outcome = {"kind": "ordinal", "levels": [0, 1, 2, 3]}

    model = client.fit(rows_of(x=X, y=X % 3), outcome=outcome, **LINEAR)

    assert 0.001 < client.predict(model, [{"x": 9}])[0]["probabilities"]["3"] < 0.05


def test_a_prior_on_a_log_is_lognormal(client):
    fixed = {"prior": {"precision": 1}, "noise": {"kind": "gaussian", "sd": 0.5}}
    model = client.fit([], features=["x"], **LINEAR, **LOG, **fixed)

    (found,), exact = client.predict(model, [{"x": 1}]), stats.lognorm(1.5)

    assert (found["mean"], found["upper"]) == pytest.approx((exact.mean(), exact.ppf(0.95)))


def test_the_summary_gives_the_shift_that_the_weights_need(client):
    model = client.fit(
        rows("nonnegative"), **LINEAR, outcome={"kind": "nonnegative", "transform": "log"}
    )
    intercept, slope, _ = client.read(model, "posterior")["mean"]

    expected = np.exp(intercept + 2 * slope) - model["summary"]["outcome"]["shift"]
    assert client.predict(model, [{"a": 2, "b": 0}])[0]["median"] == pytest.approx(expected)
