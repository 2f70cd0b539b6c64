"""Lists of records, a page at a time."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

from sqlalchemy import Row, Select, Table

from app.errors import InvalidError
from app.storage.database import Database
from app.storage.records import Page
from core.stages import pulse
from core.values import Note, Remedy

T = TypeVar("T")

_SEARCHED_ROWS = 200


def page(
    database: Database,
    statement: Select[*tuple[Any, ...]],
    table: Table,
    convert: Callable[[Row[*tuple[Any, ...]]], T],
    limit: int,
    cursor: str | None,
    wanted: Callable[[T], bool] | None = None,
) -> Page[T]:
    """`wanted` searches in Python, since the databases differ in how they fold letter case."""
    if cursor is not None and not re.fullmatch(r"[0-9]{1,18}", cursor):
        remedy = Remedy("question", "cursor", None, "to start at the first")
        raise InvalidError(
            Note("unknown_cursor", "The cursor is not that of a page.", {}, (remedy,))
        )
    before, size = cursor and int(cursor), _SEARCHED_ROWS if wanted else limit + 1
    found: list[tuple[int, T]] = []
    while len(found) <= limit:
        pulse()
        older = statement if before is None else statement.where(table.c.number < before)
        with database.read() as connection:
            rows = connection.execute(older.order_by(table.c.number.desc()).limit(size)).all()
        records = ((row.number, convert(row)) for row in rows)
        found += [each for each in records if wanted is None or wanted(each[1])]
        if len(rows) < size:
            break
        before = rows[-1].number
    following = str(found[limit - 1][0]) if len(found) > limit else None
    return Page([record for _, record in found[:limit]], following)
