"""What rows say of a number target: values, bounds and known errors."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from app.encoding.features import Levels
from app.tables.table import Column
from app.tables.text import counted, label, place, quote
from core.data import Observations
from core.values import ASK, Array, Note, Remedy

OTHER_FLAG = Remedy("model", "censored.value", ASK, "if another value marks a bound")


class Censoring(NamedTuple):
    """Where `column` has the label `value`, the target is a bound on this `side`."""

    column: str
    value: str
    side: str

    def rows(self, status: Column) -> Array:
        return np.asarray(Levels((self.value,)).codes(status) == 0)


def recorded(column: Column) -> Array:
    """Each row's number, or the number in its bound."""
    if column.bounds is None:
        return column.values
    return np.asarray(np.fmin(column.values, np.fmin(*column.bounds)))


def observations(
    column: Column,
    y: Array,
    censoring: Censoring | None,
    status: Column | None,
    errors: Column | None,
) -> Observations:
    """`y` is the column's `recorded` numbers. A row that lacks its known error has none."""
    lower, upper = y.copy(), y.copy()
    if column.bounds is not None:
        above, below = ~np.isnan(column.bounds)
        # `>5` leaves out 5, which matters for a count.
        inward = np.nextafter(y, np.where(above, np.inf, -np.inf))
        end = np.where(column.strict, inward, y)  # type: ignore[arg-type]
        lower[above], upper[above], lower[below], upper[below] = (
            end[above],
            np.inf,
            -np.inf,
            end[below],
        )
    if censoring and status:
        rows = censoring.rows(status) & (lower == upper)
        lower[rows], upper[rows] = (
            (y[rows], np.inf) if censoring.side == "right" else (-np.inf, y[rows])
        )
    known = None if errors is None else np.nan_to_num(errors.values)
    return (
        Observations(y, lower, upper, known)
        if (lower < upper).any()
        else Observations(y, known_sd=known)
    )


def first_of(faulty: Array, values: Array, place_of: Callable[[int], str] = place) -> str:
    """Such as `-3 in row 7 (index 6), and 2 more`."""
    first, more = int(faulty.argmax()), int(faulty.sum()) - 1
    return (
        f"{label(float(values[first])) or 'nothing'} in {place_of(first)}"
        + f", and {more:,} more" * bool(more)
    )


def censoring_notes(name: str, target: Observations, censoring: Censoring | None) -> list[Note]:
    if bounds := int((~target.exact).sum()):
        statement = (
            f"In {counted(bounds, 'row')} of {len(target):,}, {quote(name)} is only a bound, and "
            "was used as one. Beyond those bounds, predictions rest on the model's form. The "
            "held-out RMSE, R² and CRPS are of the other rows alone: judge by the skill."
        )
        facts = {"column": name, "count": bounds, "rows": len(target)}
        return [Note("censored_rows", statement, facts)]
    if censoring is None:
        return []
    statement = (
        f"No row has {quote(censoring.value)} in {quote(censoring.column)}, so none is censored."
    )
    return [Note("nothing_censored", statement, {"column": censoring.column}, (OTHER_FLAG,))]
