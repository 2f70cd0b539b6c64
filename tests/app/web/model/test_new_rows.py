"""Later measurements: checking a model on them, and adding them to its table."""

import pytest
from playwright.sync_api import expect

from tests.app.web.model.pages import asked, numbers, opened, settled
from tests.app.web.using import choose_file, csv_of, fit, fitted, line, press, roles, stored


def test_a_model_is_checked_on_new_rows_and_fitted_again(site, browse, tmp_path, look, audit):
    old, same, moved = line(1, 60), line(2, 60), line(3, 60)
    moved["y"] = (moved["y"] + 4).round(2)
    model_id = fitted(site, stored(site, "may.csv", old), leave_out=["other"])
    page = settled(browse(f"{site}/#/models/{model_id}"))
    fold = opened(page, "Check it on new rows")

    def check(columns):
        (tmp_path / "june.csv").write_text(csv_of(columns))
        choose_file(page, tmp_path / "june.csv")
        return fold.locator(".headline")

    expect(check(old)).to_contain_text("no fair test")
    expect(fold.get_by_role("button", name="Add them")).to_have_count(0)
    expect(check(same)).to_contain_text("no change beyond chance")
    expect(check(moved)).to_contain_text("does not hold for the 60 rows")
    scores = asked(site, f"models/{model_id}/evaluations", dataset_id=stored(site, "j", moved))
    assert numbers(fold.locator(".big").first) == pytest.approx([scores["rmse"]], rel=0.02)
    look(page, "model-checked")
    audit(page)

    press(fold, "Add them to its table")
    expect(page.get_by_text("120 rows and 3 columns")).to_be_visible()
    assert roles(page) == {"x": "feature", "other": "left_out", "y": "target"}
    refitted = fit(page)
    assert (refitted["summary"]["rows_used"], refitted["spec"]["family"]["kind"]) == (120, "linear")


def test_added_rows_are_refused_or_read_again_without_losing_the_old(site, browse, tmp_path):
    page = browse(f"{site}/#/datasets/{stored(site, 'first.csv', line(4))}")
    path, more = tmp_path / "second.csv", line(5, 10)
    path.write_text(csv_of({"heat": [1, 2], "time": [3, 4]}))
    choose_file(page, path, "Add rows")
    expect(page.get_by_role("alert")).to_contain_text("'x'")

    more["x"][0] = -999
    path.write_text(csv_of(more))
    choose_file(page, path, "Add rows")
    expect(page.get_by_text("with the rows of “second.csv” added")).to_be_visible()
    page.get_by_text("Read the file another way").click()
    page.get_by_label("Stands for no value").fill("-999")
    press(page, "Read again")

    expect(page.get_by_role("columnheader", name="x numbers, 1 missing")).to_be_visible()
    expect(page.get_by_text("40 rows and 3 columns")).to_be_visible()
    page.get_by_role("link", name="first.csv").click()
    expect(page.get_by_text("30 rows and 3 columns")).to_be_visible()
