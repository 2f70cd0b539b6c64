"""The sheets of an xls or ods workbook, read in a process of their own.

Calamine loads every sheet of these as a full rectangle on opening, so a few kilobytes can ask for
gigabytes, and a failed allocation ends the process. This one has a limit on its memory.
"""

import io
import json
import re
import signal
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from functools import partial

from app.errors import TooLargeError, raise_limit
from app.subprocesses import exit_status
from app.tables.cells import Reading
from app.tables.formats import sheets
from app.tables.formats.archives import unpacked_parts
from app.tables.formats.sheets import Grid, Sheet, Value
from app.tables.options import TableLimits, refusal
from core.values import Note

_BYTES_PER_CELL = 32
_BYTES_OF_PYTHON = 2**27
_MOST_SECONDS = 300
# Without this empty value, calamine reads an error's text, such as #DIV/0!.
_ERROR_VALUE = b' office:string-value="" calcext:value-type="error"'
_MERGED_DOWN = re.compile(rb'number-rows-spanned="(?!1")')


def ods_sheets(archive: zipfile.ZipFile, reading: Reading, limits: TableLimits) -> list[Sheet]:
    names = ["mimetype", "META-INF/manifest.xml", "content.xml"]
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target:
        for name, xml in unpacked_parts(archive, names, limits):
            target.writestr(name, xml.replace(_ERROR_VALUE, b""))
            if _MERGED_DOWN.search(xml):
                reading.warn(
                    "merged_cells",
                    "The workbook has cells that are merged down several rows. In ods such a cell "
                    "is read into its first row only. To have it in each, save the file as xlsx.",
                )
    return isolated_sheets(copy.getvalue(), limits)


def isolated_sheets(body: bytes, limits: TableLimits) -> list[Sheet]:
    dump = _run(body, limits)
    found = []
    for start in re.finditer(rb"(?m)^\{.*\n", dump):
        facts = json.loads(start[0])
        height, width, merged = facts["grid"]
        name, is_table, visible = facts["sheet"]
        load = partial(Grid, height, width, merged, partial(_rows, dump, start.end()))
        found.append(Sheet(name, is_table, visible, load))
    return found


def _rows(dump: bytes, start: int) -> Iterator[list[Value] | None]:
    lines = io.BytesIO(dump)
    lines.seek(start)
    while (line := lines.readline()) and not line.startswith(b"{"):
        yield json.loads(line)


def _run(body: bytes, limits: TableLimits) -> bytes:
    memory = _BYTES_OF_PYTHON + limits.decompressed_bytes + _BYTES_PER_CELL * limits.cells
    most = [limits.cells, limits.decompressed_bytes, memory, _MOST_SECONDS]
    command = [sys.executable, "-P", sheets.__file__, *map(str, most)]
    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as dump:
        source.write(body)
        source.seek(0)
        _check_exit(exit_status(command, stdin=source, stdout=dump), limits)
        dump.seek(0)
        return dump.read()


def _check_exit(code: int, limits: TableLimits) -> None:
    if code == sheets.TOO_MANY_CELLS:
        limits.check_sheet_cells(limits.cells + 1)
    if code == sheets.TOO_MANY_BYTES:
        limits.check_decompressed(limits.decompressed_bytes + 1)
    if code in (-signal.SIGABRT, -signal.SIGKILL, -signal.SIGXCPU):
        statement = (
            "The workbook is damaged, or takes more memory than the limits allow. Delete cells far "
            "from the table, or save it as CSV."
        )
        remedies = raise_limit("ERRORBAR_MAX_CELLS"), raise_limit("ERRORBAR_MAX_DECOMPRESSED_BYTES")
        raise TooLargeError(Note("table_too_large", statement, {}, remedies))
    if code:
        raise refusal(
            "damaged_file",
            "The workbook is damaged, has a password, or is another kind of document. "
            "Save it as plain xlsx or CSV.",
        )
