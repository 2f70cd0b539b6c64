"""The page of every kind of model: what it leads with, and what it offers."""

import shutil

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

from tests.app.web.model.pages import asked, numbers, opened, parts, plot_is_shown, plots, settled
from tests.app.web.using import fitted, line, model_on, press, stored
from tests.assortment import REQUESTS
from tests.listening import listening
from tests.system.make_store import STORES

rng = np.random.default_rng(0)
x, noise = rng.uniform(0, 4, 48).round(2), rng.normal(size=48)
batch = np.repeat(np.arange(8), 6)
TABLE = {
    "x": x,
    "day": [f"{day}T10:00:00+02:00" for day in np.datetime64("2024-01-01") + np.arange(48)],
    "batch": [f"b{each}" for each in batch],
    "se": rng.uniform(0.2, 1, 48).round(2),
    "y": (2 * x + noise).round(2),
    "batched": (2 * x + 4 * rng.normal(size=8)[batch] + noise).round(2),
    "flaws": rng.poisson(1 + 2 * x),
    "cost": np.maximum(x - 1.5 + noise, 0).round(2),
    "share": (0.2 * x + 0.2 * noise + 0.1).clip(0, 1).round(3),
    "grade": np.array(["poor", "fair", "good"])[np.digitize(x + 0.6 * noise, [1.4, 2.6])],
    "life": [f"{each:.2f}" if each < 6 else ">6" for each in 2 * x + noise],
    "chaff": rng.normal(size=48).round(2),
}


@pytest.fixture(scope="module")
def fit(site):
    table = stored(site, "kinds.csv", TABLE)
    return lambda **fields: fitted(site, table, **{"features": ["x"]} | fields)


@pytest.fixture
def show(browse, site):
    """One tab, which goes from model to model."""
    page = browse(site)

    def go(model_id):
        page.goto("about:blank")
        page.goto(f"{site}/#/models/{model_id}")
        expect(settled(page).get_by_role("alert")).to_have_count(0)
        return page

    return go


def assorted(site, name):
    rows, fields = REQUESTS[name]
    return asked(site, "models", rows=rows, target="y", **fields)["id"]


def test_it_leads_with_the_error_beside_the_baselines(show, fit, look, audit):
    page = show(fit())
    scores, standing = model_on(page)["summary"]["validation"], page.locator(".standing")

    expect(page.get_by_role("heading", level=2).first).to_contain_text("found nothing wrong")
    errors = [scores["rmse"], scores["baseline"]["rmse"]]
    assert numbers(standing.locator(".pair")) == pytest.approx(errors, rel=0.05)
    expect(standing).to_contain_text(f"ranges held{scores['coverage']:.0%}")
    expect(standing).to_contain_text("a linear model, fitted to 48 rows of kinds.csv")
    expect(standing).to_contain_text("It predicts y from x.")
    slope = numbers(page.get_by_role("row", name="x"))[0]
    assert slope == pytest.approx(np.polyfit(x, TABLE["y"], 1)[0], abs=0.05)
    look(page, "model")
    audit(page)


def test_doubt_stands_beside_every_answer(show, fit, look):
    page = show(fit(target="chaff"))

    expect(page.get_by_role("heading", name="Use this model with care")).to_be_visible()
    for part in (page.locator(".predict"), page.locator(".leading"), opened(page, "Effects")):
        expect(part).to_contain_text("no better than one that ignores the features")
    look(page, "model-doubtful")


def test_a_warnings_remedy_refits_and_a_new_group_is_less_sure(show, fit):
    page = show(fit(target="batched", features=["x", "batch"]))
    expect(page.get_by_role("heading", name="ranges may be too narrow")).to_be_visible()
    expect(page.locator(".predict")).to_contain_text("may be too narrow")

    press(page, "Make “batch” the group")
    expect(page.locator(".standing")).to_contain_text("Rows belong together by batch")
    expect(settled(page).locator(".predict")).to_contain_text("This is for a new batch")
    assert page.get_by_role("row", name="batch=").count() == 0
    assert "Calibration" not in plots(page)
    *_, low, high = numbers(page.locator(".predict .headline"))
    group = page.get_by_label("batch", exact=True)
    offered = group.evaluate("input => [...input.list.options].map((option) => option.value)")
    assert offered == [f"b{each}" for each in range(8)]
    group.fill("b3")
    *_, known_low, known_high = numbers(settled(page).locator(".predict .headline"))
    assert known_high - known_low < 0.6 * (high - low)


