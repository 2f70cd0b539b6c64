"""Each question as a method, checked against the truth of a straight line."""

import html
import pickle
import sys
import warnings
from types import SimpleNamespace
from unittest.mock import Mock

import arviz
import numpy as np
import pandas as pd
import pytest

from errorbar import (
    ErrorbarWarning,
    FitError,
    InvalidError,
    NotFoundError,
    ServiceError,
    _client,
    _fit,
)

LINEAR = {"family": "linear", "noise": "gaussian"}
ENDLESS = LINEAR | {"inference": {"method": "hmc", "warmup": 10_000_000}}

pytestmark = pytest.mark.filterwarnings("ignore::errorbar.ErrorbarWarning")


def test_effects_and_explanations(model, frame):
    (slope,) = model.effects("x", 0, 1).to_dict("records")
    shares = model.explain(frame[:3])

    assert slope["lower"] < 2 < slope["upper"] < slope["lower"] + 0.3
    assert model.effects()["feature"].tolist() == ["x", "kiln"]
    assert model.effects("x", to=3, rows=b"x,kiln\n1,A\n")[0]["mean"] == pytest.approx(4, abs=0.2)
    total = shares[["x", "kiln", "baseline"]].sum(axis=1)
    pd.testing.assert_series_equal(total, model.predict(frame[:3])["mean"], check_names=False)


def test_a_feature_with_the_name_of_a_figure_keeps_its_own_column(api, frame):
    model = api.fit(frame.rename(columns={"x": "mean"}), "y", **LINEAR)

    best = model.optimize(bounds={"mean": {"upper": 1}}).iloc[0]

    assert (best["mean_input"], best["mean"]) == pytest.approx((1, 6), abs=0.2)


def test_inversions_optima_and_suggestions(api, model, frame):
    unknown = model.invert("x", np.array([4.9, 5.1]), pd.Series({"kiln": "B"}), level=0.99)
    hit = model.optimize(value=3, bounds={"kiln": {"value": "A"}})
    least = model.optimize("minimize", constraints=[{"above": 0}], confidence=0.95)
    safest = api.optimize(constraints=[{"model_id": model, "above": 5, "below": 7}])
    picks = model.suggest(frame, goal="maximize", count=2)

    assert unknown["lower"] < 0.5 < unknown["upper"] < 1
    assert model.invert("x", 5, {"kiln": "B"})["median"] == pytest.approx(0.5, abs=0.1)
    assert hit["x"][0] == pytest.approx(1, abs=0.1)
    assert least["constraint_1_probability"][0] == pytest.approx(0.95, abs=0.02)
    assert safest["constraint_1_mean"][0] == pytest.approx(6, abs=0.1)
    assert picks.index[0] == model.predict(frame)["mean"].idxmax()
    assert abs(model.suggest()["x"][0]) > 1.8


def test_the_weights_agree_in_every_form(model, tmp_path):
    weights, draws = model.posterior().set_index("name"), model.draws(4000)
    model.save_draws(tmp_path / "draws.nc", 4000)
    saved = arviz.from_netcdf(tmp_path / "draws.nc").posterior["weights"].to_numpy()

    assert weights.loc["x", "lower"] < 2 < weights.loc["x", "upper"]
    assert draws["x"].std() == pytest.approx(weights.loc["x", "sd"], rel=0.1)
    assert saved[0] == pytest.approx(draws[weights.index].to_numpy())
    assert model.covariance().loc["x", "x"] == pytest.approx(weights.loc["x", "sd"] ** 2)
    assert model.expect("2*x")["mean"] == pytest.approx(2 * weights.loc["x", "mean"], abs=0.01)


def test_weighted_draws_carry_their_weights(api, frame):
    fixed = {"prior": {"precision": 1}, "noise": {"sd": 2, "kind": "gaussian"}, "features": ["x"]}
    grid = {"method": "grid", "lower": -4, "upper": 4, "points": 60}
    model = api.fit(frame, "y", family="linear", standardize=False, inference=grid, **fixed)

    draws = model.draws()

    mean = np.average(draws["x"], weights=np.exp(draws["log_weight"]))
    assert mean == pytest.approx(model.posterior().set_index("name").loc["x", "mean"])


def test_models_are_compared_averaged_listed_and_deleted(api, model, frame, monkeypatch):
    monkeypatch.setattr(_client, "_PAGE", 1)
    worse = api.fit(frame, "y", features=["kiln"], seed=np.int64(5), **LINEAR)
    table = api.dataset(worse.json["dataset_id"])

    average = api.average([worse, model.id], "stacking")

    assert api.compare([worse, model])["model_id"].tolist() == [model.id, worse.id]
    assert average.predict(frame)["mean"].corr(frame["y"]) > 0.98
    assert api.models(limit=2) == [average, worse]
    assert table in api.datasets()
    assert api.fit(table.id, "y", **LINEAR) == model
    assert worse.id in [job["model_id"] for job in api.jobs(status="succeeded")]
    with pytest.raises(ServiceError) as refused:
        table.delete()
    assert refused.value.status == 409
    worse.delete()
    with pytest.raises(NotFoundError):
        api.model(worse.id)


