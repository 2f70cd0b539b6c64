"""The Monte Carlo error of an expectation, against the scatter of repeated runs."""

import numpy as np
import pytest
from scipy.signal import lfilter

from core.analysis.expectations import expectation
from core.data import Units
from core.formula import parse
from core.functions import Linear
from core.likelihoods.numbers import Regression
from core.model import Model
from core.posterior.points import Points

MODEL = Model(Linear(powers=()), Regression())
UNITS = Units((), np.zeros(0), np.zeros(0))


def sticky_chains(rng):
    draws = lfilter([np.sqrt(1 - 0.9**2)], [1, -0.9], rng.normal(size=(4, 1100)))[:, 100:]
    ones = np.ones_like(draws)
    return Points(MODEL, draws[..., None], ones, np.stack([ones, ones], -1), ones[..., None])


def weighted_draws(rng):
    draws = rng.normal(3, 3, 1000)
    log_weights = ((draws - 3) / 3) ** 2 / 2 - draws**2 / 2
    return Points.sharing(MODEL, draws[:, None], np.ones(1), -(draws**2) / 2, log_weights)


@pytest.mark.parametrize("sample", [sticky_chains, weighted_draws])
def test_the_error_is_the_scatter_between_runs(sample):
    rng, formula = np.random.default_rng(0), parse("w[0]")

    means, _, errors, *_ = np.transpose(
        [expectation([(sample(rng), UNITS, 1.0)], formula, [0], rng) for _ in range(200)]
    )

    assert np.sqrt(np.mean(means**2)) == pytest.approx(errors.mean(), rel=0.12)
