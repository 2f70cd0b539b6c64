"""Models of the same rows, blended into one that holds a copy of each."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy.special import logsumexp

from app.errors import refuse
from app.modelling.fits.fit import Outcome
from app.modelling.ranking.comparisons import (
    Entrant,
    by_row_notes,
    leave_one_outs,
    on_same_observations,
)
from app.modelling.report import report
from app.modelling.stored import StoredModel
from app.schemas.models import Diagnostics as Reported
from app.tables.text import quoted
from core.analysis import comparison
from core.analysis.common_rows import widest
from core.validation import verdict
from core.validation.leave_one_out import LeaveOneOut
from core.validation.skill import averaged
from core.validation.verdict import Diagnostics, Finding
from core.values import Array, Note, Remedy

MOST_PARTS = 100
# A member with less weight than this passes on neither its verdict nor its warnings.
_NOTABLE_WEIGHT = 0.01
# No part has a weight of exactly 0, whose log would spoil sums of densities.
_LEAST_WEIGHT = 1e-300


def average(entrants: Sequence[Entrant], models: Sequence[StoredModel], by: str) -> Outcome:
    """`by` is evidence or stacking. The summary lists the members, the weightiest first."""
    entrants = on_same_observations(entrants)
    _check_parts(entrants, models)
    weights, loo, log_evidence = (_by_evidence if by == "evidence" else _by_stacking)(entrants)
    parts = [
        part._replace(weight=max(weight * part.weight, _LEAST_WEIGHT))
        for model, weight in zip(models, weights.tolist(), strict=True)
        for part in model.parts
    ]
    parts.sort(key=lambda part: -part.weight)
    intervals = widest([entrant.intervals for entrant in entrants])
    density, rank = loo or (None, None)
    model = StoredModel(tuple(parts), entrants[0].rows_id, density, rank, intervals)

    members = sorted(zip(entrants, weights.tolist(), strict=True), key=lambda pair: -pair[1])
    notable = [entrant for entrant, weight in members if weight >= _NOTABLE_WEIGHT]
    findings = [finding for entrant in notable for finding in _findings(entrant)]
    judged = verdict.judged(Diagnostics(loo_coverage=verdict.loo_coverage(loo)), findings)
    notes = [
        Note.from_json(warning) for entrant in notable for warning in entrant.report["warnings"]
    ]
    notes += by_row_notes(entrants)
    figures = {
        "rows_used": entrants[0].summary["rows_used"],
        "log_evidence": log_evidence,
        "relevance": _relevance(members),
        "outcome": members[0][0].summary.get("outcome"),
        "validation": averaged(
            [each.summary.get("validation") for each in notable],
            np.array([weight for _, weight in members[: len(notable)]]),
        ),
        "members": [{"model_id": each.model_id, "weight": weight} for each, weight in members],
    }
    return Outcome(report(model, figures, judged, notes), model.to_arrays())


def _findings(entrant: Entrant) -> Iterator[Finding]:
    """A member's remedies are for its own request, so the average has none."""
    for found in Reported.model_validate(entrant.report["diagnostics"]).findings:
        statement = f"In member {entrant.model_id}: {found.statement}"
        facts = found.facts | {"model_id": entrant.model_id}
        yield Finding(found.verdict, Note(found.code, statement, facts))


def _check_parts(entrants: Sequence[Entrant], models: Sequence[StoredModel]) -> None:
    for index, model in enumerate(models):
        if set(model.classes) != set(models[0].classes):
            refuse(
                f"/model_ids/{index}",
                f"{entrants[index].model_id} has the classes {quoted(model.classes)}, and "
                f"{entrants[0].model_id} has {quoted(models[0].classes)}. Fit both with the same.",
                code="models_differ",
            )
    if (count := sum(len(model.parts) for model in models)) > MOST_PARTS:
        refuse(
            "/model_ids",
            f"With those inside other averages these are {count} models, past the limit of "
            f"{MOST_PARTS}. Average fewer.",
            code="past_limit",
            count=count,
            limit=MOST_PARTS,
        )


def _by_evidence(entrants: Sequence[Entrant]) -> tuple[Array, LeaveOneOut | None, float | None]:
    evidence = []
    for index, entrant in enumerate(entrants):
        if entrant.log_evidence is None:
            refuse(
                f"/model_ids/{index}",
                f"{entrant.model_id} has no evidence: MAP, samplers, stacking and flat priors give "
                "none. Laplace's method with a Gaussian prior does.",
                Remedy("question", "weights", "stacking", "to average without it"),
                code="no_evidence",
                model_id=entrant.model_id,
            )
        evidence.append(entrant.log_evidence)
    each = leave_one_outs(entrants)
    loo = comparison.blended_by_evidence(each, evidence) if each else None
    mean = float(logsumexp(evidence) - np.log(len(evidence)))
    return comparison.probabilities(evidence), loo, mean


def _by_stacking(entrants: Sequence[Entrant]) -> tuple[Array, LeaveOneOut | None, float | None]:
    if not (each := leave_one_outs(entrants)):
        remedy = Remedy("question", "weights", "evidence", "to average them")
        refuse("/weights", "Stacking needs models with rows.", remedy, code="no_rows")
    weights = comparison.stacking_weights(comparison.pointwise(each))
    return weights, comparison.blended_by_weight(each, weights), None


def _relevance(members: Sequence[tuple[Entrant, float]]) -> dict[str, Any]:
    totals: Counter[str] = Counter()
    for entrant, weight in members:
        totals.update({k: weight * (v or 0) for k, v in entrant.summary["relevance"].items()})
    return {name: total / (totals.total() or 1) for name, total in totals.items()}
