"""Requests inside every limit that once stalled the service. benchmarks/stalls.py times them."""

import json
import socket
import tracemalloc
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import httpx
import numpy as np
import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.api import strict_json
from app.api.connections import Connections
from app.errors import InvalidError
from app.modelling.predictions import predict
from app.modelling.predictions.answers import answer
from app.services import models
from app.services.packed_rows import unpacked
from app.settings import MIB, Settings
from app.tables.reading import table_from_rows
from core.analysis import draws
from core.posterior import Posterior
from tests.app.storage.databases import until
from tests.client import ok, problem, rows_of
from tests.listening import serving

_x = np.random.default_rng(0).normal(size=(3, 30))
ROWS = rows_of(a=_x[0], b=_x[1], y=_x[0] + _x[1] + 0.3 * _x[2])
LINEAR = {"rows": ROWS, "target": "y", "family": {"kind": "linear"}}
SAMPLED = LINEAR | {"inference": {"method": "hmc", "draws": 1000}}
GAPS = {"rows": [{"a": 0.5, "b": None}] * 900, "quantiles": np.linspace(0.01, 0.99, 200).tolist()}


class Service:
    def __init__(self, server, url):
        self.server, self.port = server, httpx.URL(url).port
        self.state = server.config.app.state
        self.http = httpx.Client(base_url=url, timeout=120, trust_env=False)
        self.line, self.chain = (
            f"/v1/models/{ok(self.http.post('/v1/models?wait=120', json=request))['id']}"
            for request in (LINEAR, SAMPLED)
        )
        self.context = self.state.context
        self.gate = self.context.gate

    def open(self, path, body=b"", length=None):
        """Send a request and read nothing."""
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=60)
        head = f"{'POST' if body else 'GET'} {path} HTTP/1.1\r\nHost: localhost\r\n"
        connection.sendall(f"{head}Content-Length: {length or len(body)}\r\n\r\n".encode() + body)
        return connection

    def is_idle(self):
        return not (self.gate.active or self.gate.held or self.gate.spooled)


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("service")) as (server, url):
        yield Service(server, url)


@contextmanager
def peak():
    found = []
    tracemalloc.start()
    try:
        yield found
        found.append(tracemalloc.get_traced_memory()[1] / MIB)
    finally:
        tracemalloc.stop()


def test_costly_predictions_hold_nothing_up_and_stop_when_their_clients_leave(service):
    with ExitStack() as stack:
        for _ in range(4):
            stack.enter_context(service.open(f"{service.chain}/predictions", orjson.dumps(GAPS)))
        until(lambda: service.gate.counts()["long"] == 4)

        ok(service.http.get(service.chain))
        ok(service.http.post("/v1/expansions", json={"energy": "x^2"}))
        ok(service.http.post("/v1/datasets", content=b"x,y\n" + b"1.5,2.5\n" * 10_000), 201)
        assert service.http.get(f"{service.line}/plots/relevance").is_success
        assert service.gate.counts()["long"] == 4

    until(service.is_idle, 20)
    assert 'predictions",status="499"} 4.0' in service.http.get("/metrics").text


def test_a_prediction_is_refused_by_its_cost_before_it_starts(make_client):
    client = make_client(max_request_seconds=5, max_bytes_in_flight=20 * MIB)
    model = ok(client.post("/v1/models?wait=120", json=SAMPLED))

    slow = problem(client.ask(model, "predictions", **GAPS))
    large = problem(client.ask(model, "predictions", **GAPS | {"rows": GAPS["rows"] * 20}))

    assert "ERRORBAR_MAX_REQUEST_SECONDS" in slow["detail"]
    assert "ERRORBAR_MAX_BYTES_IN_FLIGHT" in large["detail"]
    assert len(client.predict(model, GAPS["rows"][:1], quantiles=GAPS["quantiles"])) == 1


def test_a_null_on_very_many_draws_takes_little_memory_and_the_same_answer(service):
    few = models.load(service.context, service.chain.rpartition("/")[2])
    (part,) = few.parts
    points = part.posterior.members[0].take(np.random.default_rng(0).integers(1000, size=250_000))
    many = replace(few, parts=(part._replace(posterior=Posterior.of(points)),))
    table = table_from_rows(GAPS["rows"][:1], service.context.limits, few.expected)
    expected = answer(predict.Query(few, table)).fields

    with peak() as mib:
        found = answer(predict.Query(many, table)).fields

    assert mib[0] < 80
    for name in ("mean", "sd", "lower", "upper"):
        assert found[name] == pytest.approx(expected[name], abs=0.01 * expected["sd"][0])


