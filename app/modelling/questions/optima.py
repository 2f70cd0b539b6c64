"""The best settings for some stored models: an objective, and constraints on new measurements."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np
from scipy.special import ndtri

from app.errors import refuse
from app.modelling.asking import check_rows
from app.modelling.predictions.answers import answer
from app.modelling.predictions.predict import Query
from app.modelling.questions.bounds import LARGEST, Space, space
from app.modelling.questions.labels import refuse_label
from app.modelling.report import warnings
from app.modelling.stored import StoredModel
from app.schemas.optima import Labels, OptimaRequest
from app.tables.text import label, listing, match_names, quote, quoted
from core.analysis import search
from core.distributions import ClassMixture, Distribution
from core.distributions.numbers import Numbers
from core.values import ASK, Array, Note, Remedy

# Of the settings that meet a `target`, this weight on the variance prefers the surest. More would
# pull the mean off the target.
VARIANCE_WEIGHT = 0.003
# A chance within this of 0 or 1 has lost its digits.
_ROUNDING = 1e-9
# A setting within this share of the training range from an end of it is at the edge.
_EDGE = 0.005


class Requirement(NamedTuple):
    """That a number lies strictly between two limits, or that a class is among the `labels`."""

    above: float = -math.inf
    below: float = math.inf
    labels: frozenset[int] = frozenset()

    def both(self, other: "Requirement") -> "Requirement":
        above, below = max(self.above, other.above), min(self.below, other.below)
        return Requirement(above, below, self.labels & other.labels)

    def chance(self, predictive: Distribution) -> Array:
        if isinstance(predictive, ClassMixture):
            return np.asarray(predictive.probabilities[:, sorted(self.labels)].sum(axis=1))
        limits = np.array([self.above, np.nextafter(self.below, -np.inf)]).clip(-LARGEST, LARGEST)
        below = cast(Numbers, predictive).cdf(np.tile(limits, (len(predictive.finite()), 1)))
        return np.asarray((below[:, 1] - below[:, 0]).clip(0, 1))

    def room(self, predictive: Distribution) -> Array:
        """The deviations from the mean to the nearer limit; negative outside."""
        if isinstance(predictive, ClassMixture):
            return np.asarray(ndtri(self.chance(predictive).clip(1e-300, 1 - 1e-16)))
        mean, sd, *_ = cast(Numbers, predictive).moments()
        return np.asarray(np.minimum(mean - self.above, self.below - mean) / np.maximum(sd, 1e-300))


class Figures(NamedTuple):
    """For each point: the objective's mean (or probability) and deviation, and for the constraints
    their joint chance and a score that rises with it, even where it rounds to 0 or 1."""

    mean: Array
    sd: Array
    chance: Array
    safety: Array
    extrapolating: Array


@dataclass(frozen=True, eq=False)
class Question:
    """`each` has the constraints in order, and `required` all that is asked of each model."""

    request: OptimaRequest
    models: Mapping[str, StoredModel]
    space: Space
    sought: Requirement
    each: list[Requirement]
    required: dict[str, Requirement]

    def figures(self, points: Array) -> Figures:
        table, objective = self.space.table(points), self.request.objective
        mean, sd = np.zeros((2, len(points)))
        chance, tightness = np.ones(len(points)), np.full(len(points), -np.inf)
        extrapolating = np.zeros(len(points), bool)
        with np.errstate(all="ignore"):
            for model_id, model in self.models.items():
                query, required = Query(model, table), self.required.get(model_id)
                extrapolating |= query.extrapolating
                for rows, predictive in query.blocks():
                    if objective and objective.model_id == model_id:
                        if model.classes:
                            mean[rows] = self.sought.chance(predictive)
                        else:
                            mean[rows], sd[rows], *_ = cast(Numbers, predictive).moments()
                    if required:
                        chance[rows] *= required.chance(predictive)
                        tightness[rows] = np.logaddexp(tightness[rows], -required.room(predictive))
            safety = ndtri(chance.clip(_ROUNDING, 1 - _ROUNDING))
            if self.required:
                safety -= np.where(np.abs(chance - 0.5) > 0.5 - _ROUNDING, np.arcsinh(tightness), 0)
        return Figures(mean, sd, chance, safety, extrapolating)

    def merit(self, points: Array) -> search.Merit:
        objective, (mean, sd, chance, safety, _) = self.request.objective, self.figures(points)
        if objective is None:
            return search.Merit(safety, np.ones(len(points)))
        with np.errstate(all="ignore"):
            if objective.value is not None:
                value = -np.hypot(mean - objective.value, math.sqrt(VARIANCE_WEIGHT) * sd)
            else:
                value = mean if objective.goal == "maximize" else -mean
        margin = np.abs(safety - ndtri(self.request.confidence))
        return search.Merit(value, np.where(chance >= self.request.confidence, margin, -margin))


def pose(request: OptimaRequest, models: Mapping[str, StoredModel]) -> Question:
    """`models` holds each model that the request names, by its id."""
    sought = Requirement()
    if objective := request.objective:
        model = models[objective.model_id]
        if model.classes or objective.label is not None:
            sought = _labels(model, objective.label, "/objective/label")
        if model.classes and not 0 <= (objective.value or 0) <= 1:
            refuse("/objective/value", "For classes, the aim is a probability: from 0 to 1.")
    each, required = [], dict[str, Requirement]()
    for index, constraint in enumerate(request.constraints):
        model, pointer = models[constraint.model_id], f"/constraints/{index}"
        if constraint.label is not None:
            own = _labels(model, constraint.label, f"{pointer}/label")
        elif model.classes:
            refuse_label(model, pointer, f"constraints.{index}.label")
        else:
            limits = constraint.model_dump(include={"above", "below"}, exclude_none=True)
            own = Requirement(**limits)
        each.append(own)
        whole = required[constraint.model_id] = own.both(required.get(constraint.model_id, own))
        if whole.above >= whole.below or (model.classes and not whole.labels):
            refuse(pointer, f"No value of {quote(model.target)} meets all its constraints.")
    settings = space(list(models.values()), request.bounds)
    return Question(request, models, settings, sought, each, required)


def _labels(model: StoredModel, given: Labels | None, pointer: str) -> Requirement:
    if given is None and len(model.classes) == 2:
        return Requirement(labels=frozenset([1]))
    names = [label(each) for each in (given if isinstance(given, list) else [given])]
    if None in (found := match_names(names, model.classes)):
        refuse_label(model, pointer, pointer[1:].replace("/", "."))
    return Requirement(labels=frozenset(cast(list[int], found)))


def best_points(question: Question, most_rows: int) -> Array:
    """(optima, settings) places in the question's space."""
    axes, count = question.space.axes, question.request.count
    rows = search.most_points(axes, count) * len(question.models) * question.space.completions
    advice = "Ask for fewer optima, or hold more features at one value."
    check_rows(next(iter(question.models.values())), rows, most_rows, "/bounds", advice)
    points = search.best_points(question.merit, axes, count)
    if not len(points):
        refuse(
            "/bounds", "No setting within the bounds has a finite prediction. Check their units."
        )
    return points


