"""The route for a model's effects."""

from typing import Annotated

from fastapi import Body, Query, Request, Response

from app.api.images import IMAGES, accepted_image, image_response
from app.api.parameters import ContextDep, ModelId
from app.api.responses import JSON, json_response
from app.api.routing import make_router
from app.schemas.effects import EffectRequest, Effects
from app.schemas.pictures import PictureOptions
from app.services import effects

router = make_router("questions")

_EXAMPLE = {"feature": "temperature", "from": 1050, "to": 1150}


@router.post("/models/{model_id}/effects", response_model=Effects, responses=IMAGES)
def get_effects(
    model_id: ModelId,
    body: Annotated[EffectRequest, Body(examples=[_EXAMPLE])],
    options: Annotated[PictureOptions, Query()],
    context: ContextDep,
    request: Request,
) -> Response:
    """Say how the expected target changes with a feature, while the rest is held as it is.

    With `Accept: image/svg+xml` or `image/png`, the answer is a picture.
    """
    answer = effects.effects(context, model_id, body)
    if (wanted := options.format or accepted_image(request, JSON)) is None:
        return json_response({"model_id": model_id, **answer})
    image = effects.draw(answer, wanted, options.width, options.theme)
    return image_response(image, wanted)
