"""The choices for a fit: what the page shows is what the service does."""

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

from tests.app.web.using import fit, fitted, line, model_on, press, role, roles, stored


@pytest.fixture
def table(site, browse):
    """Store these columns, and open their page."""

    def open_table(columns, **window):
        return browse(f"{site}/#/datasets/{stored(site, 'table.csv', columns)}", **window)

    return open_table


def shape(page, kind):
    page.get_by_label("Shape of the model").select_option(kind)


def test_the_roles_shown_are_those_used_and_they_are_kept(table):
    page = table({"id": range(30), "code": [1, 2, 3] * 10} | line(1))
    assert roles(page)["id"] == "left_out"
    expect(page.get_by_text("It is an identifier")).to_be_visible()
    role(page, "other").select_option("left_out")
    role(page, "code").select_option("category")
    shape(page, "linear")
    page.get_by_label("Effort").select_option("quick")
    chosen = {"id": "left_out", "code": "category", "x": "feature", "other": "left_out"}
    chosen["y"] = "target"
    assert roles(page) == chosen
    page.reload()
    assert roles(page) == chosen

    model = fit(page)
    kinds = {each["name"]: each["kind"] for each in model["summary"]["feature_details"]}
    assert kinds == {"code": "category", "x": "number"}
    assert model["spec"]["effort"] == "quick"
    page.go_back()
    assert roles(page) == chosen

    role(page, "id").select_option("feature")
    assert roles(page) == chosen | {"id": "feature"}
    assert fit(page)["summary"]["features"] == ["id", "code", "x"]


def test_a_model_leads_back_to_its_own_choices(site, browse):
    dataset = stored(site, "table.csv", line(2))
    prior = {"kind": "gaussian", "precision": 2.0, "groups": "input"}
    first = fitted(site, dataset, target="x", features=["y"], prior=prior)
    page = browse(f"{site}/#/models/{first}")
    page.get_by_role("link", name="Change the choices").click()
    assert roles(page) == {"x": "target", "other": "left_out", "y": "feature"}

    role(page, "other").select_option("feature")
    page.reload()

    model = fit(page)
    assert (sorted(model["summary"]["features"]), model["spec"]["prior"]) == (["other", "y"], prior)


def test_group_time_known_error_and_censoring_reach_the_request(table, audit, look):
    extra = {"batch": list("ABCDE") * 6, "week": range(30), "se": [0.5, 1] * 15}
    page = table(extra | {"failed": [1, 1, 1, 1, 0, 1] * 5} | line(3), width=320, height=640)
    role(page, "batch").select_option("group")
    role(page, "week").select_option("time")
    role(page, "se").select_option("known_error")
    role(page, "failed").select_option("censoring")
    shape(page, "linear")
    press(page, "Fit a model")
    expect(page.get_by_label("Where it is")).to_be_focused()
    expect(page.get_by_text("It holds “1”, “0”")).to_be_visible()
    page.keyboard.type("0")
    expect(page.locator(".bar")).to_contain_text("from week, x and other")
    look(page, "roles-phone")
    audit(page)

    spec = fit(page)["spec"]

    assert (spec["group"], spec["time"], spec["noise"]["column"]) == ("batch", "week", "se")
    assert spec["censored"] == {"column": "failed", "value": "0", "side": "right"}


def test_a_choice_that_cannot_work_is_explained_in_its_row(table):
    page = table({"shift": [1, 2] * 15} | line(4))
    role(page, "shift").select_option("time")
    fault = page.get_by_role("row").filter(has=role(page, "shift")).get_by_role("alert")
    expect(fault).to_contain_text("4 different")
    assert "`" not in fault.inner_text()
    page.reload()
    press(page, "Fit a model")
    expect(role(page, "shift")).to_be_focused()

    press(fault, "Use no time")

    assert roles(page)["shift"] == "feature"
    expect(page.get_by_role("alert")).to_have_count(0)


