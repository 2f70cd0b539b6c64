"""`errorbar serve` on SQLite with its own workers, as a user runs it and as it gets killed."""

import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import numpy as np
import pytest

from app.cli.serve import may_listen
from app.settings import Settings
from app.storage.store import Store
from tests.app.storage.databases import until
from tests.client import ok, problem, rows_of
from tests.system.programs import ERRORBAR, Service, chain, finish, line, mid_chain, saved


@pytest.fixture
def serve(tmp_path):
    with ExitStack() as stack:

        def serve(workers=1, **options):
            arguments = ["--port", 0, "--data-dir", tmp_path / "data", "--workers", workers]
            return stack.enter_context(closing(Service(tmp_path, "serve", *arguments, **options)))

        yield serve


@pytest.fixture
def store(tmp_path):
    with closing(Store(Settings(data_dir=tmp_path / "data"), migrate=False)) as store:
        yield store


def run(*arguments, **env):
    command = [ERRORBAR, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | env, capture_output=True, text=True, timeout=60)


def test_a_chain_outlives_ctrl_c_and_kill(serve, store, unbroken):
    service = serve()
    kept = service.fit(line())
    answer = ok(service.predict(kept))
    model = service.submit(chain())

    with closing(HTTPConnection(service.http.base_url.netloc.decode())) as waiting:
        waiting.request("GET", f"/v1/jobs/{model['job_id']}?wait=300")
        problem(service.predict(model), 409)  # By now the service has read the earlier request.
        mid_chain(store, model)
        assert service.end(signal.SIGINT, group=True) == 0
        assert json.load(waiting.getresponse())["status"] == "running"
    service.start()
    mid_chain(store, model)
    assert store.get_job(model["job_id"]).attempts == 1
    service.end(signal.SIGKILL)
    reached = saved(store, model)
    service.start()

    assert finish(store, model, reached).attempts == 2
    assert service.draws(model) == unbroken
    assert ok(service.predict(kept)) == answer


def test_a_stop_while_the_workers_start_leaves_nothing_behind(serve):
    service = serve(workers=2)
    until(lambda: len(service.family()) == 4)  # With Python's resource tracker.

    assert service.end(signal.SIGTERM) == 0


@pytest.mark.slow
def test_two_servers_share_a_folder_and_a_backup_restores(
    serve, store, unbroken, tmp_path, make_client
):
    first, second = serve(), serve()
    kept = second.fit(line())
    answer = ok(first.predict(kept))
    with ThreadPoolExecutor() as pool:
        model, same = pool.map(lambda service: service.submit(chain()), [first, second])
    assert model["job_id"] == same["job_id"]
    mid_chain(store, model)

    with closing(sqlite3.connect(tmp_path / "data" / "errorbar.db")) as holding_up_checkpoints:
        holding_up_checkpoints.execute("BEGIN IMMEDIATE")
        reached = saved(store, model)
        backup = run("backup", tmp_path / "copy.db", "--data-dir", tmp_path / "data")

    assert backup.returncode == 0, backup.stderr
    assert first.end(signal.SIGTERM) == 0
    finish(store, model, reached)
    assert second.draws(model) == unbroken
    assert second.end() == 0
    store.close()
    shutil.rmtree(tmp_path / "data")
    (tmp_path / "data").mkdir()
    (tmp_path / "copy.db").rename(tmp_path / "data" / "errorbar.db")
    assert store.get_job(model["job_id"]).status == "running"
    restored = make_client(tmp_path / "data")
    assert restored.predict(kept, [{"x": 1}]) == answer["predictions"]
    finish(store, model, reached)
    assert restored.read(model, "draws")["draws"] == unbroken


def test_with_nothing_compiled_the_printed_request_works_at_once(serve, tmp_path):
    (tmp_path / "home").write_text("a file, so no cache can be made below it")
    homeless = {"HOME": str(tmp_path / "home"), "XDG_CACHE_HOME": "", "NUMBA_CACHE_DIR": ""}
    service = serve(env=homeless)
    sampler = service.submit(chain())

    printed = "".join(service.greeting[3:])
    reply = subprocess.run(printed, shell=True, capture_output=True, check=True).stdout

    assert json.loads(reply)["status"] == "succeeded"
    ok(service.predict(json.loads(reply)))
    ok(service.http.get("/ready"))
    assert service.job(sampler)["status"] == "queued"
    until(lambda: any((tmp_path / "data" / "kernels").iterdir()))
    assert service.end(signal.SIGTERM) == 0  # In the middle of compiling.


def test_a_full_disk_is_a_clear_error_and_damages_nothing(serve, tmp_path):
    (tmp_path / "data").mkdir()
    mount = f'mount -t tmpfs -o size=2m tmpfs "{tmp_path / "data"}" && exec "$@"'
    small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    if not shutil.which("unshare") or subprocess.run([*small_disk, "true"]).returncode:
        pytest.skip("making a small disk needs Linux and user namespaces")
    service = serve(wrapper=small_disk)
    kept = service.fit(line())
    answer = ok(service.predict(kept))
    rng = np.random.default_rng(0)

    def upload():
        table = rows_of(x=rng.normal(size=10_000), y=rng.normal(size=10_000))
        return service.http.post("/v1/datasets", json={"rows": table})

    many_draws = chain() | {"inference": {"method": "metropolis", "draws": 50_000, "thin": 1}}
    assert "disk filled up" in service.job(service.submit(many_draws), wait=240)["error"]
    stored = []
    while (last := upload()).status_code == 201:
        stored.append(last.json()["id"])

    assert "disk is full" in problem(last, 507)["detail"]
    assert ok(service.predict(kept)) == answer
    for dataset_id in stored:
        assert service.http.delete(f"/v1/datasets/{dataset_id}").is_success
    assert upload().status_code == 201
    service.fit(line(seed=1))


def test_refusals_at_the_start_take_one_line_that_says_what_to_change(tmp_path):
    Store(Settings(data_dir=tmp_path)).close()
    with closing(sqlite3.connect(tmp_path / "errorbar.db", isolation_level=None)) as database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    serve = ["serve", "--data-dir", tmp_path, "--port"]
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refusals = {
            "newer Errorbar": run(*serve, 0),
            "--port": run(*serve, taken.getsockname()[1]),
            "ERRORBAR_API_KEYS": run(*serve, 0, "--host", "0.0.0.0"),
            "ERRORBAR_MAX_ROWS": run(*serve, 0, ERRORBAR_MAX_ROWS="many"),
            "ERRORBAR_SCHEDULER": run("worker"),
        }

    for advice, result in refusals.items():
        assert (result.returncode, len(result.stderr.splitlines())) == (1, 1), result.stderr
        assert advice in result.stderr


def test_a_key_or_explicit_leave_allows_other_addresses():
    assert may_listen(Settings(), "::1")
    assert not may_listen(Settings(api_keys=" , "), "::")
    assert may_listen(Settings(api_keys="k"), "0.0.0.0")
    assert may_listen(Settings(allow_unauthenticated=True), "0.0.0.0")


def test_the_command_line_imports_nothing_heavy():
    code = "import sys, app.cli.main; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout

    assert "typer" in modules.split()
    assert not {"numpy", "pydantic", "sqlalchemy", "distributed", "fastapi"} & set(modules.split())
