import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from core.fitting import fit
from core.problem import Family
from core.validation.leave_one_out import smoothed
from tests.core.cases import codes, problem, sine


@pytest.mark.parametrize("shape", [0.2, 0.9])
def test_smoothing_finds_the_tail_of_pareto_weights_and_keeps_their_order(shape):
    ratios = stats.genpareto(shape).ppf((np.arange(4000) + 0.5) / 4000)

    (weights,), (found,) = smoothed(np.log(ratios)[None])

    assert found == pytest.approx(shape, abs=0.06)
    assert_allclose(np.exp(weights), ratios / ratios.sum(), rtol=0.15)
    assert (np.diff(weights) >= 0).all()


@pytest.mark.parametrize("ratios", [np.ones(500), np.arange(1.0, 6)], ids=["constant", "few"])
def test_weights_without_a_tail_to_fit_are_only_normalised(ratios):
    (weights,), _ = smoothed(np.log(ratios)[None])

    assert_allclose(np.exp(weights), ratios / ratios.sum())


def test_copied_rows_get_a_note_and_repeated_measurements_do_not():
    def noted(x, y):
        return "duplicate_rows" in codes(fit(problem(x, y, family=Family("linear"))))

    x, y = sine(60)
    twice = np.r_[x, x[:20]]

    assert noted(twice, np.r_[y, y[:20]])
    assert not noted(twice, np.r_[y, y[:20] + 0.01])
    assert not noted(np.round(x), np.round(y))
