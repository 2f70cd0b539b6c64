"""What can make a curve's parameters less certain than their intervals say."""

import math
from collections.abc import Iterable, Iterator, Sequence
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
from core.validation.verdict import Finding, use_method
from core.values import ASK, Array, Note, Remedy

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
# A parameter is at the edge of the formula's domain if that is within this many deviations.
EDGE = 1e-3
MOST_FOLLOWED, MOST_NAMED = 24, 8
_BOUND = "to give bounds or a prior"
_HMC = use_method("hmc", "to sample within the bounds")


def _constrain(purpose: str) -> Remedy:
    return Remedy("model", "family.parameters", ASK, purpose)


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
        return _listed([f"{self.equation.names[k]!r} = {theta[k]:.4g}" for k in chosen])

    def _values(self, theta: Array) -> dict[str, dict[str, float]]:
        return {"values": dict(zip(self.equation.names, theta.tolist(), strict=True))}

    def _about(self, indices: Iterable[int], code: str, statement: str, *remedies: Remedy) -> Note:
        """`statement` holds `{}` where the names of these parameters belong."""
        names = [self.equation.names[k] for k in indices]
        listed = _listed([*map(repr, names)])
        return Note(code, statement.format(listed), {"parameters": names}, remedies)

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
    def at_edge(self) -> Array:
        """Which parameters cannot move at all, one way, and leave the formula defined.

        Its slope is then as a rule infinite, as that of sqrt(x − c) at c = x, so `sd` is void.
        """
        steps = np.diag(EDGE * np.minimum(self.sd, np.abs(self.theta) + 1))
        moved = (self.theta + np.vstack([-steps, steps])).clip(*self.equation.bounds)
        undefined = [np.isnan(self.equation.values(each, self.problem.x)).any() for each in moved]
        return np.asarray(np.reshape(undefined, (2, -1)).any(axis=0) & ~self.dependent)

    @cached_property
    def unlimited(self) -> list[tuple[int, int]]:
        """The (side, parameter) pairs along which the fit stays about as good, however far it goes.

        Each is moved out in steps while the others are fitted again: its profile likelihood.
        """
        loose = self.equation.open_sides & (self.sd > LOOSE * np.abs(self.theta))
        pairs = np.argwhere(loose & ~self.dependent & ~self.at_edge)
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
        equation, dependent = self.equation, np.flatnonzero(self.dependent)
        improper = equation.open_sides[:, self.dependent].any()
        if len(dependent) and (improper or not drawn):
            together = self._about(
                dependent,
                "not_identified",
                "The rows cannot tell {} apart: they can change together and leave the fit as it "
                "is. Put a number in place of one, or simplify the formula.",
                _constrain("to give one a prior instead"),
            )
            alone = self._about(
                dependent,
                "not_identified",
                "The rows do not determine {}: it can change and leave the fit as it is. Take it "
                "out of the formula.",
                _constrain("to give it both bounds instead"),
                _HMC,
            )
            note = together if len(dependent) > 1 else alone
            yield Finding("unreliable" if improper else "doubtful", note)
        if self.at_edge.any():
            note = self._about(
                np.flatnonzero(self.at_edge),
                "at_edge_of_formula",
                "The best fit has {} at the edge of where the formula is defined, so its error bar "
                "means nothing.",
                _constrain("to give that edge as a bound"),
                _HMC,
            )
            yield Finding("unreliable", note)
        if self.unlimited:
            open_ends = [(("lower", "upper")[s], equation.names[k]) for s, k in self.unlimited]
            statement = (
                f"The rows set {_listed([f'no {s} limit on {name!r}' for s, name in open_ends])}: "
                "the fit is about as good however far out it goes, so the posterior is improper. "
                "Add rows where the curve depends on it."
            )
            sides, names = zip(*open_ends, strict=True)
            facts, remedy = {"parameters": names, "sides": sides}, _constrain(_BOUND)
            yield Finding("unreliable", Note("unlimited_parameter", statement, facts, (remedy,)))
        if self.gaussian.model.likelihood.learned and self.problem.rows <= self.mode.determined:
            statement = (
                f"{self.problem.rows} rows cannot measure the noise beside {equation.size} "
                "parameters. Add rows."
            )
            remedy = Remedy("model", "noise.sd", ASK, "if the size of the noise is known")
            note = Note("noise_not_measured", statement, {"rows": self.problem.rows}, (remedy,))
            yield Finding("unreliable", note)

    def run_away(self, points: Points) -> Iterator[Finding]:
        """Draws find a plateau that is too low for a profile to count, since it has no end."""
        gaps = (self.curve.theta(points.flat) - self.theta) / np.maximum(
            self.sd, np.abs(self.theta)
        )
        shares = np.array([points.shares @ (sign * gaps > FAR) for sign in (-1, 1)])
        if len(lost := np.flatnonzero((shares * self.equation.open_sides).max(axis=0) > 1e-3)):
            statement = "The draws of {} run off without limit, so the posterior is improper."
            note = self._about(lost, "unlimited_parameter", statement, _constrain(_BOUND))
            yield Finding("unreliable", note)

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
            note = self._about(
                np.unique(short),
                "ridge_unexplored",
                "Values of {} beyond all the draws fit nearly as well as the best, so the "
                "intervals may be too narrow. Write the formula so that its parameters depend less "
                "on each other, as by centring a column.",
                Remedy("model", "inference.warmup", ASK, "to warm up for longer"),
            )
            yield Finding("doubtful", note)

    def rivals(self) -> Iterator[Finding]:
        starts = np.reshape(self.curve.modes.rivals, (-1, self.equation.size))
        fits = self.squares.descended(starts, 30, 1e-3).best(len(starts))
        apart = (np.abs(fits.theta - self.theta) > 4 * self.sd).any(axis=1)
        for theta in fits.theta[apart & (fits.cost < self._limit)][:1]:
            statement = (
                "Another fit is about as good, and lies outside these intervals: "
                f"{self._spelled(theta)}."
            )
            remedies = use_method("hmc", "to weigh both"), _constrain("to rule one out with bounds")
            yield Finding("doubtful", Note("rival_fit", statement, self._values(theta), remedies))

    def twins(self) -> Iterator[Finding]:
        for theta in map(np.array, self.curve.modes.twins[:1]):
            if (np.abs(theta - self.theta) > self.sd).any():
                statement = f"Other values fit the rows exactly as well: {self._spelled(theta)}."
                remedy = _constrain("to choose between them with bounds or a start")
                note = Note("equal_fits", statement, self._values(theta), (remedy,))
                yield Finding("doubtful", note)

    def _located(self, points: Points) -> Array:
        """Which parameters the draws hold to well under their prior's spread. The place of a step
        has no derivative, and may yet be known well."""
        theta, (lower, upper) = self.curve.theta(points.flat), self.equation.bounds
        variance = points.shares @ np.square(theta - points.shares @ theta)
        return np.asarray(variance * (self.equation.precision + 12 / (upper - lower) ** 2) < 0.1)

    def notes(self, points: Points | None) -> Iterator[Note]:
        modes = self.curve.modes
        if modes.start_loss > 0.01:
            theta = np.array(modes.from_start)
            statement = (
                f"The given start leads to {self._spelled(theta)}, but a better fit exists, by "
                f"{modes.start_loss:.3g} in log-likelihood. The better one is reported."
            )
            remedy = _constrain("to keep to the other with bounds")
            yield Note("better_mode", statement, self._values(theta), (remedy,))
        if len(pressed := np.flatnonzero((self.theta == self.equation.bounds).any(axis=0))):
            statement = "The best fit has {} at a bound. Check that it is right."
            yield self._about(pressed, "at_bound", statement)
        alone = self.dependent.sum() == 1 and not self.equation.open_sides[:, self.dependent].any()
        if self.dependent.any() and not (
            points and alone and self._located(points)[self.dependent]
        ):
            statement = "At the best fit, the rows do not determine {}."
            yield self._about(np.flatnonzero(self.dependent), "not_identified", statement)


