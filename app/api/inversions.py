"""The route that finds the unknown feature behind some readings."""

from typing import Annotated

from fastapi import Body, Query, Request, Response

from app.api.images import IMAGES, accepted_image, image_response
from app.api.parameters import ContextDep, ModelId
from app.api.responses import JSON, json_response
from app.api.routing import make_router
from app.schemas.inversions import Inversion, InversionRequest
from app.schemas.pictures import PictureOptions
from app.services import inversions

router = make_router("questions")

_EXAMPLE = {"feature": "hours", "readings": [41.2, 42.0], "row": {"temperature": 1100, "kiln": "B"}}


@router.post("/models/{model_id}/inversions", response_model=Inversion, responses=IMAGES)
def invert(
    model_id: ModelId,
    body: Annotated[InversionRequest, Body(examples=[_EXAMPLE])],
    options: Annotated[PictureOptions, Query()],
    context: ContextDep,
    request: Request,
) -> Response:
    """Find the value of a feature that gave some readings of the target, as in a calibration.

    With `Accept: image/svg+xml` or `image/png`, draw the curve and the readings.
    """
    if wanted := options.format or accepted_image(request, JSON):
        image = inversions.draw(context, model_id, body, options, wanted)
        return image_response(image, wanted)
    found = inversions.invert(context, model_id, body)
    return json_response({"model_id": model_id, **found})
