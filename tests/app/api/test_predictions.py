import csv
import io
import json

import numpy as np
import pytest

from tests.client import codes, ok, problem, rows_of

rng = np.random.default_rng(0)
A, B = rng.normal(size=(2, 60))
ROWS = rows_of(a=A, b=B, y=3 * A - B + rng.normal(0, 0.2, 60))
LABELLED = rows_of(a=A, y=np.where(A + 0.5 * B > 0, "=up", "down"))
CSV = {"Accept": "text/csv"}


@pytest.fixture(scope="module")
def line(client):
    return client.fit(ROWS, family={"kind": "linear"})


@pytest.fixture(scope="module")
def classifier(client):
    return client.fit(LABELLED, family={"kind": "linear"})


def url(model, route="predictions"):
    return f"/v1/models/{model['id']}/{route}"


def test_rows_a_dataset_a_file_and_a_form_give_one_answer(client, line):
    file = b"extra;B;A\nfirst;1,5;-2\nsecond;0,25;0,5\n"
    dataset = client.post("/v1/datasets", content=file).json()
    options = {"level": 0.5, "quantiles": [0.1, 0.75]}

    expected = client.predict(line, rows_of(a=[-2, 0.5], b=[1.5, 0.25]), **options)

    assert expected[0]["upper"] == pytest.approx(expected[0]["quantiles"][1])
    for request in (
        {"json": {"dataset_id": dataset["id"], **options}},
        {"content": file, "params": options},
        {"files": {"file": ("new.csv", file)}, "data": options},
    ):
        assert ok(client.post(url(line), **request))["predictions"] == expected


def test_a_rows_answer_does_not_depend_on_the_others(client, line):
    rows = [{"a": 0.3, "b": None}, {"a": 0.3, "b": 0.0, "y": 1.0}, {"a": None, "b": 9.0}]

    together = client.predict(line, rows * 2500)

    assert len(together) == 7500
    for index, row in enumerate(rows):
        (alone,) = client.predict(line, [row])
        for name, figure in alone.items():
            assert together[index][name] == pytest.approx(figure)
            assert together[index - 3][name] == pytest.approx(figure)
    missing, complete, far = together[:3]
    assert missing["sd"] > 3 * complete["sd"]
    assert missing["sd"] ** 2 == pytest.approx(missing["noise_sd"] ** 2 + missing["weight_sd"] ** 2)
    assert missing["log_density"] is None
    assert complete["log_density"] > 0
    assert far["extrapolating"]


def test_a_model_that_answers_without_a_thread_is_still_checked_for_deletion(make_client):
    first, second = make_client(), make_client()
    model, context = first.fit(ROWS, family={"kind": "linear"}), second.app.state.context
    expected = second.predict(model, ROWS[:1])
    context.quick_models.add(context.models.get(context.store.model_version(model["id"])))

    assert second.predict(model, ROWS[:1]) == expected
    assert second.predict(model, [{"a": 0, "b": None}])[0]["sd"] > 3 * expected[0]["sd"]
    first.delete(f"/v1/models/{model['id']}")
    problem(second.ask(model, "predictions", rows=ROWS[:1]), 404)


def test_no_rows_give_no_predictions(client, line):
    assert client.predict(line, []) == []


def test_csv_gives_the_rows_with_the_answers_added(client, line):
    rows = [{"note": "=1+1", "a": -1.5, "b": 0}] * 3000

    response = client.post(url(line), json={"rows": rows, "quantiles": [0.5]}, headers=CSV)
    (expected,) = client.predict(line, rows[:1], quantiles=[0.5])

    lines = list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))
    assert response.headers["content-type"].startswith("text/csv")
    assert len(lines) == 3000
    assert not lines[-1]["note"].startswith("=")
    assert lines[-1]["a"] == "-1.5"
    assert float(lines[-1]["mean"]) == pytest.approx(expected["mean"])
    assert float(lines[-1]["quantile_0.5"]) == pytest.approx(expected["quantiles"][0])


def test_csv_carries_its_warnings_in_a_header(client, classifier):
    body = {"rows": [{"a": 2, "y": "sideways ☃"}]}

    response = client.post(url(classifier), json=body, headers=CSV)

    (line,) = csv.DictReader(io.StringIO(response.content.decode("utf-8-sig")))
    warnings = json.loads(response.headers["errorbar-warnings"])
    assert warnings == ok(client.post(url(classifier), json=body))["warnings"] != []
    assert line["label"].endswith("=up")
    assert not line["label"].startswith("=")
    assert float(line["probability_down"]) < 0.1


