"""Names for models, and searching the lists."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from app.services.example import example_rows
from tests.client import ok, problem
from tests.targets import LINEAR

ROWS = example_rows(24)
ROW = {"temperature": 1100, "hours": 8, "kiln": "B"}


def point(client, name, model):
    return ok(client.put(f"/v1/names/{name}", json={"model_id": model["id"]}))


def two(client):
    return [client.fit(ROWS, "strength", **LINEAR, features=f) for f in (None, ["hours"])]


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("", None),
        ("/posterior", None),
        ("/draws?count=3", None),
        ("/plots/relevance", None),
        ("/export", None),
        ("/predictions", {"rows": [ROW]}),
        ("/evaluations", {"rows": ROWS}),
        ("/effects", {}),
        ("/explanations", {"rows": [ROW]}),
        ("/inversions", {"feature": "hours", "readings": [30], "row": ROW}),
        ("/suggestions", {"rows": [ROW]}),
        ("/expectations", {"formula": "w[1]"}),
    ],
)
def test_a_name_gets_the_answer_of_its_id_which_says_the_id(client, route, body):
    model, _ = two(client)
    point(client, "festigkeit-β", model)

    named, plain = (
        client.request("GET" if body is None else "POST", f"/v1/models/{each}{route}", json=body)
        for each in ("festigkeit-β", model["id"])
    )

    assert (named.status_code, named.content) == (200, plain.content)
    assert named.headers["Errorbar-Model-Id"] == model["id"]
    if route and named.headers["content-type"] == "application/json":
        assert named.json()["model_id"] == model["id"]


def test_names_stand_in_the_fields_of_requests(client):
    first, second = two(client)
    point(client, "field", first)

    def post(route, **body):
        return client.post(f"/v1/{route}", json=body)

    ranked = ok(post("comparisons", model_ids=["field", second["id"]]))["models"]
    averages = [ok(post("averages", model_ids=[m, second["id"]])) for m in ("field", first["id"])]
    best = ok(post("optima", objective={"model_id": "field", "goal": "maximize"}))

    assert {m["model_id"]: m["name"] for m in ranked} == {first["id"]: "field", second["id"]: None}
    assert averages[0] == averages[1]
    assert best["model_ids"] == {"field": first["id"]}
    assert "one model" in problem(post("comparisons", model_ids=["field", first["id"]]))["detail"]


def test_a_switch_reaches_another_replica_and_can_be_undone(make_client):
    here, there = make_client(), make_client()
    old, new = two(here)

    for model in old, old, new, new, old:
        named = point(here, "live", model)
        for _ in range(2):  # The second takes the quick way.
            reply = ok(there.post("/v1/models/live/predictions", json={"rows": [ROW]}))
            assert reply["model_id"] == model["id"]
            assert reply["predictions"] == here.predict(model, [ROW])

    assert [each["model_id"] for each in named["history"]] == [old["id"], new["id"], old["id"]]
    assert ok(there.get("/v1/names"))["items"] == [named] == [ok(there.get("/v1/names/live"))]
    assert [ok(there.get(f"/v1/models/{m['id']}"))["names"] for m in (old, new)] == [["live"], []]
    assert "live" in problem(there.delete(f"/v1/models/{old['id']}"), 409)["detail"]
    assert there.delete(f"/v1/models/{new['id']}").status_code == 204
    problem(here.put("/v1/names/live", json={"model_id": new["id"]}), 404)
    assert there.delete("/v1/names/live").status_code == 204
    problem(here.get("/v1/models/live"), 404)
    assert here.delete(f"/v1/models/{old['id']}").status_code == 204


def test_answers_during_switches_are_those_of_the_model_they_name(client):
    models = two(client)
    known = {model["id"]: client.predict(model, [ROW]) for model in models}
    point(client, "busy", models[0])

    with ThreadPoolExecutor(1) as pool:
        switching = pool.submit(lambda: [point(client, "busy", m) for m in models * 10])
        replies = [ok(client.ask({"id": "busy"}, "predictions", rows=[ROW])) for _ in range(40)]
        switching.result()

    assert all(reply["predictions"] == known[reply["model_id"]] for reply in replies)


@pytest.mark.parametrize("name", ["m_1", "ds_1", "a b", "-x", "x" * 101, "a%00", "a%0A"])
def test_a_name_that_is_unsafe_or_like_an_id_is_refused(client, name):
    problem(client.put(f"/v1/names/{name}", json={"model_id": two(client)[0]["id"]}))
    problem(client.get(f"/v1/names/{name}"), 404)


def test_lists_are_searched_by_name_file_and_target(make_client):
    client = make_client()
    tables = [
        ok(client.post("/v1/datasets", params={"name": name}, json={"rows": ROWS[:count]}), 201)
        for name, count in [("Öfen 100%.csv", 20), ("other", 21)]
    ]
    a, b, c = (
        ok(client.post("/v1/models", json={"dataset_id": table["id"], "target": y, **LINEAR}))
        for table, y in [(tables[0], "strength"), (tables[0], "hours"), (tables[1], "strength")]
    )
    point(client, "Live", c)

    def found(kind="models", **query):
        return [each["id"] for each in ok(client.get(f"/v1/{kind}", params=query))["items"]]

    assert a["dataset_name"] == "Öfen 100%.csv"
    assert found(q="öFEN") == found(dataset_id=tables[0]["id"]) == [b["id"], a["id"]]
    assert found(q="öfen streng") == [a["id"]]
    assert found(q="live") == found(q="strength", dataset_id=tables[1]["id"]) == [c["id"]]
    assert found("datasets", q="%") == [tables[0]["id"]]
    assert found(q="\0x") == found(dataset_id="\0") == []
    cursor = ok(client.get("/v1/models?q=strength&limit=1"))["next"]
    assert found(q="strength", cursor=cursor) == [a["id"]]
