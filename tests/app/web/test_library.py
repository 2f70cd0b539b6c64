"""Finding, naming, comparing, carrying and deleting tables and models."""

from itertools import permutations

import httpx
import pytest
from playwright.sync_api import expect

from tests.app.web.using import choose_file, fitted, line, model_on, press, stored


def ticks(page):
    return page.get_by_role("table").get_by_role("checkbox")


def models_of(site, dataset):
    return httpx.get(f"{site}/v1/models", params={"dataset_id": dataset}).json()["items"]


def test_one_of_sixty_models_is_found_and_back_keeps_the_place(site, browse, audit, look):
    dataset = stored(site, "crowd.csv", line(1))
    made = [fitted(site, dataset, seed=seed) for seed in range(4)]
    needle = fitted(site, stored(site, "needle.csv", line(2)))
    # An average needs no job, so it is the quickest model to make.
    averages = [ids for count in (2, 3, 4) for ids in permutations(made, count)]
    with httpx.Client(base_url=site) as client:
        for ids in averages[:55]:
            client.post("/v1/averages", json={"model_ids": ids}).raise_for_status()
    page = browse(f"{site}/#/models?q=.csv")
    expect(ticks(page)).to_have_count(60)
    ticks(page).nth(58).check()
    ticks(page).nth(59).check()
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Compare")).to_be_focused()
    expect(page.get_by_role("button", name="Compare")).to_be_in_viewport()
    link = page.get_by_role("row", name="needle.csv").get_by_role("link")
    link.scroll_into_view_if_needed()
    top = page.evaluate("scrollY")
    link.click()
    assert model_on(page)["id"] == needle

    page.go_back()
    expect(link).to_be_focused()
    assert page.evaluate("scrollY") == top > 1000
    expect(page.get_by_text("2 selected")).to_be_visible()

    page.get_by_label("Search").fill("NEEDLE")
    expect(ticks(page)).to_have_count(1)
    expect(page.get_by_role("button", name="Delete")).to_be_hidden()
    page.reload()
    expect(ticks(page)).to_have_count(1)
    fitted(site, stored(site, "needle.csv", line(2)), features=["x"])
    press(page, "Refresh")
    ticks(page).nth(1).check()
    look(page, "models")
    audit(page)


def test_a_comparison_says_how_models_differ_and_which_to_use(site, browse, audit, look):
    dataset = stored(site, "rivals.csv", line(3, rows=60))
    ids = [fitted(site, dataset, features=f) for f in (["x"], ["x", "other"], ["other"])]
    page = browse(f"{site}/#/models?dataset_id={dataset}", 320, 640)
    page.get_by_label("Select all").check()
    look(page, "models-phone")
    press(page, "Compare")

    advice = page.get_by_role("heading", name="Use Model")
    expect(advice.get_by_role("link")).to_have_attribute("href", f"#/models/{ids[0]}")
    rows = page.get_by_role("region", name="Comparison").locator("tbody tr")
    expect(rows.last).to_contain_text("Features: otherDoubtful")
    expect(rows.last).to_contain_text("Clearly worse")
    expect(rows.filter(has_text="Features: other and x")).not_to_contain_text("worse")
    assert "%" not in page.locator("main").inner_text()
    assert page.get_by_role("region", name="Comparison").evaluate(
        "node => node.scrollWidth <= node.clientWidth"
    )
    look(page, "comparison-phone")
    audit(page)


def test_models_of_two_tables_are_compared_on_a_third(site, browse):
    ids = [fitted(site, stored(site, f"batch-{seed}", line(seed))) for seed in (4, 5)]
    later = stored(site, "later", line(6))
    page = browse(f"{site}/#/comparison?models={','.join(ids)}")
    expect(page.get_by_role("alert")).to_contain_text("different rows")
    assert not {"`", "_"} & set(page.get_by_role("alert").inner_text())
    expect(page.get_by_text("Table: batch-4")).to_be_visible()

    page.get_by_label("Score them on").select_option(later)
    press(page, "Compare again")

    expect(page.get_by_role("heading", name="Use Model")).to_be_visible()


# Each model has its gap to the best, the gap's error, its verdict and its count of features.
ADVICE = [
    ([(0, 0, "ok", 3), (-20, 4, "ok", 1)], "A", "clearly better"),
    ([(0, 0, "ok", 3), (-5, 3, "ok", 1)], "A", "may be chance"),
    ([(0, 0, "ok", 3), (-0.8, 0.1, "ok", 1)], "B", "fewer features"),
    ([(0, 0, "doubtful", 1), (-5, 3, "ok", 1)], "B", "better verdict"),
    ([(0, 0, "doubtful", 1), (-20, 4, "ok", 1)], "A", "doubtful"),
    ([(0, 0, "unreliable", 1), (-20, 4, "ok", 1)], "B", "unreliable"),
    ([(0, 0, "unreliable", 1), (-1, 4, "unreliable", 1)], None, "each of them"),
]


