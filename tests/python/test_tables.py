"""Every kind of table reaches the service as its file would, and answers come back in kind."""

import io
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from typer.testing import CliRunner

from app.cli.main import cli
from errorbar import Client, ErrorbarWarning, InvalidError, _tables

LINEAR = {"family": "linear", "noise": "gaussian"}
CSV = b"""small,count,kiln,fired,day,moment,price
0.1,1,A,true,2024-01-31,2024-01-31T08:30:00,1.25
,,,,,,7
2.5,3,B,false,2024-02-29,2024-02-29T00:00:01,
"""
DAYS = [date(2024, 1, 31), None, date(2024, 2, 29)]
MOMENTS = [
    datetime(2024, 1, 31, 8, 30, tzinfo=UTC),
    None,
    datetime(2024, 2, 29, 0, 0, 1, tzinfo=UTC),
]
COLUMNS = {
    "small": np.array([0.1, np.nan, 2.5], dtype=np.float32),
    "count": [1, None, np.int8(3)],
    "kiln": ["A", None, "B"],
    "fired": [True, None, np.False_],
    "day": np.array(DAYS, dtype="datetime64[ns]"),
    "moment": MOMENTS,
    "price": [Decimal("1.25"), Decimal(7), None],
}
PLAIN = COLUMNS | {"count": [1, None, 3], "fired": [True, None, False], "day": DAYS}
TYPED = pd.DataFrame(COLUMNS).astype({"count": "Int64", "kiln": "category", "fired": "boolean"})
TABLES = {
    "columns": COLUMNS,
    "rows": [dict(zip(COLUMNS, row, strict=True)) for row in zip(*COLUMNS.values(), strict=True)],
    "pandas": pd.DataFrame(COLUMNS),
    "nullable": TYPED.astype({"small": "Float32"}),
    "zoned": TYPED.assign(moment=TYPED["moment"].dt.tz_convert("+09:00")),
    "polars": pl.DataFrame(PLAIN),
    "lazy": pl.LazyFrame(PLAIN).with_columns(pl.col("kiln").cast(pl.Categorical)),
}


@pytest.mark.parametrize("parquet", [False, True], ids=["json", "parquet"])
@pytest.mark.parametrize("kind", TABLES)
def test_a_table_has_the_id_of_its_file(api, kind, parquet, monkeypatch):
    monkeypatch.setattr(_tables, "PARQUET_CELLS", 0 if parquet else 100)

    assert api.upload(TABLES[kind]) == api.upload(CSV)
    assert ("content" in _tables.read(TABLES[kind]).body()) == (parquet and kind != "rows")


@pytest.mark.filterwarnings("ignore::errorbar.ErrorbarWarning")
@pytest.mark.parametrize(
    "columns",
    [
        {"T": [1.5, 2], "t": [3, 4]},
        {"": [1.5, 2], 'a "b"; c': ["x", "'"]},
        {"code": np.array([2**60 + 1, 2**60 + 2]), "x": np.array([1.5, np.inf])},
        {"mixed": [1.5, "<5"], "none": [None, None]},
    ],
)
def test_size_does_not_change_how_a_table_is_read(api, columns, monkeypatch):
    small = api.upload(columns)
    monkeypatch.setattr(_tables, "PARQUET_CELLS", 0)

    assert api.upload(columns).json == small.json


def test_a_large_frame_gets_the_same_predictions(model, frame, monkeypatch):
    small = model.predict(frame, level=0.5)
    monkeypatch.setattr(_tables, "PARQUET_CELLS", 0)

    pd.testing.assert_frame_equal(model.predict(frame, level=0.5), small)


def test_a_file_is_a_path_its_bytes_or_open_and_takes_options(api, tmp_path):
    (tmp_path / "mixes.csv").write_text("a title\nx;y\n1,5;?!\n2,5;7\n")
    path, options = tmp_path / "mixes.csv", {"skip": 1, "decimal": ",", "missing": ["?!"]}

    named = api.upload(path, **options)

    assert (named.name, named.json["preview"][0]) == ("mixes", {"x": 1.5, "y": None})
    for same in (str(path), io.BytesIO(path.read_bytes()), io.StringIO(path.read_text())):
        assert api.upload(same, **options) == named
    with pytest.raises(InvalidError, match="no option 'sheat'"):
        api.upload(path, sheat=1)


def test_arrays_have_numbered_columns_and_a_target_beside_them(api, frame):
    X = np.column_stack([frame["x"], frame["kiln"] == "B"])

    model = api.fit(X, frame["y"].to_numpy(), **LINEAR)

    assert (model.summary["features"], model.summary["target"]) == (["x0", "x1"], "y")
    assert model.predict([[1, 1]])[0]["mean"] == pytest.approx(6, abs=0.2)
    assert model.evaluate([[1, 1]], [16])["rmse"] == pytest.approx(10, abs=0.2)
    with pytest.warns(ErrorbarWarning, match="missing_features"):
        model.predict(np.ma.array([[1.0, 1.0]], mask=[[True, False]]))


def test_a_target_beside_a_frame_replaces_none_of_its_columns(api, frame):
    model = api.fit(frame[["x", "kiln"]].rename(columns={"x": "Y"}), frame["y"], **LINEAR)

    assert (model.summary["features"], model.summary["target"]) == (["Y", "kiln"], "y_target")


