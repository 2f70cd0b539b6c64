"""Finding a stored row or its arrays, and saying so when they are not there."""

from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, Row, Select

from app.errors import DamagedError, NotFoundError
from app.storage import blobs
from core.values import Action, Arrays, Note

_UPLOAD = Action("upload_again", "upload its file again", "to mend it")
_FIT = Action("fit_again", "delete it and send its request again", "to replace it")
_DAMAGED = {
    "dataset": Note("damaged_table", "The stored table is damaged.", {}, (_UPLOAD,)),
    "model": Note("damaged_model", "The stored model is damaged.", {}, (_FIT,)),
}


def one(
    connection: Connection, statement: Select[*tuple[Any, ...]], kind: str, **parameters: str
) -> Row[*tuple[Any, ...]]:
    row = connection.execute(statement, parameters).first()
    if row is None:
        raise unknown(kind)
    return row


def unknown(kind: str) -> NotFoundError:
    return NotFoundError(Note(f"unknown_{kind}", f"No {kind} has this id.", {}, (listed(kind),)))


def listed(kind: str) -> Action:
    return Action(f"list_{kind}s", f"see GET /v1/{kind}s", "to find it")


def arrays_of(
    connection: Connection, owner: str, name: str, exists: Select[*tuple[Any, ...]], kind: str
) -> Arrays:
    """If they cannot be read, `exists` tells an owner that is unknown from one that is damaged."""
    with suppress(DamagedError):
        if (arrays := blobs.get(connection, owner, name)) is not None:
            return arrays
    one(connection, exists, kind)
    raise DamagedError(_DAMAGED[kind])
