import numpy as np
import pytest

from core.preprocessing.outliers import far_values, winsorised


def test_values_beyond_a_gap_are_moved_to_the_ends_of_the_others():
    values = np.array([*range(20), np.nan, 900, -5000])

    assert far_values(values).nonzero()[0].tolist() == [21, 22]
    np.testing.assert_array_equal(winsorised(values), [*range(20), np.nan, 19, 0])


@pytest.mark.parametrize(
    "values",
    [1.5 ** np.arange(60), [0] * 95 + [1] * 5, [*range(40), *range(900, 910)], [1, 2, 1e9], []],
    ids=["a long tail", "a rare flag", "a second group", "too few to tell", "none"],
)
def test_no_value_is_far_in(values):
    assert not far_values(np.array(values, dtype=float)).any()
