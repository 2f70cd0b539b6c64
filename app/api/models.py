"""Routes for models."""

from typing import Annotated

from fastapi import Body, Query, Response
from fastapi.openapi.models import Example

from app.api.parameters import ContextDep, Cursor, Limit, ModelId, Search, Wait
from app.api.routing import make_router
from app.schemas.models import Model, ModelPage, ModelRequest
from app.schemas.plans import Plan, PlanRequest
from app.services import models, plans
from app.services.example import example_rows
from app.storage.records import ACTIVE

router = make_router("models")

_EXAMPLES: dict[str, Example] = {
    "default": {
        "summary": "Nothing to tune",
        "value": {"target": "strength", "rows": example_rows(40)},
    },
    "textbook": {
        "summary": "A straight line with fixed α and β",
        "value": {
            "target": "y",
            "family": {"kind": "linear"},
            "prior": {"kind": "gaussian", "precision": 2},
            "noise": {"kind": "gaussian", "precision": 25},
            "standardize": False,
            "rows": [{"x": -1, "y": -0.9}, {"x": 0, "y": -0.2}, {"x": 1, "y": 0.3}],
        },
    },
}


@router.post(
    "/models", responses={202: {"model": Model, "description": "The job has not ended yet."}}
)
async def create_model(
    body: Annotated[ModelRequest, Body(openapi_examples=_EXAMPLES)],
    context: ContextDep,
    response: Response,
    wait: Wait = 30,
) -> Model:
    """Fit a posterior, or return the cached one.

    Answers 200 if the job has ended, well or not (see `status`), and 202 if it is still under way.
    The same request never computes twice; after a failure or a cancel it starts a new job.
    """
    model = await models.fit(context, body, wait)
    response.status_code = 202 if model.status in ACTIVE else 200
    response.headers["Location"] = f"/v1/models/{model.id}"
    return model


@router.post("/plans")
def create_plan(
    body: Annotated[PlanRequest, Body(examples=[{"rows": example_rows(40)}])], context: ContextDep
) -> Plan:
    """Say what a fit of this request would do with each column. Nothing is fitted or stored.

    A request that a fit would refuse is refused in the same words.
    """
    return plans.plan(context, body)


@router.get("/models")
def list_models(
    context: ContextDep,
    limit: Limit = 50,
    cursor: Cursor = None,
    q: Search = None,
    dataset_id: Annotated[str | None, Query(description="Only the models of this table.")] = None,
) -> ModelPage:
    """List the models, newest first. `q` searches their names, tables' names and targets."""
    return models.page(context, limit, cursor, q, dataset_id)


@router.get("/models/{model_id}")
async def get_model(model_id: ModelId, context: ContextDep, wait: Wait = 0) -> Model:
    """Describe a model: its request and, once it has succeeded, its summary and diagnostics."""
    return await models.get(context, model_id, wait)


@router.delete("/models/{model_id}", status_code=204)
def delete_model(model_id: ModelId, context: ContextDep) -> None:
    """Delete a model with its jobs. One that is being fitted stops; one with a name is a 409."""
    models.delete(context, model_id)
