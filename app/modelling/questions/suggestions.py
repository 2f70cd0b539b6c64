"""The next experiments for a stored model, from a table of candidates or within bounds."""

from typing import Any, NamedTuple

import numpy as np

from app.errors import ConflictError, refuse
from app.modelling.asking import check_rows
from app.modelling.predictions.answers import answer
from app.modelling.predictions.predict import Query
from app.modelling.questions.bounds import space
from app.modelling.questions.labels import wanted_class
from app.modelling.report import warnings
from app.modelling.stored import StoredModel
from app.schemas.suggestions import SuggestionRequest
from app.tables.table import Table
from core.analysis import joint, search, suggestions
from core.analysis.suggestions import Pick
from core.posterior.member import JOINT_DRAWS
from core.validation.verdict import use_method
from core.values import Array, Note, Remedy

# Candidates that are weighed against one another, and measured rows that they must improve on.
SHORTLIST = 1500
RIVALS = 200
# Within bounds: the even sample, and then rounds in which so many parents have so many children.
SAMPLE, ROUNDS, PARENTS, CHILDREN = 1024, 4, 16, 7
_CLASS_VALUES = 8_000_000
_SIGNS = {"learn": 0, "maximize": 1, "minimize": -1}


class Goal(NamedTuple):
    """`sign` is 0 to learn. `label` is the class to seek or to avoid."""

    sign: int
    label: int


def suggest(
    model: StoredModel, candidates: Table, measured: Table | None, request: SuggestionRequest
) -> dict[str, Any]:
    """`measured` holds the training rows, whose best the goals other than `learn` must beat."""
    goal = _goal(model, request)
    if not candidates.row_count:
        refuse(
            "/rows",
            "There are no candidates. Send the rows that could be measured.",
            code="no_rows",
        )
    query = Query(model.thinned(JOINT_DRAWS), candidates)
    picks, weighed = _batch(query, _acquisition(query, goal), measured, goal, request)
    predictions = answer(Query(model, candidates.take(_rows(picks)))).records(slice(None))
    notes = query.notes + _notes(request, picks)
    if weighed < candidates.row_count:
        statement = (
            f"Each of the {candidates.row_count:,} candidates was scored alone. The batch was then "
            f"chosen among {weighed:,}: the most promising, and a sample of the others."
        )
        notes.append(Note("candidates_shortlisted", statement, {"count": weighed}))
    found = zip(picks, predictions, strict=True)
    return {
        "suggestions": [{"index": i, "score": score, "prediction": p} for (i, score), p in found],
        "warnings": warnings(notes),
    }


def suggest_within(
    model: StoredModel, measured: Table | None, request: SuggestionRequest, most_rows: int
) -> dict[str, Any]:
    """The candidates fill the bounds evenly. A search adds more about the most promising."""
    goal, settings = _goal(model, request), space([model], request.bounds or {})
    light, axes, rng = model.thinned(JOINT_DRAWS), settings.axes, np.random.default_rng(0)
    points = search.sample(axes, SAMPLE)
    rounds = ROUNDS * bool(goal.sign) * (search.size(axes) > len(points))
    rows = (len(points) + rounds * PARENTS * CHILDREN) * settings.completions
    check_rows(model, rows, most_rows, "/bounds", "Send a few candidate rows instead.")
    acquisition = _acquisition(Query(light, settings.table(points)), goal)
    for _ in range(rounds):
        parents = points[np.argsort(-acquisition, kind="stable")[:PARENTS]]
        children = search.nearby(axes, parents.repeat(CHILDREN, axis=0), rng)
        own = _acquisition(Query(light, settings.table(children)), goal)
        points, first = np.unique(np.vstack([points, children]), axis=0, return_index=True)
        acquisition = np.append(acquisition, own)[first]
    picks, _ = _batch(Query(light, settings.table(points)), acquisition, measured, goal, request)
    chosen = points[_rows(picks)]
    answers = answer(Query(model, settings.table(chosen)))
    found = zip(picks, settings.rows(chosen), answers.records(slice(None)), strict=True)
    return {
        "suggestions": [
            {"index": rank, "row": row, "score": pick.score, "prediction": prediction}
            for rank, (pick, row, prediction) in enumerate(found)
        ],
        "warnings": warnings([*settings.notes, *answers.notes, *_notes(request, picks)]),
    }


def _rows(picks: list[Pick]) -> Array:
    return np.array([pick.candidate for pick in picks])


