"""What can go wrong with a request, in terms that the API turns into RFC 9457 problems."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, NoReturn, Self

from core.values import Action, Note, Remedy

FIT_AGAIN = Action("fit_again", "send its request to POST /v1/models", "to fit it again")


class Fault(NamedTuple):
    """One field, row or column at fault; `pointer` is a JSON pointer such as `/rows/3/age`."""

    note: Note | str
    pointer: str

    @property
    def statement(self) -> str:
        return self.note if isinstance(self.note, str) else self.note.statement

    @property
    def detail(self) -> str:
        return self.note if isinstance(self.note, str) else self.note.message


class ProblemError(Exception):
    """An error that is meant for the user. A plain string is a note whose code is the title's."""

    status: ClassVar[int] = 500
    title: ClassVar[str] = "Internal error"

    def __init__(self, note: Note | str, faults: Sequence[Fault] = ()) -> None:
        self.note = Note(code_of(self.title), note) if isinstance(note, str) else note
        self.detail = self.note.message
        self.faults = tuple(faults)
        super().__init__(self.detail)

    @classmethod
    def at(cls, pointer: str, note: Note | str) -> Self:
        """The error of one field, row or column."""
        return cls(note, [Fault(note, pointer)])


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


def code_of(title: str) -> str:
    return title.lower().replace(" ", "_")


def refuse(
    pointer: str,
    statement: str,
    *remedies: Remedy | Action,
    code: str = "invalid_request",
    **facts: Any,
) -> NoReturn:
    """Refuse a request for the field, row or column at `pointer`."""
    raise InvalidError.at(pointer, Note(code, statement, facts, remedies))


def past_limit(statement: str, setting: str, limit: float, **facts: Any) -> Note:
    return Note("past_limit", statement, facts | {"limit": limit}, (raise_limit(setting),))


def failure_of(stored: Mapping[str, Any] | str | None) -> dict[str, Any]:
    """A job's `error` and `failure`, from what it stored: a note, or in 0.2.0 only its text."""
    if stored is None:
        return {"error": None, "failure": None}
    failure = Note("fit_failed", stored).to_json() if isinstance(stored, str) else stored
    return {"error": failure["message"], "failure": failure}


def raise_limit(setting: str) -> Action:
    """The remedy for whoever runs the service."""
    return Action("raise_limit", f"raise {setting}", "to allow more", setting)
