"""What a finished fit tells the user: summary, diagnostics and warnings, in the table's units."""

import math
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np
import orjson

from app.modelling.stored import StoredModel
from core.results import Chosen, Diagnostics, Fitted
from core.values import Array, Note


def report(
    model: StoredModel, figures: dict[str, Any], diagnostics: Diagnostics, notes: Iterable[Note]
) -> dict[str, Any]:
    """Plain JSON. `figures` are the fields of the summary that the stored model does not give."""
    features = {f.name: f for part in model.parts for f in part.encoder.features}
    summary = {
        "task": model.parts[0].encoder.task,
        "target": model.target,
        "classes": model.classes or None,
        "features": list(features),
        "feature_details": [feature.describe() for feature in features.values()],
        "loo": None if model.loo_log_density is None else _total(model.loo_log_density),
    }
    document = {
        "summary": summary | figures,
        "diagnostics": asdict(diagnostics),
        "warnings": warnings(notes),
    }
    # The round trip turns NumPy's numbers into Python's, and undefined ones into None.
    return dict(orjson.loads(orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY)))


def fitted_figures(fitted: Fitted, rows: int, target_scale: float) -> dict[str, Any]:
    """The core's figures speak of the scaled target; a density of m rows gains −m ln(scale)."""
    shift = -rows * math.log(target_scale)
    beta = fitted.noise_precision
    return {
        "rows_used": rows,
        "weight_count": fitted.weight_count,
        "log_evidence": None if fitted.log_evidence is None else fitted.log_evidence + shift,
        "effective_parameters": fitted.effective_parameters,
        "prior_precision": fitted.prior_precision,
        "noise_precision": None if beta is None else beta / target_scale / target_scale,
        "noise_dof": fitted.noise_dof,
        "relevance": fitted.relevance,
        "chosen": None if fitted.chosen is None else _chosen(fitted.chosen, shift),
    }


def warnings(notes: Iterable[Note]) -> list[dict[str, str]]:
    """Each note once, in order."""
    return [note._asdict() for note in dict.fromkeys(notes)]


def _total(log_density: Array) -> dict[str, float | None] | None:
    rows = len(log_density)
    if not rows:
        return None
    with np.errstate(invalid="ignore"):
        se = math.sqrt(rows * log_density.var(ddof=1)) if rows > 1 else None
    return {"elpd": float(log_density.sum()), "se": se}


def _chosen(chosen: Chosen, shift: float) -> dict[str, Any]:
    candidates = [c._replace(elpd_loo=c.elpd_loo + shift)._asdict() for c in chosen.candidates]
    return chosen._asdict() | {"candidates": candidates}
