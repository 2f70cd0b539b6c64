"""The commands of compose.yaml as processes: PostgreSQL, a scheduler, two workers, two APIs."""

import json
import os
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest
import yaml
from sqlalchemy import func, select

from app.settings import Settings
from app.storage.schema import blobs
from app.storage.store import Store
from tests.app.storage.databases import free_port, until
from tests.client import ok, problem
from tests.system.programs import (
    KEY,
    ROOT,
    Program,
    Service,
    chain,
    finish,
    line,
    mid_chain,
    saved,
    sockets_of,
)

SERVICES = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]


@pytest.fixture(scope="module")
def running(postgres, tmp_path_factory):
    folder, port, url = tmp_path_factory.mktemp("compose"), free_port(), postgres.create()
    # What compose and its network would fill in. Of two same options, the later one counts.
    here = {
        "ERRORBAR_DATABASE_URL": url,
        "ERRORBAR_SCHEDULER": f"tcp://127.0.0.1:{port}",
        "ERRORBAR_API_KEYS": KEY,
    }
    with ExitStack() as stack:

        def up(kind, name, *options):
            service = SERVICES[name]
            env = {
                key: value and here[key] for key, value in service.get("environment", {}).items()
            }
            env["ERRORBAR_DATA_DIR"] = str(folder / "unused")
            program = kind(folder, *service["command"], *options, env=env)
            return stack.enter_context(closing(program))

        loopback = ["--host", "127.0.0.1", "--port"]
        yield SimpleNamespace(
            scheduler=up(Program, "scheduler", *loopback, port, "--heartbeat", folder / "0.beat"),
            workers=[up(Program, "worker", "--heartbeat", folder / f"{n}.beat") for n in (1, 2)],
            apis=[up(Service, "api", *loopback, 0) for _ in range(2)],
            store=stack.enter_context(closing(Store(Settings(database_url=url), migrate=False))),
            postgres=postgres,
            folder=folder,
            url=url,
        )


@pytest.fixture
def stack(running):
    """The whole stack, recovered from the last test's fault."""
    for api in running.apis:
        until(lambda api=api: api.http.get("/ready").is_success)
        until(lambda api=api: api.metric("errorbar_workers") == 2)
    return running


def test_health_checks_pass_and_nothing_listens_beyond_its_address(stack):
    for number in range(3):
        beat = str(stack.folder / f"{number}.beat")
        check = SERVICES["worker"]["healthcheck"]["test"][1].replace("/tmp/heartbeat", beat)
        until(lambda check=check: subprocess.run(check, shell=True).returncode == 0)
    programs = [stack.scheduler, *stack.workers, *stack.apis]
    sockets = [s for program in programs for p in program.family() for s in sockets_of(p)]

    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}


def test_twenty_clients_on_two_replicas_make_one_job_a_model(stack):
    with ThreadPoolExecutor(20) as pool:
        models = list(pool.map(lambda n: stack.apis[n % 2].fit(line(100 + n % 5)), range(20)))

    model_ids = {model["id"] for model in models}
    jobs = [job for job in stack.store.list_jobs(100).items if job.model_id in model_ids]
    assert len(model_ids) == len(jobs) == 5
    assert {model["job_id"] for model in models} == {job.id for job in jobs}


def kill_worker(stack, address):
    next(filter(None, (each.worker_at(address) for each in stack.workers))).kill()


def replace_worker(stack, address):
    program = next(each for each in stack.workers if each.worker_at(address))
    assert program.end(signal.SIGTERM, group=True) == 0
    program.start()


def kill_apis(stack, _):
    for api in stack.apis:
        api.end(signal.SIGKILL)
    for api in stack.apis:
        api.start()


def kill_scheduler(stack, _):
    stack.scheduler.end(signal.SIGKILL)
    until(lambda: stack.apis[0].http.get("/ready").status_code == 503)
    ok(stack.apis[0].http.get("/v1/models"))
    stack.scheduler.start()


