"""What a large body will cost to read, from a count of its marks while it is still in its file."""

import re
from typing import IO

import numpy as np

from app.api import strict_json
from app.modelling.costs import Cost, need
from app.services.context import CELL_BYTES, CELL_SECONDS
from app.services.gate import BODY
from app.settings import Settings
from core.stages import pulse

_BLOCK_BYTES = 1 << 17
# What each distinct label of a table takes while it is read.
_LABEL_BYTES = 250
_PACKED = (b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0")
_CELLS = re.compile(rb"[,;\t\n]")
_STRINGS = re.compile(rb':\s*"[^"]*')
_WORD = re.compile(rb"[A-DF-Za-df-z\x80-\xff]")


def declare(file: IO[bytes], size: int, settings: Settings, *, is_json: bool) -> None:
    """Return once the gate has room for the body and for the table in it."""
    need(Cost(BODY, size * 1e-9))
    file.seek(0)
    sample = file.read(_BLOCK_BYTES)
    if is_json:
        cells, containers = _count(file, b",", b"]}")
        strict_json.check_count(cells + containers, settings)
        packed = size > strict_json.PACKED_BYTES
        memory, advice = size * (2.0 if packed else strict_json.GROWTH), strict_json.ADVICE
        labels = len(set(_STRINGS.findall(sample))) / (sample.count(b",") + 1)
    elif sample.startswith(_PACKED):  # Its reader says more, once it knows what is inside.
        cells, labels, memory, advice = 0, 0, size, "Send fewer rows or columns."
    else:
        # Where there are other separators, a comma is a decimal mark.
        commas, others, lines = _count(file, b",", b";\t", b"\n")
        cells = min((others if others >= lines > 0 else commas) + lines, settings.max_cells)
        seen = _CELLS.split(sample)
        labels = sum(1 for cell in set(seen) if _WORD.search(cell)) / len(seen)
        memory = 2 * size
        advice = "Send fewer rows or columns, or Parquet."
    table = min(cells, settings.max_cells) * (CELL_BYTES + labels * _LABEL_BYTES)
    seconds = cells * CELL_SECONDS * (1.5 if is_json else 1)
    need(Cost(BODY, seconds, memory + table, kept=True, advice=advice))


def _count(file: IO[bytes], *kinds: bytes) -> list[int]:
    """For each of the `kinds`, how often its characters occur."""
    counts = [0] * len(kinds)
    file.seek(0)
    while block := file.read(8 * _BLOCK_BYTES):
        pulse()
        codes = np.frombuffer(block, np.uint8)
        for index, kind in enumerate(kinds):
            counts[index] += sum(int(np.count_nonzero(codes == code)) for code in kind)
    return counts
