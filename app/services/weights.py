"""Read a model's weights."""

from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from app.modelling import weights
from app.modelling.costs import need_weights
from app.services import models
from app.services.context import Context
from core.analysis.draws import Draws


def posterior(
    context: Context, model_id: str, member: int, covariance: bool, level: float
) -> dict[str, Any]:
    model, limit = models.load(context, model_id), context.settings.max_stored_draws
    need_weights(model)
    report = context.store.get_model(model_id).report
    verdict = report["diagnostics"]["verdict"] if report else "ok"
    return weights.posterior(
        model, member, covariance=covariance, level=level, max_values=limit, verdict=verdict
    )


def draws(context: Context, model_id: str, count: int) -> Iterator[tuple[int, Draws]]:
    model = models.load(context, model_id, kept=True)
    return weights.draw_pieces(model, count, _rng(model_id), context.settings.max_stored_draws)


def netcdf(context: Context, model_id: str, count: int, file: IO[bytes]) -> None:
    from app.modelling.netcdf import to_netcdf  # HDF5 is loaded only where it is used

    model, limit = models.load(context, model_id), context.settings.max_stored_draws
    to_netcdf(weights.draws(model, count, _rng(model_id), limit), model_id, count, limit, file)


def _rng(model_id: str) -> np.random.Generator:
    """The same request gives the same draws: the model's id seeds them."""
    return np.random.default_rng(list(model_id.encode()))
