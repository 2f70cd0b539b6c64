import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.services.example import example_rows
from tests.client import ok, problem, rows_of

ROWS = rows_of(x=range(12), z=[0, 1] * 6, y=[1.5, 2, 4, 3, 6, 5, 8, 7, 9, 12, 10, 11])
LINEAR = {"family": {"kind": "linear"}}
FIXED = {**LINEAR, "prior": {"precision": 1}, "noise": {"precision": 1}}
ENDLESS = {**LINEAR, "inference": {"method": "metropolis", "warmup": 10**9}, "wait": 0}
HYPOTHESES = {
    "kind": "hypotheses",
    "classes": [0, 1],
    "hypotheses": [{"name": "h", "prior": 1, "probabilities": ["0.5"]}],
}


def test_a_dataset_and_a_target_are_a_whole_request(client):
    table = client.get("/v1/example.csv").content
    dataset = client.post("/v1/datasets", content=table).json()
    rows, held_out = example_rows(), example_rows(420)[120:]

    response = client.post(
        "/v1/models?wait=120", json={"dataset_id": dataset["id"], "target": "strength"}
    )
    model = ok(response)
    summary, scores = model["summary"], ok(client.ask(model, "evaluations", rows=held_out))

    assert ok(client.get(response.headers["location"])) == model
    assert (summary["task"], summary["rows_used"]) == ("regression", 120)
    assert summary["features"] == ["temperature", "hours", "kiln"]
    assert max(summary["relevance"], key=summary["relevance"].get) == "temperature"
    assert summary["chosen"]["family"] in ("network", "gaussian_process")
    assert summary["seconds"] > 0
    assert summary["noise_precision"] ** -0.5 == pytest.approx(1.5, rel=0.25)
    assert summary["loo"]["elpd"] / 120 == pytest.approx(scores["log_likelihood"], abs=0.25)
    assert 0.82 < scores["coverage"]["0.9"] < 0.97
    temperature, _, kiln = summary["feature_details"]
    assert temperature["upper"] == max(row["temperature"] for row in rows)
    assert (kiln["kind"], kiln["levels"]) == ("category", ["A", "B", "C"])


def test_the_same_request_however_spelled_is_one_job(client):
    model = client.fit(ROWS, **LINEAR)
    spellings = [
        model["spec"],
        {"dataset_id": model["dataset_id"], "target": " Y ", **LINEAR},
        {"rows": ROWS, "target": "y", **LINEAR, "seed": 0.0, "inference": {}, "noise": {}},
    ]

    assert model["spec"]["prior"] == {"kind": "gaussian", "precision": None, "groups": "input"}
    for request in spellings:
        assert ok(client.post("/v1/models?wait=0", json=request)) == model
    assert client.fit(ROWS, **LINEAR, seed=1)["id"] != model["id"]


def test_a_given_beta_makes_the_noise_gaussian(client):
    model = client.fit(ROWS, **LINEAR, noise={"kind": "auto", "precision": 4})

    assert model["spec"]["noise"] == {"kind": "gaussian", "precision": 4, "sd": None}


def test_a_cached_fit_does_not_read_the_table(client, monkeypatch):
    model = client.fit(ROWS, **LINEAR)
    monkeypatch.setattr(client.app.state.context.store, "dataset_arrays", None)

    assert ok(client.post("/v1/models", json=model["spec"])) == model


def test_simultaneous_requests_share_one_job(make_client):
    client = make_client()

    with ThreadPoolExecutor(6) as pool:
        models = list(pool.map(lambda _: client.fit(ROWS, **LINEAR), range(6)))

    (job,) = ok(client.get("/v1/jobs"))["items"]
    assert {model["job_id"] for model in models} == {job["id"]}
    assert (job["status"], job["attempts"], job["progress"]["fraction"]) == ("succeeded", 1, 1)


def test_a_job_shows_progress_and_can_be_cancelled_and_started_anew(make_client):
    client = make_client()
    model = ok(client.submit(ROWS, **ENDLESS), 202)
    path, deadline = f"/v1/jobs/{model['job_id']}", time.monotonic() + 120

    while not (job := ok(client.get(f"{path}?wait=0.1")))["progress"]["fraction"]:
        assert time.monotonic() < deadline
    assert (job["status"], job["finished_at"], model["summary"]) == ("running", None, None)
    assert "wait" in problem(client.ask(model, "predictions", rows=ROWS), 409)["detail"]

    assert ok(client.post(f"{path}/cancel"))["status"] == "cancelled"
    assert ok(client.get(f"/v1/models/{model['id']}?wait=60"))["status"] == "cancelled"
    assert "cancelled" in problem(client.get(f"/v1/models/{model['id']}/draws"), 409)["detail"]
    again = ok(client.submit(ROWS, **ENDLESS), 202)
    assert again["id"] == model["id"]
    assert again["job_id"] != model["job_id"]


