"""Compiling the kernels in a process of their own, so that nothing else waits for the compiler.

Compiling holds the GIL for half a minute. Loading the result from Numba's cache, which the
API and the workers do when they first need a kernel, takes under a second.
"""

import ctypes
import logging
import multiprocessing
import os
import threading
import time
from contextlib import suppress
from tempfile import mkdtemp

from platformdirs import user_cache_dir

from app import logs
from app.settings import Settings

logger = logging.getLogger("errorbar.kernels")


class Compiler:
    """`done` is a flag in shared memory, which child processes can read too."""

    def __init__(self, settings: Settings) -> None:
        context = multiprocessing.get_context("spawn")
        self.done = context.RawValue(ctypes.c_bool, False)
        self._process = context.Process(target=_compile, args=(settings,), daemon=True)
        self._waiter = threading.Thread(target=self._wait, name="errorbar-compiler", daemon=True)

    def start(self) -> None:
        self._process.start()
        self._waiter.start()

    def stop(self) -> None:
        if self._waiter.is_alive():
            self._process.kill()
            self._waiter.join()

    def _wait(self) -> None:
        self._process.join()
        # Also after a failure: a fit that needs the kernels then tries for itself, and says why.
        self.done.value = True


def choose_cache(settings: Settings) -> None:
    """Set NUMBA_CACHE_DIR to a writable folder, for this process and its children."""
    wanted = os.environ.get("NUMBA_CACHE_DIR") or user_cache_dir("errorbar")
    # A service's account often has no home folder, and a container may be read-only.
    for folder in (wanted, str(settings.data_dir / "kernels")):
        with suppress(OSError):
            os.makedirs(folder, exist_ok=True)
            if os.access(folder, os.W_OK):
                os.environ["NUMBA_CACHE_DIR"] = folder
                return
    os.environ["NUMBA_CACHE_DIR"] = mkdtemp(prefix="errorbar-kernels-")


def compile_now() -> None:
    from core.warm_up import warm_up

    began = time.monotonic()
    warm_up()
    logger.info("kernels ready", extra={"seconds": round(time.monotonic() - began, 1)})


def _compile(settings: Settings) -> None:
    logs.configure(settings)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    try:
        compile_now()
    except Exception as error:
        logger.error("cannot compile the kernels", exc_info=error)


def _die_with_parent() -> None:
    if (parent := multiprocessing.parent_process()) is not None:
        parent.join()
        os._exit(1)
