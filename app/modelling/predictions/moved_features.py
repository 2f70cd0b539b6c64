"""The warning that the features of a batch have moved from those of the training rows.

It needs only what the encoder keeps, so it serves imported models and those of earlier releases.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from app.encoding.encoder import Encoded, Encoder
from app.encoding.features import Feature
from app.encoding.inputs import sample_rows
from app.modelling.predictions.predict import Query
from app.tables.text import listing, quote
from core.analysis import drift
from core.values import Array, Note

LEAST_ROWS = 100
# A larger batch is judged by a sample of this many rows, so the check takes a fixed time.
MOST_ROWS = 5000
_LEAST_KNOWN = 30
_MOST_NAMED = 10


class _Sizes(NamedTuple):
    """The independent rows that the training table and the batch are worth."""

    trained: float
    rows: float


def notes(query: Query, summary: dict[str, Any], time: str | None) -> list[Note]:
    """The `time` column is meant to move, so it only orders the rows."""
    trained, count = summary.get("rows_used", 0), query.table.row_count
    by_time = (summary.get("validation") or {}).get("scheme") == "time"
    if trained < 3 or (by_time and time is None):  # An average does not say which is its time.
        return []
    subjects = {
        feature.name: (part.encoder, encoded, index)
        for part, encoded in reversed([*zip(query.model.parts, query.encoded, strict=True)])
        for index, feature in enumerate(part.encoder.features)
    }
    if time in subjects:
        _, encoded, index = subjects.pop(time)
        rows = np.argsort(encoded.values.columns[index], kind="stable")[-MOST_ROWS:]
    else:
        rows = np.random.default_rng(0).choice(count, min(count, MOST_ROWS), replace=False)
    moved = []
    with np.errstate(all="ignore"):
        for name, (encoder, encoded, index) in subjects.items():
            known = rows[~np.isnan(encoded.values.columns[index][rows])]
            if len(known) < _LEAST_KNOWN:
                continue
            # The training rows are taken to lack the feature as often as these do.
            sizes = _Sizes(trained * len(known) / len(rows), len(known))
            values = encoded.values.columns[index][known]
            if time is not None or encoder.group:
                sizes = _dependent(sizes, query, encoder, index, values, known, time is not None)
            if min(sizes) < 2:
                continue
            tests = list(_tests(encoder, encoded, index, known, sizes))
            size, change = max(tests, key=lambda test: test[0])
            if size > drift.threshold(len(subjects) * len(tests), sizes.trained):
                moved.append((size, name, change))
    if not moved:
        return []
    moved.sort(reverse=True)
    changes = [f"{quote(name)} {change}" for _, name, change in moved]
    statement = (
        f"These rows differ from the training rows beyond chance: {listing(changes, _MOST_NAMED)}. "
        "If they were not chosen so, check their units, and evaluate the model on some of them."
    )
    return [Note("drift", statement, {"columns": [name for _, name, _ in moved]})]


def _tests(
    encoder: Encoder, encoded: Encoded, index: int, rows: Array, sizes: _Sizes
) -> Iterator[tuple[float, str]]:
    """Each way in which a feature can move: by how many standard errors, and in words."""
    feature, values = encoder.features[index], encoded.values.columns[index][rows]
    if feature.kind == "category":
        yield from _level_tests(feature, values, sizes)
        return
    space = encoder.space
    own = next(at for at, each in enumerate(space.inputs) if each.feature == index)
    # The mean and deviation of a very large table are those of a sample.
    trained = min(sizes.trained, len(sample_rows(int(sizes.trained), len(space.inputs))))
    mean, sd = space.joint.mean[own], space.joint.sd[own]
    shift = drift.mean_moved(encoded.x[rows, own], mean, sd, trained, sizes.rows)
    up, down = ("later", "earlier") if feature.kind == "date" else ("higher", "lower")
    yield abs(shift), f"is {up if shift > 0 else down} on average"
    outside = np.mean((values < feature.lower) | (values > feature.upper))
    (wider,) = drift.shares_moved(np.array([outside]), np.array([2 / (sizes.trained + 1)]), *sizes)
    yield wider, f"is outside its training range in {outside:.0%} of the rows"


def _level_tests(feature: Feature, codes: Array, sizes: _Sizes) -> Iterator[tuple[float, str]]:
    known = np.array([0.0, *feature.shares])
    found = np.bincount(codes.astype(int) + 1, minlength=len(known)) / len(codes)
    levels = ["a new level", *map(quote, feature.levels)]
    moves = np.abs(drift.shares_moved(found, known, *sizes))
    for level, size, now, before in zip(levels, moves, found, known, strict=True):
        yield size, f"is {level} in {now:.0%} of the rows, against {before:.0%}"


def _dependent(
    sizes: _Sizes,
    query: Query,
    encoder: Encoder,
    index: int,
    values: Array,
    rows: Array,
    in_time: bool,
) -> _Sizes:
    """Rows of one group, or close in time, count as fewer. The batch shows how alike they are."""
    feature = encoder.features[index]
    if feature.kind == "category":
        values = (values == feature.typical).astype(float)
    if in_time:
        worth = drift.worth_in_time(values)
        sizes = _Sizes(sizes.trained * worth, sizes.rows * worth)
    if encoder.group is None:
        return sizes
    column = query.table.find(encoder.group.name)
    groups = np.nan_to_num(column.values[rows], nan=-1) if column else np.zeros(len(rows))
    correlation = drift.within_groups(values, groups)
    shares = np.unique(groups, return_counts=True)[1] / len(groups), np.array(encoder.group.shares)
    # Σ share² is the chance that two rows are of one group.
    rows_worth, trained_worth = (
        min(size, 1 / ((1 - correlation) / max(size, 1) + correlation * float(each @ each)))
        for size, each in zip((sizes.rows, sizes.trained), shares, strict=True)
    )
    return _Sizes(trained_worth, rows_worth)
