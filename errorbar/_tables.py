"""Any kind of table that a user has, as the body of a request."""

import os
import re
import tempfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

from errorbar._cells import as_floats, jsonable
from errorbar._errors import Json, warn
from errorbar._records import Dataset

# A data frame, an array, a list of rows, a dict of columns, one row, a file or a Dataset.
Table: TypeAlias = Any

# From this many cells on, columns go as Parquet: JSON takes far more time, memory and bytes.
PARQUET_CELLS = 200_000
_NAMING_FIELDS = (
    "target",
    "features",
    "categorical",
    "leave_out",
    "group",
    "time",
    "censored",
    "noise",
)
# The media types in which a table may come back with `layout=original`.
ANY_TABLE = (
    "text/csv, text/tab-separated-values, text/plain, application/vnd.apache.parquet, "
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
)


@dataclass(frozen=True)
class Source:
    """A table in one of four forms. `library` is that of the data frame that it came from."""

    dataset_id: str | None = None
    file: bytes | None = None
    rows: list[Json] | None = None
    # Each is an array of floats, or a list of cells.
    columns: dict[str, Any] | None = None
    name: str | None = None
    library: str | None = None
    index: Any = None
    categories: list[str] = field(default_factory=list)

    def body(self) -> Json:
        """The arguments that send it to a route that takes files as well as JSON."""
        file = self.file if self.columns is None else _parquet(self.columns)
        return {"json": self.fields()} if file is None else {"content": file}

    def fields(self) -> Json:
        """As fields of a JSON request, which a file cannot be."""
        if self.columns is None:
            return {"dataset_id": self.dataset_id} if self.dataset_id else {"rows": self.rows}
        cells = [c if isinstance(c, list) else jsonable(c) for c in self.columns.values()]
        names = list(self.columns)
        return {"rows": [dict(zip(names, row, strict=True)) for row in zip(*cells, strict=True)]}

    def with_target(self, values: Any, name: str | None = None) -> tuple["Source", str]:
        """With one more column, and its name: by default that of `values`, if it is free."""
        if self.columns is None and self.rows is None:
            raise TypeError("The target of a file or a Dataset is one of its columns.")
        if not _is_column(values) or len(getattr(values, "shape", [1])) != 1:
            raise TypeError("The target is the name of a column, or one value for each row.")
        columns = self.columns or _columns_of(self.rows or [])
        name = name or free_name(getattr(values, "name", None), columns)
        target = _from_columns({name: values})
        columns = _aligned(columns | (target.columns or {}))
        categories = self.categories + target.categories
        return replace(self, rows=None, columns=columns, categories=categories), name


def free_name(wish: object, columns: Iterable[str]) -> str:
    """A name for a target that the service would not take for one of `columns`."""
    name = (wish.strip() if isinstance(wish, str) else "") or "y"
    taken = {each.strip().casefold() for each in columns}
    while name.casefold() in taken:
        name += "_target"
    return name


def names_in(request: Json) -> set[str]:
    """The columns that a model's request names."""
    names: list[Any] = []
    for key in _NAMING_FIELDS:
        value = request.get(key)
        value = value.get("column") if isinstance(value, dict) else value
        names += value if isinstance(value, list) else [value]
    return {name for name in names if isinstance(name, str)}


def read(table: Table, wanted: Collection[Any] = ()) -> Source:
    """A level of a pandas index counts as a column if its name is `wanted`."""
    if isinstance(table, Source):
        return table
    if isinstance(table, Dataset):
        return Source(dataset_id=table.id)
    if isinstance(table, str) and re.fullmatch("ds_[0-9a-f]{24}", table):
        return Source(dataset_id=table)
    if isinstance(table, str | os.PathLike):
        path = Path(table).expanduser()
        name = "".join(filter(str.isprintable, path.stem))[:200]
        return Source(file=path.read_bytes(), name=name)
    if isinstance(table, bytes):
        return Source(file=table)
    if isinstance(table, Mapping):
        if table and all(map(_is_column, table.values())):
            return _from_columns({str(name): values for name, values in table.items()})
        return Source(rows=[jsonable(table)])
    if isinstance(table, Sequence) and all(isinstance(row, Mapping) for row in table):
        return Source(rows=jsonable(table))
    if (frame := as_frame(table)) is not None:
        return _from_frame(frame, wanted)
    if callable(getattr(table, "read", None)):
        content = table.read()
        return Source(file=content.encode() if isinstance(content, str) else content)
    return _from_array(table)


