"""The rows below the header: which are data, and which are notes, totals or a footer."""

import re
from bisect import bisect
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from typing import Any

from app.errors import InvalidError
from app.tables.cells import Reading, is_missing, is_value
from app.tables.layout.comments import is_comment_below
from app.tables.layout.header import Header
from app.tables.layout.shapes import Row
from app.tables.options import option
from app.tables.text import counted, fold, label, listing, quote
from core.values import ASK, Note

_FIRST_ROWS = 100
_TAIL_ROWS = 8
_LONGEST_FOOTER = 1000
TOTAL_WORDS = re.compile(r"(totals?|totale|totaal|sum|summe|gesamt|suma)\b")
_TOTAL = re.compile(rf"(grand |sub-?)?{TOTAL_WORDS.pattern}.{{0,20}}")
_STATISTIC = re.compile(r"(mean|average|avg|median|min|max|count|sd|std|stdev)\W*")
_FOOTNOTE = re.compile(r"(source|notes?)\b|[*`©]|\(?\d+ (rows|records)")
# Why a line is left out: the warning's code, and its words.
_CAUSES = {
    "header": ("repeated_header", "as a repeat of the header"),
    "note": ("note_skipped", "as a title or a note"),
    "comment": ("note_skipped", "as a comment"),
    "footer": ("note_skipped", "as a footer, which lacks the shape of the rows above"),
    "totals": ("totals_row", "as a summary of the rows above; if it is data, relabel it"),
}

NO_COMMENTS = option("comment", "", "if such lines are data")


