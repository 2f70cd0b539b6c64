"""A service of this program's own. `app/cli/private.py` is the other end.

A program and the worker processes that it starts, as joblib does, share one service: whichever
needs it first starts it, and it lasts as long as the program. They find it by the secret that
`multiprocessing` hands down, from which come the service's key and the name of its folder.
"""

import atexit
import hmac
import json
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from errorbar._errors import UnreachableError

if TYPE_CHECKING:
    import psutil

# Those that could lead it to the data or the workers of another service.
_NOT_INHERITED = ("ERRORBAR_DATABASE_URL", "ERRORBAR_SCHEDULER")
_START_SECONDS, _STOP_SECONDS = 120.0, 20.0


class PrivateService:
    """All with the same `name` and `data_dir`, in one program, are the same service."""

    def __init__(self, name: str = "", data_dir: Path | None = None) -> None:
        self.name, self.data_dir = name, data_dir

    @property
    def key(self) -> str:
        return self._secret("key")

    def address(self) -> str:
        """Start the service unless it runs. Requests may be sent at once, and wait for it."""
        from filelock import FileLock

        self._folder.mkdir(mode=0o700, exist_ok=True)
        if hasattr(os, "getuid") and self._folder.lstat().st_uid != os.getuid():
            raise UnreachableError(f"{self._folder} belongs to another user.")
        if found := self._running():
            return found[0]
        with FileLock(self._folder / "lock"):
            return (self._running() or self._start())[0]

    def stop(self) -> None:
        """Stop the service and remove its folder."""
        import psutil

        if found := self._running():
            with suppress(psutil.NoSuchProcess):
                _end(found[1], gently=self.data_dir is not None)
        shutil.rmtree(self._folder, ignore_errors=True)

    @property
    def _folder(self) -> Path:
        return Path(tempfile.gettempdir(), f"errorbar-{self._secret('folder')[:16]}")

    def _secret(self, purpose: str) -> str:
        subject = json.dumps([purpose, self.name, str(self.data_dir)]).encode()
        return hmac.digest(multiprocessing.current_process().authkey, subject, "sha256").hex()

    def _running(self) -> tuple[str, "psutil.Process"] | None:
        import psutil

        with suppress(FileNotFoundError, psutil.NoSuchProcess):
            record = json.loads((self._folder / "service.json").read_bytes())
            process = psutil.Process(record["pid"])
            # Another process may have been given the id of one that has ended.
            if is_alive(process) and str(self._folder) in process.cmdline():
                return record["url"], process
        return None

    def _start(self) -> tuple[str, "psutil.Process"]:
        owner = (multiprocessing.parent_process() or multiprocessing.current_process()).pid
        folder, log = self._folder, self._folder / "log"
        # -P: the files of the working folder must not pass for libraries.
        command = [sys.executable, "-P", "-m", "errorbar", "private", str(folder), str(owner)]
        command += ["--data-dir", str(self.data_dir or folder / "data")]
        variables = {k: v for k, v in os.environ.items() if k.upper() not in _NOT_INHERITED}
        with log.open("wb") as errors:
            process = subprocess.Popen(
                command,
                env=variables | {"ERRORBAR_API_KEYS": self.key, "TMPDIR": str(folder)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=errors,
                start_new_session=True,  # Ctrl-C stops a call, and not the service.
            )
        threading.Thread(target=process.wait, name="errorbar-private", daemon=True).start()
        atexit.register(_stop_at_exit, self, os.getpid())
        deadline = time.monotonic() + _START_SECONDS
        try:
            while not (found := self._running()):
                if process.returncode is not None or time.monotonic() > deadline:
                    said = log.read_text(errors="replace").strip()[-1000:]
                    raise UnreachableError(f"The private service could not start. {said}")
                time.sleep(0.02)
        except BaseException:
            process.kill()
            raise
        return found


def is_alive(process: "psutil.Process") -> bool:
    import psutil

    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _end(service: "psutil.Process", gently: bool) -> None:
    """A gentle stop saves the progress of fits, which takes a second or two."""
    import psutil

    service.suspend()  # So that it starts no more workers.
    family = [service, *service.children(recursive=True)]
    if gently:
        service.terminate()
        service.resume()
    else:
        service.kill()
        for child in family[1:]:
            # Multiprocessing's resource tracker outlasts this, and frees their semaphores.
            with suppress(psutil.NoSuchProcess):
                child.terminate()
    deadline = time.monotonic() + _STOP_SECONDS
    for process in family:
        while is_alive(process):
            if time.monotonic() > deadline:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            time.sleep(0.01)


def _stop_at_exit(service: PrivateService, starter: int) -> None:
    # The program may outlive a worker, or a fork, which inherits what is to be done at exit.
    if os.getpid() == starter and not multiprocessing.parent_process():
        service.stop()
