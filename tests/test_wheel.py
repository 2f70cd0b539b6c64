"""An installed Errorbar has one importable name, and works beside a user's `app` and `core`."""

import os
import socket
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path
from zipfile import ZipFile

import psutil
import pytest

from tests.client import ok
from tests.system.programs import Service, is_gone, line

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
    assert (unpacked / "errorbar/py.typed").is_file()
    assert [path.name for path in unpacked.iterdir() if path.suffix != ".dist-info"] == ["errorbar"]


def test_the_editable_install_exposes_none_of_the_service():
    code = "import errorbar, importlib.util as u; print(u.find_spec('app'), u.find_spec('core'))"

    assert subprocess.check_output([sys.executable, "-I", "-c", code], text=True) == "None None\n"


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The working folder of a project with its own `app` and `core`."""
    for name in ("app/__init__.py", "app/main.py", "core/__init__.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("raise SystemExit('the project was imported')")
    (tmp_path / "errorbar").mkdir()  # As a clone or a data folder of that name would.
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_editable_install_serves_in_such_a_project(project):
    options = ["--port", 0, "--workers", 1, "--data-dir", project / "data"]

    with closing(Service(project, "serve", *options, env={"PYTHONPATH": "."})) as service:
        ok(service.predict(service.fit(line())))
        ok(service.http.get("/ready"))


def test_three_lines_work_from_the_wheel_and_leave_nothing(project, unpacked):
    code = """
import errorbar, psutil
model = errorbar.Client().fit([[0], [1], [2], [3]], [0.1, 2, 3.9, 6], family="linear")
print(model.predict([[1.5]])[0]["mean"], errorbar.__file__)
print(*(each.pid for each in psutil.Process().children(recursive=True)))
"""
    (project / "temporary").mkdir()
    env = {"PYTHONPATH": os.pathsep.join([".", str(unpacked)]), "ERRORBAR_WORKERS": "1"}
    # Keep what is compiled for this copy out of the user's cache.
    env |= {"NUMBA_CACHE_DIR": str(project / "kernels"), "TMPDIR": str(project / "temporary")}

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        env["ERRORBAR_PORT"] = str(closed.getsockname()[1])
        printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | env)

    mean, origin, *pids = printed.decode().split()
    assert float(mean) == pytest.approx(3, abs=0.1)
    assert Path(origin).is_relative_to(unpacked)
    assert len(pids) > 1
    for pid in pids:
        with suppress(psutil.NoSuchProcess):
            assert is_gone(psutil.Process(int(pid)))
    assert not list((project / "temporary").iterdir())
