"""The page, used as a person would use it."""

import csv
import json
import os
import re
import subprocess

import numpy as np
import pytest
from playwright.sync_api import expect

from app.services.example import example_rows
from tests.assortment import REQUESTS
from tests.listening import program


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def choose_file(page, path):
    with page.expect_file_chooser() as chooser:
        press(page, "Choose a file")
    chooser.value.set_files(path)


def plot_is_shown(page, name):
    expect(page.locator('.plot[aria-busy="false"]').get_by_alt_text(name)).to_be_visible()
    assert page.locator(".plot img").evaluate("img => img.decode().then(() => img.naturalWidth)")


def run_curl(page, **variables):
    """The prediction that the command on the page gives in a shell."""
    program("curl", advice="Install it to run the page's command.")
    command, variables = page.locator("pre").inner_text(), variables | {"PATH": os.environ["PATH"]}
    done = subprocess.run(command, shell=True, env=variables, capture_output=True, check=True)
    return json.loads(done.stdout)["predictions"][0]


def fit_by_api(page, wait=120, **fields):
    request = {"rows": example_rows(), "target": "strength"} | fields
    return page.request.post(
        f"{page.url.partition('#')[0]}v1/models?wait={wait}", data=request
    ).json()


def test_from_the_example_to_a_file_of_predictions(visit, look, tmp_path):
    page = visit()
    expect(page.get_by_text("Drop a table here")).to_be_visible()
    look(page, "start")
    press(page, "Try the example")
    expect(page.get_by_role("columnheader", name="kiln")).to_contain_text("category")
    expect(page.get_by_label("Column to predict")).to_have_value("strength")
    look(page, "table")
    press(page, "Fit a model")
    expect(page.get_by_role("heading", name="The checks found nothing wrong")).to_be_visible()

    page.get_by_role("spinbutton", name="temperature").fill("2000")
    expect(page.locator(".answer")).to_contain_text("outside the table")
    page.get_by_role("spinbutton", name="temperature").fill("1130")
    expect(page.locator(".answer")).not_to_contain_text("outside the table")
    expect(page.locator(".value")).to_contain_text(f"{run_curl(page)['mean']:.1f} ±")
    plot_is_shown(page, "Fit")
    look(page, "model")
    for name in ("Calibration", "Errors", "What matters", "Weights"):
        press(page, name)
        plot_is_shown(page, name)

    (tmp_path / "new.csv").write_text("kiln,hours,temperature\nA,7.5,1130\nZ,3,1000\n")
    with page.expect_download() as download:
        choose_file(page, tmp_path / "new.csv")
    first, second = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert download.value.suggested_filename == "new-predictions.csv"
    assert float(first["mean"]) == pytest.approx(run_curl(page)["mean"])
    assert second["extrapolating"] == "true"
    expect(page.get_by_role("list", name="Warnings")).to_contain_text("'Z'")


def test_refine_compare_cancel_and_delete(visit, look):
    page = visit()
    fit_by_api(page, family={"kind": "polynomial", "degree": 4}, noise={"kind": "gaussian"})
    fit_by_api(page, family={"kind": "linear"}, noise={"kind": "gaussian"})
    page.get_by_role("link", name="Models").click()
    page.get_by_role("row", name="linear").get_by_role("link").click()
    press(page, "Refine with HMC")
    press(page, "Chains")
    plot_is_shown(page, "Chains")

    fit_by_api(page, 0, family={"kind": "linear"}, inference={"method": "hmc", "warmup": 10**7})
    page.get_by_role("link", name="Models").click()
    page.get_by_role("row", name=re.compile("running|queued")).get_by_role("link").click()
    expect(page.get_by_role("status")).to_have_text("sampling")
    assert 0 < page.get_by_role("progressbar").evaluate("bar => bar.value") < 1
    look(page, "progress")
    press(page, "Cancel")
    expect(page.get_by_role("heading", name="The fit was cancelled")).to_be_visible()
    page.on("dialog", lambda dialog: dialog.accept())
    press(page, "Delete")

    expect(page.get_by_role("checkbox")).to_have_count(3)
    for check in page.get_by_role("checkbox").all():
        check.check()
    press(page, "Compare")
    standings = page.get_by_role("region", name="Comparison")
    expect(standings.get_by_role("row", name="polynomial")).to_contain_text("Best")
    expect(standings.get_by_role("row", name="linear, by HMC")).to_contain_text("Clearly worse")
    look(page, "models")
    press(page, "Delete")
    expect(page.get_by_text("There are none yet")).to_be_visible()


