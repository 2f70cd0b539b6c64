"""How the long-running commands handle Ctrl-C and SIGTERM: a graceful stop, with a timeout.

Exiting at once is always safe. The database holds all state, and child processes exit with
their parent. It costs running fits their progress since the last checkpoint.
"""

import logging
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue

logger = logging.getLogger("errorbar.signals")

# More than an orderly stop needs (5 s for requests, 6 s for workers), less than compose's grace.
_TIMEOUT_SECONDS = 15.0


def exit_when_signalled() -> None:
    """For the time before anything has started, when there is nothing to save."""
    _handle(lambda _: os._exit(0))


def stop_when_signalled(stop: Callable[[], None]) -> None:
    """Ask for a `stop` at a signal. End the process if none follows, or at a second Ctrl-C."""
    received: SimpleQueue[int] = SimpleQueue()  # Unlike a lock, safe inside a signal handler.

    def watch() -> None:
        received.get()
        stop()
        with suppress(Empty):
            while received.get(timeout=_TIMEOUT_SECONDS) != signal.SIGINT:
                pass
        logger.warning("stopping at once; fits will go on from their last checkpoints")
        os._exit(1)

    threading.Thread(target=watch, name="errorbar-signals", daemon=True).start()
    _handle(received.put)


def _handle(action: Callable[[int], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: action(number))
