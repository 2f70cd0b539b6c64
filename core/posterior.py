"""The weighted set of hypotheses that every method produces and every answer sums over."""

from dataclasses import dataclass
from typing import ClassVar, Protocol, Self

import numpy as np

from core.families.hypotheses import Hypotheses
from core.members import Cells, Gaussian, Points
from core.predictive import Predictive, union
from core.values import Array, Arrays


class Member(Protocol):
    kind: ClassVar[str]

    @property
    def row_values(self) -> int:
        """About how many numbers `predict` holds for each row, to size blocks of rows by."""

    def predict(self, x: Array) -> Predictive: ...

    def to_arrays(self) -> Arrays: ...

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self: ...


MEMBER_KINDS: dict[str, type[Member]] = {
    "gaussian": Gaussian,
    "points": Points,
    "cells": Cells,
    "hypotheses": Hypotheses,
}


@dataclass(frozen=True, eq=False)
class Posterior:
    """Members, the weightiest first, with `weights` that sum to 1.

    `groups[k]` names the prior's groups in member k.
    """

    members: tuple[Member, ...]
    weights: Array
    groups: tuple[tuple[str, ...], ...]

    @classmethod
    def of(cls, member: Member, groups: tuple[str, ...] = ()) -> Self:
        return cls((member,), np.ones(1), (groups,))

    @property
    def row_values(self) -> int:
        return sum(member.row_values for member in self.members)

    def predict(self, x: Array) -> Predictive:
        """For one block of rows: see `core.blocks.row_blocks(rows, posterior.row_values)`."""
        return union([member.predict(x) for member in self.members], self.weights)

    def to_arrays(self) -> Arrays:
        arrays = {"weights": self.weights, "kinds": np.array([m.kind for m in self.members])}
        for k, member in enumerate(self.members):
            arrays |= nested(f"member{k}", member.to_arrays())
            arrays[f"groups{k}"] = np.array(self.groups[k], dtype=str)
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        kinds = list(enumerate(arrays["kinds"].tolist()))
        return cls(
            tuple(MEMBER_KINDS[kind].from_arrays(under(f"member{k}", arrays)) for k, kind in kinds),
            arrays["weights"],
            tuple(tuple(arrays[f"groups{k}"].tolist()) for k, _ in kinds),
        )


def nested(prefix: str, arrays: Arrays) -> Arrays:
    """The arrays under a prefix, to be stored beside others."""
    return {f"{prefix}.{name}": values for name, values in arrays.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    """The inverse of `nested`."""
    start = f"{prefix}."
    return {name[len(start) :]: v for name, v in arrays.items() if name.startswith(start)}