def restart_postgres(stack, _):
    # Checkpoints are not flushed until something durable follows them.
    ok(stack.apis[0].http.post("/v1/datasets", json={"rows": [{"acknowledged": 1}]}), 201)
    stack.postgres.crash()
    problem(stack.apis[0].http.get("/ready"), 503)
    problem(stack.apis[0].http.get("/v1/models"), 503)
    ok(stack.apis[0].http.get("/health"))
    stack.postgres.start()
    until(lambda: stack.apis[0].http.get("/ready").is_success)
    assert ok(stack.apis[0].http.get("/v1/datasets"))["items"][0]["preview"] == [
        {"acknowledged": 1}
    ]


@pytest.mark.parametrize(
    "fault",
    [
        kill_worker,
        pytest.param(replace_worker, marks=pytest.mark.slow),
        pytest.param(kill_apis, marks=pytest.mark.slow),
        pytest.param(kill_scheduler, marks=pytest.mark.slow),
        restart_postgres,
    ],
)
def test_a_fault_in_mid_chain_changes_no_draw(stack, unbroken, fault):
    first, second = stack.apis
    kept = first.fit(line())
    answer = ok(first.predict(kept))
    model = first.submit(chain())
    try:
        address = mid_chain(stack.store, model)
        reached = saved(stack.store, model)
        fault(stack, address)

        job = finish(stack.store, model, reached)

        assert second.draws(model) == unbroken
        assert ok(second.predict(kept)) == answer
        if fault in (kill_worker, replace_worker):
            assert job.attempts == (2 if fault is kill_worker else 1)
    finally:
        stack.store.delete_model(model["id"])


def test_a_small_fit_passes_long_chains_and_deleting_frees_everything(stack):
    first, second = stack.apis
    endless = first.submit(chain(draws=100_000))
    mid_chain(stack.store, endless)
    small = second.fit(line(seed=7))
    for api in stack.apis:
        ok(api.predict(small))
        assert api.metric("errorbar_cache_bytes") > 0
    assert first.job(endless)["status"] == "running"

    for model in ok(second.http.get("/v1/models"))["items"]:
        assert second.http.delete(f"/v1/models/{model['id']}").is_success

    def idle():
        processes = [process for worker in stack.workers for process in worker.family()]
        return all(process.cpu_percent(0.1) < 15 for process in processes)

    until(idle)
    until(lambda: first.metric("errorbar_cache_bytes") == 0)
    problem(first.predict(small), 404)
    with stack.store.database.read() as connection:
        assert connection.scalar(select(func.count()).where(blobs.c.owner.startswith("j_"))) == 0


def test_a_dump_restores_into_an_empty_database(stack, make_client):
    model = stack.apis[0].fit(line())
    programs, fresh = stack.postgres.programs, stack.postgres.create()

    dump = subprocess.check_output([programs / "pg_dump", "-Fc", stack.url])
    restore = [programs / "pg_restore", "--clean", "--if-exists", "--single-transaction"]
    subprocess.run([*restore, "-d", fresh], input=dump, check=True)

    restored = make_client(database_url=fresh)
    assert restored.predict(model, [{"x": 1}]) == ok(stack.apis[0].predict(model))["predictions"]
    assert restored.post("/v1/models", json=line(seed=8)).json()["status"] == "succeeded"


def test_compose_accepts_the_file_publishes_only_the_api_and_has_no_default_secret(tmp_path):
    compose = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    if subprocess.run(f"{' '.join(compose)} version", shell=True, capture_output=True).returncode:
        pytest.skip("Docker Compose is not installed")
    shutil.copy(ROOT / "compose.yaml", tmp_path)

    def config(secrets):
        (tmp_path / ".env").write_text(secrets)
        env = {key: os.environ[key] for key in ("PATH", "HOME")}
        command = [*compose, "config", "--format", "json"]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    assert "POSTGRES_PASSWORD" in config("ERRORBAR_API_KEYS=k").stderr
    assert "ERRORBAR_API_KEYS" in config("POSTGRES_PASSWORD=p").stderr
    services = json.loads(config("POSTGRES_PASSWORD=p\nERRORBAR_API_KEYS=k").stdout)["services"]
    ports = [(name, p["host_ip"]) for name, each in services.items() for p in each.get("ports", [])]
    assert ports == [("api", "127.0.0.1")]
