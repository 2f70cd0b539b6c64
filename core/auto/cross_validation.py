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
from core.inference.laplace.approximation import Mode
from core.inference.laplace.restarts import Refit, Restart
from core.inference.learner import Learner
from core.model import Model
from core.problem import Family, Problem
from core.validation.held_out import Block, HeldOut
from core.values import Array, Arrays, nested, under

# Enough held-out rows to weigh and judge by. More would only cost time.
MOST_ROWS = 2000


class Entry(NamedTuple):
    """A family that goes to the folds, the noise that suits it best, and its share by score."""

    family: Family
    noise: str
    share: float

    def learner(self, number: int) -> Learner:
        if self.family == forest.FAMILY:
            return forest.Growing()
        return Restart(self.family, number, (self.noise,))


class Decision(NamedTuple):
    """`weights` has one value for each entry, in order. See `stacking` for the rest."""

    weights: Array
    stretch: float
    drift: float
    held_out: HeldOut

    def to_arrays(self) -> Arrays:
        figures = {"weights": self.weights, "corrections": np.array([self.stretch, self.drift])}
        return figures | nested("held_out", self.held_out.to_arrays())

    @classmethod
    def from_arrays(cls, problem: Problem, arrays: Arrays) -> Self:
        stretch, drift = arrays["corrections"].tolist()
        return cls(
            arrays["weights"],
            stretch,
            drift,
            HeldOut.from_arrays(problem, under("held_out", arrays)),
        )


def entries(problem: Problem, modes: Sequence[Mode]) -> list[Entry]:
    if scoring.wants_one_model(problem):
        best = scoring.winner(problem, modes)
        return [Entry(best.family, best.noise, 1.0)]
    ranked = sorted(scoring.contenders_of(problem, modes), key=lambda each: -each.score)
    by_family: dict[Family, Entry] = {}
    for each, share in zip(ranked, scoring.shares(problem, ranked).tolist(), strict=True):
        known = by_family.get(each.family, Entry(each.family, each.noise, 1e-9))
        by_family[each.family] = known._replace(share=known.share + share)
    networks = [entry for entry in by_family.values() if entry.family.kind == "network"]
    least = constants.RIVAL_SHARE * sum(entry.share for entry in networks)
    found = [entry for entry in by_family.values() if entry not in networks]
    found += networks[:1] + [entry for entry in networks[1:2] if entry.share >= least]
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


def units(problem: Problem, modes: Sequence[Mode]) -> list[Arrays]:
    """As many folds as the budget allows, and at least one."""
    chosen, first = entries(problem, modes), problem.folds[0]
    cost = sum(entry.learner(0).seconds(first.problem) for entry in chosen)
    spare = candidates.seconds_left(problem, modes) + constants.VALIDATION_SHARE * budget.seconds(
        problem
    )
    # Few rows are cheap to fit, and need every fold.
    count = (
        len(problem.folds)
        if problem.rows <= 1000
        else int(np.clip(spare / cost, 1, len(problem.folds)))
    )
    found = []
    for k, fold in enumerate(problem.folds[:count]):
        screened = any(entry.family.left_out for entry in chosen)
        left_out = irrelevant_inputs(fold.problem) if screened else ()
        for number, entry in enumerate(chosen):
            if entry.family.left_out:  # Screening must not see the held-out rows either.
                entry = entry._replace(family=replace(entry.family, left_out=left_out))
            tags = {"tag.fold": np.array(k), "tag.entry": np.array(number)}
            found += [unit | tags for unit in entry.learner(1 + k).units(fold.problem)]
    return found


def tested_rows(problem: Problem, fold: int, count: int) -> Array:
    """The rows of one of `count` folds that are predicted: evenly spaced ones, if there are
    many."""
    rows = problem.folds[fold].test
    return rows[:: -(-len(rows) * count // MOST_ROWS)] if problem.rows > MOST_ROWS else rows


def decide(problem: Problem, modes: Sequence[Mode], results: Sequence[Arrays]) -> Decision:
    chosen, count = entries(problem, modes), 1 + max(int(result["tag.fold"]) for result in results)
    each = [HeldOut([]) for _ in chosen]
    for result in results:
        k = int(result["tag.fold"])
        fold, rows = problem.folds[k], tested_rows(problem, k, count)
        (member,) = Learner.kinds[result["kind"].item()].members(fold.problem, result)
        each[int(result["tag.entry"])].blocks.append(Block.of(problem, member, rows, fold.train))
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
    return Decision(weights, stretch, drift, held_out)


def weighted(
    problem: Problem, modes: Sequence[Mode], decision: Decision
) -> dict[tuple[Family, str], float]:
    """Each entry's weight, by its family and noise."""
    keys = [entry[:2] for entry in entries(problem, modes)]
    return dict(zip(keys, decision.weights.tolist(), strict=True))


def refits(
    problem: Problem, modes: Sequence[Mode], results: Sequence[Arrays], decision: Decision
) -> list[Arrays]:
    """What a blend still needs: its forest, and its networks' fits to folds carried on to all rows.

    Those are its restarts. A network gets more of them the more weight it has.
    """
    chosen, weights = entries(problem, modes), weighted(problem, modes, decision)
    found = forest.Growing().units(problem) if weights.get((forest.FAMILY, "")) else []
    for result in results:
        family, fold = chosen[int(result["tag.entry"])].family, int(result["tag.fold"])
        for mode in restarts.unpack(result) if family.kind == "network" else ():
            if weights[family, mode.search.model.likelihood.noise] > constants.LEAST_SHARE * (
                1 + fold
            ):
                found += [
                    unit | {"tag.entry": result["tag.entry"]}
                    for unit in Refit(mode.search).units(problem)
                ]
    return found
