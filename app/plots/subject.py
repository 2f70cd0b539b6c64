"""What a plot is drawn from: a model, what is known of it, and rows to set beside it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from app.modelling.predictions.predict import Query
from app.modelling.stored import StoredModel
from app.plots import marks
from app.plots.forms import PLAIN, Forms
from app.plots.refusals import nothing_to_draw
from app.schemas.forms import Form
from app.schemas.plots import PlotOptions
from app.tables.table import Table
from app.tables.text import quote
from core.distributions.outcomes import Outcome
from core.values import ASK, Array, Remedy

MOST_ROWS = 2000
MOST_DRAWS = 1000


@dataclass(frozen=True, eq=False)
class Subject:
    """`load_rows` gives the rows of `options.dataset_id`, or else the training rows."""

    model: StoredModel
    spec: dict[str, Any]
    relevance: dict[str, float | None]
    options: PlotOptions
    load_rows: Callable[[], Table]
    held_out: bool = False
    forms: Forms = field(default_factory=dict)

    @property
    def target_form(self) -> Form:
        return self.forms.get(self.model.target, PLAIN)

    @cached_property
    def light(self) -> StoredModel:
        return self.model.thinned(MOST_DRAWS)

    @cached_property
    def labelled(self) -> tuple[Table, Array]:
        """The rows that carry the target, and their targets."""
        table = self.load_rows()
        query = Query(self.light, table)
        return table.take(query.labelled.nonzero()[0]), query.targets[query.labelled]

    @cached_property
    def shown(self) -> Query:
        """The labelled rows, or a fixed sample of them."""
        table, _ = self.labelled
        rows = np.sort(np.random.default_rng(0).permutation(table.row_count)[:MOST_ROWS])
        return Query(self.light, table.take(rows))

    @property
    def outcomes(self) -> list[Outcome]:
        return [part.encoder.outcome.outcome for part in self.model.parts]

    @property
    def ends(self) -> tuple[float, float]:
        """The least and the greatest value that a number can take."""
        return min(o.lower for o in self.outcomes), max(o.upper for o in self.outcomes)

    def suits_log(self, y: Array) -> bool:
        """Whether these values of the target are best drawn on a log axis."""
        logged = self.model.parts[0].encoder.outcome.transform == "log"
        if logged and len(y) and 0 < 10 * y.min() <= y.max():
            return self.ends[0] > 0 or marks.suits_log(y)
        return self.ends[0] >= 0 and marks.suits_log(y)

    @property
    def rows_name(self) -> str:
        """Such as `2,000 of the 9,568 training rows`."""
        count, whole = len(self.shown.targets), self.labelled[0].row_count
        kind = "given" if self.held_out else "training"
        return f"{count:,} of " * (count < whole) + f"the {whole:,} {kind} rows"

    def require_rows(self) -> None:
        if not self.labelled[0].row_count:
            raise nothing_to_draw(
                f"This plot needs rows with a value of {quote(self.model.target)}, and there are "
                "none.",
                Remedy("question", "dataset_id", ASK, "to show the rows of another table"),
            )

    def by_relevance(self, names: list[str]) -> list[str]:
        return sorted(names, key=lambda name: -(self.relevance.get(name) or 0))
