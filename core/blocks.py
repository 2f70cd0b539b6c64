"""Rows in blocks, so that no computation holds a rows × weights matrix for a whole table."""

from collections.abc import Iterator

from core.stages import pulse

BLOCK_VALUES = 1 << 19


def row_blocks(rows: int, width: int, values: int = BLOCK_VALUES) -> Iterator[slice]:
    """Slices that cover `rows`, each with about `values` numbers at `width` numbers a row."""
    size = max(1, values // max(1, width))
    for start in range(0, rows, size):
        pulse()
        yield slice(start, min(start + size, rows))
