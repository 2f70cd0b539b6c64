"""A predicted file comes back in its own form, with its own cells untouched."""

import csv
import io
import json
import re
import zipfile
from datetime import timedelta
from pathlib import Path

import duckdb
import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.chart import LineChart, Reference

from app.api.warnings_header import warnings_header
from app.tables.original.added import Added, places_for
from app.tables.original.xlsx import _Sheet
from core.values import Note
from tests.app.tables.files import as_csv, as_parquet, cells, read
from tests.client import ok, rows_of

X = np.arange(40) / 4
KILNS = np.resize(["A", "Bé"], 40)
Y = 30 + 2 * X + np.resize([0.4, -0.3, 0.1, -0.5, 0.3], 40)
FIGURES = ["median", "lower 90%", "upper 90%", "mean", "sd", "extrapolated"]
NAMES = [f"y {name}" for name in FIGURES]
WORKBOOKS = Path(__file__).parent.parent / "tables" / "workbooks"


def fit(client, y=Y, target="y"):
    return client.fit(rows_of(x=X, kiln=KILNS, **{target: y}), target, family={"kind": "linear"})


@pytest.fixture(scope="module")
def model(client):
    return fit(client)


def predict(client, model, body, **options):
    path = f"/v1/models/{model['id']}/predictions"
    response = client.post(path, content=body, params={"layout": "original", **options})
    assert response.status_code == 200, response.text
    return response


def told(response):
    return {note["code"]: note for note in json.loads(response.headers["errorbar-warnings"])}


def test_a_continental_file_keeps_its_form(client):
    model = fit(client, [f"{value:.1f}%" for value in Y])
    above = "Ofen 3;;;\r\n# Mai\r\n"
    body = above + "x;kiln;start;\r\nmm;;;\r\n1,50;Bé;18:30;\r\n;;;\r\n99,0;A\r\nSumme;;;\r\n"
    first, far = client.predict(model, [{"x": 1.5, "kiln": "Bé"}, {"x": 99, "kiln": "A"}])

    response = predict(client, model, body.encode("cp1252"), thresholds=0.33, quantiles=0.25)

    def written(row, places):
        figures = [row[name] for name in ("median", "lower", "upper", "mean", "sd")]
        return ";".join(f"{100 * value:.{places}f}%".replace(".", ",") for value in figures)

    lines = response.content.decode("cp1252").split("\r\n")
    names = [*NAMES[:5], "y quantile 25%", "P(y > 33%)", NAMES[5]]
    assert lines[:4] == [*above.split("\r\n")[:2], ";".join(["x;kiln;start", *names, ""]), "mm;;;"]
    assert re.fullmatch(rf"1,50;Bé;18:30;{written(first, 2)};3\d,\d\d%;0,\d\d;no;", lines[4])
    assert lines[6].startswith(f"99,0;A;;{written(far, 1)};")
    assert lines[6].endswith(";1,0000;yes: x")
    assert [lines[5], *lines[7:]] == [";;;", "Summe;;;", ""]
    assert response.headers["content-type"] == "text/csv; charset=windows-1252"
    facts = told(response)["extrapolating"]["facts"]
    assert (facts["count"], facts["columns"][0]["column"]) == (1, "x")


