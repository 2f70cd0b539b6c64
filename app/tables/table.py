"""A table after reading: typed columns, whatever the format was."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from difflib import get_close_matches
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from app.errors import InvalidError
from app.schemas.forms import Form
from app.tables.text import Cell, match_names, plain, quote, quoted
from core.values import Array, Arrays, Note

Kind = Literal["number", "category", "date", "text"]

EPOCH = datetime(1970, 1, 1)
NO_ZONE = "none"
# The unit of times of day and durations.
HOURS = "h:mm"
_FIRST_SECOND = (datetime.min - EPOCH).total_seconds()
_LAST_SECOND = (datetime.max.replace(microsecond=0) - EPOCH).total_seconds()


class Style(NamedTuple):
    """How a column was spelled, so that rows sent for prediction are read the same way.

    `missing` holds spellings beyond the usual ones that stood for no value. `zone` is that of a
    column of dates, in seconds east of UTC, or `NO_ZONE`, or None where it was not recorded.
    `grouped` says that thousands were marked. It is not stored, but taken from the column's form.
    """

    decimal: str | None = None
    unit: str = ""
    day_first: bool | None = None
    date_format: str | None = None
    missing: tuple[str, ...] = ()
    zone: int | str | None = None
    grouped: bool = False

    @property
    def offset(self) -> int:
        """How far the clock on which times without a zone are read is ahead of UTC."""
        return self.zone if isinstance(self.zone, int) else 0

    def extended(self, missing: Sequence[str], zone: int | str | None) -> Self:
        """With more spellings of a missing value, and with a zone if it has none."""
        spellings = tuple(dict.fromkeys((*self.missing, *missing)))
        return self._replace(missing=spellings, zone=zone if self.zone is None else self.zone)

    def in_form(self, form: Form) -> Self:
        """With what a form says where the column's own cells said nothing."""
        decimal = self.decimal or ("," if form.decimal == "," else None)
        day_first = {"DD": True, "MM": False}.get((form.date_pattern or "").replace("MMM", "Y")[:2])
        return self._replace(
            decimal=decimal,
            unit=self.unit or (HOURS if form.time else form.unit),
            day_first=day_first if self.day_first is None else self.day_first,
            grouped=form.thousands in (".", ",") and form.decimal == (decimal or "."),
        )

    def to_json(self) -> dict[str, Any]:
        fields = {**self._asdict(), "missing": list(self.missing)}
        del fields["grouped"]
        return fields

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        return cls(**{**fields, "missing": tuple(fields["missing"])})


class Expected(NamedTuple):
    """A column that a trained model reads. A `switch` is one of numbers from 0 to 1.

    Of numbers that are taken as a category, `decimal_levels` are the levels with a decimal point.
    """

    name: str
    kind: Kind
    style: Style
    required: bool
    switch: bool = False
    decimal_levels: frozenset[str] = frozenset()


@dataclass(frozen=True, eq=False)
class Column:
    """`values` is float64 with NaN where a cell is missing.

    Dates are seconds since 1970 in UTC. Categories and text are indices into `levels`.

    A cell such as `<20` is NaN in `values` too. `bounds` (2, rows) holds what each such cell is
    known to be above, then what it is known to be below, and NaN elsewhere. `strict` (rows,) is
    true for < and >, and false for ≤, ≥ and every other cell. Both are None without such cells.
    `form` is known only of numbers and dates that were just read without a model in mind.
    """

    name: str
    kind: Kind
    values: Array
    levels: tuple[str, ...] = ()
    style: Style = Style()  # noqa: RUF009 (a named tuple is immutable)
    bounds: Array | None = None
    strict: Array | None = None
    form: Form | None = None

    @property
    def is_censored(self) -> Array:
        """(rows,): whether each cell is a bound."""
        if self.bounds is None:
            return np.zeros(len(self.values), dtype=bool)
        return np.asarray(~np.isnan(self.bounds).all(axis=0))

    @property
    def censored(self) -> int:
        return int(self.is_censored.sum())

    @property
    def missing(self) -> int:
        return int(np.isnan(self.values).sum()) - self.censored

    def cells(self, start: int = 0, stop: int | None = None) -> list[Cell]:
        """Values as JSON has them: numbers, strings, ISO dates, bounds as "<5", and None."""
        values: list[float] = self.values[start:stop].tolist()
        if self.kind == "number":
            cells: list[Cell] = [plain(value) if value == value else None for value in values]
            if self.bounds is not None and self.strict is not None:
                bounds, strict = self.bounds[:, start:stop], self.strict[start:stop]
                for side, row in np.argwhere(~np.isnan(bounds)).tolist():
                    sign = "><"[side] + ("" if strict[row] else "=")
                    cells[row] = f"{sign}{plain(float(bounds[side, row]))}"
            return cells
        if self.kind == "date":
            return [iso_date(v, self.style.offset) if v == v else None for v in values]
        return [self.levels[int(value)] if value == value else None for value in values]

    def take(self, rows: Array | slice) -> "Column":
        """These rows, with only the levels that they use."""
        values = self.values[rows]
        if self.bounds is not None and self.strict is not None and self.is_censored[rows].any():
            bounds, strict = self.bounds[:, rows], self.strict[rows]
            return replace(self, values=values, bounds=bounds, strict=strict)
        if not self.levels:
            return replace(self, values=values, bounds=None, strict=None)
        known = ~np.isnan(values)
        used, codes = np.unique(values[known], return_inverse=True)
        values = values.copy()
        values[known] = codes
        return replace(self, values=values, levels=tuple(self.levels[int(i)] for i in used))


