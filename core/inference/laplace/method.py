"""MAP and Laplace: the posterior and its figures, from the modes that were selected."""

from dataclasses import replace

import numpy as np
from scipy.special import logsumexp

from core.inference.laplace.approximation import Mode
from core.inference.results import Fitted, Selection, assemble
from core.posterior import Gaussian
from core.problem import Problem
from core.validation.leave_one_out import LeaveOneOut
from core.validation.verdict import Finding
from core.values import Array, Note

COMPARED_ROWS = 2000


def finish(problem: Problem, selection: Selection) -> Fitted:
    modes, shares, evidence = selection.modes, selection.shares, np.nan
    if problem.method.name == "map":
        modes, shares = [_most_probable(problem, selection)], np.ones(1)
        best = modes[0].search
        members = [Gaussian(best.model, best.weights, None, best.precision)]
        message = "MAP keeps one point, so its error bars leave out the weights' uncertainty."
        notes = [Note("point_estimate", message)]
    else:
        fits = [mode.member(problem) for mode in modes]
        members = _without_misfit(problem, [member for member, _ in fits], shares)
        notes = list({note.code: note for _, some in fits for note in some}.values())
        each = [mode.log_evidence for mode in selection.leaders]
        evidence = float(logsumexp(each) - np.log(len(each)))
        if (narrowest := min(mode.narrowing for mode in modes)) < 1:
            message = (
                "The classes are well separated, which makes Laplace's Gaussian too wide. Its "
                f"covariance was multiplied by as little as {narrowest:g}, as leave-one-out asked."
            )
            notes.append(Note("posterior_narrowed", message))
    rows = np.array([mode.loo for mode in modes])
    ranks = None if np.isnan(rows[:, 1]).all() else shares @ rows[:, 1]
    return assemble(
        problem,
        members,
        shares,
        LeaveOneOut(logsumexp(rows[:, 0], axis=0, b=shares[:, None]), ranks),
        findings=_interpolation(problem, modes[0]),
        notes=[*notes, *selection.notes],
        log_evidence=None if np.isnan(evidence) else evidence,
        effective_parameters=float(shares @ [mode.determined for mode in modes]),
        chosen=selection.chosen,
    )


def _most_probable(problem: Problem, selection: Selection) -> Mode:
    """The lowest energy; but the best score where each mode has its own α and β."""
    model = selection.modes[0].search.model
    prior = model.prior(problem)
    if prior.free.any() or model.likelihood.learned:
        return selection.modes[0]
    return min(
        selection.leaders, key=lambda m: m.search.energy(problem, prior).value(m.search.weights)
    )


def _without_misfit(problem: Problem, members: list[Gaussian], shares: Array) -> list[Gaussian]:
    """Take out of each member's noise what the members disagree by on the training rows.

    A member's residuals hold its own misfit, which a blend averages away and then counts again as
    the members' spread (Krogh & Vedelsby 1995).
    """
    if problem.family.kind != "auto" or len(members) < 2 or not members[0].model.likelihood.learned:
        return members
    x = problem.x[:: 1 + problem.rows // COMPARED_ROWS]
    pairs = [(m.model.likelihood, m.model.function.values(m.mode, x)) for m in members]
    means = np.array([outputs[0] for _, outputs in pairs])
    variance = shares @ [1 / likelihood.row_precision(outputs) for likelihood, outputs in pairs]
    spread = shares @ (means - shares @ means) ** 2
    kept = 1 - float(np.minimum(spread / variance, 0.5).mean())
    return [
        replace(
            m, model=m.model.with_parameters(np.r_[own.parameters[0] / kept, own.parameters[1:]])
        )
        for m, (own, _) in zip(members, pairs, strict=True)
    ]


def _interpolation(problem: Problem, mode: Mode) -> list[Finding]:
    """With every row spent on the weights, none is left to measure the noise by."""
    if problem.method.name == "map" and mode.determined > 0.25 * problem.rows > 0:
        reason = (
            f"The {problem.rows:,} rows determine {mode.determined:.0f} weights, whose uncertainty "
            "MAP ignores: it is overconfident. Use method laplace."
        )
    elif mode.search.model.likelihood.learned and problem.rows - mode.determined < 1.5:
        reason = (
            "The fit passes through nearly every row, which leaves none to measure the noise by. "
            "Add rows, use a smaller family, or give noise.precision."
        )
    else:
        return []
    return [Finding("doubtful", reason)]
