"""A value means at prediction what it meant in training, through the HTTP API."""

from datetime import datetime, timedelta

import numpy as np
import pytest

from app.encoding.encoder import Encoder
from tests.app.tables.files import as_csv, encode, fitted, notes, read, table_of
from tests.app.tables.workbooks.make import FOLDER
from tests.client import codes, ok, problem, rows_of

LINEAR = {"family": {"kind": "linear"}, "noise": {"kind": "gaussian"}}
FLAGS = np.arange(40) % 2
Y = 10 * FLAGS + np.random.default_rng(0).normal(0, 0.1, 40)
TRUE = [True, 1, "1", "TRUE", "yes", "Y", "t", "On", "WAHR", ".TRUE.", "1.0"]
FALSE = [False, 0, "0", "False", "NO", "n", "F", "off", "FALSCH", ".false.", "0.0"]
HOURS = np.arange(120)
CLOCK = [(datetime(2024, 6, 1) + timedelta(hours=int(hour))).isoformat() for hour in HOURS]
WAVE = 20 + 5 * np.cos(2 * np.pi * (HOURS - 14) / 24) + np.resize(Y - 10 * FLAGS, 120)


@pytest.mark.parametrize("options", [{}, {"categorical": ("flag",)}])
@pytest.mark.parametrize("pair", [(0, 1), (False, True), ("no", "yes"), ("N", "Y"), ("F", "T")])
def test_a_boolean_in_any_spelling(pair, options):
    encoder, training = fitted(table_of(flag=[pair[flag] for flag in FLAGS], y=Y), **options)

    for spellings, row in (FALSE, 0), (TRUE, 1):
        stored = read(as_csv([["flag", "n"], *([text, 1] for text in spellings[3:])]))
        for encoded in encode(encoder, flag=spellings), encoder.encode(stored):
            assert (encoded.x == training.x[row]).all()
            assert encoded.warnings == ()


def test_a_word_is_no_boolean_where_training_had_none(client):
    compass, _ = fitted(table_of(flag=[*"NS"] * 20, y=Y))
    model = client.fit(rows_of(dose=5 * FLAGS, y=Y), **LINEAR)

    assert "unseen_category" in notes(encode(compass, flag=["false"]))
    assert "'no'" in problem(client.ask(model, "predictions", rows=[{"dose": "no"}]))["detail"]


def test_a_time_without_a_zone_is_on_the_training_clock(client):
    model = client.fit(rows_of(time=[f"{time}+09:00" for time in CLOCK], y=WAVE), **LINEAR)
    route = f"/v1/models/{model['id']}/predictions"
    stored = ok(client.post("/v1/datasets", content="time\n2024-06-03 14:00\n"), 201)

    zoned = ok(client.post(route, content="time\n2024-06-03T14:00+09:00\n2024-06-03T05:00Z\n"))
    bare = ok(client.post(route, content="time\n2024-06-03 14:00\n"))
    by_id = ok(client.post(route, json={"dataset_id": stored["id"]}))
    echo = client.post(route, content="time\n2024-06-03 14:00\n", headers={"accept": "text/csv"})

    means = [row["mean"] for reply in (zoned, bare, by_id) for row in reply["predictions"]]
    assert means == pytest.approx([25] * 4, abs=0.1)
    assert [codes(reply) for reply in (zoned, bare, by_id)] == [set(), {"time_zone"}, {"time_zone"}]
    assert "2024-06-03T14:00:00+09:00" in echo.text
    bounds = {"time": {"lower": "2024-06-03 12:00", "upper": "2024-06-03 13:00"}}
    (found,) = ok(client.ask(model, "suggestions", bounds=bounds, count=1))["suggestions"]
    assert "2024-06-03T12:00:00+09:00" <= found["row"]["time"] <= "2024-06-03T13:00:00+09:00"


def test_the_times_that_a_model_reports_mean_the_same_when_sent_back():
    encoder, _ = fitted(table_of(time=[f"{time}-07:00" for time in CLOCK], y=WAVE))
    (feature,) = encoder.features

    encoded = encode(encoder, time=[feature.describe()[end] for end in ("lower", "upper")])

    assert encoded.values.columns[0].tolist() == [feature.lower, feature.upper]


def test_a_zone_that_training_lacked_is_named():
    encoder, _ = fitted(table_of(time=CLOCK, y=WAVE))
    fields = encoder.to_json()
    del fields["features"][0]["style"]["zone"]
    zoned = {"time": ["2024-06-03T14:00+09:00"]}

    assert "time_zone" in notes(table_of(encoder.expected, **zoned))
    assert "time_zone" in notes(encoder.encode(table_of(**zoned)))
    assert "time_zone" in notes(table_of(time=[CLOCK[0], *zoned["time"]]))
    assert table_of(encoder.expected, time=CLOCK[:1]).warnings == ()
    # A model of the first release did not record its zone.
    assert table_of(Encoder.from_json(fields).expected, **zoned).warnings == ()


def test_the_reading_options_serve_uploads_and_predictions(client):
    def text(rows):
        lines = ["% 試験", "温度,y", "0,0", *(f"{x},{y}" for x, y in rows)]
        return "\n".join(lines).encode("shift_jis")

    options = {"encoding": "shift_jis", "comment": "%", "skip_below": 1}
    upload = client.post("/v1/datasets", params=options, content=text(zip(FLAGS, Y, strict=True)))
    model = client.fit(rows_of(温度=FLAGS, y=Y), **LINEAR)
    route = f"/v1/models/{model['id']}/predictions"

    (prediction,) = ok(client.post(route, params=options, content=text([(1, "")])))["predictions"]

    assert ok(upload, 201)["id"] == model["dataset_id"]
    assert prediction["mean"] == pytest.approx(10, abs=0.1)
    kept = client.post("/v1/datasets?comment=", content="# x,y\n1,2\n")
    assert ok(kept, 201)["preview"] == [{"# x": 1, "y": 2}]


def test_xls_and_ods_are_uploaded_as_they_are(client):
    types = {"xls": "application/vnd.ms-excel", "ods": "application/octet-stream"}
    replies = [
        client.post(
            "/v1/datasets",
            content=(FOLDER / f"trials.{extension}").read_bytes(),
            headers={"content-type": media_type},
        )
        for extension, media_type in types.items()
    ]

    assert [reply.status_code for reply in replies] == [201, 200]
