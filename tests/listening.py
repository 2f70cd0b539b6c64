"""For tests whose client is another program: the service on a port, and the tools they need."""

import os
import shutil
import socket
import threading
from contextlib import contextmanager

import pytest
import uvicorn

from app.main import create_app
from app.settings import Settings
from tests.threads import ThreadExecutor


@contextmanager
def listening(data_dir, **settings):
    """The address of a service that runs in this process, with its fits in a thread."""
    with serving(data_dir, **settings) as (_, url):
        yield url


@contextmanager
def serving(data_dir, **settings):
    """Its Uvicorn server as well."""
    chosen = Settings(data_dir=data_dir, **settings)
    app = create_app(chosen, ThreadExecutor(chosen))
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=5))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield server, f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def program(*names, advice):
    """The path of the first of these programs. Without any the test is skipped, or in CI fails."""
    for path in filter(None, map(shutil.which, names)):
        return path
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"No {names[0]}. {advice}")
