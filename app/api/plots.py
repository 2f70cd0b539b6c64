"""The route for pictures of a model."""

from typing import Annotated

from fastapi import Path, Query, Request, Response

from app.api.images import IMAGES, accepted_image, image_response
from app.api.parameters import ContextDep, ModelId
from app.api.routing import make_router
from app.schemas.plots import PlotKind, PlotOptions
from app.services import plots

router = make_router("plots")


@router.get("/models/{model_id}/plots/{kind}", response_class=Response, responses=IMAGES)
def get_plot(
    model_id: ModelId,
    kind: Annotated[PlotKind, Path()],
    options: Annotated[PlotOptions, Query()],
    context: ContextDep,
    request: Request,
) -> Response:
    """Draw a model, as SVG or, with `Accept: image/png`, as PNG.

    A kind that the model cannot show, such as the `trace` of a Laplace fit, is a 409.
    """
    wanted = options.format or accepted_image(request) or "svg"
    image = plots.draw(context, model_id, kind, options, wanted)
    return image_response(image, wanted)
