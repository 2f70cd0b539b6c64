"""Every format and dialect gives the same table."""

from datetime import date, datetime, time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.errors import InvalidError, ProblemError
from app.tables.reading import table_from_rows
from app.tables.table import Table
from tests.app.tables.files import LIMITS, as_csv, as_parquet, as_xlsx, cells, notes, read

NAMES = ["load", "age", "kiln", "cast", "cured"]
ROWS = [
    [0.1, 28, "Süd, €", date(2024, 1, 31), True],
    [-1250.5, None, 'the "old" one', date(2024, 2, 1), False],
    [3.0, 7, None, datetime(2024, 2, 2, 13, 30), True],
]
CLEAN = {
    "load": [0.1, -1250.5, 3],
    "age": [28, None, 7],
    "kiln": ["Süd, €", 'the "old" one', None],
    "cast": ["2024-01-31", "2024-02-01", "2024-02-02T13:30:00"],
    "cured": ["true", "false", "true"],
}


def test_the_same_values_give_the_same_id_in_every_format():
    records = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
    parquet = as_parquet(
        """SELECT load::FLOAT AS load, age, kiln, "cast"::TIMESTAMP AS "cast", cured FROM (VALUES
        (0.1, 28, 'Süd, €', '2024-01-31', true),
        (-1250.5, NULL, 'the "old" one', '2024-02-01', false),
        (3, 7, NULL, '2024-02-02 13:30:00', true)) AS t(load, age, kiln, "cast", cured)"""
    )
    tables = [
        read(as_csv([NAMES, *ROWS])),
        read(as_xlsx(data=[NAMES, *ROWS])),
        read(parquet),
        table_from_rows([{**row, "cast": str(row["cast"])} for row in records], LIMITS),
    ]

    assert [cells(table) for table in tables] == [CLEAN] * 4
    assert len({table.content_id() for table in tables}) == 1
    assert [table.warnings for table in tables] == [()] * 4


def test_the_id_changes_with_a_name_a_value_or_the_order():
    files = ["x,y\n1,a\n2,b", "x,z\n1,a\n2,b", "x,y\n1,a\n2,c", "x,y\n2,b\n1,a", "y,x\na,1\nb,2"]

    assert len({read(text).content_id() for text in files}) == len(files)
    assert read("x,y\n-0.0,NaN\n1e0,2").content_id() == read("x,y\n0,\n1,2").content_id()


