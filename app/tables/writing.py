"""A table's rows as CSV, alone or with answers added."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from app.tables.table import Table
from app.tables.text import Cell, label
from core.blocks import row_blocks
from core.values import Array

_CHUNK_CELLS = 50_000
_FORMULA = re.compile(r"\s*[-=+@＝＋－＠]|[\t\r\n]")
_NUMBER = re.compile(r"[-+]?[.,]?[0-9][0-9.,]*([eE][-+]?[0-9]+)?%?")


def csv_chunks(
    table: Table, answers: Iterable[Mapping[str, Sequence[Cell] | Array]]
) -> Iterator[bytes]:
    """UTF-8 CSV. `answers` yields the added columns for blocks of consecutive rows.

    A column of the table that has an answer's name gains `_input`, so the answers' names are fixed.
    """
    done = 0
    for number, block in enumerate(answers):
        if number == 0:
            yield csv_lines([[as_text(name) for name in (*_input_names(table, block), *block)]])
        count = len(next(iter(block.values())))
        step = _CHUNK_CELLS // (len(table.columns) + len(block)) + 1
        for start in range(0, count, step):
            stop = min(start + step, count)
            columns = [column.cells(done + start, done + stop) for column in table.columns]
            for added in block.values():
                part = added[start:stop]
                columns.append(part.tolist() if isinstance(part, np.ndarray) else list(part))
            yield csv_lines(zip(*(map(as_text, cells) for cells in columns), strict=True))
        done += count


def table_chunks(table: Table) -> Iterator[bytes]:
    """UTF-8 CSV of the rows alone."""
    yield csv_lines([[as_text(name) for name in table.names]])
    for rows in row_blocks(table.row_count, max(len(table.columns), 1), _CHUNK_CELLS):
        columns = (map(as_text, column.cells(rows.start, rows.stop)) for column in table.columns)
        yield csv_lines(zip(*columns, strict=True))


def _input_names(table: Table, answers: Iterable[str]) -> list[str]:
    added = set(answers)
    taken = added.union(table.names)
    names = []
    for name in table.names:
        if name in added:
            while name in taken:
                name += "_input"
            taken.add(name)
        names.append(name)
    return names


def as_text(cell: Cell) -> str:
    """Text that a spreadsheet would run as a formula gets the apostrophe that marks it as text."""
    if not isinstance(cell, str):
        return label(cell)
    return "'" + cell if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def csv_lines(rows: Iterable[Sequence[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()
