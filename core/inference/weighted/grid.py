"""A grid posterior: every combination of evenly spaced weights, weighted by p(y, w).

The evidence is the sum of p(y, w) over the points, times the volume of a cell.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal

import numpy as np

from core.inference.laplace.approximation import approximate
from core.inference.results import Fitted, Selection
from core.inference.weighted import points as weighted
from core.model import Model
from core.posterior import Cells
from core.problem import Problem
from core.stages import Step
from core.validation.verdict import Diagnostics, Finding, use_method
from core.values import ASK, Array, Arrays, ModelError, Note, Remedy

PHASE, SEARCH_SHARE = "weighing points", 0.01
MOST_POINTS = 10**9
# Left to itself a grid has about this many points, and from 5 to 101 for each weight.
USUAL_POINTS = 200_000
USUAL_SECONDS = 6.0
PRIOR_DEVIATIONS = 4.0
_INSTEAD = tuple(use_method(name, "to do without a grid") for name in ("laplace", "hmc"))


def _identified(problem: Problem) -> bool:
    return Model.build(problem).function.identified


def needs_modes(problem: Problem) -> bool:
    """Whether a Laplace fit must come first, to place the box."""
    return problem.method.lower is None and _identified(problem)


def points_a_weight(problem: Problem, weights: int) -> int:
    points = problem.method.points
    if points is None:
        if 5**weights > USUAL_POINTS:
            statement = (
                f"The model's {weights:,} weights are too many for a grid: even 5 points for each "
                f"make {Decimal(5) ** weights:.2e}."
            )
            remedies = *_INSTEAD, Remedy("model", "inference.points", ASK, "to make one anyway")
            raise ModelError(Note("grid_too_large", statement, {"weights": weights}, remedies))
        # A network's box is the prior's, of which the posterior fills little.
        wanted = max(USUAL_POINTS, 0 if _identified(problem) else 21**weights)
        wanted = min(wanted, int(USUAL_SECONDS / weighted.point_seconds(problem)))
        return min(max(int(wanted ** (1 / weights) - 1) // 2 * 2 + 1, 5), 101)
    if weights * math.log(points) > math.log(MOST_POINTS + 0.5):
        most = int((MOST_POINTS + 0.5) ** (1 / weights))
        statement = (
            f"A grid of {points:,} points for each of {weights:,} weights has {points}^{weights} = "
            f"{Decimal(points) ** weights:.2e} points, past the limit of {MOST_POINTS:,}."
        )
        fewer = (Remedy("model", "inference.points", most, "to stay within it"),) * (most >= 5)
        raise ModelError(Note("grid_too_large", statement, {"weights": weights}, _INSTEAD + fewer))
    return points


def _shape(problem: Problem) -> Array:
    free = weighted.free_weights(problem)
    return np.where(free, points_a_weight(problem, int(free.sum())), 1)


def count(problem: Problem) -> int:
    """How many points are weighed. Raises ModelError for a grid that cannot be made."""
    weighted.given_box(problem)
    return int(_shape(problem).prod())


def _chosen_box(problem: Problem, selection: Selection | None) -> Array:
    """Around a linear model's one mode; over the prior for a network, which has many."""
    signs, shape = np.array([[-1.0], [1.0]]), _shape(problem)
    if not _identified(problem):
        assert problem.prior.precision
        return np.tile(signs * PRIOR_DEVIATIONS / math.sqrt(problem.prior.precision), len(shape))
    assert selection
    gaussian, _ = approximate(problem, selection.leaders[0].search)
    assert gaussian.covariance
    # For a Gaussian, the tails cut off and the gaps between points then cost about the same.
    reach = min(math.sqrt(math.pi * (shape.max() - 1)), 8.0)
    box = gaussian.mode + signs * reach * np.sqrt(gaussian.covariance.diagonal())
    return np.where(shape > 1, box, 0.0)


def size(problem: Problem, model: Model) -> tuple[float, float]:
    return weighted.size(problem, model.function.size, count(problem))


def units(problem: Problem, selection: Selection | None) -> list[Arrays]:
    box = weighted.given_box(problem)
    box = _chosen_box(problem, selection) if box is None else box
    return weighted.units(problem, count(problem), {"box": box})


def _spacing(box: Array, shape: Array) -> Array:
    return np.where(shape > 1, (box[1] - box[0]) / np.maximum(shape - 1, 1), 1.0)


def advance(problem: Problem, state: Arrays) -> Iterator[Step]:
    (lower, upper), shape = state["box"], _shape(problem)
    strides, last = shape.prod() // shape.cumprod(), np.maximum(shape - 1, 1)

    def source(numbers: range, _: np.random.Generator) -> tuple[Array, float]:
        cells = np.arange(numbers.start, numbers.stop)[:, None] // strides % shape
        # In this form the middle of a symmetric box is exactly zero.
        return (lower * (last - cells) + upper * cells) / last, 0.0

    return weighted.advance(problem, state, source)


def finish(problem: Problem, selection: Selection | None, results: Sequence[Arrays]) -> Fitted:
    box, shape, tally = results[0]["box"], _shape(problem), weighted.gathered(results)
    spacing, points = _spacing(box, shape), weighted.as_points(problem, tally, Cells)
    slices = min(int(shape.max()), 1001)
    places = (points.flat - box[0]) / (spacing * np.maximum(shape - 1, 1))
    cells = np.rint(places * (slices - 1)).clip(0, slices - 1).astype(int)
    findings = weighted.edge_findings(cells, slices, points.shares, shape > 1)
    findings += _coarseness(problem, points.best, spacing, shape, points.shares.max())
    log_evidence = float(tally.totals[0] + np.log(spacing).sum())
    fitted = weighted.fitted(problem, tally, points, log_evidence, Diagnostics(), findings)
    if problem.method.lower is not None and problem.method.points is not None:
        return fitted
    return replace(fitted, notes=(weighted.grid_note(int(shape.max()), box), *fitted.notes))


def _coarseness(
    problem: Problem, mode: Array, spacing: Array, shape: Array, top_share: float
) -> list[Finding]:
    """A sum over cells misses a Gaussian's integral by 1% once they are two deviations wide.

    The second difference of the log density is the squared width of a cell, in deviations.
    """
    density, (free,) = weighted.Density.of(problem), (shape > 1).nonzero()
    moves = np.diag(spacing)[free]
    curvatures = 2 * density(mode[None]) - density(mode + moves) - density(mode - moves)
    width = math.sqrt(max(curvatures.max(), 0))
    if width <= 2 and top_share <= 0.9:
        return []
    statement = (
        f"The grid is too coarse: {top_share:.0%} of the mass lies in one cell, and a step along "
        f"w[{free[curvatures.argmax()]}] is {width:.2g} of the posterior's deviations there."
    )
    remedies = (
        weighted.FINER_GRID,
        *weighted.move_box("to narrow the box around the mode"),
        use_method("importance" if _identified(problem) else "hmc"),
    )
    note = Note("mass_in_one_cell", statement, {"share": top_share}, remedies)
    return [Finding("unreliable" if width > 4 or top_share > 0.9 else "doubtful", note)]
