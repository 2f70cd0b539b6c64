"""Rows that belong together, and rows that follow one another."""

import numpy as np
import pytest

from tests.client import codes, ok, problem, rows_of

LINEAR = {"family": {"kind": "linear"}, "noise": {"kind": "gaussian"}}


def subjects(count, seed=0, each=8):
    rng = np.random.default_rng(seed)
    own, days = np.repeat(np.arange(count), each), np.tile(np.arange(each), count)
    intercepts, slopes = rng.normal(size=(2, count))[:, own]
    y = 250 + 25 * intercepts + (10 + 5 * slopes) * days + 8 * rng.normal(size=len(own))
    return rows_of(days=days, subject=[f"s{seed}-{k}" for k in own], y=y)


@pytest.mark.parametrize("fields", [LINEAR, {}], ids=["linear", "auto"])
def test_a_new_group_gets_the_spread_between_groups_and_a_known_one_its_own_effect(client, fields):
    rows = subjects(25, each=6)

    model = client.fit(rows, group="Subject", **fields)

    summary, new = (
        model["summary"],
        ok(client.ask(model, "evaluations", rows=subjects(200, 1, 6))),
    )
    known, unseen, empty = client.predict(
        model, [rows[3], rows[3] | {"subject": "new"}, rows[3] | {"subject": None}]
    )
    assert 0.83 < new["coverage"]["0.9"] < 0.96
    assert (summary["validation"]["scheme"], summary["features"]) == ("groups", ["days"])
    assert summary["validation"]["rmse"] == pytest.approx(new["rmse"], rel=0.25)
    assert known["sd"] < 12 < 22 < unseen["sd"] == pytest.approx(empty["sd"])
    assert abs(known["mean"] - rows[3]["y"]) < 25
    assert model["diagnostics"]["verdict"] == "ok"
    assert "possible_groups" not in codes(model)


def test_a_group_that_is_new_or_not_given_is_said_unless_null_asks_for_one(client):
    rows = subjects(25, each=6)
    model = client.fit(rows, group="Subject", **LINEAR)
    asked = [rows[3], rows[3] | {"subject": None}, rows[3] | {"subject": "s0 3"}, {"days": 3}]

    said = ["new_group" in codes(ok(client.ask(model, "predictions", rows=[r]))) for r in asked]

    assert said == [False, False, True, True]


def test_an_effect_within_groups_has_skill_though_their_spread_drowns_it(client, rng):
    batch, x = np.repeat(np.arange(15), 8), rng.normal(size=120)
    columns = {"batch": batch, "y": rng.normal(0, 10, 15)[batch] + x + rng.normal(0, 0.5, 120)}

    real, shuffled = (
        client.fit(rows_of(x=each, **columns), group="batch", **LINEAR)
        for each in (x, rng.permutation(x))
    )

    assert "no_skill" in codes(shuffled) - codes(real)
    assert real["summary"]["relevance"] == {"x": 1}
    assert "compared_by_row" in codes(
        ok(client.post("/v1/comparisons", json={"model_ids": [real["id"], shuffled["id"]]}))
    )


@pytest.mark.parametrize("method", ["map", "hmc"])
def test_one_model_for_a_series_is_the_one_that_forecasts(client, rng, method):
    t = np.arange(30)
    short = (
        {"chains": 1, "warmup": 50, "draws": 50, "leapfrog_steps": 10} if method == "hmc" else {}
    )
    rows = rows_of(t=t, y=10 + t + rng.normal(0, 0.5, 30))

    model = client.fit(rows, time="t", inference={"method": method, **short})

    assert model["summary"]["chosen"]["family"] == "time_series"
    assert client.predict(model, [{"t": 60}])[0]["mean"] == pytest.approx(70, abs=6)


def test_a_slope_that_varies_by_group_has_the_error_of_the_groups_own_slopes(client):
    rows = subjects(25)
    slopes = np.polyfit(np.arange(8), np.reshape([row["y"] for row in rows], (25, 8)).T, 1)[0]

    model = client.fit(rows, group="subject", prior={"kind": "flat"}, **LINEAR)

    posterior = client.read(model, "posterior")
    assert posterior["names"][:3] == ["intercept", "days", "intercept[subject=s0-0]"]
    assert posterior["mean"][1] == pytest.approx(slopes.mean())
    assert posterior["sd"][1] == pytest.approx(slopes.std(ddof=1) / 5, rel=0.08)
    assert model["summary"]["group_sd"] == pytest.approx({"intercept": 25, "days": 5}, rel=0.3)
    assert set(model["summary"]["group_levels"]) == {row["subject"] for row in rows}


