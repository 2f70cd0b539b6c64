"""The training table, as far as the model used it."""

from typing import Any, NamedTuple

import numpy as np

from app.reports.numbers import cell
from app.schemas.models import Summary
from app.tables.table import Column, Table, iso_date
from app.tables.text import counted, listing

MOST_COLUMNS = 40
# What fits on a printed page.
SHOWN_ROWS, SHOWN_COLUMNS = 8, 8


class Described(NamedTuple):
    name: str
    role: str
    values: str
    missing: int


class Columns(NamedTuple):
    """`more` columns were used than are `described`. `first` has the first cells, by column."""

    described: list[Described]
    more: int
    unused: list[str]
    first: dict[str, list[str]]


def columns(table: Table, spec: dict[str, Any], summary: Summary) -> Columns:
    features = sorted(summary.features, key=lambda name: -(summary.relevance.get(name) or 0))
    named = [
        (summary.target, "target"),
        (spec.get("group"), "group"),
        (spec.get("time"), "time"),
        ((spec.get("censored") or {}).get("column"), "censoring"),
        (spec.get("noise", {}).get("column"), "known error"),
        *((name, "feature") for name in features),
    ]
    roles: dict[str, str] = {}
    for name, role in named:
        if name and (column := table.find(name)):
            roles.setdefault(column.name, role)
    labels = {each.name for each in summary.feature_details if each.kind == "category"}
    labels |= {spec.get("group") or "", summary.target if summary.classes else ""}
    used = [table.column(name) for name in list(roles)[:MOST_COLUMNS]]
    return Columns(
        [Described(c.name, roles[c.name], _values(c, c.name in labels), c.missing) for c in used],
        len(roles) - len(used),
        [name for name in table.names if name not in roles],
        {c.name: [cell(value) for value in c.cells(0, SHOWN_ROWS)] for c in used[:SHOWN_COLUMNS]},
    )


def _values(column: Column, labels: bool) -> str:
    known = column.values[~np.isnan(column.values)]
    bounds = counted(column.censored, "bound") * bool(column.censored)
    if not len(known):
        return bounds

    def spelled(value: float) -> str:
        if column.levels:
            return column.levels[int(value)]
        return iso_date(value, column.style.offset) if column.kind == "date" else cell(float(value))

    if labels or column.levels:
        levels, counts = np.unique(known, return_counts=True)
        order = np.argsort(-counts, kind="stable")
        commonest = [f"{spelled(levels[k])} ({counts[k]:,})" for k in order[:5]]
        rest = [f"{len(levels) - 5:,} more"] * (len(levels) > 5)
        return f"{counted(len(levels), 'level')}: {listing(commonest + rest)}"
    middle = f", median {spelled(np.median(known))}" if column.kind == "number" else ""
    return f"{spelled(known.min())} to {spelled(known.max())}{middle}" + f"; {bounds}" * bool(
        bounds
    )
