"""Awkward tables, through the HTTP API."""

import numpy as np
import pytest

from tests.app.tables.files import as_csv, as_xlsx
from tests.client import codes, ok, problem, rows_of

LINEAR = {"family": {"kind": "linear"}, "noise": {"kind": "gaussian"}}
RNG = np.random.default_rng(0)
X, Z, NOISE = RNG.normal(size=(3, 60))
Y = 3 * X + Z + 0.2 * NOISE


def figures(predictions):
    return np.array([[p["mean"], p["sd"], p["lower"], p["upper"]] for p in predictions])


def test_one_table_has_one_id_however_it_is_sent(client):
    rows = [["load", "kiln"], [1234.5, "a"], [-2, "b"], [0.25, "a"]]
    uploads = [
        {"content": as_csv(rows), "headers": {"content-type": "text/csv"}},
        {"content": "Trials\n\nload;kiln\n1.234,5;a\n-2;b\n0,25;a\n".encode("utf-16")},
        {"content": as_xlsx(data=rows), "headers": {"content-type": "application/octet-stream"}},
        {"files": {"file": ("trials.tsv", as_csv(rows, delimiter="\t"))}},
        {"json": {"rows": [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]}},
    ]

    replies = [client.post("/v1/datasets", **upload) for upload in uploads]

    assert [reply.status_code for reply in replies] == [201, 200, 200, 200, 200]
    assert len({reply.json()["id"] for reply in replies}) == 1
    assert "title_skipped" in codes(replies[1].json())


def test_the_options_that_warnings_name_mend_the_table(client):
    text = (
        "d,region,x\n03/02/2024,NA,-999\n04/05/2024,Europe,1.5\n04/06/2024,Asia,2\n05/06/2024,NA,3"
    )

    guessed = ok(client.post("/v1/datasets", content=text), 201)
    options = "missing=&missing=-999&date_format=DD/MM/YYYY"
    mended = ok(client.post(f"/v1/datasets?{options}", content=text), 201)

    assert codes(guessed) == {"ambiguous_date", "ambiguous_missing", "possible_sentinel"}
    assert mended["preview"][0] == {"d": "2024-02-03", "region": "NA", "x": None}
    assert mended["warnings"] == []


def test_a_constant_target_is_predicted_with_a_small_bar(client):
    model = client.fit(rows_of(x=range(5), y=[7] * 5))

    (prediction,) = client.predict(model, [{"x": 2}])

    assert prediction["mean"] == pytest.approx(7)
    assert 0 < prediction["sd"] < 0.1
    assert "constant_target" in codes(model)


def test_a_constant_column_is_left_out(client):
    x = np.linspace(0, 1, 1000)
    assert np.std([14.62] * 1000) > 0

    model = client.fit(rows_of(x=x, same=[14.62] * 1000, y=np.sin(50 * x)), **LINEAR)

    assert model["summary"]["features"] == ["x"]
    assert "constant_column" in codes(model)


def test_answers_follow_units_and_ignore_offsets_and_column_order(client):
    plain = client.fit(rows_of(x=X, z=Z, y=Y), **LINEAR)
    moved = client.fit(rows_of(y=1e6 * Y, z=Z / 1e6, x=X + 1e6), **LINEAR)

    expected = figures(client.predict(plain, rows_of(x=X[:3], z=Z[:3])))
    actual = figures(client.predict(moved, rows_of(x=X[:3] + 1e6, z=Z[:3] / 1e6, other=[1, 2, 3])))

    assert actual == pytest.approx(1e6 * expected, rel=1e-5)


def test_categories_keep_their_levels_and_a_new_one_is_flagged(client):
    kinds = np.array(list("abc") * 20)
    model = client.fit(rows_of(k=kinds, y=5.0 * (kinds == "c") + 0.2 * NOISE), **LINEAR)

    batch = client.predict(model, rows_of(k=list("abc")))
    alone = client.predict(model, [{"K": " C"}])
    new = ok(client.ask(model, "predictions", rows=[{"k": "z"}]))

    assert figures(alone) == pytest.approx(figures(batch[2:]))
    assert (alone[0]["extrapolating"], new["predictions"][0]["extrapolating"]) == (False, True)
    assert new["predictions"][0]["sd"] == pytest.approx(np.std([0, 0, 5]), rel=0.1)
    assert "unseen_category" in codes(new)


def test_a_missing_feature_widens_the_bar_by_its_effect(client):
    model = client.fit(rows_of(x=X, z=Z, y=Y), **LINEAR)

    full, no_z, no_x = client.predict(model, rows_of(x=[0, 0, None], z=[0, None, 0]))

    assert full["sd"] == pytest.approx(0.2, rel=0.25)
    assert no_z["sd"] == pytest.approx(Z.std(), rel=0.15)
    assert no_x["sd"] == pytest.approx(3 * X.std(), rel=0.15)


def test_one_class_is_refused_and_a_class_of_one_row_is_fitted(client):
    refusal = problem(client.submit(rows_of(x=range(6), grade=["a"] * 6), "grade"))
    model = client.fit(rows_of(x=range(6), grade=[*"aaaaab"]), "grade")

    assert "'grade'" in refusal["detail"]
    assert client.predict(model, [{"x": 0}])[0]["label"] == "a"


def test_a_prediction_file_comes_back_with_its_answers(client):
    model = client.fit(rows_of(x=X, z=Z, y=Y), **LINEAR)
    route = f"/v1/models/{model['id']}/predictions"

    reply = client.post(route, content="who;Z;X\n=A1;0;-1,5\n", headers={"accept": "text/csv"})
    refusal = problem(client.post(route, content="x,z\n1,2\n1,two\n"))

    row = dict(zip(*(line.split(",") for line in reply.text.split()), strict=True))
    assert (row["who"], row["X"]) == ("'=A1", "-1.5")
    assert float(row["mean"]) == pytest.approx(-4.5, abs=0.2)
    assert refusal["errors"][0]["pointer"] == "/rows/1/z"
