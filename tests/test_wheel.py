"""An installed Errorbar has one importable name, and works beside a user's `app` and `core`."""

import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import pytest

from tests.client import ok
from tests.system.programs import Service, line

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    """The wheel's files, as an installer would lay them out."""
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=ROOT, check=True)
    (wheel,) = folder.glob("*.whl")
    with ZipFile(wheel) as archive:
        archive.extractall(folder / "site")
    return folder / "site"


def test_the_wheel_holds_the_page_the_migrations_and_one_package(unpacked):
    for folder in ("app/web/static", "app/reports/templates", "app/storage/migrations/versions"):
        files = [path for path in (ROOT / folder).rglob("[!.]*.*") if path.suffix != ".pyc"]
        assert files
        for path in files:
            assert (unpacked / "errorbar/_service" / path.relative_to(ROOT)).is_file()
    assert [path.name for path in unpacked.iterdir() if path.suffix != ".dist-info"] == ["errorbar"]


def test_the_editable_install_exposes_none_of_the_service():
    code = "import errorbar, importlib.util as u; print(u.find_spec('app'), u.find_spec('core'))"

    assert subprocess.check_output([sys.executable, "-I", "-c", code], text=True) == "None None\n"


@pytest.mark.parametrize("install", ["wheel", "editable"])
def test_the_service_runs_in_a_project_with_its_own_app_and_core(
    install, unpacked, tmp_path, monkeypatch
):
    for name in ("app/__init__.py", "app/main.py", "core/__init__.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("raise SystemExit('the project was imported')")
    (tmp_path / "errorbar").mkdir()  # As a clone or a data folder of that name would.
    monkeypatch.chdir(tmp_path)
    path = [".", str(unpacked)] if install == "wheel" else ["."]
    env = {"PYTHONPATH": os.pathsep.join(path)}
    if install == "wheel":  # Keep what is compiled for this copy out of the user's cache.
        env["NUMBA_CACHE_DIR"] = str(tmp_path / "kernels")
    options = ["--port", 0, "--workers", 1, "--data-dir", tmp_path / "data"]

    with closing(Service(tmp_path, "serve", *options, env=env)) as service:
        ok(service.predict(service.fit(line())))
        ok(service.http.get("/ready"))
