"""A model as a file: the same answers elsewhere, and refusals of files that are not sound."""

import hashlib
import io
import json
import zipfile
from base64 import b64encode
from dataclasses import replace

import numpy as np
import pytest

from app.exports import archive, trial
from app.modelling.stored import StoredModel
from app.services.example import example_rows
from app.tables.options import TableLimits
from core.functions.gaussian_process import GaussianProcess
from core.posterior import Posterior
from core.posterior.forest import Forest, Trees
from tests.client import ok, problem
from tests.targets import LINEAR

ROWS = example_rows(24)
ROW = {"temperature": 1100, "hours": 8, "kiln": "B"}


@pytest.fixture(scope="module")
def model(client):
    return client.fit(ROWS, "strength", **LINEAR)


@pytest.fixture(scope="module")
def file(client, model):
    return client.get(f"/v1/models/{model['id']}/export?rows=true").content


@pytest.fixture
def quick_trial(monkeypatch):
    """The same trial without its own process, which takes seconds to start."""

    def survives(arrays, _):
        return trial.is_sound(StoredModel.from_arrays(arrays))

    monkeypatch.setattr(trial, "survives", survives)


def send(client, content):
    return client.post("/v1/imports", content=content)


def is_empty(client):
    return not any(ok(client.get(f"/v1/{kind}"))["items"] for kind in ("models", "datasets"))


def rewritten(file, change):
    """With `change` made to its entries, and a checksum that matches."""
    with zipfile.ZipFile(io.BytesIO(file)) as old:
        entries = {name: old.read(name) for name in old.namelist()}
    manifest = json.loads(entries["errorbar.json"])
    change(manifest, entries)
    entries["errorbar.json"], buffer = json.dumps(manifest), io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as new:
        for name, content in entries.items():
            new.writestr(name, content)
        new.comment = bytes(64)
    body = buffer.getvalue()[:-64]
    return body + hashlib.sha256(body).hexdigest().encode()


def with_array(file, group, name, change):
    contents = archive.read(file, TableLimits())
    arrays = getattr(contents, group)
    arrays[name] = change(arrays[name])
    return archive.write(contents)


def test_a_model_without_rows_answers_alike_and_asks_for_them(
    client, model, make_client, quick_trial
):
    other, path = make_client(), f"/v1/models/{model['id']}"
    content = client.get(f"{path}/export").content
    free = [
        ("predictions", {"rows": [ROW, ROW | {"hours": None}]}),
        ("evaluations", {"rows": ROWS}),
    ]
    needy = [
        ("effects", {}),
        ("explanations", {"rows": [ROW]}),
        ("suggestions", {"rows": [ROW], "goal": "maximize"}),
    ]

    imported = ok(send(other, content), 201)

    assert archive.read(content, TableLimits()).table is None
    for field in "id", "dataset_id", "dataset_name", "spec", "summary", "diagnostics", "warnings":
        assert imported[field] == model[field]
    assert ok(send(other, content)) == imported
    assert other.get(f"{path}/export").content == content
    assert other.read(model, "draws", count=5) == client.read(model, "draws", count=5)
    for route, body in free:
        assert ok(other.ask(model, route, **body)) == ok(client.ask(model, route, **body))
    for route, body in needy:
        assert model["dataset_id"] in problem(other.ask(model, route, **body), 409)["detail"]
    for route in "plots/residuals", "export?rows=true":
        problem(other.get(f"{path}/{route}"), 409)
    ok(other.post("/v1/datasets", json={"rows": ROWS}), 201)
    for route, body in needy:
        assert ok(other.ask(model, route, **body)) == ok(client.ask(model, route, **body))
    problem(other.delete(f"/v1/datasets/{model['dataset_id']}"), 409)


def test_imported_models_can_be_averaged(client, model, make_client, quick_trial):
    other, second = make_client(), client.fit(ROWS, "strength", **LINEAR, features=["hours"])
    request = {"model_ids": [model["id"], second["id"]]}
    for model_id in request["model_ids"]:
        ok(send(other, client.get(f"/v1/models/{model_id}/export").content), 201)

    here, there = (ok(each.post("/v1/averages", json=request)) for each in (client, other))

    assert other.predict(there, [ROW]) == client.predict(here, [ROW])


