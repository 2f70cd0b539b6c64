"""How the service behaves while it is busy."""

import json
import re
import statistics
import subprocess
import tempfile
import time
from functools import partial
from itertools import count
from pathlib import Path

from benchmarks.server import Json, Service, serving, to_csv
from benchmarks.service.tools import (
    NETWORK,
    await_sampling,
    long_chains,
    memory,
    one_row_of,
    peaks,
    repeatable,
    sampled,
    seconds,
    spread,
    table,
)

WRK_SCRIPT = """
wrk.method = "POST"
wrk.headers["Content-Type"] = "application/json"
wrk.body = [==[%s]==]
done = function(summary, latency)
  local e = summary.errors
  local errors = e.connect + e.read + e.write + e.status + e.timeout
  print(summary.requests, summary.duration, latency:percentile(50), latency:percentile(99), errors)
end
"""


def many_rows(size: float) -> Json:
    """100,000 rows with quantiles, from Laplace and from 4,000 draws, beside small requests."""
    file = to_csv(table(round(100_000 * size), seed=1))
    draws = {"method": "metropolis", "chains": 4, "warmup": 5000, "draws": 1000, "thin": 5}
    with serving() as service:
        dataset = service.upload(table(500))
        default = service.fit(dataset, "y")
        models = {
            "default": default,
            "draws": service.fit(dataset, "y", **NETWORK, inference=draws),
        }
        return {name: _predict_beside(service, m, file, default) for name, m in models.items()}


def _predict_beside(service: Service, model: Json, file: bytes, other: Json) -> Json:
    path = f"/v1/models/{model['id']}/predictions?quantiles=0.25&quantiles=0.75"
    for warmed in (model, other):
        service.predict(warmed, **one_row_of())
    before = memory(service)[0]
    with (
        repeatable(service, "/health") as health,
        repeatable(service, f"/v1/models/{other['id']}/predictions", one_row_of()) as single,
        sampled(lambda: (seconds(health), seconds(single), memory(service)[0]), 0.02) as found,
    ):
        taken = seconds(lambda: service.http.post(path, content=file).raise_for_status())
    healths, singles, sizes = map(list, zip(*found, strict=True))
    figures = {"seconds": taken, "api_before_mib": before, "api_peak_mib": max(sizes)}
    return figures | {"health": spread(healths), "one_row": spread(singles)}


def fairness(size: float) -> Json:
    """A default fit of 50 rows, alone and while both workers run long chains."""
    seeds = count()
    with serving() as service:
        small, large = service.upload(table(50)), service.upload(table(1000))
        await_sampling(service, large)

        def small_fits() -> Json:
            fit = lambda: service.fit(small, "y", seed=next(seeds))  # noqa: E731
            return spread([seconds(fit) for _ in range(max(2, round(10 * size)))])

        alone = small_fits()
        long = service.submit(large, "y", 3, **long_chains())
        beside = small_fits()
        status = service.http.get(f"/v1/jobs/{long['job_id']}").json()["status"]
    return {"alone": alone, "beside_long_chains": beside, "long_job_afterwards": status}


def workers(size: float) -> Json:
    """Four HMC chains on one worker and on two; the median of three seeds."""
    paths = round(1000 * size)
    inference = {"method": "hmc", "warmup": paths, "draws": paths, "leapfrog_steps": 100}
    times = {}
    for number in (1, 2):
        with serving(workers=number) as service:
            dataset = service.upload(table(1000))
            await_sampling(service, dataset)
            fit = partial(service.fit, dataset, "y", **NETWORK, inference=inference)
            times[number] = statistics.median(seconds(partial(fit, seed=s)) for s in range(3))
    return {"one_seconds": times[1], "two_seconds": times[2], "ratio": times[1] / times[2]}


def small_fit(size: float) -> Json:
    """A default fit of 400 rows on one worker and on two; the median of five seeds."""
    times = {}
    for number in (1, 2):
        with serving(workers=number) as service:
            dataset = service.upload(table(round(400 * size)))
            await_sampling(service, dataset)  # or the compiler's process has one of the cores
            fit = partial(service.fit, dataset, "y")
            times[number] = statistics.median([seconds(partial(fit, seed=s)) for s in range(6)][1:])
    return {"one_seconds": times[1], "two_seconds": times[2], "ratio": times[1] / times[2]}


def sustained(size: float) -> Json:
    """wrk: 32 connections predict one row for a minute, while fits run. Needs wrk on the PATH."""
    seeds = count()
    with serving() as service, tempfile.TemporaryDirectory() as folder:
        small, large = service.upload(table(50)), service.upload(table(1000))
        model = service.fit(large, "y")
        await_sampling(service, large)
        service.submit(large, "y", **long_chains())
        script = Path(folder, "request.lua")
        script.write_text(WRK_SCRIPT % json.dumps(one_row_of()))
        url = f"http://127.0.0.1:{service.port}/v1/models/{model['id']}/predictions"
        command = ["wrk", "-t1", "-c32", f"-d{max(1, round(60 * size))}s", "-s", script, url]
        time.sleep(2)
        with (
            sampled(lambda: memory(service), 1) as sizes,
            sampled(lambda: service.submit(small, "y", 60, seed=next(seeds)), 2) as fits,
        ):
            output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    requests, microseconds, median, p99, errors = map(int, re.findall(r"\d+", output)[-5:])
    return {
        "requests_a_second": 1e6 * requests / microseconds,
        "median_ms": median / 1e3,
        "p99_ms": p99 / 1e3,
        "errors": errors,
        "fits_meanwhile": [fit["status"] for fit in fits].count("succeeded"),
        "fits_asked": len(fits),
        "api_mib_at_each_quarter": [sizes[(len(sizes) - 1) * q // 4][0] for q in range(5)],
        **peaks(sizes),
    }
