"""A scheduler, or a machine's workers, as a program that runs until it is told to stop."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from pathlib import Path

from app.jobs import fits, nodes
from app.jobs.kernels import Compiler
from app.jobs.signals import stop_when_signalled
from app.settings import Settings

logger = logging.getLogger("errorbar.cluster")


def run_scheduler(host: str, port: int, heartbeat: Path | None) -> None:
    async def main() -> None:
        async with nodes.scheduler(host, port) as scheduler, asyncio.TaskGroup() as group:
            logger.info("scheduler listening", extra={"address": scheduler.address})
            beating = group.create_task(_heartbeat(heartbeat, lambda: True))
            await scheduler.finished()
            beating.cancel()

    _run_until_signalled(main())


def run_workers(address: str, settings: Settings, heartbeat: Path | None) -> None:
    async def main() -> None:
        compiler = Compiler(settings)
        supervisors = [
            nodes.Supervisor(address, settings, fits.open_fit, compiler.done)
            for _ in range(nodes.worker_count(settings))
        ]
        compiler.start()
        logger.info("starting workers", extra={"count": len(supervisors)})
        try:
            async with asyncio.TaskGroup() as group:
                for supervisor in supervisors:
                    group.create_task(supervisor.run())
                group.create_task(
                    _heartbeat(heartbeat, lambda: all(each.alive for each in supervisors))
                )
        finally:
            compiler.stop()

    _run_until_signalled(main())


async def _heartbeat(file: Path | None, healthy: Callable[[], bool]) -> None:
    while file is not None:
        if healthy():
            file.touch()
        await asyncio.sleep(2)


def _run_until_signalled(main: Coroutine[None, None, None]) -> None:
    background = nodes.Background(main)
    stop_when_signalled(background.cancel)
    background.start()
    background.wait()