@st.composite
def files(draw):
    """A file, its encoding and separator, and the x of its rows."""
    delimiter, end = draw(st.sampled_from(",;\t|")), draw(st.sampled_from(["\n", "\r\n", "\r"]))
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    mark, spare = draw(st.sampled_from(".,")), [""] * draw(st.integers(0, 2))
    remarks = st.sampled_from(["", "ok", "two\nlines", 'a "b"', "=1+1", "a;b,c", " é "])
    x = draw(st.lists(st.integers(0, 900), min_size=3, max_size=8)) * draw(
        st.sampled_from([1, 150])
    )
    rows = [
        [f"{v / 100:.2f}".replace(".", mark), "A", draw(remarks) if k < 8 else "", *spare]
        for k, v in enumerate(x)
    ]
    header = ["x", "kiln", "remark", *spare]
    for extra in draw(st.lists(st.sampled_from([[], [""] * 3, header, ["# note"]]), max_size=2)):
        rows.insert(draw(st.integers(2, len(rows))), extra)
    above = draw(st.sampled_from([[], [["Trial 7"], []]]))
    below = draw(st.sampled_from([[], [[], ["Source: our lab"]]]))
    lines = [
        as_csv([row], delimiter=delimiter, quoting=quoting)[:-2]
        for row in [*above, header, *rows, *below]
    ]
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-be"]))
    text = "\ufeff" * (encoding == "utf-16-be") + end.join(lines) + draw(st.sampled_from(["", end]))
    return text.encode(encoding), encoding, delimiter, np.array(x) / 100


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(files())
def test_without_the_added_columns_it_is_the_file_that_was_sent(client, model, file):
    body, encoding, delimiter, x = file

    content = predict(client, model, body).content

    cell = rf'{re.escape(delimiter)}"?'
    added = rf'({cell}y [a-z]+( 90%)?"?){{6}}|({cell}\d+[.,]\d+"?){{5}}{cell}no"?'
    assert re.sub(added, "", content.decode(encoding)).encode(encoding) == body
    again = cells(read(content))
    assert list(again) == ["x", "kiln", "remark", *NAMES]
    assert again["y median"] == pytest.approx(30 + 2 * x, abs=0.2)


@pytest.mark.parametrize(
    ("body", "options"),
    [
        ("  x  kiln\n 1.0    A\n 2.0    A\n 3.0    A\n", {}),
        ("# x kiln\n1.0 A\n2.0 A\n3.0 A\n", {}),
        ('"x","kiln"\n"1",1,"A"\n"2",2,"A"\n"3",3,"A"\n', {}),
        ("sep=;\nx;kiln\n1;A\n2;A\n3;A", {}),
        ('x,kiln,n\n1,A,"a\\"b"\n2,A,"c\\"d"\n3,A,e\n', {}),
        ('x,kiln\n1,A\n2,A\n3,"A', {}),
        ('x,kiln,n\n1,A,a\n2,A,b\n3,"A\n', {}),
        ("x|kiln|表\n1|A|ポ\n2|A|ポ\n3|A|\n", {"encoding": "cp932"}),
    ],
)
def test_other_layouts_read_back_with_the_added_columns(client, model, body, options):
    body = body.encode(options.get("encoding", "utf-8"))

    table = read(predict(client, model, body, **options).content, **options)

    again = {name.replace("y_", "y ").replace("_90", " 90"): v for name, v in cells(table).items()}
    assert again == cells(read(body, **options)) | {name: again[name] for name in NAMES}
    assert again["y median"] == pytest.approx([32, 34, 36], abs=0.2)


def test_one_column_gains_a_separator_that_it_does_not_hold(client):
    model = client.fit(rows_of(x=X, y=Y), family={"kind": "linear"})

    assert re.match(r"x;y median;.*\n1,5;3\d,\d\d;", predict(client, model, "x\n1,5\n2,5\n").text)


def test_added_names_clash_with_none_and_added_text_is_no_formula(client):
    model = fit(client, np.where(X < 5, "=cmd|a", "+b,c"), "@y")

    once = predict(client, model, "x,kiln\n1,A\n9,A\n").content
    header, *rows = csv.reader(io.StringIO(predict(client, model, once).text))

    names = ["'@y predicted", "P(@y = +b,c)", "P(@y = =cmd|a)", "'@y extrapolated"]
    assert header[2:] == [*names, *(f"{name} (2)" for name in names)]
    assert [row[6] for row in rows] == ["'=cmd|a", "'+b,c"]


