"""Each form of a covariance against the plain matrix that it stands for."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

from core.linalg.covariance import Dense, cholesky, load_covariance
from core.posterior import Gaussian
from core.values import ModelError
from tests.core.cases import FAMILIES, differences, every_likelihood, outputs_at, random_energy


@every_likelihood
@pytest.mark.parametrize("form", ["dense", "by unit"])
def test_every_operation_agrees_with_the_matrix(form, likelihood):
    energy, weights = random_energy(FAMILIES["two tanh layers"], likelihood)
    if form == "dense":
        covariance, _ = Dense.inverting(energy.gauss_newton(weights), energy.precision)
    else:
        covariance, _ = energy.unit_covariance(weights)
    root = covariance.colour(np.eye(len(weights)))
    matrix, jacobian = root.T @ root, differences(partial(outputs_at, energy), weights)

    stored = load_covariance(covariance.kind, covariance.scaled(0.25).to_arrays())
    _, spread = Gaussian(energy.model, weights, stored, np.ones(1)).outputs(energy.x)

    assert_allclose(covariance.diagonal(), matrix.diagonal())
    assert covariance.log_determinant() == pytest.approx(np.linalg.slogdet(matrix)[1])
    assert_allclose(covariance.whiten(weights), root @ weights)
    expected = np.einsum("ikr,ij,jlr->rkl", jacobian, matrix / 4, jacobian)
    assert_allclose(spread, expected, atol=1e-8)


def test_a_singular_matrix_is_factorised_with_the_jitter_that_is_reported():
    factor, jitter = cholesky(np.ones((3, 3)))

    assert 0 < jitter < 1e-9
    assert_allclose(factor @ factor.T, 1 + jitter * np.eye(3), rtol=0, atol=jitter / 4)


@pytest.mark.parametrize("corner", [-1.0, np.inf, np.nan])
def test_a_matrix_past_repair_is_refused(corner):
    with pytest.raises(ModelError, match="standardize"):
        cholesky(np.diag([1.0, corner]))
