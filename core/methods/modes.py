"""MAP and Laplace: the posterior and its figures, from the modes that were found."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import logsumexp

from core import diagnostics
from core.leave_one_out import duplicate_notes
from core.likelihoods import Regression
from core.members import Gaussian
from core.methods import laplace, selection
from core.methods.chosen import limitations, report
from core.methods.laplace import Mode
from core.methods.search import learns_noise
from core.posterior import Posterior
from core.priors import build_prior
from core.problem import Problem
from core.relevance import relevance
from core.results import Diagnostics, Fitted, LeaveOneOut
from core.values import Array, Note

COMPARED_ROWS = 2000


def _weighted(
    problem: Problem, blended: Sequence[tuple[selection.Contender, float]]
) -> list[tuple[Mode, float]]:
    """Restarts of one model count alike. MAP keeps the one of lowest energy, or where each has
    its own α and β, so that energies do not compare, the one of best score."""
    if problem.method.name != "map":
        return [(mode, share / len(each.modes)) for each, share in blended for mode in each.modes]
    modes = blended[0][0].modes
    prior = build_prior(problem, modes[0].search.model.network)
    if prior.free.any() or not (problem.classes or problem.noise.precision):
        return [(max(modes, key=selection.mode_score), 1.0)]
    return [
        (min(modes, key=lambda m: m.search.energy(problem, prior).value(m.search.weights)), 1.0)
    ]


def _members(problem: Problem, modes: Sequence[Mode]) -> tuple[list[Gaussian], tuple[Note, ...]]:
    if problem.method.name == "map":
        best = modes[0].search
        return [Gaussian(best.model, best.weights, None, best.precision)], ()
    fits = [laplace.approximate(problem, mode.search) for mode in modes]
    notes = {note.code: note for _, some in fits for note in some}
    members = [
        replace(fit, covariance=fit.covariance.scaled(mode.narrowing)) if fit.covariance else fit
        for (fit, _), mode in zip(fits, modes, strict=True)
    ]
    if (narrowest := min(mode.narrowing for mode in modes)) < 1:
        message = (
            "The classes are well separated, which makes Laplace's Gaussian too wide. Its "
            f"covariance was multiplied by as little as {narrowest:g}, as leave-one-out asked."
        )
        notes["posterior_narrowed"] = Note("posterior_narrowed", message)
    return members, tuple(notes.values())


def _without_misfit(problem: Problem, members: list[Gaussian], shares: Array) -> list[Gaussian]:
    """Take out of each member's noise what the members disagree by on the training rows.

    A member's residuals hold its own misfit, which a blend averages away and then counts again as
    the members' spread (Krogh & Vedelsby 1995).
    """
    noises = [m.model.likelihood for m in members if isinstance(m.model.likelihood, Regression)]
    if problem.family.kind != "auto" or len(noises) < 2 or not learns_noise(problem):
        return members
    x = problem.x[:: 1 + problem.rows // COMPARED_ROWS]
    outputs = [m.model.network.forward(m.mode, m.model.network.design(x))[1] for m in members]
    means = np.array([each[0] for each in outputs])
    variance = shares @ [1 / n.row_precision(each) for n, each in zip(noises, outputs, strict=True)]
    spread = shares @ (means - shares @ means) ** 2
    kept = 1 - float(np.minimum(spread / variance, 0.5).mean())
    return [
        replace(m, model=replace(m.model, likelihood=replace(n, precision=n.precision / kept)))
        for m, n in zip(members, noises, strict=True)
    ]


def finish(problem: Problem, found: Sequence[Mode]) -> Fitted:
    """Figures of single weights and of the noise are those of the leading mode."""
    blended = selection.blend(problem, found)
    weighted = sorted(
        _weighted(problem, blended), key=lambda pair: (-pair[1], -selection.mode_score(pair[0]))
    )
    leaders = [pair for pair in weighted if any(pair[0] is mode for mode in blended[0][0].modes)]
    weighted = leaders + [pair for pair in weighted if not any(pair is lead for lead in leaders)]
    modes, shares = [mode for mode, _ in weighted], np.array([share for _, share in weighted])
    members, notes = _members(problem, modes)
    members = _without_misfit(problem, members, shares)
    groups = tuple(build_prior(problem, member.model.network).names for member in members)

    rows = np.array([mode.loo for mode in modes])
    ranks = None if problem.classes else shares @ rows[:, 1]
    loo = LeaveOneOut(logsumexp(rows[:, 0], axis=0, b=shares[:, None]), ranks)
    evidence = logsumexp([mode.log_evidence for mode, _ in leaders]) - np.log(len(leaders))
    first, noise = members[0], members[0].model.likelihood
    if problem.method.name == "map":
        message = "MAP keeps one point, so its error bars leave out the weights' uncertainty."
        notes += (Note("point_estimate", message),)
    return Fitted(
        Posterior(tuple(members), shares, groups),
        weight_count=first.model.network.size,
        log_evidence=None
        if np.isnan(evidence) or problem.method.name == "map"
        else float(evidence),
        effective_parameters=float(shares @ [mode.determined for mode in modes]),
        prior_precision=dict(zip(groups[0], first.prior_precision.tolist(), strict=True)),
        noise_precision=noise.precision if isinstance(noise, Regression) else None,
        noise_dof=noise.dof if isinstance(noise, Regression) and np.isfinite(noise.dof) else None,
        relevance=relevance(
            problem, [(m.model, m.mode, share) for m, share in zip(members, shares, strict=True)]
        ),
        loo=loo if problem.rows else None,
        chosen=report(problem, found, blended),
        diagnostics=diagnostics.judged(
            Diagnostics(loo_coverage=diagnostics.loo_coverage(loo)),
            diagnostics.calibration(problem, loo) + _interpolation(problem, modes[0]),
        ),
        notes=notes + limitations(problem, found) + duplicate_notes(problem),
    )


def _interpolation(problem: Problem, mode: Mode) -> list[diagnostics.Finding]:
    """With every row spent on the weights, none is left to measure the noise by."""
    learned = not problem.classes and problem.noise.precision is None
    if problem.method.name == "map" and mode.determined > 0.25 * problem.rows > 0:
        reason = (
            f"The {problem.rows:,} rows determine {mode.determined:.0f} weights, whose uncertainty "
            "MAP ignores: it is overconfident. Use method laplace."
        )
    elif learned and problem.rows - mode.determined < 1.5:
        reason = (
            "The fit passes through nearly every row, which leaves none to measure the noise by. "
            "Add rows, use a smaller family, or give noise.precision."
        )
    else:
        return []
    return [diagnostics.Finding("doubtful", reason)]
