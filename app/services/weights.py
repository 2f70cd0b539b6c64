"""Read a model's weights: their summary, their draws, and the average of a formula of them."""

from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from app.modelling.costs import need_weights
from app.modelling.unknowns import expectations, weights
from app.schemas.expectations import ExpectationRequest
from app.services import models
from app.services.context import Context
from app.storage.records import ModelRecord
from core.analysis.draws import Draws


def posterior(
    context: Context, model_id: str, member: int, covariance: bool, level: float
) -> dict[str, Any]:
    model, limit = models.load(context, model_id), context.settings.max_stored_draws
    need_weights(model)
    record = context.store.get_model(model_id)
    return weights.posterior(
        model,
        member,
        covariance=covariance,
        level=level,
        max_values=limit,
        verdict=_verdict(record),
        auto_scale=_has_auto_scale(record),
    )


def expect(context: Context, model_id: str, request: ExpectationRequest) -> dict[str, Any]:
    model = models.load(context, model_id)
    need_weights(model)
    record = context.store.get_model(model_id)
    return expectations.expect(
        model,
        _verdict(record),
        request.formula,
        request.member,
        _rng(model_id),
        request.level,
        _has_auto_scale(record),
    )


def draws(context: Context, model_id: str, count: int) -> Iterator[tuple[int, Draws]]:
    model, limit = models.load(context, model_id, kept=True), context.settings.max_stored_draws
    auto_scale = _has_auto_scale(context.store.get_model(model_id))
    return weights.draw_pieces(model, count, _rng(model_id), limit, auto_scale)


def netcdf(context: Context, model_id: str, count: int, file: IO[bytes]) -> None:
    from app.modelling.unknowns.netcdf import to_netcdf  # HDF5 is loaded only where it is used

    model, limit = models.load(context, model_id), context.settings.max_stored_draws
    auto_scale = _has_auto_scale(context.store.get_model(model_id))
    drawn = weights.draws(model, count, _rng(model_id), limit, auto_scale)
    to_netcdf(drawn, model_id, count, limit, file)


def _verdict(record: ModelRecord) -> str:
    return str(record.report["diagnostics"]["verdict"]) if record.report else "ok"


def _has_auto_scale(record: ModelRecord) -> bool:
    """Whether its request left the transform to the fit. An average's has no outcome."""
    return bool(record.spec.get("outcome", {}).get("transform") == "auto")


def _rng(model_id: str) -> np.random.Generator:
    """The same request gives the same draws: the model's id seeds them."""
    return np.random.default_rng(list(model_id.encode()))
