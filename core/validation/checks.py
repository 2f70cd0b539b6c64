"""What held-out rows say against a model.

A check speaks only where a departure is both large and beyond chance. Their chances of a false
alarm add up to less than 5%.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, cast

import numpy as np
from scipy.special import bdtr, chdtrc, ndtri

from core import folds
from core.distributions import ClassMixture
from core.distributions.distribution import randomised
from core.preprocessing.dependence import autocorrelation
from core.problem import Problem
from core.validation.held_out import HeldOut
from core.validation.skill import Scored
from core.validation.verdict import Finding, remedies
from core.values import ASK, Array, Note, Remedy

FALSE_ALARMS = 0.005
# A model has skill if it gains this many standard errors on the baseline, and this share.
SKILL_ERRORS, LEAST_SKILL = 1.4, 0.005
CLEAR_SKILL_ERRORS, WILD_SHARE = 5.0, 0.02
# Whatever it gains in other ways, a model is faulted for this many times the baseline's loss.
MOST_LOSS_RATIO = 1.5
# A pattern counts from this share of the errors' variance, and a bias from this much of their sd.
LEAST_PATTERN, LEAST_BIAS = 0.05, 0.1
LEAST_AUTOCORRELATION = 0.3
BINS, MOST_INPUTS, MOST_PAIRED = 6, 60, 6


@dataclass(frozen=True, eq=False)
class Checks:
    problem: Problem
    held_out: HeldOut
    scored: Scored

    @cached_property
    def figures(self) -> dict[str, Any]:
        return self.scored.figures(self.problem)

    @cached_property
    def _ranks(self) -> Array:
        return randomised(np.array([self.scored.own["below"], self.scored.own["above"]]))

    @cached_property
    def _errors(self) -> list[tuple[Array, Array]]:
        """Errors that have mean 0 if the model is right, with their variances."""
        if not self.problem.data.classes:
            scores = ndtri(self._ranks.clip(1e-4, 1 - 1e-4))
            return [(scores, np.full(len(scores), scores.var() + 1e-12))]
        y = self.problem.observed.y[self.scored.rows]
        chances = self.held_out.each(lambda b: cast(ClassMixture, b.latent).probabilities)
        commonest = np.argsort(-np.bincount(y))[: min(self.problem.data.classes - 1, 4)]
        return [((y == k) - chances[:, k], chances[:, k] * (1 - chances[:, k])) for k in commonest]

    def _independent(self, values: Array) -> float:
        """How many independent rows these values are worth: fewer in groups, or along time."""
        data, count = self.problem.data, len(values)
        if folds.scheme(data) == "rows" or not values.var() > 0:
            return count
        if data.time is not None:
            times = data.x[self.scored.rows, data.time]
            origins = self.held_out.each(lambda block: np.full(len(block.rows), len(block.train)))
            lag = max(autocorrelation(values[np.lexsort((times, origins))]), 0)
            return max(len(np.unique(self.scored.rows)) * (1 - lag) / (1 + lag), 1.0)
        levels = np.unique(data.x[self.scored.rows, -1], return_inverse=True)[1]
        totals = np.bincount(levels, values - values.mean())
        clustered = np.sum(totals**2) * len(totals) / max(len(totals) - 1, 1)
        return float(min(count, count**2 * values.var() / max(clustered, 1e-300)))

    @cached_property
    def skilful(self) -> bool:
        def gains(gain: Array, loss: float, errors: float = SKILL_ERRORS) -> bool:
            error = gain.std(ddof=1) / math.sqrt(self._independent(gain))
            return bool(gain.mean() > max(errors * error, LEAST_SKILL * loss))

        pairs = self.scored.gains() + self._gains_within_groups()
        # One wild row can outweigh all others, so a clear gain in the typical row counts as well.
        gain, loss = pairs[0]
        typical = gain.clip(*np.quantile(gain, [WILD_SHARE, 1 - WILD_SHARE]))
        return any(gains(*pair) for pair in pairs) or gains(typical, loss, CLEAR_SKILL_ERRORS)

    def _gains_within_groups(self) -> list[tuple[Array, float]]:
        """The spread between new groups can drown an effect that is plain within each."""
        data, scored = self.problem.data, self.scored
        if folds.scheme(data) != "groups" or data.classes or np.isnan(scored.own["error"]).any():
            return []
        levels = np.unique(data.x[scored.rows, -1], return_inverse=True)[1]
        ours, theirs = (
            np.square(errors - (np.bincount(levels, errors) / np.bincount(levels))[levels])
            for errors in (scored.own["error"], scored.baseline["error"])
        )
        return [(theirs - ours, float(theirs.mean()))]

    def findings(self) -> list[Finding]:
        found = [*(list(self._skill()) or self._loss()), *self._pattern()]
        if self.problem.data.classes:
            return found + list(self._overconfidence())
        overall = list(self._coverage())
        return found + (overall or list(self._local_coverage())) + list(self._bias())

    def notes(self) -> list[Note]:
        notes = [finding.note for finding in self._skill()]
        if folds.scheme(self.problem.data) != "rows":
            return notes
        lag = autocorrelation(self._errors[0][0][np.argsort(self.scored.rows)])
        if lag > max(
            LEAST_AUTOCORRELATION, -ndtri(FALSE_ALARMS / 5) / math.sqrt(len(self.scored.rows))
        ):
            statement = (
                f"The errors of neighbouring rows follow one another (correlation {lag:.2f}), so "
                "the error bars are too narrow for later rows."
            )
            structures = (
                Remedy("model", "time", ASK, "if a column puts the rows in order of time"),
                Remedy("model", "group", ASK, "if a column names their batches"),
            )
            notes.append(Note("possible_time_order", statement, {"correlation": lag}, structures))
        return notes

    def _skill(self) -> Iterator[Finding]:
        data = self.problem.data
        if data.numeric and not self.skilful and np.ptp(data.target.y):
            statement = (
                "On rows that it did not learn from, the model does no better, beyond chance, than "
                "one that ignores the features. Add features that bear on the target, or more rows."
            )
            others = (Remedy("model", "family", None, "to try more kinds of model"),)
            named = self.problem.family.kind != "auto"
            yield Finding("doubtful", Note("no_skill", statement, {}, others * named))

    def _loss(self) -> Iterator[Finding]:
        """Good medians, or a gain in the typical row, can hide a few rows that are far off."""
        skill = self.figures["skill"]
        if skill is None or 1 - skill <= MOST_LOSS_RATIO:
            return
        times = f"{1 - skill:,.1f}" if skill > -1e6 else "over a million"
        yield self._finding(
            "worse_than_baseline",
            f"On rows that it did not learn from, the model's loss is {times} times that of one "
            "that ignores the features: some predictions are far off, or have huge error bars. "
            "Look for a category with few rows, or a row that lies far from the others.",
            ratio=1 - skill,
        )

    def _finding(
        self,
        code: str,
        statement: str,
        verdict: str = "doubtful",
        noise: bool = False,
        **facts: Any,
    ) -> Finding:
        return Finding(verdict, Note(code, statement, facts, remedies(self.problem, noise)))

    def _views(self, paired: bool) -> list[tuple[tuple[str, ...], Array]]:
        """Quantities to sort the rows by, with the features in each. The prediction has none."""
        data, rows = self.problem.data, self.scored.rows
        inputs = range(min(len(data.numeric), MOST_INPUTS))
        views: list[tuple[tuple[str, ...], Array]] = [
            ((data.feature_names[data.input_features[i]],), data.x[rows, i]) for i in inputs
        ]
        numbers = [
            (names, x - np.median(x))
            for (names, x), plain in zip(views, data.numeric, strict=False)
            if plain
        ]
        if paired and len(numbers) <= MOST_PAIRED:
            views += [(a + b, x * z) for (a, x), (b, z) in combinations(numbers, 2)]
        if not data.classes:
            means = self.held_out.each(
                lambda b: b.latent.acquisition(1, 0) - b.latent.acquisition(-1, 0)
            )
            views.append(((), means))
        return views

    def _pattern(self) -> Iterator[Finding]:
        views, worst = self._views(paired=True), (0.0, tuple[str, ...]())
        for errors, variance in self._errors:
            errors = errors - variance * errors.sum() / max(variance.sum(), 1e-300)
            share = self._independent(errors) / len(errors)
            for names, values in views:
                bins = _bins(values, min(BINS, len(values) // 6))
                spread = np.bincount(bins, variance)
                used = spread > 1.5 * bool(self.problem.data.classes)
                statistic, dof = (
                    np.sum(np.bincount(bins, errors)[used] ** 2 / spread[used]),
                    max(used.sum() - 1, 1),
                )
                if (
                    chdtrc(dof, share * statistic) * len(views) * len(self._errors)
                    < 2 * FALSE_ALARMS
                ):
                    worst = max(worst, (float(statistic - dof) / len(errors), names))
        if worst[0] > LEAST_PATTERN:
            yield self._finding(
                "errors_have_shape",
                f"The errors on held-out rows have a shape: they depend on {_in_words(worst[1])}, "
                "so the model is too high in some places and too low in others. A feature may be "
                "missing.",
                columns=worst[1],
            )

    @cached_property
    def _inside(self) -> Array:
        return np.asarray(np.abs(self._ranks - 0.5) <= 0.45)

    def _too_few(self, inside: Array, tests: int = 1) -> bool:
        count = len(inside) * self._independent(self._errors[0][0]) / len(self._inside)
        return bool(
            bdtr(round(inside.mean() * count), max(round(count), 1), 0.9) * tests < FALSE_ALARMS
        )

    def _coverage(self) -> Iterator[Finding]:
        problem, covered = self.problem, float(self._inside.mean())
        chance = 2.5 * math.sqrt(0.9 * 0.1 / len(self._inside))
        seen = (
            f"Of the held-out rows, {covered:.0%} are inside their 90% interval: the bars are too"
        )
        given = problem.noise.precision is not None or not problem.noise.extra
        if covered < 0.84 and self._too_few(self._inside):
            verdict = "unreliable" if covered < 0.75 - chance else "doubtful"
            yield self._finding(
                "bars_too_narrow", f"{seen} narrow.", verdict, noise=True, coverage=covered
            )
        # A target that never varies is inside any interval.
        elif covered > 0.9 + max(0.085, chance) and given and np.ptp(problem.observed.y) > 0:
            yield self._finding("bars_too_wide", f"{seen} wide.", noise=True, coverage=covered)

    def _local_coverage(self) -> Iterator[Finding]:
        views = self._views(paired=False)
        covered, names, where = 1.0, tuple[str, ...](), ""
        for view, values in views:
            bins = _bins(values, 4)
            for k in range(bins.max() + 1):
                inside = self._inside[bins == k]
                if inside.mean() < covered and self._too_few(inside, 2 * len(views)):
                    covered, names = float(inside.mean()), view
                    where = "low" if k == 0 else "high" if k == bins.max() else "middling"
        if covered < 0.78:
            yield self._finding(
                "bars_too_narrow_in_places",
                f"Where {_in_words(names)} is {where}, only {covered:.0%} of the held-out rows "
                "fall inside their 90% interval: the error bars are too narrow there.",
                noise=True,
                columns=names,
                where=where,
                coverage=covered,
            )

    def _bias(self) -> Iterator[Finding]:
        errors = self.scored.own["error"]
        # The measured rows of a censored table are not a fair sample.
        if np.isnan(errors).any() or not errors.std() > 0:
            return
        limit = max(LEAST_BIAS, -ndtri(FALSE_ALARMS / 4) / math.sqrt(self._independent(errors)))
        if abs(errors.mean()) > limit * errors.std():
            actual = self.problem.data.target.y[self.scored.rows].mean()
            yield self._finding(
                "biased_mean",
                f"The mean is biased: held-out rows average {actual:.4g}, and their predictions "
                f"{actual - errors.mean():.4g}.",
                noise=True,
                actual=actual,
                predicted=actual - errors.mean(),
            )

    def _overconfidence(self) -> Iterator[Finding]:
        gain = self.scored.gains()[0][0]
        if gain.mean() + 2 * gain.std() / math.sqrt(self._independent(gain)) < -0.05:
            yield self._finding(
                "overconfident",
                "Held-out rows are predicted worse than by the classes' frequencies alone: the "
                "model is overconfident.",
                "unreliable" if gain.mean() < -0.3 else "doubtful",
            )


def _in_words(names: tuple[str, ...]) -> str:
    return " and ".join(map(repr, names)) + " together" * (len(names) > 1) or "the prediction"


def _bins(values: Array, count: int) -> Array:
    """Each value's place among about `count` equally full bins. Tied values share one."""
    distinct, places = np.unique(values, return_inverse=True)
    if len(distinct) <= count:
        return places
    edges = np.quantile(values, np.arange(1, max(count, 1)) / max(count, 1))
    return np.unique(np.searchsorted(edges, values), return_inverse=True)[1]