def test_a_workbook_keeps_every_other_part_and_cell(client):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Runs & more")
    for row in [[None, "Title"], [], [None, "x", "kiln", "y"]]:
        sheet.append(row)
    for line, (x, kiln, y) in enumerate(zip(X, KILNS, Y, strict=True), 4):
        sheet.append([None, x, kiln, round(y / 100, 3), f"=B{line}*2"])
        sheet[f"D{line}"].number_format = "0.0%"
    sheet["G5"].number_format = sheet["Z5"].number_format = "0.000"
    chart = LineChart()
    chart.add_data(Reference(sheet, 2, 4, 2, 9))
    book.active.add_chart(chart)
    book.save(sent := io.BytesIO())
    dataset = client.post("/v1/datasets", content=sent.getvalue()).json()
    request = {"dataset_id": dataset["id"], "target": "y", "family": {"kind": "linear"}}
    model = ok(client.post("/v1/models?wait=60", json=request))
    (expected,) = client.predict(model, [{"x": X[1], "kiln": KILNS[1]}])

    got = io.BytesIO(predict(client, model, sent.getvalue()).content)

    before, after = zipfile.ZipFile(sent), zipfile.ZipFile(got)
    changed = {name for name in before.namelist() if before.read(name) != after.read(name)}
    assert changed == {"xl/styles.xml", "xl/worksheets/sheet2.xml"}
    new = openpyxl.load_workbook(got)["Runs & more"]
    assert [row[:5] for row in new.values] == [row[:5] for row in sheet.values]
    assert [cell.value for cell in new[3][5:11]] == NAMES
    assert (new["F5"].value, new["F5"].number_format) == (round(expected["median"], 4), "0.00%")
    assert (new["K5"].value, new["Z5"].number_format) == ("no", "0.000")


def with_sheet(change):
    book, sent = openpyxl.Workbook(), io.BytesIO()
    for row in ["x", "kiln"], [1, "A"], [2, "A"]:
        book.active.append(row)
    book.save(plain := io.BytesIO())
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(sent, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if "sheet1" in name else old.read(name))
    return sent.getvalue()


SHEETS = {
    "prefixed rows": lambda xml: xml.replace(b"<row ", b'<q:row xmlns:q="q" ').replace(
        b"</row>", b"</q:row>"
    ),
    "a comment": lambda xml: b"<!-- <sheetData> -->" + xml,
    "entities": lambda xml: (
        b'<!DOCTYPE w [<!ENTITY e "<c/><c/>">]>' + xml.replace(b"</row>", b"&e;</row>")
    ),
}


@pytest.mark.parametrize("kind", SHEETS)
def test_an_unusual_sheet_reads_back_with_the_added_columns(client, model, kind):
    response = predict(client, model, with_sheet(SHEETS[kind]))

    again = cells(read(response.content))
    assert (again["x"], again["y median"]) == ([1, 2], pytest.approx([32, 34], abs=0.2))
    assert ("layout_not_kept" in told(response)) == (kind == "entities")


def test_empty_rows_and_cells_of_a_sheet_are_not_held():
    empty = b"<row/>" * 20_000 + b"<row>" + b"<c/>" * 20_000 + b"</row>"
    xml = b'<sheetData><row><c><v>1</v></c><c r="E1"/></row>' + empty + b"</sheetData>"

    sheet = _Sheet(xml, [1])

    assert (list(sheet.rows), list(sheet.blank_columns), sheet.width) == ([1], [5], 1)


def test_a_duration_is_written_as_one(client):
    model = fit(client, [f"{int(value)}:{round(value % 1 * 60):02}" for value in Y + 1])
    (expected,) = client.predict(model, [{"x": 2, "kiln": "A"}])
    book = openpyxl.Workbook()
    book.active.append(["x", "kiln"])
    book.active.append([2, "A"])
    book.save(sent := io.BytesIO())

    text = predict(client, model, "x,kiln\n2,A\n").text.splitlines()[1].split(",")[2]
    cell = openpyxl.load_workbook(
        io.BytesIO(predict(client, model, sent.getvalue()).content)
    ).active["C2"]

    hours, minutes = map(int, text.split(":"))
    assert hours + minutes / 60 == pytest.approx(expected["median"], abs=0.015)
    assert cell.value / timedelta(hours=1) == pytest.approx(expected["median"], abs=0.01)


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_a_spreadsheets_own_files_read_back_with_their_values(client, kind):
    body = (WORKBOOKS / f"trials.{kind}").read_bytes()
    own = cells(table := read(body))
    feature = next(column.name for column in table.columns if column.kind == "number")
    model = client.fit(rows_of(**{feature: X, "y": Y}), family={"kind": "linear"})

    response = predict(client, model, body)

    again = cells(read(response.content))
    assert again == own | {name: again[name] for name in NAMES}
    assert ("layout_not_kept" in told(response)) == (kind != "xlsx")


