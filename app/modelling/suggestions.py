"""The next experiments for a stored model, from a table of candidates."""

from typing import Any

import numpy as np

from app.errors import ConflictError
from app.modelling.answers import answer
from app.modelling.predict import Query
from app.modelling.report import warnings
from app.modelling.rules import refuse
from app.modelling.stored import StoredModel
from app.schemas.suggestions import SuggestionRequest
from app.tables.table import Table
from app.tables.text import label, match_names, quoted
from core.analysis import joint, suggestions
from core.posterior.member import JOINT_DRAWS
from core.values import Array, Note

# Candidates that are weighed against one another, and measured rows that they must improve on.
SHORTLIST = 1500
RIVALS = 200
_CLASS_VALUES = 8_000_000
_SIGNS = {"learn": 0, "maximize": 1, "minimize": -1}


def suggest(
    model: StoredModel, candidates: Table, measured: Table | None, request: SuggestionRequest
) -> dict[str, Any]:
    """`measured` holds the training rows, whose best the goals other than `learn` must beat."""
    sign, wanted = _SIGNS[request.goal], _wanted_class(model, request)
    _check(model, candidates, request)
    light = model.thinned(JOINT_DRAWS)
    query = Query(light, candidates)
    with np.errstate(all="ignore"):
        acquisition = _acquisition(query, sign, wanted)
        most = min(SHORTLIST, max(400, _CLASS_VALUES // JOINT_DRAWS // max(len(model.classes), 1)))
        rows, stands_for = suggestions.shortlist(acquisition, most)
        if not len(rows):
            refuse("/rows", "No candidate has a finite prediction. Check the features' units.")
        short = Query(light, candidates.take(rows))
        criterion = _criterion(short, measured, sign, wanted)
        x = short.encoded[0].x
        picks = suggestions.choose(criterion, x, acquisition[rows], request.count, stands_for)
    chosen = rows[[pick.candidate for pick in picks]]
    predictions = answer(Query(model, candidates.take(chosen))).records(slice(None))
    found = zip(chosen.tolist(), picks, predictions, strict=True)
    return {
        "suggestions": [{"index": i, "score": pick.score, "prediction": p} for i, pick, p in found],
        "warnings": warnings(query.notes + _notes(request, candidates.row_count, len(rows), picks)),
    }


def _check(model: StoredModel, candidates: Table, request: SuggestionRequest) -> None:
    if not candidates.row_count:
        refuse("/rows", "There are no candidates. Send the rows that could be measured.")
    if len(model.members) == 1 and model.members[0][1].certain and request.goal == "learn":
        raise ConflictError(
            "A `map` model has no doubt about its weights, so no row looks more informative than "
            "another. Fit it with the method `laplace` or `hmc`."
        )


def _wanted_class(model: StoredModel, request: SuggestionRequest) -> int:
    needed = bool(model.classes) and request.goal != "learn"
    if request.label is None and (not needed or len(model.classes) == 2):
        return 1
    if not needed:
        refuse("/label", "`label` is the class to `maximize` or `minimize`. Leave it out here.")
    (index,) = match_names([label(request.label)], model.classes)
    if index is None:
        refuse("/label", f"Give `label`, the class to {request.goal}: {quoted(model.classes)}.")
    return index


def _acquisition(query: Query, sign: int, wanted: int) -> Array:
    acquisition = np.empty(len(query.targets))
    for rows, predictive in query.blocks():
        acquisition[rows] = predictive.acquisition(sign, wanted)
    return acquisition


def _criterion(
    query: Query, measured: Table | None, sign: int, wanted: int
) -> suggestions.Criterion:
    rng = np.random.default_rng(0)
    inputs = [encoded.x for encoded in query.encoded]
    if query.model.classes:
        affordable = _CLASS_VALUES // (len(query.model.classes) * len(query.targets))
        chances = joint.draws(query.views(inputs), rng, min(JOINT_DRAWS, affordable + 1))
        if not sign:
            return suggestions.ClassInformation(chances, rng)
        return suggestions.Success(chances[:, wanted] if sign > 0 else 1 - chances[:, wanted])
    if not sign:
        covariance = joint.covariance(query.views(inputs), rng)
        return suggestions.NumberInformation(covariance, answer(query).fields["noise_sd"] ** 2)
    count = len(query.targets)
    if measured is not None:
        known = Query(query.model, measured)
        (rows,) = known.labelled.nonzero()
        rivals = rows[np.argsort(-_acquisition(known, sign, wanted)[rows])[:RIVALS]]
        inputs = [np.vstack([x, e.x[rivals]]) for x, e in zip(inputs, known.encoded, strict=True)]
    values = sign * joint.draws(query.views(inputs), rng)
    if values.shape[1] > count:
        return suggestions.Improvement(values[:, :count], values[:, count:].max(axis=1))
    # With nothing measured yet, the bar is the best that can be expected.
    return suggestions.Improvement(values, np.full(len(values), values.mean(axis=0).max()))


def _notes(
    request: SuggestionRequest, given: int, weighed: int, picks: list[suggestions.Pick]
) -> list[Note]:
    notes = []
    if weighed < given:
        message = (
            f"Each of the {given:,} candidates was scored alone. The batch was then chosen among "
            f"{weighed:,}: the most promising, and a sample of the others."
        )
        notes.append(Note("candidates_shortlisted", message))
    if len(picks) < request.count:
        message = f"There are fewer candidates than `count`, so all {len(picks)} are suggested."
        notes.append(Note("few_candidates", message))
    if idle := sum(pick.score <= 0 for pick in picks):
        message = (
            f"The model expects no further gain from {idle} of the picks. They are the candidates "
            "that look best taken alone, kept apart from the others."
        )
        notes.append(Note("no_expected_gain", message))
    return notes
