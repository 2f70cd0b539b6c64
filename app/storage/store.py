"""Datasets, models and jobs as the services see them. Each change is one transaction."""

from sqlalchemy import delete, false

from app.settings import Settings
from app.storage import blobs, ids
from app.storage.database import Database
from app.storage.datasets import Datasets
from app.storage.jobs import Jobs
from app.storage.models import Models
from app.storage.names import Names
from app.storage.queue import Queue
from app.storage.schema import claims


class Store(Datasets, Models, Jobs):
    """Safe to share between threads, and to open from several processes at once.

    An unknown id raises `NotFoundError`. Any method may raise `UnavailableError`, and one that
    writes `StorageFullError`.
    """

    def __init__(self, settings: Settings, *, migrate: bool = True) -> None:
        self.database = Database(settings)
        self.queue = Queue(self.database, settings)
        self.names = Names(self.database)
        self._max_queue = settings.max_queue
        if migrate:
            self.database.migrate()

    def close(self) -> None:
        self.database.close()

    def ping(self) -> None:
        """Raise unless the database answers, and would take a write."""
        self.database.try_writing(delete(claims).where(false()))

    def size_of(self, owner: str) -> int:
        """The stored bytes of a dataset or a job."""
        with self.database.read() as connection:
            return blobs.size(connection, ids.searchable(owner))


def job_of(version: str) -> str:
    """The job's id in a `model_version`."""
    return version.partition(" ")[0]
