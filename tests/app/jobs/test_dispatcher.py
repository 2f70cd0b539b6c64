"""The dispatcher and the slices, with workers in threads, on both databases."""

import asyncio
from collections import Counter
from contextlib import ExitStack

import pytest
from numpy.testing import assert_array_equal

from app.errors import StorageFullError, UnavailableError
from app.jobs import dispatcher as dispatching
from app.jobs import worker
from app.jobs.dispatcher import Dispatcher
from app.storage import checkpoints
from tests.app.jobs import toy
from tests.app.storage.databases import until
from tests.threads import ThreadExecutor

ENDLESS = {"steps": 100_000, "pause": 0.01}


@pytest.fixture
def start(settings, store):
    with ExitStack() as stack:

        def start(threads=1, **changes):
            chosen = settings.model_copy(update={"slice_seconds": 0.05} | changes)
            dispatcher = Dispatcher(store, chosen, ThreadExecutor(chosen, threads, toy.Toy))
            dispatcher.start()
            stack.callback(dispatcher.stop)
            return dispatcher

        yield start


def fit(store, dispatcher, **spec):
    model = toy.submit(store, **spec)
    dispatcher.wake()
    return asyncio.run(dispatcher.wait(model.job_id, 60))


def under_way(store, dispatcher, beyond=0.0, **spec):
    model = toy.submit(store, **spec)
    dispatcher.wake()
    until(lambda: store.get_job(model.job_id).fraction > beyond)
    return model


@pytest.mark.parametrize(("threads", "slice_seconds"), [(1, 60), (1, 1e-6), (4, 0.01)])
def test_a_result_depends_neither_on_workers_nor_on_slices(store, start, threads, slice_seconds):
    job = fit(store, start(threads, slice_seconds=slice_seconds), pause=0.003)

    assert (job.status, job.attempts, job.fraction) == ("succeeded", 1, 1)
    assert_array_equal(store.model_arrays(job.id)["walks"], toy.unbroken())


def test_a_stage_that_is_not_brief_is_offered_to_every_worker_at_once(store, start, monkeypatch):
    monkeypatch.setattr(worker, "_UNSAVED_SECONDS", 60)
    offered, save_stage = [], checkpoints.save_stage

    def spy(queue, claim, stage, steps, *rest, **options):
        offered.append([step.fraction for step in steps])
        return save_stage(queue, claim, stage, steps, *rest, **options)

    monkeypatch.setattr(checkpoints, "save_stage", spy)

    assert fit(store, start(2, slice_seconds=60)).status == "succeeded"
    assert offered == [[0, 0, 0]] * 2


def test_a_tiny_fit_needs_no_checkpoint_and_no_poll(store, start, monkeypatch):
    monkeypatch.setattr(dispatching, "_POLL_SECONDS", 3600)
    monkeypatch.setattr(worker, "_UNSAVED_SECONDS", 60)
    monkeypatch.delattr(checkpoints, "save_stage")
    dispatcher = start(slice_seconds=60, lease_seconds=3600)
    ended = []
    dispatcher.on_end.append(ended.append)

    async def without_polling():
        waiting = asyncio.create_task(dispatcher.wait(toy.submit(store, brief=True).job_id, 3600))
        await asyncio.sleep(0.05)
        dispatcher.wake()
        return await asyncio.wait_for(waiting, 60)

    job = asyncio.run(without_polling())

    assert job.status == "succeeded"
    assert until(lambda: ended) == [job]


def test_the_units_of_a_stage_run_side_by_side(store, start, tmp_path):
    job = fit(store, start(threads=3), fault="meet", folder=str(tmp_path), units=3, steps=1)

    assert job.status == "succeeded"


def test_long_fits_take_turns_and_a_small_one_gets_past_them(store, start):
    dispatcher = start()
    long = [under_way(store, dispatcher, seed=seed, **ENDLESS) for seed in range(2)]

    assert fit(store, dispatcher).status == "succeeded"

    for model in long:
        job = store.get_job(model.job_id)
        until(lambda job=job: store.get_job(job.id).fraction > job.fraction)


