"""A plan says what the fit then does."""

import numpy as np
import pytest

from tests.assortment import LINEAR, REQUESTS
from tests.client import ok, problem, rows_of

_rng = np.random.default_rng(3)
_dose = _rng.uniform(1, 9, 36).round(2)
TRIAL = rows_of(
    sample_id=np.arange(36),
    dose=_dose,
    line=np.resize([10, 20, 30], 36),
    site=np.repeat(list("abcdef"), 6),
    day=(np.datetime64("2024-01-01") + np.arange(36)).astype(str),
    se=np.full(36, 0.2) + _rng.uniform(0, 0.1, 36),
    failed=np.resize([1, 1, 0], 36),
    unit=["mg"] * 36,
    grade=np.resize([1, 2, 3, 2], 36),
    y=8 * _dose / (2 + _dose) + _rng.normal(0, 0.2, 36),
    remark=[None] * 36,
)
_LINE = {"family": {"kind": "linear"}}
_CURVE = {"kind": "curve", "formula": "y = top*dose/(half + dose)"}
_KINDS = ("blend", "prior", "featureless", "mixed", "three classes", "hypotheses")
CASES = {name: REQUESTS[name] for name in _KINDS} | {
    "defaults": (TRIAL, LINEAR),
    "a code": (TRIAL, LINEAR | {"categorical": ["LINE"], "leave_out": ["Site", "day"]}),
    "listed": (TRIAL, LINEAR | {"features": ["sample_id", "dose", "se"], "leave_out": ["se"]}),
    "group": (TRIAL, LINEAR | {"group": "site", "features": ["dose"], "leave_out": ["site"]}),
    "time": (TRIAL, LINEAR | {"time": "day", "features": ["dose"]}),
    "known": (TRIAL, _LINE | {"noise": {"kind": "known", "column": "SE"}, "features": ["dose"]}),
    "censored": (TRIAL, LINEAR | {"censored": {"column": "failed", "value": 0}}),
    "positive": (TRIAL, LINEAR | {"outcome": {"kind": "positive"}, "features": ["dose"]}),
    "codes": (TRIAL, LINEAR | {"target": "grade", "features": ["dose"]}),
    "grades": (TRIAL, _LINE | {"target": "grade", "outcome": {"kind": "ordinal"}, "features": []}),
    "curve": (TRIAL, {"family": _CURVE | {"parameters": {"top": {"by": "line"}}}}),
}


def plan(client, rows=TRIAL, **fields):
    return client.post("/v1/plans", json={"rows": rows, **fields})


def having(planned, *roles):
    return [column["name"] for column in planned["columns"] if column["role"] in roles]


@pytest.mark.parametrize("name", CASES)
def test_the_fit_does_what_was_planned(client, name):
    rows, fields = CASES[name]
    planned = ok(plan(client, rows, **{"target": "y"} | fields))
    model = client.fit(rows, **fields)
    summary, spec = model["summary"], model["spec"]

    for field in ("target", "task", "classes", "rows_used"):
        assert planned[field] == summary[field]
    kinds = {each["name"]: each["kind"] for each in summary["feature_details"]}
    assert set(having(planned, "feature", "category", "time")) == set(kinds)
    assert set(having(planned, "category")) == {n for n, k in kinds.items() if k == "category"}
    for role, column in (
        ("target", spec["target"]),
        ("group", spec["group"]),
        ("time", spec["time"]),
        ("known_error", spec["noise"].get("column", "").lower()),
        ("censoring", (spec["censored"] or {}).get("column")),
    ):
        assert having(planned, role) == [column] * bool(column)
    assert all(bool(c["reason"]) == (c["role"] == "left_out") for c in planned["columns"])
    assert summary["outcome"] in (planned["outcome"] or {"candidates": [None]})["candidates"]
    assert (planned["parameters"] or []) == [p["name"] for p in summary["parameters"] or ()]
    assert all(warning in model["warnings"] for warning in planned["warnings"])


def test_a_transform_is_null_where_the_fit_has_to_choose_it(client):
    open_choice = ok(plan(client, outcome={"kind": "positive"}, **LINEAR))["outcome"]
    settled = ok(plan(client, outcome={"transform": "log"}, **LINEAR))["outcome"]

    assert (open_choice["kind"], open_choice["transform"]) == ("positive", None)
    assert [each["transform"] for each in open_choice["candidates"]] == ["none", "log"]
    assert (settled["kind"], settled["transform"]) == ("positive", "log")


def test_leaving_columns_out_forces_in_no_identifier(client):
    everything = having(ok(plan(client)), "feature", "category")
    one = ok(plan(client, leave_out=["dose"]))
    reasons = {column["name"]: column["reason"] for column in one["columns"]}

    assert having(one, "feature", "category") == [name for name in everything if name != "dose"]
    assert "identifier" in reasons["sample_id"]
    assert "no values" in reasons["remark"]
    assert not having(ok(plan(client, leave_out=everything)), "feature", "category")


def test_an_empty_leave_out_does_not_change_a_models_id(client):
    rows, fields = REQUESTS["line"]

    assert "leave_out" not in client.fit(rows, **fields, leave_out=[])["spec"]


@pytest.mark.parametrize(
    ("fields", "target"),
    [
        ({}, "y"),
        ({"leave_out": ["y", "grade"]}, "failed"),
        ({"features": ["y", "grade", "failed", "se"], "group": "site"}, "line"),
        ({"family": {"kind": "curve", "formula": "a + b*y"}}, "grade"),
        ({"family": {"kind": "curve", "formula": "dose = a + b*y"}}, "dose"),
    ],
)
def test_without_a_target_the_last_usable_column_is_picked(client, fields, target):
    assert ok(plan(client, **fields))["target"] == target


def test_the_columns_that_lay_out_a_study_are_the_last_to_be_picked(client):
    chick, day = np.divmod(np.arange(48), 4)
    study = rows_of(weight=_rng.normal(40 + day), day=day, chick=chick, diet=chick // 4)
    flowers = rows_of(width=_rng.normal(size=48), species=chick // 4)

    assert ok(plan(client, study))["target"] == "weight"
    assert ok(plan(client, study, features=["weight"]))["target"] == "diet"
    assert ok(plan(client, flowers))["target"] == "species"


def test_a_table_with_nothing_to_predict_says_so(client):
    refusal = problem(plan(client, rows_of(id=range(9), unit=["mg"] * 9)))

    assert refusal["code"] == "no_usable_target"


@pytest.mark.parametrize(
    "fields",
    [
        {"target": "dosage"},
        {"target": "day"},
        {"group": "y"},
        {"leave_out": ["nothing"]},
        {"outcome": {"kind": "count"}},
        {"inference": {"method": "exact"}},
        {"family": _CURVE, "leave_out": ["dose"]},
        {"family": {"kind": "network", "hidden": [4000, 4000]}},
        {"seed": -1},
    ],
)
def test_a_plan_is_refused_as_the_fit_is(client, fields):
    request = {"target": "y"} | fields

    assert problem(plan(client, **request)) == problem(client.submit(TRIAL, **request))


def test_a_plan_stores_nothing(make_client):
    client = make_client()

    ok(plan(client))

    assert [ok(client.get(f"/v1/{kind}"))["items"] for kind in ("datasets", "jobs")] == [[], []]
