"""What a model's request says about its table."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class EncodingRequest:
    """`centre` is false without an intercept; `drop_first_level` is true under a flat prior."""

    target: str
    features: Sequence[str] | None = None
    categorical: Sequence[str] = ()
    task: str | None = None
    classes: Sequence[str] | None = None
    standardize: bool = True
    centre: bool = True
    drop_first_level: bool = False
    max_classes: int = 100
