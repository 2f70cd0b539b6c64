"""Choose what to measure next."""

from typing import Any

from app.modelling.questions import suggestions
from app.schemas.suggestions import SuggestionRequest
from app.services import models, tables
from app.services.context import Context


def suggest(context: Context, model_id: str, request: SuggestionRequest) -> dict[str, Any]:
    model = models.load(context, model_id)
    measured = None
    if request.goal != "learn" and context.store.get_model(model_id).dataset_id:
        measured = tables.training_rows(context, model_id)
    if request.bounds is not None:
        most_rows = context.settings.max_question_rows
        return suggestions.suggest_within(model, measured, request, most_rows)
    candidates = tables.load(context, request, expected=model.expected)
    return suggestions.suggest(model, candidates, measured, request)
