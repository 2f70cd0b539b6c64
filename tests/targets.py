"""A table and a linear model for each kind of target. The service fits each only once."""

import numpy as np
import pytest

from benchmarks.outcomes import KINDS, simulate
from tests.client import rows_of

LINEAR = {"family": {"kind": "linear"}}
QUICK = {
    "laplace": {"method": "laplace", "restarts": 1},
    "map": {"method": "map", "restarts": 1},
    "hmc": {"method": "hmc", "chains": 1, "warmup": 60, "draws": 100},
    "metropolis": {"method": "metropolis", "chains": 1, "warmup": 600, "draws": 100, "thin": 10},
}
every_kind = pytest.mark.parametrize("kind", KINDS)


def columns(kind, count=60, seed=0):
    line = np.array([0.1, 0.7, -0.4, 0.7])
    return simulate(KINDS[kind], line, count, np.random.default_rng(seed))


def rows(kind, count=60, seed=0):
    return rows_of(**columns(kind, count, seed))


def fitted(client, kind, **fields):
    return client.fit(rows(kind), **LINEAR | KINDS[kind].fields | fields)
