"""The OpenAPI document: what FastAPI derives, with the errors and the keys that it cannot see."""

from typing import Any

from fastapi import FastAPI

from app.api.access import PUBLIC_PATHS
from app.api.problems import MEDIA_TYPE
from app.schemas.base import Problem

DESCRIPTION = """\
Send a table, get back predictions with error bars that can be trusted.

1. `POST /v1/datasets` stores a table. `GET /v1/example.csv` is one to try.
2. `POST /v1/models` fits a model to it, or to rows given in place. Its example runs as it stands.
3. `POST /v1/models/{model_id}/predictions` predicts.

Errors are RFC 9457 problems whose `detail` says what to change. They and the warnings also have a
`code`, a `statement`, `facts` and `remedies`, from which a client can word them in its own terms.
"""
_SCHEMAS = "#/components/schemas/"
_ERRORS = {
    "401": "Keys are configured, and the request carries none of them.",
    "403": "No keys are configured, and the request came from another site or host name.",
    "404": "Nothing has this id or name.",
    "408": "The body stopped arriving.",
    "409": "The state of a dataset or a model does not allow this.",
    "413": "The request is past a limit of size.",
    "415": "The body is of a type that this route does not take.",
    "422": "The request is at fault.",
    "429": "The queue of jobs is full, or the service has no room for more work now.",
    "503": "The database or the scheduler cannot be used, or the service is stopping.",
    "507": "The storage is full.",
}
_ERRORS_BY_METHOD = {
    "get": ("401", "403", "404", "409", "422", "429", "503"),
    "delete": ("401", "403", "404", "409", "422", "429", "503", "507"),
    "post": tuple(_ERRORS),
    "put": tuple(_ERRORS),
    "patch": tuple(_ERRORS),
}


def install(app: FastAPI) -> None:
    derive = app.openapi

    def document() -> dict[str, Any]:
        if app.openapi_schema is None:
            app.openapi_schema = _completed(derive())
        return app.openapi_schema

    app.openapi = document  # type: ignore[method-assign]


def _completed(document: dict[str, Any]) -> dict[str, Any]:
    components = document["components"]
    problem = Problem.model_json_schema(ref_template=_SCHEMAS + "{model}")
    schemas = components["schemas"] | problem.pop("$defs") | {"Problem": problem}
    unused = ("HTTPValidationError", "ValidationError")
    components["schemas"] = {name: schemas[name] for name in sorted(schemas) if name not in unused}
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    content = {MEDIA_TYPE: {"schema": {"$ref": _SCHEMAS + "Problem"}}}
    components["responses"] = {
        f"Problem{status}": {"description": text, "content": content}
        for status, text in _ERRORS.items()
    }
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            statuses = _ERRORS_BY_METHOD[method]
            if path in PUBLIC_PATHS:
                statuses = ("503",) if path == "/ready" else ()
            else:
                operation["security"] = [{"key": []}, {}]
            for status in statuses:
                operation["responses"][status] = {"$ref": f"#/components/responses/Problem{status}"}
    return document
