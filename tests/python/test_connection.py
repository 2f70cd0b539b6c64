"""Which service the client talks to, and what it does when that is busy or is something else."""

import json
import pickle
import socket
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from errorbar import BusyError, Client, ServiceError, UnreachableError, _connection, _private

BUSY = {"detail": "Try later."}, "application/problem+json"
DONE = 200, {"id": "m_1"}, "application/json", None


@pytest.fixture
def other():
    """A server that gives its `replies` in turn, and the last one from then on."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.seen.append(
                (self.headers, self.rfile.read(int(self.headers["Content-Length"] or 0)))
            )
            status, body, media_type, retry = server.replies[: len(server.seen)][-1]
            self.send_response(status)
            self.send_header("Content-Type", media_type)
            if retry:
                self.send_header("Retry-After", retry)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.url = [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(_connection, "sleep", taken.append)
    return taken


def test_a_busy_service_is_asked_again_when_it_says(other, pauses):
    later = format_datetime(datetime.now(UTC) + timedelta(seconds=30), usegmt=True)
    other.replies = [(429, *BUSY, "2"), (503, "a proxy's page", "text/html", later), DONE]

    assert Client(other.url).request("POST", "/v1/models", json={"a": 1}) == {"id": "m_1"}

    assert [body for _, body in other.seen] == [b'{"a":1}'] * 3
    assert 2 <= pauses[0] <= 2.5
    assert 20 < pauses[1] <= 37.5


@pytest.mark.parametrize(
    ("retry", "patience", "requests"),
    [("4", 11, 3), ("0", 1.4, 3), ("3600", 60, 1), ("1", 0, 1), (None, 60, 1), ("soon", 60, 1)],
)
def test_waiting_has_a_limit(other, pauses, retry, patience, requests):
    other.replies = [(503, *BUSY, retry)]

    with pytest.raises(BusyError, match="Try later"):
        Client(other.url, patience=patience).model("m_1")

    assert len(other.seen) == requests
    assert sum(pauses) <= patience


def test_an_address_that_was_given_never_leads_to_a_private_service(other, monkeypatch):
    other.replies = [(200, "hello", "text/html", None)]
    with pytest.raises(UnreachableError, match="is not Errorbar"):
        Client(other.url).models()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("ERRORBAR_URL", f"ann:hunter2@127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(UnreachableError, match="No service answers") as failed:
            Client().models()

    assert "hunter2" not in f"{failed.value} {Client()!r}"


def test_a_service_at_the_default_address_is_used(url, model, monkeypatch):
    monkeypatch.setenv("ERRORBAR_PORT", url.rpartition(":")[2])

    assert Client(key="secret").model(model.id) == model
    with pytest.raises(ServiceError, match="ERRORBAR_API_KEY") as refused:
        Client().models()
    assert refused.value.status == 401


def test_another_program_at_the_default_address_gets_no_key_and_no_table(other, url, monkeypatch):
    other.replies = [(404, *BUSY, None)]
    monkeypatch.setenv("ERRORBAR_PORT", str(other.server_port))
    monkeypatch.setattr(_private.PrivateService, "address", lambda _: url)
    monkeypatch.setattr(_private.PrivateService, "key", "secret")
    client = Client(key="mine")

    assert client.upload([{"x": 1}]).row_count == 1

    ((headers, body),) = other.seen
    assert (headers["Authorization"], body) == (None, b"")
    assert repr(client) == "<Client: a private service>"


def test_a_pickle_holds_no_key_from_the_environment(url, model, monkeypatch):
    monkeypatch.setenv("ERRORBAR_URL", url)
    monkeypatch.setenv("ERRORBAR_API_KEY", "secret")
    stored = pickle.dumps(Client().model(model.id))

    assert b"secret" not in stored
    assert pickle.loads(stored).refresh().summary == model.summary


def test_importing_loads_nothing_heavy():
    code = "import sys; from errorbar import Client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert "errorbar" in loaded
    assert not {"app", "core", "numpy", "httpx", "narwhals", "pandas", "sklearn"} & set(loaded)
