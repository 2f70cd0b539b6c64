"""What the client raises, and the service's warnings as Python's."""

import inspect
import warnings
from collections.abc import Iterable

from errorbar._remedies import Json as Json
from errorbar._remedies import worded
from errorbar._summary import failure


class _Told:
    """What the service said: a `code`, a `statement`, its `facts` and its `remedies`."""

    def _hold(self, notice: Json, code: str, text: str) -> None:
        self.code: str = notice.get("code", code)
        self.statement: str = notice.get("statement", text)
        self.facts: Json = notice.get("facts", {})
        self.remedies: list[Json] = notice.get("remedies", [])


class ErrorbarError(Exception):
    """The base of the client's errors."""


class UnreachableError(ErrorbarError, ConnectionError):
    """No Errorbar answers at the address, or the connection broke."""


class FitError(ErrorbarError, ValueError, _Told):
    """The fit failed or was cancelled. It is made from the model's description, or from a text."""

    def __init__(self, model: Json | str) -> None:
        text = model if isinstance(model, str) else failure(model)
        model = {"error": text} if isinstance(model, str) else model
        super().__init__(text)
        self._hold(
            model.get("failure") or {}, "fit_failed" if model["error"] else "fit_cancelled", text
        )


class ServiceError(ErrorbarError, _Told):
    """The service refused. `problem` is its whole reply, and `errors` point at what is at fault."""

    def __init__(self, problem: Json) -> None:
        super().__init__(problem)
        self.problem = problem
        self.status: int = problem["status"]
        self.detail: str = problem["detail"]
        self.errors: list[Json] = problem.get("errors", [])
        self._hold(problem, "", self.detail)

    def __str__(self) -> str:
        return worded(self.problem)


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


class ErrorbarWarning(UserWarning, _Told):
    """Something was dropped, guessed or approximated. Its text starts with its `code`.

    Its text words the remedies as keywords of this client, and `message` as fields of the API.
    """

    def __init__(self, code: str, message: str, notice: Json | None = None) -> None:
        super().__init__(code, message)
        self.message, self._text = message, worded(notice) if notice else message
        self._hold(notice or {}, code, message)

    def __str__(self) -> str:
        return f"{self.code}: {self._text}"


def warn(notices: Iterable[Json]) -> None:
    """Issue each of these once, from the line that called the client."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    for told, notice in {(each["code"], each["message"]): each for each in notices}.items():
        warnings.warn(ErrorbarWarning(*told, notice), stacklevel=level)
