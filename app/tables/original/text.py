"""A text file with cells added to its header and its rows of data. Every other byte stays."""

import codecs
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from app.tables.cells import Reading
from app.tables.formats.delimited import TextFile
from app.tables.formats.dialect import NO_DELIMITER
from app.tables.layout.shapes import Row, each_row
from app.tables.original.added import Added, blocks
from app.tables.text import label
from app.tables.writing import as_text

_CHUNK_LINES = 1000
_NEEDS_QUOTES = re.compile(r"[,;\t\r\n]")


class TextCopy:
    """`decimal` is the mark to use if neither the file's cells nor its separator suggest one."""

    def __init__(self, file: TextFile, reading: Reading, decimal: str) -> None:
        self.file, self.reading, self.quote = file, reading, file.dialect.quote
        self.encoding = _without_mark(file.encoding, file.body)
        # Latin-1 carries any bytes unchanged, which not every character set does.
        self.carrier = "latin-1" if "\r\n".encode(self.encoding) == b"\r\n" else self.encoding
        self.delimiter = file.dialect.delimiter
        if self.delimiter == NO_DELIMITER:
            self.delimiter = next((d for d in ",;\t|" if d.encode() not in file.body), "")
        suggested = {",": ".", ";": ","}.get(self.delimiter, decimal)
        self.decimal = reading.options.decimal or reading.decimal or suggested

    @property
    def is_possible(self) -> bool:
        """Not for one column that holds every separator, or for UTF-16 without its mark."""
        wide = self.carrier == "latin-1" and 4 * self.file.body.count(0) > len(self.file.body)
        return bool(self.delimiter) and not wide

    def chunks(self, added: Sequence[Added]) -> Iterator[bytes]:
        lines = io.TextIOWrapper(io.BytesIO(self.file.body), self.carrier, newline="")
        reading, pieces, done = self.reading, list[str](), 0
        headers, data = set(reading.header_lines), iter(reading.lines)
        due, tails, quotes_text = next(data), None, False
        for row in each_row(self.file.rows):
            pieces += islice(lines, row.line - 1 - done)
            span = 1 + "".join(map(str, row.cells)).count("\n")
            record, done = "".join(islice(lines, span)), row.line + span - 1
            if row.line in headers:
                quotes_text = self._is_all_quoted(record, row)
                blank = sum(1 for _ in takewhile(lambda cell: not label(cell), row.cells[::-1]))
                spare = blank + reading.named_width - reading.width
                record = self._extended(record, self._names(added, quotes_text), spare)
            elif row.line == due:
                tails = tails or self._tails(added, quotes_text, self._is_all_quoted(record, row))
                due, tail = next(data, 0), next(tails)
                if not due and self._ends_in_open_quote(record):
                    record = self._extended(record, self._carried(self.quote), 0)
                record = self._extended(record, tail, len(row.cells) - reading.width)
            pieces.append(record)
            if len(pieces) >= _CHUNK_LINES:
                yield "".join(pieces).encode(self.carrier)
                pieces.clear()
            if not due:
                break
        yield "".join(pieces).encode(self.carrier)
        while rest := lines.read(2**16):
            yield rest.encode(self.carrier)

    def _extended(self, record: str, tail: str, spare: int) -> str:
        """`spare` counts the empty cells past the table's end, or if negative those lacking."""
        end, spaced = len(record.rstrip("\r\n")), self.delimiter == " "
        if spare < 0:
            tail = self._carried((self.delimiter + "NA" * spaced) * -spare) + tail
        for _ in range(0 if spaced else spare):
            end = record.rindex(self._carried(self.delimiter), 0, end)
        return record[:end] + tail + record[end:]

    def _names(self, added: Sequence[Added], quoted: bool) -> str:
        names = [
            each.name.replace(" ", "_") if self.delimiter == " " else each.name for each in added
        ]
        return self._carried(self.delimiter.join(["", *self._written(names, True, quoted)]))

    def _tails(self, added: Sequence[Added], quotes_text: bool, quotes_all: bool) -> Iterator[str]:
        for rows in blocks(added):
            columns = []
            for each in added:
                is_text = each.places is None
                texts = each.texts(rows, self.decimal)
                texts = self._written(texts, is_text, quotes_all or (is_text and quotes_text))
                width = len(each.name) * (self.delimiter == " ")
                columns.append([text.rjust(width) for text in texts] if width else texts)
            for cells in zip(*columns, strict=True):
                yield self._carried(self.delimiter + self.delimiter.join(cells))

    def _written(self, texts: list[str], is_text: bool, quoted: bool) -> list[str]:
        quote, escape = self.quote, self.file.dialect.escape

        def written(text: str) -> str:
            text = as_text(text) or "NA" * (self.delimiter == " ")
            special = (
                self.delimiter in text or quote in text or (is_text and _NEEDS_QUOTES.search(text))
            )
            text = text.replace(escape, 2 * escape) if escape else text
            return (
                quote + text.replace(quote, (escape or quote) + quote) + quote
                if quoted or special
                else text
            )

        joined = "\0".join(texts)
        if not (is_text or quoted or self.delimiter in joined or ":" in joined or "" in texts):
            return texts
        distinct = {text: written(text) for text in set(texts)}
        return [distinct[text] for text in texts]

    def _carried(self, text: str) -> str:
        """A character that the file's set lacks is written as its code, so labels stay apart."""
        return text.encode(self.encoding, "backslashreplace").decode(self.carrier)

    def _is_all_quoted(self, record: str, row: Row) -> bool:
        return record.count(self.quote) >= 2 * (len(row.cells) - row.cells.count(""))

    def _ends_in_open_quote(self, record: str) -> bool:
        text = record.encode(self.carrier).decode(self.encoding).replace("\0", "")
        lines = [*io.StringIO(text.rstrip("\r\n") + "\n", newline=None), ""]
        return bool(list(self.file.dialect.reader(lines))[-1])


def _without_mark(encoding: str, body: bytes) -> str:
    """The name under which Python neither expects a byte-order mark nor writes one."""
    name = codecs.lookup(encoding).name
    if name in ("utf-16", "utf-32"):
        return f"{name}-le" if body.startswith(b"\xff\xfe") else f"{name}-be"
    return name.removesuffix("-sig")
