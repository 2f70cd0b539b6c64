"""Rows that come later: added to a table, read back, and used to compare models."""

import csv
import io

import numpy as np
import pytest
from scipy.stats import norm

from tests.client import codes, ok, problem, rows_of
from tests.targets import LINEAR


def send(client, path, table):
    body = {"content": table.encode()} if isinstance(table, str) else {"json": {"rows": table}}
    response = client.post(path, **body)
    assert response.is_success, response.text
    return response.json()


def upload(client, table):
    return send(client, "/v1/datasets", table)


def add(client, dataset, table):
    return send(client, f"/v1/datasets/{dataset['id']}/rows", table)


@pytest.mark.parametrize(
    ("header", "old", "new"),
    [
        ("x,kiln\n", "1,B\n2,C\n3,B\n", "4,A\n5,b\n,\n"),
        ("x,kiln\n", "1,b\n2,C\n", "4,B\n5,B\n"),
        ("x;y\n", "1,5;2\n2,25;3\n", "1,250;4\n"),
        ("x,day\n", "1,25/03/2024\n2,26/03/2024\n", "3,01/04/2024\n"),
        ("x,y\n", "1,2\n2,3\n3,7\n", "4,<5\n5,>=9\n"),
        ("x,y\n", "1,<2\n2,3\n3,7\n4,8\n", "4,5\n"),
        ("x,y\n", "1,\n2,\n", "3,A\n4,B\n"),
        ("x,y\n", "1,\n2,\n", "3,2024-01-01\n"),
        ("x,y\n", "1,12%\n2,15%\n", "3,7%\n"),
        ("x,y\n", "1,1\n2,2\n3,4\n", "4,n.d.\n"),
        ("x,y\n", "1,1\n2,2\n", "3,3+\n4,3+\n5,3+\n6,1\n"),
        ("x,y\n", "1,a\n2,b\n3,c\n4,d\n", "5,e\n6,f\n7,g\n8,h\n"),
        ("x,y\n", "1,TRUE\n2,FALSE\n", "3,TRUE\n4,NA\n"),
        ("x,y\n", "1,2024-01-01T10:00+01:00\n", "2,2024-07-01T10:00+02:00\n"),
    ],
)
def test_added_rows_make_the_dataset_of_the_whole_file(client, header, old, new):
    added = add(client, upload(client, header + old), header + new)

    whole = upload(client, header + old + new)
    rows = ok(client.get(f"/v1/datasets/{whole['id']}/rows"))["rows"]

    assert added["id"] == whole["id"]
    assert upload(client, rows)["id"] == whole["id"]


def test_columns_are_matched_by_name_and_a_strange_one_is_refused(client):
    first = send(client, "/v1/datasets?name=log", [{"x": 1.25, "y": "p"}])

    assert add(client, first, [{"Y": "q", "x": 2}])["preview"][1] == {"x": 2, "y": "q"}
    assert add(client, first, [])["id"] == first["id"]
    lacking = add(client, first, [{"x": 3}])
    assert (lacking["name"], codes(lacking)) == ("log", {"missing_columns"})
    refused = client.post(f"/v1/datasets/{first['id']}/rows", json=[{"x": 1, "z": 2}])
    assert "'z'" in problem(refused)["detail"]


def test_the_limits_hold_for_the_joined_table(make_client):
    client = make_client(max_rows=3)
    first = upload(client, "x,y\n1,2\n3,4\n")

    problem(client.post(f"/v1/datasets/{first['id']}/rows", content=b"x,y\n5,6\n7,8\n"), 413)


def test_rows_come_back_with_their_bounds_and_with_text_as_text(client):
    rows = [{"=y": "<5", "note": "=1+1"}, {"=y": -2.5, "note": None}, {"=y": 7, "note": "a,b"}]
    path = f"/v1/datasets/{upload(client, rows)['id']}/rows"

    text = client.get(path, headers={"Accept": "text/csv"}).text

    assert ok(client.get(path)) == {"rows": rows}
    assert ok(client.get(f"{path}?offset=1&limit=1")) == {"rows": rows[1:2]}
    assert ok(client.get(f"{path}?offset=9")) == {"rows": []}
    expected = [["'=y", "note"], ["<5", "'=1+1"], ["-2.5", ""], ["7", "a,b"]]
    assert list(csv.reader(io.StringIO(text))) == expected


def line(count, seed, **more):
    x, z, error = np.random.default_rng(seed).normal(size=(3, count))
    return rows_of(x=x, z=z, y=x + z + error / 2, **more)


def compare(client, models, rows):
    request = {"model_ids": [m["id"] for m in models], "dataset_id": upload(client, rows)["id"]}
    return client.post("/v1/comparisons", json=request)


