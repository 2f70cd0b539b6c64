from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sqlalchemy import update

from app.errors import NotFoundError
from app.storage import checkpoints, schema
from app.storage.checkpoints import Cost
from app.storage.queue import FencedError
from core.stages import Stage, Step

COST = Cost(1.0, 0.5)


def claim(store, worker="a"):
    return store.queue.claim(worker, compiled=True)


def staged(store, units, model_id="m_a", end=0.6):
    """Queue a job and plan a stage of `units` units, from 20% to `end` of the whole."""
    model, _ = store.submit(model_id, None, {})
    stage = Stage("sampling", 0.2, end, {"note": np.array(7)}, [])
    steps = [Step({"at": np.array(0)}, 0.0, {})] * units
    checkpoints.save_stage(store.queue, claim(store, "planner"), stage, steps, COST, go_on=False)
    return model.job_id


def save(store, held, fraction, *draws):
    position = checkpoints.task(store.queue, held).position
    step = Step({"at": np.array(position)}, fraction, {"draws": np.array(draws)})
    checkpoints.save_unit(store.queue, held, position, step, COST, go_on=False)


def change(store, job_id, **values):
    with store.database.write() as connection:
        connection.execute(update(schema.jobs).where(schema.jobs.c.id == job_id).values(values))


def test_racing_dispatchers_never_share_a_unit_or_a_worker(store):
    staged(store, 5)

    with ThreadPoolExecutor(12) as pool:
        held = [c for c in pool.map(lambda n: claim(store, f"w{n // 2}"), range(24)) if c]

    assert sorted(checkpoints.task(store.queue, each).position for each in held) == [0, 1, 2, 3, 4]
    assert len({each.worker for each in held}) == 5


def test_kept_rows_join_in_order_and_the_result_appears_with_the_status(store):
    job_id = staged(store, 1)
    for number in range(1, 13):
        save(store, claim(store), number / 12, number)
        if number == 6:
            job = store.get_job(job_id)
            assert (job.phase, job.fraction) == ("sampling", pytest.approx(0.4))
    planner = claim(store)

    carried, [result] = checkpoints.load_results(store.queue, planner)

    assert (carried["note"], result["draws"].tolist()) == (7, list(range(1, 13)))
    with pytest.raises(NotFoundError):
        store.model_arrays(job_id)
    checkpoints.publish(store.queue, planner, {"summary": {"a": 1}}, result, COST)
    assert store.get_model("m_a").report["summary"]["cpu_seconds"] == 14 * COST.cpu_seconds
    assert store.model_arrays(job_id)["draws"].sum() == 78


def test_a_worker_given_up_for_dead_can_write_nothing(store):
    job_id = staged(store, 1)
    old = claim(store, "old")
    with store.database.write() as connection:
        assert store.queue.expired() == []
        connection.execute(update(schema.claims).values(expires_at=0))
    assert store.queue.expired() == [old]
    store.queue.record_loss(old)
    new = claim(store, "new")

    with pytest.raises(FencedError):
        checkpoints.save_unit(store.queue, old, 0, Step({}, 1.0, {}), COST, go_on=True)
    with pytest.raises(FencedError):
        checkpoints.publish(store.queue, old, {}, {}, COST)
    assert not store.queue.fail(old, "no")
    store.queue.release(old)

    assert store.queue.is_valid(new)
    job = store.get_job(job_id)
    assert (job.status, job.attempts, job.fraction) == ("running", 2, 0.2)


def test_only_repeated_losses_without_progress_fail_a_job(store):
    job_id = staged(store, 4)
    for held in [claim(store, worker) for worker in "abcd"]:  # One machine, four workers.
        store.queue.record_loss(held)
    assert store.get_job(job_id).attempts == 2
    store.cancel_job(job_id)

    job_id = staged(store, 1)
    for number in range(1, 5):
        store.queue.record_loss(claim(store))
        store.queue.release(claim(store))
        save(store, claim(store), number / 10, 0)
    for _ in range(3):
        assert store.get_job(job_id).status == "running"
        store.queue.record_loss(claim(store))

    job = store.get_job(job_id)
    assert (job.status, job.attempts) == ("failed", 7)
    assert "ERRORBAR_MAX_ATTEMPTS" in job.error


def test_the_unit_furthest_behind_goes_next_and_a_new_job_before_it(store):
    staged(store, 2)
    save(store, claim(store), 0.5, 0)
    behind = claim(store)
    assert checkpoints.task(store.queue, behind).position == 1
    assert store.queue.penalty_over_next(behind, 2.0, compiled=True) is None

    new, _ = store.submit("m_new", None, {})

    assert store.queue.penalty_over_next(behind, 2.0, compiled=True) == 2
    assert claim(store, "b").job_id == new.job_id


def test_a_short_job_keeps_its_workers_until_a_long_one_is_overdue(store):
    long, short = staged(store, 2, "m_long"), store.submit("m_short", None, {})[0].job_id

    def served(job_id, seconds_ago, busy_seconds):
        change(store, job_id, served_at=store.database.now - seconds_ago, busy_seconds=busy_seconds)

    served(short, 0, 1)
    served(long, 1, 3600)
    held = claim(store)
    assert held.job_id == short
    assert store.queue.penalty_over_next(held, 1, compiled=True) is None

    served(long, 11, 3600)

    assert store.queue.penalty_over_next(held, 1, compiled=True) == -9
    store.queue.release(held)
    assert claim(store).job_id == long


@pytest.mark.parametrize(
    ("end", "share", "outage", "eta"),
    [(0.97, 0.25, 0, 3000), (0.97, 0.25, 86_400, 3000), (0.97, 0.01, 0, None), (0.6, 0.5, 0, None)],
)
def test_time_left_comes_from_the_pace_of_the_last_stage(store, end, share, outage, eta):
    job_id = staged(store, 1, end=end)
    last_turn = store.database.now - outage
    change(store, job_id, started_at=0, stage_began_at=last_turn - 1000, served_at=last_turn)

    save(store, claim(store), share, 0)

    assert store.get_job(job_id).eta_seconds == (eta and pytest.approx(eta, rel=0.05))


def test_a_sampler_waits_for_kernels_and_holds_no_one_up(store):
    sampler, _ = store.submit("m_sampler", None, {}, needs_kernels=True)
    laplace, _ = store.submit("m_laplace", None, {})

    assert store.queue.claim("a", compiled=False).job_id == laplace.job_id
    assert store.queue.claim("b", compiled=False) is None
    assert store.queue.claim("b", compiled=True).job_id == sampler.job_id
