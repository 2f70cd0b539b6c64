"""Say what features do to a model's target."""

from typing import Any

from app.modelling.questions import effects as modelling
from app.schemas.effects import EffectRequest
from app.schemas.pictures import Theme
from app.schemas.predictions import RowSource
from app.services import models, tables
from app.services.caveats import caveats
from app.services.context import Context


def effects(context: Context, model_id: str, request: EffectRequest) -> dict[str, Any]:
    model, rows = models.load(context, model_id), None
    if request.rows is not None or request.dataset_id is not None:
        source = RowSource(rows=request.rows, dataset_id=request.dataset_id)
        rows = tables.load(context, source, expected=modelling.expected(model, request))
    limit = context.settings.max_question_rows
    # An effect's interval holds even where the model predicts little, as in most trials.
    notes = [note for note in caveats(context, model_id, model) if note.code != "no_skill"]
    return modelling.effects(
        model, tables.training_rows(context, model_id), rows, request, limit, notes
    )


def draw(answer: dict[str, Any], image_format: str, width: int, theme: Theme = "light") -> bytes:
    """A picture of what `effects` gave. Matplotlib is loaded only when one is asked for."""
    from app.plots import effects as plot
    from app.plots.pictures import picture

    return picture(lambda: plot.draw(answer, width), image_format, theme)
