"""The service that the Python client starts for itself. `errorbar/_private.py` is the other end."""

import json
import os
import re
import shutil
import signal
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path

from app.cli.remote import MISUSED, stop
from app.cli.startup import DataDir, configure, open_database
from app.jobs.signals import exit_when_signalled
from errorbar._private import is_alive


def private(folder: Path, owner: int, data_dir: DataDir = None) -> None:
    """Serve on a free port, which is told in `folder`, until the process `owner` has ended."""
    if not re.fullmatch("errorbar-[0-9a-f]{16}", folder.name):  # It is removed at the end.
        stop("This command is the Python client's own. Use `errorbar serve`.", MISUSED)
    exit_when_signalled()
    settings = configure(host="127.0.0.1", port=0, data_dir=data_dir, log_level="warning")
    with socket.create_server((settings.host, 0), backlog=2048) as listener:
        with open_database(settings) as database:
            database.migrate()

        from app.cli.server import run

        url = f"http://{settings.host}:{listener.getsockname()[1]}"
        draft = folder / "draft.json"
        draft.write_text(json.dumps({"url": url, "pid": os.getpid()}))
        draft.replace(folder / "service.json")
        orphaned = threading.Event()
        threading.Thread(target=_stop_after, args=(owner, orphaned), daemon=True).start()
        try:
            run(settings, listener, f"Errorbar is ready at {url}")
        finally:
            if orphaned.is_set():
                shutil.rmtree(folder, ignore_errors=True)


def _stop_after(owner: int, orphaned: threading.Event) -> None:
    import psutil

    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(owner)
        while is_alive(process):
            time.sleep(0.25)
    orphaned.set()
    os.kill(os.getpid(), signal.SIGTERM)
