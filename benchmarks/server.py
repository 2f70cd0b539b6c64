"""Run `errorbar serve` on a free port and an empty store, and talk to it.

with serving(workers=2) as service:
    model = service.fit(service.upload({"x": x, "y": y}), "y")
    scores = service.evaluate(model, service.upload({"x": x_test, "y": y_test}))
"""

import io
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import numpy as np

Json = dict[str, Any]

# As a module, so that the service is that of the checkout in which the benchmark runs.
ERRORBAR = (sys.executable, "-m", "errorbar")
_TROUBLE = re.compile(r'"level": "(warning|error)"')


@dataclass(frozen=True)
class Service:
    """`start_seconds` runs from the command to the first 200 of /ready."""

    http: httpx.Client
    pid: int
    port: int
    start_seconds: float

    def get(self, path: str) -> Json:
        return _checked(self.http.get(path))

    def post(self, path: str, **request: Any) -> Json:
        return _checked(self.http.post(path, **request))

    def upload(self, table: Mapping[str, Any] | bytes) -> str:
        """Store a file's bytes, or columns by name. Returns the dataset's id."""
        content = table if isinstance(table, bytes) else to_csv(table)
        return self.post("/v1/datasets", content=content)["id"]

    def submit(self, dataset_id: str, target: str, wait: float = 0, **fields: Any) -> Json:
        request = {"dataset_id": dataset_id, "target": target, **fields}
        return self.post("/v1/models", params={"wait": wait}, json=request)

    def fit(self, dataset_id: str, target: str, **fields: Any) -> Json:
        """The model, once it has succeeded, however long that takes."""
        model = self.submit(dataset_id, target, 300, **fields)
        while model["status"] in ("queued", "running"):
            model = _checked(self.http.get(f"/v1/models/{model['id']}", params={"wait": 300}))
        if model["status"] != "succeeded":
            raise RuntimeError(f"The fit {model['status']}: {model['error']}")
        return model

    def predict(self, model: Json, **request: Any) -> list[Json]:
        return self.post(f"/v1/models/{model['id']}/predictions", json=request)["predictions"]

    def evaluate(self, model: Json, dataset_id: str) -> Json:
        return self.post(f"/v1/models/{model['id']}/evaluations", json={"dataset_id": dataset_id})

    def delete(self, model: Json) -> None:
        self.http.delete(f"/v1/models/{model['id']}").raise_for_status()


@contextmanager
def serving(
    workers: int = 2, command: Sequence[str] = ERRORBAR, **settings: Any
) -> Iterator[Service]:
    """`settings` are fields of app.settings.Settings. Only warnings and errors are shown."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    environment = {k: v for k, v in os.environ.items() if not k.startswith("ERRORBAR_")}
    environment |= {f"ERRORBAR_{name.upper()}": str(value) for name, value in settings.items()}
    with (
        tempfile.TemporaryDirectory() as folder,
        open(Path(folder, "log"), "w") as log,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=900, trust_env=False) as http,
    ):
        arguments = [*command, "serve", "--port", str(port)]
        arguments += ["--data-dir", folder, "--workers", str(workers)]
        started = time.perf_counter()
        process = subprocess.Popen(arguments, env=environment, stdout=log, stderr=log)
        try:
            _await_ready(http, process)
            yield Service(http, process.pid, port, time.perf_counter() - started)
        finally:
            process.terminate()
            process.wait()
            with open(log.name) as lines:
                quiet = process.returncode <= 0
                sys.stderr.writelines(line for line in lines if not quiet or _TROUBLE.search(line))


def to_csv(columns: Mapping[str, Any]) -> bytes:
    """Columns of numbers or plain words, with every digit kept."""
    text = io.StringIO()
    print(*columns, sep=",", file=text)
    for row in zip(*(np.asarray(values).tolist() for values in columns.values()), strict=True):
        print(*row, sep=",", file=text)
    return text.getvalue().encode()


def _await_ready(http: httpx.Client, process: subprocess.Popen[bytes]) -> None:
    while process.poll() is None:
        try:
            if http.get("/ready").is_success:
                return
        except httpx.TransportError:
            pass
        time.sleep(0.05)
    raise RuntimeError(f"errorbar serve ended with status {process.returncode}")


def _checked(response: httpx.Response) -> Json:
    if response.is_error:
        raise RuntimeError(f"{response.status_code}: {response.text}")
    return response.json()
