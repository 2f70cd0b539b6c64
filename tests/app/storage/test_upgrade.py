"""The tables of 0.1.0, with its rows, brought up to date on each database."""

import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, func, insert, select

from app.errors import ConflictError
from app.storage.database import Database
from app.storage.store import Store
from tests.client import ok
from tests.system.make_store import STORES
from tests.system.test_old_stores import assert_answers_kept


@pytest.fixture
def old(settings, tmp_path):
    """Settings that name a database as 0.1.0 left it."""
    file = shutil.copy(STORES / "0.1.0/errorbar.db", tmp_path)
    if settings.database_url is None:
        return settings
    with (
        closing(sqlite3.connect(file)) as source,
        closing(Database(settings)) as database,
        database.write() as connection,
    ):
        config, tables = Config(attributes={"connection": connection}), MetaData()
        config.set_main_option("script_location", "app.storage:migrations")
        command.upgrade(config, *source.execute("SELECT * FROM alembic_version").fetchone())
        tables.reflect(connection, only=["datasets", "models", "jobs", "blobs"])
        source.row_factory = sqlite3.Row
        for table in tables.sorted_tables:
            rows = list(map(dict, source.execute(f"SELECT * FROM {table.name}")))
            connection.execute(insert(table), rows)
            if "number" in table.c:
                last = func.max(table.c.number)
                connection.execute(select(func.setval(f"{table.name}_number_seq", last)))
    return settings


def test_the_first_store_keeps_its_answers_and_takes_names(old, make_client):
    client = make_client(database_url=old.database_url)
    assert_answers_kept(client, STORES / "0.1.0")
    first, *_ = ok(client.get("/v1/models?q=KILNS"))["items"]

    ok(client.put("/v1/names/live", json={"model_id": first["id"]}))

    assert ok(client.get("/v1/models/live")) == first | {"names": ["live"]}
    assert ok(client.post("/v1/imports", content=client.get("/v1/models/live/export").content))


def test_an_upload_gives_an_old_table_and_its_models_a_zone(old, make_client):
    client = make_client(database_url=old.database_url)
    models = ok(client.get("/v1/models"))["items"]
    model = next(each for each in models if "day" in each["summary"]["features"])
    path, row = f"/v1/datasets/{model['dataset_id']}/rows", {"x": 0, "kiln": "A"}
    rows = ok(client.get(path))["rows"]
    (known,) = client.predict(model, [row | {"day": "2024-01-10"}])

    for hour in "02", "05":  # The first zone stays.
        zoned = [each | {"day": f"{each['day']}T{hour}:00+{hour}:00"} for each in rows]
        assert ok(client.post("/v1/datasets", json=zoned))["id"] == model["dataset_id"]

    assert ok(client.get(path))["rows"][0]["day"] == "2024-01-01T02:00:00+02:00"
    reply = ok(client.ask(model, "predictions", rows=[row | {"day": "2024-01-10T02:00"}]))
    assert (reply["predictions"], reply["warnings"][0]["code"]) == ([known], "time_zone")


def test_switches_at_the_same_moment_are_all_in_the_history(settings):
    with closing(Store(settings)) as store, ThreadPoolExecutor(4) as pool:
        ids = [store.publish(f"m_{k}", None, {}, {}, {})[0].id for k in range(8)]

        list(pool.map(lambda model_id: store.names.put("live", model_id), ids))

        name = store.names.get("live")
        assert sorted(model_id for model_id, _ in name.history) == ids
        assert name.history[0][0] == name.model_id == store.names.resolve("live")
        with pytest.raises(ConflictError):
            store.delete_model(name.model_id)