@pytest.mark.parametrize("delimiter", [",", ";", "\t", "|"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_separators_and_line_ends(delimiter, line_end):
    assert (
        cells(read(as_csv([NAMES, *ROWS], delimiter=delimiter, lineterminator=line_end))) == CLEAN
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_excels_encodings(encoding):
    table = read(as_csv([NAMES, *ROWS]).encode(encoding))

    assert cells(table) == CLEAN
    assert ("encoding_guessed" in notes(table)) == (encoding == "cp1252")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x\n1,5\n2,5\n", {"x": [1.5, 2.5]}),
        ("city\nNew York\nLos Angeles\n", {"city": ["New York", "Los Angeles"]}),
        ("x;y\n1,5;2,5\n3,5;4,1\n", {"x": [1.5, 3.5], "y": [2.5, 4.1]}),
        ("x;y;,,\n1,5;2,5;\n3;4,1;,\n;;,,\n", {"x": [1.5, 3], "y": [2.5, 4.1]}),
        ("sep=;\nx;y\n1;2\n", {"x": [1], "y": [2]}),
        ("   x    y\n 1.5    2\n13.5    4\n", {"x": [1.5, 13.5], "y": [2, 4]}),
        ('x, y\n1, "a, b"\n2, c\n', {"x": [1, 2], "y": ["a, b", "c"]}),
        ("'x','y'\n1,'a, b'\n2,'c d'\n", {"x": [1, 2], "y": ["a, b", "c d"]}),
        ('x,y\n1,"a \\"b\\""\n2,"c, d"\n', {"x": [1, 2], "y": ['a "b"', "c, d"]}),
        ("x, mm\n1.5\n2\n4\n", {"x, mm": [1.5, 2, 4]}),
        ("x,y\n14,£1\n55,€\n", {"x": [14, 55], "y": ["£1", "€"]}),
        (
            "a,b,c\n'90s,5',0.5\n'80s,6',1\n",
            {"a": ["'90s", "'80s"], "b": ["5'", "6'"], "c": [0.5, 1]},
        ),
        ("x,y\n1,O'Neil\n2,D'Arc\n", {"x": [1, 2], "y": ["O'Neil", "D'Arc"]}),
        ('x,y\n1,"two\r\nlines, here"\n2,c\n', {"x": [1, 2], "y": ["two\nlines, here", "c"]}),
    ],
)
def test_dialects(text, expected):
    assert cells(read(text)) == expected


def test_the_delimiter_can_be_given():
    assert cells(read("x:y\n1:2\n", delimiter=":")) == {"x": [1], "y": [2]}
    with pytest.raises(InvalidError, match="one character"):
        read("x,y\n1,2\n", delimiter=",,")


def test_an_open_quotation_mark_does_not_swallow_rows():
    with pytest.raises(InvalidError, match="line 3 is not closed"):
        read('x,y\n0,a\n1,"b\n2,c\n3,d\n')


def test_a_workbook_is_read_from_its_sheet_of_data():
    body = as_xlsx(about=[["Made in the lab"]], empty=[], runs=[["x"], [1], [2]], more=[["z"], [5]])

    assert cells(read(body)) == {"x": [1, 2]}
    assert "'more'" in notes(read(body))["sheet_chosen"]
    assert cells(read(body, sheet="MORE")) == cells(read(body, sheet="4")) == {"z": [5]}
    with pytest.raises(InvalidError, match="'runs'"):
        read(body, sheet="results")


def test_a_workbooks_errors_times_and_text_numbers():
    rows = [["x", "at"], [1.234, time(6, 30)], ["#DIV/0!", time(18)], ["2,5", time(0)], [4, None]]

    table = read(as_xlsx(data=[[], *([None, *row] for row in rows)]))

    assert cells(table) == {"x": [1.234, None, 2.5, 4], "at": [6.5, 18, 0, None]}
    assert "'#DIV/0!' in row 2 (line 4)" in notes(table)["unreadable_cells"]


def test_sheets_of_one_shape_keep_their_own_errors():
    body = as_xlsx(a=[["k"], ["p"], ["#REF!"]], b=[["k"], ["#NUM!"], ["q"]])

    assert cells(read(body, sheet="a")) == {"k": ["p", "#REF!"]}
    assert cells(read(body, sheet="b")) == {"k": ["#NUM!", "q"]}


def test_parquet_types():
    table = read(
        as_parquet(
            "SELECT 1.10::DECIMAL(9, 2) AS x, [1, 2] AS nested, 'inf'::DOUBLE AS far, "
            "'2024-01-01 02:00:00+02'::TIMESTAMPTZ AS at"
        )
    )

    assert cells(table) == {"x": [1.1], "far": [None], "at": ["2024-01-01"]}
    assert notes(table).keys() == {"nested_columns", "unreadable_cells"}


def test_parquet_names_that_differ_in_case_are_kept():
    # DuckDB would not write them, so a name is changed in the file's bytes.
    body = as_parquet("SELECT 1 AS \"TEMP\", {'a': 1, 'b': [2]} AS nested, 2 AS qqqq, 3 AS temp_1")

    assert cells(read(body.replace(b"qqqq", b"temp"))) == {"TEMP": [1], "temp": [2], "temp_1": [3]}


def test_json_rows_may_differ_in_their_keys():
    table = table_from_rows([{"x": 1, "T": 1, "t": 2}, {"X ": 2, "k": "a"}], LIMITS)

    assert cells(table) == {"x": [1, 2], "T": [1, None], "t": [2, None], "k": [None, "a"]}


def test_a_nested_json_cell_is_pointed_at():
    with pytest.raises(InvalidError) as refusal:
        table_from_rows([{"a/b": 1}, {"a/b": [2]}], LIMITS)

    assert [fault.pointer for fault in refusal.value.faults] == ["/rows/1/a~1b"]


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        (b"", "empty"),
        (b"x,y\n", "no rows"),
        (b'{"rows": [{"x": 1}]}', "application/json"),
        (b"data.csv", "--data-binary"),
        (b"\x1f\x8b\x08\x00", "compressed"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "Save it as plain xlsx"),
        (b"<!DOCTYPE html><html>", "HTML"),
        (b"x,y\n\x81\x8d,1\n", "not text in UTF-8"),
        (b"PK\x03\x04 and no more", "damaged"),
        (b"PAR1\x00\x00\x00\x00PAR1", "damaged"),
    ],
)
def test_what_is_no_table_is_named(body, advice):
    with pytest.raises(InvalidError, match=advice):
        read(body)


def test_a_table_survives_storage():
    table = read("Title\nx;k\n1,5 %;a\n2 %;\n-1;b", missing=("-1",))

    arrays = table.to_arrays()
    back = Table.from_arrays(arrays)

    assert all(array.dtype != object for array in arrays.values())
    assert (cells(back), back.warnings) == (cells(table), table.warnings)
    assert [column.style for column in back.columns] == [column.style for column in table.columns]


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=5))
def test_any_numbers_are_read_exactly(numbers):
    rows = [["x", "n"], *([repr(number), 1] for number in numbers)]
    with_commas = [[str(cell).replace(".", ",") for cell in row] for row in rows]

    assert np.array_equal(read(as_csv(rows)).columns[0].values, numbers)
    assert np.array_equal(read(as_csv(with_commas, delimiter=";")).columns[0].values, numbers)


PIECES = [*",,,;;\t\n\n\n\"' -%.()", "1", "23", "456", "a", "Total", "NA", "1/2/2024", "1:30", "é"]
PIECES += ["#", "\n# ", "  ", "mm"]


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_text_gives_a_square_table_or_a_clear_refusal(text):
    try:
        table = read(text)
    except ProblemError as refusal:
        assert refusal.status == 422  # noqa: PT017 (either outcome is allowed)
    else:
        assert {len(column) for column in cells(table).values()} == {table.row_count}
        assert len(set(table.names)) == len(table.columns)
