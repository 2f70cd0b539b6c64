"""Predictions as the columns that a person wants beside her own."""

import numpy as np

from app.modelling.predictions.answers import Answers
from app.modelling.predictions.predict import Query
from app.tables.original.added import Added, places_for
from app.tables.table import HOURS
from app.tables.text import label
from core.values import Array

_MOST_NAMED = 3


def added_columns(query: Query, answers: Answers, level: float) -> list[Added]:
    """Each is named after the target."""
    target = " ".join(query.model.target.split())
    if answers.classes:
        columns = _classes(target, answers)
    else:
        columns = _numbers(target, query.model.parts[0].encoder.outcome.style.unit, answers, level)
    columns.append(Added(f"{target} extrapolated", _flags(query)))
    # A quantile or a threshold may have been asked for twice.
    return list({each.name: each for each in columns}.values())


def _numbers(target: str, unit: str, answers: Answers, level: float) -> list[Added]:
    fields = answers.fields
    median, lower, upper = fields["median"], fields["lower"], fields["upper"]
    with np.errstate(invalid="ignore"):
        # The shorter arm of a skewed bar sets the digits, unless it has no length.
        arms = np.array([median - lower, upper - median, fields["sd"]])
        spread = np.where(arms > 0, arms, np.inf).min(axis=0)
    # Bars of about one length get the same digits, so that a column is not ragged.
    usual = np.sort(spread)[len(spread) // 2] if len(spread) else 0.0
    spread[(spread > usual / 2) & (spread / 2 < usual)] = usual
    places, chance = places_for(spread, median), _percent(level)
    figures = {"median": median, f"lower {chance}": lower, f"upper {chance}": upper}
    for quantile, values in zip(answers.quantiles, fields["quantiles"].T, strict=True):
        figures[f"quantile {_percent(quantile)}"] = values
    own, beside = (unit, "") if unit in ("", "%", HOURS) else ("", f" ({unit})")
    whole = not own and all((np.round(values) == values).all() for values in figures.values())
    columns = [
        Added(f"{target} {name}{beside}", values, np.minimum(places, 0) if whole else places, own)
        for name, values in figures.items()
    ]
    columns[3:3] = [
        Added(f"{target} {name}{beside}", fields[name], places, own) for name in ("mean", "sd")
    ]
    for value, chances in zip(answers.thresholds, fields["probability_above"].T, strict=True):
        limit = _percent(value) if unit == "%" else label(float(value)) + " h" * (unit == HOURS)
        columns.append(_probabilities(f"P({target} > {limit})", chances))
    return columns


def _classes(target: str, answers: Answers) -> list[Added]:
    chances = answers.fields["probabilities"]
    best = np.where(np.isnan(chances[:, 0]), -1, chances.argmax(axis=1))
    return [Added(f"{target} predicted", np.array([*answers.classes, ""], object)[best])] + [
        _probabilities(f"P({target} = {' '.join(name.split())})", values)
        for name, values in zip(answers.classes, chances.T, strict=True)
    ]


def _probabilities(name: str, values: Array) -> Added:
    """Two digits of the smaller side, up to four places."""
    smaller = np.maximum(np.minimum(values, 1 - values), 1e-3)
    return Added(name, values, places_for(smaller, values))


def _percent(share: float) -> str:
    return f"{100 * share:.12g}%"


def _flags(query: Query) -> Array:
    """`no`, or `yes` with any columns whose own value is out of range."""
    flags: Array = np.array(["no", "yes"], object)[query.extrapolating.astype(int)]
    named, seen = np.zeros(len(flags), int), set()
    for part, encoded in zip(query.model.parts, query.encoded, strict=True):
        for feature, rows in part.encoder.space.out_of_range(encoded.values):
            if feature.name not in seen:
                seen.add(feature.name)
                name = " ".join(feature.name.split())[:60]
                flags[rows & (named == 0)] = f"yes: {name}"
                flags[rows & (named > 0) & (named < _MOST_NAMED)] += f" + {name}"
                named += rows
    flags[named > _MOST_NAMED] += " + others"
    return flags
