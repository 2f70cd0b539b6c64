"""CSV output."""

import csv
import io

import numpy as np

from app.tables.writing import csv_chunks
from tests.app.tables.files import fitted, read, table_of


def written(table, *blocks):
    return list(csv.reader(io.StringIO(b"".join(csv_chunks(table, blocks)).decode())))


def test_text_cannot_become_a_formula_and_negative_numbers_stay():
    texts = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", 'a,"b"']
    table = table_of(**{"=name": texts, "x": [-1.5, -2, 0, None, -1e-9]})

    rows = written(table, {"label": texts, "mean": np.array([-0.25, np.nan, 1, 2, 3])})

    assert rows[0] == ["'=name", "x", "label", "mean"]
    assert rows[1] == ["'=1+1", "-1.5", "'=1+1", "-0.25"]
    assert [row[0] for row in rows[2:]] == ["'+SUM(A1)", "'-2+3", "'@cmd", 'a,"b"']
    assert [row[1] for row in rows[2:]] == ["-2", "0", "", "-1e-09"]
    assert rows[2][3] == ""


def test_columns_that_the_model_ignores_come_back_as_they_were_sent():
    encoder, _ = fitted(table_of(x=[1, 2, 3], y=[2, 3, 5]))
    table = read("ref,x,mean\n007,1,-3\n12345678901234567891,2,NA\n", encoder.expected)

    assert written(table, {"mean": [0.5]}, {"mean": [True]}) == [
        ["ref", "x", "mean_input", "mean"],
        ["007", "1", "-3", "0.5"],
        ["12345678901234567891", "2", "NA", "true"],
    ]


def test_a_long_table_comes_in_chunks_that_keep_its_order():
    table = table_of(x=range(30_000))

    chunks = list(csv_chunks(table, [{"twice": 2 * np.arange(30_000)}]))

    assert len(chunks) > 2
    assert b"".join(chunks).split()[1:] == [b"%d,%d" % (n, 2 * n) for n in range(30_000)]