def test_advice_weighs_the_lead_the_verdict_and_the_features(site, browse):
    page = browse(site)
    advise = """async (models) => {
        const { advice } = await import("/static/library/advice.js");
        const { choice, reason } = advice(models.map(([gap, error, verdict, count], index) => ({
            letter: "AB"[index], elpd_difference: gap, difference_se: error,
            model: { diagnostics: { verdict }, summary: { features: Array(count).fill("x") } },
        })));
        return [choice?.letter, reason];
    }"""

    for models, letter, words in ADVICE:
        choice, reason = page.evaluate(advise, [list(each) for each in models])
        assert (choice, words in reason) == (letter, True), reason


def test_a_deletion_that_fails_halfway_can_be_tried_again(site, browse, audit, look):
    dataset = stored(site, "doomed.csv", line(7))
    ids = [fitted(site, dataset, features=f) for f in (["x"], ["other"], ["x", "other"])]
    page = browse(f"{site}/#/models?dataset_id={dataset}")
    page.get_by_label("Select all").check()
    page.route(f"**/v1/models/{ids[1]}", lambda route: route.abort(), times=1)
    press(page, "Delete")
    dialog = page.get_by_role("dialog", name="Delete 3 models?")
    expect(dialog.get_by_role("listitem").nth(1)).to_contain_text("y from other (doomed.csv")
    press(dialog, "Delete")
    expect(dialog.get_by_role("alert")).to_contain_text("does not answer")
    assert len(models_of(site, dataset)) == 2
    look(page, "delete")
    audit(page)

    press(dialog, "Delete")

    expect(page.get_by_text("There are none yet")).to_be_visible()
    assert models_of(site, dataset) == []


@pytest.fixture
def holder(site):
    """The id of the model that a name stands for."""
    return lambda name: httpx.get(f"{site}/v1/names/{name}").json().get("model_id")


def test_a_name_is_moved_or_dropped_only_when_that_is_ticked(site, browse, holder):
    dataset = stored(site, "named.csv", line(8))
    old, new = fitted(site, dataset), fitted(site, dataset, features=["x"])
    httpx.put(f"{site}/v1/names/in-use", json={"model_id": old})
    httpx.put(f"{site}/v1/names/draft", json={"model_id": new})
    page = browse(f"{site}/#/models?q=draft")
    ticks(page).check()
    press(page, "Name")
    page.get_by_label("New name").fill("in use")
    page.get_by_label("Keep the name “draft”").uncheck()
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("stands for another model")
    assert (holder("in-use"), holder("draft")) == (old, new)

    page.get_by_label("Move the name").check()
    press(page, "Save")

    expect(page.get_by_text("No model matches")).to_be_visible()
    assert (holder("in-use"), holder("draft")) == (new, None)


def test_a_table_is_renamed_exported_deleted_and_comes_back_with_a_model(site, browse, holder):
    dataset = stored(site, "first name", line(9))
    model = fitted(site, dataset)
    httpx.put(f"{site}/v1/names/kept", json={"model_id": model})
    page = browse(f"{site}/#/models?q=kept")
    ticks(page).check()
    press(page, "Export")
    with page.expect_download() as exported:
        press(page.get_by_role("dialog"), "Export")

    page.get_by_role("link", name="Tables").click()
    page.get_by_label("Select first name").check()
    press(page, "Rename")
    page.get_by_label("Name", exact=True).fill("second name")
    press(page, "Save")
    expect(page.get_by_role("link", name="second name")).to_be_visible()
    with page.expect_download() as rows:
        press(page, "Export")
    assert rows.value.path().read_text("utf-8-sig").splitlines()[0] == "x,other,y"
    press(page, "Delete")
    dialog = page.get_by_role("dialog", name="Delete “second name” and its 1 model?")
    expect(dialog).to_contain_text("kept: y from x and other")
    press(dialog, "Delete")
    expect(page.get_by_role("link", name="second name")).to_have_count(0)
    assert holder("kept") is None

    page.goto(f"/#/models/{model}")
    page.get_by_role("alert").get_by_role("link", name="See the models").click()
    choose_file(page, exported.value.path(), "Import a model")
    assert (model_on(page)["id"], len(models_of(site, dataset))) == (model, 1)
