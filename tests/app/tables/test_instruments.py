"""Files as instruments and scripts write them: comments, prose, settings, units and footers."""

import io

import numpy as np
import pytest

from app.errors import InvalidError
from core.stages import listening
from tests.app.tables.files import as_xlsx, cells, fitted, notes, read

NAMES = ["temp", "press", "yield"]
VALUES = np.random.default_rng(0).uniform(1, 90, (12, 3)).round(2)
CLEAN = dict(zip(NAMES, VALUES.T.tolist(), strict=True))
HEADER = "temp¦press¦yield\n"
ROWS = ["¦".join(map(str, row)) + "\n" for row in VALUES]
BODY = "".join(ROWS)
SETTINGS = "".join(f"Key{n}¦{('lab', n, '2024-01-05')[n % 3]}\n" for n in range(150))
PROSE = "Hill station\nValues with a star were estimated, from the nearest other station.\n"

AROUND = {
    "comments above": ("# Roof mast\n#\n# one, two, three\n" + HEADER + BODY, {"title_skipped"}),
    "3,000 comments": ('# Note: "provisional, so\n' * 3000 + HEADER + BODY, {"title_skipped"}),
    "unspaced comments": ("#Note 7: provisional\n" * 200 + HEADER + BODY, {"title_skipped"}),
    "comments anywhere": (
        f"{HEADER}# warm¦up¦first\n{''.join(ROWS[:5])}#{ROWS[0]}# {BODY.split()[1]}\n"
        f"{''.join(ROWS[5:])}# end\n",
        {"note_skipped"},
    ),
    "commented header": (f"# {HEADER}{BODY}", {"header_comment"}),
    "commented header, units and rule": (
        f"# Gas¦roof¦mast\n# {HEADER}# (K)¦(bar)¦(%)\n# ------\n{BODY}",
        {"title_skipped", "header_comment", "note_skipped"},
    ),
    "prose": (PROSE + HEADER + BODY, {"title_skipped"}),
    "long prose": (PROSE * 100 + HEADER + BODY, {"title_skipped"}),
    "settings": (SETTINGS + HEADER + BODY, {"title_skipped"}),
    "a shorter table": (f"a¦b¦c\n1¦2¦3\n\n{HEADER}{BODY}", {"title_skipped"}),
    "units with ones": (f"{HEADER}1¦1/min¦1\n{BODY}", {"units_row"}),
    "a rule": (f"{HEADER}----¦-----¦-----\n{BODY}", {"units_row"}),
    "settings below": (f"{HEADER}{BODY}\nElapsed¦30\nVersion¦2.6.3\n", {"note_skipped"}),
    "prose below": (f"{HEADER}{BODY}End of the data for this run.\n", {"note_skipped"}),
    "a section": (
        f"{HEADER}{''.join(ROWS[:3])}\nSecond site\n{HEADER}{''.join(ROWS[3:])}",
        {"note_skipped", "repeated_header"},
    ),
}


@pytest.mark.parametrize("delimiter", [",", "\t", "  ", "sheet"])
@pytest.mark.parametrize(("text", "warnings"), AROUND.values(), ids=AROUND)
def test_the_table_is_found_whatever_surrounds_it(text, warnings, delimiter):
    if delimiter == "sheet":
        body = as_xlsx(data=[line.split("¦") for line in text.splitlines()[-200:]])
    else:
        body = text.replace("¦", delimiter)

    table = read(body)

    assert cells(table) == CLEAN
    assert notes(table).keys() == warnings


@pytest.mark.parametrize(
    ("header", "delimiter"),
    [
        ("temp press yield", " "),
        ("temp, press, yield", " "),
        ("Columns: temp press yield", " "),
        ("Made by hand\ntemp press yield", " "),
        ("temp,press,yield", ","),
        ("\ttemp\tpress\tyield", "\t"),
    ],
)
def test_what_numpy_saves(header, delimiter):
    np.savetxt(text := io.StringIO(), VALUES, header=header, footer="done", delimiter=delimiter)

    assert cells(read(text.getvalue())) == CLEAN


def test_the_name_with_its_mark_still_matches():
    text = "# " + (HEADER + BODY).replace("¦", ",")
    marked, bare = read(text, comment=""), read(text)

    assert marked.names[0] == "# temp"
    assert fitted(bare, "# temp")[0].target == "temp"
    for trained, new in (marked, bare), (bare, marked):
        encoder, training = fitted(trained, "yield")
        assert np.array_equal(encoder.encode(new).x, training.x)
        assert np.array_equal(encoder.encode(read(text, encoder.expected)).x, training.x)


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("# of units,y\n1,2\n3,4\n", {"# of units": [1, 3]}),
        ("#,y\n1,2\n2,4\n", {"#": [1, 2]}),
        ("# x y\n1 5 2\n2 7 4\n", {"#": [1, 2]}),
        ("# raw data\n1.5 5 2\n2.5 7 4\n", {"column_1": [1.5, 2.5]}),
        ("#items,y\n1,2\n3,4\n", {"#items": [1, 3]}),
        ("colour,y\n#ff0000,1\n# swapped, twice\n#00ff00,\n", {"colour": ["#ff0000", "#00ff00"]}),
        ("#id,y\n#a1,1\n#b2,4\n", {"#id": ["#a1", "#b2"]}),
        ("lot,y\n# 1,5\n# 2,7\n", {"lot": ["# 1", "# 2"]}),
        ("x,y\n1,2\n#N/A,3\n#DIV/0!,4\n5,6\n", {"x": [1, None, None, 5]}),
        ('lot,y\n#1,"two\nlines"\n#2,b\n', {"lot": ["#1", "#2"]}),
    ],
)
def test_a_hash_that_is_no_comment_stays(text, first):
    assert next(iter(cells(read(text)).items())) == next(iter(first.items()))


