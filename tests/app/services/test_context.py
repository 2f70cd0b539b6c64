import asyncio
import threading
import time

import pytest

from app.errors import ClientLeftError
from app.services.context import wait_for_disconnect
from core.stages import pulse


def test_heavy_work_leaves_room_for_light_work_and_stops_when_its_client_leaves(client):
    context, started = client.app.state.context, threading.Event()

    def endless():
        deadline = time.monotonic() + 60
        started.set()
        while time.monotonic() < deadline:
            pulse()
            time.sleep(0.005)

    async def scenario():
        gone = asyncio.Event()
        wait_for_disconnect.set(gone.wait)
        heavy = [asyncio.create_task(context.run(endless, heavy=True)) for _ in range(40)]
        assert await context.run(lambda: started.wait(60))
        assert not any(task.done() for task in heavy)
        gone.set()
        for task in heavy:
            with pytest.raises(ClientLeftError):
                await task

    asyncio.run(scenario())
