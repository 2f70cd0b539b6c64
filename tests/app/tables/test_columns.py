"""The kind that a column gets, and the values of its cells."""

import pytest

from app.errors import InvalidError
from tests.app.tables.files import cells, notes, one_column, read

MEASURED = [f"{1.5 * index:g}" for index in range(30)]


@pytest.mark.parametrize(
    ("texts", "values", "warnings"),
    [
        ([" 1e3 ", "+.5", "7."], [1000, 0.5, 7], set()),
        (["1,234.5", "12", "1,234,567"], [1234.5, 12, 1234567], set()),
        (["1.234,5", "1.234", "0,25"], [1234.5, 1234, 0.25], set()),
        (["1\u00a0234,5", "2 000"], [1234.5, 2000], set()),
        (["1'234.5", "12,34,567.5"], [1234.5, 1234567.5], set()),
        (["−2", "(3.5)", "4-", "１２"], [-2, -3.5, -4, 12], set()),
        (["1", "NA", "?", "#N/A", "-", "", "null", "NaN"], [1, *[None] * 7], set()),
        (["$1,200.50", "-$3", "($4)", "5"], [1200.5, -3, -4, 5], {"unit_removed"}),
        (["12,5 €", "3 €"], [12.5, 3], {"unit_removed"}),
        (["12 kg", "13.5kg"], [12, 13.5], {"unit_removed"}),
        (["1.1%", "12 %"], [0.011, 0.12], {"percentages"}),
        (["15", "12%", "20"], [15, 12, 20], {"percentages"}),
        (["293", "850", "3.449", "1.624"], [293, 850, 3449, 1624], {"ambiguous_decimal"}),
        (["2", "5", "3.449", "1.624"], [2, 5, 3.449, 1.624], set()),
        (["1.5", "2,5", "3.25"], [1.5, 2.5, 3.25], {"mixed_decimal_marks"}),
        (["18:30", "6:15 am", "18.00.00"], [18.5, 6.25, 18], {"time_as_hours"}),
        (["2.810D+01", "-.5d0", "1D-2", "0.1234-100"], [28.1, -0.5, 0.01, 0.1234e-100], set()),
        (["-6:30:00", "-0:30", "12000:00:00"], [-6.5, -0.5, 12000], {"time_as_hours"}),
        (["1 day, 6:00:00", "-1 days +18:00:00", "2 days"], [30, -6, 48], {"time_as_hours"}),
        (["PT1H30M", "P1DT6H", "-PT45M"], [1.5, 30, -0.75], {"time_as_hours"}),
        (["1h 30m", "45 min", "15 min", "2h"], [1.5, 0.75, 0.25, 2], {"time_as_hours"}),
        (["2 days", "3 days"], [2, 3], {"unit_removed"}),
    ],
)
def test_numbers_as_people_write_them(texts, values, warnings):
    table = one_column(texts)

    assert (table.column("x").kind, cells(table)["x"]) == ("number", values)
    assert notes(table).keys() == warnings


def test_a_mark_that_could_be_either_is_named():
    thousands, decimals = one_column(["1,234", "5,678"]), one_column(["1,234", "5,678"], ";")

    assert (cells(thousands)["x"], cells(decimals)["x"]) == ([1234, 5678], [1.234, 5.678])
    assert "`decimal=,`" in notes(thousands)["ambiguous_decimal"]
    assert "`decimal=.`" in notes(decimals)["ambiguous_decimal"]
    assert cells(one_column(["1,234"], decimal=","))["x"] == [1.234]
    assert one_column(["1.234", "5.678"]).warnings == ()


def test_other_columns_and_late_rows_settle_the_mark():
    assert cells(read("x;y\n1.234;2,5\n5.678;3\n"))["x"] == [1234, 5678]
    assert cells(read("x;y\n1.360e3;2,5\n"))["x"] == [1360]
    assert cells(one_column(["1,234"] * 300 + ["1,5"]))["x"][::300] == [1.234, 1.5]


def test_one_stray_mark_does_not_rescale_a_column():
    points = one_column(["1.234"] * 20 + ["1,5"])
    commas = one_column(["1,234"] * 20 + ["1.5"], ";")

    for table in points, commas:
        assert cells(table)["x"][-2:] == [1.234, 1.5]
        assert "mixed_decimal_marks" in notes(table)


@pytest.mark.parametrize("odd", ["about 3", "#DIV/0!", "inf", "1_000", "14.6 9", "10²", "3 kg"])
def test_one_odd_cell_leaves_a_number_column(odd):
    table = one_column(["1.5", "2", odd, "4"])

    assert cells(table)["x"] == [1.5, 2, None, 4]
    assert f"'{odd}' in row 3 (line 4)" in notes(table)["unreadable_cells"]


