import io
import json

import openpyxl
import pytest

from tests.client import codes, ok, problem, rows_of

CSV = b"age,kiln\n28,A\n7.5,B\n,A\n"
ROWS = [{"age": 28, "kiln": "A"}, {"age": 7.5, "kiln": "B"}, {"age": None, "kiln": "A"}]
CURL = {"Content-Type": "application/x-www-form-urlencoded"}


def workbook():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for line in (ROWS[0].keys(), *(row.values() for row in ROWS)):
        book.active.append(list(line))
    book.save(file)
    return file.getvalue()


def test_a_table_is_stored_once_and_described(make_client):
    client = make_client()

    response = client.post("/v1/datasets?name=mixes", content=CSV)
    created = ok(response, 201)

    assert created["name"] == "mixes"
    assert created["row_count"] == 3
    assert created["preview"] == ROWS
    assert [{k: v for k, v in c.items() if k != "form"} for c in created["columns"]] == [
        {"name": "age", "kind": "number", "missing": 1, "censored": 0},
        {"name": "kiln", "kind": "category", "missing": 0, "censored": 0},
    ]
    assert ok(client.get(response.headers["location"])) == created
    assert ok(client.post("/v1/datasets?name=other", content=CSV), 200) == created


WAYS = {
    "csv": {"content": CSV, "headers": {"Content-Type": "text/csv; charset=utf-8"}},
    "no type": {"content": CSV},
    "curl": {"content": CSV, "headers": CURL},
    "xlsx": {"content": workbook(), "headers": {"Content-Type": "application/octet-stream"}},
    "form": {"files": {"file": ("mixes.csv", CSV, "application/vnd.ms-excel")}},
    "xlsx in a form": {"files": {"table": ("mixes.xlsx", workbook())}},
    "json in a form": {"files": {"file": ("mixes.json", json.dumps(ROWS))}},
    "json by curl": {"content": json.dumps({"rows": ROWS}), "headers": CURL},
    "json in utf-16": {"content": json.dumps({"rows": ROWS}).encode("utf-16"), "headers": CURL},
    "json with a mark": {"content": json.dumps({"rows": ROWS}).encode("utf-8-sig")},
    "a bare list": {"json": ROWS},
}


@pytest.mark.parametrize("request_", WAYS.values(), ids=WAYS)
def test_every_way_of_sending_gives_the_same_id(client, request_):
    known = client.post("/v1/datasets", json={"rows": ROWS}).json()

    assert ok(client.post("/v1/datasets", **request_))["id"] == known["id"]


def test_a_form_gives_a_name_and_options(client):
    files = {"file": ("C:\\data\\levels.csv", b"a|b\n1|gone\n2|5\n")}

    response = client.post(
        "/v1/datasets", files=files, data={"delimiter": "|", "missing": "gone", "sheet": ""}
    )

    assert ok(response, 201)["name"] == "levels"
    assert response.json()["preview"] == [{"a": 1, "b": None}, {"a": 2, "b": 5}]


def test_query_options_reach_the_reader(client):
    content = b"A title\nday;size\n01/02/2024;1,5\n02/02/2024;-1\n03/02/2024;x\n"
    options = {"skip": 1, "decimal": ",", "missing": ["-1", "x"], "date_format": "%d/%m/%Y"}

    preview = ok(client.post("/v1/datasets", content=content, params=options), 201)["preview"]

    assert preview == rows_of(day=[f"2024-02-0{day}" for day in "123"], size=[1.5, None, None])


def test_known_values_still_get_the_warnings_of_their_own_file(client):
    lines = "".join(f"{index},{index * 1.5}\n" for index in range(60))

    clean = ok(client.post("/v1/datasets", content=f"a,b\n{lines}60,\n"), 201)
    faulty = ok(client.post("/v1/datasets", content=f"a,b\n{lines}60,9o\n"), 200)

    assert faulty["id"] == clean["id"]
    assert codes(faulty) > codes(clean)


@pytest.mark.parametrize(
    ("request_", "status", "advice"),
    [
        ({}, 422, "empty"),
        ({"content": CSV.replace(b"\n", b""), "headers": CURL}, 422, "--data-binary"),
        ({"files": [("a", ("a.csv", CSV)), ("b", ("b.csv", CSV))]}, 422, "one file"),
        ({"files": {"name": (None, "text only")}}, 422, "one file"),
        ({"content": CSV, "headers": {"Content-Type": "multipart/form-data"}}, 422, "one file"),
        ({"content": CSV, "headers": {"Content-Type": "application/json"}}, 422, "not valid JSON"),
        ({"content": CSV, "headers": {"Content-Encoding": "gzip"}}, 415, "compression"),
        ({"content": CSV, "params": {"delimeter": ";"}}, 422, "delimiter"),
        ({"json": {"rows": ROWS}, "params": {"skip": 1}}, 422, "`skip`"),
        ({"json": {"rows": [[1, 2]]}}, 422, "object"),
        ({"content": "[[1, 2],\n[3, 4]]"}, 422, "object"),
        ({"content": '// exported\n{"rows":\n[{"x": 1}]}'}, 422, "not valid JSON"),
        ({"content": '```json\n[\n{"x": 1}\n]\n```'}, 422, "not valid JSON"),
    ],
)
def test_a_wrong_upload_is_told_what_to_send(client, request_, status, advice):
    assert advice in problem(client.post("/v1/datasets", **request_), status)["detail"]


def test_pages_cover_every_dataset_once(make_client):
    client = make_client()
    ids = [ok(client.post("/v1/datasets", json=[{"x": x}]), 201)["id"] for x in range(5)]

    first = ok(client.get("/v1/datasets?limit=3"))
    second = ok(client.get("/v1/datasets", params={"limit": 3, "cursor": first["next"]}))

    assert [item["id"] for item in first["items"] + second["items"]] == ids[::-1]
    assert second["next"] is None


def test_a_dataset_in_use_cannot_be_deleted(client):
    model = client.fit(rows_of(used=range(5), y=[1, 3, 2, 5, 4]), family={"kind": "linear"})
    path = f"/v1/datasets/{model['dataset_id']}"

    assert model["id"] in problem(client.delete(path), 409)["detail"]
    assert client.delete(f"/v1/models/{model['id']}").status_code == 204
    assert client.delete(path).status_code == 204
    problem(client.get(path), 404)