def test_cancelling_an_ended_job_changes_nothing(client):
    model = client.fit(ROWS, **LINEAR)

    assert ok(client.post(f"/v1/jobs/{model['job_id']}/cancel"))["status"] == "succeeded"


def test_another_replica_serves_a_model_until_it_is_deleted(make_client):
    first, second = make_client(), make_client()
    model = first.fit(ROWS, **LINEAR)
    assert second.predict(model, ROWS) == first.predict(model, ROWS)
    cache, deadline = second.app.state.context.models, time.monotonic() + 60
    assert cache.size

    assert first.delete(f"/v1/models/{model['id']}").status_code == 204

    problem(second.ask(model, "predictions", rows=ROWS[:1]), 404)
    problem(second.get(f"/v1/jobs/{model['job_id']}"), 404)
    while cache.size:
        assert time.monotonic() < deadline
        time.sleep(0.05)


def method(name, **options):
    return {"inference": {"method": name, **options}}


@pytest.mark.parametrize(
    ("fields", "pointer", "advice"),
    [
        ({"famly": {}}, "/famly", "spelling"),
        ({"family": {"kind": "forest"}}, "/family/kind", "'network'"),
        ({"family": {"kind": "polynomial"}}, "/family/degree", "required"),
        ({"family": {"kind": "network", "hidden": [4, 0]}}, "/family/hidden/1", "1"),
        ({"family": {**HYPOTHESES, "hypotheses": [{}]}}, "/family/hypotheses/0/name", "required"),
        ({"family": "linear"}, "/family", "object"),
        ({"seed": "3"}, "/seed", "integer"),
        ({"prior": {"precision": 0}}, "/prior/precision", "greater"),
        (method("laplace", chains=2), "/inference/chains", "no setting"),
        (method("metropolis", thin=20_001), "/inference/thin", "20000"),
        ({"dataset_id": "ds_1"}, "", "not both"),
        ({"target": "yy"}, "/target", "'y'"),
        ({"prior": {"kind": "flat"}}, "/prior/kind", "linear or polynomial"),
        (method("exact"), "/inference/method", '"laplace"'),
        ({"family": HYPOTHESES, **method("hmc")}, "/inference/method", '"exact"'),
        (method("grid"), "/family", "named family"),
        ({**LINEAR, **method("importance")}, "/prior", "fixed precision"),
        ({**FIXED, "noise": {}, **method("grid")}, "/noise", "`noise.sd`"),
        ({**FIXED, **method("grid", lower=1, upper=[2, 1, 2])}, "/inference/upper", "above"),
        (
            {**FIXED, **method("importance", proposal="uniform")},
            "/inference/proposal",
            "lower and upper",
        ),
        (
            {**FIXED, "prior": {"kind": "flat"}, **method("importance", proposal="prior")},
            "/inference/proposal",
            "flat",
        ),
        ({"target": "z", "noise": {"kind": "student_t"}}, "/noise", '"regression"'),
        (
            {"features": [], "family": {"kind": "linear", "intercept": False}},
            "/family/intercept",
            "no weights",
        ),
        ({"task": "regression", "classes": [0, 1]}, "/classes", "leave out `classes`"),
        ({"rows": [], "features": ["x"]}, "/family", "named family"),
        ({"rows": [], "features": ["x"], **LINEAR}, "/prior", "fixed precision"),
        ({"rows": [], "features": ["x"], **FIXED, "noise": {}}, "/noise", "`noise.sd`"),
    ],
)
def test_a_request_that_cannot_work_is_told_what_would(client, fields, pointer, advice):
    refusal = problem(client.post("/v1/models", json={"rows": ROWS, "target": "y", **fields}))

    assert refusal["errors"][0]["pointer"] == pointer
    assert advice in refusal["detail"]


def test_a_file_is_sent_to_the_route_for_files(client):
    assert (
        "/v1/datasets" in problem(client.post("/v1/models", content=b"x,y\n1,2\n"), 415)["detail"]
    )


def test_no_rows_give_the_prior_over_named_classes(client):
    family = {"kind": "network", "hidden": [3]}

    model = client.fit(
        [], features=["x"], classes=["a", "b"], family=family, prior={"precision": 1}
    )
    (found,) = client.predict(model, [{"x": 1}])

    assert found["probabilities"] == pytest.approx({"a": 0.5, "b": 0.5})
    assert found["disagreement"] > 0