def test_a_damaged_or_newer_file_is_refused_and_changes_nothing(file, make_client):
    def flipped(at):
        return file[:at] + bytes([file[at] ^ 1]) + file[at + 1 :]

    def npy(array):
        np.save(buffer := io.BytesIO(), array, allow_pickle=True)
        return buffer.getvalue()

    huge = npy(np.zeros(1)).replace(b"(1,), }" + b" " * 12, b"(1000000000000,), }")
    changes = {
        "newer": lambda manifest, _: manifest.update(format=manifest["format"] + 1),
        "its id": lambda manifest, _: manifest["spec"].update(seed=1),
        "manifest": lambda manifest, _: manifest["report"].update(summary=3),
        "neither": lambda _, entries: entries.update({"model/0.npy": npy(np.array([print]))}),
        "size": lambda _, entries: entries.update({"model/0.npy": huge}),
        "altered": lambda _, entries: entries.pop("model/1.npy"),
    }
    other = make_client()

    for content in b"a,b\n1,2\n", b'{"a": 1}', file[:-1], file[:500], file + b"\n":
        problem(send(other, content))
    for at in range(0, len(file), len(file) // 40):
        problem(send(other, flipped(at)))
    for told, change in changes.items():
        assert told in problem(send(other, rewritten(file, change)))["detail"]
    for change in np.flip, lambda values: values[1:], lambda values: values.astype(str):
        refused = send(other, with_array(file, "table", "column_0", change))
        assert "its table" in problem(refused)["detail"]
    assert is_empty(other)


def test_a_file_that_unpacks_past_the_limit_is_refused(file, make_client):
    other = make_client(max_decompressed_bytes=10**6)
    bomb = rewritten(file, lambda _, entries: entries.update({"model/0.npy": bytes(10**6)}))

    assert "MAX_DECOMPRESSED_BYTES" in problem(send(other, bomb), 413)["detail"]
    assert is_empty(other)


def test_a_model_that_asks_for_any_amount_of_memory_fails_its_trial(file, make_client):
    def widened(packed):
        """A kernel between 30,000 points takes 7 GB."""
        points = b64encode(bytes(4 * 30_000)).decode()
        process = GaussianProcess((0,), (), *[(1.0,)] * 4, rank=30_000, points=points)
        return np.array(json.dumps([process.to_json(), *json.loads(packed.item())[1:]]))

    other = make_client()

    refused = send(other, with_array(file, "model", "part0.member0.model", widened))

    assert "does not predict" in problem(refused)["detail"]
    assert is_empty(other)


def test_a_file_whose_trees_have_a_cycle_is_refused(client, make_client):
    labels = [row | {"strong": row["strength"] > ROWS[0]["strength"]} for row in ROWS]
    model = client.fit(labels, "strong", **LINEAR, features=["hours"])
    contents = archive.read(client.get(f"/v1/models/{model['id']}/export").content, TableLimits())
    stored, other = StoredModel.from_arrays(contents.model), make_client()

    def with_trees(second):
        """Only a row far past the training rows would reach the last child."""
        children = np.array([[1, 2], second, [2, 2], [3, 3], [4, 4]])
        inputs, thresholds = np.array([0, 0, -1, -2, -1]), np.float32([99, 50, 0, 0, 0])
        trees = Trees(np.array([0]), inputs, thresholds, children, np.eye(2))
        posterior = Posterior((Forest(trees, None, np.ones(2)),), np.ones(1), ((),))
        return replace(stored, parts=(stored.parts[0]._replace(posterior=posterior),)).to_arrays()

    cycle = with_trees([3, 0])
    manifest = contents.manifest.model_copy(update={"model": list(cycle)})
    refused = send(other, archive.write(archive.Contents(manifest, cycle, None)))

    assert "does not predict" in problem(refused)["detail"]
    assert is_empty(other)
    assert trial.is_sound(StoredModel.from_arrays(with_trees([3, 4])))


def test_a_stored_model_is_never_replaced(client, model, file):
    before = client.predict(model, [ROW])

    problem(send(client, with_array(file, "model", "part0.member0.mode", np.negative)), 409)

    assert client.predict(model, [ROW]) == before


def test_a_fault_that_the_trial_missed_is_blamed_on_the_file(file, model, make_client, quick_trial):
    other = make_client()
    ok(send(other, with_array(file, "model", "loo_log_density", np.sum)), 201)

    refused = other.ask(model, "evaluations", rows=ROWS)

    assert "came from a file" in problem(refused, 409)["detail"]
