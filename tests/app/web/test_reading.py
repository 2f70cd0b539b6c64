"""From a file to a table that was read as its owner meant."""

import openpyxl
from playwright.sync_api import expect

from tests.app.web.using import choose_file, csv_of, fit, line, press, role, roles, stored, upload

AGAIN = "Choose the file and read it again"


def head(page, name):
    return page.get_by_role("region", name="The first rows").get_by_role("columnheader", name=name)


def test_options_are_kept_through_reading_again_reload_and_back(site, browse, tmp_path):
    columns = line(1)
    columns["x"][:2] = 7777, 8888
    names, rows = csv_of(columns).split("\n", 1)
    page, path = browse(site), tmp_path / "coded.csv"
    upload(page, path, f"{names}\n1,1,1\n{rows}")
    page.get_by_label("Column to predict").select_option("other")
    page.get_by_text("Read the file another way").click()
    page.get_by_label("Stands for no value").fill("7777\n8888")
    press(page, "Read again")
    expect(head(page, "x")).to_contain_text("2 missing")
    expect(page.get_by_text("31 rows")).to_be_visible()

    page.get_by_label("Lines under the header").fill("1")
    press(page, "Read again")
    expect(page.get_by_text("30 rows")).to_be_visible()
    page.reload()
    expect(head(page, "x")).to_contain_text("2 missing")
    expect(page.get_by_label("Lines under the header")).to_have_value("1")
    expect(page.get_by_label("Column to predict")).to_have_value("other")
    page.go_back()
    expect(page.get_by_label("Lines under the header")).to_have_value("")
    expect(page.get_by_label("Stands for no value")).to_have_value("7777\n8888")

    page.get_by_label("Lines under the header").fill("1")
    choose_file(page, path, AGAIN)
    expect(page.get_by_text("30 rows")).to_be_visible()
    expect(page.get_by_text("already here")).to_have_count(0)


def test_a_warning_offers_its_remedy_in_the_pages_words(site, browse, tmp_path, audit, look):
    columns = line(2) | {"zip": ["02134", "10001", "94110"] * 10}
    columns["x"][:2] = -999
    page = browse(site, 320, 640)
    upload(page, tmp_path / "survey.csv", "Survey of May\n" + csv_of(columns))
    assert not {"`", "="} & set(page.get_by_role("list", name="Warnings").first.inner_text())
    page.get_by_label("Column to predict").select_option("y")
    press(page, "Set the lines above the header")
    expect(page.get_by_label("Lines above the header")).to_be_focused()
    look(page, "reading-phone")
    audit(page)

    press(page, "Make “zip” a category")
    expect(role(page, "zip")).to_be_focused()
    press(page, "Take “-999” as no value")

    expect(head(page, "x")).to_contain_text("2 missing")
    expect(page.get_by_label("Stands for no value")).to_have_value("-999")
    assert roles(page)["zip"] == "category"


def test_a_remedy_on_a_models_page_reads_the_file_again(site, browse, tmp_path):
    columns = line(7)
    columns["x"][:2] = -999
    page = browse(site)
    upload(page, tmp_path / "codes.csv", "Trials of June\n" + csv_of(columns))
    page.get_by_label("Shape of the model").select_option("linear")
    fit(page)
    title = page.get_by_text("left out as a title")
    expect(title).to_have_count(1)
    expect(title).to_be_hidden()

    page.get_by_role("button", name="Take “-999” as no value").first.click()

    expect(head(page, "x")).to_contain_text("2 missing")
    expect(page.get_by_label("Shape of the model")).to_have_value("linear")


def test_a_file_that_changed_on_disk_is_asked_for_again(site, browse, tmp_path):
    page, path = browse(site), tmp_path / "growing.csv"
    upload(page, path, csv_of(line(3)))
    path.write_text(csv_of(line(3, rows=40)))
    page.get_by_text("Read the file another way").click()
    page.get_by_label("Decimal mark").select_option(".")
    press(page, "Read again")
    expect(page.get_by_role("alert")).to_contain_text("“growing.csv” has changed")

    choose_file(page, path, AGAIN)

    expect(page.get_by_text("40 rows")).to_be_visible()
    expect(page.get_by_label("Decimal mark")).to_have_value(".")


def test_a_workbook_lists_its_sheets_and_an_empty_column_is_no_target(site, browse, tmp_path):
    book = openpyxl.Workbook()
    for sheet, rows in ((book.active, 30), (book.create_sheet("<b>June"), 20)):
        sheet.append(["x", "other", "y", "remarks"])
        for row in zip(*line(4, rows).values(), strict=True):
            sheet.append(row)
    book.save(tmp_path / "months.xlsx")
    page = browse(site)
    upload(page, tmp_path / "months.xlsx")
    assert roles(page) == {"x": "feature", "other": "feature", "y": "target", "remarks": "left_out"}
    expect(head(page, "remarks")).to_have_text("remarks empty")
    sheets = page.get_by_label("This workbook has 2 sheets")
    expect(sheets.get_by_role("option")).to_have_text(["Sheet", "<b>June"])

    sheets.select_option("<b>June")
    press(page, "Read this sheet")

    expect(page.get_by_text("20 rows")).to_be_visible()
    expect(sheets).to_have_value("<b>June")


def test_known_values_under_a_new_name_are_said_to_be_known(site, browse, tmp_path):
    stored(site, "old.csv", line(5))
    page = browse(site)
    upload(page, tmp_path / "new.csv", csv_of(line(5)))
    page.reload()
    expect(page.get_by_text("“new.csv” has the same values as “old.csv”")).to_be_visible()

    press(page, "Rename it “new.csv”")

    expect(page.get_by_role("heading", level=1)).to_have_text("new.csv")


def test_a_file_that_is_refused_can_be_read_another_way(site, browse, tmp_path, audit):
    columns = dict(zip(["温度", "圧力、絶対", "強度"], line(6).values(), strict=True))
    (tmp_path / "kanji.csv").write_bytes(csv_of(columns).encode("shift_jis"))
    page = browse(site)
    choose_file(page, tmp_path / "kanji.csv")
    press(page.get_by_role("alert"), "Choose the text encoding")
    audit(page)

    page.get_by_label("Text encoding").select_option("shift_jis")
    press(page, "Read again")

    expect(page.get_by_label("Column to predict")).to_have_value("強度")
