"""Weights and corrections from held-out rows, where the right ones are known."""

from dataclasses import replace

import numpy as np
import pytest

from core.auto import stacking
from core.distributions import Mixture
from core.validation.held_out import Block, HeldOut
from tests.core.cases import problem


def gaussians(mean, sd, folds=4):
    rows = np.arange(len(mean))

    def block(own):
        scale = np.full((len(own), 1), float(sd))
        latent = Mixture(
            np.ones(1), np.full(1, np.inf), mean[own, None], scale, scale**2, 0 * scale
        )
        return Block(own, latent, np.setdiff1d(rows, own))

    return HeldOut([block(own) for own in np.array_split(rows, folds)])


def test_the_weights_are_those_of_the_mixture_that_made_the_rows():
    rng = np.random.default_rng(0)
    asked = problem(np.zeros(2000), rng.normal(np.where(rng.random(2000) < 0.7, 2, -2)))
    each = [gaussians(np.full(2000, mean), 1) for mean in (2.0, -2.0, 9.0)]

    weights, _ = stacking.stack(asked, each, np.full(3, 1 / 3))

    assert weights == pytest.approx([0.7, 0.3, 0], abs=0.03)


def test_choosing_among_many_useless_candidates_does_not_flatter_the_blend(monkeypatch):
    monkeypatch.setattr(stacking, "PRIOR_ROWS", 0.01)
    rng, gains = np.random.default_rng(0), []
    for _ in range(20):
        asked = problem(np.zeros(20), rng.normal(size=20))
        each = [gaussians(rng.normal(size=20), 1) for _ in range(30)]
        weights, blended = stacking.stack(asked, each, np.full(30, 1 / 30))
        densities = np.exp([own.log_likelihood(asked) for own in each])
        truth = gaussians(np.zeros(20), 1).log_likelihood(asked)
        gains.append(
            [
                (np.log(weights @ densities) - truth).mean(),
                (blended.log_likelihood(asked) - truth).mean(),
            ]
        )

    chosen_on_all_rows, reported = np.mean(gains, axis=0)
    assert reported < 0 < chosen_on_all_rows


def test_bars_that_are_too_narrow_are_stretched_to_the_errors():
    asked = problem(np.zeros(4000), np.random.default_rng(0).normal(0, 1.3, 4000))

    assert stacking.stretch(asked, gaussians(np.zeros(4000), 1))[0] == pytest.approx(1.3, rel=0.03)


def test_the_drift_is_a_random_walks_variance_in_a_unit_of_time():
    rng, times = np.random.default_rng(0), np.r_[0.0, np.linspace(0.1, 10, 3000)]
    asked = problem(times, rng.normal(0, np.sqrt(1 + 2 * times)))
    asked = replace(asked, data=replace(asked.data, time=0))
    block = gaussians(np.zeros(3001), 1, folds=1).blocks[0]._replace(train=np.array([0]))

    assert stacking.drift(asked, HeldOut([block]))[0] == pytest.approx(2, rel=0.25)
