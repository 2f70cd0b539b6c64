"""The parts of a zip archive, which xlsx and ods workbooks are."""

import zipfile
from collections.abc import Iterator, Sequence

from app.tables.options import TableLimits
from core.stages import pulse


def unpacked_parts(
    archive: zipfile.ZipFile, names: Sequence[str], limits: TableLimits
) -> Iterator[tuple[str, bytes]]:
    """Nothing is unpacked if together they are past the limit."""
    parts = [archive.getinfo(name) for name in names]
    limits.check_decompressed(sum(part.file_size for part in parts))
    for part in parts:
        pulse()
        # Only with these methods does zipfile stop unpacking at the size asked for.
        if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise zipfile.BadZipFile(part.filename)
        with archive.open(part) as stream:
            yield part.filename, stream.read(part.file_size)
