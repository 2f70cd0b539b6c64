"""A request's curve, with the names in its formula bound to columns and to parameters."""

import math
import re
from dataclasses import replace
from difflib import get_close_matches
from typing import Any, NoReturn

import numpy as np

from app.encoding.encoder import Encoder
from app.encoding.request import ROLES, EncodingRequest
from app.encoding.target import AS_NUMBER
from app.encoding.training import MOST_LEVELS, Training, fit_encoder
from app.errors import refuse
from app.modelling.fits.hypotheses import level_code, refuse_formula
from app.modelling.stored import Part
from app.schemas.specs import CurveFamily, CurveParameter
from app.tables.table import Column, Table
from app.tables.text import counted, fold, label, match_names, place, quote, quoted
from core.formula import CONSTANTS, FormulaError, Variable, parse
from core.functions.curves.equation import Equation, Parameter
from core.values import ASK, Note, Remedy

# Past this many values, levels counted, the search would take minutes.
MOST_VALUES = 400
# A parameter's name that is this much like a column's gets a warning. Less warns of more in vain.
LIKENESS = 0.72
_FORMULA, _PARAMETERS = "/family/formula", "family.parameters"


def _spelled(variable: Variable) -> str:
    indices = ",".join(map(str, variable.indices))
    return f"{variable.name}[{indices}]" if indices else variable.name


def _at(name: str, field: str = "") -> str:
    escaped = name.replace("~", "~0").replace("/", "~1")
    return f"/family/parameters/{escaped}" + f"/{field}" * bool(field)


def _as_parameter(name: str) -> Remedy:
    """A name with a dot in it cannot be part of a dotted field."""
    field, value = (_PARAMETERS, ASK) if "." in name else (f"{_PARAMETERS}.{name}", {})
    return Remedy("model", field, value, "if it is a parameter")


def _right_side(formula: str, target: str) -> str:
    """The left side of `rate = ...` is blanked, so that a fault keeps its place in the text."""
    left = rf"^\s*`?{re.escape(target)}`?\s*(=(?!=)|~)"
    return re.sub(left, lambda found: " " * len(found[0]), formula, flags=re.I)


def can_give(formula: str, target: str) -> bool:
    """Whether a formula could be that of this column: it is sound, and does not use it."""
    try:
        variables = parse(_right_side(formula, target)).variables
    except FormulaError:
        return False
    return fold(target) not in {fold(_spelled(each)) for each in variables}


