import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.tree import DecisionTreeRegressor

from core.inference import forest
from core.posterior.forest import COMPILED_ROWS
from tests.core.cases import problem

rng = np.random.default_rng(0)
X = rng.normal(size=(1300, 3))


def grown(asked):
    *_, last = forest.Growing.advance(asked, {})
    return forest.Growing.members(asked, last.state)[0]


def test_the_stored_trees_give_what_scikit_learns_do():
    fits = [
        DecisionTreeRegressor(max_depth=depth).fit(X[:300], X[:300, 0] ** 2 + X[:300, 1])
        for depth in (1, 6)
    ]

    trees = forest._joined(
        [(fit.tree_, np.c_[np.ones(fit.tree_.node_count), fit.tree_.value[:, 0]]) for fit in fits]
    )

    assert_allclose(
        trees.average(X)[:, 0], np.mean([fit.predict(X) for fit in fits], axis=0), atol=1e-5
    )
    assert len(X) >= COMPILED_ROWS > 100
    assert_allclose(trees.average(X[:100]), trees.average(X)[:100], rtol=1e-12)
    with pytest.raises(IndexError):
        trees.average(X[:, :1])
    trees.checked()
    for children in 0 * trees.children, trees.children + len(trees.inputs):
        with pytest.raises(ValueError, match="point past"):
            trees._replace(children=children).checked()


def test_a_step_is_learned_and_its_bars_cover_new_rows():
    y = np.where(X[:, 0] > 0, 3.0, 0.0) + 0.3 * np.random.default_rng(1).normal(size=len(X))

    predicted = grown(problem(X[:300], y[:300])).predict(X[300:])

    lower, upper = predicted.quantiles([0.05, 0.95]).T
    assert 0.85 < np.mean((lower < y[300:]) & (y[300:] < upper)) < 0.95
    assert predicted.log_density(y[300:]).mean() > -stats.norm(0, 0.3).entropy() - 0.3


def test_random_labels_get_no_confidence():
    y = np.random.default_rng(1).integers(3, size=len(X))

    predicted = grown(problem(X[:300], y[:300], 3)).predict(X[300:])

    assert predicted.log_density(y[300:]).mean() > -np.log(3) - 0.06
