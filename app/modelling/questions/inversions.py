"""The value of one feature that would give some readings of a stored model's target."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

import numpy as np
from scipy.special import chdtrc, ndtri

from app.encoding.features import Feature
from app.errors import refuse
from app.modelling.asking import check_rows, read_cells, token
from app.modelling.outcomes import in_words
from app.modelling.predictions.answers import answer, outside_notes
from app.modelling.predictions.predict import Query
from app.modelling.questions.bounds import LARGEST
from app.modelling.report import warnings
from app.modelling.stored import StoredModel
from app.schemas.inversions import InversionRequest
from app.tables.table import Column, Table
from app.tables.text import label, listing, match_names, quote, quoted
from core.analysis import inversion, readings
from core.analysis.axes import Axis
from core.analysis.inversion import Density, Summary
from core.data import Observations
from core.distributions import Mixture
from core.distributions.numbers import Numbers
from core.preprocessing.imputation import COMPLETIONS
from core.values import ASK, Action, Array, Note, Remedy

# How far past the training range a solution is followed, as a share of that range.
REACH = 0.5
# A reading this far in a tail wherever the curve is searched has no solution.
IMPOSSIBLE = 5e-4
# Readings whose scatter is this unlikely disagree.
DISAGREEMENT = 1e-3
# An end of the search cuts the answer short if the density there is this share of the highest.
OPEN_END = 0.1
# A solution this share of the training range outside it extrapolates, however few the rows.
PAST_THE_DATA = 0.02
# The least noise, as a share of the curve's rise. An exact fit's peaks are too narrow for a grid.
LEAST_NOISE = 1e-8


@dataclass(frozen=True, eq=False)
class Unknown:
    """`given` holds one row with the other features, which is the same for every reading."""

    model: StoredModel
    name: str
    given: Table
    readings: Observations
    least_noise: float = 0.0

    def at(self, values: Array) -> Query:
        others = self.given.take(np.zeros(len(values), int)).columns
        return Query(self.model, Table((Column(self.name, "number", values), *others), len(values)))

    def log_likelihood(self, values: Array) -> Array:
        logs = np.empty(len(values))
        for rows, predictive in self.at(values).blocks():
            if isinstance(predictive, Mixture):
                predictive = predictive.with_noise(np.full(len(rows), self.least_noise))
            logs[rows] = readings.log_likelihood(cast(Numbers, predictive), self.readings)
        return logs


class Inverted(NamedTuple):
    """`summary` is None, and there are no `solutions`, where no value gives the readings."""

    unknown: Unknown
    density: Density
    summary: Summary | None
    solutions: list[tuple[float, Summary]]
    notes: list[Note]

    def describe(self, notes: list[Note]) -> dict[str, Any]:
        lower, upper = self.density.values[[0, -1]].tolist()
        return {
            "feature": self.unknown.name,
            **(self.summary._asdict() if self.summary else dict.fromkeys(Summary._fields)),
            "solutions": [{"probability": p, **each._asdict()} for p, each in self.solutions],
            "searched": {"lower": lower, "upper": upper},
            "warnings": warnings(self.notes + notes),
        }


def invert(model: StoredModel, request: InversionRequest, most_rows: int) -> Inverted:
    feature = _feature(model, request.feature)
    axis, reach, notes = _axis(feature, request)
    unknown, query = _read(model, feature, request, notes)
    distinct = len(np.unique(unknown.readings.range, axis=1).T)
    rows = inversion.MOST_POINTS * distinct * (COMPLETIONS if query.incomplete[0] else 1)
    check_rows(model, rows, most_rows, "/readings", "Send fewer readings, or no unknown features.")

    with np.errstate(all="ignore"):
        curve = answer(unknown.at(axis.values(np.linspace(0, 1, 9)))).fields["median"]
        rise = np.nan_to_num(np.median(np.abs(np.diff(curve))), posinf=0)
        unknown = replace(unknown, least_noise=LEAST_NOISE * float(rise))
        density = inversion.posterior(unknown.log_likelihood, axis, reach)
        tail = _nearest_tail(unknown, density) if density.masses.any() else 0.0
        if tail < IMPOSSIBLE:
            return Inverted(unknown, density, None, [], [_beyond(unknown, density, False), *notes])
        solutions = [(p, each.summary(request.level)) for p, each in density.solutions()]
        whole, likeliest = density.summary(request.level), solutions[0][1]
        if len(solutions) > 1:
            sd = math.hypot(whole.sd, whole.mean - likeliest.mean)
            whole = whole._replace(median=likeliest.median, mean=likeliest.mean, sd=sd)
        else:
            solutions = [(1.0, whole)]
        there = unknown.at(np.array([each.median for _, each in solutions]))
        found = [_beyond(unknown, density, True)] * (tail < 0.5)
        found += _doubts(feature, density, solutions, there)
        found += _disagreement(unknown, there, reached=tail >= 0.5)
    return Inverted(unknown, density, whole, solutions, found + notes)


def _feature(model: StoredModel, name: str) -> Feature:
    if model.classes:
        refuse(
            "/readings",
            f"An inversion needs a model of a number, and {quote(model.target)} has classes.",
            _optimize("to find where a class has some probability"),
            code="not_a_number",
        )
    features = {f.name: f for part in reversed(model.parts) for f in part.encoder.features}
    (index,) = match_names([name], list(features))
    if index is None:
        known = f"It has {quoted(features, 30)}." if features else "It has none."
        refuse(
            "/feature",
            f"The model has no feature {quote(name)}. {known}",
            code="unknown_feature",
            features=list(features),
        )
    feature = list(features.values())[index]
    if feature.kind != "number":
        refuse(
            "/feature",
            f"Only a number can be the unknown, and {quote(feature.name)} is a {feature.kind}.",
            _optimize("to find the best match"),
            code="not_a_number",
            column=feature.name,
        )
    return feature


def _axis(
    feature: Feature, request: InversionRequest
) -> tuple[Axis, tuple[float, float], list[Note]]:
    """Where to search first, and the places along that axis up to which the search may go on."""
    name, least, most = quote(feature.name), feature.lower, feature.upper
    lower = least if request.lower is None else request.lower
    upper = most if request.upper is None else request.upper
    if lower is None or upper is None:
        refuse(
            "/lower",
            f"{name} has no training rows.",
            *_range("to say where to search"),
            code="no_rows",
        )
    if not -LARGEST < lower < upper < LARGEST or upper - lower < 1e-9 * abs(upper):
        refuse(
            "/upper" if request.lower is None else "/lower",
            f"There is no room to search for {name} from {label(lower)} to {label(upper)}.",
            *_range("to give a range in the feature's units"),
            code="empty_range",
        )
    axis = Axis(lower, upper)
    if request.prior == "auto" and least is not None and most is not None:
        axis = axis.like(least, feature.typical, most)
    # A feature that was never negative is taken to be an amount.
    floor = axis.place(0.0) if lower >= 0 else -math.inf
    reach = (
        max(-REACH, floor) if request.lower is None else 0.0,
        1 + REACH * (request.upper is None),
    )
    statement = (
        f"The training values of {name} crowd towards 0, so the unknown was taken to be as likely "
        "in one decade as in another."
    )
    remedy = Remedy("question", "prior", "flat", "to give equal chances to equal steps")
    return (
        axis,
        reach,
        [Note("log_scale_prior", statement, {}, (remedy,))] * (axis.shift is not None),
    )


def _read(
    model: StoredModel, feature: Feature, request: InversionRequest, notes: list[Note]
) -> tuple[Unknown, Query]:
    """The readings as rows of a table, so that they are read as the training rows were."""
    keys, own = list(request.row), (feature.name, model.target)
    others = [column for column in model.expected if column.name not in own]
    found = zip(others, match_names([column.name for column in others], keys), strict=True)
    used = {column.name: keys[index] for column, index in found if index is not None}
    if absent := [column.name for column in others if column.required and column.name not in used]:
        refuse(
            f"/row/{token(absent[0])}",
            f"The model also needs {quoted(absent)}.",
            Remedy("question", "row", ASK, "to give each, as null if it is unknown"),
            code="missing_columns",
            columns=absent,
        )
    if unused := [key for key in keys if key not in used.values()]:
        statement = f"{quoted(unused)} went unused: only the model's other features count."
        notes.append(Note("unused_fields", statement, {"columns": unused}))

    def pointer(row: int, name: str) -> str:
        return f"/readings/{row}" if name == token(model.target) else f"/row/{name}"

    row = {name: request.row[key] for name, key in used.items()} | {feature.name: feature.typical}
    rows = [row | {model.target: reading} for reading in request.readings]
    table = read_cells(rows, model.expected, pointer)
    query = Query(model, table)
    outside, outcome = query.outside()
    for faulty, wanted in (
        (~(np.abs(query.targets) < LARGEST), 'a number, or a bound such as "<0.5"'),
        (outside & (not outcome.inferred), in_words(outcome)),
    ):
        if faulty.any():
            index = int(faulty.argmax())
            reading = quote(label(request.readings[index]))
            refuse(f"/readings/{index}", f"The reading {reading} must be {wanted}.")
    first = table.take(slice(1))
    given = replace(first, columns=tuple(c for c in first.columns if c.name not in own))
    unknown = Unknown(model, feature.name, given, replace(query.observed, known_sd=None))
    notes += unknown.at(np.array([feature.typical])).notes + list(table.warnings)
    notes += outside_notes(query, outside, outcome)
    return unknown, query


def _nearest_tail(unknown: Unknown, density: Density) -> float:
    """The chance of a reading beyond the middle one, where the curve comes nearest to it.

    It is ½ or more if the curve's median reaches the reading.
    """
    middle = np.argsort(unknown.readings.y)[len(unknown.readings) // 2]
    values = density.values[np.isfinite(density.logs)]
    ranks = np.empty((2, len(values)))
    for rows, predictive in unknown.at(values).blocks():
        ranks[:, rows] = predictive.ranks(unknown.readings.take(np.full(len(rows), middle)))
    return float(min(1 - np.nanmin(ranks[0]), np.nanmax(ranks[1])))


def _range(purpose: str) -> tuple[Remedy, ...]:
    return tuple(Remedy("question", end, ASK, purpose) for end in ("lower", "upper"))


def _optimize(purpose: str) -> Action:
    return Action("optimize", "ask /v1/optima with the goal `target`", purpose)


def _beyond(unknown: Unknown, density: Density, within_noise: bool) -> Note:
    lower, upper = density.values[[0, -1]]
    facts = {"column": unknown.name, "lower": lower, "upper": upper}
    statement = (
        f"The curve does not reach the reading{'s' * (len(unknown.readings) > 1)} for any "
        f"{quote(unknown.name)} from {lower:.4g} to {upper:.4g}"
    )
    if within_noise:
        statement += ", though noise could make up the gap. The figures say where it comes nearest."
        return Note("beyond_curve", statement, facts)
    statement += (
        ", even with noise, so there is no answer. Check the units, or add training rows that give "
        "such readings."
    )
    return Note("beyond_curve", statement, facts, _range("if the curve holds beyond that range"))


def _doubts(
    feature: Feature, density: Density, solutions: list[tuple[float, Summary]], there: Query
) -> list[Note]:
    notes, name = [], quote(feature.name)
    if len(solutions) > 1:
        each = listing((f"{s.median:.4g} ({p:.0%})" for p, s in solutions), 5)
        statement = (
            f"{len(solutions)} separate values of {name} fit: {each}. The median and mean are the "
            "likeliest's, and the interval is over all."
        )
        facts = {"column": feature.name, "count": len(solutions)}
        notes.append(Note("several_solutions", statement, facts, _range("to choose one")))
    for end, side, field in (0, "below", "lower"), (-1, "above", "upper"):
        if density.heights[end] >= OPEN_END:
            statement = (
                f"The search ended at {density.values[end]:.4g}, where {name} fits well. "
                f"If it can be {side} that, the interval is too short: take it as one-sided."
            )
            facts = {"column": feature.name, field: density.values[end]}
            remedy = Remedy("question", field, ASK, "to search further")
            notes.append(Note("open_ended", statement, facts, (remedy,)))
    least, most = feature.lower or 0, feature.upper or 0
    past = max(max(least - each.median, each.median - most) for _, each in solutions)
    if there.extrapolating.any() or past > PAST_THE_DATA * (most - least):
        statement = (
            f"{'The' if len(solutions) == 1 else 'A'} solution lies outside the training rows, so "
            "it rests on the model's form."
        )
        column = {"column": feature.name, "lower": feature.lower, "upper": feature.upper}
        notes.append(Note("extrapolating", statement, {"columns": [column]}))
    return notes


def _disagreement(unknown: Unknown, there: Query, reached: bool) -> list[Note]:
    """By the scatter of the readings' normal scores, at the likeliest solution."""
    if (count := len(unknown.readings)) == 1:
        return []
    predictive = cast(Numbers, next(there.blocks())[1]).take(np.zeros(count, int))
    scores = ndtri(predictive.ranks(unknown.readings).mean(axis=0).clip(1e-15, 1 - 1e-15))
    _, sd, noise_sd, _ = predictive.take(slice(1)).moments()
    scattered = chdtrc(count - 1, count * scores.var() * (sd[0] / noise_sd[0]) ** 2) < DISAGREEMENT
    # Readings that no value explains can all lie in one tail.
    astray = reached and chdtrc(1, scores.mean() ** 2) < DISAGREEMENT
    if not (scattered or astray):
        return []
    statement = (
        f"The readings differ by more than the model's noise, about ±{noise_sd[0]:.3g}, so the "
        "interval may be too narrow. If they are of different unknowns, ask for each by itself."
    )
    return [Note("readings_disagree", statement, {"noise_sd": noise_sd[0]})]
