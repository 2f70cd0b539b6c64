"""Past a limit comes a refusal that names its setting, before the memory is spent."""

import io
import tracemalloc
import zipfile

import pytest

from app.errors import InvalidError, TooLargeError
from app.tables.reading import TableLimits, table_from_rows
from tests.app.tables.files import as_parquet, as_xlsx, fitted, read, table_of

ROWS = [["a", "b", "c"], *([index, 1, 2] for index in range(10))]


def readers():
    text = "\n".join(",".join(map(str, row)) for row in ROWS)
    records = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
    parquet = as_parquet("SELECT range AS a, 1 AS b, 2 AS c FROM range(10)")
    files = [text, as_xlsx(data=ROWS), parquet]
    yield from (lambda limits, body=body: read(body, limits=limits) for body in files)
    yield lambda limits: table_from_rows(records, limits)


def test_rows_columns_and_cells_are_limited_in_every_format():
    for reader in readers():
        assert reader(TableLimits(rows=10, columns=3, cells=33)).row_count == 10
        for name, value in {"rows": 9, "columns": 2, "cells": 29}.items():
            with pytest.raises(TooLargeError, match=f"ERRORBAR_MAX_{name.upper()}"):
                reader(TableLimits(**{name: value}))


def test_classes_are_limited():
    table = table_of(x=range(12), y=list("abcd") * 3)

    with pytest.raises(InvalidError, match="ERRORBAR_MAX_CLASSES"):
        fitted(table, max_classes=3)


def workbook(cells, strings=""):
    """A real workbook with its sheet's XML replaced."""
    body = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(as_xlsx(data=ROWS))) as source,
        zipfile.ZipFile(body, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        members = {name: source.read(name) for name in source.namelist()}
        members["xl/worksheets/sheet1.xml"] = (
            f"<worksheet><sheetData>{cells}</sheetData></worksheet>"
        )
        members["xl/sharedStrings.xml"] = f"<sst>{strings}</sst>"
        for name, content in members.items():
            archive.writestr(name, content)
    return body.getvalue()


def test_one_far_cell_is_refused_but_far_formatting_is_not():
    near = '<row r="1"><c r="A1"><v>1</v></c></row><row r="2"><c r="A2"><v>5</v></c></row>'

    assert read(workbook(near + '<row r="1048576"><c r="XFD1048576" s="0"/></row>')).row_count == 2
    with pytest.raises(TooLargeError, match="ERRORBAR_MAX_CELLS"):
        read(workbook(near + '<row r="9999"><c r="XFD9999"><v>1</v></c></row>'))
    with pytest.raises(TooLargeError, match="ERRORBAR_MAX_CELLS"):
        read(workbook(near + f'<row r="99999">{"<c/>" * 300}<c><v>1</v></c></row>'))


@pytest.mark.parametrize(
    "make",
    [
        lambda: workbook(" " * 2_000_000),
        lambda: workbook(
            '<row><c t="s"><v>0</v></c></row>' * 200, f"<si><t>{'a' * 30_000}</t></si>"
        ),
        lambda: as_parquet("SELECT repeat('a', 30000) AS x FROM range(200)"),
        lambda: as_parquet("SELECT range::DOUBLE AS x FROM range(200000)"),
    ],
)
def test_a_small_file_that_unpacks_large_is_refused(make):
    body = make()

    assert len(body) < 1_000_000
    with pytest.raises(TooLargeError, match="ERRORBAR_MAX_DECOMPRESSED_BYTES"):
        read(body, limits=TableLimits(decompressed_bytes=1_000_000))


def test_an_endless_row_is_refused_before_it_is_split():
    body = b"a," * 8_000_000
    tracemalloc.start()
    try:
        with pytest.raises(TooLargeError, match="row"):
            read(body)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    # A list of its cells alone would take four times the body.
    assert peak < 3 * len(body)
