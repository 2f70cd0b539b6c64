"""From the rows of a sheet or a text file to named columns of raw cells."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from app.tables.cells import RawColumn, Reading
from app.tables.columns.numbers import is_number, proven_decimal
from app.tables.layout.body import NO_COMMENTS, Body
from app.tables.layout.comments import is_marked
from app.tables.layout.header import find_header
from app.tables.layout.runs import Runs
from app.tables.layout.shapes import Row, Rows, each_row
from app.tables.options import TableLimits, option, refusal
from app.tables.table import Expected
from app.tables.text import Cell, label
from core.stages import pulse

# The header is sought in this many rows; in a wide table in fewer, but never under the least.
_HEAD_ROWS, _LEAST_HEAD_ROWS, _HEAD_CELLS = 1000, 100, 10_000
_COMMENTS_KEPT = 50
_CHUNK_CELLS = 50_000


def read_grid(
    rows: Rows, reading: Reading, limits: TableLimits, expected: Sequence[Expected] | None
) -> list[RawColumn]:
    """Empty cells are "". Tells `reading` where the table is, and of its decimal mark."""
    header = find_header(_head(rows, reading, limits), reading, expected)
    runs = Runs()
    runs.body = body = Body(
        _filled_rows(runs.rows(rows()), header.start - 1, limits), header, reading
    )
    names = body.names
    sample = body.first_rows[:: len(body.first_rows) * len(names) // 1000 + 1]
    marked = (c for row in sample for c in row.cells if isinstance(c, str) and not c.isdigit())
    numbers = list(filter(is_number, marked))
    reading.decimal = proven_decimal("\0".join(numbers))
    reading.decimal_points = any(proven_decimal(text) == "." for text in numbers)
    store = _ColumnStore(len(names), limits)
    for row in body:
        reading.lines += range(row.first_line, row.line + 1)
        if row.passed:
            store.flush()
            store.add_columns(row.passed)
        store.add(row.cells)
    if not reading.lines:
        if "comment" in body.left_out:
            raise refusal("no_rows", "Every line below the header is a comment.", NO_COMMENTS)
        if reading.options.skip_below:
            statement = "The file has a header but no rows past the lines left out under it."
            raise refusal("no_rows", statement, option("skip_below", None, "to keep those"))
        raise refusal("no_rows", "The file has a header but no rows. Add a row of data.")
    store.flush()
    passed = reading.lines[-1] - reading.lines[0] + 1 - len(reading.lines)
    if len(names) == 1 and passed > len(body.left_out.get("comment", [])):
        message = "Empty lines were passed over. In a table of one column, write NA for no value."
        reading.warn("empty_rows", message)
    used = [index for index, name in enumerate(names) if name or store.used[index]]
    if header.cells is None:
        # Without a header, columns are matched by position, so empty ones must stay.
        used = list(range(len(names) if expected else used[-1] + 1))
    reading.width, reading.named_width = used[-1] + 1, body.width
    reading.header_lines += body.left_out.get("header", [])
    prefix = "column" if header.cells is None else "unnamed"
    return [
        RawColumn(
            names[index] or f"{prefix}_{position}",
            partial(store.pop, index),
            reading.percentages.get(index, 0),
        )
        for position, index in enumerate(used, 1)
    ]


def _head(rows: Rows, reading: Reading, limits: TableLimits) -> list[Row]:
    """The first rows that are not empty. Of a long block of comments, only its first and last."""
    options = reading.options
    filled = partial(_filled_rows, skip=options.skip or 0, limits=limits)
    head = _first_rows(filled(each_row(rows)), options.mark)
    if not head and options.skip:
        statement = f"The file is empty after line {options.skip:,}."
        raise refusal("empty_file", statement, option("skip", None, "to have the table found"))
    if not head:
        raise refusal("empty_file", "The file is empty. Send a table with a header and rows.")
    if not all(is_marked(row, options.mark) for row in head):
        return head
    # Every row may start with the mark, as colours and ticket numbers do.
    if options.comment is None and label(head[-1].cells[0])[1:2].isalnum():
        return _first_rows(filled(each_row(rows)), "")
    raise refusal("no_rows", "Every line of the file is a comment.", NO_COMMENTS)


def _first_rows(rows: Iterable[Row], mark: str) -> list[Row]:
    head: list[Row] = []
    comments: deque[Row] = deque(maxlen=_COMMENTS_KEPT)
    cells = 0
    for row in rows:
        if head and is_marked(row, mark):
            comments.append(row)
            continue
        head += [*comments, row]
        comments.clear()
        cells += len(row.cells)
        if len(head) >= (_LEAST_HEAD_ROWS if cells > _HEAD_CELLS else _HEAD_ROWS):
            break
    return [*head, *comments]


def _filled_rows(rows: Iterable[Row], skip: int, limits: TableLimits) -> Iterator[Row]:
    for count, row in enumerate(rows):
        if count % 1024 == 0:
            pulse()
        limits.check_lines(row.line)
        cells = row.cells
        if row.line <= skip or cells.count("") == len(cells):
            continue
        if len(cells) > limits.columns:
            limits.check_shape(0, max(i + 1 for i, cell in enumerate(cells) if cell != ""))
            row = Row(row.line, cells[: limits.columns])
        if label(cells[0]) or any(map(label, cells)):
            yield row


class _ColumnStore:
    """Columns of cells. Text is kept joined, which takes a tenth of the memory of strings."""

    def __init__(self, width: int, limits: TableLimits) -> None:
        self.limits = limits
        self.chunks: list[list[bytearray | Sequence[Cell]]] = [[] for _ in range(width)]
        self.used = [False] * width
        self.pending: list[Sequence[Cell]] = []
        self.count = 0

    def add(self, cells: Sequence[Cell]) -> None:
        self.pending.append(cells)
        if len(self.pending) * len(cells) >= _CHUNK_CELLS:
            self.flush()

    def flush(self) -> None:
        if self.pending:
            self.add_columns(list(zip(*self.pending, strict=True)))
            self.pending = []

    def add_columns(self, columns: Sequence[Sequence[Cell]]) -> None:
        pulse()
        self.count += len(columns[0])
        self.limits.check_shape(self.count, len(self.chunks))
        for index, cells in enumerate(columns):
            self.used[index] = self.used[index] or any(map(label, cells))
            chunks = self.chunks[index]
            try:
                joined = "\0".join(cells).encode()  # type: ignore[arg-type]
            except TypeError:
                chunks.append(cells)
                continue
            # One growing buffer per column: once freed, it is large enough to reuse for numbers.
            if chunks and isinstance(chunks[-1], bytearray):
                chunks[-1] += b"\0" + joined
            else:
                chunks.append(bytearray(joined))

    def pop(self, index: int) -> list[Cell]:
        chunks, self.chunks[index] = self.chunks[index], []
        cells: list[Cell] = []
        for chunk in chunks:
            cells += chunk.decode().split("\0") if isinstance(chunk, bytearray) else chunk
        return cells
