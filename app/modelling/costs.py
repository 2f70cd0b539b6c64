"""How work says what it is about to take, so that `app.services.gate` can admit it.

Call `need` where a size is first known, before the memory is taken. Estimates of time should err
on the low side: work that outlasts its estimate is ranked by the time that it has had.
"""

from collections.abc import Callable
from contextvars import ContextVar
from typing import NamedTuple

from app.modelling.stored import StoredModel
from core.posterior import Points
from core.posterior.gaussian import Gaussian

NUMBER_BYTES = 8
# To work out one of a model's `row_values`, and to find one quantile, for each component of a
# row's mixture.
_VALUE_SECONDS, _QUANTILE_SECONDS = 2e-9, 1e-8


class Cost(NamedTuple):
    """Seconds of one core from now on, and the bytes that `subject` will take.

    A request is charged once for each subject, at the most that it named. The bytes are free again
    when it says that it is `done` with them, or the work returns; or, if they are `kept`, when the
    answer has been sent. With `advice` on how to ask for less, a cost past the budget is refused.
    Without, the work waits to run alone.
    """

    subject: str
    seconds: float = 0.0
    size: float = 0
    kept: bool = False
    advice: str = ""
    done: bool = False


admission: ContextVar[Callable[[Cost], None] | None] = ContextVar("admission", default=None)


def need(cost: Cost) -> None:
    """Return once the work may go on, or raise a refusal. Outside a request this does nothing."""
    if (admit := admission.get()) is not None:
        admit(cost)


def need_weights(model: StoredModel) -> None:
    """Before going through all of a model's draws, in the user's units."""
    values = sum(m.positions.size for _, m, _ in model.members if isinstance(m, Points))
    need(Cost("weights", 20 * _VALUE_SECONDS * values, 2 * NUMBER_BYTES * values))


def row_values(model: StoredModel) -> int:
    """The numbers held for one complete row. A Gaussian has a covariance between the classes."""
    return model.row_values + len(model.classes) ** 2


def row_seconds(model: StoredModel, quantiles: int = 0) -> float:
    """The time that one complete row takes to predict."""
    members, classes = [member for _, member, _ in model.members], len(model.classes)
    if classes:  # That covariance is factorised.
        rest = sum(isinstance(member, Gaussian) for member in members) * classes**3 * _VALUE_SECONDS
    else:
        components = sum(m.log_posterior.size if isinstance(m, Points) else 1 for m in members)
        rest = components * quantiles * _QUANTILE_SECONDS
    return model.row_values * _VALUE_SECONDS + rest