def test_models_of_other_rows_are_compared_with_paired_errors(client):
    models = [client.fit(line(30, 0), **LINEAR, features=["x"]), client.fit(line(50, 1), **LINEAR)]
    new = line(40, 2)
    poor, good = (np.array([p["log_density"] for p in client.predict(m, new)]) for m in models)

    found = ok(compare(client, models, [*new, {"x": 0, "z": 0}]))

    best, worst = found["models"]
    assert (best["model_id"], found["row_count"]) == (models[1]["id"], 40)
    assert codes(found) == {"rows_not_scored"}
    assert best["elpd_loo"] == pytest.approx(good.sum())
    assert worst["elpd_difference"] == pytest.approx((poor - good).sum())
    assert worst["difference_se"] == pytest.approx((poor - good).std(ddof=1) * 40**0.5)
    assert best["rmse"] == ok(client.ask(models[1], "evaluations", rows=new))["rmse"]
    (note,) = ok(compare(client, models, line(50, 1)))["warnings"]
    assert (note["code"], models[1]["id"] in note["message"]) == ("training_rows", True)
    other = client.fit(line(30, 0), "z", **LINEAR)
    assert "one target" in problem(compare(client, [models[0], other], new))["detail"]
    problem(compare(client, models, [{"x": 1, "z": 2}]))


def test_errors_are_clustered_by_a_models_group(client):
    groups = np.repeat(list("abcde"), 6)
    models = [
        client.fit(line(30, 0, g=groups), **LINEAR, group="g", features=["x"]),
        client.fit(line(50, 1), **LINEAR),
    ]
    new = line(30, 3, g=groups)
    poor, good = (np.array([p["log_density"] for p in client.predict(m, new)]) for m in models)

    _, worst = ok(compare(client, models, new))["models"]

    by_group = (poor - good).reshape(5, 6).sum(axis=1)
    assert worst["difference_se"] == pytest.approx(by_group.std(ddof=1) * 5**0.5)


def test_a_density_is_compared_with_a_count_as_a_probability(client, rng):
    old, new = (rows_of(x=rng.normal(size=30), y=rng.poisson(3, 30) + 1) for _ in range(2))
    fixed = {"noise": {"kind": "gaussian", "sd": 0.4}, "prior": {"kind": "flat"}}
    real = client.fit(old, **LINEAR, **fixed)
    count = client.fit(old, **LINEAR, outcome={"kind": "count"})

    found = ok(compare(client, [real, count], new))

    mean, sd = np.array([[p["mean"], p["sd"]] for p in client.predict(real, new)]).T
    gap = np.abs([row["y"] for row in new] - mean)
    mass = np.log(norm.sf((gap - 0.5) / sd) - norm.sf((gap + 0.5) / sd))
    assert "scored_on_intervals" in codes(found)
    assert found["models"][1]["elpd_loo"] == pytest.approx(mass.sum(), rel=1e-4)


def batch(count, seed, shift=0.0, spread=1.0, share=0.5):
    rng = np.random.default_rng(seed)
    a, b, error = rng.normal(size=(3, count))
    kiln = np.where(rng.random(count) < share, "A", "B")
    return rows_of(a=a + shift, b=b * spread, kiln=kiln, y=a + error)


@pytest.mark.parametrize(
    ("count", "change", "told"),
    [
        (500, {}, None),
        (99, {"shift": 3}, None),
        (500, {"shift": -0.6}, "'a' is lower on average."),
        (500, {"spread": 2.5}, "'b' is outside its training range"),
        (6000, {"share": 0.85}, "'kiln' is"),
    ],
)
def test_a_large_batch_names_the_features_that_moved(client, count, change, told):
    model = client.fit(batch(200, 0), **LINEAR)

    reply = ok(client.ask(model, "predictions", rows=batch(count, 1, **change)))

    assert codes(reply) == ({"drift"} if told else set())
    for note in reply["warnings"]:
        assert told in note["message"]
        assert sum(f"'{name}'" in note["message"] for name in ("a", "b", "kiln")) == 1


def test_many_new_groups_can_show_a_bias_that_one_cannot(client, rng):
    def table(names, bias=0.0):
        groups = np.repeat(names, 150 // len(names))
        effects = rng.normal(size=len(names)).repeat(150 // len(names))
        x, error = rng.normal(size=(2, 150))
        return rows_of(x=x, g=groups, y=x + bias + effects + error)

    model = client.fit(table([f"old{k}" for k in range(30)]), **LINEAR, group="g")
    many = [f"new{k}" for k in range(30)]

    found = [table(many), table(["new"], 1.4), table(many, 1.4)]

    warned = ["drift" in codes(ok(client.ask(model, "evaluations", rows=rows))) for rows in found]
    assert warned == [False, False, True]
