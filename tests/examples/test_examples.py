"""Each example, run as a user would, gives what the API gives for the same job."""

import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from app.services.example import example_rows
from tests.client import ok
from tests.listening import listening, program

ROOT = Path(__file__).parents[2]
KEY = "a key with spaces"


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with listening(tmp_path_factory.mktemp("service"), api_keys=KEY) as url:
        yield url


def run(url, *command, key=KEY, **variables):
    variables |= {"ERRORBAR_URL": url, "ERRORBAR_API_KEY": key, "PATH": os.environ["PATH"]}
    return subprocess.run(command, env=variables, capture_output=True, text=True)


def check(url, done):
    assert done.returncode == 0, done.stderr
    headers = {"Authorization": f"Bearer {KEY}"}
    with httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False) as http:
        model = ok(http.post("/v1/models", json={"rows": example_rows(), "target": "strength"}))
        rows = [{"temperature": 1100, "hours": 8, "kiln": "B"}]
        answer = ok(http.post(f"/v1/models/{model['id']}/predictions", json={"rows": rows}))
    assert json.loads(done.stdout) == answer["predictions"][0]


@pytest.fixture(params=["curl", "httpx"])
def example(request):
    if request.param == "httpx":
        return sys.executable, ROOT / "examples/job.py"
    for name in ("curl", "jq"):
        program(name, advice="Install it to run the shell example.")
    return (ROOT / "examples/job.sh",)


def test_an_example_uploads_fits_and_predicts(url, example):
    check(url, run(url, *example))


def test_an_example_stops_at_a_refusal_and_shows_it(url, example):
    done = run(url, *example, key="wrong")

    assert (done.returncode, done.stdout) == (1, "")
    assert "ERRORBAR_API_KEYS" in done.stderr


def test_a_generated_client_uploads_fits_and_predicts(url, tmp_path):
    folder = ROOT / ".tools/client/bin"
    generator = program(folder / "openapi-python-client", advice="scripts/test installs it.")
    (tmp_path / "settings.yaml").write_text("post_hooks: []")
    command = [generator, "generate", "--path", ROOT / "openapi/openapi.json", "--meta", "none"]
    command += ["--config", "settings.yaml"]
    generated = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert generated.returncode == 0, generated.stderr

    paths = json.loads((ROOT / "openapi/openapi.json").read_bytes())["paths"].values()
    names = {operation["operationId"] for methods in paths for operation in methods.values()}
    assert names <= {file.stem for file in tmp_path.glob("errorbar_client/api/*/*.py")}
    script = ROOT / "examples/generated_client.py"
    check(url, run(url, folder / "python", script, PYTHONPATH=str(tmp_path)))


@pytest.fixture
def notebook(url, tmp_path, monkeypatch):
    """Python code that is run in this process finds the service, and has a folder to write to."""
    monkeypatch.setenv("ERRORBAR_URL", url)
    monkeypatch.setenv("ERRORBAR_API_KEY", KEY)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.filterwarnings("ignore::errorbar.ErrorbarWarning")
def test_the_notebook_finds_the_best_firing(notebook):
    found = runpy.run_path(ROOT / "examples/notebook.py")

    best, tiles = found["best"].iloc[0], found["tiles"]
    assert best["hours"] <= 8
    assert best["mean"] > tiles["strength"].quantile(0.8)
    assert (found["predicted"]["probability_above_45"] > 0.5).tolist() == [False, True]
    assert found["model"].id in (notebook / "tiles.html").read_text()
