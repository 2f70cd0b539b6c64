from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from sqlalchemy import func, select, update

from app.errors import ConflictError, InvalidError, NotFoundError, QueueFullError
from app.storage import blobs, ids, schema
from app.storage.store import Store

TABLE = {"x": np.arange(3.0)}


def count(store, table):
    with store.database.read() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def test_arrays_come_back_as_they_went_in_across_many_chunks(store):
    arrays = {
        "large": np.random.default_rng(0).normal(size=(3, blobs.CHUNK_BYTES // 7)),
        "file": np.array(["é", "a\0b"]),
        "names": np.array(7, dtype=np.uint64),
        "a/b": np.zeros((0, 4), dtype=np.float32),
    }
    store.put_dataset("ds_a", None, {}, arrays)

    back = store.dataset_arrays("ds_a")

    assert count(store, schema.blobs) == 4
    assert list(back) == list(arrays)
    for name, array in arrays.items():
        np.testing.assert_array_equal(back[name], array, strict=True)


def test_objects_are_never_pickled_and_a_newer_format_is_not_guessed_at(store):
    with pytest.raises(ValueError, match="pickle"):
        store.put_dataset("ds_a", None, {}, {"x": np.array([{}], dtype=object)})
    store.put_dataset("ds_a", None, {}, TABLE)
    with store.database.write() as connection:
        connection.execute(update(schema.blobs).values(format=blobs.FORMAT + 1))

    with pytest.raises(ConflictError, match="newer"):
        store.dataset_arrays("ds_a")


def test_a_known_dataset_keeps_its_first_name_and_any_text_survives(store):
    name, description = "a\0b\ud800", {"z": 1, "a": ["\0"]}

    first, new = store.put_dataset("ds_a", name, description, TABLE)
    second, new_again = store.put_dataset("ds_a", "other", {}, TABLE)

    assert (new, new_again) == (True, False)
    assert first == second == store.get_dataset("ds_a")
    assert (first.name, list(first.description.items())) == (name, list(description.items()))


def test_unknown_and_malformed_ids_are_not_found(store):
    lookups = [store.get_dataset, store.dataset_arrays, store.delete_dataset, store.get_model]
    for lookup in [*lookups, store.model_arrays, store.delete_model, store.get_job]:
        for unknown in ["m_0", "a\0", "\ud800"]:
            with pytest.raises(NotFoundError):
                lookup(unknown)
    with pytest.raises(NotFoundError, match="dataset"):
        store.submit("m_a", "ds_gone", {})


def test_pages_run_newest_first_and_are_not_shifted_by_changes(store):
    for number in range(5):
        store.put_dataset(f"ds_{number}", None, {}, TABLE)

    first = store.list_datasets(2)
    store.delete_dataset("ds_3")
    store.put_dataset("ds_new", None, {}, TABLE)
    rest = store.list_datasets(3, first.next)

    assert [each.id for each in first.items + rest.items] == [f"ds_{n}" for n in (4, 3, 2, 1, 0)]
    assert rest.next is None
    with pytest.raises(InvalidError, match="cursor"):
        store.list_datasets(2, "9" * 30)


def test_simultaneous_requests_from_two_stores_make_one_job_a_model(settings, store):
    with closing(Store(settings)) as other, ThreadPoolExecutor(20) as pool:

        def request(number):
            either = (store, other)[number % 2]
            either.put_dataset("ds_a", None, {}, TABLE)
            return either.submit(f"m_{number % 3}", "ds_a", {})

        answers = list(pool.map(request, range(40)))

    assert sum(new for _, new in answers) == 3
    assert len({model.job_id for model, _ in answers}) == count(store, schema.jobs) == 3


def test_a_cancelled_model_gets_one_new_job(store):
    first, _ = store.submit("m_a", None, {})
    assert store.cancel_job(first.job_id)[1]
    assert not store.cancel_job(first.job_id)[1]

    with ThreadPoolExecutor(8) as pool:
        again = {m.job_id for m, _ in pool.map(lambda _: store.submit("m_a", None, {}), range(8))}

    assert again == {store.model_version("m_a")} != {first.job_id}
    assert [job.status for job in store.list_jobs(9).items] == ["queued", "cancelled"]
    assert store.queue_counts() == {"queued": 1, "running": 0}


def test_a_full_queue_refuses_new_fits_only(settings):
    with closing(Store(settings.model_copy(update={"max_queue": 1}))) as store:
        first, _ = store.submit("m_a", None, {})

        with pytest.raises(QueueFullError, match="ERRORBAR_MAX_QUEUE"):
            store.submit("m_b", None, {})

        assert store.submit("m_a", None, {}) == (first, False)
        assert store.model_version("m_b") is None


def test_deleting_leaves_nothing_behind(settings, store):
    large = {"x": np.ones(2**20)}
    store.put_dataset("ds_a", None, {}, large)
    model, _ = store.publish("m_a", "ds_a", {}, {"summary": {}}, large)
    assert (model.status, model.report) == ("succeeded", {"summary": {}})
    assert store.get_job(model.job_id).fraction == 1
    assert store.job_statuses([model.job_id, "j_0"]).keys() == {model.job_id}
    store.submit("m_b", "ds_a", {})
    store.queue.claim("worker", compiled=True)
    with pytest.raises(ConflictError, match="m_a"):
        store.delete_dataset("ds_a")

    store.delete_model("m_a")
    store.delete_model("m_b")
    store.delete_dataset("ds_a")

    assert [count(store, table) for table in schema.metadata.sorted_tables] == [0] * 7
    assert sum(file.stat().st_size for file in settings.data_dir.iterdir()) < 2**18


def test_a_model_id_depends_on_data_request_and_engine_but_not_on_key_order(monkeypatch):
    first = ids.model_id("ds_a", {"a": 1, "b": 2})
    others = {ids.model_id("ds_b", {"a": 1, "b": 2}), ids.model_id("ds_a", {"a": 1, "b": 3})}
    assert ids.model_id("ds_a", {"b": 2, "a": 1}) == first
    monkeypatch.setattr(ids, "ENGINE_REVISION", ids.ENGINE_REVISION + 1)
    assert len({first, *others, ids.model_id("ds_a", {"a": 1, "b": 2})}) == 4
