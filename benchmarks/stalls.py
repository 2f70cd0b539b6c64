"""Whether requests inside every limit can stall the service: python -m benchmarks.stalls

Method. One service with one worker fits five models. Three probes then take turns, 10 ms apart,
each on an open socket of its own: `/health`, a model's `GET`, and a one-row prediction of the
default model of the example table. They run for 15 s on the idle service, and then for `--seconds`
while another process keeps all of these going at once:

    leavers      16 predictions of 900 rows, 30% missing, 200 quantiles, by HMC, left after 5 s
    nulls        three times one row with a null, on a model of 250,000 draws a chain
    uploads      eight JSON uploads of 40 MB, and one of 243 MB
    readers      eight readers of `draws?count=1000000`, at 200 kB/s
    long         two long predictions
    short        a plot, an upload of 200 kB and an expansion, one after another
    classes      the `fit` plot of a model of 100 classes and 150 rows
    waiters      500 clients that leave a `?wait=300`, and 50 that send half a header

The worker is paused meanwhile, so that the job which they wait for never ends and takes no core.
Reported are each probe's p99 under load over its p99 when idle, the API's peak resident memory
(Linux's high-water mark), each case's statuses and times, and how long after the last client has
left the API is idle again. The exit status is 1 if memory passes 1.5 GiB, a ratio passes 20, or
anything answers 500. The ratios mean little unless the machine is otherwise idle.
"""

import argparse
import json
import multiprocessing
import socket
import sys
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np
import orjson
import psutil

from benchmarks.server import Json, Service, serving, to_csv
from benchmarks.service.tools import MIB, NETWORK, long_chains, repeatable, seconds, spread, table

MOST_MIB, MOST_RATIO = 1536, 20
IDLE_SECONDS = 15
LINEAR = {"family": {"kind": "linear"}, "noise": {"kind": "gaussian"}}


def fit_models(service: Service) -> dict[str, str]:
    data = service.upload(table(200))
    chains = {"method": "metropolis", "draws": 250_000, "thin": 1, "chains": 4}
    models = {
        "quick": service.fit(
            service.upload(service.http.get("/v1/example.csv").content), "strength"
        ),
        "hmc": service.fit(data, "y", **NETWORK, inference={"method": "hmc", "leapfrog_steps": 20}),
        "draws": service.fit(data, "y", **LINEAR, inference=chains),
        "wide": service.fit(service.upload(table(200, 45)), "y", **LINEAR),
        "classes": service.fit(service.upload(table(150, 5, 100)), "y", family={"kind": "linear"}),
    }
    service.predict(models["hmc"], rows=rows_of(2))  # The kernels load once.
    for child in psutil.Process(service.pid).children(recursive=True):
        child.suspend()
    models["endless"] = service.submit(data, "y", **long_chains())
    return {name: model["id"] for name, model in models.items()}


def rows_of(count: int, missing: float = 0.0) -> list[Json]:
    rng = np.random.default_rng(0)
    x = np.where(rng.random((count, 8)) < missing, None, rng.random((count, 8)).round(4))
    return [{f"x{index}": value for index, value in enumerate(row)} for row in x.tolist()]