def _goal(model: StoredModel, request: SuggestionRequest) -> Goal:
    goal = Goal(_SIGNS[request.goal], _wanted_class(model, request))
    if len(model.members) == 1 and model.members[0][1].certain and not goal.sign:
        statement = (
            "The model keeps one point and has no doubt about its weights, so no row looks more "
            "informative than another."
        )
        remedies = tuple(use_method(name, "to fit one that has") for name in ("laplace", "hmc"))
        raise ConflictError(Note("point_estimate", statement, {}, remedies))
    return goal


def _wanted_class(model: StoredModel, request: SuggestionRequest) -> int:
    if request.goal != "learn":
        return wanted_class(model, request.label)
    if request.label is not None:
        remedy = Remedy("question", "label", None, "to learn about all of them")
        refuse("/label", "A class is named only to maximize or minimize its chance.", remedy)
    return 0


def _acquisition(query: Query, goal: Goal) -> Array:
    acquisition = np.empty(len(query.targets))
    with np.errstate(all="ignore"):
        for rows, predictive in query.blocks():
            acquisition[rows] = predictive.acquisition(*goal)
    return acquisition


def _batch(
    query: Query, acquisition: Array, measured: Table | None, goal: Goal, request: SuggestionRequest
) -> tuple[list[Pick], int]:
    """Picks among the query's rows, and how many of those were weighed against one another."""
    classes = len(query.model.classes)
    most = min(SHORTLIST, max(400, _CLASS_VALUES // JOINT_DRAWS // max(classes, 1)))
    rows, stands_for = suggestions.shortlist(acquisition, most)
    if not len(rows):
        pointer = "/rows" if request.bounds is None else "/bounds"
        refuse(pointer, "No candidate has a finite prediction. Check the features' units.")
    short, rng = Query(query.model, query.table.take(rows)), np.random.default_rng(0)

    def choose(criterion: suggestions.Criterion) -> list[Pick]:
        x = short.encoded[0].x
        return suggestions.choose(criterion, x, acquisition[rows], request.count, stands_for)

    with np.errstate(all="ignore"):
        if classes:
            picks = choose(_for_classes(short, goal, rng))
        elif goal.sign:
            picks = choose(_improvement(short, measured, goal, rng))
        else:
            covariance = joint.covariance(short.views([e.x for e in short.encoded]), rng)
            noise = answer(short).fields["noise_sd"] ** 2
            picks = choose(suggestions.VarianceFall(covariance, noise, stands_for))
            picks = suggestions.by_information(picks, covariance, noise)
    return [pick._replace(candidate=int(rows[pick.candidate])) for pick in picks], len(rows)


def _for_classes(query: Query, goal: Goal, rng: np.random.Generator) -> suggestions.Criterion:
    affordable = _CLASS_VALUES // (len(query.model.classes) * len(query.targets))
    views = query.views([encoded.x for encoded in query.encoded])
    chances = joint.draws(views, rng, min(JOINT_DRAWS, affordable + 1))
    if not goal.sign:
        return suggestions.ClassInformation(chances, rng)
    wanted = chances[:, goal.label]
    return suggestions.Success(wanted if goal.sign > 0 else 1 - wanted)


def _improvement(
    query: Query, measured: Table | None, goal: Goal, rng: np.random.Generator
) -> suggestions.Improvement:
    inputs, count = [encoded.x for encoded in query.encoded], len(query.targets)
    if measured is not None:
        known = Query(query.model, measured)
        (rows,) = known.labelled.nonzero()
        rivals = rows[np.argsort(-_acquisition(known, goal)[rows])[:RIVALS]]
        inputs = [np.vstack([x, e.x[rivals]]) for x, e in zip(inputs, known.encoded, strict=True)]
    values = goal.sign * joint.draws(query.views(inputs), rng)
    if values.shape[1] > count:
        return suggestions.Improvement(values[:, :count], values[:, count:].max(axis=1))
    # With nothing measured yet, the bar is the best that can be expected.
    return suggestions.Improvement(values, np.full(len(values), values.mean(axis=0).max()))


def _notes(request: SuggestionRequest, picks: list[Pick]) -> list[Note]:
    notes = []
    if len(picks) < request.count:
        statement = f"There are only {len(picks)} candidates, so all are suggested."
        notes.append(Note("few_candidates", statement, {"count": len(picks)}))
    if idle := sum(pick.score <= 0 for pick in picks):
        statement = (
            f"The model expects no further gain from {idle} of the picks. They are the candidates "
            "that look best taken alone, kept apart from the others."
        )
        notes.append(Note("no_expected_gain", statement, {"count": idle}))
    return notes
