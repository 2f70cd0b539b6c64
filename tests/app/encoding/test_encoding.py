"""From a table to the arrays that are fitted."""

from datetime import date, timedelta

import numpy as np
import pytest

from app.encoding.training import MOST_LEVELS
from app.errors import InvalidError
from core.distributions.warps import Warp
from tests.app.tables.files import encode, fitted, notes, read, table_of

RNG = np.random.default_rng(0)
X, Z, Y = RNG.normal(size=(3, 60))


def names(encoder):
    return [each.name for each in encoder.inputs]


def test_numbers_are_standardised_or_exactly_raw():
    table = table_of(x=3 * X + 5, y=2 * Y - 1)

    _, scaled = fitted(table)
    _, raw = fitted(table, standardize=False)
    _, uncentred = fitted(table, centre=False)

    assert scaled.x[:, 0] == pytest.approx((X - X.mean()) / X.std())
    assert np.array_equal(scaled.target.y, 2 * Y - 1)
    assert np.array_equal(raw.x[:, 0], 3 * X + 5)
    assert np.array_equal(raw.target.y, 2 * Y - 1)
    assert uncentred.x[:, 0] == pytest.approx((3 * X + 5) / (3 * X.std()))
    assert raw.rows_id == scaled.rows_id != fitted(table_of(x=X, y=Y))[1].rows_id


@pytest.mark.parametrize(("scale", "offset"), [(1e250, 0), (1e-250, 0), (1, 1e14), (1e-3, -1e6)])
def test_units_and_offsets_do_not_reach_the_inputs(scale, offset):
    steps = np.arange(61.0)[::-1]
    values, targets = steps * scale + offset, steps * np.clip(scale, 1e-98, 1e98) + offset

    _, training = fitted(table_of(x=values, z=steps % 7, y=targets))

    assert training.x[:, 0] == pytest.approx((steps - 30) / steps.std(), abs=1e-7)
    latent = Warp().standardised(training.target, centred=True).observe(training.target)
    assert latent.y == pytest.approx((steps - 30) / steps.std(), abs=1e-7)


def test_categories_become_one_input_a_level():
    table = table_of(k=["b", "a", "c", "a"], n=[10, 9, 10, 9], y=[1, 2, 3, 5])

    encoder, training = fitted(table, categorical=["N"])

    assert names(encoder) == ["k=a", "k=b", "k=c", "n=9", "n=10"]
    assert training.x[0].tolist() == [0, 1, 0, 0, 1]
    assert names(fitted(table, drop_first_level=True)[0]) == ["k=b", "k=c", "n"]


def test_rare_levels_of_a_large_category_are_pooled():
    levels = [f"L{index}" for index in range(100)] * 3 + ["L99"] * 5

    encoder, training = fitted(table_of(k=levels, y=RNG.normal(size=len(levels))))

    assert len(encoder.inputs) == MOST_LEVELS
    assert {"k=L99", "k=(other)"} <= set(names(encoder))
    assert (training.x.sum(axis=1) == 1).all()
    assert "37 levels of 'k'" in notes(training)["levels_pooled"]
    assert not encode(encoder, k=levels).extrapolating.any()


@pytest.mark.parametrize(
    ("days", "step", "cycles"), [(10, 1, []), (60, 1, ["week"]), (800, 7, ["year"])]
)
def test_dates_get_the_cycles_that_their_span_supports(days, step, cycles):
    dates = [str(date(2020, 1, 1) + timedelta(day)) for day in range(0, days, step)]

    encoder, training = fitted(table_of(d=dates, y=RNG.normal(size=len(dates))))

    assert names(encoder) == ["d", *(f"d:{c}_{wave}" for c in cycles for wave in ("sin", "cos"))]
    assert np.diff(training.x[:, 0]) * encoder.inputs[0].scale == pytest.approx(step)
    if cycles == ["week"]:
        assert training.x[7:, 1:] == pytest.approx(training.x[:-7, 1:], abs=1e-9)


def test_useless_columns_are_left_out_unless_named():
    table = table_of(
        x=X,
        same=[14.62] * 60,
        nearly=[0.3, 0.1 + 0.2] * 30,
        blank=[None] * 60,
        who=[f"person {index}" for index in range(60)],
        PassengerId=range(60),
        y=Y,
    )

    encoder, training = fitted(table)
    named, used = fitted(table, features=["same", "passengerid", "who"])

    assert encoder.feature_names == ["x"]
    assert "'same' and 'nearly'" in notes(training)["constant_column"]
    assert {"empty_column", "text_column", "identifier_column"} <= notes(training).keys()
    assert named.feature_names == ["same", "PassengerId", "who"]
    assert np.isfinite(used.x).all()


