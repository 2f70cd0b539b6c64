"""Weighted least squares of an equation, descended from many starts at once.

Parameters that the formula is linear in are solved for after every step (variable projection:
Golub & Pereyra 1973). That straightens the long valleys in which a scale trades against a rate.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from core.blocks import row_blocks
from core.functions.curves.equation import Equation
from core.stages import pulse
from core.values import Array

# From the formula's values to those on the scale of the residuals, and the derivative of that.
Link = Callable[[Array], tuple[Array, Array | float]]
# From the formula's values and the targets to residuals, and their derivatives.
Deviance = Callable[[Array, Array], tuple[Array, Array]]
# Residuals below this share of the target are rounding.
ROUNDING = 1e-15
# Added to the unit diagonal of normal equations. More would bias an ill-conditioned solution.
RIDGE = 1e-14
# Among waves too fast for the rows to trace, some fit by chance. So one must gain this much on any
# slower wave. Less would find weaker true ones in unevenly spaced rows, and more false ones.
ALIAS_NATS = 12.0


class Fits(NamedTuple):
    """(count, size) values of θ, and their costs."""

    theta: Array
    cost: Array

    def take(self, which: Array | slice) -> "Fits":
        return Fits(self.theta[which], self.cost[which])

    def best(self, count: int) -> "Fits":
        """The lowest first, without those that are undefined."""
        order = np.argsort(self.cost, kind="stable")[:count]
        return self.take(order[np.isfinite(self.cost[order])])

    def joined(self, other: "Fits") -> "Fits":
        return Fits(np.vstack([self.theta, other.theta]), np.append(self.cost, other.cost))


@dataclass(frozen=True, eq=False)
class Squares:
    """A row's residual is `root`·(link(f) − `y`), or 0 past y on the `side` of a bound (±1).
    A `deviance` gives residuals of its own in place of that.

    `target` is y in the formula's own units. The cost is in nats, with the prior's: half the sum
    of squares, or if the noise is `learned`, what is left when its size is the best.
    """

    equation: Equation
    link: Link
    x: Array
    y: Array
    target: Array
    root: Array
    side: Array
    learned: bool
    deviance: Deviance | None = None

    def take(self, rows: Array) -> Self:
        names = "x", "y", "target", "root", "side"
        return replace(self, **{name: getattr(self, name)[rows] for name in names})

    @cached_property
    def _target_root(self) -> Array:
        """The weights of residuals in the formula's own units, to first order."""
        root = self.root * self.link(self.target)[1]
        return np.where(np.isfinite(root), root, 0.0)

    @cached_property
    def rounding(self) -> float:
        """The sum of squares that an exact fit leaves."""
        return ROUNDING**2 * float(np.sum(np.square(self._target_root * self.target))) + 1e-300

    def residuals(self, values: Array) -> tuple[Array, Array]:
        """For the formula's (..., rows) values; and their derivatives by those."""
        if self.deviance:
            with np.errstate(invalid="ignore"):
                residuals, slope = self.deviance(values, self.y)
        else:
            linked, rate = self.link(values)
            residuals, slope = self.root * (linked - self.y), self.root * rate
        if self.side.any():
            counts = ~(residuals * self.side > 0) | np.isinf(residuals)
            return np.where(counts, residuals, 0.0), slope * counts
        return residuals, slope

    def precision(self, residuals: Array) -> Array:
        """The noise's, for (..., rows) residuals."""
        squares = np.einsum("...r,...r->...", residuals, residuals) + self.rounding
        return np.asarray(len(self.y) / squares if self.learned else np.ones_like(squares))

    def _cost(self, theta: Array, values: Array) -> Array:
        residuals = self.residuals(values)[0]
        squares = np.einsum("br,br->b", residuals, residuals) + self.rounding
        cost = len(self.y) / 2 * np.log(squares) if self.learned else squares / 2
        cost = cost + self.equation.prior_cost(theta)
        if self.equation.waves:
            cost = cost + ALIAS_NATS * self._aliased(theta)
        return np.where(np.isfinite(cost), cost, np.inf)

    @cached_property
    def _settings(self) -> Array:
        """The distinct rows of the columns that the formula reads."""
        columns = [k for k in self.equation.inputs if k >= 0]
        return np.asarray(self.x[np.unique(self.x[:, columns], axis=0, return_index=True)[1]])

    def _aliased(self, theta: Array) -> Array:
        """Whether a wave has under two settings a turn, or a phase too large to compute with."""
        angles = self.equation.angles(theta, self._settings)
        too_fast = np.ptp(angles, axis=-1) > np.pi * (len(self._settings) - 1)
        return np.asarray((too_fast | (np.abs(angles[..., 0]) > 1e9)).any(axis=0))

    def _in_blocks(self, work: Callable[[slice], Fits], count: int) -> Fits:
        width = (self.equation.size + 4) * max(len(self.y), self.equation.size)
        with np.errstate(all="ignore"):
            each = [work(some) for some in row_blocks(count, width, 1 << 18)]
        empty = Fits(np.empty((0, self.equation.size)), np.empty(0))
        return Fits(*map(np.concatenate, zip(empty, *each, strict=True)))

    def projected(self, theta: Array) -> Fits:
        """With the linear parameters solved for, where that lowers the cost."""
        held = np.zeros(theta.shape, bool)
        return self._in_blocks(lambda some: self._project(theta[some], held[some]), len(theta))

    def _project(self, theta: Array, held: Array) -> Fits:
        equation, linear = self.equation, self.equation.linear
        if not linear.any():
            return Fits(theta, self._cost(theta, equation.values(theta, self.x)))
        offset, basis = equation.linearise(theta * ~linear, self.x, linear)
        weighted = basis * self._target_root
        gram = weighted @ weighted.mT
        right = (weighted @ ((self.target - offset) * self._target_root)[..., None])[..., 0]
        (lower, upper), given, fixed = equation.bounds[:, linear], theta[:, linear], held[:, linear]

        def solved(known: Array, fixed: Array) -> Array:
            known = known * fixed
            return known + _solve(gram, right - (gram @ known[..., None])[..., 0], 0.0, fixed)

        free = solved(given, fixed)
        if (outside := (free < lower) | (free > upper)).any():
            free = solved(free.clip(lower, upper), fixed | outside)
        other = theta.copy()
        other[:, linear] = free.clip(lower, upper)
        before, after = (
            self._cost(each, offset + (each[:, None, linear] @ basis)[:, 0])
            for each in (theta, other)
        )
        return Fits(np.where((after < before)[:, None], other, theta), np.minimum(before, after))

    def descended(
        self, theta: Array, steps: int, tolerance: float, held: Array | None = None
    ) -> Fits:
        """By Levenberg-Marquardt inside the bounds, until a step gains under `tolerance` nats.

        The entries of θ that are `held` stay as they are.
        """
        fixed = np.zeros(theta.shape, bool) if held is None else held
        return self._in_blocks(
            lambda some: self._descend(theta[some], fixed[some], steps, tolerance), len(theta)
        )

    def _descend(self, start: Array, held: Array, steps: int, tolerance: float) -> Fits:
        equation, (lower, upper) = self.equation, self.equation.bounds
        theta, cost = self._project(start.copy(), held)
        damping, (live,) = np.full(len(theta), 1e-3), np.isfinite(cost).nonzero()
        # Linear parameters follow the others freely, unless a prior or a bound resists.
        damped = np.where(equation.linear & equation.open_sides.all(axis=0), 1e-6, 1.0)
        for _ in range(steps):
            if not len(live):
                break
            pulse()
            here = theta[live]
            values, jacobian = equation.linearise(here, self.x)
            residuals, slope = self.residuals(values)
            jacobian *= slope[..., None, :]
            beta = self.precision(residuals)[:, None]
            gram = jacobian @ jacobian.mT * beta[..., None] + np.diag(equation.precision)
            downhill = -(jacobian @ residuals[..., None])[..., 0] * beta
            downhill -= equation.precision * (here - equation.mean)
            pinned = held[live] | np.where(downhill < 0, here <= lower, here >= upper)
            move = _solve(gram, downhill, damping[live, None] * damped, pinned)
            trial = self._project((here + move).clip(lower, upper), held[live])
            gain = cost[live] - trial.cost
            better = gain > 0
            theta[live[better]], cost[live[better]] = trial.take(better)
            promised = np.einsum("bw,bw->b", move, downhill)
            done = (np.maximum(gain, promised) < tolerance) & (better | (damping[live] < 1e-6))
            damping[live] *= np.where(gain > promised / 8, 0.2, np.where(better, 2.0, 8.0))
            live = live[~done & (damping[live] < 1e10) & ~(promised < tolerance * 1e-3)]
        return Fits(theta, cost)


def _solve(gram: Array, right: Array, damping: Array | float, fixed: Array) -> Array:
    """(gram + damping·its diagonal)⁻¹·right for each of a batch, with 0 where `fixed`."""
    diagonal = np.einsum("bww->bw", gram)
    usable = np.isfinite(diagonal) & (diagonal > 1e-300) & np.isfinite(right) & ~fixed
    scale = np.where(usable, diagonal**-0.5, 0.0)
    matrix = gram * scale[:, :, None] * scale[:, None, :]
    matrix[~np.isfinite(matrix)] = 0.0
    np.einsum("bww->bw", matrix)[:] = 1 + RIDGE + damping
    right = np.where(usable, right * scale, 0.0)[..., None]
    try:
        return np.asarray(np.linalg.solve(matrix, right)[..., 0] * scale)
    except np.linalg.LinAlgError:
        return np.asarray((np.linalg.pinv(matrix, hermitian=True) @ right)[..., 0] * scale)
