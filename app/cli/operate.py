"""Commands for operators: the parts of a cluster, backups, and compiling ahead of time."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.remote import stop
from app.cli.startup import DataDir, Workers, configure, open_database
from app.jobs.signals import exit_when_signalled

Heartbeat = Annotated[
    Path | None, typer.Option(help="A file to touch every 2 s while healthy, for health checks.")
]


def scheduler(
    host: Annotated[
        str, typer.Option(help="Address to listen on. Dask has no login: keep it private.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8786,
    heartbeat: Heartbeat = None,
) -> None:
    """Run the Dask scheduler of a cluster."""
    exit_when_signalled()
    configure()

    from app.jobs.standalone import run_scheduler

    try:
        run_scheduler(host, port, heartbeat)
    except (OSError, RuntimeError):
        stop(f"Cannot listen on {host}, port {port}. Choose another with --host or --port.")


def worker(workers: Workers = None, data_dir: DataDir = None, heartbeat: Heartbeat = None) -> None:
    """Run workers for the cluster at ERRORBAR_SCHEDULER. They use the API's database."""
    exit_when_signalled()
    settings = configure(workers=workers, data_dir=data_dir)
    if settings.scheduler is None:
        stop("Set ERRORBAR_SCHEDULER to the scheduler's address, such as tcp://127.0.0.1:8786.")
    with open_database(settings) as database:
        database.revision()

    from app.jobs.standalone import run_workers

    run_workers(settings.scheduler, settings, heartbeat)


def backup(
    file: Annotated[Path, typer.Argument(help="The copy to make. It must not exist.")],
    data_dir: DataDir = None,
) -> None:
    """Copy the SQLite database to one file, also while the service runs."""
    settings = configure(data_dir=data_dir)
    if file.exists() or not file.parent.is_dir():
        stop(f"{file} must be a new file in a folder that exists.")
    with open_database(settings) as database:
        if not database.is_sqlite:
            stop("This copies SQLite databases. For PostgreSQL, use pg_dump.")
        if database.revision() is None:
            stop("Nothing is stored here. Give the service's folder with --data-dir.")
        try:
            database.copy_to(file)
        except BaseException:
            file.unlink(missing_ok=True)  # Half a backup must not pass for a whole one.
            raise
    typer.echo(f"Wrote {file} ({file.stat().st_size:,} bytes).")


def compile_kernels() -> None:
    """Compile the samplers now, instead of in the background at the first start."""
    configure()

    from app.jobs.kernels import compile_now

    compile_now()
