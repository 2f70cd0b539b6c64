"""Routers whose routes pass the gate and read strictly: strict JSON and no unknown option.

A route that is a plain `def` runs on a thread, as the gate admits it. An `async def` hands its work
to `Context.run`. A name in place of a path's `model_id` is resolved here, once for the request.
"""

import logging
from collections.abc import Callable, Coroutine
from functools import wraps
from inspect import iscoroutinefunction
from typing import Any, Generic, TypeVar
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError
from starlette.types import Receive, Scope, Send

from app.api import bodies
from app.api.admission import admitted
from app.api.problems import pointer
from app.errors import DamagedError, ProblemError, refuse
from app.services import names
from app.services.gate import current_ticket

Group = TypeVar("Group", bound=BaseModel)

_BODY_READ = "errorbar.body_read"

logger = logging.getLogger("errorbar.requests")


def make_router(tag: str) -> APIRouter:
    """Routes under /v1. The name of a route's function is its operation id."""
    return APIRouter(prefix="/v1", tags=[tag], route_class=StrictRoute)


class StrictRoute(APIRoute):
    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        gated = endpoint if iscoroutinefunction(endpoint) else _through_gate(endpoint)
        super().__init__(path, gated, **options)

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with admitted(scope["app"].state.context.gate, receive) as scope[_BODY_READ]:
            await super().handle(scope, receive, send)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        takes_body = self.body_field is not None
        takes_files = "requestBody" in (self.openapi_extra or {})
        options = self._option_names()
        negotiates = "content" in self.responses.get(200, {})
        takes_model = "{model_id}" in self.path

        async def handle_strictly(request: Request) -> Response:
            if takes_body:
                settings = request.app.state.settings
                value, fields = await bodies.read(
                    request, settings, request.scope[_BODY_READ], files=takes_files
                )
                request = _ReadRequest(request.scope, value, fields)
            else:
                request.scope[_BODY_READ]()
            if request.scope["query_string"]:
                _refuse_unknown_options(request, options)
            if takes_model:
                path = request.scope["path_params"]
                path["model_id"] = await names.resolve(request.app.state.context, path["model_id"])
            try:
                response = await handle(request)
            except (ProblemError, RequestValidationError):
                raise
            except Exception as error:
                _blame_an_imported_model(error)
                raise
            if takes_model:  # The model exists, so its id holds no text of a user's.
                response.raw_headers.append((b"errorbar-model-id", path["model_id"].encode()))
            if negotiates:
                response.headers["Vary"] = "Accept"
            return response

        return handle_strictly

    def _option_names(self) -> list[str]:
        names = [option["name"] for option in (self.openapi_extra or {}).get("parameters", ())]
        for field in self.dependant.query_params:
            kind = field.field_info.annotation
            grouped = isinstance(kind, type) and issubclass(kind, BaseModel)
            names += list(kind.model_fields) if grouped else [field.alias]  # type: ignore[union-attr]
        return names


class Options(Generic[Group]):
    """A group of query options that pydantic validates directly, where latency matters.

    FastAPI's `Query()` inspects each option of a group, sent or not, which adds about 5% to a
    one-row prediction. Put `parameters` in the route's `openapi_extra`.
    """

    def __init__(self, group: type[Group]) -> None:
        self._group, self._defaults = group, group()
        self.parameters = [
            {"name": name, "in": "query", "required": False, "schema": schema}
            | {"description": schema["description"]}
            for name, schema in group.model_json_schema()["properties"].items()
        ]

    def of(self, request: Request) -> Group:
        if not request.scope["query_string"]:
            return self._defaults
        query = request.query_params
        lists = {name for name, default in self._defaults if isinstance(default, list)}
        try:
            return self._group.model_validate(
                {name: query.getlist(name) if name in lists else query[name] for name in query}
            )
        except ValidationError as error:
            errors = [found | {"loc": ("query", *found["loc"])} for found in error.errors()]
            raise RequestValidationError(errors) from None


class _ReadRequest(Request):
    """Hands FastAPI a body that is read already, as if it had parsed it from JSON."""

    def __init__(self, scope: Scope, value: Any, fields: list[tuple[str, str]]) -> None:
        headers = [header for header in scope["headers"] if header[0] != b"content-type"]
        scope = {**scope, "headers": [*headers, (b"content-type", b"application/json")]}
        if fields:
            scope["query_string"] += b"&" + urlencode(fields).encode()
        super().__init__(scope)
        self._value = value

    async def body(self) -> bytes:
        return b"read"

    async def json(self) -> Any:
        return self._value


def _through_gate(endpoint: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(endpoint)
    async def gated(**arguments: Any) -> Any:
        return await current_ticket.get().run(lambda: endpoint(**arguments))

    return gated


def _blame_an_imported_model(error: Exception) -> None:
    """An import tries a model's predictions, and cannot try every question that may be asked."""
    if (model_id := current_ticket.get().imported_model) is not None:
        logger.warning("an imported model failed", exc_info=error)
        raise DamagedError(
            f"The model {model_id} came from a file, and cannot answer this: the file was probably "
            "altered. Delete the model, and export it again from where it was fitted."
        ) from error


def _refuse_unknown_options(request: Request, known: list[str]) -> None:
    for name in request.query_params:
        if name not in known:
            advice = f"It takes {', '.join(known)}." if known else "It takes none."
            statement = f"There is no option {name[:100]!r} here. {advice}"
            refuse(pointer([name[:100]]), statement, code="unknown_field", field=name[:100])