def test_a_prior_needs_no_rows_and_an_expansion_no_model(api):
    fixed = {"prior": {"precision": 4}, "noise": {"precision": 1}, "standardize": False}
    prior = api.fit([], "y", features=["x"], family="linear", **fixed)

    assert [each["sd"] for each in prior.posterior()] == pytest.approx([0.5, 0.5])
    assert api.expand("x^2")["integral"] == pytest.approx(np.sqrt(np.pi))


def test_pictures_and_the_report_show_inline_and_are_saved(model, frame, tmp_path):
    picture, report = model.plot("fit", feature="x", rows=frame[:9], width=400), model.report()
    picture.save(tmp_path / "fit.PNG")
    report.save(tmp_path / "report.html")
    questions = [
        model.effects(plot=True),
        model.explain(frame[:1], plot=True),
        model.invert("x", 5, {"kiln": "B"}, plot={"width": 300}),
        model.optimize(plot=True),
    ]

    assert all("</svg>" in each._repr_svg_() for each in [picture, *questions])
    assert int.from_bytes((tmp_path / "fit.PNG").read_bytes()[16:20]) == 800
    framed = report._repr_html_().partition('srcdoc="')[2].partition('"')[0]
    assert html.unescape(framed) == (tmp_path / "report.html").read_text()
    with pytest.raises(ValueError, match="svg or"):
        picture.save(tmp_path / "fit.gif")


def test_a_model_describes_itself_and_a_name_stays_text(api, frame):
    model = api.fit(frame.rename(columns={"y": "<b>\x1b"}), "<b>\x1b", **LINEAR)
    rmse = f"{model.summary['validation']['rmse']:.4g}"

    assert repr(model).endswith(f"from 2 features and 40 rows, held-out RMSE {rmse}, verdict ok>")
    assert f"RMSE         {rmse}, against" in str(model)
    assert "\x1b" not in repr(model) + str(model)
    assert "&lt;b&gt;" in model._repr_html_()
    assert "<b>" not in model._repr_html_()


def test_warnings_have_a_code_come_once_and_point_at_the_caller(api, model, frame):
    noise = frame.assign(y=np.random.default_rng(1).normal(size=40))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        api.fit(b"a title\n" + noise.to_csv(index=False).encode(), "y", **LINEAR)
        model.predict({"x": 0, "kiln": "Z"})

    codes = [each.message.code for each in caught]
    assert sorted(codes) == [
        "doubtful_model",
        "no_skill",
        "title_skipped",
        "unseen_category",
    ]
    assert {(each.category, each.filename) for each in caught} == {(ErrorbarWarning, __file__)}
    assert pickle.loads(pickle.dumps(caught[0].message)).code == codes[0]


def test_errors_have_the_services_words_and_survive_a_pickle(api, frame):
    with pytest.raises(InvalidError, match="Did you mean 'kiln'") as refused:
        api.fit(frame, "kilm")
    with pytest.raises(FitError, match="separat"):
        api.fit({"x": range(20), "y": [0] * 10 + [1] * 10}, "y", family="linear", prior="flat")

    copy = pickle.loads(pickle.dumps(refused.value))
    assert (str(copy), copy.status) == (copy.problem["detail"], 422)
    assert copy.errors[0]["pointer"] == "/target"


def test_a_notebook_shows_progress_and_a_fit_can_be_left_and_cancelled(api, frame, monkeypatch):
    shown = []

    class Handle:
        def display(self, forms, raw):
            shown.append(forms["text/html"])

        update = display

    kernel = SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=True))
    monkeypatch.setitem(sys.modules, "IPython", kernel)
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(DisplayHandle=Handle))
    model = api.fit(frame, "y", wait=False, **ENDLESS)

    try:
        with pytest.raises(TimeoutError):
            model.wait(timeout=1)
        monkeypatch.setattr(_fit, "follow", Mock(side_effect=KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt) as interrupt:
            model.wait()
        assert model.refresh().status in ("queued", "running")
    finally:
        model.cancel()

    assert shown[0].startswith("<progress")
    assert shown[-1] == ""
    assert model.id in interrupt.value.__notes__[0]
    assert repr(model).endswith(": cancelled>")
    with pytest.raises(FitError, match="cancelled"):
        model.wait()
