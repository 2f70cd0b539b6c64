"""A copy of an xlsx workbook that calamine reads rightly, and within the limits.

Calamine reads errors and unsaved formulas as empty cells, and a time outside one day as a date or
as the wrong time. In the copy these cells are text.
"""

import io
import re
import zipfile
from collections import Counter
from collections.abc import Callable
from xml.parsers import expat

from app.tables.formats.archives import read_part, unpacked_parts
from app.tables.formats.parts import REFERENCE, column_number, parts_of
from app.tables.formats.sheets import duration
from app.tables.options import TableLimits
from core.stages import pulse

# Stands for a formula that has no saved value. It is a character for private use.
UNSAVED = "\uf8f0"

_BLOCK = 2**20
_ERROR_TYPE = re.compile(rb' t="e"(?=[^<>]{0,200}>\s*<)')
_FORMULA = rb"<f\b[^<>]{0,300}?(?:/>|>[^<]*</f>)"
_FORMULA_CELL = re.compile(rb"<c( [^<>]{0,200})>" + _FORMULA + rb"(?:<v ?/>|<v>([^<]*)</v>)?</c>")
_STYLED_CELL = rb'<c( (?=[^<>]{0,200}?\bs="(%b)")[^<>]{0,200})>(?:%b)?<v>([^<]{1,40})</v></c>'
_PERCENT_CELL = rb'<c r="([A-Z]{1,3})[0-9]+"(?=[^<>]{0,200}?\bs="(?:%b)")[^<>]{0,200}>(?:%b)?<v>'
_BUILT_IN = dict.fromkeys(["18", "19", "20", "21", "45", "47"], "h:mm") | {"46": "[h]:mm"}
_BUILT_IN |= {"9": "0%", "10": "0.00%"}
_MOST_STYLES = 200
# From this many days on, a cell shown as a time of day is a date with its day hidden.
_LONGEST_CLOCK = 10_000


def repacked(archive: zipfile.ZipFile, limits: TableLimits) -> io.BytesIO:
    names = [n for n in dict.fromkeys(archive.namelist()) if n.lower().endswith((".xml", ".rels"))]
    names.sort(key=lambda name: not re.search("(?i)sharedstrings|styles.xml|workbook.xml", name))
    cap = _SizeCap(limits, sum(archive.getinfo(name).file_size for name in names))
    time_styles: dict[bytes, bool] = {}
    never_calculated = False
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target:
        for name, xml in unpacked_parts(archive, names, limits):
            if name.lower().endswith("styles.xml"):
                time_styles = _time_styles(xml)
            elif name.lower().endswith("workbook.xml"):
                never_calculated = b'fullCalcOnLoad="1"' in xml
            else:
                xml = _with_unsaved_marked(_ERROR_TYPE.sub(b' t="str"', xml), never_calculated)
                xml = _with_durations(xml, time_styles)
            cap.check(xml)
            target.writestr(name, xml)
    copy.seek(0)
    return copy


def _with_unsaved_marked(xml: bytes, never_calculated: bool) -> bytes:
    """Some writers save no value with a formula, and XlsxWriter saves 0 with every one."""
    if b"<f" not in xml:
        return xml
    zeros = never_calculated and all(c[2] in (None, b"", b"0") for c in _FORMULA_CELL.finditer(xml))

    def text(cell: re.Match[bytes]) -> str | None:
        unsaved = (zeros or not cell[2]) and b' t="str"' not in cell[1]
        return UNSAVED if unsaved else None

    return _as_text(xml, _FORMULA_CELL, text)


def _with_durations(xml: bytes, time_styles: dict[bytes, bool]) -> bytes:
    def text(cell: re.Match[bytes]) -> str | None:
        if re.search(rb' t="(?!n")', cell[1]):
            return None
        days = float(cell[3])
        if 0 <= days < 1 or (days >= _LONGEST_CLOCK and not time_styles[cell[2]]):
            return None
        return duration(days * 86400) if abs(days) < 1e15 else "#NUM!"

    if not time_styles:
        return xml
    return _as_text(xml, re.compile(_STYLED_CELL % (b"|".join(time_styles), _FORMULA)), text)


