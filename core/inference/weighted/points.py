"""What grids and importance sampling share: weigh a long stream of points in bounded memory.

Points of no weight are dropped. If more remain than can be kept, priority sampling thins them
(Duffield, Lund and Thorup 2007): a point's priority is its weight over a uniform number, those
above a threshold are kept, and the light ones among them are raised to the threshold. Sums over
the kept points are then unbiased, and the heavy points keep their exact weights.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import logsumexp

from core.blocks import row_blocks
from core.functions.priors import PINNED_PRECISION
from core.inference.laplace import least_squares
from core.inference.results import Fitted, of_points
from core.model import Model
from core.posterior import Points
from core.problem import Problem
from core.stages import Step
from core.validation.verdict import Diagnostics, Finding
from core.values import ASK, Array, Arrays, ModelError, Note, Remedy

POINT_STREAM = 7
MOST_POINTS = 250_000
MOST_VALUES = 2_500_000
# A point this many nats lighter than the heaviest changes no sum.
NEGLIGIBLE = 50.0
# Enough of the largest weights for the Pareto tail of a million draws.
HEAVIEST = 3001
UNITS = 4
STEP_SECONDS = 0.1
# The density at a side of the box, over its peak; a Gaussian falls this far in three deviations.
EDGE_DENSITY = 0.01
FINER_GRID = Remedy("model", "inference.points", ASK, "to use more points")

# The (points, weights) positions numbered by a range, and the log density they were chosen with.
Source = Callable[[range, np.random.Generator], tuple[Array, Array | float]]


@dataclass(frozen=True, eq=False)
class Density:
    """ln p(y, w) of many weight vectors at once. Least squares needs only the rows' `triangle`."""

    problem: Problem
    model: Model
    precision: Array
    triangle: Array | None

    @classmethod
    def of(cls, problem: Problem) -> Self:
        model, triangle = Model.build(problem), None
        prior = model.prior(problem)
        if model.least_squares:
            triangle = least_squares.compress(model.function, problem.x, problem.observed.y)
        return cls(problem, model, prior.start[prior.index], triangle)

    def __call__(self, positions: Array) -> Array:
        proper = self.precision[self.precision > 0]
        with np.errstate(all="ignore"):
            prior = np.log(proper / (2 * math.pi)).sum() - np.square(positions) @ self.precision
            total = 0.5 * prior + self._log_likelihood(positions)
        return np.where(np.isnan(total), -np.inf, total)

    def _log_likelihood(self, positions: Array) -> Array:
        function, likelihood, problem = self.model.function, self.model.likelihood, self.problem
        if self.triangle is not None:
            residuals, beta = (
                positions @ self.triangle[:, :-1].T - self.triangle[:, -1],
                likelihood.parameters[0],
            )
            squares = np.einsum("pr,pr->p", residuals, residuals)
            return np.asarray(
                0.5 * (problem.rows * math.log(beta / (2 * math.pi)) - beta * squares)
            )
        total, units = np.zeros(len(positions)), function.outputs + function.hidden_units
        for rows in row_blocks(problem.rows, function.shapes[0][0] + units, 1 << 15):
            x, observed = problem.x[rows], problem.observed.take(rows)
            for some in row_blocks(len(positions), units * len(x), 1 << 16):
                total[some] -= likelihood.cost(function.values(positions[some], x), observed).sum(1)
        return total


def point_seconds(problem: Problem) -> float:
    """The nominal cost of choosing and weighing one point."""
    model = Model.build(problem)
    function = model.function
    choosing = 1e-7 + 2e-8 * function.size + 2e-10 * function.size**2
    if model.least_squares:
        return choosing
    units = 2 * function.outputs + function.hidden_units
    return choosing + (problem.rows + 10) * (1e-8 * units + 2e-10 * function.size)


def size(problem: Problem, weights: int, count: int) -> tuple[float, float]:
    """The numbers that are stored of `count` points, and the nominal seconds to weigh them."""
    return min(count, capacity(weights)) * weights, count * point_seconds(problem)


