"""Uvicorn around the app: it greets once a fit can run, and stops promptly."""

import asyncio
import gc
import logging
import socket
import sys
from contextlib import AbstractContextManager, nullcontext

import uvicorn
from fastapi import FastAPI

from app.api.connections import Connections, limit_unsent
from app.errors import ProblemError
from app.jobs.signals import stop_when_signalled
from app.main import create_app
from app.settings import Settings

logger = logging.getLogger("errorbar.server")

# How long a busy thread keeps the interpreter from the event loop, which asks for it back several
# times in each request. Python's own 5 ms would be most of a small request's time.
_SWITCH_SECONDS = 0.0002


def run(settings: Settings, listener: socket.socket, greeting: str) -> bool:
    """Serve until a signal comes. Report whether the service had started."""
    server = _Server(create_app(settings), greeting, own_workers=settings.scheduler is None)
    limit_unsent(listener)
    sys.setswitchinterval(_SWITCH_SECONDS)
    stop_when_signalled(server.stop)
    server.run([listener])
    return server.started or server.signalled


class _Server(uvicorn.Server):
    def __init__(self, app: FastAPI, greeting: str, *, own_workers: bool) -> None:
        super().__init__(
            uvicorn.Config(
                app,
                lifespan="on",
                ws="none",
                log_config=None,
                access_log=False,
                server_header=False,
                timeout_graceful_shutdown=5,
            )
        )
        self.signalled = False
        self._state = app.state
        self._connections = Connections(app.state.settings.client_timeout_seconds)
        self._unready, self._modules = "", 0
        self._greeting: str | None = greeting
        self._own_workers = own_workers

    async def on_tick(self, counter: int) -> bool:
        if self.signalled:
            self._state.dispatcher.drain()
        elif self._greeting and (not self._own_workers or self._state.dispatcher.worker_count()):
            await self._greet()
        if self._modules != len(sys.modules):
            # Garbage collection pauses every request, so it skips what has been imported. Plots
            # and samplers import their libraries when they are first used.
            self._modules = len(sys.modules)
            gc.collect(1)
            gc.freeze()
        if counter % 5 == 0:
            self._connections.close_stalled(self.server_state.connections)
        return await super().on_tick(counter)

    async def _greet(self) -> None:
        try:
            await asyncio.to_thread(self._state.context.store.ping)
        except ProblemError as error:
            if self._unready != error.detail:
                logger.warning("not ready: %s", error.detail)
            self._unready = error.detail
            return
        print(self._greeting, flush=True)
        self._greeting = None

    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        # Uvicorn would raise the signal again at the end, making a clean stop look like a crash.
        return nullcontext()

    def stop(self) -> None:
        self.signalled = self.should_exit = True
