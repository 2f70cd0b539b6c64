"""Waiting for a child process, which ends when the work that started it is stopped."""

import subprocess
from contextlib import suppress
from typing import Any

from core.stages import pulse


def exit_status(command: list[str], **options: Any) -> int:
    """`options` are those of `subprocess.Popen`."""
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, **options) as child:
        try:
            while child.returncode is None:
                pulse()
                with suppress(subprocess.TimeoutExpired):
                    child.wait(0.05)
        finally:
            child.kill()
    return child.returncode
