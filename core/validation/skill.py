"""Held-out scores in the target's units, beside those of a baseline that ignores the features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from core import folds
from core.distributions import ClassMixture, Distribution, Mixture
from core.problem import Problem
from core.validation.held_out import Block, HeldOut
from core.validation.scores import summarise
from core.values import Array, Arrays

# The baseline for a number is a smoothed histogram of this many equal parts.
PARTS = 16


@dataclass(frozen=True)
class Scored:
    """The `row_scores` of a model and of the baseline, for the same held-out `rows`."""

    rows: Array
    own: Arrays
    baseline: Arrays

    @classmethod
    def of(cls, problem: Problem, held_out: HeldOut) -> Self:
        def scores(blocks: list[Block]) -> Arrays:
            each = [
                problem.warp.apply(b.latent).row_scores(problem.data.target.take(b.rows))
                for b in blocks
            ]
            return {name: np.concatenate([block[name] for block in each]) for name in each[0]}

        baseline = [block._replace(latent=_baseline(problem, block)) for block in held_out.blocks]
        return cls(held_out.rows, scores(held_out.blocks), scores(baseline))

    def gains(self) -> list[tuple[Array, float]]:
        """For each loss that can be taken: what each row gains on the baseline, and the baseline's.

        The first is the one that `skill` is stated in.
        """
        own, baseline = self.own, self.baseline
        if "crps" not in own or np.isnan(own["crps"]).any():
            gain = own["log_likelihood"].clip(-50) - baseline["log_likelihood"].clip(-50)
            pairs = [(gain, -baseline["log_likelihood"].mean() if "crps" not in own else 1.0)]
            return pairs + (
                [(baseline["brier"] - own["brier"], baseline["brier"].mean())]
                if "brier" in own
                else []
            )
        losses = [(own["crps"], baseline["crps"]), (own["error"] ** 2, baseline["error"] ** 2)]
        return [(theirs - ours, float(theirs.mean())) for ours, theirs in losses]

    def figures(self, problem: Problem) -> dict[str, Any]:
        """A model's `validation`. Its `skill` is the share of the baseline's loss that it saves."""
        task = "classification" if problem.data.classes else "regression"
        own, baseline = summarise(task, self.own), summarise(task, self.baseline)
        if problem.data.classes:
            # Where classes tie, leaving a row out makes its own the rarest, and the label wrong.
            counts = np.bincount(problem.observed.y[self.rows])
            baseline["accuracy"] = float(counts.max() / counts.sum())
        shared = "rmse", "crps", "log_likelihood", "accuracy"
        loss = "log_likelihood" if problem.data.classes else "crps"
        y, exact = problem.data.target.y[self.rows], problem.data.target.exact[self.rows]
        spread = float(np.var(y[exact])) if own.get("rmse") is not None else 0.0
        skill = 1 - own[loss] / baseline[loss] if baseline[loss] and np.ptp(y) else None
        if not exact.all():  # The CRPS is of the measured rows alone, which favours the baseline.
            skill = -float(np.expm1(-self.gains()[0][0].mean()))
        return {
            "scheme": folds.scheme(problem.data),
            "rows": len(np.unique(self.rows)),
            "skill": skill,
            **{name: own.get(name) for name in shared},
            "r2": 1 - own["rmse"] ** 2 / spread if spread else None,
            "coverage": own.get("coverage", {}).get("0.9"),
            "baseline": {name: baseline.get(name) for name in shared},
        }


def averaged(each: Sequence[dict[str, Any] | None], weights: Array) -> dict[str, Any] | None:
    """The `validation` of an average: its members' weighted mean, the weightiest first.

    These losses are convex, so a blend does at least as well. None if the members were judged in
    different ways.
    """
    known = [own for own in each if own]
    if len(known) < len(each) or len({own["scheme"] for own in known}) != 1:
        return None

    def mean(name: str) -> float | None:
        values = [own[name] for own in known]
        return None if None in values else float(np.average(values, weights=weights))

    names = "skill", "rmse", "r2", "crps", "log_likelihood", "coverage", "accuracy"
    return known[0] | {name: mean(name) for name in names}


def _baseline(problem: Problem, block: Block) -> Distribution:
    """The training rows' own distribution. Under leave-one-out, without the row itself."""
    observed, count = problem.observed.take(block.train), len(block.rows)
    own = np.isin(block.rows, block.train)
    if classes := problem.data.classes:
        counts = np.bincount(observed.y, minlength=classes) + 0.5
        counts = counts - own[:, None] * (
            problem.observed.y[block.rows, None] == np.arange(classes)
        )
        return ClassMixture(counts / counts.sum(axis=1, keepdims=True), np.zeros(count))
    lower, upper = observed.range
    # A row that is only a bound lies some way beyond it.
    beyond = np.sqrt(problem.target_variance) * (np.isinf(upper) * 1.0 - np.isinf(lower))
    y = np.sort(observed.y + beyond)
    parts = np.array_split(y, int(np.clip(len(y) // 8, 1, PARTS)))
    weights, location = np.array([[len(part) / len(y), part.mean()] for part in parts]).T
    variance = np.array([part.var() for part in parts]) + problem.target_variance / len(
        parts
    ) ** 2 * (len(parts) > 1)
    variance = (variance + 1e-20 * problem.target_variance) * (len(y) + 1) / max(len(y) - 1, 1)
    # Leaving a row out moves the mean away from it.
    shift = own * (y.mean() - problem.observed.y[block.rows]) / max(len(y) - 1, 1)
    variances = np.tile(variance, (count, 1))
    return Mixture(
        weights,
        np.full(len(parts), np.inf),
        location + shift[:, None],
        np.sqrt(variances),
        variances,
        0 * variances,
    )
