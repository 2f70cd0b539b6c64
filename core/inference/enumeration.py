"""Finite hypotheses, enumerated: P(h | data) ∝ P(h) Π P(y | x, h), all in logs."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy.special import log_softmax, logsumexp

from core.blocks import row_blocks
from core.inference.results import Estimate, Fitted
from core.posterior import Posterior
from core.posterior.hypotheses import Hypotheses
from core.validation.leave_one_out import LeaveOneOut
from core.values import Array, ModelError, Note, Remedy

# The (rows, versions, inputs) equally likely versions of some rows; one, if nothing is missing.
Versions = Callable[[slice], Array]

_OPERATIONS_A_STEP = 200


def estimate(prior: Hypotheses, rows: int) -> Estimate:
    cost = sum(formula.cost + 10 for formulas in prior.formulas for formula in formulas)
    return Estimate(0, 2 * len(prior.each), _OPERATIONS_A_STEP * cost * rows)


def fit(prior: Hypotheses, versions: Versions, y: Array, row_numbers: Array) -> Fitted:
    """`row_numbers` are what messages call the rows."""
    for index, hypothesis in enumerate(prior.each):
        if not any(hypothesis.inputs):  # constants can be checked without a row
            prior.log_probabilities(index, np.zeros((1, 0)))
    # Rows of probability 0 are counted apart, so that leaving one out is a subtraction.
    finite, zeros = np.zeros(len(prior.each)), np.zeros(len(prior.each), dtype=int)
    first_zero = np.zeros(len(prior.each), dtype=int)
    for rows, logs in _log_likelihoods(prior, versions, y):
        impossible = np.isneginf(logs)
        first_zero = np.where(zeros > 0, first_zero, rows.start + impossible.argmax(axis=1))
        zeros += impossible.sum(axis=1)
        finite += np.where(impossible, 0, logs).sum(axis=1)
    posterior = replace(prior, log_likelihood=np.where(zeros > 0, -np.inf, finite))
    log_evidence = float(logsumexp(posterior.log_prior + posterior.log_likelihood))
    if log_evidence == -np.inf:
        raise ModelError(
            Note("all_ruled_out", _all_ruled_out(prior, y[first_zero], row_numbers[first_zero]))
        )

    loo = np.empty(len(y))
    for rows, logs in _log_likelihoods(prior, versions, y):
        impossible = np.isneginf(logs)
        others = (prior.log_prior + finite)[:, None] - np.where(impossible, 0, logs)
        others[zeros[:, None] > impossible] = -np.inf
        if prior.best_only:
            loo[rows] = np.take_along_axis(logs, others.argmax(axis=0)[None], axis=0)[0]
        else:
            loo[rows] = logsumexp(log_softmax(others, axis=0) + logs, axis=0)
    best = posterior.probability.argmax()
    message = (
        f"MAP keeps only the most probable hypothesis, {prior.names()[best]!r}, which has "
        f"{posterior.probability[best]:.0%} of the posterior."
    )
    remedy = Remedy("model", "inference.method", "exact", "to weigh them all")
    return Fitted(
        Posterior.of(posterior),
        weight_count=0,
        log_evidence=None if prior.best_only else log_evidence,
        loo=LeaveOneOut(loo) if len(y) else None,
        notes=(Note("point_estimate", message, {}, (remedy,)),) * prior.best_only,
    )


def _log_likelihoods(
    prior: Hypotheses, versions: Versions, y: Array
) -> Iterator[tuple[slice, Array]]:
    """ln P(y | x, h) as (hypotheses, rows), a block of rows at a time."""
    width = len(prior.each) + 16 * (len(prior.classes) + len(prior.input_names))
    for rows in row_blocks(len(y), width, 1 << 21):
        x = versions(rows)
        count, each, inputs = x.shape
        flat, observed = x.reshape(count * each, inputs), y[rows].repeat(each)
        logs = np.empty((len(prior.each), count))
        for index in range(len(logs)):
            own = prior.log_probabilities(index, flat)[observed, np.arange(len(flat))]
            logs[index] = np.logaddexp.reduce(own.reshape(count, each), axis=1) - np.log(each)
        yield rows, logs


def _all_ruled_out(prior: Hypotheses, classes: Array, rows: Array) -> str:
    causes = [
        f"{name!r} has prior 0"
        if log_prior == -np.inf
        else f"{name!r} gives probability 0 to class {prior.classes[k]!r} in row {row}"
        for name, log_prior, k, row in zip(
            prior.names(), prior.log_prior, classes, rows, strict=True
        )
    ]
    return (
        f"The data rule out every hypothesis: {'; '.join(causes[:5])}{'; …' * (len(causes) > 5)}. "
        "Add a hypothesis that allows those rows, or correct them."
    )