def test_the_plot_of_very_many_classes_takes_little_memory_and_few_rows(service, monkeypatch):
    x = np.random.default_rng(0).normal(size=(2, 150))
    request = LINEAR | {"rows": rows_of(a=x[0], b=x[1], y=[f"c{k % 100}" for k in range(150)])}
    request |= {"prior": {"kind": "gaussian", "precision": 1}, "inference": {"method": "map"}}
    model = ok(service.http.post("/v1/models?wait=120", json=request))
    blocks, original = [], predict.Query._predict
    monkeypatch.setattr(
        predict.Query,
        "_predict",
        lambda query, rows, gaps: blocks.append(len(rows)) or original(query, rows, gaps),
    )

    assert service.http.get(f"/v1/models/{model['id']}/plots/fit").is_success

    assert max(blocks) * 100**2 * 8 < 5 * MIB
    assert 200 < sum(blocks) < 600


def test_a_body_is_refused_by_the_memory_it_would_take(make_client):
    client = make_client(max_bytes_in_flight=2 * MIB)
    numbers = np.arange(15_000) / 7
    text = "x,y\n" + "".join(f"{k},{k % 7}\n" for k in range(15_000))

    refusal = problem(
        client.post("/v1/datasets", json={"rows": rows_of(x=numbers, y=numbers)}), 413
    )

    assert "ERRORBAR_MAX_BYTES_IN_FLIGHT" in refusal["detail"]
    assert "CSV" in refusal["detail"]
    assert ok(client.post("/v1/datasets", content=text), 201)["row_count"] == 15_000
    assert ok(client.post("/v1/datasets", files={"file": ("t.csv", text)}))["row_count"] == 15_000


def test_bodies_in_flight_are_limited_and_one_that_stalls_is_let_go(service, monkeypatch):
    limits = {"max_bytes_in_flight": MIB, "client_timeout_seconds": 0.2}
    table = b"x,y\n" + b"1,2\n" * 200_000
    monkeypatch.setattr(service.gate, "settings", Settings(**limits))
    with service.open("/v1/datasets", table, length=len(table) + 1):
        until(lambda: service.gate.spooled > 600_000)

        response = service.http.post("/v1/datasets", content=table)

    assert "ERRORBAR_MAX_BYTES_IN_FLIGHT" in problem(response, 429)["detail"]
    assert response.headers["retry-after"]
    monkeypatch.setitem(service.state._state, "settings", Settings(**limits))
    with service.open("/v1/datasets", table[:100], length=200) as stalled:
        reply = stalled.makefile("rb").read()
    assert reply.startswith(b"HTTP/1.1 408")
    assert b"ERRORBAR_CLIENT_TIMEOUT_SECONDS" in reply
    until(service.is_idle, 20)


LIMITS = {depth: Settings(max_json_depth=depth) for depth in (2, 3, 4, 32)}
_CELLS = st.sampled_from([1.5, None, "},{", '"rows":[{', "\\", "é", [{}, {}], {"rows": [{}, {}]}])
_ROWS = st.lists(st.dictionaries(st.sampled_from(["a", "rows", "},{"]), _CELLS), max_size=8)


@given(_ROWS, _CELLS, st.sampled_from([None, 1]), st.integers(1, 30), st.integers(0, 400))
@settings(max_examples=60, derandomize=True, database=None, deadline=None)
def test_json_in_blocks_is_json_read_whole(rows, other, indent, block, cut):
    def read(text, size, depth):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(strict_json, "BLOCK_BYTES", size)
            patch.setattr(strict_json, "PACKED_BYTES", size * block % 2 * 10**9)
            try:
                found = strict_json.parse(text, LIMITS[depth])
            except InvalidError as error:
                return error.detail
        held = found.get("rows") if isinstance(found, dict) else found
        if isinstance(held, list) and unpacked(held) is not held:
            held[:] = map(dict, unpacked(held))
        return found

    for value in (rows, {"before": other, "rows": rows, "after": other}):
        text = json.dumps(value, indent=indent, ensure_ascii=False).encode()
        assert read(text, block, 32) == value
        for damaged in (text, text[:cut] + text[cut + 1 :], text[:-1] + b',"rows":[{}]}'):
            for depth in LIMITS:
                assert read(damaged, block, depth) == read(damaged, 10**9, depth)