@pytest.mark.parametrize(
    ("accept", "served"),
    [
        ("*/*", "application/json"),
        ("text/csv;q=0.2, application/json", "application/json"),
        ("text/csv;q=0", "application/json"),
        ('text/csv;q=high, ;;"', "application/json"),
        ("text/csv, application/json", "text/csv; charset=utf-8"),
        ("*/*, Text/CSV; charset=utf-8; q=0.5", "text/csv; charset=utf-8"),
    ],
)
def test_json_is_served_unless_csv_is_preferred(client, line, accept, served):
    response = client.post(url(line), json={"rows": ROWS[:1]}, headers={"Accept": accept})

    assert response.headers["content-type"] == served


def test_class_scores_follow_from_the_predictions(client, classifier):
    found = client.predict(classifier, LABELLED)
    truths = [row["y"] for row in LABELLED]
    right = np.array([p["probabilities"][y] for p, y in zip(found, truths, strict=True)])

    scores = ok(client.ask(classifier, "evaluations", rows=[*LABELLED, {"a": 1, "y": None}]))

    assert [p["log_density"] for p in found] == pytest.approx(np.log(right))
    assert scores["row_count"] == 60
    assert "rows_not_scored" in codes(scores)
    assert scores["log_likelihood"] == pytest.approx(np.log(right).mean())
    assert scores["accuracy"] == np.mean(np.array([p["label"] for p in found]) == truths)
    assert scores["brier"] == pytest.approx(np.mean(2 * (1 - right) ** 2))


def test_scoring_needs_the_target(client, line):
    assert "'y'" in problem(client.ask(line, "evaluations", rows=[{"a": 1, "b": 2}]))["detail"]


@pytest.mark.parametrize("number", ["NaN", "1e999", "-Infinity"])
def test_a_number_that_is_not_finite_is_refused_by_its_place(client, line, number):
    body = f'{{"rows": [{{"a": 1, "b": 2}}, {{"a": {number}, "b": 2}}]}}'

    refusal = problem(client.post(url(line), content=body))

    assert [error["pointer"] for error in refusal["errors"]] == ["/rows/1/a"]


def test_a_missing_column_and_an_unreadable_cell_are_named(client, line):
    absent = problem(client.ask(line, "predictions", rows=[{"a": 1}]))
    unreadable = problem(client.ask(line, "predictions", rows=[ROWS[0], {"a": "one", "b": 2}]))

    assert "'b'" in absent["detail"]
    assert unreadable["errors"][0]["pointer"] == "/rows/1/a"


def test_figures_that_overflow_are_null_with_a_warning(client):
    model = client.fit(ROWS, family={"kind": "polynomial", "degree": 5}, standardize=False)

    body = ok(client.ask(model, "predictions", rows=rows_of(a=[1e90, 0], b=[0, 0])))

    assert [found["sd"] is None for found in body["predictions"]] == [True, False]
    assert "overflow" in codes(body)
    scored = client.ask(model, "evaluations", rows=rows_of(a=[0, 1e90], b=[0, 0], y=[0, 0]))
    assert problem(scored)["errors"][0]["pointer"] == "/rows/1"


@pytest.mark.parametrize("level", [0.5, 1, "nan"])
def test_a_level_is_a_probability_and_given_once(client, line, level):
    response = client.post(url(line), params={"level": level}, json={"rows": [], "level": 0.8})

    assert problem(response)["errors"][0]["pointer"] == "/level"


def test_a_networks_weights_give_its_predictions(client):
    rows = rows_of(a=100 + 20 * A, y=50 + 10 * np.tanh(A) + B)
    spec = {"family": {"kind": "network", "hidden": [2]}, "noise": {"kind": "gaussian"}}
    model = client.fit(rows, **spec, inference={"restarts": 3})
    shares = client.read(model, "posterior")["member_weights"]

    def output(member):
        posterior = client.read(model, "posterior", member=member)
        w = dict(zip(posterior["names"], posterior["mode"], strict=True))
        units = [np.tanh(w[f"b1[{j}]"] + 110 * w[f"w1[0,{j}]"]) for j in (0, 1)]
        return w["b2[0]"] + units[0] * w["w2[0,0]"] + units[1] * w["w2[1,0]"]

    (found,) = client.predict(model, [{"a": 110}])

    assert found["mean"] == pytest.approx(sum(s * output(k) for k, s in enumerate(shares)))
    refusal = problem(client.get(url(model, "posterior"), params={"member": len(shares)}))
    assert refusal["errors"][0]["pointer"] == "/member"
