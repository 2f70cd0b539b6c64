"""Plots of targets that have ends, bounds or known errors."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.app.plots.test_plots import KINDS, drawn  # noqa: F401 (a fixture)
from tests.client import rows_of
from tests.targets import LINEAR, QUICK, columns, every_kind, fitted

# ruff: noqa: F811 (the fixture is an argument)


def labels(figure):
    return [text.get_text() for text in figure.legends[0].texts]


@every_kind
def test_every_plot_answers(client, drawn, kind):
    model = fitted(client, kind, inference=QUICK["hmc"])

    for name in KINDS:
        assert drawn(model, name).axes[0].has_data()


@pytest.mark.parametrize(
    ("kind", "ends"), [("count", (0, np.inf)), ("nonnegative", (0, np.inf)), ("bounded", (-1, 1))]
)
def test_bands_and_moved_rows_are_possible(client, drawn, kind, ends):
    (axes,) = drawn(fitted(client, kind), "fit").axes
    outer, inner, dots = axes.collections
    moved, mean = dots.get_offsets()[:, 1], axes.lines[0].get_ydata()

    for y in moved, *(band.get_paths()[0].vertices[:, 1] for band in (outer, inner)):
        assert ends[0] <= y.min() < y.max() <= ends[1]
    assert inner.get_paths()[0].vertices[:, 1].min() < mean.min()
    assert kind != "count" or not (moved % 1).any()


def test_under_a_log_rows_are_moved_by_a_factor(client, drawn):
    model, table = fitted(client, "positive"), columns("positive")
    slope = client.read(model, "posterior")["mean"][2]

    moved = drawn(model, "fit", feature="a").axes[0].collections[2].get_offsets()[:, 1]

    assert_allclose(moved, table["y"] * np.exp(slope * (np.median(table["b"]) - table["b"])), 0.12)


@pytest.mark.parametrize("name", ["fit", "residuals"])
def test_bounds_are_drawn_as_bounds(client, drawn, name):
    figure = drawn(fitted(client, "censored"), name)

    assert "At least" in labels(figure)
    assert len(figure.axes[0].collections[-1].get_offsets()) == np.sum(
        columns("censored")["failed"] == 0
    )


def test_known_errors_are_drawn(client, drawn):
    figure = drawn(fitted(client, "known errors"), "fit")

    lengths = [np.ptp(line[:, 1]) for line in figure.axes[0].collections[2].get_segments()]

    assert_allclose(lengths, 2 * columns("known errors")["se"])


def test_values_that_span_orders_of_magnitude_get_log_axes(client, drawn, rng):
    x = np.exp(rng.uniform(0, 9, 40))
    model = client.fit(
        rows_of(x=x, y=x * rng.lognormal(0, 0.2, 40)), outcome={"transform": "log"}, **LINEAR
    )

    (wide,), (plain,) = drawn(model, "fit").axes, drawn(fitted(client, "bounded"), "fit").axes

    assert (wide.get_xscale(), wide.get_yscale()) == ("log", "log")
    assert (plain.get_xscale(), plain.get_yscale()) == ("linear", "linear")
    assert "1,000" in [label.get_text() for label in wide.get_yticklabels()]
    assert "÷" in drawn(model, "residuals").axes[0].get_ylabel()
