"""A job's saved progress: the current stage, its units' states and the rows they have kept.

Each write is one transaction that first checks the claim. With `go_on`, it also moves the claim to
the job's next free unit, so a worker need not return to the dispatcher between units.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, Row, bindparam, delete, func, insert, select, update

from app.storage import blobs
from app.storage.queue import RESULT, Claim, FencedError, Queue, end_job
from app.storage.records import Document
from app.storage.schema import PLAN, claims, jobs, units
from core.stages import Stage, Step
from core.values import Arrays

_CARRIED = "carried"
_TASK = (
    select(claims.c.position, jobs.c.model_id, jobs.c.engine, jobs.c.busy_seconds)
    .join(jobs, jobs.c.id == claims.c.job_id)
    .where(claims.c.token == bindparam("token"))
)


class Cost(NamedTuple):
    """What a piece of work took: seconds of a worker's time, and of its processor's."""

    seconds: float
    cpu_seconds: float


class Task(NamedTuple):
    """What a claim is for: to plan the next stage, or to advance the unit at `position`."""

    position: int
    model_id: str
    engine: int
    busy_seconds: float


def task(queue: Queue, claim: Claim) -> Task:
    with queue.database.read() as connection:
        row = connection.execute(_TASK, {"token": claim.token}).first()
    if row is None:
        raise FencedError
    return Task(*row)


def load_unit(queue: Queue, claim: Claim, position: int) -> Arrays:
    with queue.database.read() as connection:
        state = blobs.get(connection, claim.job_id, f"state/{position}")
    if state is None:
        raise FencedError
    return state


def load_results(queue: Queue, claim: Claim) -> tuple[Arrays | None, list[Arrays]]:
    """Return what the finished stage carried and its units' results; (None, []) at the start."""
    with queue.database.read() as connection:
        saved = blobs.get_all(connection, claim.job_id)
    kept: dict[int, list[Arrays]] = defaultdict(list)
    for name in sorted(name for name in saved if name.startswith("kept/")):
        kept[int(name.split("/")[1])].append(saved.pop(name))
    count = sum(name.startswith("state/") for name in saved)
    results = [saved[f"state/{at}"] | concatenate(kept.pop(at, [])) for at in range(count)]
    return saved.get(_CARRIED), results


def concatenate(pieces: Sequence[Arrays]) -> Arrays:
    """Join kept rows along axis 0, name by name."""
    names = dict.fromkeys(name for piece in pieces for name in piece)
    return {name: np.concatenate([p[name] for p in pieces if name in p]) for name in names}


def save_stage(
    queue: Queue, claim: Claim, stage: Stage, steps: Sequence[Step], cost: Cost, *, go_on: bool
) -> bool:
    """Replace the finished stage by the next, whose units stand at `steps`.

    Report whether the claim went on to a unit.
    """
    packed = {_CARRIED: blobs.pack(stage.carried)}
    for position, step in enumerate(steps):
        packed[f"state/{position}"] = blobs.pack(step.state)
        if step.kept:
            packed[_kept(position, 0)] = blobs.pack(step.kept)
    with queue.fenced(claim, size=sum(map(len, packed.values()))) as (connection, job, _):
        blobs.remove(connection, job.id)
        for name, data in packed.items():
            blobs.put(connection, job.id, name, data)
        connection.execute(delete(units).where(units.c.job_id == job.id))
        for position, step in enumerate(steps):
            row = {"job_id": job.id, "position": position, "fraction": step.fraction}
            connection.execute(insert(units), row)
        this_job = update(jobs).where(jobs.c.id == job.id)
        connection.execute(this_job.values(stage_began_at=queue.database.now))
        _account(connection, job, cost, stage.phase, stage.start, stage.end)
        return go_on and queue.take_unit(connection, claim, job)


def save_unit(
    queue: Queue, claim: Claim, position: int, step: Step, cost: Cost, *, go_on: bool
) -> bool:
    """Save a unit's state and add what it kept. Report whether the claim went on to a unit."""
    state = blobs.pack(step.state)
    kept = blobs.pack(step.kept) if step.kept else None
    with queue.fenced(claim, size=len(state) + len(kept or b"")) as (connection, job, held):
        if held.position != position:  # A database crash lost our last transaction.
            raise FencedError
        advanced = (
            update(units)
            .where(units.c.job_id == job.id, units.c.position == position)
            .values(fraction=step.fraction, checkpoints=units.c.checkpoints + 1, losses=0)
            .returning(units.c.checkpoints)
        )
        number = connection.execute(advanced).scalar_one()
        blobs.remove(connection, job.id, f"state/{position}")
        blobs.put(connection, job.id, f"state/{position}", state)
        if kept is not None:
            blobs.put(connection, job.id, _kept(position, number), kept)
        _account(connection, job, cost, job.phase, job.stage_start, job.stage_end)
        return go_on and queue.take_unit(connection, claim, job)


def publish(queue: Queue, claim: Claim, report: Document, arrays: Arrays, cost: Cost) -> None:
    """Store the result and mark the job succeeded, both or neither."""
    packed = blobs.pack(arrays)
    with queue.fenced(claim, durable=True, size=len(packed)) as (connection, job, _):
        now = connection.execute(select(queue.database.now)).scalar_one()
        times = {
            "seconds": round(max(now - job.started_at, 0), 3),
            "cpu_seconds": round(job.cpu_seconds + cost.cpu_seconds, 3),
        }
        report = report | {"summary": report.get("summary", {}) | times}
        end_job(queue.database, connection, job.id, "succeeded", report=report)
        blobs.put(connection, job.id, RESULT, packed)


def _kept(position: int, number: int) -> str:
    return f"kept/{position}/{number:09d}"


def _account(
    connection: Connection,
    job: Row[*tuple[Any, ...]],
    cost: Cost,
    phase: str,
    start: float,
    end: float,
) -> None:
    """Update the job's progress and cost. Once every unit has ended, queue the next planning."""
    fractions = select(func.avg(units.c.fraction), func.min(units.c.fraction))
    mean, least = connection.execute(fractions.where(units.c.job_id == job.id)).one()
    if least is None or least >= 1:
        mean = 1.0
        connection.execute(insert(units), {"job_id": job.id, "position": PLAN})
    progress = {
        "phase": phase,
        "stage_start": start,
        "stage_end": end,
        "fraction": min(max(job.fraction, start + (end - start) * mean), 0.999),
        "busy_seconds": job.busy_seconds + cost.seconds,
        "cpu_seconds": job.cpu_seconds + cost.cpu_seconds,
    }
    connection.execute(update(jobs).where(jobs.c.id == job.id), progress)
