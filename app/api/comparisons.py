"""Routes that take several models."""

from fastapi import Response

from app.api.parameters import ContextDep, Wait
from app.api.responses import json_response
from app.api.routing import make_router
from app.schemas.comparisons import AverageRequest, Comparison, ComparisonRequest
from app.schemas.models import Model
from app.services import comparisons

router = make_router("comparisons")


@router.post("/comparisons", response_model=Comparison)
def compare_models(body: ComparisonRequest, context: ContextDep) -> Response:
    """Rank models of the same rows and target, by leave-one-out and by their evidence.

    With `dataset_id`, rank any models of one target by how well they predict those rows.
    An `elpd_difference` within about twice its `difference_se` may be chance.
    """
    return json_response(comparisons.compare(context, body))


@router.post("/averages")
def create_average(
    body: AverageRequest, context: ContextDep, response: Response, wait: Wait = 30
) -> Model:
    """Blend models of the same rows and target into a new one, which predicts like any other.

    It holds a copy of each, so it outlives them. It is made at once, whatever `wait` is.
    """
    model = comparisons.average(context, body)
    response.headers["Location"] = f"/v1/models/{model.id}"
    return model
