"""Columns of a Parquet file."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from app.tables.cells import RawColumn, Reading
from app.tables.options import TableLimits, refusal, too_large
from app.tables.text import Cell, label, quoted
from core.stages import pulse
from core.values import Array

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation

_NUMERIC = {"double", "tinyint", "smallint", "integer", "bigint"}
_NUMERIC |= {"utinyint", "usmallint", "uinteger", "ubigint"}
# Converted through text, so that a 32-bit 0.1 equals the 0.1 of other formats.
_VIA_TEXT = {"float", "decimal"}
_UNREADABLE = {"list", "array", "struct", "map", "union", "blob", "geometry", "variant"}


@contextmanager
def parquet_columns(
    body: bytes, reading: Reading, limits: TableLimits
) -> Iterator[tuple[list[RawColumn], int]]:
    """The columns, which can be loaded while the context lasts, and the number of rows."""
    with _opened(body, limits) as (connection, path):
        relation = connection.read_parquet(path)
        limits.check_shape(0, len(relation.columns))
        sizes = "SELECT sum(total_uncompressed_size) FROM parquet_metadata(?)"
        limits.check_decompressed(connection.execute(sizes, [path]).fetchall()[0][0] or 0)
        rows = relation.aggregate("count(*)").fetchall()[0][0]
        limits.check_shape(rows, len(relation.columns))
        if rows == 0:
            raise refusal("no_rows", "The file has columns but no rows. Add at least one row.")
        schema = "SELECT name, coalesce(num_children, 0) FROM parquet_schema(?)"
        names = _top_names(connection.execute(schema, [path]).fetchall())
        yield _columns(relation, names, reading, limits), rows


def with_columns(body: bytes, added: Mapping[str, Sequence[Cell]], limits: TableLimits) -> bytes:
    """The file with more columns, each of text or of numbers."""
    arrays = {
        name: np.array(cells, object if isinstance(cells[0], str) else float)
        for name, cells in added.items()
    }
    with _opened(body, limits) as (connection, path):
        connection.register("added", arrays)
        connection.read_parquet(path).create_view("own")
        connection.sql("SELECT * FROM own POSITIONAL JOIN added").write_parquet(f"{path}.new")
        return Path(f"{path}.new").read_bytes()


@contextmanager
def _opened(body: bytes, limits: TableLimits) -> Iterator[tuple["DuckDBPyConnection", str]]:
    """A database of its own, and the path of a copy of the file."""
    import duckdb

    config: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "threads": 1,
        "memory_limit": f"{limits.decompressed_bytes + 2**27}B",
        "temp_directory": "",
    }
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config=config) as connection:
        path = str(Path(folder, "table.parquet"))
        Path(path).write_bytes(body)
        try:
            connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            yield connection, path
        except duckdb.OutOfMemoryException:
            raise too_large(
                f"{limits.decompressed_bytes:,} bytes once decompressed",
                "ERRORBAR_MAX_DECOMPRESSED_BYTES",
            ) from None
        except (duckdb.Error, UnicodeDecodeError):
            raise refusal(
                "damaged_file",
                "The Parquet file is damaged, incomplete or encrypted. Write it again.",
            ) from None


def _top_names(schema: list[tuple[str, int]]) -> list[str]:
    """The file's own names: DuckDB ignores case, and would call `t` beside `T` `t_1`.

    The schema lists its root, then each field with its number of children, depth first.
    """
    names, nested = [], 0
    for name, children in schema[1:]:
        if nested:
            nested -= 1
        else:
            names.append(name)
        nested += children
    return names


def _columns(
    relation: "DuckDBPyRelation", names: list[str], reading: Reading, limits: TableLimits
) -> list[RawColumn]:
    columns, unreadable, size = [], [], 0
    for position, (name, kind) in enumerate(zip(names, relation.types, strict=False), 1):
        if kind.id in _UNREADABLE:
            unreadable.append(name)
            continue
        if kind.id == "varchar":
            # A dictionary stores each string once, however many rows repeat it.
            lengths = relation.project(f"strlen(#{position}) AS length")
            size += lengths.aggregate("sum(length)").fetchall()[0][0] or 0
            limits.check_decompressed(size)
        load = partial(_load, relation, position, kind.id)
        columns.append(RawColumn(label(name) or f"unnamed_{position}", load))
    if not columns:
        raise refusal("nested_columns", "Every column is nested or binary. Send one value a cell.")
    if unreadable:
        reading.warn(
            "nested_columns",
            f"Left out as nested or binary: {quoted(unreadable)}.",
            columns=unreadable,
        )
    return columns


def _load(relation: "DuckDBPyRelation", position: int, kind: str) -> Sequence[Cell] | Array:
    pulse()
    if kind in _NUMERIC | _VIA_TEXT:
        cast = "::VARCHAR::DOUBLE" if kind in _VIA_TEXT else "::DOUBLE"
        numbers = relation.project(f"coalesce(#{position}{cast}, 'NaN'::DOUBLE) AS cell")
        values = np.array(numbers.fetchnumpy()["cell"], dtype=np.float64)
        # Integers from 2⁵³ on, such as identifiers, would lose digits as floats: read them as text.
        if "int" not in kind or not (np.abs(values) >= 2**53).any():
            return values
    return [cell for (cell,) in relation.project(f"#{position}::VARCHAR").fetchall()]
