"""Stacking weights, against another optimiser and the conditions for a maximum."""

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, minimize

from core.analysis.comparison import stacking_weights


@pytest.mark.parametrize("seed", range(12))
def test_stacking_reaches_the_maximum(seed):
    rng = np.random.default_rng(seed)
    models, rows = rng.integers(2, 20), rng.choice([1, 5, 300])
    pointwise = rng.normal(rng.normal(size=(models, 1)), rng.choice([0.01, 1, 50]), (models, rows))
    pointwise[-1] = pointwise[seed % 2]  # a copy leaves the maximum without a single place
    densities = np.exp(pointwise - pointwise.max(axis=0))

    def cost(weights):
        return -np.log(weights @ densities).mean()

    simplex = {
        "bounds": [(1e-12, 1)] * models,
        "constraints": LinearConstraint(np.ones(models), 1, 1),
    }
    other = minimize(cost, np.full(models, 1 / models), method="SLSQP", tol=1e-12, **simplex).x

    weights = stacking_weights(pointwise - 5000)

    assert weights.min() >= 0
    assert weights.sum() == pytest.approx(1)
    assert cost(weights) <= cost(other / other.sum()) + 1e-9
    assert (densities / (weights @ densities)).mean(axis=1).max() < 1 + 1e-6


def test_a_model_that_alone_explains_one_row_keeps_its_share():
    pointwise = np.zeros((2, 20_000))
    pointwise[0, 0], pointwise[1, 1:] = -1e6, -1e6

    assert stacking_weights(pointwise)[1] == pytest.approx(1 / 20_000, rel=1e-3)
