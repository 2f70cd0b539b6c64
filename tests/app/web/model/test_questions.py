"""Asking a model questions, on its page."""

import io
import json
import os
import re
import subprocess

import httpx
import numpy as np
import openpyxl
import pytest
from playwright.sync_api import expect

from tests.app.web.model.pages import asked, numbers, opened, plot_is_shown, settled
from tests.app.web.using import choose_file, csv_of, fitted, line, press, stored
from tests.listening import program

rng = np.random.default_rng(0)
damp, minutes, dose = rng.integers(30, 80, 40), rng.integers(360, 1200, 40), rng.uniform(1, 9, 40)
GERMAN = {
    "damp": [f"{each}%" for each in damp],
    "start": [f"{each // 60}:{each % 60:02}" for each in minutes],
    "dose": [f"{each:.1f}".replace(".", ",") for each in dose],
    "y": [
        f"{each:.1f}".replace(".", ",")
        for each in 0.3 * damp + minutes / 60 + 2 * dose + rng.normal(size=40)
    ],
}
heat, time = rng.uniform(0, 10, (2, 40)).round(1)
PROCESS = {
    "heat": heat,
    "time": time,
    "y": (50 - (heat - 6) ** 2 - (time - 4) ** 2 + 0.2 * rng.normal(size=40)).round(2),
    "cost": (heat + 0.1 * rng.normal(size=40)).round(2),
}


@pytest.fixture(scope="module")
def german(site):
    return fitted(site, httpx.post(f"{site}/v1/datasets", content=csv_of(GERMAN, ";")).json()["id"])


@pytest.fixture(scope="module")
def process(site):
    table, both = stored(site, "process.csv", PROCESS), ["heat", "time"]
    fitted(site, table, target="cost", features=both)
    return fitted(site, table, features=both, family={"kind": "polynomial", "degree": 2})


@pytest.fixture
def show(browse, site):
    return lambda model_id, *size, **theme: settled(
        browse(f"{site}/#/models/{model_id}", *size, **theme)
    )


def type_in(within, **texts):
    for label, text in texts.items():
        within.get_by_label(label, exact=True).fill(text)


def run_curl(page, **variables):
    """The prediction that the command on the page gives in a shell."""
    program("curl", advice="Install it to run the page's command.")
    command, variables = page.locator("pre").inner_text(), variables | {"PATH": os.environ["PATH"]}
    done = subprocess.run(command, shell=True, env=variables, capture_output=True, check=True)
    return json.loads(done.stdout)["predictions"][0]


def downloaded(page, act):
    with page.expect_download() as download:
        act()
    return download.value.suggested_filename, download.value.path().read_bytes()


def test_typed_values_are_read_as_the_tables_cells(show, site, german, look, audit):
    page = show(german)
    predict = page.locator(".predict")
    type_in(predict, damp="55%", start="18:30:36", dose="7,5")
    type_in(opened(predict, "Chance of meeting"), Above="49,5", **{"At most": "51"})

    row = {"damp": 0.55, "start": 18.51, "dose": 7.5}
    reply = asked(site, f"models/{german}/predictions", rows=[row], thresholds=[49.5, 51])
    (found,) = reply["predictions"]
    shown = float(settled(page).locator(".predict .big").inner_text().replace(",", "."))
    assert shown == pytest.approx(found["mean"], abs=0.051)
    between = -np.diff(found["probability_above"])[0]
    expect(page.locator(".limit")).to_contain_text(f"above 49,5 and at most 51: {between:.0%}")
    opened(page, "From your code")
    assert run_curl(page)["mean"] == pytest.approx(found["mean"])

    type_in(predict, damp="60", dose="70")
    expect(predict.get_by_label("damp")).to_have_accessible_description(re.compile("Read as 60%"))
    expect(predict).to_contain_text("outside the table in dose, so the answer is a guess")
    type_in(predict, dose="seven")
    expect(predict.get_by_label("dose")).to_have_attribute("aria-invalid", "true")
    expect(predict).to_contain_text("“seven” cannot be read as a number")
    assert predict.locator(".big").count() == 0
    look(page, "model-typed")
    audit(page)
    type_in(predict, dose="", Above="52")
    expect(predict).to_contain_text("must be more than the lower limit")
    type_in(predict, Above="")
    expect(predict.get_by_role("list", name="Warnings")).to_contain_text("dose")


