"""Models of the same rows, ranked by leave-one-out and by their evidence."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from app.errors import refuse
from app.modelling.report import warnings
from app.modelling.stored import StoredModel
from app.tables.text import fold, listing, quote
from core.analysis import comparison
from core.analysis.common_rows import on_common_rows
from core.validation.leave_one_out import LeaveOneOut
from core.values import ASK, Array, Note, Remedy


class Entrant(NamedTuple):
    """What a comparison needs of a model; not its posterior, which may be large."""

    model_id: str
    report: dict[str, Any]
    rows_id: str
    loo: LeaveOneOut | None
    intervals: Array | None

    @classmethod
    def of(cls, model_id: str, report: dict[str, Any], model: StoredModel) -> Self:
        densities = model.loo_log_density
        loo = None if densities is None else LeaveOneOut(densities, model.loo_rank)
        return cls(model_id, report, model.rows_id, loo, model.loo_intervals)

    @property
    def summary(self) -> dict[str, Any]:
        return dict(self.report["summary"])

    @property
    def log_evidence(self) -> float | None:
        found: float | None = self.summary["log_evidence"]
        return found


def check_same_rows(entrants: Sequence[Entrant]) -> None:
    """The targets must be the same, row by row. Features may differ, but not under one name."""
    first, ranges = entrants[0], dict[str, tuple[str, list[Any]]]()
    for index, entrant in enumerate(entrants):
        other, cause = first.model_id, _difference(first, entrant)
        for feature in entrant.summary["feature_details"]:
            if not cause and feature.get("lower") is not None:
                own = [feature[figure] for figure in ("lower", "typical", "upper")]
                other, known = ranges.setdefault(feature["name"], (entrant.model_id, own))
                cause = "" if own == known else f"{quote(feature['name'])} has other values"
        if cause:
            refuse(
                f"/model_ids/{index}",
                f"{other} and {entrant.model_id} were fitted to different rows or targets: "
                f"{cause}. Fit every model to the same rows and target, in the same order.",
                Remedy("question", "dataset_id", ASK, "to rank models of one target on new rows"),
                code="models_differ",
            )


def _difference(first: Entrant, second: Entrant) -> str:
    a, b = first.summary, second.summary
    if fold(a["target"]) != fold(b["target"]):
        return f"one predicts {quote(a['target'])} and the other {quote(b['target'])}"
    if a["task"] != b["task"]:
        return f"one is a {a['task']} and the other a {b['task']}"
    if a["rows_used"] != b["rows_used"]:
        return f"one has {a['rows_used']:,} rows and the other {b['rows_used']:,}"
    return "" if first.rows_id == second.rows_id else "the target's values or their order differ"


def on_same_observations(entrants: Sequence[Entrant]) -> list[Entrant]:
    """The entrants, with a row that any of them takes as an interval scored as one by all."""
    check_same_rows(entrants)
    each = on_common_rows(
        leave_one_outs(entrants), [entrant.intervals for entrant in entrants if entrant.loo]
    )
    rescored = []
    for entrant, loo in zip(entrants, each, strict=False):
        assert entrant.loo
        gain, evidence = (
            float((loo.log_density - entrant.loo.log_density).sum()),
            entrant.log_evidence,
        )
        summary = entrant.summary | {"log_evidence": None if evidence is None else evidence + gain}
        rescored.append(entrant._replace(loo=loo, report=entrant.report | {"summary": summary}))
    return rescored or list(entrants)


def leave_one_outs(entrants: Sequence[Entrant]) -> list[LeaveOneOut]:
    """Those of all the models, or none: a prior has no rows to leave out."""
    found = [entrant.loo for entrant in entrants if entrant.loo is not None]
    return found if len(found) == len(entrants) else []


def compare(entrants: Sequence[Entrant]) -> dict[str, Any]:
    """The best by leave-one-out comes first."""
    entrants = on_same_observations(entrants)
    unknown = dict.fromkeys(["probability", *comparison.Standing._fields, "stacking_weight"])
    rows: dict[str, dict[str, Any]] = {
        e.model_id: {"model_id": e.model_id, "log_evidence": e.log_evidence, **unknown}
        for e in entrants
    }
    evidence = {e.model_id: e.log_evidence for e in entrants if e.log_evidence is not None}
    if len(evidence) > 1:
        shares = comparison.probabilities(list(evidence.values())).tolist()
        for model_id, share in zip(evidence, shares, strict=True):
            rows[model_id]["probability"] = share
    ranked = list(rows.values())
    if each := leave_one_outs(entrants):
        pointwise = comparison.pointwise(each)
        standings, weights = comparison.standings(pointwise), comparison.stacking_weights(pointwise)
        for row, standing, weight in zip(ranked, standings, weights.tolist(), strict=True):
            row |= standing._asdict() | {"stacking_weight": weight}
        ranked.sort(key=lambda row: -row["elpd_loo"])
    return {"models": ranked, "warnings": warnings(_caveats(entrants))}


def by_row_notes(entrants: Sequence[Entrant]) -> list[Note]:
    if all((e.summary.get("validation") or {}).get("scheme") in (None, "rows") for e in entrants):
        return []
    message = (
        "The models are weighed by leaving out one row at a time, which says nothing of new groups "
        "or of forecasts. For those, compare each model's own held-out scores."
    )
    return [Note("compared_by_row", message)]


def _caveats(entrants: Sequence[Entrant]) -> list[Note]:
    notes = by_row_notes(entrants)
    if lacking := [e.model_id for e in entrants if e.log_evidence is None]:
        message = (
            f"There is no evidence for {listing(lacking)}: MAP, samplers, stacking and flat priors "
            "give none. The chance is shared among the others, if two or more are left."
        )
        notes.append(Note("no_evidence", message, {"model_ids": lacking}))
    if any(not np.array_equal(e.intervals, entrants[0].intervals) for e in entrants):  # type: ignore[arg-type]
        message = (
            "Some of the models take rows as intervals, such as counts or bounds. All were scored "
            "on those intervals, so the figures differ from those in their own summaries."
        )
        notes.append(Note("scored_on_intervals", message))
    if doubted := [e.model_id for e in entrants if e.report["diagnostics"]["verdict"] != "ok"]:
        message = f"The verdict on {listing(doubted)} is not ok. Read the reasons for it."
        notes.append(Note("doubtful_model", message, {"model_ids": doubted}))
    return notes
