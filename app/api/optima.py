"""The route that searches for the best settings."""

from typing import Annotated

from fastapi import Body, Query, Request, Response

from app.api.images import IMAGES, accepted_image, image_response
from app.api.parameters import ContextDep
from app.api.responses import JSON, json_response
from app.api.routing import make_router
from app.schemas.optima import Optima, OptimaPicture, OptimaRequest
from app.services import optima

router = make_router("questions")

_EXAMPLE = {
    "objective": {"model_id": "m_…", "goal": "maximize"},
    "bounds": {"hours": {"upper": 12}, "kiln": {"levels": ["A", "B"]}},
}


@router.post("/optima", response_model=Optima, responses=IMAGES)
def find_optima(
    body: Annotated[OptimaRequest, Body(examples=[_EXAMPLE])],
    options: Annotated[OptimaPicture, Query()],
    context: ContextDep,
    request: Request,
) -> Response:
    """Search for the best settings within bounds, under constraints from any models.

    With `Accept: image/svg+xml` or `image/png`, draw the surface about the optimum.
    """
    if wanted := options.format or accepted_image(request, JSON):
        image = optima.draw(context, body, options, wanted)
        return image_response(image, wanted)
    return json_response(optima.find(context, body))
