"""How a long fit is cut into pieces that can be saved, resumed and run side by side.

A fit is a sequence of stages. A stage is a list of independent units (restarts, chains), each a
dictionary of arrays that holds all it needs to go on, its random state included. So a result
depends neither on who advances a unit nor on where the pauses fall.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from core.values import Arrays


class Stage(NamedTuple):
    """Units to advance next. `carried` comes back to the planner with their results.

    The stage covers the fractions `start` to `end` of the whole fit. A `brief` one is likely to be
    over sooner than its units could be shared out.
    """

    phase: str
    start: float
    end: float
    carried: Arrays
    units: list[Arrays]
    brief: bool = False


class Step(NamedTuple):
    """A unit at a point where it can be saved; `fraction` is 1 at the last one and only there.

    `kept` holds rows to append, along axis 0, to those of earlier steps, so that draws are saved
    once. A unit's result is its last `state` merged with all that it kept.
    """

    state: Arrays
    fraction: float
    kept: Arrays


_listener: ContextVar[Callable[[], None] | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Callable[[], None]) -> Iterator[None]:
    """Call `listener` often during long computations. It may raise to abandon them."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def pulse() -> None:
    """Give the listener, if there is one, a chance to stop the computation."""
    listener = _listener.get()
    if listener is not None:
        listener()
