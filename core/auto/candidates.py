"""Which sizes and noise models to try next."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from core.auto import budget
from core.auto.constants import (
    CLIMBING_SHARE,
    LADDER,
    MISSED_SHARE,
    QUICK_CURVED_SHARE,
    QUICK_MANY_ROWS,
    QUICK_ROWS_A_WEIGHT,
    QUICK_SIZES,
    QUICK_WEIGHTS,
    SECONDS,
)
from core.auto.scoring import Contender, contenders_of, shares, wants_one_model, winner
from core.auto.screening import irrelevant_inputs
from core.inference.laplace.approximation import Mode
from core.inference.laplace.least_squares import has_skewed_residuals
from core.inference.laplace.restarts import Restart
from core.model import Model
from core.problem import Family, Problem

Shape = tuple[int, ...]

LINEAR = Family("linear")


def noise_kinds(problem: Problem) -> tuple[str, ...]:
    """A blend has heavy tails already, so it tries robust noise only if there are outliers.

    Under skewed noise, heavy tails would take a named linear model's coefficients off the mean.
    """
    model = Model.build(problem)
    likelihood, noises = model.likelihood, model.likelihood.noises(problem)
    named = problem.family.kind in ("linear", "polynomial") and len(noises) > 1
    plain = problem.likelihood == "numbers" and not problem.data.groups
    if named and plain and not problem.clipped and has_skewed_residuals(problem, model.function):
        return "gaussian", "heteroscedastic"
    if wants_one_model(problem) or problem.clipped or problem.noise.kind != "auto":
        return noises
    return tuple(noise for noise in noises if not likelihood.with_noise(noise).robust)


def _sizing_noise(problem: Problem) -> tuple[str, ...]:
    """Sizes of network are compared under one noise: a robust one, if there are outliers."""
    noises = noise_kinds(problem)
    return ("student_t",) if problem.clipped and "student_t" in noises else noises[:1]


def _affordable(
    problem: Problem, shapes: Sequence[Shape], seconds: float, left_out: tuple[int, ...] = ()
) -> list[Restart]:
    chosen = []
    for hidden in shapes:
        family = Family("network", hidden=hidden, left_out=left_out) if hidden else LINEAR
        restart = Restart(family, 0, _sizing_noise(problem) if hidden else noise_kinds(problem))
        if (cost := restart.seconds(problem)) <= seconds or family == LINEAR:
            chosen.append(restart)
            seconds -= cost
    return chosen


def _by_one_network(problem: Problem) -> bool:
    return problem.quick and not wants_one_model(problem)


def first_restarts(problem: Problem) -> list[Restart]:
    if problem.family.kind == "auto":
        climbs = problem.data.numeric and not _by_one_network(problem)
        return _affordable(problem, LADDER[0] if climbs else [()], budget.seconds(problem))
    first = Restart(problem.family, 0, noise_kinds(problem))
    return [replace(first, number=k) for k in range(budget.wanted_restarts(problem, first))]


def screened_restarts(problem: Problem) -> list[Restart]:
    """The first networks again, without the inputs that screening finds irrelevant."""
    left_out = (
        irrelevant_inputs(problem) if problem.family.kind == "auto" and not problem.quick else ()
    )
    return (
        _affordable(problem, LADDER[0][1:], budget.seconds(problem), left_out) if left_out else []
    )


def smooth_restarts(problem: Problem) -> list[Restart]:
    """The candidates that have no size to choose."""
    if problem.family.kind != "auto" or not (problem.data.numeric and problem.folds):
        return []
    kinds = ["gaussian_process"] * (not wants_one_model(problem))
    kinds += ["time_series"] * (problem.data.time is not None)
    return [Restart(Family(kind), 0, noise_kinds(problem)) for kind in kinds]


def _on_the_ladder(problem: Problem, modes: Sequence[Mode]) -> list[Contender]:
    return [c for c in contenders_of(problem, modes) if c.family.kind in ("linear", "network")]


def _restarts_made(problem: Problem, modes: Sequence[Mode]) -> Counter[Family]:
    made: Counter[Family] = Counter()
    for each in _on_the_ladder(problem, modes):
        made[each.family] = max(made[each.family], len(each.modes))
    return made


def seconds_left(problem: Problem, modes: Sequence[Mode]) -> float:
    noises, made = _sizing_noise(problem), _restarts_made(problem, modes)
    return budget.seconds(problem) - sum(
        Restart(f, 0, noises).seconds(problem) * n for f, n in made.items()
    )


def larger_sizes(problem: Problem, modes: Sequence[Mode]) -> list[Restart]:
    """The next rung, if the last one earned it and the budget leaves room to repeat its fits."""
    if problem.family.kind != "auto":
        return []
    if _by_one_network(problem):
        return _one_network(problem, modes)
    contenders = [c for c in _on_the_ladder(problem, modes) if c.noise in _sizing_noise(problem)]
    left_out = max(contenders, key=lambda each: (not each.linear, each.score)).family.left_out
    tried = {each.family.hidden for each in contenders}
    top = max((k for k, rung in enumerate(LADDER) if tried & set(rung)), default=len(LADDER))
    if top + 1 >= len(LADDER):
        return []
    if top and problem.rows < 4 * math.prod(LADDER[top + 1][0]):
        return []
    largest = set(LADDER[top]) - {(), (2,), (4,)}
    pairs = zip(contenders, shares(problem, contenders), strict=True)
    earned = sum(share for each, share in pairs if each.family.hidden in largest) >= CLIMBING_SHARE
    # Small networks can miss a signal altogether, which a Gaussian process then shows is there.
    every = contenders_of(problem, modes)
    pairs = zip(every, shares(problem, every), strict=True)
    smooth = sum(share for each, share in pairs if each.family.kind == "gaussian_process")
    if not (earned or (not top and smooth > MISSED_SHARE)):
        return []
    seconds = (0.45 if top else 0.7) * seconds_left(problem, modes)
    return _affordable(problem, LADDER[top + 1], seconds, left_out)


def _one_network(problem: Problem, modes: Sequence[Mode]) -> list[Restart]:
    """A quick blend's: the largest that its rows can bear, if they show more than a line."""
    contenders = contenders_of(problem, modes)
    pairs = zip(contenders, shares(problem, contenders), strict=True)
    curved = sum(share for each, share in pairs if each.family != LINEAR) > QUICK_CURVED_SHARE
    if not (curved or problem.rows >= QUICK_MANY_ROWS) or not all(
        each.linear for each in contenders
    ):
        return []
    for hidden in QUICK_SIZES:
        restart = Restart(Family("network", hidden=hidden), 0, noise_kinds(problem)[-1:])
        size = Model.build(problem, restart.family).function.size
        if size * QUICK_ROWS_A_WEIGHT <= problem.rows and size <= QUICK_WEIGHTS:
            return [restart]
    return []


def other_noises(problem: Problem, modes: Sequence[Mode]) -> list[Restart]:
    """The best network of each depth, carried on under the noises that it has not had."""
    if problem.family.kind != "auto" or _by_one_network(problem):
        return []
    ranked = sorted(_on_the_ladder(problem, modes), key=lambda each: each.score)
    best = {len(each.family.hidden): each for each in ranked if not each.linear}
    return [
        Restart(each.family, 0, (noise,), each.modes[0].search)
        for each in best.values()
        for noise in noise_kinds(problem)
        if noise != each.noise
    ]


def repeats(problem: Problem, modes: Sequence[Mode]) -> list[Restart]:
    """More restarts of the one model that `auto` chose, with what is left of the budget."""
    if problem.family.kind != "auto" or not wants_one_model(problem):
        return []
    best = winner(problem, modes)
    again = Restart(best.family, 0, (best.noise,))
    count = budget.wanted_restarts(problem, again)
    if problem.method.restarts is None:
        spare = seconds_left(problem, modes) + SECONDS[2000]
        count = min(count, 1 + int(spare / again.seconds(problem)))
    return [replace(again, number=k) for k in range(1, count)]
