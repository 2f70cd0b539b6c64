"""What can make a curve's parameters less certain than their intervals say."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np
from scipy.special import ndtri, stdtrit

from core.functions import Curve
from core.functions.curves.equation import Equation
from core.functions.curves.modes import labelled_alike
from core.functions.curves.squares import Squares
from core.inference.curves import gaussian_check
from core.inference.laplace.approximation import Mode, approximate
from core.inference.results import Fitted
from core.posterior import Gaussian, Points
from core.problem import Problem
from core.validation import verdict
from core.validation.verdict import Finding
from core.values import Array, Note

# Columns of the Jacobian, scaled to length 1, are dependent if a mix of them is shorter than this.
# Below it the covariance has lost its digits to rounding.
DEPENDENT = 1e-7
# A fit counts as about as good as the best if it lies inside the profile interval of this level.
LEVEL = 0.95
# A parameter has no limit if it can go this many deviations out, and as many times its own size.
FAR = 100.0
# Only a parameter whose deviation is this share of it is followed that far. Less costs more time.
LOOSE = 0.02
# No fit within this many nats of the best should lie beyond all the draws.
NEARLY_BEST = 1.5
MOST_FOLLOWED, MOST_NAMED = 24, 8
_BOUND = "Give bounds, or `mean` and `sd`, in `parameters`"


def _listed(items: Sequence[str]) -> str:
    shown = [*items[:MOST_NAMED], *["others"] * (len(items) > MOST_NAMED)]
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


@dataclass(frozen=True, eq=False)
class Checks:
    problem: Problem
    mode: Mode
    gaussian: Gaussian

    @property
    def curve(self) -> Curve:
        return cast(Curve, self.gaussian.model.function.shared)

    @property
    def equation(self) -> Equation:
        return self.curve.equation

    @cached_property
    def theta(self) -> Array:
        return self.curve.theta(self.gaussian.mode)

    @cached_property
    def sd(self) -> Array:
        assert self.gaussian.covariance
        return np.sqrt(self.gaussian.covariance.diagonal()[: self.equation.size])

    @cached_property
    def squares(self) -> Squares:
        """The likelihood to second order in the outputs, so that outliers and bounds count as they
        do in it. Any effects of groups stay as they are."""
        model, x, observed = self.gaussian.model, self.problem.x, self.problem.observed
        outputs = model.function.values(self.gaussian.mode, x)
        root = np.linalg.norm(model.likelihood.fisher_root(outputs, observed)[:, 0], axis=0)
        shift = -model.likelihood.gradient(outputs, observed)[0] / np.maximum(root**2, 1e-12)
        values = self.equation.values(self.theta, x)
        linked, slope = self.curve.link(values)
        target = values + np.nan_to_num(shift / slope, posinf=0, neginf=0) * self.curve.warp.affine
        return Squares(
            self.equation, self.curve.link, x, linked + shift, target, root, 0 * root, False
        )

    @cached_property
    def _limit(self) -> float:
        """The cost up to which a fit is about as good as the best."""
        dof, tail = self.gaussian.residual_dof, (1 + LEVEL) / 2
        score = stdtrit(dof, tail) if math.isfinite(dof) else ndtri(tail)
        return float(self.squares.projected(self.theta[None]).cost[0] + score**2 / 2)

    def _spelled(self, theta: Array) -> str:
        """The values that differ from those reported."""
        gaps = np.abs(theta - self.theta) > np.minimum(self.sd, 0.01 * np.abs(self.theta))
        chosen = np.flatnonzero(gaps | ~gaps.any())
        return _listed([f"`{self.equation.names[k]}` = {theta[k]:.4g}" for k in chosen])

    @cached_property
    def dependent(self) -> Array:
        """Which parameters can change, alone or together, and leave every fitted value the same."""
        _, jacobian = self.curve.derivatives(self.gaussian.mode[: self.curve.size], self.problem.x)
        columns = jacobian[: self.equation.size, 0] * self.squares.root
        columns = np.hstack([np.nan_to_num(columns), np.diag(np.sqrt(self.equation.precision))])
        columns /= np.maximum(np.linalg.norm(columns, axis=1, keepdims=True), 1e-150)
        directions, values, _ = np.linalg.svd(np.asarray(np.linalg.qr(columns.T, "r")).T)
        return np.asarray(np.linalg.norm(directions[:, values < DEPENDENT], axis=1) > 1e-3)

    @cached_property
    def unlimited(self) -> list[tuple[int, int]]:
        """The (side, parameter) pairs along which the fit stays about as good, however far it goes.

        Each is moved out in steps while the others are fitted again: its profile likelihood.
        """
        loose = self.equation.open_sides & (self.sd > LOOSE * np.abs(self.theta))
        pairs = np.argwhere(loose & ~self.dependent)
        looseness = (self.sd / (np.abs(self.theta) + 1e-300))[pairs[:, 1]]
        pairs = pairs[np.argsort(-looseness, kind="stable")[:MOST_FOLLOWED]]
        theta, size = np.tile(self.theta, (len(pairs), 1)), np.abs(self.theta)
        before, distance = theta, 0.25 * np.minimum(self.sd, np.maximum(size, 1e-3 * self.sd))
        found: list[tuple[int, int]] = []
        while len(pairs):
            distance, held = 4 * distance, np.eye(len(size), dtype=bool)[pairs[:, 1]]
            moved = self.theta + (2 * pairs[:, :1] - 1) * distance
            starts = np.vstack([theta, theta + 4 * (theta - before)]).clip(*self.equation.bounds)
            starts = np.where(np.vstack([held, held]), np.vstack([moved, moved]), starts)
            fits = self.squares.descended(starts, 30, 1e-3, np.vstack([held, held]))
            better = fits.cost.reshape(2, -1).argmin(axis=0) * len(pairs) + np.arange(len(pairs))
            fits, far = fits.take(better), distance > FAR * np.maximum(self.sd, size)
            good = (fits.cost < self._limit) & labelled_alike(self.curve.modes, fits.theta)
            far = far[pairs[:, 1]]
            found += map(tuple, pairs[good & far].tolist())
            pairs, before, theta = (each[good & ~far] for each in (pairs, theta, fits.theta))
        return found

    def undetermined(self, drawn: bool) -> Iterator[Finding]:
        """Where a proper posterior was `drawn` from, its intervals are right whatever its shape."""
        names, equation = [f"`{name}`" for name in self.equation.names], self.equation
        improper = equation.open_sides[:, self.dependent].any()
        if self.dependent.any() and (improper or not drawn):
            listed = _listed([names[k] for k in np.flatnonzero(self.dependent)])
            together = (
                f"The rows cannot tell {listed} apart: they can change together and leave the fit "
                "as it is. Put a number in place of one, simplify the formula, or give one a "
                "`mean` and `sd` in `parameters`."
            )
            alone = (
                f"The rows do not determine {listed}: it can change and leave the fit as it is. "
                "Take it out of the formula, or give it both bounds and use the method `hmc`."
            )
            reason = together if self.dependent.sum() > 1 else alone
            yield Finding("unreliable" if improper else "doubtful", reason)
        if self.unlimited:
            sides = [f"no {('lower', 'upper')[s]} limit on {names[k]}" for s, k in self.unlimited]
            yield Finding(
                "unreliable",
                f"The rows set {_listed(sides)}: the fit is about as good however far out it "
                f"goes, so the posterior is improper. {_BOUND}, or add rows where the curve "
                "depends on it.",
            )
        if self.gaussian.model.likelihood.learned and self.problem.rows <= self.mode.determined:
            yield Finding(
                "unreliable",
                f"{self.problem.rows} rows cannot measure the noise beside {equation.size} "
                "parameters. Add rows, or give noise.sd.",
            )

    def run_away(self, points: Points) -> Iterator[Finding]:
        """Draws find a plateau that is too low for a profile to count, since it has no end."""
        gaps = (self.curve.theta(points.flat) - self.theta) / np.maximum(
            self.sd, np.abs(self.theta)
        )
        shares = np.array([points.shares @ (sign * gaps > FAR) for sign in (-1, 1)])
        if len(lost := np.flatnonzero((shares * self.equation.open_sides).max(axis=0) > 1e-3)):
            listed = _listed([f"`{self.equation.names[k]}`" for k in lost])
            yield Finding(
                "unreliable",
                f"The draws of {listed} run off without limit, so the posterior is improper. "
                f"{_BOUND}.",
            )

    def unexplored(self, points: Points) -> Iterator[Finding]:
        """Chains can agree with each other and all stop short on a thin ridge. The farthest draw of
        a parameter should fit clearly worse than the best, however the others are set."""
        drawn, size = self.curve.theta(points.thinned(4000).flat), self.equation.size
        if len(drawn) < 1000 or size > MOST_FOLLOWED:
            return
        starts = drawn[np.concatenate([drawn.argmin(axis=0), drawn.argmax(axis=0)])]
        held, span = np.tile(np.eye(size, dtype=bool), (2, 1)), np.ptp(drawn, axis=0)
        ends = starts[held].reshape(2, size) + np.outer([-1, 1], span) / 4
        inside = ((ends > self.equation.bounds[0]) & (ends < self.equation.bounds[1])).ravel()
        starts[held] = ends.ravel()
        fits = self.squares.descended(starts[inside], 30, 1e-2, held[inside])
        alike = labelled_alike(self.curve.modes, fits.theta)
        lowest = self.squares.projected(self.theta[None]).cost[0]
        narrow = (span < 4 * self.sd)[np.flatnonzero(inside) % size]
        short = np.flatnonzero(inside)[alike & narrow & (fits.cost < lowest + NEARLY_BEST)] % size
        if len(short):
            listed = _listed([f"`{self.equation.names[k]}`" for k in np.unique(short)])
            yield Finding(
                "doubtful",
                f"Values of {listed} beyond all the draws fit nearly as well as the best, so the "
                "intervals may be too narrow. Raise `warmup`, or write the formula so that its "
                "parameters depend less on each other, as by centring a column.",
            )

    def rivals(self) -> Iterator[Finding]:
        starts = np.reshape(self.curve.modes.rivals, (-1, self.equation.size))
        fits = self.squares.descended(starts, 30, 1e-3).best(len(starts))
        apart = (np.abs(fits.theta - self.theta) > 4 * self.sd).any(axis=1)
        for theta in fits.theta[apart & (fits.cost < self._limit)][:1]:
            yield Finding(
                "doubtful",
                f"Another fit is about as good, and lies outside these intervals: "
                f"{self._spelled(theta)}. Rule it out with bounds, or use the method `hmc`, which "
                "weighs both.",
            )

    def twins(self) -> Iterator[Finding]:
        for theta in self.curve.modes.twins[:1]:
            if (np.abs(np.array(theta) - self.theta) > self.sd).any():
                yield Finding(
                    "doubtful",
                    f"Other values fit the rows exactly as well: {self._spelled(np.array(theta))}. "
                    "Choose between them with bounds or a `start` in `parameters`.",
                )

    def notes(self) -> Iterator[Note]:
        modes, names = self.curve.modes, self.equation.names
        if modes.start_loss > 0.01:
            yield Note(
                "better_mode",
                f"The given start leads to {self._spelled(np.array(modes.from_start))}, but a "
                f"better fit exists, by {modes.start_loss:.3g} in log-likelihood. The better one "
                "is reported. To keep to the other, give bounds.",
            )
        if len(pressed := np.flatnonzero((self.theta == self.equation.bounds).any(axis=0))):
            listed = _listed([f"`{names[k]}`" for k in pressed])
            yield Note("at_bound", f"The best fit has {listed} at a bound. Check that it is right.")
        if self.dependent.any():
            listed = _listed([f"`{names[k]}`" for k in np.flatnonzero(self.dependent)])
            yield Note("not_identified", f"At the best fit, the rows do not determine {listed}.")


def judged(problem: Problem, mode: Mode, fitted: Fitted) -> Fitted:
    """The fit with what these checks find, and under `laplace` with its evidence."""
    member, method = fitted.posterior.members[0], problem.method.name
    checks, drawn = Checks(problem, mode, approximate(problem, mode.search)[0]), member.keeps_draws
    with np.errstate(all="ignore"):
        findings, notes = list(checks.undetermined(drawn)), list(checks.notes())
        if drawn and not findings:
            findings += checks.run_away(cast(Points, member))
            findings += [] if findings else checks.unexplored(cast(Points, member))
        if not findings and not checks.dependent.any():
            findings += [] if drawn else checks.rivals()
            twins, chosen = list(checks.twins()), not np.isnan(checks.equation.start).all()
            findings += twins * (not chosen)
            notes += [Note("equal_fits", finding.reason) for finding in twins]
        if method == "laplace" and not findings:
            findings += gaussian_check.findings(problem, checks.gaussian)
        if method == "laplace":
            fitted = replace(fitted, log_evidence=gaussian_check.evidence(problem, checks.gaussian))
    earlier = [note for note in fitted.notes if note.code != "jitter_added" or not findings]
    diagnostics = verdict.with_findings(fitted.diagnostics, findings, first=True)
    return replace(fitted, diagnostics=diagnostics, notes=(*earlier, *notes))
