"""Say why a model predicts what it does for some rows."""

from typing import Any

from app.modelling.questions import explanations as modelling
from app.schemas.explanations import ExplanationRequest
from app.schemas.pictures import Theme
from app.services import models, tables
from app.services.caveats import caveats
from app.services.context import Context


def explanations(context: Context, model_id: str, request: ExplanationRequest) -> dict[str, Any]:
    model, limit = models.load(context, model_id), context.settings.max_question_rows
    rows = tables.load(context, request, expected=model.expected)
    training, notes = tables.training_rows(context, model_id), caveats(context, model_id, model)
    return modelling.explanations(model, training, rows, request, limit, notes)


def draw(answer: dict[str, Any], image_format: str, width: int, theme: Theme = "light") -> bytes:
    """A picture of what `explanations` gave. Matplotlib is loaded only when one is asked for."""
    from app.plots import explanations as plot
    from app.plots.pictures import picture

    return picture(lambda: plot.draw(answer, width), image_format, theme)
