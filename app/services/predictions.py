"""Predict with a model, and score it on labelled rows."""

import time
from functools import partial
from typing import Any

from app.errors import InvalidError
from app.modelling.costs import NUMBER_BYTES, Cost, need
from app.modelling.predictions import answers, evaluations, extrapolation, moved_features
from app.modelling.predictions.added_columns import added_columns
from app.modelling.predictions.predict import Query
from app.modelling.stored import StoredModel
from app.schemas.datasets import DatasetRows, FileOptions, PredictionOptions
from app.schemas.predictions import EvaluationRequest, PredictionRequest
from app.services import models, tables
from app.services.context import CELL_SECONDS, Context
from app.services.packed_rows import unpacked
from app.tables.original.added import named_apart
from app.tables.original.copies import Copy, file_copy, table_copy
from app.tables.reading import table_from_rows
from app.tables.table import Table
from core.values import Note, Remedy

_QUICK_SECONDS = 0.003
_QUICK_CHARACTERS = 4096
_QUICK_QUANTILES = 10
_FIELDS = 9
# To know where a row stands in its file, and to hold a cell of a workbook or Parquet file.
_LINE_BYTES, _WRITTEN_CELL_BYTES = 100, 80
# Scoring a row costs about as much as so many quantiles.
_SCORING_QUANTILES = 30


async def predict(
    context: Context,
    model_id: str,
    source: tables.Upload | PredictionRequest,
    options: PredictionOptions,
) -> tuple[Table, answers.Answers]:
    level, quantiles, thresholds = _asked(source, options)
    figures = len(quantiles) + len(thresholds)
    one_row = _is_one_small_row(source) and figures <= _QUICK_QUANTILES

    def work(asked: tuple[Table, Query] | None = None) -> tuple[Table, answers.Answers]:
        table, query = asked or _ask(context, models.load(context, model_id), source, options)
        _prepare(context, model_id, query, figures)
        started = time.thread_time()
        found = answers.answer(query, level, quantiles, thresholds)
        if one_row and not query.incomplete[0] and time.thread_time() - started < _QUICK_SECONDS:
            context.quick_models.add(query.model)
        return table, found

    # While fits keep the cores busy, waking a thread takes many times as long as one row does. So
    # a model that has shown itself quick answers on the event loop. Only SQLite can be asked from
    # there whether it still has the model: it waits for neither a lock nor a network.
    if one_row and context.store.database.is_sqlite:
        model = models.in_memory(context, model_id, among=context.quick_models)
        if model is not None:
            asked = _ask(context, model, source, options)
            return await context.run(lambda: work(asked)) if asked[1].incomplete[0] else work(asked)
    return await context.run(work)


def predict_in_layout(
    context: Context,
    model_id: str,
    source: tables.Upload | PredictionRequest,
    options: PredictionOptions,
) -> tuple[Copy, list[Note]]:
    """The rows as they came, with predictions added. Those that came in no file go as CSV."""
    level, quantiles, thresholds = _asked(source, options)
    model, file = models.load(context, model_id), None
    if isinstance(source, tables.Upload):
        file = tables.load_file(context, source, options, model.expected)
    query = Query(model, file.table) if file else _ask(context, model, source, options)[1]
    _prepare(context, model_id, query, len(quantiles) + len(thresholds))
    # A program reads each row's flag. Whoever saves a file may never look at that column.
    query.notes += extrapolation.notes(query)
    found = answers.answer(query, level, quantiles, thresholds)
    added, notes = named_apart(added_columns(query, found, level), query.table.names), found.notes
    if isinstance(source, PredictionRequest) and source.rows:
        # With no column expected, every cell is carried as it was spelled.
        return table_copy(tables.load(context, source, options, ()), added), notes
    if file is None:
        return table_copy(query.table, added), notes
    cells = query.table.row_count * len(added)
    need(Cost("lines", size=_LINE_BYTES * query.table.row_count, kept=True))
    if file.text is None:  # It is written whole, before any of it is sent.
        need(
            Cost("file", cells * 2 * CELL_SECONDS, cells * _WRITTEN_CELL_BYTES + 2 * len(file.body))
        )
    decimal = model.parts[0].encoder.outcome.style.decimal or "."
    copy = file_copy(file, added, decimal, context.limits)
    need(Cost("written file", size=copy.size, kept=True))
    return copy, [*notes, *copy.notes]


def evaluate(
    context: Context, model_id: str, source: tables.Upload | EvaluationRequest, options: FileOptions
) -> dict[str, Any]:
    _, query = _ask(context, models.load(context, model_id), source, options)
    query.quantiles = _SCORING_QUANTILES
    return evaluations.evaluate(query, partial(tables.training_rows_if_stored, context, model_id))


def read_cells(context: Context, model_id: str, request: DatasetRows) -> Table:
    """Any of a model's columns, as it reads them. What it would have to guess is refused."""
    expected = tuple(c._replace(required=False) for c in models.load(context, model_id).expected)
    return table_from_rows(unpacked(request.rows), context.limits, expected, sure=True)


def _asked(
    source: tables.Upload | PredictionRequest, options: PredictionOptions
) -> tuple[float, list[float], list[float]]:
    level, quantiles = _either("level", source, options), _either("quantiles", source, options)
    return level, quantiles, _either("thresholds", source, options)


def _prepare(context: Context, model_id: str, query: Query, figures: int) -> None:
    """Make room for the answer, and warn of rows that differ from the training rows."""
    query.quantiles += figures
    table, advice = query.table, "Ask for fewer rows, quantiles or thresholds at a time."
    width = _FIELDS + figures + len(query.model.classes) + len(table.columns)
    need(Cost("answer", size=NUMBER_BYTES * table.row_count * width, kept=True, advice=advice))
    if table.row_count >= moved_features.LEAST_ROWS:
        record = context.store.get_model(model_id)
        summary = record.report["summary"] if record.report else {}
        query.notes += moved_features.notes(query, summary, record.spec.get("time"))


def _ask(
    context: Context, model: StoredModel, source: tables.Source, options: FileOptions | None
) -> tuple[Table, Query]:
    """Read a request's table as the model was trained to."""
    table = tables.load(context, source, options, model.expected)
    return table, Query(model, table)


def _is_one_small_row(source: tables.Upload | PredictionRequest) -> bool:
    rows = None if isinstance(source, tables.Upload) else unpacked(source.rows or [])
    return rows is not None and len(rows) == 1 and len(repr(rows[0])) <= _QUICK_CHARACTERS


def _either(name: str, body: tables.Upload | PredictionRequest, options: PredictionOptions) -> Any:
    """A field that may stand in the body or in the query."""
    queried = getattr(options, name)
    if isinstance(body, tables.Upload) or name not in body.model_fields_set:
        return queried or PredictionRequest.model_fields[name].default
    if queried and queried != getattr(body, name):
        statement = f"The body and the query differ in their {name}."
        remedy = Remedy("question", name, None, "in one of them")
        raise InvalidError.at(
            f"/{name}", Note("given_twice", statement, {"field": name}, (remedy,))
        )
    return getattr(body, name)
