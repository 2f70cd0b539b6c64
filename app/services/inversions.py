"""Find the unknown feature behind some readings."""

from typing import Any

from app.modelling.questions import inversions
from app.schemas.inversions import InversionRequest
from app.schemas.pictures import PictureOptions
from app.services import models
from app.services.caveats import caveats
from app.services.context import Context


def invert(context: Context, model_id: str, request: InversionRequest) -> dict[str, Any]:
    model = models.load(context, model_id)
    found = inversions.invert(model, request, context.settings.max_question_rows)
    return found.describe(caveats(context, model_id, model))


def draw(
    context: Context,
    model_id: str,
    request: InversionRequest,
    options: PictureOptions,
    image_format: str,
) -> bytes:
    # Matplotlib is loaded only when it is needed: see `app.services.plots`.
    from app.plots import inversion
    from app.plots.pictures import picture

    model = models.load(context, model_id)
    found = inversions.invert(model, request, context.settings.max_question_rows)
    return picture(
        lambda: inversion.draw(found, request.level, options.width), image_format, options.theme
    )
