"""Average a formula over a model's posterior."""

from typing import Any

import numpy as np

from app.modelling import expectations
from app.modelling.costs import need_weights
from app.schemas.expectations import ExpectationRequest
from app.services import models
from app.services.context import Context


def expect(context: Context, model_id: str, request: ExpectationRequest) -> dict[str, Any]:
    """The same request gives the same answer: the model's id seeds any draws."""
    model = models.load(context, model_id)
    need_weights(model)
    report = context.store.get_model(model_id).report
    verdict = report["diagnostics"]["verdict"] if report else "ok"
    rng = np.random.default_rng(list(model_id.encode()))
    return expectations.expect(model, verdict, request.formula, request.member, rng, request.level)
