"""Health, readiness, metrics, request ids, and what a crash shows."""

import logging
import re

import pytest
from prometheus_client.parser import text_string_to_metric_families

from app import logs
from app.errors import UnavailableError
from app.settings import Settings
from tests.client import ok, problem, rows_of

ROWS = rows_of(x=range(6), y=[1.5, 2, 4, 3, 6, 5])


def samples(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {(s.name, *sorted(s.labels.values())): s.value for f in families for s in f.samples}


def test_metrics_count_requests_jobs_and_cache_hits(make_client):
    client = make_client()
    for _ in range(3):
        model = client.fit(ROWS, family={"kind": "linear"})
        client.predict(model, ROWS[:1])
    client.get("/no/such/route")

    found = samples(client)

    requests, lookups = "errorbar_http_requests_total", "errorbar_cache_lookups_total"
    assert found[requests, "/v1/models/{model_id}/predictions", "200", "POST"] == 3
    assert found[requests, "404", "GET", "other"] == 1
    assert (found[lookups, "fits", "miss"], found[lookups, "fits", "hit"]) == (1, 2)
    assert (found[lookups, "miss", "models"], found[lookups, "hit", "models"]) == (1, 2)
    assert found["errorbar_job_duration_seconds_count", "succeeded"] == 1
    assert found["errorbar_queue_jobs", "queued"] == 0
    assert found["errorbar_cache_bytes",] > 0


def test_without_the_database_a_replica_is_alive_but_not_ready(make_client, monkeypatch):
    client = make_client()
    ok(client.get("/ready"))

    def away():
        raise UnavailableError("The database is not answering.")

    monkeypatch.setattr(client.app.state.context.store.database, "read", away)

    problem(client.get("/ready"), 503)
    problem(client.get("/v1/models"), 503)
    assert ok(client.get("/health")) == {"status": "ok"}
    assert samples(client)["errorbar_workers",] == 1


def test_without_a_worker_a_replica_is_not_ready(client, monkeypatch):
    monkeypatch.setattr(client.app.state.dispatcher, "worker_count", lambda: 0)

    assert "worker" in problem(client.get("/ready"), 503)["detail"]


@pytest.mark.parametrize(("sent", "kept"), [("trace-7.a", True), ("two words", False)])
def test_a_callers_request_id_is_kept_if_it_is_plain(client, sent, kept):
    given = client.get("/health", headers={"X-Request-ID": sent}).headers["x-request-id"]

    assert (given == sent) is kept
    assert re.fullmatch(r"[\w.-]+", given)


def test_a_crash_is_a_problem_whose_id_is_in_the_log(client, monkeypatch, caplog):
    def crash(*_):
        raise RuntimeError("/secret/place")

    monkeypatch.setattr(client.app.state.context.store, "list_models", crash)
    monkeypatch.setattr(caplog.handler, "formatter", logs.Formatter(Settings(log_format="json")))
    caplog.set_level(logging.INFO, "errorbar")

    response = client.get("/v1/models")

    request_id = response.headers["x-request-id"]
    assert request_id in problem(response, 500)["detail"]
    failure, request = (line for line in caplog.text.splitlines() if request_id in line)
    assert "RuntimeError" in failure
    assert '"status": 500' in request
    assert "secret" not in response.text + caplog.text


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("GET", "/v2/models", 404),
        ("PUT", "/v1/models", 405),
        ("GET", "/v1/models/m_unknown", 404),
        ("GET", "/v1/jobs/%00", 404),
        ("GET", "/v1/models?limit=0", 422),
        ("GET", "/v1/models?cursor=x", 422),
        ("GET", "/v1/models/m_1?wait=301", 422),
        ("GET", "/v1/models/m_1?wait=nan", 422),
    ],
)
def test_errors_of_routing_are_problems_too(client, method, path, status):
    assert problem(client.request(method, path), status)["type"].startswith("urn:errorbar:")