class Body:
    """Yields the rows of data, padded to one width. `names` has one name for each column."""

    def __init__(self, rows: Iterable[Row], header: Header, reading: Reading) -> None:
        self.reading, self.shape, self.rows_above = reading, header.shape, header.rows_above
        self.left_out: dict[str, list[int]] = {}
        self.examples: dict[str, str] = {}
        self.rows_in_comments = 0
        self.rest = self._without_comments(rows)
        self.first_rows = first = list(islice(self.rest, _FIRST_ROWS))
        self.names = self._names(header)
        self.folded = [fold(name) for name in self.names]
        self.named = [index for index, name in enumerate(self.names) if name]
        self.width = self.named[-1] + 1 if self.named else len(self.names)
        filled = sorted(len(row.cells) - row.cells.count("") for row in first)
        self.wide = bool(first) and filled[len(filled) // 2] > 1
        self.numeric: dict[int, bool] = {}
        self.short: list[int] = []
        self.totals_above: set[str] = set()
        self.second_table = self.last_line = 0

    def __iter__(self) -> Iterator[Row]:
        tail: deque[Row] = deque()
        for row in self._table_rows():
            if self._repeats_header(row):
                if tail and self._lone_cell(tail[-1]) is not None:
                    self._leave_out("note", tail.pop())
                self._leave_out("header", row)
            elif (lone := self._lone_cell(row)) is not None and self._is_numeric(lone):
                self._leave_out("note", row)
            else:
                tail.append(row)
                if len(tail) > _TAIL_ROWS:
                    yield self._padded(tail.popleft())
        while len(tail) > 1 and (cause := self._footer(tail)):
            self._leave_out(cause, tail.pop())
        yield from map(self._padded, tail)
        self._warn()
        self._warn_of_loss()

    def _without_comments(self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            if is_comment_below(row, self.shape, self.reading):
                self._leave_out("comment", row)
                self.rows_in_comments += any(map(is_value, row.cells[1:3]))
            else:
                yield row

    def _names(self, header: Header) -> list[str]:
        names = [label(cell) for cell in header.cells or [""] * self.shape.length]
        rows = self.first_rows
        # R writes its row names without a name of their own.
        if all(len(row.cells) == len(names) + 1 and row.cells[-1] != "" for row in rows):
            first = [label(row.cells[0]) for row in rows]
            if len(set(first)) == len(first) > 1 and (
                first[:2] == ["1", "2"] or not is_value(first[0])
            ):
                self.reading.warn(
                    "row_names",
                    "Every row has one cell more than the header, so the first was read as the "
                    "row's name. If a cell holds the separator, as 1,5 does, put it in quotes.",
                )
                return ["", *names]
        return names

    def _table_rows(self) -> Iterator[Row]:
        """The rows down to another table, or to a footer: stray lines with no row after them."""
        strays: list[Row] = []
        count = 0
        spacing = min((b.line - a.line for a, b in pairwise(self.first_rows)), default=1)
        for row, following in pairwise(chain(self.first_rows, self.rest, [None])):
            assert row is not None
            apart = count > 0 and self._step(self.last_line, row.first_line) > spacing
            if apart and not self._repeats_header(row) and self._starts_table(row, following):
                self._end_at_table(row, count)
                break
            if self._is_stray(row, apart) and len(strays) < _LONGEST_FOOTER:
                strays.append(row)
                continue
            for stray in strays:
                if self._is_prose(stray):
                    self._leave_out("note", stray)
                else:
                    yield stray
            strays, count, self.last_line = [], count + 1 + row.line - row.first_line, row.line
            yield row
        misfits = (len(s.cells) < self.shape.reach or self._has_words_for_values(s) for s in strays)
        footer = any(misfits) or not any(is_value(cell) for s in strays for cell in s.cells)
        for stray in strays:
            text = _first_cell(stray)[1]
            if not (count and footer) or _TOTAL.fullmatch(text) or _STATISTIC.fullmatch(text):
                yield stray
            else:
                self._leave_out("footer", stray)

    def _step(self, above: int, line: int) -> int:
        """How many lines down `line` is, not counting comments."""
        if line == above + 1:
            return 1
        comments = self.left_out.get("comment", [])
        return line - above - (bisect(comments, line) - bisect(comments, above))

    def _end_at_table(self, row: Row, count: int) -> None:
        self.reading.warn(
            "second_table",
            f"Line {row.line} starts another table, which was left out with all below it.",
            option("skip", row.line - 1, "to read that one"),
            line=row.line,
        )
        seen = sum(other.line > row.line for other in self.first_rows)
        self.second_table = seen + sum(1 for _ in islice(self.rest, count + 1))

    def _warn_of_loss(self) -> None:
        misfits = len(self.left_out.get("note", [])) + len(self.left_out.get("footer", []))
        causes = [
            (
                self.rows_above,
                "stand above the header",
                option("skip", ASK, "to say where the table starts"),
            ),
            (
                self.second_table,
                "belong to a second table",
                option("skip", ASK, "to read that one"),
            ),
            (self.rows_in_comments, "start as comments do", NO_COMMENTS),
            (
                misfits,
                "lack the table's shape",
                option("delimiter", ASK, "if they were split wrongly"),
            ),
        ]
        kept = len(self.reading.lines)
        if sum(cause[0] for cause in causes) > kept:
            _, reason, remedy = max(causes, key=lambda cause: cause[0])
            self.reading.warn(
                "most_rows_left_out",
                f"Only {counted(kept, 'row')} became data, and more lines than that were left "
                f"out. Most of them {reason}.",
                remedy,
                rows=kept,
            )

    def _repeats_header(self, row: Row) -> bool:
        return bool(self.named) and all(
            index < len(row.cells) and fold(label(row.cells[index])) == self.folded[index]
            for index in self.named
        )

    def _starts_table(self, row: Row, following: Row | None) -> bool:
        """Whether a row after a gap has only new names, several of them above numbers."""
        if following is None or len(row.cells) != len(following.cells) == self.shape.length:
            return False
        texts = {i: text for i, text in enumerate(map(label, row.cells)) if not is_missing(text)}
        after_header = self.left_out.get("header", [])[-1:] == [row.line - 1]
        if after_header or any(map(is_value, texts.values())):
            return False
        return len({text for column, text in texts.items() if self._is_numeric(column)}) > 1

    def _is_stray(self, row: Row, apart: bool) -> bool:
        """Whether a row lacks the table's shape, as prose and `Version,2.6` do."""
        narrow = len(row.cells) - row.cells.count("") <= 2 < self.shape.filled
        usual = len(row.cells) == self.shape.length and not apart
        if usual and not narrow:
            return False
        column, text = _first_cell(row)
        setting = narrow and not (is_value(text) or is_missing(text))
        if usual:
            return setting and self._is_numeric(column)
        return (setting and apart) or self._has_words_for_values(row)

    def _has_words_for_values(self, row: Row) -> bool:
        cells = [c for i, c in enumerate(row.cells[:100]) if self._is_numeric(i)]
        values = [is_value(cell) for cell in cells if not is_missing(label(cell))]
        return bool(values) and 2 * sum(values) <= len(values)

    def _is_prose(self, row: Row) -> bool:
        """Whether a stray row is no row even in the middle of the table."""
        if (lone := self._lone_cell(row)) is not None:
            return self._is_numeric(lone)
        split_by_words = self.reading.spaced and len(row.cells) != self.shape.length
        return split_by_words and 2 * sum(map(is_value, row.cells)) < len(row.cells)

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
        """Why the last row is not data, if it is not."""
        row = tail[-1]
        column, text = _first_cell(row)
        if self._lone_cell(row) is not None:
            apart = self._step(tail[-2].line, row.line) > 1 or len(row.cells) == 1
            return "note" if apart or _FOOTNOTE.match(text) else None
        # "Total" is a level like any other in a table that has it more than once.
        if text in self.totals_above or text in [_first_cell(r)[1] for r in list(tail)[:-1]]:
            return None
        if self.width < 2 or column >= self.width:
            return None
        if _TOTAL.fullmatch(text):
            bare = _TOTAL.sub(r"\1\2", text) == text.rstrip(":")
            return "totals" if bare or self._is_numeric(column) else None
        if not _STATISTIC.fullmatch(text):
            return None
        level = any(_first_cell(r)[1] == text for r in self.first_rows if r.line < row.line)
        # Among a few levels such as good and poor, "average" is one more.
        names = 2 * len({_first_cell(r)[1] for r in self.first_rows}) > len(self.first_rows) > 3
        blanks = "" in row.cells[column : self.width]
        return "totals" if not level and (self._is_numeric(column) or names or blanks) else None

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
                "(a decimal comma, say)."
            )
            facts = {"line": row.line, "cells": len(cells), "columns": width}
            remedies = (
                option(name, ASK, "if the header was misread") for name in ("delimiter", "skip")
            )
            note = Note("long_row", detail, facts, tuple(remedies))
            raise InvalidError.at(f"/rows/{len(self.reading.lines)}", note)
        if len(cells) < self.width:
            self.short.append(row.line)
        return Row(row.line, [*cells[:width], *[""] * (width - len(cells))])

    def _leave_out(self, cause: str, row: Row) -> None:
        if cause not in self.left_out:
            self.left_out[cause] = []
            self.examples[cause] = " ".join(map(label, row.cells[:20]))
        self.left_out[cause].append(row.line)

    def _warn(self) -> None:
        for cause, lines in self.left_out.items():
            code, reason = _CAUSES[cause]
            example = quote(self.examples[cause])
            statement = f"Left out {_lines(lines)} ({example}) {reason}."
            remedies = [NO_COMMENTS] if cause == "comment" else []
            self.reading.warn(code, statement, *remedies, **_line_facts(lines))
        if self.short:
            self.reading.warn(
                "short_rows",
                f"There are fewer cells than columns in {_lines(self.short)}. The last ones "
                "were read as missing there; check that no cell before them was lost.",
                **_line_facts(self.short),
            )
        if subtotals := sorted(
            text for text in self.totals_above if _TOTAL.sub(r"\1\2", text) == text
        ):
            self.reading.warn(
                "totals_row",
                f"Rows labelled {quote(subtotals[0])} in the body of the table were kept. "
                "If they add up other rows, delete them.",
                label=subtotals[0],
            )


def _lines(lines: list[int]) -> str:
    return f"line{'s' * (len(lines) > 1)} {listing(map(str, sorted(lines)), 5)}"


def _line_facts(lines: list[int]) -> dict[str, Any]:
    return {"count": len(lines), "lines": sorted(lines)[:20]}


def _first_cell(row: Row) -> tuple[int, str]:
    return next((i, fold(text)) for i, text in enumerate(map(label, row.cells)) if text)
