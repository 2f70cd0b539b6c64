import multiprocessing
from contextlib import closing

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import event

from app.errors import NotFoundError, StorageFullError, UnavailableError
from app.settings import Settings
from app.storage import schema
from app.storage.database import Database, UnusableStoreError
from app.storage.store import Store
from tests.app.storage.databases import free_port


def test_migrations_build_exactly_the_declared_tables(store):
    with store.database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []
    assert store.database.revision() == schema.REVISION


def start_replica(settings, together):
    import alembic.command  # noqa: F401 (so that all reach the database at the same moment)

    together.wait()
    Store(settings).submit("m_a", None, {})


def test_replicas_that_start_together_migrate_once(settings):
    context = multiprocessing.get_context("spawn")
    together = context.Barrier(3)
    replicas = [context.Process(target=start_replica, args=(settings, together)) for _ in range(3)]
    for replica in replicas:
        replica.start()
    for replica in replicas:
        replica.join()

    assert [replica.exitcode for replica in replicas] == [0, 0, 0]
    with closing(Store(settings)) as store:
        assert len(store.list_jobs(9).items) == 1


def test_a_newer_database_is_refused(settings, store):
    with store.database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")

    with closing(Database(settings)) as older, pytest.raises(UnusableStoreError, match="newer"):
        older.migrate()


@pytest.mark.parametrize("url", ["mysql://u:secret@h/d", "secret", "sqlite://"])
def test_a_bad_address_is_explained_without_being_quoted(url):
    with pytest.raises(UnusableStoreError, match="ERRORBAR_DATABASE_URL") as raised:
        Store(Settings(database_url=url))
    assert "secret" not in str(raised.value)


def test_an_absent_server_is_unavailable():
    with pytest.raises(UnavailableError):
        Store(Settings(database_url=f"postgres://u:p@127.0.0.1:{free_port()}/d"))


def test_a_full_database_refuses_the_write_and_keeps_the_rest(settings, store):
    store.put_dataset("ds_old", None, {}, {"x": np.arange(3)})
    if store.database.is_sqlite:
        store.close()
        limit = "PRAGMA max_page_count=400"
        event.listen(store.database.engine, "connect", lambda raw, _: raw.execute(limit))
    else:
        with store.database.write() as connection:
            connection.exec_driver_sql(
                "CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql"
                " AS $$ BEGIN RAISE disk_full; END $$;"
                " CREATE TRIGGER fill BEFORE INSERT ON blobs FOR EACH ROW WHEN (NEW.part > 0)"
                " EXECUTE FUNCTION fill()"
            )

    with pytest.raises(StorageFullError, match="Free some space"):
        store.put_dataset("ds_new", None, {}, {"x": np.ones(2**19)})

    with pytest.raises(NotFoundError):
        store.dataset_arrays("ds_new")
    assert store.dataset_arrays("ds_old")["x"].tolist() == [0, 1, 2]
    assert store.put_dataset("ds_new", None, {}, {"x": np.ones(9)})[1]