def test_targets_keep_to_the_values_that_they_can_take(show, fit):
    page = show(fit(target="flaws", outcome={"kind": "count"}))
    expect(page.locator(".account")).to_contain_text("taken as a count")
    assert "." not in page.locator(".predict .headline strong").inner_text()

    for target, outcome, end in (("cost", "nonnegative", "0"), ("share", "bounded", "0")):
        page = show(fit(target=target, outcome={"kind": outcome}))
        page.get_by_label("x", exact=True).fill("0.2")
        expect(settled(page).locator(".predict .headline")).to_contain_text(f"in 10: {end} to")


def test_grades_are_in_order_and_have_a_least(show, fit, site, look, audit):
    order = ["poor", "fair", "good"]
    model_id = fit(target="grade", outcome={"kind": "ordinal", "levels": order}, noise={})
    page = show(model_id)
    page.get_by_label("x", exact=True).fill("2")
    opened(page, "Chance of meeting").get_by_label("At least").select_option("fair")
    opened(page, "Why this prediction?")

    (found,) = asked(site, f"models/{model_id}/predictions", rows=[{"x": 2}])["predictions"]
    least = 1 - found["probabilities"]["poor"]
    expect(page.locator(".limit")).to_have_text(f"Chance of at least fair: {least:.0%}")
    assert page.get_by_role("list", name="Chances").inner_text().split()[::2] == order
    expect(page.locator(".predict")).to_contain_text(f"that grade is {found['label']} averages")
    expect(page.locator(".standing")).to_contain_text("Right class")
    assert parts(page)[0] == "Effects"
    assert "Find an unknown" not in parts(page)
    look(settled(page), "model-grades")
    audit(page)


def test_bounds_known_errors_and_time(show, fit):
    page = show(fit(target="life"))
    assert page.locator(".score h3").all_inner_texts()[0] == "Skill"

    page = show(fit(noise={"kind": "known", "column": "se"}))
    expect(page.locator(".predict")).to_contain_text("leaves out the known error")
    page.get_by_label("se", exact=True).fill("30")
    *_, low, high = numbers(settled(page).locator(".predict .headline"))
    assert high - low == pytest.approx(2 * 1.645 * 30, rel=0.05)

    page = show(fit(features=["day"], time="day"))
    assert not {"Best settings", "Find an unknown", "What to measure next"} & {*parts(page)}
    expect(page.locator(".predict")).not_to_contain_text("This is a forecast")
    page.get_by_label("day", exact=True).fill("2024-03-01")
    expect(page.locator(".predict")).to_contain_text("This is a forecast")


def test_weights_are_shown_only_where_they_mean_something(show, fit):
    page = show(fit(family={"kind": "network", "hidden": [2]}, effort="quick"))
    assert "Parameters" not in parts(page)
    assert "Weights" not in plots(page)
    expect(page.locator(".leading")).to_contain_text("An effect is a cause only if")

    page = show(fit(family={"kind": "curve", "formula": "start + rate*x"}))
    assert numbers(page.get_by_role("row", name="rate"))[0] == pytest.approx(2, abs=0.4)
    press(page, "Parameters")
    plot_is_shown(page, "Parameters")

    page = show(fit(inference={"method": "map"}))
    assert "±" not in page.get_by_role("region", name="Estimates").inner_text()
    assert "Improve the model" not in opened(page, "What to measure next").inner_text()


def test_refine_by_hmc(show, fit):
    page = show(fit())
    press(opened(page, "How it was fitted"), "Refine with HMC")
    page.get_by_role("button", name="Chains").click(timeout=120_000)
    plot_is_shown(page, "Chains")
    expect(opened(page, "How it was fitted")).to_contain_text("R-hat is 1.0")


