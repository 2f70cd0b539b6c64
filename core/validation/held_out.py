"""Predictions of rows by fits that did not learn from them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from core.distributions import ClassMixture, Distribution, Mixture
from core.distributions.distribution import randomised
from core.posterior import Member
from core.problem import Problem
from core.validation.leave_one_out import LeaveOneOut
from core.values import Array, Arrays, nested, under


class Block(NamedTuple):
    """Some `rows`, their distribution on the latent scale, and the rows that it was learned from.

    Under leave-one-out that is every row, and each was left out of its own prediction.
    """

    rows: Array
    latent: Distribution
    train: Array

    @classmethod
    def of(cls, problem: Problem, member: Member, rows: Array, train: Array) -> Self:
        latent = member.latent(problem.x[rows])
        return cls(rows, latent.with_known_error(problem.observed, rows), train)


@dataclass(frozen=True)
class HeldOut:
    blocks: list[Block]

    @property
    def rows(self) -> Array:
        """Forecasts from several origins may hold a row more than once."""
        return self.each(lambda block: block.rows)

    def each(self, figure: Callable[[Block], Array], axis: int = 0) -> Array:
        """A figure of every block, end to end."""
        return np.concatenate([figure(block) for block in self.blocks], axis=axis)

    def log_likelihood(self, problem: Problem) -> Array:
        """In the target's units."""
        latent = self.each(lambda b: b.latent.log_likelihood(problem.observed.take(b.rows)))
        return np.asarray(np.maximum(latent, -1e6) + problem.log_jacobian[self.rows])

    def ranks(self, problem: Problem) -> Array:
        return self.each(lambda b: b.latent.ranks(problem.observed.take(b.rows)), axis=1)

    def by_row(self, problem: Problem) -> LeaveOneOut | None:
        """In the rows' own order, if each is predicted once."""
        order = np.argsort(self.rows)
        if not np.array_equal(self.rows[order], np.arange(problem.rows)):
            return None
        ranks = None if problem.data.classes else randomised(self.ranks(problem)[:, order])
        return LeaveOneOut(self.log_likelihood(problem)[order], ranks)

    def to_arrays(self) -> Arrays:
        arrays = {"count": np.array(len(self.blocks))}
        for k, (rows, latent, train) in enumerate(self.blocks):
            arrays |= nested(f"latent{k}", vars(latent)) | {f"rows{k}": rows, f"train{k}": train}
        return arrays

    @classmethod
    def from_arrays(cls, problem: Problem, arrays: Arrays) -> Self:
        kind = ClassMixture if problem.data.classes else Mixture
        numbers = range(int(arrays["count"]))
        return cls(
            [
                Block(arrays[f"rows{k}"], kind(**under(f"latent{k}", arrays)), arrays[f"train{k}"])
                for k in numbers
            ]
        )
