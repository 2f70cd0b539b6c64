"""Growing a random forest (Breiman 2001), and calibrating it on each tree's out-of-bag rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from core import folds
from core.data import Data
from core.distributions import Distribution
from core.distributions.outcomes import few_codes
from core.inference.laplace import restarts
from core.inference.laplace.restarts import Restart
from core.inference.learner import Learner
from core.model import Model
from core.posterior import Gaussian, Member
from core.posterior.forest import Forest, Trees, chances, summaries
from core.problem import Family, Problem
from core.stages import Step, pulse
from core.values import Array, Arrays, nested, under

FOREST_STREAM = 11
FAMILY = Family("forest")
TREES, QUICK_TREES = 100, 32
# The numbers that all leaves hold together. Past it, trees stop growing.
MOST_VALUES = 600_000
MOST_BAG = 20_000
# Rows in a leaf, at least: a mean needs a few, and a vote only one.
NUMBER_LEAF, CLASS_LEAF = 3, 1
SMOOTHINGS = np.array(list(product([0.003, 0.01, 0.03, 0.1, 0.3], [0.7, 0.85, 1, 1.2, 1.5, 2])))


@Learner.register
@dataclass(frozen=True)
class Growing(Learner):
    kind = "forest"

    def seconds(self, problem: Problem) -> float:
        bag = min(problem.rows, MOST_BAG)
        return TREES * (5e-4 + 1.5e-8 * bag * math.log(bag + 1) * _tried(problem.data))

    def units(self, problem: Problem) -> list[Arrays]:
        return [{"kind": np.array(self.kind)}]

    @staticmethod
    def advance(problem: Problem, state: Arrays) -> Iterator[Step]:
        trees, in_bag = _grow(problem)
        rows = problem.generator(FOREST_STREAM, 1).permutation(problem.rows)[:3000]
        average = trees.average(problem.x[rows], ~in_bag[rows])
        if problem.data.classes:
            own = np.arange(len(rows)), problem.observed.y[rows]
            best = max(SMOOTHINGS, key=lambda each: np.log(chances(average, each)[own]).sum())
            forest = Forest(trees, None, best)
        else:
            unit = [_numbers(problem).std()] if few_codes(problem.data.target.y) else []
            forest = Forest(trees, _head(problem, rows, summaries(average)), np.array(unit))
        yield Step(
            nested("forest", forest.to_arrays()) | {"in_bag": np.packbits(in_bag, 1)}, 1.0, {}
        )

    @staticmethod
    def members(problem: Problem, result: Arrays) -> list[Member]:
        return [Forest.from_arrays(under("forest", result))]


def out_of_bag(problem: Problem, result: Arrays, rows: Array) -> Distribution:
    """These rows on the latent scale, each as predicted by the trees that did not learn from it."""
    forest = Forest.from_arrays(under("forest", result))
    in_bag = np.unpackbits(result["in_bag"][rows], 1, len(forest.trees.roots))
    latent = forest.given(forest.trees.average(problem.x[rows], in_bag == 0))
    return latent.with_known_error(problem.observed, rows)


def _tried(data: Data) -> int:
    """How many inputs each split chooses among."""
    inputs = len(data.numeric)
    return max(1, min(math.ceil(inputs / 3), round(3 * math.sqrt(inputs))), min(inputs, 2))


def _numbers(problem: Problem) -> Array:
    """The latent target, with a row that is only a bound set one deviation past it."""
    lower, upper = problem.observed.range
    side = np.isinf(upper) * 1.0 - np.isinf(lower)
    return np.asarray(problem.observed.y + np.sqrt(problem.target_variance) * side)


def _grow(problem: Problem) -> tuple[Trees, Array]:
    """The trees, and the (rows, trees) truth of whether each has learned from a row."""
    from sklearn import config_context
    from sklearn.tree import DecisionTreeRegressor

    rng, classes, observed = (
        problem.generator(FOREST_STREAM),
        problem.data.classes,
        problem.observed,
    )
    x = np.ascontiguousarray(problem.x.clip(-1e30, 1e30), np.float32)
    if classes:  # squared error on indicators is Gini's impurity
        y = values = (observed.y[:, None] == np.arange(classes)).astype(float)
    else:
        y = _numbers(problem)
        y = ((y - y.mean()) / (y.std() or 1))[:, None]
        values = np.hstack([y, y * y])
    leaves = MOST_VALUES // TREES // values.shape[1]
    codes = not classes and few_codes(problem.data.target.y)
    options = {
        # Cuts at random share a gap between two codes. The best cuts would all fall at its middle.
        "splitter": "random" if codes else "best",
        "max_features": _tried(problem.data),
        "min_samples_leaf": CLASS_LEAF if classes or codes else NUMBER_LEAF,
        "max_leaf_nodes": leaves if leaves < problem.rows else None,
        "random_state": np.random.RandomState(rng.integers(2**31)),
    }
    grown, in_bag = [], np.zeros((problem.rows, QUICK_TREES if problem.quick else TREES), bool)
    # Copies of a row are in a bag or out of it together.
    count = int((units := folds.together(problem.data)).max()) + 1
    for number in range(in_bag.shape[1]):
        pulse()
        drawn = rng.integers(count, size=count * min(problem.rows, MOST_BAG) // problem.rows)
        counts = np.bincount(drawn, minlength=count)[units]
        counts = counts[bag := counts.nonzero()[0]]
        with config_context(assume_finite=True, skip_parameter_validation=True):
            tree = DecisionTreeRegressor(**options).fit(x[bag], y[bag], 1.0 * counts, False).tree_
        totals = np.zeros((tree.node_count, 1 + values.shape[1]))
        np.add.at(
            totals,
            tree.apply(x[bag]),
            counts[:, None] * np.column_stack([0 * counts + 1, values[bag]]),
        )
        in_bag[bag, number] = True
        grown.append((tree, totals))
    return _joined(grown), in_bag


def _joined(grown: list[tuple[Any, Array]]) -> Trees:
    roots = np.cumsum([0, *(tree.node_count for tree, _ in grown)])[:-1]
    inputs, thresholds = (
        np.concatenate([getattr(tree, name) for tree, _ in grown])
        for name in ("feature", "threshold")
    )
    children = np.vstack(
        [
            root + np.column_stack([t.children_left, t.children_right])
            for root, (t, _) in zip(roots, grown, strict=True)
        ]
    )
    totals = np.vstack([totals for _, totals in grown])[inputs < 0]
    inputs[inputs < 0] = -1 - np.arange(len(totals))
    values = (totals[:, 1:] / totals[:, :1]).astype(np.float32)
    return Trees(roots, inputs.astype(np.int32), thresholds, children.astype(np.int32), values)


def _head(problem: Problem, rows: Array, inputs: Array) -> Gaussian:
    """A linear model of the target on the forest's out-of-bag mean and spread."""
    data = Data(inputs, problem.data.target.take(rows), 0, ("mean", "spread"), (0, 1), (True, True))
    small = replace(problem, data=data)
    restart = Restart(Family("linear"), 0, Model.build(small).likelihood.noises(small)[-1:])
    *_, last = Restart.advance(small, restart.units(small)[-1])
    return restarts.unpack(last.state)[0].member(small)[0]
