"""Named sets of arrays, as `.npz` bytes in chunks.

PostgreSQL cannot return a value past 512 MiB, and drivers copy a value several times, so no row
holds more than `CHUNK_BYTES`. Nothing is pickled: reading a store never runs code from it.
"""

import io
from collections.abc import Iterator
from itertools import groupby

import numpy as np
from sqlalchemy import ColumnElement, Connection, delete, func, insert, select

from app.errors import ConflictError, DamagedError
from app.storage.schema import blobs
from core.values import Arrays, Note

FORMAT = 1
CHUNK_BYTES = 2**20
_NEWER = Note("newer_format", "A newer Errorbar stored this. Upgrade the service.")


def pack(arrays: Arrays) -> bytes:
    """Serialise arrays. Do this before the transaction, which holds a lock."""
    buffer = io.BytesIO()
    # `savez` would take an array called "file" for its own argument; positions avoid that.
    names = np.array(list(arrays), dtype=np.str_)
    np.savez(buffer, *arrays.values(), names=names, allow_pickle=False)
    # Not `getbuffer`: Python 3.12.1 crashes when it collects that in a cycle. Neither copies.
    return buffer.getvalue()


def put(connection: Connection, owner: str, name: str, packed: bytes) -> None:
    for part, start in enumerate(range(0, len(packed), CHUNK_BYTES)):
        data = packed[start : start + CHUNK_BYTES]
        row = {"owner": owner, "name": name, "part": part, "format": FORMAT, "data": data}
        connection.execute(insert(blobs), row)


def get(connection: Connection, owner: str, name: str) -> Arrays | None:
    return dict(_read(connection, owner, blobs.c.name == name)).get(name)


def get_all(connection: Connection, owner: str) -> dict[str, Arrays]:
    return dict(_read(connection, owner))


def size(connection: Connection, owner: str) -> int:
    """The bytes of all an owner's blobs."""
    total = select(func.sum(func.length(blobs.c.data))).where(blobs.c.owner == owner)
    return int(connection.scalar(total) or 0)


def remove(connection: Connection, owner: str, name: str | None = None) -> None:
    """Delete one of an owner's blobs, or all of them."""
    statement = delete(blobs).where(blobs.c.owner == owner)
    connection.execute(statement if name is None else statement.where(blobs.c.name == name))


def _read(
    connection: Connection, owner: str, *conditions: ColumnElement[bool]
) -> Iterator[tuple[str, Arrays]]:
    # One statement, so that a concurrent delete cannot leave us with half the chunks.
    statement = (
        select(blobs.c.name, blobs.c.format, blobs.c.data)
        .where(blobs.c.owner == owner, *conditions)
        .order_by(blobs.c.name, blobs.c.part)
        .execution_options(yield_per=16)
    )
    with connection.execute(statement) as rows:
        for name, chunks in groupby(rows, key=lambda row: row.name):
            buffer = io.BytesIO()
            for chunk in chunks:
                if chunk.format > FORMAT:
                    raise ConflictError(_NEWER)
                buffer.write(chunk.data)
            yield name, _unpack(buffer)


def _unpack(buffer: io.BytesIO) -> Arrays:
    """The archive has a checksum for each array."""
    buffer.seek(0)
    try:
        with np.lib.npyio.NpzFile(buffer, allow_pickle=False) as archive:
            keys = archive["names"].tolist()
            return {key: archive[f"arr_{index}"] for index, key in enumerate(keys)}
    except (MemoryError, SystemError):
        raise
    except Exception as error:  # Damage can trip any part of the two parsers, zip's and NumPy's.
        statement = "The saved state of this fit is damaged. Send it again."
        raise DamagedError(Note("damaged_checkpoint", statement)) from error
