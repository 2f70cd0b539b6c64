"""Which sizes and noise models to try, and how to blend them, from the training rows alone."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from core.methods.laplace import Mode
from core.methods.restarts import Restart, nominal_seconds
from core.methods.schedule import CHAINS, by_rows
from core.methods.screening import idle_inputs
from core.problem import Problem
from core.values import Array

Shape = tuple[int, ...]
# The inputs that a network leaves out.
Idle = tuple[int, ...]

# Sizes are tried a rung at a time, for as long as the largest so far keep a share of the blend.
LADDER: tuple[tuple[Shape, ...], ...] = (
    ((), (2,), (4, 4), (4,), (8,)),
    ((10, 10), (20,)),
    ((16, 16), (36,)),
    ((24, 24),),
    ((34, 34),),
)
CLIMBING_SHARE = 0.3
LEAST_SHARE = 0.03
# Nominal seconds for all restarts, by the number of rows.
SECONDS = {20: 0.1, 50: 0.5, 100: 1.2, 300: 2.3, 2000: 3.0, 7000: 30.0, 12_000: 30.0, 40_000: 120.0}
RESTARTS = 4
MOST_RESTARTS = 6
# Fewer rows than this say nothing of the noise's shape.
NOISE_ROWS = 25
# Leave-one-out flatters a large network, whose linearisation has seen the row left out, and the
# evidence is too hard on one. Between them they rank models much as held-out rows do.
EVIDENCE_SHARE, CLASS_EVIDENCE_SHARE = 0.45, 0.8
# It flatters most a fit that nearly passes through the rows: the share, by the part of them spent.
SPENT_EVIDENCE_SHARES = {0.5: EVIDENCE_SHARE, 0.75: 0.7}
# Among many networks one fits a few rows well by luck, so a linear model starts so many nats ahead.
LINEAR_LEAD = 2.5
# Screening has seen the rows, so its networks pay this share of ln(the subsets it could have kept).
SCREENING_SHARE = 0.5
# Two layers gain about this much more than one, in nats a row, from being sampled.
DEPTH_BONUS = 0.1


class Contender(NamedTuple):
    """The restarts of one size, on the same inputs, under one noise model."""

    hidden: Shape
    noise: str | None
    idle: Idle
    modes: list[Mode]

    @property
    def pointwise(self) -> Array:
        return np.asarray(np.mean([mode.loo[0] for mode in self.modes], axis=0))

    @property
    def score(self) -> float:
        return float(np.mean([mode_score(mode) for mode in self.modes]))


def mode_score(mode: Mode) -> float:
    loo = float(mode.loo[0].sum())
    gap = 0.0 if np.isnan(mode.log_evidence) else mode.log_evidence - loo
    model = mode.search.model
    if not model.noise:
        return loo + CLASS_EVIDENCE_SHARE * gap
    spent = mode.determined / max(mode.loo.shape[1], 1) if gap < 0 else 0.0
    share = np.interp(spent, list(SPENT_EVIDENCE_SHARES), list(SPENT_EVIDENCE_SHARES.values()))
    subsets = math.comb(len(model.network.powers), len(model.network.idle))
    lead = LINEAR_LEAD * (not model.network.hidden) - SCREENING_SHARE * math.log(subsets)
    return loo + float(share) * gap + lead


def contenders_of(modes: Sequence[Mode]) -> list[Contender]:
    found: dict[tuple[Shape, str | None, Idle], list[Mode]] = {}
    for mode in modes:
        network, noise = mode.search.model.network, mode.search.model.noise
        found.setdefault((network.hidden, noise, network.idle), []).append(mode)
    return [Contender(*key, alike) for key, alike in found.items()]


def _shares(problem: Problem, contenders: Sequence[Contender]) -> Array:
    """Scores are noisy sums over rows, so differences count in units that grow with the rows.

    Networks that score alike err in different places and gain from being blended. A network that
    scores below the linear model only adds noise to it.
    """
    rows, scores = max(problem.rows, 1), np.array([each.score for each in contenders])
    temperature = 0.25 * np.sqrt(rows)
    if contenders[int(scores.argmax())].hidden:
        temperature = 0.4 * np.sqrt(rows) + 0.07 * rows / (1 + rows / 700)
    return np.asarray(softmax(scores / temperature * (2 if problem.classes else 1)))


def noise_kinds(problem: Problem) -> tuple[str, ...]:
    if problem.classes or problem.noise.precision is not None:
        return ("gaussian",)
    if problem.noise.kind != "auto":
        return (problem.noise.kind,)
    if problem.prior.flat or problem.rows < NOISE_ROWS:
        return ("gaussian",)
    return "gaussian", "student_t", "heteroscedastic_student_t"


def _one_model(problem: Problem) -> bool:
    """Whether the request is for a single model, and not for a blend."""
    named = problem.family.kind != "auto" or problem.method.restarts is not None
    return named or problem.method.name != "laplace"


def _winner(problem: Problem, contenders: Sequence[Contender]) -> Contender:
    """The best score; but Gaussian noise stands unless another is clearly better."""
    best = max(contenders, key=lambda each: each.score)
    if best.hidden and problem.method.name == "hmc":
        bonus = DEPTH_BONUS * problem.rows
        best = max(contenders, key=lambda each: each.score + bonus * (len(each.hidden) == 2))
    for plain in contenders:
        if plain is not best and plain[:3] == (best.hidden, "gaussian", best.idle):
            error = np.sqrt(problem.rows) * np.std(best.pointwise - plain.pointwise)
            return best if best.score - plain.score > 3 + min(error, 0.05 * problem.rows) else plain
    return best


def wanted_restarts(problem: Problem, restart: Restart) -> int:
    """How many restarts of one model the method uses."""
    if not restart.hidden or not problem.rows:
        return 1
    if problem.method.name in ("metropolis", "hmc"):
        return problem.method.chains or CHAINS
    affordable = int(
        2 * by_rows(SECONDS, max(problem.rows, 2000)) / nominal_seconds(problem, restart)
    )
    return problem.method.restarts or min(max(affordable, 1), RESTARTS)


def _affordable(
    problem: Problem, shapes: Sequence[Shape], seconds: float, idle: Idle = ()
) -> list[Restart]:
    chosen = []
    for hidden in shapes:
        restart = Restart(hidden, 0, noise_kinds(problem), idle)
        cost = nominal_seconds(problem, restart)
        if cost <= seconds or not hidden:
            chosen.append(restart)
            seconds -= cost
    return chosen


def _budget(problem: Problem) -> float:
    """Wide tables get the time of a longer one, since even their smallest network costs more."""
    return by_rows(SECONDS, int(problem.rows * max(1, min(len(problem.numeric) / 12, 4))))


def first_restarts(problem: Problem) -> list[Restart]:
    if problem.family.kind == "auto":
        return _affordable(problem, LADDER[0] if problem.numeric else [()], _budget(problem))
    first = Restart(problem.family.hidden, 0, noise_kinds(problem))
    return [first._replace(number=k) for k in range(wanted_restarts(problem, first))]


def screened_restarts(problem: Problem) -> list[Restart]:
    """The first networks again, without the inputs that screening finds idle."""
    idle = idle_inputs(problem) if problem.family.kind == "auto" else ()
    return _affordable(problem, LADDER[0][1:], _budget(problem), idle) if idle else []


def restarts_made(modes: Sequence[Mode]) -> Counter[tuple[Shape, Idle]]:
    """How many restarts each size has had, on each set of inputs."""
    made: Counter[tuple[Shape, Idle]] = Counter()
    for each in contenders_of(modes):
        made[each.hidden, each.idle] = max(made[each.hidden, each.idle], len(each.modes))
    return made


def _seconds_left(problem: Problem, modes: Sequence[Mode]) -> float:
    noises = noise_kinds(problem)
    spent = (
        nominal_seconds(problem, Restart(h, 0, noises, idle)) * n
        for (h, idle), n in restarts_made(modes).items()
    )
    return _budget(problem) - sum(spent)


def larger_sizes(problem: Problem, modes: Sequence[Mode]) -> list[Restart]:
    """The next rung, if the last one earned it and the budget leaves room to repeat its fits."""
    contenders = contenders_of(modes)
    idle = max(contenders, key=lambda each: (bool(each.hidden), each.score)).idle
    tried = {each.hidden for each in contenders}
    top = max((k for k, rung in enumerate(LADDER) if tried & set(rung)), default=len(LADDER))
    if problem.family.kind != "auto" or top + 1 >= len(LADDER):
        return []
    if top and problem.rows < 4 * math.prod(LADDER[top + 1][0]):
        return []
    largest = set(LADDER[top]) - {(), (2,), (4,)}
    shares = zip(contenders, _shares(problem, contenders), strict=True)
    if sum(share for each, share in shares if each.hidden in largest) < CLIMBING_SHARE:
        return []
    seconds = (0.45 if top else 0.7) * _seconds_left(problem, modes)
    return _affordable(problem, LADDER[top + 1], seconds, idle)


def repeats(problem: Problem, modes: Sequence[Mode]) -> list[Restart]:
    """More restarts of the sizes that did best, with what is left of the budget."""
    contenders, made = contenders_of(modes), restarts_made(modes)
    if problem.family.kind != "auto":
        return []
    if _one_model(problem):
        best = _winner(problem, contenders)
        again = Restart(best.hidden, 0, (best.noise or "gaussian",), best.idle)
        count = wanted_restarts(problem, again)
        if problem.method.restarts is None:
            spare = _seconds_left(problem, modes) + SECONDS[2000]
            count = min(count, 1 + int(spare / nominal_seconds(problem, again)))
        return [again._replace(number=k) for k in range(1, count)]
    shares = list(zip(contenders, _shares(problem, contenders), strict=True))
    options = {}
    for hidden, idle in made.keys() - {((), ())}:
        own = [
            (each.noise or "gaussian", share)
            for each, share in shares
            if (each.hidden, each.idle) == (hidden, idle)
        ]
        noises = tuple(noise for noise, share in own if share >= LEAST_SHARE)
        if noises:
            options[Restart(hidden, 0, noises, idle)] = sum(share for _, share in own)
    seconds, chosen = _seconds_left(problem, modes), []
    while options:
        # The size whose restarts each carry the most weight gains the most from one more.
        restart = max(sorted(options), key=lambda r: options[r] / made[r.hidden, r.idle])
        cost, number = nominal_seconds(problem, restart), made[restart.hidden, restart.idle]
        if cost > seconds or options[restart] / number < 0.8 / MOST_RESTARTS / 1.5:
            del options[restart]
            continue
        chosen.append(restart._replace(number=number))
        made[restart.hidden, restart.idle] += 1
        seconds -= cost
    return chosen


def blend(problem: Problem, modes: Sequence[Mode]) -> list[tuple[Contender, float]]:
    """The models to predict with and their shares, the largest first."""
    contenders = contenders_of(modes)
    if _one_model(problem):
        # Under `auto` the choice was made before the winner was restarted.
        auto = problem.family.kind == "auto"
        judged = [each._replace(modes=each.modes[:1]) if auto else each for each in contenders]
        best = _winner(problem, judged)
        return [(each, 1.0) for each in contenders if each[:3] == best[:3]]
    shares = _shares(problem, contenders)
    shares[shares < min(LEAST_SHARE, shares.max())] = 0
    order = np.argsort(-shares, kind="stable")
    return [(contenders[k], float(shares[k] / shares.sum())) for k in order if shares[k]]
