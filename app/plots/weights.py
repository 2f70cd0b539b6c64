"""The weights that a plot is asked about."""

import numpy as np

from app.modelling.rules import refuse
from app.plots.subject import Subject
from app.tables.text import match_names, quote, quoted
from core.analysis.weights import Units, to_user_units
from core.blocks import row_blocks
from core.model import Model
from core.values import Array


def chosen(subject: Subject, names: list[str]) -> list[int]:
    """Where the weights named by `weight` are; by default those of the most relevant features."""
    asked = subject.options.weight
    if not asked and len(names) <= 2:
        return list(range(len(names)))
    if not asked:
        features = subject.by_relevance(list(subject.relevance))
        relevant = [names.index(name) for name in features if name in names]
        others = [index for index, name in enumerate(names) if not name.startswith("intercept")]
        return list(dict.fromkeys([*relevant, *others, *range(len(names))]))[:2]
    found = []
    for name, index in zip(asked, match_names(asked, names), strict=True):
        if index is None:
            refuse("/weight", f"The model has no weight {quote(name)}: {quoted(names, 20)}.")
        found.append(index)
    return list(dict.fromkeys(found))


def in_user_units(model: Model, units: Units, indices: list[int]) -> tuple[Array, Array]:
    """These weights, as reported, are offset + w @ matrix. Returns the offset and the matrix."""
    size = model.network.size
    blocks = (np.eye(b.stop - b.start, size, b.start) for b in row_blocks(size, size))
    matrix = [to_user_units(model, units, block, shift=False)[:, indices] for block in blocks]
    return to_user_units(model, units, np.zeros(size))[indices], np.vstack(matrix)
