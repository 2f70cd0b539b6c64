"""What a finished fit tells the user: summary, diagnostics and warnings, in the table's units."""

import math
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np
import orjson

from app.modelling.stored import StoredModel
from core.inference.results import Fitted
from core.validation.verdict import Diagnostics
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
    findings = [f.note.to_json() | {"verdict": f.verdict} for f in diagnostics.findings]
    document = {
        "summary": summary | figures,
        "diagnostics": asdict(diagnostics) | {"reasons": diagnostics.reasons, "findings": findings},
        "warnings": warnings(notes),
    }
    # The round trip turns NumPy's numbers into Python's, and undefined ones into None.
    return dict(orjson.loads(orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY)))


def fitted_figures(fitted: Fitted, rows: int) -> dict[str, Any]:
    names = (
        "weight_count",
        "log_evidence",
        "effective_parameters",
        "prior_precision",
        "relevance",
        "validation",
    )
    figures = {name: getattr(fitted, name) for name in names} | fitted.likelihood_figures
    if chosen := fitted.chosen:
        figures["chosen"] = chosen._asdict() | {
            "candidates": [c._asdict() for c in chosen.candidates]
        }
    return figures | {"rows_used": rows}


def warnings(notes: Iterable[Note]) -> list[dict[str, Any]]:
    """Each note once, in order."""
    return [note.to_json() for note in dict.fromkeys(notes)]


def _total(log_density: Array) -> dict[str, float | None] | None:
    rows = len(log_density)
    if not rows:
        return None
    with np.errstate(invalid="ignore"):
        se = math.sqrt(rows * log_density.var(ddof=1)) if rows > 1 else None
    return {"elpd": float(log_density.sum()), "se": se}
