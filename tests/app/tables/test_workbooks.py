"""Workbooks as LibreOffice saves them (see workbooks/make.py), and cells that calamine misreads."""

import io
import zipfile
from datetime import datetime

import openpyxl
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from app.errors import InvalidError, TooLargeError
from app.tables.reading import TableLimits
from core.stages import listening
from tests.app.tables.files import as_xlsx, cells, notes, read
from tests.app.tables.workbooks.make import FOLDER, FORMATS

TRIALS = """kiln,load,twice,share,cast,at,cured,soak,lag
Süd,1.5,3,0.12,2024-01-31,6.5,true,30,-6
Nord,-2,-4,0.5,2024-02-01,18,false,24,60
Süd,1250.25,2500.5,0.011,2024-02-02 13:30,0,true,12,0
"""


def saved(name):
    return (FOLDER / name).read_bytes()


def formatted(values, spelling, epoch=None):
    book = openpyxl.Workbook()
    book.epoch = epoch or book.epoch
    book.active.append(["x", "n"])
    for number, value in enumerate(values):
        book.active.append([value, number % 2])
        book.active.cell(book.active.max_row, 1).number_format = spelling
    book.save(body := io.BytesIO())
    return body.getvalue()


def edited(body, name, old, new):
    copy = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(body)) as source, zipfile.ZipFile(copy, "w") as target:
        assert old in source.read(name)
        for part in source.namelist():
            xml = source.read(part)
            target.writestr(part, xml.replace(old, new) if part == name else xml)
    return copy.getvalue()


@pytest.mark.parametrize("extension", FORMATS)
def test_each_format_gives_the_table_of_the_csv_file(extension):
    table = read(saved(f"trials.{extension}"))

    assert cells(table) == cells(read(TRIALS))
    assert table.content_id() == read(TRIALS).content_id()
    assert notes(table).keys() == {"sheet_chosen", "title_skipped", "time_as_hours"}


@pytest.mark.parametrize("extension", FORMATS)
def test_a_hidden_sheet_is_read_only_if_asked_for(extension):
    body = saved(f"faults.{extension}")

    assert (read(body).names[0], read(body, sheet="hidden").names) == ("kiln", ["z"])


@pytest.mark.parametrize(
    ("extension", "kilns", "warnings"),
    [
        ("xlsx", [*"AABC"], {"merged_cells", "unreadable_cells"}),
        ("ods", ["A", None, "B", "C"], {"merged_cells", "unreadable_cells"}),
    ],
)
def test_errors_and_merged_cells(extension, kilns, warnings):
    table = read(saved(f"faults.{extension}"), sheet="errors")

    assert cells(table) == {"kiln": kilns, "x": [1.5, None, 4, 8], "y": [1, 2, 3, 5]}
    assert notes(table).keys() == warnings


def test_in_xls_an_error_is_an_empty_cell():
    table = read(saved("faults.xls"), sheet="errors")

    assert cells(table) == {"kiln": [*"AABC"], "x": [1.5, None, 4, 8], "y": [1, 2, 3, 5]}


def test_a_duration_too_large_for_calamine():
    assert cells(read(saved("faults.xlsx"), sheet="huge"))["soak"] == [12, 24e12, 6]
    assert "line 3" in notes(read(saved("faults.ods"), sheet="huge"))["unreadable_cells"]
    with pytest.raises(InvalidError, match=r"Line 3 .* too large"):
        read(saved("faults.xls"), sheet="huge")
    with pytest.raises(InvalidError, match=r"Line 2 .* too large"):
        read(formatted([-1e12], "yyyy-mm-dd"))


@pytest.mark.parametrize("epoch", [None, CALENDAR_MAC_1904])
@pytest.mark.parametrize("spelling", ["[h]:mm:ss", "h:mm", "mm:ss", '[Red][$-409]h:mm" daily"'])
def test_times_outside_one_day_are_hours(spelling, epoch):
    table = read(formatted([1.25, 1, 0.5, -0.25, -1.5, 100, -1e12, 1e300], spelling, epoch))

    assert cells(table)["x"] == [30, 24, 12, -6, -36, 2400, -24e12, None]


def test_a_date_stays_one_however_it_is_shown():
    assert cells(read(formatted([datetime(2024, 1, 31, 6)], "h:mm")))["x"] == [
        "2024-01-31T06:00:00"
    ]
    assert cells(read(formatted([1, 45322], "yyyy-mm-dd")))["x"] == ["1900-01-01", "2024-01-31"]
    assert cells(read(formatted([1.25, -3], '0.0" hours"')))["x"] == [1.25, -3]


def test_formulas_with_no_saved_value_are_named():
    rows = [["x", "y"], [1, 5], [2, "=2*A3"], [3, "=2*A4"]]
    body, sheet = as_xlsx(data=rows, plain=[["z"], [1]]), "xl/worksheets/sheet1.xml"
    zeros, computed = (edited(body, sheet, b"<v />", b"<v>%d</v>" % n) for n in (0, 4))

    for table in read(body), read(zeros):
        assert cells(table)["y"] == [5, None, None]
        assert "line 3" in notes(table)["unsaved_formulas"]
    assert cells(read(computed))["y"] == [5, 4, 4]
    assert cells(read(edited(zeros, "xl/workbook.xml", b'fullCalcOnLoad="1"', b"")))["y"][1] == 0
    assert read(body, sheet="plain").warnings == ()


@pytest.mark.parametrize("extension", FORMATS)
def test_a_far_cell_is_refused_before_it_takes_the_memory(extension):
    with pytest.raises(TooLargeError, match="ERRORBAR_MAX_CELLS"):
        read(saved(f"far.{extension}"), limits=TableLimits(cells=1000, decompressed_bytes=10**6))


@pytest.mark.parametrize("extension", ["xls", "ods"])
def test_other_limits_and_damage(extension):
    body = saved(f"trials.{extension}")

    with pytest.raises(TooLargeError, match="ERRORBAR_MAX_CELLS"):
        read(body, limits=TableLimits(cells=20))
    with pytest.raises(TooLargeError, match="ERRORBAR_MAX_DECOMPRESSED_BYTES"):
        read(body, limits=TableLimits(decompressed_bytes=100))
    with pytest.raises(InvalidError, match="damaged"):
        read(body[:1500])


def test_reading_xls_can_be_abandoned():
    def leave():
        raise InterruptedError

    with listening(leave), pytest.raises(InterruptedError):
        read(saved("far.xls"))
