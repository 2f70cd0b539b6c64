"""Requests generated from the whole document: no 500, no answer outside its schema, and a success
on every route."""

import re

import httpx
import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from app.main import create_app
from app.services.example import example_rows
from app.settings import Settings
from tests.client import ok
from tests.listening import listening

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
ROWS = example_rows(20)
SCHEMA = schemathesis.openapi.from_dict(create_app(Settings()).openapi())
OPERATIONS = {found.ok().label: found.ok() for found in SCHEMA.get_all_operations()}
SENDING = ("POST", "PUT", "PATCH")
MODES = (GenerationMode.POSITIVE, GenerationMode.NEGATIVE)


def sound_bodies(pair):
    """By the last part of a route, the fields that must make sense for these models."""
    ids, target = [model["id"] for model in pair], pair[0]["spec"]["target"]
    rows, label = {"rows": ROWS, "dataset_id": None}, "A" if target == "kiln" else None
    return {
        "datasets": {"rows": ROWS},
        "rows": {"rows": ROWS},
        "{dataset_id}": {"name": "tiles"},
        "{name}": {"model_id": ids[0]},
        "models": rows | {"target": target, "features": None, "categorical": []},
        "plans": rows | {"target": None, "features": None, "family": {"kind": "linear"}},
        "predictions": rows,
        "evaluations": rows,
        "cells": {"rows": ROWS},
        "suggestions": rows | {"bounds": None},
        "effects": {"feature": "hours", "label": label},
        "explanations": rows | {"rows": ROWS[:1], "label": label},
        "inversions": {
            "feature": "hours",
            "readings": [30],
            "row": {"temperature": 1100, "kiln": "A"},
        },
        "optima": {"objective": {"model_id": ids[0], "goal": "maximize", "label": label}},
        "expectations": {"formula": "w[1] > 0"},
        "expansions": {"energy": "x^2"},
        "comparisons": {"model_ids": ids},
        "averages": {"model_ids": ids},
    }


def aim(case, pair, http, *, plain=False):
    """Point a request at things that exist: random ids and names would all end at a 404.

    A `plain` one also loses the rest of what was generated, so that it has to succeed.
    """
    model = pair[0]
    if case.method == "DELETE":
        request = {"rows": ROWS[:9], "target": "strength", "family": {"kind": "linear"}}
        model = ok(http.post("/v1/models", json=request))
        if "dataset_id" in case.path_parameters:
            http.delete(f"/v1/models/{model['id']}")
    known = {"model_id": model["id"], "job_id": model["job_id"], "dataset_id": model["dataset_id"]}
    if "name" in case.path_parameters:
        known["name"] = "live"
        ok(http.put("/v1/names/live", json={"model_id": pair[0]["id"]}))
    known |= {"kind": "relevance"} if plain else {}
    case.path_parameters = {k: known.get(k, v) for k, v in case.path_parameters.items()}
    sound = sound_bodies(pair).get(case.path.rpartition("/")[2]) if case.method in SENDING else None
    if plain:
        case.query = {}
        if sound:
            case.body, case.media_type = sound, "application/json"
    elif sound and isinstance(case.body, dict):
        case.body |= sound
    if case.path == "/v1/imports" and plain:
        case.body = http.get(f"/v1/models/{model['id']}/export").content
        case.media_type = "application/octet-stream"
    if case.path == "/v1/models" and case.method == "POST":
        case.query = {"wait": 0.2}
        if plain:
            case.body |= {"family": {"kind": "linear"}}


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    limits = {"max_work": 1e9, "max_stored_draws": 10**5, "max_job_seconds": 5}
    with listening(tmp_path_factory.mktemp("service"), **limits) as url:
        yield url


@pytest.fixture(scope="module")
def http(url):
    with httpx.Client(base_url=url, timeout=120, trust_env=False) as http:
        yield http


@pytest.fixture(scope="module")
def models(http):
    """Two models of a number, and two of a class."""
    request = {"rows": ROWS, "family": {"kind": "linear"}}
    return [
        [ok(http.post("/v1/models", json={**request, "target": y, "seed": s})) for s in (0, 1)]
        for y in ("strength", "kiln")
    ]


@pytest.mark.parametrize("label", OPERATIONS)
def test_no_request_crashes_or_leaves_the_schema_and_one_succeeds(url, http, models, label):
    cases = st.one_of([OPERATIONS[label].as_strategy(generation_mode=mode) for mode in MODES])

    def call(case):
        response = case.call(base_url=url, timeout=120)
        case.validate_response(response, checks=CHECKS)
        return response.status_code

    @given(cases, st.sampled_from([*models, None]))
    @settings(
        max_examples=10,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    def check(case, pair):
        if pair is not None:
            aim(case, pair, http)
        call(case)

    check()
    case = OPERATIONS[label].Case(path_parameters=dict.fromkeys(re.findall("{(.*?)}", label)))
    aim(case, models[0], http, plain=True)
    assert call(case) < 300
