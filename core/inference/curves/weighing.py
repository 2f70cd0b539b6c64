"""`grid` and `importance` for a curve. A population first finds where the posterior lies.

A given box is in the parameters' own units. Where the noise is not Gaussian, what is learned of it
adds axes of its own.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from core.inference.curves import population
from core.inference.curves.charts import Straightened
from core.inference.curves.density import Density
from core.inference.curves.proposal import Proposal
from core.inference.results import Fitted, Selection
from core.inference.weighted import grid, importance
from core.inference.weighted import points as weighted
from core.model import Model
from core.posterior import Cells, Points
from core.problem import Problem
from core.stages import Step
from core.validation.verdict import Diagnostics, Finding, use_method
from core.values import ASK, Array, Arrays, ModelError, Note, Remedy, nested, under

KIND, PHASE, SEARCH_SHARE = "weighed walkers", "weighing points", 0.1
# A grid reaches past the outermost walkers by this share of their range. More cuts less of the
# tails off, and leaves fewer points for the middle.
MARGIN = 0.1
# Rounds of warm-up, and sweeps that the range is taken over. More find more of the tails.
ROUNDS, SWEEPS = 8, 8

Generator = np.random.Generator


def needs_modes(problem: Problem) -> bool:
    return True


def _axes(density: Density) -> Array:
    """The points along each axis of a grid."""
    size = density.limits.shape[1]
    return np.full(size, grid.points_a_weight(density.problem, size))


def _count(density: Density) -> int:
    problem = density.problem
    weighted.given_box(problem)
    if problem.method.proposal == "prior" and math.isinf(density.curve.equation.log_prior_volume):
        statement = "Drawing from the prior needs both bounds, or a prior, for every parameter."
        remedies = (
            Remedy("model", "family.parameters", ASK, "to give them"),
            Remedy("model", "inference.proposal", "laplace", "to draw around the best fit"),
        )
        raise ModelError(Note("improper_prior", statement, {}, remedies))
    if problem.method.name == "grid":
        return int(_axes(density).prod())
    return problem.method.draws or importance.DRAWS


def size(problem: Problem, model: Model) -> tuple[float, float]:
    return weighted.size(problem, model.function.size, _count(Density.of(problem, model)))


def units(problem: Problem, selection: Selection | None) -> list[Arrays]:
    assert selection
    search, rng = selection.leaders[0].search, problem.generator(weighted.POINT_STREAM)
    density = Density.of(problem, search.model)
    walkers, seen = population.begin(density, search.weights, rng), []
    walkers.settle(ROUNDS, rng)
    for _ in range(SWEEPS):
        walkers.sweep(rng)
        seen.append(walkers.points)
    ends = np.quantile(np.vstack(seen), [0.001, 0.999], axis=0)
    box = (ends + MARGIN * np.outer([-1, 1], ends[1] - ends[0])).clip(*density.limits)
    if (given := weighted.given_box(problem)) is not None:
        box[:, : given.shape[1]] = (given - density.curve.origin).clip(*density.curve.limits)
        if not (box[0] < box[1]).all():
            raise ModelError(
                Note(
                    "box_outside_bounds",
                    "The box to search lies outside a parameter's bounds.",
                    {},
                    weighted.move_box("to move it"),
                )
            )
    shared = nested("proposal", walkers.proposal.to_arrays())
    shared |= {"model": search.model.pack(), "mode": search.weights, "box": box}
    return [u | {"kind": np.array(KIND)} for u in weighted.units(problem, _count(density), shared)]


def _from_grid(box: Array, shape: Array, numbers: range, _: Generator) -> tuple[Array, float]:
    """The middles of the cells."""
    cells = np.arange(numbers.start, numbers.stop)[:, None] // (shape.prod() // shape.cumprod())
    points = box[0] + (cells % shape + 0.5) / shape * (box[1] - box[0])
    return points, 0.0


def _from_box(
    density: Density, box: Array, numbers: range, rng: Generator
) -> tuple[Array, Array | float]:
    points = rng.uniform(box[0], box[1], (len(numbers), box.shape[1]))
    if density.problem.method.proposal != "prior":
        return points, -float(np.log(box[1] - box[0]).sum())
    curve, prior = density.curve, density.model.prior(density.problem)
    points[:, : curve.size] = weights = population.from_prior(density, len(numbers), rng)
    cost = np.square(weights) @ prior.start[prior.index] / 2
    return points, -cost - curve.equation.log_prior_volume


def _from_mixture(
    chart: Straightened, proposal: Proposal, numbers: range, rng: Generator
) -> tuple[Array, Array]:
    free = proposal.draw(len(numbers), rng)
    points, volume = chart.placed(free)
    return points, proposal.log_density(free) - np.where(np.isfinite(volume), volume, 0.0)


def advance(problem: Problem, state: Arrays) -> Iterator[Step]:
    density = Density.of(problem, Model.unpack(state["model"]))
    chart, proposal = Straightened.of(density, state["mode"]), Proposal(**under("proposal", state))
    source: weighted.Source = partial(_from_mixture, chart, proposal)
    if problem.method.name == "grid":
        source = partial(_from_grid, state["box"], _axes(density))
    elif problem.method.proposal in ("prior", "uniform"):
        source = partial(_from_box, density, state["box"])
    return weighted.advance(problem, state, source, density)


def finish(problem: Problem, selection: Selection | None, results: Sequence[Arrays]) -> Fitted:
    density, box = Density.of(problem, Model.unpack(results[0]["model"])), results[0]["box"]
    tally, count, curve = weighted.gathered(results), _count(density), density.curve
    on_grid, width = problem.method.name == "grid", box[1] - box[0]
    each = tally.positions, tally.log_posterior, tally.kept_log_weights()
    positions, log_posterior, log_weights = (values[None] for values in each)
    points = density.member(positions, log_posterior, log_weights, Cells if on_grid else Points)
    slices = int(_axes(density)[0]) if on_grid else importance.EDGE_SLICES
    cells = ((tally.positions - box[0]) / width * slices).clip(0, slices - 1).astype(int)
    findings, measured = list[Finding](), Diagnostics()
    names = [*map(repr, curve.equation.names)]
    if on_grid or problem.method.proposal == "uniform":
        edges = (box != density.limits)[:, : len(names)]
        findings += weighted.edge_findings(
            cells[:, : len(names)], slices, points.shares, edges, names
        )
    log_evidence = float(tally.totals[0]) - math.log(count)
    if on_grid:
        findings += _coarseness(cells, points.shares, names)
        log_evidence += float(np.log(width).sum())
    else:
        ess = min(math.exp(2 * tally.totals[0] - tally.totals[1]), count)
        shape = importance.pareto_k(tally.heaviest, count)
        top = math.exp(tally.heaviest.max() - tally.totals[0])
        findings += importance.degeneracy(problem, ess, shape, top)
        measured = Diagnostics(ess=ess, pareto_k=shape)
    fitted = weighted.fitted(problem, tally, points, log_evidence, measured, findings)
    # The vague prior on a noise that is learned would decide the evidence.
    known = math.isfinite(curve.equation.log_prior_volume) and not density.model.likelihood.learned
    log_evidence += math.log(len(curve.modes.mirrors)) - curve.equation.log_prior_volume
    log_evidence += float(problem.log_jacobian.sum())
    fitted = replace(fitted, log_evidence=log_evidence if known else None)
    if not on_grid or (problem.method.lower is not None and problem.method.points is not None):
        return fitted
    note = weighted.grid_note(slices, box[:, : curve.size] + curve.origin)
    return replace(fitted, notes=(note, *fitted.notes))


def _coarseness(cells: Array, shares: Array, names: list[str]) -> list[Finding]:
    """A sum over cells misses a Gaussian's integral by 1% once they are two deviations wide.

    That is judged across the thinnest direction, where a ridge can slip between the points.
    """
    centred = cells - shares @ cells
    values, axes = np.linalg.eigh((shares * centred.T) @ centred)
    if values[0] >= 0.25:
        return []
    along = names[int(np.abs(axes[: len(names), 0]).argmax())]
    statement = (
        f"The grid is too coarse along {along}: its cells are wider than the posterior is there."
    )
    note = Note("mass_in_one_cell", statement, {}, (weighted.FINER_GRID, use_method("importance")))
    return [Finding("unreliable" if values[0] < 1 / 16 else "doubtful", note)]
