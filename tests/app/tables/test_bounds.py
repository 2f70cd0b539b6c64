"""Cells such as <20, which give only a bound."""

import numpy as np
import pytest

from app.tables.columns.kinds import with_style
from app.tables.table import Expected, Style, Table
from app.tables.writing import csv_chunks
from tests.app.tables.files import (
    as_csv,
    as_parquet,
    as_xlsx,
    cells,
    notes,
    one_column,
    read,
    table_of,
)
from tests.client import ok

CELLS = [1.5, "<20", "> 8064", None, "≤0.5", "≥1e3"]
ROWS = [["n", "x"], *([index % 2, cell] for index, cell in enumerate(CELLS))]
READ = [1.5, "<20", ">8064", None, "<=0.5", ">=1000"]


def test_bounds_are_held_beside_the_values():
    table = read(as_csv(ROWS))
    column, nan = table.column("x"), np.nan

    np.testing.assert_array_equal(column.values, [1.5, nan, nan, nan, nan, nan])
    np.testing.assert_array_equal(column.bounds[0], [nan, nan, 8064, nan, nan, 1000])
    np.testing.assert_array_equal(column.bounds[1], [nan, 20, nan, nan, 0.5, nan])
    assert column.strict.tolist() == [False, True, True, False, False, False]
    assert (column.kind, column.censored, column.missing) == ("number", 4, 1)
    assert (table.column("n").bounds, table.column("n").strict) == (None, None)
    assert [row["x"] for row in table.preview(3)] == [1.5, None, None]


def test_every_format_gives_the_same_table():
    values = ", ".join(f"({n}, '{x or ''}')" for n, x in ROWS[1:])
    tables = [
        read(as_csv(ROWS, delimiter=";").replace(".", ",")),
        read(as_xlsx(sheet=ROWS)),
        read(as_parquet(f"select * from (values {values}) t(n, x)")),
        table_of(n=[0, 1] * 3, x=np.array(CELLS, dtype=object)),
    ]

    assert [cells(table)["x"] for table in tables] == [READ] * 4
    assert {table.content_id() for table in tables} == {read(as_csv(ROWS)).content_id()}


@pytest.mark.parametrize(
    ("texts", "values", "warnings"),
    [
        (["<= 2", ">=-3", "＜4", "7"], ["<=2", ">=-3", "<4", 7], set()),
        (["≤0,5", "1,234"], ["<=0.5", 1.234], set()),
        (["<5"] * 30 + ["7"], ["<5"] * 30 + [7], set()),
        (["<5 kg", "<3", "7 kg", "8 kg"], ["<5", "<3", 7, 8], {"unit_removed"}),
        (["<5 mg/L", "<5 mg/L", "7"], ["<5", "<5", 7], {"unit_removed"}),
        ([">$1,200.50", "$3"], [">1200.5", 3], {"unit_removed"}),
        (["<1.1%", "<5", "12%"], ["<0.011", "<0.05", 0.12], {"percentages"}),
        (["<5%", "15", "20"], ["<5", 15, 20], {"percentages"}),
        (["<5%", "0.15", "0.2"], ["<0.05", 0.15, 0.2], {"percentages"}),
        (["<5k", "<3", "900", "800"], [None, "<3", 900, 800], {"unreadable_cells"}),
        (["<LOD", "<3", "9", "8"], [None, "<3", 9, 8], {"unreadable_cells"}),
    ],
)
def test_bounds_as_people_write_them(texts, values, warnings):
    table = one_column(texts)

    assert cells(table)["x"] == values
    assert notes(table).keys() == warnings | {"bounds_in_cells"}


@pytest.mark.parametrize(
    "labels",
    [["<18", "18-65", ">65"], ["<=50K", ">50K"], ["<5", "≥5"], ["<1", "1", "2-5", ">5"]],
)
@pytest.mark.parametrize("copies", [3, 40])
def test_ranges_are_labels(labels, copies):
    column = one_column(labels * copies).column("x")

    assert (column.kind, set(column.levels), column.bounds) == ("category", set(labels), None)


def test_bounds_are_data_below_a_header_and_may_be_names_in_it():
    assert cells(read("site,x\nA,<5%\nB,12%\nC,13%\nD,9%\n"))["x"][0] == "<0.05"
    assert cells(read("site,x\nA,<5 mg/L\nB,12\nC,13\nD,9\n"))["x"][0] == "<5"
    assert read("1.5,<5\n2.5,7\n3.1,<5\n4,9\n").row_count == 4
    assert read("site,x\nA,5-9%\nB,<5%\nC,>9%\nD,<5%\n").row_count == 4
    assert read("town,<18,>65\nA,1,2\nB,3,5\nC,4,4\n").names == ["town", "<18", ">65"]


def test_each_side_and_strictness_has_its_own_id():
    spellings = ["", "5", "<5", "≤5", ">5", "≥5", "<6"]
    ids = {one_column(["1", "2", text]).content_id() for text in spellings}

    assert len(ids) == len(spellings)


def test_bounds_survive_storing_and_taking_rows():
    table = Table.from_arrays(read(as_csv(ROWS)).to_arrays())
    exact = table.take(np.array([0, 3]))

    assert cells(table)["x"] == READ
    assert cells(table.take(np.array([5, 0, 1])))["x"] == [">=1000", 1.5, "<20"]
    assert exact.column("x").bounds is None
    assert exact.content_id() == read("n,x\n0,1.5\n1,\n").content_id()


def test_a_bound_that_is_listed_as_missing_is_missing():
    texts, style = ["1", "<5", "< 5.0", "≤5"], Style(missing=("<5",))
    trained = table_of([Expected("x", "number", style, True)], x=texts).column("x")
    stored = with_style(one_column(texts).column("x"), style)

    for column in one_column(texts, missing=("<5",)).column("x"), trained, stored:
        assert column.cells() == [1, None, None, "<=5"]


def test_bounds_stop_no_prediction_and_come_back_in_csv():
    table = table_of([Expected("x", "number", Style(), True)], x=["<5", "≥-2"])

    assert table.warnings == ()
    assert b"".join(csv_chunks(table, [{"mean": [1, 2]}])) == b"x,mean\r\n<5,1\r\n>=-2,2\r\n"


def test_an_upload_counts_bounds_and_warns_once(client):
    dataset = ok(client.post("/v1/datasets", content="a,b\n1,<2\n>3,4\n,<2\n5,6\n"), 201)

    assert [(c["missing"], c["censored"]) for c in dataset["columns"]] == [(1, 1), (0, 2)]
    assert [warning["code"] for warning in dataset["warnings"]] == ["bounds_in_cells"]
    assert "'a' (1) and 'b' (2)" in dataset["warnings"][0]["message"]
