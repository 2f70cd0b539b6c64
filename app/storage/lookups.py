"""Finding a stored row or its arrays, and saying so when they are not there."""

from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, Row, Select

from app.errors import DamagedError, NotFoundError
from app.storage import blobs
from core.values import Arrays

_DAMAGED = {
    "dataset": "The stored table is damaged. Upload its file again, which mends it.",
    "model": "The stored model is damaged. Delete it, and send its request again.",
}


def one(
    connection: Connection, statement: Select[*tuple[Any, ...]], kind: str, **parameters: str
) -> Row[*tuple[Any, ...]]:
    row = connection.execute(statement, parameters).first()
    if row is None:
        raise unknown(kind)
    return row


def unknown(kind: str) -> NotFoundError:
    return NotFoundError(f"No {kind} has this id. GET /v1/{kind}s lists those that are stored.")


def arrays_of(
    connection: Connection, owner: str, name: str, exists: Select[*tuple[Any, ...]], kind: str
) -> Arrays:
    """If they cannot be read, `exists` tells an owner that is unknown from one that is damaged."""
    with suppress(DamagedError):
        if (arrays := blobs.get(connection, owner, name)) is not None:
            return arrays
    one(connection, exists, kind)
    raise DamagedError(_DAMAGED[kind])
