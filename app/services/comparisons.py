"""Compare models, and average them into a new one."""

from contextlib import suppress
from functools import partial
from typing import Any

from app.errors import NotFoundError
from app.modelling.asking import check_limit
from app.modelling.costs import NUMBER_BYTES, Cost, need
from app.modelling.ranking import averages, comparisons, new_rows
from app.modelling.ranking.comparisons import Entrant
from app.schemas.comparisons import AverageRequest, ComparisonRequest
from app.schemas.models import Model
from app.services import models, names, tables
from app.services.context import Context
from app.storage import ids


def compare(context: Context, request: ComparisonRequest) -> dict[str, Any]:
    model_ids = names.distinct_ids(context, request.model_ids)
    if request.dataset_id is None:
        found = comparisons.compare([_entrant(context, model_id) for model_id in model_ids])
    else:
        rivals = [
            new_rows.Rival(
                model_id,
                partial(models.load, context, model_id),
                partial(tables.training_rows_if_stored, context, model_id),
            )
            for model_id in model_ids
        ]
        found = new_rows.compare(rivals, tables.read_stored(context, request.dataset_id))
    listed = dict(zip(model_ids, request.model_ids, strict=True))
    for standing in found["models"]:
        reference = listed[standing["model_id"]]
        standing["name"] = None if reference == standing["model_id"] else reference
    return found


def average(context: Context, request: AverageRequest) -> Model:
    """An average needs no worker. It keeps the dataset of its weightiest member."""
    request = request.model_copy(
        update={"model_ids": names.distinct_ids(context, request.model_ids)}
    )
    spec = request.model_dump(mode="json")
    model_id = ids.model_id(None, spec)
    with suppress(NotFoundError):
        return models.describe(context.store.get_model(model_id))
    entrants, members, values = [], [], 0
    for member_id in request.model_ids:
        entrants.append(_entrant(context, member_id))
        members.append(models.load(context, member_id))
        values += sum(array.size for array in members[-1].to_arrays().values())
        limit, start = (
            context.settings.max_stored_draws,
            f"The average would hold at least {values:,} numbers",
        )
        advice = "Average fewer or smaller models."
        check_limit(values, limit, "max_stored_draws", "/model_ids", start, advice)
    need(Cost("average", 2e-8 * values, 2 * NUMBER_BYTES * values))
    report, arrays = averages.average(entrants, members, request.weights)
    leader = context.store.get_model(report["summary"]["members"][0]["model_id"])
    imported = any(member in context.imported_models for member in members)
    origin = models.origin(context, leader) if imported else None
    record, _ = context.store.publish(model_id, leader.dataset_id, spec, report, arrays, origin)
    return models.describe(record)


def _entrant(context: Context, model_id: str) -> Entrant:
    record = context.store.get_model(model_id)
    model = models.load(context, model_id)
    # The model may have succeeded between those two reads.
    report = record.report or context.store.get_model(model_id).report
    if report is None:
        raise models.deleted_meanwhile(model_id)
    return Entrant.of(model_id, report, model)
