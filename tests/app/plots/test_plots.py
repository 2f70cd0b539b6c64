import io
from concurrent.futures import ThreadPoolExecutor
from typing import get_args
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread

from app.plots import drawing
from app.schemas.plots import PlotKind
from tests.assortment import LINE, LINEAR, MIXED, NAMES, assorted
from tests.client import ok, problem, rows_of

KINDS = get_args(PlotKind)
SAMPLED = ("metropolis", "hmc", "sampled classes")
IMPOSSIBLE = {
    "prior": ("calibration", "residuals", "relevance"),
    "featureless": ("fit", "relevance"),
    "hypotheses": ("relevance",),
}


def plot(client, model, kind, accept="*/*", **options):
    path = f"/v1/models/{model['id']}/plots/{kind}"
    return client.get(path, params=options, headers={"Accept": accept})


def words(response):
    """All the text of an SVG, which must be well formed and hold no script."""
    assert response.status_code == 200, response.text
    assert response.headers["content-type"] == "image/svg+xml"
    root = ElementTree.fromstring(response.content)
    assert not any(node.tag.endswith("script") for node in root.iter())
    return " ".join(node.text for node in root.iterfind(".//{*}text"))


@pytest.fixture
def drawn(client, monkeypatch):
    """The figure behind a request, unpainted, so that its numbers can be read."""
    figures = []
    monkeypatch.setattr(drawing.Figure, "savefig", lambda self, *a, **k: figures.append(self))

    def draw(model, kind, **options):
        response = plot(client, model, kind, **options)
        assert response.status_code == 200, response.text
        return figures.pop()

    return draw


@pytest.mark.parametrize("name", NAMES)
def test_every_kind_is_drawn_or_refused_with_advice(client, drawn, name):
    model = assorted(client, name)
    for kind in KINDS:
        if kind in IMPOSSIBLE.get(name, ()) or (kind == "trace" and name not in SAMPLED):
            assert "`" in problem(plot(client, model, kind), 409)["detail"]
        else:
            assert drawn(model, kind).axes[0].has_data()


def test_the_bands_are_the_predictions(client, drawn):
    model = assorted(client, "line")
    (axes,) = drawn(model, "fit").axes
    x, mean = axes.lines[0].get_xydata().T
    outer, inner, dots = axes.collections
    first = client.predict(model, rows_of(x=x[:1]))[0]

    def ends(band):
        heights = [y for place, y in band.get_paths()[0].vertices if place == x[0]]
        return min(heights), max(heights)

    assert mean[0] == pytest.approx(first["mean"])
    assert ends(outer) == pytest.approx((first["lower"], first["upper"]))
    assert np.ptp(ends(inner)) == pytest.approx(2 * 1.644854 * first["weight_sd"])
    assert dots.get_offsets().tolist() == [[row["x"], row["y"]] for row in LINE]


def test_rows_are_moved_to_the_values_at_which_other_features_are_held(client, drawn):
    a, b, noise = np.random.default_rng(1).normal(size=(3, 31))
    model = client.fit(rows_of(a=a, b=b, y=a + 5 * b + 0.01 * noise), **LINEAR)

    x, y = drawn(model, "fit", feature=" A").axes[0].collections[2].get_offsets().T

    assert y.data == pytest.approx(x.data + 5 * np.median(b), abs=0.05)
    assert drawn(model, "fit").axes[0].get_xlabel() == "b"


def test_the_surface_is_the_predicted_probability(client, drawn):
    model = assorted(client, "two classes")
    (image,) = drawn(model, "fit", feature=["b", "a"]).axes[0].images
    values, (left, right, bottom, top) = image.get_array(), image.get_extent()
    half = 0.5 / len(values)
    corner = {"b": right - half * (right - left), "a": bottom + half * (top - bottom)}

    assert values[0, -1] == pytest.approx(
        client.predict(model, [corner])[0]["probabilities"]["yes"]
    )


@pytest.mark.parametrize(("name", "tolerance"), [("line", 1e-3), ("grid", 0.01)])
def test_prior_and_posterior_rings_are_the_closed_forms(client, drawn, name, tolerance):
    design, y = np.array([[1, row["x"]] for row in LINE]), [row["y"] for row in LINE]
    precision = 2 * np.eye(2) + 11 * design.T @ design
    beliefs = (
        (np.zeros(2), 2 * np.eye(2)),
        (np.linalg.solve(precision, 11 * design.T @ y), precision),
    )

    for axes, (mean, matrix) in zip(
        drawn(assorted(client, name), "posterior").axes, beliefs, strict=True
    ):
        ring = axes.patches[0].get_xy() - mean
        squares = np.einsum("ri,ij,rj->r", ring, matrix, ring)
        assert squares == pytest.approx(-2 * np.log(0.1), rel=tolerance)


