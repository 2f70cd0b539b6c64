"""The one gate that admits work in the API's process, by its estimated time and memory.

A request holds a `Ticket`, and does its work on a thread. It says what it is about to take with
`app.modelling.costs.need`, and calls `core.stages.pulse` between blocks. At either it may be paused
or stopped. Its lane follows from its estimate, or from the time it has had if that is more:

    instant   runs at once
    short     takes turns with other short work, the shortest first
    long      takes turns with other long work, the shortest first; so does all that is large

Each lane has its own turns, and the quicker ones have memory that the slower cannot take.
"""

import asyncio
import itertools
import math
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar, copy_context
from enum import IntEnum
from typing import TypeVar

from app.errors import BusyError, ClientLeftError, InvalidError, TooLargeError, UnavailableError
from app.modelling.costs import Cost, admission
from app.settings import MIB, Settings, variable
from core.stages import listening

T = TypeVar("T")

BODY = "body"
STOPPING = "The service is stopping. Send the request again."


class Lane(IntEnum):
    INSTANT, SHORT, LONG = range(3)


INSTANT_SECONDS, SHORT_SECONDS = 0.02, 2.0
# Each lane may fill memory to this multiple of the budget.
_CEILINGS = {Lane.INSTANT: 1.1875, Lane.SHORT: 1.125, Lane.LONG: 1.0}
_INSTANT_THREADS = 16
# Less than this is not worth the lock.
_NEGLIGIBLE_BYTES = MIB // 4
# Work that has not pulsed for this long no longer keeps others from their turn.
_LEASE_SECONDS = 1.0
# A wait for memory ends in a 429 once none has been given back for this long.
PATIENCE_SECONDS = 10.0
_POLL_SECONDS = 0.25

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
        self.freed_at = 0.0
        self.numbers = itertools.count()
        self.instant = asyncio.Semaphore(_INSTANT_THREADS)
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
        ceiling = _CEILINGS[ticket.lane] * self.settings.max_bytes_in_flight
        return ticket.wanted <= ticket.held or self.held - ticket.held + ticket.wanted <= ceiling

    def next_up(self, lane: Lane) -> list["Ticket"]:
        """Those that wait for nothing but a turn, in order. Call it with the lock held."""
        waiting = (t for t in self.active if t.lane == lane and not t.going.is_set())
        return sorted(filter(self.has_room, waiting), key=lambda t: (t.rank, t.number))

    def schedule(self) -> None:
        """Let go on those that have both memory and a turn. Call it with the lock held."""
        now = time.monotonic()
        running = [t for t in self.active if t.going.is_set() and now - t.seen < _LEASE_SECONDS]
        for lane in Lane:
            free = self.turns - sum(t.lane == lane for t in running)
            for ticket in self.next_up(lane):
                if (free > 0 or lane == Lane.INSTANT) and self.has_room(ticket):
                    self.held += ticket.wanted - ticket.held
                    ticket.held, ticket.seen, free = ticket.wanted, now, free - 1
                    ticket.going.set()

    def refuse_if_full(self, ticket: "Ticket") -> None:
        """Before `ticket` joins a lane. Call it with the lock held."""
        others = [t for t in self.active if t.lane == ticket.lane and t is not ticket]
        if len(others) >= self.settings.max_requests_in_flight:
            raise busy(f"{len(others):,} requests like this one", "max_requests_in_flight")
        ahead = sum(t.seconds - t.used for t in others if t.rank <= ticket.rank)
        if ahead > self.settings.max_request_seconds:
            raise busy(f"about {ahead:,.0f} seconds of work", "max_request_seconds")


