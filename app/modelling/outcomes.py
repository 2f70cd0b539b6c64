"""A request's `outcome`: what the target is taken to be, and what the user is told of that."""

from typing import Any

import numpy as np

from app.encoding.observations import first_of
from app.encoding.training import Training
from app.errors import refuse
from app.schemas.models import ModelSpec
from app.tables.text import label, place, quote
from core.auto.scales import candidate_warps
from core.distributions.outcomes import Outcome, few_codes
from core.distributions.warps import SquareRoot, Warp
from core.posterior import Posterior
from core.preprocessing.scaling import is_constant
from core.problem import Problem
from core.values import Note, Remedy

WORDS = {
    "positive": "a positive number",
    "nonnegative": "0 or more",
    "count": "a whole number from 0",
}
CHECKED_ROWS, LEAST_IMPOSSIBLE_SHARE = 200, 0.01


def in_words(outcome: Outcome) -> str:
    return WORDS.get(outcome.kind) or f"between {label(outcome.lower)} and {label(outcome.upper)}"


def warps_of(spec: ModelSpec, training: Training) -> list[Warp]:
    """The transforms to choose among, the plainest first. Refuses a row that is ruled out."""
    asked, target = spec.outcome.model_dump(), training.target
    kind, transform = asked["kind"], asked["transform"]
    # A given β, a known error, or an α that speaks of raw numbers, is in the target's own units.
    raw = spec.noise.fixed or spec.noise.kind == "known" or not spec.standardize
    flexible = spec.family.kind == "auto" and not raw
    if kind == "bounded":
        outcome = Outcome(kind, float(asked["lower"]), float(asked["upper"]))
    elif kind == "auto" and flexible and (transform != "log" or (target.y >= 0).all()):
        outcome = Outcome.infer(target)
    else:
        outcome = Outcome.of("real" if kind == "auto" else kind, target.y)
    if outcome.kind == "real" and transform == "log":
        outcome = Outcome.of("positive", target.y)
    if not outcome.inferred and (outside := outcome.outside(target)).any():
        refuse(
            "/outcome",
            f"The target {quote(spec.target)} is to be {in_words(outcome)}, but it has "
            f"{first_of(outside, target.y, lambda row: place(training.rows[row]))}.",
            Remedy("model", "outcome", None, "if those rows are right"),
            code="outside_outcome",
            column=spec.target,
            count=outside.sum(),
            row=training.rows[outside.argmax()] + 1,
        )
    # An exponential gives Student-t noise no mean.
    plain = raw or (not flexible and "student_t" in spec.noise.kind)
    outcome = outcome.with_rounding(target) if flexible and kind != "real" else outcome
    transform = "none" if plain and transform == "auto" else transform
    warps = candidate_warps(outcome, target, transform, flexible)
    # A curve's parameters keep their meaning on any scale, and a root evens out Poisson noise.
    if spec.family.kind == "curve" and outcome.whole and transform == "auto":
        warps.insert(0, SquareRoot(outcome=outcome, size=0.5))
    return warps


def described(problem: Problem) -> dict[str, Any] | None:
    if problem.data.classes:
        return {"kind": "ordinal", "transform": "none"} if problem.likelihood == "ordinal" else None
    outcome = problem.warp.outcome
    ends = {"lower": outcome.lower, "upper": outcome.upper} if outcome.kind == "bounded" else {}
    return {
        "kind": outcome.kind,
        "transform": problem.warp.kind,
        "shift": problem.warp.size if problem.warp.kind in ("log", "sqrt") else None,
        "step": outcome.step or None,
        **ends,
    }


def notes(spec: ModelSpec, problem: Problem, posterior: Posterior) -> list[Note]:
    if problem.data.classes or spec.outcome.kind != "auto" or not problem.rows:
        return []
    found = [] if problem.warp.outcome.inferred else _impossible_values(spec, problem, posterior)
    return found + possible_classes(spec, problem)


def possible_classes(spec: ModelSpec, problem: Problem) -> list[Note]:
    unsaid = spec.task is None and spec.outcome.kind == "auto" and not problem.data.classes
    if not (codes := unsaid and few_codes(problem.data.target.y)):
        return []
    statement = (
        f"The target {quote(spec.target)} has only {codes} whole values, and is taken as a number."
    )
    remedies = (
        Remedy("model", "task", "classification", "if they are codes for classes"),
        Remedy("model", "outcome.kind", "ordinal", "if they are grades"),
    )
    return [Note("possible_classes", statement, {"column": spec.target, "count": codes}, remedies)]


def _impossible_values(spec: ModelSpec, problem: Problem, posterior: Posterior) -> list[Note]:
    apparent = Outcome.infer(problem.data.target)
    if (
        apparent.kind == "real"
        or problem.warp.outcome.kind != "real"
        or is_constant(problem.data.target.y)
    ):
        return []
    x = problem.x[:: 1 + problem.rows // CHECKED_ROWS]
    with np.errstate(all="ignore"):
        figures = posterior.thinned(CHECKED_ROWS).predict(x).figures([0.05, 0.95])
    below, above = figures["lower"] < apparent.lower, figures["upper"] > apparent.upper
    if (share := np.mean(below | above)) < LEAST_IMPOSSIBLE_SHARE:
        return []
    # An absorbance under 1 is no proportion, and a whole number need not be a count. The rows
    # cannot tell, so each remedy says what the user has to know.
    least = "nonnegative" if problem.data.target.y.min() == 0 else "positive"
    fault, remedies = f"is never negative, but {share:.0%} of their 90% intervals reach below 0", []
    if below.any():
        remedies.append(Remedy("model", "outcome.kind", least, "if it cannot be negative"))
    if apparent.whole:
        remedies.append(Remedy("model", "outcome.kind", "count", "if it counts things"))
    if above.any():
        fault = f"is {in_words(apparent)}, but {share:.0%} of their 90% intervals leave that range"
        ends = {"kind": "bounded", "lower": apparent.lower, "upper": apparent.upper}
        purpose = f"if it is a {'proportion' if apparent.upper == 1 else 'percentage'}"
        remedies.append(Remedy("model", "outcome", ends, purpose))
    remedies.append(Remedy("model", "outcome.kind", "real", "if such values can occur"))
    statement = f"In these rows {quote(spec.target)} {fault}."
    facts = {"column": spec.target, "share": share}
    return [Note("impossible_values", statement, facts, tuple(remedies))]
