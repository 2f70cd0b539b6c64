"""Fits that misbehave, on one local cluster of real worker processes."""

import asyncio
import threading
from contextlib import closing, suppress

import distributed
import psutil
import pytest
from numpy.testing import assert_array_equal

from app.jobs.cluster import DaskExecutor
from app.jobs.dispatcher import Dispatcher
from app.settings import MIB, Settings
from app.storage.store import Store
from tests.app.jobs import toy
from tests.app.storage.databases import free_port, until


class Cluster:
    def __init__(self, folder):
        settings = Settings(
            data_dir=folder,
            workers=2,
            slice_seconds=0.1,
            max_attempts=2,
            max_worker_bytes=400 * MIB,
        )
        self.store = Store(settings)
        self.dispatcher = Dispatcher(self.store, settings, DaskExecutor(settings, toy.Toy))
        self.dispatcher.start()

    def submit(self, **spec):
        model = toy.submit(self.store, **spec)
        self.dispatcher.wake()
        return model.job_id

    def end(self, job_id):
        return asyncio.run(self.dispatcher.wait(job_id, 120))

    def close(self):
        self.dispatcher.stop()
        self.store.close()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with closing(Cluster(tmp_path_factory.mktemp("cluster"))) as cluster:
        yield cluster


def workers_on(trail):
    lines = trail.read_text().splitlines() if trail.exists() else []
    return {int(line.split()[0]) for line in lines}


def test_workers_run_side_by_side_on_one_thread_and_on_loopback(cluster, tmp_path):
    spec = {"fault": "meet", "folder": str(tmp_path), "trail": str(tmp_path / "trail"), "units": 2}

    job = cluster.end(cluster.submit(**spec))

    assert_array_equal(cluster.store.model_arrays(job.id)["walks"], toy.unbroken(**spec))
    workers = [psutil.Process(pid) for pid in workers_on(tmp_path / "trail")]
    assert [worker.environ()["OPENBLAS_NUM_THREADS"] for worker in workers] == ["1", "1"]
    sockets = [each for p in [psutil.Process(), *workers] for each in p.net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}


def test_a_fit_that_keeps_killing_its_worker_fails_alone(cluster):
    spec = {"steps": 20, "pause": 0.02}
    bystander = cluster.submit(**spec)

    killer = cluster.end(cluster.submit(fault="exit"))

    assert (killer.status, killer.attempts) == ("failed", 2)
    assert "ERRORBAR_MAX_ATTEMPTS" in killer.error
    assert cluster.end(bystander).attempts == 1
    assert_array_equal(cluster.store.model_arrays(bystander)["walks"], toy.unbroken(**spec))


def test_a_fit_that_outgrows_its_memory_fails_at_its_first_attempt(cluster):
    ended = []
    cluster.dispatcher.on_end.append(ended.append)

    job = cluster.end(cluster.submit(fault="hoard", bytes=450 * MIB, units=1, pause=3600))

    assert (job.status, job.attempts) == ("failed", 1)
    assert "ERRORBAR_MAX_WORKER_BYTES" in job.error
    until(lambda: job in ended)


def test_a_stop_that_dask_swallows_still_stops(tmp_path, monkeypatch):
    closing_client = threading.Event()

    async def close(client):
        closing_client.set()
        with suppress(asyncio.CancelledError):  # As Dask's own does.
            await asyncio.sleep(60)

    monkeypatch.setattr(distributed.Client, "close", close)
    monkeypatch.setattr("app.jobs.cluster._TIMEOUT_SECONDS", 0.1)
    executor = DaskExecutor(Settings(data_dir=tmp_path, scheduler=f"tcp://127.0.0.1:{free_port()}"))
    executor.start(lambda _: None)
    assert closing_client.wait(60)

    stopping = threading.Thread(target=executor.stop, daemon=True)
    stopping.start()

    until(lambda: not stopping.is_alive(), 30)


def test_cancelling_a_fit_that_does_not_listen_ends_its_process(cluster, tmp_path):
    job_id = cluster.submit(fault="hang", trail=str(tmp_path / "trail"))
    [pid] = until(lambda: workers_on(tmp_path / "trail"))

    cluster.dispatcher.cancel(job_id)

    until(lambda: not psutil.pid_exists(pid))
    assert cluster.store.get_job(job_id).status == "cancelled"
    both = cluster.submit(fault="meet", folder=str(tmp_path), units=2)
    assert cluster.end(both).status == "succeeded"


def test_cancelling_replaces_a_frozen_worker(cluster, tmp_path):
    job_id = cluster.submit(fault="hang", units=1, trail=str(tmp_path / "trail"))
    [pid] = until(lambda: workers_on(tmp_path / "trail"))
    psutil.Process(pid).suspend()

    cluster.dispatcher.cancel(job_id)

    until(lambda: not psutil.pid_exists(pid), 30)  # Dask by itself would take over two minutes.
    both = cluster.submit(fault="meet", folder=str(tmp_path), units=2)
    assert cluster.end(both).status == "succeeded"
