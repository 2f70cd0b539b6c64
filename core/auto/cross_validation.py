"""Fitting the candidates again without some rows, and what their predictions of those decide."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from core import folds
from core.auto import budget, candidates, constants, scoring, stacking
from core.auto.screening import irrelevant_inputs
from core.distributions.outcomes import few_codes
from core.inference import forest
from core.inference.laplace import restarts
from core.inference.laplace.approximation import Mode, left_out
from core.inference.laplace.restarts import Refit, Restart
from core.inference.learner import Learner
from core.model import Model
from core.problem import Family, Problem
from core.validation.held_out import Block, HeldOut
from core.values import Array, Arrays, nested, under

# Enough held-out rows to weigh and judge by. More would only cost time.
MOST_ROWS = 2000


class Entry(NamedTuple):
    """A family that goes to the folds, the noise that suits it best, and its share by score.

    `mode` is its fit to all rows; a forest has none. A network's `rival` of another size takes
    every second fold, and the two are weighed as one.
    """

    family: Family
    noise: str
    share: float
    mode: Mode | None = None
    rival: "Entry | None" = None

    def in_fold(self, fold: int) -> "Entry":
        return self.rival if self.rival and fold % 2 else self

    def learner(self, problem: Problem, fold: int) -> Learner:
        """In a blend, what has only one mode goes on from where it ended on all rows."""
        assert self.mode
        search, narrowing, family = self.mode.search, self.mode.narrowing, self.family
        warm = folds.scheme(problem.data) == "rows" and not scoring.wants_one_model(problem)
        if warm and search.model.function.linear:
            return Refit(search, narrowing)
        if family.left_out:  # Screening must not see the held-out rows either.
            family = replace(family, left_out=irrelevant_inputs(problem.folds[fold].problem))
        return Restart(family, 1 + fold, (self.noise,), narrowing=narrowing)


class Decision(NamedTuple):
    """`weights` has one value for each entry, in order. See `stacking` for the rest."""

    weights: Array
    stretch: float
    drift: float
    held_out: HeldOut
    forest: Arrays

    def to_arrays(self) -> Arrays:
        figures = {"weights": self.weights, "corrections": np.array([self.stretch, self.drift])}
        return figures | nested("held_out", self.held_out.to_arrays()) | self.forest

    @classmethod
    def from_arrays(cls, problem: Problem, arrays: Arrays) -> Self:
        stretch, drift = arrays["corrections"].tolist()
        return cls(
            arrays["weights"],
            stretch,
            drift,
            HeldOut.from_arrays(problem, under("held_out", arrays)),
            nested("forest", under("forest", arrays)),
        )


def entries(problem: Problem, modes: Sequence[Mode]) -> list[Entry]:
    if scoring.wants_one_model(problem):
        best = scoring.winner(problem, modes)
        return [Entry(best.family, best.noise, 1.0, best.modes[0])]
    ranked = sorted(scoring.contenders_of(problem, modes), key=lambda each: -each.score)
    by_family: dict[Family, Entry] = {}
    for each, share in zip(ranked, scoring.shares(problem, ranked).tolist(), strict=True):
        known = by_family.get(each.family, Entry(each.family, each.noise, 1e-9, each.modes[0]))
        by_family[each.family] = known._replace(share=known.share + share)
    networks = [entry for entry in by_family.values() if entry.family.kind == "network"]
    found = [entry for entry in by_family.values() if entry not in networks]
    if networks:
        total = sum(entry.share for entry in networks)
        rivals = [each for each in networks[1:2] if each.share >= constants.RIVAL_SHARE * total]
        found.append(networks[0]._replace(share=total, rival=next(iter(rivals), None)))
    codes = not problem.data.classes and few_codes(problem.data.target.y)
    labels = problem.data.classes or codes
    enough = constants.CLASS_FOREST_ROWS if labels else constants.NUMBER_FOREST_ROWS
    # A forest knows nothing of groups, and cannot carry a trend on.
    if folds.scheme(problem.data) == "rows" and problem.rows >= enough and problem.data.numeric:
        share = constants.CODES_FOREST_SHARE if codes else constants.FOREST_SHARE
        odds = share / (1 - share)
        found.append(Entry(forest.FAMILY, "", odds * sum(entry.share for entry in found)))
    return found


def needs_folds(problem: Problem, modes: Sequence[Mode]) -> bool:
    """Leave-one-out stands in for folds by row, for one function whose weights are identified."""
    if not problem.folds:
        return False
    if not scoring.wants_one_model(problem) or folds.scheme(problem.data) != "rows":
        return True
    function = Model.build(problem, scoring.winner(problem, modes).family).function
    return (
        not function.identified
        or function.tuning_seconds(problem.rows) > 0
        or (folds.copies(problem.data) > 0 and not problem.prior.flat)
    )


def _by_leave_one_out(problem: Problem) -> bool:
    """A quick blend is weighed on that, where it can stand in for folds. It flatters a row that has
    a copy, so most rows must have none, and only those are judged."""
    blend = problem.quick and not scoring.wants_one_model(problem)
    by_row = folds.scheme(problem.data) == "rows"
    return blend and by_row and 2 * len(folds.alone(problem.data)) > problem.rows


def units(problem: Problem, modes: Sequence[Mode]) -> list[Arrays]:
    """As many folds as the budget allows, and at least one."""
    chosen, first = entries(problem, modes), problem.folds[0]
    fitted = [entry for entry in chosen if entry.mode]
    cost = sum(entry.learner(problem, 0).seconds(first.problem) for entry in fitted)
    spare = candidates.seconds_left(problem, modes) + constants.VALIDATION_SHARE * budget.seconds(
        problem
    )
    # Few rows are cheap to fit, and need every fold.
    count = len(problem.folds)
    count = count if problem.rows <= 1000 else int(np.clip(spare / cost, 1, count))
    count *= not _by_leave_one_out(problem)
    # A forest has no need of folds: each row is out of the bag of a third of its trees.
    found = forest.Growing().units(problem) * (len(chosen) - len(fitted))
    for k, fold in enumerate(problem.folds[:count]):
        for number, entry in enumerate(fitted):
            tags = {"tag.fold": np.array(k), "tag.entry": np.array(number)}
            learner = entry.in_fold(k).learner(problem, k)
            found += [unit | tags for unit in learner.units(fold.problem)]
    return found


def tested_rows(problem: Problem, fold: int, count: int) -> Array:
    """The rows of one of `count` folds that are predicted: evenly spaced ones, if there are
    many."""
    rows = problem.folds[fold].test
    return rows[:: -(-len(rows) * count // MOST_ROWS)] if problem.rows > MOST_ROWS else rows


def _held_out(
    problem: Problem, chosen: Sequence[Entry], results: Sequence[Arrays]
) -> list[HeldOut]:
    """Each entry's predictions of the same rows."""
    each = [HeldOut([]) for _ in chosen]
    fitted = [result for result in results if "tag.fold" in result]
    count = 1 + max((int(result["tag.fold"]) for result in fitted), default=0)
    for result in fitted:
        k = int(result["tag.fold"])
        fold, rows = problem.folds[k], tested_rows(problem, k, count)
        (member,) = Learner.kinds[result["kind"].item()].members(fold.problem, result)
        each[int(result["tag.entry"])].blocks.append(Block.of(problem, member, rows, fold.train))
    every = np.arange(problem.rows)
    for entry, own in zip(chosen, each, strict=True):
        if entry.mode is None:
            for block in each[0].blocks:
                own.blocks.append(
                    block._replace(latent=forest.out_of_bag(problem, results[0], block.rows))
                )
        elif not fitted:
            rows = folds.alone(problem.data)
            rows = rows[:: -(-len(rows) // MOST_ROWS)]
            own.blocks.append(Block(rows, left_out(problem, entry.mode, rows), every))
    return each


def decide(problem: Problem, modes: Sequence[Mode], results: Sequence[Arrays]) -> Decision:
    each = _held_out(problem, chosen := entries(problem, modes), results)
    prior = np.array([entry.share for entry in chosen])
    weights, held_out, stretch, drift = np.ones(1), each[0], 1.0, 0.0
    scheme = folds.scheme(problem.data)
    free = problem.noise.precision is None and problem.observed.known_sd is None
    if len(each) > 1:
        judged = list(each)
        if scheme == "rows" and not problem.data.classes and problem.observed.lower is None:
            ranks = {c[:2]: c.modes[0].loo[1] for c in scoring.contenders_of(problem, modes)}
            for k, entry in enumerate(chosen):
                if entry[:2] in ranks:
                    judged[k] = stacking.averaged(problem, each[k], ranks[entry[:2]])
        weights, held_out = stacking.stack(problem, each, judged, prior / prior.sum())
    if scheme == "time" and not problem.data.classes:
        drift, held_out = stacking.drift(problem, held_out)
    elif (
        scheme == "rows" and free and not (problem.data.classes or scoring.wants_one_model(problem))
    ):
        stretch, held_out = stacking.stretch(problem, held_out)
    kept = nested("forest", under("forest", results[0])) if weights[-1] and results else {}
    return Decision(weights, stretch, drift, held_out, kept)


def weighted(
    problem: Problem, modes: Sequence[Mode], decision: Decision
) -> dict[tuple[Family, str], float]:
    """Each entry's weight, by its family and noise. A rival has its folds' share of it."""
    weights, count = dict[tuple[Family, str], float](), len(decision.held_out.blocks)
    for entry, weight in zip(entries(problem, modes), decision.weights.tolist(), strict=True):
        for key in (entry.in_fold(k)[:2] for k in range(count)):
            weights[key] = weights.get(key, 0.0) + weight / count
    return weights


def refits(
    problem: Problem, modes: Sequence[Mode], results: Sequence[Arrays], decision: Decision
) -> list[Arrays]:
    """What a blend still needs: its networks' fits to folds carried on to all rows.

    Those are its restarts. A network gets more of them the more weight it has.
    """
    chosen, found = entries(problem, modes), []
    # Where the folds have predicted every row, leave-one-out has nothing to add.
    covered = folds.scheme(problem.data) == "rows" and len(decision.held_out.rows) == problem.rows
    for result in (result for result in results if "tag.fold" in result):
        number, fold = int(result["tag.entry"]), int(result["tag.fold"])
        earned = decision.weights[number] > constants.RESTART_SHARE * (1 + fold)
        if earned and chosen[number].family.kind == "network":
            (mode,) = restarts.unpack(result)
            tags = {"tag.entry": result["tag.entry"], "tag.from_fold": result["tag.fold"]}
            learner = Refit(mode.search, mode.narrowing * covered)
            found += [unit | tags for unit in learner.units(problem)]
    return found