@pytest.mark.filterwarnings("ignore::errorbar.ErrorbarWarning")
def test_categories_stay_categories_and_an_index_counts_only_if_named(api, frame):
    coded = frame.assign(kiln=pd.Categorical(np.resize(["010", "020"], 40))).set_index("x")

    without = api.fit(coded, "y", **LINEAR)
    named = api.fit(coded, "y", features=["x", "kiln"], **LINEAR)
    classes = api.fit(coded.reset_index(), "kiln", family="linear")

    assert [(f["name"], f["kind"]) for f in without.summary["feature_details"]] == [
        ("kiln", "category")
    ]
    assert np.abs(named.predict(coded)["mean"] - coded["y"]).max() < 1
    assert classes.summary["classes"] == ["10", "20"]


def test_what_is_changed_on_the_way_is_told(api):
    with pytest.warns(ErrorbarWarning, match="unreadable_cells.*'inf'"):
        api.upload(pd.DataFrame({"x": [1.5, 2, 3, np.inf]}))
    with pytest.warns(ErrorbarWarning, match="sent as seconds"):
        stored = api.upload(pd.DataFrame({"took": pd.to_timedelta(["1min", None])}))

    assert stored.json["preview"] == [{"took": 60}, {"took": None}]


@pytest.mark.parametrize(
    ("table", "target", "error", "words"),
    [
        (np.zeros(3), "y", TypeError, "no table"),
        (pd.Series({"x": 1}), "y", TypeError, "no table"),
        (None, "y", TypeError, "no table"),
        ({"x": [1, 2], "y": [1]}, "y", ValueError, "same number of rows"),
        (np.zeros((3, 2)), [1, 2], ValueError, "same number of rows"),
        (np.zeros((3, 2)), np.zeros((3, 2)), TypeError, "one value for each row"),
        (pd.DataFrame([[1, 2]], columns=[1, "1"]), "y", ValueError, "name of its own"),
        (b"x\n1\n", [1], TypeError, "one of its columns"),
        ("absent.csv", "y", FileNotFoundError, "absent.csv"),
        ([{"x": [1], "y": 1}], "y", InvalidError, "is a list or an object"),
    ],
)
def test_what_is_no_table_is_refused_in_plain_words(api, table, target, error, words):
    with pytest.raises(error, match=words):
        api.fit(table, target)


def test_predictions_come_back_as_the_rows_came(api, url, model, frame):
    rows, asked = frame.iloc[[7, 3]], {"quantiles": np.array([0.25]), "thresholds": (4, 5.5)}
    path, query = f"/v1/models/{model.id}/predictions", {k: list(v) for k, v in asked.items()}
    body = {"rows": rows.to_dict("records")}
    with api.stream("POST", path, "text/csv", json=body, params=query) as response:
        known = pd.read_csv(io.BytesIO(response.read())).iloc[:, 3:].set_axis([107, 103])

    found = model.predict(rows, **asked)
    polars = model.predict(pl.DataFrame(body["rows"]), **asked)
    listed = model.predict(body["rows"], **asked)

    pd.testing.assert_frame_equal(found.drop(columns="median"), known)
    assert polars.to_dict(as_series=False) == found.to_dict("list")
    assert listed == api.request("POST", path, json=body, params=query)["predictions"]
    assert model.predict(api.upload(rows), **asked) == listed
    assert model.predict(body["rows"][0])[0]["sd"] == pytest.approx(listed[0]["sd"])
    assert model.predict(rows[:0], **asked).dtypes.to_dict() == found.dtypes.to_dict()
    always = Client(url, "secret", frames="polars").model(model.id)
    assert always.predict(rows.to_csv(index=False).encode(), **asked).equals(polars)


@pytest.mark.filterwarnings("ignore::errorbar.ErrorbarWarning")
def test_classes_have_a_column_each(api, frame):
    table = pl.DataFrame(frame.to_dict("list"))
    model = api.fit(table, "kiln", family="linear")

    found = model.predict(table)

    assert found["label"].to_list() == frame["kiln"].tolist()
    assert (found["probability_A"] + found["probability_B"]).to_numpy() == pytest.approx(1)
    assert model.predict(table[:0]).schema == found.schema
    assert isinstance(model.posterior(), pl.DataFrame)


def test_a_file_comes_back_in_its_own_form_here_and_from_the_command(model, url, tmp_path):
    sent, kept, written = (tmp_path / name for name in ("sent.xlsx", "kept.xlsx", "written.xlsx"))
    pd.DataFrame({"x": [0.5], "kiln": ["B"]}).to_excel(sent, index=False)
    line = ["predict", model.id, str(sent), "--layout", "original", "-o", str(written)]

    model.predict_file(sent, kept, level=0.5)
    result = CliRunner().invoke(cli, [*line, "--level", "0.5", "--url", url, "--key", "secret"])

    assert result.exit_code == 0, result.output
    assert pd.read_excel(kept, engine="calamine").equals(pd.read_excel(written, engine="calamine"))
    (expected,) = model.predict(sent, level=0.5)
    assert pd.read_excel(kept, engine="calamine")["y upper 50%"][0] == round(expected["upper"], 2)
    assert model.read_cells({"x": "0,5"}) == [{"x": 0.5}]
