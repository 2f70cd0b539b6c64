"""Following a job to its end, with a bar in a terminal or a notebook."""

import html
import math
import multiprocessing
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from errorbar._connection import Connection, route
from errorbar._summary import duration, plain

ACTIVE = ("queued", "running")

# Takes the share that is done, and a few words.
Show = Callable[[float, str], None]


def follow(service: Connection, job_id: str, bar: bool, timeout: float | None = None) -> None:
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    with _bar() if bar else nullcontext() as show:
        while True:
            wait = min(0.25 if show else 30, max(deadline - time.monotonic(), 0))
            job = service.request("GET", route("jobs", job_id), params={"wait": wait})
            if job["status"] not in ACTIVE:
                return
            if time.monotonic() >= deadline:
                raise TimeoutError(f"The fit has not ended after {timeout:g} s. It goes on.")
            if show:
                progress = job["progress"]
                phase = plain(progress["phase"] or job["status"])
                if progress["eta_seconds"]:
                    phase += f", about {duration(progress['eta_seconds'])} left"
                show(progress["fraction"], phase)


def _bar() -> AbstractContextManager[Show | None]:
    if multiprocessing.parent_process():  # The bars of several workers would garble each other.
        return nullcontext()
    ipython = sys.modules.get("IPython")
    in_notebook = ipython is not None and hasattr(ipython.get_ipython(), "kernel")
    return _notebook_bar() if in_notebook else _terminal_bar()


@contextmanager
def _terminal_bar() -> Iterator[Show | None]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    console = Console(stderr=True)
    if not console.is_terminal:
        yield None
        return
    columns = BarColumn(), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=False, redirect_stderr=False
    ) as bar:
        task = bar.add_task("queued", total=1)
        yield lambda done, words: bar.update(task, completed=done, description=words)


@contextmanager
def _notebook_bar() -> Iterator[Show]:
    """Plain HTML, since Rich's bar needs ipywidgets there. A quick fit shows nothing."""
    from IPython.display import DisplayHandle

    handle, shown = DisplayHandle(), False

    def show(done: float, words: str) -> None:
        nonlocal shown
        page = f'<progress value="{done:.3f}"></progress> {done:.0%} {html.escape(words)}'
        forms = {"text/html": page, "text/plain": f"{done:.0%} {words}"}
        (handle.update if shown else handle.display)(forms, raw=True)
        shown = True

    try:
        yield show
    finally:
        if shown:
            handle.update({"text/html": "", "text/plain": ""}, raw=True)
