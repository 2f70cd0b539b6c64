"""What a model's request says about its table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from app.encoding.observations import Censoring

# What each of a request's `roles` makes of a column.
ROLES = {
    "censored/column": "the censoring flag",
    "noise/column": "the known error",
    "group": "the group",
}


@dataclass(frozen=True)
class EncodingRequest:
    """`centre` is false without an intercept; `drop_first_level` is true under a flat prior.

    With `robust_scaling`, a feature's few far values have no part in its centre and scale.
    With `log_features`, those that span orders of magnitude are taken in logs.
    """

    target: str
    features: Sequence[str] | None = None
    leave_out: Sequence[str] = ()
    categorical: Sequence[str] = ()
    task: str | None = None
    classes: Sequence[str] | None = None
    standardize: bool = True
    centre: bool = True
    robust_scaling: bool = False
    drop_first_level: bool = False
    max_classes: int = 100
    ordinal: bool = False
    censoring: "Censoring | None" = None
    known_error: str | None = None
    log_features: bool = False
    group: str | None = None
    time: str | None = None

    @property
    def roles(self) -> dict[str, str]:
        """The columns that have another part to play than that of a feature, by their fields."""
        named = {
            "censored/column": self.censoring and self.censoring.column,
            "noise/column": self.known_error,
            "group": self.group,
        }
        return {field: name for field, name in named.items() if name}
