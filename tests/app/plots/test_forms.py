"""Axes and captions have values as the table has them."""

import re

import numpy as np
import pytest
from matplotlib.figure import Figure

from app.plots import effects, explanations, forms, marks
from app.schemas.forms import Form
from tests.app.plots.test_plots import plot, words
from tests.client import ok

PERCENT, COMMA = Form(percent=True, suffix="%"), Form(decimal=",", thousands=".")
CLOCK, LAPS = Form(time="of_day"), Form(time="duration", seconds=True)


@pytest.fixture(scope="module")
def german(client):
    rng = np.random.default_rng(0)
    damp, minutes = rng.integers(30, 80, 30), rng.integers(360, 1200, 30)
    y = 0.02 * damp + minutes / 600 + 0.05 * rng.normal(size=30)
    lines = [
        f"{d}%;{m // 60}:{m % 60:02};{v:.2f} kg".replace(".", ",")
        for d, m, v in zip(damp, minutes, y, strict=True)
    ]
    table = client.post("/v1/datasets", content="\n".join(["damp;start;y", *lines])).json()
    request = {"dataset_id": table["id"], "target": "y", "family": {"kind": "linear"}}
    return client.post("/v1/models", json=request).json()


@pytest.mark.parametrize(
    ("value", "form", "spec", "text"),
    [
        (0.55, PERCENT, ".4g", "55%"),
        (1, PERCENT, ".4g", "100%"),
        ("0.1", Form(percent=True, suffix="%", decimals=0), ".4g", "10%"),
        (0.031, forms.of_difference(PERCENT), "+.3g", "+3.1 points"),
        (18.5, CLOCK, ".4g", "18:30"),
        (18.9999, CLOCK, ".4g", "19:00"),
        (-1.51, LAPS, "+.3g", "-1:30:36"),
        (12345.6, COMMA, ",.1f", "12.345,6"),
        (-5.25, Form(prefix="$"), ".4g", "-$5.25"),
        (123456, Form(), ".4g", "123456"),
        ("1.50", COMMA, ".4g", "1.50"),
    ],
)
def test_a_value_in_a_caption(value, form, spec, text):
    assert forms.written(value, form, spec) == text


@pytest.mark.parametrize(
    ("form", "ends", "some"),
    [
        (PERCENT, (0.5, 0.52), {"50.00%", "50.25%"}),
        (PERCENT, (0.001, 1), {"0.1%", "100%"}),
        (CLOCK, (17.9, 19.6), {"18:00", "18:30"}),
        (CLOCK, (-4, 28), {"0:00", "12:00", ""}),
        (LAPS, (1, 1.02), {"1:00:00", "1:00:30"}),
        (LAPS, (1, 1.0005), {"1:00:00.0", "1:00:01.0"}),
        (LAPS, (0, 500), {"100:00:00"}),
        (COMMA, (-1, 1), {"−0,50", "0,00"}),
        (COMMA, (0, 4000), {"2.000"}),
        (COMMA, (1e11, 3e11), {"1,5e11"}),
    ],
)
def test_ticks(form, ends, some):
    axes = Figure().subplots()
    axes.set_xlim(ends)
    if ends[0] == 0.001:
        marks.log_axis(axes, "x", np.array(ends))
    forms.mark(axes.xaxis, form)

    assert some <= {each.get_text() for each in axes.get_xticklabels()}


def test_a_models_plots(client, german):
    along = words(plot(client, german, "fit", feature="start"))
    assert {"12:00", "3,00"} <= set(along.split())
    assert re.search(r"At damp = \d\d(,5)?%", along)
    assert "y (kg)" in along

    errors = words(plot(client, german, "residuals", feature="damp"))
    assert "50%" in errors.split()
    assert not re.search(r"\d\.\d", along + errors)


def test_effects_and_reasons(client, german):
    def texts(drawing, question, **request):
        answer = ok(client.post(f"/v1/models/{german['id']}/{question}", json=request))
        (axes,) = drawing.draw(answer, 720, {"damp": PERCENT, "start": CLOCK, "y": PERCENT}).axes
        return {axes.get_xlabel(), *(each.get_text() for each in axes.get_yticklabels())}

    change = {"feature": "start", "from": 9, "to": 18.5}
    assert texts(effects, "effects", **change) == {"Change in y (points)", "start: 9:00 → 18:30"}
    rows = [{"damp": 0.55, "start": 18.5}]
    assert texts(explanations, "explanations", rows=rows) == {"y", "damp = 55%", "start = 18:30"}