def describe(question: Question, points: Array, notes: list[Note]) -> dict[str, Any]:
    request, table, figures = (
        question.request,
        question.space.table(points),
        question.figures(points),
    )
    notes = [*notes, *question.space.notes]
    predictions, chances = {}, np.empty((len(points), len(question.each)))
    for model_id, model in question.models.items():
        query = Query(model, table)
        answers = answer(query, request.level)
        predictions[model_id] = answers.records(slice(None))
        notes += answers.notes
        for rows, predictive in query.blocks():
            for k, constraint in enumerate(request.constraints):
                if constraint.model_id == model_id:
                    chances[rows, k] = question.each[k].chance(predictive)
    optima = [
        {
            "row": row,
            "prediction": request.objective and predictions[request.objective.model_id][rank],
            "probability": float(figures.chance[rank]),
            "constraints": [
                {"probability": chance, "prediction": predictions[constraint.model_id][rank]}
                for constraint, chance in zip(
                    request.constraints, chances[rank].tolist(), strict=True
                )
            ],
        }
        for rank, row in enumerate(question.space.rows(points))
    ]
    notes = _shortfalls(question, figures) + _edges(question.space, points, figures) + notes
    return {"optima": optima, "warnings": warnings(notes + _assumptions(question))}


def _shortfalls(question: Question, figures: Figures) -> list[Note]:
    request, notes, found = question.request, [], len(figures.mean)
    objective, (mean, sd, chance) = request.objective, (float(each[0]) for each in figures[:3])
    target = objective.value if objective else None
    if chance < request.confidence:
        statement = (
            f"No setting was found that meets the constraints with a chance of "
            f"{request.confidence:g}. This is the likeliest, at {chance:.3g}"
            f"{', whatever its objective' * bool(objective)}. Loosen a constraint or a bound."
        )
        remedy = Remedy("question", "confidence", ASK, "to accept a lower chance")
        notes.append(Note("confidence_not_reached", statement, {"chance": chance}, (remedy,)))
    elif target is not None and abs(mean - target) > (0.25 * sd if sd else 0.005):
        statement = f"No setting was found that gives {target:g}. The nearest gives {mean:.6g}."
        notes.append(Note("target_not_reached", statement, {"value": target, "nearest": mean}))
    if found < request.count:
        statement = (
            f"Only {found} of the {request.count} were found: other settings are too like these"
            f"{', or miss the constraints' * bool(objective and request.constraints)}."
        )
        notes.append(Note("few_optima", statement, {"count": found}))
    return notes


