"""Metropolis and HMC: the posterior and its figures, from the chains that were run."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from core import diagnostics, leave_one_out, relevance
from core.diagnostics import Finding
from core.members import Points
from core.methods.schedule import Schedule, schedule
from core.model import Model
from core.posterior import Posterior
from core.priors import WeightPrior, build_prior
from core.problem import Problem
from core.results import Diagnostics, Fitted
from core.values import Array, Arrays

MOST_WIDENING = 0.5
WATCHED = 48
WATCHED_DRAWS = 20_000


def _log_prior(prior: WeightPrior, positions: Array, precisions: Array) -> Array:
    sizes = prior.total(np.ones(len(prior.index)))
    normaliser = np.log(precisions[:, prior.free]) @ sizes[prior.free]
    cost = np.einsum("dw,dw,dw->d", precisions[:, prior.index], positions, positions)
    return np.asarray(0.5 * (normaliser - cost))


def finish(problem: Problem, results: Sequence[Arrays]) -> Fitted:
    model = Model.unpack(results[0]["model"])
    prior, plan = build_prior(problem, model.network), schedule(problem, model.network)
    positions, precisions, figures = (
        np.stack([result[name] for result in results])
        for name in ("positions", "precisions", "figures")
    )
    log_likelihood, noise_precision, dof = figures.transpose(2, 0, 1).copy()
    log_prior = [_log_prior(prior, *chain) for chain in zip(positions, precisions, strict=True)]
    points = Points(model, positions, log_likelihood + log_prior, noise_precision, dof, precisions)
    loo = leave_one_out.of_points(problem, points) if problem.rows else None
    status = np.concatenate([result["status"] for result in results])
    measured, findings = _mixing(problem, plan, points, status)
    if model.network.hidden and not problem.classes and measured.ess:
        # The mean of the draws has a Monte Carlo error of its own: 1/ESS of their variance.
        points = replace(points, widening=np.array(min(1 / measured.ess, MOST_WIDENING)))
    return Fitted(
        Posterior.of(points, prior.names),
        weight_count=model.network.size,
        prior_precision=dict(zip(prior.names, np.median(precisions, (0, 1)).tolist(), strict=True)),
        noise_precision=None if problem.classes else float(np.median(noise_precision)),
        noise_dof=float(np.median(dof)) if np.isfinite(dof).all() else None,
        relevance=relevance.of_points(problem, points),
        loo=loo,
        diagnostics=diagnostics.judged(
            replace(measured, loo_coverage=diagnostics.loo_coverage(loo)),
            findings + diagnostics.calibration(problem, loo),
        ),
        notes=leave_one_out.duplicate_notes(problem),
    )


def _watched(problem: Problem, points: Points) -> Array:
    """(quantities, chains, draws) to judge by. A network's weights are not identified, since
    units can swap and flip, so it is judged on its predictions."""
    points = points.thinned(WATCHED_DRAWS)
    chains, draws, size = points.positions.shape
    weights = points.positions[..., np.unique(np.linspace(0, size - 1, WATCHED).astype(int))]
    if not problem.rows:
        return weights.transpose(2, 0, 1)
    rows = np.unique(np.linspace(0, problem.rows - 1, WATCHED).astype(int))
    outputs = points.outputs(problem.x[rows])
    if problem.classes > 2:
        own = outputs[:, problem.y[rows], np.arange(len(rows))] - outputs.mean(axis=1)
    else:
        own = outputs[:, 0]
    predictions = own.T.reshape(-1, chains, draws)
    if points.model.network.hidden:
        return np.asarray(predictions)
    return np.concatenate([predictions[:: max(1, len(rows) // 8)], weights.transpose(2, 0, 1)])


def _mixing(
    problem: Problem, plan: Schedule, points: Points, status: Array
) -> tuple[Diagnostics, list[Finding]]:
    hmc, hidden = problem.method.name == "hmc", bool(points.model.network.hidden)
    rates = status["accepted"] / (plan.draws * plan.thin)
    r_hats, sizes = diagnostics.convergence(_watched(problem, points))
    stuck = rates.min() < 0.01 and rates.min() * plan.draws * plan.thin < 20
    # Every weight of a linear model must have mixed. A network is judged on a typical row.
    r_hat = None if stuck or not len(r_hats) else float((np.median if hidden else np.max)(r_hats))
    ess = None if stuck or not len(sizes) else float((np.median if hidden else np.min)(sizes))
    divergences = int(status["divergences"].sum())
    measured = Diagnostics(
        acceptance_rate=float(rates.mean()),
        r_hat=r_hat,
        ess=ess,
        divergences=divergences if hmc else None,
        step_size=float(np.exp(status["log_step"].mean())),
        leapfrog_steps=round(status["evaluations"].mean() / plan.iterations - 1) if hmc else None,
    )
    findings = [_stuck(problem, rates)] if stuck else _unmixed(problem, hidden, r_hat, ess)
    share = divergences / (plan.chains * plan.draws * plan.thin)
    # On a network's long paths nearly every rejection is a divergence.
    if not stuck and share > (0.3 if hidden else 0.01):
        advice = "Lower step_size" if problem.method.step_size else "Raise warmup"
        findings.append(Finding("doubtful", f"{share:.0%} of the paths diverged. {advice}."))
    return measured, findings


def _stuck(problem: Problem, rates: Array) -> Finding:
    advice = "Lower step_size, or leave it out" if problem.method.step_size else "Raise warmup"
    return Finding(
        "unreliable",
        f"A chain is stuck: its acceptance rate is {rates.min():.2%}, so the draws do not explore "
        f"the posterior. {advice}.",
    )


def _unmixed(
    problem: Problem, hidden: bool, r_hat: float | None, ess: float | None
) -> list[Finding]:
    if r_hat is None or ess is None:
        return [Finding("unreliable", "There are too few draws to judge by. Raise draws.")]
    advice = "Raise warmup and draws"
    if problem.method.step_size:
        advice = "Leave step_size out, or raise draws"
    if problem.method.name == "metropolis":
        advice += " or thin, or use method hmc"
    # A network's chains settle in different modes, as is normal. While each still covers much of
    # what they predict together, their mixture is sound.
    doubtful, unreliable = (1.8, 2.8) if hidden else (1.05, 1.2)
    enough, least = (0, 0) if hidden else (100, 20)
    if r_hat <= doubtful and ess >= enough:
        return []
    return [
        Finding(
            "unreliable" if r_hat > unreliable or ess < least or math.isnan(r_hat) else "doubtful",
            f"The chains have not mixed: R-hat is {r_hat:.2f} and the effective sample size "
            f"{ess:.0f}. {advice}.",
        )
    ]
