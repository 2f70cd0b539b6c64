"""Metropolis and HMC: the posterior and its figures, from the chains that were run."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from core.functions.priors import WeightPrior
from core.inference.laplace import restarts
from core.inference.mcmc import sampling
from core.inference.mcmc.schedule import CHAINS, Schedule, gradient_seconds, schedule
from core.inference.results import Fitted, Selection, of_points
from core.kernels.state import Kept
from core.model import Drift, Model
from core.posterior import Points
from core.posterior.points import LEAST_DRAWS
from core.problem import Problem
from core.validation.held_out import Block, HeldOut
from core.validation.verdict import Diagnostics, Finding, use_method
from core.values import ASK, Array, Arrays, Note, Remedy

PHASE, SEARCH_SHARE = "sampling", 0.15
MOST_WIDENING = 0.5
VALIDATION_DRAWS = 100
WATCHED = 48
WATCHED_DRAWS = 20_000
_TUNED_STEP = Remedy("model", "inference.step_size", None, "to have the step size tuned")


def _log_prior(prior: WeightPrior, positions: Array, precisions: Array) -> Array:
    sizes = prior.total(np.ones(len(prior.index)))
    normaliser = np.log(precisions[:, prior.free]) @ sizes[prior.free]
    cost = np.einsum("dw,dw,dw->d", precisions[:, prior.index], positions, positions)
    return np.asarray(0.5 * (normaliser - cost))


def needs_modes(problem: Problem) -> bool:
    return True


def size(problem: Problem, model: Model) -> tuple[float, float]:
    run = schedule(problem, model)
    gradients = run.chains * run.iterations * run.leapfrog_steps
    return run.chains * run.draws * model.function.size, gradients * gradient_seconds(
        problem.rows, model
    )


def units(problem: Problem, selection: Selection | None) -> list[Arrays]:
    assert selection
    modes, chains = selection.leaders, range(problem.method.chains or CHAINS)
    return [
        sampling.start(problem, modes[k % len(modes)].search, selection.sampled, k) for k in chains
    ]


advance = sampling.advance


def validation_units(
    problem: Problem, selection: Selection, results: Sequence[Arrays]
) -> list[Arrays]:
    """A short chain for each fold's mode, where Laplace says little of what chains will predict.

    Together they cost about as much as one more chain.
    """
    if selection.leaders[0].search.model.function.identified:
        return []
    units = []
    for result in results:
        start = restarts.unpack(result)[0].search
        family = replace(selection.sampled, left_out=start.model.function.family.left_out)
        fold = shortened(problem.folds[int(result["tag.fold"])].problem, len(results))
        tags = {"tag.fold": result["tag.fold"], "tag.folds": np.array(len(results))}
        units.append(sampling.start(fold, start, family, 0) | tags)
    return units


def shortened(problem: Problem, folds: int) -> Problem:
    return replace(problem, method=replace(problem.method, length=1 / folds))


def _points(problem: Problem, results: Sequence[Arrays]) -> Points:
    model = Model.unpack(results[0]["model"])
    prior = model.prior(problem)
    positions, precisions, parameters, log_likelihood = (
        np.stack([result[f"kept.{name}"] for result in results]) for name in Kept._fields
    )
    log_prior = [_log_prior(prior, *chain) for chain in zip(positions, precisions, strict=True)]
    return Points(model, positions, log_likelihood + log_prior, parameters, precisions)


def finish(problem: Problem, selection: Selection | None, results: Sequence[Arrays]) -> Fitted:
    assert selection
    chains = problem.method.chains or CHAINS
    points, status = (
        _points(problem, results[:chains]),
        np.concatenate([r["status"] for r in results[:chains]]),
    )
    ensemble = bool(selection.held_out and results[chains:] and chains > 1)
    measured, findings, notes = _mixing(problem, points, status, ensemble)
    if not points.model.function.identified and measured.ess:
        # The mean of the draws has a Monte Carlo error of its own: 1/ESS of their variance.
        points = replace(points, widening=np.array(min(1 / measured.ess, MOST_WIDENING)))
    if selection.held_out and results[chains:]:
        blocks = []
        for block, result in zip(selection.held_out.blocks, results[chains:], strict=True):
            own = _points(problem.folds[int(result["tag.fold"])].problem, [result]).thinned(
                VALIDATION_DRAWS
            )
            blocks.append(
                Block.of(
                    problem, _as_served(problem, own, block, selection), block.rows, block.train
                )
            )
        selection = selection._replace(held_out=HeldOut(blocks))
    determined = float(np.mean([mode.determined for mode in selection.leaders]))
    return of_points(
        problem, points, selection, measured, findings, notes, effective_parameters=determined
    )


def _as_served(problem: Problem, points: Points, block: Block, selection: Selection) -> Points:
    """One short chain has about one effective draw of where it settled, and so the most
    widening."""
    model, time = points.model, problem.data.time
    if time is not None:
        model = replace(
            model, drift=Drift(time, problem.x[block.train, time].max(), selection.drift)
        )
    return replace(points, model=model, widening=np.array(MOST_WIDENING))


def convergence(values: Array) -> tuple[Array, Array]:
    """Rank-normalised split R-hat and bulk ESS of (quantities, chains, draws), where defined.

    ArviZ gives a constant chain full marks, so quantities that a chain never moved are left out.
    """
    from arviz_stats.base import array_stats

    moving = values[(np.ptp(values, axis=2) > 0).all(axis=1)]
    if not len(moving) or values.shape[2] < LEAST_DRAWS:
        return np.zeros(0), np.zeros(0)
    with np.errstate(all="ignore"):
        ess = array_stats.ess(moving, chain_axis=1, draw_axis=2)
        if values.shape[1] == 1:  # compare the halves of a lone chain
            moving = moving[:, 0, : values.shape[2] // 2 * 2].reshape(len(moving), 2, -1)
        r_hat = array_stats.rhat(moving, chain_axis=1, draw_axis=2)
    return r_hat[np.isfinite(r_hat)], ess[np.isfinite(ess)]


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
    if points.model.likelihood.shift_invariant:
        own = outputs[:, problem.observed.y[rows], np.arange(len(rows))] - outputs.mean(axis=1)
    else:
        own = outputs[:, 0]
    predictions = own.T.reshape(-1, chains, draws)
    if not points.model.function.identified:
        return np.asarray(predictions)
    return np.concatenate([predictions[:: max(1, len(rows) // 8)], weights.transpose(2, 0, 1)])


def _mixing(
    problem: Problem, points: Points, status: Array, ensemble: bool
) -> tuple[Diagnostics, list[Finding], list[Note]]:
    """On a large table a network's chains stay in modes of their own, however long they run.

    If held-out rows judge their mixture as an `ensemble`, that is a warning and no doubt.
    """
    plan = schedule(problem, points.model)
    hmc, identified = problem.method.name == "hmc", points.model.function.identified
    rates = status["accepted"] / (plan.draws * plan.thin)
    r_hats, sizes = convergence(_watched(problem, points))
    stuck = rates.min() < 0.01 and rates.min() * plan.draws * plan.thin < 20
    # Every identified weight must have mixed. A network is judged on a typical row.
    r_hat = (
        None if stuck or not len(r_hats) else float((np.max if identified else np.median)(r_hats))
    )
    ess = None if stuck or not len(sizes) else float((np.min if identified else np.median)(sizes))
    divergences = int(status["divergences"].sum())
    measured = Diagnostics(
        acceptance_rate=float(rates.mean()),
        r_hat=r_hat,
        ess=ess,
        divergences=divergences if hmc else None,
        step_size=float(np.exp(status["log_step"].mean())),
        leapfrog_steps=round(status["evaluations"].mean() / plan.iterations - 1) if hmc else None,
    )
    if stuck:
        statement = (
            f"A chain is stuck: its acceptance rate is {rates.min():.2%}, so the draws do not "
            "explore the posterior."
        )
        facts = {"acceptance_rate": rates.min()}
        note = Note("chain_stuck", statement, facts, (_better_step(problem, plan),))
        return measured, [Finding("unreliable", note)], []
    findings, notes = unmixed(problem, identified, r_hat, ess), []
    if ensemble and findings and findings[0].verdict == "doubtful":
        statement = (
            f"The chains settled on different functions (R-hat is {r_hat:.2f}), so they are not "
            "one posterior. The error bars include their disagreement, and held-out rows judged "
            "them."
        )
        findings, notes = [], [Note("chains_disagree", statement, {"r_hat": r_hat})]
    share = divergences / (plan.chains * plan.draws * plan.thin)
    # On a network's long paths nearly every rejection is a divergence.
    if share > (0.01 if identified else 0.3):
        statement, remedy = f"{share:.0%} of the paths diverged.", _better_step(problem, plan)
        note = Note("paths_diverged", statement, {"share": share}, (remedy,))
        findings.append(Finding("doubtful", note))
    return measured, findings, notes


def _better_step(problem: Problem, plan: Schedule) -> Remedy:
    if problem.method.step_size:
        return _TUNED_STEP
    return Remedy(
        "model", "inference.warmup", max(2 * plan.warmup, 500), "to tune the step for longer"
    )


def unmixed(
    problem: Problem, identified: bool, r_hat: float | None, ess: float | None
) -> list[Finding]:
    remedies = [Remedy("model", "inference.draws", ASK, "to take more draws")]
    if r_hat is None or ess is None:
        statement = "There are too few draws to judge by."
        return [Finding("unreliable", Note("too_few_draws", statement, {}, tuple(remedies)))]
    # A network's chains settle in different modes, as is normal. While each still covers much of
    # what they predict together, their mixture is sound.
    doubtful, unreliable = (1.05, 1.2) if identified else (1.8, 2.8)
    enough, least = (100, 20) if identified else (0, 0)
    if r_hat <= doubtful and ess >= enough:
        return []
    longer = Remedy("model", "inference.warmup", ASK, "to warm up for longer")
    remedies.insert(0, _TUNED_STEP if problem.method.step_size else longer)
    if problem.method.name == "metropolis":
        remedies.insert(0, use_method("hmc", "to use a sampler that mixes faster"))
    statement = (
        f"The chains have not mixed: R-hat is {r_hat:.2f} and the effective sample size {ess:.0f}."
    )
    note = Note("chains_not_mixed", statement, {"r_hat": r_hat, "ess": ess}, tuple(remedies))
    hopeless = r_hat > unreliable or ess < least or math.isnan(r_hat)
    return [Finding("unreliable" if hopeless else "doubtful", note)]
