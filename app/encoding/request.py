"""What a model's request says about its table."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class EncodingRequest:
    """`centre` is false without an intercept; `drop_first_level` is true under a flat prior.

    With `robust_scaling`, a feature's few far values have no part in its centre and scale.
    """

    target: str
    features: Sequence[str] | None = None
    categorical: Sequence[str] = ()
    task: str | None = None
    classes: Sequence[str] | None = None
    standardize: bool = True
    centre: bool = True
    robust_scaling: bool = False
    drop_first_level: bool = False
    max_classes: int = 100
