"""Exact derivatives against central differences, for every operation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from core.formula import parse
from core.formula.derivatives import differentiate, is_linear
from core.formula.operations import FUNCTIONS
from tests.core.cases import differences

SEVERAL = {"if": "if(a > 0.5, a*b, b^2)"} | {n: f"{n}(a, b)*b" for n in ("min", "max", "mod")}
FORMULAS = [SEVERAL.get(name, f"{name}(a*b)*a") for name in FUNCTIONS]
FORMULAS += ["a + b", "a - b", "-a/b", "a^b", "(a < b)*b + (a > 0.5 and not b > 0.5)*a"]


@pytest.mark.parametrize("text", FORMULAS)
def test_a_derivative(text, rng):
    formula, values = parse(text), rng.uniform(0.1, 0.9, (2, 20))

    value, slopes = differentiate(formula, list(values), [0, 1])

    expected = differences(lambda d: formula.broadcast(list(values + d[:, None])), np.zeros(2))
    assert_allclose(value, formula.broadcast(list(values)))
    assert_allclose([s + 0 * value for s in slopes], expected, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("text", ["x^h", "if(x > 0, log(h*x), 0)", "1/(1 + (h/x)^2)"])
def test_a_derivative_at_zero_is_its_limit(text):
    formula = parse(text)
    names = [variable.name for variable in formula.variables]

    values = [{"x": np.zeros(1), "h": np.array([1.5])}[name] for name in names]
    assert differentiate(formula, values, [names.index("h")])[1] == [0]


@pytest.mark.parametrize(
    ("text", "linear"),
    [
        ("a*exp(-x) + b/x", True),
        ("if(x > 0, a, -b)", True),
        ("a*b", False),
        ("x/a + b", False),
        ("(a > 0) + b", False),
    ],
)
def test_linear_parameters_are_told_from_others(text, linear):
    formula = parse(text)

    assert is_linear(formula, [v for v in formula.variables if v.name != "x"]) == linear
