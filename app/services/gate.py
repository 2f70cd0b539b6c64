"""The one gate that admits work in the API's process, by its estimated time and memory.

A request holds a `Ticket`, and does its work on a thread. It says what it is about to take with
`app.modelling.costs.need`, and calls `core.stages.pulse` between blocks. At either it may be paused
or stopped. Its `Lane` follows from its estimate, or from the time it has had if that is more.

Instant work runs at once. Each other lane has turns of its own, which go to the shortest work
first, and slows down while a quicker lane runs. The quicker lanes also have memory that the long
one cannot take.
"""

import asyncio
import itertools
import math
import os
import threading
import time
from bisect import bisect_left
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar, copy_context
from enum import IntEnum
from typing import TypeVar

from app.errors import (
    BusyError,
    ClientLeftError,
    InvalidError,
    TooLargeError,
    UnavailableError,
    past_limit,
    raise_limit,
)
from app.modelling.costs import Cost, admission
from app.settings import MIB, Settings, variable
from core.stages import listening
from core.values import Note

T = TypeVar("T")

BODY = "body"
STOPPING = "The service is stopping. Send the request again."


class Lane(IntEnum):
    INSTANT, BRIEF, SHORT, LONG = range(4)


_LANES = list(Lane)
# The most seconds of work in each lane but the last.
_LONGEST = (0.004, 0.1, 2.0)
# Work that has not pulsed for this long no longer keeps others in its lane from their turn.
_LEASES = (0.1, 0.1, 1.0, 1.0)
# The quicker lanes may pass the memory budget by this share. Work that is larger counts as long.
_RESERVE = 0.125
_NEGLIGIBLE_BYTES = MIB // 4
_INSTANT_THREADS = 16
# A wait for memory ends in a 429 after this long.
PATIENCE_SECONDS = 10.0
_POLL_SECONDS = 0.1

current_ticket: ContextVar["Ticket"] = ContextVar("current_ticket")


class Gate:
    """`held` is the memory that tickets hold, and `spooled` the bytes of their temporary files."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.held = self.spooled = 0
        self.closed = False
        # Threads share one interpreter lock, so more turns would mostly delay the event loop.
        self.turns = min(max((os.cpu_count() or 1) // 4, 1), 4)
        self.lock = threading.Lock()
        self.active: set[Ticket] = set()
        self.quickest_running, self.scheduled_at = Lane.LONG, 0.0
        self.numbers = itertools.count()
        self.instant = asyncio.Semaphore(_INSTANT_THREADS)
        # Large bodies take turns, so that a round of the event loop copies one chunk at most.
        self.receiving = asyncio.Lock()
        # Threads start only when they are needed, and the lanes limit how many are.
        self.threads = ThreadPoolExecutor(4096, "errorbar-request")

    async def run(self, work: Callable[[], T]) -> T:
        """Do `work` off the event loop, on the present request's ticket if there is one."""
        if (ticket := current_ticket.get(None)) is not None:
            return await ticket.run(work)
        ticket = Ticket(self)
        try:
            return await ticket.run(work)
        finally:
            ticket.close()

    def close(self) -> None:
        """Stop all work at its next pulse."""
        self.closed = True
        self.threads.shutdown(wait=False)

    def counts(self) -> dict[str, int]:
        """The requests that run or wait in each lane."""
        with self.lock:
            return {lane.name.lower(): sum(t.lane == lane for t in self.active) for lane in Lane}

    def has_room(self, ticket: "Ticket") -> bool:
        more = ticket.wanted - ticket.held
        # Work that holds most of what it needs is best finished: it may be what others wait for.
        ceiling = 1 + _RESERVE * ((ticket.lane != Lane.LONG) + (more < ticket.held) / 2)
        return more <= 0 or self.held + more <= ceiling * self.settings.max_bytes_in_flight

    def schedule(self) -> None:
        """Let go on those that have both memory and a turn. Call it with the lock held."""
        now = time.monotonic()
        running: dict[Lane, list[Ticket]] = {lane: [] for lane in _LANES}
        waiting = []
        for ticket in self.active:
            if ticket.paused:
                waiting.append(ticket)
            elif now - ticket.seen < _LEASES[ticket.lane]:
                running[ticket.lane].append(ticket)
            else:  # Its turn may go to another, so it has to ask again.
                ticket.must_ask = True
        for ticket in sorted(waiting, key=lambda t: (t.rank, t.number)):
            if not self.has_room(ticket):
                continue
            rivals, ticket.had_room = running[ticket.lane], now
            if len(rivals) < self.turns or ticket.lane == Lane.INSTANT:
                self.held += ticket.wanted - ticket.held
                ticket.held, ticket.seen, ticket.paused = ticket.wanted, now, False
                ticket.must_ask = False
                rivals.append(ticket)
                ticket.woken.set()
            elif (longest := max(rivals, key=lambda t: t.rank)).rank > ticket.rank + 1:
                longest.must_ask = True
        self.scheduled_at = now
        self.quickest_running = next((lane for lane in _LANES[1:] if running[lane]), Lane.LONG)

    def refuse_if_full(self, ticket: "Ticket") -> None:
        """Before `ticket` joins a lane. Call it with the lock held."""
        others = [t for t in self.active if t.lane == ticket.lane and t is not ticket]
        if len(others) >= self.settings.max_requests_in_flight:
            raise busy(f"{len(others):,} requests like this one", "max_requests_in_flight")
        ahead = sum(t.seconds - t.used for t in others if t.rank <= ticket.rank)
        if ahead > self.settings.max_request_seconds:
            raise busy(f"about {ahead:,.0f} seconds of work", "max_request_seconds")


