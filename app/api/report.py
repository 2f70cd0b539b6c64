"""The route for a model's report."""

from typing import Annotated

from fastapi import Query
from fastapi.responses import HTMLResponse, Response

from app.api.parameters import ContextDep, ModelId
from app.api.routing import make_router
from app.reports.page import POLICY
from app.services import report

router = make_router("questions")


@router.get(
    "/models/{model_id}/report",
    response_class=Response,
    responses={200: {"content": {"text/html": {"schema": {"type": "string"}}}}},
)
def get_report(
    model_id: ModelId,
    context: ContextDep,
    level: Annotated[
        float, Query(gt=0, lt=1, description="Of the intervals of parameters and effects.")
    ] = 0.9,
) -> Response:
    """Get one HTML file that describes a model, needs nothing else, and prints well.

    It has the verdict, a paragraph on what was fitted, held-out scores, parameters, effects, plots,
    the table, and the request that reproduces the model.
    """
    page = report.report(context, model_id, level)
    headers = {
        "Content-Security-Policy": f"{POLICY}; frame-ancestors 'none'",
        # The id is that of a model that exists, so it holds no text of a user's.
        "Content-Disposition": f'inline; filename="{model_id}.html"',
    }
    return HTMLResponse(page, headers=headers)
