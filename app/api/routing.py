"""Routers whose routes pass the gate and read strictly: strict JSON and no unknown option.

A route that is a plain `def` runs on a thread, as the gate admits it. An `async def` hands its work
to `Context.run`.
"""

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
from app.errors import Fault, InvalidError
from app.services.gate import current_ticket

Group = TypeVar("Group", bound=BaseModel)

_BODY_READ = "errorbar.body_read"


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
            response = await handle(request)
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


def _refuse_unknown_options(request: Request, known: list[str]) -> None:
    for name in request.query_params:
        if name not in known:
            advice = f"It takes {', '.join(known)}." if known else "It takes none."
            detail = f"`{name[:100]}` is not an option of this route. {advice}"
            raise InvalidError(detail, [Fault(detail, pointer([name[:100]]))])