def judged(problem: Problem, mode: Mode, fitted: Fitted) -> Fitted:
    """The fit with what these checks find, and under `laplace` with its evidence."""
    member, method = fitted.posterior.members[0], problem.method.name
    checks, drawn = Checks(problem, mode, approximate(problem, mode.search)[0]), member.keeps_draws
    with np.errstate(all="ignore"):
        points = cast(Points, member) if drawn else None
        findings, notes = list(checks.undetermined(drawn)), list(checks.notes(points))
        if points and not findings:
            findings += checks.run_away(points)
            findings += [] if findings else checks.unexplored(points)
        if not findings and not checks.dependent.any():
            findings += [] if drawn else checks.rivals()
            twins, chosen = list(checks.twins()), not np.isnan(checks.equation.start).all()
            findings += twins * (not chosen)
            notes += [finding.note for finding in twins]
        if method == "laplace" and not findings:
            findings += gaussian_check.findings(problem, checks.gaussian)
        if method == "laplace":
            fitted = replace(fitted, log_evidence=gaussian_check.evidence(problem, checks.gaussian))
    earlier = [note for note in fitted.notes if note.code != "jitter_added" or not findings]
    diagnostics = verdict.with_findings(fitted.diagnostics, findings, first=True)
    return replace(fitted, diagnostics=diagnostics, notes=(*earlier, *notes))
