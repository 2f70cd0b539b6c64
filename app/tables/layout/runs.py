"""The middle of a long table, taken a block at a time where no row could be other than data."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from app.tables.layout.body import TOTAL_WORDS, Body
from app.tables.layout.shapes import Row, Run
from app.tables.text import fold, label

# The rows of a block that are judged one by one: enough at its start to see whether the table goes
# on, and at its end to find a footer.
_FIRST, _LAST = 3, 10


class Runs:
    """Gives `body` its rows. Those that it need not judge go as the `passed` of the next row."""

    body: Body | None = None

    def rows(self, source: Iterable[Row | Run]) -> Iterator[Row]:
        for run in source:
            if isinstance(run, Row):
                yield run
                continue
            yield from run.part(0, _FIRST)
            body, stop = self.body, run.length - _LAST
            # The body looks one row ahead, so it has now judged all of those but the last.
            going_on = body is not None and body.last_line == run.line + _FIRST - 2
            if body and going_on and stop > _FIRST and _is_data(run.columns, body):
                rest = run.part(stop)
                yield next(rest)._replace(passed=[column[_FIRST:stop] for column in run.columns])
                yield from rest
            else:
                yield from run.part(_FIRST)


def _is_data(columns: Sequence[Sequence[str]], body: Body) -> bool:
    """Whether no row is short, nearly empty, a comment, a total or the header again.

    In doubt the answer is no, which only costs time.
    """
    if not len(columns) == len(body.names) == body.shape.length:
        return False
    least = 3 if body.shape.filled > 2 else 1 + body.wide
    full = (each for each in columns if all(map(str.strip, each)) and "".join(each).isascii())
    if len(list(islice(full, least))) < least:
        rows = zip(*columns, strict=True)
        if not all(len(row) - row.count("") >= least and any(map(label, row)) for row in rows):
            return False
    firsts, mark = "\n".join(columns[0]), body.reading.options.mark
    if (mark and mark in firsts) or TOTAL_WORDS.search(firsts.lower()):
        return False
    named = (("\n".join(columns[index]), body.folded[index]) for index in body.named)
    return not body.named or any(text.isascii() and name not in fold(text) for text, name in named)
