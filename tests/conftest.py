"""Shared fixtures: the whole service in this process, with its fits in a thread."""

import gc
import os
from contextlib import ExitStack

import numpy as np
import pytest


def pytest_collection_finish():
    gc.freeze()  # Garbage collection then skips all that has been imported.


@pytest.fixture(scope="session", autouse=True)
def _no_settings_from_outside():
    """A developer's own ERRORBAR_* variables must not point a test at their data."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("ERRORBAR_") and not name.startswith("ERRORBAR_TEST_"):
                patch.delenv(name)
        yield


def _open_client(data_dir, threads=1, **settings):
    from app.main import create_app
    from app.settings import Settings
    from tests.client import Client
    from tests.threads import ThreadExecutor

    settings = Settings(data_dir=data_dir, **settings)
    app = create_app(settings, ThreadExecutor(settings, threads))
    return Client(app, base_url="http://127.0.0.1")


@pytest.fixture(scope="session")
def client(tmp_path_factory):
    """One service for all tests, so that a model fitted once is cached for the rest."""
    with _open_client(tmp_path_factory.mktemp("service")) as client:
        yield client


@pytest.fixture
def make_client(tmp_path):
    """Start a service with other settings. Those of one test share a store, like replicas."""
    with ExitStack() as stack:
        yield lambda data_dir=tmp_path, **settings: stack.enter_context(
            _open_client(data_dir, **settings)
        )


@pytest.fixture
def rng():
    return np.random.default_rng(0)
