"""Which of the rows that a model is scored on are its own training rows."""

import math
from collections.abc import Callable

import numpy as np

from app.encoding.target import rows_id
from app.modelling.predictions.predict import Query
from app.tables.table import Table
from core.values import Action, Array, Note

# A training table with more cells than this is not read again, and is known only as a whole.
MOST_CELLS = 2_000_000
# Fewer training rows than this share of the rows hardly change a score.
LEAST_SHARE = 0.1


def training_rows(query: Query, load_training: Callable[[], Table | None]) -> int:
    """How many of the labelled rows are, or 0 where new rows could match as often by chance."""
    model, count = query.model, int(query.labelled.sum())
    encoder, trained = (
        model.parts[0].encoder,
        0 if model.loo_log_density is None else len(model.loo_log_density),
    )
    same_targets = rows_id(encoder.outcome, query.targets[query.labelled]) == model.rows_id
    table = load_training() if 0 < trained * len(model.expected) <= MOST_CELLS else None
    if table is None:
        return count * same_targets
    known, copies = np.unique(_marks(Query(model, table)), return_counts=True)
    seen = int(np.isin(_marks(query), known).sum())
    # A new row matches about as often as a training row matches another (Good 1953).
    chance = float(copies[copies > 1].sum() / copies.sum())
    error = math.sqrt(chance * (1 - chance) * count * (1 + count / trained))
    beyond = seen - chance * count > max(3 * error, LEAST_SHARE * count)
    # Where features and target take few values, a lone match says nothing.
    return seen * ((same_targets and seen == count) or (beyond and (seen > 2 or not chance)))


def _marks(query: Query) -> Array:
    """The bytes of each labelled row's features and target."""
    columns = [column for encoded in query.encoded for column in encoded.values.columns]
    cells = np.column_stack([*columns, query.targets])[query.labelled]
    cells = np.ascontiguousarray(np.where(np.isnan(cells), np.inf, cells + 0.0))
    return cells.view(f"V{cells.itemsize * cells.shape[1]}").ravel()


def training_notes(seen: int, count: int) -> list[Note]:
    which = "These are" if seen == count else f"{seen:,} of these {count:,} rows are"
    statement = (
        f"{which} rows that the model learned from, so the scores flatter it. Send new rows."
    )
    held_out = Action(
        "read_validation", "read `validation` in its summary", "to see its held-out scores"
    )
    return [Note("training_rows", statement, {"count": seen, "rows": count}, (held_out,))] * bool(
        seen
    )
