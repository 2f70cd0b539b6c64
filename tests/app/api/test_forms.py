"""How a table's values are written, told to clients and used to read what they type."""

import pytest

from app.schemas.forms import Form
from tests.app.tables.files import as_xlsx, one_column
from tests.client import codes, ok, problem

LINEAR = {"target": "yield", "family": {"kind": "linear"}}
TYPED = {"wet": "55%", "start": "18:30:36", "dose": "7,5", "count": "1.250", "day": "03.04.2024"}
PLAIN = {"wet": 0.55, "start": 18.51, "dose": 7.5, "count": 1250, "day": "2024-04-03"}


def continental(shift=0):
    rows = [
        f"{40 + k * 7 % 23}%;{8 + k * 5 % 13}:{k:02};{k % 9},{k % 4 + 1};1.{k * 37 % 90:02}0,0;"
        f"{k % 28 + 1:02}.{k % 5 + 1:02}.2024;{k % 7};{30 + shift + k * 11 % 17},5%"
        for k in range(40)
    ]
    return "\n".join(["wet;start;dose;count;day;turns;yield", *rows])


def fit(client, dataset):
    return ok(client.post("/v1/models?wait=60", json=LINEAR | {"dataset_id": dataset["id"]}))


def forms(columns):
    return {column["name"]: Form(**column["form"]).stored() for column in columns}


@pytest.mark.parametrize(
    ("texts", "form"),
    [
        (["1.50", "2.125", "3"], {"decimals": 3}),
        (["1.5e-3", "2e-2", "3"], {"decimals": 4}),
        (["1.234,5", "2,25"], {"decimal": ",", "thousands": ".", "decimals": 2}),
        (["12", "1 234", "7"], {"thousands": " ", "decimals": 0}),
        (["12.5%", "30%"], {"percent": True, "suffix": "%", "decimals": 1}),
        (["$1,200.00", "$3.10"], {"prefix": "$", "thousands": ",", "decimals": 2}),
        (["12 kg", "13 kg"], {"suffix": " kg", "decimals": 0}),
        (["18:30", "06:00"], {"time": "of_day"}),
        (["30:00:05", "1:00:00"], {"time": "duration", "seconds": True}),
        (["31.01.2024", "01.02.2024"], {"date_pattern": "DD.MM.YYYY"}),
        (["1/31/24 18:30", "2/1/24 07:00"], {"date_pattern": "MM/DD/YY HH:mm"}),
        (["31-Jan-2024", "1-Feb-2024"], {"date_pattern": "DD-MMM-YYYY"}),
        (["2024-01-31T10:00:05", "2024-02-01"], {"date_pattern": "YYYY-MM-DD HH:mm:ss"}),
    ],
)
def test_a_column_has_the_form_of_its_cells(texts, form):
    assert one_column(texts).columns[1].form.stored() == form


def test_typed_cells_are_read_as_the_table_has_them_here_and_after_an_export(client, make_client):
    dataset = ok(client.post("/v1/datasets", content=continental()), 201)
    model, elsewhere = fit(client, dataset), make_client()
    exported = client.get(f"/v1/models/{model['id']}/export").content
    imported = ok(elsewhere.post("/v1/imports", content=exported), 201)
    expected = client.predict(model, [PLAIN | {"turns": 2.5}])

    for service, summary in ((client, model["summary"]), (elsewhere, imported["summary"])):
        shown = forms(
            [*summary["feature_details"], {"name": "yield", "form": summary["target_form"]}]
        )
        assert shown == forms(dataset["columns"])
        assert shown["turns"] == {"decimal": ",", "decimals": 0}
        reply = ok(service.ask(model, "predictions", rows=[TYPED | {"turns": "2,500"}]))
        assert reply["predictions"] == expected
        assert not codes(reply)
    assert client.predict(model, [TYPED | {"start": "18,51", "turns": "2.5"}]) == expected


def test_a_later_upload_replaces_only_a_plain_form(client):
    def upload(cells):
        rows = "".join(f"{cell};{k % 3}.5\n" for k, cell in enumerate(cells))
        return client.post("/v1/datasets", content="day;yield\n" + rows).json()

    def pattern():
        return ok(client.get(f"/v1/models/{model['id']}"))["summary"]["feature_details"][0]["form"]

    days = range(10, 20)
    model = fit(client, upload(f"2023-05-{day}" for day in days))
    expected = client.predict(model, [{"day": "2023-05-12"}])
    upload(f"{day}/05/2023" for day in days)
    last = upload(f"05/{day}/2023" for day in days)

    assert last["columns"][0]["form"]["date_pattern"] == "MM/DD/YYYY"
    assert pattern()["date_pattern"] == "DD/MM/YYYY"
    assert client.predict(model, [{"day": "12/05/2023"}]) == expected