def capacity(weights: int) -> int:
    return min(MOST_POINTS, MOST_VALUES // weights)


def free_weights(problem: Problem) -> Array:
    """Which weights vary: a flat prior holds those of the first of many classes at zero."""
    prior = Model.build(problem).prior(problem)
    return np.asarray((prior.start[prior.index] < PINNED_PRECISION) | (not problem.prior.flat))


def move_box(purpose: str) -> tuple[Remedy, ...]:
    return tuple(Remedy("model", f"inference.{side}", ASK, purpose) for side in ("lower", "upper"))


def grid_note(points: int, box: Array) -> Note:
    lower, upper = (", ".join(f"{bound:.6g}" for bound in side) for side in box)
    statement = f"The grid has {points} points for each weight, from [{lower}] to [{upper}]."
    return Note("grid_chosen", statement, {"points": points, "lower": box[0], "upper": box[1]})


def given_box(problem: Problem) -> Array | None:
    """The request's (2, weights) lower and upper bounds."""
    method, free = problem.method, free_weights(problem)
    if method.lower is None or method.upper is None:
        return None
    for name, bound in (("lower", method.lower), ("upper", method.upper)):
        if isinstance(bound, tuple) and len(bound) != len(free):
            statement = (
                f"The box has {len(bound)} {name} bounds, but the model has {len(free)} weights, "
                "any intercept and biases included."
            )
            purpose = "to give one number, or one for each weight"
            remedy = Remedy("model", f"inference.{name}", ASK, purpose)
            raise ModelError(Note("wrong_box_size", statement, {"weights": len(free)}, (remedy,)))
    return np.array([np.where(free, bound, 0.0) for bound in (method.lower, method.upper)])


class Tally(NamedTuple):
    """The points kept so far, and `totals`: ln Σw and ln Σw² over all that were weighed."""

    positions: Array
    log_posterior: Array
    log_weights: Array
    priorities: Array
    heaviest: Array
    totals: Array
    threshold: Array

    @classmethod
    def of(
        cls, positions: Array, log_posterior: Array, log_weights: Array, log_odds: Array
    ) -> Self:
        """`log_odds` is −ln of a uniform number for each point."""
        totals = np.array([logsumexp(log_weights), logsumexp(2 * log_weights)])
        priorities, none = log_weights + log_odds, np.array(-np.inf)
        return cls(positions, log_posterior, log_weights, priorities, log_weights, totals, none)

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(*(arrays[name] for name in cls._fields))

    @classmethod
    def merged(cls, tallies: Sequence[Self]) -> Self:
        *listed, totals, thresholds = zip(*tallies, strict=True)
        positions, log_posterior, log_weights, priorities, heaviest = map(np.concatenate, listed)
        matters = log_weights > log_weights.max(initial=-np.inf) - NEGLIGIBLE
        threshold, room = max(map(float, thresholds)), capacity(positions.shape[1])
        if matters.sum() > room:
            threshold = max(threshold, np.partition(priorities[matters], -room)[-room])
        kept = matters & (priorities > threshold)
        if matters.any():
            kept[np.where(matters, log_posterior, -np.inf).argmax()] = True
        if len(heaviest) > HEAVIEST:
            heaviest = np.partition(heaviest, -HEAVIEST)[-HEAVIEST:]
        points = (values[kept] for values in (positions, log_posterior, log_weights, priorities))
        return cls._make([*points, heaviest, logsumexp(totals, axis=0), np.array(threshold)])

    def kept_log_weights(self) -> Array:
        """Weights with which the kept points stand for all. The mode was kept for certain."""
        raised = np.maximum(self.log_weights, self.threshold)
        mode = self.log_posterior.argmax()
        raised[mode] = self.log_weights[mode]
        return np.asarray(raised)


def _step_points(problem: Problem) -> int:
    most = capacity(Model.build(problem).function.size)
    return max(1, min(int(STEP_SECONDS / point_seconds(problem)), most))


def units(problem: Problem, count: int, shared: Arrays) -> list[Arrays]:
    """Units that weigh `count` points between them; `shared` is what their source needs."""
    parts = min(UNITS, -(-count // (4 * _step_points(problem))))
    ends = [count * part // parts for part in range(parts + 1)]
    shared = shared | {"kind": np.array(problem.method.name)}
    return [shared | {"span": np.array([ends[k], ends[k], ends[k + 1]])} for k in range(parts)]


def advance(
    problem: Problem, state: Arrays, source: Source, density: Callable[[Array], Array] | None = None
) -> Iterator[Step]:
    """Each step has its own random stream, so that pauses change nothing."""
    first, reached, end = state["span"].tolist()
    density, step = density or Density.of(problem), _step_points(problem)
    earlier = [Tally.from_arrays(state)] if reached > first else []
    for start in range(reached, end, step):
        numbers = range(start, min(start + step, end))
        rng = problem.generator(POINT_STREAM, start)
        positions, log_proposal = source(numbers, rng)
        log_posterior, log_odds = density(positions), rng.exponential(size=len(numbers))
        new = Tally.of(positions, log_posterior, log_posterior - log_proposal, log_odds)
        earlier = [Tally.merged([*earlier, new])]
        arrays = state | earlier[0]._asdict() | {"span": np.array([first, numbers.stop, end])}
        yield Step(arrays, (numbers.stop - first) / (end - first), {})


def gathered(results: Sequence[Arrays]) -> Tally:
    tally = Tally.merged([Tally.from_arrays(result) for result in results])
    if not len(tally.positions):
        statement = "The posterior's density is zero or overflows at every point."
        rescale = Remedy("model", "standardize", True, "to work in standard units")
        raise ModelError(Note("no_mass", statement, {}, (*move_box("to narrow the box"), rescale)))
    return tally


def as_points(problem: Problem, tally: Tally, kind: type[Points] = Points) -> Points:
    model = Model.build(problem)
    precision = model.prior(problem).start
    log_weights = tally.kept_log_weights()
    return kind.sharing(model, tally.positions, precision, tally.log_posterior, log_weights)


def edge_findings(
    cells: Array, count: int, shares: Array, free: Array, names: Sequence[str] = ()
) -> list[Finding]:
    """Whether the box cuts the posterior off. `cells` places each point in `count` slices.

    `free` says which weights' edges to look at; as (2, weights), which lower and upper ones.
    """
    worst, sides, free = 0.0, [], np.broadcast_to(free, (2, cells.shape[1]))
    for weight in np.flatnonzero(free.any(axis=0)).tolist():
        marginal = np.bincount(cells[:, weight], shares, count)
        heights = marginal[[0, -1]] * free[:, weight]
        for side, height in zip(("lower", "upper"), heights, strict=True):
            worst = max(worst, height / marginal.max())
            if height > EDGE_DENSITY * marginal.max():
                sides.append(f"the {side} edge of {names[weight] if names else f'w[{weight}]'}")
    statement = (
        f"Posterior mass lies on {', '.join(sides[:4])}{' and others' * (len(sides) > 4)}, where "
        f"the density is up to {worst:.0%} of its peak, so the box cuts some off."
    )
    note = Note("mass_on_edge", statement, {"share": worst}, move_box("to widen it"))
    return [Finding("unreliable" if worst > 0.3 else "doubtful", note)] if sides else []


def fitted(
    problem: Problem,
    tally: Tally,
    points: Points,
    log_evidence: float,
    measured: Diagnostics,
    findings: list[Finding],
) -> Fitted:
    """`findings` set the verdict, and are warnings too."""
    notes = [finding.note for finding in findings]
    sampled = float(points.shares[tally.log_weights < tally.threshold].sum())
    if sampled > 1e-9:
        statement = (
            f"Too many points have weight to keep them all, so {len(points.flat):,} were kept: the "
            f"heaviest, and a random sample that stands for the other {100 * sampled:.2g}% of the "
            "mass. The evidence sums over every point."
        )
        notes.append(Note("points_thinned", statement, {"count": len(points.flat)}))
    proper = points.model.prior(problem).proper
    return of_points(
        problem,
        points,
        None,
        measured,
        findings,
        notes,
        log_evidence=log_evidence + float(problem.log_jacobian.sum()) if proper else None,
    )
