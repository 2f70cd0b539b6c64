"""Routes that read a model's weights."""

from typing import Annotated

from fastapi import Query, Request, Response

from app.api.parameters import ContextDep, ModelId
from app.api.responses import JSON, json_response, preferred
from app.api.routing import make_router
from app.modelling.report import warnings
from app.schemas.weights import Draws, Posterior
from app.services import weights

router = make_router("weights")

NETCDF = "application/x-netcdf"


@router.get("/models/{model_id}/posterior", response_model=Posterior)
async def get_posterior(
    model_id: ModelId,
    context: ContextDep,
    member: Annotated[int, Query(ge=0, description="Which Laplace mode; 0 weighs most.")] = 0,
    covariance: Annotated[bool, Query(description="Whether to give the whole matrix.")] = False,
    level: Annotated[
        float, Query(gt=0, lt=1, description="The probability between `lower` and `upper`.")
    ] = 0.9,
) -> Response:
    """Read the mode, mean, deviation and interval of each weight, in the units of the table.

    Draws and grids are pooled. Laplace modes are read one at a time, because averaging weights
    across modes means nothing.
    """
    summary = await context.run(
        lambda: weights.posterior(context, model_id, member, covariance, level), heavy=covariance
    )
    return json_response(summary)


@router.get(
    "/models/{model_id}/draws",
    response_model=Draws,
    responses={200: {"content": {NETCDF: {"schema": {"type": "string", "format": "binary"}}}}},
)
async def get_draws(
    model_id: ModelId,
    context: ContextDep,
    request: Request,
    count: Annotated[
        int, Query(ge=1, le=1_000_000, description="How many, where they must be drawn.")
    ] = 1000,
) -> Response:
    """Get draws of the weights: all that a sampler kept, or new ones from a Laplace fit.

    With `Accept: application/x-netcdf` the answer is a file that ArviZ opens.
    """
    if preferred(request, (JSON, NETCDF)) == NETCDF:
        content = await context.run(lambda: weights.netcdf(context, model_id, count), heavy=True)
        return Response(content, media_type=NETCDF)
    drawn = await context.run(lambda: weights.draws(context, model_id, count), heavy=True)
    return json_response(
        {
            "names": drawn.names,
            "draws": drawn.positions,
            "log_weights": drawn.log_weights,
            "noise_precision": drawn.noise_precision,
            "prior_precision": drawn.prior_precision,
            "warnings": warnings(drawn.notes),
        }
    )
