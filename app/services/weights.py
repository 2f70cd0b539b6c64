"""Read a model's weights."""

from typing import Any

import numpy as np

from app.modelling import weights
from app.services import models
from app.services.context import Context
from core.analysis.draws import Draws


def posterior(
    context: Context, model_id: str, member: int, covariance: bool, level: float
) -> dict[str, Any]:
    model, limit = models.load(context, model_id), context.settings.max_stored_draws
    report = context.store.get_model(model_id).report
    verdict = report["diagnostics"]["verdict"] if report else "ok"
    return weights.posterior(
        model, member, covariance=covariance, level=level, max_values=limit, verdict=verdict
    )


def draws(context: Context, model_id: str, count: int) -> Draws:
    """The same request gives the same draws: the model's id seeds them."""
    model = models.load(context, model_id)
    rng = np.random.default_rng(list(model_id.encode()))
    return weights.draws(model, count, rng, context.settings.max_stored_draws)


def netcdf(context: Context, model_id: str, count: int) -> bytes:
    from app.modelling.netcdf import to_netcdf  # HDF5 is loaded only where it is used

    drawn = draws(context, model_id, count)
    return to_netcdf(drawn, model_id, count, context.settings.max_stored_draws)
