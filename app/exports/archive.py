"""The file: a zip archive of `errorbar.json` and of arrays in NumPy's `.npy` format.

The archive's comment, which ends the file, is the SHA-256 of all the bytes before it.
"""

import hashlib
import io
import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import orjson

from app.errors import InvalidError, ProblemError, TooLargeError, past_limit
from app.modelling import formats
from app.modelling.costs import Cost, need
from app.schemas.exports import Manifest
from app.settings import MIB, variable
from app.tables.formats.archives import unpacked_parts
from app.tables.options import TableLimits
from core.stages import pulse
from core.values import Action, Array, Arrays, Note

FORMAT = 2
MANIFEST = "errorbar.json"
# JSON takes up to about this many times its bytes once it is parsed and checked.
JSON_GROWTH = 40
NEWER = Note(
    "newer_file", "A newer Errorbar wrote this file. Upgrade the service, and send it again."
)
NO_EXPORT = Note(
    "damaged_file",
    "The file is no exported model, or is damaged.",
    remedies=(
        Action(
            "export_again",
            "send what GET /v1/models/{id}/export gave, as `curl --data-binary @FILE` does",
            "to import a model",
        ),
    ),
)

_MOST_ENTRIES = 50_000
_MOST_MANIFEST_BYTES = 16 * MIB
_DIGEST_BYTES = 64
_SECONDS_A_BYTE = 2e-8


class Contents(NamedTuple):
    manifest: Manifest
    model: Arrays
    table: Arrays | None


def write(contents: Contents) -> bytes:
    """The same contents give the same bytes."""
    groups = {"model": contents.model, "table": contents.table or {}}
    size = sum(array.nbytes for arrays in groups.values() for array in arrays.values())
    need(Cost("exported file", _SECONDS_A_BYTE * size, 2 * size, kept=True))
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open(MANIFEST, "w") as entry:
            entry.write(contents.manifest.model_dump_json(indent=1).encode())
        for folder, arrays in groups.items():
            for index, array in enumerate(arrays.values()):
                pulse()
                with archive.open(f"{folder}/{index}.npy", "w") as entry:
                    np.lib.format.write_array(entry, array, (1, 0), allow_pickle=False)
        archive.comment = bytes(_DIGEST_BYTES)
    digest = _digest(buffer.getvalue())
    buffer.seek(-_DIGEST_BYTES, io.SEEK_END)
    buffer.write(digest)
    return buffer.getvalue()


def read(content: bytes, limits: TableLimits) -> Contents:
    """Nothing is unpacked before its size is known to be within the limit."""
    if not content.startswith(b"PK\x03\x04") or MANIFEST.encode() not in content:
        raise InvalidError(NO_EXPORT)
    # Opening an archive makes an object of every entry.
    if content.count(b"PK\x01\x02") > _MOST_ENTRIES:
        raise damaged(f"it has more than {_MOST_ENTRIES:,} entries")
    with as_damage("it is cut short or altered"), zipfile.ZipFile(io.BytesIO(content)) as archive:
        size = sum(entry.file_size for entry in archive.infolist())
        if size > limits.decompressed_bytes:
            statement = (
                f"The file holds {size:,} bytes once decompressed, past the limit of "
                f"{limits.decompressed_bytes:,}. Export it without its rows."
            )
            setting = variable("max_decompressed_bytes")
            raise TooLargeError(
                past_limit(statement, setting, limits.decompressed_bytes, count=size)
            )
        manifest = _manifest(archive, limits)
        if content[-_DIGEST_BYTES:] != _digest(content):
            raise damaged("its checksum does not match")
        need(Cost("model in the file", _SECONDS_A_BYTE * size, 3 * size))

        def arrays(folder: str, names: list[str]) -> Arrays:
            entries = [f"{folder}/{index}.npy" for index in range(len(names))]
            parts = unpacked_parts(archive, entries, limits)
            return {name: _array(data) for name, (_, data) in zip(names, parts, strict=True)}

        table = None if manifest.table is None else arrays("table", manifest.table)
        return Contents(manifest, arrays("model", manifest.model), table)


def damaged(cause: str) -> InvalidError:
    statement = f"The file is damaged: {cause}. Export the model again, and send it whole."
    return InvalidError(Note("damaged_file", statement))


@contextmanager
def as_damage(cause: str) -> Iterator[None]:
    """Damage can trip any part of a parser."""
    try:
        yield
    except ProblemError:
        raise
    except Exception as error:
        raise damaged(cause) from error


def _manifest(archive: zipfile.ZipFile, limits: TableLimits) -> Manifest:
    if (size := archive.getinfo(MANIFEST).file_size) > _MOST_MANIFEST_BYTES:
        raise damaged(f"its manifest is larger than {_MOST_MANIFEST_BYTES // MIB} MiB")
    need(Cost("manifest", size=JSON_GROWTH * size))
    ((_, text),) = unpacked_parts(archive, [MANIFEST], limits)
    fields = orjson.loads(text)
    # A later format may differ in everything else.
    if fields["format"] > FORMAT or fields["model_format"] > formats.FORMAT:
        raise InvalidError(NEWER)
    # Each list or object that is at fault would be an error of its own, of a kilobyte.
    marks = text.count(b",")
    need(Cost("manifest", 2e-6 * marks, 1000 * marks, advice="Export a smaller model."))
    with as_damage("its manifest is not that of a model"):
        return Manifest.model_validate(fields)


def _array(data: bytes) -> Array:
    """`np.load` would take the memory that the header asks for, before it saw the bytes."""
    stream = io.BytesIO(data)
    np.lib.format.read_magic(stream)
    shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(stream)
    if dtype.kind not in "biufU" or not dtype.itemsize or not dtype.isnative:
        raise damaged("an array holds neither numbers nor text")
    if math.prod(shape) * dtype.itemsize != len(data) - stream.tell():
        raise damaged("an array has another size than it says")
    values = np.frombuffer(data, dtype, offset=stream.tell())
    return values.reshape(shape, order="F" if fortran_order else "C")


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(memoryview(content)[:-_DIGEST_BYTES]).hexdigest().encode()