def test_remedies_change_the_choices_before_a_fit_and_refit_after_it(table):
    columns = line(5, rows=36)
    columns["y"] = (columns["y"] + np.repeat([-6, -3, 0, 2, 5, 9], 6)).round(2)
    page = table({"batch": np.repeat(list("ABCDEF"), 6)} | columns)
    shape(page, "linear")
    press(page, "Make “batch” the group")
    assert roles(page)["batch"] == "group"
    role(page, "batch").select_option("category")
    assert fit(page)["spec"]["group"] is None
    page.get_by_role("link", name="Models").click()
    expect(page.locator("tbody tr").first).to_contain_text("Has a warning")
    page.go_back()

    press(page, "Make “batch” the group")

    expect(page.get_by_text("of groups that it did not learn from")).to_be_visible()
    assert model_on(page)["spec"]["group"] == "batch"
    page.get_by_role("link", name="table.csv").click()
    assert roles(page)["batch"] == "group"


def test_outcomes_with_ends_and_with_levels(table):
    columns = line(6)
    grades = np.array(["low", "mid", "high"])[np.digitize(columns["y"], [-1, 1])]
    page = table({"x": columns["x"], "grade": grades, "share": (50 + columns["y"]).round(2)})
    shape(page, "linear")
    page.get_by_label("Its values are").select_option("bounded")
    expect(page.get_by_label("Highest possible")).to_have_value("100")
    page.get_by_label("Highest possible").fill("7,5")
    press(page, "Fit a model")
    expect(page.get_by_label("Highest possible")).to_be_focused()
    page.get_by_label("Highest possible").fill("80")
    assert fit(page)["summary"]["outcome"]["upper"] == 80

    page.go_back()
    role(page, "grade").select_option("target")
    role(page, "share").select_option("left_out")
    page.get_by_label("Its values are").select_option("ordinal")
    page.get_by_label("The classes in order").fill("low\nmid\nhigh")
    assert fit(page)["summary"]["classes"] == ["low", "mid", "high"]


def assay(seed):
    conc, state = np.tile([0.5, 1, 2, 4, 8, 16, 32], 2), np.repeat(["plain", "treated"], 7)
    rate = 100 * conc / (np.where(state == "plain", 2, 6) + conc)
    noise = np.random.default_rng(seed).normal(size=14)
    return {"conc (mM)": conc, "state": state, "rate": (rate + noise).round(1)}


def test_an_equation_from_a_common_curve(table, audit, look):
    page = table(assay(0))
    shape(page, "curve")
    page.get_by_label("Equation", exact=True).fill("a*sqr(")
    expect(page.locator(".equation").get_by_role("alert")).to_be_visible()
    page.get_by_label("Start from").select_option("Michaelis-Menten")
    page.get_by_text("Bounds, starts").click()
    page.get_by_label("Lowest Km").fill("0")
    page.get_by_label("Values of Km").select_option("state")
    expect(page.get_by_text("To be fitted")).to_contain_text("Km[state=treated]")
    page.reload()
    expect(page.get_by_label("Start from")).to_have_value("Michaelis-Menten")
    expect(page.get_by_label("Lowest Km")).to_have_value("0")
    look(page, "equation")
    audit(page)

    found = [each["estimate"] for each in fit(page)["summary"]["parameters"]]

    assert found == pytest.approx([100, 2, 6], rel=0.1)


def test_every_common_curve_keeps_its_parameters_apart_from_the_columns(site, browse):
    names = ["dose `a`", "A", "k", "top", "pi", "y"]
    values = np.random.default_rng(0).uniform(1, 9, (6, 20)).round(2)
    dataset = stored(site, "table.csv", dict(zip(names, values, strict=True)))
    formulas = browse(site).evaluate(
        """async (names) => {
            const { CURVES, along } = await import("/static/fitting/curves.js");
            return CURVES.map((curve) => along(curve, names[0], names));
        }""",
        names,
    )

    assert len(formulas) > 7
    for formula in formulas:
        request = {"dataset_id": dataset, "family": {"kind": "curve", "formula": formula}}
        plan = httpx.post(f"{site}/v1/plans", json=request).raise_for_status().json()
        assert [c["name"] for c in plan["columns"] if c["role"] == "feature"] == names[:1], formula


def test_many_columns_can_be_found_and_left_out_together(table):
    bands = {f"band {i}": line(i + 10)["x"] for i in range(15)}
    page = table(bands | line(7))
    page.get_by_label("Find columns").fill("band")
    expect(role(page, "x")).to_be_hidden()

    press(page, "Leave these out")

    expect(page.locator(".bar")).to_contain_text("from x and other.")
