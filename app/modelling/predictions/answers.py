"""Predictions and scores for a table, as the API gives them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from app.encoding.observations import first_of
from app.errors import refuse
from app.modelling.outcomes import in_words
from app.modelling.predictions.predict import Query
from app.tables.text import label, listing, place, quote
from core.bulk import predicting
from core.distributions.outcomes import Outcome
from core.values import ASK, Array, Note, Remedy

_FIGURES = ("mean", "median", "sd", "noise_sd", "weight_sd")


@dataclass(frozen=True)
class Answers:
    """One array for each field of a prediction, with a row of the table along the first axis."""

    fields: dict[str, Array]
    classes: tuple[str, ...]
    quantiles: Sequence[float]
    thresholds: Sequence[float]
    notes: list[Note]

    @property
    def row_count(self) -> int:
        return len(self.fields["extrapolating"])

    def records(self, rows: slice | Array) -> list[dict[str, Any]]:
        """These rows' predictions, as JSON objects."""
        columns = {name: values[rows].tolist() for name, values in self.fields.items()}
        if self.classes:
            named = [dict(zip(self.classes, p, strict=True)) for p in columns["probabilities"]]
            columns = {"label": self._labels(rows), **columns, "probabilities": named}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def columns(self, rows: slice) -> dict[str, Any]:
        """These rows' predictions, as flat columns for a spreadsheet."""
        columns: dict[str, Any] = {"label": self._labels(rows)} if self.classes else {}
        for name, values in self.fields.items():
            if name == "probabilities":
                names = [f"probability_{each}" for each in self.classes]
            elif name == "quantiles":
                names = [f"quantile_{level}" for level in self.quantiles]
            elif name == "probability_above":
                names = [f"probability_above_{label(float(value))}" for value in self.thresholds]
            else:
                columns |= {} if name == "median" else {name: values[rows]}
                continue
            columns |= dict(zip(names, values[rows].T, strict=True))
        return columns

    def _labels(self, rows: slice | Array) -> list[str | None]:
        probabilities = self.fields["probabilities"][rows]
        best = zip(probabilities.argmax(axis=1).tolist(), probabilities[:, 0].tolist(), strict=True)
        return [self.classes[index] if first == first else None for index, first in best]


def answer(
    query: Query,
    level: float = 0.9,
    quantiles: Sequence[float] = (),
    thresholds: Sequence[float] = (),
) -> Answers:
    rows, classes = len(query.targets), query.model.classes
    if classes and thresholds:
        statement = "Thresholds are for a number. For classes, add up their probabilities."
        refuse("/thresholds", statement, Remedy("question", "thresholds", None, "to get those"))
    widths = (
        {"probabilities": (len(classes),), "disagreement": ()}
        if classes
        else dict.fromkeys((*_FIGURES, "lower", "upper"), ())
        | {"quantiles": (len(quantiles),), "probability_above": (len(thresholds),)}
    )
    fields: dict[str, Array] = {name: np.empty((rows, *width)) for name, width in widths.items()}
    fields |= {"extrapolating": query.extrapolating, "log_density": np.full(rows, np.nan)}
    labelled = query.labelled.any()
    levels = [(1 - level) / 2, (1 + level) / 2, *quantiles]
    with np.errstate(all="ignore"), predicting(rows):
        for block, predictive in query.blocks():
            for name, values in predictive.figures(levels, thresholds).items():
                fields[name][block] = values
            if labelled:
                fields["log_density"][block] = predictive.log_likelihood(query.observed.take(block))
    curve = any(part.is_curve for part in query.model.parts)
    overflowed = _overflow(fields["disagreement" if classes else "sd"], curve)
    outside, outcome = query.outside() if labelled else (np.zeros(rows, bool), Outcome())
    fields["log_density"][outside & (not outcome.inferred)] = np.nan
    notes = query.notes + overflowed + outside_notes(query, outside, outcome)
    return Answers(fields, classes, quantiles, thresholds, notes)


def outside_notes(query: Query, outside: Array, outcome: Outcome) -> list[Note]:
    if not outside.any():
        return []
    message = (
        f"The model takes {quote(query.model.target)} to be {in_words(outcome)}, but it has "
        f"{first_of(outside, query.targets)}."
        + " Such a row is scored as the nearest value that is possible."
        * outcome.inferred
    )
    facts = {"column": query.model.target, "count": outside.sum(), "row": outside.argmax() + 1}
    remedy = Remedy("model", "outcome", ASK, "if those rows are right")
    return [Note("outside_outcome", message, facts, (remedy,))]


def _overflow(figures: Array, curve: bool) -> list[Note]:
    (rows,) = (~np.isfinite(figures)).nonzero()
    if not len(rows):
        return []
    if curve:
        message = (
            f"The formula is undefined or infinite in {listing(map(place, rows[:8].tolist()))}"
            f"{' and others' * (len(rows) > 8)}, for some or all of the parameters' likely values. "
            "There are no figures there."
        )
        return [Note("undefined_formula", message, {"count": len(rows), "row": rows[0] + 1})]
    message = (
        f"Figures of {len(rows):,} of the rows, first {place(rows[0])}, are too large "
        "for a number to hold. Check the units of their features."
    )
    return [Note("overflow", message, {"count": len(rows), "row": rows[0] + 1})]