def test_a_dropped_file_with_hostile_names_on_a_phone(visit, look):
    a, b = np.random.default_rng(0).normal(size=(2, 60)).round(2)
    yes, no = "<img src=x onerror=alert(1)>", "it's $(false)"
    lines = [
        f"{x},{y},2024-01-{1 + i % 28:02},{yes if x > y else no}"
        for i, (x, y) in enumerate(zip(a, b, strict=True))
    ]
    text = "\n".join(["<script>,$x_{$,it's `day`,<b>y", *lines])
    page = visit(375, 740)
    expect(page.get_by_text("Drop a table here")).to_be_visible()
    look(page, "phone-start")
    dropped = page.evaluate_handle("new DataTransfer()")
    dropped.evaluate("(drag, text) => drag.items.add(new File([text], '<i>.csv'))", text)
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": dropped})
    expect(page.get_by_role("columnheader", name="<script>")).to_be_visible()
    page.get_by_text("More choices").click()
    page.get_by_label("Shape of the model").select_option("linear")
    look(page, "phone-table")
    press(page, "Fit a model")

    for name, other, label in (("<script>", "$x_{$", yes), ("$x_{$", "<script>", no)):
        page.get_by_role("spinbutton", name=other).fill("-1")
        page.get_by_role("spinbutton", name=name).fill("1")
        expect(page.locator("pre")).to_contain_text(f'"{name}":1')
        expect(page.locator(".value")).to_have_text(label)
        assert run_curl(page)["label"] == label
    plot_is_shown(page, "Fit")
    look(page, "phone-model")
    expect(page.get_by_role("heading", level=1)).to_have_text("Predicting <b>y")
    assert page.locator("main :is(script, b, i, img[onerror])").count() == 0


def test_by_keyboard_with_a_key(visit, look):
    page = visit(api_keys="open sesame")

    def tab_to(control, key="Tab"):
        expect(control).to_be_visible()
        for _ in range(30):
            page.keyboard.press(key)
            if control.evaluate("node => node === document.activeElement"):
                return
        pytest.fail("Tab does not reach it.")

    tab_to(page.get_by_role("button", name="Try the example"))
    page.keyboard.press("Enter")
    expect(page.get_by_label("Key", exact=True)).to_be_focused()
    page.keyboard.type("wrong\n")
    expect(page.get_by_text("That key was not accepted")).to_be_visible()
    look(page, "key")
    page.keyboard.type("open sesame\n")
    expect(page.get_by_role("heading", name="tiles.csv")).to_be_focused()
    tab_to(page.get_by_label("Column to predict"))
    page.keyboard.type("h")
    tab_to(page.get_by_text("More choices"))
    page.keyboard.press("Enter")
    tab_to(page.get_by_label("Shape of the model"))
    page.keyboard.type("s")
    tab_to(page.get_by_role("button", name="Fit a model"), "Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Predicting hours")).to_be_focused()
    tab_to(page.get_by_role("spinbutton", name="strength"))
    page.keyboard.press("Backspace")

    expect(page.locator(".answer")).to_contain_text("Missing: 'strength'")
    plot_is_shown(page, "Fit")
    assert "sesame" not in page.content() + page.url
    assert run_curl(page, ERRORBAR_API_KEY="open sesame")["sd"] > 0


def test_a_refusal_is_shown_and_a_file_can_be_read_another_way(visit, look, tmp_path):
    page = visit()
    (tmp_path / "empty.csv").write_text("")
    (tmp_path / "coded.csv").write_text("x,y\n1,a\n7777,a\n3,a\n")
    choose_file(page, tmp_path / "empty.csv")
    expect(page.get_by_role("alert")).to_contain_text("empty")
    choose_file(page, tmp_path / "coded.csv")
    expect(page.get_by_role("cell", name="7777")).to_be_visible()

    page.get_by_text("Read the file another way").click()
    page.get_by_label("Stands for no value").fill("7777")
    look(page, "read-again")
    press(page, "Read again")
    expect(page.get_by_role("columnheader", name="x")).to_contain_text("1 missing")
    press(page, "Fit a model")

    expect(page.get_by_role("alert")).to_contain_text("'y'")


def test_models_that_only_the_api_makes_have_a_page_too(visit, look):
    page = visit()
    made = {
        name: fit_by_api(page, rows=REQUESTS[name][0], target="y", **REQUESTS[name][1])["id"]
        for name in ("hypotheses", "featureless", "line")
    }
    members = {"model_ids": [made["featureless"], made["line"]]}
    made["average"] = page.request.post(f"{page.url}v1/averages", data=members).json()["id"]

    for name, first in (("hypotheses", "Fit"), ("featureless", "Calibration"), ("average", "Fit")):
        page.evaluate("id => location.hash = `#/models/${id}`", made[name])
        expect(page.locator("pre")).to_contain_text(made[name])
        expect(page.locator(".value")).to_be_visible()
        plot_is_shown(page, first)
        look(page, name)
    page.get_by_role("spinbutton").fill("")
    expect(page.locator(".answer")).to_contain_text("Missing: 'x'")
    assert page.get_by_role("button", name="Refine with HMC").count() == 0
