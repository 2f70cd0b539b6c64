"""How names and labels are compared, and how messages quote them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

Cell = str | float | int | bool | None

# No number or date is spelled with more characters.
LONGEST_VALUE = 64

_QUOTED_LENGTH = 60
_TYPOGRAPHIC = str.maketrans("‘’“”–—−", "''\"\"---")


def tidy(text: str) -> str:
    """Remove outer spaces and invisible padding, and compose accents."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\xa0", " ")
        text = text.replace("\ufeff", "").replace("\u200b", "")
    return text.replace("\0", "").replace("\r\n", "\n").strip()


def fold(text: str) -> str:
    """The form in which two spellings of one name or label are equal."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHIC)
    return " ".join(tidy(text).casefold().split())


def name_key(name: str) -> str:
    """As `fold`, and `# temp` is `temp`, since a header may be read with or without its mark."""
    return fold(name).removeprefix("#").lstrip() or fold(name)


def words(name: str) -> list[str]:
    """The lower-case words of a column name such as `PassengerId` or `order_no`."""
    return re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def label(cell: Cell) -> str:
    """A cell as text, the same whichever format it came in."""
    if isinstance(cell, str):
        return tidy(cell)
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if cell is None or cell != cell:
        return ""
    return str(plain(cell) if isinstance(cell, float) else cell)


def plain(number: float) -> float | int:
    """A whole number without its `.0`."""
    return int(number) if number.is_integer() and abs(number) < 2**53 else float(number)


def match_names(wanted: Sequence[str], present: Sequence[str]) -> list[int | None]:
    """Where each wanted name is: exactly, else ignoring case and spaces, else a leading `#` too.

    A looser match counts only if it leaves one candidate.
    """
    exact = {name: index for index, name in enumerate(present)}
    found = [exact.get(name) for name in wanted]
    for key in (fold, name_key):
        taken = set(found)
        if None not in taken or len(taken) > len(present):  # No name is left, on one side.
            break
        places: dict[str, int | None] = {}
        for index, name in enumerate(present):
            if index not in taken:
                places[key(name)] = None if key(name) in places else index
        found = [
            places.get(key(name)) if index is None else index
            for name, index in zip(wanted, found, strict=True)
        ]
    return found


def quote(text: str) -> str:
    text = " ".join(text.split())
    return f"'{text[:_QUOTED_LENGTH]}…'" if len(text) > _QUOTED_LENGTH else f"'{text}'"


def listing(items: Iterable[str], most: int = 8) -> str:
    """`a, b and 3 more`."""
    every = list(items)
    if len(every) > most:
        return f"{', '.join(every[:most])} and {len(every) - most:,} more"
    return " and ".join(filter(None, [", ".join(every[:-1]), *every[-1:]]))


def quoted(texts: Iterable[str], most: int = 8) -> str:
    return listing(map(quote, texts), most)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def pointer(row: int, column: str) -> str:
    """The JSON pointer of a cell (RFC 6901)."""
    return f"/rows/{row}/{column.replace('~', '~0').replace('/', '~1')}"


def place(row: int, lines: Sequence[int] | None = None) -> str:
    """A row counted from 1, with its line in the file or its index in the JSON list."""
    return f"row {row + 1} (line {lines[row]})" if lines else f"row {row + 1} (index {row})"
