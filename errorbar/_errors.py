"""What the client raises, and the service's warnings as Python's."""

import inspect
import warnings
from collections.abc import Iterable
from typing import Any

Json = dict[str, Any]


class ErrorbarError(Exception):
    """The base of the client's errors."""


class UnreachableError(ErrorbarError, ConnectionError):
    """No Errorbar answers at the address, or the connection broke."""


class FitError(ErrorbarError, ValueError):
    """The fit failed or was cancelled."""


class ServiceError(ErrorbarError):
    """The service refused. `problem` is its whole reply, and `errors` point at what is at fault."""

    def __init__(self, problem: Json) -> None:
        super().__init__(problem)
        self.problem = problem
        self.status: int = problem["status"]
        self.detail: str = problem["detail"]
        self.errors: list[Json] = problem.get("errors", [])

    def __str__(self) -> str:
        return self.detail


class InvalidError(ServiceError, ValueError):
    """The request or its table is at fault, or too large."""


class NotFoundError(ServiceError, LookupError):
    """The service has no such model, dataset or job."""


class BusyError(ServiceError):
    """The service could not take the request for as long as the client waited."""


_BY_STATUS: dict[int, type[ServiceError]] = {
    404: NotFoundError,
    413: InvalidError,
    415: InvalidError,
    422: InvalidError,
    429: BusyError,
    503: BusyError,
}


def refusal(problem: Json) -> ServiceError:
    return _BY_STATUS.get(problem["status"], ServiceError)(problem)


class ErrorbarWarning(UserWarning):
    """Something was dropped, guessed or approximated. Its text starts with its `code`."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code, self.message = code, message

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


def warn(notices: Iterable[Json]) -> None:
    """Issue each of these `{code, message}` once, from the line that called the client."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    for code, message in dict.fromkeys((each["code"], each["message"]) for each in notices):
        warnings.warn(ErrorbarWarning(code, message), stacklevel=level)
