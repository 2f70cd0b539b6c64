"""Scores on labelled rows, and what a reader should know of them."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from app.errors import InvalidError, refuse
from app.modelling.predictions.answers import outside_notes
from app.modelling.predictions.drift import drift_notes
from app.modelling.predictions.overlap import training_notes, training_rows
from app.modelling.predictions.predict import Query
from app.modelling.report import warnings
from app.tables.table import Table
from app.tables.text import place, pointer, quote
from core.data import Observations
from core.distributions import Distribution
from core.validation.scores import score
from core.values import Array, Note


def evaluate(query: Query, load_training: Callable[[], Table | None]) -> dict[str, Any]:
    """Scores over the rows that carry the target."""
    labelled, model = query.labelled, query.model
    if not (count := int(labelled.sum())):
        statement = f"No row has a value of {quote(model.target)} that the model can score."
        refuse("/rows", f"{statement} Send labelled rows.", code="no_target", column=model.target)
    notes, standings = query.notes + _row_notes(query), list[Array]()
    with np.errstate(all="ignore"):
        scores = score(model.parts[0].encoder.task, _with_targets(query, standings))
        seen = training_rows(query, load_training)
        notes += training_notes(seen, count)
        if seen <= count / 2:
            notes += drift_notes(query, np.hstack(standings))
    if not np.isfinite(scores["log_likelihood"]):
        statement = "The model gives the target of some row no chance, so there is no log score."
        notes.append(Note("target_ruled_out", statement))
    return {"row_count": count, **scores, "warnings": warnings(notes)}


def _row_notes(query: Query) -> list[Note]:
    """Refuses a row that a declared outcome rules out."""
    target, (outside, outcome) = query.model.target, query.outside()
    notes = outside_notes(query, outside, outcome)
    if outside.any() and not outcome.inferred:
        raise InvalidError.at(pointer(int(outside.argmax()), target), notes[-1])
    if bounds := int((~query.observed.exact).sum()):
        statement = (
            f"{bounds:,} of the rows are only bounds. They count in the log score and the "
            "coverage. The RMSE and CRPS are of the other rows, which are not a fair sample."
        )
        notes.append(Note("censored_rows", statement, {"column": target, "count": bounds}))
    if lacking := int((~query.labelled).sum()):
        statement = f"{lacking:,} of the rows have no usable {quote(target)} to score."
        notes.append(Note("rows_not_scored", statement, {"column": target, "count": lacking}))
    return notes


def _with_targets(
    query: Query, standings: list[Array]
) -> Iterator[tuple[Distribution, Observations]]:
    """Each block also adds to `standings` what `drift_notes` takes."""
    for rows, predictive in query.blocks(query.labelled):
        if not (finite := predictive.finite()).all():
            row = rows[finite.argmin()]
            statement = f"The prediction for {place(row)} overflows. Check its features."
            refuse(f"/rows/{row}", statement, code="overflow", row=row + 1)
        observed = query.observed.take(rows)
        if query.model.classes:
            own = predictive.row_scores(observed)
            standings.append(np.array([own["right"], own["confidence"]]))
        else:
            standings.append(predictive.ranks(observed))
        yield predictive, observed
