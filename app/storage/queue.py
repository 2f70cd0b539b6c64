"""The job table as a queue: who may advance which unit, and what happens when they vanish.

A claim carries a random token. Every write on its behalf first checks, under the job's lock,
that the token is still valid (a fencing token), so a worker wrongly presumed dead does no harm.
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, case, delete, exists, func, or_, select, update

from app.errors import raise_limit
from app.schemas.base import Status
from app.settings import Settings
from app.storage import blobs
from app.storage.database import Database
from app.storage.records import ACTIVE, Document
from app.storage.schema import claims, jobs, units
from core.values import Note

RESULT = "result"

_UNCLAIMED = (units.c.fraction < 1) & ~exists().where(
    claims.c.job_id == units.c.job_id, claims.c.position == units.c.position
)
_WAITING = jobs.c.status.in_(ACTIVE) & exists().where(units.c.job_id == jobs.c.id, _UNCLAIMED)
_RUNNABLE = _WAITING & or_(
    ~jobs.c.needs_kernels, bindparam("compiled", type_=jobs.c.needs_kernels.type)
)

# A job's next turn is due when it was last served, plus a penalty: the worker time it has had,
# up to this many slices. So short jobs pass long ones, which take equal turns and never starve.
_PENALTY_SLICES = 10
# A longer gap between turns means that the service was down, and says nothing of a job's pace.
_OUTAGE_SECONDS = 120
# Within a job the unit that is furthest behind goes next, so that its chains end together.
_NEXT_UNIT = (
    select(units.c.position)
    .where(units.c.job_id == bindparam("job"), _UNCLAIMED)
    .order_by(units.c.fraction, units.c.position)
    .limit(1)
)
_JOB = select(jobs).where(jobs.c.id == bindparam("job")).with_for_update()
_CLAIM = select(claims).where(claims.c.token == bindparam("token"))


class Claim(NamedTuple):
    """The right of one worker to advance one job, a unit at a time."""

    token: str
    job_id: str
    worker: str


class FencedError(Exception):
    """The claim is no longer valid: its job was cancelled, deleted or handed to someone else."""


class Queue:
    def __init__(self, database: Database, settings: Settings) -> None:
        self.database = database
        self._lease_end = database.now + settings.lease_seconds
        self._max_attempts = settings.max_attempts
        self._longest_penalty = longest = _PENALTY_SLICES * settings.slice_seconds
        penalty = case((jobs.c.busy_seconds < longest, jobs.c.busy_seconds), else_=longest)
        due = jobs.c.served_at + penalty
        self._next_job = select(jobs.c.id).where(_RUNNABLE).order_by(due, jobs.c.number).limit(1)
        self._next_penalty = self._next_job.with_only_columns(penalty).where(
            jobs.c.id != bindparam("job"), due < database.now + bindparam("penalty")
        )

    def claim(self, worker: str, *, compiled: bool) -> Claim | None:
        """Give `worker` the next unit in turn, unless it has a claim or nothing waits."""
        idle = ~exists().where(claims.c.worker == worker)
        while True:
            with self.database.read() as connection:
                job_id = connection.scalar(self._next_job.where(idle), {"compiled": compiled})
            if job_id is None:
                return None
            with self.database.write(durable=False) as connection:
                job = connection.execute(_JOB, {"job": job_id}).first()
                claim = Claim(secrets.token_hex(16), job_id, worker)
                if job is not None and self.take_unit(connection, claim, job):
                    return claim

    def take_unit(self, connection: Connection, claim: Claim, job: Row[*tuple[Any, ...]]) -> bool:
        """Attach the claim to a free unit of its job, which the caller has locked, if one is."""
        position = connection.scalar(_NEXT_UNIT, {"job": job.id})
        lease = {"attempt": max(job.attempts, 1), "expires_at": self._lease_end}
        if position is None or not self.database.insert_new(
            connection, claims, **claim._asdict(), position=position, **lease
        ):
            return False
        now = self.database.now
        unserved = now - jobs.c.served_at
        began = jobs.c.stage_began_at + case((unserved > _OUTAGE_SECONDS, unserved), else_=0)
        served = update(jobs).where(jobs.c.id == job.id).values(served_at=now, stage_began_at=began)
        if job.status == "queued":
            served = served.values(status="running", phase="preparing", attempts=1, started_at=now)
        connection.execute(served)
        return True

    @contextmanager
    def fenced(
        self, claim: Claim, *, durable: bool = False, size: int = 0
    ) -> Iterator[tuple[Connection, Row[*tuple[Any, ...]], Row[*tuple[Any, ...]]]]:
        """Open a transaction that deletes the claim. Yield it with the job's and claim's rows."""
        with self.database.write(durable=durable, size=size) as connection:
            job = connection.execute(_JOB, {"job": claim.job_id}).first()
            used = delete(claims).where(claims.c.token == claim.token).returning(claims)
            held = connection.execute(used).first()
            if job is None or held is None:
                raise FencedError
            yield connection, job, held

    def is_valid(self, claim: Claim) -> bool:
        with self.database.read() as connection:
            return connection.execute(_CLAIM, {"token": claim.token}).first() is not None

    def penalty_over_next(
        self, claim: Claim, busy_seconds: float, *, compiled: bool
    ) -> float | None:
        """If another job waits that is due before ours, say how much larger our penalty is."""
        penalty = min(busy_seconds, self._longest_penalty)
        with self.database.read() as connection:
            theirs = connection.scalar(
                self._next_penalty, {"job": claim.job_id, "penalty": penalty, "compiled": compiled}
            )
        return None if theirs is None else penalty - float(theirs)

    def renew(self, claim: Claim) -> None:
        mine = claims.c.token == claim.token
        with self.database.write(durable=False) as connection:
            connection.execute(update(claims).where(mine).values(expires_at=self._lease_end))

    def expired(self) -> list[Claim]:
        """List the claims that no one has renewed in time."""
        late = select(claims.c.token, claims.c.job_id, claims.c.worker).where(
            claims.c.expires_at < self.database.now
        )
        with self.database.read() as connection:
            return [Claim(*row) for row in connection.execute(late)]

    def release(self, claim: Claim) -> None:
        """Hand a unit back without counting an attempt. It goes on from its last checkpoint."""
        with suppress(FencedError), self.fenced(claim):
            pass

    def fail(self, claim: Claim, reason: Note | str) -> bool:
        """Fail the claim's job. Report whether the claim still had the right to."""
        with suppress(FencedError), self.fenced(claim, durable=True) as (connection, job, _):
            end_job(self.database, connection, job.id, "failed", error=reason)
            return True
        return False

    def record_loss(self, claim: Claim) -> None:
        """Record that a claim's worker vanished, and fail the job if that keeps happening.

        Workers that vanish together count once, and a unit's count is reset at its next
        checkpoint: only a job that cannot get past some point runs out of attempts.
        """
        with suppress(FencedError), self.fenced(claim) as (connection, job, held):
            if held.attempt < job.attempts:
                return
            mine = units.c.job_id == job.id
            lost = update(units).where(mine, units.c.position == held.position)
            connection.execute(lost.values(losses=units.c.losses + 1))
            losses = connection.execute(select(func.sum(units.c.losses)).where(mine)).scalar_one()
            if losses >= self._max_attempts:
                reason = Note(
                    "worker_died",
                    f"The worker died {losses} times during this fit. The usual cause is too "
                    "little memory: try fewer weights, draws or rows.",
                    {"count": losses},
                    (raise_limit("ERRORBAR_MAX_ATTEMPTS"),),
                )
                end_job(self.database, connection, job.id, "failed", error=reason)
            else:
                again = update(jobs).where(jobs.c.id == job.id).values(attempts=job.attempts + 1)
                connection.execute(again)


def end_job(
    database: Database,
    connection: Connection,
    job_id: str,
    status: Status,
    *,
    error: Note | str | None = None,
    report: Document | None = None,
) -> None:
    """End a locked job and drop its checkpoints and claims, which is what stops its workers."""
    blobs.remove(connection, job_id)
    connection.execute(delete(claims).where(claims.c.job_id == job_id))
    connection.execute(delete(units).where(units.c.job_id == job_id))
    ended = update(jobs).where(jobs.c.id == job_id)
    if status == "succeeded":
        ended = ended.values(fraction=1.0)
    stored = error.to_json() if isinstance(error, Note) else error
    connection.execute(
        ended.values(
            status=status, phase=status, error=stored, report=report, finished_at=database.now
        )
    )
