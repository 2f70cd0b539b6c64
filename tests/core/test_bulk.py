"""The kernels that predict many rows agree with their NumPy twins."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from core.bulk import BULK_ROWS, in_bulk, predicting
from core.distributions import Mixture
from core.functions import GaussianProcess
from core.likelihoods import Classification
from core.linalg.covariance import ByUnit, Dense, triangle
from core.linalg.jacobian import Jacobian
from tests.core.distributions.test_warped import WARPS

ROWS = 83  # Not a whole number of tiles.


def both(work):
    with predicting(BULK_ROWS):
        found = work()
    return found, work()


def test_only_many_rows_are_in_bulk():
    with predicting(BULK_ROWS):
        with predicting(BULK_ROWS - 1):
            assert not in_bulk()
        assert in_bulk()
    assert not in_bulk()


@pytest.mark.parametrize("outputs", [1, 2, 3, 7])
@pytest.mark.parametrize("shapes", [[(1, 1)], [(6, 2)], [(4, 5), (6, 3)]], ids=str)
def test_the_outputs_covariance(shapes, outputs):
    rng = np.random.default_rng(0)
    jacobian = Jacobian(
        [rng.normal(size=(fan_in, ROWS)) for fan_in, _ in shapes],
        [rng.normal(size=(outputs, units, ROWS)) for _, units in shapes],
    )
    size = sum(fan_in * units for fan_in, units in shapes)
    dense = Dense(np.asfortranarray(np.tril(rng.normal(size=(size, size)))))
    by_unit = ByUnit([np.tril(rng.normal(size=(units, n, n))) for n, units in shapes])

    for covariance in dense, by_unit:
        assert_allclose(*both(lambda c=covariance: c.of_outputs(jacobian)), atol=1e-10)


def test_a_row_that_overflows_leaves_the_others_alone():
    rng = np.random.default_rng(0)
    lower, values = np.tril(rng.normal(size=(7, 7))), rng.normal(size=(7, 300))
    values[:, 0] = np.inf

    assert_allclose(triangle(lower).times(values)[:, 1:], lower @ values[:, 1:], atol=1e-12)
    with pytest.raises(IndexError):
        triangle(lower).times(values[:6])


def test_a_gaussian_process_has_the_same_features():
    rng = np.random.default_rng(0)
    ones = (1.0, 1.0)
    process = GaussianProcess((0, 1), (), ones, ones, ones, ones)
    process, x = process._with_points(rng.normal(size=(20, 2))), rng.normal(size=(ROWS, 2))

    found, expected = both(lambda: process.design(x))

    assert found is not expected
    assert_allclose(found, expected, atol=1e-11)


@pytest.mark.parametrize("name", WARPS)
def test_a_warped_mixtures_figures(name):
    rng = np.random.default_rng(0)
    location, scale = rng.normal(0, 2, (ROWS, 3)), np.exp(rng.normal(-1, 1, (ROWS, 3)))
    weights, dof = np.array([0.5, 0.3, 0.2]), np.array([np.inf, 3.0, 11.5])
    warped = WARPS[name].apply(Mixture(weights, dof, location, scale, scale**2, 0.3 * scale**2))

    found, expected = both(lambda: warped.figures([0.05, 0.95, 1e-4, 0.999], [0.4, 3.0]))

    for figure, values in expected.items():
        assert_allclose(found[figure], values, rtol=1e-6, atol=1e-7, err_msg=figure)


@pytest.mark.parametrize("classes", [2, 3, 11])
def test_the_classes_probabilities(classes):
    rng, likelihood = np.random.default_rng(0), Classification(classes)
    mean = rng.normal(0, 8, (likelihood.outputs, ROWS))
    root = rng.normal(size=(ROWS, len(mean), len(mean)))

    found, expected = both(lambda: likelihood.predictive(mean, root @ root.mT, np.inf))

    assert_allclose(found.probabilities, expected.probabilities, rtol=1e-11)
    assert_allclose(found.entropy, expected.entropy, atol=1e-13)
