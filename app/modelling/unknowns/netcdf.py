"""Draws as a NetCDF file in the layout that ArviZ reads."""

from typing import IO

import h5netcdf
import h5py  # type: ignore[import-untyped]
import numpy as np

from core.analysis.draws import Draws
from core.distributions.distribution import resample
from core.values import Array, Note

_TEXT = h5py.string_dtype()


def to_netcdf(drawn: Draws, model_id: str, count: int, max_values: int, content: IO[bytes]) -> None:
    """The group `posterior` has `weights`, `noise_precision` and `prior_precision`."""
    if drawn.log_weights is not None:
        drawn = _resampled(drawn, drawn.log_weights, min(count, max_values // len(drawn.names)))
    chains, draws, _ = drawn.positions.shape
    coordinates: dict[str, Array] = {"chain": np.arange(chains), "draw": np.arange(draws)}
    coordinates["weight"] = np.array(drawn.names, _TEXT)
    variables: dict[str, tuple[tuple[str, ...], Array]] = {}
    variables["weights"] = (("weight",), drawn.positions)
    # A precision that was fixed is no draw, and ArviZ cannot diagnose a constant.
    if drawn.noise_precision is not None and np.ptp(drawn.noise_precision):
        variables["noise_precision"] = ((), drawn.noise_precision)
    if groups := {name: v for name, v in drawn.prior_precision.items() if np.ptp(v)}:
        coordinates["group"] = np.array(list(groups), _TEXT)
        variables["prior_precision"] = (("group",), np.stack(list(groups.values()), axis=-1))

    with h5netcdf.File(content, "w") as file:
        group = file.create_group("posterior")
        group.attrs["inference_library"] = "errorbar"
        group.attrs["model_id"] = model_id
        if drawn.notes:
            group.attrs["warnings"] = " ".join(note.message for note in drawn.notes)
        group.dimensions = {name: len(values) for name, values in coordinates.items()}
        for name, values in coordinates.items():
            group.create_variable(name, (name,), data=values)
        for name, (dimensions, values) in variables.items():
            group.create_variable(name, ("chain", "draw", *dimensions), data=values)


def _resampled(drawn: Draws, log_weights: Array, count: int) -> Draws:
    """ArviZ counts all draws alike, so each is repeated as often as its weight calls for."""
    kept = resample(np.exp(log_weights - log_weights.max()).ravel(), count)
    places = np.unravel_index(np.random.default_rng(0).permutation(kept), log_weights.shape)
    noise = drawn.noise_precision
    statement = f"Weighted draws were resampled into {count:,} that count alike."
    return drawn._replace(
        positions=drawn.positions[places][None],
        log_weights=None,
        noise_precision=None if noise is None else noise[places][None],
        prior_precision={name: v[places][None] for name, v in drawn.prior_precision.items()},
        notes=(*drawn.notes, Note("resampled", statement, {"count": count})),
    )
