"""`effort: quick`, with each kind of request."""

import numpy as np
import pytest

from tests.client import codes, problem, rows_of

RNG = np.random.default_rng(0)
X, NOISE = RNG.uniform(-2, 2, 120), RNG.normal(size=120)
Y = 3 + X + 0.3 * NOISE
CASES = {
    "real": ({"y": Y - 3}, {}),
    "count": ({"y": RNG.poisson(np.exp(1 + X))}, {}),
    "classes": ({"y": np.where(Y > 3, "high", "low")}, {}),
    "ordinal": (
        {"y": np.digitize(Y, [2, 4])},
        {"outcome": {"kind": "ordinal", "levels": [0, 1, 2]}},
    ),
    "known": ({"y": Y, "se": 0 * Y + 0.3}, {"noise": {"kind": "known", "column": "se"}}),
    "group": ({"y": Y, "g": np.repeat(list("abcdefgh"), 15)}, {"group": "g"}),
    "time": ({"y": Y, "t": np.arange(120)}, {"time": "t"}),
    "network": ({"y": Y}, {"family": {"kind": "network", "hidden": [3]}}),
}


@pytest.mark.parametrize(("columns", "fields"), CASES.values(), ids=list(CASES))
def test_it_finds_the_signal_and_validates_itself(client, columns, fields):
    model = client.fit(rows_of(x=X, **columns), effort="quick", **fields)

    assert model["spec"]["effort"] == "quick"
    assert model["summary"]["validation"]["skill"] > 0.4
    assert model["diagnostics"]["verdict"] == "ok"


def test_it_finds_no_skill_in_noise(client):
    assert "no_skill" in codes(client.fit(rows_of(x=X, y=NOISE), effort="quick"))


def test_another_effort_is_refused(client):
    assert "quick" in problem(client.submit(rows_of(x=X, y=Y), effort="fast"))["detail"]