def test_parquet_json_and_a_stored_table_get_the_same_columns(client, model, tmp_path):
    row = {"x": 2, "kiln": "A", "tags": [1, 2]}
    path = f"/v1/models/{model['id']}/predictions?layout=original"
    stored = client.post("/v1/datasets", content="x,kiln\n2,A\n").json()

    from_json = client.post(path, json={"rows": [row | {"x": "2,0"}]}).text
    from_store = client.post(path, json={"dataset_id": stored["id"]}).text
    body = as_parquet("SELECT 2::TINYINT AS x, 'A' AS kiln, [1, 2] AS tags")
    (tmp_path / "a.parquet").write_bytes(predict(client, model, body).content)

    parquet = duckdb.read_parquet(str(tmp_path / "a.parquet"))
    added = from_store.splitlines()[1].removeprefix("2,A,")
    *figures, flag = added.split(",")
    assert from_json.splitlines() == [",".join([*row, *NAMES]), f'"2,0",A,"[1, 2]",{added}']
    assert (parquet.columns, parquet.types[0]) == ([*row, *NAMES], "TINYINT")
    assert parquet.fetchall() == [(*row.values(), *map(float, figures), flag)]
    assert float(figures[0]) == round(client.predict(model, [row])[0]["median"], 2)
    assert client.post(path, json={"rows": []}).text.splitlines() == [",".join(NAMES)]


def test_a_files_name_stays_text(client, model):
    path = f"/v1/models/{model['id']}/predictions?layout=original"

    response = client.post(path, files={"file": ("Mäi; a=b.csv", b"x,kiln\n2,A\n")})

    assert response.headers["content-disposition"] == (
        'attachment; filename="M_i_ a_b-predicted.csv"; '
        "filename*=UTF-8''M%C3%A4i%3B%20a%3Db-predicted.csv"
    )


@pytest.mark.parametrize(
    ("value", "spread", "unit", "text"),
    [
        (41.2678, 3.1, "", "41.3"),
        (-0.004, 3.1, "", "0.0"),
        (123456.7, 2400, "", "123500"),
        (2.00123456e11, 3e7, "", "200123000000"),
        (5.01234e14, 2e12, "", "5.012e+14"),
        (1.23456e-13, 4e-15, "", "1.235e-13"),
        (7.123456789, 0, "", "7.12346"),
        (0.55123, 0.02, "%", "55.1%"),
        (18.5123, 0.5, "h:mm", "18:31"),
        (18.5123, 0.02, "h:mm", "18:30:44"),
        (np.inf, 1, "", ""),
    ],
)
def test_digits_go_as_far_as_the_error_bar(value, spread, unit, text):
    values = np.array([value])

    assert Added("y", values, places_for(np.array([spread]), values), unit).texts(
        slice(1), "."
    ) == [text]


def test_the_header_keeps_every_code_and_the_rows_out_of_range():
    columns = [{"column": "é" * 30 + str(k), "count": 3} for k in range(200)]
    notes = [Note(f"code_{k % 12}", "é" * 100 + str(k), {"line": k}) for k in range(40)]
    notes.append(Note("extrapolating", "é" * 600, {"count": 7, "columns": columns}))

    (text,) = warnings_header(notes).values()

    kept = {note["code"]: note for note in json.loads(text)}
    assert len(text) <= 3000
    assert kept.keys() == {note.code for note in notes}
    assert all(note["message"] for note in kept.values())
    assert kept["extrapolating"]["facts"] == {"count": 7, "columns": columns[:3]}
