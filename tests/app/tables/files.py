"""Tables in each format, made on the spot."""

import csv
import io
import tempfile
from pathlib import Path

import duckdb
import numpy as np
import openpyxl

from app.encoding.request import EncodingRequest
from app.encoding.training import fit_encoder
from app.tables.reading import ReadOptions, TableLimits, read_table, table_from_rows
from tests.client import rows_of

LIMITS = TableLimits()


def read(body, expected=None, limits=LIMITS, **options):
    body = body.encode() if isinstance(body, str) else body
    return read_table(body, None, ReadOptions(**options), limits, expected)


def table_of(expected=None, **columns):
    return table_from_rows(rows_of(**columns), LIMITS, expected)


def fitted(table, target="y", **request):
    return fit_encoder(table, EncodingRequest(target, **request))


def encode(encoder, **columns):
    columns = {name: np.array(cells, dtype=object) for name, cells in columns.items()}
    return encoder.encode(table_of(encoder.expected, **columns))


def cells(table):
    return {column.name: column.cells() for column in table.columns}


def notes(holder):
    """Each warning's messages, by its code."""
    found = {}
    for note in holder.warnings:
        found[note.code] = found.get(note.code, "") + note.message
    return found


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def one_column(texts, delimiter=",", **options):
    """The table of a file whose column x holds these cells."""
    rows = [["n", "x"], *([7 * index % 5, text] for index, text in enumerate(texts))]
    return read(as_csv(rows, delimiter=delimiter), **options)


def as_xlsx(**sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    body = io.BytesIO()
    workbook.save(body)
    return body.getvalue()


def as_parquet(query):
    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as connection:
        path = Path(folder, "table.parquet")
        connection.sql(query).write_parquet(str(path), compression="zstd")
        return path.read_bytes()
