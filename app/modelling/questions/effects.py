"""A stored model's effects, in the user's features and units."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from app.encoding.encoder import AVERAGED, Encoded, Encoder
from app.encoding.inputs import Values
from app.errors import InvalidError, refuse
from app.modelling.asking import check_rows
from app.modelling.predictions.predict import Query
from app.modelling.questions.contrasts import Contrast, code, contrasts, named_feature
from app.modelling.questions.labels import wanted_class
from app.modelling.questions.training_rows import learned_from
from app.modelling.report import warnings
from app.modelling.stored import Part, StoredModel
from app.schemas.effects import EffectRequest
from app.tables.table import Column, Expected, Table
from app.tables.text import quote, quoted
from core.analysis.effects import Change, Drawn, Subject, summarise
from core.analysis.unshrinking import Training
from core.posterior.parametric import Parametric
from core.values import ASK, Array, ModelError, Note, Remedy

CAUSAL = (
    "An effect is causal only if nothing else that matters differs with the feature, as when it "
    "was set at random."
)
# More rows than this are sampled; with many changes, as few as the least.
MOST_ROWS, LEAST_ROWS = 2000, 100
# A change leaves the data if it does so in this share of the first rows.
OUTSIDE_SHARE, CHECKED_ROWS = 0.2, 200


def effects(
    model: StoredModel,
    training: Table,
    rows: Table | None,
    request: EffectRequest,
    limit: int,
    caveats: list[Note],
) -> dict[str, Any]:
    """Averaged over `rows`, or if those are None over the training rows, in new groups."""
    wanted = wanted_class(model, request.label)
    check_rows(model, training.row_count, limit, "", "Fit it to fewer rows.")
    known = learned_from(model, training)
    asked = contrasts(model, request, known.table, rows)
    table = known.table if rows is None else _with_feature(rows, model, request)
    if not table.row_count:
        refuse("/rows", "There are no rows to average over. Send some.", code="no_rows")
    count = min(table.row_count, MOST_ROWS, max(limit // max(2 * len(asked), 1), LEAST_ROWS))
    check_rows(model, 2 * len(asked) * count, limit, "/feature", "Ask about one feature.")
    query = known if rows is None else Query(model, table)
    order = np.random.default_rng(0).permutation(table.row_count)[:count]
    inputs = [encoded.x[order] for encoded in query.encoded]
    for part, x in zip(model.parts, inputs, strict=True):
        if rows is None and part.encoder.group:
            x[:, -1] = -1

    notes = [] if rows is None else [_about_rows(note) for note in query.notes]
    found: list[dict[str, Any]] = []
    if asked:
        subjects = _subjects(query, known, inputs, asked)
        try:
            with np.errstate(all="ignore"):
                sampling = 1 / count - 1 / table.row_count
                figures, drawn = summarise(subjects, wanted, request.level, sampling)
        except ModelError as error:
            raise InvalidError(error.note) from error
        found = [
            {"feature": name, "from": start, "to": end}
            | {field: float(values[k]) for field, values in figures.items()}
            for k, (name, start, end) in enumerate(asked)
        ]
        notes += _outside_notes(query, order[:CHECKED_ROWS], asked, rows is None)
        notes += _model_notes(model, subjects, drawn)
        if not np.isfinite(figures["sd"]).all():
            statement = "Some effects are undefined or too large to give. Check the values."
            notes.append(Note("overflow", statement))
    if count < table.row_count:
        statement = (
            f"Effects were averaged over a sample of {count:,} of the {table.row_count:,} rows. "
            "The intervals allow for that."
        )
        notes.append(Note("rows_sampled", statement, {"count": count, "rows": table.row_count}))
    return {
        "target": model.target,
        "label": model.classes[wanted] if model.classes else None,
        "level": request.level,
        "row_count": count,
        "effects": found,
        "note": CAUSAL,
        "warnings": warnings(caveats + notes),
    }


def expected(model: StoredModel, request: EffectRequest) -> tuple[Expected, ...]:
    """Rows need no value of the one feature that is changed."""
    feature = named_feature(model, request)
    return tuple(
        column._replace(required=False) if feature and column.name == feature.name else column
        for column in model.expected
    )


def _with_feature(rows: Table, model: StoredModel, request: EffectRequest) -> Table:
    feature = named_feature(model, request)
    own = feature and rows.find(feature.name)
    if feature is None or (own and own.missing < rows.row_count):
        return rows
    values = np.full(rows.row_count, feature.typical)
    column = Column(feature.name, feature.kind, values, feature.levels, feature.style)
    return replace(rows, columns=(*(c for c in rows.columns if c is not own), column))


def _about_rows(note: Note) -> Note:
    """Predictions average over what is unknown, where effects fill it in."""
    if note.code not in AVERAGED:
        return note
    held = "It was held at its likeliest, given the other features."
    return note._replace(statement=note.statement.removesuffix(AVERAGED[note.code]) + held)


def _subjects(
    query: Query, known: Query, inputs: list[Array], asked: Sequence[Contrast]
) -> list[Subject]:
    views, subjects = iter(query.views(inputs)), []
    for part, encoded, learned in zip(query.model.parts, query.encoded, known.encoded, strict=True):
        changes = [_change(part.encoder, encoded, contrast) for contrast in asked]
        numeric = tuple(i for i, each in enumerate(part.encoder.inputs) if each.plain)
        # Of an average's parts, one may have been fitted to another table.
        usable = len(learned.x) and not _is_curve(part)
        training = Training(learned.x, learned.target, numeric) if usable else None
        for groups in part.posterior.groups:
            # One α for all weights, or none, is the user's own choice of prior.
            shrinks = "all" not in groups or "intercept" in groups
            subjects.append(Subject(next(views), changes, training, shrinks))
    return subjects


def _is_curve(part: Part) -> bool:
    member = part.posterior.members[0]
    return isinstance(member, Parametric) and member.model.function.searches


def _set(encoder: Encoder, values: Array, name: str, cell: Any) -> tuple[Array, Array]:
    """(rows, features) values with one feature set, as inputs, and which rows then extrapolate."""
    columns = list(values.T)
    if name in encoder.feature_names:
        index = encoder.feature_names.index(name)
        columns[index] = np.full(len(values), code(encoder.features[index], cell))
    x, _, outside = encoder.space.encode(Values(columns, len(values)))
    return x, outside


def _change(encoder: Encoder, encoded: Encoded, contrast: Contrast) -> Change:
    names, row = encoder.feature_names, encoded.values.take(slice(1))
    own = np.flatnonzero([names[each.feature] == contrast.feature for each in encoder.inputs])
    before, after = (_set(encoder, row, contrast.feature, v)[0][0, own] for v in contrast[1:])
    return Change(own, before, after)


def _outside_notes(
    query: Query, rows: Array, asked: Sequence[Contrast], trained: bool
) -> list[Note]:
    """`trained` says that these are training rows, which lie within the data as they are."""
    encoder, encoded = query.model.parts[0].encoder, query.encoded[0]
    values, names = encoded.values.take(rows), []
    counted = ~(encoded.extrapolating[rows] & trained)
    for name, *ends in asked:
        outside = np.any([_set(encoder, values, name, end)[1] for end in ends], axis=0)
        names += [name] * int((outside & counted).mean() >= OUTSIDE_SHARE)
    names = list(dict.fromkeys(names))
    statement = (
        f"Changing {quoted(names)} with the rest held leaves the training data: "
        "it passes their range, or makes combinations unlike any of theirs. There the effect "
        "rests on the model's shape, and not on measurements."
    )
    return [
        Note("extrapolating", statement, {"columns": [{"column": name} for name in names]})
    ] * bool(names)


def _model_notes(
    model: StoredModel, subjects: Sequence[Subject], drawn: Sequence[Drawn]
) -> list[Note]:
    curved: Counter[str] = Counter()
    skewed, widened = 0.0, True
    for (part, _, share), subject, each in zip(model.members, subjects, drawn, strict=True):
        names = part.encoder.feature_names
        curved.update({names[part.encoder.inputs[i].feature]: share for i in each.curved})
        skewed += share * each.skewed
        widened &= subject.shrinks or not each.curved
    notes = []
    if missed := [name for name, share in curved.items() if share >= 0.5]:
        statement = f"The rows show a curve in {quoted(missed)} that the model does not follow. "
        statement += "Intervals were widened for it." if widened else "Intervals may miss."
        remedy = Remedy("model", "family", ASK, "to fit a more flexible model")
        notes.append(Note("missed_curve", statement, {"columns": missed}, (remedy,)))
    if skewed >= 0.5:
        statement = (
            f"The scatter of {quote(model.target)} is skewed, so effects were matched to its mean "
            "by least squares. They can differ from a difference of the model's predictions."
        )
        notes.append(Note("skewed_noise", statement, {"column": model.target}))
    return notes
