"""Fixtures that run a test on SQLite and again on a real PostgreSQL server of its own."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from app.settings import Settings
from app.storage.store import Store


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def until(condition, seconds=90):
    """Return the first true value of `condition()`. The deadline allows for a busy machine."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value


def _programs():
    """Find the server's programs: on the PATH, or where Debian and Ubuntu keep them."""
    found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))]
    if initdb := next(filter(None, found), None):
        return Path(initdb).resolve().parent
    reason = "PostgreSQL's server programs (initdb, postgres) are not installed"
    if os.environ.get("CI"):
        pytest.fail(f"{reason}, and CI must not skip these tests")
    pytest.skip(reason)


class Postgres:
    """A throwaway server on loopback."""

    password = "hunter2-in-the-url"

    def __init__(self):
        self.programs = _programs()
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="errorbar-postgres-"))
        self._as = {"cwd": self.folder, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:  # The server refuses to run as root.
            shutil.chown(self.folder, "nobody")
            self._as["user"] = "nobody"
        initdb = [self.programs / "initdb", "-D", "data", "-U", "errorbar", "-A", "trust", "-N"]
        subprocess.run([*initdb, "-E", "UTF8", "--no-locale"], check=True, **self._as)
        self.start()

    def url(self, database):
        return f"postgresql://errorbar:{self.password}@127.0.0.1:{self.port}/{database}"

    def start(self):
        options = ["-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F"]
        self._process = subprocess.Popen(
            [self.programs / "postgres", *options], stderr=subprocess.DEVNULL, **self._as
        )
        until(self._answers)

    def crash(self):
        """Stop without writing anything out, so that the next start has to recover."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def create(self, options=""):
        """Make an empty database and return its address."""
        name = f"test_{secrets.token_hex(6)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def close(self):
        self.crash()
        shutil.rmtree(self.folder)

    def _answers(self):
        try:
            psycopg.connect(self.url("postgres")).close()
        except psycopg.OperationalError:
            assert self._process.poll() is None, "PostgreSQL exited"
            return False
        return True


@pytest.fixture(scope="session")
def postgres():
    with closing(Postgres()) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def settings(request, tmp_path):
    """Settings that name an empty database."""
    if request.param == "sqlite":
        return Settings(data_dir=tmp_path)
    return Settings(data_dir=tmp_path, database_url=request.getfixturevalue("postgres").create())


@pytest.fixture
def store(settings):
    with closing(Store(settings)) as store:
        yield store