def test_added_rows_keep_the_forms(client):
    old = client.post("/v1/datasets", content=continental()).json()
    row = PLAIN | {"turns": 1, "yield": 0.3}

    new = ok(client.post(f"/v1/datasets/{old['id']}/rows", json={"rows": [row]}), 201)

    assert forms(new["columns"]) == forms(old["columns"])


def test_a_workbook_lists_its_sheets(client):
    book = as_xlsx(first=[["a", "b"], [1, 2.5], [3, 41]], second=[["c", "d"], [5, 6], [7, 81]])

    dataset = ok(client.post("/v1/datasets?sheet=2", content=book), 201)

    assert (dataset["sheets"], dataset["sheet"]) == (["first", "second"], "second")
    assert ok(client.get(f"/v1/datasets/{dataset['id']}")) == dataset


def test_a_table_is_known_by_its_name_until_it_is_renamed(client):
    first = ok(client.post("/v1/datasets", content=continental(1)), 201)
    path, model = f"/v1/datasets/{first['id']}", fit(client, first)

    for name in ("March", "April"):
        assert (
            ok(client.post(f"/v1/datasets?name={name}", content=continental(1)))["name"] == "March"
        )
    assert ok(client.patch(path, json={"name": "May"})) == first | {"name": "May"}
    assert ok(client.get(f"/v1/models/{model['id']}"))["dataset_name"] == "May"
    problem(client.patch(path, json={"name": "a\nb"}))
    problem(client.patch("/v1/datasets/ds_0", json={"name": "a"}), 404)


def test_a_table_goes_with_all_of_its_models_or_stays(client):
    dataset = ok(client.post("/v1/datasets", content=continental(2)), 201)
    path, listing = f"/v1/datasets/{dataset['id']}", f"/v1/models?dataset_id={dataset['id']}"
    fit(client, dataset)
    named = ok(
        client.post("/v1/models?wait=60", json=LINEAR | {"dataset_id": dataset["id"], "seed": 1})
    )
    client.put("/v1/names/kept-form", json={"model_id": named["id"]})

    problem(client.delete(path), 409)
    assert "kept-form" in problem(client.delete(f"{path}?with_models=true"), 409)["detail"]
    assert len(ok(client.get(listing))["items"]) == 2
    client.delete("/v1/names/kept-form")

    assert client.delete(f"{path}?with_models=true").status_code == 204
    assert ok(client.get(listing))["items"] == []
    problem(client.get(path), 404)


def test_cells_are_read_without_a_guess(client):
    model = fit(client, client.post("/v1/datasets", content=continental()).json())

    read = ok(client.ask(model, "cells", rows=[TYPED, {"yield": "31,5%"}]))["rows"]

    assert read == [PLAIN | {"yield": None}, dict.fromkeys(PLAIN) | {"yield": 0.315}]
    for cell, code in (("1.250", "ambiguous_decimal"), ("seven", "unreadable_cell")):
        refusal = problem(client.ask(model, "cells", rows=[{"dose": "7"}, {"dose": cell}]))
        assert (refusal["code"], refusal["errors"][0]["pointer"]) == (code, "/rows/1/dose")


def test_a_categorys_own_level_is_read_as_listed_whatever_the_decimal_mark(client):
    rows = [f"{('1,125', '2,5', '1.000,5')[k % 3]};{k % 3},{k}" for k in range(30)]
    dataset = client.post("/v1/datasets", content="\n".join(["size;yield", *rows])).json()
    request = LINEAR | {"dataset_id": dataset["id"], "categorical": ["size"]}
    model = ok(client.post("/v1/models?wait=60", json=request))
    listed = [{"size": level} for level in model["summary"]["feature_details"][0]["levels"]]

    read = ok(client.ask(model, "cells", rows=listed))["rows"]

    assert read == [{"size": 1.125}, {"size": 2.5}, {"size": 1000.5}]
    assert client.predict(model, listed) == client.predict(model, read)