def test_models_that_only_the_api_makes(show, fit, site):
    page = show(assorted(site, "hypotheses"))
    assert parts(page)[0] == "Hypotheses"
    expect(page.locator(".leading")).to_contain_text("$h_{2$")

    page = show(assorted(site, "featureless"))
    offered = ["Parameters", "Predict", "Plots", "Check it on new rows", "From your code"]
    assert parts(page) == offered

    page = show(assorted(site, "prior"))
    expect(page.get_by_role("heading", name="has seen no rows")).to_be_visible()
    assert "Effects" not in parts(page)

    members = [fit(target="batched", group="batch", features=each) for each in (["x"], ["x", "se"])]
    page = show(asked(site, "averages", model_ids=members)["id"])
    expect(page.get_by_label("batch", exact=True)).to_be_visible()
    expect(opened(page, "How it was fitted").get_by_role("link")).to_have_count(2)
    assert page.get_by_role("link", name="Change the choices").count() == 0


def test_a_model_imported_without_its_rows(site, visit):
    model_id = fitted(site, stored(site, "away.csv", line(1)))
    page = visit()
    page.request.post("/v1/imports", data=httpx.get(f"{site}/v1/models/{model_id}/export").content)
    page.evaluate("id => location.hash = `#/models/${id}`", model_id)

    expect(settled(page).locator(".standing")).to_contain_text("Its table did not come with it")
    assert not {"Effects", "Why this prediction?"} & {*page.locator("summary").all_inner_texts()}
    assert "Effects" not in parts(page)
    for fold, action in (("Best settings", "Find the settings"), ("What to measure", "Suggest")):
        press(part := opened(page, fold), action)
        expect(part.locator(".headline")).to_be_visible()
    for name in plots(page):
        press(page, name)
        plot_is_shown(page, name)
    assert page.get_by_role("alert").count() == 0


def test_models_stored_by_the_first_release(browse, tmp_path):
    shutil.copy(STORES / "0.1.0/errorbar.db", tmp_path)
    with listening(tmp_path) as url:
        page = browse(url)
        models = page.request.get("/v1/models").json()["items"]
        kinds = {m["spec"].get("family", {}).get("kind"): m["id"] for m in models if m["summary"]}
        assert len(kinds) > 2
        for model_id in kinds.values():
            page.goto("about:blank")
            page.goto(f"{url}/#/models/{model_id}")
            expect(settled(page).locator(".predict .big")).to_be_visible()
            text = page.locator("main").inner_text()
            assert "held-out error" in text or "No rows were held out" in text
            assert not [word for word in ("NaN", "undefined", "null") if word in text]
            assert page.get_by_role("alert").count() == 0
        page.close()


def test_progress_cancel_and_delete(browse, site, look, audit):
    table = stored(site, "slow.csv", line(2))
    slow = {"family": {"kind": "linear"}, "inference": {"method": "hmc", "warmup": 10**7}}
    model_id = asked(site, "models?wait=0", dataset_id=table, target="y", **slow)["id"]
    page = browse(f"{site}/#/models/{model_id}")

    expect(page.locator(".phase")).to_contain_text("sampling")
    assert 0 < page.get_by_role("progressbar").evaluate("bar => bar.value") < 1
    look(page, "model-progress")
    press(page, "Cancel")
    expect(page.get_by_role("heading", name="The fit of y was cancelled")).to_be_visible()
    audit(page)
    press(page, "Delete")
    press(page.get_by_role("dialog"), "Delete")
    expect(page.get_by_role("heading", level=1)).to_have_text("Models")
    assert page.request.get(f"/v1/models/{model_id}").status == 404


def test_a_failure_is_said_plainly(browse, site, look):
    table = stored(site, "fails.csv", {"x": [1, 2, 3] * 4, "y": range(12)})
    too_many = {"family": {"kind": "polynomial", "degree": 4}, "prior": {"kind": "flat"}}
    model = asked(site, "models", dataset_id=table, target="y", **too_many)
    page = browse(f"{site}/#/models/{model['id']}")

    expect(page.get_by_role("heading", name="The fit of y failed")).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text(model["failure"]["statement"])
    look(page, "model-failed")
    page.get_by_role("link", name="Change the choices").click()
    expect(page.get_by_role("heading", name="fails.csv")).to_be_visible()