def test_codes_are_offered_as_the_table_has_them(show, site):
    columns = {"size": ["1,125", "2,5"] * 12, "load": ["10%", "20%", "30%"] * 8}
    columns["y"] = [f"{10 * (k % 2) + 20 * (k % 3)},{k % 5}" for k in range(24)]
    table = httpx.post(f"{site}/v1/datasets", content=csv_of(columns, ";")).json()
    page = show(fitted(site, table["id"], categorical=["size", "load"]))

    page.locator(".predict").get_by_label("size").select_option(label="1,125")
    page.locator(".predict").get_by_label("load").select_option(label="30%")
    expect(settled(page).locator(".predict .big")).to_have_text(re.compile("^40,"))
    best = opened(page, "Best settings")
    opened(best, "What can be set").get_by_label("Hold at").first.select_option(label="1,125")
    press(best, "Find the settings")
    expect(best.locator("dd")).to_have_text(["1,125", "30%"])


def test_an_old_answer_is_marked_and_a_late_one_dropped(show, site, german):
    page, held = show(german), []
    predict, value = page.locator(".predict"), page.locator(".predict .big")
    opened(predict, "Why this prediction?")
    expect(predict.get_by_role("list", name="Reasons")).to_be_visible()
    page.route("**/predictions", lambda route: held.append(route))

    with page.expect_request("**/predictions"):
        type_in(predict, dose="2")
        assert predict.locator(".stale").count() == 2
    expect(predict.get_by_text("Out of date").first).to_be_visible()
    with page.expect_request("**/predictions"):
        type_in(predict, dose="8")
    page.wait_for_timeout(50)
    held[1].continue_()
    newest = settled(page).locator(".predict .big").inner_text()
    held[0].continue_()
    page.wait_for_timeout(300)

    assert held[1].request.post_data_json["rows"][0]["dose"] == 8
    expect(value).to_have_text(newest)
    expect(predict).to_contain_text(f"take it to {newest}")


def test_inputs_survive_reload_and_back_and_folds_ask_nothing_until_opened(browse, site, process):
    page, paths = browse(site), []
    page.on("request", lambda request: paths.append(request.url.rpartition("/")[2]))
    page.goto(f"{site}/#/models/{process}")
    type_in(settled(page).locator(".predict"), heat="2.5")
    assert not {"effects", "explanations", "optima", "suggestions", "report"} & {*paths}
    type_in(opened(page, "Find an unknown"), **{"Reading of y": "40"})
    answer = settled(page).locator(".predict .big").inner_text()

    for again in (page.reload, lambda: (page.goto(f"{site}/#/models"), page.go_back())):
        again()
        expect(page.locator(".predict").get_by_label("heat")).to_have_value("2.5")
        expect(page.get_by_label("Reading of y")).to_have_value("40")
        expect(page.locator(".predict .big")).to_have_text(answer)


def test_a_file_comes_back_in_its_own_form(show, german, tmp_path, look):
    page = show(german)
    fold = opened(page, "Predict a file")
    lines = ["lot;damp;start;dose", "007;55%;18:30;7,50", ";;;", "008;50%;9:00;700,0"]
    (tmp_path / "new.csv").write_text("\n".join(lines) + "\n")
    type_in(fold, **{"Add the chance that y is above": "49,5"})

    name, content = downloaded(page, lambda: choose_file(page, tmp_path / "new.csv"))

    assert name == "new-predicted.csv"
    returned = content.decode("utf-8-sig").splitlines()
    assert [each[: len(own)] for each, own in zip(returned, lines, strict=True)] == lines
    assert "y lower 90%" in returned[0]
    assert "P(y > 49" in returned[0]
    expect(fold).to_contain_text(
        "1 of 2 rows lies outside what the model has seen, in dose (1 row)"
    )
    look(page, "model-file")

    (tmp_path / "new.csv").write_text("\n".join([lines[0], "-;rel;clock;grams", lines[1]]))
    downloaded(page, lambda: choose_file(page, tmp_path / "new.csv"))
    expect(fold).to_contain_text("looks like units")
    press(fold, "Keep the lines under the header")
    expect(fold.get_by_role("alert")).to_contain_text("'rel'")
    expect(fold.get_by_label("Lines under the header")).to_have_value("0")


