"""Where an xlsx workbook keeps a sheet and its styles, and how its cells are named."""

import posixpath
import re
import zipfile
from functools import lru_cache, reduce
from typing import NamedTuple
from xml.parsers import expat

from app.tables.formats.archives import read_part

REFERENCE = re.compile(r"\$?([A-Za-z]{1,7})\$?([0-9]{1,10})")
_BOOK, _LINKS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"


class Parts(NamedTuple):
    sheet: str
    styles: str | None


def parts_of(archive: zipfile.ZipFile, sheet: str | None) -> Parts | None:
    """The names in the archive, which has passed the limits. None if its links lead nowhere."""
    names = {name.lower(): name for name in archive.namelist()}
    if _BOOK not in names or _LINKS not in names:
        return None
    sheets = _elements(read_part(archive, names[_BOOK]), "sheet")
    link = next((each.get("id") for each in sheets if each.get("name") == sheet), None)
    for each in _elements(read_part(archive, names[_LINKS]), "Relationship"):
        path = posixpath.normpath(posixpath.join("/xl", each.get("Target", ""))).lower()[1:]
        if each.get("Id") == link and path in names and path.endswith(".xml"):
            return Parts(names[path], names.get("xl/styles.xml"))
    return None


def _elements(xml: bytes, name: str) -> list[dict[str, str]]:
    """The attributes of each element of this name. Prefixes of namespaces are dropped."""
    found = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        if tag.rpartition(":")[2] == name:
            found.append({key.rpartition(":")[2]: value for key, value in attributes.items()})

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.Parse(xml)
    return found


@lru_cache(2**14)
def column_number(letters: str) -> int:
    """A is 1, and AA is 27."""
    return reduce(lambda number, letter: 26 * number + ord(letter) - 64, letters.upper(), 0)


def column_letters(number: int) -> str:
    before, last = divmod(number - 1, 26)
    return (column_letters(before) if before else "") + chr(65 + last)
