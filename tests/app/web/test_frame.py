"""What holds on every view: the keyboard, the key, the themes, and text that stays text."""

import pytest
from playwright.sync_api import expect

from tests.app.web.using import csv_of, fit, fitted, line, press, role, roles


def test_from_the_example_to_a_model_by_keyboard_with_a_key(visit, audit):
    page = visit(api_keys="open sesame")

    def tab_to(control):
        expect(control).to_be_visible()
        for _ in range(30):
            page.keyboard.press("Tab")
            if control.evaluate("node => node === document.activeElement"):
                return
        pytest.fail("Tab does not reach it.")

    tab_to(page.get_by_role("button", name="Try the example"))
    page.keyboard.press("Enter")
    expect(page.get_by_label("Key", exact=True)).to_be_focused()
    page.keyboard.type("wrong\n")
    expect(page.get_by_text("That key was not accepted")).to_be_visible()
    audit(page)
    page.keyboard.type("open sesame\n")
    expect(page.get_by_role("heading", name="tiles.csv")).to_be_focused()
    tab_to(role(page, "hours"))
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowDown")
    expect(page.locator(".bar").get_by_role("status")).to_contain_text("from temperature and kiln")
    expect(role(page, "hours")).to_be_focused()
    tab_to(page.get_by_label("Shape of the model"))
    page.keyboard.type("s")
    tab_to(page.get_by_role("button", name="Fit a model"))
    page.keyboard.press("Enter")

    expect(page.get_by_role("heading", name="Predicting strength")).to_be_focused()
    assert page.title() == "Predicting strength · Errorbar"
    assert "sesame" not in page.content() + page.url


def test_hostile_names_stay_text_on_a_dark_phone(site, browse, audit, look):
    image, long = "<img src=x onerror=alert(1)>", "W" * 80
    x, other, y = line(1).values()
    columns = {image: x, "__proto__": other, long: x + other**2, "constructor": ["<u>", "b"] * 15}
    page = browse(site, 320, 640, "dark")
    expect(page.get_by_text("Drop a table here")).to_be_visible()
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(17, 22, 28)"

    def check(name):
        expect(page.locator("main[aria-busy=false]")).to_contain_text(image)
        assert page.locator("body :is(script, b, u, img[onerror])").count() == 0
        look(page, f"hostile-{name}")

    dropped = page.evaluate_handle("new DataTransfer()")
    add = "(drag, [text, name]) => drag.items.add(new File([text], name))"
    dropped.evaluate(add, [csv_of(columns | {"<b>y": y}), f"{image}{long}.csv"])
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": dropped})
    role(page, long).select_option("left_out")
    assert list(roles(page).values()) == ["feature", "feature", "left_out", "category", "target"]
    page.get_by_label("Shape of the model").select_option("linear")
    check("table")
    model = fit(page)
    check("model")
    fitted(site, model["dataset_id"], target="<b>y", features=[long])

    page.get_by_role("link", name="Models").click()
    page.get_by_label("Select all").check()
    check("models")
    press(page, "Compare")
    expect(page.get_by_role("heading", name="Use Model")).to_be_visible()
    check("comparison")
    page.get_by_role("link", name="Tables").click()
    expect(page.get_by_role("heading", name="Tables")).to_be_focused()
    page.get_by_label("Select all").check()
    audit(page)
    press(page, "Delete")
    expect(page.get_by_role("dialog")).to_contain_text(image)
    check("delete")
