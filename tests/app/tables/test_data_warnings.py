"""Files that can be read, but perhaps not as their author meant: each gets a warning."""

import io

import openpyxl
import pytest

from core.stages import listening
from tests.app.tables.files import cells, notes, one_column, read

DAYS = ["2024-02-01", "2024-02-09", "2024-03-05"]
MONTHS = ["Nov-23", "Dec-23", "Jan-24"]


@pytest.mark.parametrize(
    ("texts", "kind", "code", "named"),
    [
        (["10001", "02134", "94110"], "number", "possible_code", "02134"),
        (["12345678901234567891", "12345678901234567892"], "number", "possible_code", "891"),
        (["1E5", "2E10", "3E2"], "number", "possible_code", "2E10"),
        (["1.2 kg", "900 g", "1.4 kg", "2 kg", "800 g"], "category", "mixed_column", "units"),
        (["$12", "€13", "$14", "$15", "£9"], "category", "mixed_column", "€13"),
        (["01/15/55", "03/22/62", "12/31/88"], "date", "ambiguous_date", "2062"),
        (MONTHS, "category", "ambiguous_date", "date_format=%b-%y"),
        ([*DAYS, "9999-12-31"], "date", "possible_sentinel", "9999-12-31"),
        (["1/1/1900", *DAYS], "date", "possible_sentinel", "1900-01-01"),
    ],
)
def test_a_doubtful_column_is_named(texts, kind, code, named):
    table = one_column(texts)

    assert table.column("x").kind == kind
    assert named in notes(table)[code]


@pytest.mark.parametrize(
    "texts",
    [
        ["01", "02", "12"],
        ["1E3", "1E4", "1E5"],
        ["2E+10", "3E+02"],
        ["-05:00", "-08:00", "+01:00"],
        ["1A", "2B", "3C", "1A", "2B"],
        ["2055-01-15", "2062-03-22"],
        ["01/15/24", "03/22/25"],
        ["1970-01-01", "1970-02-01", "1970-03-01", "1970-04-01"],
    ],
)
def test_its_ordinary_likeness_is_not(texts):
    assert one_column(texts).warnings == ()


def test_codes_that_resemble_numbers():
    text = 'codes,room,y\n1,12D3,5.5\n"1,2",4D1,2.25\n"2,3",7D2,1\n' + '"1,2",4D1,1\n' * 3

    assert cells(read(text))["room"][0] == "12D3"
    assert "`decimal=.`" in notes(read(text))["mixed_decimal_marks"]
    assert read(text, decimal=".").column("codes").levels == ("1", "1,2", "2,3")


def test_the_options_that_these_warnings_name_mend_the_column():
    months = one_column(MONTHS, date_format="%b-%y")
    days = one_column([*DAYS, "9999-12-31"], missing=("9999-12-31",))

    assert cells(months)["x"] == ["2023-11-01", "2023-12-01", "2024-01-01"]
    assert cells(days)["x"] == [*DAYS, None]


@pytest.mark.parametrize("text", ['"x,y"\n"1,2"\n"3,4"\n', "x:y\n1:2\n3:4\n"])
def test_lines_that_do_not_split_are_named(text):
    assert "`delimiter" in notes(read(text))["one_column"]


def test_a_merged_cell_holds_for_its_rows_but_not_in_the_header():
    workbook = openpyxl.Workbook()
    rows = [["kiln", "x"], [None, "(kg)"], ["A", 1.5], [None, 2], ["B", 4], [None, 8], [None, 9]]
    for row in [[], *rows]:
        workbook.active.append([None, *row])
    for span in ("B2:B3", "B4:B5", "B6:B7"):
        workbook.active.merge_cells(span)
    workbook.save(body := io.BytesIO())

    table = read(body.getvalue())

    assert cells(table) == {"kiln": ["A", "A", "B", "B", None], "x": [1.5, 2, 4, 8, 9]}
    assert "line 5" in notes(table)["merged_cells"]


def test_reading_can_be_abandoned():
    def leave():
        raise InterruptedError

    with listening(leave), pytest.raises(InterruptedError):
        read("x,y\n1,2\n")


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("a,b\n1,2\n3,4\n5,7\n\nc,d\n9,8\n7,5\n", "second_table"),
        ("a,b\nmm,kg\n1,2\n3,4\n5,7\n", "units_row"),
        ("1,2\n3,4\n5,7\n", "no_header"),
        ("a,b\n1,2\n3,4\n-999,7\n2,1\n-999,3\n", "possible_sentinel"),
        ("a,b\n<1,2\n3,4\n5,7\n", "bounds_in_cells"),
        ("a;b\n1.234;2\n3.456;4\n", "ambiguous_decimal"),
        ("a,b\n01/02/2024,2\n03/04/2024,4\n", "ambiguous_date"),
        ("a,b\nJan-24,2\nFeb-24,4\n", "ambiguous_date"),
        ("a,b\nred,2\nNA,4\nblue,5\n", "ambiguous_missing"),
        ("a:b\n1.5:2\n3.5:4\n", "one_column"),
    ],
)
def test_a_ready_remedy_settles_its_warning(body, code):
    (note,) = (note for note in read(body).warnings if note.code == code)
    remedy = note.remedies[-1]
    value = tuple(remedy.value) if remedy.change == "add" else remedy.value

    assert "`" not in note.statement
    assert note.facts
    assert code not in notes(read(body, **{remedy.field: value}))