def test_a_stop_keeps_every_finished_step_and_is_no_attempt(store, start, tmp_path):
    trail = tmp_path / "trail"
    spec = {"stages": 1, "units": 2, "steps": 40, "pause": 0.02, "trail": str(trail)}
    first = start(slice_seconds=60)
    model = toy.submit(store, **spec)
    first.wake()
    until(lambda: trail.exists() and len(trail.read_text().splitlines()) > 20)
    first.stop()

    job = asyncio.run(start(threads=2).wait(model.job_id, 60))

    assert (job.status, job.attempts) == ("succeeded", 1)
    assert_array_equal(store.model_arrays(job.id)["walks"], toy.unbroken(**spec))
    # Only the steps that were cut short, by sharing the stage out and by the stop, run twice.
    assert sum(runs - 1 for runs in Counter(trail.read_text().splitlines()).values()) <= 2


@pytest.mark.parametrize("action", ["cancel", "delete"])
def test_a_fit_is_stopped_in_the_middle_of_a_step(store, start, action):
    dispatcher = start()
    model = toy.submit(store, pause=3600)
    dispatcher.wake()
    until(lambda: store.get_job(model.job_id).phase == "stage 0")

    if action == "cancel":
        assert dispatcher.cancel(model.job_id).status == "cancelled"
    else:
        store.delete_model(model.id)

    assert fit(store, dispatcher).status == "succeeded"  # On the only worker.


def test_deleting_and_resubmitting_under_busy_workers_never_deadlocks(store, start):
    dispatcher = start(threads=3, slice_seconds=1e-6)

    for round_ in range(12):
        model = under_way(store, dispatcher, steps=100_000)
        if round_ % 2:
            dispatcher.cancel(model.job_id)
        else:
            store.delete_model(model.id)

    assert [job.status for job in store.list_jobs(9).items] == ["cancelled"]


def test_failures_give_a_reason_and_are_never_cached(store, start):
    dispatcher = start()

    first, second = (fit(store, dispatcher, fault="invalid") for _ in range(2))
    crash = fit(store, dispatcher, fault="bug")

    assert first.id != second.id
    assert {(job.status, job.error) for job in (first, second)} == {
        ("failed", "Use fewer weights.")
    }
    assert "KeyError" in crash.error
    assert "toy.py" not in crash.error


def test_the_time_limit_counts_all_slices(store, start):
    job = fit(store, start(max_job_seconds=0.5), **ENDLESS)

    assert job.status == "failed"
    assert "ERRORBAR_MAX_JOB_SECONDS" in job.error


@pytest.mark.parametrize("trouble", [UnavailableError, StorageFullError])
def test_a_lost_write_is_redone_but_a_full_disk_fails_the_fit(store, start, monkeypatch, trouble):
    def once(*_, **__):
        monkeypatch.undo()
        raise trouble("")

    monkeypatch.setattr(checkpoints, "save_unit", once)

    job = fit(store, start(slice_seconds=1e-6))

    if trouble is StorageFullError:
        assert "disk filled up" in job.error
    else:
        assert job.attempts == 1
        assert_array_equal(store.model_arrays(job.id)["walks"], toy.unbroken())


def test_checkpoints_of_another_engine_are_not_resumed(store, start, monkeypatch):
    monkeypatch.setattr(worker, "ENGINE_REVISION", worker.ENGINE_REVISION + 1)

    assert "upgraded" in fit(store, start()).error


def test_waiting_ends_with_its_time_or_with_the_service(store, start):
    dispatcher = start()
    model = under_way(store, dispatcher, **ENDLESS)

    async def drained():
        asyncio.get_running_loop().call_later(0.05, dispatcher.drain)
        return await dispatcher.wait(model.job_id, 3600)

    assert asyncio.run(dispatcher.wait(model.job_id, 0.05)).status == "running"
    assert asyncio.run(drained()).status == "running"
