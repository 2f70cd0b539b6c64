"""What can go wrong with a request, in terms that the API turns into RFC 9457 problems."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple


class Fault(NamedTuple):
    """One field, row or column at fault; `pointer` is a JSON pointer such as `/rows/3/age`."""

    detail: str
    pointer: str


class ProblemError(Exception):
    """An error whose `detail` is meant for the user and says what to change."""

    status: ClassVar[int] = 500
    title: ClassVar[str] = "Internal error"

    def __init__(self, detail: str, faults: Sequence[Fault] = ()) -> None:
        super().__init__(detail)
        self.detail = detail
        self.faults = tuple(faults)


class NotFoundError(ProblemError):
    status = 404
    title = "Not found"


class ConflictError(ProblemError):
    status = 409
    title = "Conflict"


class DamagedError(ConflictError):
    """Stored bytes that cannot be read back."""


class RowsAbsentError(ConflictError):
    """A model came from a file without its training rows."""


class TooLargeError(ProblemError):
    status = 413
    title = "Too large"


class InvalidError(ProblemError):
    status = 422
    title = "Invalid request"


class QueueFullError(ProblemError):
    status = 429
    title = "Queue full"


class BusyError(ProblemError):
    status = 429
    title = "Busy"


class ClientLeftError(ProblemError):
    """Nobody reads this answer. Its status, which is nginx's, is for the logs and metrics."""

    status = 499
    title = "Client left"


class UnavailableError(ProblemError):
    status = 503
    title = "Unavailable"


class StorageFullError(ProblemError):
    status = 507
    title = "Storage full"
