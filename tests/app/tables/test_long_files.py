"""Taking a long file a block at a time gives what judging each of its rows gives."""

import random

import pytest

from app.errors import ProblemError
from app.tables.columns import numbers
from app.tables.formats import delimited
from app.tables.layout import runs
from tests.app.tables.files import read

ODD_LINES = [
    *["", ",,,", "\t,\xa0,\t,\t", "1,2", "1,2,3,4,5", "7,,,", "Note,,,", "Version,2.6,,", "prose"],
    *["x,y,z,kind", " X ,Y,z,kind", "# a,b,c,d", '# a,"b', "#12,1,2,A", "Total,1,2,A", "mean,1,2,"],
    *['1,2,3,"A\nB"', '1,2,3,"A', '"1",2,"3,5",A', " 1, 2,  3, A", "1,2,3,,,", "1,293,850,A"],
    *["\np,q,r,s", "\n" + "low,high,mid,A\n" * 30, "1.234.567,2,3,A", "1,2,3,é"],
]


def long_file(seed):
    rng = random.Random(seed)
    digits = rng.choice([1, 3])
    lines = [
        ",".join([*(f"{rng.uniform(1, 99):.{digits}f}" for _ in "xyz"), rng.choice("AB")])
        for _ in range(rng.randrange(1500, 2000))
    ]
    for odd in (ODD_LINES[seed % len(ODD_LINES)], rng.choice(ODD_LINES))[: 1 + seed % 2]:
        lines.insert(rng.choice([rng.randrange(len(lines)), len(lines)]), odd)
    text = "\n".join(["x,y,z,kind", *lines]) + rng.choice(["", "\n"])
    delimiter = rng.choice(",,; ")
    return text.replace(",", delimiter).replace(".", "," if delimiter == ";" else ".")


def outcome(body):
    try:
        table = read(body)
    except ProblemError as error:
        return error.note
    return table.content_id(), table.warnings, [column.style for column in table.columns]


@pytest.mark.parametrize("seed", range(len(ODD_LINES)))
def test_blocks_change_nothing(seed, monkeypatch):
    body = long_file(seed)
    quick = outcome(body)

    monkeypatch.setattr(delimited, "_even_columns", lambda *_: ())
    monkeypatch.setattr(numbers, "all_have_one", lambda *_: False)

    assert outcome(body) == quick


def test_most_rows_of_a_plain_file_are_not_judged(monkeypatch):
    judged = []
    monkeypatch.setattr(runs.Body, "_repeats_header", lambda _, row: judged.append(row))

    table = read("x,y\n" + "".join(f"{k},{k % 7}.5\n" for k in range(20_000)))

    assert table.columns[0].values.tolist() == list(range(20_000))
    assert len(judged) < 2000
