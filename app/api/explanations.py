"""The route that explains predictions."""

from typing import Annotated

from fastapi import Body, Query, Request, Response

from app.api.images import IMAGES, accepted_image, image_response
from app.api.parameters import ContextDep, ModelId
from app.api.responses import JSON, json_response
from app.api.routing import make_router
from app.schemas.explanations import ExplanationRequest, Explanations
from app.schemas.pictures import PictureOptions
from app.services import explanations

router = make_router("questions")

_EXAMPLE = {"rows": [{"temperature": 1150, "hours": 10, "kiln": "B"}]}


@router.post("/models/{model_id}/explanations", response_model=Explanations, responses=IMAGES)
def explain(
    model_id: ModelId,
    body: Annotated[ExplanationRequest, Body(examples=[_EXAMPLE])],
    options: Annotated[PictureOptions, Query()],
    context: ContextDep,
    request: Request,
) -> Response:
    """Share out each row's prediction among its features, as Shapley values.

    With `Accept: image/svg+xml` or `image/png`, the answer is a picture.
    """
    found = explanations.explanations(context, model_id, body)
    if (wanted := options.format or accepted_image(request, JSON)) is None:
        return json_response({"model_id": model_id, **found})
    image = explanations.draw(found, wanted, options.width, options.theme)
    return image_response(image, wanted)
