"""The main path in Firefox."""

from tests.app.web.firefox import firefox
from tests.app.web.using import csv_of, line
from tests.listening import program


def test_upload_fit_read_the_verdict_and_predict(site, tmp_path):
    found = program("firefox-esr", "firefox", advice="Put it on PATH to test the page there.")
    path = tmp_path / "line.csv"
    path.write_text(csv_of(line(0)))
    with firefox(found, tmp_path / "profile") as tab:
        tab.go(site)
        tab.choose_file(".drop", path)
        tab.click("summary", "Read the file another way")
        path.write_text(csv_of(line(0, rows=60)))
        tab.click("button", "Read again")
        tab.find("[role=alert]", "has changed")

        tab.click("a", "New")
        tab.choose_file(".drop", path)
        tab.find(".title", "60 rows")
        tab.type("Shape of the model", "s")
        tab.click("button", "Fit a model")
        tab.find("h2", "The checks found nothing wrong")
        tab.type("x", "100")

        # The table was made with y = 3x.
        answer = tab.text(".answer", "outside")
        assert 250 < float(tab.text(".answer .big")) < 350, answer
        assert tab.errors == []
