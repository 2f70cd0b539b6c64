"""The warning that new rows do not behave as a model expects."""

from functools import cache

import numpy as np

from app.encoding.features import UNSEEN
from app.modelling.predictions.predict import Query
from app.tables.text import quote
from core.analysis import drift, joint
from core.distributions.distribution import randomised
from core.posterior.member import JOINT_DRAWS
from core.values import Array, Note

# The errors that rows share are measured on this many of them.
JOINT_ROWS = 100
_ADVICE = " The rows may have changed since the fit: check them, or fit again with them included."


def drift_notes(query: Query, standings: Array) -> list[Note]:
    """`standings` are (2, rows): a number's ranks, or whether a label is right and its chance."""
    model = query.model
    trained = 0 if model.loo_log_density is None else len(model.loo_log_density)
    if model.classes:
        right, stated = standings
        statement = (
            f"The label is right in {right.mean():.0%} of these rows, where the model expects "
            f"{stated.mean():.0%}. That is beyond chance.{_ADVICE}"
        )
        facts = {"accuracy": right.mean(), "expected": stated.mean()}
        return [Note("drift", statement, facts)] * drift.too_often_wrong(right, stated, trained)
    ranks, shared = randomised(standings), cache(lambda: _correlation(query))
    found = []
    if drift.coverage_differs(ranks, model.loo_rank, trained, shared):
        found.append(f"90% intervals hold {drift.inside(ranks).mean():.0%} of these rows")
    if side := drift.bias(ranks, model.loo_rank, trained, shared):
        share = np.mean(side * (ranks - 0.5) > 0)
        found.append(
            f"{quote(model.target)} is {'above' if side > 0 else 'below'} its predicted median "
            f"in {share:.0%} of the rows"
        )
    statement = f"{', and '.join(found)}. That is beyond chance.{_ADVICE}"
    facts = {"coverage": drift.inside(ranks).mean(), "share_above": np.mean(ranks > 0.5)}
    return [Note("drift", statement, facts)] * bool(found)


def _correlation(query: Query) -> Array:
    """Between the errors of some of the rows, which share the model's uncertainty."""
    (rows,) = query.labelled.nonzero()
    rows = rows[:: -(-len(rows) // JOINT_ROWS)]
    some = Query(query.model.thinned(JOINT_DRAWS), query.table.take(rows))
    sd = np.empty(len(rows))
    for block, predictive in some.blocks():
        sd[block] = predictive.figures([0.05, 0.95])["sd"]
    shared = _covariance(some) / np.outer(sd, sd)
    return np.asarray(np.nan_to_num(shared, posinf=0, neginf=0).clip(-1, 1))


def _covariance(query: Query) -> Array:
    """A model takes all new groups as one, and then no number of them could show it wrong.

    Two new groups share only the error of the fit. That is about what two known groups share, plus
    the error of the mean over the training groups.
    """
    inputs, rng = [encoded.x for encoded in query.encoded], np.random.default_rng(0)
    as_one = joint.covariance(query.views(inputs), rng)
    group = query.model.parts[0].encoder.group
    if group is None or (column := query.table.find(group.name)) is None:
        return as_one
    if not (new := group.read(column) == UNSEEN).any():
        return as_one
    _, codes = np.unique(column.values, return_inverse=True)
    for index, part in enumerate(query.model.parts):
        if (own := part.encoder.group) and own.name == group.name:
            inputs[index] = inputs[index].copy()
            inputs[index][new, -1] = codes[new] % len(own.levels)
    of_fit = joint.covariance(query.views(inputs), rng) + as_one / (len(group.levels) - 1)
    apart = np.outer(new, new) & (codes[:, None] != codes)
    return np.where(apart, np.minimum(of_fit, as_one), as_one)