def test_a_workbooks_sheets_are_listed(show, process, tmp_path, audit):
    book = openpyxl.Workbook()
    book.active.title = "May"
    for sheet, value in ((book.active, 1), (book.create_sheet("June"), 2)):
        for row in (("heat", "time"), (value, 4), (value, 5)):
            sheet.append(row)
    book.save(tmp_path / "runs.xlsx")
    page = show(process)
    fold = opened(page, "Predict a file")
    downloaded(page, lambda: choose_file(page, tmp_path / "runs.xlsx"))

    expect(opened(fold, "another way").get_by_label("Sheet")).to_contain_text("MayJune")
    name, content = downloaded(page, lambda: press(fold, "Read the sheet “June”"))

    assert name == "runs-predicted.xlsx"
    heat, _, median, *_ = [*openpyxl.load_workbook(io.BytesIO(content))["June"].values][1]
    assert (heat, median) == (2, pytest.approx(34, abs=0.5))
    expect(fold.get_by_label("Sheet")).to_have_value("June")
    audit(settled(page))


def test_effects_an_unknown_best_settings_and_what_next(show, process, look, audit):
    page = show(process)
    own = opened(opened(page, "Effects"), "Ask about another change")
    type_in(own, From="3", To="6")
    press(own, "Find the effect")
    assert numbers(own.locator("li strong .number")) == [pytest.approx(9, abs=0.3)]

    unknown = opened(page, "Find an unknown")
    press(unknown, "Find it")
    expect(unknown.get_by_label("Reading of y")).to_be_focused()
    unknown.get_by_label("The unknown").select_option("heat")
    type_in(unknown, time="4", **{"Reading of y": "40.9\n41.1"})
    press(unknown, "Find it")
    expect(unknown).to_contain_text("2 values fit")
    found = sorted(
        numbers(each.locator("strong").first)[0] for each in unknown.locator(".headline li").all()
    )
    assert found == pytest.approx([3, 9], abs=0.1)
    type_in(unknown, **{"Reading of y": "90"})
    expect(unknown).to_contain_text("Out of date. Press “Find it” again.")
    press(unknown, "Find it")
    expect(unknown).to_contain_text("No value fits")
    press(unknown, "Search higher")
    expect(unknown.get_by_label("Search to")).to_be_focused()

    best = opened(page, "Best settings")
    press(best, "Find the settings")
    assert numbers(best.locator(".settings")) == pytest.approx([6, 4], abs=0.1)
    press(opened(best, "Limits to meet"), "Add its limits")
    type_in(best.get_by_role("group", name="cost"), Below="5")
    type_in(opened(best, "What can be set").get_by_role("group", name="time"), From="7", To="7")
    press(best, "Find the settings")
    expect(best).to_contain_text("Chance that cost is below 5: 80%")
    assert numbers(best.locator(".settings")) == pytest.approx([4.9, 7], abs=0.1)
    plot_is_shown(opened(best, "See it in a picture"), "around the best settings")

    following = opened(page, "What to measure next")
    following.get_by_label("Aim").select_option("maximize")
    press(following, "Suggest")
    expect(following.get_by_role("row")).to_have_count(4)
    assert numbers(following.get_by_role("row").nth(1))[1:3] == pytest.approx([6, 4], abs=0.5)
    look(page, "model-questions")
    audit(settled(page))
    page.set_viewport_size({"width": 320, "height": 640})
    look(settled(page), "model-questions-phone")


