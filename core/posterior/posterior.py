"""A weighted set of members."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from core.data import Units
from core.distributions import Distribution, union
from core.posterior.member import Member
from core.values import Array, Arrays, nested, under


@dataclass(frozen=True, eq=False)
class Posterior:
    """Members, the weightiest first but a forest last, with `weights` that sum to 1.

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

    def predict(self, x: Array) -> Distribution:
        """For one block of rows: see `core.blocks.row_blocks(rows, posterior.row_values)`."""
        return union([member.predict(x) for member in self.members], self.weights)

    def thinned(self, most: int) -> Self:
        return replace(self, members=tuple(member.thinned(most) for member in self.members))

    def like_leader(self, units: Units) -> list[int]:
        """The members whose unknowns are those of the first."""
        keys = [
            (m.names(units), groups) for m, groups in zip(self.members, self.groups, strict=True)
        ]
        return [k for k, key in enumerate(keys) if key == keys[0]]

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
            tuple(Member.kinds[kind].from_arrays(under(f"member{k}", arrays)) for k, kind in kinds),
            arrays["weights"],
            tuple(tuple(arrays[f"groups{k}"].tolist()) for k, _ in kinds),
        )
