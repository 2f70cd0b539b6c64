"""Every error as an RFC 9457 problem that says what to change and echoes no input."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from itertools import takewhile
from typing import Any, cast

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from app.api.standard import allowed_methods
from app.errors import Fault, InvalidError, ProblemError, code_of
from app.schemas.datasets import FileOptions
from core.values import ASK, Action, Note, Remedy, RequestStep

MEDIA_TYPE = "application/problem+json"
MOST_FAULTS = 20
_TAGS = ("kind", "method")
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    429: {"Retry-After": "5"},
}


class UnauthorizedError(ProblemError):
    status = 401
    title = "Unauthorized"


class ForbiddenError(ProblemError):
    status = 403
    title = "Forbidden"


class StalledError(ProblemError):
    status = 408
    title = "Request timeout"


class UnsupportedError(ProblemError):
    status = 415
    title = "Unsupported media type"


def install(app: FastAPI) -> None:
    """Answer the errors that routes raise with problems."""

    @app.exception_handler(ProblemError)
    async def known(request: Request, error: ProblemError) -> Response:
        return respond(error)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        step: RequestStep = (
            "model" if request.url.path.endswith(("/models", "/plans")) else "question"
        )
        faults = [_fault(found, error.body, step) for found in error.errors()[:MOST_FAULTS]]
        first = [cast(Note, fault.note) for fault in faults[:3]]
        note = first[0]._replace(
            statement=" ".join(dict.fromkeys(each.statement for each in first)),
            remedies=tuple(remedy for each in first for remedy in each.remedies),
        )
        return respond(InvalidError(note, faults))

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> Response:
        title = HTTPStatus(error.status_code).phrase.capitalize()
        routes = (Action("list_routes", "see /docs", "to find the routes and what they take"),)
        note = {
            404: Note("no_such_route", "There is no such route.", {}, routes),
            405: Note("wrong_method", f"This route does not take {request.method}.", {}, routes),
        }.get(error.status_code, Note(code_of(title), error.detail))
        allow = {"Allow": allowed_methods(request.scope)} if error.status_code == 405 else None
        return _problem(error.status_code, title, note, (), allow or error.headers)


def respond(error: ProblemError) -> Response:
    headers = _HEADERS.get(error.status)
    return _problem(error.status, error.title, error.note, error.faults, headers)


def pointer(path: Sequence[str | int]) -> str:
    """The RFC 6901 pointer to a place in a JSON document."""
    return "".join("/" + str(part).replace("~", "~0").replace("/", "~1") for part in path)


def _problem(
    status: int, title: str, note: Note, faults: Sequence[Fault], headers: Mapping[str, str] | None
) -> Response:
    told = note.to_json()
    body = {
        "type": "urn:errorbar:problem:" + title.lower().replace(" ", "-"),
        "title": title,
        "status": status,
        "detail": told.pop("message"),
        **told,
        "errors": [
            {"detail": f.detail, "statement": f.statement, "pointer": f.pointer} for f in faults
        ],
    }
    return Response(orjson.dumps(body), status, headers, MEDIA_TYPE)


def _fault(error: Mapping[str, Any], body: Any, step: RequestStep) -> Fault:
    """The statement calls a field by the words of its name, as in "the noise sd"."""
    place, *path = error["loc"]
    kind, context = error["type"], error.get("ctx", {})
    if place == "body":
        path = _path_in(body, path, missing=kind == "missing")
    if kind == "union_tag_invalid":
        path.append(context["discriminator"].strip("'"))
    path = [part[:100] if isinstance(part, str) else part for part in path]
    field = ".".join(map(str, path))
    words = " ".join(str(part).replace("_", " ") for part in path if not isinstance(part, int))
    item = "".join(f" (item {part + 1})" for part in path if isinstance(part, int))
    subject, purpose = f"The {words or 'body'}{item}", "to correct it"
    match kind:
        case "missing":
            statement, purpose = f"{subject} is required.", "to give it"
        case "extra_forbidden":
            statement = (
                f"There is no setting called {field!r} here. Remove it or check its spelling."
            )
            return Fault(Note("unknown_field", statement, {"field": field}), pointer(path))
        case "union_tag_invalid":
            statement = f"{subject} must be one of {context['expected_tags']}."
        case "model_attributes_type" | "model_type" | "is_instance_of":
            statement = f"{subject} must be a JSON object."
        case "value_error":
            said = context["error"].args[0]
            note = said if isinstance(said, Note) else Note("invalid_value", f"{said}.")
            return Fault(note, pointer(path))
        case _:
            head, should, rest = error["msg"].partition(" should ")
            rest = f"{should}{rest}" if should else f": {head[:1].lower()}{head[1:]}"
            statement = f"{subject}{rest}."
    if place == "query" and path[0] in FileOptions.model_fields:
        step = "reading"
    whole = ".".join(map(str, takewhile(lambda part: isinstance(part, str), path)))
    remedies = (Remedy(step, whole, ASK, purpose),) if whole and place != "path" else ()
    code = "missing_field" if kind == "missing" else "invalid_value"
    return Fault(Note(code, statement, {"field": field}, remedies), pointer(path))


def _path_in(node: Any, location: Sequence[str | int], *, missing: bool) -> list[str | int]:
    """Keep the parts of pydantic's location that are in the body: it also names union members."""
    path: list[str | int] = []
    tag_passed = False
    for index, part in enumerate(location):
        if isinstance(node, dict) and not tag_passed and part in map(node.get, _TAGS):
            tag_passed = True
        elif (isinstance(node, dict) and part in node) or (
            isinstance(node, list) and isinstance(part, int)
        ):
            path.append(part)
            node, tag_passed = node[part], False  # type: ignore[index]
        elif missing and index == len(location) - 1:
            path.append(part)
    return path
