"""Which sizes and noise models to try next."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from core.auto import budget
from core.auto.scoring import contenders_of, shares, wants_one_model, winner
from core.auto.screening import irrelevant_inputs
from core.inference.laplace.approximation import Mode
from core.inference.laplace.restarts import Restart
from core.model import Model
from core.problem import Family, Problem

Shape = tuple[int, ...]

# Hidden layers are tried a rung at a time, while the largest so far keep a share of the blend.
LADDER: tuple[tuple[Shape, ...], ...] = (
    ((), (2,), (4, 4), (4,), (8,)),
    ((10, 10), (20,)),
    ((16, 16), (36,)),
    ((24, 24),),
    ((34, 34),),
)
CLIMBING_SHARE = 0.3
LEAST_SHARE = 0.03
# A size is restarted while each of its restarts has this share of the blend.
RESTART_SHARE = 0.8 / 9
LINEAR = Family("linear")


def noise_kinds(problem: Problem) -> tuple[str, ...]:
    return Model.build(problem).likelihood.noises(problem)


def _affordable(
    problem: Problem, shapes: Sequence[Shape], seconds: float, left_out: tuple[int, ...] = ()
) -> list[Restart]:
    chosen = []
    for hidden in shapes:
        family = Family("network", hidden=hidden, left_out=left_out) if hidden else LINEAR
        restart = Restart(family, 0, noise_kinds(problem))
        if (cost := restart.seconds(problem)) <= seconds or family == LINEAR:
            chosen.append(restart)
            seconds -= cost
    return chosen


def first_restarts(problem: Problem) -> list[Restart]:
    if problem.family.kind == "auto":
        return _affordable(
            problem, LADDER[0] if problem.data.numeric else [()], budget.seconds(problem)
        )
    first = Restart(problem.family, 0, noise_kinds(problem))
    return [replace(first, number=k) for k in range(budget.wanted_restarts(problem, first))]


def screened_restarts(problem: Problem) -> list[Restart]:
    """The first networks again, without the inputs that screening finds irrelevant."""
    left_out = irrelevant_inputs(problem) if problem.family.kind == "auto" else ()
    return (
        _affordable(problem, LADDER[0][1:], budget.seconds(problem), left_out) if left_out else []
    )


def _restarts_made(problem: Problem, modes: Sequence[Mode]) -> Counter[Family]:
    made: Counter[Family] = Counter()
    for each in contenders_of(problem, modes):
        made[each.family] = max(made[each.family], len(each.modes))
    return made


def _seconds_left(problem: Problem, modes: Sequence[Mode]) -> float:
    noises, made = noise_kinds(problem), _restarts_made(problem, modes)
    return budget.seconds(problem) - sum(
        Restart(f, 0, noises).seconds(problem) * n for f, n in made.items()
    )


def larger_sizes(problem: Problem, modes: Sequence[Mode]) -> list[Restart]:
    """The next rung, if the last one earned it and the budget leaves room to repeat its fits."""
    contenders = contenders_of(problem, modes)
    left_out = max(contenders, key=lambda each: (not each.linear, each.score)).family.left_out
    tried = {each.family.hidden for each in contenders}
    top = max((k for k, rung in enumerate(LADDER) if tried & set(rung)), default=len(LADDER))
    if problem.family.kind != "auto" or top + 1 >= len(LADDER):
        return []
    if top and problem.rows < 4 * math.prod(LADDER[top + 1][0]):
        return []
    largest = set(LADDER[top]) - {(), (2,), (4,)}
    pairs = zip(contenders, shares(problem, contenders), strict=True)
    if sum(share for each, share in pairs if each.family.hidden in largest) < CLIMBING_SHARE:
        return []
    seconds = (0.45 if top else 0.7) * _seconds_left(problem, modes)
    return _affordable(problem, LADDER[top + 1], seconds, left_out)


def repeats(problem: Problem, modes: Sequence[Mode]) -> list[Restart]:
    """More restarts of the sizes that did best, with what is left of the budget."""
    if problem.family.kind != "auto":
        return []
    seconds = _seconds_left(problem, modes)
    if wants_one_model(problem):
        best = winner(problem, modes)
        again = Restart(best.family, 0, (best.noise,))
        count = budget.wanted_restarts(problem, again)
        if problem.method.restarts is None:
            count = min(count, 1 + int((seconds + budget.SECONDS[2000]) / again.seconds(problem)))
        return [replace(again, number=k) for k in range(1, count)]
    contenders, made = contenders_of(problem, modes), _restarts_made(problem, modes)
    pairs, options = list(zip(contenders, shares(problem, contenders), strict=True)), {}
    for family in sorted(made.keys() - {LINEAR}):
        own = [(each.noise, share) for each, share in pairs if each.family == family]
        if noises := tuple(noise for noise, share in own if share >= LEAST_SHARE):
            options[Restart(family, 0, noises)] = sum(share for _, share in own)
    chosen = []
    while options:
        # The size whose restarts each carry the most weight gains the most from one more.
        restart = max(options, key=lambda each: options[each] / made[each.family])
        cost, number = restart.seconds(problem), made[restart.family]
        if cost > seconds or options[restart] / number < RESTART_SHARE:
            del options[restart]
            continue
        chosen.append(replace(restart, number=number))
        made[restart.family] += 1
        seconds -= cost
    return chosen
