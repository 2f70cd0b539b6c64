"""The compiled network against the NumPy reference."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from core.data import Observations
from core.kernels.network import cost_and_gradient, outputs, pack
from core.likelihoods.numbers import Regression
from tests.core.cases import (
    FAMILIES,
    LIKELIHOODS,
    classes_of,
    every_family,
    every_likelihood,
    outputs_at,
    problem,
    random_energy,
)

TOLERANCE = {np.float32: 3e-5, np.float64: 1e-10}
both_precisions = pytest.mark.parametrize("dtype", TOLERANCE)


def compiled(energy, weights, dtype):
    likelihood, asked = energy.model.likelihood, problem(energy.x, energy.observed.y)
    space = pack(
        replace(asked, data=replace(asked.data, target=energy.observed)), energy.model, dtype
    )
    cost_and_gradient(space, weights + 1, likelihood.parameters)  # What it leaves must not count.
    return cost_and_gradient(space, weights, likelihood.parameters)


def assert_agrees(energy, weights, dtype):
    energy = replace(energy, precision=0 * energy.precision)
    likelihood, network = energy.model.likelihood, energy.model.function
    cost, gradient = energy.gradient(weights)
    if not classes_of(likelihood):  # The kernel leaves out the cost of a perfect fit.
        constant = Regression(likelihood.precision, likelihood.dof)
        cost -= len(energy.x) * constant.cost(np.zeros((1, 1)), Observations(np.zeros(1)))[0]
    # The kernel's tanh is good to single precision in either.
    tolerance = TOLERANCE[np.float32 if network.hidden else dtype]

    found_cost, found_gradient = compiled(energy, weights, dtype)

    assert found_cost == pytest.approx(cost, rel=tolerance, abs=tolerance)
    assert_allclose(found_gradient, gradient, rtol=0, atol=tolerance * np.abs(gradient).max())


@both_precisions
@every_family
@every_likelihood
def test_cost_and_gradient_for_every_model(family, likelihood, dtype):
    assert_agrees(*random_energy(family, likelihood, rows=301), dtype)


@both_precisions
@every_likelihood
def test_row_counts_on_either_side_of_a_register_and_a_block(likelihood, dtype):
    for rows in (0, 1, 2, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 65, 127, 128, 129, 256, 257, 1025):
        assert_agrees(*random_energy(FAMILIES["one layer"], likelihood, rows), dtype)


@both_precisions
@pytest.mark.parametrize("units", [*range(1, 14), 17, 50, 67])
def test_every_remainder_of_inputs_units_and_classes(units, dtype):
    many_classes = replace(LIKELIHOODS["three classes"], classes=units + 1)
    for inputs, hidden in (1, (units,)), (units, (5,)), (3, (units, units + 1)), (units, ()):
        for likelihood in LIKELIHOODS["gaussian"], many_classes:
            family = {"powers": (1,) * inputs, "hidden": hidden}
            assert_agrees(*random_energy(family, likelihood, rows=137), dtype)


@both_precisions
@pytest.mark.parametrize("name", ["student_t", "two classes", "three classes"])
@pytest.mark.parametrize("family", ["linear", "one layer"])
def test_saturated_units_and_huge_outputs(family, name, dtype):
    energy, weights = random_energy(FAMILIES[family], LIKELIHOODS[name], rows=301)
    network = energy.model.function
    weights[network.spans[0]] *= 10 if network.hidden else 1000

    assert_agrees(energy, weights, dtype)


@both_precisions
@every_likelihood
def test_an_undefined_weight_gives_a_cost_that_no_sampler_accepts(likelihood, dtype):
    energy, weights = random_energy(FAMILIES["one layer"], likelihood)
    sound = energy.value(weights)
    weights[-likelihood.outputs] = np.nan

    assert not compiled(energy, weights, dtype)[0] < sound + 1000


@every_family
@pytest.mark.parametrize("rows", [1, 33, 301])
def test_outputs_of_many_draws(family, rows):
    energy, weights = random_energy(family, LIKELIHOODS["three classes"], rows)
    draws = np.outer([1, -0.5, 2], weights).astype(np.float32)

    found = outputs(energy.model.function, draws, energy.x)

    assert_allclose(found, outputs_at(energy, draws.astype(float)), atol=2e-5)


def test_inputs_beyond_single_precision_still_give_outputs():
    energy, weights = random_energy(FAMILIES["one layer"], LIKELIHOODS["gaussian"], rows=2)
    energy = replace(energy, x=np.array([[1e200, 0.0], [0.0, -1e60]]))

    found = outputs(energy.model.function, weights[None].astype(np.float32), energy.x)

    assert_allclose(found[0], outputs_at(energy, weights), atol=2e-5)
