from dataclasses import replace

import numpy as np
import pytest

from core import folds
from tests.core.cases import problem

rng = np.random.default_rng(0)
X, Y = rng.normal(size=(60, 2)), rng.normal(size=60)


def dealt(data):
    return folds.folds(data, np.random.default_rng(0))


def test_every_row_is_held_out_once_and_rare_classes_are_spread():
    y = (np.arange(60) < 5).astype(int)

    each = dealt(problem(X, y, 2).data)

    assert sorted(np.concatenate([test for _, test in each])) == list(range(60))
    assert all(sorted([*train, *test]) == list(range(60)) for train, test in each)
    assert [y[test].sum() for _, test in each] == [1] * 5


@pytest.mark.parametrize("by", ["group", "copies"])
def test_rows_that_belong_together_fall_in_one_fold(by):
    own = np.arange(60) // 3
    data = problem(X[own], Y[own]).data
    if by == "group":
        data = replace(problem(X, Y).data, x=np.c_[X, own], groups=20)

    assert all(not set(own[train]) & set(own[test]) for train, test in dealt(data))


def test_forecasts_learn_only_from_earlier_rows():
    times = rng.permutation(60) // 2

    each = dealt(replace(problem(np.c_[X[:, 0], times], Y).data, time=1))

    assert len(each) == 4
    assert all(times[train].max() + 1 == times[test].min() for train, test in each)
