"""Past a limit comes a refusal that names its setting, and nothing is stored."""

import pytest

from tests.client import ok, problem, rows_of

ROWS = rows_of(x=range(12), y=[1.5, 2, 4, 3, 6, 5, 8, 7, 9, 12, 10, 11])
LINEAR = {"kind": "linear"}


def test_a_body_is_refused_by_its_declared_or_streamed_size(make_client):
    client = make_client(max_body_bytes=1000)
    table = b"x,y\n" + b"1,2\n" * 249

    ok(client.post("/v1/datasets", content=table), 201)
    for content in (table + b"\n", iter([table, b"\n"])):
        refusal = problem(client.post("/v1/datasets", content=content), 413)
        assert "ERRORBAR_MAX_BODY_BYTES" in refusal["detail"]


def test_tables_are_refused_past_their_limits(make_client):
    client = make_client(max_rows=20, max_columns=4, max_cells=60, max_classes=3)

    for setting, rows in {
        "ROWS": rows_of(x=range(21)),
        "COLUMNS": [dict.fromkeys("abcde", 1)],
        "CELLS": [dict.fromkeys("abcd", 1)] * 16,
    }.items():
        refusal = problem(client.post("/v1/datasets", json={"rows": rows}), 413)
        assert f"ERRORBAR_MAX_{setting}" in refusal["detail"]
    response = client.submit(rows_of(x=range(16), y=list("abcd") * 4))
    assert response.status_code in (413, 422)
    assert "ERRORBAR_MAX_CLASSES" in response.json()["detail"]


def test_json_is_refused_past_its_limits(make_client):
    client = make_client(max_cells=1000, max_rows=1000)
    headers = {"Content-Type": "application/json"}

    deep = client.post("/v1/models", content="[" * 1_000_000, headers=headers)
    wide = client.post("/v1/models", content=f"[{'0,' * 200_000}0]", headers=headers)
    long = client.post("/v1/models", content=f"[{'[[]],' * 60_000}0]", headers=headers)

    assert "ERRORBAR_MAX_JSON_DEPTH" in problem(deep)["detail"]
    assert "ERRORBAR_MAX_CELLS" in problem(wide, 413)["detail"]
    assert "ERRORBAR_MAX_ROWS" in problem(long, 413)["detail"]


def test_json_may_be_nested_as_deep_as_the_limit_and_no_deeper(make_client):
    client = make_client(max_json_depth=3)

    ok(client.post("/v1/datasets", json={"rows": ROWS}), 201)
    for cell in ([], {"b": 1}):
        refusal = problem(client.post("/v1/datasets", json={"rows": [*ROWS, {"x": cell}]}))
        assert "ERRORBAR_MAX_JSON_DEPTH" in refusal["detail"]


def test_brackets_inside_text_are_not_nesting(client):
    text = '\\"' + "[" * 100 + "\\"

    dataset = ok(client.post("/v1/datasets", json={"rows": [{"a": text, "b": text}] * 40}), 201)

    assert dataset["preview"][0] == {"a": text, "b": text}


@pytest.mark.parametrize(
    ("setting", "fields"),
    [
        ("WEIGHTS", {"family": {"kind": "network", "hidden": [4096, 4096]}}),
        ("STORED_DRAWS", {"family": LINEAR, "inference": {"method": "hmc", "draws": 10**8}}),
        (
            "WORK",
            {
                "family": {"kind": "network", "hidden": [100, 100]},
                "inference": {
                    "method": "hmc",
                    "warmup": 10**9,
                    "draws": 1,
                    "leapfrog_steps": 20_000,
                },
            },
        ),
    ],
)
def test_a_fit_that_is_too_large_is_never_queued(make_client, setting, fields):
    client = make_client()

    refusal = problem(client.submit(ROWS, **fields))

    assert f"ERRORBAR_MAX_{setting}" in refusal["detail"]
    assert ok(client.get("/v1/jobs"))["items"] == ok(client.get("/v1/datasets"))["items"] == []


def test_an_answer_that_is_too_large_is_refused(make_client):
    client = make_client(max_stored_draws=1000)
    model = client.fit(ROWS, family=LINEAR)

    client.read(model, "draws", count=500)
    refusal = problem(client.get(f"/v1/models/{model['id']}/draws?count=501"))

    assert "ERRORBAR_MAX_STORED_DRAWS" in refusal["detail"]


def test_a_full_queue_refuses_new_fits_and_still_shares_its_own(make_client):
    client = make_client(max_queue=1)
    endless = {"family": LINEAR, "inference": {"method": "metropolis", "warmup": 10**9}, "wait": 0}
    first = ok(client.submit(ROWS, **endless), 202)

    response = client.submit(ROWS, **endless, seed=1)

    assert "ERRORBAR_MAX_QUEUE" in problem(response, 429)["detail"]
    assert response.headers["retry-after"]
    assert ok(client.submit(ROWS, **endless), 202)["job_id"] == first["job_id"]
