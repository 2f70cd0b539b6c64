"""The gate by itself, with work that only declares a cost and waits to be released."""

import asyncio
import threading
from contextlib import suppress

import pytest

from app.errors import BusyError, ClientLeftError, InvalidError, UnavailableError
from app.modelling.costs import Cost, need
from app.services import gate as gates
from app.services.gate import Gate, Lane, Ticket
from app.settings import MIB, Settings
from core.stages import pulse


class Work:
    def __init__(self, gate, seconds=0.0, mib=0, **fields):
        self.ticket, self.cost = Ticket(gate), Cost("work", seconds, mib * MIB, **fields)
        self.started, self.released = threading.Event(), threading.Event()
        self.task = asyncio.create_task(self.ticket.run(self._work))

    def _work(self):
        need(self.cost)
        self.started.set()
        while not self.released.wait(0.002):
            pulse()

    async def running(self):
        await until(self.started.is_set)
        return self

    async def waiting(self):
        await until(lambda: self.ticket in self.ticket.gate.active)
        assert self.ticket.paused
        return self

    async def finish(self):
        self.released.set()
        await self.task


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.002)


@pytest.fixture
def play(monkeypatch):
    """Run a scenario on a gate with one turn a lane, and leases that a busy machine cannot lose."""
    monkeypatch.setattr(gates, "_LEASES", (600,) * 4)

    def play(scenario, **settings):
        gate = Gate(Settings(**{"max_bytes_in_flight": 800 * MIB} | settings))
        gate.turns = 1

        async def closing():
            try:
                await scenario(gate)
            finally:
                gate.close()
                for task in asyncio.all_tasks() - {asyncio.current_task()}:
                    with suppress(UnavailableError):
                        await task

        asyncio.run(closing())

    return play


def test_short_work_passes_long_work_that_has_taken_all_its_memory(play):
    async def scenario(gate):
        await Work(gate, 100, 800).running()
        for _ in range(40):
            await Work(gate, 10, 10).waiting()

        await (await Work(gate, 1, 90).running()).finish()
        assert await gate.run(lambda: 7) == 7

    play(scenario)


def test_in_one_lane_much_shorter_work_goes_first_and_equal_work_in_order(play):
    async def scenario(gate):
        first = await Work(gate, 100).running()
        second, third = await Work(gate, 100).waiting(), await Work(gate, 100).waiting()
        brief = await Work(gate, 10).running()
        assert first.ticket.paused

        await brief.finish()
        await first.finish()
        await second.running()
        assert not third.started.is_set()

    play(scenario)


def test_work_that_outlasts_its_estimate_moves_to_a_slower_lane_and_at_last_is_stopped(play):
    async def scenario(gate):
        ticket, lanes = Ticket(gate), set()

        def endless():
            while True:
                lanes.add(ticket.lane)
                pulse()

        with pytest.raises(InvalidError, match="ERRORBAR_MAX_REQUEST_SECONDS"):
            await ticket.run(endless)
        assert lanes == {Lane.INSTANT, Lane.BRIEF}

    play(scenario, max_request_seconds=0.05)


def test_work_that_never_pulses_loses_its_turn(play, monkeypatch):
    monkeypatch.setattr(gates, "_LEASES", (0.05,) * 4)

    async def scenario(gate):
        released = threading.Event()
        deaf = asyncio.create_task(gate.run(lambda: (need(Cost("", 1)), released.wait(60))))
        await until(lambda: gate.active)

        await (await Work(gate, 1).running()).finish()
        assert not deaf.done()
        released.set()

    play(scenario)


def test_memory_is_waited_for_and_a_kept_part_is_held_until_the_request_ends(play):
    async def scenario(gate):
        first = await Work(gate, 100, 500, kept=True).running()
        second = await Work(gate, 100, 500).waiting()

        await first.finish()
        assert (gate.held, second.started.is_set()) == (500 * MIB, False)
        first.ticket.close()
        await (await second.running()).finish()
        assert gate.held == 0

    play(scenario)


def test_work_that_holds_all_the_memory_may_take_a_little_more_to_finish(play):
    async def scenario(gate):
        def growing():
            need(Cost("table", 100, 800 * MIB))
            need(Cost("blocks", size=20 * MIB))
            held = gate.held
            need(Cost("table", done=True))
            return held, gate.held

        await Work(gate, 1, 20).running()
        assert await gate.run(growing) == (840 * MIB, 40 * MIB)

    play(scenario, max_bytes_in_flight=820 * MIB)


def test_what_cannot_be_made_smaller_runs_alone_and_what_can_is_refused(play):
    async def scenario(gate):
        await (await Work(gate, 100, 5000).running()).finish()
        with pytest.raises(InvalidError, match=r"5,000 MiB.*Ask less.*MAX_BYTES_IN_FLIGHT"):
            await Work(gate, 100, 5000, advice="Ask less.").task
        with pytest.raises(InvalidError, match=r"Ask less.*MAX_REQUEST_SECONDS"):
            await Work(gate, 1e6, advice="Ask less.").task

    play(scenario)


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("max_requests_in_flight", 1),
        ("max_request_seconds", 50),
        ("max_bytes_in_flight", 150 * MIB),
    ],
)
def test_a_full_gate_refuses_and_names_the_setting(play, monkeypatch, setting, value):
    monkeypatch.setattr(gates, "PATIENCE_SECONDS", 0.01)

    async def scenario(gate):
        await Work(gate, 100, 100).running()
        with pytest.raises(BusyError, match=setting.upper()):
            await Work(gate, 100, 100).task
        assert (gate.held, len(gate.active)) == (100 * MIB, 1)

    play(scenario, **{setting: value})


def test_running_and_waiting_work_stops_when_its_client_leaves(play):
    async def scenario(gate):
        both = [await Work(gate, 100, 10).running(), await Work(gate, 100, 10).waiting()]
        for work in reversed(both):
            work.ticket.close()
            with pytest.raises(ClientLeftError):
                await work.task
        assert (gate.held, gate.active) == (0, set())

    play(scenario)
