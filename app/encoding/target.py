"""The column to predict: its task, its classes or scale, and the rows that have it."""

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Literal, NoReturn, Self

import numpy as np

from app.encoding.features import UNSEEN, Levels, as_category
from app.encoding.observations import Censoring, recorded
from app.encoding.request import EncodingRequest
from app.errors import InvalidError, raise_limit, refuse
from app.tables.columns.numbers import is_number
from app.tables.table import Column, Style, canonical_bytes
from app.tables.text import counted, fold, label, place, quote, quoted
from core.distributions.outcomes import Outcome
from core.preprocessing.scaling import is_constant
from core.values import ASK, Array, Note, Remedy

Task = Literal["regression", "classification"]

_AS_CLASSES = Remedy("model", "task", "classification", "to predict labels")
AS_NUMBER = Remedy("model", "task", "regression", "to predict a number")
_MOST_SPELLINGS = 5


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
        _refuse_target(
            column, "holds dates, which cannot be a target. Predict a number of days instead."
        )
    if _task(column, request, categorical) == "classification":
        return _classes(column, request, rows, notes)
    if request.classes is not None:
        refuse_classes_of_a_number()
    values = _numbers(column)
    if len(values) and is_constant(values):
        statement = (
            f"The target {quote(column.name)} is {label(float(values[0]))} in every row, so the "
            "model predicts that everywhere and its error bars say little."
        )
        notes.append(
            Note("constant_target", statement, {"column": column.name, "value": values[0]})
        )
    target = Target(
        column.name,
        "regression",
        column.style,
        censoring=request.censoring,
        known_error=request.known_error,
    )
    return target, values


def refuse_classes_of_a_number() -> NoReturn:
    refuse(
        "/classes",
        "A target that is fitted as a number has no classes.",
        Remedy("model", "classes", None, "to predict a number"),
        _AS_CLASSES,
        code="conflicting_choices",
    )


def _refuse_target(column: Column, fault: str, *remedies: Remedy, at: str = "/target") -> NoReturn:
    statement = f"Column {quote(column.name)} {fault}"
    refuse(at, statement, *remedies, code="unusable_target", column=column.name)


def _for_words(odd: list[str]) -> tuple[Remedy, Remedy]:
    """For text among a target's numbers."""
    missing = odd if len(odd) <= _MOST_SPELLINGS else ASK
    return Remedy("reading", "missing", missing, "if that stands for no value", "add"), _AS_CLASSES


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
        _refuse_target(column, f"mixes numbers with {quoted(odd, 3)}.", *_for_words(odd))
    return "classification"


def _numbers(column: Column) -> Array:
    if column.kind == "number":
        return recorded(column)
    if not set(column.levels) <= {"false", "true"}:
        odd = [level for level in column.levels if not is_number(level)]
        fault = f"holds {quoted(odd, 3)}, but regression needs numbers."
        _refuse_target(column, fault, *_for_words(odd), at="/task")
    truths = np.array([float(level == "true") for level in column.levels])
    return np.take(truths, column.values.astype(np.int64))


def _classes(
    column: Column, request: EncodingRequest, rows: Array, notes: list[Note]
) -> tuple[Target, Array]:
    name, observed = quote(column.name), as_category(column)
    as_number = [AS_NUMBER] * (column.kind == "number")
    if column.censored:
        _refuse_target(column, "holds bounds, which are no classes.", AS_NUMBER)
    if request.ordinal and request.classes is None and column.kind != "number":
        refuse(
            "/outcome/levels",
            f"The order of the levels of {name} is not known: {quoted(observed.levels)}.",
            Remedy("model", "outcome.levels", ASK, "to give them in order"),
            code="levels_unordered",
            column=column.name,
            levels=observed.levels[: request.max_classes],
        )
    classes = observed.levels if request.classes is None else tuple(map(label, request.classes))
    if len(classes) > request.max_classes:
        refuse(
            "/target",
            f"Column {name} has {len(classes):,} classes, past the limit of {request.max_classes}. "
            "Merge some.",
            *as_number,
            raise_limit("ERRORBAR_MAX_CLASSES"),
            code="too_many_classes",
            column=column.name,
            count=len(classes),
            limit=request.max_classes,
        )
    if request.classes is not None:
        if len(set(map(fold, classes))) < max(2, len(classes)) or "" in classes:
            refuse("/classes", "The classes must be two or more different names.")
    elif not classes:
        remedy = Remedy("model", "classes", ASK, "to name them")
        refuse("/classes", "Without rows, the classes are not known.", remedy, code="no_rows")
    elif len(classes) == 1:
        fault = f"has only one class, {quote(classes[0])}. Add rows of another."
        _refuse_target(column, fault, *as_number)
    elif len(classes) == len(column.values) >= 8:
        _refuse_target(column, "differs in every row, so it has no classes to learn.", *as_number)
    target = Target(column.name, "classification", column.style, classes)
    codes = target.levels.codes(observed)
    if (strangers := np.isnan(codes) | (codes == UNSEEN)).any():
        field = "outcome.levels" if request.ordinal else "classes"
        first = rows[strangers.argmax()]
        refuse(
            "/" + field.replace(".", "/"),
            f"Column {name} holds {quoted(observed.take(strangers).levels)}, first in "
            f"{place(first)}, but the classes are {quoted(classes)}.",
            Remedy("model", field, ASK, "if those rows are right"),
            code="unlisted_class",
            column=column.name,
            row=first + 1,
        )
    y = codes.astype(np.int64)
    lone = [classes[index] for index in np.flatnonzero(np.bincount(y) == 1)]
    if lone and request.classes is None:
        statement = f"In column {name} only one row is of class {quoted(lone)}. Check its spelling."
        notes.append(Note("rare_class", statement, {"column": column.name, "classes": lone}))
    return target, y


def rows_with_target(column: Column, notes: list[Note]) -> Array:
    rows = np.flatnonzero(~np.isnan(recorded(column)))
    if lacking := len(column.values) - len(rows):
        if not len(rows):
            statement = f"The target {quote(column.name)} is missing in every row."
            raise InvalidError(Note("unusable_target", statement, {"column": column.name}))
        statement = f"Left out {counted(lacking, 'row')} without the target {quote(column.name)}."
        facts = {"column": column.name, "count": lacking}
        notes.append(Note("rows_without_target", statement, facts))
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