class Ticket:
    """One request's share of the gate. `used` is its processor time so far."""

    def __init__(self, gate: Gate) -> None:
        self.gate, self.number = gate, next(gate.numbers)
        self.lane = Lane.INSTANT
        self.used = self.seen = self._expected = self._clock = 0.0
        self.held = self.wanted = self._spooled = 0
        self.going: threading.Event
        self._costs: dict[str, Cost] = {}
        self._closed = self._working = self._streaming = False
        self._leave_instant: Callable[[], object] | None = None

    @property
    def seconds(self) -> float:
        """The time that it is thought to take in all."""
        return max(self._expected, self.used)

    @property
    def rank(self) -> int:
        """Estimates are rough, so those within a factor of two count as equal."""
        return math.frexp(max(self.seconds, INSTANT_SECONDS))[1]

    async def run(self, work: Callable[[], T], *, streaming: bool = False) -> T:
        """While `streaming`, work is a piece of an answer: it is short, and is never refused."""
        gate, loop, inside = self.gate, asyncio.get_running_loop(), True
        self._streaming = streaming
        self._check()

        def leave() -> None:
            nonlocal inside
            if inside:
                inside = False
                gate.instant.release()

        await gate.instant.acquire()
        self._leave_instant = lambda: loop.call_soon_threadsafe(leave)
        try:
            return await loop.run_in_executor(gate.threads, copy_context().run, self._do, work)
        finally:
            leave()

    def spool(self, size: int, coming: int = 0) -> None:
        """Count `size` more bytes in a temporary file, if there is room for those `coming` too."""
        gate, limit = self.gate, self.gate.settings.max_bytes_in_flight
        with gate.lock:
            if gate.spooled > self._spooled and gate.spooled + size + coming > limit:
                raise busy(f"{gate.spooled / MIB:,.0f} MiB of bodies", "max_bytes_in_flight")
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

    # The rest runs on the work's thread.

    def _do(self, work: Callable[[], T]) -> T:
        self._working, self._clock, self.lane = True, time.thread_time(), Lane.INSTANT
        admission.set(self._need)
        try:
            self._pulse()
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
        if cost.size > (known.size if known else _NEGLIGIBLE_BYTES):
            self._costs[cost.subject] = cost
        self._expected = max(self._expected, self.used + cost.seconds)
        if cost.advice:
            self._refuse_if_too_costly(cost)
        self._pulse()

    def _pulse(self) -> None:
        self._check()
        gate, clock = self.gate, time.thread_time()
        self.used, self._clock = self.used + clock - self._clock, clock
        lane = Lane((self.seconds > INSTANT_SECONDS) + (self.seconds > SHORT_SECONDS))
        wanted = self._size()
        if wanted > self.gate.settings.max_bytes_in_flight * (_CEILINGS[Lane.SHORT] - 1):
            lane = Lane.LONG
        lane = Lane.SHORT if self._streaming else lane
        if lane == Lane.INSTANT and wanted <= self.held:
            return
        if self.used > gate.settings.max_request_seconds and not self._streaming:
            self._refuse_if_too_costly(Cost("", advice="Ask for less at a time."))
        with gate.lock:
            self.seen = time.monotonic()
            joining = self not in gate.active or lane != self.lane
            if not joining and wanted <= self.held and not self._must_yield():
                return
            self.lane, self.wanted = lane, wanted
            if joining and not self._streaming:
                gate.refuse_if_full(self)
            self.going = threading.Event()
            gate.active.add(self)
            gate.schedule()
        self._wait()

    def _must_yield(self) -> bool:
        """To much shorter work, or to one that began while its lease had run out."""
        gate = self.gate
        mates = [t for t in gate.active if t.lane == self.lane and t is not self]
        running = sum(t.going.is_set() and self.seen - t.seen < _LEASE_SECONDS for t in mates)
        return running >= gate.turns or any(
            t.rank + 1 < self.rank and not t.going.is_set() and gate.has_room(t) for t in mates
        )

    def _wait(self) -> None:
        gate, had_room = self.gate, time.monotonic()
        if self._leave_instant and (self.lane != Lane.INSTANT or not self.going.is_set()):
            with suppress(RuntimeError):  # The loop has closed.
                self._leave_instant()
            self._leave_instant = None
        while not self.going.wait(_POLL_SECONDS):
            self._check()
            with gate.lock:
                gate.schedule()
                if gate.has_room(self):
                    had_room = time.monotonic()
                elif time.monotonic() - max(had_room, gate.freed_at) > PATIENCE_SECONDS:
                    raise busy(f"{gate.held / MIB:,.0f} MiB of work", "max_bytes_in_flight")
        self._check()

    def _size(self) -> int:
        total = sum(cost.size for cost in self._costs.values())
        return int(min(total, self.gate.settings.max_bytes_in_flight))

    def _give_back(self) -> None:
        gate, size = self.gate, min(self.held, self._size())
        # Small requests come and go all the time, and are no sign that a large one will get in.
        if self.held - size > gate.settings.max_bytes_in_flight / 32:
            gate.freed_at = time.monotonic()
        gate.held -= self.held - size
        self.held = self.wanted = size
        gate.schedule()

    def _check(self) -> None:
        if self._closed:
            raise ClientLeftError("The client closed the connection.")
        if self.gate.closed:
            raise UnavailableError(STOPPING)

    def _refuse_if_too_costly(self, cost: Cost) -> None:
        settings = self.gate.settings
        if cost.size > settings.max_bytes_in_flight:
            raise (TooLargeError if cost.subject == BODY else InvalidError)(
                f"The {cost.subject} would take about {cost.size / MIB:,.0f} MiB of memory, past "
                f"the limit of {settings.max_bytes_in_flight / MIB:,.0f} MiB "
                f"({variable('max_bytes_in_flight')}). {cost.advice}"
            )
        if (seconds := self.used + cost.seconds) > settings.max_request_seconds:
            raise InvalidError(
                f"This would take at least {seconds:,.0f} seconds, past the limit of "
                f"{settings.max_request_seconds:g} ({variable('max_request_seconds')}). "
                f"{cost.advice}"
            )


def busy(load: str, setting: str) -> BusyError:
    return BusyError(
        f"The service has {load} in hand, and no room for this ({variable(setting)}). "
        "Try again in a few seconds."
    )
