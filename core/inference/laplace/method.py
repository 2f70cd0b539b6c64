"""MAP and Laplace: the posterior and its figures, from the modes that were selected."""

import numpy as np
from scipy.special import logsumexp

from core.distributions import union
from core.inference.laplace.approximation import Mode, left_out
from core.inference.results import Fitted, Selection, assemble
from core.problem import Problem
from core.validation.leave_one_out import LeaveOneOut
from core.validation.verdict import Finding, use_method
from core.values import ASK, Note, Remedy

_INCLUDE_IT = use_method("laplace", "to include that uncertainty")


def finish(problem: Problem, selection: Selection) -> Fitted:
    modes, shares, evidence = selection.modes, selection.shares, np.nan
    if problem.method.name == "map":
        modes, shares = [_most_probable(problem, selection)], np.ones(1)
    fits = [mode.member(problem) for mode in modes]
    notes = list({note.code: note for _, some in fits for note in some}.values())
    if problem.method.name == "map":
        message = "MAP keeps one point, so its error bars leave out the weights' uncertainty."
        notes.append(Note("point_estimate", message, {}, (_INCLUDE_IT,)))
    else:
        each = [mode.log_evidence for mode in selection.leaders]
        evidence = float(logsumexp(each) - np.log(len(each)))
        if (narrowest := min(mode.narrowing for mode in modes)) < 1:
            message = (
                "The classes are well separated, which makes Laplace's Gaussian too wide. Its "
                f"covariance was multiplied by as little as {narrowest:g}, as leave-one-out asked."
            )
            notes.append(Note("posterior_narrowed", message))
    # A restart that was not scored adds its share to the scored one before it, of the same model.
    scored = np.array([mode.scored for mode in modes])
    own = np.bincount(scored.cumsum() - 1, shares / shares.sum())
    modes = [mode for mode in modes if mode.scored]
    rows = np.array([mode.loo for mode in modes])
    ranks = None if np.isnan(rows[:, 1]).all() else own @ rows[:, 1]
    loo = LeaveOneOut(logsumexp(rows[:, 0], axis=0, b=own[:, None]), ranks)
    return assemble(
        problem,
        [(member, float(share)) for (member, _), share in zip(fits, shares, strict=True)],
        selection,
        loo,
        lambda rows: union([left_out(problem, mode, rows) for mode in modes], own),
        findings=_interpolation(problem, modes[0], fits[0][0].residual_dof),
        notes=notes,
        log_evidence=None if np.isnan(evidence) else evidence,
        effective_parameters=float(own @ [mode.determined for mode in modes]),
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


def _interpolation(problem: Problem, mode: Mode, residual_dof: float) -> list[Finding]:
    """With every row spent on the weights, none is left to measure the noise by."""
    if problem.method.name == "map" and mode.determined > 0.25 * problem.rows > 0:
        statement = (
            f"The {problem.rows:,} rows determine {mode.determined:.0f} weights, whose uncertainty "
            "MAP ignores: it is overconfident."
        )
        note = Note("overconfident", statement, {"weights": mode.determined}, (_INCLUDE_IT,))
    elif residual_dof < 1.5:
        statement = (
            "The fit passes through nearly every row, which leaves none to measure the noise by. "
            "Add rows, or fit a smaller model."
        )
        remedy = Remedy("model", "noise.sd", ASK, "if the size of the noise is known")
        note = Note("noise_not_measured", statement, {"rows": problem.rows}, (remedy,))
    else:
        return []
    return [Finding("doubtful", note)]
