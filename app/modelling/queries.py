"""Predictions as requests make them: their cost is declared, and every block is small and brief."""

from collections.abc import Iterator
from copy import copy

from app.errors import InvalidError
from app.modelling import predict
from app.modelling.costs import NUMBER_BYTES, Cost, admission, need, row_seconds, row_values
from app.modelling.stored import StoredModel
from app.tables.table import Table
from core.blocks import BLOCK_VALUES, row_blocks
from core.distributions import Distribution
from core.preprocessing.imputation import COMPLETIONS
from core.values import Array, ModelError

# A row with a missing feature is a mixture over completions × draws, so it takes at most this many
# draws. Their Monte Carlo error is about 0.5% of `weight_sd`.
INCOMPLETE_DRAWS = BLOCK_VALUES // COMPLETIONS
# The copies that are alive at once: of the inputs while encoding, and of a block's values.
_INPUT_COPIES, _BLOCK_COPIES = 3, 6
_BLOCK_SECONDS = 0.05


class Query(predict.Query):
    """`quantiles` says how many will be asked of each row, which is most of the cost of draws."""

    def __init__(self, model: StoredModel, table: Table, quantiles: int = 3) -> None:
        values = table.row_count * sum(len(part.encoder.inputs) + 2 for part in model.parts)
        need(Cost("inputs", 2e-8 * values, _INPUT_COPIES * NUMBER_BYTES * values))
        super().__init__(model, table)
        self.quantiles = quantiles

    def blocks(self, wanted: Array | None = None) -> Iterator[tuple[Array, Distribution]]:
        if len(self.incomplete) == 1 and not self.incomplete[0] and admission.get() is None:
            yield from super().blocks(wanted)  # On the event loop, where microseconds count.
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
                try:
                    predictive = query._predict(rows[block], incomplete)
                except ModelError as error:  # a hypothesis gives no probability for a row
                    raise InvalidError(str(error)) from error
                yield rows[block], predictive
