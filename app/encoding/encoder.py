"""A trained mapping from a table's rows to a model's inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from app.encoding.features import UNSEEN, Feature, Input, as_category
from app.encoding.inputs import Inputs, Values
from app.encoding.observations import first_of, observations, recorded
from app.encoding.target import Target, Task
from app.errors import Fault, InvalidError, refuse
from app.tables.cells import Reading
from app.tables.columns.kinds import MOST_FAULTS, read_expected, with_style
from app.tables.columns.zones import to_trained_zone
from app.tables.options import ReadOptions
from app.tables.table import NO_ZONE, Column, Expected, Kind, Style, Table
from app.tables.text import counted, listing, match_names, place, pointer, quote, quoted
from core.data import Observations
from core.values import Array, Note

# How a prediction deals with what is unknown. It ends the warning of that code.
AVERAGED = {
    "unseen_category": (
        "The answer there averages over the known levels and is marked as extrapolating."
    ),
    "missing_features": (
        "The answer there averages over the likely values, which widens its error bar."
    ),
}


class Encoded(NamedTuple):
    """Rows as a model takes them.

    `x` has likely values in place of unknown ones, in the rows that are `incomplete`. `target` is
    in the user's units, or a class index; NaN or -1 where absent. `values` holds the features
    before encoding.
    """

    x: Array
    target: Observations
    extrapolating: Array
    incomplete: Array
    warnings: tuple[Note, ...]
    values: Values


@dataclass(frozen=True, eq=False)
class Encoder:
    """A row's encoding never depends on the rows that come with it."""

    outcome: Target
    space: Inputs
    group: Feature | None = None

    @property
    def task(self) -> Task:
        return self.outcome.task

    @property
    def classes(self) -> tuple[str, ...]:
        return self.outcome.classes

    @property
    def target(self) -> str:
        return self.outcome.name

    @property
    def features(self) -> tuple[Feature, ...]:
        return self.space.features

    @property
    def feature_names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @property
    def inputs(self) -> tuple[Input, ...]:
        return self.space.inputs

    @cached_property
    def expected(self) -> tuple[Expected, ...]:
        """How to read rows for this model: each feature, the target, any status, error and
        group."""
        features = (feature.expected() for feature in self.features)
        kind: Kind = "category" if self.classes else "number"
        target, censoring = self.outcome, self.outcome.censoring
        others = [Expected(censoring.column, "category", Style(), False)] if censoring else []
        others += (
            [Expected(target.known_error, "number", Style(decimal=target.style.decimal), False)]
            if target.known_error
            else []
        )
        group = [self.group.expected(required=False)] if self.group else []
        return (*features, Expected(self.target, kind, target.style, False), *others, *group)

    def encode(self, table: Table) -> Encoded:
        """`table` may have been read with `expected` or on its own, as a stored dataset is."""
        reading = Reading(ReadOptions())
        found = self._columns(table, reading)
        group = found.pop() if self.group else None
        columns, (target, *others) = found[: len(self.features)], found[len(self.features) :]
        pairs = zip(self.features, columns, strict=True)
        values = Values([f.read(c) if c else np.empty(0) for f, c in pairs], table.row_count)
        x, incomplete, extrapolating = self.space.encode(values)
        if incomplete.any():
            self._warn_of_unknowns(values, columns, reading)
        if extrapolating.any():
            self._warn_of_percentages(values, reading)
        if self.group and table.row_count:
            _warn_of_new_groups(self.group, group, reading)
        observed = Observations(self._targets(target, table.row_count, reading))
        if others or (target and target.censored and not self.classes):
            observed = self._observed(
                target or Column("", "number", observed.y), observed.y, others, reading
            )
        return Encoded(
            self.with_groups(x, group),
            observed,
            extrapolating,
            incomplete,
            tuple(reading.notes),
            values,
        )

    def completions(self, encoded: Encoded, rows: Array) -> Array:
        """Equally likely versions (len(rows), COMPLETIONS, inputs) of these rows."""
        return self.space.completions(encoded.values.take(rows), encoded.x[rows])

    def with_groups(self, x: Array, column: Column | None) -> Array:
        """With each row's level of the group, if there is one. A new or empty level is −1."""
        if self.group is None:
            return x
        levels = np.full(len(x), UNSEEN) if column is None else self.group.read(column)
        return np.column_stack([x, np.nan_to_num(levels, nan=UNSEEN)])

    def _columns(self, table: Table, reading: Reading) -> list[Column | None]:
        found = match_names([column.name for column in self.expected], table.names)
        absent = [f.name for f, index in zip(self.features, found, strict=False) if index is None]
        if absent and table.row_count:
            faults = [
                Fault(f"Column {quote(name)} is missing from every row.", pointer(0, name))
                for name in absent[:MOST_FAULTS]
            ]
            statement = (
                f"The rows lack {quoted(absent)}, which the model needs; they have "
                f"{quoted(table.names, 30)}. Add each, with empty cells if its values are unknown."
            )
            raise InvalidError(Note("missing_columns", statement, {"columns": absent}), faults)
        columns = [
            None if index is None else _as_expected(table.columns[index], expected, reading)
            for index, expected in zip(found, self.expected, strict=True)
        ]
        if reading.faults:
            raise InvalidError(reading.faults[0].note, reading.faults[:MOST_FAULTS])
        return columns

    def _warn_of_unknowns(
        self, values: Values, columns: Sequence[Column | None], reading: Reading
    ) -> None:
        missing, counts = [], {}
        for feature, column, cells in zip(self.features, columns, values.columns, strict=True):
            if len(rows := np.flatnonzero(np.isnan(cells))):
                more = f" and {len(rows) - 1:,} more" if len(rows) > 1 else ""
                missing.append(f"{quote(feature.name)} in {place(rows[0])}{more}")
                counts[feature.name] = len(rows)
            if column and feature.kind == "category" and (unseen := cells == UNSEEN).any():
                reading.warn(
                    "unseen_category",
                    f"Column {quote(feature.name)} holds "
                    f"{quoted(as_category(column.take(unseen)).levels, 5)}, not seen in training, "
                    f"first in {place(int(unseen.argmax()))}. {AVERAGED['unseen_category']}",
                    column=feature.name,
                    count=unseen.sum(),
                    row=unseen.argmax() + 1,
                )
        if missing:
            reading.warn(
                "missing_features",
                f"Missing: {listing(missing)}. {AVERAGED['missing_features']}",
                columns=list(counts),
                counts=list(counts.values()),
            )

    def _warn_of_percentages(self, values: Values, reading: Reading) -> None:
        for feature, cells in zip(self.features, values.columns, strict=True):
            if feature.style.unit == "%" and (cells > max(1, 5 * (feature.upper or 0))).any():
                reading.warn(
                    "percentages",
                    f"Column {quote(feature.name)} held percentages in training, but some of these "
                    "rows are far above them. Write 12 percent as '12%' or as 0.12.",
                    column=feature.name,
                )

    def _observed(
        self, column: Column, y: Array, others: list[Column | None], reading: Reading
    ) -> Observations:
        censoring, known_error = self.outcome.censoring, self.outcome.known_error
        status, errors = others[0] if censoring else None, others[-1] if known_error else None
        if censoring and status is None and not np.isnan(y).all():
            statement = (
                f"The rows lack {quote(censoring.column)}, so every target was taken as measured."
            )
            reading.warn("censoring_unknown", statement, column=censoring.column)
        if errors and (negative := errors.values < 0).any():
            refuse(
                pointer(int(negative.argmax()), errors.name),
                f"Column {quote(errors.name)} has {first_of(negative, errors.values)}, but an "
                "error is not negative.",
                code="bad_known_error",
                column=errors.name,
                count=negative.sum(),
            )
        if known_error and (errors is None or errors.missing):
            statement = (
                f"Where a row lacks {quote(known_error)}, its error bar leaves out the error of "
                "measuring it, and has only the model's uncertainty and any extra scatter."
            )
            reading.warn("known_error_missing", statement, column=known_error)
        return observations(column, y, censoring, status, errors)

    def _targets(self, column: Column | None, count: int, reading: Reading) -> Array:
        if column is None:
            return np.full(count, -1 if self.classes else np.nan)
        if not self.classes:
            return recorded(column)
        codes = self.outcome.levels.codes(column)
        if (unseen := codes == UNSEEN).any():
            reading.warn(
                "unseen_class",
                f"The target {quote(self.target)} holds "
                f"{quoted(as_category(column.take(unseen)).levels, 5)}, which is none of the "
                f"model's classes, so {counted(int(unseen.sum()), 'row')} cannot be scored.",
                column=self.target,
                count=unseen.sum(),
            )
        return np.where(np.isnan(codes), -1, codes).astype(np.int64)

    def to_json(self) -> dict[str, Any]:
        return {
            "target": self.outcome.to_json(),
            "group": self.group and self.group.to_json(),
            **self.space.to_json(),
        }

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        group = Feature.from_json(fields["group"]) if fields.get("group") else None
        return cls(Target.from_json(fields["target"]), Inputs.from_json(fields), group)


def _as_expected(column: Column, expected: Expected, reading: Reading) -> Column:
    """Read again a column that was typed without the model in mind."""
    style = expected.style
    if column.kind == expected.kind == "date" and column.style.zone not in (None, style.zone):
        bare = column.style.zone == NO_ZONE
        shift, notes = to_trained_zone(column.name, style.zone, bare, not bare)
        reading.notes += notes
        column = replace(column, values=column.values - shift)
    if column.kind == expected.kind or expected.kind == "category":
        if not style.missing or column.style.missing == style.missing:
            return column
        return with_style(column, style)
    return read_expected(column.name, column.cells(), reading, expected)


def _warn_of_new_groups(group: Feature, column: Column | None, reading: Reading) -> None:
    """A misspelt level would pass for a new one. An empty cell asks for a new one."""
    facts: dict[str, Any] = {"column": group.name}
    if column is None:
        cause = f"The rows have no column {quote(group.name)}"
    elif count := int(np.sum(group.read(column) == UNSEEN)):
        cause = f"In {counted(count, 'row')}, {quote(group.name)} has a level that training lacked"
        facts["count"] = count
    else:
        return
    statement = f"{cause}, so each is predicted as a new group, with the spread between groups."
    reading.warn("new_group", statement, **facts)
