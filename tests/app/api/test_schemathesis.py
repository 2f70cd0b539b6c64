"""Requests generated from the whole document: no 500, and no answer outside its schema."""

import socket
import threading

import httpx
import pytest
import schemathesis
import uvicorn
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from app.main import create_app
from app.services.example import example_rows
from app.settings import Settings
from tests.client import ok
from tests.threads import ThreadExecutor

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
ROWS = example_rows(20)
SCHEMA = schemathesis.openapi.from_dict(create_app(Settings()).openapi())
OPERATIONS = {found.ok().label: found.ok() for found in SCHEMA.get_all_operations()}
MODES = (GenerationMode.POSITIVE, GenerationMode.NEGATIVE)


def aim(case, pair):
    """Point a request at things that exist: random ids and names would all end at a 404."""
    model = pair[0]
    known = {"model_id": model["id"], "job_id": model["job_id"], "dataset_id": model["dataset_id"]}
    if case.method != "DELETE":
        case.path_parameters = {k: known.get(k, v) for k, v in case.path_parameters.items()}
    if case.path == "/v1/models" and case.method == "POST":
        case.query = {"wait": 0.2}
    body = case.body
    if not isinstance(body, dict):
        return
    if "model_ids" in body:
        body["model_ids"] = [member["id"] for member in pair]
    if "formula" in body:
        body["formula"] = "w[1] > 0"
    if case.path == "/v1/models":
        body |= {"target": model["spec"]["target"], "features": None, "categorical": []}
    if case.path.endswith(("models", "predictions", "evaluations", "suggestions")):
        body |= {"rows": ROWS, "dataset_id": None}


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    limits = {"max_work": 1e9, "max_stored_draws": 10**5, "max_job_seconds": 5}
    chosen = Settings(data_dir=tmp_path_factory.mktemp("service"), **limits)
    server = uvicorn.Server(
        uvicorn.Config(create_app(chosen, ThreadExecutor(chosen)), log_config=None)
    )
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


@pytest.fixture(scope="module")
def models(url):
    """Two models of a number, and two of a class."""
    request = {"rows": ROWS, "family": {"kind": "linear"}}
    with httpx.Client(base_url=url, timeout=120, trust_env=False) as http:
        return [
            [ok(http.post("/v1/models", json={**request, "target": y, "seed": s})) for s in (0, 1)]
            for y in ("strength", "kiln")
        ]


@pytest.mark.parametrize("label", OPERATIONS)
def test_no_request_crashes_or_leaves_the_schema(url, models, label):
    cases = st.one_of([OPERATIONS[label].as_strategy(generation_mode=mode) for mode in MODES])

    @given(cases, st.sampled_from([*models, None]))
    @settings(
        max_examples=15,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    def check(case, pair):
        if pair is not None:
            aim(case, pair)
        case.validate_response(case.call(base_url=url, timeout=120), checks=CHECKS)

    check()
