"""Linear and polynomial functions: one layer."""

from dataclasses import replace

import numpy as np

from core.data import Units
from core.functions.function import Function
from core.functions.layered import Layered
from core.functions.priors import WeightPrior
from core.likelihoods import Likelihood
from core.problem import Problem
from core.values import Array

# The square of a large coefficient, for an input and a target of unit variance.
LARGE_SQUARE = 4.0
# Coefficients are left wide up to this degree, with at least so many rows for each; for classes,
# so many rows outside the commonest. Beyond that, least squares would predict too badly.
MOST_DEGREE, ROWS_A_TERM, EVENTS_A_TERM = 2, 2, 5
# More levels than this measure their own spread, and are shrunk by it, as random effects are.
MOST_LEVELS = 10


@Function.register
class Linear(Layered):
    kind = "linear"
    linear = True
    slopes_by_group = True

    def prior(self, problem: Problem, likelihood: Likelihood) -> WeightPrior:
        """Where the user names this family, its coefficients are an answer, and must cover.

        An α that is learned from one or two weights, and then taken as known, shrinks a weak one
        and narrows its interval. So each feature's α also counts one large weight.
        """
        prior, terms = super().prior(problem, likelihood), self.shapes[0][0]
        named = problem.family.kind == self.kind and self.family.degree <= MOST_DEGREE
        room = problem.rows / ROWS_A_TERM
        if problem.data.classes:
            room = (
                problem.rows - np.bincount(problem.data.target.y).max(initial=0)
            ) / EVENTS_A_TERM
        if not named or room < max(len(self.factors), 1):
            return prior
        sample = problem.x[:: 1 + problem.rows // 2000]
        variances = np.where(problem.data.numeric, sample.var(axis=0), 0)
        variances[variances == 0] = 1
        sizes = [variances[i] ** power for i, power in self.terms]
        sizes += [variances[i] * variances[j] for i, j in self.pairs]
        groups = prior.index.reshape(terms, -1)[int(self.intercept) :, 0]
        count = np.bincount(groups, minlength=len(prior.names))
        wide = (prior.roles == "input") & (count <= MOST_LEVELS)
        least = np.full(len(count), np.inf)
        np.minimum.at(least, groups, sizes)
        large = LARGE_SQUARE * problem.target_variance / least
        return replace(
            prior,
            roles=np.where(wide, "coefficient", prior.roles),
            variance=np.where(wide, large, prior.variance),
            start=np.divide(1, large, out=prior.start.copy(), where=wide),
        )

    def involved_inputs(self, direction: Array) -> list[int]:
        sizes = np.abs(direction[int(self.intercept) :])
        large = sizes > 0.01 * sizes.max(initial=0)
        return sorted({i for k in np.flatnonzero(large) for i in self.factors[k]})

    def weight_names(self, units: Units, suffixes: list[str]) -> list[str]:
        terms = ["intercept"] * self.intercept + [
            units.input_names[i] + (f"^{power}" if power > 1 else "") for i, power in self.terms
        ]
        terms += [f"{units.input_names[i]}*{units.input_names[j]}" for i, j in self.pairs]
        return [term + suffix for term in terms for suffix in suffixes]


@Function.register
class Polynomial(Linear):
    kind = "polynomial"
