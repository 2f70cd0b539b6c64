from itertools import product

import numpy as np
import pytest
from scipy.special import entr

from core.analysis.suggestions import ClassInformation, Improvement, Success, VarianceFall, choose


def test_class_scores_sum_to_the_information_in_all_the_labels():
    rng = np.random.default_rng(0)
    chances = rng.dirichlet([0.5] * 3, (20, 6)).transpose(0, 2, 1)

    picks = choose(ClassInformation(chances, rng), np.arange(6.0)[:, None], np.zeros(6), 4)

    rows = [pick.candidate for pick in picks]
    joint = np.array([chances[:, labels, rows].prod(1) for labels in product(range(3), repeat=4)])
    information = entr(joint.mean(axis=1)).sum() - entr(joint).sum(axis=0).mean()
    assert sum(pick.score for pick in picks) == pytest.approx(information)


def test_a_long_batch_learns_no_more_than_there_is_to_know():
    rng = np.random.default_rng(0)
    chances = rng.dirichlet([0.5] * 3, (8, 40)).transpose(0, 2, 1)

    picks = choose(ClassInformation(chances, rng), np.arange(40.0)[:, None], np.zeros(40), 30)

    assert sum(pick.score for pick in picks) == pytest.approx(np.log(8), rel=0.1)


def test_improvements_sum_to_that_of_the_batch_and_pass_over_a_twin():
    rng = np.random.default_rng(0)
    values, best = rng.normal(size=(500, 4)) + np.array([1, 0, 0, -1]), rng.normal(size=500)
    values[:, 1] = values[:, 0] - 0.01

    picks = choose(Improvement(values, best), np.arange(4.0)[:, None], np.zeros(4), 3)

    assert [pick.candidate for pick in picks] == [0, 2, 3]
    assert sum(p.score for p in picks) == pytest.approx((values.max(1) - best).clip(0).mean())


def test_a_second_try_bets_on_the_other_hypothesis():
    chances = np.array([[0.9, 0.85, 0.1], [0.2, 0.2, 0.8]])

    picks = choose(Success(chances), np.arange(3.0)[:, None], np.zeros(3), 2)

    assert [pick.candidate for pick in picks] == [0, 2]
    assert sum(pick.score for pick in picks) == pytest.approx(1 - (0.1 * 0.9 + 0.8 * 0.2) / 2)


def test_copies_of_a_pick_wait_until_nothing_else_is_left():
    x, chances = np.array([[0.0], [0.0], [1.0]]), np.array([[0.5, 0.5, 0.1]])

    assert [pick.candidate for pick in choose(Success(chances), x, np.zeros(3), 3)] == [0, 2, 1]


def test_falls_in_variance_sum_to_that_of_the_batch():
    rng = np.random.default_rng(0)
    factor, noise, counts = rng.normal(size=(4, 30)), rng.uniform(1, 2, 30), rng.integers(1, 5, 30)
    covariance, x = factor.T @ factor, np.arange(30.0)[:, None]

    picks = choose(VarianceFall(covariance, noise, counts), x, np.zeros(30), 3)

    rows = [pick.candidate for pick in picks]
    after = np.linalg.inv(np.eye(4) + factor[:, rows] / noise[rows] @ factor[:, rows].T)
    fall = counts @ (covariance - factor.T @ after @ factor).diagonal()
    assert sum(pick.score for pick in picks) == pytest.approx(fall)
