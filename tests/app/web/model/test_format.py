"""How the page writes values, and that the service reads back what it writes."""

import pytest

from tests.app.web.model.pages import asked
from tests.app.web.using import csv_of, fitted

COMMA = {"decimal": ",", "thousands": "."}
PERCENT = {"percent": True, "suffix": "%"}
CLOCK = {"time": "of_day"}
WRITTEN = [
    ("figure", [41.2345, 2.1], "41.2"),
    ("figure", [9.996, 0.31], "10.00"),
    ("figure", [12345.6, 1200], "12,300"),
    ("figure", [12345.6, 1200, {}], "12\u202f300"),
    ("figure", [2.13456789012e11, 4e9], "2.135e11"),
    ("figure", [5.00123e14, 3e11], "5.0012e14"),
    ("figure", [-1.23456e-13, 2e-15], "−1.235e−13"),
    ("figure", [-8e-5, 2.3e-4], "−0.00008"),
    ("figure", [-0.004, 2], "0.0"),
    ("figure", [0.7, 30], "1"),
    ("figure", [1 / 3, 1e-17], "0.333333333333"),
    ("figure", [1234.56, None], "1,230"),
    ("figure", [0, 0], "0"),
    ("figure", [None, 1], "–"),
    ("figure", [1234.56, 3, COMMA], "1.234,6"),
    ("figure", [0.5512, 0.02, PERCENT], "55.1%"),
    ("figure", [-5.25, 1, {"prefix": "$", "suffix": " net"}], "−$5.3\u00a0net"),
    ("figure", [18.9999, 0.5, CLOCK], "19:00"),
    ("figure", [18.5042, 0.001, CLOCK], "18:30:15"),
    ("change", [0.31, 0.2], "+0.31"),
    ("change", [0.001, 0.2], "0.00"),
    ("plusMinus", [4.567e9], "±\u00a04.6e9"),
    ("cell", [0.07, PERCENT], "7%"),
    ("cell", [0.1 + 0.2], "0.3"),
    ("cell", [100], "100"),
    ("cell", [2e11], "2e11"),
    ("cell", [-7.5, COMMA], "-7,5"),
    ("cell", ["2024-04-03", {"date_pattern": "DD.MM.YYYY"}], "03.04.2024"),
    ("cell", ["2024-04-03T10:00:30", {"date_pattern": "DD.MM.YYYY"}], "2024-04-03 10:00:30"),
    ("percent", [0.999], ">99%"),
    ("chance", [0], "<1%"),
]
COLUMNS = {
    "comma": ["1,5", "22,25", "0,125", "1,250"],
    "grouped": ["1.234,5", "22.000,25", "3,5", "1.000"],
    "percent": ["55%", "7,5%", "100%", "0%"],
    "money": ["12,50 €", "3,00 €", "-7,25 €", "1200,10 €"],
    "clock": ["18:30", "06:05", "23:59", "00:10"],
    "laps": ["1:02:03", "0:59:59", "27:00:01", "2:30:00"],
    "tiny": ["1,5e-13", "2e-13", "3,25e-14", "5e14"],
    "day": ["03.04.2024", "25.12.2023", "01.01.2024", "29.02.2024"],
    "stamp": ["04/03/2024 10:00:30", "12/25/2023 23:59:59", "01/01/2024 00:00:00"] * 2,
}


@pytest.fixture
def write(browse, site):
    page = browse(site)
    script = """async (calls) => {
        const format = await import("./static/format.js");
        return calls.map(([name, given]) => format[name](...given));
    }"""
    return lambda calls: page.evaluate(script, calls)


def test_values_have_the_digits_and_marks_that_they_should(write):
    assert write([[name, given] for name, given, _ in WRITTEN]) == [text for *_, text in WRITTEN]


def test_the_service_reads_back_what_the_page_writes(browse, site, write):
    columns = {name: (cells * 3)[:12] for name, cells in COLUMNS.items()} | {"y": range(12)}
    reply = browse(site).request.post("/v1/datasets", data=csv_of(columns, ";").encode())
    table = reply.json()
    model_id = fitted(site, table["id"], features=list(COLUMNS))
    forms = {column["name"]: column["form"] for column in table["columns"]}

    rows = table["preview"][:4]
    texts = [write([["cell", [row[name], forms[name]]] for name in row]) for row in rows]
    typed = [dict(zip(row, own, strict=True)) for row, own in zip(rows, texts, strict=True)]

    alike = ("comma", "percent", "money", "laps", "day", "stamp")
    assert [typed[0][name] for name in alike] == [COLUMNS[name][0] for name in alike]
    for read, row in zip(
        asked(site, f"models/{model_id}/cells", rows=typed)["rows"], rows, strict=True
    ):
        assert read == {
            name: value if isinstance(value, str) else pytest.approx(value, rel=1e-11, abs=0)
            for name, value in row.items()
        }