class BoundCurve:
    """The features are the columns that the formula and `by` name, with their raw values."""

    def __init__(self, family: CurveFamily, table: Table, request: EncodingRequest) -> None:
        if not table.row_count:
            refuse("/rows", "A curve is fitted to rows. Send some.", code="no_rows")
        self._given, self._table, self._request = family.parameters, table, request
        self._target, self._notes = table.column(request.target, "/target").name, list[Note]()
        self._shadowing = tuple(c for c in CONSTANTS if c in (*table.names, *family.parameters))
        self._text = _right_side(family.formula, self._target)
        try:
            self._formula = parse(self._text, self._shadowing)
            self._columns = {each: self._column(each) for each in self._formula.variables}
        except FormulaError as error:
            refuse_formula(_FORMULA, "The formula", error)
        self._names = [_spelled(each) for each, column in self._columns.items() if column is None]
        self._check_parameters()
        self._by = {n: self._by_column(n, p.by) for n, p in self._given.items() if p.by}
        self._used = list(
            dict.fromkeys([*(c.name for c in self._columns.values() if c), *self._by.values()])
        )
        self.encoder, training = self._encode()
        self.equation = self._equation()
        self._warn_of_names()
        self.training = training._replace(warnings=(*training.warnings, *self._notes))

    def _column(self, variable: Variable) -> Column | None:
        """None for a parameter. A name matches a column whatever its case, unless the formula also
        spells that column exactly: `T` and `t` are then two things."""

        def fail(detail: str, *remedies: Remedy) -> NoReturn:
            error = self._formula.fault(variable, detail)
            refuse_formula(_FORMULA, "The formula", error, *remedies)

        name, names = _spelled(variable), self._table.names
        (index,) = match_names([name], names)
        if index is not None and names[index] != name:
            exact = {_spelled(each) for each in self._formula.variables}
            index = None if names[index] in {self._target, *exact} else index
        if index is None or name in self._given:
            if variable.level is not None:
                fail(f"there is no column {quote(name)}. There are {quoted(names, 30)}.")
            return None
        column, roles = self._table.columns[index], self._request.roles
        if column.name == self._target:
            fail(f"{quote(name)} is the target. The formula gives it from the other columns.")
        for field, other in roles.items():
            if fold(other) == fold(column.name):
                fail(f"{quote(name)} is {ROLES[field]}, and no feature.")
        listed = self._request.features
        if listed is not None and fold(column.name) not in map(fold, listed):
            remedy = Remedy("model", "features", [column.name], "to use it", "add")
            fail(f"{quote(name)} is not among the features.", remedy)
        if column.name in self._request.leave_out:
            remedy = Remedy("model", "leave_out", [column.name], "to use it", "remove")
            fail(f"{quote(name)} is left out.", remedy)
        labelled = self._labelled(column)
        if variable.level is None and labelled and not set(column.levels) <= {"false", "true"}:
            fail(
                f'{quote(name)} holds categories. Compare it with one, as in (kiln == "A").',
                Remedy("model", _PARAMETERS, ASK, "to give a parameter a value for each level"),
            )
        if variable.level is not None and not labelled:
            fail(f"{quote(name)} holds numbers. Compare it with a number, without quotes.")
        if column.name != name:
            statement = f"{quote(name)} in the formula was read as the column {quote(column.name)}."
            facts = {"name": name, "column": column.name}
            self._notes.append(Note("name_matched", statement, facts, (_as_parameter(name),)))
        return column

    def _labelled(self, column: Column) -> bool:
        declared = fold(column.name) in map(fold, self._request.categorical)
        return declared or column.kind in ("category", "text")

    def _check_parameters(self) -> None:
        if not self._names:
            refuse(
                _FORMULA,
                "The formula has no parameter: every name in it is a column or a constant.",
                Remedy("model", _PARAMETERS, ASK, "to make one a parameter"),
                code="no_parameters",
            )
        for name, given in self._given.items():
            if name not in self._names:
                refuse(
                    _at(name),
                    f"{quote(name)} is not in the formula, whose parameters are "
                    f"{quoted(self._names, 30)}. Correct it, or leave it out.",
                )
            lower, upper = _bounds(given)
            if lower >= upper:
                refuse(
                    _at(name, "upper"),
                    f"The upper bound of {quote(name)} must be above its lower one. To fix a "
                    "value, write it in the formula.",
                )
            if (given.mean is None) != (given.sd is None):
                refuse(_at(name), f"The prior of {quote(name)} needs both a mean and an sd.")
            if given.start is not None and not lower <= given.start <= upper:
                refuse(
                    _at(name, "start"), f"The start of {quote(name)} must lie within its bounds."
                )

    def _by_column(self, name: str, by: str) -> str:
        column = self._table.column(by, _at(name, "by"))
        taken = {fold(each) for each in (self._target, *self._request.roles.values())}
        taken |= {fold(c.name) for c in self._columns.values() if c and not self._labelled(c)}
        if fold(column.name) in taken | {fold(self._request.time or "")}:
            refuse(
                _at(name, "by"),
                f"{quote(column.name)} already plays another part in this model. A parameter can "
                "vary only by a category of its own.",
            )
        if (levels := len(np.unique(column.values[~np.isnan(column.values)]))) > MOST_LEVELS:
            refuse(
                _at(name, "by"),
                f"{quote(column.name)} has {levels:,} levels, and a parameter can vary by at "
                f"most {MOST_LEVELS}.",
                Remedy("model", "group", column.name, "to take them as groups instead"),
                code="too_many_levels",
                column=column.name,
                count=levels,
            )
        return column.name

    def _encode(self) -> tuple[Encoder, Training]:
        """A guess at a missing input would bend the parameters, so its row is left out."""
        table, categorical = self._table, (*self._request.categorical, *self._by.values())
        gaps = {name: np.isnan(table.column(name).values) for name in self._used}
        lacking = np.any([np.zeros(table.row_count, bool), *gaps.values()], axis=0)
        gapped = [name for name, own in gaps.items() if own.any()]
        names = quoted(gapped)
        if lacking.all():
            refuse(_FORMULA, f"No row has a value in all of {names}, which the formula needs.")
        (kept,) = (~lacking).nonzero()
        if lacking.any():
            statement = (
                f"Left out for lacking a value in {names}: {counted(int(lacking.sum()), 'row')}, "
                f"the first of which is {place(int(lacking.argmax()))}."
            )
            facts = {"columns": gapped, "count": lacking.sum(), "row": lacking.argmax() + 1}
            self._notes.append(Note("rows_left_out", statement, facts))
            table = table.take(kept)
        request = replace(
            self._request,
            features=tuple(self._used),
            leave_out=[name for name in self._request.leave_out if name not in self._used],
            categorical=categorical,
            standardize=False,
            drop_first_level=False,
        )
        encoder, training = fit_encoder(table, request)
        if len(encoder.classes) > 2 and not request.ordinal:
            refuse(
                "/target",
                f"A curve gives one number, and {quote(self._target)} has {len(encoder.classes)} "
                "classes.",
                AS_NUMBER,
                Remedy("model", "outcome.kind", "ordinal", "if they are grades"),
                code="unusable_target",
                column=self._target,
            )
        if len(encoder.classes) == 2 and not request.ordinal:
            statement = f"The formula is the probability of {quote(encoder.classes[1])}."
            self._notes.append(
                Note("formula_is_probability", statement, {"label": encoder.classes[1]})
            )
        # That a column gives the target away is what a sound equation of exact data looks like.
        return encoder, training._replace(
            rows=kept[training.rows],
            warnings=tuple(note for note in training.warnings if note.code != "target_leak"),
            doubts=tuple(note for note in training.doubts if note.code != "target_leak"),
        )

    def _input(self, name: str, level: str | None = None) -> int:
        """The column of x that holds a number, or marks a level."""
        index = self.encoder.feature_names.index(name)
        first, feature = (
            [c.feature for c in self.encoder.inputs].index(index),
            self.encoder.features[index],
        )
        if feature.kind != "category":
            return first
        if (code := level_code(feature.levels, "true" if level is None else label(level))) < 0:
            refuse(
                _FORMULA,
                f"No row has {quote(level or 'true')} in {quote(name)}, or too few do. There are "
                f"{quoted(feature.levels, 30)}.",
            )
        return first + code

    def _parameter(self, name: str) -> Parameter:
        given, by, levels = self._given.get(name, CurveParameter()), self._by.get(name), []
        if by:
            feature = self.encoder.features[self.encoder.feature_names.index(by)]
            levels = [(f"{by}={level}", self._input(by, level)) for level in feature.levels]
        prior = given.mean or 0.0, given.sd or math.inf
        return Parameter(name, *_bounds(given), *prior, given.start, tuple(levels))

    def _equation(self) -> Equation:
        inputs = (self._input(c.name, v.level) if c else -1 for v, c in self._columns.items())
        parameters = tuple(map(self._parameter, self._names))
        equation = Equation(self._text, tuple(inputs), parameters, self._shadowing)
        if equation.size > MOST_VALUES:
            refuse(
                "/family/parameters",
                f"With their levels the parameters have {equation.size:,} values, past the limit "
                f"of {MOST_VALUES}. Let fewer of them vary by a column.",
                Remedy("model", "group", ASK, "to take its levels as groups instead"),
                code="past_limit",
                count=equation.size,
                limit=MOST_VALUES,
            )
        return equation

    def _warn_of_names(self) -> None:
        """A name that was listed in `parameters` is meant as one."""
        columns = {fold(name): name for name in self._table.names}
        for name in self._names:
            own = fold(name)
            close = get_close_matches(own, columns, n=1, cutoff=LIKENESS)
            close += [
                c for c in columns if len(own) >= 3 and re.match(rf"{re.escape(own)}[^\d]", c)
            ]
            close = [c for c in close if columns[c] not in self._used or len(own) > 3]
            if close and name not in self._given and columns[close[0]] != self._target:
                facts = {"name": name, "column": columns[close[0]]}
                statement = (
                    f"{quote(name)} was taken as a parameter, but is close to the column "
                    f"{quote(facts['column'])}. Check its spelling."
                )
                remedies = (_as_parameter(name),)
                self._notes.append(Note("possible_misspelling", statement, facts, remedies))
        if not any(self._columns.values()) and not self._by:
            statement = (
                f"The formula names no column, so it is the same in every row. Its parameters are "
                f"{quoted(self._names, 30)}, and the columns {quoted(self._table.names, 30)}."
            )
            self._notes.append(Note("no_features", statement, {"parameters": self._names}))
        used = set(map(fold, [*self._used, self._request.time or ""]))
        if unused := [name for name in self._request.features or () if fold(name) not in used]:
            statement = f"Left out, since the formula does not use them: {quoted(unused, 30)}."
            self._notes.append(Note("unused_features", statement, {"columns": unused}))


def _bounds(given: CurveParameter) -> tuple[float, float]:
    return (
        -math.inf if given.lower is None else given.lower,
        math.inf if given.upper is None else given.upper,
    )


def parameter_table(part: Part, equation: Equation) -> list[dict[str, Any]]:
    """For a model's summary: the best fit under `laplace` and `map`, and else the median."""
    member = part.posterior.members[0]
    with np.errstate(all="ignore"):
        figures = member.summary(part.units, False)
        middle = member.summary(part.units, False, 0.0)["lower"] if member.keeps_draws else None
    figures["estimate"] = figures["mode"] if middle is None else middle
    return [
        {"name": name} | {key: figures[key][k] for key in ("estimate", "sd", "lower", "upper")}
        for k, name in enumerate(equation.names)
    ]
