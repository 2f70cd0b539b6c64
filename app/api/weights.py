"""Routes that read a model's weights."""

import io
import tempfile
from collections.abc import Iterator
from typing import Annotated

from fastapi import Query, Request, Response

from app.api.admission import Stream
from app.api.bodies import temporary_files
from app.api.draws import draw_chunks
from app.api.parameters import ContextDep, ModelId
from app.api.responses import JSON, json_response, preferred
from app.api.routing import make_router
from app.schemas.weights import Draws, Posterior
from app.services import weights
from app.services.context import Context
from app.services.gate import current_ticket

router = make_router("weights")

NETCDF = "application/x-netcdf"


@router.get("/models/{model_id}/posterior", response_model=Posterior)
def get_posterior(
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
    summary = weights.posterior(context, model_id, member, covariance, level)
    return json_response({"model_id": model_id, **summary})


@router.get(
    "/models/{model_id}/draws",
    response_model=Draws,
    responses={200: {"content": {NETCDF: {"schema": {"type": "string", "format": "binary"}}}}},
)
def get_draws(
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
        return Stream(_netcdf_chunks(context, model_id, count), NETCDF)
    return Stream(draw_chunks(model_id, weights.draws(context, model_id, count)), JSON)


def _netcdf_chunks(context: Context, model_id: str, count: int) -> Iterator[bytes]:
    """The file is written now, and waits on disk for its reader."""
    with temporary_files():
        file = tempfile.TemporaryFile()  # noqa: SIM115 (it closes with the iterator)
        weights.netcdf(context, model_id, count, file)
    current_ticket.get().spool(file.seek(0, io.SEEK_END))
    file.seek(0)
    return iter(lambda: file.read(1 << 18), b"")
