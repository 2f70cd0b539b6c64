"""Routes that carry a model from one service to another."""

from typing import Annotated, Any

from fastapi import Body, Query, Response
from pydantic import PlainValidator

from app.api.admission import Stream
from app.api.parameters import ContextDep, ModelId
from app.api.routing import make_router
from app.exports.archive import NO_EXPORT
from app.schemas.models import Model
from app.services import exports
from app.services.tables import Upload

router = make_router("exports")

BINARY = "application/octet-stream"
_FILE = {"type": "string", "format": "binary"}
_CHUNK_BYTES = 1 << 18


def _content(value: Any) -> bytes:
    if not isinstance(value, Upload):
        raise ValueError(NO_EXPORT)
    return value.content


@router.get(
    "/models/{model_id}/export",
    response_class=Response,
    responses={200: {"content": {BINARY: {"schema": _FILE}}}},
)
def export_model(
    model_id: ModelId,
    context: ContextDep,
    rows: Annotated[bool, Query(description="Whether to add the whole training table.")] = False,
) -> Response:
    """Get one file that holds a model, for `POST /v1/imports` of another service.

    Even without `rows`, a model holds traces of its rows, and some kinds hold their features.
    """
    content = exports.export(context, model_id, rows)
    chunks = (content[at : at + _CHUNK_BYTES] for at in range(0, len(content), _CHUNK_BYTES))
    headers = {
        # The id is that of a model that exists, so it holds no text of a user's.
        "Content-Disposition": f'attachment; filename="{model_id}.errorbar"',
        "Content-Length": str(len(content)),
    }
    return Stream(chunks, BINARY, headers)


@router.post(
    "/imports",
    status_code=201,
    responses={200: {"model": Model, "description": "The model was known already."}},
    openapi_extra={"requestBody": {"content": {BINARY: {"schema": _FILE}}}},
)
def import_model(
    body: Annotated[bytes, Body(media_type=BINARY), PlainValidator(_content, bytes)],
    context: ContextDep,
    response: Response,
) -> Model:
    """Store an exported model under its id, and its table if the file has that.

    A file that is damaged or newer than the service is a 422, and changes nothing. A stored model
    is never replaced: one that differs is a 409.
    """
    model, new = exports.import_file(context, body)
    response.status_code = 201 if new else 200
    response.headers["Location"] = f"/v1/models/{model.id}"
    return model
