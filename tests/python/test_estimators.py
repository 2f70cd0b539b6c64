"""`Regressor` and `Classifier` in scikit-learn's checks and tools."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

from errorbar import Classifier, ErrorbarWarning, Regressor

pytestmark = pytest.mark.filterwarnings("ignore::errorbar.ErrorbarWarning")


@pytest.fixture
def regressor(api):
    return Regressor("linear", noise="gaussian", client=api)


@pytest.fixture
def classifier(api):
    return Classifier("linear", client=api)


@pytest.mark.parametrize("kind", ["regressor", "classifier"])
def test_scikit_learns_checks_pass(kind, request):
    estimator = request.getfixturevalue(kind)

    results = check_estimator(estimator, on_skip=None, on_fail=None)

    check_dataframe_column_names_consistency(kind, estimator)
    others = {r["check_name"]: r["exception"] for r in results if r["status"] != "passed"}
    others.pop(
        "check_array_api_input", None
    )  # It runs only if SCIPY_ARRAY_API is set at the start.
    assert others == {}
    assert len(results) > 45


def test_a_flat_prior_gives_least_squares_in_a_pipeline(regressor, frame):
    X, y = np.column_stack([frame["x"], frame["kiln"] == "B"]), frame["y"]
    pipeline = make_pipeline(StandardScaler(), regressor.set_params(prior="flat"))

    scores = cross_val_score(pipeline, X, y, cv=2)

    assert scores == pytest.approx(cross_val_score(LinearRegression(), X, y, cv=2))


def test_a_search_sets_the_request(regressor, frame):
    grid = {"fields": [{"features": ["kiln"]}, {"features": ["x", "kiln"]}]}

    search = GridSearchCV(regressor, grid, cv=2).fit(frame[["x", "kiln"]], frame["y"])

    assert search.best_estimator_.model_.summary["features"] == ["x", "kiln"]


def test_error_bars_are_the_models_own(regressor, model, frame):
    X, known = frame[["x", "kiln"]], model.predict(frame, level=0.5)

    mean, sd = regressor.fit(X, frame["y"]).predict(X, return_std=True)

    assert regressor.model_.json["dataset_id"] == model.json["dataset_id"]
    assert (mean.tolist(), sd.tolist()) == (known["mean"].tolist(), known["sd"].tolist())
    assert (regressor.predict_interval(X, 0.5) == known[["lower", "upper"]]).all(axis=None)
    assert regressor.predict(pl.DataFrame(X.to_dict("list"))).tolist() == mean.tolist()
    with pytest.warns(UserWarning, match="feature names"):
        assert regressor.predict(X.to_numpy().tolist()).tolist() == mean.tolist()
    with pytest.warns(ErrorbarWarning, match="extrapolating: 1 of 2 rows"):
        regressor.predict(pd.DataFrame({"x": [0, 50], "kiln": "A"}))


def test_zeros_and_ones_are_still_numbers_to_a_regressor(regressor, frame):
    regressor.set_params(random_state=7).fit(frame[["x"]], frame["y"] > 2)

    assert (regressor.model_.summary["task"], regressor.model_.spec["seed"]) == ("regression", 7)


@pytest.mark.parametrize(
    ("classes", "own"),
    [
        ([False, True], True),
        (["Très bien", "bad"], True),
        ([-1, 10], True),
        (["a", "A"], False),
        (["NA", "EU1"], False),
        (["1", "1.0"], False),
        (["<5", "7"], False),
        (["none", "nil"], False),
    ],
)
def test_any_labels_stay_apart(classifier, frame, classes, own):
    y = np.take(classes, frame["x"] > 0)

    classifier.fit(frame[["x"]], y)

    assert classifier.predict(pd.DataFrame({"x": [-1.5, 1.5]})).tolist() == classes
    assert (set(classifier.model_.summary["classes"]) == set(map(str, classes))) == own
    assert classifier.model_.summary["rows_used"] == 40


def test_levels_are_fitted_in_their_order_and_answered_in_scikit_learns(classifier, frame):
    levels = ["low", "mid", "high"]
    y = np.take(levels, np.digitize(frame["y"], [1, 4]))

    ordered = clone(classifier).set_params(levels=levels).fit(frame[["x"]], y)

    assert ordered.model_.summary["outcome"]["kind"] == "ordinal"
    assert ordered.classes_.tolist() == ["high", "low", "mid"]
    assert ordered.predict_proba(pd.DataFrame({"x": [1.9, -1.9]})).argmax(axis=1).tolist() == [0, 1]
    with pytest.raises(ValueError, match="'high', which is not among"):
        classifier.set_params(levels=levels[:2]).fit(frame[["x"]], y)