def _as_text(
    xml: bytes, cells: re.Pattern[bytes], text: Callable[[re.Match[bytes]], str | None]
) -> bytes:
    """Rewrite the cells for which `text` has one. Their first group holds their attributes."""

    def rewrite(cell: re.Match[bytes]) -> bytes:
        pulse()
        if (content := text(cell)) is None:
            return cell[0]
        attributes = re.sub(rb' t="\w*"', b"", cell[1])
        return b'<c%b t="str"><v>%b</v></c>' % (attributes, content.encode())

    return cells.sub(rewrite, xml)


def percent_columns(archive: zipfile.ZipFile, sheet: str | None) -> Counter[int]:
    """By column, counted from 0, how many of a sheet's numbers are shown as percentages."""
    parts = parts_of(archive, sheet)
    if parts is None or parts.styles is None:
        return Counter()
    shown = _shown(read_part(archive, parts.styles))
    styles = [b"%d" % index for index, code in enumerate(shown) if "%" in code][:_MOST_STYLES]
    cells = re.compile(_PERCENT_CELL % (b"|".join(styles), _FORMULA))
    letters = Counter(cells.findall(read_part(archive, parts.sheet)) if styles else ())
    return Counter({column_number(each.decode()) - 1: count for each, count in letters.items()})


def _time_styles(xml: bytes) -> dict[bytes, bool]:
    """The styles that show a time and no date, and whether each counts on past 24 hours."""
    styles = [
        (b"%d" % index, "[" in code)
        for index, code in enumerate(_shown(xml))
        if re.fullmatch(r"[^dy]*?[hs\[][^dy]*", code)
    ]
    return dict(styles[:_MOST_STYLES])


def _shown(xml: bytes) -> list[str]:
    """The number format of each of a workbook's styles, as far as it shows the value."""
    codes, formats = dict(_BUILT_IN), list[str]()
    section = ""

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal section
        if tag in ("numFmts", "cellStyleXfs", "cellXfs", "dxfs"):
            section = tag
        elif (section, tag) == ("numFmts", "numFmt"):
            codes[attributes.get("numFmtId", "")] = attributes.get("formatCode", "")[:255]
        elif (section, tag) == ("cellXfs", "xf"):
            formats.append(attributes.get("numFmtId", ""))

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.Parse(xml)
    # Quoted text, escaped letters, colours and locales are no part of what is shown of the value.
    literal = re.compile(r'"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]*\]|am/pm|general')
    shown = {key: literal.sub("", code.lower()) for key, code in codes.items()}
    return [shown.get(key, "") for key in formats]


class _SizeCap:
    """Refuses a workbook that would be too large once calamine has loaded it.

    Calamine holds a sheet as a full rectangle, and copies a shared string into each cell that
    uses it. Either lets a few kilobytes take gigabytes, and a failed allocation ends the process.
    """

    def __init__(self, limits: TableLimits, unpacked_bytes: int) -> None:
        self.limits = limits
        self.bytes = unpacked_bytes
        self.cells = 0
        self.string_lengths: list[int] = []

    def check(self, xml: bytes) -> None:
        """Count one more part of the workbook. The shared strings must come first."""
        row = column = height = width = 0
        in_string = is_shared = False
        lengths = self.string_lengths

        def start(tag: str, attributes: dict[str, str]) -> None:
            nonlocal row, column, height, width, in_string, is_shared
            tag = tag.rpartition(":")[2]
            if tag == "c":
                column, is_shared = column + 1, attributes.get("t") == "s"
                if reference := REFERENCE.fullmatch(attributes.get("r", "")):
                    column, row = column_number(reference[1]), int(reference[2])
            elif tag in ("v", "is"):
                height, width = max(height, row), max(width, column)
            elif tag == "row":
                row, column = int(attributes.get("r", row + 1)), 0
            elif tag == "si":
                in_string = True
                lengths.append(0)

        def text(content: str) -> None:
            if is_shared and content.strip().isdecimal() and int(content) < len(lengths):
                self.bytes += lengths[int(content)]
            elif in_string:
                lengths[-1] += len(content)

        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.CharacterDataHandler = start, text
        for offset in range(0, len(xml), _BLOCK):
            pulse()
            parser.Parse(xml[offset : offset + _BLOCK])
        self.limits.check_decompressed(self.bytes)
        self.cells += height * width
        self.limits.check_sheet_cells(self.cells)
