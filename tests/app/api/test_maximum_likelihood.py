"""Flat-prior fits too ill-conditioned for the normal equations, against 80-digit arithmetic."""

import numpy as np
import pytest
from mpmath import mp
from numpy.testing import assert_allclose

from tests.client import rows_of

rng = np.random.default_rng(0)


def reference(design, y):
    design, y = mp.matrix(design), mp.matrix(y.tolist())
    inverse = (design.T * design) ** -1
    weights = inverse * design.T * y
    variance = mp.norm(y - design * weights) ** 2 / (design.rows - design.cols)
    deviations = [mp.sqrt(variance * inverse[k, k]) for k in range(design.cols)]
    return [np.array(list(values), dtype=float) for values in (weights, deviations)]


def check(client, columns, y, degree, intercept=True):
    with mp.workdps(80):
        design = [
            [1] * intercept + [mp.mpf(x) ** (k + 1) for x in row for k in range(degree)]
            for row in columns.T.tolist()
        ]
        weights, deviations = reference(design, y)
    assert np.linalg.cond(np.array(design, dtype=float)) > 1e8
    rows = rows_of(**{f"x{k}": column for k, column in enumerate(columns)}, y=y)
    family = {"kind": "polynomial", "degree": degree, "intercept": intercept}

    for method in ("map", "laplace"):
        model = client.fit(
            rows, family=family, prior={"kind": "flat"}, inference={"method": method}
        )
        found = client.read(model, "posterior")
        assert_allclose(found["mode"], weights, rtol=1e-7)
    assert_allclose(found["sd"], deviations, rtol=1e-7)


@pytest.mark.parametrize(("degree", "intercept"), [(10, True), (5, False)])
def test_a_high_degree_far_from_the_origin(client, degree, intercept):
    x = rng.uniform(20, 30, 50)

    check(client, x[None], np.sin(x) + rng.normal(0, 0.01, 50), degree, intercept)


def test_columns_that_nearly_repeat_each_other(client):
    year = np.arange(2000.0, 2020)
    columns = year * [[1], [300], [-0.02], [7]] + rng.normal(0, 1e-3, (4, 20))

    check(client, columns, 1e5 + 40 * year + rng.normal(0, 5, 20), degree=1)
