"""Uvicorn around the app: it greets once a fit can run, and stops promptly."""

import gc
import socket
from contextlib import AbstractContextManager, nullcontext

import uvicorn
from fastapi import FastAPI

from app.jobs.signals import stop_when_signalled
from app.main import create_app
from app.settings import Settings


def run(settings: Settings, listener: socket.socket, greeting: str) -> bool:
    """Serve until a signal comes. Report whether the service had started."""
    server = _Server(create_app(settings), greeting, own_workers=settings.scheduler is None)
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
        self._greeting: str | None = greeting
        self._own_workers = own_workers

    async def on_tick(self, counter: int) -> bool:
        if self.signalled:
            self._state.dispatcher.drain()
        elif self._greeting and (not self._own_workers or self._state.dispatcher.worker_count()):
            gc.freeze()  # Garbage collection, which pauses requests, then skips what is imported.
            print(self._greeting, flush=True)
            self._greeting = None
        return await super().on_tick(counter)

    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        # Uvicorn would raise the signal again at the end, making a clean stop look like a crash.
        return nullcontext()

    def stop(self) -> None:
        self.signalled = self.should_exit = True
