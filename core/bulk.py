"""Whether so many rows are being predicted that compiled kernels should do the arithmetic.

The caller decides, from its number of rows alone, so that a request always gets the same answer.
A fit never asks for them, and so waits for no compiler. The kernels work in double precision, and
agree with their NumPy twins to about 10⁻⁸ of a standard deviation.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Fewer rows take less time than loading the kernels does.
BULK_ROWS = 2000

_active = ContextVar("bulk", default=False)
in_bulk = _active.get


@contextmanager
def predicting(rows: int) -> Iterator[None]:
    token = _active.set(rows >= BULK_ROWS)
    try:
        yield
    finally:
        _active.reset(token)
