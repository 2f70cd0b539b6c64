"""Features that give the target away, and so will be unknown when a prediction is needed."""

from collections.abc import Sequence

import numpy as np

from app.encoding.features import Feature
from app.tables.text import quoted
from core.preprocessing.leaks import LEAST_ROWS, determines, exact_sum
from core.values import Array, Note, Remedy


def leak_notes(
    features: Sequence[Feature], columns: Sequence[Array], y: Array, classes: bool
) -> list[Note]:
    """`columns` holds each feature's values or level codes on the rows of `y`."""
    if len(y) < LEAST_ROWS or len(features) < 2 or y.min() == y.max():
        return []
    pairs = list(zip(features, columns, strict=True))
    names = [f.name for f, values in pairs if determines(values, f.kind == "category", y, classes)]
    if not classes:
        numbers = [(f.name, v) for f, v in pairs if f.kind == "number" and np.isnan(v).mean() < 0.1]
        terms = exact_sum([values for _, values in numbers], y) if numbers else []
        names += [numbers[index][0] for index in terms if numbers[index][0] not in names]
    if not names:
        return []
    statement = (
        f"The target can be worked out exactly from {quoted(names)}, so the error bars may be too "
        "good to be true."
    )
    remedy = Remedy("model", "leave_out", names, "if that is not known before the target is", "add")
    return [Note("target_leak", statement, {"columns": names}, (remedy,))]
