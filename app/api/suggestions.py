"""The route that chooses the next experiments."""

from typing import Annotated

from fastapi import Body, Response

from app.api.parameters import ContextDep, ModelId
from app.api.responses import json_response
from app.api.routing import make_router
from app.schemas.suggestions import SuggestionRequest, Suggestions
from app.services import suggestions

router = make_router("predictions")

_EXAMPLE = {
    "rows": [{"temperature": t, "hours": 10, "kiln": "B"} for t in range(1000, 1251, 50)],
    "goal": "maximize",
    "count": 2,
}


@router.post("/models/{model_id}/suggestions", response_model=Suggestions)
def suggest(
    model_id: ModelId,
    body: Annotated[SuggestionRequest, Body(examples=[_EXAMPLE])],
    context: ContextDep,
) -> Response:
    """Choose what to measure next, among candidate rows or within bounds.

    Each pick is conditioned on those before it, so a batch spreads out.
    """
    found = suggestions.suggest(context, model_id, body)
    return json_response({"model_id": model_id, **found})
