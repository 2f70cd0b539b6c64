"""The parts of a zip archive, which xlsx and ods workbooks are."""

import zipfile
from collections.abc import Iterator, Sequence

from app.tables.options import TableLimits
from core.stages import pulse


def unpacked_parts(
    archive: zipfile.ZipFile, names: Sequence[str], limits: TableLimits
) -> Iterator[tuple[str, bytes]]:
    """Nothing is unpacked if together they are past the limit."""
    limits.check_decompressed(sum(archive.getinfo(name).file_size for name in names))
    for name in names:
        yield name, read_part(archive, name)


def read_part(archive: zipfile.ZipFile, name: str) -> bytes:
    """No more than the size that the archive states is unpacked."""
    pulse()
    part = archive.getinfo(name)
    # Only with these methods does zipfile stop unpacking at the size asked for.
    if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile(name)
    with archive.open(part) as stream:
        return stream.read(part.file_size)
