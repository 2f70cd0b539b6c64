"""The route for pictures of a model."""

from typing import Annotated

from fastapi import Path, Query, Request, Response

from app.api.parameters import ContextDep, ModelId
from app.api.responses import preferred
from app.api.routing import make_router
from app.schemas.plots import PlotKind, PlotOptions
from app.services import plots

router = make_router("plots")

_TYPES = {"svg": "image/svg+xml", "png": "image/png"}
_IMAGE = {"schema": {"type": "string", "format": "binary"}}
# A browser treats an SVG that is opened by itself as a page.
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:",
    "Vary": "Accept",
}


@router.get(
    "/models/{model_id}/plots/{kind}",
    response_class=Response,
    responses={200: {"content": dict.fromkeys(_TYPES.values(), _IMAGE)}},
)
async def get_plot(
    model_id: ModelId,
    kind: Annotated[PlotKind, Path()],
    options: Annotated[PlotOptions, Query()],
    context: ContextDep,
    request: Request,
) -> Response:
    """Draw a model, as SVG or, with `Accept: image/png`, as PNG.

    A kind that the model cannot show, such as the `trace` of a Laplace fit, is a 409.
    """
    accepted = preferred(request, tuple(_TYPES.values()))
    wanted = options.format or ("png" if accepted == _TYPES["png"] else "svg")
    image = await context.run(
        lambda: plots.draw(context, model_id, kind, options, wanted), heavy=True
    )
    return Response(image, media_type=_TYPES[wanted], headers=_HEADERS)
