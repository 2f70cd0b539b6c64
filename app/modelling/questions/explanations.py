"""A stored model's predictions, shared out among the user's features."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from app.errors import ConflictError, InvalidError
from app.modelling.asking import check_rows
from app.modelling.predictions.answers import answer
from app.modelling.predictions.predict import Query
from app.modelling.questions.labels import wanted_class
from app.modelling.questions.training_rows import learned_from
from app.modelling.report import warnings
from app.modelling.stored import Part, StoredModel
from app.schemas.explanations import ExplanationRequest
from app.tables.table import Table
from core.analysis.means import predicted
from core.analysis.shapley import Plan, Shapley, shapley
from core.values import Action, Array, ModelError, Note

# A member's points times the rows that it is asked about. Past this it is thinned, down to the
# least. Through a warp each such pair is an integral, and costs so many times as much.
POINT_ROWS, LEAST_POINTS, WARP_COST = 20_000_000, 32, 50
# Sampling is reported where its error passes this share of a row's largest contribution.
NOTABLE_ERROR = 0.05
# More draws than this would cost time, and move a contribution by a hundredth of its uncertainty.
MOST_POINTS = 10_000


def explanations(
    model: StoredModel,
    training: Table,
    rows: Table,
    request: ExplanationRequest,
    limit: int,
    caveats: list[Note],
) -> dict[str, Any]:
    wanted = wanted_class(model, request.label)
    if not training.row_count:
        statement = "An explanation compares a row with the training rows, and this model has none."
        effects = Action(
            "ask_effects",
            "ask for `effects`, with `rows`, `from` and `to`",
            "to see what a change does",
        )
        raise ConflictError(Note("no_rows", statement, {}, (effects,)))
    known = learned_from(model, training)
    plans = _plans(model, rows.row_count, known.table.row_count, limit)
    query = Query(model, rows)
    names = list(dict.fromkeys(name for part in model.parts for name in _features(part)))
    baseline, (values, variances, unknown) = 0.0, np.zeros((3, rows.row_count, len(names)))
    answered = answer(query)
    total = (
        answered.fields["probabilities"][:, wanted] if model.classes else answered.fields["mean"]
    )
    with np.errstate(all="ignore"):
        for part, own, background, plan in zip(
            model.parts, query.encoded, known.encoded, plans, strict=True
        ):
            column = part.encoder.classes.index(model.classes[wanted]) if model.classes else 0
            found = _of_part(part, own.x, background.x, column, plan)
            places = [names.index(name) for name in _features(part)]
            baseline += part.weight * found.baseline
            values[:, places] += part.weight * found.values
            variances[:, places] += part.weight**2 * found.variances
            for place, feature, cells in zip(
                places, part.encoder.features, own.values.columns, strict=False
            ):
                unknown[:, place] += ~(cells >= (0 if feature.kind == "category" else -np.inf))
        gaps = total - baseline - values.sum(axis=1)
        values += gaps[:, None] * _shares([unknown > 0, variances, np.abs(values)])
        errors = np.sqrt(variances.max(axis=1, initial=0))
    given = {name: each.cells() for name in names if (each := rows.find(name))}
    return {
        "target": model.target,
        "label": model.classes[wanted] if model.classes else None,
        "explanations": [
            {
                "baseline": baseline,
                "contributions": dict(zip(names, values[k].tolist(), strict=True)),
                "prediction": float(total[k]),
                "sampling_error": float(errors[k]),
                "row": {name: each[k] for name, each in given.items()},
                "extrapolating": bool(query.extrapolating[k]),
            }
            for k in range(rows.row_count)
        ],
        "warnings": warnings(caveats + answered.notes + _notes(values, errors)),
    }


def _features(part: Part) -> list[str]:
    """A row's group counts as one more."""
    group = part.encoder.group
    return part.encoder.feature_names + ([group.name] if group else [])


def _plans(model: StoredModel, rows: int, background: int, limit: int) -> list[Plan]:
    each = limit // len(model.parts)
    plans = [Plan.within(each, rows, len(_features(part)), background) for part in model.parts]
    a_row = sum(plan.evaluations + 1 for plan in plans)
    advice = (
        f"Send at most {limit // a_row:,} at a time." if a_row <= limit else "Fit fewer features."
    )
    check_rows(model, rows * max(a_row - len(plans), 1), limit, "/rows", advice)
    return plans


def _of_part(part: Part, x: Array, background: Array, column: int, plan: Plan) -> Shapley:
    encoder = part.encoder
    owners = [each.feature for each in encoder.inputs] + [len(encoder.features)] * bool(
        encoder.group
    )
    cost = WARP_COST if encoder.outcome.outcome.kind != "real" and not encoder.classes else 1
    most = max(POINT_ROWS // (cost * (len(x) * plan.evaluations + 2000)), LEAST_POINTS)
    members = [
        m.thinned(MOST_POINTS if m.typical_is_mean else min(most, MOST_POINTS))
        for m in part.posterior.members
    ]

    def mean(rows: Array) -> Array:
        return np.asarray(part.posterior.weights @ [predicted(m, rows, column) for m in members])

    try:
        return shapley(mean, x, background, np.array(owners, int), plan)
    except ModelError as error:  # a hypothesis gives no probability for a mixture of two rows
        raise InvalidError(error.note) from error


def _shares(choices: Sequence[Array]) -> Array:
    """(rows, features) shares, in proportion to the first choice that is not all zero in a row.

    They take up what the values leave of the prediction. That comes from averaging over missing
    features if there are any, and else from sampling.
    """
    weights = np.ones(choices[0].shape)
    for choice in reversed(choices):
        weights = np.where(choice.any(axis=1, keepdims=True), choice, weights)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _notes(values: Array, errors: Array) -> list[Note]:
    notes = []
    if rough := int((errors > NOTABLE_ERROR * np.abs(values).max(axis=1, initial=0)).sum()):
        statement = (
            f"Contributions were sampled, and in {rough:,} of the rows their error is over "
            f"{NOTABLE_ERROR:.0%} of the largest. Fewer rows at a time get more samples each."
        )
        notes.append(Note("explanations_sampled", statement, {"count": rough}))
    if undefined := int((~np.isfinite(values)).any(axis=1).sum()):
        statement = (
            f"{undefined:,} of the rows have no contributions: the model has no finite value "
            "for some mixtures of their features with those of training rows."
        )
        notes.append(Note("overflow", statement, {"count": undefined}))
    return notes
