"""Stores that released versions made must open, and answer as they did. See make_store.py."""

import json
import shutil

import pytest

from app.exports import archive, checks, trial
from app.modelling.stored import StoredModel
from app.tables.options import TableLimits
from tests.client import ok
from tests.system.make_store import EXPORTED_FILE, EXPORTED_MODEL, STORES

FOLDERS = sorted(STORES.iterdir())


def assert_kept(old, new, where):
    """Every old field is there with its value. Fields may be added, and warnings reworded."""
    if isinstance(old, dict):
        for key in old.keys() - {"warnings"}:
            assert_kept(old[key], new[key], f"{where}/{key}")
    elif isinstance(old, list):
        for index, pair in enumerate(zip(old, new, strict=True)):
            assert_kept(*pair, f"{where}/{index}")
    elif isinstance(old, float):
        # Sampled networks compute in float32, whose rounding depends on the processor.
        assert new == pytest.approx(old, rel=1e-5, abs=1e-6), where
    else:
        assert new == old, where


def assert_answers_kept(client, folder, name=None):
    calls = json.loads((folder / "answers.json").read_text())
    calls = [call for call in calls if name in (None, call["name"])]
    assert calls
    for call in calls:
        reply = ok(client.request(call["method"], call["path"], json=call["body"]))
        # An import is a new job, in another store.
        local = {"job_id", "created_at", "names"} if name else ()
        old = {key: value for key, value in call["reply"].items() if key not in local}
        assert_kept(old, reply, f"{call['name']}: {call['path']}")


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_an_old_store_gives_its_old_answers(folder, tmp_path, make_client):
    shutil.copy(folder / "errorbar.db", tmp_path)

    assert_answers_kept(make_client(tmp_path), folder)


# 0.1.0 had no names and no exports.
@pytest.mark.parametrize("folder", FOLDERS[1:], ids=lambda folder: folder.name)
def test_an_old_exported_file_gives_its_old_answers(folder, make_client):
    client = make_client()

    ok(client.post("/v1/imports", content=(folder / EXPORTED_FILE).read_bytes()), 201)

    assert_answers_kept(client, folder, EXPORTED_MODEL)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_every_kind_of_model_passes_the_checks_of_an_import(folder, tmp_path, make_client):
    shutil.copy(folder / "errorbar.db", tmp_path)
    client = make_client(tmp_path)

    for model in ok(client.get("/v1/models"))["items"]:
        content = client.get(f"/v1/models/{model['id']}/export").content
        manifest, arrays, _ = archive.read(content, TableLimits())
        checks.check_id(manifest)
        assert trial.is_sound(StoredModel.from_arrays(arrays)), model["spec"]


def test_some_store_holds_a_model_of_every_method(client):
    schemas = ok(client.get("/openapi.json"))["components"]["schemas"].values()
    methods = {each.get("properties", {}).get("method", {}).get("const") for each in schemas}
    calls = [call for f in FOLDERS for call in json.loads((f / "answers.json").read_text())]
    stored = {call["reply"].get("spec", {}).get("inference", {}).get("method") for call in calls}

    assert any(call["path"].startswith("/v1/names/") for call in calls)
    assert "laplace" in methods
    assert methods <= stored
