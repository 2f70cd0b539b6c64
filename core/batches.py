"""Several short units as one, so that handing them to a worker does not cost more than they do."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from core.stages import Step
from core.values import Arrays, nested, under

KIND = "batch"


def batched(units: Sequence[Arrays], count: int) -> list[Arrays]:
    """`count` units, each with a run of these. They must keep no rows."""
    runs = np.array_split(np.arange(len(units)), count)
    return [_batch([units[k] for k in run], 0) for run in runs]


def unbatched(results: Sequence[Arrays]) -> list[Arrays]:
    """The results of the units that were `batched`, in their order. Others pass through."""
    return [unit for r in results for unit in (_units(r) if r["kind"] == KIND else [r])]


def advance(state: Arrays, each: Callable[[Arrays], Iterator[Step]]) -> Iterator[Step]:
    units = _units(state)
    for k in range(int(state["done"]), len(units)):
        for step in each(units[k]):
            units[k] = step.state
            yield Step(
                _batch(units, k + (step.fraction >= 1)), (k + step.fraction) / len(units), {}
            )


def _batch(units: Sequence[Arrays], done: int) -> Arrays:
    arrays = {"kind": np.array(KIND), "count": np.array(len(units)), "done": np.array(done)}
    for k, unit in enumerate(units):
        arrays |= nested(f"unit{k}", unit)
    return arrays


def _units(batch: Arrays) -> list[Arrays]:
    return [under(f"unit{k}", batch) for k in range(int(batch["count"]))]