def test_packed_rows_give_the_table_that_plain_rows_give(client, monkeypatch):
    rows = [
        {"n": k, "x": k / 7 if k % 5 else None, "Kiln" if k % 2 else "kiln": "AB"[k % 3 % 2]}
        | ({"late": True} if k > 30 else {})
        for k in range(40)
    ]
    plain = client.post("/v1/datasets", json={"rows": rows}).json()
    model = client.fit(rows, "n", family={"kind": "linear"})
    expected = client.predict(model, rows[31:])
    monkeypatch.setattr(strict_json, "BLOCK_BYTES", 100)
    monkeypatch.setattr(strict_json, "PACKED_BYTES", 100)

    assert ok(client.post("/v1/datasets", json=rows)) == plain
    assert client.fit(rows, "n", family={"kind": "linear"})["id"] == model["id"]
    assert client.predict(model, rows[31:]) == expected
    for cell, pointer in ((5, "/rows/40"), ({"x": [1]}, "/rows/40/x")):
        refusal = problem(client.post("/v1/datasets", json={"rows": [*rows, cell, *rows]}))
        assert refusal["errors"][0]["pointer"] == pointer


def test_slow_readers_of_a_million_draws_hold_little_memory(service):
    with peak() as mib, ExitStack() as stack:
        for _ in range(3):
            reader = stack.enter_context(service.open(f"{service.line}/draws?count=1000000"))
            assert reader.makefile("rb").read(500_000).startswith(b"HTTP/1.1 200")

    # One answer is 60 MB of text, from 24 MB of numbers.
    assert mib[0] < 24
    until(service.is_idle, 20)


def test_draws_in_pieces_are_the_draws_made_at_once(service, monkeypatch):
    def read(model, **options):
        return ok(service.http.get(f"{model}/draws", params=options))

    stored, posterior = read(service.chain), ok(service.http.get(f"{service.line}/posterior"))
    monkeypatch.setattr(draws, "WHOLE_VALUES", 1000)
    monkeypatch.setattr(draws, "PIECE_VALUES", 1000)

    new = read(service.line, count=5000)

    assert read(service.chain) == stored
    assert new == read(service.line, count=5000)
    (positions,) = np.array(new["draws"])
    assert len(np.unique(positions[:, 0])) == len(new["noise_precision"][0]) == 5000
    assert {len(values[0]) for values in new["prior_precision"].values()} == {5000}
    assert positions.mean(axis=0) == pytest.approx(posterior["mean"], abs=0.005)
    assert positions.std(axis=0) == pytest.approx(posterior["sd"], rel=0.1)


def test_clients_that_leave_a_wait_are_released(service):
    endless = LINEAR | {"inference": {"method": "metropolis", "warmup": 10**9}}
    model = ok(service.http.post("/v1/models?wait=0", json=endless), 202)
    waiters = service.state.dispatcher._waiters

    with ExitStack() as stack:
        for path in (f"/v1/models/{model['id']}", f"/v1/jobs/{model['job_id']}") * 5:
            stack.enter_context(service.open(f"{path}?wait=300"))
        stack.enter_context(service.open("/v1/models?wait=300", orjson.dumps(endless)))
        until(lambda: len(waiters) == 11)

    until(lambda: not waiters, 20)
    ok(service.http.post(f"/v1/jobs/{model['job_id']}/cancel"))


def test_half_a_header_and_a_reader_that_takes_nothing_are_closed(service):
    server, watch = service.server, Connections(0.1)
    loop = server.servers[0].get_loop()
    with (
        socket.create_connection(("127.0.0.1", service.port), timeout=60) as half,
        service.open(f"{service.line}/draws?count=1000000"),
        service.open(f"{service.chain}/predictions", orjson.dumps(GAPS)) as patient,
    ):
        half.sendall(b"GET /health HTTP/1.1\r\nHo")
        until(lambda: service.gate.counts()["long"])

        def left_open():
            loop.call_soon_threadsafe(watch.close_stalled, server.server_state.connections)
            return [each.client[1] for each in server.server_state.connections.copy()]

        until(lambda: left_open() == [patient.getsockname()[1]], 30)
        assert half.recv(1) == b""
    until(service.is_idle, 20)


def test_a_stop_during_a_prediction_is_a_problem_503(tmp_path):
    with serving(tmp_path) as (server, url):
        service = Service(server, url)
        server.config.timeout_graceful_shutdown = 0.05
        with service.open(f"{service.chain}/predictions", orjson.dumps(GAPS)) as connection:
            until(lambda: service.gate.counts()["long"])
            server.should_exit = True
            head, _, body = connection.makefile("rb").read().partition(b"\r\n\r\n")

    assert head.startswith(b"HTTP/1.1 503")
    assert b"application/problem+json" in head
    assert "stopping" in json.loads(body)["detail"]