def test_weights_are_drawn_in_the_units_of_the_table(client, drawn):
    model = assorted(client, "mixed")
    read = client.read(model, "posterior")
    x, density = (
        drawn(model, "posterior", weight="intercept")
        .axes[1]
        .collections[0]
        .get_paths()[0]
        .vertices.T
    )

    assert x[density.argmax()] == pytest.approx(read["mean"][0])
    assert density.max() == pytest.approx(1 / (read["sd"][0] * np.sqrt(2 * np.pi)))


def test_calibration_on_other_rows_shows_their_coverage(client, drawn):
    model = assorted(client, "line")
    rows = rows_of(x=np.linspace(0, 2, 50), y=np.random.default_rng(0).normal(1.7, 0.6, 50))
    dataset = client.post("/v1/datasets", json={"rows": rows}).json()
    expected = ok(client.ask(model, "evaluations", rows=rows))["coverage"]

    curve = drawn(model, "calibration", dataset_id=dataset["id"]).axes[0].lines[1].get_xydata()

    assert np.interp([0.5, 0.9], *curve.T) == pytest.approx([expected["0.5"], expected["0.9"]])
    assert expected["0.9"] < 0.7


@pytest.mark.parametrize("feature", ["day", "kiln", "size", "a"])
def test_every_kind_of_feature_is_an_axis(client, feature):
    marks = {"day": "2023", "kiln": "_C", "size": "1.5", "a": "40 training rows"}
    assert marks[feature] in words(plot(client, assorted(client, "mixed"), "fit", feature=feature))


def test_dates_may_reach_the_ends_of_the_calendar(client):
    rows = rows_of(day=["0001-01-01", "2020-01-01", "9999-12-31"], y=[1, 3, 2])
    model = client.fit(rows, features=["day"], **LINEAR)

    for kind in ("fit", "residuals"):
        assert "400" in words(plot(client, model, kind, feature="day"))


def test_classes_are_drawn_over_categories_and_dates(client):
    rows = [row | {"y": f"class {index % 9}"} for index, row in enumerate(MIXED)]
    model = client.fit(rows, family={"kind": "linear"})

    assert "3 others" in words(plot(client, model, "fit", feature=["kiln", "day"]))
    assert "_C" in words(plot(client, model, "fit", feature="kiln"))
    assert "2023" in words(plot(client, model, "residuals", feature="day"))


def test_names_stay_text(client):
    a, b = np.random.default_rng(0).normal(size=(2, 20))
    rows = rows_of(**{"<script>": a, "$x_{$": b, "重さ\x0b-->": a + b})
    model = client.fit(rows, "重さ\x0b-->", **LINEAR)

    for kind in ("fit", "relevance", "posterior"):
        text = words(plot(client, model, kind))
        assert "<script>" in text
        assert "$x_{$" in text
    assert "重さ -->" in words(plot(client, model, "residuals"))


def test_a_png_comes_by_accept_or_by_format(client):
    model = assorted(client, "hypotheses")
    accepted = plot(client, model, "posterior", "image/png", width=400)

    assert imread(io.BytesIO(accepted.content)).shape[1] == 800
    assert plot(client, model, "posterior", format="png", width=400).content == accepted.content


def test_plots_drawn_at_once_are_those_drawn_alone(client):
    model, kinds = assorted(client, "metropolis"), ("trace", "calibration")
    alone = [words(plot(client, model, kind)) for kind in kinds]

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda kind: plot(client, model, kind), kinds * 2))

    assert [words(response) for response in together] == alone * 2
    assert together[0].content == together[2].content


@pytest.mark.parametrize(
    ("kind", "options", "told"),
    [
        ("fit", {"feature": "z"}, "no feature 'z': 'x'"),
        ("fit", {"feature": ["x", "x"]}, "one feature"),
        ("posterior", {"weight": "z"}, "'intercept' and 'x'"),
        ("posterior", {"member": 1}, "0 to 0"),
        ("relevance", {"feature": "x"}, "leave out `feature`"),
        ("pie", {}, "calibration"),
    ],
)
def test_a_bad_option_is_named(client, kind, options, told):
    assert told in problem(plot(client, assorted(client, "line"), kind, **options))["detail"]
