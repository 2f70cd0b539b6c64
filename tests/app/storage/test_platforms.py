"""Databases as operators have them: read-only, old, oddly encoded, or behind PgBouncer."""

import os
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import numpy as np
import psycopg
import pytest
from sqlalchemy import make_url

from app.errors import UnavailableError
from app.settings import Settings
from app.storage import blobs, database
from app.storage.database import UnusableStoreError, has_wal_reset_race
from app.storage.store import Store
from app.tables.options import TableLimits
from app.tables.reading import table_from_rows
from tests.app.storage.databases import free_port, listens, until
from tests.client import ok, problem, rows_of
from tests.listening import program

ROWS = rows_of(größe=range(12), y=[1.5, 2, 4, 3, 6, 5, 8, 7, 9, 12, 10, 11])
LINEAR = {"kind": "linear"}


def set_read_only(settings, value):
    if settings.database_url is None:
        # Permissions do not bind root, but SQLite will not write a file of a later format.
        with (settings.data_dir / "errorbar.db").open("r+b") as file:
            file.seek(18)
            file.write(bytes([3 if value else 2]))
        return
    url = settings.database_url.get_secret_value()
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("SET default_transaction_read_only = off")
        name = make_url(url).database
        connection.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = {value}")


def test_a_read_only_database_is_not_ready_says_why_and_its_fits_go_on_later(
    settings, store, make_client
):
    table = table_from_rows(ROWS, TableLimits())
    store.put_dataset("ds_a", None, {}, table.to_arrays())
    queued, _ = store.submit("m_a", "ds_a", {"target": "y", "family": LINEAR})
    store.close()
    set_read_only(settings, True)
    client = make_client(database_url=settings.database_url)

    for response in (client.get("/ready"), client.post("/v1/datasets", json={"rows": ROWS})):
        assert "read-only" in problem(response, 503)["detail"]
    assert ok(client.get(f"/v1/jobs/{queued.job_id}"))["status"] == "queued"

    set_read_only(settings, False)
    until(lambda: client.get("/ready").is_success)
    assert ok(client.get(f"/v1/jobs/{queued.job_id}?wait=60"))["status"] == "succeeded"


def test_readiness_does_not_wait_for_another_writer(store):
    with store.database.write(), ThreadPoolExecutor() as pool:
        assert pool.submit(store.ping).result(20) is None


def test_a_transaction_that_postgresql_ends_for_idling_may_be_tried_again(postgres):
    url = postgres.create() + "?options=-c%20idle_in_transaction_session_timeout%3D300"

    def dawdle():
        with store.database.write() as connection:
            connection.exec_driver_sql("SELECT 1")
            time.sleep(0.5)
            connection.exec_driver_sql("SELECT 1")

    Store(Settings(database_url=url.partition("?")[0])).close()
    with closing(Store(Settings(database_url=url))) as store:
        with pytest.raises(UnavailableError):
            dawdle()
        assert store.submit("m_a", None, {})[1]


@contextmanager
def pgbouncer(postgres, url):
    """In its strictest usual mode, where each transaction may get another connection."""
    port, folder = free_port(), postgres.folder
    (folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=errorbar\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = any\npool_mode = transaction\nserver_round_robin = 1\n"
    )
    command = program("pgbouncer", "/usr/sbin/pgbouncer", advice="Install it to test a pooler.")
    user = "nobody" if os.geteuid() == 0 else None
    with subprocess.Popen([command, "-q", "pgbouncer.ini"], cwd=folder, user=user) as process:
        try:
            until(lambda: listens(port))
            yield url.replace(f":{postgres.port}/", f":{port}/")
        finally:
            process.kill()


def do_a_whole_job(client):
    ok(client.get("/ready"))
    for seed in range(3):
        model = client.fit(ROWS, family=LINEAR, seed=seed)
        assert model["summary"]["features"] == ["größe"]
        for _ in range(4):
            assert client.predict(model, [{"größe": 5}])[0]["mean"] == pytest.approx(6, abs=0.5)
        assert client.delete(f"/v1/models/{model['id']}").is_success


def test_behind_pgbouncer(postgres, make_client):
    with pgbouncer(postgres, postgres.create()) as url:
        client = make_client(database_url=url)

        do_a_whole_job(client)

        with client.app.state.context.store.database.write() as connection:
            shown = connection.exec_driver_sql("SHOW idle_in_transaction_session_timeout")
            assert shown.scalar() == "2min"


def test_a_sql_ascii_database_works(postgres, make_client):
    url = postgres.create("ENCODING 'SQL_ASCII' TEMPLATE template0")

    do_a_whole_job(make_client(database_url=url))


def test_an_old_sqlite_is_refused_in_one_line(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))

    with pytest.raises(UnusableStoreError, match=r"^.*3\.35 or later.*$"):
        Store(Settings(data_dir=tmp_path))


def test_which_versions_have_the_wal_reset_race():
    assert all(
        map(has_wal_reset_race, [(3, 40, 1), (3, 44, 5), (3, 45, 9), (3, 50, 6), (3, 51, 2)])
    )
    assert not any(map(has_wal_reset_race, [(3, 44, 6), (3, 50, 7), (3, 51, 3), (3, 53, 0)]))


def test_with_that_race_no_commit_or_checkpoint_can_overlap_another(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "has_wal_reset_race", lambda version: True)
    connect, seen = sqlite3.connect, []

    def note(statement):
        if statement.startswith(("COMMIT", "PRAGMA wal", "PRAGMA inc")):
            with closing(connect(tmp_path / "errorbar.db-lock", timeout=0)) as other:
                try:
                    other.execute("BEGIN IMMEDIATE")
                    seen.append((statement[:10], "free"))
                except sqlite3.OperationalError:
                    seen.append((statement[:10], "locked"))

    def traced(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(note)
        return connection

    monkeypatch.setattr(sqlite3, "connect", traced)
    monkeypatch.setattr(sqlite3.dbapi2, "connect", traced)
    with closing(Store(Settings(data_dir=tmp_path))) as store:
        store.put_dataset("ds_a", None, {}, {"x": np.ones(10_000)})
        store.delete_dataset("ds_a")

    assert set(seen) == {(start, "locked") for start in ("COMMIT", "PRAGMA wal", "PRAGMA inc")}


def test_packed_arrays_hold_no_buffer_of_another_object():
    """Python 3.12.1 crashes on a `BytesIO` and its view in a cycle, as a failed write makes."""
    assert type(blobs.pack({"x": np.ones(3)})) is bytes
