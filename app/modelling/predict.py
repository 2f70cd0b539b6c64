"""A stored model's predictive distributions for a table, block by block, in the user's units."""

from collections.abc import Iterator

import numpy as np

from app.errors import InvalidError
from app.modelling.stored import StoredModel
from app.tables.table import Table
from core.analysis.joint import View
from core.blocks import row_blocks
from core.distributions import Distribution, union
from core.distributions.outcomes import Outcome
from core.preprocessing.imputation import COMPLETIONS
from core.values import Array, ModelError


class Query:
    """A table as each part of a model reads it.

    `targets` holds numbers with NaN, or class indices with −1, where a row has no usable target.
    `observed` has their bounds too.
    """

    def __init__(self, model: StoredModel, table: Table) -> None:
        self.model, self.table = model, table
        self.encoded = [part.encoder.encode(table) for part in model.parts]
        first, *others = self.encoded
        # Of an average's parts, one that reads a column of censoring knows the most.
        self.observed = (
            min((e.target for e in self.encoded), key=lambda t: t.exact.sum())
            if others
            else first.target
        )
        self.targets = self.observed.y
        self.extrapolating, self.incomplete = first.extrapolating, first.incomplete
        for encoded in others:
            self.extrapolating = self.extrapolating | encoded.extrapolating
            self.incomplete = self.incomplete | encoded.incomplete
        self.notes = [*table.warnings, *(note for e in self.encoded for note in e.warnings)]

    @property
    def labelled(self) -> Array:
        return np.asarray(self.targets >= 0 if self.model.classes else ~np.isnan(self.targets))

    def outside(self) -> tuple[Array, Outcome]:
        """The rows whose target no part of the model can give, and the first part's outcome."""
        outcomes = [part.encoder.outcome.outcome for part in self.model.parts]
        return np.all([each.outside(self.observed) for each in outcomes], axis=0), outcomes[0]

    def views(self, inputs: list[Array]) -> list[View]:
        """Every member, with the inputs of its part, for questions about several rows together."""
        classes = self.model.classes
        return [
            View(weight * float(share), member, x, tuple(map(encoder.classes.index, classes)))
            for (weight, encoder, posterior), x in zip(self.model.parts, inputs, strict=True)
            for member, share in zip(posterior.members, posterior.weights, strict=True)
        ]

    def blocks(self, wanted: Array | None = None) -> Iterator[tuple[Array, Distribution]]:
        """Row indices with their predictions, until all rows (or the `wanted` mask) are covered.

        A row with missing features is a mixture over its completions, which widens its bar.
        """
        for completions, chosen in ((1, ~self.incomplete), (COMPLETIONS, self.incomplete)):
            (rows,) = (chosen if wanted is None else chosen & wanted).nonzero()
            for block in row_blocks(len(rows), self.model.row_values * completions):
                try:
                    predictive = self._predict(rows[block], completions > 1)
                except ModelError as error:  # a hypothesis gives no probability for a row
                    raise InvalidError(str(error)) from error
                yield rows[block], predictive

    def _predict(self, rows: Array, incomplete: bool) -> Distribution:
        parts, each = self.model.parts, []
        for part, predictor, encoded in zip(
            parts, self.model.predictors, self.encoded, strict=True
        ):
            if incomplete:
                x = part.encoder.completions(encoded, rows)
                x = x.reshape(len(rows) * COMPLETIONS, x.shape[2])
                predicted = predictor.predict(x).fold(COMPLETIONS)
            else:
                predicted = predictor.predict(encoded.x[rows])
            if encoded.target.known_sd is not None:
                predicted = predicted.with_noise(encoded.target.known_sd[rows])
            if (own := part.encoder.classes) != self.model.classes:
                predicted = predicted.reordered([own.index(name) for name in self.model.classes])
            each.append(predicted)
        return union(each, [part.weight for part in parts])
