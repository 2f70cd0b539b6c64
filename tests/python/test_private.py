"""A private service, in real processes: one for a program and its workers, gone when that ends."""

import json
import os
import pickle
import subprocess
import sys

import psutil
import pytest

from errorbar import Client, ServiceError, UnreachableError
from tests.app.storage.databases import until
from tests.system.programs import is_gone

PROGRAM = """
import json, pickle
import numpy as np
from sklearn.model_selection import cross_validate
from errorbar import Client, Regressor

X = np.linspace(-1, 1, 24)[:, None]
y = 2 * X[:, 0] + 0.1 * np.sin(99 * X[:, 0])
found = cross_validate(
    Regressor("linear", noise="gaussian"), X, y, cv=2, n_jobs=2, return_estimator=True
)
estimator = found["estimator"][0]
with open("estimator.pickle", "wb") as file:
    pickle.dump(estimator, file)
told = {"predicted": estimator.predict([[0.5]])[0], "models": len(Client().models())}
print(json.dumps(told | {"url": Client().url}), flush=True)
input()
"""


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    """Where private services keep their files."""
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    monkeypatch.setenv("ERRORBAR_WORKERS", "1")
    return folder


def family(temporary):
    (record,) = temporary.glob("errorbar-*/service.json")
    service = psutil.Process(json.loads(record.read_text())["pid"])
    return [service, *service.children(recursive=True)]


@pytest.mark.slow
def test_workers_share_one_that_ends_with_the_program(temporary, tmp_path, url, monkeypatch):
    (tmp_path / "program.py").write_text(PROGRAM)
    elsewhere = {"ERRORBAR_DATA_DIR": str(tmp_path / "mine")}
    elsewhere["ERRORBAR_DATABASE_URL"] = f"sqlite:///{tmp_path / 'mine.db'}"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "program.py"]

    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | elsewhere, **pipes) as program:
        told, processes = json.loads(program.stdout.readline()), family(temporary)
        with pytest.raises(ServiceError, match="needs a key"):
            Client(told["url"]).models()
        program.communicate("\n")

    assert (program.returncode, told["models"]) == (0, 2)
    assert told["predicted"] == pytest.approx(1, abs=0.1)
    until(lambda: all(map(is_gone, processes)) and not list(temporary.glob("errorbar-*")), 60)
    assert not list(tmp_path.glob("mine*"))
    # Its pickle gives the same answer in another program, with another service.
    monkeypatch.setenv("ERRORBAR_URL", url)
    monkeypatch.setenv("ERRORBAR_API_KEY", "secret")
    estimator = pickle.loads((tmp_path / "estimator.pickle").read_bytes())
    assert estimator.predict([[0.5]])[0] == told["predicted"]


def test_one_that_dies_starts_again_with_what_its_folder_keeps(temporary, tmp_path):
    with Client.private(tmp_path / "kept") as client:
        table, processes = client.upload([{"x": 1}]), family(temporary)
        processes[0].kill()
        until(lambda: is_gone(processes[0]), 30)

        assert pickle.loads(pickle.dumps(client)).datasets() == [table]
        processes = family(temporary)

    assert all(map(is_gone, processes))
    assert not list(temporary.iterdir())
    assert (tmp_path / "kept/errorbar.db").exists()


def test_one_that_cannot_start_says_why(temporary, monkeypatch):
    monkeypatch.setenv("ERRORBAR_MAX_ROWS", "many")

    with Client.private() as client, pytest.raises(UnreachableError, match="ERRORBAR_MAX_ROWS"):
        client.models()
