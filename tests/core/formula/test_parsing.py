"""The formula language, against Python's own reading of the same expressions."""

import math
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mpmath import mp

from core.formula import FormulaError, Variable, parse
from core.formula.operations import FUNCTIONS

quick = settings(max_examples=150, derandomize=True, database=None, deadline=None)


def value(text, **known):
    formula = parse(text)
    return formula.evaluate(np.array([[known[v.name] for v in formula.variables]]))[0]


def joined(operand, symbols):
    """Operands with operators between them and no parentheses, so that precedence decides."""
    more = st.lists(st.tuples(st.sampled_from(symbols), operand).map(" ".join), max_size=3)
    return st.tuples(operand, more.map(" ".join)).map(" ".join)


def compound(inner):
    wrapped = st.sampled_from(["({})", "-{}", "+{}", "sin({})", "abs({})", "max({}, 1.0)"])
    return st.builds(str.format, wrapped, joined(inner, ["+", "-", "*", "/", "^"]))


ATOMS = st.sampled_from(["x", "y", "2.", ".5", "1.5e0", "0.", "pi"])
SUMS = st.recursive(ATOMS, compound, max_leaves=8)
TESTS = st.builds(
    "{}{} < {}".format, st.sampled_from(["", "not "]), joined(SUMS, ["<=", "!="]), SUMS
)


@quick
@given(st.one_of(SUMS, joined(TESTS, ["and", "or"])), st.floats(0.1, 3), st.floats(-3, 3))
def test_a_formula_means_what_python_means(text, x, y):
    names = {"x": x, "y": y, "pi": math.pi, "sin": math.sin}
    # Python stops at an error or turns complex where we go on with NaN, so those are not compared.
    try:
        for part in re.split(r" (?:and|or|<=|!=|<) |not ", text):
            math.sqrt(abs(math.sin(eval(part.replace("^", "**") or "0", names))))
        expected = float(eval(text.replace("^", "**"), names))
    except (ArithmeticError, TypeError, ValueError):
        return
    if not np.isnan(found := value(text, x=x, y=y)) or "abs" not in text:
        assert found == pytest.approx(expected, rel=1e-9, abs=1e-9)


PIECES = [*"()[],+-*/^<>=`'\". xw1e²", "if(", "min(", " not ", " and ", "==", "'a'", "1e999"]


@quick
@given(st.one_of(st.text(max_size=30), st.lists(st.sampled_from(PIECES), max_size=12).map("".join)))
def test_any_text_is_evaluated_or_refused_at_a_place(text):
    try:
        formula = parse(text)
    except FormulaError as error:
        assert 0 <= error.place <= len(text)  # noqa: PT017
    else:
        assert formula.evaluate(np.ones((3, len(formula.variables)))).shape == (3,)


@quick
@given(st.text(max_size=40), st.text(max_size=10))
def test_any_name_and_level_can_be_written(name, level):
    quoted, text = name.replace("`", "``"), level.replace('"', '""')

    formula = parse(f'`{quoted}` + (`{quoted}` == "{text}")')

    assert formula.variables == [Variable(name), Variable(name, level=level)]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_function_agrees_with_mpmath_and_is_documented(name):
    formula = parse(f"{name}({', '.join(['x', '0.3', '2'][: FUNCTIONS[name].arity or 3])})")
    points = [-2.5, -1, -0.4, 0, 0.7, 1, 3.5, 800, math.inf]

    precise = [float(formula.evaluate_precisely(mp, [mp.mpf(x)])) for x in points]

    np.testing.assert_allclose(formula.evaluate(np.c_[points]), precise, rtol=1e-12, atol=1e-15)
    assert f"`{name}" in (Path(__file__).parents[3] / "docs/formulas.md").read_text()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-2^2 + 2^3^2 + 2**-1", 508.5),
        ("3 × 2² − 1 ≥ 11", 1),
        ("class.size + LOG(e)", 3),
        ("0 > 1 and log(-1) > 0", 0),
        ("log(-1) > 0 or 1", 1),
        ("if(1, 5, log(-1))", 5),
        ("log(-1) > 0", math.nan),
        ("not sqrt(-1)", math.nan),
        ("(-8)^(1/3)", math.nan),
        ("9^9^9^9", math.inf),
    ],
)
def test_particular_values(text, expected):
    formula = parse(text)

    precise = formula.evaluate_precisely(mp, [mp.mpf(2)] * len(formula.variables))

    np.testing.assert_equal([value(text, **{"class.size": 2}), float(precise)], [expected] * 2)


def test_a_column_takes_the_place_of_a_constant():
    assert parse("e + pi", names=["e"]).variables == [Variable("e")]


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ("", 0, "should stand here"),
        ("2x", 1, "2*x"),
        ("exp(-(x - 1)^2", 14, "')' is missing"),
        ("x + 1)", 5, "closes nothing"),
        ("1 + sqr(x)", 4, "Did you mean sqrt?"),
        ("min(x)", 0, "2 or more"),
        ("x = 1", 2, "=="),
        ("1 + `a b", 4, "never closed"),
        ("w[-1]", 2, "whole number"),
        ("2 * k == 'a'", 9, "compared with a column"),
        ("__import__('os').system('true')", 16, "no meaning"),
        ("(" * 1000 + "x" + ")" * 1000, 41, "40 deep"),
        ("-" * 1000 + "x", 41, "40 deep"),
        ("x+" * 900 + "x", 1001, "1,000 operations"),
        (" " * 5000, 4000, "4,000 characters"),
    ],
    ids=lambda given: str(given)[:20],
)
def test_a_fault_is_pointed_at(text, place, words):
    with pytest.raises(FormulaError, match=f"character {place + 1},.*{re.escape(words)}"):
        parse(text)


def test_chained_comparisons_cannot_multiply_past_the_cost_limit():
    with pytest.raises(FormulaError, match="operations"):
        parse("(0 < " * 15 + "x" + " < 1)" * 15)
