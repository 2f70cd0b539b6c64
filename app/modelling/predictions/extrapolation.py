"""The warning that rows lie outside the training data: how many, and in which columns."""

from typing import Any

import numpy as np

from app.modelling.predictions.predict import Query
from app.tables.text import counted, listing, quote
from core.values import Note

_MOST_NAMED = 5


def notes(query: Query) -> list[Note]:
    """A row can be inside every column's range, and still combine them as no training row does."""
    if not (count := int(query.extrapolating.sum())):
        return []
    columns: dict[str, dict[str, Any]] = {}
    explained = np.zeros(len(query.extrapolating), bool)
    for part, encoded in zip(query.model.parts, query.encoded, strict=True):
        for feature, rows in part.encoder.space.out_of_range(encoded.values):
            explained |= rows
            ends = feature.describe()
            found = {"column": feature.name, "count": int(rows.sum()), "row": rows.argmax() + 1}
            columns.setdefault(feature.name, found | {e: ends.get(e) for e in ("lower", "upper")})
    worst_first = sorted(columns.values(), key=lambda each: -each["count"])
    causes = [listing(map(_cause, worst_first), _MOST_NAMED)] * bool(columns)
    if unusual := count - int(explained.sum()):
        causes.append(f"the combination of values is unusual in {counted(unusual, 'row')}")
    total = len(explained)
    subject = "This row is" if total == 1 else f"{count:,} of the {total:,} rows "
    subject += "" if total == 1 else "is" if count == 1 else "are"
    statement = (
        f"{subject} outside the training data, so the answer rests on the model's form: "
        f"{'; '.join(causes)}."
    )
    facts = {"count": count, "rows": total, "columns": worst_first, "unusual": unusual}
    return [Note("extrapolating", statement, facts)]


def _cause(column: dict[str, Any]) -> str:
    name, rows = quote(column["column"]), counted(column["count"], "row")
    if column["lower"] is None:
        return f"{name} has a new level in {rows}"
    lower, upper = (
        f"{end:.6g}" if isinstance(end, float) else end
        for end in (column["lower"], column["upper"])
    )
    return f"{name} is outside {lower} to {upper} in {rows}"
