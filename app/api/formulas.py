"""Routes that work out a formula: over a posterior, or about its own minimum."""

from fastapi import Response

from app.api.parameters import ContextDep, ModelId
from app.api.responses import json_response
from app.api.routing import make_router
from app.modelling.unknowns import expansions
from app.schemas.expansions import Expansion, ExpansionRequest
from app.schemas.expectations import Expectation, ExpectationRequest
from app.services import weights

router = make_router("formulas")


@router.post("/models/{model_id}/expectations", response_model=Expectation)
def compute_expectation(
    model_id: ModelId, body: ExpectationRequest, context: ContextDep
) -> Response:
    """Average any formula of the weights over the posterior, with the Monte Carlo error.

    The mean of a comparison, such as `w[1] > 0`, is its probability. Under finite hypotheses,
    `w[k]` is 1 if hypothesis k is the true one and otherwise 0.
    """
    found = weights.expect(context, model_id, body)
    return json_response({"model_id": model_id, **found})


@router.post("/expansions", response_model=Expansion)
def expand_energy(body: ExpansionRequest) -> Response:
    """Expand an energy of one variable about its lowest point, and integrate exp(−energy).

    Laplace's approximation to the integral stands beside the true one.
    """
    return json_response(expansions.expand(body))