def as_frame(table: Table) -> Any:
    """A data frame of any library as one of Narwhals, and otherwise None."""
    import narwhals.stable.v2 as nw

    frame = nw.from_native(table, pass_through=True)
    frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
    return frame if isinstance(frame, nw.DataFrame) else None


def _from_frame(frame: Any, wanted: Collection[Any]) -> Source:
    import narwhals.stable.v2 as nw

    columns = {str(column.name): column for column in frame.iter_columns()}
    if len(columns) < len(frame.columns) or not columns:
        raise ValueError("A data frame needs one column or more, each with a name of its own.")
    index: Any = nw.maybe_get_index(frame)
    for name in getattr(index, "names", ()):
        if isinstance(name, str) and name in wanted and name not in columns:
            columns[name] = index.get_level_values(name).to_series()
    return replace(_from_columns(columns), library=frame.implementation.value, index=index)


def _from_array(table: Table) -> Source:
    import numpy as np

    array = np.array(table, dtype=object) if isinstance(table, Sequence) else np.asarray(table)
    if array.dtype.names:
        return _from_columns({name: array[name] for name in array.dtype.names})
    if array.ndim != 2 or not array.shape[1]:
        raise TypeError(
            f"This {type(table).__name__} is no table. Give a data frame, an array of two "
            "dimensions, a list of rows as dicts, one row as a dict, a file or a Dataset."
        )
    array = table if isinstance(table, np.ma.MaskedArray) else array
    return _from_columns({f"x{index}": values for index, values in enumerate(array.T)})


def _from_columns(given: Mapping[str, Any]) -> Source:
    import narwhals.stable.v2 as nw
    import numpy as np

    columns, categories = {}, []
    for name, values in given.items():
        series = nw.from_native(values, pass_through=True, allow_series=True)
        if isinstance(series, nw.Series):
            if series.dtype in (nw.Categorical, nw.Enum):
                categories.append(name)
            if series.dtype == nw.Duration:
                message = f"Column {name!r} holds durations, which were sent as seconds."
                warn([{"code": "duration_as_seconds", "message": message}])
            plain = series.dtype.is_float() or (
                series.dtype.is_integer() and not series.null_count()
            )
            values = series.to_numpy() if plain else series.to_list()
        exact = type(values) is np.ndarray and values.ndim == 1 and values.dtype.kind in "fiu"
        if exact and not (np.abs(floats := as_floats(values)) >= _too_large(values)).any():
            columns[name] = floats
        else:
            columns[name] = jsonable(values)
    return Source(columns=_aligned(columns), categories=categories)


def _too_large(values: Any) -> float:
    """Infinity goes as text, and so does a whole number that a float would round."""
    return float("inf") if values.dtype.kind == "f" else 2.0**53


def _is_column(values: Any) -> bool:
    listed = isinstance(values, Iterable) and not isinstance(values, str | bytes | Mapping)
    return listed and getattr(values, "ndim", 1) > 0


def _columns_of(rows: list[Json]) -> dict[str, Any]:
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in names}


def _aligned(columns: dict[str, Any]) -> dict[str, Any]:
    lengths = {len(values): name for name, values in columns.items()}
    if len(lengths) > 1:
        told = ", ".join(f"{name!r} has {length:,}" for length, name in lengths.items())
        raise ValueError(f"Every column needs the same number of rows, but {told}.")
    return columns


def _parquet(columns: dict[str, Any]) -> bytes | None:
    """None for a small table, and for one that Parquet would not carry unchanged."""
    if sum(map(len, columns.values())) < PARQUET_CELLS:
        return None
    # DuckDB renames a column that has no name, or another's in a different case.
    if len({name.casefold() for name in columns if name}) < len(columns):
        return None

    import duckdb
    import numpy as np

    arrays = {}
    for name, cells in columns.items():
        kinds = set(map(type, cells)) - {type(None)} if isinstance(cells, list) else {float}
        if len(kinds) > 1 and kinds != {int, float}:
            return None
        if kinds <= {int, float}:
            arrays[name] = np.array(cells, dtype=float)
        elif kinds <= {str, bool}:
            # All as text: DuckDB would guess the type from a sample, which may hold no value.
            texts = [c if type(c) is str else "" if c is None else str(c).lower() for c in cells]
            arrays[name] = np.array(texts, dtype=object)
        else:
            return None
    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as database:
        path = Path(folder, "table.parquet")
        database.execute("SET enable_progress_bar = false")
        database.register("sent", arrays).table("sent").write_parquet(str(path))
        return path.read_bytes()