def json_table(megabytes: int, columns: int, seed: int) -> bytes:
    x = np.random.default_rng(seed).normal(size=(1000, columns)).round(6)
    piece = orjson.dumps([{f"c{k}": v for k, v in enumerate(row)} for row in x.tolist()])[1:-1]
    return b'{"rows":[%b]}' % b",".join([piece] * (megabytes * 10**6 // len(piece)))


class Clients:
    """Bare sockets, which leave the processor to the service."""

    def __init__(self, port: int) -> None:
        self.port, self.end = port, 0.0
        self.results: dict[str, list[tuple[str, float]]] = defaultdict(list)

    def open(self, path: str, body: bytes = b"") -> socket.socket:
        connection = socket.create_connection(("127.0.0.1", self.port))
        head = f"{'POST' if body else 'GET'} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
        connection.sendall(
            f"{head}Connection: close\r\nContent-Length: {len(body)}\r\n\r\n".encode()
        )
        with suppress(ConnectionError):  # A refusal need not wait for the body.
            connection.sendall(body)
        return connection

    def ask(
        self, name: str, path: str, body: bytes = b"", patience: float = 1e9, pause: float = 0.0
    ) -> None:
        """Leave after `patience` seconds, or at the end. Rest `pause` seconds after each 20 kB."""
        started, status = time.monotonic(), "left"
        deadline = min(started + patience, self.end)
        with self.open(path, body) as connection, suppress(TimeoutError, ConnectionError):
            while (left := deadline - time.monotonic()) > 0:
                connection.settimeout(left)
                if not (piece := connection.recv(20_000 if pause else 1 << 20)):
                    break
                status = piece[9:12].decode() if status == "left" else status
                time.sleep(pause)
        self.results[name].append((status, time.monotonic() - started))

    def repeat(self, action: Callable[[], None], rest: float) -> None:
        while time.monotonic() < self.end:
            action()
            time.sleep(max(0, min(rest, self.end - time.monotonic())))

    def abandon(self, path: str) -> None:
        waiters = [self.open(path) for _ in range(500)]
        halves = [socket.create_connection(("127.0.0.1", self.port)) for _ in range(50)]
        started = time.monotonic()
        for connection in halves:
            connection.sendall(b"GET /health HTTP/1.1\r\nHost: 127.")
        time.sleep(2)
        for connection in waiters:
            connection.close()
        for connection in halves:
            status = "closed"
            connection.settimeout(max(self.end - time.monotonic(), 0.001))
            with connection, suppress(ConnectionError):
                try:
                    connection.recv(1)
                except TimeoutError:
                    status = "open"
            self.results["half a header"].append((status, time.monotonic() - started))


def load(port: int, models: dict[str, str], duration: float, pipe: Connection) -> None:
    clients, url = Clients(port), {name: f"/v1/models/{id_}" for name, id_ in models.items()}
    ask, predict = clients.ask, f"{url['hmc']}/predictions"
    levels = np.linspace(0.01, 0.99, 200).tolist()
    gaps = orjson.dumps({"rows": rows_of(900, 0.3), "quantiles": levels})
    null = orjson.dumps({"rows": [rows_of(1)[0] | {"x0": None}]})
    long = orjson.dumps({"rows": rows_of(20_000), "quantiles": levels[::10]})
    energy = orjson.dumps({"energy": "x^2 + x^4", "lower": -3, "upper": 3})
    small = to_csv(table(3200))

    def short() -> None:
        ask("short: plot", f"{url['quick']}/plots/fit")
        ask("short: upload", "/v1/datasets", small)
        ask("short: expansion", "/v1/expansions", energy)

    cases = [
        *[(partial(ask, "leavers", predict, gaps, patience=5), 2)] * 16,
        *[(partial(ask, "nulls", f"{url['draws']}/predictions", null), 5)] * 3,
        *[
            (partial(ask, "uploads: 40 MB", "/v1/datasets", json_table(40, 10, k)), 30)
            for k in range(8)
        ],
        (partial(ask, "uploads: 243 MB", "/v1/datasets", json_table(243, 18, 0)), 30),
        *[(partial(ask, "readers", f"{url['wide']}/draws?count=1000000", pause=0.1), 5)] * 8,
        *[(partial(ask, "long", predict, long), 1)] * 2,
        (short, 2),
        (partial(ask, "classes", f"{url['classes']}/plots/fit"), 10),
        (partial(clients.abandon, f"{url['endless']}?wait=300"), 1e9),
    ]
    pipe.send("ready")
    pipe.recv()
    clients.end = time.monotonic() + duration
    threads = [threading.Thread(target=clients.repeat, args=case) for case in cases]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    pipe.send(dict(clients.results))


def probe(service: Service, model_id: str, duration: float) -> dict[str, Json]:
    row = {"rows": [{"temperature": 1100, "hours": 8, "kiln": "B"}]}
    requests = {
        "health": ("/health", None),
        "model": (f"/v1/models/{model_id}", None),
        "prediction": (f"/v1/models/{model_id}/predictions", row),
    }
    times, end = defaultdict(list), time.monotonic() + duration
    with ExitStack() as stack:
        probes = {k: stack.enter_context(repeatable(service, *v)) for k, v in requests.items()}
        while time.monotonic() < end:
            for name, send in probes.items():
                times[name].append(seconds(send))
                time.sleep(0.01)
    return {name: spread(each) for name, each in times.items()}


def seconds_until_idle(api: psutil.Process) -> float:
    """Until the first quarter of a second in which it takes under a fifth of a core."""
    started = time.monotonic()
    while api.cpu_percent(0.25) > 20 and time.monotonic() < started + 60:
        pass
    return time.monotonic() - started - 0.25


def measure(service: Service, duration: float) -> Json:
    api, models = psutil.Process(service.pid), fit_models(service)
    spawn = multiprocessing.get_context("spawn")
    pipe, theirs = spawn.Pipe()
    clients = spawn.Process(target=load, args=(service.port, models, duration, theirs), daemon=True)
    clients.start()
    pipe.recv()
    probe(service, models["quick"], 1)
    idle = probe(service, models["quick"], IDLE_SECONDS)
    pipe.send("go")
    api.cpu_percent()
    loaded = probe(service, models["quick"], duration)
    cores = api.cpu_percent() / 100
    results = pipe.recv()
    settling = seconds_until_idle(api)
    status = Path(f"/proc/{service.pid}/status").read_text()
    metrics = service.http.get("/metrics").text.splitlines()
    return {
        "api_peak_mib": int(status.partition("VmHWM:")[2].split()[0]) * 1024 / MIB,
        "p99_over_idle": {name: loaded[name]["p99_ms"] / idle[name]["p99_ms"] for name in idle},
        "answers_500": sum(float(m.split()[-1]) for m in metrics if "total{" in m and '"500"' in m),
        "api_cores_under_load": cores,
        "seconds_until_idle": settling,
        "idle": idle,
        "loaded": loaded,
        "cases": {
            name: {
                "statuses": Counter(status for status, _ in each),
                "median_s": np.median([time for _, time in each]),
                "max_s": max(time for _, time in each),
            }
            for name, each in sorted(results.items())
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seconds", type=float, default=90, help="How long the load lasts.")
    duration = parser.parse_args().seconds
    with serving(workers=1) as service:
        try:
            found = measure(service, duration)
        finally:
            for child in psutil.Process(service.pid).children(recursive=True):
                child.resume()
    for name, value in json.loads(
        json.dumps(found), parse_float=lambda t: round(float(t), 2)
    ).items():
        nested = isinstance(value, dict) and name != "p99_over_idle"
        print(name, *(f"\n  {k}: {v}" for k, v in value.items()) if nested else [value])
    slowed = max(found["p99_over_idle"].values()) > MOST_RATIO
    sys.exit(int(slowed or found["api_peak_mib"] > MOST_MIB or found["answers_500"] > 0))


if __name__ == "__main__":
    main()
