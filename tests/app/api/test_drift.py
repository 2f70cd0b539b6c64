"""What an evaluation says of rows that have changed, and of rows that the model has seen."""

import numpy as np
import pytest

from core.analysis import drift
from tests.client import codes, ok, rows_of
from tests.targets import LINEAR, every_kind, fitted, rows


def warned(client, model, table):
    return codes(ok(client.ask(model, "evaluations", rows=table))) & {"drift", "training_rows"}


def line(count, seed, shift=0.0, noise=1.0, centre=0.0):
    x, error = np.random.default_rng(seed).normal(size=(2, count))
    return rows_of(x=x + centre, y=x + centre + shift + noise * error)


@every_kind
def test_new_rows_pass_and_training_rows_flatter(client, kind):
    model, old, new = fitted(client, kind), rows(kind), rows(kind, 200, seed=1)

    assert warned(client, model, new) == set()
    for table in old, old[::-3], old[:1], old + new[:100]:
        assert warned(client, model, table) == {"training_rows"}


@every_kind
def test_a_slope_that_turns_round_is_drift(client, kind):
    changed = [row | {"a": -2 * row["a"]} for row in rows(kind, 200, seed=1)]

    assert warned(client, fitted(client, kind), changed) == {"drift"}


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"shift": 0.5}, "above"),
        ({"shift": -9}, "hold 0%"),
        ({"noise": 1.6}, "hold"),
        ({"noise": 0.3}, "hold 100%"),
    ],
)
def test_drift_says_what_changed(client, change, told):
    model = client.fit(line(200, 0), **LINEAR)

    (note,) = ok(client.ask(model, "evaluations", rows=line(200, 1, **change)))["warnings"]

    assert note["code"] == "drift"
    assert told in note["message"]


def test_rows_far_away_may_share_the_error_of_the_slope(client):
    models = [
        client.fit(line(20, seed), **LINEAR | {"prior": {"kind": "flat"}}) for seed in range(10)
    ]

    assert sum(bool(warned(client, model, line(200, 99, centre=15))) for model in models) <= 1


def test_rows_that_match_by_chance_are_not_training_rows(client):
    def table(seed):
        x, luck = np.random.default_rng(seed).integers(3, size=(2, 100))
        return rows_of(x=x, y=np.where(x + luck > 2, "yes", "no"))

    model = client.fit(table(0), **LINEAR)

    assert warned(client, model, table(1)) == set()
    assert warned(client, model, table(0)) == {"training_rows"}


@pytest.mark.parametrize(("trained", "count"), [(10, 500), (100, 5), (100, 100)])
def test_false_alarms_are_rare(trained, count, rng):
    """For a model that learns a Gaussian's mean and deviation."""
    from scipy.special import stdtr

    alarms = 0
    for _ in range(400):
        old, new = rng.normal(size=trained), rng.normal(size=count)
        ranks = stdtr(trained - 1, (new - old.mean()) / old.std(ddof=1) / np.sqrt(1 + 1 / trained))
        given = ranks, None, trained, lambda: np.zeros((1, 1))
        alarms += drift.coverage_differs(*given) or bool(drift.bias(*given))

    assert alarms <= 0.05 * 400