def test_the_comment_mark_can_be_given():
    table = read("% Run 3\n% x y\n1 2\n% paused 5\n3 4\n", comment="%")

    assert cells(table) == {"x": [1, 3], "y": [2, 4]}
    assert cells(read("k,y\na,1\n#b,2\nc,3\n", comment="#"))["k"] == ["a", "c"]
    assert read("k,y\na,1\n# b\nc,3\n", comment="").row_count == 3
    for text in "# no\n# table\n", "x,y\n# none yet\n":
        with pytest.raises(InvalidError, match="comment="):
            read(text)


def test_lines_under_the_header_can_be_counted():
    assert cells(read("x,y\n1,1\n0,0\n2,3\n4,5\n", skip_below=2)) == {"x": [2, 4], "y": [3, 5]}
    assert cells(read("x y\nreal whole\n2 3\n4 5\n", skip_below=1)) == {"x": [2, 4], "y": [3, 5]}
    text = "x,y\nlow,high\n2,3\n4,5\n"
    assert "`skip_below=0`" in notes(read(text))["units_row"]
    assert read(text, skip_below=0).row_count == 3
    with pytest.raises(InvalidError, match="skip_below"):
        read(text, skip_below=9)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Diode test\nvolts amps\n1 2\n3 4\n", ["volts", "amps"]),
        ("Temp (K) Press (bar)\n1 2\n3 4\n", ["Temp (K)", "Press (bar)"]),
        ("Wave length   Raw counts\n  1   2\n  3   4\n", ["Wave length", "Raw counts"]),
        ("Gain: 2\n" * 70 + "Mode: fast\nnm counts\n1 2\n3 4\n5 6\n", ["nm", "counts"]),
        ("Values were estimated here\n1 2\n3 4\n", ["column_1", "column_2"]),
        ("x y\n1,5 2,5\n3,5 4\n", ["x", "y"]),
    ],
)
def test_names_above_aligned_columns(text, names):
    assert read(text).names == names


@pytest.mark.parametrize(
    "text",
    [
        "lot,kiln,notes\n" + "a,b\nc,d\n" * 3,
        "lot,y\na,\nb,pending\nc,1\nd,2\ne,3\nf,4\n",
        "x,lot\n1,a\n\n2,b\npending,c\n4,d\n5,e\n6,f\n",
        "# x y\n1 2\nERR ERR\n3 4\n5 6\n7 8\n9 1\n",
        "lot,x,y\na,1,2\nb,3,4\nc,5,6\nd,7,8\ne,1,1\n\nf,9,\n",
    ],
)
def test_an_odd_row_is_neither_header_nor_footer(text):
    assert read(text).row_count == 6


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y\n1,2\n3,4\n" + "# 5,6\n" * 3, "`comment=`"),
        ("a,b,c,d,e,f\n" + "1,2,3,4,5,6\n" * 3 + "\nx,y\n" + "1,2\n" * 4, "second table"),
        ("x,y\n" + "1,2\n" * 4 + "\na,b,c,d,e,f\n" + "1,2,3,4,5,6\n" * 3, "above the header"),
        ("x,y\n1,2\n3,4\n5,6\n" + "7;8\n" * 2 + "9,1\n2,3\n" + "4;5\n" * 2 + "6,7\n", None),
    ],
)
def test_the_loss_of_most_rows_is_named_with_its_cause(text, cause):
    warning = notes(read(text)).get("most_rows_left_out")

    assert warning is None if cause is None else cause in warning


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x&y\n1&2\n3&4\n", "'&'"),
        ('"x\ty"\n"1\t2"\n"3\t4"\n', "quotation marks"),
        ("run\n1 a\n2 b c\n3 d e f\n", "even columns"),
        ("lot\n" + "".join(f"a{n}_b\n" for n in range(9)), "no separator"),
    ],
)
def test_one_column_of_text_is_named_with_its_cause(text, cause):
    assert cause in notes(read(text))["one_column"]


@pytest.mark.parametrize(
    ("encoding", "name", "level"),
    [
        ("shift_jis", "温度", "東"),
        ("GBK", "炉号", "甲"),
        ("cp1251", "печь", "да"),
        ("utf-16-le", "температура печи", "да"),
        ("utf-8-sig", "°C", "£"),
    ],
)
def test_the_encoding_can_be_given(encoding, name, level):
    body = f"{name},y\n{level},1\n".encode(encoding)

    table = read(body, encoding=encoding.removesuffix("-sig"))

    assert (cells(table), table.warnings) == ({name: [level], "y": [1]}, ())


def test_a_wrong_or_absent_encoding_is_named():
    assert "`encoding`" in notes(read("炉号,y\n甲,1\n".encode("gbk")))["encoding_guessed"]
    for encoding in None, "utf-8", "klingon", "hex", "unicode_escape", "", "a\0":
        with pytest.raises(InvalidError, match="`encoding`"):
            read("炉℃,y\n東,1\n".encode("shift_jis"), encoding=encoding)


def test_reading_stops_among_endless_comments():
    pulses = []

    with listening(lambda: pulses.append(1)):
        read("# nothing\n" * 10_000 + "x,y\n1,2\n")

    assert len(pulses) > 20