class Ticket:
    """One request's share of the gate. `used` is its processor time so far.

    It has `held` bytes and asks for `wanted`. It was last `seen` to pulse.
    """

    def __init__(self, gate: Gate) -> None:
        self.gate, self.number = gate, next(gate.numbers)
        self.lane, self.rank = Lane.INSTANT, 0
        self.used = self.seen = self.had_room = self._expected = self._clock = 0.0
        self.held = self.wanted = self._spooled = 0
        self.woken: threading.Event
        self.paused = self.must_ask = False
        # One that this request uses, and that came from a file.
        self.imported_model: str | None = None
        self._costs: dict[str, Cost] = {}
        self._closed = self._working = self._streaming = False
        self._leave_instant: Callable[[], object] | None = None

    @property
    def seconds(self) -> float:
        """The time that it is thought to take in all."""
        return max(self._expected, self.used)

    async def run(self, work: Callable[[], T], *, streaming: bool = False) -> T:
        """While `streaming`, work is a piece of an answer: it is brief, and is never refused."""
        gate, loop, inside = self.gate, asyncio.get_running_loop(), True
        self._streaming = streaming

        def leave() -> None:
            nonlocal inside
            if inside:
                inside = False
                gate.instant.release()

        await gate.instant.acquire()
        self._leave_instant = lambda: loop.call_soon_threadsafe(leave)
        try:
            self._check()
            return await loop.run_in_executor(gate.threads, copy_context().run, self._do, work)
        finally:
            leave()

    def spool(self, size: int, coming: int = 0) -> None:
        """Count `size` more bytes in a temporary file, if there is room for those `coming` too."""
        gate, limit = self.gate, self.gate.settings.max_bytes_in_flight
        with gate.lock:
            if gate.spooled > self._spooled and gate.spooled + size + coming > limit:
                raise busy(f"{gate.spooled / MIB:,.0f} MiB of files", "max_bytes_in_flight")
            gate.spooled += size
            self._spooled += size

    def free(self) -> None:
        """Give back all memory and files, as before a long wait."""
        self._costs = {}
        self._expected = self.used = 0.0
        if self.held or self._spooled:
            with self.gate.lock:
                self.gate.spooled -= self._spooled
                self._spooled = 0
                self._give_back()

    def close(self) -> None:
        """The request is over. Work that still runs stops, and then gives its memory back."""
        self._closed = True
        if not self._working:
            self.free()
        elif self.paused:
            self.woken.set()

    # The rest runs on the work's thread.

    def _do(self, work: Callable[[], T]) -> T:
        self._working, self._clock, self.lane = True, time.thread_time(), Lane.INSTANT
        admission.set(self._need)
        try:
            self._review()
            with listening(self._pulse):
                return work()
        finally:
            self.used += time.thread_time() - self._clock
            self._costs = {name: cost for name, cost in self._costs.items() if cost.kept}
            if self in self.gate.active:
                with self.gate.lock:
                    self.gate.active.discard(self)
                    self._give_back()
            self._working = False
            if self._closed:
                self.free()

    def _need(self, cost: Cost) -> None:
        known = self._costs.get(cost.subject)
        if cost.done:
            self._costs.pop(cost.subject, None)
            if known:
                with self.gate.lock:
                    self._give_back()
        elif cost.size > (known.size if known else _NEGLIGIBLE_BYTES):
            self._costs[cost.subject] = cost
        self._expected = max(self._expected, self.used + cost.seconds)
        if cost.advice:
            self._refuse_if_too_costly(cost)
        self._review()

    def _pulse(self) -> None:
        if self.must_ask or time.monotonic() - self.seen > _LONGEST[0] / 2:
            self._review()

    def _review(self) -> None:
        """Return once the work, as it now stands, has its memory and its turn."""
        self._check()
        gate, clock = self.gate, time.thread_time()
        spent, self._clock, self.seen = clock - self._clock, clock, time.monotonic()
        self.used += spent
        wanted, lane = self._size(), _LANES[bisect_left(_LONGEST, self.seconds)]
        if self._streaming:
            lane = Lane.BRIEF
        elif self.used > gate.settings.max_request_seconds:
            self._refuse_if_too_costly(Cost("", advice="Ask for less at a time."))
        elif wanted > _RESERVE * gate.settings.max_bytes_in_flight:
            lane = Lane.LONG
        # Estimates are rough, so those within a factor of two count as equal.
        self.rank = math.frexp(max(self.seconds, _LONGEST[0]))[1]
        if lane != self.lane or wanted > self.held or (self.must_ask and self in gate.active):
            self._ask(lane, wanted)
        elif gate.quickest_running < lane:
            time.sleep(min(2 * spent, _POLL_SECONDS))

    def _ask(self, lane: Lane, wanted: int) -> None:
        gate = self.gate
        with gate.lock:
            joining = lane != self.lane or self not in gate.active
            self.lane, self.wanted, self.had_room = lane, wanted, self.seen
            if joining and not self._streaming:
                gate.refuse_if_full(self)
            self.woken = threading.Event()
            self.paused = True
            gate.active.add(self)
            gate.schedule()
        if self._leave_instant and (lane != Lane.INSTANT or self.paused):
            with suppress(RuntimeError):  # The loop has closed.
                self._leave_instant()
            self._leave_instant = None
        while self.paused:
            self._check()
            self.woken.wait(min(_LEASES[lane] / 2, 0.5))
            if self.paused and time.monotonic() - gate.scheduled_at > _POLL_SECONDS:
                with gate.lock:
                    gate.schedule()
            if self.paused and gate.scheduled_at - self.had_room > PATIENCE_SECONDS:
                raise busy(f"{gate.held / MIB:,.0f} MiB of work", "max_bytes_in_flight")

    def _size(self) -> int:
        total = sum(cost.size for cost in self._costs.values())
        return int(min(total, self.gate.settings.max_bytes_in_flight))

    def _give_back(self) -> None:
        size = min(self.held, self._size())
        self.gate.held -= self.held - size
        self.held = self.wanted = size
        self.gate.schedule()

    def _check(self) -> None:
        if self._closed:
            raise ClientLeftError("The client closed the connection.")
        if self.gate.closed:
            raise UnavailableError(STOPPING)

    def _refuse_if_too_costly(self, cost: Cost) -> None:
        settings = self.gate.settings
        if cost.size > settings.max_bytes_in_flight:
            statement = (
                f"The {cost.subject} would take about {cost.size / MIB:,.0f} MiB of memory, past "
                f"the limit of {settings.max_bytes_in_flight / MIB:,.0f} MiB. {cost.advice}"
            )
            raise (TooLargeError if cost.subject == BODY else InvalidError)(
                past_limit(statement, "ERRORBAR_MAX_BYTES_IN_FLIGHT", settings.max_bytes_in_flight)
            )
        if (seconds := self.used + cost.seconds) > settings.max_request_seconds:
            statement = (
                f"This would take at least {seconds:,.0f} seconds, past the limit of "
                f"{settings.max_request_seconds:g}. {cost.advice}"
            )
            raise InvalidError(
                past_limit(statement, "ERRORBAR_MAX_REQUEST_SECONDS", settings.max_request_seconds)
            )


def busy(load: str, setting: str) -> BusyError:
    statement = f"The service has {load} in hand, and no room for this. Try again in a few seconds."
    return BusyError(Note("busy", statement, {}, (raise_limit(variable(setting)),)))
