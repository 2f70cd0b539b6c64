"""Made-up tables, and ways to time a service and watch its memory."""

import json
import re
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import psutil

from benchmarks.server import Json, Service

MIB = 2**20
NETWORK = {"family": {"kind": "network", "hidden": [16]}, "noise": {"kind": "gaussian"}}


def table(rows: int, features: int = 8, classes: int = 0, seed: int = 0) -> dict[str, Any]:
    """Friedman's first function of five of the features, with noise; or its quantile as a class."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(size=(features, rows)).round(4)
    y = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]
    y = (y + rng.normal(size=rows)).round(3)
    if classes:
        y = np.char.add("c", (y.argsort().argsort() * classes // rows).astype(str))
    return {**{f"x{index}": column for index, column in enumerate(x)}, "y": y}


def one_row_of(features: int = 8) -> Json:
    return {"rows": [{f"x{index}": 0.4 for index in range(features)}]}


def long_chains(seed: int = 0) -> Json:
    """A request that keeps every worker busy for longer than any measurement lasts."""
    return {**NETWORK, "inference": {"method": "metropolis", "warmup": 10**8}, "seed": seed}


def await_sampling(service: Service, dataset_id: str) -> None:
    """Return once the compiled kernels are loaded, in the workers and in the API."""
    inference = {"method": "metropolis", "warmup": 20_000, "draws": 100, "thin": 10}
    service.predict(service.fit(dataset_id, "y", **NETWORK, inference=inference), **one_row_of())


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def spread(times: list[float]) -> Json:
    median, p99, most = 1e3 * np.quantile(times, [0.5, 0.99, 1])
    return {"median_ms": median, "p99_ms": p99, "max_ms": most, "count": len(times)}


@contextmanager
def repeatable(service: Service, path: str, body: Json | None = None) -> Iterator[Callable]:
    """One request on a bare, open socket: an HTTP library would cost more than the service does."""
    content = b"" if body is None else json.dumps(body).encode()
    head = f"{'POST' if content else 'GET'} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
    head += f"Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n"
    request = head.encode() + content

    def send() -> None:
        connection.sendall(request)
        header = b"".join(iter(lambda: answer.readline().strip(), b""))
        reply = answer.read(int(re.search(rb"content-length: (\d+)", header)[1]))
        if not header.startswith(b"HTTP/1.1 200"):
            raise RuntimeError(reply)

    with (
        socket.create_connection(("127.0.0.1", service.port)) as connection,
        connection.makefile("rb") as answer,
    ):
        yield send


@contextmanager
def sampled(measure: Callable[[], Any], every: float) -> Iterator[list[Any]]:
    """Fill a list from another thread while the block runs."""
    found, done = [], threading.Event()

    def run() -> None:
        found.append(measure())
        while not done.wait(every):
            found.append(measure())

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield found
    finally:
        done.set()
        thread.join()


def memory(service: Service) -> tuple[float, float]:
    """The resident MiB of the API, and of the largest of its other processes."""
    api, others = psutil.Process(service.pid), [0]
    for child in api.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            others.append(child.memory_info().rss)
    return api.memory_info().rss / MIB, max(others) / MIB


def peaks(samples: list[tuple[float, float]]) -> Json:
    api, worker = np.max(samples, axis=0)
    return {"api_peak_mib": api, "worker_peak_mib": worker}
