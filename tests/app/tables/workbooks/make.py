"""Run this to write the workbooks in its folder again. It needs LibreOffice Calc.

LibreOffice works out the formulas, and saves each book as xlsx, xls and ods.
"""

import subprocess
import tempfile
from datetime import date, datetime, time
from pathlib import Path

import openpyxl

FOLDER = Path(__file__).parent
FORMATS = ("ods", "xlsx", "xls")


def trials(book):
    book.active.title = "about"
    book.active.append(["Made-up kiln trials"])
    sheet = book.create_sheet("runs")
    for row in [
        ["Kiln trials"],
        [],
        ["kiln", "load", "twice", "share", "cast", "at", "cured", "soak", "lag"],
        ["Süd", 1.5, "=2*B4", 0.12, date(2024, 1, 31), time(6, 30), True, 1.25, -0.25],
        ["Nord", -2, "=2*B5", 0.5, date(2024, 2, 1), time(18), False, 1, 2.5],
        ["Süd", 1250.25, "=2*B6", 0.011, datetime(2024, 2, 2, 13, 30), time(0), True, 0.5, 0],
    ]:
        sheet.append(row)
    spellings = {"D": "0.0%", "G": '"TRUE";"TRUE";"FALSE"', "H": "h:mm:ss", "I": "[h]:mm:ss"}
    for column, spelling in spellings.items():
        for cell in sheet[column][3:]:
            cell.number_format = spelling


def faults(book):
    book.active.title = "errors"
    for row in [["kiln", "x", "y"], ["A", 1.5, 1], [None, "=1/0", 2], ["B", 4, 3], ["C", 8, 5]]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    sheet = book.create_sheet("huge")
    for row in [["soak", "y"], [0.5, 1], [1e12, 2], [0.25, 3]]:
        sheet.append(row)
        sheet.cell(sheet.max_row, 1).number_format = "[h]:mm:ss"
    hidden = book.create_sheet("hidden", 0)
    hidden.sheet_state, book.active = "hidden", 1
    for row in [["z"], *([n] for n in range(20))]:
        hidden.append(row)


def far(book):
    """Two rows, and one cell in the last place that xls has."""
    for row in [["x"], [1]]:
        book.active.append(row)
    book.active["IV65536"] = 1


def main():
    with tempfile.TemporaryDirectory() as scratch:
        profile = f"-env:UserInstallation={Path(scratch, 'profile').as_uri()}"
        for fill in (trials, faults, far):
            book, source = openpyxl.Workbook(), Path(scratch, f"{fill.__name__}.xlsx")
            fill(book)
            book.save(source)
            for extension in FORMATS:
                options = ["--headless", "--convert-to", extension, "--outdir", FOLDER]
                subprocess.run(["soffice", profile, *options, source], check=True)
                # Booleans keep their type only from ods, and a huge duration only from xlsx.
                source = FOLDER / "trials.ods" if fill is trials else source


if __name__ == "__main__":
    main()
