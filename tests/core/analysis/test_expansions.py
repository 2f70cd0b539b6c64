"""Expansions of energies whose series and integrals are known."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import i0

from core.analysis.expansions import expand
from core.formula import parse

LOG_ROOT_PI = math.log(math.pi) / 2


def expanded(text, lower, upper, order=2):
    found = expand(parse(text), lower, upper, order)
    return found, {note.code for note in found.notes}


def test_the_gamma_integral_gives_stirlings_formula():
    found, notes = expanded("x - 9*log(x)", -5, 90, order=12)

    assert (found.mode, notes) == (9, {"energy_undefined"})
    assert_allclose(found.coefficients[1:], [0, *(9 / k / (-9) ** k for k in range(2, 13))], 1e-13)
    assert math.exp(found.log_integral) == pytest.approx(math.factorial(9), rel=1e-12)
    stirling = math.sqrt(2 * math.pi * 9) * (9 / math.e) ** 9
    assert math.exp(found.log_laplace_integral) == pytest.approx(stirling, rel=1e-12)


@pytest.mark.parametrize(
    ("centre", "width", "reach"), [(0.3, 1e-7, 5), (0, 1e10, 1e12), (1, 1, 1e90), (1e6, 2, 2e6)]
)
def test_a_gaussian_of_any_width_is_found_and_is_its_own_approximation(centre, width, reach):
    found, notes = expanded(f"((x - {centre})/{width})^2 + 3", -reach, 1.1 * reach, order=4)

    assert (found.mode, notes) == (centre, set())
    assert_allclose(found.coefficients, [3, 0, width**-2, 0, 0], rtol=1e-13)
    expected = LOG_ROOT_PI + math.log(width) - 3
    assert_allclose([found.log_integral, found.log_laplace_integral], expected, atol=1e-8)


def test_high_terms_survive_beside_a_narrow_peak():
    found, _ = expanded("1e12*x^2 + exp(x) - x", -1, 1, order=10)

    assert_allclose(found.coefficients[3:], [1 / math.factorial(k) for k in range(3, 11)])


def test_every_peak_counts_in_the_integral():
    found, notes = expanded("-40*cos(x)", -3 * math.pi, 3 * math.pi)

    assert (len(found.minima), notes) == (3, {"several_minima"})
    assert found.log_integral == pytest.approx(math.log(6 * math.pi * i0(40)), abs=1e-10)


@pytest.mark.parametrize(
    ("text", "lower", "integral", "coefficients"),
    [
        ("x^4", -900, 2 * math.gamma(1.25), [0, 0, 0]),
        ("abs(x - 0.3)", -900, 2, [0, 1, 0]),
        ("x", 0, 1, [0, 1, 0]),
        ("sqrt(x)", 0, 2, [0, np.nan, np.nan]),
    ],
)
def test_no_gaussian_fits_a_flat_bottom_a_corner_or_an_end(text, lower, integral, coefficients):
    found, notes = expanded(text, lower, 900)

    assert math.isnan(found.log_laplace_integral)
    assert "no_laplace_approximation" in notes
    assert math.exp(found.log_integral) == pytest.approx(integral)
    assert_allclose(found.coefficients, coefficients, atol=1e-12)


def test_an_integral_that_cannot_be_followed_says_so():
    assert "integral_inexact" in expanded("sin(1e5*x)", -10, 10)[1]
