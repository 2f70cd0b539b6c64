"""A model of several parts, each with its own columns and scales, against its parts alone."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from app.errors import ConflictError
from app.modelling.predictions.answers import answer
from app.modelling.predictions.predict import Query
from app.modelling.stored import StoredModel
from app.modelling.unknowns import weights
from app.services import models
from app.tables.options import TableLimits
from app.tables.reading import table_from_rows
from tests.client import rows_of

rng = np.random.default_rng(0)
A, B = rng.normal(size=(2, 40))
ROWS = rows_of(a=A, b=10 * B, y=20 + 2 * A + B + rng.normal(0, 0.5, 40))
QUERY = [{"a": 0.5, "b": 3, "y": 21}, {"a": None, "b": -4, "y": 19}, {"a": 9, "b": 0, "y": 30}]
SHARES = (0.7, 0.3)


def stored(client, **spec):
    model = client.fit(ROWS, family={"kind": "linear"}, **spec)
    return models.load(client.app.state.context, model["id"])


def blend(*members):
    parts = (m.parts[0]._replace(weight=w) for m, w in zip(members, SHARES, strict=True))
    return StoredModel.from_arrays(StoredModel(tuple(parts), members[0].rows_id).to_arrays())


def fields(model):
    return answer(Query(model, table_from_rows(QUERY, TableLimits(), model.expected))).fields


def test_parts_are_mixed_in_the_users_units(client):
    members = stored(client, features=["a"]), stored(client, features=["b"], standardize=False)
    each = [fields(member) for member in members]

    def mixed(figure):
        return np.average([figure(alone) for alone in each], axis=0, weights=SHARES)

    found = fields(blend(*members))

    assert members[0].rows_id == members[1].rows_id
    assert_allclose(found["mean"], mixed(lambda f: f["mean"]))
    assert_allclose(
        found["sd"] ** 2, mixed(lambda f: f["sd"] ** 2 + (f["mean"] - found["mean"]) ** 2)
    )
    assert_allclose(np.exp(found["log_density"]), mixed(lambda f: np.exp(f["log_density"])))
    assert found["extrapolating"][[0, 2]].tolist() == [False, True]


def test_draws_of_parts_with_one_shape_are_pooled_by_weight(client):
    members = stored(client), stored(client, prior={"precision": 1000})
    means = [weights.posterior(m, 0, covariance=False, max_values=1)["mean"] for m in members]

    drawn = weights.draws(blend(*members), 4000, np.random.default_rng(0), 10**6)

    found = np.exp(drawn.log_weights[0]) @ drawn.positions[0]
    assert_allclose(found, np.average(means, axis=0, weights=SHARES), atol=0.01)


def test_parts_of_different_shapes_have_no_draws(client):
    model = blend(stored(client, features=["a"]), stored(client))

    with pytest.raises(ConflictError, match="different shapes"):
        weights.draws(model, 10, np.random.default_rng(0), 10**6)