def _edges(settings: Space, points: Array, figures: Figures) -> list[Note]:
    notes, at_edge = [], []
    for setting, column in zip(settings.settings, settings.table(points).columns, strict=True):
        if setting.known and setting.axis.ordered and setting.axis.size > 1:
            shift = setting.axis.shift
            values, (low, high) = (
                each if shift is None else np.log(np.maximum(each + shift, 1e-300))
                for each in (column.values, np.array(setting.known))
            )
            if (np.minimum(values - low, high - values) <= _EDGE * (high - low)).any():
                at_edge.append(setting.name)
    subject = "The optimum" if len(points) == 1 else "An optimum"
    if at_edge:
        statement = (
            f"{subject} is at the edge of the training rows, or past it, in {quoted(at_edge)}. "
            "Better settings may lie beyond, where the model has no rows. Measure there to see."
        )
        notes.append(Note("edge_of_data", statement, {"columns": at_edge}))
    if figures.extrapolating.any():
        statement = (
            f"{subject} is unlike the training rows, so its prediction rests on the model's form. "
            "Confirm it with a measurement."
        )
        remedy = Remedy("question", "bounds", ASK, "to search a narrower range")
        notes.append(
            Note("extrapolating", statement, {"count": figures.extrapolating.sum()}, (remedy,))
        )
    return notes


def _assumptions(question: Question) -> list[Note]:
    notes, names = [], [setting.name for setting in question.space.settings]
    if len(question.required) > 1:
        targets = listing(quote(question.models[each].target) for each in question.required)
        statement = (
            f"The chances for {targets} come from separate models, and were multiplied as if "
            "independent. If their errors go together, the joint chance is too high or too low."
        )
        notes.append(Note("chances_multiplied", statement))
    for target in dict.fromkeys(model.target for model in question.models.values()):
        if match_names([target], names) != [None]:
            statement = (
                f"{quote(target)} is one model's target and another's feature. It was taken as a "
                "setting that you can choose."
            )
            remedy = Remedy("model", "leave_out", [target], "if it is not", "add")
            notes.append(Note("response_as_setting", statement, {"column": target}, (remedy,)))
    return notes
