"""Routes that put rows to a model."""

import json
from typing import Annotated

from fastapi import Body, Query, Request, Response

from app.api.admission import Stream
from app.api.bodies import FILE_BODY, OR_FILE
from app.api.datasets import record_blocks
from app.api.parameters import ContextDep, ModelId
from app.api.responses import CHUNK_VALUES, CSV, JSON, json_response, preferred
from app.api.routing import Options, make_router
from app.modelling.answers import Answers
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
from app.services.example import example_rows
from app.tables.table import Table
from app.tables.writing import csv_chunks
from core.blocks import row_blocks

router = make_router("predictions")

_EXAMPLE = {"rows": [{"temperature": 1100, "hours": 8, "kiln": "B"}], "level": 0.9}
_OPTIONS = Options(PredictionOptions)
# Proxies refuse long headers.
_HEADER_CHARACTERS = 3000


@router.post(
    "/models/{model_id}/predictions",
    response_model=Predictions,
    responses={200: {"content": {CSV: {"schema": {"type": "string"}}}}},
    openapi_extra=FILE_BODY | {"parameters": _OPTIONS.parameters},
)
async def predict(
    model_id: ModelId,
    body: Annotated[PredictionRequest, OR_FILE, Body(examples=[_EXAMPLE])],
    context: ContextDep,
    request: Request,
) -> Response:
    """Predict with error bars, for JSON rows, a stored dataset or a table file.

    With `Accept: text/csv` the answer is the rows with the predictions added, and the warnings
    are JSON in the header `Errorbar-Warnings`.
    """
    table, answers = await predictions.predict(context, model_id, body, _OPTIONS.of(request))
    if preferred(request, (JSON, CSV)) == CSV:
        return _csv_response(table, answers)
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


def _csv_response(table: Table, answers: Answers) -> Response:
    notes = warnings(answers.notes)
    if len(json.dumps(notes)) > _HEADER_CHARACTERS:
        codes = dict.fromkeys(note["code"] for note in notes)
        notes = [{"code": code, "message": "Ask for JSON to read this one."} for code in codes]
    return Stream(
        csv_chunks(table, map(answers.columns, _blocks(answers))),
        media_type=CSV,
        headers={"Errorbar-Warnings": json.dumps(notes).replace("\x7f", "\\u007f")},
    )
