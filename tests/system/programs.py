"""The `errorbar` command as real processes, and a chain long enough to interrupt."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import numpy as np
import psutil
from sqlalchemy import func, select

from app.storage.schema import PLAN, claims, jobs, units
from core.inference.mcmc.method import PHASE as SAMPLING
from tests.app.storage.databases import until
from tests.client import ok, rows_of

ROOT = Path(__file__).parents[2]
ERRORBAR = str(Path(sys.executable).with_name("errorbar"))
KEY = "a-key-that-no-log-may-show"
# Frequent checkpoints and short leases, so that a few seconds hold a fault and the recovery.
BRISK = {"ERRORBAR_SLICE_SECONDS": "0.1", "ERRORBAR_LEASE_SECONDS": "3"}

_x = np.linspace(-2, 2, 200)
ROWS = rows_of(x=_x, y=np.sin(2 * _x) + 0.1 * np.random.default_rng(0).normal(size=200))


def line(seed=0):
    return {"rows": ROWS[::20], "target": "y", "family": {"kind": "linear"}, "seed": seed}


def chain(draws=400):
    """About three seconds of one core."""
    inference = {"method": "metropolis", "chains": 2, "warmup": 2000, "draws": draws, "thin": 2000}
    family = {"kind": "network", "hidden": [8]}
    return {"rows": ROWS, "target": "y", "family": family, "inference": inference}


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


def sockets_of(process):
    with suppress(psutil.NoSuchProcess):
        return process.net_connections()
    return []


class Program:
    """One command, in a process group of its own as under a shell, with its log in a file."""

    def __init__(self, folder, *arguments, env=None, wrapper=()):
        self.log = folder / f"{arguments[0]}-{len(list(folder.glob('*.log')))}.log"
        self._command = [*wrapper, ERRORBAR, *map(str, arguments)]
        self._env = os.environ | BRISK | (env or {})
        self._env.pop("PYTHONDONTWRITEBYTECODE", None)  # Or every process compiles all the source.
        self._seen = set()
        self.start()

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self._command,
                env=self._env,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                start_new_session=True,
            )

    def family(self):
        """The process and its descendants, remembered so that orphans can be found later."""
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(self.process.pid)
            family = [parent, *parent.children(recursive=True)]
            self._seen.update(family)
            return family
        return []

    def worker_at(self, address):
        port = int(address.rpartition(":")[2])
        for process in self.family()[1:]:
            if any(each.laddr.port == port for each in sockets_of(process)):
                return process
        return None

    def end(self, number=signal.SIGTERM, group=False):
        """Signal the program and return its exit code. Whatever it started must go with it."""
        if self.process.poll() is None:
            self.family()
            (os.killpg if group else os.kill)(self.process.pid, number)
        try:
            code = self.process.wait(60)
            until(lambda: all(map(is_gone, self._seen)), 30)
        finally:
            self.process.stdout.close()
            for process in self._seen:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        return code

    def close(self):
        """Stop, and check that every line of the log is JSON and gives nothing away."""
        self.end()
        text = self.log.read_text()
        for secret in ["Traceback", ".py", str(self.log.parent), KEY, "hunter2"]:
            assert secret not in text, text
        for entry in text.splitlines():
            assert entry.startswith("{"), text
            assert json.loads(entry)["level"]


class Service(Program):
    """A `serve` command, with a client for it."""

    def start(self):
        super().start()
        self._http = None

    @property
    def http(self):
        if self._http is None:
            self.greeting = [self.process.stdout.readline() for _ in range(5)]
            assert "ready" in self.greeting[0], self.log.read_text()
            self._http = httpx.Client(
                base_url=self.greeting[0].split()[-1],
                headers={"Authorization": f"Bearer {KEY}"},
                timeout=300,
                limits=httpx.Limits(max_keepalive_connections=0),
                trust_env=False,
            )
        return self._http

    def submit(self, request):
        answer = self.http.post("/v1/models?wait=0", json=request)
        assert answer.is_success, answer.text
        return answer.json()

    def fit(self, request):
        model = ok(self.http.post("/v1/models?wait=240", json=request))
        assert model["status"] == "succeeded", model["error"]
        return model

    def job(self, model, wait=0):
        return ok(self.http.get(f"/v1/jobs/{model['job_id']}", params={"wait": wait}))

    def draws(self, model):
        return ok(self.http.get(f"/v1/models/{model['id']}/draws"))["draws"]

    def predict(self, model):
        return self.http.post(f"/v1/models/{model['id']}/predictions", json={"rows": [{"x": 1}]})

    def metric(self, name):
        lines = self.http.get("/metrics").text.splitlines()
        return next(float(each.split()[-1]) for each in lines if each.startswith(f"{name} "))


def saved(store, model):
    """How far the checkpoints reach. Unlike a job's `fraction`, this would show a fresh start."""
    done = select(func.avg(units.c.fraction)).where(
        units.c.job_id == jobs.c.id, units.c.position != PLAN
    )
    reach = jobs.c.stage_start + (jobs.c.stage_end - jobs.c.stage_start) * done.scalar_subquery()
    with store.database.read() as connection:
        return connection.scalar(select(reach).where(jobs.c.id == model["job_id"]))


def mid_chain(store, model):
    """Wait for the chains' next checkpoint, and return the address of a worker on one."""
    this_job, before = jobs.c.id == model["job_id"], saved(store, model) or 0
    sampling = select(jobs.c.stage_start).where(this_job, jobs.c.phase == SAMPLING)
    holder = select(claims.c.worker).where(claims.c.job_id == model["job_id"])

    def worker():
        assert not store.get_job(model["job_id"]).ended, "the chain ended before the fault"
        with store.database.read() as connection:
            start = connection.scalar(sampling)
            moved = start is not None and (saved(store, model) or 0) > max(start, before)
            return moved and connection.scalar(holder)

    return until(worker, 240)


def finish(store, model, reached):
    """Wait for the job's end, checking all the while that it keeps what it had `reached`."""

    def ended():
        reach = saved(store, model)
        assert reach is None or reach >= reached
        return (job := store.get_job(model["job_id"])).ended and job

    job = until(ended, 240)
    assert job.status == "succeeded", job.error
    return job
