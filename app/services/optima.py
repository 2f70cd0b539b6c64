"""Search for the best settings."""

from typing import Any

from app.modelling.questions import optima
from app.schemas.optima import OptimaPicture, OptimaRequest
from app.services import models
from app.services.caveats import caveats
from app.services.context import Context


def find(context: Context, request: OptimaRequest) -> dict[str, Any]:
    request, model_ids = _resolved(context, request)
    question = _pose(context, request)
    points = optima.best_points(question, context.settings.max_question_rows)
    notes = [note for each in question.models.items() for note in caveats(context, *each)]
    return {"model_ids": model_ids, **optima.describe(question, points, notes)}


def draw(
    context: Context, request: OptimaRequest, options: OptimaPicture, image_format: str
) -> bytes:
    # Matplotlib is loaded only when it is needed: see `app.services.plots`.
    from app.plots import optimum
    from app.plots.pictures import picture

    request, _ = _resolved(context, request)
    question = _pose(context, request.model_copy(update={"count": 1}))
    (point,) = optima.best_points(question, context.settings.max_question_rows)
    return picture(lambda: optimum.draw(question, point, options), image_format, options.theme)


def _resolved(context: Context, request: OptimaRequest) -> tuple[OptimaRequest, dict[str, str]]:
    """With ids in place of names. Each is looked up once, so a switch cannot split a request."""
    resolved = request.model_copy(deep=True)
    uses = [each for each in (resolved.objective, *resolved.constraints) if each]
    named = dict.fromkeys(each.model_id for each in uses)
    model_ids = {reference: context.store.names.resolve(reference) for reference in named}
    for each in uses:
        each.model_id = model_ids[each.model_id]
    return resolved, model_ids


def _pose(context: Context, request: OptimaRequest) -> optima.Question:
    named = (each.model_id for each in (request.objective, *request.constraints) if each)
    return optima.pose(request, {each: models.load(context, each) for each in named})
