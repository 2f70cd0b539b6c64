"""Held-out scores and the verdict: a case that each check must catch, and one that it must pass."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from app.services.example import example_rows
from tests.client import codes, ok, problem, rows_of

LINEAR = {"family": {"kind": "linear"}}
LEAST_SQUARES = LINEAR | {"prior": {"kind": "flat"}}


def table(rows, seed=0):
    a, b, noise = np.random.default_rng(seed).normal(size=(3, rows))
    return a, b, noise


def reasons(model):
    return " ".join(model["diagnostics"]["reasons"])


def test_least_squares_reports_the_errors_of_refitting_without_each_row(client):
    a, b, noise = table(25)
    y, design = 5 + a + 0.5 * noise, np.c_[np.ones(25), a, b]
    others = [np.arange(25) != row for row in range(25)]
    errors = [y[~k] - design[~k] @ np.linalg.lstsq(design[k], y[k])[0] for k in others]
    plain = [y[~k] - y[k].mean() for k in others]

    model = client.fit(rows_of(a=a, b=b, y=y), **LEAST_SQUARES)

    found = model["summary"]["validation"]
    assert (found["scheme"], found["rows"], found["accuracy"]) == ("rows", 25, None)
    assert found["rmse"] == pytest.approx(np.sqrt(np.mean(np.square(errors))))
    assert found["baseline"]["rmse"] == pytest.approx(np.sqrt(np.mean(np.square(plain))))
    assert found["r2"] == pytest.approx(1 - found["rmse"] ** 2 / y.var())
    assert found["skill"] == pytest.approx(1 - found["crps"] / found["baseline"]["crps"])
    assert model["diagnostics"]["verdict"] == "ok"


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"family": {"kind": "gaussian_process"}},
        {"family": {"kind": "network", "hidden": [4]}, "inference": {"method": "map"}},
        {
            "family": {"kind": "network", "hidden": [4]},
            "inference": {"method": "hmc", "draws": 100, "warmup": 100, "leapfrog_steps": 50},
        },
        {
            "family": {"kind": "polynomial", "degree": 5},
            "inference": {"method": "hmc", "draws": 200},
        },
    ],
    ids=["auto", "process", "map", "hmc, folds", "hmc, reweighted"],
)
def test_validation_is_near_the_score_on_new_rows(client, fields):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 1150)
    rows = rows_of(x=x, y=np.sin(2 * x) + 0.3 * rng.normal(size=len(x)))

    model = client.fit(rows[:150], **fields)

    own, true = (
        model["summary"]["validation"],
        ok(client.ask(model, "evaluations", rows=rows[150:])),
    )
    assert own["crps"] == pytest.approx(true["crps"], rel=0.15)
    assert own["coverage"] == pytest.approx(true["coverage"]["0.9"], abs=0.07)
    assert own["skill"] > 0.5
    assert model["diagnostics"]["verdict"] == "ok"


@pytest.mark.parametrize(
    "target",
    [
        lambda rng: rng.normal(size=152),
        lambda rng: np.where(np.arange(152) % 19 == 0, "failed", "held"),
        lambda rng: rng.choice(list("abc"), 152),
    ],
    ids=["shuffled", "rare failures", "random classes"],
)
def test_a_target_that_no_feature_explains_has_no_skill_and_credits_none(client, target):
    a, b, c = table(152)

    model = client.fit(rows_of(a=a, b=b, c=c, y=target(np.random.default_rng(1))))

    assert "no_skill" in codes(model)
    assert model["diagnostics"]["verdict"] == "doubtful"
    assert set(model["summary"]["relevance"].values()) == {0}
    assert model["summary"]["validation"]["skill"] < 0.03


def test_a_model_far_worse_than_the_baseline_is_not_ok_though_its_medians_are_good(client):
    a, _, noise = table(40)
    kinds = np.resize(list("pqrs"), 40)

    sound, lone = (
        client.fit(rows_of(a=a, kind=each, y=3 * a + noise), **LEAST_SQUARES)
        for each in (kinds, ["t", *kinds[1:]])
    )

    scores, (finding,) = lone["summary"]["validation"], lone["diagnostics"]["findings"]
    assert scores["rmse"] < scores["baseline"]["rmse"] / 2
    assert (finding["code"], finding["verdict"]) == ("worse_than_baseline", "doubtful")
    assert finding["facts"]["ratio"] == pytest.approx(scores["crps"] / scores["baseline"]["crps"])
    assert sound["diagnostics"]["verdict"] == "ok"


def test_a_line_through_a_hump_is_sent_to_auto(client):
    line = client.fit(example_rows(200), "strength", **LINEAR)

    assert line["diagnostics"]["verdict"] == "doubtful"
    assert "have a shape" in reasons(line)
    assert "'temperature'" in reasons(line)
    assert "leave out `family`" in reasons(line)


def test_a_leak_and_a_sentinel_in_the_target_are_doubtful(client):
    a, b, noise = table(60)
    y = a + 0.3 * noise

    leak = client.fit(rows_of(a=a, b=b, doubled=2 * y, y=y), **LINEAR)
    sentinel = client.fit(rows_of(a=a, b=b, y=np.where(np.arange(60) == 7, -999, y)), **LINEAR)
    in_feature = client.fit(rows_of(a=a, b=np.where(np.arange(60) == 7, -999, b), y=y), **LINEAR)

    assert "'doubled'" in reasons(leak)
    assert "missing=-999" in reasons(sentinel)
    assert "ok" not in {model["diagnostics"]["verdict"] for model in (leak, sentinel)}
    assert "-999" not in reasons(in_feature)


def test_bars_that_fail_in_one_part_of_the_range_are_found(client):
    a, b, noise = table(400)
    rows = rows_of(a=a, b=b, y=3 * b + np.where(a > 0.7, 3, 0.7) * noise)

    even = client.fit(rows, **LINEAR, noise={"kind": "gaussian"})

    assert "Where 'a' is high" in reasons(even)
    assert "leave out `noise`" in reasons(even)


def test_heavy_tails_that_pull_the_mean_off_skewed_noise_are_found(client):
    a, _, noise = table(500)

    model = client.fit(rows_of(a=a, y=a - 3 + np.exp(noise)), **LINEAR, noise={"kind": "student_t"})

    assert "The mean is biased" in reasons(model)


def test_relevance_is_what_shuffling_a_feature_does_to_the_predictions(client):
    a, b, noise = table(150)
    kind = np.random.default_rng(1).choice(["p", "q"], 150)
    columns = {"a": a, "b": b, "kind": kind}
    model = client.fit(rows_of(**columns, y=np.abs(a) * 2 + 0.5 * b + (kind == "p") + 0.2 * noise))

    def means(**changed):
        return np.array([p["mean"] for p in client.predict(model, rows_of(**columns | changed))])

    changes = [np.mean((means(**{n: np.roll(v, 1)}) - means()) ** 2) for n, v in columns.items()]
    assert_allclose(
        list(model["summary"]["relevance"].values()), changes / np.sum(changes), atol=0.06
    )


def test_copied_rows_are_held_out_together_and_real_ties_are_no_copies(client):
    a, b, noise = table(40)
    rows = rows_of(a=a, b=b, y=a + noise)
    rng = np.random.default_rng(0)
    dose = rng.integers(0, 30, 200)

    once, twice = client.fit(rows), client.fit(rows + rows)
    ties = client.fit(rows_of(dose=dose, y=rng.poisson(0.05 * dose)), **LINEAR)

    assert twice["summary"]["validation"]["rmse"] > 0.95 * once["summary"]["validation"]["rmse"]
    assert twice["diagnostics"]["verdict"] != "ok"
    assert "duplicate_rows" in codes(twice) - codes(ties)


def test_one_row_cannot_measure_its_own_noise(client):
    assert "One row" in problem(client.submit([{"x": 1, "y": 10}]))["detail"]


_a, _b, _ = table(60)
CODES = rows_of(a=0.4 * _a + np.tile([0, 3, 6], 20), b=_b, y=np.tile([1, 3, 2], 20))


def test_bars_claim_no_certainty_between_two_codes(client):
    model = client.fit(CODES)

    first, between, second = client.predict(model, rows_of(a=[0, 1.5, 3], b=[0, 0, 0]))

    assert "possible_classes" in codes(model)
    assert [(row["lower"], row["upper"]) for row in (first, second)] == [(1, 1), (3, 3)]
    assert between["lower"] < between["upper"]
    assert between["sd"] > 0.45


def test_a_blend_with_a_forest_answers_about_its_members_that_have_weights(client):
    rows = CODES
    model = client.fit(rows)
    weights = {
        each["family"]: each["weight"] for each in model["summary"]["chosen"]["candidates"][::-1]
    }

    posterior = client.read(model, "posterior")
    last = client.get(
        f"/v1/models/{model['id']}/posterior?member={len(posterior['member_weights']) - 1}"
    )

    assert posterior["member_weights"][-1] == pytest.approx(weights["forest"])
    assert "no weights" in problem(last)["detail"]
    assert client.read(model, "draws", count=3)["names"] == posterior["names"]
    assert ok(client.ask(model, "expectations", formula="w[0]"))["sd"] > 0
    assert (
        len(ok(client.ask(model, "suggestions", rows=rows[:20], goal="maximize"))["suggestions"])
        > 0
    )
    one, many = client.predict(model, rows[:1]), client.predict(model, rows[:2])
    assert one[0]["upper"] == pytest.approx(many[0]["upper"], rel=1e-6)


def test_an_average_reports_a_loss_between_its_members(client):
    a, b, noise = table(60)
    rows = rows_of(a=a, b=b, y=a + b + 0.5 * noise)
    members = [client.fit(rows, **LINEAR, features=[name]) for name in "ab"]

    average = ok(
        client.post(
            "/v1/averages", json={"model_ids": [m["id"] for m in members], "weights": "stacking"}
        )
    )

    low, high = sorted(member["summary"]["validation"]["crps"] for member in members)
    assert low < average["summary"]["validation"]["crps"] < high


def test_skill_with_bounds_counts_them(client):
    a, _, noise = table(100)
    y = a + 0.5 * noise

    model = client.fit(
        rows_of(a=a, y=np.minimum(y, 0), cut=y > 0),
        **LINEAR,
        censored={"column": "cut", "value": True, "side": "right"},
    )

    assert model["summary"]["validation"]["skill"] > 0.2


def test_the_baseline_of_equally_common_classes_is_right_by_chance(client):
    rows = rows_of(x=np.arange(30), y=np.repeat(list("abc"), 10))

    validation = client.fit(rows, family={"kind": "linear"})["summary"]["validation"]

    assert validation["baseline"]["accuracy"] == pytest.approx(1 / 3)
