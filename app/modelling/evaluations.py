"""Scores on labelled rows, and what a reader should know of them."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from app.errors import Fault, InvalidError
from app.modelling.answers import outside_notes
from app.modelling.drift import drift_notes
from app.modelling.overlap import training_notes, training_rows
from app.modelling.predict import Query
from app.modelling.report import warnings
from app.tables.table import Table
from app.tables.text import pointer
from core.data import Observations
from core.distributions import Distribution
from core.validation.scores import score
from core.values import Array, Note


def evaluate(query: Query, load_training: Callable[[], Table | None]) -> dict[str, Any]:
    """Scores over the rows that carry the target."""
    labelled, model = query.labelled, query.model
    if not (count := int(labelled.sum())):
        detail = (
            f"No row has a value of `{model.target}` that the model can score. Send labelled rows."
        )
        raise InvalidError(detail, [Fault(detail, "/rows")])
    notes, standings = query.notes + _row_notes(query), list[Array]()
    with np.errstate(all="ignore"):
        scores = score(model.parts[0].encoder.task, _with_targets(query, standings))
        seen = training_rows(query, load_training)
        notes += training_notes(seen, count)
        if seen <= count / 2:
            notes += drift_notes(query, np.hstack(standings))
    if not np.isfinite(scores["log_likelihood"]):
        message = "The model gives the target of some row no chance, so `log_likelihood` is null."
        notes.append(Note("target_ruled_out", message))
    return {"row_count": count, **scores, "warnings": warnings(notes)}


def _row_notes(query: Query) -> list[Note]:
    """Refuses a row that a declared outcome rules out."""
    target, (outside, outcome) = query.model.target, query.outside()
    notes = outside_notes(query, outside, outcome)
    if outside.any() and not outcome.inferred:
        detail = notes[-1].message
        raise InvalidError(detail, [Fault(detail, pointer(int(outside.argmax()), target))])
    if bounds := int((~query.observed.exact).sum()):
        message = (
            f"{bounds:,} of the rows are only bounds. They count in `log_likelihood` and "
            "`coverage`. `rmse` and `crps` are of the other rows, which are not a fair sample."
        )
        notes.append(Note("censored_rows", message))
    if lacking := int((~query.labelled).sum()):
        message = f"{lacking:,} of the rows have no usable `{target}` to score."
        notes.append(Note("rows_not_scored", message))
    return notes


def _with_targets(
    query: Query, standings: list[Array]
) -> Iterator[tuple[Distribution, Observations]]:
    """Each block also adds to `standings` what `drift_notes` takes."""
    for rows, predictive in query.blocks(query.labelled):
        if not (finite := predictive.finite()).all():
            row = rows[finite.argmin()]
            detail = f"The prediction for the row at index {row} overflows. Check its features."
            raise InvalidError(detail, [Fault(detail, f"/rows/{row}")])
        observed = query.observed.take(rows)
        if query.model.classes:
            own = predictive.row_scores(observed)
            standings.append(np.array([own["right"], own["confidence"]]))
        else:
            standings.append(predictive.ranks(observed))
        yield predictive, observed
