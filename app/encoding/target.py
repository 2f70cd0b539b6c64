"""The column to predict: its task, its classes or scale, and the rows that have it."""

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from app.encoding.features import UNSEEN, Levels, as_category
from app.encoding.observations import Censoring, recorded
from app.encoding.request import EncodingRequest
from app.errors import InvalidError
from app.tables.columns.numbers import is_number
from app.tables.options import bad_option
from app.tables.table import Column, Style, canonical_bytes
from app.tables.text import counted, fold, label, place, quote, quoted
from core.distributions.outcomes import Outcome
from core.preprocessing.scaling import is_constant
from core.values import Array, Note

Task = Literal["regression", "classification"]


@dataclass(frozen=True, eq=False)
class Target:
    """`outcome` and `transform` are those that the fit settled on. `known_error` names a column."""

    name: str
    task: Task
    style: Style
    classes: tuple[str, ...] = ()
    outcome: Outcome = Outcome()  # noqa: RUF009 (it is immutable)
    transform: str = "none"
    censoring: Censoring | None = None
    known_error: str | None = None

    @cached_property
    def levels(self) -> Levels:
        return Levels(self.classes)

    def to_json(self) -> dict[str, Any]:
        # JSON has no infinity, which is what an outcome's ends are unless given.
        outcome = {k: v for k, v in asdict(self.outcome).items() if v not in (np.inf, -np.inf)}
        return asdict(self) | {"style": self.style.to_json(), "outcome": outcome}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        censoring = fields.get("censoring")
        return cls(
            fields["name"],
            fields["task"],
            Style.from_json(fields["style"]),
            tuple(fields["classes"]),
            Outcome(**fields.get("outcome", {})),
            fields.get("transform", "none"),
            censoring and Censoring(*censoring),
            fields.get("known_error"),
        )


def fit_target(
    column: Column, request: EncodingRequest, categorical: bool, rows: Array, notes: list[Note]
) -> tuple[Target, Array]:
    """The target and each row's y, from a column that has no missing cell.

    `rows` are its rows' places in the table.
    """
    if column.kind == "date":
        raise bad_option(
            "target",
            f"Column {quote(column.name)} holds dates, which cannot be a target. "
            "Predict a number of days instead.",
        )
    if _task(column, request, categorical) == "classification":
        return _classes(column, request, rows, notes)
    if request.classes is not None:
        raise bad_option("classes", "`classes` are for classification. Drop them, or `task`.")
    values = _numbers(column)
    if len(values) and is_constant(values):
        message = (
            f"The target {quote(column.name)} is {label(float(values[0]))} in every row, so the "
            "model predicts that everywhere and its error bars say little."
        )
        notes.append(Note("constant_target", message))
    target = Target(
        column.name,
        "regression",
        column.style,
        censoring=request.censoring,
        known_error=request.known_error,
    )
    return target, values


def _task(column: Column, request: EncodingRequest, categorical: bool) -> str:
    if request.task is not None:
        return request.task
    if request.classes is not None or categorical:
        return "classification"
    if column.kind == "number":
        binary = len(column.values) and np.isin(column.values, (0, 1)).all()
        return "classification" if binary else "regression"
    odd = [level for level in column.levels if not is_number(level)]
    if len(column.levels) - len(odd) > max(len(odd), 5):
        raise bad_option(
            "target",
            f"Column {quote(column.name)} mixes numbers with {quoted(odd, 3)}. "
            "To predict a number, "
            'upload it with those as `missing`; to predict labels, set "task": "classification".',
        )
    return "classification"


def _numbers(column: Column) -> Array:
    if column.kind == "number":
        return recorded(column)
    if set(column.levels) <= {"false", "true"}:
        truths = np.array([float(level == "true") for level in column.levels])
        return np.take(truths, column.values.astype(np.int64))
    odd = [level for level in column.levels if not is_number(level)]
    raise bad_option(
        "task",
        f"Regression needs numbers, but column {quote(column.name)} holds {quoted(odd, 3)}. "
        'Upload it with those as `missing`, or set "task": "classification".',
    )


def _classes(
    column: Column, request: EncodingRequest, rows: Array, notes: list[Note]
) -> tuple[Target, Array]:
    name, observed = quote(column.name), as_category(column)
    if column.censored:
        raise bad_option(
            "target", f"Column {name} holds bounds, which are no classes. Fit it as a number."
        )
    if request.ordinal and request.classes is None and column.kind != "number":
        raise bad_option(
            "outcome/levels", f"Give the `levels` of {name} in order: {quoted(observed.levels)}."
        )
    classes = observed.levels if request.classes is None else tuple(map(label, request.classes))
    if len(classes) > request.max_classes:
        raise bad_option(
            "target",
            f"Column {name} has {len(classes):,} classes, past the limit of {request.max_classes}. "
            "Merge some, predict it by regression if it is a number, or raise "
            "ERRORBAR_MAX_CLASSES.",
        )
    if request.classes is not None:
        if len(set(map(fold, classes))) < max(2, len(classes)) or "" in classes:
            raise bad_option("classes", "`classes` must be two or more different names.")
    elif not classes:
        raise bad_option("classes", "Without rows, classification needs `classes`.")
    elif len(classes) == 1:
        raise bad_option(
            "target",
            f"Column {name} has only one class, {quote(classes[0])}. Add rows of another"
            + (', or set "task": "regression".' if column.kind == "number" else "."),
        )
    elif len(classes) == len(column.values) >= 8:
        raise bad_option(
            "target", f"Column {name} differs in every row, so it has no classes to learn."
        )
    target = Target(column.name, "classification", column.style, classes)
    codes = target.levels.codes(observed)
    if (strangers := np.isnan(codes) | (codes == UNSEEN)).any():
        raise bad_option(
            "outcome/levels" if request.ordinal else "classes",
            f"Column {name} holds {quoted(observed.take(strangers).levels)}, first in "
            f"{place(rows[strangers.argmax()])}, but the classes are "
            f"{quoted(classes)}. Add it to them, or correct the rows.",
        )
    y = codes.astype(np.int64)
    lone = [classes[index] for index in np.flatnonzero(np.bincount(y) == 1)]
    if lone and request.classes is None:
        message = f"In column {name} only one row is of class {quoted(lone)}. Check its spelling."
        notes.append(Note("rare_class", message))
    return target, y


def rows_with_target(column: Column, notes: list[Note]) -> Array:
    rows = np.flatnonzero(~np.isnan(recorded(column)))
    if lacking := len(column.values) - len(rows):
        if not len(rows):
            raise InvalidError(f"The target {quote(column.name)} is missing in every row.")
        message = f"Left out {counted(lacking, 'row')} without the target {quote(column.name)}."
        notes.append(Note("rows_without_target", message))
    return rows


def rows_id(target: Target, y: Array) -> str:
    """Equal for two models if their densities speak of the same observations in the same order."""
    digest = hashlib.sha256(target.task.encode())
    if target.task == "regression":
        digest.update(canonical_bytes(y))
    else:
        labels = [fold(name) for name in target.classes]
        digest.update(json.dumps([labels[index] for index in y.tolist()]).encode())
    return digest.hexdigest()
