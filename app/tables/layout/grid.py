"""From the rows of a sheet or a text file to named columns of raw cells."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice

from app.errors import Fault, InvalidError
from app.tables.cells import RawColumn, Reading, is_missing, is_value
from app.tables.columns.numbers import is_number, proven_decimal
from app.tables.layout.header import Row, find_header
from app.tables.options import TableLimits
from app.tables.table import Expected
from app.tables.text import Cell, counted, fold, label, listing, quote
from core.stages import pulse

_HEAD_ROWS = 100
_TAIL_ROWS = 8
_CHUNK_CELLS = 50_000
_NO_ROWS = "The file has a header but no rows. Add at least one row of data."
_TOTAL = re.compile(r"(grand |sub-?)?(totals?|totale|totaal|sum|summe|gesamt|suma)\b.{0,20}")
_STATISTIC = re.compile(r"(mean|average|avg|median|min|max|count|sd|std|stdev)\W*")
_FOOTNOTE = re.compile(r"(source|notes?)\b|[*#`©]|\(?\d+ (rows|records)")
_REASONS = {
    "repeated_header": "as a repeat of the header",
    "note_skipped": "as a title or a note, with no other cell",
    "totals_row": "as a summary of the rows above; if it is data, relabel it",
}


def read_grid(
    rows: Iterable[Row], reading: Reading, limits: TableLimits, expected: Sequence[Expected] | None
) -> list[RawColumn]:
    """Empty cells are "". Sets `reading.lines` and `reading.decimal`."""
    filled = _filled_rows(rows, reading.options.skip or 0, limits)
    head = list(islice(filled, _HEAD_ROWS))
    if not head:
        after = " after the lines that `skip` passes over" if reading.options.skip else ""
        raise InvalidError(f"The file is empty{after}. Send a table with a header and rows.")
    header = find_header(head, reading, expected)
    body = head[header.start :]
    if not body:
        raise InvalidError(_NO_ROWS)
    usual = sorted(len(row.cells) for row in body)[len(body) // 2]
    names = [label(cell) for cell in header.cells or [""] * usual]
    # R writes its row names without a name of their own.
    if all(len(row.cells) == len(names) + 1 and row.cells[-1] != "" for row in body):
        first = [label(row.cells[0]) for row in body]
        if len(set(first)) == len(first) > 1 and (
            first[:2] == ["1", "2"] or not is_value(first[0])
        ):
            names.insert(0, "")
            reading.warn(
                "row_names",
                "Every row has one cell more than the header, so the first was read as the row's "
                "name. If a cell holds the separator, as 1,5 does, put it in quotes.",
            )
    sample = body[:: len(body) * len(names) // 1000 + 1]
    marked = (c for row in sample for c in row.cells if isinstance(c, str) and not c.isdigit())
    reading.decimal = proven_decimal("\0".join(filter(is_number, marked)))
    store = _ColumnStore(len(names), limits)
    for row in _RowFilter(names, body, reading).rows(chain(body, filled)):
        reading.lines.append(row.line)
        store.add(row.cells)
    if not reading.lines:
        raise InvalidError(_NO_ROWS)
    store.flush()
    if len(names) == 1 and reading.lines[-1] - reading.lines[0] >= len(reading.lines):
        message = "Empty lines were passed over. In a table of one column, write NA for no value."
        reading.warn("empty_rows", message)
    used = [index for index, name in enumerate(names) if name or store.used[index]]
    if header.cells is None:
        # Without a header, columns are matched by position, so empty ones must stay.
        used = list(range(len(names) if expected else used[-1] + 1))
    prefix = "column" if header.cells is None else "unnamed"
    return [
        RawColumn(names[index] or f"{prefix}_{position}", partial(store.pop, index))
        for position, index in enumerate(used, 1)
    ]


def _filled_rows(rows: Iterable[Row], skip: int, limits: TableLimits) -> Iterator[Row]:
    for row in rows:
        limits.check_lines(row.line)
        cells = row.cells
        if row.line <= skip or cells.count("") == len(cells):
            continue
        if len(cells) > limits.columns:
            limits.check_shape(0, max(i + 1 for i, cell in enumerate(cells) if cell != ""))
            row = Row(row.line, cells[: limits.columns])
        if label(cells[0]) or any(map(label, cells)):
            yield row


class _RowFilter:
    """Drops notes, totals and repeated headers, and pads the other rows to one width."""

    def __init__(self, names: list[str], first_rows: list[Row], reading: Reading) -> None:
        self.names = [fold(name) for name in names]
        self.named = [index for index, name in enumerate(names) if name]
        self.width = self.named[-1] + 1 if self.named else len(names)
        self.reading = reading
        self.first_rows = first_rows
        filled = sorted(len(row.cells) - row.cells.count("") for row in first_rows)
        self.wide = filled[len(filled) // 2] > 1
        self.numeric: dict[int, bool] = {}
        self.left_out: dict[str, list[int]] = {}
        self.examples: dict[str, str] = {}
        self.short: list[int] = []
        self.totals_above: set[str] = set()

    def rows(self, rows: Iterable[Row]) -> Iterator[Row]:
        tail: deque[Row] = deque()
        for row in rows:
            if self._repeats_header(row):
                if tail and self._lone_cell(tail[-1]) is not None:
                    self._leave_out("note_skipped", tail.pop())
                self._leave_out("repeated_header", row)
            elif (lone := self._lone_cell(row)) is not None and self._is_numeric(lone):
                self._leave_out("note_skipped", row)
            elif tail and row.line > tail[-1].line + 1 and self._starts_table(row):
                self.reading.warn(
                    "second_table",
                    f"Line {row.line} starts another table, which was left out with all below it. "
                    f"To read that one, pass `skip={row.line - 1}`.",
                )
                break
            else:
                tail.append(row)
                if len(tail) > _TAIL_ROWS:
                    yield self._padded(tail.popleft())
        while len(tail) > 1 and (code := self._footer(tail)):
            self._leave_out(code, tail.pop())
        yield from map(self._padded, tail)
        self._warn()

    def _repeats_header(self, row: Row) -> bool:
        return bool(self.named) and all(
            index < len(row.cells) and fold(label(row.cells[index])) == self.names[index]
            for index in self.named
        )

    def _starts_table(self, row: Row) -> bool:
        """Whether a row after a gap has only new names, several of them above numbers."""
        texts = {i: text for i, text in enumerate(map(label, row.cells)) if not is_missing(text)}
        after_header = self.left_out.get("repeated_header", [])[-1:] == [row.line - 1]
        if after_header or any(map(is_value, texts.values())):
            return False
        return len({text for column, text in texts.items() if self._is_numeric(column)}) > 1

    def _lone_cell(self, row: Row) -> int | None:
        """Where a row's only cell is, if it is a word at the left edge of a wider table."""
        cells, edge = row.cells, self.named[0] if self.named else 0
        if len(cells) - cells.count("") > 1 or not self.wide:
            return None
        column, text = _first_cell(row)
        return None if column > edge or is_missing(text) or is_value(text) else column

    def _is_numeric(self, column: int) -> bool:
        if column not in self.numeric:
            cells = [row.cells[column] for row in self.first_rows if column < len(row.cells)]
            present = [cell for cell in cells if not is_missing(label(cell))]
            self.numeric[column] = 2 * sum(map(is_value, present)) > len(present)
        return self.numeric[column]

    def _footer(self, tail: deque[Row]) -> str | None:
        """The warning's code for the last row, if it is not data."""
        row = tail[-1]
        column, text = _first_cell(row)
        if self._lone_cell(row) is not None:
            apart = row.line > tail[-2].line + 1 or len(row.cells) == 1
            return "note_skipped" if apart or _FOOTNOTE.match(text) else None
        # "Total" is a level like any other in a table that has it more than once.
        if text in self.totals_above or text in [_first_cell(r)[1] for r in list(tail)[:-1]]:
            return None
        if self.width < 2 or column >= self.width:
            return None
        if _TOTAL.fullmatch(text):
            bare = _TOTAL.sub(r"\1\2", text) == text.rstrip(":")
            return "totals_row" if bare or self._is_numeric(column) else None
        if not _STATISTIC.fullmatch(text):
            return None
        level = any(_first_cell(r)[1] == text for r in self.first_rows if r.line < row.line)
        # Among a few levels such as good and poor, "average" is one more.
        names = 2 * len({_first_cell(r)[1] for r in self.first_rows}) > len(self.first_rows) > 3
        blanks = "" in row.cells[column : self.width]
        return "totals_row" if not level and (self._is_numeric(column) or names or blanks) else None

    def _padded(self, row: Row) -> Row:
        cells, width = row.cells, len(self.names)
        if isinstance(cells[0], str) and _TOTAL.fullmatch(text := cells[0].strip().lower()):
            self.totals_above.add(text)
        if len(cells) == width:
            return row
        if any(map(label, cells[width:])):
            detail = (
                f"Line {row.line} has {len(cells):,} cells, but the table has "
                f"{counted(width, 'column')}. Put quotes around cells that hold the separator "
                "(a decimal comma, say), "
                "or pass `delimiter` or `skip` if the header was misread."
            )
            raise InvalidError(detail, [Fault(detail, f"/rows/{len(self.reading.lines)}")])
        if len(cells) < self.width:
            self.short.append(row.line)
        return Row(row.line, [*cells[:width], *[""] * (width - len(cells))])

    def _leave_out(self, code: str, row: Row) -> None:
        self.left_out.setdefault(code, []).append(row.line)
        self.examples.setdefault(code, next(filter(None, map(label, row.cells))))

    def _warn(self) -> None:
        for code, lines in self.left_out.items():
            example = quote(self.examples[code])
            self.reading.warn(code, f"Left out {_lines(lines)} ({example}) {_REASONS[code]}.")
        if self.short:
            self.reading.warn(
                "short_rows",
                f"There are fewer cells than columns in {_lines(self.short)}. The last ones "
                "were read as missing there; check that no cell before them was lost.",
            )
        if subtotals := sorted(
            text for text in self.totals_above if _TOTAL.sub(r"\1\2", text) == text
        ):
            self.reading.warn(
                "totals_row",
                f"Rows labelled {quote(subtotals[0])} in the body of the table were kept. "
                "If they add up other rows, delete them.",
            )


