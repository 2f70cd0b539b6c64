"""Predict with a model, and score it on labelled rows."""

from typing import Any

from app.errors import Fault, InvalidError
from app.modelling import answers
from app.modelling.predict import Query
from app.schemas.datasets import FileOptions, PredictionOptions
from app.schemas.predictions import EvaluationRequest, PredictionRequest
from app.services import models, tables
from app.services.context import Context
from app.tables.table import Table


async def predict(
    context: Context,
    model_id: str,
    source: tables.Upload | PredictionRequest,
    options: PredictionOptions,
) -> tuple[Table, answers.Answers]:
    level, quantiles = (_either(name, source, options) for name in ("level", "quantiles"))

    def work() -> tuple[Table, answers.Answers]:
        table, query = ask(context, model_id, source, options)
        return table, answers.answer(query, level, quantiles)

    return await context.run(work, heavy=await tables.is_heavy(context, source))


async def evaluate(
    context: Context, model_id: str, source: tables.Upload | EvaluationRequest, options: FileOptions
) -> dict[str, Any]:
    return await context.run(
        lambda: answers.evaluate(ask(context, model_id, source, options)[1]),
        heavy=await tables.is_heavy(context, source),
    )


def ask(
    context: Context, model_id: str, source: tables.Source, options: FileOptions | None = None
) -> tuple[Table, Query]:
    """Read a request's table as the model was trained to."""
    model = models.load(context, model_id)
    table = tables.load(context, source, options, model.expected)
    return table, Query(model, table)


def _either(name: str, body: tables.Upload | PredictionRequest, options: PredictionOptions) -> Any:
    """A field that may stand in the body or in the query."""
    queried = getattr(options, name)
    if isinstance(body, tables.Upload) or name not in body.model_fields_set:
        return queried or PredictionRequest.model_fields[name].default
    if queried and queried != getattr(body, name):
        detail = f"`{name}` is in both the body and the query, and they differ. Give it once."
        raise InvalidError(detail, [Fault(detail, f"/{name}")])
    return getattr(body, name)
