"""What a caller may say about a file, and the limits on what is read."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from app.errors import InvalidError, TooLargeError, raise_limit
from core.values import ASK, Note, Remedy

_MOST_SPELLINGS = 10


def option(name: str, value: Any, purpose: str) -> Remedy:
    """The remedy of reading the file again with this option."""
    return Remedy("reading", name, value, purpose)


def as_missing(spellings: Iterable[str], purpose: str) -> Remedy:
    """The remedy of taking these for no value. Where they are many or long, the user chooses."""
    distinct = list(dict.fromkeys(spellings))
    ready = 0 < len(distinct) <= _MOST_SPELLINGS and max(map(len, distinct)) <= 60
    return Remedy("reading", "missing", distinct if ready else ASK, purpose, "add")


def refusal(code: str, statement: str, *remedies: Remedy, **facts: Any) -> InvalidError:
    return InvalidError(Note(code, statement, facts, remedies))


def bad_option(name: str, note: Note | str) -> InvalidError:
    """A plain string says what the option must be."""
    if isinstance(note, str):
        note = Note(
            "invalid_option", note, {"option": name}, (option(name, None, "to do without it"),)
        )
    return InvalidError.at(f"/{name}", note)


@dataclass(frozen=True)
class ReadOptions:
    """The query options of an upload. Whatever is left out is worked out from the file."""

    delimiter: str | None = None
    decimal: str | None = None
    skip: int | None = None
    header: bool | None = None
    sheet: str | None = None
    missing: tuple[str, ...] = ()
    date_format: str | None = None
    encoding: str | None = None
    comment: str | None = None
    skip_below: int | None = None

    @property
    def mark(self) -> str:
        """What starts a comment line, or "" if nothing does."""
        return "#" if self.comment is None else self.comment.strip()

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise bad_option("decimal", "The decimal mark must be '.' or ','.")
        for name, lines in (("skip", self.skip), ("skip_below", self.skip_below)):
            if lines is not None and lines < 0:
                raise bad_option(name, "A number of lines must be 0 or more.")
        if self.skip_below and self.header is False:
            purpose = "to pass over lines in a file without one"
            remedies = option("skip_below", None, "to read it"), option("skip", ASK, purpose)
            statement = "Lines under the header cannot be left out where there is no header."
            raise bad_option(
                "skip_below", Note("invalid_option", statement, {"option": "skip_below"}, remedies)
            )


@dataclass(frozen=True)
class TableLimits:
    rows: int = 1_000_000
    columns: int = 2_000
    cells: int = 25_000_000
    decompressed_bytes: int = 256 * 2**20
    classes: int = 100

    def check_shape(self, rows: int, columns: int) -> None:
        if columns > self.columns:
            raise too_large(f"{self.columns:,} columns", "ERRORBAR_MAX_COLUMNS")
        if rows > self.rows:
            raise too_large(f"{self.rows:,} rows", "ERRORBAR_MAX_ROWS")
        if rows * columns > self.cells:
            raise too_large(f"{self.cells:,} cells", "ERRORBAR_MAX_CELLS")

    def check_lines(self, lines: int) -> None:
        # A spreadsheet can export empty rows down to its last line.
        if lines > self.rows + 2**20:
            raise too_large(f"{self.rows:,} rows", "ERRORBAR_MAX_ROWS")

    def check_sheet_cells(self, cells: int) -> None:
        if cells > self.cells:
            limit = f"{self.cells:,} cells, counting the empty ones before the last"
            raise too_large(limit, "ERRORBAR_MAX_CELLS")

    def check_decompressed(self, size: int) -> None:
        if size > self.decompressed_bytes:
            raise too_large(
                f"{self.decompressed_bytes:,} bytes once decompressed",
                "ERRORBAR_MAX_DECOMPRESSED_BYTES",
            )


def too_large(limit: str, setting: str) -> TooLargeError:
    statement = f"The table is past the limit of {limit}. Send a smaller one."
    facts = {"limit": limit, "setting": setting}
    return TooLargeError(Note("table_too_large", statement, facts, (raise_limit(setting),)))
