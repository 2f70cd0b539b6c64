"""The weights that a plot is asked about."""

from app.errors import refuse
from app.plots.subject import Subject
from app.tables.text import match_names, quote, quoted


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
