"""Finding the table among titles, units, totals and notes."""

import pytest

from app.errors import InvalidError
from tests.app.tables.files import as_xlsx, cells, notes, read

HEADER = "x,kiln,y\n"
BODY = "1.5,a,10\n2.5,b,30\n4,a,20\n7,b,50\n8,a,45\n"
CLEAN = cells(read(HEADER + BODY))


@pytest.mark.parametrize(
    ("text", "warnings"),
    [
        (f"\n{HEADER}\n{BODY},,\n  \n", set()),
        ("".join(f",{line},\n" for line in (HEADER + BODY).split()), set()),
        (f"Kiln trials\n\n{HEADER}{BODY}", {"title_skipped"}),
        (f"Kiln trials, 2024,\n{HEADER}{BODY}", {"title_skipped"}),
        (f"Rate,100\nGain,2\nDate,2024-01-01\nBy,me\n\n{HEADER}{BODY}", {"title_skipped"}),
        (f"# made, by, hand\n{HEADER}{BODY}", {"title_skipped"}),
        (f"Inputs,,Result\n{HEADER}{BODY}", {"title_skipped"}),
        (f"{HEADER}mm,,MPa\n{BODY}", {"units_row"}),
        (f"{HEADER}[mm],name,-\n{BODY}", {"units_row"}),
        (f"{HEADER}-,,-\n{BODY}", {"units_row"}),
        (f"{HEADER}{BODY}Total,,155\n", {"totals_row"}),
        (f"{HEADER}{BODY}23,Total,155\n", {"totals_row"}),
        (f"{HEADER}{BODY}23,,155\n", {"totals_row"}),
        (f"{HEADER}{BODY}Sum,,155\nMean,,31\n", {"totals_row"}),
        (f"{HEADER}{BODY}\nSource: the lab,,\n", {"note_skipped"}),
        (f"{HEADER}{BODY}\nmean x,mean kiln,mean y\n4.6,,31\n", {"second_table"}),
        (
            HEADER + BODY.replace("4,", f",,\nSecond site,,\n{HEADER.upper()}4,"),
            {"note_skipped", "repeated_header"},
        ),
    ],
)
def test_what_surrounds_the_table_is_left_out_and_named(text, warnings):
    sheet = [line.split(",") for line in text.splitlines()]

    for table in read(text), read(as_xlsx(data=sheet)):
        assert cells(table) == CLEAN
        assert notes(table).keys() == warnings


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("sex,y\nmale,1\ntotal,3\nfemale,2\ntotal,4\n", 4),
        ("film,y\nAlien,1\nHeat,3\nTotal Recall,4\n", 3),
        ("grade,y\ngood,1\npoor,3\ngood,2\npoor,2\ngood,5\npoor,1\naverage,4\n", 7),
        ("name,x,y\nAl,1,2\nBo,,\nCy,3,4\nDi,,\n", 4),
        ("x,y\noops,2\n3,4\n5,6\n", 3),
        ("x,y\nNA,NA\n3,4\n5,6\n", 3),
        ("x,y\n1,1\n2,1\n3,2\n4,3\n5,5\n6,12\n", 6),
    ],
)
def test_data_that_resembles_them_stays(text, rows):
    assert read(text).row_count == rows


def test_a_missing_header_is_named_and_costs_no_row():
    table = read(BODY)

    assert list(cells(table).values()) == list(CLEAN.values())
    assert table.names == ["column_1", "column_2", "column_3"]
    assert "header=true" in notes(table)["no_header"]
    assert read(BODY, header=False).warnings == ()
    assert read(BODY, header=True).names == ["1.5", "a", "10"]


@pytest.mark.parametrize(
    "text",
    [
        "country,2019,2020\nFR,1.5,2\nDE,3,4\n",
        "0,1,2\n0.5,0.2,0.1\n0.3,0.1,0.7\n",
        "400,415,420,class\n.5,.2,.1,a\n.3,.1,.7,b\n.3,.2,.7,a\n.3,.4,.7,b\n",
        "1,2,y\n0.5,0.2,0.1\n0.3,0.1,0.7\n",
    ],
)
def test_names_may_be_numbers(text):
    assert read(text).names == text.split()[0].split(",")


def test_skip_says_where_the_header_is():
    table = read(f"a,b,c\n{HEADER}{BODY}", skip=1)

    assert (cells(table), table.warnings) == (CLEAN, ())
    assert "`skip=1`" in notes(read(f"a,b,c\n{HEADER}{BODY}"))["units_row"]


def test_unnamed_and_repeated_names():
    assert read(",a,a,a_2\nr1,1,2,3\nr2,4,5,6\n").names == ["unnamed_1", "a", "a_3", "a_2"]
    assert cells(read('"a"\t"b"\n"1"\t5\t6\n"2"\t7\t8\n'))["a"] == [5, 7]


def test_a_short_row_is_named_and_a_long_one_refused():
    table = read("x,y\n1,2\n3\n5,6\n")

    assert cells(table) == {"x": [1, 3, 5], "y": [2, None, 6]}
    assert "line 3" in notes(table)["short_rows"]
    with pytest.raises(InvalidError, match="Line 3 has 3 cells"):
        read("x,y\n1,2\n3,4,5\n5,6\n")
    with pytest.raises(InvalidError, match="decimal comma"):
        read("x,y\n1,5,2,5\n3,5,4,1\n")