@pytest.mark.parametrize(
    ("name", "values", "kept"),
    [
        ("EmployeeNumber", range(60), False),
        ("order_no", range(60), False),
        *[(name, range(60), False) for name in ["X", "...1", "Unnamed: 0.1", "V1", "level_0"]],
        ("X", np.delete(np.arange(1, 65), [3, 9, 20, 41])[::-1], False),
        ("X", range(0, 600, 10), True),
        ("x", range(60), True),
        ("year", range(1960, 2020), True),
        ("acid", range(60), True),
        ("Reynolds number", range(60), True),
        ("id", X, True),
        ("batch_id", np.arange(60) % 6, True),
    ],
)
def test_an_identifier_needs_its_name_and_its_values(name, values, kept):
    encoder, _ = fitted(table_of(**{name: values}, z=Z, y=Y))

    assert (name in encoder.feature_names) == kept


def test_a_counting_x_is_a_measurement_beside_its_y_or_in_a_later_place():
    assert "X" in fitted(table_of(X=range(60), Y=Z, y=Y))[0].feature_names
    assert "X" in fitted(table_of(z=Z, X=range(60), y=Y))[0].feature_names


def test_an_identifier_stays_if_nothing_else_would():
    assert fitted(table_of(id=range(60), y=Y))[0].feature_names == ["id"]


def test_rows_without_a_target_are_counted():
    encoder, training = fitted(read("x,k,y\n1,a,1\n2,b,NA\n3,c,2\n4,a,5\n"))

    assert training.rows.tolist() == [0, 2, 3]
    assert "1 row " in notes(training)["rows_without_target"]
    assert encoder.features[1].levels == ("a", "c")


@pytest.mark.parametrize(
    ("y", "request_", "classes", "indices"),
    [
        ([1, 0, 1, 0], {}, ("0", "1"), [1, 0, 1, 0]),
        ([True, False, True, False], {}, ("false", "true"), [1, 0, 1, 0]),
        (["Yes", "no", "Yes", "no"], {}, ("no", "Yes"), [1, 0, 1, 0]),
        ([10, 9, 2, 9], {"task": "classification"}, ("2", "9", "10"), [2, 1, 0, 1]),
        (["a", "A", "a", "a"], {"classes": ["b", "A"]}, ("b", "A"), [1, 1, 1, 1]),
    ],
)
def test_classes(y, request_, classes, indices):
    encoder, training = fitted(table_of(x=[1, 2, 3, 4], y=y), **request_)

    assert (encoder.task, encoder.classes) == ("classification", classes)
    assert training.target.y.tolist() == indices


@pytest.mark.parametrize(
    ("y", "request_", "message"),
    [
        (["a"] * 4, {}, "'y' has only one class"),
        (["a", "b", "a", "c"], {"classes": ["a", "b"]}, "holds 'c'"),
        (["a", "b", "a", "c"], {"task": "regression"}, "needs numbers"),
        ([None] * 4, {}, "missing in every row"),
        (["2024-01-01"] * 4, {}, "dates"),
        ([1, 2, 3, 4], {"target": "yy"}, "Did you mean 'y'"),
        ([1, 2, 3, 4], {"features": ["x", "Y"]}, "is the target"),
        ([1, 2, 3, 4], {"features": ["x", "X"]}, "twice"),
        ([1, 2, 3, 1e200], {"standardize": False}, "too large"),
        ([1, 2, 3, 1e120], {}, "too large"),
        ([1e-200, 2e-200, 0, 3e-200], {}, "too small"),
    ],
)
def test_refusals_say_what_to_change(y, request_, message):
    with pytest.raises(InvalidError, match=message):
        fitted(table_of(x=[1, 2, 3, 4], y=y), **request_)


def test_no_rows_or_no_features_still_encode():
    prior, empty = fitted(table_of(), features=["x"], classes=["C1", "C2"])
    mean_only, training = fitted(table_of(y=[1, 2, 4]))

    assert (empty.x.shape, empty.target.y.shape, prior.classes) == ((0, 1), (0,), ("C1", "C2"))
    assert encode(prior, x=[2.5]).x.tolist() == [[2.5]]
    assert prior.completions(encode(prior, x=[None]), [0]).std() == pytest.approx(1)
    assert training.x.shape == (3, 0)
    assert encode(mean_only, other=[1, 2]).x.shape == (2, 0)


@pytest.mark.parametrize(
    ("columns", "culprits"),
    [
        ({"a": X, "b": Y, "y": np.round(X + 2 * Y, 4)}, "'a' and 'b'"),
        ({"a": X, "y": np.exp(X)}, "'a'"),
        ({"a": np.where(X > 0, "up", "down"), "y": X > 0}, "'a'"),
        ({"a": X, "y": X > 0}, "'a'"),
        ({"a": X, "y": X + 0.05 * Y}, None),
        ({"a": X, "y": X + 0.5 * Y > 0}, None),
    ],
)
def test_features_that_give_the_target_away_are_named(columns, culprits):
    warning = notes(fitted(table_of(z=Z, **columns))[1]).get("target_leak")

    assert warning is None if culprits is None else f"from {culprits}," in warning
