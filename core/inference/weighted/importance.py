"""Importance sampling: draws from a proposal q, weighted by p(y, w)/q(w).

The evidence is the mean weight. The weights are the plain ones, and the Pareto shape k of their
tail says whether their variance can be trusted (Vehtari et al. 2024).
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import cast

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import gammaln

from core.inference.laplace.approximation import approximate
from core.inference.laplace.curvature import affords_dense
from core.inference.results import Fitted, Selection
from core.inference.weighted import points as weighted
from core.linalg.covariance import Dense
from core.model import Model
from core.problem import Problem
from core.stages import Step, pulse
from core.validation import leave_one_out
from core.validation.verdict import Diagnostics, Finding, use_method
from core.values import ASK, Array, Arrays, ModelError, Note, Remedy

PHASE, SEARCH_SHARE = "weighing points", 0.01
DRAWS = 10_000
# A network's posterior has mass far from any mode, so this share of its draws is from the prior.
DEFENSIVE_SHARE = 0.2
EDGE_SLICES = 40


def needs_modes(problem: Problem) -> bool:
    """Without rows the Laplace fit is the prior."""
    return problem.method.proposal in (None, "laplace") and problem.rows > 0


def count(problem: Problem) -> int:
    """How many draws are weighed. Raises ModelError where they cannot be drawn."""
    weighted.given_box(problem)
    function = Model.build(problem).function
    if needs_modes(problem) and not affords_dense(problem.rows, function):
        statement = f"The model's {function.size:,} weights are too many for importance sampling."
        remedies = use_method("laplace"), use_method("hmc")
        raise ModelError(Note("too_many_weights", statement, {"weights": function.size}, remedies))
    return problem.method.draws or DRAWS


def size(problem: Problem, model: Model) -> tuple[float, float]:
    return weighted.size(problem, model.function.size, count(problem))


def units(problem: Problem, selection: Selection | None) -> list[Arrays]:
    shared = {}
    if selection and needs_modes(problem):
        fits = [approximate(problem, mode.search)[0] for mode in selection.leaders]
        roots = [cast(Dense, fit.covariance).root for fit in fits]
        shared = {"centres": np.array([fit.mode for fit in fits]), "roots": np.array(roots)}
    return weighted.units(problem, count(problem), shared)


def advance(problem: Problem, state: Arrays) -> Iterator[Step]:
    if needs_modes(problem):
        source = partial(_from_modes, problem, state["centres"], state["roots"])
    elif (box := weighted.given_box(problem)) is not None:
        source = partial(_from_box, box)
    else:
        source = partial(_from_prior, problem)
    return weighted.advance(problem, state, source)


def _from_box(box: Array, numbers: range, rng: np.random.Generator) -> tuple[Array, Array | float]:
    sides = box[1] - box[0]
    positions = box[0] + sides * rng.random((len(numbers), len(sides)))
    return positions, -float(np.log(sides[sides > 0]).sum())


def _from_prior(
    problem: Problem, numbers: range, rng: np.random.Generator
) -> tuple[Array, Array | float]:
    assert problem.prior.precision
    size = Model.build(problem).function.size
    positions = rng.normal(0, problem.prior.precision**-0.5, (len(numbers), size))
    return positions, _log_prior(problem, positions)


def _log_prior(problem: Problem, positions: Array) -> Array:
    assert problem.prior.precision
    root = math.sqrt(problem.prior.precision)
    return np.asarray(log_standard(root * positions, math.inf) + positions.shape[1] * np.log(root))


def _from_modes(
    problem: Problem, centres: Array, roots: Array, numbers: range, rng: np.random.Generator
) -> tuple[Array, Array | float]:
    """An equal mixture of the Laplace fits and their mirror images.

    Each has Student-t tails, which keep the weights bounded, unless the Gaussian is exact.
    """
    model, (draws, size) = Model.build(problem), (len(numbers), centres.shape[1])
    dof = math.inf if model.least_squares else 4 + size / 2
    positions = rng.standard_normal((draws, size))
    if math.isfinite(dof):
        positions *= np.sqrt(dof / rng.chisquare(dof, (draws, 1)))
    chosen = rng.integers(len(centres), size=draws)
    for k, (centre, root) in enumerate(zip(centres, roots, strict=True)):
        positions[chosen == k] = centre + positions[chosen == k] @ root
    if not model.function.identified:
        (wide,) = (rng.random(draws) < DEFENSIVE_SHARE).nonzero()
        positions[wide] = _from_prior(problem, range(len(wide)), rng)[0]

    orders, signs = model.function.symmetries() or (np.arange(size)[None], np.ones((1, size)))
    total = np.full(draws, -np.inf)
    for (centre, root), (order, sign) in product(
        zip(centres, roots, strict=True), zip(orders, signs, strict=True)
    ):
        pulse()
        offsets = sign * positions[:, order] - centre
        white = solve_triangular(root, offsets.T, trans="T", lower=True, check_finite=False).T
        total = np.logaddexp(total, log_standard(white, dof) - np.log(abs(root.diagonal())).sum())
    total -= math.log(len(centres) * len(orders))
    if not model.function.identified:
        defensive = math.log(DEFENSIVE_SHARE) + _log_prior(problem, positions)
        total = np.logaddexp(math.log(1 - DEFENSIVE_SHARE) + total, defensive)
    mirror = rng.integers(len(orders), size=draws)
    positions = signs[mirror] * np.take_along_axis(positions, orders[mirror], axis=1)
    return positions, total


def log_standard(white: Array, dof: float) -> Array:
    """The log density of (draws, size) points under the standard multivariate t, or Gaussian."""
    size, squares = white.shape[1], np.einsum("dw,dw->d", white, white)
    if math.isinf(dof):
        return np.asarray(-0.5 * (squares + size * math.log(2 * math.pi)))
    constant = gammaln((dof + size) / 2) - gammaln(dof / 2) - size / 2 * math.log(dof * math.pi)
    return np.asarray(constant - (dof + size) / 2 * np.log1p(squares / dof))


def finish(problem: Problem, selection: Selection | None, results: Sequence[Arrays]) -> Fitted:
    draws, tally = count(problem), weighted.gathered(results)
    points = weighted.as_points(problem, tally)
    ess = min(math.exp(2 * tally.totals[0] - tally.totals[1]), draws)
    shape = pareto_k(tally.heaviest, draws) if ess < (1 - 1e-6) * draws else None
    top_share = math.exp(tally.heaviest.max() - tally.totals[0])
    findings = degeneracy(problem, ess, shape, top_share)
    if (box := weighted.given_box(problem)) is not None:
        free = box[1] > box[0]
        places = (points.flat - box[0]) / np.where(free, box[1] - box[0], 1)
        cells = np.minimum(places * EDGE_SLICES, EDGE_SLICES - 1).astype(int)
        findings += weighted.edge_findings(cells, EDGE_SLICES, points.shares, free)
    error = None if problem.prior.flat or ess < 2 else math.sqrt(1 / ess - 1 / draws)
    measured = Diagnostics(ess=ess, pareto_k=shape, log_evidence_se=error)
    log_evidence = float(tally.totals[0]) - math.log(draws)
    fitted = weighted.fitted(problem, tally, points, log_evidence, measured, findings)
    if not needs_modes(problem) or points.model.function.symmetries():
        return fitted
    statement = (
        "The draws come from around the modes found, not from their mirror images with hidden "
        "units swapped or flipped. Predictions do not need those; the evidence leaves them out."
    )
    return replace(fitted, notes=(*fitted.notes, Note("mirror_images_left_out", statement)))


def pareto_k(heaviest: Array, draws: int) -> float | None:
    """Only the tail is fitted, so the lightest weight that was kept stands in for the rest."""
    heaviest = np.maximum(heaviest - heaviest.max(), -700)
    rest = np.full(min(draws, 10**6) - len(heaviest), heaviest.min())
    shape = float(leave_one_out.smoothed(np.concatenate([heaviest, rest])[None])[1][0])
    return shape if math.isfinite(shape) else None


def degeneracy(
    problem: Problem, ess: float, shape: float | None, top_share: float
) -> list[Finding]:
    heavy = shape is not None and shape > 0.7
    if ess >= 100 and not heavy:
        return []
    remedies = [Remedy("model", "inference.draws", ASK, "to take more draws"), use_method("hmc")]
    if problem.method.proposal in ("prior", "uniform"):
        around_mode = {"method": "importance", "proposal": "laplace"}
        remedies.insert(0, Remedy("model", "inference", around_mode, "to draw around the mode"))
    if problem.method.proposal == "uniform":
        remedies += weighted.move_box("to narrow the box")
    unreliable = ess < (200 if heavy else 25)
    start = "A few draws carry " + ("nearly all" if ess < 25 else "much of") + " the weight"
    tail = "" if shape is None else f", Pareto k is {shape:.2f}"
    statement = (
        f"{start}: the effective sample size is {ess:,.1f} of {count(problem):,}{tail}, and the "
        f"heaviest draw has {top_share:.1%}."
    )
    note = Note("few_effective_draws", statement, {"ess": ess, "pareto_k": shape}, tuple(remedies))
    return [Finding("unreliable" if unreliable else "doubtful", note)]