def test_whole_numbers_are_set_to_whole_numbers_unless_asked(show, site):
    rooms = np.arange(24) % 8
    columns = {"rooms": rooms, "y": 0.1 * (np.arange(24) // 8) - (rooms - 3.4) ** 2}
    curved = {"kind": "polynomial", "degree": 2}
    best = opened(show(fitted(site, stored(site, "rooms.csv", columns), family=curved)), "Best")

    press(best, "Find the settings")
    expect(best.locator("dd")).to_have_text("3")
    type_in(opened(best, "What can be set"), **{"In steps of": "0.1"})
    press(best, "Find the settings")
    expect(best.locator("dd")).to_have_text("3.4")


def test_report_name_and_export(show, site):
    page = show(fitted(site, stored(site, "kept.csv", line(4))))
    name, content = downloaded(page, lambda: press(page, "Report"))
    assert name == "y-report.html"
    assert b"kept.csv" in content

    press(page, "Name")
    page.get_by_role("dialog").get_by_role("textbox").fill("kept")
    page.keyboard.press("Enter")
    expect(page.locator(".title")).to_contain_text("Named kept")
    press(page, "Export")
    assert (
        downloaded(page, lambda: press(page.get_by_role("dialog"), "Export"))[0] == "kept.errorbar"
    )


def test_far_magnitudes_on_a_dark_phone(show, site, look, audit):
    units = {"stress": 2e11, "light": 5e14, "gap": 1e-13, "d": 1, "e": 1e3, "f": 1e-3}
    values = np.random.default_rng(1).uniform(0.8, 1.2, (7, 30))
    columns = {name: unit * own for (name, unit), own in zip(units.items(), values, strict=False)}
    columns["y"] = 2e11 * (values[0] + values[2] + 0.1 * values[6])
    page = show(fitted(site, stored(site, "far.csv", columns)), 320, 640, theme="dark")

    assert len(page.locator(".predict .big").inner_text()) <= len("4.123e11")
    whole = "all => all.every((each) => each.getClientRects().length <= 1)"
    assert page.locator(".number").evaluate_all(whole)
    clipped = "all => all.filter((each) => each.scrollWidth > each.clientWidth || each.scrollHeight > each.clientHeight + 1).length"  # noqa: E501
    assert (
        page.locator(".predict :is(form, .entries, .answer, input:not([type]))").evaluate_all(
            clipped
        )
        == 0
    )
    with page.expect_request("**/plots/residuals?*") as request:
        press(page, "Errors")
    assert "theme=dark" in request.value.url
    look(settled(page), "model-phone-dark")
    audit(page)


def test_users_text_stays_text(show, site):
    a, b = np.random.default_rng(0).normal(size=(2, 40)).round(2)
    yes, no = "<img src=x onerror=alert(1)>", "it's $(false)"
    columns = {"<script>": a, "__proto__": b, "a/~b": a * b, "<b>y": np.where(a > b, yes, no)}
    page = show(fitted(site, stored(site, "<i>.csv", columns), target="<b>y", noise={}), 320, 640)
    predict = page.locator(".predict")
    opened(page, "From your code")
    opened(page, "Why this prediction?")

    for first, second, label in (("1", "-1", yes), ("-1", "1", no)):
        type_in(predict, **{"<script>": first, "__proto__": second})
        expect(settled(page).locator(".predict .big")).to_contain_text(label)
        assert run_curl(page)["label"] == label
    type_in(predict, **{"a/~b": "<u>"})
    expect(predict).to_contain_text("“<u>” cannot be read")
    assert page.locator("main :is(script, b, u, img[onerror])").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_by_keyboard_with_a_key(visit):
    page, key = visit(api_keys="open sesame"), {"Authorization": "Bearer open sesame"}
    rows = [{"x": x, "y": 3 * x + (-1) ** x} for x in range(12)]
    request = {"rows": rows, "target": "y", "family": {"kind": "linear"}}
    model = page.request.post("/v1/models", data=request, headers=key).json()
    page.evaluate("id => location.hash = `#/models/${id}`", model["id"])

    def tab_to(control):
        expect(control).to_be_visible()
        for _ in range(30):
            page.keyboard.press("Tab")
            if control.evaluate("node => node === document.activeElement"):
                return
        pytest.fail("Tab does not reach it.")

    expect(page.get_by_label("Key", exact=True)).to_be_focused()
    page.keyboard.type("open sesame\n")
    tab_to(settled(page).locator(".predict").get_by_label("x"))
    page.keyboard.type("10")
    assert numbers(settled(page).locator(".predict .big")) == [pytest.approx(30, abs=1)]
    plot_is_shown(page, "Fit")
    tab_to(page.locator("summary", has_text="Find an unknown"))
    page.keyboard.press("Enter")
    tab_to(page.get_by_label("Reading of y"))
    page.keyboard.type("15")
    tab_to(page.get_by_role("button", name="Find it"))
    page.keyboard.press("Enter")
    expect(page.locator("#announcer")).to_contain_text("9 times in 10")
    tab_to(page.locator("summary", has_text="From your code"))
    page.keyboard.press("Enter")
    expect(page.locator("pre")).to_contain_text("curl")
    assert "sesame" not in page.content() + page.url
    assert run_curl(page, ERRORBAR_API_KEY="open sesame")["mean"] == pytest.approx(30, abs=1)
