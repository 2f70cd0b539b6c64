"""Any models of one target, ranked by how well they predict the same rows."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from app.errors import InvalidError, refuse
from app.modelling.costs import NUMBER_BYTES, Cost, need
from app.modelling.predictions.answers import outside_notes
from app.modelling.predictions.overlap import training_rows
from app.modelling.predictions.predict import Query
from app.modelling.report import warnings
from app.modelling.stored import StoredModel
from app.tables.table import Table
from app.tables.text import fold, quote
from core.analysis import comparison
from core.analysis.common_rows import intervals_of, widest
from core.data import Observations
from core.validation.scores import summarise
from core.values import Array, Arrays, Note

_SCORING_QUANTILES = 30
# The numbers kept of each row for each model.
_KEPT_VALUES = 8


class Rival(NamedTuple):
    """Models are loaded one at a time, since fifty may not fit in memory."""

    model_id: str
    load: Callable[[], StoredModel]
    load_training: Callable[[], Table | None]


class _Reading(NamedTuple):
    """How a model takes the rows' targets."""

    labelled: Array
    intervals: Array | None
    group: str | None


def compare(rivals: Sequence[Rival], table: Table) -> dict[str, Any]:
    """The best comes first. Only the rows that every model can score count."""
    need(Cost("scores", size=NUMBER_BYTES * _KEPT_VALUES * table.row_count * len(rivals)))
    readings = _readings(rivals, table)
    usable = np.all([reading.labelled for reading in readings], axis=0)
    if not (count := int(usable.sum())):
        refuse(
            "/dataset_id",
            "No row has a target that all the models can score. Name others.",
            code="no_target",
        )
    notes = []
    if lacking := table.row_count - count:
        statement = f"{lacking:,} of the rows have no target that all the models can score."
        notes.append(Note("rows_not_scored", statement, {"count": lacking}))
    table = table.take(usable)
    own = [None if each.intervals is None else each.intervals[:, usable] for each in readings]
    common = widest(own)
    if common is not None and all(np.array_equal(each, common) for each in own):  # type: ignore[arg-type]
        common = None
    if common is not None:
        statement = (
            "Some of the models take rows as intervals, such as counts or bounds. All were scored "
            "on those intervals, so the log score differs from that of their own evaluations."
        )
        notes.append(Note("scored_on_intervals", statement))
    ranked, densities = list[dict[str, Any]](), list[Array]()
    for rival, intervals in zip(rivals, own, strict=True):
        query = Query(rival.load(), table, _SCORING_QUANTILES)
        with np.errstate(all="ignore"):
            rows = _row_scores(query, intervals, common)
            scores = summarise(query.model.parts[0].encoder.task, rows)
        densities.append(np.fmax(rows["log_likelihood"], comparison.LEAST_LOG_DENSITY))
        scores["coverage"] = scores.get("coverage", {}).get("0.9")
        ranked.append(
            {"model_id": rival.model_id, "log_evidence": None, "probability": None}
            | {name: scores.get(name) for name in ("rmse", "crps", "coverage", "accuracy")}
            | {"log_likelihood": float(densities[-1].mean())}
        )
        notes += _model_notes(rival, query, densities[-1])
    pointwise = np.array(densities)
    standings = comparison.standings(pointwise, _groups(readings, table))
    weights = comparison.stacking_weights(pointwise).tolist()
    for row, standing, weight in zip(ranked, standings, weights, strict=True):
        row |= standing._asdict() | {"stacking_weight": weight}
    ranked.sort(key=lambda row: -row["elpd_loo"])
    return {"models": ranked, "row_count": count, "warnings": warnings(notes)}


def _readings(rivals: Sequence[Rival], table: Table) -> list[_Reading]:
    readings, subjects = [], []
    for index, rival in enumerate(rivals):
        model = rival.load()
        subjects.append(f"{quote(model.target)} as {'classes' if model.classes else 'a number'}")
        if fold(subjects[0]) != fold(subjects[-1]):
            refuse(
                f"/model_ids/{index}",
                f"{rivals[0].model_id} predicts {subjects[0]}, and {rival.model_id} "
                f"{subjects[-1]}. Compare models of one target.",
                code="models_differ",
            )
        try:
            query = Query(model, table)
        except InvalidError as error:
            statement = f"For {rival.model_id}: {error.note.statement}"
            raise InvalidError.at(
                "/dataset_id", error.note._replace(statement=statement)
            ) from error
        encoder, intervals = model.parts[0].encoder, None
        if not model.classes:
            with np.errstate(all="ignore"):
                outcomes = (part.encoder.outcome.outcome for part in model.parts)
                intervals = widest([intervals_of(each, query.observed) for each in outcomes])
        group = encoder.group.name if encoder.group else None
        readings.append(_Reading(query.labelled, intervals, group))
    return readings


def _row_scores(query: Query, own: Array | None, common: Array | None) -> Arrays:
    """A density and a probability do not compare, so all are scored on the `common` intervals."""
    scores: Arrays = {}
    for rows, predictive in query.blocks():
        observed = query.observed.take(rows)
        block = predictive.row_scores(observed)
        if common is not None:
            y, lower, upper, _ = common[:, rows]
            _, start, end, rounded = (y, y, y, 0 * y) if own is None else own[:, rows]
            mass = block["log_likelihood"] + np.where(rounded > 0, np.log(end - start), 0)
            wider = predictive.log_likelihood(Observations(y, lower, upper, observed.known_sd))
            block["log_likelihood"] = np.where((start == lower) & (end == upper), mass, wider)
        for name, values in block.items():
            if name not in scores:
                scores[name] = np.empty(query.table.row_count)
            scores[name][rows] = values
    outside, outcome = query.outside()
    scores["log_likelihood"][outside & (not outcome.inferred)] = -np.inf
    return scores


def _groups(readings: Sequence[_Reading], table: Table) -> Array | None:
    """Rows of one group err together. A row without one is a group of its own."""
    for reading in readings:
        if reading.group and (column := table.find(reading.group)):
            _, codes = np.unique(column.values, return_inverse=True, equal_nan=False)
            return codes
    return None


def _model_notes(rival: Rival, query: Query, densities: Array) -> list[Note]:
    notes = [note for each in query.encoded for note in each.warnings]
    notes += outside_notes(query, *query.outside())
    if seen := training_rows(query, rival.load_training):
        statement = (
            f"{rival.model_id} learned from {seen:,} of these {len(densities):,} rows, so its "
            "scores flatter it. Compare on rows that none of the models has seen."
        )
        notes.append(Note("training_rows", statement, {"model_id": rival.model_id, "count": seen}))
    if ruled_out := int((densities <= comparison.LEAST_LOG_DENSITY).sum()):
        statement = (
            f"{rival.model_id} gives the target of {ruled_out:,} of the rows no chance. Each "
            f"counts as a log density of {comparison.LEAST_LOG_DENSITY:,.0f}."
        )
        facts = {"model_id": rival.model_id, "count": ruled_out}
        notes.append(Note("target_ruled_out", statement, facts))
    return notes
