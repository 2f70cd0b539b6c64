"""A fitted model as it is kept: a weighted list of parts, each an encoder and a posterior.

A plain model has one part. An average has those of its members, which may read different columns.
"""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from app.encoding.encoder import Encoder
from app.errors import refuse
from app.modelling.formats import FORMAT, upgraded
from app.tables.table import Expected
from core.data import Units
from core.posterior import Member, Posterior
from core.posterior.one_row import Predictor
from core.values import Array, Arrays, nested, under

_LOO = "loo_log_density", "loo_rank", "loo_intervals"


class Part(NamedTuple):
    weight: float
    encoder: Encoder
    posterior: Posterior

    @property
    def is_curve(self) -> bool:
        model = getattr(self.posterior.members[0], "model", None)
        return bool(model and model.function.family.equation)

    @property
    def units(self) -> Units:
        """What the core needs to give weights in the user's units."""
        encoder = self.encoder
        return Units(
            tuple(column.name for column in encoder.inputs),
            np.array([column.centre for column in encoder.inputs]),
            np.array([column.scale for column in encoder.inputs]),
            encoder.classes,
            encoder.group.levels if encoder.group else (),
            encoder.group.name if encoder.group else "",
        )


@dataclass(frozen=True, eq=False)
class StoredModel:
    """Parts, the weightiest first, whose weights sum to 1. They share a target and its classes.

    Models with one `rows_id` were fitted to the same rows and target. For each of those rows,
    `loo_log_density` is ln p(target | the other rows) in the user's units and `loo_rank` is
    its randomised rank, where the method gives them. `loo_intervals` says which rows were taken as
    intervals: see `core.analysis.common_rows`.
    """

    parts: tuple[Part, ...]
    rows_id: str
    loo_log_density: Array | None = None
    loo_rank: Array | None = None
    loo_intervals: Array | None = None

    @property
    def target(self) -> str:
        return self.parts[0].encoder.target

    @property
    def classes(self) -> tuple[str, ...]:
        """Empty for regression."""
        return self.parts[0].encoder.classes

    @cached_property
    def expected(self) -> tuple[Expected, ...]:
        """The columns that any part reads."""
        by_name = {c.name: c for part in reversed(self.parts) for c in part.encoder.expected}
        return tuple(by_name.values())

    @cached_property
    def row_values(self) -> int:
        """About how many numbers a prediction holds for each row."""
        return sum(part.posterior.row_values for part in self.parts)

    @cached_property
    def predictors(self) -> tuple[Predictor, ...]:
        """Each part's posterior, made ready to predict."""
        return tuple(Predictor(part.posterior) for part in self.parts)

    @cached_property
    def members(self) -> list[tuple[Part, Member, float]]:
        """Those of each part in turn, with their shares of the whole."""
        return [
            (part, member, part.weight * float(share))
            for part in self.parts
            for member, share in zip(part.posterior.members, part.posterior.weights, strict=True)
        ]

    @property
    def mixes_scales(self) -> bool:
        """Whether its parts' weights are on different scales of the target."""
        return len({part.encoder.outcome.transform for part in self.parts}) > 1

    def member(self, index: int) -> tuple[Part, Member, float]:
        if index >= len(self.members):
            refuse("/member", f"The members of this model are 0 to {len(self.members) - 1}.")
        part, member, _ = self.members[index]
        if not member.names(part.units):
            refuse(
                "/member",
                f"Member {index} is {member.description}, which has no weights. Ask for another.",
            )
        return self.members[index]

    def thinned(self, most: int) -> Self:
        """With at most about `most` points in each member, for uses that need many rows."""
        parts = (part._replace(posterior=part.posterior.thinned(most)) for part in self.parts)
        return replace(self, parts=tuple(parts))

    def to_arrays(self) -> Arrays:
        description = {
            "format": FORMAT,
            "rows_id": self.rows_id,
            "parts": [{"weight": p.weight, "encoder": p.encoder.to_json()} for p in self.parts],
        }
        arrays = {"description": np.frombuffer(json.dumps(description).encode(), np.uint8)}
        for index, part in enumerate(self.parts):
            arrays |= nested(f"part{index}", part.posterior.to_arrays())
        loo = {name: getattr(self, name) for name in _LOO}
        return arrays | {name: values for name, values in loo.items() if values is not None}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        description = json.loads(arrays["description"].tobytes())
        arrays = upgraded(description, arrays)
        parts = tuple(
            Part(
                part["weight"],
                Encoder.from_json(part["encoder"]),
                Posterior.from_arrays(under(f"part{index}", arrays)),
            )
            for index, part in enumerate(description["parts"])
        )
        return cls(parts, description["rows_id"], *map(arrays.get, _LOO))