def _lines(lines: list[int]) -> str:
    return f"line{'s' * (len(lines) > 1)} {listing(map(str, sorted(lines)), 5)}"


def _first_cell(row: Row) -> tuple[int, str]:
    return next((i, fold(text)) for i, text in enumerate(map(label, row.cells)) if text)


class _ColumnStore:
    """Columns of cells. Text is kept joined, which takes a tenth of the memory of strings."""

    def __init__(self, width: int, limits: TableLimits) -> None:
        self.limits = limits
        self.chunks: list[list[bytearray | tuple[Cell, ...]]] = [[] for _ in range(width)]
        self.used = [False] * width
        self.pending: list[Sequence[Cell]] = []
        self.count = 0

    def add(self, cells: Sequence[Cell]) -> None:
        self.pending.append(cells)
        if len(self.pending) * len(cells) >= _CHUNK_CELLS:
            self.flush()

    def flush(self) -> None:
        pulse()
        self.count += len(self.pending)
        self.limits.check_shape(self.count, len(self.chunks))
        for index, cells in enumerate(zip(*self.pending, strict=True)):
            self.used[index] = self.used[index] or any(map(label, cells))
            chunks = self.chunks[index]
            try:
                joined = "\0".join(cells).encode()
            except TypeError:
                chunks.append(cells)
                continue
            # One growing buffer per column: once freed, it is large enough to reuse for numbers.
            if chunks and isinstance(chunks[-1], bytearray):
                chunks[-1] += b"\0" + joined
            else:
                chunks.append(bytearray(joined))
        self.pending = []

    def pop(self, index: int) -> list[Cell]:
        chunks, self.chunks[index] = self.chunks[index], []
        cells: list[Cell] = []
        for chunk in chunks:
            cells += chunk.decode().split("\0") if isinstance(chunk, bytearray) else chunk
        return cells
