"""A stored model's predictive distributions for a table, block by block, in the user's units."""

from collections.abc import Iterator
from copy import copy

import numpy as np

from app.errors import InvalidError
from app.modelling.costs import NUMBER_BYTES, Cost, admission, need, row_seconds, row_values
from app.modelling.stored import StoredModel
from app.tables.table import Table
from core.analysis.joint import View
from core.blocks import BLOCK_VALUES, row_blocks
from core.bulk import predicting
from core.distributions import Distribution, union
from core.distributions.outcomes import Outcome
from core.preprocessing.imputation import COMPLETIONS
from core.values import Array, ModelError

# A row with a missing feature is a mixture over completions × draws, so it takes at most this many
# draws. Their Monte Carlo error is about 0.5% of `weight_sd`.
INCOMPLETE_DRAWS = BLOCK_VALUES // COMPLETIONS
# The copies that are alive at once: of the inputs while encoding, and of a block's values.
_INPUT_COPIES, _BLOCK_COPIES = 3, 6
_BLOCK_SECONDS = 0.05


class Query:
    """A table as each part of a model reads it.

    `targets` holds numbers with NaN, or class indices with −1, where a row has no usable target.
    `observed` has their bounds too. `quantiles` says how many will be asked of each row, for the
    cost that it declares.
    """

    def __init__(self, model: StoredModel, table: Table, quantiles: int = 3) -> None:
        values = table.row_count * sum(len(part.encoder.inputs) + 2 for part in model.parts)
        need(Cost("inputs", 2e-8 * values, _INPUT_COPIES * NUMBER_BYTES * values))
        self.model, self.table, self.quantiles = model, table, quantiles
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
        alone = len(self.incomplete) == 1 and not self.incomplete[0] and wanted is None
        if alone and admission.get() is None:
            # On the event loop, where microseconds count.
            yield (rows := np.zeros(1, int)), self._predict(rows, False)
            return
        thinned = copy(self)
        if self.incomplete.any() and self.model.row_values > INCOMPLETE_DRAWS:
            thinned.model = self.model.thinned(INCOMPLETE_DRAWS)
        work, seconds, values = [], 0.0, 0
        for query, chosen, completions in (
            (self, ~self.incomplete, 1),
            (thinned, self.incomplete, COMPLETIONS),
        ):
            (rows,) = (chosen if wanted is None else chosen & wanted).nonzero()
            if len(rows):
                each = completions * row_seconds(query.model, self.quantiles)
                width = completions * row_values(query.model)
                size = max(1, min(BLOCK_VALUES // width, int(_BLOCK_SECONDS / each), len(rows)))
                seconds, values = seconds + len(rows) * each, max(values, size * width)
                work.append((query, rows, size, completions > 1))
        need(Cost("predictions", seconds, advice="Ask for fewer rows or quantiles at a time."))
        need(Cost("blocks", size=_BLOCK_COPIES * NUMBER_BYTES * values))
        for query, rows, size, incomplete in work:
            for block in row_blocks(len(rows), 1, size):
                yield rows[block], query._predict(rows[block], incomplete)

    def _predict(self, rows: Array, incomplete: bool) -> Distribution:
        try:
            with predicting(self.table.row_count):
                return self._blended(rows, incomplete)
        except ModelError as error:  # a hypothesis gives no probability for a row
            raise InvalidError(error.note) from error

    def _blended(self, rows: Array, incomplete: bool) -> Distribution:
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
            predicted = predicted.with_known_error(encoded.target, rows)
            if (own := part.encoder.classes) != self.model.classes:
                predicted = predicted.reordered([own.index(name) for name in self.model.classes])
            each.append(predicted)
        return union(each, [part.weight for part in parts])
