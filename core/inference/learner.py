"""Learners: the units of work whose results `auto` chooses among and blends."""

from abc import abstractmethod
from collections.abc import Iterator

from core.parts import Part
from core.posterior import Member
from core.problem import Problem
from core.stages import Step
from core.values import Arrays


class Learner(Part):
    @abstractmethod
    def seconds(self, problem: Problem) -> float:
        """Its cost on a nominal core. Budgets are spent in these, never by the clock."""

    @abstractmethod
    def units(self, problem: Problem) -> list[Arrays]:
        """Its starting states. Each has the learner's `kind`."""

    @staticmethod
    @abstractmethod
    def advance(problem: Problem, state: Arrays) -> Iterator[Step]:
        """The last state holds what was learned."""

    @staticmethod
    def members(problem: Problem, result: Arrays) -> list[Member]:
        """What a finished unit learned."""
        return []