@pytest.mark.parametrize(
    "fields",
    [
        {"outcome": {"kind": "count"}},
        {"outcome": {"kind": "ordinal"}},
        {"task": "classification"},
        {"inference": {"method": "hmc", "chains": 2, "warmup": 100, "draws": 100}},
    ],
    ids=["count", "ordinal", "classes", "hmc"],
)
def test_groups_go_with_other_outcomes_missing_features_and_plots(client, fields):
    rows = [row | {"y": int(np.digitize(row["y"], [265, 300]))} for row in subjects(8)]

    model = client.fit(rows, group="subject", family={"kind": "linear"}, **fields)

    assert model["summary"]["group_sd"]["intercept"] > 0
    assert client.predict(model, [rows[0] | {"days": None}])[0]["log_density"] > -4
    for kind in ("fit", "posterior", "residuals"):
        assert client.get(f"/v1/models/{model['id']}/plots/{kind}").status_code == 200


def test_a_column_that_looks_like_a_group_is_named(client):
    rng = np.random.default_rng(0)
    x, kiln = rng.normal(size=90), rng.choice(list("ABC"), 90)
    plain = rows_of(
        x=x, kiln=kiln, age=rng.integers(20, 40, 90), y=x + (kiln == "A") + rng.normal(size=90)
    )

    assert "possible_groups" in codes(client.fit(subjects(10), **LINEAR))
    assert not {"possible_groups", "possible_time_order"} & codes(client.fit(plain, **LINEAR))


def monthly(months, seed=0):
    rng, t = np.random.default_rng(seed), np.arange(months)
    level = np.cumsum(rng.normal(0, 1, months))
    y = (
        100
        + 0.8 * t
        + 12 * (t % 12 == 11)
        + 8 * np.sin(t * np.pi / 6)
        + level
        + rng.normal(size=months)
    )
    return rows_of(month=(np.datetime64("2010-01") + t).astype("datetime64[D]").astype(str), y=y)


def test_forecasts_carry_trend_and_season_on_and_widen(client):
    rows = monthly(108)
    y = np.array([row["y"] for row in rows])

    model = client.fit(rows[:84], time="month")

    answers = client.predict(model, rows[84:])
    mean, sd = (np.array([answer[name] for answer in answers]) for name in ("mean", "sd"))
    naive = np.tile(y[72:84], 2)
    assert model["summary"]["validation"]["scheme"] == "time"
    assert np.abs(mean - y[84:]).mean() < 0.5 * np.abs(naive - y[84:]).mean()
    assert np.mean(np.abs(mean - y[84:]) < 1.645 * sd) > 0.8
    assert sd[-1] > 1.5 * sd[0]
    assert "possible_time_order" not in codes(model)


def test_a_named_family_widens_as_its_forward_errors_show(client):
    covered = {None: [], "t": []}
    for seed in range(12):
        rows = rows_of(t=np.arange(100), y=np.cumsum(np.random.default_rng(seed).normal(size=100)))
        for time, found in covered.items():
            model = client.fit(rows[:80], time=time, **LINEAR)
            found.append(ok(client.ask(model, "evaluations", rows=rows[80:]))["coverage"]["0.9"])
            assert ("possible_time_order" in codes(model)) == (time is None)

    assert np.mean(covered[None]) < 0.7 < 0.8 < np.mean(covered["t"])


@pytest.mark.parametrize(
    ("fields", "pointer"),
    [
        ({"group": "absent"}, "/group"),
        ({"group": "y"}, "/group"),
        ({"group": "pair"}, "/group"),
        ({"time": "subject"}, "/time"),
        ({"time": "days", "group": "days"}, "/time"),
        (
            {"group": "subject", "inference": {"method": "grid"}, "family": {"kind": "linear"}},
            "/group",
        ),
    ],
)
def test_a_column_that_cannot_play_its_part_is_refused(client, fields, pointer):
    rows = [row | {"pair": k % 2} for k, row in enumerate(subjects(5))]

    assert problem(client.submit(rows, **fields))["errors"][0]["pointer"] == pointer
