"""The tables of the Student-t distribution, against SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from core.distributions.student import student_cdf_and_density, student_log_mass

Z = np.r_[-np.geomspace(1e-3, 1e7, 300), 0, np.geomspace(1e-3, 1e7, 300), -np.inf, np.inf]


def test_each_component_is_read_from_its_own_table():
    dof = np.array([1.0, 2.7, 3.0, 41.3, 5000.0, np.inf])

    cdf, density = student_cdf_and_density(np.tile(Z[:, None], len(dof)), dof)

    assert_allclose(cdf, stats.t.cdf(Z[:, None], dof), rtol=1e-7, atol=1e-200)
    assert_allclose(density[:-2], stats.t.pdf(Z[:-2, None], dof), rtol=1e-7, atol=1e-200)


@pytest.mark.parametrize("dof", [3.0, 25.0])
def test_an_intervals_mass_keeps_its_digits_in_both_tails(dof):
    lower = np.geomspace(1e-2, 1e7, 200)
    wanted = np.log(stats.t.sf(lower, dof) - stats.t.sf(2 * lower, dof))

    assert_allclose(student_log_mass(lower, 2 * lower, dof), wanted, atol=1e-6)
    assert_allclose(student_log_mass(-2 * lower, -lower, dof), wanted, atol=1e-6)
    assert_allclose(
        student_log_mass(-lower, np.inf + lower, dof), stats.t.logcdf(lower, dof), atol=1e-9
    )
