"""What the routes about weights say of a blend, and of a model with very many groups."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from app.modelling.unknowns import expectations, weights
from app.services import models
from core.posterior import Posterior, parametric
from core.posterior.forest import Forest
from tests.client import codes, rows_of

rng = np.random.default_rng(0)
X, LEVEL = rng.normal(size=48), np.arange(48) % 8
ROWS = rows_of(x=X, g=[f"g{k}" for k in LEVEL], y=X * (1 + LEVEL / 8) + rng.normal(0, 0.2, 48))
GROUPED = {"family": {"kind": "linear"}, "noise": {"kind": "gaussian"}, "group": "g"}


@pytest.fixture(scope="module")
def fitted(client):
    return client.fit(ROWS, **GROUPED)


@pytest.fixture(scope="module")
def stored(client, fitted):
    return models.load(client.app.state.context, fitted["id"])


def beside(model, member, share):
    """The model with a second member."""
    (part,) = model.parts
    members, groups = (*part.posterior.members, member), part.posterior.groups * 2
    posterior = Posterior(members, np.array([1 - share, share]), groups)
    return replace(model, parts=(part._replace(posterior=posterior),))


def test_every_answer_says_which_members_it_leaves_out(stored, rng):
    blend = beside(stored, Forest(None, None, np.zeros(0)), 0.6)

    messages = [
        weights.posterior(blend, 0, covariance=False, max_values=1)["warnings"][0]["message"],
        weights.draws(blend, 5, rng, 10_000).notes[0].message,
        expectations.expect(blend, "ok", "x", None, rng)["warnings"][0]["message"],
    ]

    for message in messages:
        assert "those of a linear model, with 40% of it" in message
        assert "a forest that has no weights (60%)" in message


def test_pooled_draws_take_each_member_to_the_users_units_its_own_way(stored, rng):
    (first,), units = stored.parts[0].posterior.members, stored.parts[0].units
    function = replace(first.model.function, mixing=(1.0, 0.0, 5.0, 1.0))
    other = replace(first, model=replace(first.model, function=function))

    drawn = weights.draws(beside(stored, other, 1 - 1e-12), 20_000, rng, 10**6).positions[0]

    known = other.summary(units, False)
    assert (np.abs(drawn.mean(axis=0) - known["mean"]) < 0.05 * known["sd"]).all()


def test_with_very_many_groups_the_covariance_is_that_of_the_shared_weights(
    client, fitted, monkeypatch
):
    whole = client.read(fitted, "posterior", covariance=True)
    monkeypatch.setattr(parametric, "MOST_JOINT", 10)

    shared = client.read(fitted, "posterior", covariance=True)

    assert np.shape(whole["covariance"]) == (18, 18)
    assert_allclose(shared["covariance"], np.array(whole["covariance"])[:2, :2])
    assert_allclose(shared["sd"], whole["sd"])
    assert codes(shared) - codes(whole) == {"shared_covariance"}
