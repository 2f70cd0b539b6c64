"""Routes that put rows to a model."""

import re
from typing import Annotated
from urllib.parse import quote

from fastapi import Body, Query, Request, Response

from app.api.admission import Stream
from app.api.bodies import FILE_BODY, OR_FILE
from app.api.datasets import record_blocks
from app.api.parameters import ContextDep, ModelId
from app.api.responses import CHUNK_VALUES, CSV, JSON, json_response, preferred
from app.api.routing import Options, make_router
from app.api.warnings_header import warnings_header
from app.modelling.predictions.answers import Answers
from app.modelling.report import warnings
from app.schemas.datasets import DatasetRows, FileOptions, PredictionOptions
from app.schemas.predictions import (
    Cells,
    Evaluation,
    EvaluationRequest,
    PredictionRequest,
    Predictions,
)
from app.services import predictions
from app.services.context import Context
from app.services.example import example_rows
from app.services.tables import Upload
from app.tables.original.copies import PARQUET, XLSX
from app.tables.writing import csv_chunks
from core.blocks import row_blocks

router = make_router("predictions")

_EXAMPLE = {"rows": [{"temperature": 1100, "hours": 8, "kiln": "B"}], "level": 0.9}
_OPTIONS = Options(PredictionOptions)
_FILES = {kind: {"schema": {"type": "string", "format": "binary"}} for kind in (XLSX, PARQUET)}
_TEXTS = {
    kind: {"schema": {"type": "string"}}
    for kind in (CSV, "text/tab-separated-values", "text/plain")
}


@router.post(
    "/models/{model_id}/predictions",
    response_model=Predictions,
    responses={200: {"content": _TEXTS | _FILES}},
    openapi_extra=FILE_BODY | {"parameters": _OPTIONS.parameters},
)
async def predict(
    model_id: ModelId,
    body: Annotated[PredictionRequest, OR_FILE, Body(examples=[_EXAMPLE])],
    request: Request,
) -> Response:
    """Predict with error bars, for JSON rows, a stored dataset or a table file.

    With `Accept: text/csv` the answer is the rows with the predictions added, and the warnings
    are JSON in the header `Errorbar-Warnings`.

    With `layout=original`, a file comes back in its own form with its own cells untouched, and
    with added columns that name the target. JSON rows and a stored dataset come as CSV.
    """
    # Solving a dependency would add 2% to a single row.
    context: Context = request.app.state.context
    options = _OPTIONS.of(request)
    if options.layout:
        return await context.run(lambda: _in_layout(context, model_id, body, options))
    table, answers = await predictions.predict(context, model_id, body, options)
    if preferred(request, (JSON, CSV)) == CSV:
        chunks = csv_chunks(table, map(answers.columns, _blocks(answers)))
        return Stream(chunks, CSV, warnings_header(answers.notes))
    blocks = _blocks(answers)
    records = map(answers.records, blocks) if len(blocks) > 1 else answers.records(blocks[0])
    return json_response(
        {"model_id": model_id, "predictions": records, "warnings": warnings(answers.notes)}
    )


@router.post("/models/{model_id}/evaluations", openapi_extra=FILE_BODY)
def evaluate(
    model_id: ModelId,
    body: Annotated[EvaluationRequest, OR_FILE, Body(examples=[{"rows": example_rows(50)[40:]}])],
    options: Annotated[FileOptions, Query()],
    context: ContextDep,
) -> Evaluation:
    """Score a model on rows that carry the target: JSON rows, a stored dataset or a table file."""
    return Evaluation(model_id=model_id, **predictions.evaluate(context, model_id, body, options))


@router.post("/models/{model_id}/cells", response_model=Cells)
def read_cells(
    model_id: ModelId,
    body: Annotated[DatasetRows, Body(examples=[{"rows": [{"hours": "7,5"}]}])],
    context: ContextDep,
) -> Response:
    """Read cells such as `55%`, `18:30` or `7,5` as the model does, and predict nothing.

    Any of its columns may be sent, the target too. An unreadable or ambiguous cell is a 422.
    """
    table = predictions.read_cells(context, model_id, body)
    rows = record_blocks(table) if table.columns else [{}] * table.row_count
    return json_response({"model_id": model_id, "rows": rows, "warnings": warnings(table.warnings)})


def _blocks(answers: Answers) -> list[slice]:
    width = (
        len(answers.fields)
        + len(answers.classes)
        + len(answers.quantiles)
        + len(answers.thresholds)
    )
    return list(row_blocks(answers.row_count, width, CHUNK_VALUES)) or [slice(0, 0)]


def _in_layout(
    context: Context, model_id: str, body: Upload | PredictionRequest, options: PredictionOptions
) -> Response:
    copy, notes = predictions.predict_in_layout(context, model_id, body, options)
    stem = body.name if isinstance(body, Upload) else None
    headers = warnings_header(notes) | {"Content-Disposition": _attachment(stem, copy.extension)}
    return Stream(copy.chunks, copy.media_type, headers)


def _attachment(stem: str | None, extension: str) -> str:
    """As in RFC 6266: a name in plain letters, and the real one percent-encoded."""
    stem = "".join(filter(str.isprintable, stem or "")).strip(". ")[:100]
    name = f"{stem}-predicted.{extension}" if stem else f"predicted.{extension}"
    plain = re.sub(r"[^\w. -]", "_", name, flags=re.ASCII)
    return f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(name, safe='')}"
