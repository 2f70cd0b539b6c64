"""Stores that released versions made must open, and answer as they did. See make_store.py."""

import json
import shutil

import pytest

from tests.client import ok
from tests.system.make_store import STORES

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


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_an_old_store_gives_its_old_answers(folder, tmp_path, make_client):
    shutil.copy(folder / "errorbar.db", tmp_path)
    client = make_client(tmp_path)

    for call in json.loads((folder / "answers.json").read_text()):
        reply = ok(client.request(call["method"], call["path"], json=call["body"]))
        assert_kept(call["reply"], reply, f"{call['name']}: {call['path']}")


def test_some_store_holds_a_model_of_every_method(client):
    schemas = ok(client.get("/openapi.json"))["components"]["schemas"].values()
    methods = {each.get("properties", {}).get("method", {}).get("const") for each in schemas}
    calls = [call for f in FOLDERS for call in json.loads((f / "answers.json").read_text())]
    stored = {call["reply"].get("spec", {}).get("inference", {}).get("method") for call in calls}

    assert "laplace" in methods
    assert methods <= stored
