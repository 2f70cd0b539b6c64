"""What the server-side commands do first: read the settings and look at the database."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.cli.remote import stop

if TYPE_CHECKING:
    from app.settings import Settings
    from app.storage.database import Database

DataDir = Annotated[
    Path | None,
    typer.Option(help="Folder of the SQLite database.", show_default="the user's data folder"),
]
Workers = Annotated[
    int | None, typer.Option(min=1, help="Worker processes.", show_default="one a core, up to 8")
]


def configure(**options: Any) -> "Settings":
    """Read the settings, with `options` overriding variables, and set up logs and libraries."""
    # Before NumPy loads: requests are served side by side, and workers need the other cores.
    os.environ.setdefault("OMP_NUM_THREADS", "1")

    from pydantic import ValidationError

    from app import logs
    from app.jobs.kernels import choose_cache
    from app.settings import Settings, variable

    try:
        settings = Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        stop(" ".join(f"{variable(str(e['loc'][0]))}: {e['msg']}." for e in error.errors()))
    logs.configure(settings)
    choose_cache(settings)
    return settings


@contextmanager
def open_database(settings: "Settings") -> Iterator["Database"]:
    """Open the database, turning what can be wrong with it into one line and an exit."""
    from sqlalchemy.exc import DBAPIError

    from app.errors import StorageFullError, UnavailableError
    from app.storage.database import Database, UnusableStoreError

    try:
        with closing(Database(settings)) as database:
            yield database
    except (UnusableStoreError, StorageFullError) as error:
        stop(str(error))
    except (UnavailableError, DBAPIError) as error:
        # The end of the driver's message: "Connection refused", "password authentication failed"...
        cause = str(error.__cause__).partition("\n")[0].rpartition(": ")[2].strip()
        setting = "--data-dir" if settings.database_url is None else "ERRORBAR_DATABASE_URL"
        stop(f"The database cannot be used: {cause}. Check {setting}.")