def test_a_measurement_stays_one_however_often_it_is_not_taken():
    table = one_column(MEASURED + ["not tested", "<0.1", "<0.5", "<1", ">50"] * 8)
    column = table.column("x")

    assert (column.kind, column.missing, column.censored) == ("number", 8, 32)


def test_numbers_in_another_unit_are_not_taken_as_they_stand():
    table = one_column([f"{index}.5k" for index in range(20)] + ["900", "3M"])

    assert cells(table)["x"][-3:] == [19.5, None, None]


def test_labels_that_include_numbers_are_named():
    table = one_column(["0", "1", "2", "3+"] * 5)

    assert table.column("x").levels == ("0", "1", "2", "3+")
    assert "'3+'" in notes(table)["mixed_column"]


@pytest.mark.parametrize(
    "text",
    [
        *["2024-01-31", "2024/1/31", "31/01/2024", "1/31/24", "31.01.2024", "31-Jan-24"],
        *["31 January 2024", "Jan 31st, 2024", "Wed, 31 Jan 2024", "2024-01-31T00:00:00.000Z"],
        *["2024-01-31 05:30+05:30", "2024-01-30T20:30:00-0330", "1/31/2024 12:00 AM"],
    ],
)
def test_date_spellings(text):
    table = one_column([text, "NA"])

    assert table.column("x").kind == "date"
    assert [row["x"] for row in table.preview(utc=True)] == ["2024-01-31", None]
    assert table.warnings == ()


def test_day_against_month():
    texts = ["03/02/2024", "04/05/2024"]

    assert cells(one_column(texts))["x"][0] == "2024-03-02"
    assert "`date_format=%d/%m/%Y`" in notes(one_column(texts))["ambiguous_date"]
    for table in (
        one_column(texts, date_format="%d/%m/%Y"),
        one_column(texts, date_format="DD/MM/YYYY"),
        one_column([*texts, "25/05/2024"]),
    ):
        assert (cells(table)["x"][0], table.warnings) == ("2024-02-03", ())
    assert cells(one_column(["01/01/2024", "01/02/2024", "01/03/2024"]))["x"][2] == "2024-03-01"
    with pytest.raises(InvalidError, match="date_format"):
        one_column(texts, date_format="%q")


def test_a_year_that_may_come_first_is_named():
    texts = ["24/01/29", "24/01/30", "24/01/31"]

    mended = one_column(texts, date_format="%y/%m/%d")

    assert "`date_format=%y/%m/%d`" in notes(one_column(texts))["ambiguous_date"]
    assert (cells(mended)["x"][2], mended.warnings) == ("2024-01-31", ())


def test_numbers_under_the_name_of_a_date():
    assert cells(read("date,n\n20240131,20240131\n")) == {"date": ["2024-01-31"], "n": [20240131]}
    assert "date_serial" in notes(read("start_date,n\n45322,1\n45323,2\n"))


def test_spellings_that_differ_in_case_spaces_or_accents_are_one_level():
    table = one_column(["Ｆire ", "fire", " fire", "Su\u0308d", "SÜD", "Süd"])

    assert cells(table)["x"] == ["fire"] * 3 + ["Süd"] * 3
    assert "spellings_merged" in notes(table)
    assert "'male.'" in notes(one_column(["male", "male.", "male"]))["similar_levels"]


def test_na_as_a_category_is_named_either_way():
    codes, words = ["EU", "NA", "AS"], ["Europe", "NA", "none"]

    assert cells(one_column(codes))["x"] == codes
    assert cells(one_column(words))["x"] == ["Europe", None, "none"]
    assert "`missing=NA`" in notes(one_column(codes))["ambiguous_missing"]
    assert "`missing=`" in notes(one_column(words))["ambiguous_missing"]
    assert cells(one_column(codes, missing=("NA",)))["x"] == ["EU", None, "AS"]
    assert cells(one_column(words, missing=("",)))["x"] == words


@pytest.mark.parametrize("code", ["-200", "-999", "9999"])
def test_a_sentinel_is_named_and_can_be_declared(code):
    texts = [*MEASURED, code, f"{code}.0"]

    assert f"`missing={code}`" in notes(one_column(texts))["possible_sentinel"]
    assert cells(one_column(texts))["x"][-1] == int(code)
    assert one_column(texts, missing=(code,)).column("x").missing == 2


@pytest.mark.parametrize(
    "values", [range(-200, 200, 10), range(70, 100), range(-1, 30), [-1, 1] * 9]
)
def test_ordinary_extremes_are_no_sentinels(values):
    assert one_column(values).warnings == ()


def test_text_is_what_hardly_repeats():
    assert one_column([f"name {index}" for index in range(30)]).column("x").kind == "text"
    assert one_column([f"site {index % 30}" for index in range(90)]).column("x").kind == "category"
    assert one_column(["a", "b", "c"]).column("x").kind == "category"