@dataclass(frozen=True, eq=False)
class Table:
    """One that was just read from a workbook has the names of its `sheets`, and of its own."""

    columns: tuple[Column, ...]
    row_count: int
    warnings: tuple[Note, ...] = ()
    sheets: tuple[str, ...] = ()
    sheet: str | None = None

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def find(self, name: str) -> Column | None:
        """The column of this name: exactly, else ignoring letter case and outer spaces."""
        (index,) = match_names([name], self.names)
        return None if index is None else self.columns[index]

    def column(self, name: str, pointer: str = "") -> Column:
        """As `find`, but an absent column is the fault of the field at `pointer`."""
        column = self.find(name)
        if column is not None:
            return column
        close = get_close_matches(name[:200], [known[:200] for known in self.names], n=1)
        detail = f"The table has no column {quote(name)}."
        detail += f" Did you mean {quote(close[0])}?" if close else ""
        detail += f" Its columns are {quoted(self.names, 30)}." if self.columns else ""
        facts = {"column": name, "closest": close[0] if close else None, "columns": self.names[:30]}
        note = Note("unknown_column", detail, facts)
        raise InvalidError.at(pointer, note) if pointer else InvalidError(note)

    def take(self, rows: Array | slice) -> "Table":
        columns = tuple(column.take(rows) for column in self.columns)
        return replace(self, columns=columns, row_count=len(np.arange(self.row_count)[rows]))

    def preview(self, count: int = 5, utc: bool = False) -> list[dict[str, Cell]]:
        """The first rows. A number column holds only numbers here, so a bound is None.

        With `utc`, times are as they are kept, and have no zone.
        """
        shown = (replace(c, bounds=None, style=Style() if utc else c.style) for c in self.columns)
        cells = [column.cells(0, count) for column in shown]
        return [dict(zip(self.names, row, strict=True)) for row in zip(*cells, strict=True)]

    def records(self, rows: slice) -> list[dict[str, Cell]]:
        """These rows as JSON has them."""
        names, cells = self.names, [c.cells(rows.start, rows.stop) for c in self.columns]
        return [dict(zip(names, row, strict=True)) for row in zip(*cells, strict=True)]

    def content_id(self) -> str:
        """A digest of the names and values, in order; nothing of how they were spelled."""
        digest = hashlib.sha256(str(self.row_count).encode())
        for column in self.columns:
            digest.update(json.dumps([column.name, column.kind == "date", column.levels]).encode())
            digest.update(canonical_bytes(column.values))
            if column.bounds is not None and column.strict is not None:
                digest.update(b"bounds" + canonical_bytes(column.bounds) + column.strict.tobytes())
        return digest.hexdigest()

    def to_arrays(self) -> Arrays:
        description = {
            "row_count": self.row_count,
            "warnings": [note.to_json() for note in self.warnings],
            "columns": [
                {"name": c.name, "kind": c.kind, "levels": c.levels, "style": c.style.to_json()}
                for c in self.columns
            ],
        }
        encoded = json.dumps(description, ensure_ascii=False).encode()
        arrays: Arrays = {f"column_{i}": column.values for i, column in enumerate(self.columns)}
        for index, column in enumerate(self.columns):
            if column.bounds is not None and column.strict is not None:
                arrays |= {f"bounds_{index}": column.bounds, f"strict_{index}": column.strict}
        return {"description": np.frombuffer(encoded, dtype=np.uint8), **arrays}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        description = json.loads(arrays["description"].tobytes())
        columns = tuple(
            Column(
                fields["name"],
                fields["kind"],
                arrays[f"column_{index}"],
                tuple(fields["levels"]),
                Style.from_json(fields["style"]),
                arrays.get(f"bounds_{index}"),
                arrays.get(f"strict_{index}"),
            )
            for index, fields in enumerate(description["columns"])
        )
        warnings = tuple(map(Note.from_json, description["warnings"]))
        return cls(columns, description["row_count"], warnings)


def canonical_bytes(values: Array) -> bytes:
    """Bytes that are equal when the values are: one NaN, one zero, one byte order."""
    return np.where(np.isnan(values), np.nan, values + 0.0).astype("<f8").tobytes()


def zone_name(offset: int) -> str:
    return f"{'-' if offset < 0 else '+'}{abs(offset) // 3600:02}:{abs(offset) // 60 % 60:02}"


def clock_time(seconds: float, offset: int) -> str:
    """A moment as a clock shows it that is `offset` seconds ahead of UTC."""
    return iso_date(min(max(seconds + offset, _FIRST_SECOND), _LAST_SECOND))


def iso_date(seconds: float, offset: int = 0) -> str:
    """With an `offset`, the time in that zone, and the zone."""
    if offset:
        local = clock_time(seconds, offset)
        return local + "T00:00:00" * ("T" not in local) + zone_name(offset)
    moment = EPOCH + timedelta(seconds=seconds)
    return moment.date().isoformat() if seconds % 86400 == 0 else moment.isoformat()
