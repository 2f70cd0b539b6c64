"""Derivatives of the energy against finite differences, for every family and likelihood."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag

from core import blocks
from core.data import Observations
from core.likelihoods.numbers import Regression
from tests.core.cases import (
    FAMILIES,
    LIKELIHOODS,
    classes_of,
    differences,
    every_family,
    every_likelihood,
    outputs_at,
    random_energy,
)


def symmetric(lower):
    return np.tril(lower) + np.tril(lower, -1).T


@pytest.fixture(params=["plain", "fit_variance"])
def with_fit_variance(request):
    def add(energy):
        observed = replace(energy.observed, fit_variance=np.linspace(0, 0.5, len(energy.x)))
        return replace(energy, observed=observed) if request.param == "fit_variance" else energy

    return add


@every_family
@every_likelihood
def test_the_gradient_and_the_exact_hessian_match_finite_differences(
    family, likelihood, with_fit_variance
):
    energy, weights = random_energy(family, likelihood)
    energy = with_fit_variance(energy)

    value, gradient = energy.gradient(weights)
    hessian = energy.hessian(weights) + np.diag(energy.precision)

    assert value == pytest.approx(energy.value(weights), rel=1e-12)
    assert_allclose(gradient, differences(energy.value, weights), rtol=1e-6, atol=1e-6)
    expected = differences(lambda w: energy.gradient(w)[1], weights)
    assert_allclose(hessian, expected, rtol=1e-6, atol=1e-6)


@every_family
@every_likelihood
def test_gauss_newton_carries_each_rows_information_through_the_jacobian(family, likelihood):
    energy, weights = random_energy(family, likelihood)
    outputs = outputs_at(energy, weights)
    jacobian = differences(partial(outputs_at, energy), weights)
    if (
        classes_of(likelihood) or likelihood.quadratic
    ):  # The information is then the cost's curvature.
        information = likelihood.hessian(outputs, energy.observed)
    else:
        root = likelihood.fisher_root(outputs, energy.observed)
        information = np.einsum("skr,slr->klr", root, root)
    expected = np.einsum("ikr,klr,jlr->ij", jacobian, information, jacobian)

    assert_allclose(symmetric(energy.gauss_newton(weights)), expected, rtol=1e-6, atol=1e-7)
    single = symmetric(replace(energy, dtype=np.float32).gauss_newton(weights))
    assert_allclose(single, expected, atol=1e-5 * expected.max())
    assert_allclose(energy.gauss_newton_diagonal(weights), expected.diagonal(), rtol=1e-6)


@every_family
def test_gauss_newton_is_the_exact_hessian_where_no_residual_is_left(family):
    energy, weights = random_energy(family, Regression(3.0))
    energy = replace(energy, observed=Observations(outputs_at(energy, weights)[0]))

    assert_allclose(symmetric(energy.gauss_newton(weights)), energy.hessian(weights), atol=1e-10)


@every_family
@every_likelihood
def test_the_covariance_by_unit_inverts_the_blocks_of_gauss_newton(family, likelihood):
    energy, weights = random_energy(family, likelihood)
    network = energy.model.function
    unit = np.empty(network.size)
    for number, layer in enumerate(network.layers(unit)):
        layer[:] = 100 * number + np.arange(layer.shape[1])
    kept = symmetric(energy.gauss_newton(weights)) * (unit[:, None] == unit)

    covariance, jitter = energy.unit_covariance(weights)

    root = covariance.colour(np.eye(network.size))
    assert_allclose(root.T @ root, np.linalg.inv(kept + np.diag(energy.precision)), atol=1e-10)
    assert jitter == 0


@every_likelihood
def test_the_diagonal_in_other_bases_is_that_of_the_turned_matrix(likelihood):
    energy, weights = random_energy(FAMILIES["two tanh layers"], likelihood)
    rng, shapes = np.random.default_rng(1), energy.model.function.shapes
    bases = [(rng.normal(size=(a, a)), rng.normal(size=(b, b))) for a, b in shapes]
    turn = block_diag(*(np.kron(left, right) for left, right in bases))

    expected = turn.T @ symmetric(energy.gauss_newton(weights)) @ turn

    assert_allclose(energy.gauss_newton_diagonal(weights, bases), expected.diagonal())


def test_blocks_of_rows_add_up_to_the_whole_table(monkeypatch, with_fit_variance):
    energy, weights = random_energy(FAMILIES["two tanh layers"], LIKELIHOODS["varying student_t"])
    energy = with_fit_variance(energy)

    def everything():
        parts = (
            *energy.gradient(weights),
            energy.value(weights),
            energy.gauss_newton(weights),
            energy.gauss_newton_diagonal(weights),
            energy.unit_covariance(weights)[0].diagonal(),
            energy.hessian(weights),
        )
        return np.concatenate([np.ravel(part) for part in parts])

    whole = everything()
    monkeypatch.setattr(
        "core.inference.energy.row_blocks", lambda rows, *_: blocks.row_blocks(rows, 1, 4)
    )

    assert_allclose(everything(), whole, atol=1e-12)


def test_a_mean_and_its_noise_may_have_a_curvature_each(monkeypatch):
    energy, weights = random_energy(FAMILIES["polynomial"], LIKELIHOODS["varying student_t"])
    whole, vector = energy.curvature(weights), np.arange(len(weights), dtype=float)
    monkeypatch.setattr("core.inference.energy.SEPARATE_WEIGHTS", 0)

    apart = energy.curvature(weights)

    assert len(apart.blocks) == 2
    assert_allclose(apart.diagonal(), whole.diagonal())
    assert_allclose(apart.solve(energy.precision, vector), whole.solve(energy.precision, vector))
    roots = [
        each.inverse(energy.precision)[0].colour(np.eye(len(vector))) for each in (apart, whole)
    ]
    assert_allclose(*(root.T @ root for root in roots), atol=1e-12)
