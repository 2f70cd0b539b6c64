"""Every error as an RFC 9457 problem that says what to change and echoes no input."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from app.api.standard import allowed_methods
from app.errors import Fault, InvalidError, ProblemError, code_of
from core.values import Note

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
        faults = [_fault(found, error.body) for found in error.errors()[:MOST_FAULTS]]
        return respond(InvalidError(" ".join(fault.detail for fault in faults[:3]), faults))

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> Response:
        title = HTTPStatus(error.status_code).phrase.capitalize()
        detail = {
            404: "There is no such route. /docs lists them all.",
            405: f"This route does not take {request.method}. /docs lists what it takes.",
        }.get(error.status_code, error.detail)
        allow = {"Allow": allowed_methods(request.scope)} if error.status_code == 405 else None
        return _problem(
            error.status_code, title, Note(code_of(title), detail), (), allow or error.headers
        )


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


def _fault(error: Mapping[str, Any], body: Any) -> Fault:
    place, *path = error["loc"]
    kind, context = error["type"], error.get("ctx", {})
    if place == "body":
        path = _path_in(body, path, missing=kind == "missing")
    if kind == "union_tag_invalid":
        path.append(context["discriminator"].strip("'"))
    path = [part[:100] if isinstance(part, str) else part for part in path]
    name = ".".join(map(str, path))
    subject = f"`{name}`" if place == "body" else f"The {place} option `{name}`"
    if not path:
        subject = "The body"
    match kind:
        case "missing":
            detail = f"{subject} is required."
        case "extra_forbidden":
            detail = f"{subject} is not a field here. Remove it or check its spelling."
        case "union_tag_invalid":
            detail = f"{subject} must be one of {context['expected_tags']}."
        case "model_attributes_type" | "model_type" | "is_instance_of":
            detail = f"{subject} must be a JSON object."
        case "value_error":
            detail = f"{context['error']}."
        case _:
            detail = f"{subject}: {error['msg'][0].lower()}{error['msg'][1:]}."
    return Fault(detail, pointer(path))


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
