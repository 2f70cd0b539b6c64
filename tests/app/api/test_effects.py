"""Effects, against least squares, closed forms and the model's own predictions."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.effects import least_squares, simulate
from tests import targets
from tests.assortment import FIXED, LINE, LINEAR, MIXED, NAMES, TWO, assorted
from tests.client import codes, ok, problem, rows_of


def effects(client, model, **body):
    return ok(client.ask(model, "effects", **body))


def one(client, model, feature, start, end, **body):
    (found,) = effects(client, model, feature=feature, **{"from": start}, to=end, **body)["effects"]
    return found


def trial():
    """A weak treatment that was set at random, beside idle features, on skewed earnings."""
    rng = np.random.default_rng(3)
    treat, others = rng.random(300) < 0.4, rng.normal(size=(5, 300))
    y = (rng.random(300) < 0.7) * rng.gamma(1.5, 4 + 1.5 * treat)
    design = np.column_stack([treat, *others, np.ones(300)])
    weights, (squares,), *_ = np.linalg.lstsq(design, y)
    error = np.sqrt(squares / 293 * np.linalg.inv(design.T @ design)[0, 0])
    return (
        rows_of(treat=1 * treat, **dict(zip("abcde", others, strict=True)), y=y),
        weights[0],
        error,
    )


@pytest.mark.parametrize("family", ["linear", "auto"])
def test_a_weak_effect_is_not_shrunk(client, family):
    rows, estimate, error = trial()
    model = client.fit(rows, family={"kind": family})

    (found,) = effects(client, model, feature="treat")["effects"]

    assert (found["from"], found["to"]) == (0, 1)
    assert found["mean"] == pytest.approx(estimate, abs=0.3 * error)
    assert found["sd"] == pytest.approx(error, rel=0.2)


def test_a_linear_models_own_coefficient_is_not_shrunk(client):
    rows, estimate, error = trial()

    posterior = client.read(client.fit(rows, family={"kind": "linear"}), "posterior")

    at = posterior["names"].index("treat")
    assert posterior["mean"][at] == pytest.approx(estimate, abs=0.25 * error)
    assert posterior["sd"][at] == pytest.approx(error, rel=0.2)


@pytest.mark.parametrize("seed", [0, 2, 4])
def test_on_correlated_features_they_are_those_of_least_squares(client, seed):
    truth = simulate(seed)
    columns = {f"x{k}": column for k, column in enumerate(truth.x.T)}
    slopes, halves = least_squares(truth)

    found = effects(client, client.fit(rows_of(**columns, y=truth.y), **LINEAR))["effects"]

    assert [each["feature"] for each in found] == list(columns)
    for each, slope, half, column in zip(found, slopes, halves, truth.x.T, strict=True):
        ends = np.quantile(column, [0.25, 0.75]) if len(set(column)) > 2 else (0, 1)
        assert (each["from"], each["to"]) == pytest.approx(ends)
        step = ends[1] - ends[0]
        assert each["mean"] == pytest.approx(step * slope, abs=0.15 * step * half)
        assert each["upper"] - each["lower"] == pytest.approx(2 * step * half, rel=0.12)


def test_a_prior_that_the_user_fixed_is_kept(client):
    x, y = (np.array([row[name] for row in LINE]) for name in "xy")
    design = np.column_stack([np.ones(8), x])
    covariance = np.linalg.inv(2 * np.eye(2) + 11 * design.T @ design)
    slope = stats.norm((11 * covariance @ design.T @ y)[1], np.sqrt(covariance[1, 1]))

    found = one(client, client.fit(LINE, **FIXED), "x", 1.5, 0.5, level=0.8)

    assert found["mean"] == pytest.approx(-slope.mean())
    assert (found["lower"], found["upper"]) == pytest.approx(-slope.ppf([0.9, 0.1]), abs=0.015)
    assert found["probability_positive"] == pytest.approx(slope.cdf(0), abs=0.003)


def test_a_what_if_follows_its_own_row(client):
    a, b, noise = np.random.default_rng(1).normal(size=(3, 80))
    family = {"kind": "polynomial", "degree": 1, "interactions": True}
    model = client.fit(rows_of(a=a, b=b, y=a * b + 0.05 * noise), family=family)

    (own,) = effects(client, model, feature="a", to=1, rows=[{"a": -0.5, "b": 2}])["effects"]
    averaged = one(client, model, "a", 0, 1, rows=[{"b": 2}, {"b": -1}])

    assert (own["from"], own["mean"]) == (-0.5, pytest.approx(3, abs=0.05))
    assert averaged["mean"] == pytest.approx(0.5, abs=0.03)


def test_a_category_goes_from_its_commonest_level_to_each_other(client):
    levels, counts = np.unique([row["kiln"] for row in MIXED], return_counts=True)
    commonest = levels[counts.argmax()]

    found = effects(client, assorted(client, "mixed"), feature="KILN")["effects"]

    assert {(e["from"], e["to"]) for e in found} == {(commonest, k) for k in levels} - {
        (commonest, commonest)
    }


def test_for_classes_it_is_the_change_in_a_probability(client):
    model = assorted(client, "two classes")
    before, after = (
        np.mean([p["probabilities"]["yes"] for p in client.predict(model, rows)])
        for rows in ([row | {"a": value} for row in TWO] for value in (-1, 1))
    )

    yes, no = (one(client, model, "a", -1, 1, label=label) for label in ("yes", "no"))

    assert yes["mean"] == pytest.approx(after - before, abs=yes["sd"])
    assert no["mean"] == pytest.approx(-yes["mean"], abs=0.01)


@targets.every_kind
def test_each_outcomes_effect_is_in_the_targets_units(client, kind):
    model, rows = targets.fitted(client, kind), targets.rows(kind)
    label = (model["summary"]["classes"] or [None])[-1]

    def expected(value):
        answers = client.predict(model, [row | {"a": value} for row in rows])
        return np.mean([p["probabilities"][label] if label else p["mean"] for p in answers])

    found = one(client, model, "a", -0.5, 0.5, label=label)

    assert found["lower"] < expected(0.5) - expected(-0.5) < found["upper"]
    assert found["probability_positive"] > 0.95


@pytest.mark.parametrize("name", [n for n in NAMES if n not in ("prior", "featureless")])
def test_every_kind_of_model_answers_the_same_each_time(client, name):
    model = assorted(client, name)
    label = (model["summary"]["classes"] or [None])[0]

    reply = effects(client, model, label=label)

    assert reply == effects(client, model, label=label)
    assert {each["feature"] for each in reply["effects"]} == set(model["summary"]["features"])
    assert all(each["lower"] <= each["upper"] for each in reply["effects"])
    assert "causal only if" in reply["note"]
    assert ("point_estimate" in codes(reply)) == (name == "map")


def test_a_change_that_leaves_the_data_is_said(client):
    model = assorted(client, "flat")

    inside, outside = (effects(client, model, feature="x", to=end) for end in (1.5, 20))

    assert "extrapolating" not in codes(inside)
    assert "extrapolating" in codes(outside)


def test_a_line_through_a_curve_says_so_and_still_covers(client):
    x, noise = np.random.default_rng(2).normal(size=(2, 200))
    model = client.fit(rows_of(x=x, y=np.tanh(3 * x) + 0.2 * noise), **LINEAR)

    reply = effects(client, model, feature="x", **{"from": -0.5, "to": 0.5})

    assert "missed_curve" in codes(reply)
    assert reply["effects"][0]["lower"] < 2 * np.tanh(1.5) < reply["effects"][0]["upper"]


@pytest.mark.parametrize(
    ("name", "body", "pointer", "words"),
    [
        ("mixed", {"feature": "colour"}, "/feature", "no feature"),
        ("mixed", {"to": 1}, "/feature", "set `feature`"),
        ("mixed", {"feature": "kiln", "to": "Z"}, "/to", "no level"),
        ("mixed", {"feature": "a", "from": "low"}, "/from", "be a number"),
        ("mixed", {"label": "yes"}, "/label", "number"),
        ("three classes", {}, "/label", "'p'"),
    ],
)
def test_a_fault_is_named(client, name, body, pointer, words):
    refusal = problem(client.ask(assorted(client, name), "effects", **body))

    assert refusal["errors"][0]["pointer"] == pointer
    assert words in refusal["detail"]


def test_work_past_the_limit_is_refused_by_its_name(make_client):
    client = make_client(max_question_rows=100)
    model = assorted(client, "mixed")

    assert "ERRORBAR_MAX_QUESTION_ROWS" in problem(client.ask(model, "effects"))["detail"]
    assert len(effects(client, model, feature="a")["effects"]) == 1


def test_the_picture_keeps_a_name_as_text(client):
    name = "<b>$x^2$</b>"
    model = client.fit([{name: row["x"], "y": row["y"]} for row in LINE], **LINEAR)

    picture = client.post(f"/v1/models/{model['id']}/effects?format=svg", json={})

    assert picture.headers["content-type"].startswith("image/svg+xml")
    assert "&lt;b&gt;$x^2$&lt;/b&gt;" in picture.text
